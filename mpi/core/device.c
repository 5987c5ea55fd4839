/* SPDX-License-Identifier: BSD-2-Clause */
/* Only CUDA's driver is asked about a pointer. With another kind of GPU, any may be on it. */
#include "device.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

#include "types.h"

/* From CUDA's driver API. */
#define ATTRIBUTE_MEMORY_TYPE 2
#define MEMORY_TYPE_HOST 1

static int (*get_attribute)(void *data, int attribute, uintptr_t pointer);
static bool has_other_gpus;

static bool mpi_says(const char *query)
{
	int (*supports)(void) = dlsym(RTLD_DEFAULT, query);

	return supports && supports();
}

static bool is_set(const char *variable)
{
	const char *value = getenv(variable);

	return value && strtol(value, NULL, 10) > 0;
}

bool coll_mpi_find_gpus(void)
{
	void *cuda = mpi_says("MPIX_Query_cuda_support") ? dlopen("libcuda.so.1", RTLD_LAZY) : NULL;
	bool rocm = mpi_says("MPIX_Query_rocm_support") || mpi_says("MPIX_Query_hip_support");

	get_attribute = cuda ? dlsym(cuda, "cuPointerGetAttribute") : NULL;
	has_other_gpus = (rocm && !access("/dev/kfd", F_OK)) || mpi_says("MPIX_Query_ze_support") ||
			 is_set("MPICH_GPU_SUPPORT_ENABLED") || is_set("I_MPI_OFFLOAD");
	return get_attribute || has_other_gpus;
}

/* From MPI_BOTTOM, only the datatype or the displacements tell where the data is. */
static bool may_be_on_gpu(const struct coll_mpi_buffer *buffer)
{
	unsigned int type = MEMORY_TYPE_HOST;

	if (!buffer->base)
		return buffer->displs.entries ||
		       (buffer->type && buffer->type != MPI_DATATYPE_NULL &&
			!coll_mpi_type_slot(buffer->type)->size);
	return !get_attribute(&type, ATTRIBUTE_MEMORY_TYPE, (uintptr_t) buffer->base) &&
	       type != MEMORY_TYPE_HOST;
}

bool coll_mpi_may_use_gpu(const struct coll_mpi_call *call)
{
	return has_other_gpus ||
	       (get_attribute && (may_be_on_gpu(&call->send) || may_be_on_gpu(&call->recv)));
}
