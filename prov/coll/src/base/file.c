/* SPDX-License-Identifier: BSD-2-Clause */
/* The kernel's one-line files, the limit on files, and memfds. */
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

bool coll_file_read_line(const char *path, char *line, int size)
{
	FILE *file = fopen(path, "re");
	bool has_line = file && fgets(line, size, file);

	if (file)
		fclose(file);
	return has_line;
}

size_t coll_file_size_limit(void)
{
	struct rlimit limit;

	return getrlimit(RLIMIT_FSIZE, &limit) ? SIZE_MAX : limit.rlim_cur;
}

int coll_memfd_create(const char *name, size_t size)
{
	int fd, ret;

	if (size > coll_file_size_limit())
		return -EFBIG;
	fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (fd < 0)
		return -errno;
	if (!ftruncate(fd, (off_t) size) && !fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK))
		return fd;
	ret = -errno;
	close(fd);
	return ret;
}
