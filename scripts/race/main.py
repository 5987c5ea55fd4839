# SPDX-License-Identifier: BSD-2-Clause
"""Runs one race from start to report."""

import os
import signal
import sys
import time
from argparse import Namespace
from collections import Counter
from dataclasses import replace
from pathlib import Path

from . import RaceError, arguments, plot, report, samples, schedule, score
from .programs import Program, dependency
from .samples import OURS, Cell, Sample
from .settings import SETTINGS, Setting

CROWDED_CPUS = 2
SMALLEST_SIZE = 8


def confine_to_cpus(args: Namespace, ranks: int) -> int:
    """Every runner inherits the same CPUs. Returns how many."""
    wanted = args.cpus or (CROWDED_CPUS if args.setting == "crowded" else ranks)
    cpus = sorted(os.sched_getaffinity(0))[:wanted]
    os.sched_setaffinity(0, cpus)
    return len(cpus)


def variant(ours: Program, other: str) -> Program:
    name, is_setting, value = other.partition("=")
    if is_setting:
        return replace(ours, config=ours.config.with_env(**{name: value}))
    return replace(ours, build=Path(other).resolve())


def choose_programs(args: Namespace, setting: Setting, ranks: int, cpus: int) -> dict[str, Program]:
    common = ("--rewrite",) if setting.rewrite else ()
    ours = Program(setting.ours, args.build.resolve(), ranks, ranks > cpus, common)
    programs = {OURS: ours}
    if args.algorithm:
        if setting.ours.mpi or len(args.collectives) > 1:
            raise RaceError("--algorithm needs one collective, and a setting with fi_coll_bench")
        forced = ("--collective", args.collectives[0], "--algorithm", args.algorithm)
        programs[OURS] = replace(ours, arguments=common + forced)
    for number, other in enumerate(args.against or [], 1):
        programs[f"other{number}"] = variant(ours, other)
    for name in args.peers.split(",") if args.peers else [] if args.against else setting.peers:
        if name not in setting.peers:
            raise RaceError(f"the peers of {args.setting} are {', '.join(setting.peers)}")
        programs[name] = replace(ours, config=setting.peers[name])
    return programs


def choose_cells(args: Namespace, setting: Setting) -> list[Cell]:
    sizes = args.sizes or arguments.doublings(SMALLEST_SIZE, setting.max_size)
    return [
        Cell(name, n) for name in args.collectives for n in ([0] if name == "barrier" else sizes)
    ]


def make_judge(args: Namespace, rounds: int) -> score.Judge:
    return score.Judge(args.near_below, min_batches=min(3, (rounds + 1) // 2))


def measure(args: Namespace, setting: Setting) -> tuple[list[Sample], str]:
    """Returns the batches, and notes on who ran them."""
    ranks, rounds = args.ranks or setting.ranks, args.rounds or setting.rounds
    batch_us = 1e3 * args.batch_ms
    cpus = confine_to_cpus(args, ranks)
    programs = choose_programs(args, setting, ranks, cpus)
    for name, program in programs.items():
        if not args.no_make:
            program.make()
        program.check_witness(name)
    start = time.monotonic()
    with schedule.started(programs) as runners:
        cells, judge = choose_cells(args, setting), make_judge(args, rounds)
        batches = schedule.race(runners, cells, rounds, batch_us, judge)
    notes = [f"- {runner.name}: {runner.description}" for runner in runners]
    notes.append(
        f"- {ranks} ranks on {cpus} CPUs, {rounds} rounds, {time.monotonic() - start:.0f} s"
    )
    return batches, "\n".join(notes)


def judge_batches(args: Namespace, batches: list[Sample]) -> score.Scores:
    rounds = min(Counter((batch.runner, batch.cell) for batch in batches).values(), default=1)
    scores = make_judge(args, rounds).score(batches)
    scores = score.only(scores, args.cores) if args.cores else scores
    if not any(scores.values()):
        raise RaceError("no cell had enough batches at one distance between the cores")
    return scores


def compare(args: Namespace) -> None:
    setting = SETTINGS[args.setting]
    title = f"{args.ranks or setting.ranks} ranks, {setting.title}"
    stem = (args.output or args.build / "compare") / args.setting
    if args.plot:
        dependency("apt", "python3-matplotlib")
    if args.replay:
        batches, notes = samples.load(args.replay), f"From {args.replay}."
        if args.peers:
            wanted = {OURS, *args.peers.split(",")}
            batches = [batch for batch in batches if batch.runner in wanted]
    else:
        batches, notes = measure(args, setting)
        stem.parent.mkdir(parents=True, exist_ok=True)
        samples.save(batches, stem.with_suffix(".csv"))
    scores = judge_batches(args, batches)
    text = report.markdown(scores, f"### {title}\n\n{notes}")
    print(text, end="")
    if not args.replay:
        stem.with_suffix(".md").write_text(text)
    if args.plot:
        plot.draw(scores, title, args.plot)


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
