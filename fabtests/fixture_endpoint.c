/* SPDX-License-Identifier: BSD-2-Clause */
/* Opens endpoints and memory regions, and hands each completion and event to its request. */
#include <sched.h>
#include <stdio.h>

#include "fixture_endpoint.h"
#include "fixture_process.h"

static struct request *remote_request;

struct fi_info *endpoint_hints(uint64_t caps)
{
	struct fi_info *hints = world_hints(job.provider);

	CHECK(hints);
	hints->caps = caps;
	hints->mode = FI_CONTEXT | FI_CONTEXT2 | FI_ASYNC_IOV;
	hints->domain_attr->mr_mode =
		FI_MR_LOCAL | FI_MR_ENDPOINT | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;
	return hints;
}

bool is_offered(const struct fi_info *hints)
{
	struct fi_info *info = NULL;
	int ret = fi_getinfo(API_VERSION, NULL, NULL, 0, hints, &info);

	fi_freeinfo(info);
	return !ret;
}

struct fi_info *lower_info(const struct fi_info *hints)
{
	struct fi_info *lower = fi_dupinfo(hints), *info = NULL;

	CHECK(lower);
	lower->caps &= ~FI_COLLECTIVE;
	free(lower->fabric_attr->prov_name);
	lower->fabric_attr->prov_name = strdup(job.lower);
	if (fi_getinfo(API_VERSION, NULL, NULL, 0, lower, &info))
		info = NULL;
	fi_freeinfo(lower);
	/* "tcp" also finds "tcp;ofi_rxm". */
	while (info && strcmp(info->fabric_attr->prov_name, job.lower) != 0) {
		struct fi_info *other = info;

		info = info->next;
		other->next = NULL;
		fi_freeinfo(other);
	}
	return info;
}

struct world *endpoint_open(struct fi_info *hints, const struct world_options *options)
{
	struct world_options tagged = options ? *options : (struct world_options){ 0 };
	struct world *world = must_alloc(sizeof(*world));

	hints = hints ?: endpoint_hints(FI_COLLECTIVE);
	tagged.cq_format = FI_CQ_FORMAT_TAGGED;
	CHECK_OK(world_open(world, job.launch, hints, &tagged));
	if (hints->caps & FI_COLLECTIVE)
		CHECK_OK(fi_open_ops(&world->ep->fid, FI_COLL_OPS, 0, (void **) &world->ops, NULL));
	fi_freeinfo(hints);
	return world;
}

char *use_rules(const char *text)
{
	char *folder = scratch_create(), path[PATH_MAX];
	FILE *file;

	snprintf(path, sizeof(path), "%s/my.rules", folder);
	file = fopen(path, "w");
	CHECK(file && fputs(text, file) >= 0 && !fclose(file));
	setting("RULES", "%s", path);
	return folder;
}

struct world *open_with_rules(const char *text)
{
	char *folder = use_rules(text);
	struct world *world = endpoint_open(NULL, NULL);

	scratch_remove(folder);
	return world;
}

void check_endpoint_refused(struct world *world, const char *message)
{
	struct fid_ep *ep;
	const char *said;
	int ret;

	stderr_capture();
	ret = fi_endpoint(world->domain, world->info, &ep, NULL);
	said = stderr_release();
	CHECK_EQ(ret, -FI_EINVAL);
	CHECK_THAT(strstr(said, message), "stderr lacks '%s': %s", message, said);
}

void endpoint_close_now(struct world *world)
{
	CHECK_OK(world_close(world));
	free(world);
}

void endpoint_close(struct world *world)
{
	job_barrier(world);
	endpoint_close_now(world);
}

void *request_arm(struct request *request)
{
	*request = (struct request){ .self = request };
	return &request->context;
}

void request_expect_remote(struct request *request)
{
	remote_request = request_arm(request);
}

static struct request *pending_request(void *context)
{
	struct request *request = context;

	CHECK_THAT(request && request->self == request, "a completion has a foreign context");
	CHECK_THAT(!request->done, "an operation completed twice");
	return request;
}

static void request_complete(const struct fi_cq_tagged_entry *entry)
{
	struct request *request = pending_request(
		entry->flags & FI_REMOTE_WRITE ? remote_request : entry->op_context);

	request->entry = *entry;
	request->done = true;
}

