/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A pull counts only if two things hold after it: the process still has the sender's id, so its pid
 * was not reused; and the sender's generation is that of the offer, so the buffer was not taken
 * back.
 */
#include "transport/shm/pull.h"

#include <sys/mman.h>
#include <sys/uio.h>

#include "transport/shm/lock.h"

void coll_pull_init(struct coll_shm *shm)
{
	uint64_t *page = mmap(NULL, sizeof(*page), PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	shm->private_id = page == MAP_FAILED ? NULL : page;
	if (shm->private_id && !madvise(page, sizeof(*page), MADV_WIPEONFORK)) {
		*page = shm->id;
		return;
	}
	COLL_WARN(FI_LOG_EP_CTRL, "single copy is not used: cannot keep a page from fork: %s",
		  strerror(errno));
	coll_pull_cleanup(shm);
}

void coll_pull_cleanup(struct coll_shm *shm)
{
	if (shm->private_id)
		munmap(shm->private_id, sizeof(*shm->private_id));
	shm->private_id = NULL;
}

static _Atomic uint64_t *own_generation(struct coll_peer *peer)
{
	return &coll_segment_own_entry(coll_shm_peer_of(peer)->segment)->generation;
}

struct coll_offer coll_shm_offer(struct coll_peer *peer, const void *buf)
{
	return (struct coll_offer){ .address = (uintptr_t) buf,
				    .generation = *own_generation(peer) };
}

void coll_shm_revoke(struct coll_peer *peer)
{
	++*own_generation(peer);
	/* The increment alone would not hold back the caller's next writes to the buffer on Arm. */
	atomic_thread_fence(memory_order_seq_cst);
}

bool coll_shm_offer_stands(struct coll_peer *peer, const struct coll_offer *offer)
{
	/* Pairs with coll_shm_revoke: whoever read a later write reads the new generation. */
	atomic_thread_fence(memory_order_acquire);
	return coll_shm_peer_of(peer)->entry->generation == offer->generation;
}

static int refuse(struct coll_shm_peer *peer, int err, const char *reason)
{
	if (!peer->logged_pull)
		COLL_WARN(FI_LOG_EP_DATA, "single copy from process %d is not used%s: %s",
			  (int) peer->pid, err == -FI_EOPNOTSUPP ? "" : " for a buffer", reason);
	peer->logged_pull = true;
	return err;
}

int coll_shm_pull(struct coll_peer *base, const struct coll_offer *offer, size_t offset, void *to,
		  size_t len)
{
	struct coll_shm_peer *peer = coll_shm_peer_of(base);
	uint64_t id = 0;
	struct iovec local[] = { { to, len }, { &id, sizeof(id) } };
	struct iovec remote[] = { { (void *) (uintptr_t) (offer->address + offset), len },
				  { (void *) (uintptr_t) peer->entry->id_address, sizeof(id) } };
	int err;

	if (base->gone ||
	    (!peer->pid &&
	     !coll_lock_is_held(peer->segment->fd, peer - peer->segment->peers, &peer->pid)))
		return -FI_ECONNRESET;
	if (!peer->pid)
		return refuse(peer, -FI_EOPNOTSUPP, "it is in another pid namespace");
	err = process_vm_readv(peer->pid, local, 2, remote, 2, 0) < 0 ? errno : EFAULT;
	if (!coll_shm_offer_stands(base, offer) || err == ESRCH)
		return -FI_ECANCELED;
	if (id == peer->entry->id)
		return 0;
	return refuse(peer, err == EFAULT || err == ENOMEM ? -err : -FI_EOPNOTSUPP, strerror(err));
}
