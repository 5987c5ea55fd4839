/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The heap's memfd is opened through /proc, which only the same user may do. Its inode tells it
 * from a file of another process that has the pid now, or in another namespace.
 */
#include "transport/shm/view.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "transport/shm/lock.h"

void coll_view_close(struct coll_shm_peer *peer)
{
	if (peer->heap)
		munmap(peer->heap, peer->heap_size);
	peer->heap = NULL;
	peer->heap_size = 0;
}

/* All memfds lie on one device. */
static bool is_heap(const struct coll_shm_peer *peer, const struct coll_offer *offer,
		    const struct stat *file)
{
	struct stat segment;

	return !fstat(peer->segment->fd, &segment) && file->st_dev == segment.st_dev &&
	       file->st_ino == offer->heap_inode;
}

/* It looks before it opens, since opening another file might have effects. */
static int map_heap(struct coll_shm_peer *peer, const struct coll_offer *offer)
{
	void *heap = MAP_FAILED;
	struct stat file;
	char path[64];
	int fd, err;

	snprintf(path, sizeof(path), "/proc/%d/fd/%d", (int) peer->pid, (int) offer->heap_fd);
	if (stat(path, &file))
		return errno;
	if (!is_heap(peer, offer, &file))
		return ESTALE;
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0)
		return errno;
	coll_view_close(peer);
	errno = ESTALE;
	if (!fstat(fd, &file) && is_heap(peer, offer, &file))
		heap = mmap(NULL, file.st_size, PROT_READ, MAP_SHARED, fd, 0);
	err = errno;
	close(fd);
	if (heap == MAP_FAILED)
		return err;
	/* A core dump would fill in every gap. */
	madvise(heap, file.st_size, MADV_DONTDUMP);
	peer->heap = heap;
	peer->heap_size = file.st_size;
	return 0;
}

static bool is_mapped(const struct coll_shm_peer *peer, const struct coll_offer *offer, size_t len)
{
	return len <= peer->heap_size && offer->address <= peer->heap_size - len;
}

int coll_shm_view(struct coll_peer *base, const struct coll_offer *offer, size_t len,
		  const char **data)
{
	struct coll_shm_peer *peer = coll_shm_peer_of(base);
	int err = 0;

	if (base->gone ||
	    (!peer->pid &&
	     !coll_lock_is_held(peer->segment->fd, peer - peer->segment->peers, &peer->pid)))
		return -FI_ECONNRESET;
	if (!is_mapped(peer, offer, len))
		err = map_heap(peer, offer) ?: is_mapped(peer, offer, len) ? 0 : ERANGE;
	if (err) {
		COLL_WARN(FI_LOG_EP_DATA,
			  "the buffers of process %d will be copied: cannot map them: %s",
			  (int) peer->pid, strerror(err));
		return -FI_EOPNOTSUPP;
	}
	*data = peer->heap + offer->address;
	return 0;
}
