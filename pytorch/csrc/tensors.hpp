/* SPDX-License-Identifier: BSD-2-Clause */
/* Turns tensors into the library's buffers, with a contiguous copy where one is needed. */
#pragma once

#include <torch/csrc/distributed/c10d/Types.hpp>

#include "work.hpp"

namespace ofi_coll
{

using Tensors = std::vector<at::Tensor>;

/* The tensor of a list that must have one. */
const at::Tensor &only(const Tensors &tensors);

/* Each checks the tensor, and gives one that the library can use, and that the work keeps alive. */
at::Tensor readable(Work &work, const at::Tensor &tensor);
/* If it is a copy, the work ends by copying it back. */
at::Tensor writable(Work &work, const at::Tensor &tensor, bool is_read_too = false);

/* Sets the datatype and the count for so many of the tensor's elements, which are only moved. */
void describe(ofi_coll_call &call, const at::Tensor &tensor, int64_t elements);

/* A block for each rank, in bytes. The tensors may lie anywhere. */
class Blocks
{
public:
	explicit Blocks(const Tensors &tensors);
	/* Slices of the first dimension, which are equal if there are no sizes. */
	Blocks(const at::Tensor &tensor, const std::vector<int64_t> &sizes, int ranks);

	ofi_coll_buffer buffer() const;

private:
	void *base_ = nullptr;
	std::vector<size_t> counts_, offsets_;
};

/* Sets all of a reduction but its kind, root and count. The result may be undefined, or the input.
 */
class Reduction
{
public:
	Reduction(Work &work, const c10d::ReduceOp &op, const at::Tensor &input,
		  const at::Tensor &result, int ranks);

	ofi_coll_call call = {};
	/* Of the library's, for each of the tensor's. */
	size_t parts = 1;
};

} // namespace ofi_coll
