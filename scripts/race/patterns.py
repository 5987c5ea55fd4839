# SPDX-License-Identifier: BSD-2-Clause
"""Picks the cells of the application race. Its program knows the patterns and their sizes."""

from . import RaceError
from .samples import Cell

# The time of these goes mostly to datatypes, communicators or MPI's own messages.
NOT_PLAIN = ("transpose", "short_lived_comm", "halo", "neighbours")


def is_plain(cell: Cell) -> bool:
    return cell.name not in NOT_PLAIN


def choose(listing: str, wanted: str) -> list[Cell]:
    """`listing` is from the program's --list, and `wanted` has names, `plain` or `all`."""
    cells = [Cell(name, int(size)) for name, size in map(str.split, listing.splitlines())]
    groups = {"all": cells, "plain": [cell for cell in cells if is_plain(cell)]}
    for cell in cells:
        groups.setdefault(cell.name, []).append(cell)
    chosen = set()
    for name in wanted.split(","):
        if name not in groups:
            raise RaceError(f"'{name}' is not one of {', '.join(groups)}")
        chosen.update(groups[name])
    return [cell for cell in cells if cell in chosen]
