/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What applications do and a size sweep does not: they write their input, read their result, change
 * counts from call to call, keep several calls in flight, and make datatypes and communicators.
 *
 * A rank fills its input with a small whole number that depends on the rank and the step. Reading a
 * result adds it up, and that sum is exact in any order, so the reading is also the check.
 */
#include <err.h>
#include <limits.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "patterns.h"

#define CALLS_IN_FLIGHT 32
#define BAND_COLUMNS 16
#define STEP_VALUES 100

static double value_of(const struct app *app, int rank)
{
	return 1 + app->step % STEP_VALUES + rank;
}

static double sum_of_values(const struct app *app)
{
	return app->size * (value_of(app, 0) + value_of(app, app->size - 1)) / 2;
}

static void write_input(const struct app *app, double *buffer, int count)
{
	const double value = value_of(app, app->rank);

	for (int i = 0; i < count; i++)
		buffer[i] = value;
}

static void read_result(struct app *app, const double *buffer, int count, double expected_sum)
{
	double sum = 0;

	for (int i = 0; i < count; i++)
		sum += buffer[i];
	app->wrong |= sum != expected_sum;
}

/* A number below `limit` that seems random, and that every rank can compute for itself. */
static int draw(const struct app *app, int from, int to, int limit)
{
	const uint64_t odd = 0xd6e8feb86659fd93;
	uint64_t bits = ((app->step + 1) * odd + ((uint64_t) from << 32 | to)) * odd;

	bits = (bits ^ bits >> 32) * odd;
	return (bits >> 32) * limit >> 32;
}

static int left_of(const struct app *app)
{
	return (app->rank ?: app->size) - 1;
}

static int right_of(const struct app *app)
{
	return app->rank + 1 < app->size ? app->rank + 1 : 0;
}

static void allreduce_on(struct app *app, MPI_Comm comm, int count)
{
	write_input(app, app->input, count);
	MPI_Allreduce(app->input, app->result, count, MPI_DOUBLE, MPI_SUM, comm);
	read_result(app, app->result, count, count * sum_of_values(app));
}

static void allreduce_read(struct app *app, int count)
{
	allreduce_on(app, app->comm, count);
}

static void allreduce_in_place(struct app *app, int count)
{
	write_input(app, app->result, count);
	MPI_Allreduce(MPI_IN_PLACE, app->result, count, MPI_DOUBLE, MPI_SUM, app->comm);
	read_result(app, app->result, count, count * sum_of_values(app));
}

static void allreduce_any_count(struct app *app, int most)
{
	allreduce_read(app, 1 + draw(app, 0, 0, most));
}

static void bcast_any_count(struct app *app, int most)
{
	int count = 1 + draw(app, 0, 0, most);

	if (app->rank == 0)
		write_input(app, app->input, count);
	MPI_Bcast(app->input, count, MPI_DOUBLE, 0, app->comm);
	read_result(app, app->input, count, count * value_of(app, 0));
}

static void alltoall_read(struct app *app, int count)
{
	write_input(app, app->input, count * app->size);
	MPI_Alltoall(app->input, count, MPI_DOUBLE, app->result, count, MPI_DOUBLE, app->comm);
	read_result(app, app->result, count * app->size, count * sum_of_values(app));
}

/* Lays out the blocks, of 0 to `most` doubles, that go to rank `to`. Returns their total. */
static int expect_blocks(struct app *app, int to, int most, double *sum)
{
	int total = 0;

	*sum = 0;
	for (int from = 0; from < app->size; from++) {
		app->counts[from] = draw(app, from, to, most + 1);
		app->offsets[from] = total;
		total += app->counts[from];
		*sum += app->counts[from] * value_of(app, from);
	}
	return total;
}

static void alltoallv(struct app *app, int most)
{
	double sum;
	int sent = 0, received = expect_blocks(app, app->rank, most, &sum);

	for (int to = 0; to < app->size; to++) {
		app->send_counts[to] = draw(app, app->rank, to, most + 1);
		app->send_offsets[to] = sent;
		sent += app->send_counts[to];
	}
	write_input(app, app->input, sent);
	MPI_Alltoallv(app->input, app->send_counts, app->send_offsets, MPI_DOUBLE, app->result,
		      app->counts, app->offsets, MPI_DOUBLE, app->comm);
	read_result(app, app->result, received, sum);
}

