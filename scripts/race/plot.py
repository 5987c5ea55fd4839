# SPDX-License-Identifier: BSD-2-Clause
"""Draws a race: allreduce's time for each runner, and every collective's ratio."""

from pathlib import Path
from typing import Any

from .samples import COLLECTIVES, OURS, size_name
from .score import STATES, Scores, only, ratios


def draw_times(axes: Any, scores: Scores) -> None:
    names = {cell.name for cell, verdicts in scores.items() if verdicts}
    name = "allreduce" if "allreduce" in names else max(names)
    column = {cell: verdicts for cell, verdicts in scores.items() if cell.name == name}
    state = max(STATES, key=lambda state: len(ratios(only(column, state))))
    times = {cell.size: each[0].times for cell, each in sorted(only(column, state).items()) if each}
    for runner in next(iter(times.values())):
        style = {"color": "black", "linewidth": 2} if runner == OURS else {}
        points = [row[runner] for row in times.values()]
        axes.plot(list(times), points, marker=".", label=runner, **style)
    axes.set(yscale="log", ylabel="microseconds", title=f"{name}, {state} cores")


def draw_ratios(axes: Any, scores: Scores) -> None:
    by_cell = sorted(ratios(scores).items())
    for name in COLLECTIVES:
        points = {cell.size: ratio for cell, ratio in by_cell if cell.name == name}
        if points and name != "barrier":
            axes.plot(list(points), list(points.values()), marker=".", label=name)
    axes.axhline(1, color="black", linewidth=0.8)
    axes.set_ylim(bottom=0)


def draw(scores: Scores, title: str, rival: str, path: Path) -> None:
    # Imported late: it takes longer to load than a small race takes to run.
    import matplotlib
    from matplotlib.figure import Figure

    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "ofi_coll"})
    figure = Figure(figsize=(11, 4.2), layout="constrained")
    figure.suptitle(title)
    for axes, fill in zip(figure.subplots(1, 2), (draw_times, draw_ratios), strict=True):
        fill(axes, scores)
        axes.set_xscale("log", base=2)
        axes.xaxis.set_major_formatter(lambda size, _: size_name(int(size)))
        axes.set_xlabel("bytes in a member's block")
        axes.grid(alpha=0.3)
        axes.legend(fontsize="small", ncols=2)
    figure.axes[1].set_title(f"{rival}'s time over ours")
    figure.savefig(path)
