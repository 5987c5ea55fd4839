/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Communicators and their collectives. See ofi_coll(3), and ofi_coll_init(3) for how one starts.
 * A call returns 0, or a negative errno value that ofi_coll_error explains.
 */
#ifndef OFI_COLL_H
#define OFI_COLL_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

struct ofi_coll_comm;
struct ofi_coll_request;

enum ofi_coll_datatype {
	OFI_COLL_INT8,
	OFI_COLL_UINT8,
	OFI_COLL_INT16,
	OFI_COLL_UINT16,
	OFI_COLL_INT32,
	OFI_COLL_UINT32,
	OFI_COLL_INT64,
	OFI_COLL_UINT64,
	OFI_COLL_FLOAT,
	OFI_COLL_DOUBLE,
	OFI_COLL_FLOAT_COMPLEX,
	OFI_COLL_DOUBLE_COMPLEX,
	OFI_COLL_LONG_DOUBLE,
	OFI_COLL_LONG_DOUBLE_COMPLEX,
	OFI_COLL_INT128,
	OFI_COLL_UINT128,
	OFI_COLL_FLOAT16,
	OFI_COLL_BFLOAT16,
	OFI_COLL_FLOAT8_E4M3,
	OFI_COLL_FLOAT8_E5M2,
};

enum ofi_coll_op {
	OFI_COLL_MIN,
	OFI_COLL_MAX,
	OFI_COLL_SUM,
	OFI_COLL_PROD,
	OFI_COLL_LOR,
	OFI_COLL_LAND,
	OFI_COLL_BOR,
	OFI_COLL_BAND,
	OFI_COLL_LXOR,
	OFI_COLL_BXOR,
	OFI_COLL_MINLOC = 272,
	OFI_COLL_MAXLOC,
	OFI_COLL_AVG,
	/* Those of ofi_coll_op_create go up to here. */
	OFI_COLL_LAST_OP = 65535,
};

/* The text of this thread's last error. */
const char *ofi_coll_error(void);

/* Starting */

/* A send or a receive that the host carries. */
struct ofi_coll_transfer {
	/* The host calls it once, from any thread, with 0 or a negative errno value. */
	void (*done)(struct ofi_coll_transfer *transfer, int error);
	/* The host's own. */
	void *handle;
};

#define OFI_COLL_ANY_RANK (-1)
#define OFI_COLL_MAX_HOST_TAG 32767

/* The program's own way to other nodes. Only `progress` may block, or call the library. */
struct ofi_coll_host {
	int (*send)(void *context, int rank, int tag, const void *buf, size_t len,
		    struct ofi_coll_transfer *transfer);
	int (*receive)(void *context, int rank, int tag, void *buf, size_t len,
		       struct ofi_coll_transfer *transfer);
	/* By its return, `done` has been called. */
	void (*cancel)(void *context, struct ofi_coll_transfer *transfer);
	void (*progress)(void *context);
};

/* Several threads may call the library at once. */
#define OFI_COLL_THREADS (1U << 0)
/* The bits of a reduction depend only on the inputs and the number of ranks. */
#define OFI_COLL_REPRODUCIBLE (1U << 1)

struct ofi_coll_config {
	int rank, size;
	/* Gathers `len` bytes from every rank, in their order. Returns 0 if it worked. */
	int (*allgather)(void *context, const void *own, void *all, size_t len);
	/* For all callbacks. */
	void *context;
	/* Both may be NULL. A provider of libfabric's, such as "net", takes the host's place. */
	const struct ofi_coll_host *host;
	const char *provider;
	unsigned int flags;
};

int ofi_coll_init(const struct ofi_coll_config *config, struct ofi_coll_comm **comm);
/* For the ranks that mpirun or srun has started. */
int ofi_coll_init_pmix(unsigned int flags, struct ofi_coll_comm **comm);

/* Communicators */

#define OFI_COLL_NO_COLOR (-1)

int ofi_coll_rank(const struct ofi_coll_comm *comm);
int ofi_coll_size(const struct ofi_coll_comm *comm);
/* What leads to other nodes: "none", "host" or the name of libfabric's provider. */
const char *ofi_coll_network(const struct ofi_coll_comm *comm);

int ofi_coll_duplicate(struct ofi_coll_comm *comm, struct ofi_coll_comm **copy);
int ofi_coll_split(struct ofi_coll_comm *comm, int color, int key, struct ofi_coll_comm **part);
/* Local. Only these ranks call it, or with NULL all, and give a name that is new to them. */
int ofi_coll_subset(struct ofi_coll_comm *comm, const int *ranks, int count, uint64_t name,
		    struct ofi_coll_comm **subset);
