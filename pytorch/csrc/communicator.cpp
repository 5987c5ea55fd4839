/* SPDX-License-Identifier: BSD-2-Clause */
/* Starts the library from PyTorch's store. */
#include "communicator.hpp"

#include <pthread.h>
#include <unistd.h>

#include <cstring>

namespace ofi_coll
{
namespace
{

/* getpid is a system call, and every collective asks. */
std::atomic<int> current_pid = [] {
	pthread_atfork(nullptr, nullptr, [] { current_pid = getpid(); });
	return getpid();
}();

/* How long an ending script waits for its collectives, which other ranks may need. */
constexpr std::chrono::seconds linger(3);

std::mutex all_mutex;
std::vector<std::weak_ptr<Communicator>> all_communicators;

struct Rendezvous {
	c10d::Store &store;
	int rank, size;
	std::exception_ptr failure;
};

/* The store counts the rounds, since it may outlive a group and serve the next. */
void allgather(Rendezvous &rendezvous, const uint8_t *own, uint8_t *all, size_t len)
{
	c10d::Store &store = rendezvous.store;
	int64_t round = store.add(c10::str("ofi_coll/round/", rendezvous.rank), 1);
	std::vector<std::string> keys(rendezvous.size);

	for (int rank = 0; rank < rendezvous.size; rank++)
		keys[rank] = c10::str("ofi_coll/", round, "/", rank);
	store.set(keys[rendezvous.rank], std::vector<uint8_t>(own, own + len));
	for (const auto &value : store.multiGet(keys)) {
		TORCH_CHECK_WITH(DistBackendError, value.size() == len,
				 "ofi_coll: the ranks do not run the same version");
		all = std::copy(value.begin(), value.end(), all);
	}
}

int allgather_callback(void *context, const void *own, void *all, size_t len)
{
	auto &rendezvous = *static_cast<Rendezvous *>(context);

	try {
		allgather(rendezvous, static_cast<const uint8_t *>(own),
			  static_cast<uint8_t *>(all), len);
		return 0;
	} catch (...) {
		rendezvous.failure = std::current_exception();
		return -1;
	}
}

} // namespace

void check(int ret)
{
	TORCH_CHECK_WITH(DistBackendError, !ret, "ofi_coll: ", ofi_coll_error());
}

Instance::Instance(c10d::Store &store, int rank, int size) : pid_(current_pid)
{
	Rendezvous rendezvous = { store, rank, size, nullptr };
	ofi_coll_config config = {};

	config.rank = rank;
	config.size = size;
	config.allgather = allgather_callback;
	config.context = &rendezvous;
	config.flags = OFI_COLL_THREADS;
	int ret = ofi_coll_init(&config, &root_);

	if (rendezvous.failure)
		std::rethrow_exception(rendezvous.failure);
	check(ret);
}

/* In a child of fork, a thread that is gone may hold the library's lock. */
Instance::~Instance()
{
	if (!is_inherited())
		ofi_coll_free(root_);
}

bool Instance::is_inherited() const
{
	return pid_ != current_pid;
}

ofi_coll_comm *Instance::subset(const std::vector<int> &ranks)
{
	TORCH_CHECK_WITH(DistBackendError, !is_inherited(),
			 "ofi_coll: a child of fork cannot use its parent's process group");
	std::lock_guard lock(mutex_);
	ofi_coll_comm *handle;

	check(ofi_coll_subset(root_, ranks.data(), (int) ranks.size(), subset_counts_[ranks]++,
			      &handle));
	return handle;
}

bool Instance::poll()
{
	return ofi_coll_poll(root_);
}

Communicator::Communicator(std::shared_ptr<Instance> of, std::vector<int> ranks)
    : instance(std::move(of)), ranks_(std::move(ranks)), handle_(instance->subset(ranks_))
{
}

std::shared_ptr<Communicator> Communicator::create(std::shared_ptr<Instance> of,
						   std::vector<int> ranks)
{
	auto comm = std::make_shared<Communicator>(std::move(of), std::move(ranks));
	std::lock_guard lock(all_mutex);

	std::erase_if(all_communicators, [](const auto &other) { return other.expired(); });
	all_communicators.push_back(comm);
	return comm;
}

void Communicator::close_all()
{
	std::lock_guard lock(all_mutex);
	auto deadline = std::chrono::steady_clock::now() + linger;

	for (const auto &weak : all_communicators) {
		auto comm = weak.lock();

		while (comm && comm->pending_collectives && !comm->instance->is_inherited() &&
		       std::chrono::steady_clock::now() < deadline)
			usleep(1000);
		if (comm)
			comm->close();
	}
}

Communicator::~Communicator()
{
	close();
}

std::shared_ptr<Communicator> Communicator::subset(const std::vector<int64_t> &ranks) const
{
	std::vector<int> of_instance(ranks.size());

	for (size_t i = 0; i < ranks.size(); i++)
		of_instance[i] = ranks_.at(ranks[i]);
	return create(instance, std::move(of_instance));
}

void Communicator::close()
{
	if (instance->is_inherited())
		return;
	std::unique_lock lock(mutex_);

	ofi_coll_free(std::exchange(handle_, nullptr));
}

void Communicator::abort()
{
	if (instance->is_inherited())
		return;
	std::shared_lock lock(mutex_);

	if (handle_)
		ofi_coll_abort(handle_);
}

void Communicator::check_open() const
{
	TORCH_CHECK_WITH(DistBackendError, !instance->is_inherited(),
			 "ofi_coll: a child of fork cannot use its parent's process group");
	TORCH_CHECK_WITH(DistBackendError, handle_,
			 "ofi_coll: the process group has been destroyed");
}

} // namespace ofi_coll
