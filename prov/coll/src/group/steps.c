/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What a join settles, step by step: the members' process info; who shares memory; and, unless all
 * do, their private addresses. Every member decides from the same records, so all take the same
 * steps.
 */
#include "group/steps.h"

#include "engine/group.h"
#include "group/exchange.h"
#include "transport/shm/shm.h"

/* Reading the topology takes a while, and a node with fewer members gains nothing by it. */
#define LEAST_FOR_LEVELS 4

static struct coll_group *group_of(const struct coll_join *join)
{
	return &join->membership->group;
}

static struct coll_transport **transport_of(const struct coll_join *join,
					    enum coll_transport_kind kind)
{
	return &group_of(join)->engine->transports[kind];
}

bool coll_steps_neighbor_has_ended(const struct coll_join *join, uint32_t rank)
{
	struct coll_transport *local = *transport_of(join, COLL_TRANSPORT_LOCAL);
	uint64_t shm_id = join->membership->roster->members[rank].contact->shm_id;

	return local && shm_id && coll_shm_has_ended(local, shm_id);
}

static void note_processes(struct coll_join *join)
{
	for (uint32_t rank = 0; rank < join->node.size; rank++) {
		struct coll_member_address *member = &join->membership->roster->members[rank];
		const struct coll_process_info *info = &join->infos[rank];

		member->incarnation = info->mark.incarnation;
		member->pid = info->pid;
		memcpy(member->contact->host, info->host, sizeof(info->host));
		coll_directory_meet(join->membership->ctx->directory, member->contact->name,
				    member->incarnation);
		member->contact->seen = true;
		if (coll_node_is_local(&join->node, rank))
			member->contact->shm_id = info->shm_id;
	}
}

/* No member uses a handle twice. */
static void name_group(struct coll_join *join)
{
	struct coll_membership *membership = join->membership;

	membership->id =
		coll_hash(join->ledger->anchor, join->node.size * sizeof(*join->ledger->anchor),
			  membership->key);
	membership->group.label = (uint32_t) membership->id;
	if (!join->shrink)
		membership->lineage.id = membership->id;
}

static bool check(struct coll_join *join, int ret)
{
	if (ret < 0)
		coll_attempt_fail_on(join, ret, coll_group_rank(group_of(join)));
	return ret >= 0;
}

static void start_step(struct coll_join *join, enum coll_join_step step, const void *record,
		       size_t record_size)
{
	join->step = step;
	check(join, coll_exchange_start(join, record, record_size));
}

/* A member that may not have shared memory is a node of its own. One that has run out fails. */
void coll_steps_begin(struct coll_join *join)
{
	struct coll_membership *membership = join->membership;
	struct coll_context *ctx = membership->ctx;
	struct coll_transport **local = transport_of(join, COLL_TRANSPORT_LOCAL);
	struct coll_process_info info = ctx->process;
	int ret = 0;

	if (ctx->settings.shm && !*local && coll_group_size(group_of(join)) > 1)
		ret = coll_shm_open(ctx->may_sleep, &ctx->engine.user, &ctx->engine.pool, local);
	if (coll_is_shortage(ret) && !check(join, ret))
		return;
	info.shm_id = *local ? coll_shm_id(*local) : 0;
	info.settings = coll_rules_hash(ctx->rules) + membership->reproducible;
	info.mark = (struct coll_join_mark){ membership->group.handle, join->ledger->number,
					     ctx->incarnation };
	info.pid = ctx->pid;
	coll_cpus_read_affinity(&info.cpus);

	start_step(join, COLL_STEP_INFO, &info, sizeof(info));
}

/* Every member sees that settings differ, so none needs telling. */
static bool settings_agree(struct coll_join *join)
{
	uint32_t own = coll_group_rank(group_of(join));

	for (uint32_t rank = 0; rank < coll_group_size(group_of(join)); rank++) {
		struct coll_fault fault;

		if (join->infos[rank].settings == join->infos[own].settings)
			continue;
		fault = coll_fault_about(COLL_CAUSE_SETTINGS, own, rank);
		coll_attempt_fail(join, &fault, true);
		return false;
	}
	return true;
}

static int judge_cores(struct coll_join *join)
{
	const struct coll_process_info *own = &join->infos[join->node.rank];
	const struct coll_cpus **host = malloc(join->node.size * sizeof(const struct coll_cpus *));
	struct coll_engine *engine = group_of(join)->engine;
	size_t count = 0;

	if (!host)
		return -FI_ENOMEM;
	for (uint32_t rank = 0; rank < join->node.size; rank++) {
		if (join->infos[rank].place.host == own->place.host)
			host[count++] = &join->infos[rank].cpus;
	}
	join->node.record.oversubscribed = coll_cpus_oversubscribed(&own->cpus, host, count);
	free(host);
	if (!join->node.record.oversubscribed)
		return 0;
	COLL_INFO(FI_LOG_EP_CTRL, "rank %u is oversubscribed, and will yield its CPU as it waits",
		  join->node.rank);
	engine->oversubscribed = true;
	if (join->node.shm)
		coll_shm_set_oversubscribed(join->node.shm);
	return 0;
}

static void locate(struct coll_join *join)
{
	struct coll_context *ctx = join->membership->ctx;
	uint32_t earlier = 0, members = 1;

	for (uint32_t rank = 0; rank < join->node.size; rank++) {
		members += coll_node_is_local(&join->node, rank);
		earlier += coll_node_is_local(&join->node, rank) && rank < join->node.rank;
	}
	if (members >= LEAST_FOR_LEVELS && !ctx->has_locality) {
		ctx->locality = coll_locality_read(&join->infos[join->node.rank].cpus, earlier);
		ctx->has_locality = true;
	}
	join->node.record.locality = ctx->locality;
}

