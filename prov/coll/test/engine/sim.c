/* SPDX-License-Identifier: BSD-2-Clause */
/* The simulated job's life, its members' turns, and their groups. */
#include "sim.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "group/join.h"
#include "group/shrink.h"
#include "group/split.h"

#define STEP_NS 25000
#define LONGEST_STEP_NS (20 * SIM_MS)
/* Longer than any delay; and longer than any of the provider's own waits. */
#define SETTLED_NS (200 * SIM_MS)
#define HUNG_NS (5000 * SIM_MS)

struct sim sim;
static struct sim_group **world;

void sim_fail(const char *format, ...)
{
	va_list args;

	fprintf(stderr, "seed %" PRIu64 ", %u members, %u to a node: ", sim.config.seed,
		sim.config.size, sim.config.per_node);
	va_start(args, format);
	vfprintf(stderr, format, args);
	va_end(args);
	fputc('\n', stderr);
	abort();
}

uint32_t sim_random(uint32_t bound)
{
	sim.random = sim.random * 6364136223846793005ULL + 1442695040888963407ULL;
	return (sim.random >> 32) * bound >> 32;
}

static void join_ended(struct coll_membership *base, const struct coll_error *error)
{
	struct sim_group *group = coll_container(base, struct sim_group, base);

	sim_require(!group->join_ended, "a join ended twice");
	group->join_ended = true;
	if (error)
		group->fault = error->fault;
	else if (sim.config.credit)
		base->group.credit = sim.config.credit;
	sim.events++;
}

static void open_member(struct sim_member *member, uint32_t index)
{
	const struct sim_config *config = &sim.config;
	struct coll_user_op ordered = { .fn = sim_compose, .element_size = 3 * sizeof(uint32_t) };
	struct coll_context *ctx = &member->ctx;

	member->index = index;
	member->node = config->interleaved ? index % howmany(config->size, config->per_node)
					   : index / config->per_node;
	sim_transport_init(member, COLL_TRANSPORT_LOCAL);
	sim_transport_init(member, COLL_TRANSPORT_REMOTE);
	sim_lower_init(member);
	ctx->engine.complete = sim_complete;
	ctx->join_ended = join_ended;
	ctx->directory = &member->directory;
	sim_require(!coll_context_init(ctx) && !coll_user_op_create(&ctx->engine.schedules.user_ops,
								    &ordered, &member->ordered_op),
		    "no context");
	ctx->process.place = (struct coll_place){ .host = member->node };
	ctx->process.cpus.cgroup = 0;
	ctx->incarnation = 1 + sim_random(UINT32_MAX);
	ctx->engine.last_handle = 0;
	ctx->settings.timeout_ms = config->timeout_ms;
	ctx->engine.protocol = (struct coll_protocol_rule){
		.forced =
			config->no_pulls || sim_random(2) ? COLL_PROTOCOL_COPY : COLL_PROTOCOL_PULL,
		.stream_results_above = config->stream_results_above ?: SIZE_MAX,
	};
	for (uint32_t name = 0; name < config->size; name++)
		sim_require(!coll_directory_add(ctx->directory, sim_addr(member, name), &name),
			    "no directory");
}

void sim_open(struct sim_config config)
{
	config.per_node = config.per_node ?: 1;
	config.piece = config.piece ?: 128;
	sim = (struct sim){ .config = config,
			    .now_ns = HUNG_NS,
			    .last_event_ns = HUNG_NS,
			    .random = coll_hash(&config.seed, sizeof(config.seed), 0) };
	sim.members = sim_alloc(config.size * sizeof(*sim.members));
	world = sim_alloc(config.size * sizeof(struct sim_group *));
	for (uint32_t i = 0; i < config.size; i++)
		open_member(&sim.members[i], i);
}

void sim_leave(struct sim_group *group)
{
	coll_context_close_group(&group->base);
	sim_require(group->succeeded + group->failed == group->posted, "a completion was lost");
	free(group);
}

void sim_close(void)
{
	struct sim_member *end = sim.members + sim.config.size;

	sim.tamper = NULL;
	for (struct sim_member *member = sim.members; member < end; member++) {
		coll_list_foreach_safe (&member->ctx.groups, struct sim_group, group, base.entry)
			sim_leave(group);
		coll_context_cleanup(&member->ctx);
		coll_directory_cleanup(&member->directory);
	}
	for (struct sim_member *member = sim.members; member < end; member++) {
		sim_packets_drop(&member->inbox);
		for (int kind = 0; kind < COLL_TRANSPORT_KINDS; kind++)
			sim_packets_drop(&member->transports[kind].inbox);
	}
	sim_segments_free();
	for (struct sim_member *member = sim.members; member < end; member++) {
		free(member->peers[COLL_TRANSPORT_LOCAL]);
		free(member->peers[COLL_TRANSPORT_REMOTE]);
	}
	free(sim.members);
	free(world);
}

