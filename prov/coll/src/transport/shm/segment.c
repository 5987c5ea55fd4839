/* SPDX-License-Identifier: BSD-2-Clause */
/* A segment is a memfd, so it has no name, and its memory ends with its last member. */
#include "transport/shm/segment.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/random.h>

#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "transport/shm/lock.h"
#include "transport/shm/socket.h"
#include "transport/shm/view.h"

/* So that a program that joins and closes, over and over, pays for its segments only once. */
#define UNUSED_KEPT 4

static void *failed(struct coll_shm *shm, const char *what, int err)
{
	shm->base.shortage = coll_is_shortage(err) ? err : shm->base.shortage;
	COLL_WARN(FI_LOG_EP_CTRL, "shared memory is not used: cannot %s: %s", what, strerror(-err));
	return NULL;
}

static struct coll_shm_entry *entries_of(char *base)
{
	return (struct coll_shm_entry *) (base + sizeof(struct coll_segment_head));
}

/* For entries too, which start with their id. */
static int by_id(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *) left, b = *(const uint64_t *) right;

	return (a > b) - (a < b);
}

static struct coll_shm_peer *find_member(struct coll_segment *segment, uint64_t id)
{
	struct coll_shm_entry *entries = entries_of(segment->base);
	struct coll_shm_entry *entry =
		bsearch(&id, entries, segment->geometry.members, sizeof(*entries), by_id);

	return entry ? &segment->peers[entry - entries] : NULL;
}

static struct coll_channel *channel_of(const struct coll_segment *segment, size_t from, size_t to)
{
	const struct coll_geometry *geometry = &segment->geometry;

	return (struct coll_channel *) (segment->base + geometry->channels_at +
					(to * geometry->members + from) * geometry->channel_size);
}

static void init_peer(struct coll_segment *segment, uint32_t index)
{
	struct coll_shm_peer *peer = &segment->peers[index];

	coll_peer_init(&peer->base, &segment->shm->base);
	peer->base.gone = index == segment->own_index;
	peer->base.connected = true;
	peer->base.views = true;
	peer->base.pulls = segment->shm->private_id;
	peer->in = channel_of(segment, index, segment->own_index);
	peer->out = channel_of(segment, segment->own_index, index);
	peer->records = segment->geometry.records;
	peer->buffer_size = segment->geometry.buffer_size;
	peer->needs_doorbell = true;
	peer->segment = segment;
	peer->entry = &entries_of(segment->base)[index];
	peer->pool = segment->base + segment->geometry.pools_at + index * COLL_POOL_SIZE;
	coll_list_init(&peer->blocked);
	coll_list_init(&peer->notices);
	coll_list_init(&peer->reader);
}

static void destroy(struct coll_segment *segment)
{
	if (segment->base)
		munmap(segment->base, segment->geometry.size);
	coll_lock_close(segment->fd);
	free(segment);
}

/* Takes the descriptor, even if it fails. */
static struct coll_segment *map(struct coll_shm *shm, int fd, uint64_t id, uint32_t members)
{
	struct coll_segment *segment =
		calloc(1, sizeof(*segment) + members * sizeof(*segment->peers));
	void *base;

	if (!segment) {
		coll_lock_close(fd);
		return failed(shm, "keep a segment's peers", -FI_ENOMEM);
	}
	segment->shm = shm;
	segment->id = id;
	segment->fd = fd;
	segment->geometry = coll_geometry_of(members);
	base = mmap(NULL, segment->geometry.size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (base == MAP_FAILED) {
		/* After mlockall, the limit on locked memory shows so. */
		failed(shm, "map a segment", errno == EAGAIN ? -COLL_ENOLOCK : -errno);
		destroy(segment);
		return NULL;
	}
	/* A core dump would fill in every page that was never used. */
	madvise(base, segment->geometry.size, MADV_DONTDUMP);
	segment->base = base;
	return segment;
}

static struct coll_segment *attach(struct coll_segment *segment)
{
	struct coll_shm *shm = segment->shm;
	struct coll_shm_peer *own = find_member(segment, shm->id);
	int ret = own ? coll_lock_take(segment->fd, own - segment->peers) : -FI_EINVAL;

	if (ret) {
		destroy(segment);
		return failed(shm, "lock a segment", ret);
	}
	segment->own_index = own - segment->peers;
	for (uint32_t i = 0; i < segment->geometry.members; i++)
		init_peer(segment, i);
	segment->pool = (char *) own->pool;
	coll_list_init(&segment->readers);
	own->entry->id_address = (uintptr_t) shm->private_id;
	own->entry->sleep = shm->may_sleep ? 2 * COLL_WANTS_ROOM : 0;
	own->entry->presence = COLL_PRESENT;
	coll_list_append(&shm->segments, &segment->entry);
	return segment;
}

struct coll_segment *coll_segment_create(struct coll_transport *transport, const uint64_t *members,
					 uint32_t count)
{
	struct coll_segment_head head = { .version = COLL_WIRE_VERSION, .members = count };
	struct coll_segment *segment;
	struct coll_shm *shm = coll_shm_of(transport);
	int fd = -FI_E2BIG;

	transport->shortage = 0;
	if (getrandom(&head.id, sizeof(head.id), 0) != sizeof(head.id))
		return failed(shm, "draw an identity", -errno);
	head.id |= 1;
	if (count <= COLL_MAX_SEGMENT_MEMBERS)
		fd = coll_memfd_create(COLL_NAME, coll_geometry_of(count).size);
	if (fd < 0 || coll_lock_register(fd))
		return failed(shm, "create a segment", fd < 0 ? fd : -FI_ENOMEM);
	segment = map(shm, fd, head.id, count);
	if (!segment)
		return NULL;
	memcpy(segment->base, &head, sizeof(head));
	for (uint32_t i = 0; i < count; i++)
		entries_of(segment->base)[i].id = members[i];
	qsort(entries_of(segment->base), count, sizeof(struct coll_shm_entry), by_id);
	segment = attach(segment);
	if (segment)
		coll_segment_hold(segment);
	return segment;
}

bool coll_segment_offer(struct coll_segment *segment)
{
	for (; segment->offered < segment->geometry.members; segment->offered++) {
		uint64_t member = segment->peers[segment->offered].entry->id;
		int ret = member == segment->shm->id ? 0 : coll_socket_send_fd(member, segment->fd);

		if (ret == -FI_EAGAIN)
			return false;
		if (ret)
			failed(segment->shm, "pass a segment to a member", ret);
	}
	return true;
}

static struct coll_segment *accept_file(struct coll_shm *shm, int fd)
{
	struct coll_segment_head head;
	struct coll_segment *segment;
	struct stat status;

