/* SPDX-License-Identifier: BSD-2-Clause */
/* Each collective by its name. */
#include <errno.h>
#include <ofi_coll.h>

#include "library/error.h"

#define RUN(...) ofi_coll_run(comm, &(struct ofi_coll_call){ __VA_ARGS__ }, request)

int ofi_coll_barrier(struct ofi_coll_comm *comm, struct ofi_coll_request **request)
{
	return RUN(.kind = OFI_COLL_BARRIER);
}

int ofi_coll_broadcast(struct ofi_coll_comm *comm, void *buf, size_t count,
		       enum ofi_coll_datatype datatype, int root, struct ofi_coll_request **request)
{
	return RUN(.kind = OFI_COLL_BROADCAST, .datatype = datatype, .result.base = buf,
		   .count = count, .root = root);
}

int ofi_coll_allreduce(struct ofi_coll_comm *comm, const void *input, void *result, size_t count,
		       enum ofi_coll_datatype datatype, enum ofi_coll_op op,
		       struct ofi_coll_request **request)
{
	return RUN(.kind = OFI_COLL_ALLREDUCE, .datatype = datatype, .input.base = (void *) input,
		   .result.base = result, .count = count, .op = op);
}

int ofi_coll_reduce(struct ofi_coll_comm *comm, const void *input, void *result, size_t count,
		    enum ofi_coll_datatype datatype, enum ofi_coll_op op, int root,
		    struct ofi_coll_request **request)
{
	return RUN(.kind = OFI_COLL_REDUCE, .datatype = datatype, .input.base = (void *) input,
		   .result.base = result, .count = count, .op = op, .root = root);
}

int ofi_coll_reduce_scatter(struct ofi_coll_comm *comm, const void *input, void *result,
			    size_t count, enum ofi_coll_datatype datatype, enum ofi_coll_op op,
			    struct ofi_coll_request **request)
{
	return RUN(.kind = OFI_COLL_REDUCE_SCATTER, .datatype = datatype,
		   .input.base = (void *) input, .result.base = result, .count = count, .op = op);
}

int ofi_coll_reduce_scatterv(struct ofi_coll_comm *comm, const void *input, const size_t *counts,
			     void *result, enum ofi_coll_datatype datatype, enum ofi_coll_op op,
			     struct ofi_coll_request **request)
{
	return RUN(.kind = OFI_COLL_REDUCE_SCATTERV, .datatype = datatype,
		   .input.base = (void *) input, .result.base = result, .input.counts = counts,
		   .op = op);
}

int ofi_coll_scan(struct ofi_coll_comm *comm, const void *input, void *result, size_t count,
		  enum ofi_coll_datatype datatype, enum ofi_coll_op op,
		  struct ofi_coll_request **request)
{
	return RUN(.kind = OFI_COLL_SCAN, .datatype = datatype, .input.base = (void *) input,
		   .result.base = result, .count = count, .op = op);
}

int ofi_coll_exscan(struct ofi_coll_comm *comm, const void *input, void *result, size_t count,
		    enum ofi_coll_datatype datatype, enum ofi_coll_op op,
		    struct ofi_coll_request **request)
{
	return RUN(.kind = OFI_COLL_EXSCAN, .datatype = datatype, .input.base = (void *) input,
		   .result.base = result, .count = count, .op = op);
}

int ofi_coll_allgather(struct ofi_coll_comm *comm, const void *input, void *result, size_t count,
		       enum ofi_coll_datatype datatype, struct ofi_coll_request **request)
{
	return RUN(.kind = OFI_COLL_ALLGATHER, .datatype = datatype, .input.base = (void *) input,
		   .result.base = result, .count = count);
}

int ofi_coll_alltoall(struct ofi_coll_comm *comm, const void *input, void *result, size_t count,
		      enum ofi_coll_datatype datatype, struct ofi_coll_request **request)
{
	return RUN(.kind = OFI_COLL_ALLTOALL, .datatype = datatype, .input.base = (void *) input,
		   .result.base = result, .count = count);
}

