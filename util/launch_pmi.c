/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Makes this process a rank of a job of MPICH's launcher. That has no library to link: it speaks
 * version 1 of PMI on a socket, with a line for each request and each answer.
 */
#include <err.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "launch_backend.h"

/* In hexadecimal, this fits any server's value. */
#define PIECE 120

struct job {
	FILE *server;
	char answer[2048], space[257];
	unsigned long round;
};

static __attribute__((format(printf, 2, 3))) bool ask(struct job *job, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vdprintf(fileno(job->server), format, arguments);
	va_end(arguments);
	return fgets(job->answer, sizeof(job->answer), job->server) &&
	       (!strstr(job->answer, " rc=") || strstr(job->answer, " rc=0"));
}

static bool put(struct launch *launch, size_t at, const unsigned char *bytes, size_t length)
{
	struct job *job = launch->state;
	char text[2 * PIECE + 1];

	for (size_t i = 0; i < length; i++)
		snprintf(text + 2 * i, 3, "%02x", bytes[i]);
	return ask(job, "cmd=put kvsname=%s key=coll-%lu-%d-%zu value=%s\n", job->space, job->round,
		   launch->rank, at, text);
}

static bool get(struct job *job, int rank, size_t at, unsigned char *bytes, size_t length)
{
	const char *text = ask(job, "cmd=get kvsname=%s key=coll-%lu-%d-%zu\n", job->space,
			       job->round, rank, at)
				   ? strstr(job->answer, " value=")
				   : NULL;

	if (!text || strlen(text += strlen(" value=")) < 2 * length)
		return false;
	for (size_t i = 0; i < length; i++)
		bytes[i] = strtoul((char[]){ text[2 * i], text[2 * i + 1], 0 }, NULL, 16);
	return true;
}

static int pmi_allgather(struct launch *launch, const void *mine, size_t length, void *all)
{
	struct job *job = launch->state;
	bool works = true;

	job->round++;
	for (size_t at = 0; works && at < length; at += PIECE)
		works = put(launch, at, (const unsigned char *) mine + at, MIN(PIECE, length - at));
	works = works && ask(job, "cmd=barrier_in\n");
	for (int rank = 0; rank < launch->size; rank++) {
		for (size_t at = 0; works && at < length; at += PIECE)
			works = get(job, rank, at, (unsigned char *) all + rank * length + at,
				    MIN(PIECE, length - at));
	}
	if (!works)
		warnx("rank %d: an exchange through PMI failed", launch->rank);
	return works ? 0 : -EIO;
}

static int number_in(const char *variable)
{
	const char *value = getenv(variable);

	return value ? (int) strtol(value, NULL, 10) : -1;
}

/* The launcher ends the job when a rank exits without having finalized. */
int launch_pmi_run(launch_rank_fn rank_main, void *context)
{
	struct job job = { .server = fdopen(number_in("PMI_FD"), "r") };
	struct launch launch = { number_in("PMI_RANK"), number_in("PMI_SIZE"),
				 .allgather = pmi_allgather, .state = &job };
	bool failed =
		!job.server || launch.rank < 0 || launch.rank >= launch.size ||
		!ask(&job, "cmd=init pmi_version=1 pmi_subversion=1\n") ||
		!ask(&job, "cmd=get_my_kvsname\n") ||
		sscanf(strstr(job.answer, " kvsname=") ?: "", " kvsname=%256s", job.space) != 1;

	if (failed)
		warnx("cannot reach the launcher through PMI");
	failed = failed || rank_main(&launch, context) || launch_barrier(&launch) ||
		 !ask(&job, "cmd=finalize\n");
	if (job.server)
		fclose(job.server);
	return failed;
}
