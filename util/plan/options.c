/* SPDX-License-Identifier: BSD-2-Clause */
/* Turns the command line into a request, and refuses one that makes no sense. */
#include <argp.h>
#include <err.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "algo/kinds.h"
#include "base/text.h"
#include "request.h"
#include "transport/ofi/ofi.h"

#define MAX_BYTES (1ULL << 40)
#define MAX_PARAMETER 1e9
#define MIN_BANDWIDTH 1e-6
#define MESSAGE_SIZE 4096

/* The keys from each FOR_ on belong to those commands. */
enum key {
	ALGORITHM = 'a',
	COLLECTIVE = 'c',
	RANKS = 'n',
	HELP = 'h',
	RANKS_PER_NODE = 0x100,
	ROOT,
	FOR_EXPLAIN_AND_SIMULATE,
	BYTES,
	RULES,
	REPRODUCIBLE,
	NON_COMMUTATIVE,
	IN_PLACE,
	FOR_EXPLAIN,
	RANK,
	DOT,
	CROWDED,
	FOR_SIMULATE,
	ALL,
	JOIN,
	LATENCY,
	OVERHEAD,
	GAP,
	BANDWIDTH,
	EAGER_LIMIT,
	NODE_LATENCY,
	NODE_OVERHEAD,
	NODE_BANDWIDTH,
	COMPUTE_BANDWIDTH,
};

static const struct argp_option options[] = {
	{ "ranks", RANKS, "N", .doc = "members of the group; required" },
	{ "ranks-per-node", RANKS_PER_NODE, "N", .doc = "members that share each node (1)" },
	{ "collective", COLLECTIVE, "NAME",
	  .doc = "such as allreduce or scan; verify takes all unless told" },
	{ "algorithm", ALGORITHM, "NAME", .doc = "use this algorithm" },
	{ "root", ROOT, "RANK", .doc = "the root (0)" },
	{ .doc = "For explain and simulate:" },
	{ "bytes", BYTES, "SIZE", .doc = "of the vector or of one block, such as 64K (8)" },
	{ "rules", RULES, "FILE", .doc = "a rules file ($FI_OFI_COLL_RULES)" },
	{ "reproducible", REPRODUCIBLE, .doc = "the group is in reproducible mode" },
	{ "non-commutative", NON_COMMUTATIVE, .doc = "the operation needs rank order" },
	{ "in-place", IN_PLACE, .doc = "the call is in place" },
	{ .doc = "For explain:" },
	{ "rank", RANK, "RANK", .doc = "show this member's steps (0)" },
	{ "dot", DOT, .doc = "print them as a graph for Graphviz" },
	{ "crowded", CROWDED, .doc = "members outnumber the cores" },
	{ .doc = "For simulate; times are in microseconds, and bandwidths in GB/s:" },
	{ "all", ALL, .doc = "list every algorithm's prediction" },
	{ "join", JOIN, .doc = "predict a join in place of a collective" },
	{ "latency", LATENCY, "TIME", .doc = "between nodes (1)" },
	{ "overhead", OVERHEAD, "TIME", .doc = "to send, or receive, between nodes (0.25)" },
	{ "gap", GAP, "TIME", .doc = "that each message holds a node's port (0.01)" },
	{ "bandwidth", BANDWIDTH, "RATE", .doc = "of a node's port, each way (12.5)" },
	{ "eager-limit", EAGER_LIMIT, "SIZE",
	  .doc = "a longer message waits for its receiver (64K)" },
	{ "node-latency", NODE_LATENCY, "TIME", .doc = "within a node (0.2)" },
	{ "node-overhead", NODE_OVERHEAD, "TIME",
	  .doc = "to send, or receive, within a node (0.05)" },
	{ "node-bandwidth", NODE_BANDWIDTH, "RATE",
	  .doc = "to write, or read, shared memory (10)" },
	{ "compute-bandwidth", COMPUTE_BANDWIDTH, "RATE", .doc = "to reduce or copy (20)" },
	{ "help", HELP, .doc = "print this and exit", .group = -1 },
	{ 0 },
};

static const struct model default_model = {
	.network = { .latency = 1, .overhead = 0.25, .bandwidth = 12.5 },
	.node = { .latency = 0.2, .overhead = 0.05, .bandwidth = 10 },
	.gap = 0.01,
	.compute_bandwidth = 20,
	.eager_limit = COLL_OFI_EAGER_MAX,
};

/* A request, and what cannot go into it until the whole line is read. */
struct draft {
	struct request *request;
	const char *command, *algorithm, *rules;
	uint64_t bytes;
};

static const char *name_of(int key)
{
	const struct argp_option *option = options;

	while (option->key != key)
		option++;
	return option->name;
}

