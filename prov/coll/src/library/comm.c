/* SPDX-License-Identifier: BSD-2-Clause */
/* The calls that make, describe and end communicators. */
#include <sched.h>

#include "engine/engine.h"
#include "engine/failure.h"
#include "group/context.h"
#include "group/shrink.h"
#include "group/split.h"
#include "library/error.h"
#include "library/instance.h"
#include "library/progress.h"

/* How long the last communicator waits for word of its end to leave. */
#define LINGER_MS 400

static int refuse_null(const char *call)
{
	return coll_error_set(EINVAL, "%s: a pointer is NULL", call);
}

int ofi_coll_rank(const struct ofi_coll_comm *comm)
{
	return comm ? (int) coll_group_rank(&comm->membership.group) : refuse_null("rank");
}

int ofi_coll_size(const struct ofi_coll_comm *comm)
{
	return comm ? (int) coll_group_size(&comm->membership.group) : refuse_null("size");
}

const char *ofi_coll_network(const struct ofi_coll_comm *comm)
{
	if (!comm || !comm->library->ctx.engine.transports[COLL_TRANSPORT_REMOTE])
		return "none";
	return comm->library->uses_host ? "host" : comm->library->provider;
}

/* A split waits for room among the parent's calls. */
static struct coll_membership *enter_to_derive(struct ofi_coll_comm *parent,
					       struct ofi_coll_comm **child)
{
	coll_library_enter(parent->library);
	while (parent->membership.group.outstanding >= COLL_MAX_OUTSTANDING) {
		coll_library_leave(parent->library);
		coll_library_poll(parent->library);
		coll_library_enter(parent->library);
	}
	*child = coll_comm_create(parent->library);
	return *child ? &(*child)->membership : NULL;
}

int ofi_coll_duplicate(struct ofi_coll_comm *comm, struct ofi_coll_comm **copy)
{
	struct ofi_coll_comm *child;
	int ret;

	if (!comm || !copy)
		return refuse_null("duplicate");
	ret = coll_duplicate(enter_to_derive(comm, &child), &comm->membership);
	return coll_comm_await(comm->library, child, ret, copy);
}

int ofi_coll_split(struct ofi_coll_comm *comm, int color, int key, struct ofi_coll_comm **part)
{
	struct ofi_coll_comm *child;
	int ret;

	if (!comm || !part)
		return refuse_null("split");
	if (color < OFI_COLL_NO_COLOR)
		return coll_error_set(EINVAL, "split: the color is %d", color);
	ret = coll_split(enter_to_derive(comm, &child), &comm->membership, color, key);
	ret = coll_comm_await(comm->library, child, ret, part);
	if (color == OFI_COLL_NO_COLOR) {
		ofi_coll_free(*part);
		*part = NULL;
	}
	return ret;
}

int ofi_coll_subset(struct ofi_coll_comm *comm, const int *ranks, int count, uint64_t name,
		    struct ofi_coll_comm **subset)
{
	int ret;

	if (!comm || !subset)
		return refuse_null("subset");
	if (ranks && count < 1)
		return coll_error_set(EINVAL, "subset: it has no ranks");
	for (int i = 0; ranks && i < count; i++) {
		if (ranks[i] < 0 || ranks[i] >= ofi_coll_size(comm))
			return coll_error_set(EINVAL, "subset: there is no rank %d", ranks[i]);
	}
	coll_library_enter(comm->library);
	ret = coll_comm_subset(comm, ranks, count, coll_subset_name(COLL_FOR_CALLER, name), subset);
	coll_library_unlock(comm->library);
	return ret ? coll_error_from_core(ret) : 0;
}

int ofi_coll_shrink(struct ofi_coll_comm *comm, struct ofi_coll_comm **survivors)
{
	struct ofi_coll_comm *child;
	int ret;

	if (!comm || !survivors)
		return refuse_null("shrink");
	coll_library_enter(comm->library);
	child = coll_comm_create(comm->library);
	ret = child ? coll_shrink(&child->membership, &comm->membership) : -FI_ENOMEM;
	return coll_comm_await(comm->library, child, ret, survivors);
}

int ofi_coll_failed_ranks(struct ofi_coll_comm *comm, int *ranks, int *count)
{
	int room, found = 0;

	if (!comm || !count || (!ranks && *count > 0))
		return refuse_null("failed_ranks");
	room = *count;
	coll_library_enter(comm->library);
	for (int rank = 0; rank < ofi_coll_size(comm); rank++) {
		if (comm->membership.group.members[rank].failed && found++ < room)
			ranks[found - 1] = rank;
	}
	coll_library_leave(comm->library);
	*count = found;
	return found > room ? coll_error_set(ENOSPC, "failed_ranks: %d do not fit", found) : 0;
}

int ofi_coll_set_timeout(struct ofi_coll_comm *comm, uint32_t milliseconds)
{
	if (!comm)
		return refuse_null("set_timeout");
	coll_library_enter(comm->library);
	comm->membership.group.timeout_ms = milliseconds;
	coll_library_leave(comm->library);
	return 0;
}

int ofi_coll_abort(struct ofi_coll_comm *comm)
{
	if (!comm)
		return refuse_null("abort");
	coll_library_enter(comm->library);
	coll_group_request_abort(&comm->membership.group);
	coll_engine_sweep(&comm->library->ctx.engine);
	coll_library_leave(comm->library);
	return 0;
}

void ofi_coll_free(struct ofi_coll_comm *comm)
{
	struct coll_library *library;
	bool is_last;

	if (!comm)
		return;
	library = comm->library;
	coll_library_enter(library);
	while (comm->membership.group.is_computing) {
		coll_library_unlock(library);
		sched_yield();
		coll_library_enter(library);
	}
	coll_comm_destroy(comm);
	is_last = !library->comm_count;
	if (is_last && !library->ctx.engine.forked) {
		coll_engine_sweep(&library->ctx.engine);
		coll_library_linger(library, LINGER_MS);
	}
	coll_library_leave(library);
	if (is_last)
		coll_library_close(library);
}
