/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Reads and writes rules files: a line is COLLECTIVE RANKS BYTES ALGORITHM, or mover RANKS BYTES
 * PROTOCOL, or model PARAMETER VALUE.
 */
#include "algo/select.h"
#include "base/hash.h"
#include "plan/grow.h"

#include <errno.h>
#include <rdma/fi_errno.h>
#include <strings.h>

#define FIELDS 4
#define MOVER "mover"
#define MODEL "model"
#define LINE_SIZE 1024
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define BLANKS " \t\f\v"

struct parser {
	const char *path;
	unsigned int line;
	struct coll_rules *rules;
	struct coll_text error;
	int status;
};

/* Starts a line of the error text. Returns false, for its caller to pass on. */
static __attribute__((format(printf, 2, 3))) bool reject(struct parser *parser, const char *format,
							 ...)
{
	va_list args;

	coll_text_add(&parser->error, "%s%s:%u: ", parser->status ? "\n" : "", parser->path,
		      parser->line);
	va_start(args, format);
	coll_text_vadd(&parser->error, format, args);
	va_end(args);
	parser->status = -FI_EINVAL;
	return false;
}

static bool parse_interval(struct parser *parser, const char *what, const char *text,
			   struct coll_interval *interval)
{
	if (!coll_interval_parse(text, interval))
		return reject(parser, "'%s' is not a range of %s, such as *, 8, 2-16 or 64K-", text,
			      what);
	if (interval->min > interval->max)
		return reject(parser, "the range of %s '%s' ends before it starts", what, text);
	return true;
}

/* Ranges that cover the same groups become equal, so that they hash alike. */
static bool parse_ranks(struct parser *parser, const char *text, struct coll_interval *ranks)
{
	if (!parse_interval(parser, "ranks", text, ranks))
		return false;
	if (!ranks->max || ranks->min > COLL_MAX_MEMBERS)
		return reject(parser, "no group has '%s' ranks: it has 1 to %u", text,
			      COLL_MAX_MEMBERS);
	if (ranks->min == 1)
		ranks->min = 0;
	if (ranks->max >= COLL_MAX_MEMBERS)
		ranks->max = UINT64_MAX;
	return true;
}

static bool parse_bytes(struct parser *parser, const char *text, struct coll_rule *rule)
{
	if (!parse_interval(parser, "bytes", text, &rule->bytes))
		return false;
	if (!coll_kind_is(rule->kind, COLL_KIND_UNSIZED))
		return true;
	if (rule->bytes.min)
		return reject(parser, "%s is not chosen by size: write * for its bytes",
			      coll_kind_name(rule->kind));
	rule->bytes.max = UINT64_MAX;
	return true;
}

static bool parse_kind(struct parser *parser, const char *name, enum fi_coll_kind *kind)
{
	if (coll_kind_find(name, kind))
		return true;
	reject(parser, "unknown collective '%s'; there are:", name);
	for (size_t i = 0; i < COLL_KIND_COUNT; i++)
		coll_text_add(&parser->error, " %s", coll_kind_name(i));
	coll_text_add(&parser->error, "; or " MOVER ", for the copy protocol");
	return false;
}

static bool parse_algo(struct parser *parser, const char *name, struct coll_rule *rule)
{
	rule->algo = coll_algo_find(rule->kind, name);
	if (rule->algo)
		return true;
	reject(parser, "%s has no algorithm '%s'; it has:", coll_kind_name(rule->kind), name);
	for (size_t i = 0; coll_algo_at(rule->kind, i); i++)
		coll_text_add(&parser->error, " %s", coll_algo_at(rule->kind, i)->name);
	return false;
}

static bool parse_protocol(struct parser *parser, const char *name, enum coll_protocol *protocol)
{
	static const char *const names[] = { [COLL_PROTOCOL_COPY] = "copy",
					     [COLL_PROTOCOL_STREAM] = "stream",
					     [COLL_PROTOCOL_PULL] = "cma" };

	for (*protocol = 0; *protocol < coll_countof(names); ++*protocol)
		if (!strcasecmp(name, names[*protocol]))
			return true;
	return reject(parser, "unknown " MOVER " '%s'; there are: copy stream cma", name);
}

