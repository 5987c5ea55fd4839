/* SPDX-License-Identifier: BSD-2-Clause */
/* Collectives, messages and requests. */
#include <pthread.h>

#include "test.h"

#define LONGEST 70001
#define INT OFI_COLL_INT32

static const size_t counts[] = { 0, 3, 1500, LONGEST };
static int32_t input[MAX_RANKS * LONGEST], result[MAX_RANKS * LONGEST];

#define FOR_EACH_COUNT(count)                                                                 \
	for (size_t at_ = 0, count;                                                           \
	     at_ < sizeof(counts) / sizeof(*counts) && ((count) = counts[at_], fill(), true); \
	     at_++)

static int32_t value(int of_rank, size_t index)
{
	return (int32_t) (of_rank * 1000003 + index * 7);
}

static void fill(void)
{
	for (size_t i = 0; i < (size_t) size * LONGEST; i++)
		input[i] = value(rank, i);
}

static void check_sums(size_t count, size_t first, int ranks)
{
	for (size_t i = 0; ranks && i < count; i++) {
		int32_t sum = 0;

		for (int each = 0; each < ranks; each++)
			sum += value(each, first + i);
		CHECK(result[i] == sum);
	}
	memset(result, 0, count * sizeof(*result));
}

static void check_block(size_t place, int from, size_t first, size_t count)
{
	for (size_t i = 0; i < count; i++)
		CHECK(result[place + i] == value(from, first + i));
	memset(result + place, 0, count * sizeof(*result));
}

void reductions_give_the_serial_result(void)
{
	FOR_EACH_COUNT(count)
	{
		OK(ofi_coll_allreduce(world, input, result, count, INT, OFI_COLL_SUM, NULL));
		check_sums(count, 0, size);
		OK(ofi_coll_reduce(world, input, result, count, INT, OFI_COLL_SUM, size - 1, NULL));
		check_sums(count, 0, rank == size - 1 ? size : 0);
		OK(ofi_coll_reduce_scatter(world, input, result, count, INT, OFI_COLL_SUM, NULL));
		check_sums(count, rank * count, size);
		OK(ofi_coll_scan(world, input, result, count, INT, OFI_COLL_SUM, NULL));
		check_sums(count, 0, rank + 1);
		OK(ofi_coll_exscan(world, input, result, count, INT, OFI_COLL_SUM, NULL));
		check_sums(count, 0, rank);
		OK(ofi_coll_barrier(world, NULL));
	}
}

void blocks_reach_their_places(void)
{
	int root = size / 2;

	FOR_EACH_COUNT(count)
	{
		OK(ofi_coll_broadcast(world, rank == root ? input : result, count, INT, root,
				      NULL));
		check_block(0, root, 0, rank == root ? 0 : count);
		OK(ofi_coll_scatter(world, input, result, count, INT, root, NULL));
		check_block(0, root, rank * count, count);
		OK(ofi_coll_gather(world, input, result, count, INT, root, NULL));
		for (int from = 0; rank == root && from < size; from++)
			check_block(from * count, from, 0, count);
		OK(ofi_coll_allgather(world, input, result, count, INT, NULL));
		for (int from = 0; from < size; from++)
			check_block(from * count, from, 0, count);
		OK(ofi_coll_alltoall(world, input, result, count, INT, NULL));
		for (int from = 0; from < size; from++)
			check_block(from * count, from, rank * count, count);
	}
}

