/* SPDX-License-Identifier: BSD-2-Clause */
/* What the cases of the MPI test program share. */
#ifndef MPI_TEST_H
#define MPI_TEST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <mpi.h>

#define COUNT_OF(array) (sizeof(array) / sizeof(*(array)))
#define MAX_RANKS 16

extern int world_rank, world_size;
/* Whether ofi_coll is meant to carry the calls. */
extern bool carrying, has_threads;
/* Named in a failure's message. */
extern char context[160];

__attribute__((noreturn)) void fail(const char *file, int line, const char *condition);
#define CHECK(condition) ((condition) ? (void) 0 : fail(__FILE__, __LINE__, #condition))

void *allocate(size_t bytes);

struct counts {
	uint64_t carried, fell_back;
};

struct counts counts_now(void);
/* Checks the calls made since then. Unless carrying, none may have been carried. */
void check_counts(struct counts then, int carried, int fell_back);

/* The sum over the world of each rank plus the salt. */
int serial_sum(int salt);
/* Starts that sum, in place. */
void start_sum(MPI_Comm comm, int salt, int *sum, MPI_Request *request);
/* Checks one allreduce on the communicator against a serial sum. */
void check_sum(MPI_Comm comm, int salt);

enum collective {
	BARRIER,
	BCAST,
	ALLGATHER,
	ALLGATHERV,
	GATHER,
	GATHERV,
	SCATTER,
	SCATTERV,
	ALLTOALL,
	ALLTOALLV,
	REDUCE,
	ALLREDUCE,
	SCAN,
	EXSCAN,
	REDUCE_SCATTER_BLOCK,
	REDUCE_SCATTER,
};

struct buffer {
	void *base;
	MPI_Datatype type;
	int count;
	int counts[MAX_RANKS];
	int displs[MAX_RANKS];
};

/* A broadcast and the reductions take their type and counts from recv. */
struct call {
	enum collective collective;
	struct buffer send, recv;
	MPI_Op op;
	int root;
};

/* A communicator, and a copy of it on which MPI runs its own algorithms. */
struct twins {
	MPI_Comm comm, own;
	int rank, size;
};

enum way {
	BY_MPI,
	BLOCKING,
	NONBLOCKING,
};

struct twins twins_of(MPI_Comm comm);
/* Makes the call, and checks that it was carried unless it went by MPI. */
void invoke(const struct call *call, const struct twins *twins, enum way way);

enum completion {
	WAIT,
	WAITALL,
	WAITANY,
	WAITSOME,
	TEST,
	TESTALL,
	TESTANY,
	TESTSOME,
	GET_STATUS,
	COMPLETIONS,
};

/* Goes on until both requests have ended, or until the first error, which it returns. */
int complete_pair(enum completion how, MPI_Request requests[2], bool with_statuses);

/* A committed datatype whose element i is the int at first + i * stride. */
MPI_Datatype placed_int(int first, int stride);
/* An operation's function, for any datatype of one int. */
void add_placed_ints(void *in, void *inout, int *count, MPI_Datatype *type);

void compare_moves(const struct twins *twins, int ints, bool mixed_types);
void compare_reductions(const struct twins *twins, int count);

/* The cases, in the order in which they run. */
/* clang-format off */
#define CASES(X) \
	X(duplicates_may_start_in_opposite_orders) \
	X(barrier_waits_for_all) \
	X(data_moves_as_mpi_moves_it) \
	X(ranks_may_pass_different_datatypes) \
	X(absolute_addresses_work) \
	X(displacements_may_count_from_the_bottom) \
	X(bounds_and_extents_may_be_negative) \
	X(padding_of_pairs_is_left_alone) \
	X(one_element_may_hold_gigabytes) \
	X(datatypes_may_come_from_any_constructor) \
	X(blocks_may_be_sent_twice_and_from_between_others) \
	X(a_rank_with_no_data_needs_no_buffer) \
	X(reductions_give_what_mpi_gives) \
	X(in_place_reduce_scatter_writes_only_its_result) \
	X(every_predefined_operation_and_datatype_works) \
	X(operation_falls_back_only_on_elements_over_64_kib) \
	X(operation_and_datatype_may_be_freed_while_in_use) \
	X(operation_may_write_whole_elements_of_any_extent) \
	X(operation_may_take_a_lock_that_a_posting_thread_holds) \
	X(blocking_calls_operation_runs_on_its_own_thread) \
	X(operation_on_large_elements_needs_little_stack) \
	X(random_datatypes_move_what_mpi_packs) \
	X(columns_are_gathered_with_no_copy) \
	X(alltoallw_takes_a_datatype_for_each_block) \
	X(neighbors_on_a_grid_get_their_blocks) \
	X(blocks_for_no_neighbor_are_not_touched) \
	X(neighbors_in_a_graph_may_repeat) \
	X(persistent_calls_may_start_in_any_order) \
	X(large_count_calls_match_the_others) \
	X(a_rank_with_no_data_needs_no_datatype) \
	X(split_communicators_work) \
	X(freed_communicators_make_way_for_new_ones) \
	X(thousands_of_communicators_can_be_live) \
	X(unused_communicators_cost_next_to_nothing) \
	X(communicator_may_be_freed_with_a_call_pending) \
	X(blocking_calls_may_overlap_idup) \
	X(in_place_iallreduce_works) \
	X(every_wait_and_test_completes_a_call) \
	X(waitall_gives_each_request_its_own_status) \
	X(message_progresses_while_a_collective_waits) \
	X(collective_progresses_while_a_message_waits) \
	X(message_progresses_during_a_run_of_short_collectives) \
	X(pending_calls_keep_their_own_counts) \
	X(fallbacks_may_lie_between_carried_calls) \
	X(thousands_of_calls_can_be_pending) \
	X(threads_may_run_collectives_at_once) \
	X(threads_may_make_and_free_objects_at_once) \
	X(graphs_windows_and_files_work) \
	X(callbacks_may_use_a_communicator_that_is_being_freed) \
	X(copy_callbacks_may_make_a_first_collective) \
	X(callbacks_of_windows_and_files_may_run_collectives) \
	X(a_rank_in_a_barrier_serves_locks) \
	X(alloc_mem_gives_buffers_that_need_no_copy) \
	X(groups_may_make_communicators_again_and_again) \
	X(waitall_takes_a_long_list_in_linear_time) \
	X(mpi_reports_bad_arguments) \
	X(mismatch_reaches_the_error_handler) \
	X(every_wait_and_test_reports_a_failure) \
	X(waitall_reports_a_failure_beside_a_pending_message) \
	X(a_failure_goes_to_its_own_communicators_handler) \
	X(one_ranks_refusal_fails_all) \
	X(signal_handlers_stay_the_programs) \
	X(callbacks_may_run_collectives_in_finalize)
/* clang-format on */

#define DECLARE_CASE(name) void name(void);
CASES(DECLARE_CASE)

#endif /* MPI_TEST_H */
