"""`tailspend push`."""

import getpass
import os
import socket
from contextlib import suppress

import click

from tailspend.analytics import words
from tailspend.home import Home
from tailspend.terminal import output
from tailspend.terminal.progress import Progress
from tailspend.workspace import Workspace


@click.command("push")
@click.argument("url")
@click.option(
    "--machine", default=socket.gethostname, metavar="NAME", help="Default: the host name."
)
@click.option("--user", default=getpass.getuser, metavar="NAME", help="Default: the login name.")
@click.option("--all", "everything", is_flag=True, help="Send again what was sent before.")
def command(url: str, machine: str, user: str, everything: bool) -> None:
    """Send this machine's new usage, without any text, to a team's service.

    URL is the service's address, as https://tailspend.example.com. The usage is labelled with
    --machine and --user. The token comes from TAILSPEND_SEND_TOKEN, else TAILSPEND_TOKEN.
    After a failure, push again: nothing counts twice.
    """
    import httpx

    from tailspend.push import push

    address = httpx.URL()
    with suppress(httpx.InvalidURL):
        address = httpx.URL(url.rstrip("/") + "/")
    if address.scheme not in ("http", "https") or not address.host:
        raise click.UsageError("Give the service's address, as https://tailspend.example.com.")
    if not all(0 < len(label) <= 200 for label in (machine, user)):
        raise click.UsageError("A label has 1 to 200 characters.")
    token = (
        os.environ.get("TAILSPEND_SEND_TOKEN") or os.environ.get("TAILSPEND_TOKEN", "")
    ).strip()
    if not (token.isascii() and token.isprintable()):
        raise click.ClickException("The token holds characters that no token has.")
    workspace = Workspace(Home.from_environment())
    with workspace.caught_up(Progress()):
        pass
    sent = sum(push(workspace.ledger, address, token, machine, user, everything))
    files = words.count(sent, "file")
    output.say(f"Sent the usage of {files} as {user} on {machine}." if sent else "Nothing is new.")
