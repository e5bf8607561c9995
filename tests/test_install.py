"""The package works outside the checkout, from a wheel and from a git URL."""

import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.serving import Server

ROOT = Path(__file__).parents[1]
LEFT_OUT = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "dist", "tests")


def run(*command, **options):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def wheel(source):
    run(sys.executable, "-m", "build", "--no-isolation", source)  # by way of the sdist
    return next(source.glob("dist/*.whl"))


def git_url(source):
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for step in (["init"], ["add", "."], ["commit", "-m", "All"]):
        run(*git, *step, cwd=source)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("package", [wheel, git_url])
def test_the_installed_demo_serves_the_sample_logs(app, tmp_path, monkeypatch, package):
    source = shutil.copytree(ROOT, tmp_path / "source", symlinks=True, ignore=LEFT_OUT)
    venv.create(place := tmp_path / "venv")
    packages = next(place.glob("lib/*/site-packages"))
    install = ["pip", "install", "--no-deps", "--no-build-isolation", "--target", packages]
    run(sys.executable, "-m", *install, package(source))
    assert {path.name.split("-")[0] for path in packages.iterdir()} == {"tailspend", "bin"}
    for folder in ("analytics", "dashboard", "ingest", "ledger", "sample_logs", "tailspend"):
        installed = packages / "tailspend" / folder.removeprefix("tailspend")
        files = [path for path in (source / folder).rglob("*") if path.is_file()]
        assert [f for f in files if not (installed / f.relative_to(source / folder)).exists()] == []
    shutil.rmtree(source)
    # The dependencies are borrowed, so that the test needs no network.
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "executable", str(place / "bin/python"))
    with Server(app.home.path, command="demo") as server:
        assert server.json("/api/tail")["top_share"] > 0.5
        assert server.client.get("/").status_code == 200
