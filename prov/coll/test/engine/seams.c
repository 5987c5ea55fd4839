/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Where the provider meets the simulation. The linker routes each of these calls here, by a --wrap
 * in Makefile.include: the transports, the clock, the cores, the size of windows, and allocations.
 */
#include "algo/select.h"
#include "sim.h"
#include "topo/cpus.h"
#include "transport/shm/shm.h"

/* Reading the clock takes time, so that a call that waits for a deadline reaches it. */
#define CLOCK_READ_NS 100

SEAM(coll_shm_open);
SEAM(coll_shm_id);
SEAM(coll_shm_has_ended);
SEAM(coll_shm_set_oversubscribed);
SEAM(coll_cpus_read_affinity);
SEAM(coll_choose_window);
SEAM(clock_gettime);
SEAM(malloc);
SEAM(calloc);
SEAM(realloc);
SEAM(posix_memalign);

static struct sim_member *member_of(struct coll_transport *transport)
{
	return coll_container(transport, struct sim_transport, base)->member;
}

int __wrap_coll_shm_open(bool may_sleep, struct coll_transport_user *user, struct coll_pool *pool,
			 struct coll_transport **transport)
{
	struct sim_member *member = coll_container(user, struct sim_member, ctx.engine.user);

	*transport = &member->transports[COLL_TRANSPORT_LOCAL].base;
	return 0;
}

uint64_t __wrap_coll_shm_id(struct coll_transport *transport)
{
	return member_of(transport)->index + 1;
}

bool __wrap_coll_shm_has_ended(struct coll_transport *transport, uint64_t id)
{
	return id - 1 < sim.config.size && sim.members[id - 1].dead;
}

void __wrap_coll_shm_set_oversubscribed(struct coll_transport *transport)
{
}

void __wrap_coll_cpus_read_affinity(struct coll_cpus *cpus)
{
	memset(cpus->affinity, sim.config.oversubscribed ? 0 : 0xff, sizeof(cpus->affinity));
	cpus->affinity[0] |= 1;
}

/* Tiny windows let small buffers take the paths of huge ones. */
void __wrap_coll_choose_window(const struct coll_shape *shape, const struct coll_call *call,
			       struct coll_choice *choice)
{
	size_t window = sim.config.window;

	__real_coll_choose_window(shape, call, choice);
	if (!window)
		return;
	if (choice->window <= window) {
		if (choice->one_window)
			choice->max_count = MIN(choice->max_count, window);
		return;
	}
	if (choice->one_window)
		choice->min_count = MAX(choice->min_count, window + 1);
	choice->window = window;
	choice->one_window = false;
	choice->depth = sim.config.depth ?: 1;
	choice->split = !coll_kind_is(call->kind, COLL_KIND_VECTOR);
}

int __wrap_clock_gettime(clockid_t clock, struct timespec *now)
{
	sim.now_ns += CLOCK_READ_NS;
	now->tv_sec = (time_t) (sim.now_ns / (1000 * SIM_MS));
	now->tv_nsec = (long) (sim.now_ns % (1000 * SIM_MS));
	return 0;
}

static bool may_allocate(void)
{
	return ++sim.allocations != sim.failing_allocation;
}

void *__wrap_malloc(size_t size)
{
	return may_allocate() ? __real_malloc(size) : NULL;
}

void *__wrap_calloc(size_t count, size_t size)
{
	return may_allocate() ? __real_calloc(count, size) : NULL;
}

void *__wrap_realloc(void *old, size_t size)
{
	return may_allocate() ? __real_realloc(old, size) : NULL;
}

int __wrap_posix_memalign(void **block, size_t alignment, size_t size)
{
	return may_allocate() ? __real_posix_memalign(block, alignment, size) : ENOMEM;
}

void *sim_alloc(size_t size)
{
	void *block = __real_malloc(size);

	sim_require(block, "out of memory");
	return memset(block, 0, size);
}

typeof(coll_locality_read) __wrap_coll_locality_read;

/* Sockets of 6 members, in caches of 2. */
struct coll_locality __wrap_coll_locality_read(const struct coll_cpus *cpus, uint32_t rank_on_node)
{
	return (struct coll_locality){ 1 + rank_on_node / 6, 1, 1 + rank_on_node / 2 };
}
