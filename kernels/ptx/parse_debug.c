/* Debug information: .file and .loc go into the map of lines, and sections are dropped. */
#include "kernels/ptx/parser.h"

struct place {
	uint32_t file, line, column;
};

/* A .loc, or with no line the end of a function. Its file may not be named until later. */
struct loc {
	uint32_t line;
	struct place place, outermost;
};

static struct binding *file_binding(struct parser *p, uint32_t index)
{
	return gw_parser_intern(p, p->debug_scope, &index, sizeof(index));
}

static struct binding *place_binding(struct parser *p, struct place place)
{
	return gw_parser_intern(p, p->places, &place, sizeof(place));
}

void gw_parser_start_lines(struct parser *p, const char *name)
{
	struct gw_ptx_lines *lines = &p->module->lines;
	if (name)
		name = gw_parser_need(p, gw_pool_string(&lines->pool, name, strlen(name)));
	*GW_PARSER_APPEND_IN(p, &lines->pool, lines->files, lines->file_count) =
		(struct gw_ptx_file_start){ p->line, name };
	p->debug_scope = gw_parser_new_scope(p, &p->lasting, NULL);
	p->locs = NULL;
	p->loc_count = 0;
}

static bool is_high_octal(const char *digits)
{
	return (digits[0] & ~1) == '2' && (digits[1] & ~7) == '0' && (digits[2] & ~7) == '0';
}

/* Compilers write \\ for a backslash, and octal for each byte of a letter outside ASCII. */
static char *unquote(char *to, struct token string)
{
	for (const char *from = string.text + 1; *from != '"'; to++)
		if (*from == '\\' && is_high_octal(from + 1)) {
			*to = (char)((from[1] & 3) << 6 | (from[2] & 7) << 3 | (from[3] & 7));
			from += 4;
		} else {
			*to = *from;
			from += *from == '\\' && from[1] == '\\' ? 2 : 1;
		}
	return to;
}

/* .file 1 "name", time, size; clang may write .file 1 "folder" "name". */
void gw_parser_file(struct parser *p)
{
	struct binding *file = file_binding(p, gw_parser_count(p));
	struct token first = gw_parser_take(p, TOKEN_STRING, "a file's name"), last = first;
	if (p->token.kind == TOKEN_STRING)
		last = gw_parser_take(p, TOKEN_STRING, "");
	char *path = GW_PARSER_NEW(p, &p->module->lines.pool, char, first.length + last.length);
	file->value = path;
	if (last.text != first.text && last.text[1] != '/')
		path = stpcpy(unquote(path, first), "/");
	unquote(path, last);
	while (gw_parser_accept(p, ","))
		gw_parser_take(p, TOKEN_NUMBER, "a time or a size");
}

static struct place place(struct parser *p)
{
	struct place result;
	result.file = gw_parser_count(p);
	result.line = gw_parser_count(p);
	result.column = gw_parser_count(p);
	return result;
}

/* inlined_at names the place of an earlier .loc, which may itself have been inlined. */
static struct place outermost(struct parser *p, struct place call)
{
	uint32_t index = place_binding(p, call)->index;
	if (index != GW_PTX_NONE && p->locs[index].outermost.line)
		return p->locs[index].outermost;
	return call;
}

void gw_parser_loc(struct parser *p)
{
	struct loc loc = { .line = p->previous.line };
	/* A function's first position also stands for its heading. */
	if (!p->places) {
		p->places = gw_parser_new_scope(p, &p->local, NULL);
		loc.line = p->function->line;
	}
	if (p->loc_count)
		loc.line = GW_MAX(loc.line, p->locs[p->loc_count - 1].line);
	loc.place = place(p);
	if (gw_parser_accept(p, ",")) {
		gw_parser_expect(p, "function_name");
		if (p->token.kind != TOKEN_NAME && p->token.kind != TOKEN_DOTTED)
			gw_parser_unexpected(p, "a label");
		gw_parser_advance(p);
		if (gw_parser_accept(p, "+"))
			gw_parser_count(p);
		gw_parser_expect(p, ",");
		gw_parser_expect(p, "inlined_at");
		loc.outermost = outermost(p, place(p));
	}
	place_binding(p, loc.place)->index = p->loc_count;
	*GW_PARSER_APPEND_IN(p, &p->lasting, p->locs, p->loc_count) = loc;
}

void gw_parser_end_locs(struct parser *p)
{
	if (p->places)
		*GW_PARSER_APPEND_IN(p, &p->lasting, p->locs, p->loc_count) =
			(struct loc){ .line = p->previous.line + 1 };
	p->places = NULL;
}

static struct gw_ptx_position position(struct parser *p, struct place place)
{
	const char *file = place.line ? file_binding(p, place.file)->value : NULL;
	return (struct gw_ptx_position){ file, file ? place.line : 0 };
}

void gw_parser_finish_lines(struct parser *p)
{
	struct gw_ptx_lines *lines = &p->module->lines;
	for (const struct loc *loc = p->locs; loc && loc < p->locs + p->loc_count; loc++)
		*GW_PARSER_APPEND_IN(p, &lines->pool, lines->marks, lines->mark_count) =
			(struct gw_ptx_mark){ loc->line, position(p, loc->place),
					      position(p, loc->outermost) };
}

void gw_parser_section(struct parser *p)
{
	while (!gw_parser_at(p, "{") && p->token.kind != TOKEN_END)
		gw_parser_advance(p);
	gw_parser_expect(p, "{");
	for (size_t depth = 1; depth; gw_parser_advance(p)) {
		if (p->token.kind == TOKEN_END)
			gw_parser_unexpected(p, "'}'");
		depth += gw_parser_at(p, "{");
		depth -= gw_parser_at(p, "}");
	}
}
