/* SPDX-License-Identifier: BSD-2-Clause */
/* Parses the tools' command lines, and prints their help, from one table. */
#include "config.h"

#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>

#include "options.h"

#define MAX_BYTES (1ULL << 40)
#define MIN_STRETCH 0.001
#define MAX_STRETCH 1000.0
#define MAX_SOCKET_NAME (sizeof((struct sockaddr_un){ 0 }.sun_path) - 1)
#define ALL_TUNABLES (ALL_COLLECTIVES | MOVER_BIT | MODEL_BIT)
#define LIBRARY_TOOLS (TOOL_BENCH | TOOL_TUNE)
#define BENCH_TOOLS (TOOL_BENCH | TOOL_MPI_BENCH)
#define SWEEP_TOOLS (BENCH_TOOLS | TOOL_TUNE)
#define ALL_TOOLS (SWEEP_TOOLS | TOOL_APP_BENCH)

enum {
	BATCH_MS = UCHAR_MAX + 1,
	CSV,
	NO_PIN,
	PATTERNS,
	STRETCH,
	ACTIVE,
	ALLOC_MEM,
	LIST,
	DRIVER,
	SHOW_VERSION
};

static const struct flag {
	int key;
	unsigned int tools;
	const char *name, *argument, *help;
} flags[] = {
	{ 'n', LIBRARY_TOOLS, "ranks", "N", "fork N ranks (2); leave out under mpirun or srun" },
	{ 'p', LIBRARY_TOOLS, "provider", "NAME", "libfabric's provider between nodes (the best)" },
	{ 'c', BENCH_TOOLS, "collective", "LIST",
	  "names with commas between, or all nine (allreduce)" },
	{ 'c', TOOL_TUNE, "collective", "LIST", "names with commas between, or all (all)" },
	{ 's', SWEEP_TOOLS, "sizes", "MIN[:MAX]", "bytes in a member's block, doubling (8:4M)" },
	{ 'd', TOOL_BENCH, "datatype", "NAME", "such as double, bfloat16 or int32 (float)" },
	{ 'o', TOOL_TUNE, "output", "FILE", "the rules file to write; required" },
	{ 'a', TOOL_BENCH, "algorithm", "NAME", "force this algorithm" },
	{ 'r', SWEEP_TOOLS, "rewrite", NULL, "rewrite the send buffer before each call" },
	{ PATTERNS, TOOL_APP_BENCH, "patterns", "LIST", "names with commas between (all of them)" },
	{ STRETCH, TOOL_APP_BENCH, "stretch", "FACTOR", "multiply every size by this (1)" },
	{ ALLOC_MEM, TOOL_APP_BENCH, "alloc-mem", NULL, "take the buffers from MPI_Alloc_mem" },
	{ ACTIVE, TOOL_APP_BENCH, "active", "N", "only N ranks work, and the others sleep" },
	{ LIST, TOOL_APP_BENCH, "list", NULL, "print each pattern's sizes in bytes, and exit" },
	{ 'b', ALL_TOOLS, "batches", "N", "take the median of N batches (5)" },
	{ BATCH_MS, SWEEP_TOOLS, "batch-ms", "N", "milliseconds that a batch should last (5)" },
	{ BATCH_MS, TOOL_APP_BENCH, "batch-ms", "N", "milliseconds that a batch should last (12)" },
	{ CSV, BENCH_TOOLS, "csv", NULL, "print comma-separated values" },
	{ NO_PIN, LIBRARY_TOOLS, "no-pin", NULL, "do not give each forked rank a CPU" },
	{ 't', LIBRARY_TOOLS, "timeout", "SECONDS", "kill forked ranks after this long (never)" },
	{ DRIVER, BENCH_TOOLS | TOOL_APP_BENCH, "driver", "SOCKET",
	  "run the batches that scripts/compare hands out" },
	{ 'h', ALL_TOOLS, "help", NULL, "print this and exit" },
	{ SHOW_VERSION, ALL_TOOLS, "version", NULL, "print the version and exit" },
};

#define FLAG_COUNT (sizeof(flags) / sizeof(*flags))

