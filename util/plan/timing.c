/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Runs a graph on the model of fi_coll_plan(1), event by event. A member has one processor, a node
 * has its memory and a port each way for each network card, and each serves its work in the order
 * in which that becomes ready.
 */
#include <err.h>
#include <stdlib.h>

#include "agenda.h"
#include "graph.h"

enum event_kind {
	/* A send is with the sender's port. */
	DEPARTS,
	/* The head of a receive's message is at the receiver's port. */
	ARRIVES,
	/* A receive has its message; or a long send has its receiver's go-ahead. */
	HEARS,
	FINISHES,
};

/* A step's state in a window is how many steps it waits for, and these. */
#define STARTED (1U << 31)
#define HEARD (1U << 30)

struct member {
	double free_at;
	/* The windows from `oldest` up to `next` are open; and how many steps each has left. */
	uint32_t oldest, next;
	uint32_t unfinished[COLL_MAX_DEPTH];
};

struct port {
	double out_free_at, in_free_at;
};

struct world {
	const struct graph *graph;
	const double *of;
	struct agenda agenda;
	struct member *members;
	struct port *ports;
	/* By node. */
	double *memory_free_at;
	uint32_t *states;
};

/* One step in one window. */
struct task {
	uint32_t step, window;
};

static const struct step *step_of(const struct world *world, struct task task)
{
	return &world->graph->steps[task.step];
}

static uint32_t *state_of(const struct world *world, struct task task)
{
	return &world->states[task.window * world->graph->step_count + task.step];
}

static size_t bytes_of(const struct world *world, struct task task)
{
	return step_bytes(world->graph, step_of(world, task), task.window);
}

static struct task other_end(const struct world *world, struct task task)
{
	return (struct task){ step_of(world, task)->match, task.window };
}

static void schedule(struct world *world, double time, enum event_kind kind, struct task task)
{
	agenda_add(&world->agenda, (struct event){ time, task.step, task.window, kind });
}

/* Queues for a processor or a port, and returns when its turn comes. */
static double occupy(const struct world *world, double *free_at, double duration)
{
	double start = MAX(world->agenda.now, *free_at);

	*free_at = start + duration;
	return start;
}

/* Returns when the work is done. */
static double work(struct world *world, struct task task, double duration)
{
	struct member *member = &world->members[step_of(world, task)->rank];

	return occupy(world, &member->free_at, duration) + duration;
}

/* For work that stores data. What comes from a rank of the same cache does not pass through memory.
 */
static double work_on_memory(struct world *world, struct task task, double duration)
{
	const struct step *step = step_of(world, task);
	struct member *member = &world->members[step->rank];
	double share = coll_transfer_us(bytes_of(world, task), world->of[COLL_MEMORY_BANDWIDTH]);

	work(world, task, duration);
	if (!step->near) {
		double *memory = &world->memory_free_at[graph_node(world->graph, step->rank)];

		occupy(world, memory, share);
		member->free_at = MAX(member->free_at, *memory);
	}
	return member->free_at;
}

static bool needs_go_ahead(const struct world *world, struct task task)
{
	return !step_of(world, task)->local && bytes_of(world, task) > world->of[COLL_EAGER_LIMIT];
}

/* The receiver may read as the sender writes. */
static void send_locally(struct world *world, struct task task)
{
	const double *of = world->of;
	size_t written = step_of(world, task)->repeats ? 0 : bytes_of(world, task);
	double visible = work(world, task, of[COLL_NODE_OVERHEAD]) +
			 of[step_of(world, task)->near ? COLL_CACHE_LATENCY : COLL_NODE_LATENCY];

	schedule(world, visible, HEARS, other_end(world, task));
	schedule(world, work(world, task, coll_transfer_us(written, of[COLL_NODE_BANDWIDTH])),
		 FINISHES, task);
}

static double receive_time(const struct world *world, struct task task)
{
	const double *of = world->of;
	const struct step *step = step_of(world, task);
	size_t bytes = bytes_of(world, task);
	double reducing =
		step->kind == COLL_RECV ? 0 : coll_transfer_us(bytes, of[COLL_COMPUTE_BANDWIDTH]);

	if (!step->local)
		return of[COLL_OVERHEAD] + reducing;
	return of[COLL_NODE_OVERHEAD] +
	       MAX(coll_transfer_us(bytes, of[COLL_NODE_BANDWIDTH]), reducing);
}

/* A send or a receive has all that it waits for. */
static void transfer(struct world *world, struct task task)
{
	const struct step *step = step_of(world, task);

	if (step->kind != COLL_SEND)
		schedule(world, work_on_memory(world, task, receive_time(world, task)), FINISHES,
			 task);
	else if (step->local)
		send_locally(world, task);
	else
		schedule(world, work(world, task, world->of[COLL_OVERHEAD]), DEPARTS, task);
}

