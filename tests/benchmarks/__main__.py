"""Runs every benchmark, or the named ones: `make bench ARGS="retrieve viewer"`."""

import importlib
import pkgutil
import subprocess
import sys
from pathlib import Path

NAMES = [name for _, name, _ in pkgutil.iter_modules([str(Path(__file__).parent)]) if not name.startswith("_")]

if __name__ == "__main__":
    chosen = sys.argv[1:] or NAMES
    if unknown := set(chosen) - set(NAMES):
        sys.exit(f"No benchmark is called {', '.join(unknown)}. Choose from: {', '.join(NAMES)}.")
    if len(chosen) > 1:
        # A process each, so that one benchmark's memory and threads do not colour the next.
        sys.exit(max(subprocess.call([sys.executable, "-m", "benchmarks", name]) for name in chosen))
    for job, result in importlib.import_module(f"benchmarks.{chosen[0]}").run():
        print(f"| {job} | {result} |", flush=True)
