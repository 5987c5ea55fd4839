/* SPDX-License-Identifier: BSD-2-Clause */
/* Inspects this process through /proc, and restricts it with seccomp and limits. */
#include <dirent.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "fixture_node.h"
#include "fixture_process.h"

#define SEGMENT_NAME "memfd:ofi_coll ("
#define NOBODY 65534

void use_one_node(void)
{
	setting("SHM", "1");
	setting_nodes("a");
}

void run_small_and_large(struct group *group)
{
	call_run_each(group, 3);
	call_run_each(group, NODE_LARGE_COUNT);
}

static void visit_descriptors(void (*visit)(int fd, const char *target, void *total), void *total)
{
	DIR *listing = opendir("/proc/self/fd");
	const struct dirent *entry;

	CHECK(listing);
	while ((entry = readdir(listing))) {
		char target[PATH_MAX] = "";

		if (readlinkat(dirfd(listing), entry->d_name, target, sizeof(target) - 1) > 0)
			visit((int) strtol(entry->d_name, NULL, 10), target, total);
	}
	closedir(listing);
}

static void add_segment(int fd, const char *target, void *total)
{
	struct segments *segments = total;
	struct stat status;

	if (!strstr(target, SEGMENT_NAME))
		return;
	CHECK_OK(fstat(fd, &status));
	segments->size += status.st_size;
	segments->touched += status.st_blocks * S_BLKSIZE;
	segments->identity += mix(0, status.st_ino);
}

struct segments segments_now(void)
{
	struct segments segments = { .mapped = count_lines("/proc/self/maps", SEGMENT_NAME) };

	visit_descriptors(add_segment, &segments);
	return segments;
}

size_t segment_bytes_touched_here(void)
{
	FILE *file = fopen("/proc/self/smaps", "re");
	bool in_segment = false;
	char line[PATH_MAX];
	size_t total = 0;

	CHECK(file);
	while (fgets(line, sizeof(line), file)) {
		in_segment |= strstr(line, SEGMENT_NAME) != NULL;
		if (in_segment && !strncmp(line, "Rss:", strlen("Rss:"))) {
			total += strtoul(line + strlen("Rss:"), NULL, 10) * KIB;
			in_segment = false;
		}
	}
	fclose(file);
	return total;
}

static int socket_option(int fd, int name)
{
	int value = 0;

	getsockopt(fd, SOL_SOCKET, name, &value, &(socklen_t){ sizeof(value) });
	return value;
}

static void add_listener(int fd, const char *target, void *total)
{
	*(size_t *) total +=
		socket_option(fd, SO_PROTOCOL) == IPPROTO_TCP && socket_option(fd, SO_ACCEPTCONN);
}

size_t tcp_listeners(void)
{
	size_t count = 0;

	visit_descriptors(add_listener, &count);
	return count;
}

/* The call meets `action` if the bits of its argument that are in `mask` equal `value`. */
static void intercept(int call, int argument, uint32_t mask, uint32_t value, uint32_t action)
{
	struct sock_filter program[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 4),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
			 offsetof(struct seccomp_data, args) + argument * sizeof(uint64_t)),
		BPF_STMT(BPF_ALU | BPF_AND | BPF_K, mask),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, action),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { COUNT_OF(program), program };

	CHECK_OK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	CHECK_OK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
}

void refuse_memfd(void)
{
	intercept(SYS_memfd_create, 0, 0, 0, SECCOMP_RET_ERRNO | EPERM);
}

void refuse_shared_mappings(void)
{
	intercept(SYS_mmap, 3, MAP_SHARED, MAP_SHARED, SECCOMP_RET_ERRNO | EACCES);
}

void refuse_local_sockets(void)
{
	intercept(SYS_socket, 0, UINT32_MAX, AF_UNIX, SECCOMP_RET_ERRNO | EACCES);
}

void refuse_process_vm_readv(void)
{
	char byte = 0;
	struct iovec iov = { &byte, 1 };

	intercept(SYS_process_vm_readv, 0, 0, 0, SECCOMP_RET_ERRNO | EPERM);
	CHECK(process_vm_readv(getpid(), &iov, 1, &iov, 1, 0) < 0 && errno == EPERM);
}

/* Less than any segment, but room for what the test itself writes. */
void limit_file_size(void)
{
	CHECK_OK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 8 * MIB, 8 * MIB }));
}

void trap_call(int call)
{
	intercept(call, 0, 0, 0, SECCOMP_RET_TRAP);
}

bool become_nobody(void)
{
	if (geteuid() || setgid(NOBODY) || setuid(NOBODY))
		return false;
	/* A change of user clears both, and a leak checker needs the first. */
	CHECK_OK(prctl(PR_SET_DUMPABLE, 1));
	CHECK_OK(prctl(PR_SET_PDEATHSIG, SIGKILL));
	return true;
}
