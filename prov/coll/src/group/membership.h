/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Groups, and the context that holds an endpoint's groups, joins and engine. The domain's lock
 * guards all of it.
 */
#ifndef COLL_GROUP_H
#define COLL_GROUP_H

#include "base/settings.h"
#include "engine/engine.h"
#include "group/directory.h"
#include "group/set.h"
#include "group/wire.h"
#include "transport/ofi/port.h"

/* Receives that joins keep posted on the caller's endpoint. */
#define COLL_JOIN_MAILBOXES 8
#define COLL_NO_RANK UINT32_MAX

struct coll_context;
struct coll_join;
struct coll_ledger;
struct coll_lineage;
struct coll_pending_join;
struct coll_neighbor;
struct coll_segment;

struct coll_member_address {
	fi_addr_t addr;
	uint64_t name, serial;
};

struct coll_membership {
	struct coll_group group;
	struct coll_context *ctx;
	struct coll_list entry;

	/* By rank; and the ranks in the order of their addresses. */
	struct coll_member_address *addresses;
	uint32_t *by_addr;
	/* Its join's, which all members share; and that of the first group it was shrunk from. */
	uint64_t id, lineage;
	bool reproducible;
	/* Where its peers on this node are, if it has any. */
	struct coll_segment *segment;
	/* Set while the join is pending. `joined` may be read without the lock. */
	struct coll_join *join;
	_Atomic bool joined;
};

struct coll_context {
	struct coll_engine engine;
	/* A join has ended; fault is NULL if it went well. It must not call the context. */
	void (*join_ended)(struct coll_membership *membership, const struct coll_fault *fault);

	struct coll_list groups, joins;
	struct coll_port port;
	/* Messages, other than records, that have not left yet. */
	size_t unsent;
	uint64_t watched_ms;
	/* How often each membership and key was joined; joins by id; local members met before. */
	struct coll_ledger *ledger;
	struct coll_pending_join *pending_joins;
	struct coll_list given_up;
	size_t given_up_count;
	struct coll_neighbor *neighbors;
	/* Those that this member has shrunk. */
	struct coll_lineage *lineages;

	struct coll_settings settings;
	struct coll_rules *rules;
	struct coll_process_info process;
	uint64_t name;
	/* Borrowed: the AV's directory, and the lower endpoint's description. */
	struct coll_directory *directory;
	const struct fi_info *info;
	bool may_sleep;
};

/* context.c. The caller zeroes the context first. A failed init needs its cleanup too. */
int coll_context_init(struct coll_context *ctx, const struct fi_info *info);
/* Once the lower endpoint is enabled, and `directory` and `may_sleep` are set. */
int coll_context_enable(struct coll_context *ctx, struct fid_domain *domain, struct fid_ep *ep);
/* The groups are closed, and the lower endpoint is about to be; and then after it has been. */
void coll_context_quiesce(struct coll_context *ctx);
void coll_context_cleanup(struct coll_context *ctx);

/* channel.c. Takes the lower completion of one of the port's slots; err is 0 or negative. */
void coll_context_complete(struct coll_context *ctx, void *context, int err);

/* join.c. Moves the joins on, after the caller has read the lower CQs. */
bool coll_context_progress(struct coll_context *ctx);

static inline bool coll_context_joining(const struct coll_context *ctx)
{
	return !coll_list_empty(&ctx->joins);
}

static inline bool coll_context_busy(const struct coll_context *ctx)
{
	return coll_context_joining(ctx) || ctx->unsent || !coll_list_empty(&ctx->port.backlog);
}

/* membership.c. Both start a join. Errors are logged, and leave nothing to close. */
int coll_membership_join(struct coll_membership *membership, struct coll_context *ctx,
			 const struct coll_set *set, const void *key, size_t key_size,
			 bool reproducible);
int coll_membership_shrink(struct coll_membership *membership,
			   const struct coll_membership *parent);
/* As coll_group_close. A pending join is given up, and does not report. */
int coll_membership_close(struct coll_membership *membership, bool force);
uint32_t coll_membership_search(const struct coll_membership *membership, fi_addr_t addr);

/* COLL_NO_RANK if it is no member. */
static inline uint32_t coll_membership_rank_of(const struct coll_membership *membership,
					       fi_addr_t addr)
{
	if (coll_likely(addr < coll_group_size(&membership->group) &&
			membership->addresses[addr].addr == addr))
		return addr;
	return coll_membership_search(membership, addr);
}

#endif
