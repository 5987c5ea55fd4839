/* SPDX-License-Identifier: BSD-2-Clause */
/* Notes when SIGINT came. */
#include "interrupt.hpp"

#include <atomic>
#include <csignal>

namespace ofi_coll
{
namespace
{

constexpr std::chrono::milliseconds grace(500);

std::atomic<Clock::time_point> interrupted;
void (*pythons_handler)(int);

void note_interrupt(int number)
{
	interrupted = Clock::now();
	pythons_handler(number);
}

} // namespace

void watch_interrupts()
{
	struct sigaction action;

	sigaction(SIGINT, nullptr, &action);
	if (action.sa_flags & SA_SIGINFO || action.sa_handler == note_interrupt ||
	    action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN)
		return;
	pythons_handler = action.sa_handler;
	action.sa_handler = note_interrupt;
	sigaction(SIGINT, &action, nullptr);
}

bool is_interrupted(Clock::time_point posted, Clock::time_point now)
{
	Clock::time_point at = interrupted;

	return posted < at && now > at + grace;
}

} // namespace ofi_coll
