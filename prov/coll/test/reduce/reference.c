/* SPDX-License-Identifier: BSD-2-Clause */
/* The serial model: C's own arithmetic where C has the type, and a search by value elsewhere. */
#include "reference.h"

#include <float.h>
#include <math.h>
#include <string.h>

typedef unsigned __int128 uint128;

const struct type types[] = {
	{ "int8", FI_INT8, SIGNED, .bytes = 1 },
	{ "uint8", FI_UINT8, UNSIGNED, .bytes = 1 },
	{ "int16", FI_INT16, SIGNED, .bytes = 2 },
	{ "uint16", FI_UINT16, UNSIGNED, .bytes = 2 },
	{ "int32", FI_INT32, SIGNED, .bytes = 4 },
	{ "uint32", FI_UINT32, UNSIGNED, .bytes = 4 },
	{ "int64", FI_INT64, SIGNED, .bytes = 8 },
	{ "uint64", FI_UINT64, UNSIGNED, .bytes = 8 },
	{ "int128", FI_INT128, SIGNED, .bytes = 16 },
	{ "uint128", FI_UINT128, UNSIGNED, .bytes = 16 },
	{ "float", FI_FLOAT, REAL, .bytes = 4 },
	{ "double", FI_DOUBLE, REAL, .bytes = 8 },
	{ "long double", FI_LONG_DOUBLE, REAL, .bytes = sizeof(long double) },
	{ "float complex", FI_FLOAT_COMPLEX, COMPLEX, .bytes = 4 },
	{ "double complex", FI_DOUBLE_COMPLEX, COMPLEX, .bytes = 8 },
	{ "long double complex", FI_LONG_DOUBLE_COMPLEX, COMPLEX, .bytes = sizeof(long double) },
	{ "float16", FI_COLL_FLOAT16, REAL, 2, 5, 0x7e00, 0x7bff },
	{ "bfloat16", FI_COLL_BFLOAT16, REAL, 2, 8, 0x7fc0, 0x7f7f },
	{ "E4M3", FI_COLL_FLOAT8_E4M3, REAL, 1, 4, 0x7f, 0x7e },
	{ "E5M2", FI_COLL_FLOAT8_E5M2, REAL, 1, 5, 0x7e, 0x7b },
	{ 0 },
};

const struct operation operations[] = {
	{ "min", FI_MIN },
	{ "max", FI_MAX },
	{ "sum", FI_SUM },
	{ "prod", FI_PROD },
	{ "lor", FI_LOR },
	{ "land", FI_LAND },
	{ "lxor", FI_LXOR },
	{ "bor", FI_BOR },
	{ "band", FI_BAND },
	{ "bxor", FI_BXOR },
	{ "minloc", FI_COLL_MINLOC },
	{ "maxloc", FI_COLL_MAXLOC },
	{ "avg", FI_COLL_AVG },
	{ 0 },
};

const struct type *type_of(enum fi_datatype datatype)
{
	for (const struct type *type = types; type->name; type++)
		if (type->datatype == datatype)
			return type;
	return NULL;
}

static bool is_integer(const struct type *type)
{
	return type->kind == SIGNED || type->kind == UNSIGNED;
}

static bool is_logical(enum fi_op op)
{
	return op == FI_LOR || op == FI_LAND || op == FI_LXOR;
}

bool is_located(enum fi_op op)
{
	return op == FI_COLL_MINLOC || op == FI_COLL_MAXLOC;
}

static bool is_extreme(enum fi_op op)
{
	return op == FI_MIN || op == FI_MAX || is_located(op);
}

bool is_supported(const struct type *type, enum fi_op op)
{
	if (op == FI_BOR || op == FI_BAND || op == FI_BXOR)
		return is_integer(type);
	if (is_extreme(op))
		return type->kind != COMPLEX;
	if (op == FI_COLL_AVG)
		return type->kind == REAL;
	return op == FI_SUM || op == FI_PROD || is_logical(op);
}

size_t index_offset(const struct type *type)
{
	return (type->bytes + 3) / 4 * 4;
}

size_t element_size(const struct type *type, enum fi_op op)
{
	if (is_located(op))
		return (index_offset(type) + 4 + type->bytes - 1) / type->bytes * type->bytes;
	return type->kind == COMPLEX ? 2 * type->bytes : type->bytes;
}

static uint128 get_integer(const struct type *type, const void *from)
{
	uint128 value = 0, sign = (uint128) 1 << (8 * type->bytes - 1);

	memcpy(&value, from, type->bytes);
	return type->kind == SIGNED ? (value ^ sign) - sign : value;
}

