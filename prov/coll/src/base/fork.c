/* SPDX-License-Identifier: BSD-2-Clause */
/* A handler of fork replaces them in the child, and exec closes them. */
#include "base/fork.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct coll_list guards = { &guards, &guards };

static void lock(void)
{
	pthread_mutex_lock(&mutex);
}

static void unlock(void)
{
	pthread_mutex_unlock(&mutex);
}

/* The numbers stay taken, since the child may yet close its copy of an endpoint. */
static void drop_in_child(void)
{
	coll_list_foreach (&guards, struct coll_fork_guard, guard, entry) {
		int filler = eventfd(0, EFD_CLOEXEC);

		if (filler < 0 || dup3(filler, guard->fd, O_CLOEXEC) < 0)
			close(guard->fd);
		if (filler >= 0)
			close(filler);
	}
	unlock();
}

static void watch_forks(void)
{
	pthread_atfork(lock, unlock, drop_in_child);
}

void coll_fork_guard(struct coll_fork_guard *guard, int fd)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, watch_forks);
	fcntl(fd, F_SETFD, FD_CLOEXEC);
	guard->fd = fd;
	lock();
	coll_list_append(&guards, &guard->entry);
	unlock();
}

void coll_fork_unguard(struct coll_fork_guard *guard)
{
	if (!coll_fork_is_guarding(guard))
		return;
	lock();
	coll_list_remove(&guard->entry);
	unlock();
	*guard = (struct coll_fork_guard){ 0 };
}
