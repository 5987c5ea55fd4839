/* SPDX-License-Identifier: BSD-2-Clause */
/* Joins a communicator's groups at first use, posts their ops in order, and reads completions. */
#include "comm.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <utlist.h>

#include "endpoint.h"
#include "library.h"
#include "post.h"

#define TRIAL_KEY UINT32_MAX
#define TRIAL_SECONDS 20

struct coll_mpi_lanes coll_mpi_lanes = { .ended_tail = &coll_mpi_lanes.ended };

static const char *failure_of(const struct coll_mpi_lane *lane)
{
	return lane->failure ?: "out of memory";
}

static void break_lane(struct coll_mpi_lane *lane, const char *failure)
{
	if (lane->state != COLL_MPI_BROKEN)
		lane->failure = strdup(failure);
	lane->state = COLL_MPI_BROKEN;
}

/* MPI's error code for a broken lane. */
static int error_of(struct coll_mpi_lane *lane)
{
	char text[MPI_MAX_ERROR_STRING];

	if (lane->error)
		return lane->error;
	snprintf(text, sizeof(text), "ofi_coll: %s", failure_of(lane));
	if (PMPI_Add_error_code(MPI_ERR_OTHER, &lane->error) ||
	    PMPI_Add_error_string(lane->error, text))
		lane->error = MPI_ERR_OTHER;
	return lane->error;
}

static void fail(struct coll_mpi_request *request)
{
	coll_mpi_request_end(request, error_of(request->lane));
}

/* Returns 0, -FI_EAGAIN, or another error after which the lane is broken. */
static ssize_t post(struct coll_mpi_lane *lane, struct coll_mpi_op *op)
{
	fi_addr_t root = lane->comm->members[op->root];
	ssize_t ret = -FI_ECANCELED;

	if (lane->state == COLL_MPI_BROKEN)
		return ret;
	if (!op->refusal)
		ret = op->by_mpi ? coll_mpi_user_op_post(op, lane->address, root)
				 : coll_mpi_op_post(op, op->kind, lane->address, root);
	if (ret && ret != -FI_EAGAIN) {
		/* The others would wait for this call, or take the next one for it. */
		coll_mpi_endpoint.ops->abort(lane->group);
		break_lane(lane, op->refusal ?: coll_mpi_library.strerror((int) -ret));
	}
	return ret;
}

/* True once the queue is empty. */
static bool drain(struct coll_mpi_lane *lane)
{
	struct coll_mpi_op *op;

	while ((op = lane->queue)) {
		ssize_t ret = post(lane, op);

		if (ret == -FI_EAGAIN)
			return false;
		DL_DELETE(lane->queue, op);
		if (ret)
			fail(op->request);
	}
	return true;
}

static int join_members(struct coll_mpi_lane *lane)
{
	const struct coll_mpi_comm *comm = lane->comm;
	uint32_t key[] = { comm->key, (uint32_t) (lane - comm->lanes) };
	struct fi_av_set_attr attr = { .count = comm->size,
				       .start_addr = FI_ADDR_NOTAVAIL,
				       .end_addr = FI_ADDR_NOTAVAIL,
				       .comm_key_size = sizeof(key),
				       .comm_key = (uint8_t *) key };
	struct fid_av_set *set;
	int ret = fi_av_set(coll_mpi_endpoint.av, &attr, &set, NULL);

	if (ret)
		return ret;
	for (int rank = 0; rank < comm->size && !ret; rank++)
		ret = fi_av_set_insert(set, comm->members[rank]);
	if (!ret)
		ret = fi_join_collective(coll_mpi_endpoint.ep, FI_ADDR_NOTAVAIL, set, 0,
					 &lane->group, lane);
	fi_close(&set->fid);
	return ret;
}

static void join(struct coll_mpi_lane *lane)
{
	int ret = join_members(lane);

	if (ret) {
		break_lane(lane, coll_mpi_library.strerror(-ret));
		drain(lane);
		return;
	}
	lane->state = COLL_MPI_JOINING;
	coll_mpi_lanes.joins++;
}

void coll_mpi_lane_submit(struct coll_mpi_op *op)
{
	struct coll_mpi_lane *lane = op->request->lane;

	if (lane->state >= COLL_MPI_READY && !lane->queue) {
		ssize_t ret = post(lane, op);

		if (ret != -FI_EAGAIN) {
			if (ret)
				fail(op->request);
			return;
		}
		DL_APPEND(coll_mpi_lanes.backlogged, lane);
	}
	DL_APPEND(lane->queue, op);
	if (lane->state == COLL_MPI_UNUSED && lane->comm->has_key)
		join(lane);
}

