/* SPDX-License-Identifier: BSD-2-Clause */
/* Compares the kernels of every usable instruction set with the serial reference, bit for bit. */
#include "checks.h"

#include <stdalign.h>
#include <string.h>

#include "samples.h"

#define WIDEST_VECTOR 64
#define GUARD 0xa5
#define CAPACITY (2 << 16)
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

/* Operands, and the results that they must give. */
static struct trial {
	const struct type *type;
	const struct operation *operation;
	uint32_t members;
	size_t size, count;
	uint8_t left[CAPACITY], right[CAPACITY], expected[CAPACITY];
} trial;

/* Which of the buffers below the kernel writes. */
enum destination {
	LEFT,
	RIGHT,
	APART,
	DESTINATIONS
};

static alignas(WIDEST_VECTOR) uint8_t buffers[DESTINATIONS][CAPACITY + 3 * WIDEST_VECTOR];

static void print_element(const char *label, const uint8_t *element)
{
	fprintf(stderr, "  %-8s ", label);
	for (size_t at = trial.size; at--;)
		fprintf(stderr, "%02x", element[at]);
	fprintf(stderr, "\n");
}

static bool holds_results(const uint8_t *dst, size_t count)
{
	size_t at = 0;

	if (!memcmp(dst, trial.expected, count * trial.size))
		return true;
	while (!memcmp(dst + at, trial.expected + at, trial.size))
		at += trial.size;
	print_element("left", trial.left + at);
	print_element("right", trial.right + at);
	print_element("expected", trial.expected + at);
	print_element("got", dst + at);
	return FAILED("element %zu is wrong", at / trial.size);
}

static bool guards_are_intact(const uint8_t *buffer, size_t bytes)
{
	const uint8_t *before = buffer - WIDEST_VECTOR, *after = buffer + bytes;

	if (*before != GUARD || memcmp(before, before + 1, WIDEST_VECTOR - 1) != 0 ||
	    memcmp(before, after, WIDEST_VECTOR) != 0)
		return FAILED("a byte outside a buffer was written");
	return true;
}

/* Each buffer lies a different multiple of skew past a vector's boundary. */
static bool kernel_is_right(const struct coll_reduction *reduction, size_t count,
			    enum destination destination, size_t skew)
{
	const uint8_t *operands[] = { [LEFT] = trial.left, [RIGHT] = trial.right };
	size_t bytes = count * trial.size;
	uint8_t *at[DESTINATIONS];

	for (size_t i = 0; i < DESTINATIONS; i++) {
		memset(buffers[i], GUARD, bytes + 3 * WIDEST_VECTOR);
		at[i] = buffers[i] + WIDEST_VECTOR + skew * (2 * i + 1) % WIDEST_VECTOR;
		if (i != APART)
			memcpy(at[i], operands[i], bytes);
	}
	reduction->finish(at[destination], at[LEFT], at[RIGHT], count, reduction);
	for (size_t i = 0; i < DESTINATIONS; i++) {
		if (!guards_are_intact(at[i], bytes))
			return false;
		if (i != APART && i != destination && memcmp(at[i], operands[i], bytes) != 0)
			return FAILED("an operand was written");
	}
	return holds_results(at[destination], count);
}

static bool isa_is_right(const char *isa, const coll_kernel_table *kernels, size_t count,
			 size_t skew)
{
	struct coll_reduction reduction;

	if (coll_reduction_init_with(kernels, &reduction, trial.type->datatype, trial.operation->op,
				     trial.members))
		return FAILED("%s has no %s of %s", isa, trial.operation->name, trial.type->name);
	for (enum destination destination = 0; destination < DESTINATIONS; destination++)
		if (!kernel_is_right(&reduction, count, destination, skew))
			return FAILED(
				"in %s's %s of %s: count %zu, %u members, destination %d, skew %zu",
				isa, trial.operation->name, trial.type->name, count, trial.members,
				destination, skew);
	return true;
}

/* Runs the trial's first count elements. */
static bool all_isas_are_right(size_t count, size_t skew)
{
	for (const struct coll_isa *isa = coll_isas; isa->name; isa++)
		if (isa->usable() && !isa_is_right(isa->name, isa->kernels, count, skew))
			return false;
#ifdef __x86_64__
	return isa_is_right("simulated avx512", &wide_kernels, count, skew);
#else
	return true;
#endif
}

static void compute_expected(void)
{
	for (size_t at = 0; at < trial.count * trial.size; at += trial.size)
		reference(trial.type, trial.operation->op, trial.members, trial.expected + at,
			  trial.left + at, trial.right + at);
}

static bool whole_trial_is_right(void)
{
	compute_expected();
	return all_isas_are_right(trial.count, 0);
}

