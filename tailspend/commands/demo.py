"""`tailspend demo`."""

from pathlib import Path
from tempfile import TemporaryDirectory

import click

import tailspend
from tailspend.home import Home
from tailspend.terminal.listening import host_option, port_option

SAMPLE_LOGS = Path(tailspend.__file__).with_name("sample_logs").resolve()


@click.command("demo")
@host_option
@port_option
def command(host: str, port: int) -> None:
    """Run the whole service on synthetic sample logs.

    It uses a throwaway home, reads none of your logs and sends nothing.
    """
    from tailspend.service.server import serve

    with TemporaryDirectory(prefix="tailspend-demo-", ignore_cleanup_errors=True) as scratch:
        serve(Home(Path(scratch).resolve()), [SAMPLE_LOGS], host, port, is_demo=True)
