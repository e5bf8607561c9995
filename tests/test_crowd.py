"""Twenty clients send and read at once, while the service is killed and started again.

CROWD_SECONDS=60 makes it a long run.
"""

import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx

from tests.conftest import encoded
from tests.logs import assistant, usage
from tests.serving import SEND_TOKEN, TOKEN, Server, api_requests, eventually

SECONDS = float(os.environ.get("CROWD_SECONDS", 2))
WAYS = ["push"] * 2 + ["upload"] * 8 + ["otlp"] * 10


class Client:
    """Sends one new call at a time. It repeats only what was not acknowledged."""

    def __init__(self, name, way, url, app):
        self.name, self.url, self.app, self.sent, self.retries = name, url, app, 0, 0
        self.send = getattr(self, way)
        headers = {"authorization": f"Bearer {TOKEN}"}
        self.http = httpx.Client(base_url=url, headers=headers, timeout=120, trust_env=False)

    def run(self, stop):
        with self.http:
            while not stop.is_set():
                if self.attempt():
                    self.sent += 1
                else:
                    self.retries += 1
                with suppress(httpx.TransportError):
                    self.read()
                stop.wait(0.2)

    def attempt(self):
        with suppress(httpx.TransportError):
            return self.send()

    def read(self):
        seen = self.calls(self.http.get("/api/sessions").raise_for_status().json())
        # An acknowledged file counts at once. One more call may be stored but not acknowledged.
        assert (0 if self.send == self.otlp else self.sent) <= seen <= self.sent + 1

    def calls(self, report):
        return sum(row["calls"] for row in report["sessions"] if row["session_id"] == self.name)

    def line(self):
        return encoded(assistant((self.name, self.sent), usage(10), session=self.name))

    def otlp(self):
        return self.http.post(
            "/v1/logs", json=api_requests(self.name, [self.sent])
        ).raise_for_status()

    def upload(self):
        return self.http.post("/api/files", content=self.line()).raise_for_status()

    def push(self):
        self.app.drop("s.jsonl", self.line(), append=True)
        env = {"TAILSPEND_HOME": str(self.app.home.path), "TAILSPEND_TOKEN": SEND_TOKEN}
        argv = [sys.executable, "-m", "tailspend", "push", self.url, "--machine", self.name]
        done = subprocess.run(argv, env=os.environ | env, capture_output=True, text=True)
        assert done.returncode == 0 or "Cannot reach" in done.stderr, done.stderr
        return done.returncode == 0


def test_a_crowd_and_a_kill_lose_and_double_nothing(app, new_app):
    def work_for_a_while():
        before = [client.sent for client in clients]
        time.sleep(SECONDS / 2)
        eventually(
            lambda: (
                any(run.done() for run in runs)
                or all(client.sent > count for client, count in zip(clients, before, strict=True))
            )
        )

    stop, env = threading.Event(), {"TAILSPEND_SEND_TOKEN": SEND_TOKEN}
    with Server(app.home.path, token=TOKEN, env=env) as server, ThreadPoolExecutor(20) as pool:
        clients = [Client(f"c{at}", way, server.url, new_app()) for at, way in enumerate(WAYS)]
        runs = [pool.submit(client.run, stop) for client in clients]
        try:
            work_for_a_while()
            server.kill()
            eventually(lambda: any(client.retries for client in clients))
            server.start()
            work_for_a_while()
            assert app.totals()["calls"] >= 2 * len(clients)  # a command gets its turn too
        finally:
            stop.set()
        for run in runs:
            run.result()
        server.kill()
        assert "Traceback" not in server.stderr
    report = app.json("sessions")
    print({client.name: (client.sent, client.retries) for client in clients})
    assert [client.calls(report) for client in clients] == [client.sent for client in clients]
    assert report["totals"]["input_tokens"] == 10 * sum(client.sent for client in clients)
