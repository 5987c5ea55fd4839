/* SPDX-License-Identifier: BSD-2-Clause */
/* Follows what every block holds as the plans run, and compares the results with what is due. */
#include "algo/check/checker.h"

#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

/* An expression over one block of some members' inputs. A zeroed one was never written. */
struct value {
	/* Hashes of the tree, and of its leaves in any order. */
	uint64_t tree, leaves;
	uint32_t leaf_count, first_rank, block;
	bool out_of_order, final;
};

struct machine {
	struct coll_checker *checker;
	/* Every member's cells, from first[rank] on. */
	struct value *cells;
	size_t *first;
	/* By rank: its reduction, as reproducible mode would compute it. */
	struct value *due;
};

static uint64_t hash_pair(uint64_t left, uint64_t right)
{
	uint64_t pair[2] = { left, right };

	return XXH3_64bits(pair, sizeof(pair));
}

static struct value leaf(uint32_t rank, uint32_t block)
{
	uint64_t hash = hash_pair(rank, 0);

	return (struct value){ hash, hash, .leaf_count = 1, .first_rank = rank, .block = block };
}

static struct value combine(struct value left, struct value right)
{
	return (struct value){
		.tree = hash_pair(left.tree, right.tree),
		.leaves = left.leaves + right.leaves,
		.leaf_count = left.leaf_count + right.leaf_count,
		.first_rank = left.first_rank,
		.block = left.block,
		.out_of_order = left.out_of_order || right.out_of_order ||
				left.first_rank + left.leaf_count != right.first_rank,
	};
}

static bool is_scan(const struct coll_check *check)
{
	return check->kind == FI_COLL_SCAN || check->kind == FI_COLL_EXSCAN;
}

/* Pairs off the first ranks to leave a power of two, and then halves that level by level. */
static void serial_reduction(struct value *values, uint32_t size)
{
	uint32_t width = 1, pairs;

	while (2 * width <= size)
		width *= 2;
	pairs = size - width;
	for (uint32_t i = 0; i < width; i++)
		values[i] =
			i < pairs ? combine(values[2 * i], values[2 * i + 1]) : values[i + pairs];
	for (width /= 2; width; width /= 2)
		for (uint32_t i = 0; i < width; i++)
			values[i] = combine(values[2 * i], values[2 * i + 1]);
	for (uint32_t rank = 1; rank < size; rank++)
		values[rank] = values[0];
}

static void serial_scan(struct value *values, uint32_t size, bool exclusive)
{
	for (uint32_t distance = 1; distance < size; distance *= 2)
		for (uint32_t rank = size - 1; rank >= distance; rank--)
			values[rank] = combine(values[rank - distance], values[rank]);
	if (exclusive)
		memmove(values + 1, values, (size - 1) * sizeof(*values));
}

static struct value *values_at(const struct machine *machine, uint32_t rank,
			       struct coll_range range)
{
	return &machine->cells[machine->first[rank] +
			       coll_check_cell(machine->checker, rank, range)];
}

static void load_inputs(struct machine *machine)
{
	const struct coll_checker *checker = machine->checker;
	const struct coll_check *check = checker->check;

	for (uint32_t rank = 0; rank < check->size; rank++) {
		bool broadcasts = check->kind == FI_COLL_BROADCAST && rank == check->root;
		struct coll_range input = { .buffer = broadcasts ? COLL_RESULT : COLL_INPUT };
		struct value *values = values_at(machine, rank, input);

		machine->due[rank] = leaf(rank, 0);
		if (broadcasts || coll_check_reads_input(checker, rank))
			for (uint32_t block = 0; block < checker->input_blocks; block++)
				values[block] = leaf(rank, block);
	}
	if (is_scan(check))
		serial_scan(machine->due, check->size, check->kind == FI_COLL_EXSCAN);
	else
		serial_reduction(machine->due, check->size);
}

static bool reduce_block(struct machine *machine, struct coll_item_id id, struct value *dst,
			 struct value left, struct value right)
{
	struct coll_checker *checker = machine->checker;
	bool final = coll_item_of(checker, id)->flags & COLL_FINAL;

	if (left.block != right.block)
		return coll_check_fail(checker, id, "combines block %u with block %u", left.block,
				       right.block);
	if (left.final || right.final)
		return coll_check_fail(checker, id, "reduces a value that is already final");
	*dst = combine(left, right);
	dst->final = final;
	if (final != (!is_scan(checker->check) && dst->leaf_count == checker->check->size))
		return coll_check_fail(checker, id, "is wrong about being final");
	return true;
}

static bool copy_block(struct machine *machine, struct coll_item_id id, struct value *dst,
		       struct value src)
{
	const struct coll_item *item = coll_item_of(machine->checker, id);

	*dst = src;
	if (!(item->flags & COLL_FINAL))
		return true;
	if (src.final || machine->due[id.rank].leaf_count != 1 || item->dst.buffer != COLL_RESULT)
		return coll_check_fail(machine->checker, id, "is wrong about being final");
	dst->final = true;
	return true;
}