static bool read_infos(struct coll_join *join)
{
	join->infos = coll_exchange_take_records(join);
	join->node = (struct coll_node_setup){ .size = coll_group_size(group_of(join)),
					       .rank = coll_group_rank(group_of(join)),
					       .infos = join->infos,
					       .shm = *transport_of(join, COLL_TRANSPORT_LOCAL) };
	if (!check(join, join->infos
				 ? coll_ledger_anchor(join->ledger, join->infos, join->node.size)
				 : -FI_ENOMEM) ||
	    !settings_agree(join) || !check(join, coll_node_start(&join->node)))
		return false;
	name_group(join);
	note_processes(join);
	locate(join);
	return check(join, judge_cores(join));
}

/* Returns whether the nodes are settled. */
static bool read_segments(struct coll_join *join)
{
	struct coll_segment_record *records = coll_exchange_take_records(join);
	int ret = records ? coll_node_finish_round(&join->node, records) : -FI_ENOMEM;

	join->oversubscribed = false;
	for (uint32_t rank = 0; records && rank < join->node.size; rank++)
		join->oversubscribed |= records[rank].oversubscribed;
	free(records);
	return check(join, ret) && ret;
}

/* The lowest rank that has a card says it for all. */
static void warn_of_sockets(const struct coll_join *join, const struct coll_transport *remote)
{
	struct coll_context *ctx = join->membership->ctx;
	uint32_t speaker = 0;

	while (speaker < join->node.rank && !join->infos[speaker].nics)
		speaker++;
	if (ctx->why_sockets && remote->socket_provider && ctx->process.nics &&
	    speaker == join->node.rank)
		coll_alert("this node has the fast network card %s, but collectives between nodes "
			   "use sockets (%s): %s",
			   ctx->first_nic, remote->socket_provider, ctx->why_sockets);
	ctx->why_sockets = NULL;
}

static void publish_address(struct coll_join *join)
{
	struct coll_context *ctx = join->membership->ctx;
	struct coll_transport **remote = transport_of(join, COLL_TRANSPORT_REMOTE);

	if (*remote || check(join, ctx->bootstrap->open_remote(ctx, remote)))
		start_step(join, COLL_STEP_ADDRESSES, (*remote)->address, (*remote)->address_size);
}

static int find_peer(struct coll_join *join, uint32_t rank, struct coll_peer **peer)
{
	if (!coll_node_is_local(&join->node, rank))
		return join->membership->ctx->bootstrap->remote_peer(
			*transport_of(join, COLL_TRANSPORT_REMOTE),
			coll_exchange_record(join, rank), peer);
	*peer = coll_segment_peer(join->node.segment, join->infos[rank].shm_id);
	if (!join->membership->segment) {
		join->membership->segment = join->node.segment;
		coll_segment_hold(join->node.segment);
	}
	return *peer ? 0 : -FI_EIO;
}

static int find_shape(struct coll_join *join, struct coll_shape *shape)
{
	const struct coll_transport *remote = *transport_of(join, COLL_TRANSPORT_REMOTE);
	uint32_t nics = join->node.node_count == 1 || remote->socket_provider ? 0 : COLL_MAX_NICS;
	int ret;

	for (uint32_t rank = 0; rank < join->node.size; rank++) {
		join->node.sites[rank].in[0] = join->node.node_of[rank];
		nics = MIN(nics, join->infos[rank].nics);
	}
	ret = coll_shape_init(shape, join->node.size, join->node.rank, join->node.sites);
	shape->nics = nics;
	shape->oversubscribed = join->oversubscribed;
	shape->reproducible = join->membership->reproducible;
	return ret;
}

static bool start_group(struct coll_join *join)
{
	struct coll_group *group = group_of(join);
	struct coll_shape shape;

	/* A group that broke while it joined had no peers to tell, so the join tells them. */
	if (group->state != COLL_GROUP_JOINING) {
		coll_attempt_fail(join, &group->fault, true);
		return false;
	}
	for (uint32_t rank = 0; rank < coll_group_size(group); rank++) {
		struct coll_member *member = &group->members[rank];
		int ret = rank == coll_group_rank(group) ? 0 : find_peer(join, rank, &member->peer);

		member->asked = false;
		member->handle = join->infos[rank].mark.handle;
		if (ret) {
			coll_attempt_fail_on(join, ret, rank);
			return false;
		}
	}
	if (!check(join, find_shape(join, &shape)))
		return false;
	coll_group_start(group, &shape);
	return true;
}

/* Returns whether the group is ready. Between steps, it goes on with a round for the segments. */
static bool finish_step(struct coll_join *join)
{
	if (join->step == COLL_STEP_ADDRESSES) {
		warn_of_sockets(join, *transport_of(join, COLL_TRANSPORT_REMOTE));
		return start_group(join);
	}
	if (join->step == COLL_STEP_INFO
		    ? !read_infos(join) || join->node.node_count < join->node.size
		    : !read_segments(join))
		return false;
	if (join->node.node_count == 1)
		return start_group(join);
	publish_address(join);
	return false;
}

bool coll_steps_advance(struct coll_join *join)
{
	while (!join->fault.cause) {
		int ready = join->exchange.records ? 0 : coll_node_prepare_round(&join->node);

		if (check(join, ready) && ready)
			start_step(join, COLL_STEP_SEGMENTS, &join->node.record,
				   sizeof(join->node.record));
		if (!join->exchange.records || !coll_exchange_advance(join))
			break;
		if (finish_step(join))
			return true;
	}
	return false;
}

/* A leader may have more descriptors to pass than a user can have in flight. */
void coll_steps_accept_segments(struct coll_join *join)
{
	if (join->step == COLL_STEP_SEGMENTS && join->node.shm)
		coll_segments_accept(join->node.shm);
}
