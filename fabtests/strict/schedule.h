/* SPDX-License-Identifier: BSD-2-Clause */
/* What a test may look up in the loaded libstrict-fi.so, to spoil or count calls. */
#ifndef STRICT_SCHEDULE_H
#define STRICT_SCHEDULE_H

/*
 * Fails this process's n-th call from now that can fail, or none for 0. Returns what was left of
 * the previous count, which is 0 if that failure happened.
 */
__attribute__((visibility("default"))) long strict_fail_nth(long n);
/* Likewise, delivers only half of the n-th message that is not empty, and calls that success. */
__attribute__((visibility("default"))) long strict_cut_nth(long n);
/* How many sends, injects included, it has accepted in this process. */
__attribute__((visibility("default"))) long strict_sends(void);

struct strict_counts {
	/* Those that it made by itself too. */
	_Atomic long registrations;
	/* Domains that were opened on terms which turn the profile's cache or its RDMA off. */
	_Atomic long slow_domains;
	_Atomic long open_endpoints;
};

__attribute__((visibility("default"))) const struct strict_counts *strict_counts(void);

#endif