int ofi_coll_shrink(struct ofi_coll_comm *comm, struct ofi_coll_comm **survivors);
/* *count is the room, and then how many have failed. */
int ofi_coll_failed_ranks(struct ofi_coll_comm *comm, int *ranks, int *count);
int ofi_coll_set_timeout(struct ofi_coll_comm *comm, uint32_t milliseconds);
int ofi_coll_abort(struct ofi_coll_comm *comm);
void ofi_coll_free(struct ofi_coll_comm *comm);

/* Sets inout[i] = in[i] op inout[i]. */
typedef void (*ofi_coll_op_fn)(const void *in, void *inout, size_t count, void *context);

#define OFI_COLL_COMMUTATIVE (1U << 0)

int ofi_coll_op_create(struct ofi_coll_comm *comm, ofi_coll_op_fn fn, size_t element_size,
		       unsigned int flags, void *context, enum ofi_coll_op *op);
int ofi_coll_op_free(struct ofi_coll_comm *comm, enum ofi_coll_op op);

/* Buffers that ranks on the node read in place, with no copy. Both calls are local. */

int ofi_coll_mem_alloc(size_t size, void **buf);
int ofi_coll_mem_free(void *buf);

/* Collectives. With a NULL `request` they block. Counts and offsets are in elements. */

int ofi_coll_barrier(struct ofi_coll_comm *comm, struct ofi_coll_request **request);
int ofi_coll_broadcast(struct ofi_coll_comm *comm, void *buf, size_t count,
		       enum ofi_coll_datatype datatype, int root,
		       struct ofi_coll_request **request);
int ofi_coll_allreduce(struct ofi_coll_comm *comm, const void *input, void *result, size_t count,
		       enum ofi_coll_datatype datatype, enum ofi_coll_op op,
		       struct ofi_coll_request **request);
int ofi_coll_reduce(struct ofi_coll_comm *comm, const void *input, void *result, size_t count,
		    enum ofi_coll_datatype datatype, enum ofi_coll_op op, int root,
		    struct ofi_coll_request **request);
int ofi_coll_reduce_scatter(struct ofi_coll_comm *comm, const void *input, void *result,
			    size_t count, enum ofi_coll_datatype datatype, enum ofi_coll_op op,
			    struct ofi_coll_request **request);
int ofi_coll_reduce_scatterv(struct ofi_coll_comm *comm, const void *input, const size_t *counts,
			     void *result, enum ofi_coll_datatype datatype, enum ofi_coll_op op,
			     struct ofi_coll_request **request);
int ofi_coll_scan(struct ofi_coll_comm *comm, const void *input, void *result, size_t count,
		  enum ofi_coll_datatype datatype, enum ofi_coll_op op,
		  struct ofi_coll_request **request);
int ofi_coll_exscan(struct ofi_coll_comm *comm, const void *input, void *result, size_t count,
		    enum ofi_coll_datatype datatype, enum ofi_coll_op op,
		    struct ofi_coll_request **request);
int ofi_coll_allgather(struct ofi_coll_comm *comm, const void *input, void *result, size_t count,
		       enum ofi_coll_datatype datatype, struct ofi_coll_request **request);
int ofi_coll_alltoall(struct ofi_coll_comm *comm, const void *input, void *result, size_t count,
		      enum ofi_coll_datatype datatype, struct ofi_coll_request **request);
int ofi_coll_gather(struct ofi_coll_comm *comm, const void *input, void *result, size_t count,
		    enum ofi_coll_datatype datatype, int root, struct ofi_coll_request **request);
int ofi_coll_scatter(struct ofi_coll_comm *comm, const void *input, void *result, size_t count,
		     enum ofi_coll_datatype datatype, int root, struct ofi_coll_request **request);
int ofi_coll_allgatherv(struct ofi_coll_comm *comm, const void *input, size_t count, void *result,
			const size_t *counts, const size_t *offsets,
			enum ofi_coll_datatype datatype, struct ofi_coll_request **request);
int ofi_coll_gatherv(struct ofi_coll_comm *comm, const void *input, size_t count, void *result,
		     const size_t *counts, const size_t *offsets, enum ofi_coll_datatype datatype,
		     int root, struct ofi_coll_request **request);
int ofi_coll_scatterv(struct ofi_coll_comm *comm, const void *input, const size_t *counts,
		      const size_t *offsets, void *result, size_t count,
		      enum ofi_coll_datatype datatype, int root, struct ofi_coll_request **request);
int ofi_coll_alltoallv(struct ofi_coll_comm *comm, const void *input, const size_t *counts,
		       const size_t *offsets, void *result, const size_t *result_counts,
		       const size_t *result_offsets, enum ofi_coll_datatype datatype,
		       struct ofi_coll_request **request);
