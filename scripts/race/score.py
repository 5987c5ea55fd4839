# SPDX-License-Identifier: BSD-2-Clause
"""Turns batches into ratios, comparing near cores with near and far with far."""

import math
import statistics
from collections import defaultdict
from dataclasses import dataclass, replace

from .samples import ALONE, COMMIT, OURS, Cell, Sample

STATES = ("near", "far")


@dataclass(frozen=True)
class Verdict:
    """One cell at one distance between the cores."""

    state: str
    # Each runner's median batch.
    times: dict[str, float]
    # The fewest batches that any runner had.
    batches: int

    @property
    def fastest_peer(self) -> str:
        return min((name for name in self.times if name != OURS), key=self.times.__getitem__)

    @property
    def ratio(self) -> float:
        return self.times[self.fastest_peer] / self.times[OURS]


@dataclass(frozen=True)
class Judge:
    # A flag exchange that takes fewer microseconds than this means that the cores are near.
    near_below: float
    # What every runner needs in a state before that state counts.
    min_batches: int

    def state(self, sample: Sample) -> str | None:
        """None if the cores moved during the batch."""
        before, after = sample.flag_before < self.near_below, sample.flag_after < self.near_below
        return None if before != after else "near" if before else "far"

    def verdicts(self, samples: list[Sample], runners: list[str]) -> list[Verdict]:
        """For the samples of one cell."""
        verdicts = []
        for state in STATES:
            alike = [sample for sample in samples if self.state(sample) == state]
            times = {name: [s.microseconds for s in alike if s.runner == name] for name in runners}
            batches = min(map(len, times.values()))
            if batches >= self.min_batches:
                medians = {name: statistics.median(each) for name, each in times.items()}
                verdicts.append(Verdict(state, medians, batches))
        return verdicts

    def score(self, samples: list[Sample]) -> "Scores":
        runners = list(dict.fromkeys(sample.runner for sample in samples))
        by_cell = defaultdict(list)
        for sample in samples:
            by_cell[sample.cell].append(sample)
        return {cell: self.verdicts(batches, runners) for cell, batches in by_cell.items()}


# A cell's list is empty if no state had enough batches.
Scores = dict[Cell, list[Verdict]]


@dataclass(frozen=True)
class Comparison:
    """One of a race's ratios: the time of the fastest of `rivals` over that of `subject`."""

    # What the rivals are called in a table's heading, and in a sentence.
    short_name: str
    long_name: str
    rivals: tuple[str, ...]
    subject: str = OURS

    @property
    def label(self) -> str:
        return f"{self.short_name}/{self.subject}"

    def of(self, scores: Scores) -> Scores:
        """The scores as if nobody else had run, and the subject were us."""

        def narrow(verdict: Verdict) -> Verdict:
            rivals = {name: verdict.times[name] for name in self.rivals}
            return replace(verdict, times={OURS: verdict.times[self.subject], **rivals})

        return {cell: list(map(narrow, verdicts)) for cell, verdicts in scores.items()}


def is_peer(runner: str) -> bool:
    return runner.removesuffix(ALONE) != OURS and not runner.startswith(COMMIT)


def comparisons(runners: list[str]) -> list[Comparison]:
    """An earlier commit is no peer, and has a ratio of its own. So has each runner's twin."""
    twins = [name for name in runners if name.endswith(ALONE)]
    found = [Comparison("alone", "the same alone", (t,), t.removesuffix(ALONE)) for t in twins]
    others = [name for name in runners if name not in twins]
    if peers := tuple(filter(is_peer, others)):
        found.append(Comparison("best peer" if peers[1:] else peers[0], "the fastest peer", peers))
    commits = [name for name in others if name.startswith(COMMIT)]
    return found + [Comparison(n, f"commit {n.removeprefix(COMMIT)}", (n,)) for n in commits]


def runners_of(scores: Scores) -> list[str]:
    return next((list(verdicts[0].times) for verdicts in scores.values() if verdicts), [])


def only(scores: Scores, state: str) -> Scores:
    return {cell: [v for v in verdicts if v.state == state] for cell, verdicts in scores.items()}


def ratios(scores: Scores) -> dict[Cell, float]:
    """Where both states count, each weighs as much as it has batches."""
    return {
        cell: math.exp(
            sum(v.batches * math.log(v.ratio) for v in verdicts) / sum(v.batches for v in verdicts)
        )
        for cell, verdicts in scores.items()
        if verdicts
    }


def commonest(verdicts: list[Verdict]) -> Verdict:
    return max(verdicts, key=lambda verdict: verdict.batches)
