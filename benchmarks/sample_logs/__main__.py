"""Write the synthetic sample logs into a folder."""

import argparse
from pathlib import Path

from benchmarks.sample_logs import write

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("out", type=Path)
write(parser.parse_args().out)
