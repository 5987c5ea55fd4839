/* SPDX-License-Identifier: BSD-2-Clause */
/* Codes and texts of faults. */
#include "engine/fault.h"

#include <stdio.h>

#define CODE_MARK 0x6c000000
#define CODE_RANK_BITS 20
#define TELL_ALL_UP_TO 1024

/* The text is `before`, the ranks, `after`. */
static const struct {
	int err;
	const char *before, *after;
} causes[COLL_CAUSE_COUNT] = {
	[COLL_CAUSE_MISMATCH] = { FI_EINVAL, "mismatch: ",
				  " called a different collective, count, datatype, operation or "
				  "root" },
	[COLL_CAUSE_DEAD] = { FI_ECONNRESET, "dead member: ", " died or left" },
	[COLL_CAUSE_SILENT] = { FI_ETIMEDOUT, "timeout: no answer from ", "" },
	[COLL_CAUSE_STALLED] = { FI_ETIMEDOUT,
				 "timeout: every member answers, but nothing came from ", "" },
	[COLL_CAUSE_ABORTED] = { FI_ECANCELED, "canceled: ", " aborted the group" },
	[COLL_CAUSE_CLOSED] = { FI_ECANCELED, "canceled: ", " closed the group" },
	[COLL_CAUSE_MEMORY] = { FI_ENOMEM, "out of memory on ", "" },
	[COLL_CAUSE_LOWER] = { FI_EIO, "the transport failed in dealing with ", "" },
	[COLL_CAUSE_MALFORMED] = { FI_EIO, "a malformed message came from ", "" },
	[COLL_CAUSE_SETTINGS] = { FI_EINVAL, "settings differ: ",
				  " has other rules (FI_OFI_COLL_RULES) or join flags" },
	[COLL_CAUSE_VERSION] = { FI_EINVAL, "versions differ: ", " runs another " COLL_NAME },
	[COLL_CAUSE_GIVEN_UP] = { FI_ECANCELED, "aborted: ", " had given this join up" },
	[COLL_CAUSE_EXCLUDED] = { FI_ETIMEDOUT, "excluded: the others took ", " for failed" },
	[COLL_CAUSE_OVERTAKEN] = { FI_ECONNRESET, "shrink again: ",
				   " failed, and this shrink had already ended for others" },
	[COLL_CAUSE_LOCKED_MEMORY] = { FI_ENOMEM, "out of memory on ",
				       ": it can lock or register no more (ulimit -l)" },
	[COLL_CAUSE_DESCRIPTORS] = { FI_EMFILE, "out of descriptors on ", " (ulimit -n)" },
	[COLL_CAUSE_FILE_SIZE] = { FI_ENOSPC, "file size limit on ",
				   ": it is too low for shared memory (ulimit -f)" },
};

struct coll_fault coll_fault_from_error(int err, uint32_t reporter, uint32_t rank)
{
	struct coll_fault fault = coll_fault_about(COLL_CAUSE_LOWER, reporter, rank);

	switch (-err) {
	case FI_ENOMEM:
		return coll_fault_about(COLL_CAUSE_MEMORY, reporter, reporter);
	case COLL_ENOLOCK:
		return coll_fault_about(COLL_CAUSE_LOCKED_MEMORY, reporter, reporter);
	case FI_EMFILE:
	case ENFILE:
		return coll_fault_about(COLL_CAUSE_DESCRIPTORS, reporter, reporter);
	case EFBIG:
		return coll_fault_about(COLL_CAUSE_FILE_SIZE, reporter, reporter);
	case FI_ECONNRESET:
	case FI_ECONNREFUSED:
	case FI_ECONNABORTED:
	case FI_ENOTCONN:
	case FI_ESHUTDOWN:
	case FI_EHOSTDOWN:
	case FI_EHOSTUNREACH:
	case EPIPE:
		fault.cause = COLL_CAUSE_DEAD;
		break;
	default:
		fault.detail = -err;
	}
	return fault;
}

bool coll_fault_names(const struct coll_fault *fault, uint32_t rank)
{
	for (uint32_t i = 0; i < fault->count; i++) {
		if (fault->ranks[i] == rank)
			return true;
	}
	return false;
}

