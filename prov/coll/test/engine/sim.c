/* SPDX-License-Identifier: BSD-2-Clause */
/* The simulated job's life, its members' turns, and their groups. */
#include "sim.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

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

static void join_ended(struct coll_group *base, const struct coll_fault *fault)
{
	struct sim_group *group = coll_container(base, struct sim_group, base);

	sim_require(!group->join_ended, "a join ended twice");
	group->join_ended = true;
	if (fault)
		group->fault = *fault;
	else if (sim.config.credit)
		base->team.credit = sim.config.credit;
	sim.events++;
}

static void open_member(struct sim_member *member, uint32_t index)
{
	const struct sim_config *config = &sim.config;
	struct coll_user_op ordered = { .fn = sim_compose, .element_size = 3 * sizeof(uint32_t) };
	struct coll_hub *hub = &member->hub;

	member->index = index;
	member->node = config->interleaved ? index % howmany(config->size, config->per_node)
					   : index / config->per_node;
	sim_link_init(member, COLL_LINK_LOCAL);
	sim_link_init(member, COLL_LINK_REMOTE);
	sim_lower_init(member);
	hub->engine.complete = sim_complete;
	hub->join_ended = join_ended;
	hub->directory = &member->directory;
	sim_require(!coll_hub_init(hub, &sim_lower_info) &&
			    !coll_hub_enable(hub, NULL, &member->ep) &&
			    !coll_user_op_create(&hub->engine, &ordered, &member->ordered_op),
		    "no hub");
	hub->card.host = hub->card.node = member->node;
	hub->settings.timeout_ms = config->timeout_ms;
	hub->engine.cache_size = config->cache_size;
	for (uint32_t name = 0; name < config->size; name++)
		sim_require(!coll_directory_add(hub->directory, sim_addr(member, name), &name),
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

static void close_group(struct sim_group *group, bool force)
{
	sim_require(!coll_group_close(&group->base, force), "a group did not close");
	sim_require(group->succeeded + group->failed == group->posted, "a completion was lost");
	free(group);
}

void sim_close(void)
{
	struct sim_member *end = sim.members + sim.config.size;

	sim.tamper = NULL;
	for (struct sim_member *member = sim.members; member < end; member++) {
		coll_list_foreach_safe (&member->hub.groups, struct sim_group, group, base.entry)
			close_group(group, true);
		coll_hub_quiesce(&member->hub);
		coll_hub_cleanup(&member->hub);
		coll_directory_cleanup(&member->directory);
	}
	for (struct sim_member *member = sim.members; member < end; member++) {
		sim_packets_drop(&member->inbox);
		for (int kind = 0; kind < COLL_LINK_KINDS; kind++)
			sim_packets_drop(&member->links[kind].inbox);
	}
	sim_require(!sim.loans, "%" PRIu64 " loans were never returned", sim.loans);
	for (struct sim_member *member = sim.members; member < end; member++) {
		free(member->peers[COLL_LINK_LOCAL]);
		free(member->peers[COLL_LINK_REMOTE]);
	}
	free(sim.members);
	free(world);
}

static bool is_busy(const struct sim_member *member)
{
	const struct coll_hub *hub = &member->hub;

	return !member->dead && (coll_engine_busy(&hub->engine) || coll_hub_busy(hub) ||
				 coll_engine_has_unsent(&hub->engine));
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
		if (coll_hub_busy(&member->hub))
			coll_hub_progress(&member->hub);
		coll_engine_progress(&member->hub.engine);
	}
	if (sim.events != events)
		sim.last_event_ns = sim.now_ns;
	sim.now_ns += MIN(STEP_NS + (sim.now_ns - sim.last_event_ns) / 4, LONGEST_STEP_NS);
	return sim.now_ns - sim.last_event_ns;
}

static void list_pending(const struct sim_member *member)
{
	coll_list_foreach (&member->hub.groups, struct coll_group, group, entry) {
		const struct coll_team *team = &group->team;

		if (group->join)
			fprintf(stderr, "member %u is joining %u others\n", member->index,
				team->shape.size - 1);
		else if (team->op)
			fprintf(stderr, "member %u, rank %u of %u, is in collective %u: %s, %s\n",
				member->index, team->shape.rank, team->shape.size, team->seq,
				coll_kind_name(team->op->recipe->what.kind),
				coll_algo_name(team->op->recipe->choice.algo));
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
		ret = coll_group_join(&group->base, &member->hub, &set, NULL, 0, reproducible);
	coll_set_cleanup(&set);
	return started(group, member, ret);
}

struct sim_group *sim_shrink(struct sim_group *parent)
{
	struct sim_group *group = sim_alloc(sizeof(*group));

	return started(group, parent->member, coll_group_shrink(&group->base, &parent->base));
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

void sim_leave(struct sim_group *group)
{
	close_group(group, false);
}