static void request_fail(struct request *request, int err, const char *text)
{
	CHECK_THAT(err, "an error entry has no error");
	if (text && text != request->text)
		strncpy(request->text, text, sizeof(request->text) - 1);
	request->err = err;
	request->done = true;
}

int cq_dispatch(struct fid_cq *cq, const struct fi_cq_tagged_entry *entries, ssize_t result)
{
	struct fi_cq_err_entry error = { 0 };
	struct request *request;

	for (ssize_t i = 0; i < result; i++)
		request_complete(&entries[i]);
	if (result >= 0 || result == -FI_EAGAIN)
		return MAX(result, 0);
	CHECK_EQ(result, -FI_EAVAIL);
	/* Another thread may have taken it. */
	result = fi_cq_readerr(cq, &error, 0);
	if (result == -FI_EAGAIN)
		return 0;
	CHECK_EQ(result, 1);
	request = pending_request(error.op_context);
	request->entry = (struct fi_cq_tagged_entry){ .flags = error.flags, .len = error.len };
	request_fail(request, error.err,
		     fi_cq_strerror(cq, error.prov_errno, error.err_data, request->text,
				    sizeof(request->text)));
	return 1;
}

int eq_dispatch(struct fid_eq *eq, uint32_t event, const struct fi_eq_entry *entry, ssize_t result)
{
	struct fi_eq_err_entry error = { 0 };
	struct request *request;

	if (result == -FI_EAGAIN)
		return 0;
	if (result != -FI_EAVAIL) {
		CHECK_EQ(result, sizeof(*entry));
		CHECK_EQ(event, FI_JOIN_COMPLETE);
		request = pending_request(entry->context);
		request->fid = entry->fid;
		request->done = true;
		return 1;
	}
	result = fi_eq_readerr(eq, &error, 0);
	if (result == -FI_EAGAIN)
		return 0;
	CHECK(result > 0);
	request = pending_request(error.context);
	request->fid = error.fid;
	request_fail(request, error.err,
		     fi_eq_strerror(eq, error.prov_errno, error.err_data, request->text,
				    sizeof(request->text)));
	return 1;
}

void progress_cq(struct fid_cq *cq)
{
	struct fi_cq_tagged_entry entries[8];

	if (!cq_dispatch(cq, entries, fi_cq_read(cq, entries, COUNT_OF(entries))))
		sched_yield();
}

void progress_eq(struct fid_eq *eq)
{
	struct fi_eq_entry entry;
	uint32_t event = 0;
	ssize_t result = fi_eq_read(eq, &event, &entry, sizeof(entry), 0);

	if (!eq_dispatch(eq, event, &entry, result))
		sched_yield();
}

void progress(struct world *world)
{
	progress_cq(world->cq);
	progress_eq(world->eq);
}

void progress_for(struct world *world, double milliseconds)
{
	for (double end = now_ms() + milliseconds; now_ms() < end;)
		progress(world);
}

int request_wait(struct world *world, struct request *request)
{
	while (!request->done)
		progress_cq(world->cq);
	return request->err;
}

void region_open(struct world *world, struct region *region, size_t size)
{
	static atomic_uint next_key = 1;
	int mr_mode = world->info->domain_attr->mr_mode;
	struct iovec iov = { must_alloc(size), size };
	struct fi_mr_attr attr = { .mr_iov = &iov,
				   .iov_count = 1,
				   .access = FI_SEND | FI_RECV,
				   .requested_key = next_key++ };

	if (world->info->caps & (FI_RMA | FI_ATOMIC))
		attr.access |= FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE;
	region->bytes = iov.iov_base;
	CHECK_OK(fi_mr_regattr(world->domain, &attr, 0, &region->mr));
	if (mr_mode & FI_MR_ENDPOINT) {
		CHECK_OK(fi_mr_bind(region->mr, &world->ep->fid, 0));
		CHECK_OK(fi_mr_enable(region->mr));
	}
	region->desc = fi_mr_desc(region->mr);
	region->remote.key = fi_mr_key(region->mr);
	region->remote.addr = mr_mode & FI_MR_VIRT_ADDR ? (uintptr_t) region->bytes : 0;
}

struct remote_region region_of(struct world *world, const struct region *region, int rank)
{
	struct remote_region all[MAX_RANKS];

	job_allgather(world, &region->remote, sizeof(*all), all);
	return all[rank];
}

void region_close(struct region *region)
{
	CHECK_OK(fi_close(&region->mr->fid));
	free(region->bytes);
}