struct narrow_format {
	uint16_t sign;
	uint16_t overflow; /* the code after the largest number's */
	/* The value of each code, going on to overflow as if that were a number too. */
	double values[1 << 15];
};

static const struct narrow_format *narrow_format(const struct type *type)
{
	static struct narrow_format formats[sizeof(types) / sizeof(types[0])];
	struct narrow_format *format = &formats[type - types];
	int fraction_bits = 8 * (int) type->bytes - 1 - type->exponent_bits;
	int bias = (1 << (type->exponent_bits - 1)) - 1, steps = 1 << fraction_bits;

	if (format->sign)
		return format;
	format->sign = 1 << (8 * type->bytes - 1);
	format->overflow = type->largest + 1;
	for (int code = 0; code <= format->overflow; code++) {
		int exponent = code / steps;
		double fraction = (double) (code % steps) / steps;

		format->values[code] =
			exponent ? ldexp(1 + fraction, exponent - bias) : ldexp(fraction, 1 - bias);
	}
	return format;
}

static double get_narrow(const struct type *type, const void *from)
{
	const struct narrow_format *format = narrow_format(type);
	uint16_t code = (uint16_t) get_integer(type, from), magnitude = code & (format->sign - 1);
	double value = magnitude < format->overflow ? format->values[magnitude] : INFINITY;

	if (magnitude > format->overflow || magnitude == type->nan)
		return NAN;
	return code & format->sign ? -value : value;
}

/* The code nearest to (value + error) / divisor, found with exact arithmetic alone. */
static uint16_t nearest_code(const struct narrow_format *format, double value, double error,
			     uint32_t divisor)
{
	int low = 0, high = format->overflow;

	while (low < high) {
		int code = (low + high) / 2;
		double boundary = (format->values[code] + format->values[code + 1]) / 2 * divisor;
		double excess = value == boundary ? error : value - boundary;

		if (excess > 0 || (excess == 0 && code % 2))
			low = code + 1;
		else
			high = code;
	}
	return (uint16_t) low;
}

static void put_narrow(const struct type *type, void *to, double value, double error,
		       uint32_t divisor)
{
	const struct narrow_format *format = narrow_format(type);
	uint16_t code = nearest_code(format, fabs(value), signbit(value) ? -error : error, divisor);

	if (isnan(value) || code == type->nan)
		code = type->nan;
	else if (signbit(value))
		code |= format->sign;
	memcpy(to, &code, type->bytes);
}

union native {
	float f;
	double d;
	long double l;
};

static long double get_real(const struct type *type, const void *from)
{
	union native value = { .l = 0 };

	if (type->exponent_bits)
		return get_narrow(type, from);
	memcpy(&value, from, type->bytes);
	return type->bytes == 4 ? value.f : type->bytes == 8 ? value.d : value.l;
}

void put_real(const struct type *type, void *to, long double value)
{
	union native rounded = { .l = isnan(value) ? NAN : value };
	size_t used = type->bytes > 8 && LDBL_MANT_DIG == 64 ? 10 : type->bytes;

	if (type->exponent_bits) {
		put_narrow(type, to, (double) value, 0, 1);
		return;
	}
	if (type->bytes == 4)
		rounded.f = (float) rounded.l;
	else if (type->bytes == 8)
		rounded.d = (double) rounded.l;
	memset(to, 0, type->bytes);
	memcpy(to, &rounded, used);
}

/* A sum or product in the precision of one of C's types. */
static long double native(const struct type *type, enum fi_op op, long double a, long double b)
{
	if (type->bytes == 4)
		return op == FI_SUM ? (float) a + (float) b : (float) a * (float) b;
	if (type->bytes == 8)
		return op == FI_SUM ? (double) a + (double) b : (double) a * (double) b;
	return op == FI_SUM ? a + b : a * b;
}

static long double native_average(const struct type *type, long double a, long double b,
				  uint32_t members)
{
	long double sum = native(type, FI_SUM, a, b), divisor = members;

	if (type->bytes == 4)
		return ((double) a + (double) b) / members;
	if (isinf(sum)) {
		sum = native(type, FI_SUM, a / 4, b / 4);
		divisor /= 4;
	}
	return type->bytes == 8 ? (double) sum / (double) divisor : sum / divisor;
}

