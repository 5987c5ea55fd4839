/* SPDX-License-Identifier: BSD-2-Clause */
/* The copy protocol within a node: what picks it, and what happens where it is refused. */
#include <signal.h>
#include <sys/syscall.h>

#include "fixture_node.h"
#include "fixture_process.h"

TEST(protocols, a_job_is_right_where_process_vm_readv_is_refused, .ranks = 3)
{
	static const char *const movers[] = { "cma", "auto" };

	use_one_node();
	refuse_process_vm_readv();
	for (size_t i = 0; i < COUNT_OF(movers); i++) {
		setting("SHM_MOVER", "%s", movers[i]);
		run_small_and_large(shared_group());
		CHECK_EQ(segments_now().mapped, 1);
		shared_close();
	}
}

TEST(protocols, a_job_is_right_if_one_member_loses_process_vm_readv_midway, .ranks = 3)
{
	use_one_node();
	setting("SHM_MOVER", "cma");
	call_run_each(shared_group(), NODE_LARGE_COUNT);
	if (job.rank == 1)
		refuse_process_vm_readv();
	run_small_and_large(shared_group());
}

#define RESENT_COUNT 2000

/* Rank 0 broadcasts one buffer many times, and first rewrites some of its elements each time. */
static void broadcast_again(size_t first_rewritten, size_t rewritten)
{
	struct call call = plain_call(FI_COLL_BROADCAST, RESENT_COUNT, 0);
	uint64_t expected[RESENT_COUNT] = { 0 };

	call_prepare(shared_group(), &call);
	for (uint64_t round = 1; round <= 50; round++) {
		for (size_t i = 0; i < rewritten; i++)
			expected[first_rewritten + i] = round;
		if (job.rank)
			memset(call.buf, 0xff, sizeof(expected));
		else
			memcpy(call.buf, expected, sizeof(expected));
		CHECK_OK(RETRY(call.group->world, call_post(&call)));
		CHECK_OK(call_wait(&call));
		CHECK(!memcmp(call.buf, expected, sizeof(expected)));
	}
	call_release(&call);
}

TEST(protocols, a_buffer_that_changes_in_one_element_arrives_as_it_is_now, .ranks = 2)
{
	static const char *const movers[] = { "cma", "auto" };

	use_one_node();
	for (size_t i = 0; i < COUNT_OF(movers); i++) {
		setting("SHM_MOVER", "%s", movers[i]);
		broadcast_again(RESENT_COUNT / 7, 1);
		shared_close();
	}
}

static volatile sig_atomic_t pulls;

static void note_pull(int signal)
{
	pulls++;
}

/* A pull that is trapped reads nothing, so its message is copied, and the next is tried again. */
static void count_pulls(void)
{
	signal(SIGSYS, note_pull);
	trap_call(SYS_process_vm_readv);
}

enum data {
	ZEROS,
	UNCHANGED,
	ONE_CHANGED,
	ALL_CHANGED,
	DATA_KINDS,
};

#define EXCHANGES 20

/* Two members swap blocks of this size again and again. Returns how many pulls this one tried. */
static int pulls_in_exchanges(struct group *group, size_t bytes, enum data data)
{
	uint8_t *sent = must_alloc(2 * bytes), *received = must_alloc(2 * bytes);
	struct world *world = group->world;
	int before = pulls;
	struct request request;

	memset(sent, data == ZEROS ? 0 : 0x5a, 2 * bytes);
	for (int round = 1; round <= EXCHANGES; round++) {
		if (data == ALL_CHANGED)
			memset(sent, round, 2 * bytes);
		if (data == ONE_CHANGED)
			sent[bytes / 3] = sent[bytes + bytes / 3] = round;
		memset(received, 0xff, 2 * bytes);
		CHECK_OK(fi_alltoall(world->ep, sent, bytes, NULL, received, NULL, group->addr,
				     FI_UINT8, 0, request_arm(&request)));
		CHECK_OK(request_wait(world, &request));
		CHECK(!memcmp(sent, received, 2 * bytes));
	}
	free(sent);
	free(received);
	return pulls - before;
}