static void fill_with_samples(size_t count)
{
	trial.count = count;
	for (size_t at = 0; at < count * trial.size; at += trial.size) {
		put_sample(trial.type, trial.operation->op, trial.left + at);
		put_sample(trial.type, trial.operation->op, trial.right + at);
	}
}

static bool for_each_operation(const struct type *type, bool (*check)(void))
{
	static const uint32_t group_sizes[] = { 3, 2, 1000003 };

	trial.type = type;
	for (trial.operation = operations; trial.operation->name; trial.operation++) {
		enum fi_op op = trial.operation->op;

		if (!is_supported(type, op))
			continue;
		trial.size = element_size(type, op);
		for (size_t i = 0; i < (op == FI_COLL_AVG ? ARRAY_SIZE(group_sizes) : 1); i++) {
			trial.members = group_sizes[i];
			if (!check())
				return false;
		}
	}
	return true;
}

static bool for_each_pair(bool (*check)(void))
{
	for (const struct type *type = types; type->name; type++)
		if (!for_each_operation(type, check))
			return false;
	return true;
}

static bool for_each_narrow_float(size_t bytes, bool (*check)(void))
{
	for (const struct type *type = types; type->name; type++)
		if (type->exponent_bits && type->bytes == bytes && !for_each_operation(type, check))
			return false;
	return true;
}

static bool check_counts(void)
{
	/* Sums start a prefetching loop after 8 cache lines. */
	size_t vectors = trial.operation->op == FI_SUM ? 12 : 4;

	fill_with_samples(vectors * WIDEST_VECTOR / trial.size + 1);
	compute_expected();
	for (size_t count = 0; count <= trial.count; count++)
		if (!all_isas_are_right(count, 0) || !all_isas_are_right(count, 1) ||
		    !all_isas_are_right(count,
					trial.type->bytes * (1 + random_below(WIDEST_VECTOR))))
			return false;
	return true;
}

bool every_count_and_alignment_matches_the_reference(void)
{
	return for_each_pair(check_counts);
}

/* Each pair comes many times, with different indexes or imaginary parts. */
static bool check_edges(void)
{
	fill_with_samples(7 * EDGES * EDGES);
	for (size_t i = 0; i < trial.count; i++) {
		put_edge(trial.type, trial.left + i * trial.size, i % EDGES);
		put_edge(trial.type, trial.right + i * trial.size, i / EDGES % EDGES);
	}
	return whole_trial_is_right();
}

bool every_pair_of_edge_values_matches_the_reference(void)
{
	return for_each_pair(check_edges);
}

static bool check_random(void)
{
	fill_with_samples(CAPACITY / MAX_ELEMENT - 1);
	return whole_trial_is_right();
}

bool random_values_match_the_reference(void)
{
	return for_each_pair(check_random);
}

static bool check_8_bit_pairs(void)
{
	if (is_located(trial.operation->op))
		return true;
	trial.count = 1 << 16;
	for (size_t i = 0; i < trial.count; i++) {
		trial.left[i] = (uint8_t) i;
		trial.right[i] = (uint8_t) (i >> 8);
	}
	return whole_trial_is_right();
}

bool every_pair_of_8_bit_floats_matches_the_reference(void)
{
	return for_each_narrow_float(1, check_8_bit_pairs);
}

/* What each 16-bit pattern meets. The identity makes the result a round trip through float. */
enum partner {
	IDENTITY,
	NEARBY,
	HALF_LAST_PLACE,
	ANY,
	PARTNERS
};

static uint16_t partner_of(uint16_t code, enum partner partner)
{
	int fraction_bits = 15 - trial.type->exponent_bits;
	uint16_t identity;

	if (partner == IDENTITY) {
		put_real(trial.type, &identity, trial.operation->op == FI_PROD ? 1 : -0.0L);
		return identity;
	}
	if (partner == NEARBY)
		return (uint16_t) (code ^ random_below(4 << fraction_bits) ^ random_below(2) << 15);
	if (partner == HALF_LAST_PLACE)
		return (uint16_t) (((code >> fraction_bits) - fraction_bits - 1U) << fraction_bits);
	return (uint16_t) random_below(1 << 16);
}

static bool check_16_bit_patterns(void)
{
	enum fi_op op = trial.operation->op;
	bool rounds = op == FI_SUM || op == FI_PROD || op == FI_COLL_AVG;

	if (is_located(op))
		return true;
	trial.count = 1 << 16;
	for (enum partner partner = rounds ? IDENTITY : ANY; partner < PARTNERS; partner++) {
		for (size_t i = 0; i < trial.count; i++) {
			uint16_t code = (uint16_t) i, other = partner_of(code, partner);

			memcpy(trial.left + 2 * i, &code, sizeof(code));
			memcpy(trial.right + 2 * i, &other, sizeof(other));
		}
		if (!whole_trial_is_right())
			return false;
	}
	return true;
}

