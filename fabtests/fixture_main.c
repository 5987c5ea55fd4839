/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * fi_coll_test: picks tests by name and runs them. Endpoints are slow to open, so one job runs
 * tests until one fails or needs processes of its own; a new job then goes on with the next.
 */
#include <err.h>
#include <fnmatch.h>
#include <getopt.h>
#include <stdio.h>
#include <sys/mman.h>

#include "fixture_endpoint.h"
#include "fixture_process.h"

#define MAX_TESTS 1024
#define LAYER_SUFFIX ";ofi_coll"

static const char usage[] =
	"usage: fi_coll_test [OPTION...] [PATTERN...]\n"
	"Runs the tests whose suite or whole name matches a shell PATTERN; by default, all.\n"
	"  -n, --ranks N          processes in a job (default 3)\n"
	"  -p, --provider NAME    the provider, with or without ;ofi_coll (default tcp;ofi_rxm)\n"
	"  -x, --exclude PATTERN  leave these tests out\n"
	"  -t, --timeout SECONDS  for each test that sets none of its own (default 60)\n"
	"      --nodes LETTERS    each rank's node, such as aaabcc\n"
	"      --seed N           varies the data and the seeded choices\n"
	"      --rounds N         the length of seeded series\n"
	"      --list             name the tests, and run none\n";

static const struct test *tests[MAX_TESTS];
static size_t test_count;
static bool excluded[MAX_TESTS], list_only;
static int default_ranks = 3;
static unsigned int default_seconds = 60;

/* Shared with the ranks. Rank 0 writes it, and the parent reads it once the job has ended. */
static struct tally {
	size_t next, passed, failed, skipped;
	double started;
	/* The job's last test has ended, but the job may yet fail as it closes. */
	bool closing;
	char skip_reason[200];
} * tally;

void test_register(const struct test *test)
{
	if (test_count == MAX_TESTS)
		errx(2, "more than %d tests", MAX_TESTS);
	tests[test_count++] = test;
}

static bool is_isolated(const struct test *test)
{
	return test->isolated || test->ranks;
}

static void report(bool failed)
{
	const char *name = tests[tally->next++]->name;

	if (failed) {
		tally->failed++;
		printf("FAIL %s%s\n", name, tally->closing ? " (as its job closed)" : "");
	} else if (*tally->skip_reason) {
		tally->skipped++;
		printf("skip %s: %s\n", name, tally->skip_reason);
	} else {
		tally->passed++;
		printf("ok   %s (%.0f ms)\n", name, now_ms() - tally->started);
	}
	fflush(stdout);
	*tally = (struct tally){ .next = tally->next,
				 .passed = tally->passed,
				 .failed = tally->failed,
				 .skipped = tally->skipped,
				 .started = now_ms() };
}

/* The parent reports the last, since only it learns how the ranks ended. */
static void run_batch(void *context)
{
	const size_t *range = context;

	for (size_t i = range[0]; i < range[1]; i++) {
		job.test = tests[i];
		job.skipped = NULL;
		job_limit_time(job.test->seconds ?: default_seconds);
		job.test->run();
		settings_restore();
		if (!job.rank && job.skipped)
			snprintf(tally->skip_reason, sizeof(tally->skip_reason), "%s", job.skipped);
		if (is_isolated(job.test))
			return;
		job_barrier(shared_if_open());
		if (!job.rank && i + 1 < range[1])
			report(false);
		else if (!job.rank)
			tally->closing = true;
		job_barrier(NULL);
	}
}

static void run_all(void)
{
	tally->started = now_ms();
	while (tally->next < test_count) {
		const struct test *first = tests[tally->next];
		size_t range[] = { tally->next, tally->next + 1 };

		while (!is_isolated(first) && range[1] < test_count &&
		       !is_isolated(tests[range[1]]))
			range[1]++;
		report(job_run(first->ranks ?: default_ranks, run_batch, range));
	}
}

static void mark_matches(const char *pattern, bool *marks)
{
	bool any = false;

	for (size_t i = 0; i < test_count; i++)
		if (!fnmatch(pattern, tests[i]->name, FNM_LEADING_DIR))
			marks[i] = any = true;
	if (!any)
		errx(2, "no test matches '%s'; --list names them", pattern);
}

