/* SPDX-License-Identifier: BSD-2-Clause */
/* The counter, which counts collectives and hides joins' messages. */
#include "provider/collective/cntr.h"

#include "provider/collective/drain.h"
#include "provider/objects/lock.h"
#include "provider/progress/poller.h"

/* Under a steady stream of completions the lower count never stands still. */
#define SETTLE_ROUNDS 4

struct wait_args {
	struct coll_cntr *cntr;
	uint64_t threshold, errors;
};

static int add_to_lower(struct coll_cntr *cntr, bool errors, uint64_t value)
{
	int ret = errors ? fi_cntr_adderr(cntr->lower, value) : fi_cntr_add(cntr->lower, value);

	if (!ret)
		cntr->tallies[errors].lower += value;
	return ret;
}

static void hand_down_collectives(struct coll_cntr *cntr, bool errors)
{
	struct coll_tally *tally = &cntr->tallies[errors];

	if (tally->collectives && !add_to_lower(cntr, errors, tally->collectives))
		tally->collectives = 0;
}

void coll_cntr_count_collective(struct coll_cntr *cntr, bool failed)
{
	cntr->tallies[failed].collectives++;
	cntr->changed = true;
	if (coll_unlikely(cntr->triggers))
		hand_down_collectives(cntr, failed);
}

/* A tick may be a join's, which shows in a CQ. So the CQs are read after each change. */
static void read_lower(struct coll_cntr *cntr)
{
	for (int round = 0; round < SETTLE_ROUNDS; round++) {
		uint64_t successes = fi_cntr_read(cntr->lower),
			 errors = fi_cntr_readerr(cntr->lower);

		if (successes == cntr->tallies[0].lower && errors == cntr->tallies[1].lower)
			return;
		/* Deferred work has set it back. */
		if (successes < cntr->tallies[0].lower)
			cntr->tallies[0].reported = 0;
		cntr->tallies[0].lower = successes;
		cntr->tallies[1].lower = errors;
		for (size_t i = 0; i < cntr->poller.endpoints.count; i++)
			coll_drain_cqs(cntr->poller.endpoints.items[i]);
	}
}

struct fid_cntr *coll_cntr_lend(struct fid_cntr *fid, uint64_t *lead)
{
	struct coll_cntr *cntr = coll_wrapper(fid, coll_cntr);
	bool locked;

	*lead = 0;
	if (!cntr->poller.domain->collective)
		return cntr->lower;
	locked = coll_domain_enter(cntr->poller.domain);
	read_lower(cntr);
	cntr->triggers = true;
	hand_down_collectives(cntr, false);
	hand_down_collectives(cntr, true);
	*lead = cntr->tallies[0].hidden;
	coll_domain_leave(cntr->poller.domain, locked);
	return cntr->lower;
}

/* A join's completion may be seen before its tick, and the count must not go back for that. */
static uint64_t count_of_tally(const struct coll_tally *tally)
{
	uint64_t count = tally->lower - tally->hidden + tally->collectives;

	return (int64_t) (count - tally->reported) < 0 ? tally->reported : count;
}

static void read_counts(struct coll_cntr *cntr, uint64_t counts[2], bool *moved)
{
	struct coll_poller *poller = &cntr->poller;
	bool locked = coll_domain_enter(poller->domain), yield;
	struct coll_survey survey;

	*moved = coll_poller_drive(poller);
	survey = coll_poller_survey(poller);

	if (coll_poller_lower_due(poller, &survey))
		read_lower(cntr);
	yield = !cntr->changed && coll_poller_should_yield(poller, &survey);
	cntr->changed = false;
	for (int i = 0; i < 2; i++)
		counts[i] = cntr->tallies[i].reported = count_of_tally(&cntr->tallies[i]);
	coll_domain_leave(poller->domain, locked);
	if (yield)
		sched_yield();
}

static uint64_t read_count(struct fid_cntr *fid, bool errors)
{
	uint64_t counts[2];
	bool moved;

	read_counts(coll_wrapper(fid, coll_cntr), counts, &moved);
	return counts[errors];
}

static uint64_t cntr_read(struct fid_cntr *fid)
{
	return read_count(fid, false);
}

static uint64_t cntr_readerr(struct fid_cntr *fid)
{
	return read_count(fid, true);
}

/* The lower counter stays ahead by what is hidden, as waiting operations' thresholds are. */
static int set_lower(struct coll_cntr *cntr, bool errors, uint64_t value)
{
	struct coll_tally *tally = &cntr->tallies[errors];
	uint64_t lower = value + tally->hidden;
	int ret = errors ? fi_cntr_seterr(cntr->lower, lower) : fi_cntr_set(cntr->lower, lower);

	if (!ret)
		*tally = (struct coll_tally){ .lower = lower, .hidden = tally->hidden };
	return ret;
}

static int change(struct fid_cntr *fid, bool errors, bool set, uint64_t value)
{
	struct coll_cntr *cntr = coll_wrapper(fid, coll_cntr);
	bool locked = coll_domain_enter(cntr->poller.domain);
	int ret;

	read_lower(cntr);
	ret = set ? set_lower(cntr, errors, value) : add_to_lower(cntr, errors, value);
	if (!ret)
		cntr->tallies[errors].reported += value;
	cntr->changed = true;
	coll_domain_stir(cntr->poller.domain);
	coll_domain_leave(cntr->poller.domain, locked);
	return ret;
}

static int cntr_add(struct fid_cntr *fid, uint64_t value)
{
	return change(fid, false, false, value);
}

static int cntr_adderr(struct fid_cntr *fid, uint64_t value)
{
	return change(fid, true, false, value);
}

static int cntr_set(struct fid_cntr *fid, uint64_t value)
{
	return change(fid, false, true, value);
}

static int cntr_seterr(struct fid_cntr *fid, uint64_t value)
{
	return change(fid, true, true, value);
}

static ssize_t try_wait(void *arg, bool *moved)
{
	struct wait_args *args = arg;
	uint64_t counts[2];

	read_counts(args->cntr, counts, moved);
	if (counts[0] >= args->threshold)
		return 0;
	return counts[1] != args->errors ? -FI_EAVAIL : -FI_EAGAIN;
}

/* An error that the caller has not seen yet ends the wait, even if it came before the call. */
static int cntr_wait(struct fid_cntr *fid, uint64_t threshold, int timeout)
{
	struct wait_args args = { coll_wrapper(fid, coll_cntr), threshold, 0 };
	bool locked = coll_domain_enter(args.cntr->poller.domain);
	ssize_t ret;

	args.errors = args.cntr->tallies[1].reported;
	coll_domain_leave(args.cntr->poller.domain, locked);
	ret = coll_waiter_wait(&args.cntr->poller.waiter, timeout, try_wait, &args);
	return ret == -FI_EAGAIN ? -FI_ETIMEDOUT : (int) ret;
}

struct fi_ops_cntr coll_cntr_ops = {
	.size = sizeof(struct fi_ops_cntr),
	.read = cntr_read,
	.readerr = cntr_readerr,
	.add = cntr_add,
	.set = cntr_set,
	.wait = cntr_wait,
	.adderr = cntr_adderr,
	.seterr = cntr_seterr,
};
