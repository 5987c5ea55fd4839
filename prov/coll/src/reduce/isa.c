/* SPDX-License-Identifier: BSD-2-Clause */
/* Picks the instruction set, and looks up the kernels of a datatype and an operation. */
#include "reduce/isa.h"

#include <rdma/fi_errno.h>

#ifdef __x86_64__
#include <cpuid.h>

static bool has_avx2(void)
{
	unsigned int eax, ebx, ecx, edx;

	__builtin_cpu_init();
	return __builtin_cpu_supports("avx2") && __get_cpuid(1, &eax, &ebx, &ecx, &edx) &&
	       (ecx & bit_F16C);
}

static bool has_avx512(void)
{
	return has_avx2() && __builtin_cpu_supports("avx512f") &&
	       __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq");
}
#endif

static bool always(void)
{
	return true;
}

const struct coll_isa coll_isas[] = {
#ifdef __x86_64__
	{ "avx512", &coll_avx512_kernels, has_avx512 }, { "avx2", &coll_avx2_kernels, has_avx2 },
#endif
#ifdef __aarch64__
	{ "neon", &coll_neon_kernels, always },
#endif
	{ "portable", &coll_portable_kernels, always }, { NULL, NULL, NULL },
};

/* Written only while the library loads. */
static const struct coll_isa *best_isa = coll_isas;

__attribute__((constructor)) static void pick_isa(void)
{
	while (!best_isa->usable())
		best_isa++;
}

const char *coll_reduce_isa(void)
{
	return best_isa->name;
}

size_t coll_datatype_size(enum fi_datatype datatype)
{
#define SIZE_OF(name, number, size, ...) [number] = (size),
	static const uint8_t sizes[COLL_DATATYPE_LIMIT] = { COLL_DATATYPES(SIZE_OF) };

	return (unsigned int) datatype < COLL_DATATYPE_LIMIT ? sizes[datatype] : 0;
}

/* COLL_COLUMNS for an operation that is not a reduction. */
static unsigned int column_of(unsigned int op)
{
	if (op <= FI_BXOR)
		return op;
	if (op >= FI_COLL_MINLOC && op <= FI_COLL_AVG)
		return op - FI_COLL_MINLOC + COLL_COLUMN_MINLOC;
	return COLL_COLUMNS;
}

static coll_kernel_fn kernel_at(const coll_kernel_table *kernels, enum fi_datatype datatype,
				unsigned int column)
{
	return (*kernels)[datatype][column] ?: coll_scalar_kernels[datatype][column];
}

int coll_reduction_init_with(const coll_kernel_table *kernels, struct coll_reduction *reduction,
			     enum fi_datatype datatype, enum fi_op op, uint32_t members)
{
	unsigned int column = column_of(op);
	size_t size = coll_datatype_size(datatype);
	coll_kernel_fn kernel;

	if (!size || column == COLL_COLUMNS)
		return -FI_EOPNOTSUPP;
	kernel = kernel_at(kernels, datatype, column);
	if (!kernel)
		return -FI_EOPNOTSUPP;

	*reduction = (struct coll_reduction){
		.combine = kernel,
		.finish = kernel,
		.element_size = size,
		.members = members,
		.commutative = true,
	};
	if (op == FI_LOR || op == FI_LAND || op == FI_LXOR)
		reduction->single = kernel_at(kernels, datatype, FI_LOR);
	else if (op == FI_COLL_AVG)
		reduction->combine = kernel_at(kernels, datatype, FI_SUM);
	else if (op == FI_COLL_MINLOC || op == FI_COLL_MAXLOC)
		reduction->element_size = coll_pair_size(size);
	return 0;
}

int coll_reduction_init(struct coll_reduction *reduction, enum fi_datatype datatype, enum fi_op op,
			uint32_t members)
{
	return coll_reduction_init_with(best_isa->kernels, reduction, datatype, op, members);
}

struct coll_conversion coll_conversion_for(enum fi_datatype datatype, enum fi_op op,
					   uint32_t members)
{
	if (members <= 2 || !coll_datatype_size(datatype) ||
	    (op != FI_SUM && op != FI_PROD && op != FI_COLL_AVG))
		return (struct coll_conversion){ 0 };
	return (struct coll_conversion){ (*best_isa->kernels)[datatype][COLL_COLUMN_WIDEN],
					 (*best_isa->kernels)[datatype][COLL_COLUMN_NARROW] };
}
