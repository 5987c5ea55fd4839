/* SPDX-License-Identifier: BSD-2-Clause */
/* The progress thread, and the pool for callbacks. */
#include "threads.hpp"

#include <pthread.h>
#include <sys/prctl.h>

#include <condition_variable>
#include <csignal>
#include <deque>

#include "backoff.hpp"

namespace ofi_coll
{
namespace
{

using Works = std::vector<c10::intrusive_ptr<Work>>;

/* It shares its core with the program, so it spins only for as long as an answer takes. */
constexpr std::chrono::microseconds spin_in_background(100);
/* A callback may wait for a future, whose completion then needs another thread. */
constexpr size_t most_callback_threads = 32;

/* Adds a thread when a job finds all of them busy. */
class Pool
{
public:
	Pool(const char *name, size_t most_threads) : name_(name), most_threads_(most_threads)
	{
	}

	void push(std::function<void()> job)
	{
		std::lock_guard lock(mutex_);

		jobs_.push_back(std::move(job));
		if (jobs_.size() > idle_ && threads_.size() < most_threads_)
			threads_.emplace_back([this] { run(); });
		arrival_.notify_one();
	}

	void stop()
	{
		std::unique_lock lock(mutex_);

		stopping_ = true;
		arrival_.notify_all();
		while (!threads_.empty()) {
			std::thread thread = std::move(threads_.back());

			threads_.pop_back();
			lock.unlock();
			thread.join();
			lock.lock();
		}
		stopping_ = false;
	}

private:
	std::function<void()> take()
	{
		std::unique_lock lock(mutex_);
		std::function<void()> job;

		idle_++;
		arrival_.wait(lock, [this] { return !jobs_.empty() || stopping_; });
		idle_--;
		if (!jobs_.empty()) {
			job = std::move(jobs_.front());
			jobs_.pop_front();
		}
		return job;
	}

	void run()
	{
		sigset_t all;

		sigfillset(&all);
		pthread_sigmask(SIG_BLOCK, &all, nullptr);
		pthread_setname_np(pthread_self(), name_);
		/* The default would stretch every short sleep by 50 microseconds. */
		prctl(PR_SET_TIMERSLACK, 1000UL);
		while (std::function<void()> job = take())
			job();
	}

	const char *const name_;
	const size_t most_threads_;
	std::mutex mutex_;
	std::condition_variable arrival_;
	std::deque<std::function<void()>> jobs_;
	std::vector<std::thread> threads_;
	size_t idle_ = 0;
	bool stopping_ = false;
};

/* Never destroyed, since a child of fork has their state but not their threads. */
struct Threads {
	Pool progress{ "ofi_coll", 1 };
	Pool callbacks{ "ofi_coll_future", most_callback_threads };
	std::mutex mutex;
	/* What the progress thread has yet to take, and whether it will look again. */
	Works arrived;
	bool polling = false;
} *threads = [] {
	pthread_atfork(nullptr, nullptr, [] { threads = new Threads; });
	return new Threads;
}();

bool take_arrivals(Works &works)
{
	std::lock_guard lock(threads->mutex);

	std::move(threads->arrived.begin(), threads->arrived.end(), std::back_inserter(works));
	threads->arrived.clear();
	threads->polling = !works.empty();
	return threads->polling;
}

bool poll_once(Works &works)
{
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
	return moved;
}

void poll_until_all_end()
{
	Backoff backoff(spin_in_background);

	for (Works works; take_arrivals(works);) {
		bool moved = poll_once(works);

		if (!moved && !works.empty())
			sched_yield();
		backoff.after(moved || works.empty(), Clock::now());
	}
}

} // namespace

void progress_in_background(c10::intrusive_ptr<Work> work)
{
	std::lock_guard lock(threads->mutex);

	threads->arrived.push_back(std::move(work));
	if (!std::exchange(threads->polling, true))
		threads->progress.push(poll_until_all_end);
}

void run_in_background(std::function<void()> job)
{
	threads->callbacks.push(std::move(job));
}

void stop_threads()
{
	threads->progress.stop();
	threads->callbacks.stop();
}

} // namespace ofi_coll
