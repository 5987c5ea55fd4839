/* SPDX-License-Identifier: BSD-2-Clause */
/* Copies a call's arrays, and keeps its datatypes alive, since the program may free both. */
#include "persistent.h"

#include <string.h>

#include "neighbors.h"
#include "run.h"

struct coll_mpi_persistent {
	/* Ranks may start their persistent requests in different orders. */
	struct coll_mpi_lane lane;
	struct coll_mpi_call call;
	MPI_Datatype *keepers;
	size_t keeper_count;
	/* For each side its counts, displacements and datatypes; and then the keepers. */
	MPI_Count room[];
};

static void *take_room(MPI_Count **room, size_t entries)
{
	*room += entries;
	return *room - entries;
}

static void keep_array(MPI_Count **room, struct coll_mpi_array *array, size_t blocks)
{
	if (array->entries)
		array->entries =
			memcpy(take_room(room, blocks), array->entries, blocks * array->entry_size);
}

static void keep_type(struct coll_mpi_persistent *persistent, MPI_Datatype type)
{
	if (type && type != MPI_DATATYPE_NULL && !coll_mpi_type_slot(type)->size)
		PMPI_Type_contiguous(1, type, &persistent->keepers[persistent->keeper_count++]);
}

/* With no blocks it is a side that this rank does not have, whose arguments may be anything. */
static void keep_side(struct coll_mpi_persistent *persistent, MPI_Count **room,
		      struct coll_mpi_buffer *side, size_t blocks)
{
	if (!blocks)
		return;
	keep_array(room, &side->counts, blocks);
	keep_array(room, &side->displs, blocks);
	if (!side->has_types) {
		keep_type(persistent, side->type);
		return;
	}
	side->types = memcpy(take_room(room, blocks), side->types, blocks * sizeof(MPI_Datatype));
	for (size_t i = 0; i < blocks; i++) {
		if (coll_mpi_entry(side->counts, i))
			keep_type(persistent, side->types[i]);
	}
}

static void keep_call(struct coll_mpi_persistent *persistent, const struct coll_mpi_comm *comm)
{
	struct coll_mpi_call *call = &persistent->call;
	const struct shape *shape = &shapes[call->kind];
	bool is_root = comm->rank == call->root;
	size_t sent = comm->size, received = comm->size;
	MPI_Count *room = persistent->room;

	persistent->keepers = take_room(&room, 2 * (size_t) comm->width);
	if (call->of_neighbors) {
		sent = comm->topology->neighbors.destination_count;
		received = comm->topology->neighbors.source_count;
	}
	if (!takes_part(shape->sender, is_root) || call->send.base == MPI_IN_PLACE)
		sent = 0;
	if (!shape->reduces &&
	    (!takes_part(shape->receiver, is_root) || call->recv.base == MPI_IN_PLACE))
		received = 0;
	keep_side(persistent, &room, &call->send, sent);
	keep_side(persistent, &room, &call->recv, received);
}

int coll_mpi_persistent_create(struct coll_mpi_comm *comm, const struct coll_mpi_call *call,
			       struct coll_mpi_persistent **created)
{
	uint64_t number = comm->lane_count++;
	int ret = call->of_neighbors ? coll_mpi_topology_read(comm, call->comm) : MPI_SUCCESS;
	struct coll_mpi_persistent *persistent =
		ret ? NULL : malloc(sizeof(*persistent) + 8 * sizeof(MPI_Count) * comm->width);

	if (!persistent)
		return ret ?: MPI_ERR_NO_MEM;
	*persistent = (struct coll_mpi_persistent){ .lane = { .comm = comm, .number = number },
						    .call = *call };
	coll_mpi_add(&comm->references, 1);
	ret = coll_mpi_check(&persistent->lane, call);
	if (ret) {
		coll_mpi_persistent_free(persistent);
		return ret;
	}
	keep_call(persistent, comm);
	*created = persistent;
	return MPI_SUCCESS;
}

void coll_mpi_persistent_start(struct coll_mpi_persistent *persistent,
			       struct coll_mpi_request *request)
{
	int ret = coll_mpi_post(&persistent->lane, &persistent->call, request);

	if (ret)
		request->complete(request, ret == COLL_MPI_DECLINED ? MPI_ERR_OTHER : ret);
}

void coll_mpi_persistent_free(struct coll_mpi_persistent *persistent)
{
	for (size_t i = 0; i < persistent->keeper_count; i++)
		PMPI_Type_free(&persistent->keepers[i]);
	coll_mpi_lane_close(&persistent->lane);
	coll_mpi_comm_release(persistent->lane.comm);
	free(persistent);
}
