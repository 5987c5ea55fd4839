/* SPDX-License-Identifier: BSD-2-Clause */
/* The calls that show and steer how collectives run, for tools. */
#include "engine/group.h"
#include "engine/report.h"
#include "library/error.h"
#include "library/progress.h"

static bool is_collective(enum ofi_coll_kind kind)
{
	return (unsigned int) kind < OFI_COLL_EXCHANGE;
}

int ofi_coll_algorithm(struct ofi_coll_comm *comm, enum ofi_coll_kind kind, size_t index,
		       const char **name, uint64_t *calls)
{
	if (!comm || !name || !calls || !is_collective(kind))
		return coll_error_set(EINVAL,
				      "algorithm: a pointer is NULL, or the kind is no collective");
	if (!coll_algo_at((enum fi_coll_kind) kind, index))
		return coll_error_set(ENODATA, "algorithm: there is no number %zu", index);
	*name = coll_algo_name(coll_algo_at((enum fi_coll_kind) kind, index));
	coll_library_enter(comm->library);
	*calls = comm->membership.group.stats[kind].algo_calls[index];
	coll_library_unlock(comm->library);
	return 0;
}

int ofi_coll_force_algorithm(struct ofi_coll_comm *comm, enum ofi_coll_kind kind, const char *name)
{
	const struct coll_algo *algo;

	if (!comm || !is_collective(kind))
		return coll_error_set(
			EINVAL, "force_algorithm: a pointer is NULL, or the kind is no collective");
	algo = name ? coll_algo_find((enum fi_coll_kind) kind, name) : NULL;
	if (name && !algo)
		return coll_error_set(EINVAL, "%s has no algorithm '%s'",
				      coll_kind_name((enum fi_coll_kind) kind), name);
	coll_library_enter(comm->library);
	coll_group_force(&comm->membership.group, (enum fi_coll_kind) kind, algo);
	coll_library_unlock(comm->library);
	return 0;
}

void ofi_coll_note_fallback(struct ofi_coll_comm *comm, const char *call, const char *reason)
{
	if (!comm || !call || !reason || !comm->library->ctx.engine.report)
		return;
	coll_library_enter(comm->library);
	coll_report_note(comm->library->ctx.engine.report, call, reason);
	coll_library_unlock(comm->library);
}
