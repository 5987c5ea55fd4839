/* SPDX-License-Identifier: BSD-2-Clause */
/* Counts collectives, hides joins' messages, and gives triggered work counters to wait on. */
#include "provider/collective/tally.h"

#include "provider/collective/drain.h"
#include "provider/objects/lock.h"

/* Under a steady stream of completions the lower count never stands still. */
#define SETTLE_ROUNDS 4

int coll_cntr_add_to_lower(struct coll_cntr *cntr, bool errors, uint64_t value)
{
	int ret = errors ? fi_cntr_adderr(cntr->lower, value) : fi_cntr_add(cntr->lower, value);

	if (!ret)
		cntr->tallies[errors].lower += value;
	return ret;
}

static void hand_down_collectives(struct coll_cntr *cntr, bool errors)
{
	struct coll_cntr_tally *tally = &cntr->tallies[errors];

	if (tally->collectives && !coll_cntr_add_to_lower(cntr, errors, tally->collectives))
		tally->collectives = 0;
}

/* A join's completion may be seen before its tick, and the count must not go back for that. */
uint64_t coll_cntr_tally_count(const struct coll_cntr_tally *tally)
{
	uint64_t count = tally->lower - tally->hidden + tally->collectives;

	return (int64_t) (count - tally->reported) < 0 ? tally->reported : count;
}

void coll_cntr_feed_gate(struct coll_cntr *cntr)
{
	for (int errors = 0; cntr->gate && errors < 2; errors++) {
		uint64_t count = coll_cntr_tally_count(&cntr->tallies[errors]);

		if (count != cntr->gate_counts[errors] &&
		    !(errors ? fi_cntr_seterr(cntr->gate, count) : fi_cntr_set(cntr->gate, count)))
			cntr->gate_counts[errors] = count;
	}
}

void coll_cntr_count_collective(struct coll_cntr *cntr, bool failed)
{
	cntr->tallies[failed].collectives++;
	cntr->changed = true;
	if (coll_unlikely(cntr->triggers))
		hand_down_collectives(cntr, failed);
	if (coll_unlikely(cntr->gate))
		coll_cntr_feed_gate(cntr);
}

/* A tick may be a join's, which shows in a CQ. So the CQs are read after each change. */
void coll_cntr_read_lower(struct coll_cntr *cntr)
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
	coll_cntr_read_lower(cntr);
	cntr->triggers = true;
	hand_down_collectives(cntr, false);
	hand_down_collectives(cntr, true);
	*lead = cntr->tallies[0].hidden;
	coll_domain_leave(cntr->poller.domain, locked);
	return cntr->lower;
}

static int open_gate(struct coll_cntr *cntr)
{
	int ret = fi_cntr_open(cntr->poller.domain->lower, &(struct fi_cntr_attr){ 0 }, &cntr->gate,
			       NULL);

	if (ret)
		cntr->gate = NULL;
	for (size_t i = 0; !ret && i < cntr->poller.endpoints.count; i++)
		((struct coll_collective_ep *) cntr->poller.endpoints.items[i])->feeds_gates = true;
	return ret;
}

int coll_cntr_lend_condition(struct fid_cntr **fid)
{
	struct coll_cntr *cntr = coll_wrapper(*fid, coll_cntr);
	bool locked;
	int ret;

	if (!cntr->sees_joins) {
		*fid = cntr->lower;
		return 0;
	}
	locked = coll_domain_enter(cntr->poller.domain);
	ret = cntr->gate ? 0 : open_gate(cntr);
	if (!ret) {
		coll_cntr_read_lower(cntr);
		coll_cntr_feed_gate(cntr);
		*fid = cntr->gate;
	}
	coll_domain_stir(cntr->poller.domain);
	coll_domain_leave(cntr->poller.domain, locked);
	return ret;
}

void coll_cntr_feed_gates(struct coll_collective_ep *endpoint)
{
	for (int i = 0; i < COLL_DIRECTIONS; i++) {
		if (endpoint->cntrs[i] && endpoint->cntrs[i]->gate) {
			coll_cntr_read_lower(endpoint->cntrs[i]);
			coll_cntr_feed_gate(endpoint->cntrs[i]);
		}
	}
}
