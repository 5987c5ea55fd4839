/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Segments and sockets. Each member of a pair connects to the other and passes its memfd. The
 * socket that it made then wakes the peer, and its end tells of the peer's.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "link/shm/internal.h"

#define SOCKET_TYPE (SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC)
#define EVENT_BATCH 32

struct stranger {
	struct coll_list entry;
	int socket;
};

/* Stands in for the area of a peer that has gone, so that reading a ring needs no check for that.
 */
static struct coll_area empty_area;

/* A hello with room for one descriptor. */
struct envelope {
	struct coll_hello hello;
	struct iovec iov;
	struct msghdr msg;
	alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

static void envelope_init(struct envelope *envelope)
{
	*envelope = (struct envelope){
		.iov = { &envelope->hello, sizeof(envelope->hello) },
		.msg = { .msg_iov = &envelope->iov,
			 .msg_iovlen = 1,
			 .msg_control = envelope->control,
			 .msg_controllen = sizeof(envelope->control) },
	};
}

static int failed(const char *what)
{
	int err = errno;

	COLL_INFO(FI_LOG_EP_CTRL, "shared memory: cannot %s: %s", what, strerror(err));
	return -err;
}

static void close_fd(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

/* A child of fork may share the socket, so closing it would not take it out of the set. */
static void close_watched(struct coll_shm *link, int *fd)
{
	if (*fd >= 0)
		epoll_ctl(link->base.wait_fd, EPOLL_CTL_DEL, *fd, NULL);
	close_fd(fd);
}

static int watch(struct coll_shm *link, int fd, struct coll_shm_peer *peer)
{
	struct epoll_event event = { .events = EPOLLIN | EPOLLRDHUP, .data.ptr = peer };

	return epoll_ctl(link->base.wait_fd, EPOLL_CTL_ADD, fd, &event);
}

static socklen_t name_socket(struct sockaddr_un *name, uint64_t id)
{
	*name = (struct sockaddr_un){ .sun_family = AF_UNIX };
	return offsetof(struct sockaddr_un, sun_path) + 1 +
	       snprintf(name->sun_path + 1, sizeof(name->sun_path) - 1, COLL_NAME ".%016llx",
			(unsigned long long) id);
}

/*
 * Areas may be smaller than a page, so these map from the page that holds one. A peer's segment is
 * writable too, though only its owner writes it: Zen 4 moves lines of a read-only page a third
 * slower.
 */
static void *map(int fd, uint64_t offset, size_t size)
{
	size_t slack = offset % getpagesize();
	char *at = mmap(NULL, slack + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd,
			(off_t) (offset - slack));

	return at == MAP_FAILED ? NULL : at + slack;
}

static void unmap(const void *at, size_t size)
{
	size_t slack = (uintptr_t) at % getpagesize();

	if (at && at != &empty_area)
		munmap((char *) at - slack, slack + size);
}

int coll_shm_create(struct coll_shm *link)
{
	struct sockaddr_un name;

	link->listener = link->base.wait_fd = -1;
	link->size = COLL_COMMON_SIZE;
	link->memfd = memfd_create(COLL_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (link->memfd < 0 || ftruncate(link->memfd, (off_t) link->size) ||
	    fcntl(link->memfd, F_ADD_SEALS, F_SEAL_SHRINK))
		return failed("create a segment");
	link->common = map(link->memfd, 0, COLL_COMMON_SIZE);
	if (!link->common)
		return failed("map a segment");
	if (getrandom(&link->id, sizeof(link->id), 0) != sizeof(link->id))
		return failed("draw an identity");
	link->id |= 1;
	link->base.wait_fd = epoll_create1(EPOLL_CLOEXEC);
	link->listener = socket(AF_UNIX, SOCKET_TYPE, 0);
	if (link->base.wait_fd < 0 || link->listener < 0 ||
	    bind(link->listener, (struct sockaddr *) &name, name_socket(&name, link->id)) ||
	    listen(link->listener, SOMAXCONN))
		return failed("listen on a socket");
	return 0;
}

void coll_shm_destroy(struct coll_shm *link)
{
	coll_list_foreach_safe (&link->peers, struct coll_shm_peer, peer, entry) {
		close_fd(&peer->out_socket);
		close_fd(&peer->in_socket);
		unmap(peer->out, COLL_AREA_SIZE);
		unmap(peer->in, COLL_AREA_SIZE);
		unmap(peer->common, COLL_COMMON_SIZE);
		unmap(peer->tickets, COLL_TICKETS_SIZE);
		free(peer);
	}
	coll_list_foreach_safe (&link->strangers, struct stranger, stranger, entry) {
		close(stranger->socket);
		free(stranger);
	}
	unmap(link->common, COLL_COMMON_SIZE);
	close_fd(&link->listener);
	close_fd(&link->base.wait_fd);
	close_fd(&link->memfd);
	free(link->live);
}

void coll_shm_release_pool(struct coll_shm_peer *peer)
{
	if (peer->chunks_borrowed)
		return;
	unmap(peer->common, COLL_COMMON_SIZE);
	peer->common = NULL;
}

void coll_shm_drop_peer(struct coll_shm *link, struct coll_shm_peer *peer)
{
	for (uint32_t i = 0; i < link->live_count; i++) {
		if (link->live[i] == peer)
			link->live[i] = link->live[--link->live_count];
	}
	link->next_poll = 0;
	close_watched(link, &peer->out_socket);
	close_watched(link, &peer->in_socket);
	unmap(peer->out, COLL_AREA_SIZE);
	unmap(peer->in, COLL_AREA_SIZE);
	peer->out = NULL;
	peer->in = peer->in ? &empty_area : NULL;
	fallocate(link->memfd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
		  (off_t) peer->area_offset, COLL_AREA_SIZE);
	coll_shm_release_pool(peer);
}

/* A child of fork must not pass for its parent. Without tickets, nothing private is lent. */
static void map_tickets(struct coll_shm_peer *peer)
{
	void *at = mmap(NULL, COLL_TICKETS_SIZE, PROT_READ | PROT_WRITE,
			MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	peer->tickets = at == MAP_FAILED ? NULL : at;
	peer->refuses_cma = !peer->tickets || madvise(at, COLL_TICKETS_SIZE, MADV_WIPEONFORK);
	if (peer->refuses_cma)
		failed("keep tickets for process_vm_readv");
}

static struct coll_shm_peer *find_peer(struct coll_shm *link, uint64_t id)
{
	struct coll_shm_peer *peer;
	struct coll_area *area = NULL;

	coll_list_foreach (&link->peers, struct coll_shm_peer, known, entry) {
		if (known->id == id)
			return known;
	}
	peer = calloc(1, sizeof(*peer));
	if (peer && !ftruncate(link->memfd, (off_t) (link->size + COLL_AREA_SIZE)))
		area = map(link->memfd, link->size, COLL_AREA_SIZE);
	if (!area) {
		failed("map an area for a peer");
		free(peer);
		return NULL;
	}
	peer->base.link = &link->base;
	peer->id = id;
	peer->out = area;
	peer->area_offset = link->size;
	peer->out_socket = peer->in_socket = -1;
	map_tickets(peer);
	coll_list_init(&peer->blocked);
	coll_list_init(&peer->notices);
	coll_list_append(&link->peers, &peer->entry);
	link->size += COLL_AREA_SIZE;
	return peer;
}

static bool is_same_user(int socket, pid_t *pid)
{
	struct ucred credentials;
	socklen_t len = sizeof(credentials);

	if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &credentials, &len))
		return false;
	*pid = credentials.pid;
	errno = EACCES;
	return credentials.uid == geteuid();
}

static int dial(struct coll_shm *link, struct coll_shm_peer *peer)
{
	int fd = socket(AF_UNIX, SOCKET_TYPE, 0), ret;
	struct sockaddr_un name;

	if (fd >= 0 && !connect(fd, (struct sockaddr *) &name, name_socket(&name, peer->id)) &&
	    is_same_user(fd, &peer->pid) && !watch(link, fd, peer)) {
		peer->out_socket = fd;
		return 0;
	}
	ret = failed("connect to a peer");
	close_fd(&fd);
	return ret;
}

static int send_hello(struct coll_shm *link, struct coll_shm_peer *peer)
{
	struct envelope envelope;
	struct cmsghdr *rights = (struct cmsghdr *) envelope.control;

	envelope_init(&envelope);
	envelope.hello = (struct coll_hello){ .id = link->id,
					      .area_offset = peer->area_offset,
					      .tickets = (uintptr_t) peer->tickets,
					      .version = COLL_WIRE_VERSION,
					      .may_sleep = link->may_sleep };
	rights->cmsg_level = SOL_SOCKET;
	rights->cmsg_type = SCM_RIGHTS;
	rights->cmsg_len = CMSG_LEN(sizeof(int));
	memcpy(CMSG_DATA(rights), &link->memfd, sizeof(int));
	if (sendmsg(peer->out_socket, &envelope.msg, MSG_NOSIGNAL) >= 0)
		return 0;
	/* A user may have only so many descriptors in flight. */
	return errno == ETOOMANYREFS ? -FI_EAGAIN : failed("pass a segment");
}

int coll_shm_offer(struct coll_link *base, uint64_t id, struct coll_peer **found)
{
	struct coll_shm *link = coll_shm_of(base);
	struct coll_shm_peer *peer = find_peer(link, id);
	int ret = 0;

	*found = peer ? &peer->base : NULL;
	if (!peer)
		return -FI_ENOMEM;
	if (peer->base.gone)
		return -FI_ECONNRESET;
	if (peer->out_socket < 0)
		ret = dial(link, peer);
	if (!ret && !peer->offered)
		ret = send_hello(link, peer);
	peer->offered = !ret;
	return ret;
}

bool coll_shm_connected(struct coll_peer *base)
{
	return coll_shm_peer_of(base)->offered && coll_shm_peer_of(base)->in;
}

static bool map_peer(struct coll_shm *link, struct coll_shm_peer *peer,
		     const struct coll_hello *hello, int memfd)
{
	void *live = realloc(link->live, (link->live_count + 1) * sizeof(struct coll_shm_peer *));
	struct stat status;

	if (live)
		link->live = live;
	if (!live || fstat(memfd, &status) || hello->area_offset < COLL_COMMON_SIZE ||
	    hello->area_offset % COLL_AREA_SIZE || status.st_size < (off_t) COLL_AREA_SIZE ||
	    hello->area_offset > status.st_size - COLL_AREA_SIZE)
		return false;
	if (!peer->common)
		peer->common = map(memfd, 0, COLL_COMMON_SIZE);
	if (peer->common)
		peer->in = map(memfd, hello->area_offset, COLL_AREA_SIZE);
	if (!peer->in)
		return false;
	peer->their_tickets = hello->tickets;
	peer->may_sleep = hello->may_sleep;
	link->live[link->live_count++] = peer;
	return true;
}

/*
 * Returns false if the hello is yet to come. A socket stays open even if its peer cannot be
 * mapped, since closing it would tell that peer that this member is dead.
 */
static bool greet(struct coll_shm *link, struct stranger *stranger)
{
	struct coll_shm_peer *peer = NULL;
	struct envelope envelope;
	struct cmsghdr *rights;
	int memfd = -1;
	ssize_t len;

	envelope_init(&envelope);
	len = recvmsg(stranger->socket, &envelope.msg, MSG_CMSG_CLOEXEC);
	if (len < 0 && errno == EAGAIN)
		return false;
	rights = len > 0 ? CMSG_FIRSTHDR(&envelope.msg) : NULL;
	if (rights && rights->cmsg_type == SCM_RIGHTS && rights->cmsg_len >= CMSG_LEN(sizeof(int)))
		memcpy(&memfd, CMSG_DATA(rights), sizeof(int));
	if (len == sizeof(envelope.hello) && envelope.hello.version == COLL_WIRE_VERSION)
		peer = find_peer(link, envelope.hello.id);
	if (peer && peer->in_socket < 0 && !peer->base.gone) {
		peer->in_socket = stranger->socket;
		stranger->socket = -1;
		if (memfd < 0 || watch(link, peer->in_socket, peer) ||
		    !map_peer(link, peer, &envelope.hello, memfd))
			failed("map a peer's segment");
	}
	close_fd(&memfd);
	return len <= 0 || stranger->socket < 0;
}

void coll_shm_accept(struct coll_link *base)
{
	struct coll_shm *link = coll_shm_of(base);
	struct stranger *newcomer;
	pid_t pid;

	while ((newcomer = malloc(sizeof(*newcomer)))) {
		newcomer->socket =
			accept4(link->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
		if (newcomer->socket < 0 || !is_same_user(newcomer->socket, &pid)) {
			close_fd(&newcomer->socket);
			free(newcomer);
			break;
		}
		coll_list_append(&link->strangers, &newcomer->entry);
	}
	coll_list_foreach_safe (&link->strangers, struct stranger, stranger, entry) {
		if (greet(link, stranger)) {
			coll_list_remove(&stranger->entry);
			close_fd(&stranger->socket);
			free(stranger);
		}
	}
}

void coll_shm_wake(struct coll_shm_peer *peer, bool for_room)
{
	const struct coll_shm_head *head = (const struct coll_shm_head *) peer->common;
	uint32_t sleep;

	/* Pairs with the fence of the peer as it arms. */
	atomic_thread_fence(memory_order_seq_cst);
	sleep = atomic_load_explicit(&head->sleep, memory_order_relaxed);
	if (sleep == peer->last_woken || (for_room && !(sleep & COLL_WANTS_ROOM)))
		return;
	peer->last_woken = sleep;
	send(peer->out_socket, "", 1, MSG_NOSIGNAL);
}

/* Silences the doorbells, and buries the peers that have gone. Returns whether it did either. */
bool coll_shm_watch(struct coll_shm *link)
{
	struct epoll_event events[EVENT_BATCH];
	int count = epoll_wait(link->base.wait_fd, events, EVENT_BATCH, 0);
	char bell;

	for (int i = 0; i < count; i++) {
		struct coll_shm_peer *peer = events[i].data.ptr;

		if (peer->base.gone)
			continue;
		if (events[i].events & (EPOLLHUP | EPOLLRDHUP | EPOLLERR))
			coll_shm_bury(link, peer);
		else
			while (recv(peer->in_socket, &bell, 1, 0) > 0)
				continue;
	}
	return count > 0;
}