static void allgatherv(struct app *app, int most)
{
	double sum;
	int received = expect_blocks(app, 0, most, &sum), sent = app->counts[app->rank];

	write_input(app, app->input, sent);
	MPI_Allgatherv(app->input, sent, MPI_DOUBLE, app->result, app->counts, app->offsets,
		       MPI_DOUBLE, app->comm);
	read_result(app, app->result, received, sum);
}

static void iallreduce(struct app *app, int count)
{
	MPI_Request request;

	write_input(app, app->input, count);
	MPI_Iallreduce(app->input, app->result, count, MPI_DOUBLE, MPI_SUM, app->comm, &request);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	read_result(app, app->result, count, count * sum_of_values(app));
}

/* As a training step reduces its gradients, in buckets. */
static void many_in_flight(struct app *app, int count)
{
	MPI_Request requests[CALLS_IN_FLIGHT];
	int total = count * CALLS_IN_FLIGHT;

	write_input(app, app->input, total);
	for (int i = 0; i < CALLS_IN_FLIGHT; i++)
		MPI_Iallreduce(app->input + i * count, app->result + i * count, count, MPI_DOUBLE,
			       MPI_SUM, app->comm, &requests[i]);
	MPI_Waitall(CALLS_IN_FLIGHT, requests, MPI_STATUSES_IGNORE);
	read_result(app, app->result, total, total * sum_of_values(app));
}

static void make_band(struct app *app, int rows)
{
	MPI_Datatype columns;

	if (app->band_rows)
		MPI_Type_free(&app->band);
	MPI_Type_vector(rows, BAND_COLUMNS, BAND_COLUMNS * app->size, MPI_DOUBLE, &columns);
	MPI_Type_create_resized(columns, 0, BAND_COLUMNS * sizeof(double), &app->band);
	MPI_Type_commit(&app->band);
	MPI_Type_free(&columns);
	app->band_rows = rows;
}

/* As in an FFT: a rank holds whole rows of a matrix, and each peer gets a band of the columns. */
static void transpose(struct app *app, int most)
{
	int rows = MAX(most / BAND_COLUMNS, 1), count = rows * BAND_COLUMNS;

	if (rows != app->band_rows)
		make_band(app, rows);
	write_input(app, app->input, count * app->size);
	MPI_Alltoall(app->input, 1, app->band, app->result, count, MPI_DOUBLE, app->comm);
	read_result(app, app->result, count * app->size, count * sum_of_values(app));
}

/* As a library does that duplicates its caller's communicator in each call. */
static void short_lived_comm(struct app *app, int count)
{
	MPI_Comm copy;

	MPI_Comm_dup(app->comm, &copy);
	allreduce_on(app, copy, count);
	MPI_Comm_free(&copy);
}

/* It has no collective, and so shows what a library of them costs the program's own messages. */
static void halo(struct app *app, int count)
{
	write_input(app, app->input, count);
	MPI_Sendrecv(app->input, count, MPI_DOUBLE, right_of(app), 0, app->result, count,
		     MPI_DOUBLE, left_of(app), 0, app->comm, MPI_STATUS_IGNORE);
	read_result(app, app->result, count, count * value_of(app, left_of(app)));
}

/* As in a Krylov solver: a halo exchange, and then dot products. */
static void solver_step(struct app *app, int count)
{
	halo(app, count);
	allreduce_read(app, 1);
	allreduce_read(app, 2);
}

static void neighbours(struct app *app, int count)
{
	const int periodic = true;

	if (app->ring == MPI_COMM_NULL)
		MPI_Cart_create(app->comm, 1, &app->size, &periodic, false, &app->ring);
	write_input(app, app->input, 2 * count);
	MPI_Neighbor_alltoall(app->input, count, MPI_DOUBLE, app->result, count, MPI_DOUBLE,
			      app->ring);
	read_result(app, app->result, 2 * count,
		    count * (value_of(app, left_of(app)) + value_of(app, right_of(app))));
}

