/* SPDX-License-Identifier: BSD-2-Clause */
/* The progress thread and the completion thread. */
#include "threads.hpp"

#include <pthread.h>
#include <sys/prctl.h>

#include <condition_variable>
#include <csignal>

#include "backoff.hpp"

namespace ofi_coll
{
namespace
{

using Works = std::vector<c10::intrusive_ptr<Work>>;

/* It shares its core with the program, so it spins only for as long as an answer takes. */
constexpr std::chrono::microseconds spin_in_background(100);

/* Calls `serve` with what has been queued, until that has left none of it. */
class Worker
{
public:
	Worker(const char *name, void (*serve)(Works &works)) : name_(name), serve_(serve)
	{
	}

	void push(c10::intrusive_ptr<Work> work)
	{
		std::lock_guard lock(mutex_);

		queue_.push_back(std::move(work));
		if (!thread_.joinable())
			thread_ = std::thread([this] { run(); });
		arrival_.notify_one();
	}

	void stop()
	{
		std::unique_lock lock(mutex_);

		if (!thread_.joinable())
			return;
		stopping_ = true;
		arrival_.notify_one();
		arrival_.wait(lock, [this] { return !stopping_; });
		thread_.join();
	}

private:
	bool take(Works &works)
	{
		std::unique_lock lock(mutex_);

		arrival_.wait(lock, [&] { return !queue_.empty() || !works.empty() || stopping_; });
		std::move(queue_.begin(), queue_.end(), std::back_inserter(works));
		queue_.clear();
		if (!works.empty())
			return true;
		stopping_ = false;
		arrival_.notify_one();
		return false;
	}

	void run()
	{
		sigset_t all;

		sigfillset(&all);
		pthread_sigmask(SIG_BLOCK, &all, nullptr);
		pthread_setname_np(pthread_self(), name_);
		/* The default would stretch every short sleep by 50 microseconds. */
		prctl(PR_SET_TIMERSLACK, 1000UL);
		for (Works works; take(works);)
			serve_(works);
	}

	const char *const name_;
	void (*const serve_)(Works &works);
	std::mutex mutex_;
	std::condition_variable arrival_;
	Works queue_;
	std::thread thread_;
	bool stopping_ = false;
};

thread_local bool completes_futures;

void poll_once(Works &works)
{
	static thread_local Backoff backoff(spin_in_background);
	Clock::time_point now = Clock::now();
	const Instance *polled = nullptr;
	bool moved = false;

	for (const auto &work : works) {
		Instance &instance = *work->comm->instance;

		if (&instance != polled && !instance.waiters)
			moved |= instance.poll();
		polled = &instance;
		work->attend(now);
	}
	std::erase_if(works, [](const auto &work) { return work->is_done(); });
	if (works.empty()) {
		backoff.reset();
		return;
	}
	if (!moved)
		sched_yield();
	backoff.after(moved, Clock::now());
}

void complete_all(Works &works)
{
	completes_futures = true;
	for (const auto &work : works)
		work->complete_future();
	works.clear();
}

/* Never destroyed, since a child of fork has their state but not their threads. */
struct Threads {
	Worker progress{ "ofi_coll", poll_once };
	Worker completion{ "ofi_coll_future", complete_all };
} *threads = [] {
	pthread_atfork(nullptr, nullptr, [] { threads = new Threads; });
	return new Threads;
}();

} // namespace

void progress_in_background(c10::intrusive_ptr<Work> work)
{
	threads->progress.push(std::move(work));
}

void complete_in_background(c10::intrusive_ptr<Work> work)
{
	threads->completion.push(std::move(work));
}

bool is_completion_thread()
{
	return completes_futures;
}

void stop_threads()
{
	threads->progress.stop();
	threads->completion.stop();
}

} // namespace ofi_coll
