/* SPDX-License-Identifier: BSD-2-Clause */
/* Small messages to one peer travel together. The suite `counts` counts the lower sends. */
#include "faults/starve.h"
#include "fixture_lower.h"
#include "transport/ofi/frame.h"

#define BURST 32

static struct call *start_burst(struct group *group, uint64_t flags)
{
	struct call *calls = must_alloc(BURST * sizeof(*calls));

	for (int i = 0; i < BURST; i++) {
		calls[i] = plain_call(FI_COLL_ALLREDUCE, 1 + i % 3, 0);
		calls[i].flags = flags;
		call_start(group, &calls[i]);
	}
	return calls;
}

static void finish_burst(struct call *calls)
{
	for (int i = 0; i < BURST; i++)
		call_finish(&calls[i]);
	free(calls);
}

/* Each call either fails or has the right data. Returns how many failed. */
static int end_burst(struct call *calls)
{
	int failed = 0;

	for (int i = 0; i < BURST; i++) {
		if (call_wait(&calls[i]))
			failed++;
		else
			call_verify(&calls[i]);
		call_release(&calls[i]);
	}
	free(calls);
	return failed;
}

TEST(counts, a_burst_of_small_allreduces_takes_two_lower_sends, .ranks = 2)
{
	struct group group = { 0 };

	group_join_connected(shared_endpoint(), &group);
	for (int round = 0; round < 20; round++) {
		long before = lower_sends(), sends;
		struct call *calls = start_burst(&group, 0);

		job_barrier(NULL);
		finish_burst(calls);
		sends = lower_sends() - before;
		/*
		 * A post may read the peer's first message, and the second call is then alone too.
		 */
		CHECK_THAT(sends >= 1 && sends <= 3, "%ld sends in round %d", sends, round);
		job_barrier(NULL);
	}
	group_close(&group);
}

TEST(batches, a_lone_call_starts_with_no_further_call, .ranks = 2)
{
	struct call ahead = plain_call(FI_COLL_BROADCAST, 1, 0);
	struct call lone = plain_call(FI_COLL_ALLREDUCE, 1, 0);
	struct group group = { 0 };

	if (skip_if(!tcp_carries_all(), "other lower providers may send only when polled"))
		return;
	group_join_connected(shared_endpoint(), &group);
	call_run(&group, ahead);
	call_start(&group, &lone);
	if (job.rank)
		CHECK_OK(call_wait(&lone));
	job_barrier(NULL);
	call_finish(&lone);
	group_close(&group);
}

TEST(batches, what_is_held_leaves_at_the_next_read, .ranks = 2)
{
	struct group group = { 0 };
	struct call *calls;

	if (skip_if(!tcp_carries_all(), "other lower providers may send only when polled"))
		return;
	group_join_connected(shared_endpoint(), &group);
	if (job.rank)
		job_barrier(NULL);
	calls = start_burst(&group, 0);
	if (job.rank) {
		CHECK_OK(call_wait(&calls[BURST - 1]));
	} else {
		progress_cq(group.world->cq);
		job_barrier(NULL);
	}
	job_barrier(NULL);
	finish_burst(calls);
	group_close(&group);
}

TEST(batches, calls_of_mixed_lengths_datatypes_groups_and_flags_get_their_own_data, .min_ranks = 2)
{
	static const enum fi_datatype datatypes[] = { FI_INT8, FI_LONG_DOUBLE, FI_INT16,
						      FI_DOUBLE };
	static const size_t longest[] = { 2, 6, 40, 1100 };
	struct call *calls = must_alloc(sizeof(*calls) * 3 * BURST);
	struct group groups[2] = { 0 };

	group_join(shared_endpoint(), &groups[0]);
	group_join(shared_endpoint(), &groups[1]);
	for (size_t round = 0; round < 2 * COUNT_OF(longest); round++) {
		for (int i = 0; i < 3 * BURST; i++) {
			uint64_t draw = mix(job.seed + round, i);

			calls[i] =
				plain_call(draw % STANDARD_KINDS, (draw >> 8) % longest[round / 2],
					   (int) ((draw >> 24) % job.size));
			calls[i].datatype = datatypes[(draw >> 32) % COUNT_OF(datatypes)];
			calls[i].flags =
				round % 2 && mix(draw, job.rank) % 2 ? FI_TRANSMIT_COMPLETE : 0;
			call_start(&groups[draw >> 40 & 1], &calls[i]);
		}
		for (int i = 0; i < 3 * BURST; i++)
			call_finish(&calls[i]);
	}
	group_close(&groups[0]);
	group_close(&groups[1]);
	free(calls);
}

