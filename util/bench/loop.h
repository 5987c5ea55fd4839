/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The timing loop, which every library shares. It is inlined around the library's call, once for
 * each collective, so that a turn costs no dispatch.
 */
#ifndef BENCH_LOOP_H
#define BENCH_LOOP_H

#include "bench.h"

#define LOOP_INLINE static inline __attribute__((always_inline))

/* Runs one collective to its end. A broadcast's one buffer is `result`. */
typedef int (*loop_call_fn)(struct bench *bench, enum fi_coll_kind kind, const void *send,
			    void *result, size_t count, int root);

LOOP_INLINE int loop_over(struct bench *bench, const struct batch *batch, enum fi_coll_kind kind,
			  loop_call_fn call)
{
	const bool only_root_sends =
		kind == FI_COLL_BROADCAST || kind == FI_COLL_SCATTER || kind == FI_COLL_SCATTERV;
	const size_t rewritten = batch->rewrite ? data_send_count(bench, batch) : 0;
	const int rank = bench->launch->rank, size = bench->launch->size;
	void *send = bench->send, *result = bench->result;
	const size_t count = batch->count;
	int root = 0, ret = 0;

	for (unsigned long left = batch->calls; left && !ret; left--) {
		if (rewritten) {
			bench->epoch++;
			if (!only_root_sends || root == rank)
				data_fill(bench, send, rewritten, rank, bench->epoch);
		}
		ret = call(bench, kind, send,
			   kind == FI_COLL_BROADCAST && root == rank ? send : result, count, root);
		root = root + 1 == size ? 0 : root + 1;
	}
	return ret;
}

LOOP_INLINE int loop_run(struct bench *bench, const struct batch *batch, loop_call_fn call)
{
	switch (batch->kind) {
	case FI_COLL_BROADCAST:
		return loop_over(bench, batch, FI_COLL_BROADCAST, call);
	case FI_COLL_ALLTOALL:
		return loop_over(bench, batch, FI_COLL_ALLTOALL, call);
	case FI_COLL_ALLREDUCE:
		return loop_over(bench, batch, FI_COLL_ALLREDUCE, call);
	case FI_COLL_ALLGATHER:
		return loop_over(bench, batch, FI_COLL_ALLGATHER, call);
	case FI_COLL_REDUCE_SCATTER:
		return loop_over(bench, batch, FI_COLL_REDUCE_SCATTER, call);
	case FI_COLL_REDUCE:
		return loop_over(bench, batch, FI_COLL_REDUCE, call);
	case FI_COLL_SCATTER:
		return loop_over(bench, batch, FI_COLL_SCATTER, call);
	case FI_COLL_GATHER:
		return loop_over(bench, batch, FI_COLL_GATHER, call);
	case FI_COLL_BARRIER:
		return loop_over(bench, batch, FI_COLL_BARRIER, call);
	default:
		return loop_over(bench, batch, batch->kind, call);
	}
}

#endif
