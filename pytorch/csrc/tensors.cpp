/* SPDX-License-Identifier: BSD-2-Clause */
/* Datatypes, operations and layouts. */
#include "tensors.hpp"

#include <torch/csrc/distributed/c10d/Utils.hpp>

namespace ofi_coll
{
namespace
{

using c10d::ReduceOp;

std::optional<ofi_coll_datatype> datatype_of(at::ScalarType type)
{
	static const std::map<at::ScalarType, ofi_coll_datatype> datatypes = {
		{ at::kBool, OFI_COLL_UINT8 },
		{ at::kByte, OFI_COLL_UINT8 },
		{ at::kChar, OFI_COLL_INT8 },
		{ at::kShort, OFI_COLL_INT16 },
		{ at::kUInt16, OFI_COLL_UINT16 },
		{ at::kInt, OFI_COLL_INT32 },
		{ at::kUInt32, OFI_COLL_UINT32 },
		{ at::kLong, OFI_COLL_INT64 },
		{ at::kUInt64, OFI_COLL_UINT64 },
		{ at::kFloat, OFI_COLL_FLOAT },
		{ at::kDouble, OFI_COLL_DOUBLE },
		{ at::kHalf, OFI_COLL_FLOAT16 },
		{ at::kBFloat16, OFI_COLL_BFLOAT16 },
		{ at::kFloat8_e4m3fn, OFI_COLL_FLOAT8_E4M3 },
		{ at::kFloat8_e5m2, OFI_COLL_FLOAT8_E5M2 },
		{ at::kComplexFloat, OFI_COLL_FLOAT_COMPLEX },
		{ at::kComplexDouble, OFI_COLL_DOUBLE_COMPLEX },
	};
	auto found = datatypes.find(type);

	return found == datatypes.end() ? std::nullopt : std::optional(found->second);
}

void check_tensor(const at::Tensor &tensor)
{
	TORCH_CHECK_VALUE(tensor.is_cpu(), "ofi_coll takes only CPU tensors, but this one is on ",
			  tensor.device(), ". Use backend=\"cpu:ofi_coll,cuda:nccl\" for both.");
	TORCH_CHECK_VALUE(tensor.layout() == at::kStrided && !tensor.is_nested(),
			  "ofi_coll takes only dense tensors, but this one is ",
			  tensor.is_nested() ? "nested" : c10::str(tensor.layout()),
			  ". Convert it with to_dense(), or use Gloo for it.");
}

bool is_plain(const at::Tensor &tensor)
{
	return tensor.is_contiguous() && !tensor.is_conj() && !tensor.is_neg();
}

at::Tensor contiguous_like(const at::Tensor &tensor)
{
	return at::empty(tensor.sizes(), tensor.options());
}

/* As in NCCL, booleans stay 0 or 1. */
ofi_coll_op operation_of(ReduceOp::RedOpType op, at::ScalarType type)
{
	bool is_bool = type == at::kBool, is_integer = c10::isIntegralType(type, true);

	TORCH_CHECK_VALUE(is_integer || op < ReduceOp::BAND || op > ReduceOp::BXOR,
			  "ofi_coll: a bitwise reduction needs integers, not ", type);
	TORCH_CHECK_VALUE(!c10::isComplexType(type) || (op != ReduceOp::MIN && op != ReduceOp::MAX),
			  "ofi_coll: complex numbers have no minimum or maximum");
	TORCH_CHECK_VALUE(!is_bool || op != ReduceOp::AVG, "ofi_coll: booleans have no average");
	switch (op) {
	case ReduceOp::SUM:
	case ReduceOp::PREMUL_SUM:
		return is_bool ? OFI_COLL_LOR : OFI_COLL_SUM;
	case ReduceOp::AVG:
		return is_integer ? OFI_COLL_SUM : OFI_COLL_AVG;
	case ReduceOp::PRODUCT:
		return OFI_COLL_PROD;
	case ReduceOp::MIN:
		return OFI_COLL_MIN;
	case ReduceOp::MAX:
		return OFI_COLL_MAX;
	case ReduceOp::BAND:
		return OFI_COLL_BAND;
	case ReduceOp::BOR:
		return OFI_COLL_BOR;
	case ReduceOp::BXOR:
		return OFI_COLL_BXOR;
	default:
		C10_THROW_ERROR(ValueError, "ofi_coll: the reduction is not known");
	}
}

/* The type in which it is reduced. An average of integers must not overflow on the way. */
at::ScalarType working_type(ReduceOp::RedOpType op, at::ScalarType type)
{
	if (op == ReduceOp::AVG && c10::isIntegralType(type, false))
		return at::kLong;
	if (datatype_of(type))
		return type;
	TORCH_CHECK_VALUE(c10::isFloatingType(type) || c10::isComplexType(type),
			  "ofi_coll cannot reduce ", type);
	return c10::isComplexType(type) ? at::kComplexFloat : at::kFloat;
}

at::Tensor premultiplied(const ReduceOp &op, const at::Tensor &input)
{
	const auto *factor = static_cast<c10d::PreMulSumSupplement *>(op.supplement_.get());

	TORCH_CHECK_VALUE(factor && input.is_floating_point(),
			  "ofi_coll: PREMUL_SUM needs a factor, and floats");
	return input * (factor->tensor_factor.defined() ? factor->tensor_factor.item<double>()
							: factor->double_factor);
}

} // namespace

const at::Tensor &only(const Tensors &tensors)
{
	TORCH_CHECK_VALUE(tensors.size() == 1, "ofi_coll takes one tensor here, not ",
			  tensors.size());
	return tensors[0];
}

at::Tensor readable(Work &work, const at::Tensor &tensor)
{
	check_tensor(tensor);
	at::Tensor plain = is_plain(tensor) ? tensor : contiguous_like(tensor).copy_(tensor);

	work.keep(plain);
	return plain;
}

at::Tensor writable(Work &work, const at::Tensor &tensor, bool is_read_too)
{
	check_tensor(tensor);
	if (is_read_too || is_plain(tensor)) {
		at::Tensor plain = readable(work, tensor);

		if (!plain.is_same(tensor))
			work.then([tensor, plain] { tensor.copy_(plain); });
		return plain;
	}
	at::Tensor plain = contiguous_like(tensor);

	work.then([tensor, plain] { tensor.copy_(plain); });
	return plain;
}

void describe(ofi_coll_call &call, const at::Tensor &tensor, int64_t elements)
{
	std::optional<ofi_coll_datatype> datatype = datatype_of(tensor.scalar_type());

	call.datatype = datatype.value_or(OFI_COLL_UINT8);
	call.count = elements * (datatype ? 1 : tensor.element_size());
}

Blocks::Blocks(const Tensors &tensors)
{
	uintptr_t lowest = UINTPTR_MAX;

	for (const at::Tensor &tensor : tensors) {
		if (tensor.numel())
			lowest = std::min(lowest, (uintptr_t) tensor.const_data_ptr());
	}
	for (const at::Tensor &tensor : tensors) {
		counts_.push_back(tensor.nbytes());
		offsets_.push_back(tensor.numel() ? (uintptr_t) tensor.data_ptr() - lowest : 0);
	}
	base_ = lowest == UINTPTR_MAX ? nullptr : (void *) lowest;
}

Blocks::Blocks(const at::Tensor &tensor, const std::vector<int64_t> &sizes, int ranks)
    : base_(tensor.data_ptr())
{
	c10d::checkSplitSizes(sizes, tensor, ranks);
	size_t rows = tensor.size(0), row_bytes = rows ? tensor.nbytes() / rows : 0, offset = 0;

	for (int rank = 0; rank < ranks; rank++) {
		TORCH_CHECK_VALUE(sizes.empty() || sizes[rank] >= 0,
				  "ofi_coll: a split size is negative");
		counts_.push_back(row_bytes * (sizes.empty() ? rows / ranks : sizes[rank]));
		offsets_.push_back(offset);
		offset += counts_.back();
	}
}

ofi_coll_buffer Blocks::buffer() const
{
	return { base_, nullptr, counts_.data(), offsets_.data() };
}

Reduction::Reduction(Work &work, const ReduceOp &op, const at::Tensor &input,
		     const at::Tensor &result, int ranks)
{
	check_tensor(input);
	TORCH_CHECK_VALUE(!result.defined() || result.scalar_type() == input.scalar_type(),
			  "ofi_coll: the input and the output differ in dtype");
	at::ScalarType type = working_type(op, input.scalar_type());
	bool is_average = op.op_ == ReduceOp::AVG, is_divided = is_average && type == at::kLong;
	bool is_converted = is_divided || type != input.scalar_type();
	at::Tensor from = is_converted ? input.to(type, false, true) : input, to;

	call.op = operation_of(op, input.scalar_type());
	if (op.op_ == ReduceOp::PREMUL_SUM)
		from = premultiplied(op, from);
	if (is_converted && result.defined()) {
		check_tensor(result);
		to = at::empty(result.sizes(), result.options().dtype(type));
		if (is_divided)
			work.then([to, ranks] { to.div_(ranks, "trunc"); });
		work.then([result, to] { result.copy_(to); });
	} else if (result.defined()) {
		to = writable(work, result, result.is_same(from));
	}
	call.input.base = (result.is_same(from) ? to : readable(work, from)).data_ptr();
	call.result.base = to.defined() ? to.data_ptr() : nullptr;
	if (is_average && c10::isComplexType(type)) {
		type = c10::toRealValueType(type);
		parts = 2;
	}
	call.datatype = datatype_of(type).value_or(OFI_COLL_FLOAT);
}

} // namespace ofi_coll