void coll_fault_add(struct coll_fault *fault, uint32_t rank)
{
	if (fault->count < COLL_FAULT_RANKS && !coll_fault_names(fault, rank))
		fault->ranks[fault->count++] = rank;
}

bool coll_fault_valid(const struct coll_fault *fault, uint32_t size)
{
	if (!fault->cause || fault->cause >= COLL_CAUSE_COUNT || fault->reporter >= size ||
	    fault->count > COLL_FAULT_RANKS || fault->detail > INT16_MAX)
		return false;
	for (uint32_t i = 0; i < fault->count; i++) {
		if (fault->ranks[i] >= size)
			return false;
	}
	return true;
}

bool coll_fault_blames(const struct coll_fault *fault)
{
	return fault->cause == COLL_CAUSE_DEAD || fault->cause == COLL_CAUSE_SILENT;
}

int coll_fault_errno(const struct coll_fault *fault)
{
	return causes[fault->cause].err;
}

void coll_fault_list_ranks(struct coll_text *text, const struct coll_fault *fault)
{
	const uint32_t shown = MIN(fault->count, 8);

	for (uint32_t i = 0; i < shown; i++)
		coll_text_add(text, "%srank %u", i ? ", " : "", fault->ranks[i]);
	if (fault->count != shown || !shown)
		coll_text_add(text, "%s", shown ? " and others" : "a member");
}

static void add_calls(struct coll_text *text, const struct coll_fault *fault)
{
	coll_text_add(text, " called ");
	coll_summary_text(text, fault->calls[1]);
	coll_text_add(text, ", but rank %u called ", fault->reporter);
	coll_summary_text(text, fault->calls[0]);
	if (!memcmp(&fault->calls[0], &fault->calls[1], sizeof(*fault->calls)))
		coll_text_add(text, " with other counts or another algorithm");
}

void coll_fault_text(struct coll_text *text, const struct coll_fault *fault)
{
	coll_text_add(text, "%s", causes[fault->cause].before);
	coll_fault_list_ranks(text, fault);
	if (fault->cause == COLL_CAUSE_MISMATCH &&
	    MIN(fault->calls[0].key, fault->calls[1].key) < COLL_CALL_FORGOTTEN) {
		add_calls(text, fault);
		return;
	}
	coll_text_add(text, "%s", causes[fault->cause].after);
	if (fault->detail)
		coll_text_add(text, " (%s)", coll_strerror((int) fault->detail));
	/* Naming whoever noticed a failure would only cast doubt on it. */
	if (fault->count && fault->reporter != fault->ranks[0] && !coll_fault_blames(fault))
		coll_text_add(text, ", as seen by rank %u", fault->reporter);
}

int coll_fault_code(const struct coll_fault *fault)
{
	return (int) (CODE_MARK | fault->cause << CODE_RANK_BITS |
		      (fault->count ? fault->ranks[0] : fault->reporter));
}

const char *coll_fault_strerror(int code, const void *err_data, char *buf, size_t len)
{
	static _Thread_local char text[COLL_FAULT_TEXT];
	uint32_t cause = (uint32_t) (code ^ CODE_MARK) >> CODE_RANK_BITS;
	uint32_t rank = code & ((1U << CODE_RANK_BITS) - 1);
	struct coll_fault fault = coll_fault_about(cause, rank, rank);

	if (!cause || cause >= COLL_CAUSE_COUNT)
		return NULL;
	if (err_data && *(const char *) err_data)
		snprintf(text, sizeof(text), "%s", (const char *) err_data);
	else
		coll_fault_text((struct coll_text[]){ coll_text_in(text, sizeof(text)) }, &fault);
	if (!buf || !len)
		return text;
	snprintf(buf, len, "%s", text);
	return buf;
}

bool coll_fault_next_hearer(uint32_t size, uint32_t rank, bool found_here, uint32_t *cursor,
			    uint32_t *hearer)
{
	uint32_t step = (*cursor)++, distance = step + 1;

	if (!found_here || size > TELL_ALL_UP_TO) {
		distance = 1U << step / 2;
		if (2 * distance > size || (step % 2 && 2 * distance == size))
			return false;
		if (step % 2)
			distance = size - distance;
	}
	*hearer = (rank + distance) % size;
	return distance < size;
}