static bool is_busy(const struct sim_member *member)
{
	const struct coll_context *ctx = &member->ctx;

	return !member->dead && (coll_engine_busy(&ctx->engine) || coll_context_busy(ctx) ||
				 coll_engine_has_unsent(&ctx->engine));
}

uint64_t sim_step(void)
{
	uint64_t events = sim.events;

	for (uint32_t i = 0; i < sim.config.size; i++) {
		struct sim_member *member = &sim.members[i];

		if (!(sim.config.idle_members_poll ? !member->dead : is_busy(member)) ||
		    !sim_random(4))
			continue;
		sim_lower_drain(member);
		if (coll_context_busy(&member->ctx))
			coll_context_progress(&member->ctx);
		coll_engine_progress(&member->ctx.engine);
	}
	if (sim.events != events)
		sim.last_event_ns = sim.now_ns;
	sim.now_ns += MIN(STEP_NS + (sim.now_ns - sim.last_event_ns) / 4, LONGEST_STEP_NS);
	return sim.now_ns - sim.last_event_ns;
}

static void list_pending(const struct sim_member *member)
{
	coll_list_foreach (&member->ctx.groups, struct coll_membership, membership, entry) {
		const struct coll_group *group = &membership->group;
		const struct coll_request *oldest = coll_group_request(group, group->seq);

		if (membership->join)
			fprintf(stderr, "member %u is joining %u others\n", member->index,
				coll_group_size(group) - 1);
		else if (group->active_count)
			fprintf(stderr, "member %u, rank %u of %u, is in collective %u: %s, %s\n",
				member->index, coll_group_rank(group), coll_group_size(group),
				group->seq, coll_kind_name(oldest->schedule->call.kind),
				coll_algo_name(oldest->schedule->choice.algo));
	}
}

void sim_advance(void)
{
	if (sim_step() < HUNG_NS)
		return;
	for (uint32_t i = 0; i < sim.config.size; i++)
		list_pending(&sim.members[i]);
	sim_fail("the job hangs");
}

static bool any_busy(void)
{
	for (uint32_t i = 0; i < sim.config.size; i++) {
		if (is_busy(&sim.members[i]))
			return true;
	}
	return false;
}

void sim_finish(void)
{
	sim.last_event_ns = sim.now_ns;
	while (any_busy())
		sim_advance();
}

void sim_settle(void)
{
	sim.last_event_ns = sim.now_ns;
	while (sim_step() < SETTLED_NS)
		continue;
}

static struct sim_group *started(struct sim_group *group, struct sim_member *member, int ret)
{
	group->member = member;
	if (!ret)
		return group;
	free(group);
	return NULL;
}

struct sim_group *sim_join(struct sim_member *member, const uint32_t *members, uint32_t size,
			   bool reproducible)
{
	struct sim_group *group = sim_alloc(sizeof(*group));
	struct coll_set set = { 0 };
	int ret = 0;

	for (uint32_t rank = 0; rank < size && !ret; rank++)
		ret = coll_set_insert(&set, sim_addr(member, members ? members[rank] : rank));
	if (!ret)
		ret = coll_join_set(&group->base, &member->ctx, &set, NULL, 0, reproducible);
	coll_set_cleanup(&set);
	return started(group, member, ret);
}

struct sim_group *sim_shrink(struct sim_group *parent)
{
	struct sim_group *group = sim_alloc(sizeof(*group));

	return started(group, parent->member, coll_shrink(&group->base, &parent->base));
}

struct sim_group *sim_duplicate(struct sim_group *parent)
{
	struct sim_group *group = sim_alloc(sizeof(*group));

	return started(group, parent->member, coll_duplicate(&group->base, &parent->base));
}

struct sim_group *sim_split(struct sim_group *parent, int32_t color, int32_t key)
{
	struct sim_group *group = sim_alloc(sizeof(*group));

	return started(group, parent->member, coll_split(&group->base, &parent->base, color, key));
}

struct sim_group *sim_join_world(struct sim_member *member)
{
	return sim_join(member, NULL, sim.config.size, false);
}

struct sim_group **sim_world(void)
{
	for (uint32_t i = 0; i < sim.config.size; i++)
		world[i] = sim_join_world(&sim.members[i]);
	sim_finish();
	for (uint32_t i = 0; i < sim.config.size; i++)
		sim_require(world[i] && world[i]->base.joined, "member %u did not join", i);
	return world;
}

bool sim_needs_ledger(const struct sim_member *member)
{
	for (struct coll_ledger *ledger = member->ctx.ledgers; ledger; ledger = ledger->hh.next) {
		if (!ledger->cache || !coll_list_empty(&ledger->early))
			return true;
	}
	return false;
}