/* The close finds the sends held, or in a batch that is posted, or that waits for its receipt. */
TEST(batches, closing_a_group_spares_another_whose_sends_share_its_batch, .ranks = 2)
{
	struct world *world = shared_endpoint();
	struct group kept = { 0 };

	group_join(world, &kept);
	for (int round = 0; round < 8; round++) {
		uint64_t flags = round % 2 ? FI_TRANSMIT_COMPLETE : 0;
		struct call *doomed, *spared;
		struct group closed = { 0 };

		group_join_connected(world, &closed);
		if (job.rank)
			job_barrier(NULL);
		doomed = start_burst(&closed, flags);
		spared = start_burst(&kept, flags);
		if (!job.rank) {
			for (int i = 0; i < round / 2; i++)
				progress_cq(world->cq);
			group_close(&closed);
			CHECK_EQ(end_burst(doomed), BURST);
			job_barrier(NULL);
		} else {
			end_burst(doomed);
			group_close(&closed);
		}
		finish_burst(spared);
		job_barrier(world);
	}
	group_close(&kept);
}

TEST(counts, a_batch_that_is_cut_short_or_fails_gives_no_hang_or_wrong_data, .ranks = 2)
{
	if (skip_if(strcmp(job.lower, "strict") != 0, "only the strict provider fails on demand"))
		return;
	setting("TIMEOUT_MS", "200");
	for (int round = 0; round < 8; round++) {
		struct world *world = endpoint_open(NULL, NULL);
		long (*spoil_nth)(long) = loaded_symbol(
			"libstrict-fi.so", round < 2 ? "strict_cut_nth" : "strict_fail_nth");
		struct group group = { 0 };
		struct call *calls;
		int failed;

		group_join_connected(world, &group);
		calls = start_burst(&group, 0);
		job_barrier(NULL);
		spoil_nth(job.rank ? 0 : round < 2 ? round + 1 : round - 1);
		failed = end_burst(calls);
		CHECK_EQ(spoil_nth(0), 0);
		CHECK(failed || job.rank || round >= 2);
		job_barrier(world);
		group_close(&group);
		endpoint_close(world);
	}
}

TEST(batches, one_that_is_malformed_yields_no_message, .ranks = 1)
{
	static const size_t lens[] = { 1, 0, 16, 33 };
	const uint64_t tag = coll_frame_batch_tag(COUNT_OF(lens)),
		       padded = 8ULL << COLL_TAG_PADDING_SHIFT;
	const uint64_t bad_lens[] = { 17, 4096, UINT64_MAX - 7, UINT64_MAX - 31 };
	char buf[512], data[64] = { 0 };
	size_t len = 0;

	for (size_t i = 0; i < COUNT_OF(lens); i++) {
		CHECK_EQ((len + sizeof(struct coll_batch_record)) % 16, 0);
		len += coll_frame_record(buf + len, &(struct coll_hdr){ .seq = i, .from = 999 },
					 data, lens[i]);
	}
	CHECK_EQ(coll_frame_count_records(tag, buf, len, sizeof(buf)), COUNT_OF(lens));
	CHECK_EQ(coll_frame_count_records(tag | padded, buf, len + 8, sizeof(buf)), COUNT_OF(lens));
	CHECK(!coll_frame_count_records(tag | padded, buf, len, sizeof(buf)));
	CHECK(!coll_frame_count_records(tag, buf, len, len - 1));
	CHECK(!coll_frame_count_records(coll_frame_batch_tag(COUNT_OF(lens) - 1), buf, len,
					sizeof(buf)));
	CHECK(!coll_frame_count_records(coll_frame_batch_tag(UINT32_MAX), buf, len, sizeof(buf)));
	for (size_t cut = 0; cut < len; cut++)
		CHECK(!coll_frame_count_records(tag, buf, cut, sizeof(buf)));
	for (size_t i = 0; i < COUNT_OF(bad_lens); i++) {
		memcpy(buf + offsetof(struct coll_batch_record, len), &bad_lens[i],
		       sizeof(*bad_lens));
		CHECK(!coll_frame_count_records(tag, buf, len, sizeof(buf)));
	}
}
