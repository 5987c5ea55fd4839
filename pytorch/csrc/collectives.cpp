/* SPDX-License-Identifier: BSD-2-Clause */
/* Each of PyTorch's calls, as calls of the library's. */
#include <ATen/MemoryOverlap.h>

#include "backend.hpp"

namespace ofi_coll
{
namespace
{

using c10d::OpType;

/* Of a send or a receive, for which PyTorch has none. */
struct ExchangeOptions {
	std::chrono::milliseconds timeout = c10d::kUnsetTimeout;
	bool asyncOp = true;
};

ofi_coll_call call_of(ofi_coll_kind kind, int64_t root = 0)
{
	ofi_coll_call call = {};

	call.kind = kind;
	call.datatype = OFI_COLL_UINT8;
	call.root = (int) root;
	return call;
}

template <typename Make> Tensors each(Work &work, const Tensors &tensors, Make make)
{
	Tensors made(tensors.size());

	std::transform(tensors.begin(), tensors.end(), made.begin(),
		       [&](const at::Tensor &tensor) { return make(work, tensor); });
	return made;
}

at::Tensor overwritten(Work &work, const at::Tensor &tensor)
{
	return writable(work, tensor);
}

Tensors flatten(const Lists &lists)
{
	Tensors all;

	for (const Tensors &list : lists)
		all.insert(all.end(), list.begin(), list.end());
	return all;
}

const Tensors &only_list(const Lists &lists)
{
	TORCH_CHECK_VALUE(lists.size() == 1, "ofi_coll takes one list of tensors here, not ",
			  lists.size());
	return lists[0];
}

void check_pairs(const Tensors &outputs, const Tensors &inputs)
{
	TORCH_CHECK_VALUE(outputs.size() == inputs.size(), "ofi_coll: there are ", inputs.size(),
			  " inputs but ", outputs.size(), " outputs");
}

void post_reduction(Work &work, Reduction reduction, ofi_coll_kind kind, int64_t elements,
		    int64_t root = 0)
{
	reduction.call.kind = kind;
	reduction.call.count = elements * reduction.parts;
	reduction.call.root = (int) root;
	work.post(reduction.call);
}

/* For a call whose blocks are equal. The result may be undefined. */
void post_blocks(Work &work, ofi_coll_call call, const at::Tensor &output, const at::Tensor &input)
{
	describe(call, input, input.numel());
	call.input.base = readable(work, input).data_ptr();
	call.result.base = output.defined() ? writable(work, output).data_ptr() : nullptr;
	work.post(call);
}

/* No alltoall is in place. */
at::Tensor apart_from(const Tensors &outputs, const at::Tensor &input)
{
	for (const at::Tensor &output : outputs) {
		if (input.has_storage() && input.is_alias_of(output) &&
		    at::get_overlap_status(input, output) != at::MemOverlapStatus::No)
			return input.clone();
	}
	return input;
}

void post_alltoallv(Work &work, const Blocks &outputs, const Blocks &inputs)
{
	ofi_coll_call call = call_of(OFI_COLL_ALLTOALLV);

	call.input = inputs.buffer();
	call.result = outputs.buffer();
	work.post(call);
}

} // namespace

template <typename CallOptions, typename Post>
WorkPtr Backend::run(OpType type, const char *title, const Tensors &inputs, const Tensors &outputs,
		     const CallOptions &options, Post post)
{
	at::AutoDispatchBelowADInplaceOrView no_autograd;
	auto work = c10::make_intrusive<Work>(
		comm_, rank_, type, title, inputs, outputs,
		options.timeout == c10d::kUnsetTimeout ? timeout_.load() : options.timeout);

	try {
		post(*work);
	} catch (...) {
		work->seal(true, std::current_exception());
		throw;
	}
	sequence_number_ += !c10d::isP2POp(type);
	work->seal(options.asyncOp);
	return work;
}

void Backend::check_rank(int64_t rank) const
{
	TORCH_CHECK_VALUE(rank >= 0 && rank < size_, "ofi_coll: there is no rank ", rank,
			  " in a group of ", size_);
}

const Tensors &Backend::one_for_each_rank(const Tensors &tensors, const at::Tensor &like) const
{
	TORCH_CHECK_VALUE((int) tensors.size() == size_, "ofi_coll: the list has ", tensors.size(),
			  " tensors for ", size_, " ranks");
	for (const at::Tensor &tensor : tensors)
		TORCH_CHECK_VALUE(tensor.scalar_type() == like.scalar_type(),
				  "ofi_coll: the tensors differ in dtype");
	return tensors;
}

void Backend::check_blocks(const at::Tensor &all, const at::Tensor &one) const
{
	TORCH_CHECK_VALUE(all.scalar_type() == one.scalar_type(),
			  "ofi_coll: the input and the output differ in dtype");
	TORCH_CHECK_VALUE(all.numel() == one.numel() * size_, "ofi_coll: a tensor has ",
			  all.numel(), " elements, and not ", one.numel(), " for each of ", size_,
			  " ranks");
}

void Backend::post_allgatherv(Work &work, const Tensors &outputs, const at::Tensor &input) const
{
	ofi_coll_call call = call_of(OFI_COLL_ALLGATHERV);
	at::Tensor own = readable(work, input);
	Blocks blocks(each(work, one_for_each_rank(outputs, input), overwritten));

	call.count = own.nbytes();
	call.input.base = own.data_ptr();
	call.result = blocks.buffer();
	work.post(call);
}

WorkPtr Backend::broadcast(Tensors &tensors, const c10d::BroadcastOptions &options)
{
	return run(OpType::BROADCAST, "ofi_coll:broadcast", tensors, tensors, options,
		   [&](Work &work) {
			   ofi_coll_call call = call_of(OFI_COLL_BROADCAST, options.rootRank);
			   const at::Tensor &tensor = only(tensors);

			   check_rank(options.rootRank);
			   describe(call, tensor, tensor.numel());
			   call.result.base = (options.rootRank == rank_ ? readable(work, tensor)
									 : writable(work, tensor))
						      .data_ptr();
			   work.post(call);
		   });
}

WorkPtr Backend::allreduce(Tensors &tensors, const c10d::AllreduceOptions &options)
{
	only(tensors);
	return allreduce_coalesced(tensors, { options });
}

WorkPtr Backend::allreduce_sparse(Tensors &tensors, const c10d::AllreduceOptions &options)
{
	return allreduce(tensors, options);
}

WorkPtr Backend::allreduce_coalesced(Tensors &tensors,
				     const c10d::AllreduceCoalescedOptions &options)
{
	return run(OpType::ALLREDUCE, "ofi_coll:all_reduce", tensors, tensors, options,
		   [&](Work &work) {
			   for (const at::Tensor &tensor : tensors)
				   post_reduction(work,
						  { work, options.reduceOp, tensor, tensor, size_ },
						  OFI_COLL_ALLREDUCE, tensor.numel());
		   });
}

WorkPtr Backend::reduce(Tensors &tensors, const c10d::ReduceOptions &options)
{
	return run(OpType::REDUCE, "ofi_coll:reduce", tensors, tensors, options, [&](Work &work) {
		const at::Tensor &tensor = only(tensors);

		check_rank(options.rootRank);
		post_reduction(work,
			       { work, options.reduceOp, tensor,
				 options.rootRank == rank_ ? tensor : at::Tensor(), size_ },
			       OFI_COLL_REDUCE, tensor.numel(), options.rootRank);
	});
}

WorkPtr Backend::allgather(Lists &outputs, Tensors &inputs, const c10d::AllgatherOptions &options)
{
	return run(OpType::ALLGATHER, "ofi_coll:all_gather", inputs, flatten(outputs), options,
		   [&](Work &work) { post_allgatherv(work, only_list(outputs), only(inputs)); });
}

/* There is a list for each rank, with a tensor for each input. */
WorkPtr Backend::allgather_coalesced(Lists &outputs, Tensors &inputs,
				     const c10d::AllgatherOptions &options)
{
	return run(OpType::ALLGATHER_COALESCED, "ofi_coll:all_gather", inputs, flatten(outputs),
		   options, [&](Work &work) {
			   for (size_t i = 0; i < inputs.size(); i++) {
				   Tensors column;

				   for (const Tensors &list : outputs) {
					   check_pairs(list, inputs);
					   column.push_back(list[i]);
				   }
				   post_allgatherv(work, column, inputs[i]);
			   }
		   });
}

WorkPtr Backend::all_gather_single(at::Tensor &output, at::Tensor &input,
				   const c10d::AllgatherOptions &options)
{
	Tensors outputs = { output }, inputs = { input };

	return all_gather_single_coalesced(outputs, inputs, options);
}

WorkPtr Backend::all_gather_single_coalesced(Tensors &outputs, Tensors &inputs,
					     const c10d::AllgatherOptions &options)
{
	return run(OpType::_ALLGATHER_BASE, "ofi_coll:all_gather", inputs, outputs, options,
		   [&](Work &work) {
			   check_pairs(outputs, inputs);
			   for (size_t i = 0; i < inputs.size(); i++) {
				   check_blocks(outputs[i], inputs[i]);
				   post_blocks(work, call_of(OFI_COLL_ALLGATHER), outputs[i],
					       inputs[i]);
			   }
		   });
}

WorkPtr Backend::gather(Lists &outputs, Tensors &inputs, const c10d::GatherOptions &options)
{
	return run(OpType::GATHER, "ofi_coll:gather", inputs, flatten(outputs), options,
		   [&](Work &work) {
			   ofi_coll_call call = call_of(OFI_COLL_GATHERV, options.rootRank);
			   at::Tensor own = readable(work, only(inputs));

			   check_rank(options.rootRank);
			   Blocks blocks(options.rootRank == rank_
						 ? each(work,
							one_for_each_rank(only_list(outputs), own),
							overwritten)
						 : Tensors());

			   call.count = own.nbytes();
			   call.input.base = own.data_ptr();
			   call.result = blocks.buffer();
			   work.post(call);
		   });
}

WorkPtr Backend::gather_single(at::Tensor &output, at::Tensor &input,
			       const c10d::GatherOptions &options)
{
	return run(OpType::GATHER, "ofi_coll:gather", { input }, { output }, options,
		   [&](Work &work) {
			   bool is_root = options.rootRank == rank_;

			   check_rank(options.rootRank);
			   if (is_root)
				   check_blocks(output, input);
			   post_blocks(work, call_of(OFI_COLL_GATHER, options.rootRank),
				       is_root ? output : at::Tensor(), input);
		   });
}

WorkPtr Backend::scatter(Tensors &outputs, Lists &inputs, const c10d::ScatterOptions &options)
{
	return run(OpType::SCATTER, "ofi_coll:scatter", flatten(inputs), outputs, options,
		   [&](Work &work) {
			   ofi_coll_call call = call_of(OFI_COLL_SCATTERV, options.rootRank);
			   at::Tensor own = writable(work, only(outputs));

			   check_rank(options.rootRank);
			   Blocks blocks(options.rootRank == rank_
						 ? each(work,
							one_for_each_rank(only_list(inputs), own),
							readable)
						 : Tensors());

			   call.count = own.nbytes();
			   call.input = blocks.buffer();
			   call.result.base = own.data_ptr();
			   work.post(call);
		   });
}

WorkPtr Backend::reduce_scatter(Tensors &outputs, Lists &inputs,
				const c10d::ReduceScatterOptions &options)
{
	return run(
		OpType::REDUCE_SCATTER, "ofi_coll:reduce_scatter", flatten(inputs), outputs,
		options, [&](Work &work) {
			const at::Tensor &output = only(outputs);
			Tensors blocks =
				each(work, one_for_each_rank(only_list(inputs), output), readable);
			std::vector<size_t> counts;

			TORCH_CHECK_VALUE(
				blocks[rank_].numel() == output.numel(),
				"ofi_coll: the output differs in size from this rank's input");
			for (at::Tensor &block : blocks)
				block = block.view(-1);
			Reduction reduction(work, options.reduceOp, at::cat(blocks), output, size_);

			for (const at::Tensor &block : blocks)
				counts.push_back(block.numel() * reduction.parts);
			reduction.call.input.counts = counts.data();
			post_reduction(work, reduction, OFI_COLL_REDUCE_SCATTERV, output.numel());
		});
}

WorkPtr Backend::reduce_scatter_single(at::Tensor &output, at::Tensor &input,
				       const c10d::ReduceScatterOptions &options)
{
	Tensors outputs = { output }, inputs = { input };

	return reduce_scatter_single_coalesced(outputs, inputs, options);
}

WorkPtr Backend::reduce_scatter_single_coalesced(Tensors &outputs, Tensors &inputs,
						 const c10d::ReduceScatterOptions &options)
{
	return run(OpType::_REDUCE_SCATTER_BASE, "ofi_coll:reduce_scatter", inputs, outputs,
		   options, [&](Work &work) {
			   check_pairs(outputs, inputs);
			   for (size_t i = 0; i < inputs.size(); i++) {
				   check_blocks(inputs[i], outputs[i]);
				   post_reduction(
					   work,
					   { work, options.reduceOp, inputs[i], outputs[i], size_ },
					   OFI_COLL_REDUCE_SCATTER, outputs[i].numel());
			   }
		   });
}

/* A rank that gives no sizes cannot know that the others give none, so blocks always may vary. */
WorkPtr Backend::all_to_all_single(at::Tensor &output, at::Tensor &input,
				   std::vector<int64_t> &output_sizes,
				   std::vector<int64_t> &input_sizes,
				   const c10d::AllToAllOptions &options)
{
	return run(OpType::ALLTOALL_BASE, "ofi_coll:all_to_all", { input }, { output }, options,
		   [&](Work &work) {
			   TORCH_CHECK_VALUE(output.scalar_type() == input.scalar_type(),
					     "ofi_coll: the input and the output differ in dtype");
			   Blocks outputs(writable(work, output), output_sizes, size_);

			   post_alltoallv(work, outputs,
					  { readable(work, apart_from({ output }, input)),
					    input_sizes, size_ });
		   });
}

WorkPtr Backend::alltoall(Tensors &outputs, Tensors &inputs, const c10d::AllToAllOptions &options)
{
	return run(
		OpType::ALLTOALL, "ofi_coll:all_to_all", inputs, outputs, options, [&](Work &work) {
			const at::Tensor &first = inputs.empty() ? only(inputs) : inputs[0];
			Blocks to(each(work, one_for_each_rank(outputs, first), overwritten));
			auto read_apart = [&](Work &, const at::Tensor &input) {
				return readable(work, apart_from(outputs, input));
			};

			post_alltoallv(
				work, to,
				Blocks(each(work, one_for_each_rank(inputs, first), read_apart)));
		});
}

WorkPtr Backend::barrier(const c10d::BarrierOptions &options)
{
	return run(OpType::BARRIER, "ofi_coll:barrier", {}, {}, options,
		   [&](Work &work) { work.post(call_of(OFI_COLL_BARRIER)); });
}

/* The library's error already names a rank that has not come. */
void Backend::monitoredBarrier(const c10d::BarrierOptions &options, bool wait_all_ranks)
{
	barrier(options)->wait();
}

WorkPtr Backend::exchange(OpType type, const char *title, Tensors &tensors, int rank, int tag)
{
	return run(type, title, tensors, tensors, ExchangeOptions(), [&](Work &work) {
		bool sends = type == OpType::SEND;
		at::Tensor tensor =
			sends ? readable(work, only(tensors)) : writable(work, only(tensors));
		ofi_coll_neighbors neighbors = { &rank, &rank, sends, !sends, tag };
		ofi_coll_call call = call_of(OFI_COLL_EXCHANGE);

		TORCH_CHECK_VALUE(tag >= 0, "ofi_coll: a tag may not be negative");
		call.count = tensor.nbytes();
		(sends ? call.input : call.result).base = tensor.data_ptr();
		if (type == OpType::RECVANYSOURCE) {
			work.post_from_any_rank(call, tag);
			return;
		}
		check_rank(rank);
		call.neighbors = &neighbors;
		work.source = sends ? rank_ : rank;
		work.post(call);
	});
}

WorkPtr Backend::send(Tensors &tensors, int rank, int tag)
{
	return exchange(OpType::SEND, "ofi_coll:send", tensors, rank, tag);
}

WorkPtr Backend::recv(Tensors &tensors, int rank, int tag)
{
	return exchange(OpType::RECV, "ofi_coll:recv", tensors, rank, tag);
}

WorkPtr Backend::recvAnysource(Tensors &tensors, int tag)
{
	return exchange(OpType::RECVANYSOURCE, "ofi_coll:recv", tensors, OFI_COLL_ANY_RANK, tag);
}

} // namespace ofi_coll
