/* SPDX-License-Identifier: BSD-2-Clause */
/* Makes the ring, and reads it for this process. */
#include "engine/recorder.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"

static void *map_log(int fd)
{
	return mmap(NULL, sizeof(struct coll_flight_log), PROT_READ | PROT_WRITE,
		    fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, fd, 0);
}

int coll_recorder_open(struct coll_recorder *recorder)
{
	int fd = coll_memfd_create(COLL_RECORDER_NAME, sizeof(*recorder->log));
	void *log = fd < 0 ? MAP_FAILED : map_log(fd);

	if (log == MAP_FAILED) {
		COLL_WARN(FI_LOG_EP_CTRL, "fi_coll_record cannot read this process's calls: %s",
			  strerror(fd < 0 ? -fd : errno));
		if (fd >= 0)
			close(fd);
		fd = -1;
		log = map_log(fd);
	}
	if (log == MAP_FAILED)
		return -FI_ENOMEM;
	*recorder = (struct coll_recorder){ log, fd };
	recorder->log->version = COLL_RECORDER_VERSION;
	recorder->log->pid = getpid();
	return 0;
}

void coll_recorder_close(struct coll_recorder *recorder)
{
	if (!recorder->log)
		return;
	munmap(recorder->log, sizeof(*recorder->log));
	if (recorder->fd >= 0)
		close(recorder->fd);
}

struct coll_summary coll_recorder_find(const struct coll_recorder *recorder, uint32_t group,
				       uint32_t seq)
{
	struct coll_flight_log *log = recorder->log;

	for (uint64_t number = log->count; number-- > coll_flight_first(log, SIZE_MAX);) {
		const struct coll_flight *flight = &log->ring[number % FI_COLL_RECORDED_CALLS];

		if (flight->group == group && flight->seq == seq)
			return flight->call;
	}
	return (struct coll_summary){ COLL_CALL_FORGOTTEN, 0 };
}

size_t coll_recorder_list(const struct coll_recorder *recorder, struct fi_coll_record *records,
			  size_t room)
{
	struct coll_flight_log *log = recorder->log;
	size_t count = 0;

	for (uint64_t number = coll_flight_first(log, room); number < log->count; number++) {
		const struct coll_flight *flight = &log->ring[number % FI_COLL_RECORDED_CALLS];

		records[count++] = (struct fi_coll_record){
			.group = flight->group,
			.sequence = flight->seq,
			.rank = flight->rank,
			.size = flight->size,
			.kind = coll_summary_kind(flight->call),
			.state = flight->state,
			.bytes = flight->call.bytes,
			.held_up_by = flight->state == FI_COLL_PENDING ? flight->holdup - 1
								       : FI_COLL_NO_RANK,
		};
	}
	return count;
}