static void read_join(void)
{
	struct fid_eq *eq = coll_mpi_endpoint.eq;
	struct fi_eq_err_entry error = { 0 };
	struct coll_mpi_lane *lane;
	struct fi_eq_entry entry;
	char text[MPI_MAX_ERROR_STRING];
	uint32_t event;
	ssize_t ret = fi_eq_read(eq, &event, &entry, sizeof(entry), 0);

	if (ret > 0 && event == FI_JOIN_COMPLETE) {
		lane = entry.context;
		lane->address = fi_mc_addr(lane->group);
		lane->state = COLL_MPI_READY;
	} else if (ret == -FI_EAVAIL && fi_eq_readerr(eq, &error, 0) > 0 && error.fid &&
		   error.fid->fclass == FI_CLASS_MC) {
		lane = error.context;
		break_lane(lane, fi_eq_strerror(eq, error.prov_errno, error.err_data, text,
						sizeof(text)));
	} else {
		return;
	}
	coll_mpi_lanes.joins--;
	if (!drain(lane))
		DL_APPEND(coll_mpi_lanes.backlogged, lane);
}

static void read_failure(void)
{
	struct fid_cq *cq = coll_mpi_endpoint.cq;
	struct fi_cq_err_entry error = { 0 };
	char text[MPI_MAX_ERROR_STRING];
	struct coll_mpi_request *request;

	if (fi_cq_readerr(cq, &error, 0) <= 0 || !(error.flags & FI_COLLECTIVE))
		return;
	request = error.op_context;
	break_lane(request->lane,
		   fi_cq_strerror(cq, error.prov_errno, error.err_data, text, sizeof(text)));
	fail(request);
}

static void retry_backlog(void)
{
	struct coll_mpi_lane *lane, *next;

	for (lane = coll_mpi_lanes.backlogged; lane; lane = next) {
		next = lane->next;
		if (drain(lane))
			DL_DELETE(coll_mpi_lanes.backlogged, lane);
	}
}

void coll_mpi_lanes_attend(bool has_failure)
{
	if (has_failure)
		read_failure();
	if (coll_mpi_lanes.joins)
		read_join();
	if (coll_mpi_lanes.backlogged)
		retry_backlog();
}

struct coll_mpi_comm *coll_mpi_comm_open(int rank, int size, const int *world_ranks)
{
	struct coll_mpi_comm *comm = calloc(1, sizeof(*comm) + size * sizeof(*comm->members));

	if (!comm)
		return NULL;
	comm->rank = rank;
	comm->size = size;
	comm->references = 1;
	for (int i = 0; i < COLL_MPI_LANES; i++)
		comm->lanes[i].comm = comm;
	for (int i = 0; i < size; i++)
		comm->members[i] = coll_mpi_endpoint.world[world_ranks ? world_ranks[i] : i];
	return comm;
}

void coll_mpi_comm_set_key(struct coll_mpi_comm *comm, uint32_t key)
{
	coll_mpi_lock();
	comm->key = key;
	comm->has_key = true;
	for (int i = 0; i < COLL_MPI_LANES; i++)
		if (comm->lanes[i].queue)
			join(&comm->lanes[i]);
	coll_mpi_unlock();
}

const char *coll_mpi_comm_try_join(struct coll_mpi_comm *comm)
{
	struct coll_mpi_lane *lane = &comm->lanes[COLL_MPI_BLOCKING];
	struct timespec start, now;

	/* MPI has not started yet, so no other thread can be here. */
	comm->key = TRIAL_KEY;
	join(lane);
	clock_gettime(CLOCK_MONOTONIC, &start);
	while (lane->state == COLL_MPI_JOINING) {
		coll_mpi_lanes_poll();
		coll_mpi_endpoint.host.progress();
		clock_gettime(CLOCK_MONOTONIC, &now);
		if (now.tv_sec - start.tv_sec > TRIAL_SECONDS)
			return "the other ranks do not answer";
	}
	return lane->state == COLL_MPI_READY ? NULL : failure_of(lane);
}

void coll_mpi_comm_destroy(struct coll_mpi_comm *comm)
{
	for (int i = 0; i < COLL_MPI_LANES; i++) {
		struct coll_mpi_lane *lane = &comm->lanes[i];

		coll_mpi_lanes.joins -= lane->state == COLL_MPI_JOINING;
		if (lane->group)
			fi_close(&lane->group->fid);
		free(lane->failure);
		free(lane->arrays);
	}
	free(comm);
}

bool coll_mpi_comm_close(struct coll_mpi_comm *comm)
{
	bool settled;

	coll_mpi_lock();
	settled = comm->references == 1;
	for (int i = 0; i < COLL_MPI_LANES; i++)
		settled &= comm->lanes[i].state != COLL_MPI_BROKEN;
	coll_mpi_comm_release(comm);
	coll_mpi_unlock();
	return settled;
}
