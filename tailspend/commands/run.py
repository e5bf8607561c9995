"""`tailspend run`."""

import sys

import click

from tailspend.home import Home
from tailspend.limits.wrapper import Wrapper
from tailspend.terminal import output

MAX_NAME_LENGTH = 200


@click.command("run", context_settings={"allow_interspersed_args": False})
@click.option("--job", required=True, metavar="NAME", help="The job that this is a run of.")
@click.argument("words", metavar="-- COMMAND...", nargs=-1, required=True)
def command(job: str, words: tuple[str, ...]) -> None:
    """Run `claude -p` as a job, within the limits, and record what it spent.

    The exit code is 3 if a limit refuses or stops the run, or the job is still running.
    Otherwise it is the command's own.

    \b
      tailspend run --job triage -- claude -p "Label the new issues"
    """
    if not (0 < len(job := job.strip()) <= MAX_NAME_LENGTH and job.isprintable()):
        raise click.UsageError(f"--job takes a name of 1 to {MAX_NAME_LENGTH} visible characters.")
    home = Home.from_environment()
    home.create()
    wrapper = Wrapper(
        home, job, words, sys.stdout.buffer, lambda text: output.warn(f"tailspend: {text}")
    )
    sys.exit(wrapper.run())