bool every_16_bit_float_matches_the_reference(void)
{
	return for_each_narrow_float(2, check_16_bit_patterns);
}

/* Worked out from the formats' definitions, so they hold the reference to account as well. */
static const struct known_case {
	enum fi_datatype datatype;
	enum fi_op op;
	uint32_t members;
	uint64_t left, right, expected;
} known_cases[] = {
	{ FI_INT8, FI_SUM, 2, 0x7f, 0x01, 0x80 }, /* wraps */
	{ FI_UINT16, FI_PROD, 2, 0xffff, 0xffff, 0x0001 },
	{ FI_UINT32, FI_MAX, 2, 0x80000000, 1, 0x80000000 },
	{ FI_INT32, FI_LAND, 2, 2, 4, 1 },
	{ FI_FLOAT, FI_MIN, 2, 0, 0x80000000, 0x80000000 },		  /* -0 is below +0 */
	{ FI_FLOAT, FI_MAX, 2, 0xff800001, 0x7f800000, 0x7fc00000 },	  /* a NaN wins */
	{ FI_FLOAT, FI_SUM, 2, 0x7f800000, 0xff800000, 0x7fc00000 },	  /* infinity - infinity */
	{ FI_FLOAT, FI_LOR, 2, 0x80000000, 0, 0 },			  /* -0 is false */
	{ FI_FLOAT, FI_COLL_AVG, 2, 0x7f7fffff, 0x7f7fffff, 0x7f7fffff }, /* no overflow */
	{ FI_DOUBLE, FI_COLL_AVG, 2, 0x7fefffffffffffff, 0x7fefffffffffffff, 0x7fefffffffffffff },
	{ FI_FLOAT_COMPLEX, FI_PROD, 2, 0x3f80000000000000, 0x3f80000000000000,
	  0xbf800000 }, /* i * i */
	{ FI_INT8, FI_COLL_MINLOC, 2, 0x00000007eeeeee05, 0x00000003dddddd05, 0x0000000300000005 },
	{ FI_FLOAT, FI_COLL_MINLOC, 2, 0x0000000100000000, 0x0000000280000000, 0x0000000100000000 },
	{ FI_COLL_FLOAT16, FI_SUM, 2, 0x6800, 0x3c00, 0x6800 }, /* 2048 + 1 goes down to even */
	{ FI_COLL_FLOAT16, FI_SUM, 2, 0x6801, 0x3c00, 0x6802 }, /* 2050 + 1 goes up to even */
	{ FI_COLL_FLOAT16, FI_SUM, 2, 0x7bff, 0x4c00, 0x7c00 }, /* 65504 + 16 is infinite */
	{ FI_COLL_FLOAT16, FI_COLL_AVG, 2, 0x7bff, 0x7bff, 0x7bff },
	/* (3 * 2^-124 + 2^-133) / (3 * 2^10) is just over half of the smallest subnormal. */
	{ FI_COLL_BFLOAT16, FI_COLL_AVG, 3 << 10, 0x0240, 0x0001, 0x0001 },
	/* (2^-103 + 2^-133) / 2^31 is too, but not once the sum has been rounded to float. */
	{ FI_COLL_BFLOAT16, FI_COLL_AVG, 1U << 31, 0x0c00, 0x0001, 0x0001 },
	{ FI_COLL_BFLOAT16, FI_PROD, 2, 0x4040, 0x4040, 0x4110 }, /* 3 * 3 */
	{ FI_COLL_FLOAT8_E4M3, FI_SUM, 2, 0x7e, 0x58, 0x7e },	  /* 448 + 16 goes down to even */
	{ FI_COLL_FLOAT8_E4M3, FI_SUM, 2, 0xfe, 0xd9, 0x7f },	  /* -448 - 18 is NaN */
	{ FI_COLL_FLOAT8_E5M2, FI_PROD, 2, 0xfb, 0x40, 0xfc },	  /* -57344 * 2 is infinite */
};

bool known_cases_give_the_documented_bits(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(known_cases); i++) {
		const struct known_case *known = &known_cases[i];

		trial.type = type_of(known->datatype);
		trial.operation = operations;
		while (trial.operation->op != known->op)
			trial.operation++;
		trial.members = known->members;
		trial.size = element_size(trial.type, known->op);
		trial.count = WIDEST_VECTOR;
		for (size_t at = 0; at < trial.count * trial.size; at += trial.size) {
			memcpy(trial.left + at, &known->left, trial.size);
			memcpy(trial.right + at, &known->right, trial.size);
		}
		if (!whole_trial_is_right() ||
		    memcmp(trial.expected, &known->expected, trial.size) != 0)
			return FAILED("known case %zu is wrong", i);
	}
	return true;
}
