/* SPDX-License-Identifier: BSD-2-Clause */
/* The queues of unexpected messages. */
#include "engine/unexpected.h"

#include "engine/failure.h"

/* Blocks are powers of two, as messages often are, so a header would double a long one's. */
#define ROOM_MAX (256 - sizeof(struct coll_unexpected))

static struct coll_unexpected *allocate(struct coll_pool *pool, size_t len)
{
	struct coll_unexpected *message =
		coll_pool_get(pool, sizeof(*message) + (len <= ROOM_MAX ? len : 0));

	if (!message)
		return NULL;
	message->data = len <= ROOM_MAX ? message->room : coll_pool_get(pool, len);
	if (message->data)
		return message;
	coll_pool_put(pool, message, sizeof(*message));
	return NULL;
}

static void release(struct coll_pool *pool, struct coll_unexpected *message)
{
	if (message->len <= ROOM_MAX) {
		coll_pool_put(pool, message, sizeof(*message) + message->len);
		return;
	}
	coll_pool_put(pool, message->data, message->len);
	coll_pool_put(pool, message, sizeof(*message));
}

static void push(struct coll_unexpected **queue, struct coll_unexpected *message)
{
	message->next = *queue;
	*queue = message;
}

static struct coll_unexpected *pop(struct coll_unexpected **queue)
{
	struct coll_unexpected *message = *queue;

	*queue = message->next;
	return message;
}

void coll_unexpected_keep(struct coll_group *group, struct coll_unexpected **queue,
			  const struct coll_msg *msg)
{
	struct coll_unexpected *message = allocate(&group->engine->pool, msg->len);

	if (!message) {
		coll_group_fail(group, group->seq, -FI_ENOMEM, coll_group_rank(group));
		return;
	}
	message->hdr = *msg->hdr;
	message->offset = msg->offset;
	message->len = msg->len;
	coll_copy(message->data, msg->data, msg->len);
	push(queue, message);
}

/* `use` may be NULL. */
static void consume(struct coll_group *group, struct coll_unexpected *messages, coll_message_fn use)
{
	while (messages) {
		struct coll_unexpected *message = pop(&messages);
		struct coll_msg msg = { &message->hdr, message->data, message->offset, message->len,
					NULL };

		if (use)
			use(group, &msg);
		release(&group->engine->pool, message);
	}
}

void coll_unexpected_replay(struct coll_group *group, struct coll_unexpected **queue,
			    coll_message_fn use)
{
	struct coll_unexpected *oldest_first = NULL;

	while (*queue)
		push(&oldest_first, pop(queue));
	consume(group, oldest_first, use);
}

void coll_unexpected_replay_seq(struct coll_group *group, uint32_t seq, coll_message_fn use)
{
	struct coll_unexpected **at = coll_unexpected_bucket(group, seq), *oldest_first = NULL;

	while (*at) {
		if ((*at)->hdr.seq == seq)
			push(&oldest_first, pop(at));
		else
			at = &(*at)->next;
	}
	consume(group, oldest_first, use);
}

void coll_unexpected_hand_over(struct coll_unexpected **queue, struct coll_group *group)
{
	struct coll_unexpected *oldest_first = NULL;

	while (*queue) {
		if ((*queue)->hdr.handle == group->origin && (*queue)->hdr.path == group->path)
			push(&oldest_first, pop(queue));
		else
			queue = &(*queue)->next;
	}
	while (oldest_first)
		push(&group->early, pop(&oldest_first));
}

void coll_unexpected_drop(struct coll_group *group, struct coll_unexpected **queue)
{
	coll_unexpected_replay(group, queue, NULL);
}

void coll_unexpected_drop_all(struct coll_group *group)
{
	coll_unexpected_drop(group, &group->early);
	for (uint32_t i = 0; i < COLL_UNEXPECTED_BUCKETS; i++)
		coll_unexpected_drop(group, &group->unexpected[i]);
}
