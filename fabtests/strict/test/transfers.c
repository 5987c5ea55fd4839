/* SPDX-License-Identifier: BSD-2-Clause */
/* The strict provider serves a caller who keeps its terms, as awkwardly as it says. */
#include <stdlib.h>
#include <string.h>

#include "rig.h"

TestSuite(strict, .timeout = 30);

Test(strict, is_offered_only_to_callers_who_accept_its_modes)
{
	struct fi_info *hints = rig_hints(), *info;

	hints->mode = FI_CONTEXT;
	cr_assert_eq(fi_getinfo(FI_VERSION(1, 17), NULL, NULL, 0, hints, &info), -FI_ENODATA);
	hints->mode = FI_CONTEXT2;
	hints->domain_attr->mr_mode = FI_MR_LOCAL;
	cr_assert_eq(fi_getinfo(FI_VERSION(1, 17), NULL, NULL, 0, hints, &info), -FI_ENODATA);
	fi_freeinfo(hints);

	rig_open();
	cr_assert_eq(rig.info->tx_attr->inject_size, 128);
	cr_assert_eq(rig.info->domain_attr->av_type, FI_AV_MAP);
	cr_assert_gt(rig.self, UINT32_MAX);
	rig_close();
}

Test(strict, carries_a_message_larger_than_a_socket_holds)
{
	const size_t length = 1 << 20;

	setenv("FI_STRICT_MAX_MSG_SIZE", "1048576", 1);
	rig_open();
	for (size_t i = 0; i < length; i++)
		rig.memory[i] = (char) (i % 251);
	cr_assert(!rig_send(0, length, 7, 0) && !rig_receive(length, length, 7, 1));
	cr_assert(!rig_next().err);
	cr_assert(!rig_next().err);
	cr_assert_arr_eq(rig.memory, rig.memory + length, length);
	rig_close();
}

Test(strict, copies_an_inject_and_holds_it_until_the_sender_polls, .init = rig_open,
     .fini = rig_close)
{
	char word[] = "held";

	cr_assert(!rig_receive(0, sizeof(word), 7, 0));
	while (fi_tinject(rig.ep, word, sizeof(word), rig.self, 7) == -FI_EAGAIN)
		;
	word[0] = 0;
	cr_assert_str_empty(rig.memory);
	cr_assert_eq(rig_next().op_context, rig.contexts);
	cr_assert_str_eq(rig.memory, "held");
	cr_assert_eq(fi_cq_read(rig.cq, &(struct fi_cq_tagged_entry){ 0 }, 1), -FI_EAGAIN);
}

static void record_arrivals(const char *seed, char order[RIG_DEPTH])
{
	setenv("FI_STRICT_SEED", seed, 1);
	rig_open();
	for (int i = 0; i < RIG_DEPTH; i++) {
		rig.memory[i] = (char) i;
		cr_assert(!rig_receive(RIG_DEPTH + i, 1, 0, RIG_DEPTH + i) &&
			  !rig_send(i, 1, 0, i));
	}
	for (int i = 0; i < 2 * RIG_DEPTH; i++)
		cr_assert(!rig_next().err);
	memcpy(order, rig.memory + RIG_DEPTH, RIG_DEPTH);
	rig_close();
}

Test(strict, reorders_messages_as_the_seed_decides)
{
	char first[RIG_DEPTH], again[RIG_DEPTH], other[RIG_DEPTH];

	record_arrivals("1", first);
	record_arrivals("1", again);
	record_arrivals("2", other);
	cr_assert_arr_neq(first, rig.memory, RIG_DEPTH);
	cr_assert_arr_eq(first, again, RIG_DEPTH);
	cr_assert_arr_neq(first, other, RIG_DEPTH);
}

Test(strict, says_try_again_at_random_and_when_full, .init = rig_open, .fini = rig_close)
{
	int posted = 0, refused_early = 0;

	for (int i = 0; i < 1000; i++) {
		ssize_t ret = fi_recv(rig.ep, NULL, 0, NULL, FI_ADDR_UNSPEC, &rig.contexts[posted]);

		cr_assert(!ret || ret == -FI_EAGAIN);
		posted += !ret;
		refused_early += ret && posted < RIG_DEPTH;
	}
	cr_assert_eq(posted, RIG_DEPTH);
	cr_assert_gt(refused_early, 0);
}

Test(strict, cancels_a_receive_but_not_a_send, .init = rig_open, .fini = rig_close)
{
	cr_assert(!rig_receive(0, 8, 1, 0) && !rig_send(8, 8, 2, 1));
	cr_assert_eq(fi_cancel(&rig.ep->fid, &rig.contexts[1]), -FI_ENOENT);
	cr_assert(!fi_cancel(&rig.ep->fid, &rig.contexts[0]));
	cr_assert_eq(rig_next().err, FI_ECANCELED);
	cr_assert_eq(rig_next().err, 0);
}

Test(strict, reports_truncation, .init = rig_open, .fini = rig_close)
{
	struct fi_cq_err_entry entry;

	cr_assert(!rig_send(0, 24, 1, 0) && !rig_next().err && !rig_receive(64, 16, 1, 1));
	entry = rig_next();
	cr_assert(entry.err == FI_ETRUNC && entry.len == 16 && entry.olen == 8);
}

Test(strict, completes_selectively, .fini = rig_close)
{
	struct fi_msg_tagged msg = { .addr = FI_ADDR_UNSPEC, .tag = 5, .context = rig.contexts };

	rig_open_with(FI_SELECTIVE_COMPLETION);
	cr_assert(!rig_send(0, 0, 5, 1));
	while (fi_trecvmsg(rig.ep, &msg, FI_COMPLETION) == -FI_EAGAIN)
		;
	cr_assert_eq(rig_next().op_context, rig.contexts);
	cr_assert_eq(fi_cq_read(rig.cq, &(struct fi_cq_tagged_entry){ 0 }, 1), -FI_EAGAIN);
}

Test(strict, fails_control_calls_on_the_schedule, .init = rig_open, .fini = rig_close)
{
	struct fid_domain *domain;
	struct fid_cq *cq;
	int failures = 0;

	setenv("FI_STRICT_FAIL_ONE_IN", "4", 1);
	cr_assert(!fi_domain(rig.fabric, rig.info, &domain, NULL));
	for (int i = 0; i < 400; i++) {
		if (fi_cq_open(domain, &(struct fi_cq_attr){ 0 }, &cq, NULL))
			failures++;
		else
			fi_close(&cq->fid);
	}
	cr_assert(failures > 50 && failures < 150, "%d of 400 failed", failures);
	fi_close(&domain->fid);
}
