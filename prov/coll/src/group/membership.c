/* SPDX-License-Identifier: BSD-2-Clause */
/* A group's membership, and its life from the call that joins it to its close. */
#include "engine/group.h"
#include "group/join.h"

static int by_address(const void *left, const void *right, void *addresses)
{
	fi_addr_t a = ((struct coll_member_address *) addresses)[*(const uint32_t *) left].addr;
	fi_addr_t b = ((struct coll_member_address *) addresses)[*(const uint32_t *) right].addr;

	return (a > b) - (a < b);
}

static int by_name(const void *left, const void *right, void *addresses)
{
	uint64_t a = ((struct coll_member_address *) addresses)[*(const uint32_t *) left].name;
	uint64_t b = ((struct coll_member_address *) addresses)[*(const uint32_t *) right].name;

	return (a > b) - (a < b);
}

/* Sorts the ranks by address, and finds the caller's. */
static int index_addresses(const struct coll_context *ctx, struct coll_member_address *addresses,
			   uint32_t size, uint32_t *order, uint32_t *own)
{
	*own = COLL_NO_RANK;
	for (uint32_t rank = 0; rank < size; rank++) {
		order[rank] = rank;
		if (addresses[rank].name == ctx->name)
			*own = rank;
	}
	if (*own == COLL_NO_RANK)
		return COLL_REFUSE(FI_EINVAL, FI_LOG_EP_CTRL, "only a member of a set may join it");
	qsort_r(order, size, sizeof(*order), by_name, addresses);
	for (uint32_t i = 1; i < size; i++) {
		if (!by_name(&order[i - 1], &order[i], addresses))
			return COLL_REFUSE(FI_EINVAL, FI_LOG_EP_CTRL,
					   "ranks %u and %u are the same endpoint", order[i - 1],
					   order[i]);
	}
	qsort_r(order, size, sizeof(*order), by_address, addresses);
	return 0;
}

static void hold_contacts(struct coll_context *ctx, const struct coll_member_address *addresses,
			  uint32_t size, int change)
{
	for (uint32_t rank = 0; rank < size; rank++)
		coll_directory_find(ctx->directory, addresses[rank].addr)->groups += change;
}

static void release_addresses(struct coll_membership *membership)
{
	if (membership->addresses)
		hold_contacts(membership->ctx, membership->addresses,
			      coll_group_size(&membership->group), -1);
	free(membership->addresses);
	free(membership->by_addr);
}

int coll_membership_assign(struct coll_membership *membership,
			   struct coll_member_address *addresses, uint32_t size,
			   uint32_t timeout_ms)
{
	uint32_t *order = malloc((size + 1) * sizeof(*order)),
		 old_size = coll_group_size(&membership->group), own;
	int ret =
		order ? index_addresses(membership->ctx, addresses, size, order, &own) : -FI_ENOMEM;

	if (!ret)
		ret = membership->addresses ? coll_group_reopen(&membership->group, size, own)
					    : coll_group_open(&membership->group,
							      &membership->ctx->engine, size, own);
	if (ret) {
		free(order);
		free(addresses);
		return ret;
	}
	hold_contacts(membership->ctx, addresses, size, 1);
	hold_contacts(membership->ctx, membership->addresses, membership->addresses ? old_size : 0,
		      -1);
	free(membership->addresses);
	free(membership->by_addr);
	membership->addresses = addresses;
	membership->by_addr = order;
	membership->group.timeout_ms = timeout_ms;
	return 0;
}

uint64_t coll_membership_key(const struct coll_membership *membership, uint64_t seed)
{
	for (uint32_t rank = 0; rank < coll_group_size(&membership->group); rank++)
		seed = coll_hash(&membership->addresses[rank].name, sizeof(uint64_t), seed);
	return seed;
}

