# SPDX-License-Identifier: BSD-2-Clause
"""The command line of scripts/compare."""

import argparse
import re
from pathlib import Path

from .programs import ROOT
from .samples import COLLECTIVES, UNITS
from .score import STATES
from .settings import NODE_PEERS, SETTINGS

DESCRIPTION = """\
Races ofi_coll against other libraries, and against its own earlier commits. The headline is the
application race, whose steps write their input and read their result; the other settings sweep
each collective over sizes. All runners stay alive and take each cell (a pattern or a collective, at
a size) in turn. A batch's time is the slowest rank's mean, and a cell's is the median batch. A flag
exchange on each side of a batch tells whether the cores were near or far, and only like is compared
with like. Every batch's result is checked. A ratio above 1 means that we are faster."""
SWEEP_OPTIONS = ("collectives", "sizes", "algorithm", "plot")
APP_OPTIONS = ("patterns", "stretch")


def size(text: str) -> int:
    match = re.fullmatch(r"(\d+)(?:([KMG])(?:IB)?)?", text.upper())
    value = int(match[1]) * UNITS[match[2] or ""] if match else 0
    if not value or value % 4:
        raise argparse.ArgumentTypeError(f"'{text}' is not a size of whole floats, such as 64K")
    return value


def doublings(first: int, last: int) -> list[int]:
    return [first << step for step in range((last // first).bit_length())]


def sizes(text: str) -> list[int]:
    chosen: set[int] = set()
    for part in text.split(","):
        first, _, last = part.partition(":")
        if size(first) > size(last or first):
            raise argparse.ArgumentTypeError(f"the range '{part}' runs backwards")
        chosen.update(doublings(size(first), size(last or first)))
    return sorted(chosen)


def collectives(text: str) -> list[str]:
    for name in text.split(","):
        if name not in COLLECTIVES:
            raise argparse.ArgumentTypeError(f"'{name}' is not one of {', '.join(COLLECTIVES)}")
    return [name for name in COLLECTIVES if name in text.split(",")]


def positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"'{text}' is not a positive number")
    return int(text)


def peers(text: str) -> list[str]:
    return [] if text == "none" else text.split(",")


def factor(text: str) -> float:
    if not re.fullmatch(r"\d*\.?\d+", text) or not 0.001 <= float(text) <= 1000:
        raise argparse.ArgumentTypeError(f"'{text}' is not a number from 0.001 to 1000")
    return float(text)


def settle_setting(parser: argparse.ArgumentParser, arguments: argparse.Namespace) -> None:
    """The options may imply a setting, and must suit it."""
    given = [name for name in (*SWEEP_OPTIONS, *APP_OPTIONS, "idle") if getattr(arguments, name)]
    if not arguments.setting:
        sweeps = any(name in SWEEP_OPTIONS for name in given)
        arguments.setting = "node" if sweeps else "idle" if arguments.idle else "apps"
    setting = SETTINGS[arguments.setting]
    allowed = [*(APP_OPTIONS if setting.apps else SWEEP_OPTIONS), *["idle"] * bool(setting.idle)]
    if arguments.setting == "pytorch":
        allowed = []
        given += [
            name for name in ("peers", "commit", "against", "replay") if getattr(arguments, name)
        ]
    for name in given:
        if name not in allowed:
            parser.error(f"--{name} does not apply to the setting {arguments.setting}")
    arguments.collectives = arguments.collectives or COLLECTIVES


def parse() -> argparse.Namespace:
    listing = [f"  {name:13} {s.ranks} ranks, {s.title}" for name, s in SETTINGS.items()]
    parser = argparse.ArgumentParser(
        description=DESCRIPTION,
        epilog="\n".join(["settings:", *listing]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add(
        "setting",
        nargs="?",
        choices=SETTINGS,
        metavar="SETTING",
        help="see below (apps; but node with an option that only a sweep has)",
    )
    add("-P", "--patterns", help="of the application race, with commas between; or plain (all)")
    add("--stretch", type=factor, metavar="FACTOR", help="multiplies the patterns' sizes (1)")
    add("--idle", type=positive, metavar="N", help="ranks that sleep, in the setting idle (46)")
    add("-c", "--collectives", type=collectives, help="of a sweep, with commas between")
    add("-s", "--sizes", type=sizes, help="such as 8,1K,64K:1M, where a range doubles")
    add("-p", "--peers", type=peers, help=f"none, or some of the setting's: {','.join(NODE_PEERS)}")
    add(
        "--commit",
        action="append",
        default=[],
        metavar="REVISION",
        help="race against this commit too, which is built once and kept; repeatable",
    )
    add("-r", "--rounds", type=positive, help="batches for each cell and runner")
    add("-n", "--ranks", type=positive, help="instead of the setting's")
    add("--cpus", type=positive, help="how many to use (2 if crowded, else one for each rank)")
    add("--batch-ms", type=positive, help="how long a batch should last (12; in a sweep, 4)")
    add("--algorithm", help="force one of ours, in the settings that run fi_coll_bench")
    add(
        "--against",
        action="append",
        metavar="OTHER",
        help="race against ourselves as built in a folder, or with NAME=VALUE set; repeatable",
    )
    add("-b", "--build", type=Path, default=ROOT / "build", help="a configured build folder")
    add("--no-make", action="store_true", help="run what is already built")
    add("-o", "--output", type=Path, help="the folder for SETTING.csv and .md (BUILD/compare)")
    add("--plot", type=Path, metavar="FILE", help="draw the race as .svg or .png")
    add("--replay", type=Path, metavar="CSV", help="report on an earlier race, without running")
    add("--cores", choices=STATES, help="report on one distance only")
    add("--near-below", type=float, default=0.16, metavar="US", help="a flag's time (0.16)")
    arguments = parser.parse_args()
    if arguments.plot and arguments.plot.suffix not in (".svg", ".png"):
        parser.error("the plot's name must end in .svg or .png")
    settle_setting(parser, arguments)
    return arguments
