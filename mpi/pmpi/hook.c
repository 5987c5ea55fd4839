/* SPDX-License-Identifier: BSD-2-Clause */
/* MPICH has asynchronous tasks for this, and Open MPI a list of callbacks. */
#include "hook.h"

#include <dlfcn.h>
#include <stddef.h>

#include "core/run.h"
#include "intercept.h"

MPI_Comm coll_pmpi_private = MPI_COMM_NULL;

static bool hooked;

bool coll_pmpi_hooked(void)
{
	return hooked;
}

#if defined(MPICH_NUMVERSION) && MPICH_NUMVERSION >= 40300000

static bool finalizing;
/* MPICH does not let its progress engine be entered again. */
static _Thread_local bool in_hook;

static int poll_until_finalize(MPIX_Async_thing thing)
{
	if (finalizing)
		return MPIX_ASYNC_DONE;
	in_hook = true;
	coll_mpi_progress();
	in_hook = false;
	return MPIX_ASYNC_NOPROGRESS;
}

/* MPICH waits for the hook to end before it runs the attribute callbacks, ours among them. */
COLL_MPI_EXPORT int MPI_Finalize(void)
{
	finalizing = true;
	return COLL_PMPI_REAL(MPI_Finalize)();
}
COLL_PMPI_ALWAYS(MPI_Finalize);

void coll_pmpi_hook_start(void)
{
	hooked = !PMPIX_Async_start(poll_until_finalize, NULL, MPIX_STREAM_NULL);
}

void coll_pmpi_hook_stop(void)
{
	hooked = false;
}

/* A probe would not do: on a communicator of one rank it makes no progress. */
void coll_pmpi_drive_mpi(void)
{
	if (in_hook)
		return;
	PMPIX_Stream_progress(MPIX_STREAM_NULL);
	coll_pmpi_stand_in_for_hook();
}

void coll_pmpi_stand_in_for_hook(void)
{
	if (finalizing)
		coll_mpi_progress();
}

static int poll_one(void *state, MPI_Status *status)
{
	coll_pmpi_drive_mpi();
	return MPI_SUCCESS;
}

static int poll_many(int count, void **states, double timeout, MPI_Status *status)
{
	return poll_one(*states, status);
}

/* Polled, so that those callbacks can still wait for it. */
int coll_pmpi_grequest_start(MPI_Grequest_query_function *query,
			     MPI_Grequest_free_function *release,
			     MPI_Grequest_cancel_function *cancel, void *state, MPI_Request *handle)
{
	return PMPIX_Grequest_start(query, release, cancel, poll_one, poll_many, state, handle);
}

#define REAPING_DRIVES false

static bool is_dead(int rank)
{
	return false;
}

static int reap(int count, MPI_Request *requests, int *indices, MPI_Status *statuses)
{
	int ended = 0;

	for (int i = 0; i < count; i++) {
		if (!PMPIX_Request_is_complete(requests[i]))
			continue;
		statuses[ended].MPI_ERROR =
			COLL_PMPI_REAL(MPI_Wait)(&requests[i], MPI_STATUS_IGNORE);
		indices[ended++] = i;
	}
	return ended;
}

#else

/* Open MPI has these, though its public headers do not declare them. */
static bool call_opal(const char *name)
{
	int (*function)(int (*callback)(void)) = dlsym(RTLD_DEFAULT, name);

	return function && !function(coll_mpi_progress);
}

void coll_pmpi_hook_start(void)
{
	hooked = call_opal("opal_progress_register");
}

void coll_pmpi_hook_stop(void)
{
	hooked = false;
	call_opal("opal_progress_unregister");
}

void coll_pmpi_drive_mpi(void)
{
	int found;

	PMPI_Iprobe(coll_mpi_job.shell.rank, 0, coll_pmpi_private, &found, MPI_STATUS_IGNORE);
}

int coll_pmpi_grequest_start(MPI_Grequest_query_function *query,
			     MPI_Grequest_free_function *release,
			     MPI_Grequest_cancel_function *cancel, void *state, MPI_Request *handle)
{
	return PMPI_Grequest_start(query, release, cancel, state, handle);
}

void coll_pmpi_stand_in_for_hook(void)
{
}

#define REAPING_DRIVES true

int MPIX_Comm_failure_ack(MPI_Comm comm);
int MPIX_Comm_failure_get_acked(MPI_Comm comm, MPI_Group *group);

static atomic_bool has_seen_death;

/* A short send to a dead rank succeeds, so it has to be asked about. */
static bool is_dead(int rank)
{
	MPI_Group world, dead;
	int place;

	if (!has_seen_death ||
	    COLL_PMPI_REAL(MPIX_Comm_failure_get_acked)(coll_pmpi_private, &dead))
		return false;
	PMPI_Comm_group(coll_pmpi_private, &world);
	PMPI_Group_translate_ranks(world, 1, &rank, dead, &place);
	PMPI_Group_free(&world);
	PMPI_Group_free(&dead);
	return place != MPI_UNDEFINED;
}

static int reap(int count, MPI_Request *requests, int *indices, MPI_Status *statuses)
{
	int ended = 0,
	    ret = COLL_PMPI_REAL(MPI_Testsome)(count, requests, &ended, indices, statuses);

	/* Until a death is acknowledged, receives from any rank report it, and nothing moves. */
	if (ret && coll_mpi_job.shell.proc_failed)
		has_seen_death = !COLL_PMPI_REAL(MPIX_Comm_failure_ack)(coll_pmpi_private);
	for (int i = 0; !ret && i < ended; i++)
		statuses[i].MPI_ERROR = MPI_SUCCESS;
	return ended == MPI_UNDEFINED ? 0 : ended;
}

#endif

static int start(bool sends, int rank, int tag, void *buf, int bytes, MPI_Request *request)
{
	if (sends && is_dead(rank))
		return coll_mpi_job.shell.proc_failed;
	return sends ? PMPI_Isend(buf, bytes, MPI_BYTE, rank, tag, coll_pmpi_private, request)
		     : PMPI_Irecv(buf, bytes, MPI_BYTE, rank, tag, coll_pmpi_private, request);
}

static void cancel_message(MPI_Request *request)
{
	PMPI_Cancel(request);
}

static void release_message(MPI_Request *request)
{
	COLL_PMPI_REAL(MPI_Request_free)(request);
}

const struct coll_mpi_messages coll_pmpi_messages = { start, reap, REAPING_DRIVES, cancel_message,
						      release_message };
