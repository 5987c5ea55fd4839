# SPDX-License-Identifier: BSD-2-Clause
"""Deaths, mismatches, timeouts and signals. Each test is a job of three forked ranks."""

import asyncio
import atexit
import os
import signal
import sys
import tempfile
import threading
import time
from datetime import timedelta
from pathlib import Path

import torch
import torch.distributed as dist
from torch.distributed.distributed_c10d import SHRINK_ABORT, _abort_process_group

SIZE = 3
KILLED = -signal.SIGKILL
EXIT_CHECKS = []


def fails(text, call, kind=dist.DistBackendError):
    try:
        call()
    except kind as error:
        assert text in str(error), error
    else:
        raise AssertionError(f"nothing was raised, where '{text}' was expected")


def check_sum(group=None):
    tensor = torch.ones(50_000)
    dist.all_reduce(tensor, group=group)
    assert (tensor == dist.get_world_size(group)).all()


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def meet(store, name):
    store.set(f"{name}/{dist.get_rank()}", "")
    store.wait([f"{name}/{rank}" for rank in range(SIZE)])


def test_a_death_names_its_rank_and_the_survivors_shrink(rank, store):
    check_sum()
    meet(store, "summed")
    if rank == 1:
        die()
    fails("rank 1 is pid", check_sum)
    future = dist.all_reduce(torch.ones(1), async_op=True).get_future()
    fails("rank 1 is pid", future.wait, RuntimeError)
    check_sum(dist.shrink_group([1], shrink_flags=SHRINK_ABORT))
    assert (dist.get_rank(), dist.get_world_size()) == (rank // 2, 2)
    check_sum(dist.new_group([0, 1]))


def test_a_death_ends_a_receive(rank, store):
    if rank == 1:
        die()
    fails("rank 1 is pid", lambda: dist.recv(torch.ones(1), 1))


def test_a_mismatch_gives_both_counts_and_spares_other_groups(rank, store):
    group = dist.new_group()
    fails("count 77", lambda: dist.all_reduce(torch.ones(77 if rank == 2 else 5), group=group))
    check_sum()


def test_a_timeout_names_the_late_rank(rank, store):
    group = dist.new_group(timeout=timedelta(seconds=1))
    check_sum(group)
    if rank != 2:
        fails("rank 2 is pid", lambda: check_sum(group))
    meet(store, "timed out")


def test_a_wait_may_time_out_and_be_repeated(rank, store):
    tensor = torch.ones(1)
    if not rank:
        work = dist.all_reduce(tensor, async_op=True)
        fails("timed out", lambda: work.wait(timedelta(milliseconds=50)))
    meet(store, "waited")
    (dist.all_reduce(tensor, async_op=True) if rank else work).wait()
    assert tensor.item() == SIZE


def test_an_abort_ends_the_others_calls(rank, store):
    group = dist.new_group()
    check_sum(group)
    meet(store, "summed")
    if rank:
        fails("abort", lambda: check_sum(group))
    else:
        _abort_process_group(group)
    check_sum()


def interrupt(call):
    threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
    try:
        try:
            call()
        finally:
            time.sleep(0)
    except KeyboardInterrupt:
        return
    raise AssertionError("it was not interrupted")


def test_ctrl_c_ends_a_wait_and_a_backward_pass(rank, store):
    group = dist.new_group()
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(2, 2))
    loss = model(torch.ones(2)).sum()
    meet(store, "built")
    if not rank:
        interrupt(lambda: dist.barrier(group))
        asyncio.run(asyncio.sleep(0))
        interrupt(loss.backward)
    meet(store, "interrupted")


def test_ctrl_c_and_the_timeout_spare_a_receive_that_nobody_waits_for(rank, store):
    group, tensor = dist.new_group(timeout=timedelta(seconds=1)), torch.zeros(1)
    work = dist.irecv(tensor, (rank + 1) % SIZE, group)
    interrupt(lambda: time.sleep(30))
    time.sleep(2.5)
    fails("timed out", work.wait)
    meet(store, "waited")
    dist.send(torch.ones(1), (rank - 1) % SIZE, group)
    work.wait(timedelta(seconds=30))
    assert tensor.item() == 1


def test_data_loaders_and_other_children_may_fork(rank, store):
    import ofi_coll

    shared = ofi_coll.empty(100_000).fill_(1)
    work = dist.all_reduce(shared, async_op=True)
    loader = torch.utils.data.DataLoader(range(8), num_workers=2, multiprocessing_context="fork")
    assert sum(loader).item() == 28
    work.wait()
    if not os.fork():
        shared.zero_()
        del shared
        fails("child of fork", check_sum)
        sys.exit()
    assert os.wait()[1] == 0 and (shared == SIZE).all()
    check_sum()


def test_a_script_may_end_with_calls_pending(rank, store):
    check_sum(dist.new_group())
    dist.irecv(torch.ones(1), (rank + 1) % SIZE)
    if not rank:
        dist.all_reduce(torch.ones(1), async_op=True).get_future().then(lambda _: None)
    meet(store, "posted")


def test_a_last_call_needs_no_wait(rank, store):
    meet(store, "started")
    if rank:
        time.sleep(0.2)
        check_sum()
    else:
        dist.all_reduce(torch.ones(50_000), async_op=True)


def test_an_exit_function_may_use_the_group(rank, store):
    EXIT_CHECKS.append(check_sum)


def run_exit_checks():
    try:
        for check in EXIT_CHECKS:
            check()
    except RuntimeError:
        os._exit(1)


def test_destroying_a_group_lets_its_calls_end_and_another_start(rank, store):
    tensor = torch.ones(1_000_000)
    time.sleep(0.1 * rank)
    dist.all_reduce(tensor, async_op=True)
    dist.destroy_process_group()
    assert (tensor == SIZE).all()
    dist.init_process_group("ofi_coll", store=store, rank=rank, world_size=SIZE)
    check_sum()


def be_rank(test, rank, path):
    """Ends through the interpreter's own exit, as a script does."""
    signal.alarm(60)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    atexit.register(run_exit_checks)
    store = dist.FileStore(path, -1)
    dist.init_process_group("ofi_coll", store=store, rank=rank, world_size=SIZE)
    test(rank, store)
    sys.exit()


def run(test):
    descriptor, path = tempfile.mkstemp()
    pids = [os.fork() or be_rank(test, rank, path) for rank in range(SIZE)]
    statuses = [os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) for pid in pids]
    os.close(descriptor)
    Path(path).unlink()
    assert statuses == [0, KILLED if "death" in test.__name__ else 0, 0], (test, statuses)


TESTS = [test for name, test in globals().items() if name.startswith("test_")]
for test in TESTS:
    run(test)
print(f"passed {len(TESTS)} tests")