void blocks_may_vary(void)
{
	size_t lengths[MAX_RANKS] = { 0 }, own[MAX_RANKS], offsets[MAX_RANKS] = { 0 }, before = 0;

	fill();
	for (int i = 0; i < size; i++) {
		lengths[i] = counts[(i + 1) % 4];
		own[i] = counts[(rank + 1) % 4];
		offsets[i] = (size_t) (size - 1 - i) * LONGEST;
		before += i < rank ? lengths[i] : 0;
	}
	OK(ofi_coll_allgatherv(world, input, lengths[rank], result, lengths, offsets, INT, NULL));
	for (int from = 0; from < size; from++)
		check_block(offsets[from], from, 0, lengths[from]);
	OK(ofi_coll_gatherv(world, input, lengths[rank], result, lengths, offsets, INT, 0, NULL));
	for (int from = 0; !rank && from < size; from++)
		check_block(offsets[from], from, 0, lengths[from]);
	OK(ofi_coll_scatterv(world, input, lengths, offsets, result, lengths[rank], INT, 0, NULL));
	check_block(0, 0, offsets[rank], lengths[rank]);
	OK(ofi_coll_alltoallv(world, input, own, offsets, result, lengths, offsets, INT, NULL));
	for (int from = 0; from < size; from++)
		check_block(offsets[from], from, offsets[rank], lengths[from]);
	OK(ofi_coll_reduce_scatterv(world, input, lengths, result, INT, OFI_COLL_SUM, NULL));
	check_sums(lengths[rank], before, size);
}

void thousands_of_requests_end_by_wait_or_test(void)
{
	static struct ofi_coll_request *requests[3000];
	const size_t count = sizeof(requests) / sizeof(void *);
	struct ofi_coll_comm *part;

	fill();
	for (size_t i = 0; i < count; i++)
		OK(ofi_coll_allreduce(world, &input[i], &result[i], 1, INT, OFI_COLL_SUM,
				      &requests[i]));
	OK(ofi_coll_split(world, 0, 0, &part));
	for (size_t i = 0; i < count; i++) {
		for (int done = 0; i % 2 && !done;)
			OK(ofi_coll_test(&requests[i], &done));
		CHECK(!(i % 2) || !requests[i]);
		OK(ofi_coll_wait(&requests[i]));
		CHECK(!requests[i]);
	}
	check_sums(count, 0, size);
	ofi_coll_free(part);
}

void persistent_requests_may_start_in_any_order(void)
{
	size_t lengths[MAX_RANKS], offsets[MAX_RANKS];
	struct ofi_coll_request *requests[2];
	int32_t own, sum;

	for (int i = 0; i < size; i++) {
		lengths[i] = 1;
		offsets[i] = i;
	}
	OK(ofi_coll_prepare(world,
			    &(struct ofi_coll_call){ .kind = OFI_COLL_ALLREDUCE,
						     .datatype = INT,
						     .op = OFI_COLL_SUM,
						     .count = 1,
						     .input.base = &own,
						     .result.base = &sum },
			    &requests[0]));
	OK(ofi_coll_prepare(world,
			    &(struct ofi_coll_call){ .kind = OFI_COLL_ALLGATHERV,
						     .datatype = INT,
						     .count = 1,
						     .input.base = &own,
						     .result = { result, NULL, lengths, offsets } },
			    &requests[1]));
	memset(offsets, 0, sizeof(offsets));
	for (int round = 0; round < 5; round++) {
		own = rank * round;
		OK(ofi_coll_start(requests[rank % 2]) || ofi_coll_start(requests[1 - rank % 2]));
		OK(ofi_coll_wait(&requests[0]) || ofi_coll_wait(&requests[1]));
		CHECK(sum == round * size * (size - 1) / 2 &&
		      result[size - 1] == (size - 1) * round);
	}
	OK(ofi_coll_request_free(&requests[0]) || ofi_coll_request_free(&requests[1]));
}

void messages_keep_their_order_within_a_tag(void)
{
	int next = (rank + 1) % size, previous = (rank + size - 1) % size;
	struct ofi_coll_request *sends[3];

	FOR_EACH_COUNT(count)
	{
		for (int i = 0; size > 1 && i < 3; i++)
			OK(ofi_coll_send(world, input + i, count, INT, next, i / 2, &sends[i]));
		for (int i = 0; size > 1 && i < 3; i++) {
			int sent = (i + 2) % 3;

			OK(ofi_coll_receive(world, result, count, INT, previous, sent / 2, NULL));
			check_block(0, previous, sent, count);
		}
		for (int i = 0; size > 1 && i < 3; i++)
			OK(ofi_coll_wait(&sends[i]));
	}
	FAILS(ofi_coll_send(world, input, 1, INT, rank, 0, NULL), EINVAL, "to itself");
}

