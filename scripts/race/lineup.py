# SPDX-License-Identifier: BSD-2-Clause
"""Decides who runs in a race: we, our variants, earlier commits and the peers."""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from . import RaceError, commits
from .programs import ROOT, Program
from .samples import ALONE, COMMIT, OURS
from .settings import Setting

HASH_DIGITS = 7


def variant(ours: Program, other: str) -> Program:
    name, is_setting, value = other.partition("=")
    if is_setting:
        return replace(ours, config=ours.config.with_env(**{name: value}))
    return replace(ours, build=Path(other).resolve())


def earlier(ours: Program, commit: str) -> Program:
    # This installs the MPI, which the commit's configure must find.
    ours.install_mpi()
    build = commits.build(ROOT, commit, ours.own_targets, commits.cache_folder())
    return replace(ours, build=build, prebuilt=True)


def peer_names(args: Namespace, setting: Setting) -> list[str]:
    if args.peers is None:
        return [] if args.against or setting.idle else list(setting.peers)
    for name in args.peers:
        if name not in setting.peers:
            raise RaceError(f"the peers of {args.setting} are {', '.join(setting.peers)}")
    return list(args.peers)


def with_idle_ranks(programs: dict[str, Program], idle: int) -> dict[str, Program]:
    """Each runner races beside idle ranks, and its twin in the same way without them."""
    pairs: dict[str, Program] = {}
    for name, program in programs.items():
        alone = replace(program, arguments=(*program.arguments, "--active", str(program.ranks)))
        pairs |= {name: replace(alone, idle=idle), name + ALONE: alone}
    return pairs


def choose(args: Namespace, setting: Setting, ranks: int, cpus: int) -> dict[str, Program]:
    common = ("--rewrite",) if setting.rewrite else ()
    build = args.build.resolve()
    ours = Program(setting.ours, build, build, ranks, ranks > cpus, setting.apps, common)
    peers = peer_names(args, setting)
    hashes = [commits.resolve(ROOT, revision) for revision in args.commit]
    if not (peers or hashes or args.against or setting.idle):
        raise RaceError("there is nobody to race: give --commit or --against, or some peers")
    programs = {OURS: ours}
    if args.algorithm:
        if setting.ours.mpi or len(args.collectives) > 1:
            raise RaceError("--algorithm needs one collective, and a setting with fi_coll_bench")
        forced = ("--collective", args.collectives[0], "--algorithm", args.algorithm)
        programs[OURS] = replace(ours, arguments=common + forced)
    for commit in hashes:
        programs[COMMIT + commit[:HASH_DIGITS]] = earlier(ours, commit)
    for number, other in enumerate(args.against or [], 1):
        programs[f"other{number}"] = variant(ours, other)
    for name in peers:
        programs[name] = replace(ours, config=setting.peers[name])
    return with_idle_ranks(programs, args.idle or setting.idle) if setting.idle else programs
