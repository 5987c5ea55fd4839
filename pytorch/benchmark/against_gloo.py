# SPDX-License-Identifier: BSD-2-Clause
"""Races ofi_coll against Gloo. `scripts/compare pytorch` runs it under torchrun."""

import functools
import statistics
import sys
import time
from collections.abc import Callable

import torch
import torch.distributed as dist
from race.report import brief, table
from race.samples import size_name

SIZES = (64, 1 << 10, 24 << 10, 128 << 10, 600 << 10, 4 << 20, 25 << 20)
BATCH_SECONDS = 0.05
LAYERS, WIDTH, BATCH = 6, 1024, 8
Step = Callable[[], None]


def check(result: torch.Tensor, expected: float) -> None:
    if result[-1].item() != expected:
        sys.exit(f"a result is {result[-1].item()}, and not {expected}")


def allreduce(size: int, group: dist.ProcessGroup) -> Step:
    tensor = torch.empty(size // 4)

    def step() -> None:
        dist.all_reduce(tensor.fill_(1), group=group)
        check(tensor, group.size())

    return step


def reduce_scatter(size: int, group: dist.ProcessGroup) -> Step:
    result = torch.empty(max(size // 4 // group.size(), 1))
    tensor = torch.empty(len(result) * group.size())

    def step() -> None:
        dist.reduce_scatter_single(result, tensor.fill_(1), group=group)
        check(result, group.size())

    return step


def alltoall(size: int, group: dist.ProcessGroup) -> Step:
    tensor = torch.empty(max(size // 4 // group.size(), 1) * group.size())
    result = torch.empty_like(tensor)

    def step() -> None:
        dist.all_to_all_single(result, tensor.fill_(group.rank()), group=group)
        check(result, group.size() - 1)

    return step


def ddp_step(group: dist.ProcessGroup) -> Step:
    layers = torch.nn.Sequential(*(torch.nn.Linear(WIDTH, WIDTH) for _ in range(LAYERS)))
    model = torch.nn.parallel.DistributedDataParallel(layers, process_group=group)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    inputs = torch.randn(BATCH, WIDTH)

    def step() -> None:
        optimizer.zero_grad()
        model(inputs).square().mean().backward()
        optimizer.step()

    return step


def slowest_mean(step: Step, calls: int) -> float:
    dist.barrier()
    start = time.perf_counter()
    for _ in range(calls):
        step()
    seconds = torch.tensor((time.perf_counter() - start) / calls)
    dist.all_reduce(seconds, dist.ReduceOp.MAX)
    return float(seconds)


def race(make: Callable[[dist.ProcessGroup], Step], groups: list[dist.ProcessGroup]) -> list[float]:
    """Returns each group's median batch, in microseconds a step."""
    steps = [make(group) for group in groups]
    for step in steps:
        slowest_mean(step, 3)
    calls = [max(3, int(BATCH_SECONDS / slowest_mean(step, 3))) for step in steps]
    rounds = [list(map(slowest_mean, steps, calls)) for _ in range(int(sys.argv[1]))]
    return [1e6 * statistics.median(times) for times in zip(*rounds, strict=True)]


def main() -> None:
    dist.init_process_group("ofi_coll")
    groups = [dist.new_group(), dist.new_group(backend="gloo")]
    rows, ratios = [["call", "bytes", "ofi_coll", "gloo", "gloo/ofi_coll"]], []
    for make in (allreduce, reduce_scatter, alltoall):
        for size in SIZES:
            ours, gloo = race(functools.partial(make, size), groups)
            ratios.append(gloo / ours)
            rows.append([make.__name__, size_name(size), brief(ours), brief(gloo)])
            rows[-1].append(f"{gloo / ours:.2f}")
    rows.append(["geometric mean", "", "", "", f"{statistics.geometric_mean(ratios):.2f}"])
    ours, gloo = race(ddp_step, groups)
    rows.append(["DDP step", "", brief(ours), brief(gloo), f"{gloo / ours:.2f}"])
    if not dist.get_rank():
        print(f"- PyTorch {torch.__version__}, {dist.get_world_size()} ranks, microseconds a step")
        print(f"\n{table(rows)}")
    dist.destroy_process_group()


main()
