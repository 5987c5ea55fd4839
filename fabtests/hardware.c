/* SPDX-License-Identifier: BSD-2-Clause */
/* What the providers of clusters need for their quick paths, as the strict provider counts it. */
#include <sched.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "faults/starve.h"
#include "fixture_lower.h"
#include "fixture_process.h"
#include "strict/schedule.h"

static const struct strict_counts *counts(void)
{
	const struct strict_counts *(*get)(void) =
		loaded_symbol("libstrict-fi.so", "strict_counts");

	CHECK(get);
	return get();
}

static bool lacks_strict(void)
{
	return skip_if(strcmp(job.lower, "strict") != 0, "only the strict provider counts");
}

/* Calls in flight need a buffer each, and how many meet varies. So it looks for a quiet stretch. */
TEST(hardware, a_steady_loop_registers_nothing, .ranks = 3, .seconds = 180)
{
	static const size_t lengths[] = { 1, 3000, 20000, 300000 };
	long own, all[3], quiet = 0;
	struct group group = { 0 };

	if (lacks_strict())
		return;
	group_join(endpoint_open(NULL, NULL), &group);
	for (int round = 0; quiet < 4; round++) {
		CHECK_THAT(round < 100, "it still registers after %d rounds", round);
		own = -counts()->registrations;
		for (size_t i = 0; i < COUNT_OF(lengths); i++)
			call_run_each(&group, lengths[i]);
		own += counts()->registrations;
		job_allgather(group.world, &own, sizeof(own), all);
		quiet = all[0] || all[1] || all[2] ? 0 : quiet + 1;
	}
	CHECK(counts()->registrations);
	group_close(&group);
	endpoint_close(group.world);
}

TEST(hardware, groups_share_one_more_endpoint_which_is_on_the_quick_path, .ranks = 2)
{
	struct fi_info *hints = endpoint_hints(FI_COLLECTIVE);
	struct group groups[3] = { 0 };
	struct world *world;

	if (*lower_profile())
		hints->domain_attr->mr_mode &= ~FI_MR_LOCAL;
	world = endpoint_open(hints, &(struct world_options){ .version = fi_version() });
	for (size_t i = 0; i < COUNT_OF(groups); i++)
		group_join(world, &groups[i]);
	if (!lacks_strict()) {
		CHECK_EQ(counts()->open_endpoints, 2);
		CHECK(!counts()->slow_domains || fi_version() < FI_VERSION(1, 18));
	}
	for (size_t i = 0; i < COUNT_OF(groups); i++)
		group_close(&groups[i]);
	endpoint_close(world);
}

TEST(hardware, a_providers_own_functions_get_its_own_objects, .ranks = 1)
{
	int (**efa)(struct fid *, uint64_t *),
		(**cxi)(struct fid *, unsigned int, uint64_t *, void *);
	struct world *world = endpoint_open(NULL, NULL);
	struct fid *domain = &world->domain->fid, *lower;
	uint64_t answer = 0;

	if (!strcmp(lower_profile(), "cxi")) {
		CHECK_OK(fi_open_ops(domain, "dom_ops_v3", 0, (void **) &cxi, NULL));
		CHECK_OK(cxi[0](domain, 0, &answer, NULL));
		CHECK_EQ(answer, FI_CLASS_DOMAIN);
	} else if (!strcmp(lower_profile(), "efa")) {
		CHECK_OK(fi_open_ops(domain, "efa domain ops", 0, (void **) &efa, NULL));
		CHECK_OK(efa[0](&world->ep->fid, &answer));
		CHECK_EQ(answer, FI_CLASS_EP);
	} else if (!lacks_strict()) {
		CHECK_OK(fi_open_ops(domain, "strict ops", 0, (void **) &efa, NULL));
		CHECK_OK(fi_control(&world->cq->fid, FI_COLL_GET_LOWER_FID, &lower));
		CHECK_OK(efa[0](lower, &answer));
		CHECK_EQ(answer, FI_CLASS_CQ);
	}
	endpoint_close(world);
}

static bool pretend_to_have_a_card(void)
{
	return !unshare(CLONE_NEWNS) && !mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) &&
	       !mount("none", "/sys/class", "tmpfs", 0, NULL) && !mkdir("/sys/class/cxi", 0700) &&
	       !mkdir("/sys/class/cxi/cxi3", 0700);
}

TEST(hardware, one_line_says_when_sockets_stand_in_for_a_fast_card, .ranks = 3)
{
	struct group first = { 0 }, second = { 0 };
	bool can = !job.rank || pretend_to_have_a_card(), all[3];
	const char *said, *line;

	job_allgather(NULL, &can, sizeof(can), all);
	if (skip_if(!all[1] || !all[2], "no mount namespace can be made here"))
		return;
	stderr_capture();
	group_join(endpoint_open(NULL, NULL), &first);
	group_join(first.world, &second);
	said = stderr_release();
	line = strstr(said, "ofi_coll: this node has the fast network card cxi3, but");
	CHECK_EQ(!!line, job.rank == 1 && tcp_carries_all());
	CHECK(!line || (strstr(line, job.lower) && !strstr(line + 1, "ofi_coll: this node")));
	group_close(&first);
	group_close(&second);
	endpoint_close(first.world);
}
