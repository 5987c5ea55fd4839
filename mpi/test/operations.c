/* SPDX-License-Identifier: BSD-2-Clause */
/* A user's operation is ordinary code of the program's, with locks, thread-local data and a stack.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include "test.h"

#define ROUNDS 100

static pthread_mutex_t interpreter = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local int is_the_caller;
static atomic_int strangers;

static void add(void *in, void *inout, int *count, MPI_Datatype *type)
{
	int size;

	MPI_Type_size(*type, &size);
	for (size_t i = 0; i < *count * (size / sizeof(int)); i++)
		((int *) inout)[i] += ((int *) in)[i];
	strangers += !is_the_caller;
}

static void add_under_lock(void *in, void *inout, int *count, MPI_Datatype *type)
{
	pthread_mutex_lock(&interpreter);
	add(in, inout, count, type);
	pthread_mutex_unlock(&interpreter);
}

static void *post_under_lock(void *comm)
{
	for (int round = 0; round < ROUNDS; round++) {
		MPI_Request request;
		int sum;

		pthread_mutex_lock(&interpreter);
		usleep(50);
		start_sum(*(MPI_Comm *) comm, round, &sum, &request);
		pthread_mutex_unlock(&interpreter);
		MPI_Wait(&request, MPI_STATUS_IGNORE);
		CHECK(sum == serial_sum(round));
	}
	return NULL;
}

static void reduce_beside_a_thread(MPI_User_function *function)
{
	struct counts then;
	pthread_t thread;
	MPI_Comm comm;
	MPI_Op op;

	is_the_caller = true;
	strangers = 0;
	MPI_Op_create(function, true, &op);
	MPI_Comm_dup(MPI_COMM_WORLD, &comm);
	then = counts_now();
	CHECK(!has_threads || !pthread_create(&thread, NULL, post_under_lock, &comm));
	for (int round = 0; round < ROUNDS; round++) {
		int sum = world_rank + round;

		MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, op, MPI_COMM_WORLD);
		CHECK(sum == serial_sum(round));
	}
	CHECK(!has_threads || !pthread_join(thread, NULL));
	check_counts(then, has_threads ? 2 * ROUNDS : ROUNDS, 0);
	MPI_Comm_free(&comm);
	MPI_Op_free(&op);
}

void operation_may_take_a_lock_that_a_posting_thread_holds(void)
{
	reduce_beside_a_thread(add_under_lock);
}

void blocking_calls_operation_runs_on_its_own_thread(void)
{
	reduce_beside_a_thread(add);
	CHECK(!strangers);
}

static void reduce_large_elements(void)
{
	enum {
		INTS = 16384
	};
	int *values = allocate(2 * INTS * sizeof(int));
	MPI_Datatype type;
	MPI_Op op;

	MPI_Op_create(add, false, &op);
	MPI_Type_contiguous(INTS, MPI_INT, &type);
	MPI_Type_commit(&type);
	values[2 * INTS - 1] = world_rank;
	MPI_Allreduce(MPI_IN_PLACE, values, 2, type, op, MPI_COMM_WORLD);
	CHECK(values[2 * INTS - 1] == serial_sum(0));
	MPI_Type_free(&type);
	MPI_Op_free(&op);
	free(values);
}

/* A coroutine, so that it needs no level of threads. Its stack ends in a page that faults. */
void operation_on_large_elements_needs_little_stack(void)
{
	const size_t guard = 1 << 20, size = 56 << 10;
	char *stack = mmap(NULL, guard + size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	ucontext_t caller, small;

	CHECK(stack != MAP_FAILED && !mprotect(stack + guard, size, PROT_READ | PROT_WRITE));
	getcontext(&small);
	small.uc_stack = (stack_t){ .ss_sp = stack + guard, .ss_size = size };
	small.uc_link = &caller;
	makecontext(&small, reduce_large_elements, 0);
	CHECK(!swapcontext(&caller, &small));
	munmap(stack, guard + size);
}