uint32_t coll_membership_search(const struct coll_membership *membership, fi_addr_t addr)
{
	uint32_t low = 0, high = coll_group_size(&membership->group);

	while (low < high) {
		uint32_t middle = low + (high - low) / 2, rank = membership->by_addr[middle];

		if (membership->addresses[rank].addr == addr)
			return rank;
		if (membership->addresses[rank].addr < addr)
			low = middle + 1;
		else
			high = middle;
	}
	return COLL_NO_RANK;
}

static int address_set(struct coll_membership *membership, const struct coll_set *set)
{
	size_t size = coll_set_size(set), rank = 0;
	struct coll_member_address *addresses;

	if (size > COLL_MAX_MEMBERS)
		return COLL_REFUSE(FI_EINVAL, FI_LOG_EP_CTRL, "a group has at most %u members",
				   COLL_MAX_MEMBERS);
	addresses = calloc(size + 1, sizeof(*addresses));
	if (!addresses)
		return -FI_ENOMEM;
	for (struct coll_set_member *member = set->members; member; member = member->hh.next) {
		struct coll_contact *contact =
			coll_directory_find(membership->ctx->directory, member->key);

		if (!contact) {
			free(addresses);
			return COLL_REFUSE(FI_EINVAL, FI_LOG_EP_CTRL,
					   "rank %zu of the set is not in the AV", rank);
		}
		addresses[rank++] = (struct coll_member_address){ contact->key, contact->name,
								  contact->serial };
	}
	return coll_membership_assign(membership, addresses, size,
				      membership->ctx->settings.timeout_ms);
}

/* Lists a group whose join has started, or undoes what was done for one that has not. */
static int enrol(struct coll_membership *membership, struct coll_join *join, int ret)
{
	if (!ret) {
		membership->join = join;
		coll_list_append(&membership->ctx->joins, &join->entry);
		coll_list_append(&membership->ctx->groups, &membership->entry);
		return 0;
	}
	if (membership->addresses)
		coll_group_close(&membership->group, true);
	release_addresses(membership);
	if (join)
		free(join->excluded);
	free(join);
	return ret;
}

int coll_membership_join(struct coll_membership *membership, struct coll_context *ctx,
			 const struct coll_set *set, const void *key, size_t key_size,
			 bool reproducible)
{
	struct coll_join *join = calloc(1, sizeof(*join));
	int ret;

	membership->ctx = ctx;
	membership->reproducible = reproducible;
	ret = join ? address_set(membership, set) : -FI_ENOMEM;
	if (!ret)
		ret = coll_join_start(
			membership, join,
			coll_membership_key(membership,
					    key_size ? coll_hash(key, key_size, 0) : 0));
	membership->lineage = membership->id;
	return enrol(membership, join, ret);
}

int coll_membership_shrink(struct coll_membership *membership, const struct coll_membership *parent)
{
	struct coll_join *join;

	if (parent->group.members[coll_group_rank(&parent->group)].failed)
		return COLL_REFUSE(FI_ETIMEDOUT, FI_LOG_EP_CTRL,
				   "the other members have taken this one for failed");
	join = calloc(1, sizeof(*join));
	membership->ctx = parent->ctx;
	membership->reproducible = parent->reproducible;
	membership->lineage = parent->lineage;
	return enrol(membership, join,
		     join ? coll_shrink_start(membership, join, parent) : -FI_ENOMEM);
}

int coll_membership_close(struct coll_membership *membership, bool force)
{
	uint32_t rank = coll_group_rank(&membership->group);
	struct coll_transport *local = membership->ctx->engine.transports[COLL_TRANSPORT_LOCAL];
	int ret;

	if (membership->join) {
		struct coll_fault fault = coll_fault_about(COLL_CAUSE_GIVEN_UP, rank, rank);

		coll_join_fail(membership->join, &fault, true);
		coll_join_free(membership->join);
	}
	ret = coll_group_close(&membership->group, force);
	if (ret)
		return ret;
	release_addresses(membership);
	coll_list_remove(&membership->entry);
	if (membership->segment)
		coll_segment_release(membership->segment);
	if (local && !coll_context_joining(membership->ctx))
		coll_segments_trim(local);
	return 0;
}
