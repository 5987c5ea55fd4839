/* SPDX-License-Identifier: BSD-2-Clause */
/* Opens a communicator's lanes at first use, and turns their failures into MPI's codes. */
#include "comm.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include <utlist.h>

/* Never held across a call into MPI, or one that could run a callback. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct coll_mpi_lane *open_lanes;

struct coll_mpi_comm *coll_mpi_comm_open(int rank, int size, const int *world_ranks, uint64_t name)
{
	bool is_world = size == coll_mpi_job.shell.size;
	struct coll_mpi_comm *comm;

	for (int i = 0; is_world && world_ranks && i < size; i++)
		is_world = world_ranks[i] == i;
	comm = malloc(sizeof(*comm) + (is_world ? 0 : size * sizeof(int)));
	if (!comm)
		return NULL;
	*comm = (struct coll_mpi_comm){ .rank = rank,
					.size = size,
					.references = 1,
					.name = name,
					.lane_count = COLL_MPI_LANES,
					.width = size,
					.is_world = is_world };
	for (int i = 0; i < COLL_MPI_LANES; i++)
		comm->lanes[i] = (struct coll_mpi_lane){ .comm = comm, .number = i };
	for (int i = 0; !is_world && world_ranks && i < size; i++)
		comm->world_ranks[i] = world_ranks[i];
	return comm;
}

void coll_mpi_comm_release(struct coll_mpi_comm *comm)
{
	if (coll_mpi_add(&comm->references, -1))
		return;
	for (int i = 0; i < COLL_MPI_LANES; i++)
		coll_mpi_lane_close(&comm->lanes[i]);
	free(comm->topology);
	free(comm->arrays);
	free(comm);
}

static struct coll_mpi_lane *next_to_revoke(const struct coll_mpi_comm *comm)
{
	struct coll_mpi_lane *lane;

	pthread_mutex_lock(&lock);
	for (lane = open_lanes; lane && (lane->comm != comm || lane->is_revoked);)
		lane = lane->next;
	if (lane)
		lane->is_revoked = true;
	pthread_mutex_unlock(&lock);
	return lane;
}

void coll_mpi_comm_revoke(struct coll_mpi_comm *comm)
{
	for (int i = 0; i < COLL_MPI_LANES; i++)
		coll_mpi_lane_open(&comm->lanes[i]);
	for (struct coll_mpi_lane *lane; (lane = next_to_revoke(comm));)
		ofi_coll_abort(lane->group);
}

static int code_for(struct coll_mpi_lane *lane, int class, const char *reason)
{
	char text[MPI_MAX_ERROR_STRING];
	int code;

	if (lane->error)
		return lane->error;
	snprintf(text, sizeof(text), "ofi_coll: %s", reason);
	/* Programs compare the code itself with the classes of fault tolerance. */
	if (class != MPI_ERR_OTHER || PMPI_Add_error_code(class, &code) ||
	    PMPI_Add_error_string(code, text))
		code = class;
	lane->error = code;
	return code;
}

int coll_mpi_lane_error(struct coll_mpi_lane *lane, int error)
{
	const struct coll_mpi_shell *shell = &coll_mpi_job.shell;
	int class = error == -ECONNRESET  ? shell->proc_failed
		    : error == -ECANCELED ? shell->revoked
					  : 0;

	return code_for(lane, class ?: MPI_ERR_OTHER, ofi_coll_error());
}

int coll_mpi_lane_refuse(struct coll_mpi_lane *lane, const char *reason)
{
	int code = code_for(lane, MPI_ERR_OTHER, reason);

	ofi_coll_abort(lane->group);
	return code;
}

int coll_mpi_lane_open(struct coll_mpi_lane *lane)
{
	const struct coll_mpi_comm *comm = lane->comm;
	struct ofi_coll_comm *group = lane->group;
	int ret = 0;

	if (group || !coll_mpi_job.world)
		return group ? MPI_SUCCESS : COLL_MPI_DECLINED;
	pthread_mutex_lock(&lock);
	if (!lane->group) {
		ret = ofi_coll_subset(coll_mpi_job.world, comm->is_world ? NULL : comm->world_ranks,
				      comm->size, coll_mpi_name(comm->name, lane->number), &group);
		if (!ret)
			DL_APPEND(open_lanes, lane);
		lane->group = group;
	}
	pthread_mutex_unlock(&lock);
	return ret ? coll_mpi_lane_error(lane, ret) : MPI_SUCCESS;
}

void coll_mpi_lane_close(struct coll_mpi_lane *lane)
{
	struct ofi_coll_comm *group = lane->group;

	if (!group)
		return;
	pthread_mutex_lock(&lock);
	DL_DELETE(open_lanes, lane);
	lane->group = NULL;
	pthread_mutex_unlock(&lock);
	ofi_coll_free(group);
}

void coll_mpi_lanes_close_all(void)
{
	while (open_lanes)
		coll_mpi_lane_close(open_lanes);
}
