/* SPDX-License-Identifier: BSD-2-Clause */
/* Every datatype and operation, and what fi_query_collective says of them. */
#include <complex.h>
#include <float.h>

#include "fixture_call.h"

static const enum fi_op operations[] = {
	FI_MIN,	     FI_MAX,	     FI_SUM,   FI_PROD,	 FI_LOR,	  FI_LAND,
	FI_BOR,	     FI_BAND,	     FI_LXOR,  FI_BXOR,	 FI_COLL_MINLOC,  FI_COLL_MAXLOC,
	FI_COLL_AVG, FI_ATOMIC_READ, FI_CSWAP, FI_MSWAP, FI_ATOMIC_WRITE, FI_NOOP,
};

static const enum fi_coll_kind reductions[] = { FI_COLL_ALLREDUCE, FI_COLL_REDUCE_SCATTER,
						FI_COLL_REDUCE };

/* The datatypes take turns at the kinds. Calls are posted together, which costs fewer wakings. */
static void run_on_every_datatype(enum fi_op op, size_t count)
{
	struct call *calls = must_alloc(DATATYPE_COUNT * sizeof(*calls)), *call = calls;

	for (enum fi_datatype datatype = 0; datatype < DATATYPE_COUNT; datatype++) {
		if (!reference_supports(datatype, op))
			continue;
		*call = (struct call){ .kind = reductions[(datatype + op + count) % 3],
				       .count = count,
				       .datatype = datatype,
				       .op = op,
				       .root = datatype % job.size };
		call_start(shared_group(), call++);
	}
	while (call > calls)
		call_finish(--call);
	free(calls);
}

TEST(datatypes, each_takes_every_standard_operation_that_suits_it)
{
	for (enum fi_op op = FI_MIN; op <= FI_BXOR; op++)
		for (size_t count = 35; count < 38; count++)
			run_on_every_datatype(op, count);
}

TEST(datatypes, minloc_and_maxloc_give_a_tie_to_the_lower_index)
{
	for (size_t count = 35; count < 38; count++) {
		run_on_every_datatype(FI_COLL_MINLOC, count);
		run_on_every_datatype(FI_COLL_MAXLOC, count);
	}
	run_on_every_datatype(FI_COLL_MAXLOC, 2500);
}

TEST(datatypes, the_average_is_rounded_once)
{
	for (size_t count = 35; count < 38; count++)
		run_on_every_datatype(FI_COLL_AVG, count);
	run_on_every_datatype(FI_COLL_AVG, 9001);
}

TEST(datatypes, sums_of_each_cross_piece_boundaries)
{
	run_on_every_datatype(FI_SUM, 4100);
}

TEST(datatypes, each_is_moved_at_its_own_size)
{
	for (enum fi_datatype datatype = 0; datatype < DATATYPE_COUNT; datatype++) {
		for (enum fi_coll_kind kind = FI_COLL_BROADCAST; kind < STANDARD_KINDS; kind++) {
			struct call call = plain_call(kind, 3, datatype % job.size);

			call.datatype = datatype;
			if (!kind_reduces(kind))
				call_run(shared_group(), call);
		}
	}
}

static void sum(const void *mine, void *total, enum fi_datatype datatype)
{
	struct request request;

	CHECK_OK(fi_allreduce(shared_endpoint()->ep, mine, 1, NULL, total, NULL,
			      shared_group()->addr, datatype, FI_SUM, 0, request_arm(&request)));
	CHECK_OK(request_wait(shared_endpoint(), &request));
}

TEST(datatypes, long_double_and_complex_sums_keep_their_last_bit)
{
	long double mine = job.rank ? LDBL_EPSILON : 1, total = 0;
	long double expected = 1 + (job.size - 1) * LDBL_EPSILON;
	long double complex pair = mine - 2 * mine * I, pair_total = 0;

	sum(&mine, &total, FI_LONG_DOUBLE);
	sum(&pair, &pair_total, FI_LONG_DOUBLE_COMPLEX);
	CHECK(total == expected);
	CHECK(pair_total == expected - 2 * expected * I);
}

