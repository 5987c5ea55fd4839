/* SPDX-License-Identifier: BSD-2-Clause */
/* Why a group or a join failed: what members tell one another, and how it is put to the user. */
#ifndef COLL_FAULT_H
#define COLL_FAULT_H

#include "engine/summary.h"

enum coll_cause {
	COLL_CAUSE_MISMATCH = 1,
	COLL_CAUSE_DEAD,
	/* A timeout, with members that did not answer a probe, or with none. */
	COLL_CAUSE_SILENT,
	COLL_CAUSE_STALLED,
	COLL_CAUSE_ABORTED,
	COLL_CAUSE_CLOSED,
	COLL_CAUSE_MEMORY,
	COLL_CAUSE_LOWER,
	COLL_CAUSE_MALFORMED,
	COLL_CAUSE_SETTINGS,
	COLL_CAUSE_VERSION,
	COLL_CAUSE_GIVEN_UP,
	COLL_CAUSE_EXCLUDED,
	COLL_CAUSE_OVERTAKEN,
	COLL_CAUSE_LOCKED_MEMORY,
	COLL_CAUSE_DESCRIPTORS,
	COLL_CAUSE_FILE_SIZE,
	COLL_CAUSE_COUNT,
};

#define COLL_FAULT_RANKS 16
#define COLL_FAULT_TEXT 512

struct coll_fault {
	uint32_t cause;
	/* The member that found it. */
	uint32_t reporter;
	/* The lower provider's error, if it had one. */
	uint32_t detail;
	/* The members that it is about. More may have failed than fit. */
	uint32_t count;
	uint32_t ranks[COLL_FAULT_RANKS];
	union {
		/* Of a close: how many duplicates its member had made of the group. */
		uint32_t duplicates;
		/*
		 * Of a mismatch: the collective. `calls` are the reporter's and the other member's.
		 */
		uint32_t seq;
	};
	/* Their bytes are those of the block that the two exchange. */
	uint32_t of_pair;
	struct coll_summary calls[2];
};

/* A fault as the user gets it. */
struct coll_error {
	struct coll_fault fault;
	char text[COLL_FAULT_TEXT];
};

static inline struct coll_fault coll_fault_about(enum coll_cause cause, uint32_t reporter,
						 uint32_t rank)
{
	return (struct coll_fault){ .cause = cause,
				    .reporter = reporter,
				    .count = 1,
				    .ranks = { rank },
				    .calls = { { COLL_CALL_FORGOTTEN, 0 },
					       { COLL_CALL_FORGOTTEN, 0 } } };
}

/* What a negative error from a transport, in dealing with this member, amounts to. */
struct coll_fault coll_fault_from_error(int err, uint32_t reporter, uint32_t rank);
void coll_fault_add(struct coll_fault *fault, uint32_t rank);
bool coll_fault_valid(const struct coll_fault *fault, uint32_t size);
bool coll_fault_names(const struct coll_fault *fault, uint32_t rank);
/* Whether its ranks have failed, and are not merely involved. */
bool coll_fault_blames(const struct coll_fault *fault);

/* Whether it is a mismatch for which the other member has yet to say what it called. */
static inline bool coll_fault_is_untold(const struct coll_fault *fault)
{
	return fault->cause == COLL_CAUSE_MISMATCH && fault->calls[1].key == COLL_CALL_UNTOLD;
}

/* A positive FI_E* code. */
int coll_fault_errno(const struct coll_fault *fault);
void coll_fault_text(struct coll_text *text, const struct coll_fault *fault);
void coll_fault_list_ranks(struct coll_text *text, const struct coll_fault *fault);

/* A prov_errno that carries the cause and the first member, for callers that lose the text. */
int coll_fault_code(const struct coll_fault *fault);
/* As fi_cq_strerror; NULL if the code is the lower provider's. */
const char *coll_fault_strerror(int code, const void *err_data, char *buf, size_t len);

/*
 * Steps through those that a member tells of a fault, from *cursor = 0. Whoever finds it tells all
 * of a modest group, since others may not be polling. Otherwise it spreads along powers of two.
 */
bool coll_fault_next_hearer(uint32_t size, uint32_t rank, bool found_here, uint32_t *cursor,
			    uint32_t *hearer);

#endif