int ofi_coll_gather(struct ofi_coll_comm *comm, const void *input, void *result, size_t count,
		    enum ofi_coll_datatype datatype, int root, struct ofi_coll_request **request)
{
	return RUN(.kind = OFI_COLL_GATHER, .datatype = datatype, .input.base = (void *) input,
		   .result.base = result, .count = count, .root = root);
}

int ofi_coll_scatter(struct ofi_coll_comm *comm, const void *input, void *result, size_t count,
		     enum ofi_coll_datatype datatype, int root, struct ofi_coll_request **request)
{
	return RUN(.kind = OFI_COLL_SCATTER, .datatype = datatype, .input.base = (void *) input,
		   .result.base = result, .count = count, .root = root);
}

int ofi_coll_allgatherv(struct ofi_coll_comm *comm, const void *input, size_t count, void *result,
			const size_t *counts, const size_t *offsets,
			enum ofi_coll_datatype datatype, struct ofi_coll_request **request)
{
	return RUN(.kind = OFI_COLL_ALLGATHERV, .datatype = datatype, .input.base = (void *) input,
		   .result.base = result, .count = count, .result.counts = counts,
		   .result.offsets = offsets);
}

int ofi_coll_gatherv(struct ofi_coll_comm *comm, const void *input, size_t count, void *result,
		     const size_t *counts, const size_t *offsets, enum ofi_coll_datatype datatype,
		     int root, struct ofi_coll_request **request)
{
	return RUN(.kind = OFI_COLL_GATHERV, .datatype = datatype, .input.base = (void *) input,
		   .result.base = result, .count = count, .result.counts = counts,
		   .result.offsets = offsets, .root = root);
}

int ofi_coll_scatterv(struct ofi_coll_comm *comm, const void *input, const size_t *counts,
		      const size_t *offsets, void *result, size_t count,
		      enum ofi_coll_datatype datatype, int root, struct ofi_coll_request **request)
{
	return RUN(.kind = OFI_COLL_SCATTERV, .datatype = datatype, .input.base = (void *) input,
		   .result.base = result, .count = count, .input.counts = counts,
		   .input.offsets = offsets, .root = root);
}

int ofi_coll_alltoallv(struct ofi_coll_comm *comm, const void *input, const size_t *counts,
		       const size_t *offsets, void *result, const size_t *result_counts,
		       const size_t *result_offsets, enum ofi_coll_datatype datatype,
		       struct ofi_coll_request **request)
{
	return RUN(.kind = OFI_COLL_ALLTOALLV, .datatype = datatype, .input.base = (void *) input,
		   .result.base = result, .input.counts = counts, .input.offsets = offsets,
		   .result.counts = result_counts, .result.offsets = result_offsets);
}

int ofi_coll_send(struct ofi_coll_comm *comm, const void *input, size_t count,
		  enum ofi_coll_datatype datatype, int rank, int tag,
		  struct ofi_coll_request **request)
{
	struct ofi_coll_neighbors neighbor = { .destinations = &rank,
					       .destination_count = 1,
					       .tag = tag };

	if (rank < 0)
		return coll_error_set(EINVAL, "send: there is no rank %d", rank);
	return RUN(.kind = OFI_COLL_EXCHANGE, .datatype = datatype, .input.base = (void *) input,
		   .count = count, .neighbors = &neighbor);
}

int ofi_coll_receive(struct ofi_coll_comm *comm, void *result, size_t count,
		     enum ofi_coll_datatype datatype, int rank, int tag,
		     struct ofi_coll_request **request)
{
	struct ofi_coll_neighbors neighbor = { .sources = &rank, .source_count = 1, .tag = tag };

	if (rank < 0)
		return coll_error_set(EINVAL, "receive: there is no rank %d", rank);
	return RUN(.kind = OFI_COLL_EXCHANGE, .datatype = datatype, .result.base = result,
		   .count = count, .neighbors = &neighbor);
}