	shm->base.shortage = 0;
	if (fd < 0 || coll_lock_register(fd))
		return failed(shm, "receive a segment", fd < 0 ? fd : -FI_ENOMEM);
	if (pread(fd, &head, sizeof(head), 0) != sizeof(head) ||
	    head.version != COLL_WIRE_VERSION || head.members > COLL_MAX_SEGMENT_MEMBERS ||
	    fstat(fd, &status) || (size_t) status.st_size != coll_geometry_of(head.members).size) {
		coll_lock_close(fd);
		return failed(shm, "read a segment", -FI_EINVAL);
	}
	segment = map(shm, fd, head.id, head.members);
	return segment ? attach(segment) : NULL;
}

bool coll_segments_accept(struct coll_transport *transport)
{
	struct coll_shm *shm = coll_shm_of(transport);
	int fd = 0;

	while (fd >= 0 && (fd = coll_socket_receive_fd(shm)) != -FI_EAGAIN)
		shm->cannot_attach = !accept_file(shm, fd) && !transport->shortage;
	return !shm->cannot_attach;
}

void coll_segment_hold(struct coll_segment *segment)
{
	segment->refs++;
}

void coll_segment_release(struct coll_segment *segment)
{
	segment->refs--;
	coll_list_remove(&segment->entry);
	coll_list_append(&segment->shm->segments, &segment->entry);
}

static bool has_all(struct coll_segment *segment, const uint64_t *members, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++) {
		struct coll_shm_peer *peer = find_member(segment, members[i]);

		if (!peer || peer->entry->presence > COLL_PRESENT)
			return false;
	}
	return true;
}

/* The smallest has the largest channels. Members that hold the same ones pick alike. */
struct coll_segment *coll_segment_find(struct coll_transport *shm, const uint64_t *members,
				       uint32_t count)
{
	struct coll_segment *best = NULL;

	coll_list_foreach (&coll_shm_of(shm)->segments, struct coll_segment, segment, entry) {
		if (best && (segment->geometry.members == best->geometry.members
				     ? segment->id > best->id
				     : segment->geometry.members > best->geometry.members))
			continue;
		if (has_all(segment, members, count))
			best = segment;
	}
	if (best)
		coll_segment_hold(best);
	return best;
}

struct coll_segment *coll_segment_get(struct coll_transport *shm, uint64_t id)
{
	coll_list_foreach (&coll_shm_of(shm)->segments, struct coll_segment, segment, entry) {
		if (segment->id == id) {
			coll_segment_hold(segment);
			return segment;
		}
	}
	return NULL;
}

static void detach(struct coll_segment *segment, enum coll_presence presence)
{
	for (uint32_t i = 0; i < segment->geometry.members; i++) {
		coll_list_remove(&segment->peers[i].base.awaited);
		coll_view_close(&segment->peers[i]);
	}
	/* A child of fork that cleans up as it exits does not speak for its parent. */
	if (getpid() == segment->shm->pid)
		coll_segment_own_entry(segment)->presence = presence;
	coll_list_remove(&segment->entry);
	destroy(segment);
}

static bool has_backlog(const struct coll_segment *segment)
{
	for (uint32_t i = 0; i < segment->geometry.members; i++) {
		if (segment->peers[i].backlog)
			return true;
	}
	return false;
}

static bool is_deserted(const struct coll_segment *segment)
{
	for (uint32_t i = 0; i < segment->geometry.members; i++) {
		if (i != segment->own_index && segment->peers[i].entry->presence <= COLL_PRESENT)
			return false;
	}
	return true;
}

void coll_segments_trim(struct coll_transport *shm)
{
	struct coll_list *segments = &coll_shm_of(shm)->segments;
	size_t unused = 0;

	coll_list_foreach (segments, struct coll_segment, segment, entry)
		unused += !segment->refs;
	coll_list_foreach_safe (segments, struct coll_segment, segment, entry) {
		if (!segment->refs && (unused > UNUSED_KEPT || is_deserted(segment)) &&
		    !has_backlog(segment)) {
			detach(segment, COLL_DETACHED);
			unused--;
		}
	}
}

void coll_segments_close(struct coll_transport *shm)
{
	coll_list_foreach_safe (&coll_shm_of(shm)->segments, struct coll_segment, segment, entry)
		detach(segment, COLL_ENDED);
}

uint64_t coll_segment_id(const struct coll_segment *segment)
{
	return segment->id;
}

struct coll_peer *coll_segment_peer(struct coll_segment *segment, uint64_t member)
{
	struct coll_shm_peer *peer = find_member(segment, member);

	return peer ? &peer->base : NULL;
}
