/* SPDX-License-Identifier: BSD-2-Clause */
/* The table of datatypes. */
#include <err.h>
#include <stdint.h>
#include <strings.h>

#include "datatypes.h"
#include "options.h"
#include "reduce/reduce.h"

static void to_integer(const struct datatype *datatype, void *to, const float *from, size_t count)
{
	for (size_t i = 0; i < count; i++)
		__builtin_memcpy((char *) to + i * datatype->size, &(int64_t){ from[i] },
				 datatype->size);
}

static void to_double(const struct datatype *datatype, void *to, const float *from, size_t count)
{
	for (size_t i = 0; i < count; i++)
		((double *) to)[i] = from[i];
}

static void to_short_float(const struct datatype *datatype, void *to, const float *from,
			   size_t count)
{
	coll_conversion_for((enum fi_datatype) datatype->number, FI_SUM, UINT32_MAX)
		.narrow(to, from, NULL, count, NULL);
}

static const struct datatype datatypes[] = {
	{ "int8", OFI_COLL_INT8, 1, to_integer },
	{ "int16", OFI_COLL_INT16, 2, to_integer },
	{ "int32", OFI_COLL_INT32, 4, to_integer },
	{ "int64", OFI_COLL_INT64, 8, to_integer },
	{ "double", OFI_COLL_DOUBLE, 8, to_double },
	{ "float16", OFI_COLL_FLOAT16, 2, to_short_float },
	{ "bfloat16", OFI_COLL_BFLOAT16, 2, to_short_float },
	{ "e4m3", OFI_COLL_FLOAT8_E4M3, 1, to_short_float },
	{ "e5m2", OFI_COLL_FLOAT8_E5M2, 1, to_short_float },
};

const struct datatype *datatype_find(const char *name)
{
	for (size_t i = 0; i < sizeof(datatypes) / sizeof(*datatypes); i++)
		if (!strcasecmp(name, datatypes[i].name))
			return &datatypes[i];
	if (strcasecmp(name, "float") != 0)
		errx(USAGE_STATUS,
		     "'%s' is not one of float, double, float16, bfloat16, e4m3, e5m2, int8, "
		     "int16, int32 and int64",
		     name);
	return NULL;
}
