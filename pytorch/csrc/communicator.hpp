/* SPDX-License-Identifier: BSD-2-Clause */
/* Owns the library's communicators. Any thread may use them, and close them. */
#pragma once

#include <ofi_coll.h>
#include <torch/csrc/distributed/c10d/Store.hpp>

#include <atomic>
#include <map>
#include <memory>
#include <shared_mutex>

namespace ofi_coll
{

/* Throws DistBackendError, with the library's text. */
void check(int ret);

/* One start of the library, which the default group and all its subgroups share. */
class Instance
{
public:
	Instance(c10d::Store &store, int rank, int size);
	~Instance();

	/* All of these ranks call it, and in one order. */
	ofi_coll_comm *subset(const std::vector<int> &ranks);
	bool poll();
	bool is_inherited() const;

	/* Threads that poll it as they wait, so that the progress thread need not. */
	std::atomic<int> waiters = 0;

private:
	/* It runs no call, so it never breaks. */
	ofi_coll_comm *root_ = nullptr;
	const int pid_;
	std::mutex mutex_;
	std::map<std::vector<int>, uint64_t> subset_counts_;
};

class Communicator
{
public:
	/* The ranks are the instance's. */
	Communicator(std::shared_ptr<Instance> of, std::vector<int> ranks);
	~Communicator();

	static std::shared_ptr<Communicator> create(std::shared_ptr<Instance> of,
						    std::vector<int> ranks);
	/* These ranks are this communicator's. */
	std::shared_ptr<Communicator> subset(const std::vector<int64_t> &ranks) const;
	/* Cancels what is pending. Later uses fail. */
	void close();
	static void close_all();
	void abort();

	/* Calls the function with the handle, which stays open meanwhile. */
	template <typename Function> auto use(Function function)
	{
		std::shared_lock lock(mutex_);

		check_open();
		return function(handle_);
	}

	const std::shared_ptr<Instance> instance;
	std::atomic<int> pending_collectives = 0;

private:
	void check_open() const;

	const std::vector<int> ranks_;
	std::shared_mutex mutex_;
	ofi_coll_comm *handle_;
};

} // namespace ofi_coll
