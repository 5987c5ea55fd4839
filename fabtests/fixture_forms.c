/* SPDX-License-Identifier: BSD-2-Clause */
/* Makes the libfabric call of a transfer's kind and form. */
#include "fixture_transfer.h"

#define SIZE (TRANSFER_WORDS * sizeof(uint64_t))

static void describe_memory(struct transfer *t)
{
	const struct fi_info *info = t->world->info;
	struct cells *cells = (struct cells *) t->region.bytes;
	uint64_t *local = transfer_receives(t->kind) ? cells->target
			  : t->kind == FI_OP_READ    ? cells->result
						     : cells->operand;
	size_t words;

	t->parts = MIN(MIN(info->tx_attr->iov_limit, info->rx_attr->iov_limit), TRANSFER_WORDS);
	words = TRANSFER_WORDS / t->parts;
	for (size_t i = 0; i < t->parts; i++) {
		t->descs[i] = t->region.desc;
		t->iov[i] = (struct iovec){ local + i, words * sizeof(uint64_t) };
		t->operands[i] = (struct fi_ioc){ cells->operand + i, words };
		t->compares[i] = (struct fi_ioc){ cells->compare + i, words };
		t->results[i] = (struct fi_ioc){ cells->result + i, words };
	}
	t->rma_iov = (struct fi_rma_iov){ t->remote.addr, SIZE, t->remote.key };
	t->rma_ioc[0] = (struct fi_rma_ioc){ t->remote.addr, TRANSFER_WORDS, t->remote.key };
}

static fi_addr_t peer_of(const struct transfer *t)
{
	return transfer_receives(t->kind) ? FI_ADDR_UNSPEC : t->world->addrs[next_rank()];
}

static void describe_atomic(struct transfer *t)
{
	enum fi_op op = t->kind == FI_OP_COMPARE_ATOMIC ? FI_CSWAP : FI_SUM;
	struct fi_msg_atomic msg = { t->operands, t->descs,  t->parts, peer_of(t), t->rma_ioc,
				     1,		  FI_UINT64, op,       t->context, 0 };
	struct fi_msg_fetch fetch = { t->results, t->descs, t->parts };
	struct fi_msg_compare compare = { t->compares, t->descs, t->parts };

	if (t->kind == FI_OP_ATOMIC)
		t->op.atomic = (struct fi_op_atomic){ t->ep, msg, t->flags };
	else if (t->kind == FI_OP_FETCH_ATOMIC)
		t->op.fetch = (struct fi_op_fetch_atomic){ t->ep, msg, fetch, t->flags };
	else
		t->op.compare =
			(struct fi_op_compare_atomic){ t->ep, msg, fetch, compare, t->flags };
}

/* A tagged receive is a wildcard. */
void transfer_describe(struct transfer *t)
{
	bool receives = transfer_receives(t->kind);
	fi_addr_t peer = peer_of(t);

	describe_memory(t);
	t->op.msg.ep = t->ep;
	if (t->kind <= FI_OP_SEND) {
		t->op.msg.msg = (struct fi_msg){ t->iov, t->descs, t->parts, peer, t->context, 0 };
		t->op.msg.flags = t->flags;
	} else if (t->kind <= FI_OP_TSEND) {
		t->op.tagged.msg = (struct fi_msg_tagged){ t->iov,
							   t->descs,
							   t->parts,
							   peer,
							   receives ? 0 : TRANSFER_TAG,
							   receives ? ~0ULL : 0,
							   t->context,
							   0 };
		t->op.tagged.flags = t->flags;
	} else if (t->kind <= FI_OP_WRITE) {
		t->op.rma.msg = (struct fi_msg_rma){ t->iov,	  t->descs, t->parts,	peer,
						     &t->rma_iov, 1,	    t->context, 0 };
		t->op.rma.flags = t->flags;
	} else {
		describe_atomic(t);
	}
}

static ssize_t post_recv(struct transfer *t, void *buf, void *desc, fi_addr_t peer)
{
	if (t->form == PLAIN)
		return fi_recv(t->ep, buf, SIZE, desc, peer, t->context);
	if (t->form == VECTOR)
		return fi_recvv(t->ep, t->iov, t->descs, t->parts, peer, t->context);
	return fi_recvmsg(t->ep, &t->op.msg.msg, t->flags);
}

static ssize_t post_send(struct transfer *t, void *buf, void *desc, fi_addr_t peer)
{
	switch (t->form) {
	case PLAIN:
		return fi_send(t->ep, buf, SIZE, desc, peer, t->context);
	case VECTOR:
		return fi_sendv(t->ep, t->iov, t->descs, t->parts, peer, t->context);
	case MESSAGE:
		return fi_sendmsg(t->ep, &t->op.msg.msg, t->flags);
	case WITH_DATA:
		return fi_senddata(t->ep, buf, SIZE, desc, TRANSFER_DATA, peer, t->context);
	case INJECT:
		return fi_inject(t->ep, buf, SIZE, peer);
	default:
		return fi_injectdata(t->ep, buf, SIZE, TRANSFER_DATA, peer);
	}
}

static ssize_t post_trecv(struct transfer *t, void *buf, void *desc, fi_addr_t peer)
{
	if (t->form == PLAIN)
		return fi_trecv(t->ep, buf, SIZE, desc, peer, 0, ~0ULL, t->context);
	if (t->form == VECTOR)
		return fi_trecvv(t->ep, t->iov, t->descs, t->parts, peer, 0, ~0ULL, t->context);
	return fi_trecvmsg(t->ep, &t->op.tagged.msg, t->flags);
}

