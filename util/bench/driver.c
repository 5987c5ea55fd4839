/* SPDX-License-Identifier: BSD-2-Clause */
/* The protocol of scripts/compare: lines of text on a Unix socket. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "driver.h"

static FILE *connect_to_driver(const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	FILE *driver = NULL;

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
	if (fd >= 0 && !connect(fd, (struct sockaddr *) &address, sizeof(address)))
		driver = fdopen(fd, "r");
	if (!driver)
		warn("cannot reach the driver at %s", path);
	if (!driver && fd >= 0)
		close(fd);
	return driver;
}

/* A request is "NAME BYTES CALLS", and its answer this rank's timing. */
static int serve_request(char *line, int fd, driver_answer_fn answer, void *context)
{
	struct driver_request request = { .name = strsep(&line, " ") };
	struct timing timing;

	if (line) {
		request.bytes = strtoull(line, &line, 10);
		request.calls = strtoul(line, NULL, 10);
	}
	if (!request.calls) {
		warnx("the driver's request is malformed");
		return 1;
	}
	return answer(context, &request, &timing) ||
	       dprintf(fd, "%f %f %f\n", timing.microseconds, timing.probe_before,
		       timing.probe_after) < 0;
}

int driver_serve(const char *path, int rank, const char *description, driver_answer_fn answer,
		 void *context)
{
	FILE *driver = connect_to_driver(path);
	char line[128];
	int failed;

	if (!driver)
		return 1;
	failed = dprintf(fileno(driver), "%d %s\n", rank, description) < 0;
	while (!failed && fgets(line, sizeof(line), driver))
		failed = serve_request(line, fileno(driver), answer, context);
	fclose(driver);
	return failed;
}
