/* SPDX-License-Identifier: BSD-2-Clause */
/* Mailboxes for joins. */
#include "provider/collective/nearby.h"

#include <sys/stat.h>

#include "group/inbox.h"

/* A lower name is unique only for its provider; and, if it holds a pid, in that namespace. */
static uint64_t scope_of(const struct coll_collective_ep *endpoint)
{
	const char *provider = endpoint->info->fabric_attr->prov_name;
	struct stat namespace = { 0 };

	stat("/proc/self/ns/pid", &namespace);
	return coll_hash(&endpoint->ctx.process.place, sizeof(struct coll_place),
			 coll_hash(provider, strlen(provider), namespace.st_ino));
}

int coll_nearby_open(struct coll_collective_ep *endpoint)
{
	int ret;

	if (!endpoint->ctx.settings.shm)
		return 0;
	endpoint->nearby_scope = scope_of(endpoint);
	ret = coll_mailbox_open(&endpoint->nearby, endpoint->nearby_scope ^ endpoint->ctx.name);
	if (!ret)
		return 0;
	COLL_WARN(FI_LOG_EP_CTRL, "cannot open a socket for joins on this node: %s",
		  strerror(-ret));
	coll_mailbox_close(&endpoint->nearby);
	return coll_is_shortage(ret) ? ret : 0;
}

bool coll_nearby_send(struct coll_collective_ep *endpoint, fi_addr_t addr, const void *message,
		      size_t len)
{
	const struct coll_contact *contact = coll_directory_find(endpoint->ctx.directory, addr);
	int ret;

	if (!contact || !endpoint->ctx.settings.shm)
		return false;
	ret = coll_mailbox_send(endpoint->nearby_scope ^ contact->name, message, len, -1);
	if (ret != -EMFILE)
		return !ret;
	coll_listener_give_spares(&endpoint->port.listener);
	return !coll_mailbox_send(endpoint->nearby_scope ^ contact->name, message, len, -1);
}

bool coll_nearby_poll(struct coll_collective_ep *endpoint)
{
	for (bool moved = false;; moved = true) {
		char message[COLL_JOIN_SLOT_SIZE];
		ssize_t len = coll_mailbox_receive(&endpoint->nearby, message,
						   endpoint->ctx.message_max, NULL);

		if (len < 0) {
			endpoint->nearby_shortage = coll_is_shortage((int) len) ? (int) len : 0;
			return moved;
		}
		memset(message + len, 0, sizeof(message) - len);
		coll_inbox_receive(&endpoint->ctx, message);
	}
}