const char *const collective_names[COLLECTIVE_COUNT] = {
	[FI_COLL_BARRIER] = "barrier",	   [FI_COLL_BROADCAST] = "broadcast",
	[FI_COLL_ALLTOALL] = "alltoall",   [FI_COLL_ALLREDUCE] = "allreduce",
	[FI_COLL_ALLGATHER] = "allgather", [FI_COLL_REDUCE_SCATTER] = "reduce_scatter",
	[FI_COLL_REDUCE] = "reduce",	   [FI_COLL_SCATTER] = "scatter",
	[FI_COLL_GATHER] = "gather",	   [FI_COLL_ALLGATHERV] = "allgatherv",
	[FI_COLL_GATHERV] = "gatherv",	   [FI_COLL_SCATTERV] = "scatterv",
	[FI_COLL_ALLTOALLV] = "alltoallv", [FI_COLL_REDUCE_SCATTERV] = "reduce_scatterv",
};

int collective_find(const char *name)
{
	for (int kind = 0; kind < COLLECTIVE_COUNT; kind++)
		if (!strcasecmp(name, collective_names[kind]))
			return kind;
	return -1;
}

static void print_help(enum tool tool, const char *purpose)
{
	printf("Usage: %s [OPTION]...\n%s\n\n", program_invocation_short_name, purpose);
	for (const struct flag *flag = flags; flag < flags + FLAG_COUNT; flag++) {
		char letter[4] = "", spelling[32];

		if (!(flag->tools & tool))
			continue;
		if (flag->key <= UCHAR_MAX)
			snprintf(letter, sizeof(letter), "-%c,", flag->key);
		snprintf(spelling, sizeof(spelling), "%s %s", flag->name, flag->argument ?: "");
		printf("  %3s --%-17s %s\n", letter, spelling, flag->help);
	}
	if (tool == TOOL_APP_BENCH)
		return;
	printf("\nCollectives:");
	for (int kind = 0; kind < COLLECTIVE_COUNT; kind++)
		if (tool == TOOL_BENCH || ALL_COLLECTIVES & 1U << kind)
			printf(" %s", collective_names[kind]);
	printf("%s\n", tool == TOOL_TUNE ? "\nThe copy protocol within a node: " MOVER_NAME
					   "\nThe cost model's parameters: " MODEL_NAME
					 : "");
}

static unsigned int parse_number(const char *name, const char *text, unsigned int most)
{
	char *end;
	unsigned long number = strtoul(text, &end, 10);

	if (!isdigit((unsigned char) *text) || *end || number < 1 || number > most)
		errx(USAGE_STATUS, "--%s takes a number from 1 to %u, not '%s'", name, most, text);
	return number;
}

static double parse_stretch(const char *text)
{
	char *end;
	double factor = strtod(text, &end);

	if (*end || !(factor >= MIN_STRETCH && factor <= MAX_STRETCH))
		errx(USAGE_STATUS, "--stretch takes a number from %g to %g, not '%s'", MIN_STRETCH,
		     MAX_STRETCH, text);
	return factor;
}

static const char *parse_name(const char *name, const char *text, size_t most)
{
	if (!*text || strlen(text) > most)
		errx(USAGE_STATUS, "--%s takes a name of 1 to %zu characters", name, most);
	return text;
}

static size_t parse_size(const char *text)
{
	static const char units[] = "KMG";
	char *end;
	unsigned long long bytes = strtoull(text, &end, 10);
	const char *unit = *end ? strchr(units, toupper((unsigned char) *end)) : NULL;
	int shift = unit ? 10 * (unit - units + 1) : 0;

	if (unit)
		end += strcasecmp(end + 1, "iB") ? 1 : 3;
	if (!isdigit((unsigned char) *text) || *end)
		errx(USAGE_STATUS, "'%s' is not a size, such as 8, 64K or 16MiB", text);
	if (bytes > MAX_BYTES >> shift)
		errx(USAGE_STATUS, "the size '%s' is too large", text);
	bytes <<= shift;
	if (!bytes || bytes % sizeof(float))
		errx(USAGE_STATUS, "the size '%s' is not a positive multiple of 4 bytes", text);
	return bytes;
}

static void parse_sizes(struct options *options, char *text)
{
	char *first = strsep(&text, ":");

	options->min_bytes = parse_size(first);
	options->max_bytes = parse_size(text ?: first);
	if (options->min_bytes > options->max_bytes)
		errx(USAGE_STATUS, "the first size, %s, is above the last", first);
}

