/* SPDX-License-Identifier: BSD-2-Clause */
/* fi_coll_record: prints the flight recorders of running processes, with no help from them. */
#include "config.h"

#include <err.h>
#include <fcntl.h>
#include <getopt.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "engine/recorder.h"

#define DEFAULT_CALLS 8
#define USAGE_STATUS 2

static const char usage[] = "usage: fi_coll_record [-n CALLS] [PID...]\n"
			    "Prints the latest collectives of these processes, or of all on this "
			    "host that you may read.\n"
			    "  -n, --calls CALLS   how many of each endpoint's, beside all that "
			    "are pending (default: 8)\n";

static unsigned long parse_number(const char *text, const char *what)
{
	char *end;
	unsigned long number = strtoul(text, &end, 10);

	if (*text < '0' || *text > '9' || *end || number > INT32_MAX)
		errx(USAGE_STATUS, "'%s' is not %s", text, what);
	return number;
}

static void print_flight(const struct coll_flight *flight)
{
	static const char *const states[] = { [FI_COLL_PENDING] = "pending",
					      [FI_COLL_COMPLETED] = "completed",
					      [FI_COLL_FAILED] = "failed" };
	char call[256];
	struct coll_text text = coll_text_in(call, sizeof(call));

	coll_summary_text(&text, flight->call);
	if (flight->state == FI_COLL_PENDING && flight->holdup)
		coll_text_add(&text, ", held up by rank %u", flight->holdup - 1);
	printf("%08x %7u %7u %10u %12llu %-9s %s\n", flight->group, flight->rank, flight->size,
	       flight->seq, (unsigned long long) flight->call.bytes,
	       states[flight->state % coll_countof(states)], call);
}

static void print_log(const struct coll_flight_log *log, size_t calls)
{
	printf("pid %u: %llu calls\n%-8s %7s %7s %10s %12s %-9s %s\n", log->pid,
	       (unsigned long long) log->count, "group", "rank", "size", "sequence", "bytes",
	       "state", "call");
	for (uint64_t number = coll_flight_first(log, SIZE_MAX); number < log->count; number++) {
		const struct coll_flight *flight = &log->ring[number % FI_COLL_RECORDED_CALLS];

		if (number >= coll_flight_first(log, calls) || flight->state == FI_COLL_PENDING)
			print_flight(flight);
	}
}

/* Returns whether this descriptor of a process is a recorder.  */
static bool print_descriptor(const char *path, size_t calls)
{
	static const char wanted[] = "/memfd:" COLL_RECORDER_NAME " ";
	static struct coll_flight_log log;
	char target[sizeof(wanted)] = "";
	ssize_t len;
	int fd;

	if (readlink(path, target, sizeof(target) - 1) < 0 || strcmp(target, wanted) != 0)
		return false;
	fd = open(path, O_RDONLY);
	if (fd < 0)
		return false;
	len = read(fd, &log, sizeof(log));
	close(fd);
	if (len != sizeof(log) || log.version != COLL_RECORDER_VERSION) {
		warnx("%s is a record of another version", path);
		return false;
	}
	print_log(&log, calls);
	return true;
}

/* `pid` may be a pattern. */
static bool print_process(const char *pid, size_t calls)
{
	bool found = false;
	char pattern[64];
	glob_t paths;

	snprintf(pattern, sizeof(pattern), "/proc/%s/fd/*", pid);
	if (glob(pattern, 0, NULL, &paths))
		return false;
	for (size_t i = 0; i < paths.gl_pathc; i++)
		found |= print_descriptor(paths.gl_pathv[i], calls);
	globfree(&paths);
	return found;
}

int main(int argc, char **argv)
{
	static const struct option options[] = { { "calls", required_argument, NULL, 'n' },
						 { "help", no_argument, NULL, 'h' },
						 { "version", no_argument, NULL, 'V' },
						 { 0 } };
	size_t calls = DEFAULT_CALLS;
	int option, status = EXIT_SUCCESS;

	while ((option = getopt_long(argc, argv, "n:h", options, NULL)) != -1) {
		if (option == 'V')
			return puts("fi_coll_record (ofi_coll) " PACKAGE_VERSION) < 0;
		if (option != 'n') {
			fputs(usage, option == 'h' ? stdout : stderr);
			return option == 'h' ? EXIT_SUCCESS : USAGE_STATUS;
		}
		calls = parse_number(optarg, "a number of calls");
	}
	if (optind == argc && !print_process("[0-9]*", calls))
		errx(EXIT_FAILURE, "no process that you may read uses ofi_coll");
	for (; optind < argc; optind++) {
		char pid[16];

		snprintf(pid, sizeof(pid), "%lu", parse_number(argv[optind], "a pid"));
		if (print_process(pid, calls))
			continue;
		warnx("process %s does not exist, may not be read, or does not use ofi_coll", pid);
		status = EXIT_FAILURE;
	}
	if (fflush(stdout) || ferror(stdout))
		errx(EXIT_FAILURE, "cannot write the output");
	return status;
}