void an_exchange_may_name_a_rank_twice_or_itself(void)
{
	int next = (rank + 1) % size, previous = (rank + size - 1) % size;
	struct ofi_coll_neighbors neighbors = { (int[]){ next, -1, next, rank },
						(int[]){ previous, previous, rank }, 4, 3, 0 };

	fill();
	OK(ofi_coll_run(world,
			&(struct ofi_coll_call){ .kind = OFI_COLL_EXCHANGE,
						 .datatype = INT,
						 .count = 900,
						 .input.base = input,
						 .result.base = result,
						 .neighbors = &neighbors },
			NULL));
	check_block(0, previous, 0, 900);
	check_block(900, previous, 1800, 900);
	check_block(1800, rank, 2700, 900);
}

/* A buffer whose bytes lie back to front, below its context. */
static void pack_reversed(void *end, size_t offset, void *to, size_t len)
{
	for (size_t i = 0; i < len; i++)
		((char *) to)[i] = *((char *) end - 1 - offset - i);
}

static void unpack_reversed(void *end, size_t offset, const void *from, size_t len)
{
	for (size_t i = 0; i < len; i++)
		*((char *) end - 1 - offset - i) = ((const char *) from)[i];
}

void packers_stand_for_buffers(void)
{
	static int32_t reversed[2][MAX_RANKS * LONGEST];

	FOR_EACH_COUNT(count)
	{
		size_t bytes = size * count * sizeof(int32_t);
		struct ofi_coll_packer in = { pack_reversed, NULL, (char *) reversed[0] + bytes };
		struct ofi_coll_packer out = { pack_reversed, unpack_reversed,
					       (char *) reversed[1] + bytes };

		unpack_reversed(in.context, 0, input, bytes);
		for (int round = 0; round < 4; round++) {
			bool gathers = round / 2, packs = (rank + round) % 2;

			OK(ofi_coll_run(
				world,
				&(struct ofi_coll_call){
					.kind = gathers ? OFI_COLL_ALLGATHER : OFI_COLL_ALLTOALL,
					.datatype = INT,
					.count = count,
					.input = { .base = input,
						   .packer = packs || rank ? &in : NULL },
					.result = { .base = result,
						    .packer = packs ? &out : NULL } },
				NULL));
			pack_reversed(out.context, 0, result, packs ? bytes : 0);
			for (int from = 0; from < size; from++)
				check_block(from * count, from, gathers ? 0 : rank * count, count);
		}
	}
}

/* An element is a number and ten to the power of its length. */
static void append_digits(const void *in, void *inout, size_t count, void *context)
{
	const int32_t *left = in;
	int32_t *right = inout;

	right[0] += left[0] * right[1];
	right[1] *= left[1];
}

void an_operation_of_the_callers_keeps_rank_order(void)
{
	int32_t digits[] = { rank + 1, 10 }, again[] = { rank + 1, 10 }, expected = 0;
	struct ofi_coll_request *request;
	enum ofi_coll_op op;

	OK(ofi_coll_op_create(world, append_digits, sizeof(digits), 0, NULL, &op));
	OK(ofi_coll_allreduce(world, digits, digits, 1, INT, op, NULL));
	for (int i = 1; i <= size; i++)
		expected = 10 * expected + i;
	CHECK(digits[0] == expected);
	OK(ofi_coll_prepare(world,
			    &(struct ofi_coll_call){ .kind = OFI_COLL_ALLREDUCE,
						     .op = op,
						     .count = 1,
						     .input.base = again,
						     .result.base = again },
			    &request));
	OK(ofi_coll_op_free(world, op));
	OK(ofi_coll_start(request) || ofi_coll_wait(&request) || ofi_coll_request_free(&request));
	CHECK(again[0] == expected);
	FAILS(ofi_coll_op_free(world, op), EINVAL, "not a created operation");
}

