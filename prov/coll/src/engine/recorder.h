/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The flight recorder: a ring of an engine's latest calls. It lies in a memfd, so that another
 * process can read it through /proc while this one computes, hangs or is stopped.
 */
#ifndef COLL_ENGINE_RECORDER_H
#define COLL_ENGINE_RECORDER_H

#include "engine/summary.h"

#define COLL_RECORDER_NAME COLL_NAME "-record"
#define COLL_RECORDER_VERSION 1

struct coll_flight {
	struct coll_summary call;
	uint32_t group, seq, rank, size;
	/* An enum fi_coll_state; and a rank plus one, or 0. */
	uint32_t state, holdup;
};

struct coll_flight_log {
	uint32_t version, pid;
	/* Of all calls so far. */
	uint64_t count;
	struct coll_flight ring[FI_COLL_RECORDED_CALLS];
};

struct coll_recorder {
	struct coll_flight_log *log;
	/* -1 if the log is in private memory. */
	int fd;
};

int coll_recorder_open(struct coll_recorder *recorder);
/* A zeroed one needs none, but may have it. */
void coll_recorder_close(struct coll_recorder *recorder);
struct coll_summary coll_recorder_find(const struct coll_recorder *recorder, uint32_t group,
				       uint32_t seq);
/* Gives the latest calls that fit, and returns their number. */
size_t coll_recorder_list(const struct coll_recorder *recorder, struct fi_coll_record *records,
			  size_t room);

/* The call with this number, or NULL if later ones have replaced it. */
static COLL_HOT struct coll_flight *coll_flight_at(struct coll_flight_log *log, uint64_t number)
{
	return coll_likely(log->count - number <= FI_COLL_RECORDED_CALLS)
		       ? &log->ring[number % FI_COLL_RECORDED_CALLS]
		       : NULL;
}

/* The number of the oldest of the latest so many calls. */
static inline uint64_t coll_flight_first(const struct coll_flight_log *log, size_t most)
{
	return log->count - MIN(log->count, MIN(most, FI_COLL_RECORDED_CALLS));
}

#endif