/* A product is exact in double, and Knuth's two-sum recovers what a sum loses. */
static void narrow_arithmetic(const struct type *type, enum fi_op op, uint32_t members,
			      void *result, double a, double b)
{
	double sum = a + b, from_b = sum - a, error = (a - (sum - from_b)) + (b - from_b);

	if (op == FI_PROD)
		put_narrow(type, result, a * b, 0, 1);
	else
		put_narrow(type, result, sum, error, op == FI_COLL_AVG ? members : 1);
}

static void complex_arithmetic(const struct type *type, enum fi_op op, char *result,
			       const char *left, const char *right)
{
	long double p = get_real(type, left), q = get_real(type, left + type->bytes);
	long double r = get_real(type, right), s = get_real(type, right + type->bytes);
	long double re = native(type, op, p, r), im = native(type, op, q, s);

	if (op == FI_PROD) {
		re = native(type, FI_SUM, re, -im);
		im = native(type, FI_SUM, native(type, op, p, s), native(type, op, q, r));
	}
	put_real(type, result, re);
	put_real(type, result + type->bytes, im);
}

static void integer_arithmetic(const struct type *type, enum fi_op op, void *result, uint128 a,
			       uint128 b)
{
	uint128 value = op == FI_SUM	? a + b
			: op == FI_PROD ? a * b
			: op == FI_BOR	? a | b
			: op == FI_BAND ? a & b
					: a ^ b;

	memcpy(result, &value, type->bytes);
}

static bool is_true(const struct type *type, const char *element)
{
	if (is_integer(type))
		return get_integer(type, element) != 0;
	return get_real(type, element) != 0 ||
	       (type->kind == COMPLEX && get_real(type, element + type->bytes) != 0);
}

static void logical(const struct type *type, enum fi_op op, char *result, bool a, bool b)
{
	bool value = op == FI_LOR ? a || b : op == FI_LAND ? a && b : a != b;

	if (is_integer(type))
		result[0] = (char) value;
	else
		put_real(type, result, value);
}

/* Whether a's value is strictly better than b's. A NaN is better than any number. */
static bool is_better(const struct type *type, bool minimum, const void *a, const void *b)
{
	const void *low = minimum ? a : b, *high = minimum ? b : a;

	if (type->kind == UNSIGNED)
		return get_integer(type, low) < get_integer(type, high);
	if (type->kind == SIGNED)
		return (__int128) get_integer(type, low) < (__int128) get_integer(type, high);
	if (isnan(get_real(type, a)))
		return !isnan(get_real(type, b));
	return get_real(type, low) < get_real(type, high);
}

static const char *winner(const struct type *type, enum fi_op op, const char *a, const char *b)
{
	bool minimum = op == FI_MIN || op == FI_COLL_MINLOC;
	int32_t a_index = 0, b_index = 0;

	if (is_better(type, minimum, a, b))
		return a;
	if (is_better(type, minimum, b, a))
		return b;
	if (is_located(op)) {
		memcpy(&a_index, a + index_offset(type), sizeof(a_index));
		memcpy(&b_index, b + index_offset(type), sizeof(b_index));
	}
	if (a_index != b_index)
		return a_index < b_index ? a : b;
	return is_integer(type) || !!signbit(get_real(type, a)) == minimum ? a : b;
}

static void copy_winner(const struct type *type, enum fi_op op, char *result, const char *best)
{
	if (is_integer(type))
		memcpy(result, best, type->bytes);
	else
		put_real(type, result, get_real(type, best));
	if (is_located(op))
		memcpy(result + index_offset(type), best + index_offset(type), sizeof(int32_t));
}

void reference(const struct type *type, enum fi_op op, uint32_t members, void *result,
	       const void *left, const void *right)
{
	memset(result, 0, element_size(type, op));
	if (is_logical(op))
		logical(type, op, result, is_true(type, left), is_true(type, right));
	else if (is_extreme(op))
		copy_winner(type, op, result, winner(type, op, left, right));
	else if (is_integer(type))
		integer_arithmetic(type, op, result, get_integer(type, left),
				   get_integer(type, right));
	else if (type->kind == COMPLEX)
		complex_arithmetic(type, op, result, left, right);
	else if (type->exponent_bits)
		narrow_arithmetic(type, op, members, result, get_narrow(type, left),
				  get_narrow(type, right));
	else if (op == FI_COLL_AVG)
		put_real(
			type, result,
			native_average(type, get_real(type, left), get_real(type, right), members));
	else
		put_real(type, result,
			 native(type, op, get_real(type, left), get_real(type, right)));
}
