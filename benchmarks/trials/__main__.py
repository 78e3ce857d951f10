"""Load and faults, on loopback: python -m benchmarks.trials TRIAL BUNDLE. Exits with 1 unless everything held."""

import argparse
from pathlib import Path

from benchmarks.trials import kills, mishaps, outages, overload, replicas, soak
from benchmarks.trials.trial import Trial

TRIALS = {module.__name__.rpartition(".")[2]: module for module in (overload, soak, kills, outages, mishaps, replicas)}

parser = argparse.ArgumentParser(prog="python -m benchmarks.trials", description=__doc__)
parser.add_argument("trial", choices=TRIALS)
parser.add_argument("bundle", type=Path, help="a folder of checkpoints")
parser.add_argument("--scale", type=float, default=1.0, help="of the seconds, requests or kills, for a shorter run")
parser.add_argument("--peer", help="the path of the laya package's laya-serve, which `overload` compares with")
options = parser.parse_args()

trial = Trial(options.bundle.expanduser().resolve(), options.scale, options.peer)
print(TRIALS[options.trial].__doc__, flush=True)
TRIALS[options.trial].run(trial)
print("The trial held." if trial.held else "The trial DID NOT HOLD.")
raise SystemExit(not trial.held)
