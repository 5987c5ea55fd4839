/* SPDX-License-Identifier: BSD-2-Clause */
/* Makes a datatype's layout from its constructors' arguments, and keeps that as its attribute. */
#include "decode.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/param.h>

#define HAS_VALUE_INDEX (MPI_VERSION * 10 + MPI_SUBVERSION >= 41)

/* The arguments of a constructor. A large-count one has its counts and addresses in `large`. */
struct contents {
	int combiner;
	MPI_Count int_count, address_count, large_count, part_count;
	int *ints;
	MPI_Aint *addresses;
	MPI_Count *large;
	MPI_Datatype *parts;
};

#if MPI_VERSION >= 4

/* The older calls raise an error for a datatype that a large-count constructor made. */
static struct contents envelope_of(MPI_Datatype handle)
{
	struct contents is = { 0 };

	PMPI_Type_get_envelope_c(handle, &is.int_count, &is.address_count, &is.large_count,
				 &is.part_count, &is.combiner);
	return is;
}

static void get_contents(MPI_Datatype handle, struct contents *is)
{
	PMPI_Type_get_contents_c(handle, is->int_count, is->address_count, is->large_count,
				 is->part_count, is->ints, is->addresses, is->large, is->parts);
}

#else

static struct contents envelope_of(MPI_Datatype handle)
{
	int ints, addresses, parts, combiner;

	PMPI_Type_get_envelope(handle, &ints, &addresses, &parts, &combiner);
	return (struct contents){ .combiner = combiner,
				  .int_count = ints,
				  .address_count = addresses,
				  .part_count = parts };
}

static void get_contents(MPI_Datatype handle, struct contents *is)
{
	PMPI_Type_get_contents(handle, (int) is->int_count, (int) is->address_count,
			       (int) is->part_count, is->ints, is->addresses, is->parts);
}

#endif

static bool is_elementary(int combiner)
{
	return combiner == MPI_COMBINER_NAMED || combiner == MPI_COMBINER_F90_INTEGER ||
	       combiner == MPI_COMBINER_F90_REAL || combiner == MPI_COMBINER_F90_COMPLEX;
}

static bool is_predefined(int combiner)
{
#if HAS_VALUE_INDEX
	if (combiner == MPI_COMBINER_VALUE_INDEX)
		return true;
#endif
	return is_elementary(combiner);
}

static struct coll_mpi_array take_ints(struct contents *args, size_t count)
{
	args->ints += count;
	return (struct coll_mpi_array){ args->ints - count, sizeof(int) };
}

static struct coll_mpi_array take_counts(struct contents *args, size_t count)
{
	if (!args->large_count)
		return take_ints(args, count);
	args->large += count;
	return (struct coll_mpi_array){ args->large - count, sizeof(MPI_Count) };
}

static struct coll_mpi_array take_addresses(struct contents *args, size_t count)
{
	if (args->large_count)
		return take_counts(args, count);
	args->addresses += count;
	return (struct coll_mpi_array){ args->addresses - count, sizeof(MPI_Aint) };
}

static int64_t take_count(struct contents *args)
{
	return coll_mpi_entry(take_counts(args, 1), 0);
}

struct part {
	struct coll_mpi_node node;
	ptrdiff_t extent;
};

static struct part decode(struct coll_mpi_layout *layout, MPI_Datatype handle);

static struct coll_mpi_node block_of(struct coll_mpi_layout *layout, struct part part, size_t count,
				     ptrdiff_t place)
{
	struct coll_mpi_node block = coll_mpi_node_loop(layout, part.node, count, part.extent);

	block.place += place;
	return block;
}

static struct coll_mpi_node decode_vector(struct coll_mpi_layout *layout, struct contents args,
					  struct part part)
{
	size_t count = take_count(&args), length = take_count(&args);
	ptrdiff_t stride = args.combiner == MPI_COMBINER_VECTOR
				   ? take_count(&args) * part.extent
				   : coll_mpi_entry(take_addresses(&args, 1), 0);

	return coll_mpi_node_loop(layout, block_of(layout, part, length, 0), count, stride);
}

/* For a struct, and for every kind of indexed datatype. */
static struct coll_mpi_node decode_list(struct coll_mpi_layout *layout, struct contents args,
					struct part part)
{
	bool one_length = args.combiner == MPI_COMBINER_INDEXED_BLOCK ||
			  args.combiner == MPI_COMBINER_HINDEXED_BLOCK;
	bool in_elements = args.combiner == MPI_COMBINER_INDEXED ||
			   args.combiner == MPI_COMBINER_INDEXED_BLOCK;
	size_t count = take_count(&args);
	struct coll_mpi_array lengths = take_counts(&args, one_length ? 1 : count);
	struct coll_mpi_array places =
		in_elements ? take_counts(&args, count) : take_addresses(&args, count);
	struct coll_mpi_node *blocks = coll_mpi_nodes(layout, count);

