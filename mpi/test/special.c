/* SPDX-License-Identifier: BSD-2-Clause */
/* Cases that need a job of their own: special gpu|faults|session|start */
#include <dlfcn.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <mpi.h>
#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

static int rank, size;

#define CHECK(condition) ((condition) ? (void) 0 : fail(#condition))

static void fail(const char *condition)
{
	fprintf(stderr, "rank %d: not true: %s\n", rank, condition);
	exit(1);
}

static uint64_t carried(void)
{
	void (*read_counts)(uint64_t *, uint64_t *) = dlsym(RTLD_DEFAULT, "ofi_coll_mpi_counts");
	uint64_t calls, fallbacks;

	read_counts(&calls, &fallbacks);
	return calls;
}

/* Returns whether it was carried. */
static int sum_at(int *place, MPI_Comm comm, int ranks)
{
	uint64_t before = carried();

	*place = 1;
	CHECK(!MPI_Allreduce(MPI_IN_PLACE, place, 1, MPI_INT, MPI_SUM, comm) && *place == ranks);
	return carried() != before;
}

/* With fake_gpu.c. */
static void gpu(void)
{
	_Alignas(8) int places[2] = { 0 };
	uint64_t before;
	MPI_Request request;

	CHECK(sum_at(&places[0], MPI_COMM_WORLD, size));
	CHECK(!sum_at(&places[rank == size - 1], MPI_COMM_WORLD, size));
	CHECK(sum_at(&places[0], MPI_COMM_WORLD, size));
	before = carried();
	MPI_Ibcast(places, 1, MPI_INT, 0, MPI_COMM_WORLD, &request);
	CHECK(!MPI_Wait(&request, MPI_STATUS_IGNORE) && carried() == before);
}

#if defined(OPEN_MPI) && OMPI_MAJOR_VERSION >= 5
static int class_of(int error)
{
	MPI_Error_class(error, &error);
	return error;
}

/* The world's own handler would end the job. Rank 0 revokes the second communicator. */
static void faults(void)
{
	MPI_Comm comm, living, survivors;
	int value;

	MPI_Comm_dup(MPI_COMM_WORLD, &comm);
	MPI_Comm_split(MPI_COMM_WORLD, rank == size - 1, 0, &living);
	MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
	MPI_Comm_set_errhandler(living, MPI_ERRORS_RETURN);
	CHECK(sum_at(&value, comm, size));
	if (rank == size - 1) {
		usleep(200000);
		raise(SIGKILL);
	}
	CHECK(class_of(MPI_Barrier(comm)) == MPIX_ERR_PROC_FAILED);
	CHECK(rank ? class_of(MPI_Barrier(living)) == MPIX_ERR_REVOKED : !MPIX_Comm_revoke(living));
	CHECK(!MPIX_Comm_shrink(comm, &survivors));
	sum_at(&value, survivors, size - 1);
}
#endif

#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
static void finalize_inside_a_session(void)
{
	MPI_Session session;
	MPI_Group group;
	MPI_Comm comm, copy;
	int value;

	MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session);
	MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
	MPI_Comm_create_from_group(group, "special", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm);
	MPI_Comm_dup(comm, &copy);
	CHECK(sum_at(&value, MPI_COMM_WORLD, size));
	sum_at(&value, copy, size);
	CHECK(!MPI_Finalize());
	sum_at(&value, copy, size);
	MPI_Comm_free(&copy);
	MPI_Comm_free(&comm);
	MPI_Group_free(&group);
	CHECK(!MPI_Session_finalize(&session));
}
#endif

static void start(void)
{
	char command[128];
	int value;

	CHECK(sum_at(&value, MPI_COMM_WORLD, size));
	snprintf(command, sizeof(command),
		 "! grep libfabric /proc/%d/maps && ! ss -ltunp | grep pid=%d,", getpid(),
		 getpid());
	unsetenv("LD_PRELOAD");
	CHECK(!system(command));
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} cases[] = {
		{ "gpu", gpu },
		{ "start", start },
#if defined(OPEN_MPI) && OMPI_MAJOR_VERSION >= 5
		{ "faults", faults },
#endif
#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
		{ "session", finalize_inside_a_session },
#endif
	};
	int finalized;

	MPI_Init(NULL, NULL);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	for (size_t i = 0; argc > 1 && i < sizeof(cases) / sizeof(*cases); i++) {
		if (strcmp(argv[1], cases[i].name) != 0)
			continue;
		cases[i].run();
		printf("passed on rank %d\n", rank);
		fflush(stdout);
	}
	MPI_Finalized(&finalized);
	return finalized ? 0 : MPI_Finalize();
}
