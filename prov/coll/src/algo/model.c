/* SPDX-License-Identifier: BSD-2-Clause */
/* The model's parameters. The defaults are round figures, and describe no particular machine. */
#include "algo/model.h"

#include <locale.h>
#include <stdlib.h>

#define TIME 0, 1e9, false
#define RATE 1e-6, 1e9, false

/* clang-format off */
const struct coll_parameter_info coll_parameters[COLL_PARAMETERS] = {
	{ "latency", "between nodes", 1, 10, TIME },
	{ "overhead", "to send, or receive, between nodes", 0.25, 2, TIME },
	{ "gap", "that each message holds a network card", 0.01, 0.1, TIME },
	{ "bandwidth", "of a network card, each way", 12.5, 3, RATE },
	{ "nics", "network cards of each node", 1, 1, 1, 64, true },
	{ "eager-limit", "a longer message waits for its receiver", 65536, 65536, 0, 1ULL << 40, true },
	{ "node-latency", "within a node", 0.2, 0.2, TIME },
	{ "cache-latency", "between ranks that share a cache", 0.08, 0.08, TIME },
	{ "node-overhead", "to send, or receive, within a node", 0.05, 0.05, TIME },
	{ "node-bandwidth", "for one rank to write, or read, shared memory", 10, 10, RATE },
	{ "compute-bandwidth", "for one rank to reduce or copy", 20, 20, RATE },
	{ "memory-bandwidth", "for all of a node's ranks together", 400, 400, RATE },
};
/* clang-format on */

struct coll_model coll_model_for(const struct coll_shape *shape,
				 const struct coll_calibration *calibration)
{
	struct coll_model model;

	for (int i = 0; i < COLL_PARAMETERS; i++) {
		if (calibration && calibration->given >> i & 1)
			model.of[i] = calibration->model.of[i];
		else if (shape->nics)
			model.of[i] = i == COLL_NICS ? shape->nics : coll_parameters[i].fast;
		else
			model.of[i] = coll_parameters[i].sockets;
	}
	return model;
}

/* The program's locale may have a decimal comma. */
static bool parse_real(const char *text, double *value)
{
	locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
	char *end;

	*value = strtod_l(text, &end, plain);
	freelocale(plain);
	return end != text && !*end;
}

bool coll_calibrate(struct coll_calibration *calibration, enum coll_parameter parameter,
		    const char *text)
{
	const struct coll_parameter_info *info = &coll_parameters[parameter];
	uint64_t whole = 0;
	double value = 0;
	bool parsed = info->is_whole ? coll_parse_number(text, &whole) : parse_real(text, &value);

	if (info->is_whole)
		value = (double) whole;
	if (!parsed || !(value >= info->least && value <= info->most))
		return false;
	calibration->given |= 1ULL << parameter;
	/* A zero's sign must not tell two files apart. */
	calibration->model.of[parameter] = value + 0.0;
	return true;
}