/* As coll_grow(), but a failure ends the parse. */
static void *grow(struct parser *parser, void *array, size_t count, size_t *room, size_t size)
{
	array = coll_grow(array, count, room, size);
	if (!array) {
		reject(parser, "out of memory");
		parser->status = -FI_ENOMEM;
	}
	return array;
}

static void parse_mover(struct parser *parser, char *const *fields)
{
	struct coll_protocol_line line = { .line = parser->line }, *lines;
	struct coll_rules *rules = parser->rules;

	if (!parse_ranks(parser, fields[1], &line.ranks) ||
	    !parse_interval(parser, "bytes", fields[2], &line.bytes) ||
	    !parse_protocol(parser, fields[3], &line.protocol))
		return;

	lines = grow(parser, rules->protocols, rules->protocol_count, &rules->protocol_room,
		     sizeof(*lines));
	if (!lines)
		return;
	rules->protocols = lines;
	lines[rules->protocol_count++] = line;
}

static void parse_rule(struct parser *parser, char *const *fields)
{
	struct coll_rules *rules = parser->rules;
	struct coll_rule_line *lines;
	struct coll_rule rule;

	if (!parse_kind(parser, fields[0], &rule.kind) ||
	    !parse_ranks(parser, fields[1], &rule.ranks) ||
	    !parse_bytes(parser, fields[2], &rule) || !parse_algo(parser, fields[3], &rule))
		return;

	lines = grow(parser, rules->lines, rules->count, &rules->room, sizeof(*lines));
	if (!lines)
		return;
	rules->lines = lines;
	lines[rules->count++] = (struct coll_rule_line){ rule, parser->line };
}

bool coll_rules_calibrate(struct coll_rules *rules, enum coll_parameter parameter, const char *text)
{
	if (!coll_calibrate(&rules->calibration, parameter, text))
		return false;
	rules->calibration_hash = coll_hash(&rules->calibration, sizeof(rules->calibration), 0);
	return true;
}

static void parse_model(struct parser *parser, const char *name, const char *value)
{
	struct coll_calibration unused = { 0 };

	for (int i = 0; i < COLL_PARAMETERS; i++) {
		const struct coll_parameter_info *info = &coll_parameters[i];

		if (strcasecmp(name, info->name) != 0)
			continue;
		/* As among rules the first wins, so that tuned files can be concatenated. */
		if (parser->rules->calibration.given >> i & 1
			    ? !coll_calibrate(&unused, i, value)
			    : !coll_rules_calibrate(parser->rules, i, value))
			reject(parser, "%s takes a %s from %g to %g, not '%s'", info->name,
			       info->is_whole ? "whole number"
					      : "number, with a point and no unit,",
			       info->least, info->most, value);
		return;
	}
	reject(parser, "the " MODEL " has no parameter '%s'; it has:", name);
	for (int i = 0; i < COLL_PARAMETERS; i++)
		coll_text_add(&parser->error, " %s", coll_parameters[i].name);
}

/* A no-break space or a dash from a word processor looks right, so quoting it would not help. */
static bool is_ascii(struct parser *parser, const char *line)
{
	for (const char *at = line; *at; at++)
		if ((*at < ' ' || *at > '~') && !strchr(BLANKS, *at))
			return reject(parser,
				      "column %td has the byte 0x%02x, which is not printable "
				      "ASCII; retype it",
				      at - line + 1, (unsigned char) *at);
	return true;
}

