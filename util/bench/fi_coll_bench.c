/* SPDX-License-Identifier: BSD-2-Clause */
/* Times collectives, and checks their results. See fi_coll_bench(1). */
#include <err.h>
#include <stdio.h>
#include <string.h>

#include "library.h"

static int force(struct bench *bench, int kind, const char *algorithm)
{
	const char *name;
	uint64_t calls;

	if (!ofi_coll_force_algorithm(bench->library, kind, algorithm))
		return 0;
	if (!bench->launch->rank) {
		fprintf(stderr, "%s. It has:", ofi_coll_error());
		for (size_t i = 0; !ofi_coll_algorithm(bench->library, kind, i, &name, &calls); i++)
			fprintf(stderr, " %s", name);
		fprintf(stderr, "\n");
	}
	/* The first rank to fail ends the job, so let rank 0 finish its message. */
	launch_barrier(bench->launch);
	return 1;
}

/* A forced algorithm gives way where it does not apply, and the table must not hide that. */
static void warn_of_stand_ins(struct bench *bench, int kind, const char *forced)
{
	const char *name;
	uint64_t calls;

	for (size_t i = 0; !ofi_coll_algorithm(bench->library, kind, i, &name, &calls); i++)
		if (calls && strcasecmp(name, forced) != 0)
			warnx("%s ran %s where %s does not apply", collective_names[kind], name,
			      forced);
}

static int work(struct bench *bench)
{
	const char *algorithm = bench->options->algorithm;
	unsigned int forced = algorithm ? bench->options->collectives : 0;

	for (int kind = 0; kind < COLLECTIVE_COUNT; kind++)
		if (forced & 1U << kind && force(bench, kind, algorithm))
			return 1;
	if (bench_report(bench))
		return 1;
	for (int kind = 0; kind < COLLECTIVE_COUNT; kind++)
		if (forced & 1U << kind && !bench->launch->rank)
			warn_of_stand_ins(bench, kind, algorithm);
	return 0;
}

int main(int argc, char **argv)
{
	struct options options;

	options_parse(&options, TOOL_BENCH, "Times collectives, and checks their results.", argc,
		      argv);
	options.datatype = datatype_find(options.datatype_name ?: "float");
	if (options.min_bytes % options_element_size(&options))
		errx(USAGE_STATUS, "the size %zu is not a multiple of the datatype's",
		     options.min_bytes);
	return library_run(&options, work);
}
