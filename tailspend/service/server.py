"""Running the service on one port until it is told to stop."""

import logging
import os
import signal
import socket
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import click

from tailspend.home import Home
from tailspend.ledger.errors import TailspendError
from tailspend.service.access import Access
from tailspend.service.backend import Service
from tailspend.service.clock import Clock
from tailspend.service.scratch import private_scratch
from tailspend.service.watcher import Watcher
from tailspend.settings import read_settings
from tailspend.terminal.output import plain, warn
from tailspend.workspace import Workspace

STOP_SECONDS = 5
# uvicorn's 5 s is also how often Claude Code exports, so it would hang up just as a batch came.
KEEP_ALIVE_SECONDS = 75


def serve(home: Home, folders: Sequence[Path], host: str, port: int, is_demo: bool = False) -> None:
    """Load the folders, then answer until Ctrl-C or SIGTERM."""
    logging.basicConfig(format="%(message)s", level=logging.ERROR)
    logging.getLogger("tailspend").setLevel(logging.INFO)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    access = Access.from_environment(host, read_settings(home.settings).service)
    home.create()
    with suppress(KeyboardInterrupt), _listen(host, port) as listener, private_scratch(home):
        if access.token:  # without one, only this machine has access
            _mark_shared(home)
        service = Service(home, folders, is_demo)
        watcher = Watcher(service)
        watcher.catch_up()
        service.warm_up()

        # Imported only now: a process with threads cannot fork its readers, which is quickest.
        import uvicorn

        from tailspend.service.app import create

        config = uvicorn.Config(
            create(service, watcher, access),
            lifespan="on",
            log_level="error",
            server_header=False,
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=STOP_SECONDS,
        )
        with _in_background(watcher.run, watcher.listen, Clock(service).run):
            _announce(service.workspace, access, listener)
            uvicorn.Server(config).run([listener])


def _mark_shared(home: Home) -> None:
    if not home.shared.exists():
        home.shared.touch()
        warn(
            "With a token, others can read this home, so no command will now load your own logs "
            f"into it unasked. To undo this, remove {home.shared}"
        )


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host.strip("[]"), port), family=family)
    except (OSError, TypeError) as error:
        number = getattr(error, "errno", None) or 0
        reason = os.strerror(number) if number > 0 else "there is no such address"
        raise TailspendError(
            f"Cannot listen on {host}, port {port}: {reason}. Choose another --port or --host."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _announce(workspace: Workspace, access: Access, listener: socket.socket) -> None:
    address, port = listener.getsockname()[:2]
    name = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
    url = f"http://[{name}]:{port}" if ":" in name else f"http://{name}:{port}"
    for source in workspace.sources:
        if source.path.exists():
            click.echo(plain(f"Watching   {source.path}"))
    click.echo(f"API docs   {access.public_url or url}/api/docs")
    if access.public_url:
        click.echo(f"Public URL {access.public_url}")
    click.echo(f"Dashboard  {click.style(url, bold=True)}  (Ctrl-C stops it)")


@contextmanager
def _in_background(*tasks: Callable[[threading.Event], None]) -> Iterator[None]:
    stop = threading.Event()
    threads = [threading.Thread(target=task, args=[stop], daemon=True) for task in tasks]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        for thread in threads:
            thread.join(STOP_SECONDS)
