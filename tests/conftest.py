import json
import os

import pytest
from click.testing import CliRunner
from hypothesis import settings

from tailspend.cli import main
from tailspend.home import Home
from tailspend.workspace import Workspace

pytest_plugins = ["tests.post_office"]

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=15, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def _throwaway_user(tmp_path_factory, monkeypatch):
    """No test may see the real user's logs, ledger or secrets."""
    user = tmp_path_factory.mktemp("user")
    for name in os.environ:
        if name.startswith("TAILSPEND_") or name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME"):
            monkeypatch.delenv(name)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(user))
    monkeypatch.setenv("TAILSPEND_HOME", str(user / "tailspend"))
    monkeypatch.setenv("TZ", "UTC")
    monkeypatch.setenv("COLUMNS", "80")


class App:
    """The command line, on one home."""

    def __init__(self, path):
        self.home = Home(path)
        self.home.create()
        self.inbox = self.home.inbox

    def run(self, *args, input=None, exit_code=0):
        env = {"TAILSPEND_HOME": str(self.home.path)}
        result = CliRunner().invoke(main, map(str, args), input, env, catch_exceptions=False)
        assert result.exit_code == exit_code, result.output
        return result

    def json(self, *args):
        return json.loads(self.run(*args, "--json").stdout)

    def totals(self, *args):
        return self.json("sessions", *args)["totals"]

    def sessions(self, *args):
        return {row["session_id"]: row for row in self.json("sessions", *args)["sessions"]}

    def drop(self, name, *content, append=False):
        """Write to the inbox: bytes and text as they are, and anything else as a line of JSON."""
        path = self.inbox / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab" if append else "wb") as file:
            file.write(encoded(*content))
        return path

    def configure(self, toml):
        self.home.settings.write_text(toml, encoding="utf-8")

    def workspace(self):
        return Workspace(self.home)


def encoded(*content):
    texts = (
        part if isinstance(part, bytes | str) else json.dumps(part, separators=(",", ":")) + "\n"
        for part in content
    )
    return b"".join(text if isinstance(text, bytes) else text.encode() for text in texts)


@pytest.fixture
def app():
    return App(Home.from_environment().path)


@pytest.fixture(scope="session")
def new_app(tmp_path_factory):
    """Makes further empty homes, for comparing ledgers."""
    return lambda: App(tmp_path_factory.mktemp("home"))


def need(tool, reason):
    """Skip without a tool, except in CI, which installs them all."""
    if not tool:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    return tool
