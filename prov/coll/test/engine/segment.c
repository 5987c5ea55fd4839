/* SPDX-License-Identifier: BSD-2-Clause */
/* The simulated segments, which have no memory: only who has been offered and who holds each. */
#include "transport/shm/segment.h"

#include "sim.h"

SEAM(coll_segment_create);
SEAM(coll_segment_find);
SEAM(coll_segment_get);
SEAM(coll_segment_hold);
SEAM(coll_segment_release);
SEAM(coll_segment_offer);
SEAM(coll_segments_accept);
SEAM(coll_segments_trim);
SEAM(coll_segment_id);
SEAM(coll_segment_peer);

/* One member's view of a segment. */
struct coll_segment {
	struct sim_segment *shared;
	enum {
		OUTSIDE,
		LISTED,
		OFFERED,
		ATTACHED,
		DETACHED,
	} state;
	uint32_t refs;
};

struct sim_segment {
	struct sim_segment *next;
	uint64_t id;
	/* By member, whose id is its index plus one. */
	struct coll_segment views[];
};

static struct sim_member *member_of(struct coll_transport *shm)
{
	return coll_container(shm, struct sim_transport, base)->member;
}

static bool is_member(const struct sim_segment *shared, uint64_t id)
{
	return id - 1 < sim.config.size && shared->views[id - 1].state != OUTSIDE;
}

void __wrap_coll_segment_hold(struct coll_segment *segment)
{
	sim_require(segment->state == ATTACHED, "a segment is held that is not attached");
	segment->refs++;
}

void __wrap_coll_segment_release(struct coll_segment *segment)
{
	sim_require(segment->refs--, "a segment was released twice");
}

struct coll_segment *__wrap_coll_segment_create(struct coll_transport *shm, const uint64_t *members,
						uint32_t count)
{
	struct sim_member *creator = member_of(shm);
	struct sim_segment *shared;

	if (creator->cannot_create)
		return NULL;
	shared = sim_alloc(sizeof(*shared) + sim.config.size * sizeof(*shared->views));
	*shared = (struct sim_segment){ .next = sim.segments, .id = ++sim.segment_count };
	sim.segments = shared;
	for (uint32_t i = 0; i < count; i++) {
		if (members[i] - 1 < sim.config.size &&
		    sim.members[members[i] - 1].node == creator->node)
			shared->views[members[i] - 1] = (struct coll_segment){ shared, LISTED, 0 };
	}
	shared->views[creator->index] = (struct coll_segment){ shared, ATTACHED, 1 };
	return &shared->views[creator->index];
}

struct coll_segment *__wrap_coll_segment_get(struct coll_transport *shm, uint64_t id)
{
	for (struct sim_segment *shared = sim.segments; shared; shared = shared->next) {
		struct coll_segment *own = &shared->views[member_of(shm)->index];

		if (shared->id == id && own->state == ATTACHED) {
			own->refs++;
			return own;
		}
	}
	return NULL;
}

struct coll_segment *__wrap_coll_segment_find(struct coll_transport *shm, const uint64_t *members,
					      uint32_t count)
{
	for (struct sim_segment *shared = sim.segments; shared; shared = shared->next) {
		uint32_t found = 0;

		while (found < count && is_member(shared, members[found]) &&
		       shared->views[members[found] - 1].state != DETACHED)
			found++;
		if (found == count && shared->views[member_of(shm)->index].state == ATTACHED)
			return __wrap_coll_segment_get(shm, shared->id);
	}
	return NULL;
}

bool __wrap_coll_segment_offer(struct coll_segment *segment)
{
	for (uint32_t i = 0; i < sim.config.size; i++) {
		struct coll_segment *view = &segment->shared->views[i];

		if (view->state != LISTED)
			continue;
		if (!sim_random(16))
			return false;
		view->state = OFFERED;
	}
	return true;
}

bool __wrap_coll_segments_accept(struct coll_transport *shm)
{
	struct sim_member *member = member_of(shm);

	for (struct sim_segment *shared = sim.segments; shared; shared = shared->next) {
		if (shared->views[member->index].state == OFFERED && !member->cannot_attach)
			shared->views[member->index].state = ATTACHED;
	}
	return !member->cannot_attach;
}

void __wrap_coll_segments_trim(struct coll_transport *shm)
{
	for (struct sim_segment *shared = sim.segments; shared; shared = shared->next) {
		struct coll_segment *own = &shared->views[member_of(shm)->index];

		if (own->state == ATTACHED && !own->refs && !sim_random(4))
			own->state = DETACHED;
	}
}

uint64_t __wrap_coll_segment_id(const struct coll_segment *segment)
{
	return segment->shared->id;
}

struct coll_peer *__wrap_coll_segment_peer(struct coll_segment *segment, uint64_t id)
{
	struct sim_member *member = &sim.members[segment - segment->shared->views];

	if (!is_member(segment->shared, id))
		return NULL;
	member->peers[COLL_TRANSPORT_LOCAL][id - 1].met = true;
	return &member->peers[COLL_TRANSPORT_LOCAL][id - 1].base;
}

void sim_segments_free(void)
{
	while (sim.segments) {
		struct sim_segment *shared = sim.segments;

		for (uint32_t i = 0; i < sim.config.size; i++)
			sim_require(!shared->views[i].refs, "member %u still holds a segment", i);
		sim.segments = shared->next;
		free(shared);
	}
}
