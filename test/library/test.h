/* SPDX-License-Identifier: BSD-2-Clause */
/* What libofi_coll's tests share. Each runs in a job of its own, with a new communicator. */
#ifndef LIBRARY_TEST_H
#define LIBRARY_TEST_H

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include <ofi_coll.h>

#include "launch.h"

#define MAX_RANKS 8

extern struct launch *job;
extern struct ofi_coll_comm *world;
extern int rank, size;
extern bool spans_nodes;

__attribute__((noreturn)) void fail(const char *file, int line, const char *condition);
#define CHECK(condition) ((condition) ? (void) 0 : fail(__FILE__, __LINE__, #condition))
#define OK(call) CHECK(!(call))
#define FAILS(call, error, text) CHECK((call) == -(error) && strstr(ofi_coll_error(), text))

struct ofi_coll_config job_config(void);
/* One allreduce, against a serial sum. */
void check_sum(struct ofi_coll_comm *comm, int salt);

/* clang-format off */
#define TESTS(X) \
	X(reductions_give_the_serial_result) \
	X(blocks_reach_their_places) \
	X(blocks_may_vary) \
	X(thousands_of_requests_end_by_wait_or_test) \
	X(persistent_requests_may_start_in_any_order) \
	X(messages_keep_their_order_within_a_tag) \
	X(an_exchange_may_name_a_rank_twice_or_itself) \
	X(a_probe_finds_a_send_that_has_no_receive) \
	X(packers_stand_for_buffers) \
	X(short_floats_are_rounded_only_once) \
	X(shared_buffers_mix_with_others_on_any_rank) \
	X(shared_buffers_are_read_in_place_and_given_back) \
	X(another_communicators_abort_spoils_no_shared_buffer) \
	X(a_child_of_fork_cannot_touch_its_parents_buffers) \
	X(the_allocator_refuses_strangers_and_outlasts_limits) \
	X(an_operation_of_the_callers_keeps_rank_order) \
	X(bad_arguments_are_refused_and_break_nothing) \
	X(threads_may_use_their_own_communicators) \
	X(libfabric_is_loaded_only_between_nodes) \
	X(derived_communicators_outlive_their_parent) \
	X(subsets_need_no_order_and_a_new_name) \
	X(an_abort_reaches_collectives_and_receives) \
	X(a_mismatch_names_both_calls) \
	X(survivors_shrink_after_a_death) \
	X(a_receive_from_a_dead_rank_names_it) \
	X(one_ranks_failure_to_start_is_everyones)
/* clang-format on */

#define DECLARE(name) void name(void);
TESTS(DECLARE)

#endif
