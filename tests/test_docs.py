"""The manual is complete, and what it shows is what happens."""

import re
import shlex
from pathlib import Path

import click
import msgspec
import pytest

from tailspend.cli import main
from tailspend.settings import Settings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
README = PAGES[0].read_text(encoding="utf-8")
MANUAL = "\n".join(page.read_text(encoding="utf-8") for page in PAGES)
CODE = " ".join(re.findall(r"```.*?```|`[^`\n]+`", MANUAL, re.DOTALL))
COMMANDS = {name: main.get_command(None, name) for name in main.list_commands(None)}


def blocks(text, language):
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def is_documented(name):
    return re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", CODE)


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_and_option_is_documented(name):
    assert f"`tailspend {name}" in (ROOT / "docs/commands.md").read_text(encoding="utf-8")
    options = [one for one in COMMANDS[name].params if isinstance(one, click.Option)]
    assert [o.opts for o in options if not (o.hidden or any(map(is_documented, o.opts)))] == []


def test_every_setting_is_documented():
    tables = msgspec.json.schema(Settings)["$defs"].values()
    names = {name for table in tables for name in table["properties"]}
    assert len(names) > 50
    assert [name for name in names if not is_documented(name)] == []


def test_every_environment_variable_is_documented():
    source = " ".join(path.read_text(encoding="utf-8") for path in ROOT.glob("tailspend/**/*.py"))
    assert [name for name in re.findall(r"TAILSPEND_\w+", source) if not is_documented(name)] == []


@pytest.mark.parametrize("settings", blocks(MANUAL, "toml"))
def test_the_manuals_settings_are_valid(app, settings):
    app.configure(settings)
    assert app.totals()["calls"] == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text(encoding="utf-8")):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text(encoding="utf-8"), re.MULTILINE)
            anchors = [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings]
            assert anchor in anchors, link


@pytest.mark.parametrize("console", blocks(README, "console"))
def test_the_readmes_commands_print_what_it_shows(app, monkeypatch, console):
    monkeypatch.chdir(ROOT)
    for example in console.split("$ tailspend ")[1:]:
        command, *shown = example.splitlines()
        printed = app.run(*shlex.split(command, comments=True)).stdout.splitlines()
        assert printed
        assert [line for line in shown if line not in [*printed, "…", ""]] == []


def test_the_readmes_table_loads(app):
    app.drop("usage.csv", *blocks(README, "csv"))
    assert app.totals()["cost_usd"] == (10 * 3 + 19_990 * 3.75 + 500 * 15) / 1e6
