# SPDX-License-Identifier: BSD-2-Clause
"""Every call of torch.distributed, against a serial reference. Run it under torchrun."""

import functools
import time
from pathlib import Path

import torch
import torch.distributed as dist
from torch.distributed import ReduceOp
from torch.distributed import _functional_collectives as functional
from torch.distributed.device_mesh import init_device_mesh

dist.init_process_group("ofi_coll")
RANK, SIZE = dist.get_rank(), dist.get_world_size()
RANKS = range(SIZE)
INTEGERS = [torch.int8, torch.uint8, torch.int16, torch.int32, torch.int64]
UNSIGNED = [torch.uint16, torch.uint32, torch.uint64]
FLOATS = [torch.float16, torch.bfloat16, torch.float32, torch.float64]
FLOAT8 = [torch.float8_e4m3fn, torch.float8_e5m2, torch.float8_e4m3fnuz, torch.float8_e5m2fnuz]
COMPLEX = [torch.complex64, torch.complex128]
REFERENCES = {
    ReduceOp.SUM: torch.add,
    ReduceOp.AVG: torch.add,
    ReduceOp.PRODUCT: torch.mul,
    ReduceOp.MIN: torch.minimum,
    ReduceOp.MAX: torch.maximum,
    ReduceOp.BAND: torch.bitwise_and,
    ReduceOp.BOR: torch.bitwise_or,
    ReduceOp.BXOR: torch.bitwise_xor,
}


def values(rank, rows, dtype=torch.float32, salt=0):
    generator = torch.Generator().manual_seed(rank * 1000 + salt)
    numbers = torch.randint(0, 2 if dtype == torch.bool else 4, (rows, 3), generator=generator)
    return (numbers * (1 - 2j) if dtype.is_complex else numbers).to(dtype)


def strided(tensor):
    return tensor.t().contiguous().t()


def unwritten(rows, dtype=torch.float32):
    return torch.full((rows, 3), 7).to(dtype)


def same(got, expected):
    wide = torch.complex128 if got.dtype.is_complex else torch.float64
    assert got.dtype == expected.dtype and got.shape == expected.shape, (got, expected)
    torch.testing.assert_close(got.to(wide), expected.to(wide), rtol=1e-6, atol=0)


def reduced(op, tensors):
    dtype = tensors[0].dtype
    is_integer = not (dtype.is_floating_point or dtype.is_complex)
    wide = torch.int64 if is_integer else torch.complex128 if dtype.is_complex else torch.float64
    total = functools.reduce(REFERENCES[op], [tensor.to(wide) for tensor in tensors])
    if op == ReduceOp.AVG:
        total = total // len(tensors) if is_integer else total / len(tensors)
    return total.to(dtype)


def raises(kind, text, call):
    try:
        call()
    except kind as error:
        assert text in str(error), error
    else:
        raise AssertionError(f"nothing was raised, where '{text}' was expected")


def cases():
    """Rows, dtype, and what is done to each tensor's layout."""
    for dtype in [torch.bool, *INTEGERS, *UNSIGNED, *FLOATS, *FLOAT8, *COMPLEX]:
        yield 5, dtype, torch.clone
    for rows in (0, 1, 40_000):
        yield rows, torch.float32, torch.clone
        yield rows, torch.int64, strided


def operations(dtype):
    ops = [ReduceOp.SUM, ReduceOp.PRODUCT] + [ReduceOp.AVG] * (dtype != torch.bool)
    if not dtype.is_complex:
        ops += [ReduceOp.MIN, ReduceOp.MAX]
    if not dtype.is_complex and not dtype.is_floating_point:
        ops += [ReduceOp.BAND, ReduceOp.BOR, ReduceOp.BXOR]
    return ops


def test_reductions_of_every_dtype_and_operation():
    for rows, dtype, lay in cases():
        for op in operations(dtype):
            if dtype.is_complex and op == ReduceOp.PRODUCT:
                continue  # torch.distributed refuses it.
            expected = reduced(op, [values(rank, rows, dtype) for rank in RANKS])
            tensor = lay(values(RANK, rows, dtype))
            dist.all_reduce(tensor, op)
            same(tensor, expected)
            tensor = lay(values(RANK, rows, dtype))
            dist.reduce(tensor, SIZE - 1, op)
            same(tensor, expected if RANK == SIZE - 1 else values(RANK, rows, dtype))
            blocks = [values(rank, rows * SIZE, dtype) for rank in RANKS]
            tensor = lay(unwritten(rows, dtype))
            dist.reduce_scatter_single(tensor, lay(blocks[RANK]), op)
            same(tensor, reduced(op, blocks)[RANK * rows : (RANK + 1) * rows])


