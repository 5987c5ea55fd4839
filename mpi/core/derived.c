/* SPDX-License-Identifier: BSD-2-Clause */
/* Asks MPI about a derived datatype, and finds out whether it needs packing. */
#include "endpoint.h"
#include "types.h"

/* A struct with more fields than this is packed unseen. */
#define MAX_PARTS 8

/* How a datatype was made. */
struct envelope {
	MPI_Count ints, addresses, large_counts, parts;
	int combiner;
};

/* The arguments of its constructor. */
struct contents {
	int ints[MAX_PARTS + 1];
	MPI_Aint addresses[MAX_PARTS];
	MPI_Datatype parts[MAX_PARTS];
};

#if MPI_VERSION >= 4

/* The older calls raise an error for a datatype that a large-count constructor made. */
static struct envelope envelope_of(MPI_Datatype handle)
{
	struct envelope is;

	PMPI_Type_get_envelope_c(handle, &is.ints, &is.addresses, &is.large_counts, &is.parts,
				 &is.combiner);
	return is;
}

static void get_contents(MPI_Datatype handle, const struct envelope *is, struct contents *contents)
{
	MPI_Count large_counts[3]; /* as many as a vector has */

	PMPI_Type_get_contents_c(handle, is->ints, is->addresses, is->large_counts, is->parts,
				 contents->ints, contents->addresses, large_counts,
				 contents->parts);
}

#else

static struct envelope envelope_of(MPI_Datatype handle)
{
	int ints, addresses, parts, combiner;

	PMPI_Type_get_envelope(handle, &ints, &addresses, &parts, &combiner);
	return (struct envelope){ ints, addresses, 0, parts, combiner };
}

static void get_contents(MPI_Datatype handle, const struct envelope *is, struct contents *contents)
{
	PMPI_Type_get_contents(handle, (int) is->ints, (int) is->addresses, (int) is->parts,
			       contents->ints, contents->addresses, contents->parts);
}

#endif

static void free_part(MPI_Datatype part)
{
	int combiner = envelope_of(part).combiner;

	if (combiner != MPI_COMBINER_NAMED && combiner != MPI_COMBINER_F90_INTEGER &&
	    combiner != MPI_COMBINER_F90_REAL && combiner != MPI_COMBINER_F90_COMPLEX)
		PMPI_Type_free(&part);
}

static bool is_understood(const struct envelope *is)
{
	if (is->combiner == MPI_COMBINER_STRUCT)
		return is->parts <= MAX_PARTS && !is->large_counts;
	return is->combiner == MPI_COMBINER_DUP || is->combiner == MPI_COMBINER_RESIZED ||
	       is->combiner == MPI_COMBINER_CONTIGUOUS || is->combiner == MPI_COMBINER_VECTOR ||
	       is->combiner == MPI_COMBINER_HVECTOR;
}

static bool examine(MPI_Datatype handle, struct coll_mpi_type *type);

/*
 * Whether a datatype that has no gaps also lists its bytes in their order in memory. It may
 * wrongly say no, which only costs packing.
 */
static bool is_in_order(MPI_Datatype handle)
{
	struct envelope envelope = envelope_of(handle);
	struct contents contents;
	bool in_order = true;
	MPI_Aint place = 0;

	if (!is_understood(&envelope))
		return envelope.combiner == MPI_COMBINER_NAMED;
	get_contents(handle, &envelope, &contents);
	for (int i = 0; i < envelope.parts; i++) {
		struct coll_mpi_type part = *coll_mpi_type_slot(contents.parts[i]);

		in_order =
			in_order && (part.size || examine(contents.parts[i], &part)) && part.dense;
		if (in_order && envelope.combiner == MPI_COMBINER_STRUCT) {
			in_order = contents.addresses[i] == place;
			place += contents.ints[i + 1] * part.extent;
		}
		free_part(contents.parts[i]);
	}
	return in_order;
}

static bool examine(MPI_Datatype handle, struct coll_mpi_type *type)
{
	bool (*is_internal)(MPI_Datatype) = coll_mpi_endpoint.host.type_is_internal;
	MPI_Count size, lower, extent, true_lower, true_extent;

	if (PMPI_Type_size_x(handle, &size) || PMPI_Type_get_extent_x(handle, &lower, &extent) ||
	    PMPI_Type_get_true_extent_x(handle, &true_lower, &true_extent))
		return false;
	*type = (struct coll_mpi_type){ .handle = handle, .size = size, .extent = extent };
	type->freeable = !is_internal || !is_internal(handle);
	type->dense = type->freeable && size == extent && size == true_extent && !true_lower &&
		      is_in_order(handle);
	return true;
}

/* False for a datatype that was never committed. */
static bool can_be_packed(MPI_Datatype handle)
{
	char nothing = 0;
	int position = 0;

	return !PMPI_Pack(&nothing, 0, handle, &nothing, 0, &position, MPI_COMM_SELF);
}

bool coll_mpi_type_query(MPI_Datatype handle, struct coll_mpi_type *type)
{
	return handle && handle != MPI_DATATYPE_NULL && examine(handle, type) &&
	       (type->dense || can_be_packed(handle));
}
