/* SPDX-License-Identifier: BSD-2-Clause */
/* Gets called from MPI's progress engine, for which the standard has no way. */
#include <dlfcn.h>
#include <stddef.h>

#include "preload.h"

static bool hooked;

bool coll_pmpi_hooked(void)
{
	return hooked;
}

static int progress(void)
{
	coll_pmpi_comms_progress();
	return coll_mpi_progress();
}

#if defined(MPICH_NUMVERSION) && MPICH_NUMVERSION >= 40300000

static bool finalizing;

static int poll_until_finalize(MPIX_Async_thing thing)
{
	if (finalizing)
		return MPIX_ASYNC_DONE;
	progress();
	return MPIX_ASYNC_NOPROGRESS;
}

/* MPICH waits for the hook to end before it runs the attribute callbacks, ours among them. */
COLL_MPI_EXPORT int MPI_Finalize(void)
{
	finalizing = true;
	return PMPI_Finalize();
}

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
	PMPIX_Stream_progress(MPIX_STREAM_NULL);
	if (finalizing)
		progress();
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

bool coll_pmpi_is_complete(MPI_Request request)
{
	return PMPIX_Request_is_complete(request);
}

#else

/* Open MPI has these, though its public headers do not declare them. */
static bool call_opal(const char *name)
{
	int (*function)(int (*callback)(void)) = dlsym(RTLD_DEFAULT, name);

	return function && !function(progress);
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

	PMPI_Iprobe(MPI_ANY_SOURCE, 0, coll_pmpi_quiet, &found, MPI_STATUS_IGNORE);
}

int coll_pmpi_grequest_start(MPI_Grequest_query_function *query,
			     MPI_Grequest_free_function *release,
			     MPI_Grequest_cancel_function *cancel, void *state, MPI_Request *handle)
{
	return PMPI_Grequest_start(query, release, cancel, state, handle);
}

bool coll_pmpi_is_complete(MPI_Request request)
{
	int done;

	return !PMPI_Request_get_status(request, &done, MPI_STATUS_IGNORE) && done;
}

#endif
