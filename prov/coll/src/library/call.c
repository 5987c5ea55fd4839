/* SPDX-License-Identifier: BSD-2-Clause */
/* From a call to the engine's descriptor; and the blocking and nonblocking ways to make one. */
#include "library/call.h"

#include <stdlib.h>

#include "algo/kinds.h"
#include "library/error.h"
#include "library/exchange.h"
#include "library/progress.h"
#include "library/request.h"

_Static_assert((int) OFI_COLL_EXSCAN == FI_COLL_EXSCAN && (int) OFI_COLL_GATHER == FI_GATHER &&
		       (int) OFI_COLL_LONG_DOUBLE_COMPLEX == FI_LONG_DOUBLE_COMPLEX &&
		       (int) OFI_COLL_FLOAT16 == FI_COLL_FLOAT16 &&
		       (int) OFI_COLL_BXOR == FI_BXOR && (int) OFI_COLL_AVG == FI_COLL_AVG,
	       "the library's numbers are the core's");

static COLL_COLD int refuse(const char *reason)
{
	return COLL_REFUSE(FI_EINVAL, FI_LOG_EP_DATA, "%s", reason);
}

static int use_packers(const struct ofi_coll_call *call, struct coll_desc *desc,
		       struct ofi_coll_request *request)
{
	const struct ofi_coll_packer *packers[] = { call->input.packer, call->result.packer };

	if (call->kind < OFI_COLL_EXCHANGE &&
	    coll_kind_is((enum fi_coll_kind) call->kind, COLL_KIND_REDUCES))
		return refuse("a reduction takes no packer");
	for (int i = 0; i < 2; i++) {
		if (packers[i] && (!packers[i]->pack || (i && !packers[i]->unpack)))
			return refuse("a packer's function is NULL");
		if (packers[i])
			request->packers[i] = *packers[i];
	}
	desc->input = packers[0] ? coll_packed_buffer(0) : desc->input;
	desc->result = packers[1] ? coll_packed_buffer(1) : desc->result;
	desc->packers = request->packers;
	return 0;
}

static COLL_HOT int post_collective(struct ofi_coll_comm *comm, const struct ofi_coll_call *call,
				    struct coll_desc *desc, struct ofi_coll_request *request)
{
	struct coll_group *group = &comm->membership.group;
	unsigned int traits = coll_kinds[call->kind].traits;
	struct coll_blocks sides[COLL_SCRATCH];
	int ret;

	desc->what = (struct coll_what){ (enum fi_coll_kind) call->kind,
					 (enum fi_datatype) call->datatype,
					 traits & COLL_KIND_REDUCES ? (enum fi_op) call->op : 0,
					 traits & COLL_KIND_ROOTED ? call->root : 0 };
	if (call->kind == OFI_COLL_BARRIER)
		desc->count = desc->what.datatype = 0;
	if (coll_unlikely(desc->what.root >= coll_group_size(group)))
		return refuse("the root is not a rank of the communicator");
	if (coll_unlikely(((uint32_t) desc->what.datatype | (uint32_t) desc->what.op) > UINT16_MAX))
		return refuse("the datatype or the operation is not known");
	if (traits & COLL_KIND_RAGGED) {
		sides[COLL_INPUT] = (struct coll_blocks){ call->input.counts,
							  call->kind == OFI_COLL_REDUCE_SCATTERV
								  ? NULL
								  : call->input.offsets };
		sides[COLL_RESULT] =
			(struct coll_blocks){ call->result.counts, call->result.offsets };
	}
	if (coll_likely(!request->persistent))
		return traits & COLL_KIND_RAGGED ? coll_post_varying(group, desc, sides)
						 : coll_post(group, desc);
	ret = coll_part_post(comm, *desc, traits & COLL_KIND_RAGGED ? sides : NULL, request);
	if (!ret)
		coll_request_count_down(request);
	return ret;
}

static COLL_HOT int start(struct ofi_coll_comm *comm, const struct ofi_coll_call *call,
			  struct ofi_coll_request *request)
{
	struct coll_desc desc = { .input = call->input.base,
				  .result = call->result.base,
				  .count = call->count,
				  .context = request,
				  .wants_completion = true };
	int ret = 0;

	request->library = comm->library;
	request->done = request->error = 0;
	request->parts = 1;
	if (coll_unlikely(call->input.packer || call->result.packer))
		ret = use_packers(call, &desc, request);
	if (coll_likely(!ret && call->kind < OFI_COLL_EXCHANGE))
		ret = post_collective(comm, call, &desc, request);
	else if (!ret)
		ret = call->kind == OFI_COLL_EXCHANGE
			      ? coll_exchange_post(comm, call, &desc, request)
			      : refuse("the kind of call is not known");
	return coll_unlikely(ret) ? coll_error_from_core(ret) : 0;
}

int coll_call_start(struct ofi_coll_comm *comm, const struct ofi_coll_call *call,
		    struct ofi_coll_request *request)
{
	return start(comm, call, request);
}

static int post(struct ofi_coll_comm *comm, const struct ofi_coll_call *call,
		ofi_coll_callback callback, void *context, struct ofi_coll_request **handle)
{
	struct coll_library *library = comm->library;
	struct ofi_coll_request *request = malloc(sizeof(*request));
	int ret;

	if (!request)
		return coll_error_from_core(-FI_ENOMEM);
	request->callback = callback;
	request->context = context;
	request->persistent = NULL;
	request->blocks = false;
	coll_library_enter(library);
	ret = start(comm, call, request);
	if (ret) {
		coll_library_unlock(library);
		free(request);
		return ret;
	}
	if (handle)
		*handle = request;
	coll_library_leave(library); /* NOLINT(clang-analyzer-unix.Malloc): the engine has it */
	return 0;
}

int ofi_coll_run(struct ofi_coll_comm *comm, const struct ofi_coll_call *call,
		 struct ofi_coll_request **handle)
{
	struct ofi_coll_request request;
	int ret;

	if (handle)
		*handle = NULL;
	if (coll_unlikely(!comm || !call))
		return coll_error_set(EINVAL, "the communicator or the call is NULL");
	if (handle)
		return post(comm, call, NULL, NULL, handle);
	request.callback = NULL;
	request.persistent = NULL;
	request.blocks = true;
	coll_library_enter(comm->library);
	ret = start(comm, call, &request);
	if (coll_unlikely(ret)) {
		coll_library_unlock(comm->library);
		return ret;
	}
	coll_library_wait(comm->library, &request.done);
	return coll_unlikely(request.error) ? coll_error_take(request.error, request.error_text)
					    : 0;
}

int ofi_coll_post(struct ofi_coll_comm *comm, const struct ofi_coll_call *call,
		  ofi_coll_callback callback, void *context)
{
	if (coll_unlikely(!comm || !call || !callback))
		return coll_error_set(EINVAL, "post: a pointer is NULL");
	return post(comm, call, callback, context, NULL);
}
