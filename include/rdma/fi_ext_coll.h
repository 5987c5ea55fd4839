/* SPDX-License-Identifier: BSD-2-Clause */
/* What the ofi_coll provider offers beyond fi_collective(3). See fi_ext_coll(3). */
#ifndef FI_EXT_COLL_H
#define FI_EXT_COLL_H

#include <stddef.h>
#include <stdint.h>

#include <rdma/fabric.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_collective.h>

#ifdef __cplusplus
extern "C" {
#endif

/* fi_open_ops(&ep->fid, FI_COLL_OPS, 0, (void **) &ops, NULL) gives a struct fi_coll_ops. */
#define FI_COLL_OPS "ofi_coll_ops"
#define FI_COLL_OPS_VERSION 2

/* libfabric 2's FI_FLOAT16 and its kin, under names that compile with any version's headers. */
#define FI_COLL_FLOAT16 ((enum fi_datatype) 16)
#define FI_COLL_BFLOAT16 ((enum fi_datatype) 17)
#define FI_COLL_FLOAT8_E4M3 ((enum fi_datatype) 18)
#define FI_COLL_FLOAT8_E5M2 ((enum fi_datatype) 19)

/*
 * Operations for every call that takes one. With minloc and maxloc an element is
 * struct { T value; int32_t index; }, where T is the datatype; a tie goes to the lower index.
 * The average is for real floating-point types, and not for scans.
 */
#define FI_COLL_MINLOC ((enum fi_op) 272)
#define FI_COLL_MAXLOC ((enum fi_op) 273)
#define FI_COLL_AVG ((enum fi_op) 274)

/*
 * A flag of fi_join_collective, given by every member or none: the bits of the group's
 * reductions depend only on the inputs and the number of members.
 */
#define FI_COLL_REPRODUCIBLE (1ULL << 60)

/*
 * A command of fi_control, on any object: stores the lower provider's own in a struct fid *, for an
 * extension of that provider's which the layer does not know.
 */
#define FI_COLL_GET_LOWER_FID 0x0c011001

/* For split: this member is in no group with the others. */
#define FI_COLL_NO_COLOR (-1)

/* The first nine have the values of enum fi_collective_op. */
enum fi_coll_kind {
	FI_COLL_BARRIER,
	FI_COLL_BROADCAST,
	FI_COLL_ALLTOALL,
	FI_COLL_ALLREDUCE,
	FI_COLL_ALLGATHER,
	FI_COLL_REDUCE_SCATTER,
	FI_COLL_REDUCE,
	FI_COLL_SCATTER,
	FI_COLL_GATHER,
	FI_COLL_ALLGATHERV,
	FI_COLL_GATHERV,
	FI_COLL_SCATTERV,
	FI_COLL_ALLTOALLV,
	FI_COLL_REDUCE_SCATTERV,
	FI_COLL_SCAN,
	FI_COLL_EXSCAN,
};

/* Sets inout[i] = in[i] op inout[i]. It must not call libfabric. */
typedef void (*fi_coll_user_fn)(const void *in, void *inout, size_t count, void *context);

/* Without this flag of op_create, the operands are combined in rank order. */
#define FI_COLL_COMMUTATIVE (1ULL << 0)

/* Of the collectives that succeeded on this member. */
struct fi_coll_counters {
	uint64_t calls;
	uint64_t bytes; /* count times the element's size, summed */
	uint64_t nanoseconds;
};

/* How many of an endpoint's latest calls its flight recorder keeps. */
#define FI_COLL_RECORDED_CALLS 256
#define FI_COLL_NO_RANK UINT32_MAX

enum fi_coll_state {
	FI_COLL_PENDING,
	FI_COLL_COMPLETED,
	FI_COLL_FAILED,
};

struct fi_coll_record {
	/* The group's name and the call's place in its order, which are the same on all members. */
	uint32_t group, sequence;
	uint32_t rank, size;
	enum fi_coll_kind kind;
	enum fi_coll_state state;
	/* Of the vector, or of the longest block. */
	uint64_t bytes;
	/* The rank that was last found to hold a pending call up, or FI_COLL_NO_RANK. */
	uint32_t held_up_by;
};

/*
 * Later versions only add to the end: test a newer entry with FI_CHECK_OP. Counts and offsets
 * are in elements, and their arrays, which have an entry for each rank, are copied by the call.
 */
struct fi_coll_ops {
	size_t size;
	uint32_t version;

	int (*group_size)(struct fid_mc *group, size_t *size);
	int (*group_rank)(struct fid_mc *group, size_t *rank);

	ssize_t (*allgatherv)(struct fid_ep *ep, const void *buf, size_t count, void *result,
			      const size_t *counts, const size_t *offsets, fi_addr_t coll_addr,
			      enum fi_datatype datatype, uint64_t flags, void *context);
	ssize_t (*gatherv)(struct fid_ep *ep, const void *buf, size_t count, void *result,
			   const size_t *counts, const size_t *offsets, fi_addr_t coll_addr,
			   fi_addr_t root_addr, enum fi_datatype datatype, uint64_t flags,
			   void *context);
	ssize_t (*scatterv)(struct fid_ep *ep, const void *buf, const size_t *counts,
			    const size_t *offsets, void *result, size_t count, fi_addr_t coll_addr,
			    fi_addr_t root_addr, enum fi_datatype datatype, uint64_t flags,
			    void *context);
	ssize_t (*alltoallv)(struct fid_ep *ep, const void *buf, const size_t *counts,
			     const size_t *offsets, void *result, const size_t *result_counts,
			     const size_t *result_offsets, fi_addr_t coll_addr,
			     enum fi_datatype datatype, uint64_t flags, void *context);
	/* The blocks of buf follow one another with no gaps. */
	ssize_t (*reduce_scatterv)(struct fid_ep *ep, const void *buf, const size_t *counts,
				   void *result, fi_addr_t coll_addr, enum fi_datatype datatype,
				   enum fi_op op, uint64_t flags, void *context);

	/* In place when buf == result. An exclusive scan leaves rank 0's result untouched. */
	ssize_t (*scan)(struct fid_ep *ep, const void *buf, size_t count, void *result,
			fi_addr_t coll_addr, enum fi_datatype datatype, enum fi_op op,
			uint64_t flags, void *context);
	ssize_t (*exscan)(struct fid_ep *ep, const void *buf, size_t count, void *result,
			  fi_addr_t coll_addr, enum fi_datatype datatype, enum fi_op op,
			  uint64_t flags, void *context);

	/*
	 * An operation on elements of element_size bytes, for this endpoint's reductions, which
	 * then ignore their datatype. It may be freed while collectives that use it are pending.
	 */
	int (*op_create)(struct fid_ep *ep, fi_coll_user_fn fn, size_t element_size, uint64_t flags,
			 void *context, enum fi_op *op);
	int (*op_free)(struct fid_ep *ep, enum fi_op op);

	/* For collectives posted from now on, and for shrink. 0 means never. */
	int (*set_timeout)(struct fid_mc *group, uint32_t milliseconds);
	/* From any thread: every member's pending and later collectives fail with FI_ECANCELED. */
	int (*abort)(struct fid_mc *group);
	/* *count is the room in ranks, then how many are known to have failed (-FI_ETOOSMALL). */
	int (*failed_ranks)(struct fid_mc *group, size_t *ranks, size_t *count);
	/* Joins the members not known to have failed, in their order. Completes like a join. */
	int (*shrink)(struct fid_mc *group, uint64_t flags, struct fid_mc **survivors,
		      void *context);

	int (*counters)(struct fid_mc *group, enum fi_coll_kind kind,
			struct fi_coll_counters *counters);
	/* A collective's index-th algorithm, and how often it ran. -FI_ENODATA past the last. */
	int (*algorithm)(struct fid_mc *group, enum fi_coll_kind kind, size_t index,
			 const char **name, uint64_t *calls);
	/*
	 * Uses this algorithm wherever it applies; NULL returns to the rules and the table.
	 * Every member calls it at the same place in the group's order.
	 */
	int (*force_algorithm)(struct fid_mc *group, enum fi_coll_kind kind, const char *name);

	/*
	 * Since version 2. Every member calls these at the same place in the group's order, and
	 * they complete like a join. A split orders the members of each colour by key, and then by
	 * rank.
	 */
	int (*duplicate)(struct fid_mc *group, uint64_t flags, struct fid_mc **copy, void *context);
	int (*split)(struct fid_mc *group, int color, int key, uint64_t flags, struct fid_mc **part,
		     void *context);
	/* The endpoint's latest calls, oldest first. *count is the room, then how many it gave. */
	int (*flight_record)(struct fid_ep *ep, struct fi_coll_record *records, size_t *count);
	/* Buffers that members on the node read in place, with no copy. Both calls are local. */
	int (*mem_alloc)(size_t size, void **buf);
	int (*mem_free)(void *buf);
};

#ifdef __cplusplus
}
#endif

#endif /* FI_EXT_COLL_H */