static ssize_t post_tsend(struct transfer *t, void *buf, void *desc, fi_addr_t peer)
{
	switch (t->form) {
	case PLAIN:
		return fi_tsend(t->ep, buf, SIZE, desc, peer, TRANSFER_TAG, t->context);
	case VECTOR:
		return fi_tsendv(t->ep, t->iov, t->descs, t->parts, peer, TRANSFER_TAG, t->context);
	case MESSAGE:
		return fi_tsendmsg(t->ep, &t->op.tagged.msg, t->flags);
	case WITH_DATA:
		return fi_tsenddata(t->ep, buf, SIZE, desc, TRANSFER_DATA, peer, TRANSFER_TAG,
				    t->context);
	case INJECT:
		return fi_tinject(t->ep, buf, SIZE, peer, TRANSFER_TAG);
	default:
		return fi_tinjectdata(t->ep, buf, SIZE, TRANSFER_DATA, peer, TRANSFER_TAG);
	}
}

static ssize_t post_read(struct transfer *t, void *buf, void *desc, fi_addr_t peer)
{
	uint64_t addr = t->remote.addr, key = t->remote.key;

	if (t->form == PLAIN)
		return fi_read(t->ep, buf, SIZE, desc, peer, addr, key, t->context);
	if (t->form == VECTOR)
		return fi_readv(t->ep, t->iov, t->descs, t->parts, peer, addr, key, t->context);
	return fi_readmsg(t->ep, &t->op.rma.msg, t->flags);
}

static ssize_t post_write(struct transfer *t, void *buf, void *desc, fi_addr_t peer)
{
	uint64_t addr = t->remote.addr, key = t->remote.key;

	switch (t->form) {
	case PLAIN:
		return fi_write(t->ep, buf, SIZE, desc, peer, addr, key, t->context);
	case VECTOR:
		return fi_writev(t->ep, t->iov, t->descs, t->parts, peer, addr, key, t->context);
	case MESSAGE:
		return fi_writemsg(t->ep, &t->op.rma.msg, t->flags);
	case WITH_DATA:
		return fi_writedata(t->ep, buf, SIZE, desc, TRANSFER_DATA, peer, addr, key,
				    t->context);
	case INJECT:
		return fi_inject_write(t->ep, buf, SIZE, peer, addr, key);
	default:
		return fi_inject_writedata(t->ep, buf, SIZE, TRANSFER_DATA, peer, addr, key);
	}
}

static ssize_t post_atomic(struct transfer *t, void *buf, void *desc, fi_addr_t peer)
{
	uint64_t addr = t->remote.addr, key = t->remote.key;

	if (t->form == PLAIN)
		return fi_atomic(t->ep, buf, TRANSFER_WORDS, desc, peer, addr, key, FI_UINT64,
				 FI_SUM, t->context);
	if (t->form == VECTOR)
		return fi_atomicv(t->ep, t->operands, t->descs, t->parts, peer, addr, key,
				  FI_UINT64, FI_SUM, t->context);
	if (t->form == MESSAGE)
		return fi_atomicmsg(t->ep, &t->op.atomic.msg, t->flags);
	return fi_inject_atomic(t->ep, buf, TRANSFER_WORDS, peer, addr, key, FI_UINT64, FI_SUM);
}

static ssize_t post_fetch(struct transfer *t, void *buf, void *desc, fi_addr_t peer)
{
	uint64_t addr = t->remote.addr, key = t->remote.key;

	if (t->form == PLAIN)
		return fi_fetch_atomic(t->ep, buf, TRANSFER_WORDS, desc, t->results->addr, desc,
				       peer, addr, key, FI_UINT64, FI_SUM, t->context);
	if (t->form == VECTOR)
		return fi_fetch_atomicv(t->ep, t->operands, t->descs, t->parts, t->results,
					t->descs, t->parts, peer, addr, key, FI_UINT64, FI_SUM,
					t->context);
	return fi_fetch_atomicmsg(t->ep, &t->op.fetch.msg, t->results, t->descs, t->parts,
				  t->flags);
}

static ssize_t post_compare(struct transfer *t, void *buf, void *desc, fi_addr_t peer)
{
	uint64_t addr = t->remote.addr, key = t->remote.key;

	if (t->form == PLAIN)
		return fi_compare_atomic(t->ep, buf, TRANSFER_WORDS, desc, t->compares->addr, desc,
					 t->results->addr, desc, peer, addr, key, FI_UINT64,
					 FI_CSWAP, t->context);
	if (t->form == VECTOR)
		return fi_compare_atomicv(t->ep, t->operands, t->descs, t->parts, t->compares,
					  t->descs, t->parts, t->results, t->descs, t->parts, peer,
					  addr, key, FI_UINT64, FI_CSWAP, t->context);
	return fi_compare_atomicmsg(t->ep, &t->op.compare.msg, t->compares, t->descs, t->parts,
				    t->results, t->descs, t->parts, t->flags);
}

void transfer_post(struct transfer *t)
{
	static typeof(post_send) *const posts[TRANSFER_KINDS] = {
		[FI_OP_RECV] = post_recv,
		[FI_OP_SEND] = post_send,
		[FI_OP_TRECV] = post_trecv,
		[FI_OP_TSEND] = post_tsend,
		[FI_OP_READ] = post_read,
		[FI_OP_WRITE] = post_write,
		[FI_OP_ATOMIC] = post_atomic,
		[FI_OP_FETCH_ATOMIC] = post_fetch,
		[FI_OP_COMPARE_ATOMIC] = post_compare,
	};
	ssize_t ret;

	transfer_describe(t);
	ret = RETRY(t->world, posts[t->kind](t, t->iov->iov_base, t->region.desc, peer_of(t)));
	CHECK_THAT(!ret, "%s in form %d was refused: %s", fi_tostr(&t->kind, FI_TYPE_OP_TYPE),
		   t->form, fi_strerror(-ret));
}
