/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Python handles Ctrl-C only between bytecodes, and DDP waits where it runs none. So the signal is
 * also noted here, and calls that were awaited then are aborted unless they soon end.
 */
#pragma once

#include <chrono>

namespace ofi_coll
{

using Clock = std::chrono::steady_clock;

/* Stands in front of SIGINT's handler, if that is Python's default. It takes Python's lock. */
void watch_interrupts();
/* Setting a handler removes ours, even if the default is then put back, as asyncio does. */
bool has_lost_interrupts(Clock::time_point now);
bool is_interrupted(Clock::time_point awaited_since, Clock::time_point now);

} // namespace ofi_coll
