/* SPDX-License-Identifier: BSD-2-Clause */
/* Puts a call's summary into words. */
#include "engine/summary.h"

#include <inttypes.h>

#include "algo/kinds.h"
#include "reduce/datatypes.h"

#define DATATYPE_NAME(name, datatype, ...) [datatype] = #datatype,
#define OP_NAME(op)     \
	{               \
		op, #op \
	}

static const char *datatype_name(unsigned int datatype)
{
	static const char *const names[COLL_DATATYPE_LIMIT] = { COLL_DATATYPES(DATATYPE_NAME) };

	return datatype < COLL_DATATYPE_LIMIT && names[datatype] ? names[datatype] : "no datatype";
}

static const char *op_name(enum fi_op op)
{
	static const struct {
		enum fi_op op;
		const char *name;
	} names[] = { OP_NAME(FI_MIN),	   OP_NAME(FI_MAX),	    OP_NAME(FI_SUM),
		      OP_NAME(FI_PROD),	   OP_NAME(FI_LOR),	    OP_NAME(FI_LAND),
		      OP_NAME(FI_BOR),	   OP_NAME(FI_BAND),	    OP_NAME(FI_LXOR),
		      OP_NAME(FI_BXOR),	   OP_NAME(FI_COLL_MINLOC), OP_NAME(FI_COLL_MAXLOC),
		      OP_NAME(FI_COLL_AVG) };

	for (size_t i = 0; i < coll_countof(names); i++) {
		if (names[i].op == op)
			return names[i].name;
	}
	return "no operation";
}

void coll_summary_text(struct coll_text *text, struct coll_summary call)
{
	struct coll_user_op user_op;
	struct coll_what what = coll_call_key_read(call.key, &user_op);
	size_t element_size = user_op.element_size;

	if (call.key >= COLL_CALL_FORGOTTEN || what.kind >= COLL_KIND_COUNT) {
		coll_text_add(text, "something else");
		return;
	}
	coll_text_add(text, "%s", coll_kind_name(what.kind));
	if (what.kind == FI_COLL_BARRIER ||
	    (!element_size && coll_element_size(&what, &element_size)))
		return;
	coll_text_add(text, "(count %" PRIu64 ", ", call.bytes / element_size);
	if (user_op.element_size)
		coll_text_add(text, "a user's %scommutative operation on %zu bytes",
			      user_op.commutative ? "" : "non", element_size);
	else if (coll_kind_is(what.kind, COLL_KIND_REDUCES))
		coll_text_add(text, "%s, %s", datatype_name(what.datatype), op_name(what.op));
	else
		coll_text_add(text, "%s", datatype_name(what.datatype));
	if (coll_kind_is(what.kind, COLL_KIND_ROOTED))
		coll_text_add(text, ", root %u", what.root);
	coll_text_add(text, ")");
}
