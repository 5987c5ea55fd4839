/* SPDX-License-Identifier: BSD-2-Clause */
/* For tests of one node: what a process holds of its segments, and a system that refuses things. */
#ifndef FIXTURE_NODE_H
#define FIXTURE_NODE_H

#include "fixture_call.h"

#define NODE_LARGE_COUNT 150000

void use_one_node(void);
void run_small_and_large(struct group *group);

/* Those that this process holds. The bytes count for all their members together. */
struct segments {
	size_t mapped, size, touched;
	/* Equal in processes that hold the same ones. */
	uint64_t identity;
};

struct segments segments_now(void);
size_t segment_bytes_touched_here(void);
/* Over tcp or net it rises when a group has a member that shared memory does not reach. */
size_t tcp_listeners(void);

/* These hold for the rest of the process's life. */
void refuse_memfd(void);
void refuse_shared_mappings(void);
void refuse_local_sockets(void);
void refuse_process_vm_readv(void);
void limit_file_size(void);
/* The system call raises SIGSYS, and does nothing. */
void trap_call(int call);
/* Returns false if there is no other user to become. */
bool become_nobody(void);

#endif
