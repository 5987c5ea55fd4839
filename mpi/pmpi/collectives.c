/* SPDX-License-Identifier: BSD-2-Clause */
/* The entry points of MPI's collectives: blocking, nonblocking and persistent. */
#include "comms.h"
#include "core/run.h"
#include "hook.h"
#include "intercept.h"
#include "requests.h"

#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
#define PERSISTENT_NAME(Name, suffix) MPI_##Name##_init##suffix
#else
#define PERSISTENT_NAME(Name, suffix) MPIX_##Name##_init##suffix
#endif

#define CAN_POST (coll_pmpi_hooked() && request)

#define ENTRY_POINT(function, call_kind, fields, carry, params, names)                          \
	COLL_MPI_EXPORT int function(COLL_MPI_LIST params);                                     \
	__attribute__((flatten)) int function(COLL_MPI_LIST params)                             \
	{                                                                                       \
		struct coll_mpi_call call = { .kind = (call_kind), COLL_MPI_LIST fields };      \
		struct coll_mpi_comm *core = coll_pmpi_comm_find(comm);                         \
		int ret = core ? (carry) : COLL_MPI_DECLINED;                                   \
                                                                                                \
		if (ret == COLL_MPI_DECLINED)                                                   \
			coll_mpi_count_fallback(#function, core, call_kind);                    \
		else if (ret)                                                                   \
			PMPI_Comm_call_errhandler(comm, ret);                                   \
		return ret == COLL_MPI_DECLINED ? COLL_PMPI_REAL(function)(COLL_MPI_LIST names) \
						: ret;                                          \
	}                                                                                       \
	COLL_PMPI_FOR_FORTRAN(function, params, names)

#define FORMS(suffix, name, Name, kind, params, names, fields)                                     \
	ENTRY_POINT(MPI_##Name##suffix, kind, fields, coll_mpi_run(core, &call), params, names)    \
	ENTRY_POINT(MPI_I##name##suffix, kind, fields,                                             \
		    CAN_POST ? coll_pmpi_post(core, comm, &call, request) : COLL_MPI_DECLINED,     \
		    (COLL_MPI_LIST params, MPI_Request * request), (COLL_MPI_LIST names, request)) \
	ENTRY_POINT(PERSISTENT_NAME(Name, suffix), kind, fields,                                   \
		    CAN_POST ? coll_pmpi_prepare(core, comm, &call, request) : COLL_MPI_DECLINED,  \
		    (COLL_MPI_LIST params, MPI_Info info, MPI_Request * request),                  \
		    (COLL_MPI_LIST names, info, request))

#define ORDINARY_FORMS(...) FORMS(, __VA_ARGS__)
#define LARGE_FORMS(...) FORMS(_c, __VA_ARGS__)

COLL_MPI_CALLS(ORDINARY_FORMS)
#if MPI_VERSION >= 4
COLL_MPI_LARGE_CALLS(LARGE_FORMS)
#endif
