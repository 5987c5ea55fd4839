/* SPDX-License-Identifier: BSD-2-Clause */
/* Passes triggered operations and deferred work to the lower provider. */
#ifndef COLL_TRIGGER_H
#define COLL_TRIGGER_H

#include <rdma/fi_trigger.h>

#include "provider/objects/state.h"

/* The condition in an operation's context, as the caller gave it. */
struct coll_trigger {
	struct fi_trigger_threshold *place; /* NULL if it was not changed */
	struct fi_trigger_threshold saved;
};

int coll_trigger_lower(struct coll_trigger *trigger, void *context);
/* Puts the condition back if the call failed. Returns `ret`. */
ssize_t coll_trigger_finish(const struct coll_trigger *trigger, ssize_t ret);

/* Makes a call of the lower provider's, whose flags may say that it is a triggered one. */
#define COLL_TRIGGERABLE(flags, context, call)                                                  \
	(coll_likely(!((flags) &FI_TRIGGER)) ? (call) : ({                                      \
		struct coll_trigger trigger_;                                                   \
		coll_trigger_lower(&trigger_, context) ?: coll_trigger_finish(&trigger_, call); \
	}))

/* FI_QUEUE_WORK, FI_CANCEL_WORK or FI_FLUSH_WORK. */
int coll_deferred_work(struct coll_domain *domain, int command, void *arg);
/* Once the lower domain is closed. */
void coll_deferred_cleanup(struct coll_domain *domain);

#endif