	for (size_t i = 0; blocks && i < count; i++) {
		if (args.combiner == MPI_COMBINER_STRUCT && i && args.parts[i] != args.parts[i - 1])
			part = decode(layout, args.parts[i]);
		blocks[i] = block_of(layout, part, coll_mpi_entry(lengths, one_length ? 0 : i),
				     coll_mpi_entry(places, i) * (in_elements ? part.extent : 1));
	}
	return coll_mpi_node_list(blocks, blocks ? count : 0);
}

static struct coll_mpi_node decode_subarray(struct coll_mpi_layout *layout, struct contents args,
					    struct part part)
{
	int dimensions = *args.ints++;
	struct coll_mpi_array sizes = take_counts(&args, dimensions),
			      lengths = take_counts(&args, dimensions);
	struct coll_mpi_array starts = take_counts(&args, dimensions);

	for (int i = 0; i < dimensions; i++) {
		int at = *args.ints == MPI_ORDER_C ? dimensions - 1 - i : i;

		part.node = block_of(layout, part, coll_mpi_entry(lengths, at),
				     coll_mpi_entry(starts, at) * part.extent);
		part.extent *= coll_mpi_entry(sizes, at);
	}
	return part.node;
}

/* One of `processes` takes every so-manieth block of a dimension, and the last may be short. */
static struct coll_mpi_node deal_out(struct coll_mpi_layout *layout, struct part part, int64_t size,
				     int64_t block, int process, int processes)
{
	int64_t first = process * block, cycle = processes * block;
	int64_t whole = size >= first + block ? (size - first - block) / cycle + 1 : 0,
		rest = first + whole * cycle;
	struct coll_mpi_node *both = coll_mpi_nodes(layout, 2);

	if (!both)
		return coll_mpi_node_run(0, 0);
	both[0] = coll_mpi_node_loop(layout, block_of(layout, part, block, first * part.extent),
				     whole, cycle * part.extent);
	both[1] = block_of(layout, part, MAX(size - rest, 0), rest * part.extent);
	return coll_mpi_node_list(both, 2);
}

/* Processes lie in row-major order, whatever the array does. */
static struct coll_mpi_node decode_darray(struct coll_mpi_layout *layout, struct contents args,
					  struct part part)
{
	int rank = args.ints[1], dimensions = args.ints[2];
	struct coll_mpi_array sizes = (take_ints(&args, 3), take_counts(&args, dimensions));
	const int *ways = args.ints, *blocks = ways + dimensions, *grid = blocks + dimensions;

	for (int i = 0; i < dimensions; i++) {
		int at = grid[dimensions] == MPI_ORDER_C ? dimensions - 1 - i : i, process = rank;
		int64_t size = coll_mpi_entry(sizes, at), block = blocks[at];

		for (int later = dimensions - 1; later > at; later--)
			process /= grid[later];
		if (ways[at] == MPI_DISTRIBUTE_NONE || block == MPI_DISTRIBUTE_DFLT_DARG)
			block = ways[at] == MPI_DISTRIBUTE_CYCLIC ? 1 : howmany(size, grid[at]);
		part.node =
			deal_out(layout, part, size, MAX(block, 1), process % grid[at], grid[at]);
		part.extent *= size;
	}
	return part.node;
}

#if HAS_VALUE_INDEX
static struct coll_mpi_node decode_pair(struct coll_mpi_layout *layout, struct part value,
					struct part index)
{
	struct coll_mpi_node *both = coll_mpi_nodes(layout, 2);

	if (both) {
		both[0] = value.node;
		both[1] = block_of(layout, index, 1, roundup(value.extent, index.extent));
	}
	return coll_mpi_node_list(both, both ? 2 : 0);
}
#endif

static struct coll_mpi_node construct(struct coll_mpi_layout *layout, struct contents args)
{
	struct part part = args.part_count ? decode(layout, *args.parts)
					   : (struct part){ coll_mpi_node_run(0, 0), 0 };

	switch (args.combiner) {
	case MPI_COMBINER_DUP:
	case MPI_COMBINER_RESIZED:
		return part.node;
	case MPI_COMBINER_CONTIGUOUS:
		return block_of(layout, part, take_count(&args), 0);
	case MPI_COMBINER_VECTOR:
	case MPI_COMBINER_HVECTOR:
		return decode_vector(layout, args, part);
	case MPI_COMBINER_INDEXED:
	case MPI_COMBINER_HINDEXED:
	case MPI_COMBINER_INDEXED_BLOCK:
	case MPI_COMBINER_HINDEXED_BLOCK:
	case MPI_COMBINER_STRUCT:
		return decode_list(layout, args, part);
	case MPI_COMBINER_SUBARRAY:
		return decode_subarray(layout, args, part);
	case MPI_COMBINER_DARRAY:
		return decode_darray(layout, args, part);
#if HAS_VALUE_INDEX
	case MPI_COMBINER_VALUE_INDEX:
		return decode_pair(layout, part, decode(layout, args.parts[1]));
#endif
	default:
		layout->is_incomplete = true;
		return part.node;
	}
}

