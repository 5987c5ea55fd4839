/* SPDX-License-Identifier: BSD-2-Clause */
/* Notes the ends of calls, and lets the caller wait for them. */
#include "library/request.h"

#include <stdlib.h>

#include "engine/explain.h"
#include "engine/failure.h"
#include "library/error.h"
#include "library/progress.h"

void coll_request_fail(struct ofi_coll_request *request, int err, const char *text)
{
	if (request->error)
		return;
	request->error = err;
	request->error_text = strdup(text);
}

int coll_part_post(struct ofi_coll_comm *dependent, struct coll_desc desc,
		   const struct coll_blocks *sides, struct ofi_coll_request *request)
{
	struct coll_group *group = &dependent->membership.group;
	struct coll_part *part = coll_pool_get(&group->engine->pool, sizeof(*part));
	int ret;

	if (!part)
		return -FI_ENOMEM;
	*part = (struct coll_part){ request, dependent };
	if (dependent->parent) {
		group->timeout_ms = dependent->parent->membership.group.timeout_ms;
		if (coll_group_is_broken(&dependent->parent->membership.group))
			coll_group_request_abort(group);
	}
	desc.context = part;
	desc.wants_completion = false;
	request->parts++;
	ret = sides ? coll_post_varying(group, &desc, sides) : coll_post(group, &desc);
	if (ret) {
		request->parts--;
		coll_pool_put(&group->engine->pool, part, sizeof(*part));
	}
	return ret;
}

/* Tells it in the ranks of the parent, which also learns who has failed. */
static COLL_COLD void fail_part(const struct coll_part *part, const struct coll_error *error)
{
	const struct coll_roster *roster = part->comm->membership.roster;
	struct ofi_coll_comm *parent = part->comm->parent;
	struct coll_fault fault = error->fault;
	struct coll_error told = *error;

	if (parent) {
		struct coll_group *group = &parent->membership.group;

		if (roster != parent->membership.roster) {
			fault.reporter = roster->members[fault.reporter].parent_rank;
			for (uint32_t i = 0; i < fault.count; i++)
				fault.ranks[i] = roster->members[fault.ranks[i]].parent_rank;
		}
		for (uint32_t i = 0; coll_fault_blames(&fault) && i < fault.count; i++)
			group->members[fault.ranks[i]].failed = true;
		coll_explain(&told, group, coll_group_is_broken(group) ? &group->fault : &fault);
	}
	coll_request_fail(part->request, -coll_fault_errno(&told.fault), told.text);
}

void coll_request_complete(struct coll_engine *engine, void *context, bool wants_completion,
			   const struct coll_error *error)
{
	struct ofi_coll_request *request = context;

	if (!wants_completion) {
		struct coll_part *part = context;

		request = part->request;
		if (error)
			fail_part(part, error);
		coll_pool_put(&engine->pool, part, sizeof(*part));
	} else if (coll_unlikely(error)) {
		coll_request_fail(request, -coll_fault_errno(&error->fault), error->text);
	}
	coll_request_count_down(request);
}

static bool is_done(const struct ofi_coll_request *request)
{
	return !request || __atomic_load_n(&request->done, __ATOMIC_ACQUIRE);
}

static int conclude(struct ofi_coll_request **handle)
{
	struct ofi_coll_request *request = *handle;
	int ret = request && request->error ? coll_error_take(request->error, request->error_text)
					    : 0;

	if (request && request->persistent) {
		request->error = 0;
	} else {
		free(request);
		*handle = NULL;
	}
	return ret;
}

int ofi_coll_wait(struct ofi_coll_request **request)
{
	if (!request)
		return coll_error_set(EINVAL, "wait: the request's address is NULL");
	if (!is_done(*request)) {
		coll_library_enter((*request)->library);
		coll_library_wait((*request)->library, &(*request)->done);
	}
	return conclude(request);
}

int ofi_coll_test(struct ofi_coll_request **request, int *done)
{
	if (!request || !done)
		return coll_error_set(EINVAL, "test: a pointer is NULL");
	if (!is_done(*request))
		coll_library_poll((*request)->library);
	*done = is_done(*request);
	return *done ? conclude(request) : 0;
}