const struct pattern patterns[] = {
	{ "allreduce_read", allreduce_read, { 3, 375, 6000, 330000 } },
	{ "allreduce_in_place", allreduce_in_place, { 3, 375, 6000, 330000 } },
	{ "allreduce_any_count", allreduce_any_count, { 100, 3000, 50000 } },
	{ "bcast_any_count", bcast_any_count, { 100, 3000, 50000 } },
	{ "alltoall_read", alltoall_read, { 375, 6000, 90000 } },
	{ "alltoallv", alltoallv, { 6, 375, 20000 } },
	{ "allgatherv", allgatherv, { 6, 375, 20000 } },
	{ "iallreduce", iallreduce, { 1, 6000 } },
	{ "many_in_flight", many_in_flight, { 1, 375, 6000 } },
	{ "solver_step", solver_step, { 100 } },
	{ "transpose", transpose, { 256, 65536 } },
	{ "short_lived_comm", short_lived_comm, { 1 } },
	{ "halo", halo, { 1, 375 } },
	{ "neighbours", neighbours, { 6, 6000 } },
	{ 0 },
};

const struct pattern *pattern_find(const char *name)
{
	for (const struct pattern *pattern = patterns; pattern->name; pattern++)
		if (!strcmp(name, pattern->name))
			return pattern;
	return NULL;
}

int app_open(struct app *app, MPI_Comm comm)
{
	*app = (struct app){ .comm = comm, .ring = MPI_COMM_NULL };
	MPI_Comm_rank(comm, &app->rank);
	MPI_Comm_size(comm, &app->size);
	app->counts = calloc(4 * app->size, sizeof(int));
	if (!app->counts) {
		warnx("out of memory");
		return 1;
	}
	app->offsets = app->counts + app->size;
	app->send_counts = app->offsets + app->size;
	app->send_offsets = app->send_counts + app->size;
	return 0;
}

static double *allocate(const struct app *app, size_t alignment, size_t bytes)
{
	void *buffer = NULL;

	if (!app->alloc_mem)
		return aligned_alloc(alignment, bytes);
	MPI_Alloc_mem((MPI_Aint) bytes, MPI_INFO_NULL, &buffer);
	return buffer;
}

static void release(const struct app *app, double *buffer)
{
	if (app->alloc_mem && buffer)
		MPI_Free_mem(buffer);
	else
		free(buffer);
}

int app_reserve(struct app *app, const struct pattern *pattern, size_t count)
{
	size_t blocks = pattern->step == many_in_flight ? CALLS_IN_FLIGHT : MAX(app->size, 2);
	size_t page = sysconf(_SC_PAGESIZE), bytes;

	if (count > INT_MAX / blocks) {
		warnx("MPI cannot count %zu blocks of %zu doubles", blocks, count);
		return 1;
	}
	bytes = roundup(MAX(count, BAND_COLUMNS) * blocks * sizeof(double), page);
	if (bytes <= app->capacity)
		return 0;
	release(app, app->input);
	release(app, app->result);
	app->input = allocate(app, page, bytes);
	app->result = allocate(app, page, bytes);
	if (!app->input || !app->result) {
		warnx("rank %d: no memory for two buffers of %zu bytes", app->rank, bytes);
		return 1;
	}
	app->capacity = bytes;
	/* Take the page faults now: a warm-up with changing counts may not reach every page. */
	memset(app->input, 0, bytes);
	memset(app->result, 0, bytes);
	return 0;
}

int app_check(const struct app *app, const struct pattern *pattern, size_t count)
{
	if (app->wrong)
		warnx("rank %d: %s of %zu bytes gave a wrong result", app->rank, pattern->name,
		      count * sizeof(double));
	return app->wrong;
}

void app_close(struct app *app)
{
	if (app->ring != MPI_COMM_NULL)
		MPI_Comm_free(&app->ring);
	if (app->band_rows)
		MPI_Type_free(&app->band);
	free(app->counts);
	release(app, app->input);
	release(app, app->result);
}
