/* SPDX-License-Identifier: BSD-2-Clause */
/* MPI_Alloc_mem asks each component of the mpool framework, so this stands among those. */
#include "ompi_config.h"

#include "memory.h"

#include "opal/mca/mpool/base/base.h"

#include "core/memory.h"

/* Just above Open MPI's default pool. */
#define PRIORITY 51

/* After NULL, Open MPI takes malloc. */
static void *pool_alloc(mca_mpool_base_module_t *pool, size_t size, size_t alignment,
			uint32_t flags)
{
	return alignment <= (size_t) sysconf(_SC_PAGESIZE) ? coll_mpi_alloc(size) : NULL;
}

static void pool_free(mca_mpool_base_module_t *pool, void *buf)
{
	ofi_coll_mem_free(buf);
}

/* Hints ask for another kind of memory. */
static int query(const char *hints, int *priority, mca_mpool_base_module_t **found)
{
	static mca_mpool_base_module_t pool = { .mpool_alloc = pool_alloc,
						.mpool_free = pool_free };

	*priority = PRIORITY;
	*found = &pool;
	return hints && *hints ? OPAL_ERR_NOT_FOUND : OPAL_SUCCESS;
}

static const mca_mpool_base_component_t component = { .mpool_version.mca_component_name =
							      "ofi_coll",
						      .mpool_query = query };
static mca_base_component_list_item_t entry;

void coll_ofi_memory_start(void)
{
	OBJ_CONSTRUCT(&entry, mca_base_component_list_item_t);
	entry.cli_component = &component.mpool_version;
	opal_list_append(&opal_mpool_base_framework.framework_components, &entry.super);
}

void coll_ofi_memory_stop(void)
{
	opal_list_remove_item(&opal_mpool_base_framework.framework_components, &entry.super);
	OBJ_DESTRUCT(&entry);
}
