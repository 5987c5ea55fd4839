/* SPDX-License-Identifier: BSD-2-Clause */
/* A work's life. A thread that waits for one polls by itself. */
#include "work.hpp"

#include <list>

#include "backoff.hpp"
#include "threads.hpp"

namespace ofi_coll
{
namespace
{

/* Longer than ranks in step usually differ by. */
constexpr std::chrono::milliseconds spin_while_waiting(5);

constexpr std::chrono::milliseconds long_wait(100);

/* A probe and its receive go together, or two receives would find one send. */
std::mutex matching;
/* The receives whose senders are not known yet, oldest first. */
std::list<const Work *> seekers;

std::exception_ptr backend_error(const std::string &text)
{
	return std::make_exception_ptr(C10_BUILD_ERROR(DistBackendError, "ofi_coll: " + text));
}

uint32_t to_milliseconds(std::chrono::milliseconds timeout)
{
	return (uint32_t) std::clamp<int64_t>(timeout.count(), 0, UINT32_MAX);
}

} // namespace

Work::Work(std::shared_ptr<Communicator> of, int rank, c10d::OpType type, const char *title,
	   const std::vector<at::Tensor> &inputs, std::vector<at::Tensor> outputs,
	   std::chrono::milliseconds timeout)
    : c10d::Work(rank, type, title, inputs), comm(std::move(of)), timeout_(timeout),
      outputs_(std::move(outputs))
{
	comm->pending_collectives += !c10d::isP2POp(type);
}

void Work::keep(at::Tensor tensor)
{
	kept_.push_back(std::move(tensor));
}

void Work::then(std::function<void()> step)
{
	steps_.push_back(std::move(step));
}

void Work::post(const ofi_coll_call &call)
{
	comm->use([&](ofi_coll_comm *handle) {
		/* As in Gloo, only the wait for a send or a receive is timed. */
		ofi_coll_set_timeout(handle,
				     c10d::isP2POp(opType_) ? 0 : to_milliseconds(timeout_));
		unfinished_++;
		int ret = ofi_coll_post(handle, &call, on_call_ended, this);

		if (ret)
			unfinished_--;
		check(ret);
	});
}

void Work::post_from_any_rank(ofi_coll_call call, int tag)
{
	receive_ = call;
	tag_ = tag;
	unfinished_++;
	std::unique_lock lock(matching);

	seekers.push_back(this);
	seeks_sender_ = true;
	lock.unlock();
	find_sender();
}

void Work::find_sender()
{
	std::unique_lock lock(matching);
	auto is_rival = [this](const Work *work) {
		return work->comm == comm && work->tag_ == tag_;
	};

	if (!seeks_sender_ || *std::find_if(seekers.begin(), seekers.end(), is_rival) != this)
		return;
	try {
		check(comm->use([&](ofi_coll_comm *handle) {
			return ofi_coll_probe(handle, tag_, &source);
		}));
		if (source == OFI_COLL_ANY_RANK)
			return;
		ofi_coll_neighbors neighbors = { nullptr, &source, 0, 1, tag_ };

		receive_.neighbors = &neighbors;
		post(receive_);
	} catch (...) {
		fail(std::current_exception());
	}
	seeks_sender_ = false;
	seekers.remove(this);
	lock.unlock();
	count_down();
}

void Work::seal(bool async, std::exception_ptr failure)
{
	if (failure)
		fail(std::move(failure));
	count_down();
	if (!async)
		drive(kNoTimeout);
	else if (!is_done())
		progress_in_background(c10::intrusive_ptr<Work>::reclaim_copy(this));
}

void Work::on_call_ended(void *context, int error)
{
	auto *work = static_cast<Work *>(context);

	if (error)
		work->fail(backend_error(work->interrupted_ ? "interrupted" : ofi_coll_error()));
	work->count_down();
}

void Work::fail(std::exception_ptr failure)
{
	std::lock_guard lock(mutex_);

	if (!failure_)
		failure_ = std::move(failure);
}

void Work::count_down()
{
	if (--unfinished_ == 0)
		conclude();
}

void Work::conclude()
{
	try {
		at::AutoDispatchBelowADInplaceOrView no_autograd;

		for (size_t i = 0; !failure_ && i < steps_.size(); i++)
			steps_[i]();
	} catch (...) {
		fail(std::current_exception());
	}
	finish(failure_);
	comm->pending_collectives -= !c10d::isP2POp(opType_);
	std::unique_lock lock(mutex_);

	concluded_ = true;
	if (future_)
		run_in_background([work = c10::intrusive_ptr<Work>::reclaim_copy(this)] {
			work->complete_future();
		});
	lock.unlock();
	done_.store(true, std::memory_order_release);
}

bool Work::is_done() const
{
	return done_.load(std::memory_order_acquire);
}

void Work::attend(Clock::time_point now)
{
	if (seeks_sender_)
		find_sender();
	if (has_future_)
		heed_interrupt(posted_, now);
}

/* A program that catches Ctrl-C keeps the calls that it was not waiting for. */
void Work::heed_interrupt(Clock::time_point awaited_since, Clock::time_point now)
{
	if (now - awaited_since > long_wait && has_lost_interrupts(now))
		run_in_background(watch_interrupts);
	if (is_interrupted(awaited_since, now) && !is_done() && !interrupted_.exchange(true))
		comm->abort();
}

/* Returns whether it has ended. */
bool Work::drive(std::chrono::milliseconds timeout)
{
	if (is_done())
		return true;
	Instance &instance = *comm->instance;
	Clock::time_point start = Clock::now(), now = start;
	Backoff backoff(spin_while_waiting);

	TORCH_CHECK_WITH(DistBackendError, !instance.is_inherited(),
			 "ofi_coll: a child of fork cannot wait for its parent's call");
	instance.waiters++;
	while (!is_done() && (timeout == kNoTimeout || now - start < timeout)) {
		bool moved = instance.poll();

		now = Clock::now();
		attend(now);
		heed_interrupt(start, now);
		backoff.after(moved || is_done(), now);
	}
	instance.waiters--;
	return is_done();
}

bool Work::wait(std::chrono::milliseconds timeout)
{
	if (timeout == kNoTimeout && c10d::isP2POp(opType_))
		timeout = timeout_;
	TORCH_CHECK_WITH(DistBackendError, drive(timeout), "ofi_coll: the wait timed out after ",
			 timeout.count(), " ms");
	if (failure_)
		std::rethrow_exception(failure_);
	synchronize();
	return true;
}

bool Work::isCompleted()
{
	return concluded_;
}

void Work::abort()
{
	comm->abort();
}

int Work::sourceRank() const
{
	return source;
}

std::vector<at::Tensor> Work::result()
{
	TORCH_CHECK(concluded_, "ofi_coll: wait for the work before asking for its result");
	return outputs_;
}

std::chrono::milliseconds Work::getTimeout() const
{
	return timeout_;
}

c10::intrusive_ptr<c10::ivalue::Future> Work::getFuture()
{
	std::unique_lock lock(mutex_);

	if (future_)
		return future_;
	future_ = c10::make_intrusive<c10::ivalue::Future>(c10::ListType::ofTensors());
	has_future_ = true;
	if (concluded_) {
		lock.unlock();
		complete_future();
	}
	return future_;
}

void Work::complete_future()
{
	if (failure_)
		future_->setError(failure_);
	else
		future_->markCompleted(c10::IValue(outputs_));
}

} // namespace ofi_coll
