/* SPDX-License-Identifier: BSD-2-Clause */
/* One call of PyTorch's, which may be several of the library's. It keeps their buffers alive. */
#pragma once

#include <torch/csrc/distributed/c10d/Work.hpp>

#include "communicator.hpp"
#include "interrupt.hpp"

namespace ofi_coll
{

class Work : public c10d::Work
{
public:
	Work(std::shared_ptr<Communicator> comm, int rank, c10d::OpType type, const char *title,
	     const std::vector<at::Tensor> &inputs, std::vector<at::Tensor> outputs,
	     std::chrono::milliseconds timeout);

	/* These build it, on the caller's thread. */
	void keep(at::Tensor tensor);
	/* The step runs once all calls have succeeded, on any thread. */
	void then(std::function<void()> step);
	void post(const ofi_coll_call &call);
	void post_from_any_rank(ofi_coll_call call, int tag);
	/* It then ends by itself. With `failure`, what has been posted is still seen through. */
	void seal(bool async, std::exception_ptr failure = nullptr);

	bool wait(std::chrono::milliseconds timeout) override;
	bool isCompleted() override;
	void abort() override;
	int sourceRank() const override;
	std::vector<at::Tensor> result() override;
	c10::intrusive_ptr<c10::ivalue::Future> getFuture() override;
	std::chrono::milliseconds getTimeout() const override;

	/* For the progress thread. */
	bool is_done() const;
	/* Does what polls of the library do not. */
	void attend(Clock::time_point now);

	const std::shared_ptr<Communicator> comm;
	int source = -1;

private:
	static void on_call_ended(void *context, int error);
	void fail(std::exception_ptr failure);
	void count_down();
	void conclude();
	void complete_future();
	void find_sender();
	void heed_interrupt(Clock::time_point awaited_since, Clock::time_point now);
	bool drive(std::chrono::milliseconds timeout);

	const std::chrono::milliseconds timeout_;
	const Clock::time_point posted_ = Clock::now();
	const std::vector<at::Tensor> outputs_;
	std::vector<at::Tensor> kept_;
	std::vector<std::function<void()>> steps_;
	/* Its calls that are pending, and one more until it is sealed. */
	std::atomic<int> unfinished_ = 1;
	/* Set last: the thread that concludes it holds no reference. */
	std::atomic<bool> done_ = false;
	std::atomic<bool> interrupted_ = false, has_future_ = false;

	/* A receive whose sender is not known yet. Whoever clears the flag owns it. */
	std::atomic<bool> seeks_sender_ = false;
	ofi_coll_call receive_ = {};
	int tag_ = 0;

	/* Written under mutex_. */
	std::exception_ptr failure_;
	c10::intrusive_ptr<c10::ivalue::Future> future_;
	std::atomic<bool> concluded_ = false;
};

} // namespace ofi_coll