/* The sum of two is rounded exactly once, whatever the algorithm. */
TEST(datatypes, half_and_8_bit_sums_round_to_nearest_even, .min_ranks = 2)
{
	for (enum fi_datatype type = FI_COLL_FLOAT16; type <= FI_COLL_FLOAT8_E5M2; type++) {
		for (int i = 0; i < 12; i++) {
			uint16_t inputs[3] = { 0 }, total = 0, expected = 0;
			long double half_step = type == FI_COLL_FLOAT16	      ? 0x1p-11
						: type == FI_COLL_BFLOAT16    ? 0x1p-8
						: type == FI_COLL_FLOAT8_E4M3 ? 0x1p-4
									      : 0x1p-3;

			real_store(type, &inputs[0], 1 + i % 4 * 2 * half_step);
			real_store(type, &inputs[1],
				   (1 << i / 4) * half_step / 2 * (i < 8 ? 1 : 0.75));
			real_store(type, &expected,
				   real_load(type, &inputs[0]) + real_load(type, &inputs[1]));
			sum(&inputs[MIN(job.rank, 2)], &total, type);
			CHECK_EQ(total, expected);
		}
	}
}

static void check_query(enum fi_coll_kind kind, enum fi_datatype datatype, enum fi_op op)
{
	struct reference reference = { .datatype = datatype, .op = op };
	struct fi_collective_attr attr = { .op = op, .datatype = datatype, .mode = ~0ULL };
	bool works =
		kind_reduces(kind) ? reference_supports(datatype, op) : datatype < DATATYPE_COUNT;
	int ret = fi_query_collective(shared_endpoint()->domain, (enum fi_collective_op) kind,
				      &attr, 0);

	CHECK_THAT(ret == (works ? 0 : -FI_EOPNOTSUPP), "%s, %s, op %d: the query returned %d",
		   kind_name(kind), datatype_name(datatype), op, ret);
	if (!works)
		return;
	CHECK_EQ(attr.datatype_attr.size, reference_size(&reference));
	CHECK(attr.datatype_attr.count > 1ULL << 31);
	CHECK(attr.max_members >= 1 << 20);
	CHECK_EQ(attr.mode, 0);
}

TEST(datatypes, the_query_says_yes_to_exactly_what_works)
{
	struct fi_collective_attr barrier = { .op = FI_NOOP, .datatype = FI_VOID };
	struct fid_domain *domain = shared_endpoint()->domain;

	CHECK_OK(fi_query_collective(domain, FI_BARRIER, &barrier, 0));
	CHECK(barrier.max_members >= 1 << 20);
	CHECK(fi_query_collective(domain, (enum fi_collective_op) 99, &barrier, 0) < 0);
	CHECK_EQ(fi_query_collective(domain, FI_BARRIER, &barrier, FI_PEEK), -FI_EBADFLAGS);
	for (enum fi_coll_kind kind = FI_COLL_BROADCAST; kind < STANDARD_KINDS; kind++)
		for (enum fi_datatype datatype = 0; datatype <= DATATYPE_COUNT; datatype++)
			for (size_t i = 0; i < COUNT_OF(operations); i++)
				if (kind_reduces(kind) || operations[i] == FI_NOOP)
					check_query(kind, datatype, operations[i]);
}

TEST(datatypes, a_call_refuses_every_pair_that_the_query_does)
{
	for (size_t i = 0; i < COUNT_OF(reductions); i++) {
		struct call call = plain_call(reductions[i], 4, 0), valid;

		call_prepare(shared_group(), &call);
		valid = call;
		for (call.datatype = 0; call.datatype <= DATATYPE_COUNT; call.datatype++) {
			for (size_t j = 0; j < COUNT_OF(operations); j++) {
				call.op = operations[j];
				if (!reference_supports(call.datatype, call.op))
					CHECK_EQ(call_post(&call), -FI_EOPNOTSUPP);
			}
		}
		CHECK_OK(call_post(&valid));
		call_finish(&valid);
	}
}
