/* SPDX-License-Identifier: BSD-2-Clause */
/* A persistent request has a communicator of its own, so ranks may start several in any order. */
#include <stdlib.h>

#include "algo/kinds.h"
#include "library/call.h"
#include "library/error.h"
#include "library/instance.h"
#include "library/progress.h"

/* A call, with copies of all that it points to. */
struct coll_persistent {
	struct ofi_coll_comm *comm;
	struct ofi_coll_call call;
	struct ofi_coll_neighbors neighbors;
	struct ofi_coll_packer packers[2];
	bool owns_op;
	size_t arrays[];
};

static const void *keep(char **room, const void *array, size_t size)
{
	const void *copy = array ? memcpy(*room, array, size) : NULL;

	*room += size;
	return copy;
}

static void keep_buffer(char **room, struct ofi_coll_buffer *buffer, struct ofi_coll_packer *packer,
			size_t blocks)
{
	buffer->counts = keep(room, buffer->counts, blocks * sizeof(size_t));
	buffer->offsets = keep(room, buffer->offsets, blocks * sizeof(size_t));
	if (buffer->packer) {
		*packer = *buffer->packer;
		buffer->packer = packer;
	}
}

static struct coll_persistent *copy_call(const struct ofi_coll_call *call, size_t size)
{
	struct ofi_coll_neighbors neighbors = { 0 };
	struct coll_persistent *copy;
	size_t inputs = 0, results = 0;
	char *room;

	if (call->kind == OFI_COLL_EXCHANGE) {
		neighbors = *call->neighbors;
		inputs = neighbors.destination_count;
		results = neighbors.source_count;
	} else if (coll_kind_is((enum fi_coll_kind) call->kind, COLL_KIND_RAGGED)) {
		inputs = results = size;
	}
	copy = malloc(sizeof(*copy) + (inputs + results) * (2 * sizeof(size_t) + sizeof(int)));
	if (!copy)
		return NULL;
	*copy = (struct coll_persistent){ .call = *call, .neighbors = neighbors };
	room = (char *) copy->arrays;
	keep_buffer(&room, &copy->call.input, &copy->packers[0], inputs);
	keep_buffer(&room, &copy->call.result, &copy->packers[1], results);
	copy->neighbors.destinations = keep(&room, neighbors.destinations, inputs * sizeof(int));
	copy->neighbors.sources = keep(&room, neighbors.sources, results * sizeof(int));
	copy->call.neighbors = &copy->neighbors;
	return copy;
}

/* The caller may free its operation, whose number would then be another's. */
static int keep_op(struct coll_persistent *copy, struct coll_user_ops *table)
{
	const struct coll_user_op *user_op = coll_user_op_find(table, copy->call.op);
	struct coll_user_op same;
	enum fi_op op;
	int ret;

	if (!user_op)
		return 0;
	same = *user_op;
	ret = coll_user_op_create(table, &same, &op);
	copy->owns_op = !ret;
	if (!ret)
		copy->call.op = (enum ofi_coll_op) op;
	return ret;
}

static bool can_be_copied(const struct ofi_coll_call *call)
{
	if (call->kind != OFI_COLL_EXCHANGE)
		return call->kind < OFI_COLL_EXCHANGE;
	return call->neighbors && call->neighbors->destination_count >= 0 &&
	       call->neighbors->source_count >= 0;
}

int ofi_coll_prepare(struct ofi_coll_comm *comm, const struct ofi_coll_call *call,
		     struct ofi_coll_request **handle)
{
	struct ofi_coll_request *request;
	struct coll_persistent *copy;
	uint64_t name;
	int ret;

	if (!comm || !call || !handle || !can_be_copied(call))
		return coll_error_set(EINVAL,
				      "prepare: a pointer is NULL, or the call is not valid");
	request = malloc(sizeof(*request));
	copy = copy_call(call, ofi_coll_size(comm));
	coll_library_enter(comm->library);
	name = coll_subset_name(COLL_FOR_PERSISTENT, comm->persistent_count++);
	ret = request && copy ? coll_comm_subset(comm, NULL, 0, name, &copy->comm) : -FI_ENOMEM;
	if (!ret) {
		coll_comm_make_dependent(copy->comm, comm);
		ret = keep_op(copy, &comm->library->ctx.engine.schedules.user_ops);
		if (ret)
			coll_comm_destroy(copy->comm);
	}
	coll_library_unlock(comm->library);
	*handle = ret ? NULL : request;
	if (ret) {
		free(request);
		free(copy);
		return coll_error_from_core(ret);
	}
	*request = (struct ofi_coll_request){ .library = comm->library,
					      .done = 1,
					      .persistent = copy };
	return 0;
}

int ofi_coll_start(struct ofi_coll_request *request)
{
	int ret;

	if (!request || !request->persistent ||
	    !__atomic_load_n(&request->done, __ATOMIC_ACQUIRE) || request->error)
		return coll_error_set(
			EINVAL, "start: the request is not persistent, or has not been waited for");
	coll_library_enter(request->library);
	ret = coll_call_start(request->persistent->comm, &request->persistent->call, request);
	if (ret)
		request->done = 1;
	coll_library_leave(request->library);
	return ret;
}

int ofi_coll_request_free(struct ofi_coll_request **handle)
{
	struct ofi_coll_request *request = handle ? *handle : NULL;

	if (!request || !request->persistent)
		return coll_error_set(EINVAL, "request_free: the request is not persistent");
	if (request->persistent->owns_op)
		ofi_coll_op_free(request->persistent->comm, request->persistent->call.op);
	ofi_coll_free(request->persistent->comm);
	if (request->error)
		free(request->error_text);
	free(request->persistent);
	free(request);
	*handle = NULL;
	return 0;
}
