/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The process's threads. One polls while a call is pending that nobody waits for. The others run
 * what may take Python's lock, or block, such as a future's callbacks. Each starts when needed.
 */
#pragma once

#include "work.hpp"

namespace ofi_coll
{

void progress_in_background(c10::intrusive_ptr<Work> work);
void run_in_background(std::function<void()> job);
/* Returns once they have seen every work through. The caller does not hold Python's lock. */
void stop_threads();

} // namespace ofi_coll
