/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads topologies, and lays out a block for each neighbour. */
#include "neighbors.h"

#include <sys/param.h>

#include "post.h"
#include "prepare.h"

static void count_neighbors(MPI_Comm handle, int kind, int rank, int *sources, int *destinations)
{
	int weighted;

	if (kind == MPI_DIST_GRAPH) {
		PMPI_Dist_graph_neighbors_count(handle, sources, destinations, &weighted);
		return;
	}
	if (kind == MPI_CART)
		PMPI_Cartdim_get(handle, sources);
	else
		PMPI_Graph_neighbors_count(handle, rank, sources);
	*destinations = *sources *= kind == MPI_CART ? 2 : 1;
}

/*
 * Both neighbours in a dimension may be one rank, and what is sent up is what it receives from
 * below. Blocks between two ranks match in order, so the upper is sent first.
 */
static void list_cartesian(MPI_Comm handle, int count, int *sources, int *destinations)
{
	for (int i = 0; i < count; i += 2)
		PMPI_Cart_shift(handle, i / 2, 1, &sources[i], &sources[i + 1]);
	for (int i = 0; i < count; i++)
		destinations[i ^ 1] = sources[i];
}

int coll_mpi_topology_read(struct coll_mpi_comm *comm, MPI_Comm handle)
{
	struct coll_mpi_topology *topology;
	int kind = MPI_UNDEFINED, in, out, *sources, *destinations;

	if (comm->topology)
		return MPI_SUCCESS;
	if (PMPI_Topo_test(handle, &kind) || kind == MPI_UNDEFINED)
		return COLL_MPI_DECLINED;
	count_neighbors(handle, kind, comm->rank, &in, &out);
	/* The second half takes the weights. */
	topology = calloc(1, sizeof(*topology) + 2 * ((size_t) in + out + 1) * sizeof(int));
	if (!topology)
		return MPI_ERR_NO_MEM;
	sources = topology->ranks;
	destinations = sources + in;
	if (kind == MPI_DIST_GRAPH)
		PMPI_Dist_graph_neighbors(handle, in, sources, destinations + out, out,
					  destinations, destinations + out + in);
	else if (kind == MPI_CART)
		list_cartesian(handle, in, sources, destinations);
	else
		PMPI_Graph_neighbors(handle, comm->rank, in, destinations = sources);
	topology->neighbors = (struct ofi_coll_neighbors){ destinations, sources, out, in, 0 };
	topology->is_cartesian = kind == MPI_CART;
	comm->topology = topology;
	comm->width = MAX(comm->size, MAX(in, out));
	free(comm->arrays);
	comm->arrays = NULL;
	return MPI_SUCCESS;
}

/* Gives the library a count and an offset for each block, in the order of the list of ranks. */
static struct ofi_coll_buffer list_blocks(const struct coll_mpi_side *side, size_t *arrays,
					  int count, bool all_the_same, bool swaps)
{
	struct ofi_coll_buffer buffer = coll_mpi_buffer_of(side);

	for (int i = 0; i < count; i++) {
		size_t block = all_the_same ? 0 : i ^ swaps;

		arrays[i] = coll_mpi_side_count(side, block);
		arrays[count + i] = side->counts ? side->offsets[block] : block * side->block;
	}
	buffer.counts = arrays;
	buffer.offsets = arrays + count;
	return buffer;
}

bool coll_mpi_neighbors_prepare(struct coll_mpi_op *op, const struct coll_mpi_call *call,
				const struct coll_mpi_comm *comm)
{
	const struct ofi_coll_neighbors *neighbors = &comm->topology->neighbors;
	const struct shape *shape = &shapes[call->kind];
	size_t side_room = COLL_MPI_SIDE_ARRAYS * (size_t) comm->width,
	       *lists = op->arrays + 2 * side_room;
	int out = neighbors->destination_count, in = neighbors->source_count;

	coll_mpi_op_clear(op, call);
	if (call->send.base == MPI_IN_PLACE)
		return false;
	/* A buffer whose blocks are all for MPI_PROC_NULL may be NULL, and only the library can
	 * tell. */
	if (out && !describe(false, &op->send, &call->send, shape->send, out, op->arrays) &&
	    !op->send.bytes)
		return false;
	if (in &&
	    !describe(false, &op->recv, &call->recv, shape->recv, in, op->arrays + side_room) &&
	    !op->recv.bytes)
		return false;
	op->kind = OFI_COLL_EXCHANGE;
	stage(op, false, true, false);
	op->exchange = (struct ofi_coll_call){
		.kind = OFI_COLL_EXCHANGE,
		.datatype = OFI_COLL_UINT8,
		.input = list_blocks(&op->send, lists, out, shape->send == OWN,
				     comm->topology->is_cartesian),
		.result = list_blocks(&op->recv, lists + 2 * (size_t) out, in, false, false),
		.neighbors = neighbors
	};
	return true;
}
