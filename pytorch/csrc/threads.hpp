/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The process's two threads. One polls while a call is pending that nobody waits for. The other
 * completes futures, whose callbacks may take Python's lock, or block. Each starts when needed.
 */
#pragma once

#include "work.hpp"

namespace ofi_coll
{

void progress_in_background(c10::intrusive_ptr<Work> work);
void complete_in_background(c10::intrusive_ptr<Work> work);
bool is_completion_thread();
/* Returns once they have seen every work through. The caller does not hold Python's lock. */
void stop_threads();

} // namespace ofi_coll
