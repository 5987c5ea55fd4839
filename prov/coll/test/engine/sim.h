/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A simulated job: every member's real context, joins and engine in one process, over simulated
 * transports, a simulated bootstrap network and a simulated clock. A seed decides every delay, so a
 * run repeats exactly. There is one job at a time.
 */
#ifndef COLL_TEST_SIM_H
#define COLL_TEST_SIM_H

#include "engine/engine.h"
#include "engine/post.h"
#include "engine/request.h"
#include "group/context.h"

#define SIM_MS ((uint64_t) 1000000)
/* A join's longest message: small enough that a round of records takes several. */
#define SIM_JOIN_MAX 384

/* Within a node, peers pull. Between nodes, a long message needs a CTS and travels whole. */
struct sim_config {
	uint64_t seed;
	uint32_t size;
	/* Member i is on node i / per_node, or if `interleaved` on node i % nodes. 0 means 1. */
	uint32_t per_node;
	bool interleaved, oversubscribed;
	/* The length of a piece, and half the eager limit. 0 means 128 bytes. */
	size_t piece;
	/* If set, these replace the provider's own: the window in elements, and credit in bytes. */
	size_t window;
	uint32_t depth, credit;
	uint32_t timeout_ms;
	/* Results of calls whose buffers are larger go past the cache. 0 for none. */
	size_t stream_results_above;
	/* Otherwise half of the members offer all that they do not put, for their peers to pull. */
	bool no_pulls;
	/* Members with nothing pending make progress too. Otherwise no peer can count on that. */
	bool idle_members_poll;
};

enum sim_packet_kind {
	/* For a transport: a header and data as frame.h has them, or data for a cookie. */
	SIM_FRAME,
	SIM_DIRECT,
	/* For the bootstrap network: a join's message, and the completion of its send. */
	SIM_JOIN,
	SIM_SENT,
};

struct sim_packet {
	struct coll_list entry;
	enum sim_packet_kind kind;
	struct sim_member *from, *to;
	enum coll_transport_kind transport;
	uint64_t due_ns, tag, cq_data;
	/* Exactly `len` bytes, so that a sanitizer sees any read past them. */
	char *data;
	size_t len;
	struct coll_hdr hdr; /* as it was sent */
	struct coll_send_id id;
};

struct sim_peer {
	struct coll_peer base;
	struct sim_member *member;
	/* A join has given it to a group. */
	bool met;
	/* Of our offers to it; and that we may never pull from it. */
	uint64_t generation;
	bool forbids_pulls;
};

struct sim_transport {
	struct coll_transport base;
	struct sim_member *member;
	struct coll_list inbox, notices;
	/* Transfers: sends in progress, and receives with a cookie. */
	struct coll_list sends, grants;
	uint64_t last_cookie;
};

struct sim_member {
	struct coll_context ctx;
	struct coll_directory directory;
	uint32_t index, node;
	bool dead;
	/* What goes wrong with its shared memory. */
	bool cannot_create, cannot_attach;
	enum fi_op ordered_op;
	struct sim_transport transports[COLL_TRANSPORT_KINDS];
	/* For each kind of transport, a peer for each member. */
	struct sim_peer *peers[COLL_TRANSPORT_KINDS];

	/* What is on its way to it on the bootstrap network. */
	struct coll_list inbox;
};

/* One member's side of a group. */
struct sim_group {
	struct coll_membership base;
	struct sim_member *member;
	bool join_ended;
	uint32_t posted, succeeded, failed;
	/* Of its join, or of its first collective that failed. */
	struct coll_fault fault;
};

struct sim {
	struct sim_config config;
	struct sim_member *members;
	uint64_t now_ns, random, events, last_event_ns;
	/* Sees each frame and join message as it leaves. It may change it, or drop it by false. */
	bool (*tamper)(struct sim_packet *packet);
	/* Data may have been changed on its way, so results are not compared. */
	bool unchecked;

	struct sim_segment *segments;
	uint64_t bytes_between_nodes, pulls, resumed_sends, segment_count;
	uint64_t messages[COLL_MSG_ALIVE + 1];
	/* The provider's allocations, and which of them fails, counting from 1. */
	uint64_t allocations, failing_allocation;
};

