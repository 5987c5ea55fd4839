/* SPDX-License-Identifier: BSD-2-Clause */
/* Compares reductions with MPI's own, on inputs for which every order of rounding agrees. */
#include <complex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "test.h"

struct element {
	size_t extent;
	void (*set)(void *element, int value, int extra);
	bool (*equal)(const void *a, const void *b);
};

#define ELEMENT(name, T, assignment, equality)                      \
	static void set_##name(void *element, int value, int extra) \
	{                                                           \
		typeof(T) *x = element;                             \
		assignment;                                         \
	}                                                           \
	static bool equal_##name(const void *a, const void *b)      \
	{                                                           \
		const typeof(T) *x = a, *y = b;                     \
		return equality;                                    \
	}                                                           \
	static const struct element name = { sizeof(T), set_##name, equal_##name }

#define SCALAR(name, T, expression) ELEMENT(name, T, *x = (expression), *x == *y)
#define PAIR(name, V, I)                                                     \
	struct name {                                                        \
		V value;                                                     \
		I index;                                                     \
	};                                                                   \
	ELEMENT(name, struct name, (x->value = value - 1, x->index = extra), \
		x->value == y->value && x->index == y->index)

/* The extremes tell signed from unsigned, and wrap alike in every MPI only when compared. */
static bool comparing;
#define INTEGER(name, T) SCALAR(name, T, (T) (comparing ? value - 1 : value))

INTEGER(i8, int8_t);
INTEGER(i16, int16_t);
INTEGER(i32, int32_t);
INTEGER(i64, int64_t);
SCALAR(boolean, bool, value);
SCALAR(logical, int, !!value);
SCALAR(f32, float, value - 0.5F);
SCALAR(f64, double, value - 0.5);
SCALAR(f80, long double, value - 0.5L);
SCALAR(c32, float complex, value + extra % 2 * I);
SCALAR(c64, double complex, value + extra % 2 * I);
SCALAR(c80, long double complex, value + extra % 2 * I);
PAIR(short_int, short, int);
PAIR(int_int, int, int);
PAIR(long_int, long, int);
PAIR(float_int, float, int);
PAIR(double_int, double, int);
PAIR(long_double_int, long double, int);
PAIR(float_float, float, float);
PAIR(double_double, double, double);

/* The map t -> scale * t + shift. Composing maps is associative but not commutative. */
struct map {
	unsigned int scale, gap, shift;
};

ELEMENT(map, struct map, (*x = (struct map){ 2 * value + 3, 77, extra }),
	!memcmp(x, y, sizeof(*x)));

static MPI_Datatype whole_map, gapped_map;

static void compose(void *in, void *inout, int *count, MPI_Datatype *type)
{
	const struct map *first = in;
	struct map *second = inout;

	CHECK(*type == whole_map || *type == gapped_map);
	for (int i = 0; i < *count; i++) {
		second[i].shift += second[i].scale * first[i].shift;
		second[i].scale *= first[i].scale;
	}
}

static void add_ints(void *in, void *inout, int *count, MPI_Datatype *type)
{
	int size;

	MPI_Type_size(*type, &size);
	for (size_t i = 0; i < *count * (size / sizeof(int)); i++)
		((int *) inout)[i] += ((int *) in)[i];
}

static void make_maps(MPI_Op *op)
{
	MPI_Type_contiguous(3, MPI_UNSIGNED, &whole_map);
	MPI_Type_vector(2, 1, 2, MPI_UNSIGNED, &gapped_map);
	MPI_Type_commit(&whole_map);
	MPI_Type_commit(&gapped_map);
	MPI_Op_create(compose, false, op);
}

struct trial {
	const struct twins *twins;
	struct call call;
	const struct element *element;
	bool in_place;
};

static int result_count(const struct trial *trial)
{
	const struct call *call = &trial->call;
	int rank = trial->twins->rank;

	if ((call->collective == REDUCE && rank != call->root) ||
	    (call->collective == EXSCAN && rank == 0))
		return 0;
	return call->collective == REDUCE_SCATTER ? call->recv.counts[rank] : call->recv.count;
}

static char *make_input(const struct trial *trial)
{
	int rank = trial->twins->rank, blocks = trial->call.collective >= REDUCE_SCATTER_BLOCK;
	size_t count = (size_t) trial->call.recv.count * (blocks ? 2 * trial->twins->size : 1);
	char *input = allocate(count * trial->element->extent);
	unsigned int state = rank + 1;

	for (size_t i = 0; i < count; i++) {
		/* Alone, MPI passes a true value through, where the provider may give 1. */
		int values = trial->twins->size > 1 ? 3 : 2;

		state = state * 1103515245 + 12345;
		trial->element->set(input + i * trial->element->extent, (state >> 16) % values,
				    (state >> 24) % 8);
	}
	return input;
}

/* Open MPI 4.1 compares unsigned longs as signed, and offsets as unsigned. */
static MPI_Datatype trusted(MPI_Datatype type)
{
	if (type == MPI_UNSIGNED_LONG)
		return MPI_UINT64_T;
	return type == MPI_OFFSET ? MPI_INT64_T : type;
}

static char *outcome(const struct trial *trial, enum way way)
{
	struct call call = trial->call;
	char *input = make_input(trial), *result = make_input(trial);
	bool has_result = call.collective != REDUCE || trial->twins->rank == call.root;

	/* So that a result that was never written cannot pass for a right one. */
	for (int i = 0; i < result_count(trial) && !trial->in_place; i++)
		trial->element->set(result + i * trial->element->extent, 9, 9);
	call.send.base = trial->in_place && has_result ? MPI_IN_PLACE : input;
	call.recv.base = has_result ? result : NULL;
	if (way == BY_MPI)
		call.recv.type = trusted(call.recv.type);
	invoke(&call, trial->twins, way);
	free(input);
	return result;
}

static void compare(const struct trial *trial, enum way last_way, int label)
{
	size_t extent = trial->element->extent;
	char *expected = outcome(trial, BY_MPI);

	for (enum way way = BLOCKING; way <= last_way; way++) {
		char *actual;

		snprintf(context, sizeof(context),
			 "(collective %d, row %d, count %d, in place %d, way %d)",
			 trial->call.collective, label, trial->call.recv.count, trial->in_place,
			 way);
		actual = outcome(trial, way);
		for (int i = 0; i < result_count(trial); i++)
			CHECK(trial->element->equal(actual + i * extent, expected + i * extent));
		free(actual);
	}
	free(expected);
}

static void compare_collectives(struct trial trial, int label)
{
	static int turn;

	for (int i = 0; i < trial.twins->size; i++)
		trial.call.recv.counts[i] = (i + 1) % 3 * trial.call.recv.count;
	for (enum collective collective = REDUCE; collective <= REDUCE_SCATTER; collective++) {
		for (int in_place = 0; in_place < 2; in_place++) {
			trial.call.collective = collective;
			trial.call.root = turn++ / 5 % trial.twins->size;
			trial.in_place = in_place;
			compare(&trial, NONBLOCKING, label);
		}
	}
}

void compare_reductions(const struct twins *twins, int count)
{
	MPI_Op composition, addition;

	make_maps(&composition);
	MPI_Op_create(add_ints, true, &addition);

	const struct {
		MPI_Datatype type;
		const struct element *element;
		MPI_Op op;
	} rows[] = {
		{ MPI_DOUBLE, &f64, MPI_SUM },	   { MPI_DOUBLE_INT, &double_int, MPI_MINLOC },
		{ MPI_INT, &i32, addition },	   { whole_map, &map, composition },
		{ gapped_map, &map, composition },
	};

	for (size_t i = 0; i < COUNT_OF(rows); i++) {
		struct call call = { .recv = { .type = rows[i].type, .count = count },
				     .op = rows[i].op };

		compare_collectives((struct trial){ twins, call, rows[i].element, false }, (int) i);
	}
	MPI_Op_free(&composition);
	MPI_Op_free(&addition);
	MPI_Type_free(&whole_map);
	MPI_Type_free(&gapped_map);
}

void reductions_give_what_mpi_gives(void)
{
	struct twins twins = twins_of(MPI_COMM_WORLD);

	compare_reductions(&twins, 0);
	compare_reductions(&twins, 3);
	compare_reductions(&twins, 6007);
	MPI_Comm_free(&twins.own);
}

enum {
	OPS = 12
};

/* Sets of positions in ops. */
enum {
	ARITHMETIC = 0x3,
	ORDER = 0xc,
	LOGIC = 0x70,
	BITS = 0x380,
	LOCATION = 0xc00,
	REAL = ARITHMETIC | ORDER,
	FORTRAN_INT = REAL | BITS,
	C_INT = FORTRAN_INT | LOGIC,
};

static const MPI_Op ops[OPS] = { MPI_SUM,  MPI_PROD, MPI_MIN, MPI_MAX,	MPI_LAND,   MPI_LOR,
				 MPI_LXOR, MPI_BAND, MPI_BOR, MPI_BXOR, MPI_MINLOC, MPI_MAXLOC };

static const struct {
	MPI_Datatype type;
	const struct element *element;
	int ops;
} predefined[] = {
	{ MPI_SIGNED_CHAR, &i8, C_INT },
	{ MPI_UNSIGNED_CHAR, &i8, C_INT },
	{ MPI_INT8_T, &i8, C_INT },
	{ MPI_UINT8_T, &i8, C_INT },
	{ MPI_SHORT, &i16, C_INT },
	{ MPI_UNSIGNED_SHORT, &i16, C_INT },
	{ MPI_INT16_T, &i16, C_INT },
	{ MPI_UINT16_T, &i16, C_INT },
	{ MPI_INT, &i32, C_INT },
	{ MPI_UNSIGNED, &i32, C_INT },
	{ MPI_INT32_T, &i32, C_INT },
	{ MPI_UINT32_T, &i32, C_INT },
	{ MPI_LONG, &i64, C_INT },
	{ MPI_UNSIGNED_LONG, &i64, C_INT },
	{ MPI_LONG_LONG, &i64, C_INT },
	{ MPI_UNSIGNED_LONG_LONG, &i64, C_INT },
	{ MPI_INT64_T, &i64, C_INT },
	{ MPI_UINT64_T, &i64, C_INT },
	{ MPI_AINT, &i64, FORTRAN_INT },
	{ MPI_OFFSET, &i64, FORTRAN_INT },
	{ MPI_COUNT, &i64, FORTRAN_INT },
	{ MPI_BYTE, &i8, BITS },
	{ MPI_C_BOOL, &boolean, LOGIC },
	{ MPI_FLOAT, &f32, REAL },
	{ MPI_DOUBLE, &f64, REAL },
	{ MPI_LONG_DOUBLE, &f80, REAL },
	{ MPI_C_FLOAT_COMPLEX, &c32, ARITHMETIC },
	{ MPI_C_DOUBLE_COMPLEX, &c64, ARITHMETIC },
	{ MPI_C_LONG_DOUBLE_COMPLEX, &c80, ARITHMETIC },
	{ MPI_SHORT_INT, &short_int, LOCATION },
	{ MPI_2INT, &int_int, LOCATION },
	{ MPI_LONG_INT, &long_int, LOCATION },
	{ MPI_FLOAT_INT, &float_int, LOCATION },
	{ MPI_DOUBLE_INT, &double_int, LOCATION },
	{ MPI_LONG_DOUBLE_INT, &long_double_int, LOCATION },
	{ MPI_INTEGER, &i32, FORTRAN_INT },
	{ MPI_INTEGER8, &i64, FORTRAN_INT },
	{ MPI_REAL, &f32, REAL },
	{ MPI_DOUBLE_PRECISION, &f64, REAL },
	{ MPI_COMPLEX, &c32, ARITHMETIC },
	{ MPI_DOUBLE_COMPLEX, &c64, ARITHMETIC },
	{ MPI_LOGICAL, &logical, LOGIC },
	{ MPI_2INTEGER, &int_int, LOCATION },
	{ MPI_2REAL, &float_float, LOCATION },
	{ MPI_2DOUBLE_PRECISION, &double_double, LOCATION },
};

void every_predefined_operation_and_datatype_works(void)
{
	struct twins twins = twins_of(MPI_COMM_WORLD);

	for (size_t row = 0; row < COUNT_OF(predefined); row++) {
		for (size_t op = 0; op < OPS; op++) {
			struct call call = { .collective = ALLREDUCE,
					     .recv = { .type = predefined[row].type, .count = 37 },
					     .op = ops[op] };

			comparing = ORDER >> op & 1;
			if (predefined[row].ops >> op & 1)
				compare(&(struct trial){ &twins, call, predefined[row].element,
							 false },
					BLOCKING, (int) (100 * row + op));
		}
	}
	comparing = false;
	MPI_Comm_free(&twins.own);
}

void operation_falls_back_only_on_elements_over_64_kib(void)
{
	enum {
		MOST = 65536 / sizeof(int),
		ELEMENTS = 3
	};
	static int values[ELEMENTS * (MOST + 1)];
	MPI_Request request;
	MPI_Datatype type;
	MPI_Op op;

	MPI_Op_create(add_ints, true, &op);
	for (int ints = MOST; ints <= MOST + 1; ints++) {
		struct counts then = counts_now();

		for (int i = 0; i < ELEMENTS * ints; i++)
			values[i] = i;
		MPI_Type_contiguous(ints, MPI_INT, &type);
		MPI_Type_commit(&type);
		/* Open MPI makes a blocking one from other collectives, which would be counted. */
		MPI_Iallreduce(MPI_IN_PLACE, values, ELEMENTS, type, op, MPI_COMM_WORLD, &request);
		MPI_Wait(&request, MPI_STATUS_IGNORE);
		for (int i = 0; i < ELEMENTS * ints; i++)
			CHECK(values[i] == i * world_size);
		check_counts(then, ints == MOST, ints > MOST);
		MPI_Type_free(&type);
	}
	MPI_Op_free(&op);
}

void operation_and_datatype_may_be_freed_while_in_use(void)
{
	struct map mine = { 2, 77, world_rank }, all = { 0, 55, 0 };
	struct counts then = counts_now();
	unsigned int shift = 0;
	MPI_Datatype type;
	MPI_Request request;
	MPI_Op op, other;

	make_maps(&op);
	type = gapped_map;
	/* Each rank frees before the next one even starts. */
	if (world_rank > 0)
		MPI_Recv(NULL, 0, MPI_INT, world_rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	MPI_Iallreduce(&mine, &all, 1, type, op, MPI_COMM_WORLD, &request);
	MPI_Type_free(&type);
	MPI_Op_free(&op);
	CHECK(op == MPI_OP_NULL);
	MPI_Op_create(add_ints, true, &other);
	if (world_rank < world_size - 1)
		MPI_Send(NULL, 0, MPI_INT, world_rank + 1, 0, MPI_COMM_WORLD);
	MPI_Wait(&request, MPI_STATUS_IGNORE);

	for (int rank = 0; rank < world_size; rank++)
		shift = 2 * shift + rank;
	CHECK(all.scale == 1U << world_size && all.gap == 55 && all.shift == shift);
	check_counts(then, 1, 0);
	MPI_Op_free(&other);
	MPI_Type_free(&whole_map);
}

void in_place_reduce_scatter_writes_only_its_result(void)
{
	int values[2 * MAX_RANKS];

	for (int i = 0; i < 2 * world_size; i++)
		values[i] = world_rank + i;
	MPI_Reduce_scatter_block(MPI_IN_PLACE, values, 2, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	CHECK(values[0] == serial_sum(2 * world_rank) &&
	      values[1] == serial_sum(2 * world_rank + 1));
	for (int i = 2; carrying && i < 2 * world_size; i++)
		CHECK(values[i] == world_rank + i);
}