static unsigned int parse_collectives(enum tool tool, char *list)
{
	unsigned int chosen = 0, known = tool == TOOL_TUNE ? ALL_TUNABLES : ALL_COLLECTIVES;

	if (!strcasecmp(list, "all"))
		return known;
	known |= tool == TOOL_BENCH ? V_COLLECTIVES : 0;
	for (char *name; (name = strsep(&list, ","));) {
		int kind = collective_find(name);
		unsigned int bit = kind < 0 ? 0 : 1U << kind;

		bit |= (strcasecmp(name, MOVER_NAME) ? 0 : MOVER_BIT) |
		       (strcasecmp(name, MODEL_NAME) ? 0 : MODEL_BIT);
		if (!(bit & known))
			errx(USAGE_STATUS, "'%s' is not a collective; --help lists them", name);
		chosen |= bit;
	}
	return chosen;
}

static void apply(struct options *options, enum tool tool, int key, char *argument)
{
	switch (key) {
	case 'n':
		options->launch.ranks = parse_number("ranks", argument, LAUNCH_MAX_FORKS);
		break;
	case 'p':
		options->provider = parse_name("provider", argument, NAME_MAX);
		break;
	case 'c':
		options->collectives = parse_collectives(tool, argument);
		break;
	case 's':
		parse_sizes(options, argument);
		break;
	case 'd':
		options->datatype_name = argument;
		break;
	case SHOW_VERSION:
		printf("%s (ofi_coll) " PACKAGE_VERSION "\n", program_invocation_short_name);
		exit(0);
	case 'o':
		options->output = parse_name("output", argument, PATH_MAX - 1);
		break;
	case 'a':
		options->algorithm = parse_name("algorithm", argument, NAME_MAX);
		break;
	case 'r':
		options->rewrite = true;
		break;
	case PATTERNS:
		options->patterns = argument;
		break;
	case STRETCH:
		options->stretch = parse_stretch(argument);
		break;
	case ALLOC_MEM:
		options->alloc_mem = true;
		break;
	case ACTIVE:
		options->active = parse_number("active", argument, INT_MAX);
		break;
	case LIST:
		options->list = true;
		break;
	case 'b':
		options->batches = parse_number("batches", argument, MAX_BATCHES);
		break;
	case BATCH_MS:
		options->batch_ms = parse_number("batch-ms", argument, 3600 * 1000);
		break;
	case CSV:
		options->csv = true;
		break;
	case NO_PIN:
		options->launch.pin = false;
		break;
	case 't':
		options->launch.deadline = parse_number("timeout", argument, INT_MAX);
		break;
	case DRIVER:
		options->driver = parse_name("driver", argument, MAX_SOCKET_NAME);
		break;
	default:
		errx(USAGE_STATUS, "--help lists the options");
	}
}

/* Both arrays start as zeros. */
static void spell_for_getopt(enum tool tool, struct option *names, char *letters)
{
	for (const struct flag *flag = flags; flag < flags + FLAG_COUNT; flag++) {
		if (!(flag->tools & tool))
			continue;
		*names++ = (struct option){ .name = flag->name,
					    .has_arg = flag->argument ? required_argument
								      : no_argument,
					    .val = flag->key };
		if (flag->key <= UCHAR_MAX)
			letters += sprintf(letters, flag->argument ? "%c:" : "%c", flag->key);
	}
}

void options_parse(struct options *options, enum tool tool, const char *purpose, int argc,
		   char **argv)
{
	struct option names[FLAG_COUNT + 1] = { 0 };
	char letters[2 * FLAG_COUNT + 1] = "";

	*options = (struct options){
		.launch.pin = true,
		.collectives = tool == TOOL_TUNE ? ALL_TUNABLES : 1U << FI_COLL_ALLREDUCE,
		.min_bytes = 8,
		.max_bytes = 4 << 20,
		.batches = 5,
		.batch_ms = tool == TOOL_APP_BENCH ? 12 : 5,
		.stretch = 1,
	};
	spell_for_getopt(tool, names, letters);
	for (int key; (key = getopt_long(argc, argv, letters, names, NULL)) != -1;) {
		if (key == 'h') {
			print_help(tool, purpose);
			exit(0);
		}
		apply(options, tool, key, optarg);
	}
	if (optind < argc)
		errx(USAGE_STATUS, "unexpected argument '%s'; --help lists the options",
		     argv[optind]);
	if (tool == TOOL_TUNE && !options->output)
		errx(USAGE_STATUS, "name the rules file to write with --output");
}

size_t options_first_size(const struct options *options, enum fi_coll_kind kind)
{
	return kind == FI_COLL_BARRIER ? 0 : options->min_bytes;
}

size_t options_next_size(const struct options *options, size_t bytes)
{
	return 2 * bytes <= options->max_bytes ? 2 * bytes : 0;
}
