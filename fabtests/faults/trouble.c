/* SPDX-License-Identifier: BSD-2-Clause */
/* Groups and their errors, as the fault tests use them. */
#include "trouble.h"

#include <ctype.h>
#include <stdio.h>

#define REGROUP_ATTEMPTS 5

bool on_one_node(void)
{
	const char *shm = getenv("FI_OFI_COLL_SHM");

	if (shm && !strcmp(shm, "0"))
		return false;
	for (int rank = 0; job.nodes && rank < job.size; rank++)
		if (job.nodes[rank % strlen(job.nodes)] != *job.nodes)
			return false;
	return true;
}

bool over_tcp(void)
{
	return !strncmp(job.lower, "tcp", 3) || !strcmp(job.lower, "net");
}

double death_limit_ms(void)
{
	return on_one_node() ? 1000 : 10000;
}

void team_join(struct world *world, struct group *group)
{
	*group = (struct group){ 0 };
	group_join(world, group);
	call_run(group, plain_call(FI_COLL_ALLTOALL, 512, 0));
	job_barrier(world);
}

struct world *team_open(struct group *group)
{
	team_join(endpoint_open(NULL, NULL), group);
	return group->world;
}

void team_close(struct group *group)
{
	job_barrier(group->world);
	group_close(group);
	endpoint_close(group->world);
}

void set_timeout(struct group *group, uint32_t milliseconds)
{
	CHECK_OK(group->world->ops->set_timeout(group->mc, milliseconds));
}

struct group group_of(uint64_t ranks)
{
	struct group group = { 0 };

	for (int rank = 0; rank < job.size; rank++)
		if (ranks & RANK(rank))
			group.members[group.size++] = rank;
	return group;
}

void read_blocking(struct fid_cq *cq)
{
	struct fi_cq_tagged_entry entries[4];
	ssize_t result = fi_cq_sread(cq, entries, COUNT_OF(entries), NULL, -1);

	/* Lower providers differ on what a signalled read returns. */
	if (result != -FI_ECANCELED)
		cq_dispatch(cq, entries, result);
}

int call_settle(struct call *call)
{
	if (!call_wait(call))
		call_verify(call);
	else
		CHECK_THAT(call->request.err > 0 && *call->request.text, "the error %d has no text",
			   call->request.err);
	call_release(call);
	return call->request.err;
}

int call_try(struct group *group, struct call call)
{
	call_start(group, &call);
	return call_settle(&call);
}

bool names_rank(const char *text, int rank)
{
	char name[32];
	int length = snprintf(name, sizeof(name), "rank %d", rank);

	for (; (text = strstr(text, name)); text += length)
		if (!isdigit((unsigned char) text[length]))
			return true;
	return false;
}

void expect_error(const struct request *request, int err)
{
	CHECK_THAT(request->done && request->err == err, "it ended with %d (%s), not %d (%s)",
		   request->err, request->text, err, fi_strerror(err));
}

void expect_death(const struct request *request, int victim)
{
	expect_error(request, FI_ECONNRESET);
	CHECK_THAT(names_rank(request->text, victim), "'%s' does not name rank %d", request->text,
		   victim);
}

struct request failed_barrier(struct group *group)
{
	struct call call = plain_call(FI_COLL_BARRIER, 0, 0);

	call_start(group, &call);
	CHECK_THAT(call_settle(&call), "a barrier succeeded on a group that should be broken");
	return call.request;
}

uint64_t failed_ranks(struct group *group)
{
	size_t ranks[MAX_RANKS], count = COUNT_OF(ranks);
	uint64_t set = 0;

	CHECK_OK(group->world->ops->failed_ranks(group->mc, ranks, &count));
	while (count--) {
		CHECK(ranks[count] < (size_t) group->size && !(set & RANK(ranks[count])));
		set |= RANK(ranks[count]);
	}
	return set;
}

bool all_agree(struct world *busy, bool condition)
{
	bool objects = !condition, objections[MAX_RANKS];

	job_allgather(busy, &objects, sizeof(objects), objections);
	return !memchr(objections, true, job.size);
}

void regroup(struct world *world, uint64_t ranks)
{
	for (int attempt = 1;; attempt++) {
		struct group group = group_of(ranks);
		bool worked;
		int err;

		group.comm_key = "afresh";
		group_start_join(world, &group);
		err = group_wait_join(&group);
		if (!err && group.rank >= 0)
			err = call_try(&group, plain_call(FI_COLL_ALLREDUCE, 3000, 0));
		CHECK_THAT(!err || attempt < REGROUP_ATTEMPTS, "a new group failed with %d: %s",
			   err, group.join.text);
		worked = all_agree(world, !err);
		group_close(&group);
		if (worked)
			return;
	}
}

void start_shrink(struct group *parent, struct group *survivors)
{
	const uint8_t *own = memchr(survivors->members, job.rank, survivors->size);

	CHECK(own);
	survivors->world = parent->world;
	survivors->rank = own - survivors->members;
	CHECK_OK(parent->world->ops->shrink(parent->mc, 0, &survivors->mc,
					    request_arm(&survivors->join)));
}