def test_moves_of_every_dtype():
    for rows, dtype, lay in cases():
        everyone = [values(rank, rows, dtype) for rank in RANKS]
        own, root = lay(everyone[RANK]), SIZE // 2
        tensor = lay(everyone[RANK])
        dist.broadcast(tensor, root)
        same(tensor, everyone[root])
        dist.scatter(tensor, [lay(block) for block in everyone] if root == RANK else None, root)
        same(tensor, own)
        whole = lay(unwritten(rows * SIZE, dtype))
        dist.all_gather_single(whole, own)
        same(whole, torch.cat(everyone))
        dist.all_to_all_single(whole, whole)
        same(whole, torch.cat([own] * SIZE))
        blocks = [lay(unwritten(rows, dtype)) for _ in RANKS]
        dist.gather(own, blocks if root == RANK else None, root)
        same(
            torch.cat(blocks),
            torch.cat(everyone) if root == RANK else unwritten(rows * SIZE, dtype),
        )
        dist.all_gather(blocks, own)
        same(torch.cat(blocks), torch.cat(everyone))


def test_blocks_may_differ_in_size():
    blocks = [unwritten(rank * 9) for rank in RANKS]
    dist.all_gather(blocks, values(RANK, RANK * 9))
    same(torch.cat(blocks), torch.cat([values(rank, rank * 9) for rank in RANKS]))
    tensor = unwritten(RANK)
    dist.reduce_scatter(tensor, [values(RANK, rank, salt=rank) for rank in RANKS])
    same(tensor, reduced(ReduceOp.SUM, [values(rank, RANK, salt=RANK) for rank in RANKS]))
    sent = [values(RANK, (RANK + 2 * rank) % 4, salt=rank) for rank in RANKS]
    expected = [values(rank, (rank + 2 * RANK) % 4, salt=RANK) for rank in RANKS]
    blocks = [torch.empty_like(block) for block in expected]
    dist.all_to_all(blocks, sent)
    same(torch.cat(blocks), torch.cat(expected))
    whole = torch.empty_like(torch.cat(expected))
    dist.all_to_all_single(whole, torch.cat(sent), [*map(len, expected)], [*map(len, sent)])
    same(whole, torch.cat(expected))


def test_coalesced_forms():
    inputs = [values(RANK, SIZE * rows, salt=rows) for rows in (2, 0, 900)]
    everyone = [[values(rank, SIZE * rows, salt=rows) for rank in RANKS] for rows in (2, 0, 900)]
    world = dist.group.WORLD
    sums = functional.all_reduce_coalesced(inputs, "sum", world)
    wholes = functional.all_gather_single_coalesced(inputs, world)
    parts = functional.reduce_scatter_single_coalesced(inputs, "sum", [0] * 3, world)
    lists = [[torch.empty_like(tensor) for tensor in inputs] for _ in RANKS]
    world.allgather_coalesced(lists, inputs).wait()
    for i, tensors in enumerate(everyone):
        same(sums[i].wait(), reduced(ReduceOp.SUM, tensors))
        same(wholes[i].wait(), torch.cat(tensors))
        same(parts[i].wait(), reduced(ReduceOp.SUM, tensors).tensor_split(SIZE)[RANK])
        same(torch.cat([row[i] for row in lists]), torch.cat(tensors))


def test_short_floats_are_rounded_once():
    tensor = torch.full((9,), 60_000, dtype=torch.float16)
    dist.all_reduce(tensor, ReduceOp.AVG)
    same(tensor, torch.full((9,), 60_000, dtype=torch.float16))
    tensor = torch.full((9,), 1 if RANK else 256, dtype=torch.bfloat16)
    dist.all_reduce(tensor)
    same(tensor, torch.full((9,), 255 + SIZE).to(torch.bfloat16))


def test_a_sum_may_be_scaled_first():
    tensor = values(RANK, 4)
    dist.all_reduce(tensor, dist._make_nccl_premul_sum(0.5))
    same(tensor, reduced(ReduceOp.SUM, [values(rank, 4) for rank in RANKS]) / 2)


def test_sends_match_by_rank_and_tag():
    if SIZE == 1:
        return
    after, before = (RANK + 1) % SIZE, (RANK - 1) % SIZE
    for rows, dtype, lay in cases():
        tensors = [lay(unwritten(rows, dtype)) for _ in range(2)]
        works = [dist.isend(lay(values(RANK, rows, dtype, tag)), after, tag=tag) for tag in (0, 1)]
        for tag in (1, 0):
            dist.recv(tensors[tag], before, tag=tag)
            same(tensors[tag], values(before, rows, dtype, tag))
        assert all(work.wait() for work in works)


