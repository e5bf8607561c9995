"""`make bench`: times tailspend on synthetic data, and prints the figures as Markdown."""

import random
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks.engines import engines
from benchmarks.gate import gate
from benchmarks.interfaces import interfaces, ten_million
from benchmarks.loads import other, peer, scale
from benchmarks.workloads import Workloads

USUAL = (peer, other, interfaces, gate)
SUITES = {
    suite.__name__.replace("_", "-"): suite for suite in (*USUAL, scale, ten_million, engines)
}
FOLDER = click.Path(file_okay=False, resolve_path=True, path_type=Path)


@click.command()
@click.argument("suites", nargs=-1, type=click.Choice(list(SUITES)))
@click.option("--seed", type=int, default=lambda: random.randrange(10**6), help="Default: new.")
@click.option("--runs", type=click.IntRange(1), default=5, show_default=True)
@click.option("--keep", type=FOLDER, help="Keep the inputs here, for another run of the seed.")
@click.option("--real", type=FOLDER, help="Also time these transcripts, copied with fresh ids.")
def main(suites: list[str], seed: int, runs: int, keep: Path | None, real: Path | None) -> None:
    """Run some suites; by default, all but scale, ten-million and engines, which take long."""
    print(f"Seed {seed}. Each time is the median of up to {runs} runs.")
    with nullcontext(keep) if keep else TemporaryDirectory() as folder:
        for suite in [SUITES[name] for name in suites] or USUAL:
            suite(Workloads(Path(folder), seed), runs, real)


main()
