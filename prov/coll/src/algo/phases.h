/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The steps that algorithms are composed of. Each works on a view. `all` is a buffer with a share
 * for each member, and `own` is where this member's share comes from or goes to. No phase writes
 * its `src`, unless that is the same memory as its `dst` or `work`.
 */
#ifndef COLL_PHASES_H
#define COLL_PHASES_H

#include "algo/algorithm.h"

#define COLL_MAX_RADIX 64
#define COLL_NOBODY UINT32_MAX

/* flat.c */
void coll_flat_broadcast(const struct coll_view *view, uint32_t root, struct coll_range data);
void coll_flat_reduce(const struct coll_view *view, uint32_t root, struct coll_range src,
		      struct coll_range dst, bool ordered);
void coll_flat_scatter(const struct coll_view *view, uint32_t root, struct coll_range all,
		       struct coll_range own);
void coll_flat_gather(const struct coll_view *view, uint32_t root, struct coll_range own,
		      struct coll_range all);
void coll_flat_allgather(const struct coll_view *view, struct coll_range own,
			 struct coll_range all);
/* An allgather, in which the member `sated`, if any, has every share already. */
void coll_flat_spread(const struct coll_view *view, struct coll_range own, struct coll_range all,
		      uint32_t sated);
void coll_flat_reduce_scatter(const struct coll_view *view, struct coll_range src,
			      struct coll_range own, bool ordered);

/* knomial.c. A subtree is `reach` members that follow one another round the ring. */
struct coll_subtree {
	uint32_t head, reach;
};

struct coll_family {
	uint32_t parent, reach;
	/* Nearest first. The radix is at most COLL_MAX_RADIX, which makes at most 4 levels. */
	uint32_t child_count;
	struct coll_subtree children[4 * COLL_MAX_RADIX];
};

void coll_knomial_family(const struct coll_view *view, uint32_t radix, uint32_t root,
			 struct coll_family *family);
void coll_knomial_fan_in(const struct coll_view *view, uint32_t radix);
void coll_knomial_fan_out(const struct coll_view *view, uint32_t radix);
void coll_knomial_broadcast(const struct coll_view *view, uint32_t radix, uint32_t root,
			    struct coll_range data);
/* Every member may write its dst. Returns where the root has the outcome: src if it is alone. */
struct coll_range coll_knomial_reduce(const struct coll_view *view, uint32_t radix, uint32_t root,
				      struct coll_range src, struct coll_range dst);

/* binomial.c. `all` is the root's buffer, and elsewhere room to pass shares through. */
void coll_binomial_scatter(const struct coll_view *view, uint32_t root, struct coll_range all,
			   struct coll_range own);
void coll_binomial_gather(const struct coll_view *view, uint32_t root, struct coll_range own,
			  struct coll_range all);

/* fixed_tree.c. Combines src with a message from every other member, in a lane for each level. */
void coll_fixed_tree_combine(const struct coll_view *view, struct coll_range src,
			     struct coll_range dst);

/* dissemination.c */
void coll_dissemination(const struct coll_view *view);

/* doubling.c. Uses lanes 0 and 1. */
void coll_doubling_allreduce(const struct coll_view *view, struct coll_range src,
			     struct coll_range dst);
void coll_doubling_cost(struct coll_cost *cost, const struct coll_team *team);

/* circulant.c */
void coll_circulant_allgather(const struct coll_view *view, struct coll_range own,
			      struct coll_range all);
void coll_circulant_reduce_scatter(const struct coll_view *view, struct coll_range src,
				   struct coll_range work, struct coll_range own);
/* Of an allgather, or with COLL_COST_REDUCES a reduce-scatter, of so many blocks for each member.
 */
void coll_circulant_cost(struct coll_cost *cost, const struct coll_team *team, unsigned int flags,
			 double blocks);
/* For a vector with a part for each member. In a reduce, every member may write its dst. */
void coll_bulk_broadcast(const struct coll_view *view, uint32_t root, struct coll_range data);
void coll_bulk_reduce(const struct coll_view *view, uint32_t root, struct coll_range src,
		      struct coll_range dst);
/* Of the first with COLL_COST_SENDS, and otherwise of the second. */
void coll_bulk_cost(struct coll_cost *cost, const struct coll_team *team, unsigned int flags);
void coll_circulant_allreduce(const struct coll_view *view, struct coll_range src,
			      struct coll_range dst);

static inline unsigned int coll_final_if(bool last)
{
	return last ? COLL_FINAL : 0;
}

/* The flag that keeps a reduction with this peer's message in rank order. */
static inline unsigned int coll_in_order(const struct coll_view *view, uint32_t peer)
{
	return peer < view->rank ? COLL_MESSAGE_LEFT : 0;
}

/* Where a member of a rooted reduction keeps its sums: only the root has a result. */
static inline struct coll_range coll_sums(const struct coll_view *view,
					  const struct coll_algo_task *task)
{
	return view->rank == task->root ? task->result : coll_lane(view, 0, task->input);
}

/*
 * Where a step that also sends `sum` puts the next one. Overwriting it would make two members wait
 * for each other, so sums alternate between lane 0 and dst, to end in dst if they can.
 */
static inline struct coll_range coll_next_sum(const struct coll_view *view, struct coll_range sum,
					      struct coll_range dst, uint32_t steps_left)
{
	struct coll_range next = steps_left % 2 ? dst : coll_lane(view, 0, dst);

	return coll_same_memory(view, next, sum) ? coll_lane(view, 1, dst) : next;
}

/* Members that follow one another round the ring are one run of ranks, or two if they wrap. */
struct coll_runs {
	uint32_t count;
	struct coll_subtree run[2];
};

static inline struct coll_runs coll_runs_of(const struct coll_view *view, uint32_t head,
					    uint32_t reach)
{
	uint32_t room = view->size - head;

	if (reach <= room)
		return (struct coll_runs){ 1, { { head, reach } } };
	return (struct coll_runs){ 2, { { head, room }, { 0, reach - room } } };
}

#endif
