# SPDX-License-Identifier: BSD-2-Clause
"""The ofi_coll back end of torch.distributed, which finds it by its name with no import."""

import atexit
import os
from datetime import timedelta

import torch
import torch.distributed as dist
from torch._C._distributed_c10d import _DistributedBackendOptions

from . import _backend

__all__ = ["empty", "register"]


def empty(*size: int, dtype: torch.dtype | None = None) -> torch.Tensor:
    """Returns an uninitialized tensor that the other ranks on this node read with no copy."""
    return _backend.allocate(size, dtype or torch.get_default_dtype())


def _default_backend() -> "_backend.Backend | None":
    cpu = torch.device("cpu")
    world = dist.group.WORLD
    backend = world._get_backend(cpu) if world and cpu in world._device_types else None
    return backend if isinstance(backend, _backend.Backend) else None


def _create(options: _DistributedBackendOptions, _: object) -> "_backend.Backend":
    timeout: timedelta = options.timeout
    _backend.watch_interrupts()
    parent = _default_backend()
    if parent and options.global_ranks_in_group:
        return parent.subgroup(options.global_ranks_in_group, timeout)
    return _backend.Backend.start(options.store, options.group_rank, options.group_size, timeout)


def register() -> None:
    """Makes the name known to init_process_group."""
    # DDP asks a back end for its buckets only with this, which would reach a GPU's back end too.
    if not torch.accelerator.is_available():
        os.environ.setdefault("DDP_DISABLE_COMM_MEM", "0")
    dist.Backend.register_backend("ofi_coll", _create, extended_api=True, devices=["cpu"])


class _Stopper:
    """No thread may ask for Python's lock once the interpreter has begun to end."""

    def __del__(self) -> None:
        _backend.stop()


# Arguments are dropped after all exit functions have run, and those may still use their groups.
atexit.register(lambda _: None, _Stopper())
