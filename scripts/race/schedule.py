# SPDX-License-Identifier: BSD-2-Clause
"""Hands out batches. Runners take a cell in turn, so that they meet the same conditions."""

import contextlib
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from .programs import Program
from .runner import Runner
from .samples import Cell, Sample
from .score import Judge

# Cells in which the cores moved too often get up to this many more rounds.
EXTRA_ROUNDS = 8
# No runner's batch is planned to last more than this many times the usual length.
LONGEST_BATCH = 8


@contextlib.contextmanager
def started(programs: dict[str, Program]) -> Iterator[list[Runner]]:
    with tempfile.TemporaryDirectory(prefix="compare.") as folder:
        runners: list[Runner] = []
        try:
            for name, program in programs.items():
                runners.append(Runner(name, program, Path(folder)))
                runners[-1].await_ranks()
            yield runners
        finally:
            for runner in runners:
                runner.hang_up()
            for runner in runners:
                runner.close()


def calibrate(runners: list[Runner], cell: Cell, batch_us: float, calls: int) -> int:
    """Gives the calls in a batch: the same for every runner, and whole turns of the root."""
    times = [runner.time(cell, calls).microseconds for runner in runners]
    wanted = batch_us / max(statistics.median(times), max(times) / LONGEST_BATCH)
    ranks = runners[0].size
    return ranks * max(1, round(wanted / ranks))


def plan(runners: list[Runner], cells: list[Cell], batch_us: float) -> dict[Cell, int]:
    calls: dict[Cell, int] = {}
    ranks = runners[0].size
    # The largest goes first, so that each runner allocates its buffers once.
    for cell in sorted(cells, key=lambda cell: -cell.size):
        trial, guess = 0, calls.get(Cell(cell.name, 2 * cell.size), ranks)
        while guess > 4 * trial:
            trial, guess = guess, calibrate(runners, cell, batch_us, guess)
        calls[cell] = guess
    return calls


def race(
    runners: list[Runner], cells: list[Cell], rounds: int, batch_us: float, judge: Judge
) -> list[Sample]:
    start = time.monotonic()
    calls = plan(runners, cells, batch_us)
    names = [runner.name for runner in runners]
    samples: dict[Cell, list[Sample]] = {cell: [] for cell in cells}
    for turn in range(rounds + EXTRA_ROUNDS):
        if turn >= rounds:
            cells = [cell for cell in cells if not judge.verdicts(samples[cell], names)]
        if cells and sys.stderr.isatty():
            print(f"round {turn + 1}, {time.monotonic() - start:.0f} s", end="\r", file=sys.stderr)
        first = turn % len(runners)
        for cell in cells:
            for runner in runners[first:] + runners[:first]:
                samples[cell].append(runner.time(cell, calls[cell]))
    return [sample for batches in samples.values() for sample in batches]
