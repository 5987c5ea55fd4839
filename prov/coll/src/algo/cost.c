/* SPDX-License-Identifier: BSD-2-Clause */
/* What steps cost, by the rules that fi_coll_plan(1) simulates event by event. */
#include "algo/cost.h"

#include "base/base.h"

/* What a step would take if all of its peers were on this node, or all on others. */
struct effort {
	double path, cpu;
};

/* Which share of a step's messages leave a domain that has so many of the team's members. */
static double leaving(const struct coll_team *team, const struct coll_step *step, uint32_t members)
{
	double near = MIN(members / step->distance, step->peers);

	if (members >= team->size)
		return 0;
	if (step->peers == team->size - 1)
		return 1 - (members - 1.0) / step->peers;
	if (team->scattered)
		return 1;
	/* A tree's parents are the first of their domains, unless the two are out of step. */
	if (step->stride > 1 && members % step->stride == 0)
		return 0;
	if (step->flags & COLL_COST_MUTUAL && team->size % members == 0 &&
	    members % (2 * step->distance) == 0)
		return 0;
	return 1 - (near - step->distance * near * (near + 1) / 2 / members) / step->peers;
}

static struct effort within_node(const struct coll_cost *cost, const struct coll_step *step,
				 double pieces, double bytes, double latency)
{
	const double *of = cost->model.of;
	double overhead = pieces * of[COLL_NODE_OVERHEAD];
	double moving = coll_transfer_us(bytes, of[COLL_NODE_BANDWIDTH]);
	double reducing = coll_transfer_us(bytes, of[COLL_COMPUTE_BANDWIDTH]);
	double receive = overhead + MAX(moving, step->flags & COLL_COST_REDUCES ? reducing : 0);
	double sends = step->peers * overhead +
		       (step->flags & COLL_COST_SAME_DATA ? 1 : step->peers) * moving;

	if (!(step->flags & COLL_COST_SENDS))
		return (struct effort){ of[COLL_NODE_OVERHEAD] + latency + step->peers * receive,
					step->peers * receive };
	if (step->is_relay)
		return (struct effort){ overhead + latency + receive, sends + receive };
	if (step->flags & COLL_COST_RECEIVES)
		return (struct effort){ MAX(sends, overhead + latency) + step->peers * receive,
					sends + step->peers * receive };
	/* The last reader reads as its data is written, unless that was written before. */
	if (step->peers > 1 && step->flags & COLL_COST_SAME_DATA)
		return (struct effort){ sends + latency + receive, sends };
	return (struct effort){ sends - moving + latency + receive, sends };
}

/* `wire` is how long the step holds the busiest card. */
static struct effort between_nodes(const struct coll_cost *cost, const struct coll_step *step,
				   double pieces, double bytes, double wire)
{
	const double *of = cost->model.of;
	bool waits = bytes / pieces > of[COLL_EAGER_LIMIT];
	double overhead = of[COLL_OVERHEAD], latency = of[COLL_LATENCY];
	double reducing = step->flags & COLL_COST_REDUCES
				  ? coll_transfer_us(bytes, of[COLL_COMPUTE_BANDWIDTH])
				  : 0;
	double sends = step->flags & COLL_COST_SENDS ? step->peers * pieces * overhead : 0;
	double receives = step->flags & COLL_COST_RECEIVES
				  ? step->peers * (pieces * overhead * (1 + waits) + reducing)
				  : 0;
	double first = overhead + latency + (waits ? overhead + latency : 0);
	double by_wire = first + wire + overhead + reducing / pieces;
	double by_sends = sends + latency + overhead + wire / step->peers / pieces;
	double by_receives = MAX(first + wire / step->peers / pieces, sends) + receives;

	return (struct effort){ MAX(by_wire, MAX(by_sends, by_receives)), sends + receives };
}