/* Returns false if there is no point in reading on. */
static bool parse_line(struct parser *parser, char *line)
{
	char *fields[FIELDS], *rest;
	size_t count = 0;

	/* Not only on the first line, since files may have been joined. */
	if (!strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		line += strlen(BYTE_ORDER_MARK);
	if (!is_ascii(parser, line))
		return true;
	for (char *field = strtok_r(line, BLANKS, &rest); field;
	     field = strtok_r(NULL, BLANKS, &rest), count++)
		if (count < FIELDS)
			fields[count] = field;

	if (count && !strcasecmp(fields[0], "version")) {
		if (count != 2 || (strcmp(fields[1], "1") != 0 && strcmp(fields[1], "2") != 0))
			return reject(parser,
				      "this release reads only 'version 1' and 'version 2'");
	} else if (count && !strcasecmp(fields[0], MODEL)) {
		if (count == 3)
			parse_model(parser, fields[1], fields[2]);
		else
			reject(parser, "expected the 3 fields " MODEL " PARAMETER VALUE, found %zu",
			       count);
	} else if (count == FIELDS && !strcasecmp(fields[0], MOVER)) {
		parse_mover(parser, fields);
	} else if (count == FIELDS) {
		parse_rule(parser, fields);
	} else if (count) {
		reject(parser, "expected the 4 fields COLLECTIVE RANKS BYTES ALGORITHM, found %zu",
		       count);
	}
	return parser->status != -FI_ENOMEM;
}

/* Reads up to an LF, CRLF or CR, and drops any comment. Returns false if it is not text. */
static bool read_line(struct parser *parser, FILE *file, char line[LINE_SIZE])
{
	bool comment = false;
	size_t length = 0;
	int c;

	parser->line++;
	while ((c = getc(file)) != EOF && c != '\n' && c != '\r') {
		if (!c)
			return reject(parser, "not plain text; save the file as UTF-8");
		comment |= c == '#';
		if (!comment && length == LINE_SIZE - 1)
			return reject(parser, "the line is longer than %d bytes", LINE_SIZE - 1);
		if (!comment)
			line[length++] = (char) c;
	}
	line[length] = '\0';
	if (c == '\r' && (c = getc(file)) != '\n')
		ungetc(c, file);
	return true;
}

static void reject_file(struct parser *parser, int error)
{
	parser->error = coll_text_in(parser->error.start, parser->error.size);
	coll_text_add(&parser->error, "%s: %s", parser->path, strerror(error));
	parser->status = error == ENOMEM ? -FI_ENOMEM : -FI_EINVAL;
}

static void parse_file(struct parser *parser)
{
	FILE *file = fopen(parser->path, "re");
	char line[LINE_SIZE] = "";

	if (!file) {
		reject_file(parser, errno);
		return;
	}
	while (!feof(file) && read_line(parser, file, line)) {
		if (ferror(file)) {
			reject_file(parser, errno);
			break;
		}
		if (!parse_line(parser, line))
			break;
	}
	fclose(file);
}

int coll_rules_load(const char *path, struct coll_rules **rules, char *error, size_t error_size)
{
	struct parser parser = { .path = path, .error = coll_text_in(error, error_size) };

	parser.rules = calloc(1, sizeof(*parser.rules));
	if (parser.rules)
		parse_file(&parser);
	else
		reject_file(&parser, ENOMEM);

	if (parser.status)
		coll_rules_free(parser.rules);
	*rules = parser.status ? NULL : parser.rules;
	return parser.status;
}

void coll_rules_free(struct coll_rules *rules)
{
	if (!rules)
		return;
	free(rules->lines);
	free(rules->protocols);
	free(rules);
}

void coll_rule_format(const struct coll_rule *rule, char line[COLL_RULE_SIZE])
{
	struct coll_text text = coll_text_in(line, COLL_RULE_SIZE);

	coll_text_add(&text, "%s ", coll_kind_name(rule->kind));
	coll_interval_format(&text, rule->ranks, 1, false);
	coll_text_add(&text, " ");
	coll_interval_format(&text, rule->bytes, 0, true);
	coll_text_add(&text, " %s", rule->algo->name);
}

/*
 * Order matters only among the rules of one collective. A copy protocol is the sender's own choice,
 * so members need not agree on those.
 */
uint64_t coll_rules_hash(const struct coll_rules *rules)
{
	uint64_t hash = rules ? rules->calibration_hash : 0;

	for (size_t kind = 0; rules && kind < COLL_KIND_COUNT; kind++) {
		for (size_t i = 0; i < rules->count; i++) {
			char line[COLL_RULE_SIZE];

			if (rules->lines[i].rule.kind != kind)
				continue;
			coll_rule_format(&rules->lines[i].rule, line);
			hash = coll_hash(line, strlen(line), hash);
		}
	}
	return hash;
}