static const struct value *read_range(struct machine *machine, struct coll_item_id id,
				      struct coll_range range)
{
	const struct value *values = values_at(machine, id.rank, range);

	for (uint32_t i = 0; i < range.count; i++) {
		if (!values[i].leaf_count) {
			coll_check_fail(machine->checker, id, "reads a block that holds nothing");
			return NULL;
		}
	}
	return values;
}

/* `message` carries a send's data to the receive that follows it. */
static bool run_item(struct machine *machine, struct coll_item_id id, const struct value **message)
{
	const struct coll_item *item = coll_item_of(machine->checker, id);
	struct value *dst = values_at(machine, id.rank, item->dst);
	const struct value *src, *other;
	bool ok;

	src = item->kind == COLL_RECV ? *message : read_range(machine, id, item->src);
	other = item->kind == COLL_REDUCE ? read_range(machine, id, item->right) : *message;
	if (item->kind == COLL_SEND)
		*message = src;

	ok = src && other;
	for (uint32_t i = 0; ok && i < item->dst.count; i++) {
		if (item->kind == COLL_RECV || item->kind == COLL_COPY)
			ok = copy_block(machine, id, &dst[i], src[i]);
		else if (item->flags & COLL_MESSAGE_LEFT)
			ok = reduce_block(machine, id, &dst[i], other[i], src[i]);
		else
			ok = reduce_block(machine, id, &dst[i], src[i], other[i]);
	}
	return ok;
}

static struct value due_in(const struct machine *machine, uint32_t rank, uint32_t block)
{
	const struct coll_check *check = machine->checker->check;
	struct value due = machine->due[rank];

	if (!coll_kind_is(check->kind, COLL_KIND_REDUCES))
		due = leaf(coll_kind_is(check->kind, COLL_KIND_WIDE_RESULT) ? block : check->root,
			   0);
	if (coll_kind_is(check->kind, COLL_KIND_VECTOR))
		due.block = block;
	if (coll_kind_is(check->kind, COLL_KIND_WIDE_INPUT))
		due.block = rank;
	return due;
}

/* What is wrong with a block of a member's result, or NULL. */
static const char *fault_in(const struct machine *machine, uint32_t rank, uint32_t block)
{
	const struct coll_check *check = machine->checker->check;
	struct coll_range range = { COLL_RESULT, block, 1 };
	struct value got = *values_at(machine, rank, range), due = due_in(machine, rank, block);

	if (!got.leaf_count)
		return "is never written";
	if (got.leaves != due.leaves || got.leaf_count != due.leaf_count || got.block != due.block)
		return "does not hold each of its inputs exactly once";
	if (!coll_kind_is(check->kind, COLL_KIND_REDUCES))
		return NULL;
	if (got.leaf_count == 1 && !got.final)
		return "is one input, but not by a final copy";
	if (!check->commutative && got.out_of_order)
		return "is not combined in rank order";
	if (check->reproducible && got.tree != due.tree)
		return "is not the fixed tree";
	if (check->kind == FI_COLL_ALLREDUCE && got.tree != values_at(machine, 0, range)->tree)
		return "is another expression than on rank 0";
	return NULL;
}

static bool check_result(struct machine *machine, uint32_t rank)
{
	for (uint32_t block = 0; block < machine->checker->result_blocks; block++) {
		const char *fault = fault_in(machine, rank, block);

		if (fault)
			return coll_check_fail(machine->checker,
					       (struct coll_item_id){ rank, COLL_NO_ITEM },
					       "block %u of the result %s", block, fault);
	}
	return true;
}

static bool run(struct machine *machine)
{
	const struct value *message = machine->cells;

	load_inputs(machine);
	for (size_t i = 0; i < machine->checker->item_count; i++)
		if (!run_item(machine, machine->checker->order[i], &message))
			return false;
	for (uint32_t rank = 0; rank < machine->checker->check->size; rank++)
		if (coll_check_gets_result(machine->checker, rank) && !check_result(machine, rank))
			return false;
	return true;
}

bool coll_check_values(struct coll_checker *checker)
{
	uint32_t size = checker->check->size;
	struct machine machine = {
		.checker = checker,
		.first = coll_check_alloc(checker, size + 1, sizeof(size_t)),
		.due = coll_check_alloc(checker, size, sizeof(struct value)),
	};
	bool ok = machine.first && machine.due;

	for (uint32_t rank = 0; ok && rank < size; rank++)
		machine.first[rank + 1] =
			machine.first[rank] + coll_check_cell_count(checker, rank);
	if (ok)
		machine.cells =
			coll_check_alloc(checker, machine.first[size], sizeof(struct value));
	ok = machine.cells && run(&machine);
	free(machine.cells);
	free(machine.first);
	free(machine.due);
	return ok;
}