static void add_step(struct coll_cost *cost, const struct coll_team *team,
		     const struct coll_step *step)
{
	const double *of = cost->model.of;
	double bytes = step->blocks * cost->block_bytes,
	       pieces = cost->split ? MAX(step->blocks, 1) : 1;
	double remote = leaving(team, step, team->per_node),
	       far = leaving(team, step, team->per_cache);
	double actors = team->copies * MAX((double) team->per_node / step->stride, 1);
	double crossing = actors * step->peers * remote;
	double wire = MAX(crossing / MIN(of[COLL_NICS], MAX(actors, 1)), MIN(crossing, 1)) *
		      (pieces * of[COLL_GAP] + coll_transfer_us(bytes, of[COLL_BANDWIDTH]));
	double readers = step->flags & COLL_COST_RECEIVES ? far : far - remote;
	double memory =
		coll_transfer_us(actors * step->peers * readers * bytes, of[COLL_MEMORY_BANDWIDTH]);
	struct effort local =
		within_node(cost, step, pieces, bytes,
			    far * of[COLL_NODE_LATENCY] + (1 - far) * of[COLL_CACHE_LATENCY]);
	struct effort across = between_nodes(cost, step, pieces, bytes, wire);
	double cpu = (1 - remote) * local.cpu + remote * across.cpu;
	double path = (1 - remote) * local.path + remote * across.path;

	/* Messages of both kinds are then on their way together. */
	if (step->peers > 1 && remote > 0 && remote < 1)
		path = MIN(path, cpu + of[COLL_LATENCY] + of[COLL_OVERHEAD]);
	if (!(step->flags & COLL_COST_RECEIVES) && step->flags & COLL_COST_SAME_DATA &&
	    step->peers > 1)
		path = MAX(path, (1 - remote) * local.cpu + memory);
	/* A sender serves its own node first. */
	if (!(step->flags & (COLL_COST_RECEIVES | COLL_COST_SAME_DATA)))
		path = MAX(path, (1 - remote) * local.cpu + wire);
	if (remote * step->peers >= 1)
		path = MAX(path, of[COLL_LATENCY] + 2 * of[COLL_OVERHEAD] + wire);
	if (step->flags & COLL_COST_ASIDE)
		path = cpu;
	cost->path += step->times * (step->is_relay ? path : MAX(path, MAX(wire, memory)));
	cost->is_pipeline = step->is_relay;
	cost->cpu += (step->is_relay ? 1 : step->times) * cpu;
	cost->nics += (step->is_relay ? 1 : step->times) * wire;
	cost->memory += (step->is_relay ? 1 : step->times) * memory;
}

static bool swaps(unsigned int flags)
{
	return (flags & COLL_COST_SWAPS) == COLL_COST_SWAPS;
}

void coll_cost_step(struct coll_cost *cost, const struct coll_team *team, struct coll_step step)
{
	step.peers = step.peers ?: 1;
	step.stride = step.stride ?: 1;
	step.times = step.times ?: 1;
	if (swaps(step.flags) && !(step.flags & COLL_COST_MUTUAL))
		step.distance = MIN(step.distance, team->size - step.distance);
	if (team->size > 1)
		add_step(cost, team, &step);
}

void coll_cost_overlap(struct coll_cost *cost, void (*phase)(struct coll_cost *cost), double hidden)
{
	struct coll_cost full = *cost, empty;

	full.path = full.cpu = 0;
	empty = full;
	empty.block_bytes = 0;
	phase(&full);
	phase(&empty);
	full.path -= empty.path;
	full.path =
		empty.path + MAX(cost->path, full.path) + (1 - hidden) * MIN(cost->path, full.path);
	full.cpu = MAX(full.cpu, cost->cpu);
	*cost = full;
}

void coll_cost_copy(struct coll_cost *cost, const struct coll_team *team, double blocks)
{
	double bytes = blocks * cost->block_bytes;
	double cpu = coll_transfer_us(bytes, cost->model.of[COLL_COMPUTE_BANDWIDTH]);
	double memory = coll_transfer_us(bytes * team->per_node * team->copies,
					 cost->model.of[COLL_MEMORY_BANDWIDTH]);

	cost->path += MAX(cpu, memory);
	cost->cpu += cpu;
	cost->memory += memory;
}

void coll_cost_flat(struct coll_cost *cost, const struct coll_team *team, unsigned int flags,
		    double blocks)
{
	coll_cost_step(cost, team,
		       (struct coll_step){ flags, .blocks = blocks, .distance = 1,
					   .peers = team->size - 1,
					   .stride = swaps(flags) ? 1 : team->size });
}

void coll_cost_busy_root(struct coll_cost *cost, double sent_blocks, double written_blocks)
{
	if ((cost->split ? 1 : sent_blocks) * cost->block_bytes > cost->model.of[COLL_EAGER_LIMIT])
		cost->path += coll_transfer_us(written_blocks * cost->block_bytes,
					       cost->model.of[COLL_NODE_BANDWIDTH]);
}

void coll_cost_tree(struct coll_cost *cost, const struct coll_team *team, unsigned int flags,
		    uint32_t radix, double blocks, double blocks_each)
{
	if (flags & COLL_COST_SENDS && team->per_node > 1 && team->per_node < team->size)
		coll_cost_busy_root(cost, blocks + team->size * blocks_each / 2,
				    blocks + team->per_node * blocks_each);
	for (uint32_t digit = 1; digit < team->size; digit *= radix) {
		uint32_t below = MIN(digit, team->size - digit);

		coll_cost_step(cost, team,
			       (struct coll_step){
				       flags | (below * radix <= digit ? COLL_COST_ASIDE : 0),
				       .blocks = blocks + below * blocks_each, .distance = digit,
				       .peers = MIN(radix - 1, (team->size - 1) / digit),
				       .stride = digit * radix });
	}
}

void coll_cost_rounds(struct coll_cost *cost, const struct coll_team *team, unsigned int flags,
		      double blocks, double blocks_each)
{
	for (uint32_t distance = 1; distance < team->size; distance *= 2)
		coll_cost_step(cost, team,
			       (struct coll_step){ flags | COLL_COST_SWAPS,
						   .blocks = blocks +
							     MIN(distance, team->size - distance) *
								     blocks_each,
						   .distance = distance });
}
