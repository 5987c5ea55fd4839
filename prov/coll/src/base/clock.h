/* SPDX-License-Identifier: BSD-2-Clause */
/* The three clocks: exact, cheap, and cheapest. */
#ifndef COLL_CLOCK_H
#define COLL_CLOCK_H

#include <stdint.h>
#include <time.h>

static inline uint64_t coll_clock_read(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (uint64_t) now.tv_sec * 1000000000 + (uint64_t) now.tv_nsec;
}

static inline uint64_t coll_now_ns(void)
{
	return coll_clock_read(CLOCK_MONOTONIC);
}

/* Moves in steps of the kernel's tick, and costs a few nanoseconds. For deadlines. */
static inline uint64_t coll_now_ms(void)
{
	return coll_clock_read(CLOCK_MONOTONIC_COARSE) / 1000000;
}

/* The CPU's counter, in units of its own. For durations. */
static inline uint64_t coll_cycles(void)
{
#if defined(__x86_64__)
	return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
	uint64_t value;

	__asm__ volatile("mrs %0, cntvct_el0" : "=r"(value));
	return value;
#else
	return coll_now_ns();
#endif
}

/* The same, after every earlier load has finished and before any later one starts. */
static inline uint64_t coll_cycles_between_loads(void)
{
#if defined(__x86_64__)
	uint32_t low, high;

	__asm__ volatile("lfence\n\trdtsc\n\tlfence" : "=a"(low), "=d"(high) : : "memory");
	return (uint64_t) high << 32 | low;
#elif defined(__aarch64__)
	uint64_t value;

	__asm__ volatile("dsb ld\n\tisb\n\tmrs %0, cntvct_el0\n\tisb" : "=r"(value) : : "memory");
	return value;
#else
	return coll_now_ns();
#endif
}

/* Both clocks at one moment, from which their ratio is worked out later. */
struct coll_epoch {
	uint64_t ns, cycles;
};

static inline struct coll_epoch coll_epoch_now(void)
{
	return (struct coll_epoch){ coll_now_ns(), coll_cycles() };
}

static inline uint64_t coll_cycles_to_ns(const struct coll_epoch *since, uint64_t cycles)
{
	struct coll_epoch now = coll_epoch_now();

	return (uint64_t) ((double) cycles * (double) (now.ns - since->ns) /
			   (double) (now.cycles - since->cycles + 1));
}

#endif
