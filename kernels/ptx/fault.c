/* The parser's ways of giving up. */
#include <stdarg.h>
#include <stdio.h>

#include "kernels/ptx/parser.h"

void gw_parser_describe_line(const struct parser *p, uint32_t line, char *text, size_t bytes)
{
	const struct gw_ptx_lines *lines = &p->module->lines;
	uint32_t index = lines->file_count - 1;
	while (lines->files[index].line > line)
		index--;
	const struct gw_ptx_file_start *file = &lines->files[index];
	line -= file->line - 1;
	if (file->name)
		snprintf(text, bytes, "%s: line %u", file->name, line);
	else if (p->file_count > 1)
		snprintf(text, bytes, "file %u: line %u", index + 1, line);
	else
		snprintf(text, bytes, "line %u", line);
}

noreturn void gw_parser_fail(struct parser *p, uint32_t line, const char *format, ...)
{
	char text[GW_ERROR_BYTES], where[GW_ERROR_BYTES];
	va_list args;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	gw_parser_describe_line(p, line, where, sizeof(where));
	p->result = gw_fail(p->error, -EINVAL, "%s: %s", where, text);
	longjmp(p->escape, 1);
}

noreturn void gw_parser_unexpected(struct parser *p, const char *expected)
{
	if (p->token.kind == TOKEN_END)
		gw_parser_fail(p, p->previous.line, "expected %s, but the text ends", expected);
	gw_parser_fail(p, p->token.line, "expected %s before '%.*s'", expected, QUOTE(p->token));
}

void *gw_parser_need(struct parser *p, void *memory)
{
	if (memory)
		return memory;
	p->result = gw_fail_memory(p->error);
	longjmp(p->escape, 1);
}

/* What is missing belongs after the previous token, which may be on an earlier line. */
noreturn void gw_parser_missing(struct parser *p, const char *text)
{
	if (p->token.kind == TOKEN_END)
		gw_parser_fail(p, p->previous.line, "expected '%s', but the text ends", text);
	gw_parser_fail(p, p->previous.line, "expected '%s' between '%.*s' and '%.*s'", text,
		       QUOTE(p->previous), QUOTE(p->token));
}

void gw_parser_descend(struct parser *p)
{
	if (++p->nesting > GW_PTX_MAX_NESTING)
		gw_parser_fail(p, p->token.line, "an operand nests more than %d deep",
			       GW_PTX_MAX_NESTING);
}
