/* SPDX-License-Identifier: BSD-2-Clause */
/* Sums of 16-bit floats, against those of doubles. */
#include "test.h"

/* Several windows. */
#define LONGEST ((size_t) 1200007)

static double from_bfloat16(uint16_t bits)
{
	uint32_t wide = (uint32_t) bits << 16;
	float value;

	memcpy(&value, &wide, sizeof(value));
	return value;
}

/* From 1 to 16, with all 8 bits of precision in use. */
static uint16_t input_of(int of_rank, size_t index)
{
	return 0x3f80 + ((index * 64 + of_rank + 1) * 0x9e3779b97f4a7c15ULL >> 55);
}

/* The exact sum lies between the result's two neighbours. */
static void check_sums(const uint16_t *result, size_t count, size_t first, int ranks)
{
	for (size_t i = 0; ranks && i < count; i++) {
		double sum = 0;

		for (int each = 0; each < ranks; each++)
			sum += from_bfloat16(input_of(each, first + i));
		CHECK(from_bfloat16(result[i] - 1) < sum && sum < from_bfloat16(result[i] + 1));
	}
}

static void reduce_in_each_way(size_t count, uint16_t *input, uint16_t *result)
{
	const enum ofi_coll_datatype type = OFI_COLL_BFLOAT16;
	size_t block = count / size, *counts = calloc(size, sizeof(*counts)), first = 0;

	CHECK(counts);
	for (size_t i = 0; i < count; i++)
		input[i] = input_of(rank, i);
	OK(ofi_coll_reduce(world, input, result, count, type, OFI_COLL_SUM, size - 1, NULL));
	check_sums(result, count, 0, rank == size - 1 ? size : 0);
	OK(ofi_coll_exscan(world, input, result, count, type, OFI_COLL_SUM, NULL));
	check_sums(result, count, 0, rank);
	OK(ofi_coll_reduce_scatter(world, input, result, block, type, OFI_COLL_SUM, NULL));
	check_sums(result, block, rank * block, size);
	for (int each = 0; each < size; each++) {
		counts[each] = block * (each % 3) / 2;
		first += each < rank ? counts[each] : 0;
	}
	OK(ofi_coll_reduce_scatterv(world, input, counts, result, type, OFI_COLL_SUM, NULL));
	check_sums(result, counts[rank], first, size);
	OK(ofi_coll_allreduce(world, input, input, count, type, OFI_COLL_SUM, NULL));
	check_sums(input, count, 0, size);
	free(counts);
}

void short_floats_are_rounded_only_once(void)
{
	/* 60,000 as an IEEE half. */
	uint16_t *input = malloc(2 * LONGEST * sizeof(*input)), large = 0x7b53, average = 0;

	CHECK(input);
	reduce_in_each_way(0, input, input + LONGEST);
	reduce_in_each_way(1027, input, input + LONGEST);
	reduce_in_each_way(size > MAX_RANKS ? LONGEST / 100 : LONGEST, input, input + LONGEST);
	free(input);
	OK(ofi_coll_allreduce(world, &large, &average, 1, OFI_COLL_FLOAT16, OFI_COLL_AVG, NULL));
	CHECK(average == large);
}
