/* SPDX-License-Identifier: BSD-2-Clause */
/* One of the caller's own transfers, of any kind and form, from every rank to the next. */
#ifndef FIXTURE_TRANSFER_H
#define FIXTURE_TRANSFER_H

#include <rdma/fi_trigger.h>

#include "fixture_traffic.h"

/* The kinds are those of deferred work, less its operations on counters. */
#define TRANSFER_KINDS (FI_OP_COMPARE_ATOMIC + 1)
#define TRANSFER_WORDS 2
#define TRANSFER_TAG 0x5c
#define TRANSFER_DATA 0xc0ffee

/* As fi_send, fi_sendv, fi_sendmsg, fi_senddata, fi_inject and fi_injectdata. */
enum form {
	PLAIN,
	VECTOR,
	MESSAGE,
	WITH_DATA,
	INJECT,
	INJECT_DATA,
	FORMS
};

struct cells {
	uint64_t operand[TRANSFER_WORDS], compare[TRANSFER_WORDS];
	uint64_t result[TRANSFER_WORDS], target[TRANSFER_WORDS];
};

/* A receive's partner is a plain send, and a send's is a plain receive. */
struct transfer {
	struct world *world;
	struct region region;
	struct remote_region remote;
	uint64_t round;

	/* Set by transfer_prepare. A test may change these before it posts. */
	struct fid_ep *ep;
	uint64_t flags;
	void *context;

	enum fi_op_type kind;
	enum form form;
	struct request request, partner;
	/* Whether a receive's partner has been posted. */
	bool sent;
	struct cells before, after;
	/* The arguments of the vector and message forms. */
	size_t parts;
	void *descs[TRANSFER_WORDS];
	struct iovec iov[TRANSFER_WORDS];
	struct fi_ioc operands[TRANSFER_WORDS], compares[TRANSFER_WORDS], results[TRANSFER_WORDS];
	struct fi_rma_iov rma_iov;
	struct fi_rma_ioc rma_ioc[TRANSFER_WORDS];
	union {
		struct fi_op_msg msg;
		struct fi_op_tagged tagged;
		struct fi_op_rma rma;
		struct fi_op_atomic atomic;
		struct fi_op_fetch_atomic fetch;
		struct fi_op_compare_atomic compare;
	} op;
};

bool transfer_receives(enum fi_op_type kind);

/* Every rank calls these. */
void transfer_open(struct transfer *transfer, struct world *world);
void transfer_close(struct transfer *transfer);
/* Returns false if the endpoint has no such call. */
bool transfer_prepare(struct transfer *transfer, enum fi_op_type kind, enum form form);
/* Fills in `op`, from `ep`, `flags` and `context`. */
void transfer_describe(struct transfer *transfer);
void transfer_post(struct transfer *transfer);
/* Checks that no rank's transfer has begun. */
void transfer_check_held(struct transfer *transfer);
/* Waits for the data, and checks it and the partner's completion. */
void transfer_check_data(struct transfer *transfer);
/* The same, and the transfer's own completion. */
void transfer_finish(struct transfer *transfer);

#endif