void bad_arguments_are_refused_and_break_nothing(void)
{
	struct ofi_coll_comm *none;

	if (rank == 0) {
		FAILS(ofi_coll_broadcast(world, input, 1, INT, size, NULL), EINVAL, "root");
		FAILS(ofi_coll_broadcast(world, input, 1, INT, -1, NULL), EINVAL, "root");
		FAILS(ofi_coll_allreduce(world, NULL, result, 1, INT, OFI_COLL_SUM, NULL), EINVAL,
		      "NULL");
		FAILS(ofi_coll_allreduce(world, input, input + 1, 2, INT, OFI_COLL_SUM, NULL),
		      EINVAL, "overlap");
		FAILS(ofi_coll_allreduce(world, input, result, 1, OFI_COLL_FLOAT, OFI_COLL_BXOR,
					 NULL),
		      EOPNOTSUPP, "does not support");
		FAILS(ofi_coll_allgather(world, input, result, SIZE_MAX / 2, INT, NULL), EMSGSIZE,
		      "larger than any buffer");
		FAILS(ofi_coll_allgatherv(world, input, 1, result, NULL, NULL, INT, NULL), EINVAL,
		      "array");
		FAILS(ofi_coll_receive(world, result, 1, INT, size, 0, NULL), EINVAL,
		      "not in the communicator");
		FAILS(ofi_coll_run(world, &(struct ofi_coll_call){ .kind = 99 }, NULL), EINVAL,
		      "kind");
		FAILS(ofi_coll_barrier(NULL, NULL), EINVAL, "NULL");
		FAILS(ofi_coll_subset(world, (int[]){ 0, 0 }, 2, 1, &none), EINVAL, "the same");
		FAILS(ofi_coll_init(&(struct ofi_coll_config){ .rank = 2, .size = 2 }, &none),
		      EINVAL, "rank");
		FAILS(ofi_coll_init_pmix(0, &none) == 0 ? 0 : -EINVAL, EINVAL, "PMIx");
	}
	check_sum(world, 1);
}

static void *sum_often(void *comm)
{
	for (int round = 0; round < 200; round++)
		check_sum(comm, round);
	ofi_coll_free(comm);
	return NULL;
}

void threads_may_use_their_own_communicators(void)
{
	pthread_t threads[3];

	for (int i = 0; i < 3; i++) {
		struct ofi_coll_comm *copy;

		OK(ofi_coll_duplicate(world, &copy) ||
		   pthread_create(&threads[i], NULL, sum_often, copy));
	}
	for (int i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);
}

void a_probe_finds_a_send_that_has_no_receive(void)
{
	int sender = 0;

	OK(ofi_coll_barrier(world, NULL));
	if (size == 1) {
		FAILS(ofi_coll_probe(world, 4, &sender), ECONNRESET, "no other rank");
		return;
	}
	FOR_EACH_COUNT(count)
	{
		if (rank)
			OK(ofi_coll_send(world, input, count, INT, 0, 4, NULL));
		for (int left = rank ? 0 : size - 1; left; left--) {
			do
				OK(ofi_coll_probe(world, 4, &sender));
			while (sender == OFI_COLL_ANY_RANK);
			OK(ofi_coll_receive(world, result, count, INT, sender, 4, NULL));
			check_block(0, sender, 0, count);
		}
		OK(ofi_coll_probe(world, rank ? 5 : 4, &sender));
		CHECK(sender == OFI_COLL_ANY_RANK);
		OK(ofi_coll_barrier(world, NULL));
	}
}
