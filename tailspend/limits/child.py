"""A wrapped command's process: its lines as they come, our signals passed on, and its end."""

import os
import signal
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from io import BytesIO
from queue import Empty, Queue
from subprocess import DEVNULL, PIPE, Popen, TimeoutExpired
from threading import Thread

from tailspend.ingest.options import MAX_RECORD_BYTES

CHUNK_BYTES = 16 * 1024
TICK_SECONDS = 0.2
GRACE_SECONDS = 3
# Of waiting for more output once it has ended, since a daemon of its may hold that open for ever.
LINGER_SECONDS = 2
PASSED_ON = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2")
# Claude Code still prints its result after an interrupt, but not after the others.
ENDING = ("SIGINT", "SIGTERM", "SIGKILL")
# A kill cannot be passed on. This ends the command's group if our end of a pipe closes unannounced.
DEAD_MAN = 'read _ || kill -s TERM -- "-$0"'


class Child:
    def __init__(self, command: Sequence[str], variables: Mapping[str, str]) -> None:
        # In a group of its own, a signal reaches it once, and also reaches a script's commands.
        env = {**os.environ, **variables}
        self._process = Popen(command, stdout=PIPE, env=env, start_new_session=True)
        self._dead_man = None
        if sys.platform != "win32":
            script = ["/bin/sh", "-c", DEAD_MAN, str(self._process.pid)]
            self._dead_man = Popen(script, stdin=PIPE, stdout=DEVNULL, start_new_session=True)
        self._output: Queue[bytes] = Queue(16)
        self._ending: list[tuple[float, str]] | None = None
        Thread(target=self._read, daemon=True).start()

    def lines(self) -> Iterator[bytes]:
        """Each line of output until the command ends, and b"" for each quiet moment."""
        line = bytearray()
        for chunk in self._chunks():
            if not chunk:
                yield b""
            for part in BytesIO(chunk):
                line += part
                if part.endswith(b"\n") or len(line) >= MAX_RECORD_BYTES:
                    yield bytes(line)
                    line.clear()
        if line:
            yield bytes(line)

    def end(self) -> None:
        """Interrupt it now, and more firmly if it goes on."""
        if self._ending is None:
            now = time.monotonic()
            self._ending = [(now + at * GRACE_SECONDS, name) for at, name in enumerate(ENDING)]
            self._press()

    def finish(self) -> int:
        """End it if it is still running. Returns its exit status, as a shell would give it."""
        if self._process.poll() is None:
            self.end()
            for _ in self._chunks():
                pass
        if self._ending is not None:
            self.send("SIGTERM")  # to what a script has left running
        status = self._process.wait()
        if self._dead_man:
            self._dead_man.communicate(b"\n")
        return 128 - status if status < 0 else status

    def send(self, name: str) -> None:
        with suppress(ProcessLookupError, PermissionError):
            if sys.platform == "win32":
                self._process.terminate()
            else:
                os.killpg(self._process.pid, signal.Signals[name])

    def _chunks(self) -> Iterator[bytes]:
        lingered = 0.0
        while lingered < LINGER_SECONDS or not self._output.empty():
            self._press()
            asked_at, chunk = time.monotonic(), None
            with suppress(Empty):
                chunk = self._output.get(timeout=TICK_SECONDS)
            if self._process.poll() is not None:
                lingered += time.monotonic() - asked_at
            if chunk == b"":
                with suppress(TimeoutExpired):
                    self._process.wait(TICK_SECONDS)
                    return
            yield chunk or b""

    def _press(self) -> None:
        if self._ending and self._ending[0][0] <= time.monotonic():
            self.send(self._ending.pop(0)[1])

    def _read(self) -> None:
        assert self._process.stdout
        with self._process.stdout as output:
            while chunk := os.read(output.fileno(), CHUNK_BYTES):
                self._output.put(chunk)
        self._output.put(b"")


@contextmanager
def passing_signals(child: Child) -> Iterator[None]:
    """All but those that we were told to ignore, as by `nohup`."""
    ours = [one for one in signal.Signals if one.name in PASSED_ON]
    before = {one: old for one in ours if (old := signal.getsignal(one)) != signal.SIG_IGN}
    for one in before:
        signal.signal(one, lambda number, _: child.send(signal.Signals(number).name))
    try:
        yield
    finally:
        for one, old in before.items():
            signal.signal(one, old)
