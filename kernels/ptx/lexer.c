/* Tokens, and the parser's ways of taking them. */
#include "kernels/ptx/parser.h"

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
	static const bool table[256] = { ['a' ... 'z'] = true,
					 ['A' ... 'Z'] = true,
					 ['0' ... '9'] = true,
					 ['_'] = true,
					 ['$'] = true };
	return table[(unsigned char)c];
}

/* LF, or a CR that is not the first half of CRLF. */
static bool at_newline(const struct parser *p)
{
	return peek(p, 0) == '\n' || (peek(p, 0) == '\r' && peek(p, 1) != '\n');
}

static void skip_to_newline(struct parser *p)
{
	const char *at = p->next;
	while (at < p->end && *at != '\n' && *at != '\r')
		at++;
	p->next = at;
}

static void skip_block_comment(struct parser *p)
{
	const char *close = memmem(p->next + 2, (size_t)(p->end - p->next - 2), "*/", 2);
	if (!close)
		gw_parser_fail(p, p->line, "this comment never ends");
	for (; p->next < close + 2; p->next++)
		p->line += at_newline(p);
}

/* Like ptxas, takes the markers that cpp leaves, # 12 "a.ptx" and #line, and no other directive. */
static void skip_line_marker(struct parser *p)
{
	do
		p->next++;
	while (peek(p, 0) == ' ' || peek(p, 0) == '\t');
	if (!is_digit(peek(p, 0)) && (p->end - p->next < 4 || memcmp(p->next, "line", 4) != 0))
		gw_parser_fail(p, p->line,
			       "this is a line for the C preprocessor, not PTX; "
			       "compile CUDA with nvcc -ptx, or put PTX through cpp");
	skip_to_newline(p);
}

static void skip_space(struct parser *p)
{
	for (;;) {
		char c = peek(p, 0);
		if (c == ' ' || c == '\t') {
			p->next++;
		} else if (c >= '\n' && c <= '\r') {
			p->line += at_newline(p);
			p->next++;
		} else if (c == '/' && peek(p, 1) == '/') {
			skip_to_newline(p);
		} else if (c == '/' && peek(p, 1) == '*') {
			skip_block_comment(p);
		} else if (c == '#') {
			skip_line_marker(p);
		} else {
			return;
		}
	}
}

static void scan_name(struct parser *p)
{
	const char *at = p->next + 1;
	while (at < p->end && in_name(*at))
		at++;
	p->next = at;
}

static void scan_dotted(struct parser *p)
{
	for (scan_name(p); peek(p, 0) == ':' && peek(p, 1) == ':'; scan_name(p))
		p->next++;
}

static void scan_number(struct parser *p)
{
	char prefix = peek(p, 0) == '0' ? (char)(peek(p, 1) | 0x20) : '\0';
	bool decimal = prefix != 'x' && prefix != 'f' && prefix != 'd';
	for (char c; (c = peek(p, 0)); p->next++) {
		bool sign = (c == '+' || c == '-') && decimal && (p->next[-1] | 0x20) == 'e';
		if (!in_name(c) && c != '.' && !sign)
			return;
	}
}

/* .5 and .5e3 are numbers, but .2d and .16x64b are modifiers. */
static bool at_fraction(const struct parser *p)
{
	size_t length = 1;
	while (is_digit(peek(p, length)))
		length++;
	return length > 1 && (!in_name(peek(p, length)) || (peek(p, length) | 0x20) == 'e');
}

static void scan_string(struct parser *p)
{
	for (p->next++; peek(p, 0) != '"'; p->next++)
		if (at_newline(p) || peek(p, 0) == '\0')
			gw_parser_fail(p, p->line, "this string never ends");
	p->next++;
}

static bool is_operator(char first, char second)
{
	if (second == '=')
		return first == '<' || first == '>' || first == '=' || first == '!';
	return first == second && (first == '<' || first == '>' || first == '&' || first == '|');
}

static enum token_kind scan(struct parser *p)
{
	char c = peek(p, 0);
	if (p->next == p->end)
		return TOKEN_END;
	if (is_digit(c) || (c == '.' && at_fraction(p))) {
		scan_number(p);
		return TOKEN_NUMBER;
	}
	if (in_name(c) || (c == '%' && in_name(peek(p, 1)))) {
		scan_name(p);
		return TOKEN_NAME;
	}
	if (c == '.' && in_name(peek(p, 1))) {
		scan_dotted(p);
		return TOKEN_DOTTED;
	}
	if (c == '"') {
		scan_string(p);
		return TOKEN_STRING;
	}
	if (c <= ' ' || c > '~')
		gw_parser_fail(p, p->line, "byte 0x%02x is not PTX, which is ASCII text",
			       (unsigned char)c);
	p->next += 1 + is_operator(c, peek(p, 1));
	return TOKEN_MARK;
}

static struct token next_token(struct parser *p)
{
	skip_space(p);
	const char *start = p->next;
	enum token_kind kind = scan(p);
	return (struct token){ start, (uint32_t)(p->next - start), p->line, kind };
}

void gw_parser_advance(struct parser *p)
{
	p->previous = p->token;
	p->token = next_token(p);
}

static void go_past(struct parser *p, struct token token)
{
	p->next = token.text + token.length;
	p->line = token.line;
}

struct token gw_parser_peek(struct parser *p)
{
	struct token after = next_token(p);
	go_past(p, p->token);
	return after;
}

struct token gw_parser_take(struct parser *p, enum token_kind kind, const char *expected)
{
	if (p->token.kind != kind)
		gw_parser_unexpected(p, expected);
	gw_parser_advance(p);
	return p->previous;
}

void gw_parser_take_modifiers(struct parser *p)
{
	if (p->token.kind != TOKEN_DOTTED || p->token.text != p->previous.text + p->previous.length)
		return;
	while (peek(p, 0) == '.' && in_name(peek(p, 1)))
		scan_dotted(p);
	p->previous.length = (uint32_t)(p->next - p->previous.text);
	p->token = next_token(p);
}

char *gw_parser_keep(struct parser *p, struct token token)
{
	return gw_parser_need(p, gw_pool_string(&p->module->pool, token.text, token.length));
}

const char *gw_parser_keep_since(struct parser *p, struct token first)
{
	const char *end = p->previous.text + p->previous.length;
	char *text = GW_PARSER_NEW(p, &p->module->pool, char, (size_t)(end - first.text) + 1);
	char *to = mempcpy(text, first.text, first.length);
	for (go_past(p, first); p->next < end;) {
		const char *gap = p->next;
		struct token token = next_token(p);
		if (token.text != gap)
			*to++ = ' ';
		to = mempcpy(to, token.text, token.length);
	}
	go_past(p, p->token);
	return text;
}
