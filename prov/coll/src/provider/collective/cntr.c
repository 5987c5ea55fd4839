/* SPDX-License-Identifier: BSD-2-Clause */
/* The counter's calls. */
#include "provider/collective/cntr.h"

#include "provider/collective/tally.h"
#include "provider/objects/lock.h"
#include "provider/progress/poller.h"

struct wait_args {
	struct coll_cntr *cntr;
	uint64_t threshold, errors;
};

static void read_counts(struct coll_cntr *cntr, uint64_t counts[2], bool *moved)
{
	struct coll_poller *poller = &cntr->poller;
	bool locked = coll_domain_enter(poller->domain), yield;
	struct coll_survey survey;

	*moved = coll_poller_drive(poller);
	survey = coll_poller_survey(poller);

	if (coll_poller_lower_due(poller, &survey))
		coll_cntr_read_lower(cntr);
	yield = !cntr->changed && coll_poller_should_yield(poller, &survey);
	cntr->changed = false;
	for (int i = 0; i < 2; i++)
		counts[i] = cntr->tallies[i].reported = coll_cntr_tally_count(&cntr->tallies[i]);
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

/* The lower counter stays ahead by what is hidden. */
static int set_lower(struct coll_cntr *cntr, bool errors, uint64_t value)
{
	struct coll_cntr_tally *tally = &cntr->tallies[errors];
	uint64_t lower = value + tally->hidden;
	int ret = errors ? fi_cntr_seterr(cntr->lower, lower) : fi_cntr_set(cntr->lower, lower);

	if (!ret)
		*tally = (struct coll_cntr_tally){ .lower = lower, .hidden = tally->hidden };
	return ret;
}

static int change(struct fid_cntr *fid, bool errors, bool set, uint64_t value)
{
	struct coll_cntr *cntr = coll_wrapper(fid, coll_cntr);
	bool locked = coll_domain_enter(cntr->poller.domain);
	int ret;

	coll_cntr_read_lower(cntr);
	ret = set ? set_lower(cntr, errors, value) : coll_cntr_add_to_lower(cntr, errors, value);
	if (!ret)
		cntr->tallies[errors].reported += value;
	coll_cntr_feed_gate(cntr);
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
