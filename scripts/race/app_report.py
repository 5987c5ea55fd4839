# SPDX-License-Identifier: BSD-2-Clause
"""Lays out the application race: a row for each cell, and a ratio for each comparison."""

from statistics import geometric_mean

from .patterns import is_plain
from .report import UNSCORED, brief, peer_table, table
from .samples import Cell
from .score import Comparison, Scores, commonest, comparisons, ratios, runners_of


def cell_table(scores: Scores, by_comparison: dict[Comparison, dict[Cell, float]]) -> str:
    runners = runners_of(scores)
    rows = [["pattern", "bytes", "cores", *runners, *(each.label for each in by_comparison)]]
    for cell, verdicts in scores.items():
        entries = ["?"] * (len(rows[0]) - 2)
        if verdicts:
            verdict = commonest(verdicts)
            entries = [verdict.state, *(brief(verdict.times[name]) for name in runners)]
            entries += [f"{by_cell[cell]:.2f}" for by_cell in by_comparison.values()]
        rows.append([cell.name, str(cell.size), *entries])
    return table(rows)


def mean_table(scores: Scores, by_comparison: dict[Comparison, dict[Cell, float]]) -> str:
    """Where every pattern that ran is plain, the two means are one."""
    plain = [cell for cell in scores if is_plain(cell)]
    groups = {"plain": plain} if plain == list(scores) else {"all": list(scores), "plain": plain}
    rows = [["ratio", "patterns", "cells", "geometric mean", "worst cell", "which"]]
    for comparison, by_cell in by_comparison.items():
        for group, cells in groups.items():
            if part := {cell: by_cell[cell] for cell in cells if cell in by_cell}:
                worst = min(part, key=part.__getitem__)
                figures = [f"{geometric_mean(part.values()):.2f}", f"{part[worst]:.2f}"]
                count = f"{len(part)} of {len(cells)}"
                rows.append([comparison.label, group, count, *figures, str(worst)])
    return table(rows)


def markdown(scores: Scores, heading: str) -> str:
    by_comparison = {each: ratios(each.of(scores)) for each in comparisons(runners_of(scores))}
    sections = [
        heading,
        "Microseconds a step for each runner, and ratios of those times. Higher ratios are better:",
        cell_table(scores, by_comparison),
        *(peer_table(each.of(scores)) for each in by_comparison if len(each.rivals) > 1),
        mean_table(scores, by_comparison),
    ]
    if not all(scores.values()):
        sections.append(UNSCORED)
    return "\n\n".join(sections) + "\n"
