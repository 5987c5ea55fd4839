/* SPDX-License-Identifier: BSD-2-Clause */
/* verify: runs the plan checker over every algorithm, in every variant that shapes a plan. */
#include <err.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "algo/algorithm.h"
#include "algo/check/check.h"
#include "request.h"

/* The checker's time and memory grow with the square of the group's size. */
#define MAX_RANKS 1024
#define MAX_RANKS_FOR_VARIANTS 128
/* Enough elements for several windows under any policy. */
#define LARGE_COUNT ((size_t) 1 << 40)
#define ERROR_SIZE 256

enum variant {
	/* Members may differ in this, and must still agree on their messages. */
	EVEN_IN_PLACE = 1 << 0,
	ODD_IN_PLACE = 1 << 1,
	WINDOWED = 1 << 2,
	NON_COMMUTATIVE = 1 << 3,
	REPRODUCIBLE = 1 << 4,
	DEALT = 1 << 5,
	FAR_ROOT = 1 << 6,
	VARIANT_COUNT = 1 << 7,
};

static const char *const variant_names[] = {
	"even ranks in place", "odd ranks in place", "in windows",
	"non-commutative",     "reproducible",	     "ranks dealt to nodes in turn",
};

struct tally {
	unsigned int passed, failed;
};

/* The variants that can change this algorithm's plans. */
static unsigned int variants_of(const struct request *request, enum fi_coll_kind kind,
				const struct coll_algo *algo)
{
	unsigned int variants = 0;

	if (request->shape.size > MAX_RANKS_FOR_VARIANTS)
		return 0;
	if (!coll_kind_is(kind, COLL_KIND_NEVER_IN_PLACE))
		variants |= EVEN_IN_PLACE | ODD_IN_PLACE;
	if (coll_kind_is(kind, COLL_KIND_ROOTED))
		variants |= FAR_ROOT;
	if (kind != FI_COLL_BARRIER && !coll_kind_is(kind, COLL_KIND_VECTOR | COLL_KIND_RAGGED))
		variants |= WINDOWED;
	if (coll_kind_is(kind, COLL_KIND_REDUCES))
		variants |= NON_COMMUTATIVE | REPRODUCIBLE;
	return algo->needs & COLL_NEEDS_HIERARCHY ? variants | DEALT : variants;
}

static bool holds(const struct coll_shape *shape, const struct coll_call *call,
		  const struct coll_algo *algo, unsigned int variant, char error[ERROR_SIZE])
{
	bool in_place[MAX_RANKS];
	struct coll_choice choice;
	struct coll_check check;
	int ret;

	for (uint32_t rank = 0; rank < shape->size; rank++)
		in_place[rank] = variant & (rank % 2 ? ODD_IN_PLACE : EVEN_IN_PLACE);
	coll_algo_choose(shape, NULL, algo, call, &choice);
	if (coll_check_init(&check, shape, call, &choice, in_place))
		must_have(NULL);
	ret = coll_check_run(&check, error, ERROR_SIZE);
	coll_check_cleanup(&check);
	return !ret;
}

static void report_failure(const struct coll_call *call, const struct coll_algo *algo,
			   unsigned int variant, const char *error)
{
	printf("%-16s %-19s FAILED", coll_kind_name(call->kind), algo->name);
	if (coll_kind_is(call->kind, COLL_KIND_ROOTED))
		printf(", root %u", call->root);
	for (unsigned int bit = 0; 1U << bit < FAR_ROOT; bit++)
		if (variant >> bit & 1)
			printf(", %s", variant_names[bit]);
	printf(": %s\n", error);
}

static void check_variant(const struct request *request, enum fi_coll_kind kind,
			  const struct coll_algo *algo, unsigned int variant, struct tally *tally)
{
	struct coll_shape shape = { request->shape.size, .reproducible = variant & REPRODUCIBLE };
	struct coll_call call = { .kind = kind,
				  .root = request->call.root,
				  .count = variant & WINDOWED ? LARGE_COUNT : 1,
				  .element_size = 1,
				  .commutative = !(variant & NON_COMMUTATIVE) };
	struct request layout = *request;
	char error[ERROR_SIZE];

	if (variant & FAR_ROOT)
		call.root = (call.root + 2 * shape.size / 3) % shape.size;
	layout.ranks_per_node = request->ranks_per_node ?: (uint32_t) ceil(sqrt(shape.size));
	if (!request->ranks_per_socket && !request->ranks_per_cache)
		layout.ranks_per_cache = howmany(layout.ranks_per_node, 2);
	shape_lay_out(&shape, &layout, variant & DEALT);
	if (!coll_algo_unfit(algo, &shape, &call)) {
		if (holds(&shape, &call, algo, variant, error)) {
			tally->passed++;
		} else {
			tally->failed++;
			report_failure(&call, algo, variant, error);
		}
	}
	coll_shape_cleanup(&shape);
}

static void check_algorithm(const struct request *request, enum fi_coll_kind kind,
			    const struct coll_algo *algo, struct tally *total)
{
	unsigned int variants = variants_of(request, kind, algo);
	struct tally tally = { 0 };

	for (unsigned int variant = 0; variant < VARIANT_COUNT; variant++)
		if (!(variant & ~variants))
			check_variant(request, kind, algo, variant, &tally);
	if (!tally.failed && tally.passed)
		printf("%-16s %-19s ok in %u variant%s\n", coll_kind_name(kind), algo->name,
		       tally.passed, tally.passed == 1 ? "" : "s");
	else if (!tally.failed)
		printf("%-16s %-19s does not apply to these nodes\n", coll_kind_name(kind),
		       algo->name);
	fflush(stdout);
	total->passed += tally.passed;
	total->failed += tally.failed;
}

int verify(const struct request *request)
{
	struct tally total = { 0 };
	const struct coll_algo *algo;

	if (request->shape.size > MAX_RANKS)
		errx(EXIT_FAILURE,
		     "%u ranks are too many to verify: the checker's work grows with their square, "
		     "and its limit is %d",
		     request->shape.size, MAX_RANKS);
	if (request->shape.size > MAX_RANKS_FOR_VARIANTS)
		printf("Above %d ranks only the plain variant is checked.\n",
		       MAX_RANKS_FOR_VARIANTS);

	for (enum fi_coll_kind kind = 0; kind < COLL_KIND_COUNT; kind++) {
		if (request->has_kind && kind != request->call.kind)
			continue;
		for (size_t i = 0; (algo = coll_algo_at(kind, i)); i++)
			if (!request->forced || algo == request->forced)
				check_algorithm(request, kind, algo, &total);
	}
	printf("%u ranks: %u passed, %u failed\n", request->shape.size, total.passed, total.failed);
	return total.failed || !total.passed ? EXIT_FAILURE : EXIT_SUCCESS;
}
