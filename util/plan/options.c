/* SPDX-License-Identifier: BSD-2-Clause */
/* Turns the command line into a request, and refuses one that makes no sense. */
#include "config.h"

#include <argp.h>
#include <err.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "algo/select.h"
#include "request.h"

#define MAX_BYTES (1ULL << 40)
#define MESSAGE_SIZE 4096

/* The keys from each FOR_ on belong to those commands. */
enum key {
	ALGORITHM = 'a',
	COLLECTIVE = 'c',
	RANKS = 'n',
	HELP = 'h',
	SHOW_VERSION = 'V',
	RANKS_PER_NODE = 0x100,
	RANKS_PER_SOCKET,
	RANKS_PER_CACHE,
	ROOT,
	FOR_EXPLAIN_AND_SIMULATE,
	BYTES,
	RULES,
	REPRODUCIBLE,
	NON_COMMUTATIVE,
	IN_PLACE,
	PARAMETERS,
	LAST_PARAMETER = PARAMETERS + COLL_PARAMETERS - 1,
	FOR_EXPLAIN,
	RANK,
	DOT,
	CROWDED,
	FOR_SIMULATE,
	ALL,
	JOIN,
};

static const struct argp_option plain_options[] = {
	{ "ranks", RANKS, "N", .doc = "members of the group; required" },
	{ "ranks-per-node", RANKS_PER_NODE, "N", .doc = "members that share each node (1)" },
	{ "ranks-per-socket", RANKS_PER_SOCKET, "N", .doc = "members that share each socket" },
	{ "ranks-per-cache", RANKS_PER_CACHE, "N", .doc = "members that share each L3 cache" },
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
	{ .doc = "For simulate:" },
	{ "all", ALL, .doc = "list every algorithm's prediction" },
	{ "join", JOIN, .doc = "predict a join in place of a collective" },
	{ .doc = "The model, for explain and simulate; times are in microseconds, and bandwidths "
		 "in GB/s:" },
};

/* Those, the model's parameters, --version, --help and the end. */
static struct argp_option options[coll_countof(plain_options) + COLL_PARAMETERS + 3];

static void list_options(void)
{
	static char docs[COLL_PARAMETERS][96];
	struct argp_option *option = mempcpy(options, plain_options, sizeof(plain_options));

	for (int i = 0; i < COLL_PARAMETERS; i++) {
		snprintf(docs[i], sizeof(*docs), "%s (%g)", coll_parameters[i].meaning,
			 coll_parameters[i].fast);
		*option++ = (struct argp_option){ coll_parameters[i].name, PARAMETERS + i, "VALUE",
						  .doc = docs[i] };
	}
	*option++ = (struct argp_option){ "version", SHOW_VERSION,
					  .doc = "print the version and exit", .group = -1 };
	*option = (struct argp_option){ "help", HELP, .doc = "print this and exit", .group = -1 };
}

/* A request, and what cannot go into it until the whole line is read. */
struct draft {
	struct request *request;
	const char *command, *algorithm, *rules, *parameters[COLL_PARAMETERS];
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
	case RANKS_PER_SOCKET:
		request->ranks_per_socket = parse_whole(key, text, 1, COLL_MAX_MEMBERS);
		break;
	case RANKS_PER_CACHE:
		request->ranks_per_cache = parse_whole(key, text, 1, COLL_MAX_MEMBERS);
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
		draft->parameters[key - PARAMETERS] = text;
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

	if (key > JOIN)
		return ARGP_ERR_UNKNOWN;
	if (key == HELP) {
		argp_state_help(state, stdout, ARGP_HELP_STD_HELP);
	} else if (key == SHOW_VERSION) {
		exit(puts("fi_coll_plan (ofi_coll) " PACKAGE_VERSION) < 0);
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

/* The command line overrides the rules, for the choice as for the simulation. */
static void calibrate(const struct draft *draft)
{
	struct request *request = draft->request;

	request->rules = request->rules ?: must_have(calloc(1, sizeof(*request->rules)));
	for (int i = 0; i < COLL_PARAMETERS; i++) {
		const struct coll_parameter_info *info = &coll_parameters[i];

		if (draft->parameters[i] &&
		    !coll_rules_calibrate(request->rules, i, draft->parameters[i]))
			errx(USAGE_STATUS, "--%s takes a number from %g to %g, not '%s'",
			     info->name, info->least, info->most, draft->parameters[i]);
	}
	request->model = coll_model_for(&request->shape, &request->rules->calibration);
}

static void complete(const struct draft *draft)
{
	struct request *request = draft->request;
	struct coll_call *call = &request->call;
	const char *unfit;

	call->element_size = draft->bytes % sizeof(float) ? 1 : sizeof(float);
	call->count = call->kind == FI_COLL_BARRIER ? 0 : draft->bytes / call->element_size;
	shape_lay_out(&request->shape, request, false);
	load_rules(request, draft->rules);
	calibrate(draft);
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

	*request = (struct request){ .call.commutative = true };
	list_options();
	argp_err_exit_status = USAGE_STATUS;
	if (argp_parse(&parser, argc, argv, ARGP_IN_ORDER | ARGP_NO_HELP, NULL, &draft))
		must_have(NULL);
	check_whole(&draft);
	complete(&draft);
}
