/* SPDX-License-Identifier: BSD-2-Clause */
/* Gives up the CPU of a thread that polls in vain, for longer the longer that it has waited. */
#pragma once

#include <thread>

#include "interrupt.hpp"

namespace ofi_coll
{

class Backoff
{
public:
	explicit Backoff(std::chrono::microseconds spin) : spin_(spin)
	{
	}

	/* After each poll. A sleep adds at most an eighth to the wait. */
	void after(bool moved, Clock::time_point now)
	{
		if (moved || idle_since_ == Clock::time_point())
			idle_since_ = now;
		else if (now - idle_since_ > spin_)
			std::this_thread::sleep_for(std::min<Clock::duration>(
				(now - idle_since_) / 8, std::chrono::milliseconds(1)));
	}

private:
	const std::chrono::microseconds spin_;
	Clock::time_point idle_since_;
};

} // namespace ofi_coll
