# SPDX-License-Identifier: BSD-2-Clause
"""What a race measures, and the CSV file that keeps it."""

import csv
from dataclasses import astuple, dataclass, fields
from pathlib import Path
from typing import NamedTuple

from . import RaceError

COLLECTIVES = (
    "barrier",
    "broadcast",
    "reduce",
    "allreduce",
    "reduce_scatter",
    "allgather",
    "scatter",
    "gather",
    "alltoall",
)
OURS = "ours"
# A runner's name tells its part, so that a CSV file is enough to replay a race. An earlier commit's
# starts with this,
COMMIT = "@"
# and this ends that of a twin which has no idle ranks beside it.
ALONE = "-alone"
UNITS = {"G": 1 << 30, "M": 1 << 20, "K": 1 << 10, "": 1}


class Cell(NamedTuple):
    """One collective or pattern at one size, which is the bytes in a member's block."""

    name: str
    size: int

    def __str__(self) -> str:
        return f"{self.name} {size_name(self.size)}" if self.size else self.name


@dataclass(frozen=True)
class Sample:
    """One batch: the slowest rank's mean, and the flag exchanges on each side of it."""

    runner: str
    # Or the pattern.
    collective: str
    size: int
    calls: int
    microseconds: float
    flag_before: float
    flag_after: float

    @property
    def cell(self) -> Cell:
        return Cell(self.collective, self.size)


def size_name(size: int) -> str:
    unit = next(unit for unit, scale in UNITS.items() if size % scale == 0)
    return f"{size // UNITS[unit]}{unit}" if size else "0"


def save(samples: list[Sample], path: Path) -> None:
    with path.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(field.name for field in fields(Sample))
        writer.writerows(astuple(sample) for sample in samples)


def load(path: Path) -> list[Sample]:
    try:
        with path.open(newline="") as file:
            rows = list(csv.reader(file))[1:]
        return [
            Sample(runner, name, int(size), int(calls), float(time), float(before), float(after))
            for runner, name, size, calls, time, before, after in rows
        ]
    except (ValueError, csv.Error) as error:
        raise RaceError(f"{path} is not a race's CSV file: {error}") from error
