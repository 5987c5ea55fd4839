/* SPDX-License-Identifier: BSD-2-Clause */
/* The application race's program. It times patterns, for a table or for scripts/compare. */
#include <err.h>
#include <stdlib.h>
#include <sys/param.h>

#include "bench/driver.h"
#include "bench/mpi_job.h"
#include "clock.h"
#include "idle.h"
#include "patterns.h"

/* One warm-up step for this many timed ones. */
#define WARM_UP_SHARE 4
/* The time of this many steps decides how many a batch has. */
#define TRIAL_STEPS 20
#define MIN_STEPS 4

/* One pattern at one size. */
struct cell {
	const struct pattern *pattern;
	size_t count;
};

struct race {
	struct options options;
	struct cell *cells;
	size_t cell_count;

	struct app app;
	struct probe *probe;
	char description[256];
};

static void add_cells(struct race *race, const struct pattern *pattern)
{
	size_t previous = 0;

	race->cells =
		reallocarray(race->cells, race->cell_count + PATTERN_SIZES, sizeof(*race->cells));
	if (!race->cells)
		errx(1, "out of memory");
	for (int i = 0; i < PATTERN_SIZES && pattern->counts[i]; i++) {
		size_t count = MAX(pattern->counts[i] * race->options.stretch, 1);

		/* Sizes that shrink can meet. */
		if (count != previous)
			race->cells[race->cell_count++] = (struct cell){ pattern, count };
		previous = count;
	}
}

static void choose_cells(struct race *race)
{
	char *list = race->options.patterns;

	for (const struct pattern *pattern = patterns; !list && pattern->name; pattern++)
		add_cells(race, pattern);
	for (const char *name; (name = strsep(&list, ","));) {
		const struct pattern *pattern = pattern_find(name);

		if (!pattern)
			errx(USAGE_STATUS, "'%s' is not a pattern; --list names them", name);
		add_cells(race, pattern);
	}
}

static int finish_output(void)
{
	if (!fflush(stdout) && !ferror(stdout))
		return 0;
	warnx("cannot write the table");
	return 1;
}

static int list_cells(const struct race *race)
{
	for (const struct cell *cell = race->cells; cell < race->cells + race->cell_count; cell++)
		printf("%s %zu\n", cell->pattern->name, cell->count * sizeof(double));
	return finish_output();
}

static void run_steps(struct app *app, const struct cell *cell, unsigned long steps)
{
	for (; steps; steps--, app->step++)
		cell->pattern->step(app, cell->count);
}

/* Warms up, times and checks a batch. Every active rank calls it, and gets its own timing. */
static int time_batch(struct race *race, const struct cell *cell, unsigned long steps,
		      struct timing *timing)
{
	struct app *app = &race->app;
	double start;

	if (app_reserve(app, cell->pattern, cell->count))
		return 1;
	run_steps(app, cell, MAX(steps / WARM_UP_SHARE, 1));
	MPI_Barrier(app->comm);
	timing->probe_before = probe_time(race->probe);
	MPI_Barrier(app->comm);

	start = clock_seconds();
	run_steps(app, cell, steps);
	timing->microseconds = (clock_seconds() - start) * 1e6 / steps;

	/* A rank that is done must not take a core from one that is not. */
	MPI_Barrier(app->comm);
	timing->probe_after = probe_time(race->probe);
	return app_check(app, cell->pattern, cell->count);
}

static int time_slowest(struct race *race, const struct cell *cell, unsigned long steps,
			struct timing *timing)
{
	if (time_batch(race, cell, steps, timing))
		return 1;
	return MPI_Allreduce(MPI_IN_PLACE, &timing->microseconds, 1, MPI_DOUBLE, MPI_MAX,
			     race->app.comm);
}

static int report_cell(struct race *race, const struct cell *cell)
{
	const struct options *options = &race->options;
	struct timing trial, timings[MAX_BATCHES];
	unsigned long steps;

	if (time_slowest(race, cell, TRIAL_STEPS, &trial))
		return 1;
	steps = MIN_STEPS + options->batch_ms * 1e3 / trial.microseconds;
	for (unsigned int i = 0; i < options->batches; i++)
		if (time_slowest(race, cell, steps, &timings[i]))
			return 1;
	if (race->app.rank == 0)
		printf("%-20s %10zu %14.3f\n", cell->pattern->name, cell->count * sizeof(double),
		       timing_median(timings, options->batches)->microseconds);
	return finish_output();
}

static int report_table(struct race *race)
{
	const struct app *app = &race->app;
	int everyone;

	MPI_Comm_size(MPI_COMM_WORLD, &everyone);
	if (app->rank == 0)
		printf("%d of %d ranks active on %s\n\n%-20s %10s %14s\n", app->size, everyone,
		       race->description, "pattern", "bytes", "a step (us)");
	for (size_t i = 0; i < race->cell_count; i++)
		if (report_cell(race, &race->cells[i]))
			return 1;
	if (app->rank == 0)
		printf("\nEvery step's result was checked, and was right.\n");
	return finish_output();
}

static int answer(void *race, const struct driver_request *request, struct timing *timing)
{
	struct cell cell = { pattern_find(request->name), request->bytes / sizeof(double) };

	if (cell.pattern && cell.count)
		return time_batch(race, &cell, request->calls, timing);
	warnx("the driver asks for %s of %zu bytes, which is not a pattern of doubles",
	      request->name, request->bytes);
	return 1;
}

static int work(struct race *race, MPI_Comm comm)
{
	const char *driver = race->options.driver;
	struct launch launch = mpi_job(&comm);
	int failed;

	/* In a race every runner sits on the same CPUs. Beside idle ranks, mpirun binds nobody. */
	if (driver || race->options.active)
		launch_pin(launch.rank, launch.size);
	mpi_job_describe(race->description, sizeof(race->description));
	if (app_open(&race->app, comm) || probe_open(&launch, &race->probe))
		return 1;
	race->app.alloc_mem = race->options.alloc_mem;
	failed = driver ? driver_serve(driver, launch.rank, race->description, answer, race)
			: report_table(race);
	if (failed)
		return 1;
	probe_close(race->probe);
	app_close(&race->app);
	return 0;
}

static int work_beside_idle_ranks(struct race *race)
{
	int active = race->options.active, everyone;
	MPI_Comm comm;

	MPI_Comm_size(MPI_COMM_WORLD, &everyone);
	if (active > everyone) {
		warnx("--active asks for %d ranks, and the job has %d", active, everyone);
		return 1;
	}
	if (idle_split(active, &comm))
		return 1;
	if (comm != MPI_COMM_NULL) {
		if (work(race, comm))
			return 1;
		MPI_Comm_free(&comm);
	}
	idle_until_all_finish();
	return 0;
}

static int run_job(struct race *race)
{
	MPI_Init(NULL, NULL);
	if (race->options.active ? work_beside_idle_ranks(race) : work(race, MPI_COMM_WORLD))
		MPI_Abort(MPI_COMM_WORLD, 1);
	return MPI_Finalize();
}

int main(int argc, char **argv)
{
	struct race race = { 0 };
	int status;

	options_parse(&race.options, TOOL_APP_BENCH,
		      "Times what applications do with MPI's collectives. Start it with mpirun.",
		      argc, argv);
	choose_cells(&race);
	status = race.options.list ? list_cells(&race) : run_job(&race);
	free(race.cells);
	return status;
}
