/* SPDX-License-Identifier: BSD-2-Clause */
/* The datatypes that fi_coll_bench times, beside float. */
#ifndef BENCH_DATATYPES_H
#define BENCH_DATATYPES_H

#include <stddef.h>

#include <ofi_coll.h>

struct datatype {
	const char *name;
	enum ofi_coll_datatype number;
	size_t size;
	/* From whole numbers, as a sum of that datatype would wrap or round them. */
	void (*convert)(const struct datatype *datatype, void *to, const float *from, size_t count);
};

/* NULL for float. Exits if the name is not known. */
const struct datatype *datatype_find(const char *name);

#endif
