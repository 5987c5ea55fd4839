/* SPDX-License-Identifier: BSD-2-Clause */
/* The back end of one process group. */
#pragma once

#include <torch/csrc/distributed/c10d/Backend.hpp>

#include "tensors.hpp"

namespace ofi_coll
{

using Lists = std::vector<Tensors>;
using WorkPtr = c10::intrusive_ptr<c10d::Work>;

/* An uninitialized tensor that ranks on the node read in place. */
at::Tensor allocate(at::IntArrayRef sizes, at::ScalarType type);

class Backend : public c10d::Backend
{
public:
	Backend(std::shared_ptr<Communicator> comm, int rank, int size,
		std::chrono::milliseconds timeout);
	static c10::intrusive_ptr<Backend> start(const c10::intrusive_ptr<c10d::Store> &store,
						 int rank, int size,
						 std::chrono::milliseconds timeout);
	/* Only these ranks call it. It sends no message. */
	c10::intrusive_ptr<Backend> subgroup(const std::vector<int64_t> &ranks,
					     std::chrono::milliseconds timeout);

	const std::string getBackendName() const override;
	c10::intrusive_ptr<Options> getBackendOptions() override;
	void setTimeout(std::chrono::milliseconds timeout) override;
	uint64_t getSequenceNumberForGroup() override;
	bool supportsShrinking() const override;
	c10::intrusive_ptr<c10d::Backend>
	shrink(const std::vector<int64_t> &excluded, int flags,
	       const c10::intrusive_ptr<Options> &options) override;
	bool supportsTensorAlloc(c10::DeviceIndex device) override;
	at::Tensor allocateTensor(long size, at::TensorOptions options) override;
	void waitForPendingWorks() override;
	void abort() override;
	void shutdown() override;

	WorkPtr broadcast(Tensors &tensors, const c10d::BroadcastOptions &options) override;
	WorkPtr allreduce(Tensors &tensors, const c10d::AllreduceOptions &options) override;
	WorkPtr allreduce_sparse(Tensors &tensors, const c10d::AllreduceOptions &options) override;
	WorkPtr allreduce_coalesced(Tensors &tensors,
				    const c10d::AllreduceCoalescedOptions &options) override;
	WorkPtr reduce(Tensors &tensors, const c10d::ReduceOptions &options) override;
	WorkPtr allgather(Lists &outputs, Tensors &inputs,
			  const c10d::AllgatherOptions &options) override;
	WorkPtr allgather_coalesced(Lists &outputs, Tensors &inputs,
				    const c10d::AllgatherOptions &options) override;
	WorkPtr all_gather_single(at::Tensor &output, at::Tensor &input,
				  const c10d::AllgatherOptions &options) override;
	WorkPtr all_gather_single_coalesced(Tensors &outputs, Tensors &inputs,
					    const c10d::AllgatherOptions &options) override;
	WorkPtr gather(Lists &outputs, Tensors &inputs,
		       const c10d::GatherOptions &options) override;
	WorkPtr gather_single(at::Tensor &output, at::Tensor &input,
			      const c10d::GatherOptions &options) override;
	WorkPtr scatter(Tensors &outputs, Lists &inputs,
			const c10d::ScatterOptions &options) override;
	WorkPtr reduce_scatter(Tensors &outputs, Lists &inputs,
			       const c10d::ReduceScatterOptions &options) override;
	WorkPtr reduce_scatter_single(at::Tensor &output, at::Tensor &input,
				      const c10d::ReduceScatterOptions &options) override;
	WorkPtr reduce_scatter_single_coalesced(Tensors &outputs, Tensors &inputs,
						const c10d::ReduceScatterOptions &options) override;
	WorkPtr all_to_all_single(at::Tensor &output, at::Tensor &input,
				  std::vector<int64_t> &output_sizes,
				  std::vector<int64_t> &input_sizes,
				  const c10d::AllToAllOptions &options) override;
	WorkPtr alltoall(Tensors &outputs, Tensors &inputs,
			 const c10d::AllToAllOptions &options) override;
	WorkPtr barrier(const c10d::BarrierOptions &options) override;
	WorkPtr send(Tensors &tensors, int rank, int tag) override;
	WorkPtr recv(Tensors &tensors, int rank, int tag) override;
	WorkPtr recvAnysource(Tensors &tensors, int tag) override;
	void monitoredBarrier(const c10d::BarrierOptions &options, bool wait_all_ranks) override;

private:
	/* Makes a work, and has `post` give it its calls. */
	template <typename CallOptions, typename Post>
	WorkPtr run(c10d::OpType type, const char *title, const Tensors &inputs,
		    const Tensors &outputs, const CallOptions &options, Post post);
	void check_rank(int64_t rank) const;
	const Tensors &one_for_each_rank(const Tensors &tensors, const at::Tensor &like) const;
	void check_blocks(const at::Tensor &all, const at::Tensor &one) const;
	void post_allgatherv(Work &work, const Tensors &outputs, const at::Tensor &input) const;
	WorkPtr exchange(c10d::OpType type, const char *title, Tensors &tensors, int rank, int tag);

	const std::shared_ptr<Communicator> comm_;
	std::atomic<std::chrono::milliseconds> timeout_;
	std::atomic<uint64_t> sequence_number_ = 0;
};

} // namespace ofi_coll
