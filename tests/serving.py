"""The real service, as a subprocess on a free port of loopback."""

import os
import re
import subprocess
import sys
import time
from tempfile import TemporaryFile

import httpx

from tests.logs import SONNET, at, long_id

TOKEN = "a-token-for-tests-0123456789"
SEND_TOKEN = "a-send-only-token-0123456789"


class Server:
    """`with Server(app.home.path) as server:` runs `tailspend serve`, ready for requests.

    `args` follow the command, and `env` adds to the environment. `client` carries `token`, if any.
    After `kill` or `stop`, `start` brings it back on the same port.
    """

    def __init__(self, home, *args, command="serve", token=None, env=None):
        self.argv = [sys.executable, "-m", "tailspend", command, *map(str, args)]
        # A fixture that outlives a test starts before that test's throwaway user exists.
        ours = ("TAILSPEND_", "CLAUDE_CONFIG_DIR", "CODEX_HOME")
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
        self.env |= dict.fromkeys(("HOME", "USERPROFILE", "TAILSPEND_HOME"), str(home))
        self.env |= {"TZ": "UTC"} | ({"TAILSPEND_TOKEN": token} if token else {}) | (env or {})
        self.headers = {"authorization": f"Bearer {token}"} if token else {}
        self.port = 0

    def __enter__(self):
        self._stderr = TemporaryFile("a+", encoding="utf-8")
        self.start()
        self.client = httpx.Client(
            base_url=self.url, headers=self.headers, timeout=120, trust_env=False
        )
        return self

    def __exit__(self, *_):
        self.client.close()
        self.stop()
        self._stderr.close()

    def start(self):
        argv = [*self.argv, "--port", str(self.port)]
        self.process = subprocess.Popen(
            argv, env=self.env, stdout=subprocess.PIPE, stderr=self._stderr, encoding="utf-8"
        )
        self.stdout = ""
        with self.process.stdout as lines:
            while not (match := re.search(r"Dashboard +(http://\S+:(\d+))", self.stdout)):
                line = lines.readline()
                assert line, f"The service ended: {self.stderr}"
                self.stdout += line
        self.url, self.port = match[1], int(match[2])
        httpx.get(f"{self.url}/healthz", timeout=120, trust_env=False).raise_for_status()

    def stop(self):
        """Returns the exit code."""
        self.process.terminate()
        try:
            return self.process.wait(60)
        finally:
            self.process.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()

    @property
    def stderr(self):
        self._stderr.seek(0)
        return self._stderr.read()

    def json(self, path, **params):
        return self.client.get(path, params=params).raise_for_status().json()


def eventually(check, seconds=60):
    """The first true value of `check()`."""
    deadline = time.monotonic() + seconds
    while not (value := check()):
        assert time.monotonic() < deadline, "It never came true."
        time.sleep(0.1)
    return value


def stored_bytes(folder):
    """Everything on disk below a folder."""
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


def api_requests(session, names):
    """An OTLP export of Claude Code's events, each a call of 10 input tokens."""
    shared = {"event.name": "api_request", "event.timestamp": at(), "session.id": session}
    shared |= {"model": SONNET, "input_tokens": "10"}
    records = [
        {"attributes": [{"key": key, "value": {"stringValue": one[key]}} for key in one]}
        for one in (shared | {"request_id": long_id("req", (session, name))} for name in names)
    ]
    return {"resourceLogs": [{"scopeLogs": [{"logRecords": records}]}]}
