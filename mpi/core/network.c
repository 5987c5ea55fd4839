/* SPDX-License-Identifier: BSD-2-Clause */
/* Keeps MPI's requests for the library's transfers. No thread that starts one ever waits here. */
#include "network.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <time.h>

/*
 * MPI cannot take back a message that has begun, so that is given time to end. A send whose receive
 * was cancelled never does, but then its buffer is not read either.
 */
#define SEND_SECONDS 1.0
#define RECEIVE_SECONDS 20.0
#define MOST_AT_ONCE 64

struct message {
	MPI_Request request;
	struct ofi_coll_transfer *transfer;
	struct message *next;
	bool sends;
};

/* Newest first. */
static struct message *_Atomic started;
/* Whoever sets `polling` owns `active`. The flag also stops MPI's progress from coming back in. */
static atomic_flag polling = ATOMIC_FLAG_INIT;
static struct message *active, **active_end = &active;
static atomic_bool is_used;
static _Thread_local bool is_polling_here;
static bool is_stopping;

static int error_of(int code)
{
	int class = code;

	if (code && coll_mpi_job.shell.proc_failed)
		PMPI_Error_class(code, &class);
	return !class ? 0 : class == coll_mpi_job.shell.proc_failed ? -ECONNRESET : -EIO;
}

static int start(bool sends, int rank, int tag, void *buf, size_t len,
		 struct ofi_coll_transfer *transfer)
{
	struct message *message = malloc(sizeof(*message));
	int ret;

	if (!message)
		return -ENOMEM;
	*message = (struct message){ .request = MPI_REQUEST_NULL,
				     .transfer = transfer,
				     .sends = sends };
	ret = is_stopping ? MPI_SUCCESS
			  : coll_mpi_job.shell.messages.start(
				    sends, rank == OFI_COLL_ANY_RANK ? MPI_ANY_SOURCE : rank, tag,
				    buf, (int) len, &message->request);
	if (ret || message->request == MPI_REQUEST_NULL) {
		free(message);
		transfer->done(transfer, is_stopping && !sends ? -ECANCELED : error_of(ret));
		return 0;
	}
	atomic_store_explicit(&is_used, true, memory_order_relaxed);
	message->next = atomic_load_explicit(&started, memory_order_relaxed);
	while (!atomic_compare_exchange_weak(&started, &message->next, message))
		;
	return 0;
}

static int send_to(void *context, int rank, int tag, const void *buf, size_t len,
		   struct ofi_coll_transfer *transfer)
{
	return start(true, rank, tag, (void *) buf, len, transfer);
}

static int receive_from(void *context, int rank, int tag, void *buf, size_t len,
			struct ofi_coll_transfer *transfer)
{
	return start(false, rank, tag, buf, len, transfer);
}

static void take_started(void)
{
	struct message **first = active_end, *next;

	if (!atomic_load_explicit(&started, memory_order_relaxed))
		return;
	for (struct message *message = atomic_exchange(&started, NULL); message; message = next) {
		next = message->next;
		if (!*first)
			active_end = &message->next;
		message->next = *first;
		*first = message;
	}
}

/* Returns the link after the last that it has looked at. One that has ended has no transfer. */
static struct message **reap_some(struct message **link)
{
	struct message *messages[MOST_AT_ONCE];
	MPI_Request requests[MOST_AT_ONCE];
	MPI_Status statuses[MOST_AT_ONCE];
	int indices[MOST_AT_ONCE], count = 0, ended;

	for (; *link && count < MOST_AT_ONCE; link = &(*link)->next) {
		messages[count] = *link;
		requests[count++] = (*link)->request;
	}
	ended = coll_mpi_job.shell.messages.reap(count, requests, indices, statuses);
	for (int i = 0; i < ended; i++) {
		struct message *message = messages[indices[i]];

		/* A receive from any rank is only told that some rank has died, and goes on. */
		if (requests[indices[i]] != MPI_REQUEST_NULL)
			continue;
		message->transfer->done(message->transfer, error_of(statuses[i].MPI_ERROR));
		message->transfer = NULL;
	}
	return link;
}

static void free_ended(void)
{
	for (active_end = &active; *active_end;) {
		struct message *message = *active_end;

		if (message->transfer) {
			active_end = &message->next;
			continue;
		}
		*active_end = message->next;
		free(message);
	}
}

static void reap(void)
{
	take_started();
	for (struct message **link = &active; *link;)
		link = reap_some(link);
	free_ended();
}

void coll_mpi_network_poll(void)
{
	if (!atomic_load_explicit(&is_used, memory_order_relaxed) ||
	    atomic_flag_test_and_set(&polling))
		return;
	is_polling_here = true;
	reap();
	is_polling_here = false;
	atomic_flag_clear(&polling);
}

bool coll_mpi_network_is_polling(void)
{
	return atomic_load_explicit(&is_used, memory_order_relaxed) && is_polling_here;
}

static void progress(void *context)
{
	if (!coll_mpi_job.shell.messages.reaping_drives ||
	    !atomic_load_explicit(&is_used, memory_order_relaxed))
		coll_mpi_job.shell.progress();
	coll_mpi_network_poll();
}

static struct message *find(const struct ofi_coll_transfer *transfer)
{
	struct message *message = active;

	while (message && message->transfer != transfer)
		message = message->next;
	return message;
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double) time.tv_sec + (double) time.tv_nsec / 1e9;
}

/* A receive that is cancelled ends without an error, though nothing has come. */
static void cancel(void *context, struct ofi_coll_transfer *transfer)
{
	const struct coll_mpi_messages *messages = &coll_mpi_job.shell.messages;
	struct message *message;
	MPI_Status status;
	int index;

	while (atomic_flag_test_and_set(&polling))
		sched_yield();
	take_started();
	message = find(transfer);
	if (message) {
		if (!message->sends)
			messages->cancel(&message->request);
		for (double end = now() + (message->sends ? SEND_SECONDS : RECEIVE_SECONDS);
		     !messages->reap(1, &message->request, &index, &status) && now() < end;)
			coll_mpi_job.shell.progress();
		if (message->request != MPI_REQUEST_NULL)
			messages->release(&message->request);
		transfer->done(transfer, -ECANCELED);
		message->transfer = NULL;
		free_ended();
	}
	atomic_flag_clear(&polling);
}

const struct ofi_coll_host coll_mpi_network = { send_to, receive_from, cancel, progress };

void coll_mpi_network_stop_sending(void)
{
	is_stopping = true;
}
