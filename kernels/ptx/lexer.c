/* Tokens, and the parser's ways of taking them and of giving up. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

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

static char peek(const struct parser *p, size_t ahead)
{
	return (size_t)(p->end - p->next) > ahead ? p->next[ahead] : '\0';
}

static bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static bool in_name(char c)
{
	return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || is_digit(c) || c == '_' ||
	       c == '$';
}

/* LF, or a CR that is not the first half of CRLF. */
static bool at_newline(const struct parser *p)
{
	return peek(p, 0) == '\n' || (peek(p, 0) == '\r' && peek(p, 1) != '\n');
}

static void skip_to_newline(struct parser *p)
{
	while (p->next < p->end && !at_newline(p))
		p->next++;
}

static void skip_block_comment(struct parser *p)
{
	const char *close = memmem(p->next + 2, (size_t)(p->end - p->next - 2), "*/", 2);
	if (!close)
		gw_parser_fail(p, p->line, "this comment never ends");
	for (; p->next < close + 2; p->next++)
		p->line += at_newline(p);
}

static void skip_space(struct parser *p)
{
	for (;;) {
		char c = peek(p, 0);
		if (c == ' ' || (c >= '\t' && c <= '\r')) {
			p->line += at_newline(p);
			p->next++;
		} else if (c == '/' && peek(p, 1) == '/') {
			skip_to_newline(p);
		} else if (c == '/' && peek(p, 1) == '*') {
			skip_block_comment(p);
		} else {
			return;
		}
	}
}

static void scan_name(struct parser *p)
{
	for (p->next++; in_name(peek(p, 0));)
		p->next++;
}

static void scan_number(struct parser *p)
{
	bool decimal = !(peek(p, 0) == '0' && peek(p, 1) && strchr("xXfFdD", peek(p, 1)));
	for (char c; (c = peek(p, 0)); p->next++) {
		bool sign = (c == '+' || c == '-') && decimal && (p->next[-1] | 0x20) == 'e';
		if (!in_name(c) && c != '.' && !sign)
			return;
	}
}

static void scan_string(struct parser *p)
{
	for (p->next++; peek(p, 0) != '"'; p->next++)
		if (at_newline(p) || peek(p, 0) == '\0')
			gw_parser_fail(p, p->line, "this string never ends");
	p->next++;
}

static enum token_kind scan(struct parser *p)
{
	char c = peek(p, 0);
	if (p->next == p->end)
		return TOKEN_END;
	if (is_digit(c)) {
		scan_number(p);
		return TOKEN_NUMBER;
	}
	if (in_name(c) || c == '%') {
		scan_name(p);
		return TOKEN_NAME;
	}
	if (c == '.' && in_name(peek(p, 1))) {
		for (scan_name(p); peek(p, 0) == ':' && peek(p, 1) == ':'; scan_name(p))
			p->next++;
		return TOKEN_DOTTED;
	}
	if (c == '"') {
		scan_string(p);
		return TOKEN_STRING;
	}
	if (c <= ' ' || c > '~')
		gw_parser_fail(p, p->line, "byte 0x%02x is not PTX, which is ASCII text",
			       (unsigned char)c);
	p->next++;
	return TOKEN_MARK;
}

struct token gw_parser_advance(struct parser *p)
{
	p->previous = p->token;
	skip_space(p);
	p->token = (struct token){ .text = p->next, .line = p->line };
	p->token.kind = scan(p);
	p->token.length = (uint32_t)(p->next - p->token.text);
	return p->previous;
}

bool gw_parser_at(const struct parser *p, const char *text)
{
	return p->token.length == strlen(text) && memcmp(p->token.text, text, p->token.length) == 0;
}

bool gw_parser_accept(struct parser *p, const char *text)
{
	if (!gw_parser_at(p, text))
		return false;
	gw_parser_advance(p);
	return true;
}

void gw_parser_expect(struct parser *p, const char *text)
{
	if (gw_parser_accept(p, text))
		return;
	/* What is missing belongs after the previous token, which may be on an earlier line. */
	if (p->token.kind == TOKEN_END)
		gw_parser_fail(p, p->previous.line, "expected '%s', but the text ends", text);
	gw_parser_fail(p, p->previous.line, "expected '%s' between '%.*s' and '%.*s'", text,
		       QUOTE(p->previous), QUOTE(p->token));
}

struct token gw_parser_take(struct parser *p, enum token_kind kind, const char *expected)
{
	if (p->token.kind != kind)
		gw_parser_unexpected(p, expected);
	return gw_parser_advance(p);
}

const char *gw_parser_keep(struct parser *p, struct token token)
{
	return gw_parser_need(p, gw_pool_string(&p->module->pool, token.text, token.length));
}

const char *gw_parser_keep_since(struct parser *p, struct token first)
{
	first.length = (uint32_t)(p->previous.text + p->previous.length - first.text);
	return gw_parser_keep(p, first);
}
