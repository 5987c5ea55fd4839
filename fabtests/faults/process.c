/* SPDX-License-Identifier: BSD-2-Clause */
/* Kills, stops and inspects the processes of a test's own job. */
#include <dirent.h>
#include <netinet/in.h>
#include <stdio.h>
#include <sys/socket.h>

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
