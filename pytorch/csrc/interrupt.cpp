/* SPDX-License-Identifier: BSD-2-Clause */
/* Notes when SIGINT came. */
#include "interrupt.hpp"

#include <pybind11/pybind11.h>

#include <atomic>
#include <csignal>

namespace ofi_coll
{
namespace
{

constexpr std::chrono::milliseconds grace(500), between_checks(100);

std::atomic<Clock::time_point> interrupted, checked;
void (*pythons_handler)(int);

void note_interrupt(int number)
{
	interrupted = Clock::now();
	pythons_handler(number);
}

} // namespace

void watch_interrupts()
{
	pybind11::gil_scoped_acquire lock;
	pybind11::module_ signal = pybind11::module_::import("signal");
	struct sigaction action;

	/* A program with a handler of its own decides for itself what Ctrl-C means. */
	if (!signal.attr("getsignal")(SIGINT).is(signal.attr("default_int_handler")))
		return;
	sigaction(SIGINT, nullptr, &action);
	if (action.sa_flags & SA_SIGINFO || action.sa_handler == note_interrupt ||
	    action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN)
		return;
	pythons_handler = action.sa_handler;
	action.sa_handler = note_interrupt;
	sigaction(SIGINT, &action, nullptr);
}

bool has_lost_interrupts(Clock::time_point now)
{
	struct sigaction action;

	if (now < checked.load() + between_checks)
		return false;
	checked = now;
	sigaction(SIGINT, nullptr, &action);
	return action.sa_handler != note_interrupt;
}

bool is_interrupted(Clock::time_point awaited_since, Clock::time_point now)
{
	Clock::time_point at = interrupted;

	return awaited_since < at && now > at + grace;
}

} // namespace ofi_coll
