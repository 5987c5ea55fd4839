/* SPDX-License-Identifier: BSD-2-Clause */
/* Every call that moves the caller's own data, or waits for it, works through the layer. */
#include <sched.h>

#include "fixture_transfer.h"

static void run_forms(struct world *world, enum fi_op_type first, enum fi_op_type last)
{
	struct transfer transfer;

	transfer_open(&transfer, world);
	for (enum fi_op_type kind = first; kind <= last; kind++) {
		for (enum form form = 0; form < FORMS; form++) {
			if (!transfer_prepare(&transfer, kind, form))
				continue;
			transfer_post(&transfer);
			transfer_finish(&transfer);
		}
	}
	transfer_close(&transfer);
}

static void run_message_forms(struct world *world)
{
	run_forms(world, FI_OP_RECV, FI_OP_TSEND);
}

TEST(forms, of_messages_carry_their_data_and_complete)
{
	with_and_without_collectives(FI_MSG | FI_TAGGED, NULL, run_message_forms);
}

static void run_rma_forms(struct world *world)
{
	run_forms(world, FI_OP_READ, FI_OP_WRITE);
}

TEST(forms, of_rma_carry_their_data_and_complete)
{
	with_and_without_collectives(FI_RMA, NULL, run_rma_forms);
}

static struct world *bare;

/* The most elements that the call takes, or an error. */
static ssize_t validity(typeof(fi_atomicvalid) *valid, struct world *world,
			enum fi_datatype datatype, enum fi_op op)
{
	size_t count = 0;

	return valid(world->ep, datatype, op, &count) ?: (ssize_t) count;
}

static ssize_t query(struct world *world, enum fi_datatype datatype, enum fi_op op)
{
	struct fi_atomic_attr attr = { 0 };

	return fi_query_atomic(world->domain, datatype, op, &attr, 0) ?: (ssize_t) attr.size;
}

static void run_atomic_forms(struct world *world)
{
	static typeof(fi_atomicvalid) *const calls[] = { fi_atomicvalid, fi_fetch_atomicvalid,
							 fi_compare_atomicvalid };

	for (enum fi_datatype type = FI_INT8; type <= FI_LONG_DOUBLE_COMPLEX; type++) {
		for (enum fi_op op = FI_MIN; op <= FI_MSWAP; op++) {
			CHECK_EQ(query(world, type, op), query(bare, type, op));
			for (size_t i = 0; i < COUNT_OF(calls); i++)
				CHECK_EQ(validity(calls[i], world, type, op),
					 validity(calls[i], bare, type, op));
		}
	}
	run_forms(world, FI_OP_ATOMIC, FI_OP_COMPARE_ATOMIC);
}

TEST(forms, of_atomics_are_valid_where_the_lower_ones_are_and_give_their_results)
{
	bare = bare_endpoint_open(FI_ATOMIC);
	if (!bare)
		return;
	/* net claims FI_ATOMIC, and has none. */
	if (!skip_if(query(bare, FI_UINT64, FI_SUM) < 0, "the lower provider has no atomic sum"))
		with_and_without_collectives(FI_ATOMIC, NULL, run_atomic_forms);
	endpoint_close(bare);
}

enum cq_call {
	READ_FROM,
	SREAD,
	SREAD_FROM,
	CQ_CALLS
};

static void receive_by(struct ring *ring, enum cq_call call)
{
	struct fid_cq *cq = ring->world->cq;

	ring_post_receive(ring, 1, 0);
	job_barrier(NULL);
	/* Not ring_post_send, whose reads while it retries could take the receive's entry. */
	for (bool sent = false; !ring->receive.done || !sent;) {
		fi_addr_t source = FI_ADDR_NOTAVAIL;
		struct fi_cq_tagged_entry entry;
		ssize_t ret;

		sent = sent || !fi_tsend(ring->world->ep, ring->out.bytes, ring->size,
					 ring->out.desc, ring->next, 1, request_arm(&ring->send));
		ret = call == READ_FROM ? fi_cq_readfrom(cq, &entry, 1, &source)
		      : call == SREAD	? fi_cq_sread(cq, &entry, 1, NULL, 1)
					: fi_cq_sreadfrom(cq, &entry, 1, &source, NULL, 1);
		if (!cq_dispatch(cq, &entry, ret))
			sched_yield();
		else if (call != SREAD && entry.op_context == &ring->receive)
			CHECK_EQ(source, ring->world->addrs[previous_rank()]);
	}
	ring_finish(ring, FI_TAGGED);
}

static void read_in_every_way(struct world *world)
{
	struct fi_cq_tagged_entry entry;
	struct ring ring;

	ring_open(&ring, world, 8);
	for (enum cq_call call = 0; call < CQ_CALLS; call++)
		receive_by(&ring, call);
	ring_post_receive(&ring, 2, 0);
	CHECK(fi_cancel(&world->ep->fid, &ring.receive) >= 0);
	CHECK_EQ(request_wait(world, &ring.receive), FI_ECANCELED);
	CHECK(*ring.receive.text);
	CHECK_OK(fi_cq_signal(world->cq));
	CHECK(fi_cq_sread(world->cq, &entry, 1, NULL, 1) < 0);
	ring_close(&ring);
}

TEST(forms, of_reading_a_cq_give_entries_sources_and_errors)
{
	with_and_without_collectives(FI_TAGGED | FI_SOURCE,
				     &(struct world_options){ .cq_wait = FI_WAIT_UNSPEC },
				     read_in_every_way);
}

static void change_a_counter(struct world *world)
{
	struct fid_cntr *counter = counter_open(world, FI_WAIT_UNSPEC);

	CHECK_OK(fi_cntr_add(counter, 7));
	CHECK_OK(fi_cntr_add(counter, 2));
	CHECK_EQ(fi_cntr_read(counter), 9);
	CHECK_OK(fi_cntr_set(counter, 4));
	CHECK_EQ(fi_cntr_read(counter), 4);
	CHECK_OK(fi_cntr_wait(counter, 4, -1));
	CHECK_OK(fi_cntr_adderr(counter, 5));
	CHECK_OK(fi_cntr_adderr(counter, 1));
	CHECK_EQ(fi_cntr_readerr(counter), 6);
	CHECK_OK(fi_cntr_seterr(counter, 3));
	CHECK_EQ(fi_cntr_readerr(counter), 3);
	CHECK_EQ(fi_cntr_read(counter), 4);
	CHECK_OK(fi_close(&counter->fid));
}

TEST(forms, of_changing_a_counter_show_in_its_counts)
{
	with_and_without_collectives(FI_TAGGED, NULL, change_a_counter);
}