static struct coll_mpi_node decode_derived(struct coll_mpi_layout *layout, MPI_Datatype handle,
					   struct contents args)
{
	struct coll_mpi_node node = coll_mpi_node_run(0, 0);

	args.ints = calloc(args.int_count + 1, sizeof(int));
	args.addresses = calloc(args.address_count + 1, sizeof(MPI_Aint));
	args.large = calloc(args.large_count + 1, sizeof(MPI_Count));
	args.parts = calloc(args.part_count + 1, sizeof(MPI_Datatype));
	if (args.ints && args.addresses && args.large && args.parts) {
		get_contents(handle, &args);
		node = construct(layout, args);
		for (MPI_Count i = 0; i < args.part_count; i++) {
			if (!is_predefined(envelope_of(args.parts[i]).combiner))
				PMPI_Type_free(&args.parts[i]);
		}
	} else {
		layout->is_incomplete = true;
	}
	free(args.ints);
	free(args.addresses);
	free(args.large);
	free(args.parts);
	return node;
}

/* Whatever does not come to the size that MPI gives is left to MPI to pack. */
static struct part decode(struct coll_mpi_layout *layout, MPI_Datatype handle)
{
	bool (*is_internal)(MPI_Datatype) = coll_mpi_job.shell.type_is_internal;
	const struct coll_mpi_type *known = coll_mpi_type_slot(handle);
	MPI_Count size, lower, extent, true_lower, true_extent;
	struct coll_mpi_node node = coll_mpi_node_run(0, 0);

	if (known->size)
		return (struct part){ known->layout ? known->layout->root
						    : coll_mpi_node_run(0, known->size),
				      known->extent };
	PMPI_Type_size_x(handle, &size);
	PMPI_Type_get_extent_x(handle, &lower, &extent);
	PMPI_Type_get_true_extent_x(handle, &true_lower, &true_extent);
	if (size && !(is_internal && is_internal(handle))) {
		struct contents args = envelope_of(handle);

		node = is_elementary(args.combiner) ? coll_mpi_node_run(true_lower, true_extent)
						    : decode_derived(layout, handle, args);
	}
	layout->is_incomplete |= node.size != (size_t) size;
	return (struct part){ node, extent };
}

static int keyval = MPI_KEYVAL_INVALID;

static int forget(MPI_Datatype handle, int key, void *layout, void *state)
{
	coll_mpi_layout_release(layout);
	return MPI_SUCCESS;
}

static void create_keyval(void)
{
	PMPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, forget, &keyval, NULL);
}

/* False for a datatype that was never committed. */
static bool can_be_packed(MPI_Datatype handle)
{
	char nothing = 0;
	int position = 0;

	return !PMPI_Pack(&nothing, 0, handle, &nothing, 0, &position, MPI_COMM_SELF);
}

static struct coll_mpi_layout *attached_to(MPI_Datatype handle)
{
	struct coll_mpi_layout *layout;
	int found = 0;

	return !PMPI_Type_get_attr(handle, keyval, &layout, &found) && found ? layout : NULL;
}

/* A second thread must not replace the layout that the first is using. */
static struct coll_mpi_layout *attach(MPI_Datatype handle)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	struct coll_mpi_layout *layout = coll_mpi_layout_create(), *first;
	struct part whole;

	if (!layout)
		return NULL;
	whole = decode(layout, handle);
	layout->root = whole.node;
	layout->extent = whole.extent;
	pthread_mutex_lock(&lock);
	first = attached_to(handle);
	if (first || PMPI_Type_set_attr(handle, keyval, layout)) {
		coll_mpi_layout_release(layout);
		layout = first;
	}
	pthread_mutex_unlock(&lock);
	return layout;
}

bool coll_mpi_type_query(MPI_Datatype handle, struct coll_mpi_type *type)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	bool (*is_internal)(MPI_Datatype) = coll_mpi_job.shell.type_is_internal;
	struct coll_mpi_layout *layout;
	MPI_Count size, lower, extent;

	if (!handle || handle == MPI_DATATYPE_NULL)
		return false;
	pthread_once(&once, create_keyval);
	*type = (struct coll_mpi_type){ .handle = handle,
					.freeable = !is_internal || !is_internal(handle) };
	layout = type->freeable ? attached_to(handle) : NULL;
	if (!layout && !can_be_packed(handle))
		return false;
	layout = layout ?: type->freeable ? attach(handle) : NULL;
	if (!layout || layout->is_incomplete) {
		PMPI_Type_size_x(handle, &size);
		PMPI_Type_get_extent_x(handle, &lower, &extent);
		type->size = size;
		type->extent = extent;
		return true;
	}
	type->size = layout->root.size;
	type->extent = layout->extent;
	type->dense = coll_mpi_layout_is_dense(layout);
	type->layout = type->dense ? NULL : layout;
	coll_mpi_layout_hold(type->layout);
	return true;
}