static void join_with_rules(struct group *group, const char *mover, const char *rules)
{
	use_one_node();
	setting("SHM_MOVER", "%s", mover);
	group_join(open_with_rules(rules), group);
}

static void close_all(struct group *group)
{
	group_close(group);
	endpoint_close(group->world);
}

TEST(protocols, the_data_never_affects_the_choice, .ranks = 2)
{
	static const size_t sizes[] = { 4 * KIB, 16000, 64 * KIB, 256 * KIB, 2 * MIB };
	struct group group = { 0 };

	count_pulls();
	/* The built-in rule may pull nothing on this processor, so one size has a line. */
	join_with_rules(&group, "auto", "mover * 4K cma\n");
	CHECK_EQ(pulls_in_exchanges(&group, 4 * KIB, ZEROS), EXCHANGES);
	for (size_t i = 0; i < COUNT_OF(sizes); i++) {
		int usual = pulls_in_exchanges(&group, sizes[i], ALL_CHANGED);

		for (enum data data = 0; data < DATA_KINDS; data++)
			CHECK_EQ(pulls_in_exchanges(&group, sizes[i], data), usual);
	}
	close_all(&group);
}

static bool is_pulled(struct group *group, size_t bytes)
{
	return pulls_in_exchanges(group, bytes, ALL_CHANGED) >= EXCHANGES;
}

TEST(protocols, the_first_mover_line_that_has_the_ranks_and_the_bytes_decides, .ranks = 2)
{
	struct group group = { 0 };

	count_pulls();
	join_with_rules(&group, "auto",
			"mover 3- * cma\nmover 2 16K-20K stream\nmover 2 0-32K cma\n"
			"mover * * copy\n");
	CHECK(!is_pulled(&group, 2 * KIB));
	CHECK(is_pulled(&group, 2 * KIB + 1));
	CHECK(!is_pulled(&group, 16 * KIB));
	CHECK(is_pulled(&group, 32 * KIB));
	CHECK(!is_pulled(&group, 32 * KIB + 1));
	CHECK(!is_pulled(&group, 4 * MIB));
	close_all(&group);
}

TEST(protocols, a_mover_line_goes_by_the_message_and_not_the_block, .ranks = 2)
{
	struct group group = { 0 };

	count_pulls();
	join_with_rules(&group, "auto", "mover * 1M cma\nmover * * copy\n");
	CHECK_EQ(pulls_in_exchanges(&group, 3 * MIB, ALL_CHANGED), 3 * EXCHANGES);
	close_all(&group);
}

TEST(protocols, the_setting_wins_over_mover_lines, .ranks = 2)
{
	struct group group = { 0 };

	count_pulls();
	join_with_rules(&group, job.rank ? "cma" : "copy",
			job.rank ? "mover * * copy\n" : "mover * * cma\n");
	CHECK_EQ(is_pulled(&group, 64 * KIB), job.rank == 0);
	close_all(&group);
}

TEST(protocols, members_may_differ_in_mover_lines_and_the_senders_count, .ranks = 2)
{
	struct group group = { 0 };

	count_pulls();
	join_with_rules(&group, "auto", job.rank ? "mover * * stream\n" : "mover * * cma\n");
	CHECK_EQ(is_pulled(&group, 64 * KIB), job.rank == 1);
	close_all(&group);
}

TEST(protocols, every_collective_is_right_under_mixed_mover_lines, .ranks = 3)
{
	static const size_t counts[] = { 300, 1100, 5000, 20000, NODE_LARGE_COUNT };
	struct group group = { 0 };

	join_with_rules(&group, "auto",
			"mover * -8K stream\nmover * -32K cma\nmover * -200K stream\n"
			"mover * 1M- cma\n");
	for (size_t i = 0; i < COUNT_OF(counts); i++)
		call_run_each(&group, counts[i]);
	close_all(&group);
}
