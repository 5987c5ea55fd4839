/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Python handles Ctrl-C only between bytecodes, and DDP waits where it runs none. So the signal is
 * also noted here, and calls that were pending then are aborted unless they soon end.
 */
#pragma once

#include <chrono>

namespace ofi_coll
{

using Clock = std::chrono::steady_clock;

/* Stands in front of SIGINT's handler, until the program sets another. */
void watch_interrupts();
bool is_interrupted(Clock::time_point posted, Clock::time_point now);

} // namespace ofi_coll
