/* SPDX-License-Identifier: BSD-2-Clause */
/* The shared-memory transport's life. */
#include "transport/shm/shm.h"

#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/cache.h"
#include "transport/shm/pull.h"
#include "transport/shm/receive.h"
#include "transport/shm/segment.h"
#include "transport/shm/send.h"
#include "transport/shm/socket.h"
#include "transport/shm/view.h"

static int shm_arm(struct coll_transport *transport)
{
	struct coll_shm *shm = coll_shm_of(transport);
	uint32_t wants = 0;

	coll_list_foreach (&transport->awaited, struct coll_shm_peer, peer, base.awaited)
		wants |= peer->backlog ? COLL_WANTS_ROOM : 0;
	coll_list_foreach (&shm->segments, struct coll_segment, segment, entry) {
		_Atomic uint32_t *sleep = &coll_segment_own_entry(segment)->sleep;

		if (shm->may_sleep)
			*sleep = (((*sleep | COLL_WANTS_ROOM) + 1) ?: 2 * COLL_WANTS_ROOM) | wants;
	}
	/* With the fence in coll_channel_ring: we see the peer's write, or it sees ours. */
	atomic_thread_fence(memory_order_seq_cst);
	return coll_shm_poll_all(shm) ? 0 : -1;
}

static void shm_close(struct coll_transport *transport)
{
	struct coll_shm *shm = coll_shm_of(transport);

	coll_list_foreach (&transport->awaited, struct coll_shm_peer, peer, base.awaited)
		coll_shm_fail_sends(peer);
	coll_segments_close(transport);
	coll_sockets_close(shm);
	coll_pull_cleanup(shm);
	free(shm);
}

static const struct coll_transport_ops shm_ops = {
	.put = coll_shm_put,
	.send = coll_shm_send,
	.notify = coll_shm_notify,
	.forget = coll_shm_forget,
	.withdraw = coll_shm_withdraw,
	.offer = coll_shm_offer,
	.revoke = coll_shm_revoke,
	.pull = coll_shm_pull,
	.view = coll_shm_view,
	.offer_stands = coll_shm_offer_stands,
	.poll = coll_shm_poll,
	.sweep = coll_shm_sweep,
	.arm = shm_arm,
	.close = shm_close,
};

/* A store is quickest when its line has already left the last reader's core. */
static uint32_t count_chunks_in_turn(void)
{
	if (coll_processor() == COLL_SKYLAKE)
		return 0;
	return MIN(coll_core_cache_size() * 3 / 2 / COLL_CHUNK_SIZE, COLL_CHUNKS / 2);
}

int coll_shm_open(bool may_sleep, struct coll_transport_user *user, struct coll_pool *pool,
		  struct coll_transport **opened)
{
	struct coll_shm *shm = calloc(1, sizeof(*shm));
	int ret;

	if (!shm)
		return COLL_REFUSE(FI_ENOMEM, FI_LOG_EP_CTRL, "shared memory is not used: %s",
				   strerror(ENOMEM));
	shm->base = (struct coll_transport){ .ops = &shm_ops,
					     .user = user,
					     .put_max = COLL_SHM_PUT_MAX,
					     .eager_max = SIZE_MAX,
					     .wait_fd = -1 };
	shm->pool = pool;
	shm->may_sleep = may_sleep;
	shm->samples_distance = coll_processor() == COLL_AMD;
	shm->pid = getpid();

	shm->chunks_in_turn = count_chunks_in_turn();
	coll_list_init(&shm->base.awaited);
	coll_list_init(&shm->segments);
	ret = getrandom(&shm->id, sizeof(shm->id), 0) == sizeof(shm->id) ? 0 : -errno;
	shm->id |= 1;
	if (!ret)
		ret = coll_sockets_open(shm);
	if (ret) {
		shm_close(&shm->base);
		return COLL_REFUSE(-ret, FI_LOG_EP_CTRL,
				   "shared memory is not used: cannot open its sockets: %s",
				   strerror(-ret));
	}
	coll_pull_init(shm);
	*opened = &shm->base;
	return 0;
}

uint64_t coll_shm_id(struct coll_transport *shm)
{
	return coll_shm_of(shm)->id;
}

bool coll_shm_has_ended(struct coll_transport *shm, uint64_t id)
{
	coll_list_foreach (&coll_shm_of(shm)->segments, struct coll_segment, segment, entry) {
		struct coll_peer *peer = coll_segment_peer(segment, id);

		if (peer && coll_shm_peer_of(peer)->entry->presence == COLL_ENDED)
			return true;
	}
	return coll_socket_is_closed(id);
}

void coll_shm_set_oversubscribed(struct coll_transport *shm)
{
	coll_shm_of(shm)->oversubscribed = true;
	coll_shm_of(shm)->samples_distance = false;
	coll_shm_of(shm)->chunks_in_turn = 0;
}