int ofi_coll_send(struct ofi_coll_comm *comm, const void *input, size_t count,
		  enum ofi_coll_datatype datatype, int rank, int tag,
		  struct ofi_coll_request **request);
int ofi_coll_receive(struct ofi_coll_comm *comm, void *result, size_t count,
		     enum ofi_coll_datatype datatype, int rank, int tag,
		     struct ofi_coll_request **request);

/* Sets *rank to one whose send with this tag has no receive yet, or to OFI_COLL_ANY_RANK. */
int ofi_coll_probe(struct ofi_coll_comm *comm, int tag, int *rank);

/* Both free a request that has ended, unless it is persistent, and set *request to NULL. */
int ofi_coll_wait(struct ofi_coll_request **request);
int ofi_coll_test(struct ofi_coll_request **request, int *done);

/* Calls as data */

enum ofi_coll_kind {
	OFI_COLL_BARRIER,
	OFI_COLL_BROADCAST,
	OFI_COLL_ALLTOALL,
	OFI_COLL_ALLREDUCE,
	OFI_COLL_ALLGATHER,
	OFI_COLL_REDUCE_SCATTER,
	OFI_COLL_REDUCE,
	OFI_COLL_SCATTER,
	OFI_COLL_GATHER,
	OFI_COLL_ALLGATHERV,
	OFI_COLL_GATHERV,
	OFI_COLL_SCATTERV,
	OFI_COLL_ALLTOALLV,
	OFI_COLL_REDUCE_SCATTERV,
	OFI_COLL_SCAN,
	OFI_COLL_EXSCAN,
	/* Sends and receives, each with a rank of its own. */
	OFI_COLL_EXCHANGE,
};

/* Stands for a buffer whose bytes do not lie in a row. Offsets count its bytes as if they did. */
struct ofi_coll_packer {
	void (*pack)(void *context, size_t offset, void *to, size_t len);
	void (*unpack)(void *context, size_t offset, const void *from, size_t len);
	void *context;
};

struct ofi_coll_buffer {
	void *base;
	/* If set, it takes the place of `base`. */
	const struct ofi_coll_packer *packer;
	/* Where blocks vary. */
	const size_t *counts, *offsets;
};

/* Whom an exchange has a block for, or expects one from. A negative rank skips its block. */
struct ofi_coll_neighbors {
	const int *destinations, *sources;
	int destination_count, source_count;
	int tag;
};

struct ofi_coll_call {
	enum ofi_coll_kind kind;
	enum ofi_coll_datatype datatype;
	enum ofi_coll_op op;
	int root;
	size_t count;
	struct ofi_coll_buffer input, result;
	const struct ofi_coll_neighbors *neighbors;
};

typedef void (*ofi_coll_callback)(void *context, int error);

int ofi_coll_run(struct ofi_coll_comm *comm, const struct ofi_coll_call *call,
		 struct ofi_coll_request **request);
/* Nonblocking. The callback runs with no lock held, and maybe before this returns. */
int ofi_coll_post(struct ofi_coll_comm *comm, const struct ofi_coll_call *call,
		  ofi_coll_callback callback, void *context);
/* Polls once, without the host's `progress`. Returns how many callbacks it ran. */
int ofi_coll_progress(struct ofi_coll_comm *comm);
/* Polls once, as a wait does. Returns whether anything moved, for a caller that sleeps if not. */
int ofi_coll_poll(struct ofi_coll_comm *comm);
/* Waits as a blocking call does, until a callback has set *flag to anything but 0. */
void ofi_coll_wait_for(struct ofi_coll_comm *comm, const int *flag);

/* Persistent requests */

int ofi_coll_prepare(struct ofi_coll_comm *comm, const struct ofi_coll_call *call,
		     struct ofi_coll_request **request);
int ofi_coll_start(struct ofi_coll_request *request);
int ofi_coll_request_free(struct ofi_coll_request **request);

/* For tools */

/* A collective's index-th algorithm, and how often it has run. -ENODATA past the last. */
int ofi_coll_algorithm(struct ofi_coll_comm *comm, enum ofi_coll_kind kind, size_t index,
		       const char **name, uint64_t *calls);
/* All ranks call it, in the order of their collectives. NULL returns to the usual choice. */
int ofi_coll_force_algorithm(struct ofi_coll_comm *comm, enum ofi_coll_kind kind, const char *name);
/* Counts, in the job's report, a call that the program has left to its MPI. */
void ofi_coll_note_fallback(struct ofi_coll_comm *comm, const char *call, const char *reason);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
