/* SPDX-License-Identifier: BSD-2-Clause */
/* What a job's report is made of. A process's tally is merged with the others' through a file. */
#ifndef COLL_TALLY_H
#define COLL_TALLY_H

#include <limits.h>
#include <stdio.h>

#include "base/base.h"
#include "base/hash.h"

/* Two for each doubling of a call's time. */
#define COLL_TALLY_BINS 96
/* In place of a kind of collective. */
#define COLL_TALLY_MESSAGE 255
#define COLL_TALLY_NAME 40
#define COLL_TALLY_REASON 120

/* One collective, with one algorithm, in groups of one size, at nearly one number of bytes. */
struct coll_tally_row {
	uint64_t key;
	uint32_t kind, algorithm, ranks;
	uint64_t least_bytes, most_bytes;
	struct coll_tally_bin {
		uint64_t calls, time;
	} bins[COLL_TALLY_BINS];
	UT_hash_handle hh;
};

/* Calls that a front door has left to its host. */
struct coll_tally_note {
	char call[COLL_TALLY_NAME], reason[COLL_TALLY_REASON];
	uint64_t calls;
};

struct coll_tally_rank {
	uint32_t rank, pid;
	char host[HOST_NAME_MAX + 1];
	/* In its calls, and in all. */
	uint64_t time, lifetime;
};

/* Times are in nanoseconds, but in cycles while a process collects its own. */
struct coll_tally {
	uint32_t size;
	struct coll_tally_row *rows;
	struct coll_tally_note *notes;
	struct coll_tally_rank *ranks;
	uint32_t note_count, rank_count;
};

/* The two highest bits of a number, and their place. */
static inline uint32_t coll_tally_bin_of(uint64_t time)
{
	uint32_t log = 63 - __builtin_clzll(time | 2);

	return MIN(2 * log + (time >> (log - 1) & 1), COLL_TALLY_BINS - 1);
}

/* Finds or adds the row with `like`'s key. These three give NULL or false for lack of memory. */
struct coll_tally_row *coll_tally_row(struct coll_tally *tally, const struct coll_tally_row *like);
bool coll_tally_add_note(struct coll_tally *tally, const struct coll_tally_note *note);
/* Adds the next of the tallies that coll_tally_write has put in a file. False at its end too. */
bool coll_tally_read(struct coll_tally *tally, FILE *file);
/* For one rank's, whose cycles take so many nanoseconds. */
void coll_tally_write(const struct coll_tally *tally, const struct coll_tally_rank *rank,
		      double ns_per_cycle, FILE *file);
void coll_tally_cleanup(struct coll_tally *tally);

#endif