/* Keeps the chosen tests, with those that can share a job first. */
static void choose(char **patterns)
{
	static const struct test *chosen[MAX_TESTS];
	static bool wanted[MAX_TESTS];
	size_t count = 0;

	if (!*patterns)
		mark_matches("*", wanted);
	for (; *patterns; patterns++)
		mark_matches(*patterns, wanted);
	for (int isolated = 0; isolated < 2; isolated++)
		for (size_t i = 0; i < test_count; i++)
			if (wanted[i] && !excluded[i] && is_isolated(tests[i]) == isolated &&
			    (list_only || tests[i]->min_ranks <= default_ranks))
				chosen[count++] = tests[i];
	memcpy(tests, chosen, sizeof(tests));
	test_count = count;
}

static unsigned long long number(const char *text, unsigned long long low, unsigned long long high)
{
	char *end;
	unsigned long long value = strtoull(text, &end, 10);

	if (end == text || *end || value < low || value > high)
		errx(2, "'%s' is not a number from %llu to %llu", text, low, high);
	return value;
}

static void set_provider(const char *name)
{
	static char lower[128], full[sizeof(lower) + sizeof(LAYER_SUFFIX)];
	const char *suffix = strstr(name, LAYER_SUFFIX);

	snprintf(lower, sizeof(lower), "%.*s", (int) (suffix ? suffix - name : INT_MAX), name);
	snprintf(full, sizeof(full), "%s" LAYER_SUFFIX, lower);
	job.lower = lower;
	job.provider = full;
}

static void parse_options(int argc, char **argv)
{
	static const struct option options[] = {
		{ "ranks", 1, NULL, 'n' },   { "provider", 1, NULL, 'p' },
		{ "exclude", 1, NULL, 'x' }, { "nodes", 1, NULL, 'N' },
		{ "seed", 1, NULL, 's' },    { "rounds", 1, NULL, 'r' },
		{ "list", 0, NULL, 'l' },    { "help", 0, NULL, 'h' },
		{ "timeout", 1, NULL, 't' }, { 0 },
	};
	int option;

	set_provider(WORLD_DEFAULT_PROVIDER);
	while ((option = getopt_long(argc, argv, "n:p:t:x:h", options, NULL)) != -1) {
		if (option == 'n') {
			default_ranks = number(optarg, 1, MAX_RANKS);
		} else if (option == 'p') {
			set_provider(optarg);
		} else if (option == 't') {
			default_seconds = number(optarg, 1, INT_MAX);
		} else if (option == 'x') {
			mark_matches(optarg, excluded);
		} else if (option == 'N' && *optarg) {
			job.nodes = optarg;
		} else if (option == 's') {
			job.seed = number(optarg, 0, INT64_MAX);
		} else if (option == 'r') {
			job.rounds = number(optarg, 1, INT_MAX);
		} else if (option == 'l') {
			list_only = true;
		} else {
			fputs(usage, option == 'h' ? stdout : stderr);
			exit(option == 'h' ? 0 : 2);
		}
	}
}

int main(int argc, char **argv)
{
	struct fi_info *hints;

	parse_options(argc, argv);
	choose(argv + optind);
	if (list_only) {
		for (size_t i = 0; i < test_count; i++)
			puts(tests[i]->name);
		return 0;
	}
	use_huge_pages();
	/*
	 * libfabric loads its providers on the first call, which forked ranks then need not do. But
	 * lnx and psm3 would keep this pid for all their names.
	 */
	hints = endpoint_hints(FI_COLLECTIVE);
	if (strcmp(job.lower, "lnx") != 0 && strcmp(job.lower, "psm3") != 0 && !is_offered(hints))
		errx(1, "libfabric does not offer '%s'; is FI_PROVIDER_PATH set?", job.provider);
	fi_freeinfo(hints);
	tally = mmap(NULL, sizeof(*tally), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		     0);
	if (tally == MAP_FAILED)
		err(1, "mmap");
	run_all();
	printf("%zu passed, %zu failed, %zu skipped\n", tally->passed, tally->failed,
	       tally->skipped);
	return tally->failed || !test_count;
}
