/* SPDX-License-Identifier: BSD-2-Clause */
/* Sets up a transfer's memory, and compares the outcome with what a serial model gives. */
#include "fixture_transfer.h"

#define PATIENCE_MS 20000
#define CHECK_TRANSFER(transfer, condition)                  \
	CHECK_THAT(condition, "%s in form %d: not true: %s", \
		   fi_tostr(&(transfer)->kind, FI_TYPE_OP_TYPE), (transfer)->form, #condition)

static const struct {
	/* The first that it lacks. */
	enum form forms;
	/* Those of its completion. */
	uint64_t flags;
} kinds[TRANSFER_KINDS] = {
	[FI_OP_RECV] = { WITH_DATA, FI_MSG | FI_RECV },
	[FI_OP_SEND] = { FORMS, FI_MSG | FI_SEND },
	[FI_OP_TRECV] = { WITH_DATA, FI_TAGGED | FI_RECV },
	[FI_OP_TSEND] = { FORMS, FI_TAGGED | FI_SEND },
	[FI_OP_READ] = { WITH_DATA, FI_RMA | FI_READ },
	[FI_OP_WRITE] = { FORMS, FI_RMA | FI_WRITE },
	[FI_OP_ATOMIC] = { INJECT_DATA, FI_ATOMIC },
	[FI_OP_FETCH_ATOMIC] = { WITH_DATA, FI_ATOMIC },
	[FI_OP_COMPARE_ATOMIC] = { WITH_DATA, FI_ATOMIC },
};

bool transfer_receives(enum fi_op_type kind)
{
	return kinds[kind].flags & FI_RECV;
}

static bool has_data(enum form form)
{
	return form == WITH_DATA || form == INJECT_DATA;
}

static bool has_partner(const struct transfer *transfer)
{
	return transfer->kind <= FI_OP_TSEND || has_data(transfer->form);
}

void transfer_open(struct transfer *transfer, struct world *world)
{
	*transfer = (struct transfer){ .world = world };
	region_open(world, &transfer->region, sizeof(struct cells));
	transfer->remote = region_of(world, &transfer->region, next_rank());
	transfer->remote.addr += offsetof(struct cells, target);
}

void transfer_close(struct transfer *transfer)
{
	job_barrier(transfer->world);
	region_close(&transfer->region);
}

/* Only the first word of the next rank's target compares equal. */
static struct cells cells_before(uint64_t round, int rank)
{
	uint64_t seed = mix(round, rank);

	return (struct cells){ .operand = { mix(seed, 0), mix(seed, 1) },
			       .compare = { mix(mix(round, (rank + 1) % job.size), 2), 0 },
			       .target = { mix(seed, 2), mix(seed, 3) } };
}

static struct cells cells_after(uint64_t round, enum fi_op_type kind)
{
	struct cells own = cells_before(round, job.rank), next = cells_before(round, next_rank());
	struct cells previous = cells_before(round, previous_rank());

	for (int i = 0; i < TRANSFER_WORDS; i++) {
		if (kind == FI_OP_READ || kind >= FI_OP_FETCH_ATOMIC)
			own.result[i] = next.target[i];
		if (kind == FI_OP_ATOMIC || kind == FI_OP_FETCH_ATOMIC)
			own.target[i] += previous.operand[i];
		else if (kind == FI_OP_COMPARE_ATOMIC ? own.target[i] == previous.compare[i]
						      : kind != FI_OP_READ)
			own.target[i] = previous.operand[i];
	}
	return own;
}

static bool is_offered_form(const struct fi_info *info, enum fi_op_type kind, enum form form)
{
	if (form >= kinds[kind].forms)
		return false;
	if (form >= INJECT && info->tx_attr->inject_size < TRANSFER_WORDS * sizeof(uint64_t))
		return false;
	return !has_data(form) || (kind != FI_OP_ATOMIC && info->domain_attr->cq_data_size);
}

static void post_partner(struct transfer *transfer)
{
	struct transfer partner = *transfer;

	if (transfer->kind == FI_OP_WRITE) {
		request_expect_remote(&transfer->partner);
		return;
	}
	/* Each receive is listed right before its send. */
	partner.kind += transfer_receives(transfer->kind) ? 1 : -1;
	partner.form = PLAIN;
	partner.context = request_arm(&transfer->partner);
	transfer_post(&partner);
}

/* sockets drops the data of a message that comes before its receive, and shm 1.17 its mask. */
bool transfer_prepare(struct transfer *transfer, enum fi_op_type kind, enum form form)
{
	if (!is_offered_form(transfer->world->info, kind, form))
		return false;
	transfer->kind = kind;
	transfer->form = form;
	transfer->sent = false;
	transfer->ep = transfer->world->ep;
	transfer->flags = FI_COMPLETION;
	transfer->context = request_arm(&transfer->request);
	transfer->before = cells_before(++transfer->round, job.rank);
	transfer->after = cells_after(transfer->round, kind);
	memcpy(transfer->region.bytes, &transfer->before, sizeof(struct cells));
	if (has_partner(transfer) && !transfer_receives(kind))
		post_partner(transfer);
	job_barrier(transfer->world);
	return true;
}

static void send_to_posted_receives(struct transfer *transfer)
{
	if (!transfer_receives(transfer->kind) || transfer->sent)
		return;
	transfer->sent = true;
	job_barrier(transfer->world);
	post_partner(transfer);
}

void transfer_check_held(struct transfer *transfer)
{
	send_to_posted_receives(transfer);
	job_barrier(transfer->world);
	progress_for(transfer->world, 1);
	CHECK_TRANSFER(transfer, !transfer->request.done);
	CHECK_TRANSFER(transfer,
		       !memcmp(transfer->region.bytes, &transfer->before, sizeof(struct cells)));
	job_barrier(transfer->world);
}

static void check_completion(struct transfer *transfer, struct request *request, uint64_t flags)
{
	CHECK_TRANSFER(transfer, !request_wait(transfer->world, request));
	CHECK_TRANSFER(transfer, (request->entry.flags & (flags | FI_COLLECTIVE)) == flags);
	if (flags & FI_RECV)
		CHECK_TRANSFER(transfer, request->entry.len == sizeof(transfer->after.target));
	if (flags & FI_RECV && flags & FI_TAGGED)
		CHECK_TRANSFER(transfer, request->entry.tag == TRANSFER_TAG);
	if (flags & FI_REMOTE_CQ_DATA)
		CHECK_TRANSFER(transfer, request->entry.data == TRANSFER_DATA);
}

static uint64_t partner_flags(const struct transfer *transfer)
{
	uint64_t data = has_data(transfer->form) ? FI_REMOTE_CQ_DATA : 0;

	if (transfer->kind == FI_OP_WRITE)
		return data | FI_REMOTE_WRITE;
	return data | (kinds[transfer->kind].flags ^ (FI_SEND | FI_RECV));
}

void transfer_check_data(struct transfer *transfer)
{
	double deadline = now_ms() + PATIENCE_MS;

	send_to_posted_receives(transfer);
	while (memcmp(transfer->region.bytes, &transfer->after, sizeof(struct cells)) != 0) {
		CHECK_TRANSFER(transfer, !transfer->request.err && now_ms() < deadline);
		progress(transfer->world);
	}
	if (has_partner(transfer))
		check_completion(transfer, &transfer->partner, partner_flags(transfer));
	job_barrier(transfer->world);
}

void transfer_finish(struct transfer *transfer)
{
	transfer_check_data(transfer);
	if (transfer->form < INJECT)
		check_completion(transfer, &transfer->request, kinds[transfer->kind].flags);
}
