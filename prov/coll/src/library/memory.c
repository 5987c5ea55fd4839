/* SPDX-License-Identifier: BSD-2-Clause */
/* The allocator's calls. */
#include <errno.h>
#include <ofi_coll.h>

#include "base/heap.h"
#include "library/error.h"

int ofi_coll_mem_alloc(size_t size, void **buf)
{
	if (!buf)
		return coll_error_set(EINVAL, "mem_alloc: the buffer's address is NULL");
	*buf = coll_heap_alloc(size);
	return *buf ? 0 : coll_error_set(ENOMEM, "mem_alloc: no memory for %zu bytes", size);
}

int ofi_coll_mem_free(void *buf)
{
	if (!buf || coll_heap_free(buf))
		return 0;
	return coll_error_set(EINVAL, "mem_free: the buffer is not from ofi_coll_mem_alloc");
}
