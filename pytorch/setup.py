# SPDX-License-Identifier: BSD-2-Clause
"""Builds the library with make, and links it into the back end."""

import os
import subprocess
import sys
from pathlib import Path

import torch
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CppExtension, include_paths

HERE = Path(__file__).resolve().parent
SOURCE = HERE.parent
LIBRARY = "prov/coll/src/liblibrary.la"
ARCHIVE = "prov/coll/src/.libs/liblibrary.a"
# A folder that is configured already may be named, to save building the library again.
GIVEN_BUILD = os.environ.get("OFI_COLL_BUILD")
BUILD = Path(GIVEN_BUILD).resolve() if GIVEN_BUILD else SOURCE / "build-pytorch"
FLAGS = os.environ.get("OFI_COLL_CXXFLAGS", "").split()
SYSTEM_HEADERS = [f"-isystem{path}" for path in (*include_paths(), Path(sys.prefix) / "include")]
# PyTorch's headers take most of the time to compile, so the other files are included in this one.
MODULE = "csrc/module.cpp"
OTHERS = sorted(set(HERE.glob("csrc/*.cpp")) - {HERE / MODULE})


class BuildWithLibrary(BuildExtension):  # type: ignore[misc]
    def run(self) -> None:
        if not GIVEN_BUILD:
            subprocess.run([SOURCE / "scripts/configure-in", BUILD, "--without-mpi"], check=True)
        subprocess.run(["make", "-C", BUILD, f"-j{os.cpu_count()}", LIBRARY], check=True)
        super().run()


setup(
    # PyTorch's C++ interface changes with every minor version.
    install_requires=["torch=={}.{}.*".format(*torch.__version__.split("."))],
    ext_modules=[
        CppExtension(
            "ofi_coll._backend",
            [MODULE],
            depends=[*map(str, HERE.glob("csrc/*")), str(BUILD / ARCHIVE)],
            include_dirs=[str(SOURCE / "include")],
            extra_objects=[str(BUILD / ARCHIVE)],
            libraries=["hwloc"],
            extra_compile_args=[
                "-std=c++20",
                "-g0",
                "-fvisibility=hidden",
                *SYSTEM_HEADERS,
                *(f"-include{path}" for path in OTHERS),
                *FLAGS,
            ],
            extra_link_args=["-Wl,--exclude-libs,ALL"],
        )
    ],
    cmdclass={"build_ext": BuildWithLibrary},
)
