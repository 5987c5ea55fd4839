# SPDX-License-Identifier: BSD-2-Clause
"""Lays out scores as Markdown tables, which are padded to read well in a terminal too."""

from collections.abc import Callable
from statistics import geometric_mean

from .samples import COLLECTIVES, OURS, Cell, size_name
from .score import STATES, Comparison, Scores, commonest, comparisons, only, ratios, runners_of

WORST_SHOWN = 6
UNSCORED = "A cell marked ? had too few batches at one distance between the cores."


def table(rows: list[list[str]]) -> str:
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    rule = ["-" * (width - 1) + ":" for width in widths]
    return "\n".join(
        "| " + " | ".join(text.rjust(width) for text, width in zip(row, widths, strict=True)) + " |"
        for row in [rows[0], rule, *rows[1:]]
    )


def grid(scores: Scores, show: Callable[[Cell], str]) -> list[list[str]]:
    """Collectives across and sizes down. The barrier has no size, and shares the first row."""
    names = [name for name in COLLECTIVES if any(cell.name == name for cell in scores)]
    sizes = sorted({cell.size for cell in scores} - {0}) or [0]

    def entry(name: str, size: int) -> str:
        cell = Cell(name, 0 if name == "barrier" and size == sizes[0] else size)
        return "" if cell not in scores else show(cell) if scores[cell] else "?"

    body = [[size_name(size), *(entry(name, size) for name in names)] for size in sizes]
    return [["bytes", *names], *body]


def ratio_table(scores: Scores) -> str:
    by_cell = ratios(scores)
    rows = grid(scores, lambda cell: f"{by_cell[cell]:.2f}")
    columns = [[r for cell, r in by_cell.items() if cell.name == n] for n in rows[0][1:]]
    means = [f"{geometric_mean(column):.2f}" if column else "?" for column in columns]
    return table([*rows, ["mean", *means]])


def brief(microseconds: float) -> str:
    return f"{microseconds:.0f}" if microseconds >= 99.5 else f"{microseconds:.3g}"


def time_table(scores: Scores) -> str:
    def show(cell: Cell) -> str:
        verdict = commonest(scores[cell])
        ours, peer = verdict.times[OURS], verdict.times[verdict.fastest_peer]
        return f"{brief(ours)}/{brief(peer)}{'f' if verdict.state == 'far' else ' '}"

    return table(grid(scores, show))


def summary_table(scores: Scores) -> str:
    rows = [["cores", "cells", "geometric mean", "worst cell", "which"]]
    for label, part in [*((state, only(scores, state)) for state in STATES), ("all", scores)]:
        if by_cell := ratios(part):
            worst = min(by_cell, key=by_cell.__getitem__)
            mean = geometric_mean(by_cell.values())
            cells = f"{len(by_cell)} of {len(scores)}"
            rows.append([label, cells, f"{mean:.2f}", f"{by_cell[worst]:.2f}", str(worst)])
    return table(rows)


def peer_table(scores: Scores) -> str:
    verdicts = [commonest(verdicts) for verdicts in scores.values() if verdicts]
    rows = [["peer", "its time over ours", "fastest peer in"]]
    for peer in (name for name in verdicts[0].times if name != OURS):
        mean = geometric_mean(verdict.times[peer] / verdict.times[OURS] for verdict in verdicts)
        wins = sum(verdict.fastest_peer == peer for verdict in verdicts)
        rows.append([peer, f"{mean:.2f}", f"{wins} cells"])
    return table(rows)


def worst_table(scores: Scores) -> str:
    pairs = [(cell, verdict) for cell, verdicts in scores.items() for verdict in verdicts]
    pairs.sort(key=lambda pair: pair[1].ratio)
    runners = list(pairs[0][1].times)
    rows = [
        [str(cell), v.state, f"{v.ratio:.2f}", *(brief(v.times[name]) for name in runners)]
        for cell, v in pairs[:WORST_SHOWN]
    ]
    return table([["cell", "cores", "ratio", *runners], *rows])


def comparison_sections(scores: Scores, comparison: Comparison) -> list[str]:
    scores, rival = comparison.of(scores), comparison.long_name
    return [
        f"Microseconds, ours/{rival}'s (f: with far cores):",
        time_table(scores),
        f"{rival.capitalize()}'s time over ours:",
        ratio_table(scores),
        "The lowest ratios, with each runner's microseconds:",
        worst_table(scores),
        *([peer_table(scores)] if len(comparison.rivals) > 1 else []),
        f"In all, against {rival}:",
        summary_table(scores),
    ]


def markdown(scores: Scores, heading: str) -> str:
    sections = [heading]
    for comparison in comparisons(runners_of(scores)):
        sections += comparison_sections(scores, comparison)
    if not all(scores.values()):
        sections.append(UNSCORED)
    return "\n\n".join(sections) + "\n"
