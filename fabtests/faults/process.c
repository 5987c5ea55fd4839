/* SPDX-License-Identifier: BSD-2-Clause */
/* Kills, stops and inspects the processes of a test's own job. */
#include <dirent.h>
#include <malloc.h>
#include <netinet/in.h>
#include <poll.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "trouble.h"

/* The letter that ps would show, or X once the process is gone. */
static char state_of(int rank)
{
	char path[64], state = 'X';
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/stat", launch_pid(job.launch, rank));
	file = fopen(path, "re");
	if (!file)
		return 'X';
	if (fscanf(file, "%*s (%*[^)]) %c", &state) != 1)
		state = 'X';
	fclose(file);
	return state;
}

static void strike(int victim, int signal)
{
	if (job.rank == victim)
		raise(signal);
	else
		while (state_of(victim) != (signal == SIGKILL ? 'X' : 'T'))
			sleep_ms(1);
}

void lose(int victim, int signal)
{
	job_barrier(NULL);
	if (job.rank == victim)
		launch_expect_loss(job.launch, victim);
	strike(victim, signal);
	CHECK(job.rank != victim);
}

void pause_rank(int victim)
{
	job_barrier(NULL);
	strike(victim, SIGSTOP);
}

void resume_rank(int victim)
{
	CHECK_OK(kill(launch_pid(job.launch, victim), SIGCONT));
}

void fork_helper(bool execs)
{
	struct pollfd launcher = { (int) syscall(SYS_pidfd_open, getppid(), 0), POLLIN, 0 };
	char command[64];

	CHECK(launcher.fd >= 0);
	snprintf(command, sizeof(command), "tail -s 0.1 --pid=%d -f /dev/null &", getppid());
	if (execs) {
		CHECK_OK(system(command));
	} else if (!fork()) {
		poll(&launcher, 1, -1);
		_exit(0);
	}
	close(launcher.fd);
}

/* Shared by a rank's two lives. */
static char (*first_names)[WORLD_NAME_SIZE];

bool is_second_life(void)
{
	int status;
	pid_t child;

	first_names = mmap(NULL, MAX_RANKS * sizeof(*first_names), PROT_READ | PROT_WRITE,
			   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	CHECK(first_names != MAP_FAILED);
	child = fork();
	if (!child) {
		CHECK_OK(prctl(PR_SET_PDEATHSIG, SIGKILL));
		return false;
	}
	CHECK_EQ(waitpid(child, &status, 0), child);
	CHECK(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
	return true;
}

/* The port is below those that the kernel hands out, so that nothing takes it between the lives. */
static struct fi_info *hints_for_own_port(void)
{
	struct fi_info *hints = endpoint_hints(FI_COLLECTIVE);
	struct sockaddr_in *own = must_alloc(sizeof(*own));

	*own = (struct sockaddr_in){ .sin_family = AF_INET,
				     .sin_port = htons(10000 +
						       launch_pid(job.launch, job.rank) % 20000),
				     .sin_addr = { htonl(INADDR_LOOPBACK) } };
	hints->addr_format = FI_SOCKADDR_IN;
	hints->src_addr = own;
	hints->src_addrlen = sizeof(*own);
	return hints;
}

struct world *open_first_life(const struct world_options *options)
{
	struct world *world = endpoint_open(hints_for_own_port(), options);

	memcpy(first_names, world->names, job.size * sizeof(*first_names));
	return world;
}

static int give_first_names(struct launch *launch, const void *mine, size_t length, void *all)
{
	if (length)
		memcpy(all, first_names, launch->size * length);
	return 0;
}

struct world *open_second_life(const struct world_options *options)
{
	struct launch *launch = job.launch, alone = *launch;
	struct fi_info *hints = hints_for_own_port();
	struct world *world;

	alone.allgather = give_first_names;
	job.launch = &alone;
	world = endpoint_open(hints, options);
	world->launch = job.launch = launch;
	CHECK_OK(munmap(first_names, MAX_RANKS * sizeof(*first_names)));
	return world;
}

/* NOLINTNEXTLINE(bugprone-reserved-identifier): GCC has no header for it */
__attribute__((weak)) size_t __sanitizer_get_current_allocated_bytes(void);

size_t heap_in_use(void)
{
	struct mallinfo2 heap = mallinfo2();

	return __sanitizer_get_current_allocated_bytes ? __sanitizer_get_current_allocated_bytes()
						       : heap.uordblks + heap.hblkhd;
}

size_t all_descriptors(void)
{
	return count_entries("/proc/self/fd", "*");
}

/* libfabric 1.17's tcp loses the socket of a peer that stops in connecting; ofi_coll has none. */
static size_t count_descriptors(void)
{
	DIR *listing = opendir("/proc/self/fd");
	const struct dirent *entry;
	size_t count = 0;

	CHECK(listing);
	while ((entry = readdir(listing))) {
		int protocol = 0;

		if (*entry->d_name == '.')
			continue;
		getsockopt(strtol(entry->d_name, NULL, 10), SOL_SOCKET, SO_PROTOCOL, &protocol,
			   &(socklen_t){ sizeof(protocol) });
		count += protocol != IPPROTO_TCP;
	}
	closedir(listing);
	return count;
}

/* The permissions of a shared mapping end in "s". */
struct holdings holdings_now(void)
{
	return (struct holdings){ count_descriptors(), count_lines("/proc/self/maps", "-s ") };
}

void check_holdings(struct holdings before)
{
	struct holdings after = holdings_now();

	CHECK_EQ(after.descriptors, before.descriptors);
	CHECK_EQ(after.shared_mappings, before.shared_mappings);
}