def test_a_receive_may_take_any_sender():
    for rows in (2, 90_000):
        tensor, senders = unwritten(rows), []
        if RANK:
            dist.send(values(RANK, rows), 0, tag=5)
        for _ in range(0 if RANK else SIZE - 1):
            senders.append(dist.recv(tensor, tag=5))
            same(tensor, values(senders[-1], rows))
        assert RANK or sorted(senders) == list(range(1, SIZE))
        dist.barrier()


def test_receives_from_any_sender_keep_their_order():
    for _ in range(20 if SIZE > 1 else 0):
        tensors = [torch.full((1,), float(i if RANK else -1)) for i in range(8)]
        works = [] if RANK else [dist.irecv(tensor, tag=6) for tensor in tensors]
        dist.barrier()
        if RANK == 1:
            works = [dist.isend(tensor, 0, tag=6) for tensor in tensors]
        for work in reversed(works):
            work.wait()
        assert [tensor.item() for tensor in tensors] == list(range(8))


def test_a_call_and_its_future_end_with_no_wait():
    tensor, seen = torch.ones(2_000_000), []
    work = dist.all_reduce(tensor, async_op=True)
    work.get_future().then(lambda future: seen.append(future.value()[0][-1].item()))
    deadline = time.monotonic() + 60
    while not seen and time.monotonic() < deadline:
        time.sleep(0.001)
    assert seen == [SIZE] and work.is_completed()


def test_a_callback_may_wait_for_another_call():
    def again(future):
        return dist.all_reduce(future.value()[0], async_op=True).get_future().wait()[0]

    future = dist.all_reduce(torch.ones(500_000), async_op=True).get_future().then(again)
    same(future.wait(), torch.full((500_000,), float(SIZE * SIZE)))


def test_a_callback_may_wait_for_an_earlier_future():
    time.sleep(0.1 if RANK else 0)
    first, second = (dist.all_reduce(torch.ones(1), async_op=True).get_future() for _ in range(2))
    assert first.then(lambda _: second.wait()[0].item()).wait() == SIZE


def test_subgroups_and_meshes():
    for ranks in ([0], list(RANKS)[1:] or [0], list(RANKS)[::2], list(RANKS)[::2]):
        group = dist.new_group(ranks)
        if RANK in ranks:
            tensor = values(RANK, 4)
            dist.all_reduce(tensor, group=group)
            same(tensor, reduced(ReduceOp.SUM, [values(rank, 4) for rank in ranks]))
            dist.destroy_process_group(group)
    columns = 2 - SIZE % 2
    mesh = init_device_mesh("cpu", (SIZE // columns, columns))
    names = [None] * (SIZE // columns)
    dist.all_gather_object(names, f"rank {RANK}", mesh.get_group(0))
    assert names == [f"rank {rank}" for rank in RANKS[RANK % columns :: columns]]
    dist.monitored_barrier()


def is_shared(tensor):
    with Path("/proc/self/maps").open() as maps:
        spans = [line.split()[0].split("-") for line in maps if "ofi_coll-heap" in line]
    return any(int(start, 16) <= tensor.data_ptr() < int(end, 16) for start, end in spans)


def test_shared_tensors_mix_with_others():
    import ofi_coll

    tensor = torch.empty(300_000, 3) if RANK == 1 else ofi_coll.empty(300_000, 3)
    assert is_shared(tensor) == (RANK != 1)
    dist.all_reduce(tensor.copy_(values(RANK, 300_000)))
    same(tensor, reduced(ReduceOp.SUM, [values(rank, 300_000) for rank in RANKS]))


def test_ddp_buckets_are_shared():
    layer = torch.nn.Linear(300, 300)
    model = torch.nn.parallel.DistributedDataParallel(layer, gradient_as_bucket_view=True)
    model(torch.ones(300)).sum().backward()
    assert is_shared(layer.weight.grad)


def test_bad_calls_are_refused_and_break_nothing():
    tensor = values(RANK, 2)
    raises(ValueError, "only dense tensors", lambda: dist.all_reduce(tensor.to_sparse()))
    raises(ValueError, "needs integers", lambda: dist.all_reduce(tensor, ReduceOp.BXOR))
    raises(ValueError, "for each of", lambda: dist.all_gather_single(unwritten(1), tensor))
    raises(ValueError, "tensors for", lambda: dist.all_gather([tensor] * (SIZE + 1), tensor))
    backend = dist.group.WORLD._get_backend(torch.device("cpu"))
    raises(ValueError, "only CPU tensors", lambda: backend.allreduce([tensor.to("meta")]))
    dist.all_reduce(tensor)
    same(tensor, reduced(ReduceOp.SUM, [values(rank, 2) for rank in RANKS]))


TESTS = [test for name, test in globals().items() if name.startswith("test_")]
for test in TESTS:
    test()
dist.destroy_process_group()
print(f"passed {len(TESTS)} tests on rank {RANK}")
