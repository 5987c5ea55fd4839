/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Predicts an endpoint's first join, which is its dearest. In each round of a join's allgathers all
 * members do the same, so a formula takes the place of events. Memory counts the provider's own
 * structures, for the member that needs most, on a lower provider with no tighter limits.
 */
#include <inttypes.h>
#include <stdio.h>

#include "group/join.h"
#include "provider/collective/bootstrap.h"
#include "request.h"
#include "transport/ofi/ofi.h"
#include "transport/ofi/state.h"
#include "transport/shm/state.h"

struct traffic {
	double time;
	uint64_t rounds, messages, bytes;
	/* The most messages in any round. */
	uint64_t burst;
};

static uint64_t fullest_node(const struct request *request)
{
	return MIN(MAX(request->ranks_per_node, 1), request->shape.size);
}

static void print_traffic(const char *name, const struct traffic *traffic)
{
	printf("%-19s %14.3f %8" PRIu64 " %9" PRIu64 " %14" PRIu64 "\n", name, traffic->time,
	       traffic->rounds, traffic->messages, traffic->bytes);
}

/* Every round is charged as if it left the node, whose members share its port. */
static void add_round(struct traffic *traffic, const struct request *request, uint64_t payload)
{
	const double *of = request->model.of;
	uint64_t messages = howmany(payload, COLL_JOIN_SLOT_SIZE - sizeof(struct coll_join_hdr));
	uint64_t bytes = payload + messages * sizeof(struct coll_join_hdr);
	double port = messages * of[COLL_GAP] + coll_transfer_us(bytes, of[COLL_BANDWIDTH]);

	traffic->time += of[COLL_LATENCY] + 2 * of[COLL_OVERHEAD] * messages +
			 MAX(fullest_node(request) / of[COLL_NICS], 1) * port;
	traffic->rounds++;
	traffic->messages += messages;
	traffic->bytes += bytes;
	traffic->burst = MAX(traffic->burst, messages);
}

static void allgather(struct traffic *total, const struct request *request, const char *name,
		      uint64_t record_size)
{
	uint32_t size = request->shape.size;
	struct traffic step = { 0 };

	for (uint32_t held = 1; held < size; held *= 2) {
		add_round(&step, request, MIN(held, size - held) * record_size);
		add_round(total, request, MIN(held, size - held) * record_size);
	}
	print_traffic(name, &step);
}

static struct traffic print_steps(const struct request *request)
{
	const struct coll_shape *shape = &request->shape;
	struct traffic total = { 0 };

	printf("%-19s %14s %8s %9s %14s\n", "allgather", "time (us)", "rounds", "messages",
	       "sent (B)");
	allgather(&total, request, "process info", sizeof(struct coll_process_info));
	if (shape->node_count < shape->size) {
		allgather(&total, request, "segment named", sizeof(struct coll_segment_record));
		allgather(&total, request, "segment attached", sizeof(struct coll_segment_record));
	}
	if (shape->node_count > 1)
		allgather(&total, request, "addresses",
			  sizeof(struct coll_ofi_address) + COLL_LEAST_NAME_ROOM);
	print_traffic("join", &total);
	return total;
}

static uint64_t group_memory(const struct coll_shape *shape)
{
	uint64_t each = sizeof(struct coll_member_address) + sizeof(struct coll_member);
	uint64_t layout = shape->nodes ? 3 * shape->size + shape->node_count + 3 : 0;

	return sizeof(struct coll_membership) + shape->size * each + layout * sizeof(uint32_t);
}

static uint64_t network_memory(const struct request *request)
{
	if (request->shape.node_count == 1)
		return 0;
	return sizeof(struct coll_ofi) +
	       COLL_OFI_MAILBOXES * (COLL_OFI_SLOT_SIZE + sizeof(struct coll_slot)) +
	       (request->shape.size - fullest_node(request)) *
		       (sizeof(struct coll_ofi_peer) + COLL_LEAST_NAME_ROOM);
}

static uint64_t shared_memory(const struct request *request)
{
	uint32_t members = fullest_node(request);

	if (members <= 1)
		return 0;
	return sizeof(struct coll_shm) + sizeof(struct coll_segment) +
	       members * sizeof(struct coll_shm_peer) + coll_geometry_of(members).size / members;
}

/* The process info, as it came and in rank order, beside the layout. */
static uint64_t passing_memory(const struct coll_shape *shape)
{
	return sizeof(struct coll_join) +
	       shape->size * (2 * sizeof(struct coll_process_info) + sizeof(uint32_t) +
			      sizeof(struct coll_site));
}

static uint64_t print_memory(const char *name, uint64_t bytes)
{
	printf("%-40s %14" PRIu64 "\n", name, bytes);
	return bytes;
}

void simulate_join(const struct request *request)
{
	const struct coll_shape *shape = &request->shape;
	uint64_t slots = COLL_JOIN_MAILBOXES + print_steps(request).burst, kept = 0;

	printf("\n%-40s %14s\n", "memory", "(B)");
	kept += print_memory("each group", group_memory(shape));
	kept += print_memory("the caller's address set",
			     shape->size * sizeof(struct coll_set_member));
	kept += print_memory("the AV's directory", shape->size * sizeof(struct coll_contact));
	kept += print_memory("the network transport and its peers", network_memory(request));
	kept += print_memory("shared memory, once all of it is touched", shared_memory(request));
	kept += print_memory("buffers for joins' messages",
			     slots * (COLL_JOIN_SLOT_SIZE + sizeof(struct coll_slot)));
	print_memory("kept", kept);
	print_memory("peak", kept + passing_memory(shape));
}