static void start(struct world *world, struct task task)
{
	const double *of = world->of;
	unsigned int kind = step_of(world, task)->kind;
	size_t bytes = bytes_of(world, task);
	bool handshake = needs_go_ahead(world, task);

	*state_of(world, task) |= STARTED;
	if (kind == COLL_REDUCE || kind == COLL_COPY || (!bytes && task.window)) {
		schedule(world,
			 work_on_memory(world, task,
					coll_transfer_us(bytes, of[COLL_COMPUTE_BANDWIDTH])),
			 FINISHES, task);
	} else if (kind != COLL_SEND && handshake) {
		schedule(world, work(world, task, of[COLL_OVERHEAD]) + of[COLL_LATENCY], HEARS,
			 other_end(world, task));
	} else if (*state_of(world, task) & HEARD || (kind == COLL_SEND && !handshake)) {
		transfer(world, task);
	}
}

static void hear(struct world *world, struct task task)
{
	*state_of(world, task) |= HEARD;
	if (*state_of(world, task) & STARTED)
		transfer(world, task);
}

static struct port *port_of(const struct world *world, struct task task)
{
	size_t rank = step_of(world, task)->rank, nics = (size_t) world->of[COLL_NICS];

	return &world->ports[rank * nics / world->graph->ranks_per_node];
}

static double port_time(const struct world *world, struct task task)
{
	return world->of[COLL_GAP] +
	       coll_transfer_us(bytes_of(world, task), world->of[COLL_BANDWIDTH]);
}

/* A short message is copied, so its send is done at once. */
static void depart(struct world *world, struct task task)
{
	struct port *port = port_of(world, task);
	double turn = occupy(world, &port->out_free_at, port_time(world, task));

	schedule(world, turn + world->of[COLL_LATENCY], ARRIVES, other_end(world, task));
	schedule(world, needs_go_ahead(world, task) ? port->out_free_at : world->agenda.now,
		 FINISHES, task);
}

static void arrive(struct world *world, struct task task)
{
	struct port *port = port_of(world, task);

	occupy(world, &port->in_free_at, port_time(world, task));
	schedule(world, port->in_free_at, HEARS, task);
}

/* Closes the oldest windows if they are finished, and opens as many as the depth allows. */
static void slide_windows(struct world *world, uint32_t rank)
{
	const struct graph *graph = world->graph;
	struct member *member = &world->members[rank];
	uint32_t first = graph->first_step[rank], end = graph->first_step[rank + 1];

	while (member->oldest < member->next &&
	       !member->unfinished[member->oldest % COLL_MAX_DEPTH])
		member->oldest++;
	while (first < end && member->next < graph->windows.count &&
	       member->next - member->oldest < graph->windows.depth) {
		member->unfinished[member->next % COLL_MAX_DEPTH] = end - first;
		for (uint32_t i = first; i < end; i++)
			if (!graph->steps[i].waits)
				start(world, (struct task){ i, member->next });
		member->next++;
	}
}

static void finish(struct world *world, struct task task)
{
	const struct step *step = step_of(world, task);

	for (uint32_t i = step->first_successor; i < step[1].first_successor; i++) {
		struct task next = { world->graph->successors[i], task.window };

		if (!(--*state_of(world, next) & ~HEARD))
			start(world, next);
	}
	if (!--world->members[step->rank].unfinished[task.window % COLL_MAX_DEPTH])
		slide_windows(world, step->rank);
}

static void run(struct world *world)
{
	static void (*const handlers[])(struct world *, struct task) = {
		[DEPARTS] = depart, [ARRIVES] = arrive, [HEARS] = hear, [FINISHES] = finish
	};
	struct event event;

	for (uint32_t rank = 0; rank < world->graph->size; rank++)
		slide_windows(world, rank);
	while (agenda_take(&world->agenda, &event))
		handlers[event.kind](world, (struct task){ event.step, event.window });
	for (uint32_t rank = 0; rank < world->graph->size; rank++)
		if (world->members[rank].oldest < world->members[rank].next)
			errx(EXIT_FAILURE, "rank %u never finishes: the plans deadlock", rank);
}

double graph_time(const struct graph *graph, const struct coll_model *model)
{
	size_t nodes = howmany(graph->size, graph->ranks_per_node);
	size_t tasks = graph->step_count * graph->windows.count;
	struct world world = {
		.graph = graph,
		.of = model->of,
		.members = must_have(calloc(graph->size, sizeof(struct member))),
		.ports = must_have(
			calloc(nodes * (size_t) model->of[COLL_NICS], sizeof(struct port))),
		.memory_free_at = must_have(calloc(nodes, sizeof(double))),
		.states = must_have(calloc(tasks + 1, sizeof(uint32_t))),
	};

	for (size_t at = 0; at < tasks; at += graph->step_count)
		for (size_t i = 0; i < graph->step_count; i++)
			world.states[at + i] = graph->steps[i].waits;
	run(&world);
	free(world.members);
	free(world.ports);
	free(world.memory_free_at);
	free(world.states);
	return world.agenda.now;
}
