# SPDX-License-Identifier: BSD-2-Clause
"""DDP, FSDP2 and tensor parallelism give Gloo's losses. Run it under torchrun."""

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module


def with_ddp(model, group):
    return nn.parallel.DistributedDataParallel(model, process_group=group, bucket_cap_mb=0.05)


def with_fsdp2(model, group):
    mesh = DeviceMesh.from_group(group, "cpu")
    for layer in (model[0], model[2], model):
        fully_shard(layer, mesh=mesh)
    return model


def with_tensor_parallelism(model, group):
    plan = {"0": ColwiseParallel(), "2": RowwiseParallel()}
    return parallelize_module(model, DeviceMesh.from_group(group, "cpu"), plan)


def losses(parallelize, group):
    torch.manual_seed(0)
    model = parallelize(nn.Sequential(nn.Linear(64, 512), nn.Tanh(), nn.Linear(512, 64)), group)
    optimizer = torch.optim.SGD(model.parameters(), lr=2.0)
    if parallelize is not with_tensor_parallelism:
        torch.manual_seed(1 + dist.get_rank())
    inputs, found = torch.randn(16, 64), []
    for _ in range(8):
        optimizer.zero_grad()
        loss = (model(inputs) - inputs.flip(1)).square().mean()
        loss.backward()
        optimizer.step()
        found.append(loss.item())
    return found


dist.init_process_group("ofi_coll")
gloo = dist.new_group(backend="gloo")
for parallelize in (with_ddp, with_fsdp2, with_tensor_parallelism):
    ours, expected = losses(parallelize, dist.group.WORLD), losses(parallelize, gloo)
    torch.testing.assert_close(ours, expected, rtol=1e-5, atol=0)
    assert ours[-1] < 0.8 * ours[0], ours
dist.destroy_process_group()
print("passed")