static uint64_t parse_whole(int key, const char *text, uint64_t least, uint64_t most)
{
	uint64_t value;

	if (!coll_parse_number(text, &value) || value < least || value > most)
		errx(USAGE_STATUS, "--%s takes a number from %" PRIu64 " to %" PRIu64 ", not '%s'",
		     name_of(key), least, most, text);
	return value;
}

static double parse_real(int key, const char *text, double least)
{
	char *end;
	double value = strtod(text, &end);

	if (end == text || *end || !(value >= least && value <= MAX_PARAMETER))
		errx(USAGE_STATUS, "--%s takes a number from %g to %g, not '%s'", name_of(key),
		     least, MAX_PARAMETER, text);
	return value;
}

static enum fi_coll_kind parse_kind(const char *name)
{
	char known[MESSAGE_SIZE];
	struct coll_text text = coll_text_in(known, sizeof(known));
	enum fi_coll_kind kind;

	if (coll_kind_find(name, &kind))
		return kind;
	for (kind = 0; kind < COLL_KIND_COUNT; kind++)
		coll_text_add(&text, " %s", coll_kind_name(kind));
	errx(USAGE_STATUS, "'%s' is not a collective; these are:%s", name, known);
}

static const struct coll_algo *parse_algorithm(enum fi_coll_kind kind, const char *name)
{
	char known[MESSAGE_SIZE];
	struct coll_text text = coll_text_in(known, sizeof(known));
	const struct coll_algo *algo = coll_algo_find(kind, name);

	if (algo)
		return algo;
	for (size_t i = 0; (algo = coll_algo_at(kind, i)); i++)
		coll_text_add(&text, " %s", coll_algo_name(algo));
	errx(USAGE_STATUS, "%s has no algorithm '%s'; it has:%s", coll_kind_name(kind), name,
	     known);
}

static enum command parse_command(const char *name)
{
	if (!strcmp(name, "explain"))
		return EXPLAIN;
	if (!strcmp(name, "verify"))
		return VERIFY;
	if (!strcmp(name, "simulate"))
		return SIMULATE;
	errx(USAGE_STATUS, "'%s' is not a command: use explain, verify or simulate", name);
}

static void check_command_takes(const struct draft *draft, int key)
{
	unsigned int takers = EXPLAIN | VERIFY | SIMULATE;

	if (key > FOR_SIMULATE)
		takers = SIMULATE;
	else if (key > FOR_EXPLAIN)
		takers = EXPLAIN;
	else if (key > FOR_EXPLAIN_AND_SIMULATE)
		takers = EXPLAIN | SIMULATE;
	if (!draft->command)
		errx(USAGE_STATUS, "start with a command: explain, verify or simulate");
	if (!(draft->request->command & takers))
		errx(USAGE_STATUS, "%s does not take --%s", draft->command, name_of(key));
}

static void set_parameter(struct model *model, int key, const char *text)
{
	double *const parameters[] = {
		[LATENCY - FOR_SIMULATE] = &model->network.latency,
		[OVERHEAD - FOR_SIMULATE] = &model->network.overhead,
		[GAP - FOR_SIMULATE] = &model->gap,
		[BANDWIDTH - FOR_SIMULATE] = &model->network.bandwidth,
		[NODE_LATENCY - FOR_SIMULATE] = &model->node.latency,
		[NODE_OVERHEAD - FOR_SIMULATE] = &model->node.overhead,
		[NODE_BANDWIDTH - FOR_SIMULATE] = &model->node.bandwidth,
		[COMPUTE_BANDWIDTH - FOR_SIMULATE] = &model->compute_bandwidth,
	};
	bool rate = key == BANDWIDTH || key == NODE_BANDWIDTH || key == COMPUTE_BANDWIDTH;

	if (key == EAGER_LIMIT)
		model->eager_limit = parse_whole(key, text, 0, MAX_BYTES);
	else
		*parameters[key - FOR_SIMULATE] = parse_real(key, text, rate ? MIN_BANDWIDTH : 0);
}

static void set_value(struct draft *draft, int key, const char *text)
{
	struct request *request = draft->request;

	switch (key) {
	case RANKS:
		request->shape.size = parse_whole(key, text, 1, COLL_MAX_MEMBERS);
		break;
	case RANKS_PER_NODE:
		request->ranks_per_node = parse_whole(key, text, 1, COLL_MAX_MEMBERS);
		break;
	case RANK:
		request->shape.rank = parse_whole(key, text, 0, COLL_MAX_MEMBERS - 1);
		break;
	case ROOT:
		request->call.root = parse_whole(key, text, 0, COLL_MAX_MEMBERS - 1);
		break;
	case BYTES:
		draft->bytes = parse_whole(key, text, 0, MAX_BYTES);
		break;
	case COLLECTIVE:
		request->call.kind = parse_kind(text);
		request->has_kind = true;
		break;
	case ALGORITHM:
		draft->algorithm = text;
		break;
	case RULES:
		draft->rules = text;
		break;
	default:
		set_parameter(&request->model, key, text);
	}
}

