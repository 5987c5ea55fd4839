/* SPDX-License-Identifier: BSD-2-Clause */
/* Endpoints, completions and groups for tests. Whatever is not expected to fail is checked. */
#ifndef FIXTURE_ENDPOINT_H
#define FIXTURE_ENDPOINT_H

#include <stdatomic.h>

#include "fixture.h"

#define API_VERSION FI_VERSION(1, 17)

/* Hints for job.provider that accept FI_CONTEXT2 and the usual mr_mode bits. */
struct fi_info *endpoint_hints(uint64_t caps);
bool is_offered(const struct fi_info *hints);
/* What the lower provider alone answers to the same hints, less FI_COLLECTIVE. May be NULL. */
struct fi_info *lower_info(const struct fi_info *hints);

/*
 * Every rank calls these. NULL hints ask for FI_COLLECTIVE alone; others are freed here.
 * `options` may be NULL. The CQ's format is tagged. world->ops is set, and no group is joined.
 */
struct world *endpoint_open(struct fi_info *hints, const struct world_options *options);
/* After a job_barrier. Where ranks must not wait for one another, use endpoint_close_now. */
void endpoint_close(struct world *world);
void endpoint_close_now(struct world *world);
/* Sets FI_OFI_COLL_RULES to a file of this rank's own, and returns its folder to scratch_remove. */
char *use_rules(const char *text);
/* The setting stays, but its file is gone. */
struct world *open_with_rules(const char *text);
/* Checks that the settings let no further endpoint open, and that stderr says so. */
void check_endpoint_refused(struct world *world, const char *message);

/* The context of an operation or a join, and how it ended. */
struct request {
	struct fi_context2 context;
	const struct request *self;
	atomic_bool done;
	/* 0 or a positive FI_E* code, and fi_cq_strerror's or fi_eq_strerror's text for it. */
	int err;
	char text[512];
	struct fi_cq_tagged_entry entry;
	/* Of a join's event. */
	struct fid *fid;
};

/* Resets it, and returns the context to post. */
void *request_arm(struct request *request);
/* Arms it for the next completion of a peer's write, which has no context. */
void request_expect_remote(struct request *request);
/*
 * Hands what a read returned, errors included, to the requests. A foreign or repeated completion
 * fails the test. Returns how many ended.
 */
int cq_dispatch(struct fid_cq *cq, const struct fi_cq_tagged_entry *entries, ssize_t result);
int eq_dispatch(struct fid_eq *eq, uint32_t event, const struct fi_eq_entry *entry, ssize_t result);
/* Each reads once, and yields the CPU if nothing came. */
void progress_cq(struct fid_cq *cq);
void progress_eq(struct fid_eq *eq);
void progress(struct world *world);
void progress_for(struct world *world, double milliseconds);
/* Reads the CQ alone. Returns request->err. */
int request_wait(struct world *world, struct request *request);

/* Repeats a libfabric call while it returns -FI_EAGAIN, and gives its last result. */
#define RETRY(world, call)                               \
	({                                               \
		ssize_t result_;                         \
		while ((result_ = (call)) == -FI_EAGAIN) \
			progress_cq((world)->cq);        \
		result_;                                 \
	})

struct group {
	/* For the caller to fill in. No members means every rank of the job, in order. */
	const char *comm_key;
	uint64_t flags;
	uint8_t members[MAX_RANKS];
	int size;

	/* This process's place in `members`, or -1: then joining and closing do nothing. */
	int rank;
	struct world *world;
	struct fid_mc *mc;
	fi_addr_t addr;
	struct request join;
	/* Calls prepared so far; it seeds their data. */
	uint64_t calls;
};

/* The set of these ranks of the job, in this order. */
struct fid_av_set *set_open(struct world *world, const uint8_t *members, int size,
			    const char *comm_key);
/* Posts the join of a set that holds group->members; returns fi_join_collective's result. */
int group_post_join(struct world *world, struct group *group, struct fid_av_set *set,
		    fi_addr_t coll_addr);
/* Makes the set, posts the join, and closes the set again. */
void group_start_join(struct world *world, struct group *group);
/* Reads the EQ alone, and returns 0 or the event's positive error. Close the group either way. */
int group_wait_join(struct group *group);
void group_check_joined(struct group *group);
/* The same, and that the provider gives the size and the rank that the test expects. */
void group_check_membership(struct group *group);
void group_join(struct world *world, struct group *group);
void group_close(struct group *group);

/* NULL past the last. */
const char *algorithm_name(struct group *group, enum fi_coll_kind kind, size_t index);
/* Past the last, it returns to the usual choice and gives false. */
bool algorithm_force(struct group *group, enum fi_coll_kind kind, size_t index);

/* An endpoint and a group of all ranks, kept from test to test. Leave nothing pending on them. */
struct world *shared_endpoint(void);
struct group *shared_group(void);
struct world *shared_if_open(void);
void shared_close(void);

/* Zeroed memory, registered for all that the endpoint can do, as its mr_mode asks. */
struct region {
	uint8_t *bytes;
	struct fid_mr *mr;
	void *desc;
	/* What a peer names it by. */
	struct remote_region {
		uint64_t addr, key;
	} remote;
};

void region_open(struct world *world, struct region *region, size_t size);
/* Every rank calls it. */
struct remote_region region_of(struct world *world, const struct region *region, int rank);
void region_close(struct region *region);

#endif