extern struct sim sim;

/* sim.c. Ends the process, with the seed and a message, unless the condition holds. */
#define sim_require(condition, ...) ((condition) ? (void) 0 : sim_fail(__VA_ARGS__))
void sim_fail(const char *format, ...) __attribute__((noreturn, format(printf, 1, 2)));
uint32_t sim_random(uint32_t bound);

void sim_open(struct sim_config config);
/* Closes the groups that are still open, too. */
void sim_close(void);
/* Gives most members a turn. Returns how long it is since anything happened, in ns. */
uint64_t sim_step(void);
/* A step, in a job that must not have come to a halt. */
void sim_advance(void);
/* Runs until no living member has anything pending. */
void sim_finish(void);
/* Runs until nothing happens any more. */
void sim_settle(void);

/* Starts a join of these members, or if NULL of the first `size`. NULL if the call is refused. */
struct sim_group *sim_join(struct sim_member *member, const uint32_t *members, uint32_t size,
			   bool reproducible);
struct sim_group *sim_shrink(struct sim_group *parent);
struct sim_group *sim_duplicate(struct sim_group *parent);
struct sim_group *sim_split(struct sim_group *parent, int32_t color, int32_t key);
/* Starts a join of the whole job. */
struct sim_group *sim_join_world(struct sim_member *member);
/* Joins the whole job, and gives each member's group in an array that the job owns. */
struct sim_group **sim_world(void);
/* Whether it has a ledger that it may not forget. */
bool sim_needs_ledger(const struct sim_member *member);
void sim_leave(struct sim_group *group);

/* packet.c */
struct sim_packet *sim_packet(enum sim_packet_kind kind, struct sim_member *from,
			      struct sim_member *to, const void *data, size_t len);
struct sim_packet *sim_packet_copy(const struct sim_packet *packet);
void sim_packet_resize(struct sim_packet *packet, size_t len);
void sim_packet_free(struct sim_packet *packet);
/* Puts it on its way, past `tamper`; and the same with no tampering. */
void sim_packet_send(struct sim_packet *packet);
void sim_packet_inject(struct sim_packet *packet);
/* The next packet that has arrived, or NULL. */
struct sim_packet *sim_packet_take(struct coll_list *inbox);
void sim_packets_drop(struct coll_list *packets);

/* transport.c */
void sim_transport_init(struct sim_member *member, enum coll_transport_kind kind);

/* segment.c. Requires that nobody holds any. */
void sim_segments_free(void);

/* lower.c. Members hold one another at different addresses. */
void sim_lower_init(struct sim_member *member);
void sim_lower_drain(struct sim_member *member);
fi_addr_t sim_addr(const struct sim_member *holder, uint32_t index);

/* Declares a function that the linker routes to its __wrap_ form. Makefile.include lists each. */
#define SEAM(name) extern typeof(name) __real_##name, __wrap_##name

/* seams.c. Zeroed memory that is neither counted nor made to fail. */
void *sim_alloc(size_t size);

/* call.c */
void sim_complete(struct coll_engine *engine, void *context, bool wants_completion,
		  const struct coll_error *error);

/* A collective as all its members call it. Its data is a function of the seed. */
struct sim_call {
	enum fi_coll_kind kind;
	/* Where blocks vary, the most that one holds. */
	size_t count;
	uint32_t root, seed;
	enum sim_operation {
		SIM_SUM,
		SIM_MAX,
		/* It does not commute, and its elements of 12 bytes straddle pieces. */
		SIM_ORDERED,
	} operation;
	/* Bit rank % 32 says whether that member works in place, where it can. */
	uint32_t in_place;
};

void sim_compose(const void *in, void *inout, size_t count, void *context);
struct sim_call sim_random_call(uint32_t size, size_t max_count);
/* Posts this member's share. Its success is checked against the serial reference. */
int sim_post(struct sim_group *group, const struct sim_call *call);
/* Posts it on each of a group's members, with a random head start for some. */
void sim_post_all(struct sim_group **groups, const struct sim_call *call);
/* Finishes, and requires that all that the members have posted succeeded. */
void sim_finish_well(struct sim_group **groups);

#endif
