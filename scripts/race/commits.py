# SPDX-License-Identifier: BSD-2-Clause
"""Builds an earlier commit, once, in a cache folder, so that it can be a runner."""

import fcntl
import os
import shutil
import sys
from pathlib import Path

from . import RaceError
from .programs import run


def cache_folder() -> Path:
    """Beside the environments of scripts/deps."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("COLL_ENVS") or home / "ofi_coll").resolve() / "commits"


def resolve(repository: Path, revision: str) -> str:
    """Gives the full hash. The cache goes by that, because a branch moves."""
    command = ["git", "-C", str(repository), "rev-parse", "--verify", "--quiet", "--end-of-options"]
    try:
        return run([*command, f"{revision}^{{commit}}"]).split()[-1]
    except RaceError as error:
        raise RaceError(f"'{revision}' is not a commit of {repository}") from error


def configure(repository: Path, commit: str, folder: Path) -> None:
    source, build, archive = folder / "source", folder / "build", folder / "source.tar"
    # An attempt that was cut short may have left half of anything.
    shutil.rmtree(folder, ignore_errors=True)
    source.mkdir(parents=True)
    build.mkdir()
    run(["git", "-C", str(repository), "archive", "--output", str(archive), commit])
    run(["tar", "-xmf", str(archive), "-C", str(source)])
    archive.unlink()
    run(["env", "-C", str(source), "./autogen.sh"])
    run(["env", "-C", str(build), "../source/configure"])


def build(repository: Path, commit: str, targets: tuple[str, ...], cache: Path) -> Path:
    """Makes those of `targets` that no earlier call has made. Returns the build folder."""
    folder = cache / commit
    cache.mkdir(parents=True, exist_ok=True)
    with (cache / f"{commit}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        record = folder / "targets"
        made = record.read_text().split() if record.exists() else []
        if missing := [target for target in targets if target not in made]:
            print(f"Building {', '.join(missing)} in {folder}", file=sys.stderr)
            if not made:
                configure(repository, commit, folder)
            run(["make", "-C", str(folder / "build"), f"-j{os.cpu_count()}", *missing])
            record.write_text("\n".join([*made, *missing]))
    return folder / "build"
