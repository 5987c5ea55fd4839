# SPDX-License-Identifier: BSD-2-Clause
"""Runs one race from start to report."""

import os
import platform
import re
import signal
import sys
import time
from argparse import Namespace
from collections import Counter
from pathlib import Path

from . import (
    RaceError,
    app_report,
    arguments,
    lineup,
    patterns,
    plot,
    pytorch,
    report,
    samples,
    schedule,
    score,
)
from .programs import Program, dependency, run
from .samples import ALONE, COLLECTIVES, OURS, Cell, Sample
from .settings import SETTINGS, Setting

CROWDED_CPUS = 2
SMALLEST_SIZE = 8


def choose_cpus(args: Namespace, ranks: int) -> list[int]:
    wanted = args.cpus or (CROWDED_CPUS if args.setting == "crowded" else ranks)
    return sorted(os.sched_getaffinity(0))[:wanted]


def processor_name(cpuinfo: str) -> str:
    """With its family and model, because a virtual machine's name often says little."""
    first = cpuinfo.partition("\n\n")[0]
    facts = dict(re.findall(r"^(.*?)\s*: *(.*)$", first, re.MULTILINE))
    keys = ("cpu family", "model", "CPU implementer", "CPU part")
    numbers = ", ".join(f"{key} {facts[key]}" for key in keys if key in facts)
    name = facts.get("model name") or platform.machine()
    return f"{name} ({numbers})" if numbers else name


def choose_cells(args: Namespace, setting: Setting, ours: Program) -> list[Cell]:
    if setting.apps:
        listing = run([str(ours.path), "--list", "--stretch", str(args.stretch or 1)])
        return patterns.choose(listing, args.patterns or "all")
    sizes = args.sizes or arguments.doublings(SMALLEST_SIZE, setting.max_size)
    return [
        Cell(name, n) for name in args.collectives for n in ([0] if name == "barrier" else sizes)
    ]


def make_judge(args: Namespace, rounds: int) -> score.Judge:
    return score.Judge(args.near_below, min_batches=min(3, (rounds + 1) // 2))


def measure(args: Namespace, setting: Setting) -> tuple[list[Sample], str]:
    """Returns the batches, and notes on who ran them."""
    ranks, rounds = args.ranks or setting.ranks, args.rounds or setting.rounds
    batch_us = 1e3 * (args.batch_ms or setting.batch_ms)
    cpus = choose_cpus(args, ranks)
    programs = lineup.choose(args, setting, ranks, len(cpus))
    if not args.no_make:
        for program in programs.values():
            program.make()
    cells = choose_cells(args, setting, programs[OURS])
    # Every runner inherits the same CPUs.
    os.sched_setaffinity(0, cpus)
    for name, program in programs.items():
        program.check_witness(name)
    start = time.monotonic()
    with schedule.started(programs) as runners:
        batches = schedule.race(runners, cells, rounds, batch_us, make_judge(args, rounds))
    idle = f" beside {programs[OURS].idle} idle ones," if setting.idle else ""
    stretch = f", sizes times {args.stretch:g}" if args.stretch else ""
    notes = [
        f"- processor: {processor_name(Path('/proc/cpuinfo').read_text())}",
        *(f"- {runner.name}: {runner.description}" for runner in runners),
        f"- {ranks} ranks{idle} on {len(cpus)} CPUs{stretch}, {rounds} rounds, "
        f"{time.monotonic() - start:.0f} s",
    ]
    return batches, "\n".join(notes)


def judge_batches(args: Namespace, batches: list[Sample]) -> score.Scores:
    rounds = min(Counter((batch.runner, batch.cell) for batch in batches).values(), default=1)
    scores = make_judge(args, rounds).score(batches)
    scores = score.only(scores, args.cores) if args.cores else scores
    if not any(scores.values()):
        raise RaceError("no cell had enough batches at one distance between the cores")
    runners = score.runners_of(scores)
    if OURS not in runners or not score.comparisons(runners):
        raise RaceError(f"there is nothing to compare among {', '.join(runners)}")
    return scores


def replay(args: Namespace) -> list[Sample]:
    """Leaves out the peers that were not asked for."""
    return [
        batch
        for batch in samples.load(args.replay)
        if args.peers is None
        or not score.is_peer(batch.runner)
        or batch.runner.removesuffix(ALONE) in args.peers
    ]


def setting_of(batches: list[Sample]) -> str:
    if all(batch.collective in COLLECTIVES for batch in batches):
        return "node"
    return "idle" if any(batch.runner.endswith(ALONE) for batch in batches) else "apps"


def compare(args: Namespace) -> None:
    setting = SETTINGS[args.setting]
    stem = (args.output or args.build / "compare") / args.setting
    if args.setting == "pytorch":
        print(f"- processor: {processor_name(Path('/proc/cpuinfo').read_text())}", flush=True)
        pytorch.race(
            args.build.resolve(), args.ranks or setting.ranks, args.rounds or setting.rounds
        )
        return
    if args.replay:
        batches, notes = replay(args), f"From {args.replay}."
        recorded = SETTINGS[setting_of(batches)]
        # The sweeps' files look alike, so there the user's word stands.
        setting = recorded if recorded.apps or setting.apps else setting
        if args.plot and setting.apps:
            raise RaceError("only a size sweep can be plotted")
    if args.plot:
        dependency("apt", "python3-matplotlib")
    if not args.replay:
        batches, notes = measure(args, setting)
        stem.parent.mkdir(parents=True, exist_ok=True)
        samples.save(batches, stem.with_suffix(".csv"))
    scores = judge_batches(args, batches)
    title = f"{args.ranks or setting.ranks} ranks, {setting.title}"
    text = (app_report if setting.apps else report).markdown(scores, f"### {title}\n\n{notes}")
    print(text, end="")
    if not args.replay:
        stem.with_suffix(".md").write_text(text)
    if args.plot:
        first = score.comparisons(score.runners_of(scores))[0]
        plot.draw(first.of(scores), title, first.long_name, args.plot)


def main() -> int:
    # Being terminated must end the runners too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        compare(arguments.parse())
    except (RaceError, OSError) as error:
        print(f"compare: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return 0
