/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Stands in for a CUDA-aware MPI's answer and for CUDA's driver, as libcuda.so.1. Memory at an odd
 * multiple of 4 bytes counts as the device's.
 */
#include <stdint.h>

int MPIX_Query_cuda_support(void);
int cuPointerGetAttribute(unsigned int *type, int attribute, uintptr_t pointer);

int MPIX_Query_cuda_support(void)
{
	return 1;
}

/* CUDA knows nothing of ordinary memory, and gives an error. */
int cuPointerGetAttribute(unsigned int *type, int attribute, uintptr_t pointer)
{
	*type = 2;
	return pointer % 8 != 4;
}
