"""The options that say where `serve` and `demo` listen."""

import click

host_option = click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    metavar="ADDRESS",
    help="Any address but loopback needs TAILSPEND_TOKEN.",
)
port_option = click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8787,
    show_default=True,
    metavar="PORT",
    help="0 takes any free port.",
)
