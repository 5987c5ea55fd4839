/* SPDX-License-Identifier: BSD-2-Clause */
/* Starts a communicator from PMIx, which is loaded only by a program that asks for that. */
#include "config.h"

#include <ofi_coll.h>

#include "library/error.h"

#ifdef HAVE_PMIX

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <pmix.h>

struct job {
	typeof(PMIx_Init) *init;
	typeof(PMIx_Finalize) *finalize;
	typeof(PMIx_Put) *put;
	typeof(PMIx_Commit) *commit;
	typeof(PMIx_Fence) *fence;
	typeof(PMIx_Get) *get;
	pmix_proc_t self;
	int size;
	pid_t pid;
};

static struct job job;

static bool load(void)
{
	void *handle = dlopen("libpmix.so.2", RTLD_NOW | RTLD_GLOBAL | RTLD_NODELETE);

	if (!handle)
		return false;
	job.init = dlsym(handle, "PMIx_Init");
	job.finalize = dlsym(handle, "PMIx_Finalize");
	job.put = dlsym(handle, "PMIx_Put");
	job.commit = dlsym(handle, "PMIx_Commit");
	job.fence = dlsym(handle, "PMIx_Fence");
	job.get = dlsym(handle, "PMIx_Get");
	return true;
}

static int look_up(int rank, const char *key, void *bytes, size_t len)
{
	pmix_proc_t peer = job.self;
	pmix_value_t *value;
	bool fits;

	peer.rank = rank;
	if (job.get(&peer, key, NULL, 0, &value) != PMIX_SUCCESS)
		return -1;
	fits = value->type == PMIX_BYTE_OBJECT && value->data.bo.size == len;
	if (fits) {
		memcpy(bytes, value->data.bo.bytes, len);
		free(value->data.bo.bytes);
	}
	free(value);
	return fits ? 0 : -1;
}

static int allgather(void *context, const void *own, void *all, size_t len)
{
	static unsigned long round;
	pmix_value_t value = { .type = PMIX_BYTE_OBJECT, .data.bo = { (char *) own, len } };
	pmix_info_t collect = { .key = PMIX_COLLECT_DATA,
				.value = { .type = PMIX_BOOL, .data.flag = true } };
	pmix_key_t key;
	int ret;

	snprintf(key, sizeof(key), "libofi_coll.%lu", round++);
	ret = job.put(PMIX_GLOBAL, key, &value) ?: job.commit() ?: job.fence(NULL, 0, &collect, 1);
	for (int rank = 0; !ret && rank < job.size; rank++)
		ret = look_up(rank, key, (char *) all + rank * len, len);
	return ret;
}

/* A launcher takes a process that exits without this for one that has failed. */
static void leave_job(void)
{
	if (getpid() == job.pid)
		job.finalize(NULL, 0);
}

static int enter_job(void)
{
	pmix_proc_t everyone;
	pmix_value_t *size;

	if (!getenv("PMIX_RANK"))
		return coll_error_set(ENOTCONN, "this process was not started through PMIx, as by "
						"mpirun or srun --mpi=pmix");
	if (!load())
		return coll_error_set(ELIBACC, "%s", dlerror());
	if (job.init(&job.self, NULL, 0) != PMIX_SUCCESS)
		return coll_error_set(ENOTCONN, "PMIx cannot reach the launcher");
	job.pid = getpid();
	atexit(leave_job);
	everyone = job.self;
	everyone.rank = PMIX_RANK_WILDCARD;
	if (job.get(&everyone, PMIX_JOB_SIZE, NULL, 0, &size) != PMIX_SUCCESS)
		return coll_error_set(EIO, "PMIx does not know the job's size");
	job.size = (int) size->data.uint32;
	free(size);
	return 0;
}

int ofi_coll_init_pmix(unsigned int flags, struct ofi_coll_comm **comm)
{
	int ret = job.size ? 0 : enter_job();

	return ret
		       ?: ofi_coll_init(&(struct ofi_coll_config){ .rank = (int) job.self.rank,
								   .size = job.size,
								   .allgather = allgather,
								   .flags = flags },
					comm);
}

#else

int ofi_coll_init_pmix(unsigned int flags, struct ofi_coll_comm **comm)
{
	return coll_error_set(ENOSYS, "this library was built without PMIx");
}

#endif
