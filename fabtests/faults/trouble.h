/* SPDX-License-Identifier: BSD-2-Clause */
/* What the fault tests share: losing a member, expecting an error, and starting afresh. */
#ifndef TROUBLE_H
#define TROUBLE_H

#include <signal.h>

#include "fixture_call.h"
#include "fixture_process.h"

/* A timeout that a live member meets even on a loaded machine. */
#define PATIENCE_MS 400
/* Elements in a block too large to be sent unasked, or to fit in any ring or socket. */
#define HUGE_COUNT (1 * MIB)
#define LARGE_COUNT (48 * KIB)

/* A set of ranks. */
#define RANK(rank) (1ULL << (rank))
#define EVERYONE (RANK(job.size) - 1)

/* Whether every rank shares memory with every other. */
bool on_one_node(void);
/* Whether the lower provider's endpoints are TCP ports. */
bool over_tcp(void);
/* Within how many milliseconds a death must be found. */
double death_limit_ms(void);

/* Opens an endpoint, joins all ranks, and has each exchange with each. */
struct world *team_open(struct group *group);
void team_join(struct world *world, struct group *group);
/* Closes both, once every rank that is left has come here. */
void team_close(struct group *group);
void set_timeout(struct group *group, uint32_t milliseconds);
struct group group_of(uint64_t ranks);

/*
 * All ranks call these, and the others return once the victim has died or stopped. They make no
 * libfabric call. A victim that is lost never returns; one that is paused does when it is resumed.
 */
void lose(int victim, int signal);
void pause_rank(int victim);
void resume_rank(int victim);

/* Forks a process that makes no call, as a data loader is, and that ends with the job. */
void fork_helper(bool execs);

/*
 * Gives this rank two lives at one address. The first is a child, in which it returns false; that
 * calls open_first_life, and dies of SIGKILL. It then returns true, for open_second_life.
 */
bool is_second_life(void);
struct world *open_first_life(const struct world_options *options);
/* Unlike every other opening, it involves no other rank. */
struct world *open_second_life(const struct world_options *options);

/* Sleeps until the CQ has something, or is signalled. */
void read_blocking(struct fid_cq *cq);
/* Returns 0 or the positive error of its completion. A success is checked against the reference. */
int call_settle(struct call *call);
int call_try(struct group *group, struct call call);
bool names_rank(const char *text, int rank);
void expect_error(const struct request *request, int err);
/* The error of a dead member, with a text that names it. */
void expect_death(const struct request *request, int victim);
/* Posts a barrier, and returns its request once it has failed. */
struct request failed_barrier(struct group *group);
uint64_t failed_ranks(struct group *group);

/* Whether it holds on every rank that is left. */
bool all_agree(struct world *busy, bool condition);
/* Joins these ranks and checks a collective, trying again if a short timeout cuts that off. */
void regroup(struct world *world, uint64_t ranks);
/* Posts a shrink; `survivors` lists the members that the test expects it to have. */
void start_shrink(struct group *parent, struct group *survivors);

/* What would show a leak that no heap checker sees. */
struct holdings {
	size_t descriptors, shared_mappings;
};

struct holdings holdings_now(void);
void check_holdings(struct holdings before);
/* Bytes that are allocated; and all descriptors, the lower provider's sockets too. */
size_t heap_in_use(void);
size_t all_descriptors(void);

#endif