static void set_switch(struct request *request, int key)
{
	request->shape.reproducible |= key == REPRODUCIBLE;
	request->shape.oversubscribed |= key == CROWDED;
	request->call.commutative &= key != NON_COMMUTATIVE;
	request->call.in_place |= key == IN_PLACE;
	request->dot |= key == DOT;
	request->all |= key == ALL;
	request->join |= key == JOIN;
}

static error_t take(int key, char *text, struct argp_state *state)
{
	struct draft *draft = state->input;

	if (key > COMPUTE_BANDWIDTH)
		return ARGP_ERR_UNKNOWN;
	if (key == HELP) {
		argp_state_help(state, stdout, ARGP_HELP_STD_HELP);
	} else if (key == ARGP_KEY_ARG) {
		if (draft->command)
			errx(USAGE_STATUS, "unexpected argument '%s'; --help lists the options",
			     text);
		draft->command = text;
		draft->request->command = parse_command(text);
	} else {
		check_command_takes(draft, key);
		if (text)
			set_value(draft, key, text);
		else
			set_switch(draft->request, key);
	}
	return 0;
}

static void check_whole(const struct draft *draft)
{
	const struct request *request = draft->request;
	uint32_t size = request->shape.size;
	enum fi_coll_kind kind = request->call.kind;

	check_command_takes(draft, RANKS);
	if (!size)
		errx(USAGE_STATUS, "give the group's size with --ranks");
	if (request->shape.rank >= size || request->call.root >= size)
		errx(USAGE_STATUS, "--%s must be below the number of ranks, %u",
		     name_of(request->call.root >= size ? ROOT : RANK), size);
	if (request->join && (request->has_kind || request->all || draft->algorithm))
		errx(USAGE_STATUS, "--join does not go with --collective, --algorithm or --all");
	if (!request->has_kind && !request->join &&
	    (request->command != VERIFY || draft->algorithm))
		errx(USAGE_STATUS, "name a collective with --collective");
	if (request->call.in_place && request->has_kind &&
	    coll_kind_is(kind, COLL_KIND_NEVER_IN_PLACE))
		errx(USAGE_STATUS, "%s cannot run in place", coll_kind_name(kind));
}

static void load_rules(struct request *request, const char *path)
{
	char error[MESSAGE_SIZE];

	if (request->command == VERIFY || !path || !*path ||
	    !coll_rules_load(path, &request->rules, error, sizeof(error)))
		return;
	fprintf(stderr, "%s\n", error);
	exit(EXIT_FAILURE);
}

static void complete(const struct draft *draft)
{
	struct request *request = draft->request;
	struct coll_call *call = &request->call;
	const char *unfit;

	call->element_size = draft->bytes % sizeof(float) ? 1 : sizeof(float);
	call->count = call->kind == FI_COLL_BARRIER ? 0 : draft->bytes / call->element_size;
	shape_lay_out(&request->shape, MAX(request->ranks_per_node, 1), false);
	load_rules(request, draft->rules);
	if (!draft->algorithm)
		return;
	request->forced = parse_algorithm(call->kind, draft->algorithm);
	unfit = coll_algo_unfit(request->forced, &request->shape, call);
	if (unfit && request->command != VERIFY)
		errx(EXIT_FAILURE, "%s %s", coll_algo_name(request->forced), unfit);
}

void request_parse(struct request *request, int argc, char **argv)
{
	static const struct argp parser = {
		.options = options,
		.parser = take,
		.args_doc = "explain\nverify\nsimulate",
		.doc = "Look inside ofi_coll's plans, with no fabric and for any number of "
		       "ranks.\n\n"
		       "explain says which algorithm a call runs, why, and one member's steps.\n"
		       "verify runs the plan checker over every algorithm.\n"
		       "simulate predicts time, messages and memory, under a model of the machine.",
	};
	struct draft draft = { request, .rules = getenv("FI_OFI_COLL_RULES"), .bytes = 8 };

	*request = (struct request){ .call.commutative = true, .model = default_model };
	argp_err_exit_status = USAGE_STATUS;
	if (argp_parse(&parser, argc, argv, ARGP_IN_ORDER | ARGP_NO_HELP, NULL, &draft))
		must_have(NULL);
	check_whole(&draft);
	complete(&draft);
}
