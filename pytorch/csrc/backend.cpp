/* SPDX-License-Identifier: BSD-2-Clause */
/* A group's life: its start, its subgroups, its memory and its end. */
#include "backend.hpp"

#include <numeric>

#include "backoff.hpp"

namespace ofi_coll
{
namespace
{

/* torch.distributed.SHRINK_ABORT */
constexpr int shrink_abort = 1;

struct SharedAllocator : c10::Allocator {
	c10::DataPtr allocate(size_t size) override
	{
		void *buf;

		TORCH_CHECK_WITH(OutOfMemoryError, !ofi_coll_mem_alloc(size, &buf),
				 "ofi_coll: ", ofi_coll_error());
		return { buf, buf, raw_deleter(), at::kCPU };
	}

	c10::DeleterFnPtr raw_deleter() const override
	{
		return [](void *buf) { ofi_coll_mem_free(buf); };
	}

	void copy_data(void *to, const void *from, size_t size) const override
	{
		default_copy_data(to, from, size);
	}
};

} // namespace

at::Tensor allocate(at::IntArrayRef sizes, at::ScalarType type)
{
	static auto *allocator = new SharedAllocator;

	return at::detail::empty_generic(
		sizes, allocator, c10::DispatchKeySet(c10::DispatchKey::CPU), type, std::nullopt);
}

Backend::Backend(std::shared_ptr<Communicator> comm, int rank, int size,
		 std::chrono::milliseconds timeout)
    : c10d::Backend(rank, size), comm_(std::move(comm)), timeout_(timeout)
{
	init();
}

c10::intrusive_ptr<Backend> Backend::start(const c10::intrusive_ptr<c10d::Store> &store, int rank,
					   int size, std::chrono::milliseconds timeout)
{
	auto instance = std::make_shared<Instance>(*store, rank, size);
	std::vector<int> ranks(size);

	std::iota(ranks.begin(), ranks.end(), 0);
	return c10::make_intrusive<Backend>(Communicator::create(instance, ranks), rank, size,
					    timeout);
}

c10::intrusive_ptr<Backend> Backend::subgroup(const std::vector<int64_t> &ranks,
					      std::chrono::milliseconds timeout)
{
	auto own = std::find(ranks.begin(), ranks.end(), rank_);

	TORCH_CHECK_VALUE(own != ranks.end(), "ofi_coll: rank ", rank_, " is not in the new group");
	return c10::make_intrusive<Backend>(comm_->subset(ranks), own - ranks.begin(), ranks.size(),
					    timeout);
}

bool Backend::supportsShrinking() const
{
	return true;
}

c10::intrusive_ptr<c10d::Backend> Backend::shrink(const std::vector<int64_t> &excluded, int flags,
						  const c10::intrusive_ptr<Options> &options)
{
	std::vector<int64_t> survivors;

	for (int rank = 0; rank < size_; rank++) {
		if (std::find(excluded.begin(), excluded.end(), rank) == excluded.end())
			survivors.push_back(rank);
	}
	if (flags & shrink_abort)
		abort();
	return subgroup(survivors, options ? options->timeout : timeout_.load());
}

const std::string Backend::getBackendName() const
{
	return "ofi_coll";
}

c10::intrusive_ptr<c10d::Backend::Options> Backend::getBackendOptions()
{
	return c10::make_intrusive<Options>(getBackendName(), timeout_.load());
}

void Backend::setTimeout(std::chrono::milliseconds timeout)
{
	timeout_ = timeout;
}

uint64_t Backend::getSequenceNumberForGroup()
{
	return sequence_number_;
}

bool Backend::supportsTensorAlloc(c10::DeviceIndex device)
{
	return true;
}

at::Tensor Backend::allocateTensor(long size, at::TensorOptions options)
{
	if (!options.device().is_cpu())
		return at::empty({ size }, options);
	return allocate({ size }, options.dtype().toScalarType());
}

/* The progress thread does the work. As in Gloo, sends and receives are not waited for. */
void Backend::waitForPendingWorks()
{
	Backoff backoff(std::chrono::microseconds(0));

	while (comm_->pending_collectives && !comm_->instance->is_inherited())
		backoff.after(false, Clock::now());
}

void Backend::abort()
{
	comm_->abort();
}

void Backend::shutdown()
{
	waitForPendingWorks();
	comm_->close();
}

} // namespace ofi_coll
