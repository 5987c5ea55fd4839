/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Closing any descriptor of a file drops all of the process's locks on it. Two endpoints of one
 * process may share a segment, so its descriptors stay open until the last is done with.
 */
#include "transport/shm/lock.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/list.h"

struct descriptor {
	struct coll_list entry;
	int fd;
	ino_t file;
	bool in_use;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct coll_list descriptors = { &descriptors, &descriptors };

static bool is_in_use(ino_t file)
{
	coll_list_foreach (&descriptors, struct descriptor, descriptor, entry) {
		if (descriptor->file == file && descriptor->in_use)
			return true;
	}
	return false;
}

int coll_lock_register(int fd)
{
	struct descriptor *descriptor = malloc(sizeof(*descriptor));
	struct stat status = { 0 };

	fstat(fd, &status);
	pthread_mutex_lock(&mutex);
	if (descriptor) {
		*descriptor =
			(struct descriptor){ .fd = fd, .file = status.st_ino, .in_use = true };
		coll_list_append(&descriptors, &descriptor->entry);
	} else if (!is_in_use(status.st_ino)) {
		close(fd);
	}
	pthread_mutex_unlock(&mutex);
	return descriptor ? 0 : -FI_ENOMEM;
}

static void close_all(ino_t file)
{
	coll_list_foreach_safe (&descriptors, struct descriptor, descriptor, entry) {
		if (descriptor->file == file) {
			close(descriptor->fd);
			coll_list_remove(&descriptor->entry);
			free(descriptor);
		}
	}
}

void coll_lock_close(int fd)
{
	ino_t file = 0;

	pthread_mutex_lock(&mutex);
	coll_list_foreach (&descriptors, struct descriptor, descriptor, entry) {
		if (descriptor->fd == fd) {
			descriptor->in_use = false;
			file = descriptor->file;
		}
	}
	if (!is_in_use(file))
		close_all(file);
	pthread_mutex_unlock(&mutex);
}

static struct flock byte_at(uint32_t index)
{
	return (struct flock){ .l_type = F_WRLCK, .l_start = index, .l_len = 1 };
}

int coll_lock_take(int fd, uint32_t index)
{
	struct flock lock = byte_at(index);

	return fcntl(fd, F_SETLK, &lock) ? -errno : 0;
}

/* Unlike F_GETLK, this query also sees the locks of its own process. */
bool coll_lock_is_held(int fd, uint32_t index, pid_t *pid)
{
	struct flock lock = byte_at(index);

	fcntl(fd, F_OFD_GETLK, &lock);
	*pid = MAX(lock.l_pid, 0);
	return lock.l_type != F_UNLCK;
}
