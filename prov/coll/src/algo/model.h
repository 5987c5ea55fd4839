/* SPDX-License-Identifier: BSD-2-Clause */
/* The machine, as the choice of algorithms and fi_coll_plan(1) see it. */
#ifndef COLL_MODEL_H
#define COLL_MODEL_H

#include "algo/algo.h"

/* Times are in microseconds, and bandwidths in GB/s. */
enum coll_parameter {
	COLL_LATENCY,
	COLL_OVERHEAD,
	COLL_GAP,
	COLL_BANDWIDTH,
	COLL_NICS,
	COLL_EAGER_LIMIT,
	COLL_NODE_LATENCY,
	COLL_CACHE_LATENCY,
	COLL_NODE_OVERHEAD,
	COLL_NODE_BANDWIDTH,
	COLL_COMPUTE_BANDWIDTH,
	COLL_MEMORY_BANDWIDTH,
	COLL_PARAMETERS
};

struct coll_model {
	double of[COLL_PARAMETERS];
};

/* What a rules file says of it. */
struct coll_calibration {
	/* A bit for each parameter that it sets. */
	uint64_t given;
	struct coll_model model;
};

extern const struct coll_parameter_info {
	const char *name, *meaning;
	/* The defaults over fast network cards, and over sockets. */
	double fast, sockets;
	double least, most;
	bool is_whole;
} coll_parameters[COLL_PARAMETERS];

/* The calibration may be NULL. */
struct coll_model coll_model_for(const struct coll_shape *shape,
				 const struct coll_calibration *calibration);
/* Returns false unless the whole text is a value that the parameter may have. */
bool coll_calibrate(struct coll_calibration *calibration, enum coll_parameter parameter,
		    const char *text);

static inline double coll_transfer_us(double bytes, double bandwidth)
{
	return bytes / (1e3 * bandwidth);
}

#endif
