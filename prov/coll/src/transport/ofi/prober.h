/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Finds out whether a lower endpoint is still there, for the providers that would retry a send to a
 * dead one for ever. It asks the peer's kernel, which answers for a process that is slow or stopped
 * too. It looks for one endpoint at a time, and contacts no address but that endpoint's.
 */
#ifndef COLL_OFI_PROBER_H
#define COLL_OFI_PROBER_H

#include "transport/transport.h"

enum coll_probe_way {
	/* There is none here: a send to a dead endpoint fails. */
	COLL_PROBE_BY_SEND,
	COLL_PROBE_BY_CONNECT,
	COLL_PROBE_BY_DATAGRAM,
	/* libfabric's shm names a file and a process. */
	COLL_PROBE_BY_REGION,
};

/* A zeroed one owns nothing. */
struct coll_prober {
	enum coll_probe_way way;
	/* Under lnx, the linked provider that it looks at; otherwise -1. */
	int link;
	/* Opened at the start, since there may be no descriptor to be had when it is needed. */
	int fd;
	/* The caller's key for the endpoint that it is looking for, and until when; or 0. */
	uint64_t target, deadline_ms;
};

/* `name` is that of this process's own endpoint. */
int coll_prober_open(struct coll_prober *prober, const struct fi_info *info, const void *name);
void coll_prober_close(struct coll_prober *prober);
/* The part of an endpoint's name that it looks at, or NULL. */
const void *coll_prober_target(const struct coll_prober *prober, const void *name);
/* To be called again, with the same key, while it gives COLL_LOOKING. */
enum coll_evidence coll_prober_look(struct coll_prober *prober, uint64_t key, const void *name);

static inline bool coll_prober_has_socket(const struct coll_prober *prober)
{
	return prober->way == COLL_PROBE_BY_CONNECT || prober->way == COLL_PROBE_BY_DATAGRAM;
}

#endif
