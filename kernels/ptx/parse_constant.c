/* Constant expressions. Where the ISA and ptxas differ, the values are those of ptxas. */
#include <stdlib.h>

#include "kernels/ptx/parser.h"

struct value {
	enum gw_ptx_operand_kind kind;
	bool is_unsigned;
	union {
		uint64_t bits;
		double real;
	};
};

static struct value truth(bool holds)
{
	return (struct value){ .kind = GW_PTX_INTEGER, .bits = holds };
}

static char *read_number(const char *text, struct value *number)
{
	char *end, prefix = text[0] == '0' ? (char)(text[1] | 0x20) : '\0';
	if (prefix == 'f' || prefix == 'd') {
		size_t digits = prefix == 'f' ? 8 : 16;
		number->kind = prefix == 'f' ? GW_PTX_FLOAT : GW_PTX_DOUBLE;
		number->bits = strtoull(text + 2, &end, 16);
		return strspn(text + 2, "0123456789abcdefABCDEF") == digits ? end : NULL;
	}
	if (prefix != 'x' && strpbrk(text, ".eE")) {
		number->kind = GW_PTX_DOUBLE;
		number->real = strtod(text, &end);
		return end;
	}
	errno = 0;
	number->bits = prefix == 'b' ? strtoull(text + 2, &end, 2) : strtoull(text, &end, 0);
	number->is_unsigned = *end == 'U' || number->bits > INT64_MAX;
	return errno ? NULL : end + (*end == 'U');
}

/* Nearly every number is a few decimal digits. */
static bool read_small(struct token token, uint64_t *bits)
{
	if (token.length > 18 || (token.length > 1 && token.text[0] == '0'))
		return false;
	for (uint32_t i = 0; i < token.length; i++) {
		unsigned digit = (unsigned)(token.text[i] - '0');
		if (digit > 9)
			return false;
		*bits = *bits * 10 + digit;
	}
	return true;
}

static struct value literal(struct parser *p)
{
	struct token token = gw_parser_take(p, TOKEN_NUMBER, "an operand");
	struct value number = { .kind = GW_PTX_INTEGER };
	if (read_small(token, &number.bits))
		return number;
	char text[128];
	*(char *)mempcpy(text, token.text, GW_MIN(token.length, sizeof(text) - 1)) = '\0';
	const char *end = read_number(text, &number);
	if (!end || end - text != token.length)
		gw_parser_fail(p, token.line, "'%.*s' is not a number", QUOTE(token));
	return number;
}

static uint64_t integer(struct parser *p, struct value value)
{
	if (value.kind != GW_PTX_INTEGER)
		gw_parser_fail(p, p->previous.line, "'%.*s' is not an integer", QUOTE(p->previous));
	return value.bits;
}

static struct value expression(struct parser *p);
static struct value unary(struct parser *p);

/* After a '(': a cast, or an expression. */
static struct value bracketed(struct parser *p)
{
	bool to_unsigned = gw_parser_accept(p, ".u64");
	if (to_unsigned || gw_parser_accept(p, ".s64")) {
		gw_parser_expect(p, ")");
		return (struct value){ GW_PTX_INTEGER, to_unsigned, .bits = integer(p, unary(p)) };
	}
	struct value value = expression(p);
	gw_parser_expect(p, ")");
	return value;
}

static struct value negative(struct value value)
{
	if (value.kind == GW_PTX_INTEGER)
		value.bits = -value.bits;
	else
		value.bits ^= UINT64_C(1) << (value.kind == GW_PTX_FLOAT ? 31 : 63);
	return value;
}

static struct value unary(struct parser *p)
{
	if (p->token.kind == TOKEN_NUMBER)
		return literal(p);
	struct value value = { .kind = GW_PTX_INTEGER, .bits = 32 };
	gw_parser_descend(p);
	if (gw_parser_accept(p, "-"))
		value = negative(unary(p));
	else if (gw_parser_accept(p, "+"))
		value = unary(p);
	else if (gw_parser_accept(p, "!"))
		value = truth(!integer(p, unary(p)));
	else if (gw_parser_accept(p, "~"))
		value = (struct value){ GW_PTX_INTEGER, true, .bits = ~integer(p, unary(p)) };
	else if (gw_parser_accept(p, "("))
		value = bracketed(p);
	else if (!gw_parser_accept(p, "WARP_SZ"))
		gw_parser_unexpected(p, "an operand");
	p->nesting--;
	return value;
}

/* An operator of one or two characters, as a case label. */
#define PAIR(first, second) ((first) << 8 | (second))

static int operator_at(const struct parser *p)
{
	const char *text = p->token.text;
	if (p->token.kind != TOKEN_MARK)
		return 0;
	return p->token.length == 2 ? PAIR(text[0], text[1]) : text[0];
}

/* As in C; 0 for what is no binary operator. */
static int precedence(int op)
{
	static const int levels[][4] = {
		{ PAIR('|', '|') },
		{ PAIR('&', '&') },
		{ '|' },
		{ '^' },
		{ '&' },
		{ PAIR('=', '='), PAIR('!', '=') },
		{ '<', '>', PAIR('<', '='), PAIR('>', '=') },
		{ PAIR('<', '<'), PAIR('>', '>') },
		{ '+', '-' },
		{ '*', '/', '%' },
	};
	if (!op || op == ',' || op == ';' || op == ']')
		return 0;
	for (size_t level = 0; level < GW_COUNT(levels); level++)
		for (size_t i = 0; i < GW_COUNT(levels[level]); i++)
			if (levels[level][i] == op)
				return (int)level + 1;
	return 0;
}

static struct value compare(struct parser *p, int op, bool less, bool equal, bool greater)
{
	switch (op) {
	case '<':
		return truth(less);
	case '>':
		return truth(greater);
	case PAIR('<', '='):
		return truth(less || equal);
	case PAIR('>', '='):
		return truth(greater || equal);
	case PAIR('=', '='):
		return truth(equal);
	case PAIR('!', '='):
		return truth(!equal);
	default:
		gw_parser_fail(p, p->previous.line, "this operator needs integers");
	}
}

static struct value apply_to_reals(struct parser *p, int op, double a, double b)
{
	switch (op) {
	case '+':
		return (struct value){ GW_PTX_DOUBLE, .real = a + b };
	case '-':
		return (struct value){ GW_PTX_DOUBLE, .real = a - b };
	case '*':
		return (struct value){ GW_PTX_DOUBLE, .real = a * b };
	case '/':
		return (struct value){ GW_PTX_DOUBLE, .real = a / b };
	default:
		return compare(p, op, (a < b), a == b, (a > b));
	}
}

static uint64_t quotient(uint64_t a, uint64_t b, bool is_unsigned)
{
	if (is_unsigned)
		return a / b;
	return b == UINT64_MAX ? -a : (uint64_t)((int64_t)a / (int64_t)b);
}

static struct value apply_to_integers(struct parser *p, int op, struct value left,
				      struct value right)
{
	uint64_t a = left.bits, b = right.bits;
	bool either = left.is_unsigned || right.is_unsigned;
	bool less = either ? a < b : (int64_t)a < (int64_t)b;
	switch (op) {
	case '+':
		return (struct value){ GW_PTX_INTEGER, either, .bits = a + b };
	case '-':
		return (struct value){ GW_PTX_INTEGER, either, .bits = a - b };
	case '*':
		return (struct value){ GW_PTX_INTEGER, either, .bits = a * b };
	case '/':
		return (struct value){ GW_PTX_INTEGER, either, .bits = quotient(a, b, either) };
	case '%':
		return (struct value){ GW_PTX_INTEGER, true, .bits = a % b };
	case '&':
		return (struct value){ GW_PTX_INTEGER, either, .bits = a & b };
	case '|':
		return (struct value){ GW_PTX_INTEGER, either, .bits = a | b };
	case '^':
		return (struct value){ GW_PTX_INTEGER, either, .bits = a ^ b };
	case PAIR('<', '<'):
		left.bits <<= b % 64;
		return left;
	case PAIR('>', '>'):
		left.bits = left.is_unsigned ? a >> b % 64 : (uint64_t)((int64_t)a >> b % 64);
		return left;
	case PAIR('&', '&'):
		return truth(a && b);
	case PAIR('|', '|'):
		return truth(a || b);
	default:
		return compare(p, op, less, a == b, !less && a != b);
	}
}

static struct value apply(struct parser *p, int op, struct value left, struct value right)
{
	if (left.kind != right.kind || left.kind == GW_PTX_FLOAT)
		gw_parser_fail(p, p->previous.line,
			       "an operator needs two integers or two doubles");
	bool is_real = left.kind == GW_PTX_DOUBLE;
	if ((op == '/' || op == '%') && (is_real ? right.real == 0 : !right.bits))
		gw_parser_fail(p, p->previous.line, "a constant is divided by zero");
	return is_real ? apply_to_reals(p, op, left.real, right.real)
		       : apply_to_integers(p, op, left, right);
}

/* Takes the operators that bind more tightly than `level`. */
static struct value binary(struct parser *p, int level)
{
	struct value value = unary(p);
	for (int op; precedence(op = operator_at(p)) > level;) {
		gw_parser_advance(p);
		value = apply(p, op, value, binary(p, precedence(op)));
	}
	return value;
}

static struct value expression(struct parser *p)
{
	struct value value = binary(p, 0);
	if (!gw_parser_at(p, "?"))
		return value;
	bool holds = integer(p, value);
	gw_parser_descend(p);
	gw_parser_advance(p);
	struct value yes = expression(p);
	gw_parser_expect(p, ":");
	struct value no = expression(p);
	p->nesting--;
	return holds ? yes : no;
}

struct gw_ptx_operand gw_parser_constant(struct parser *p)
{
	struct value value = expression(p);
	return (struct gw_ptx_operand){ .kind = value.kind, .bits = value.bits };
}

uint64_t gw_parser_integer(struct parser *p)
{
	return integer(p, expression(p));
}

uint32_t gw_parser_count(struct parser *p)
{
	uint64_t value = integer(p, unary(p));
	if (value > UINT32_MAX)
		gw_parser_fail(p, p->previous.line, "'%.*s' is out of range", QUOTE(p->previous));
	return (uint32_t)value;
}

int64_t gw_parser_offset(struct parser *p)
{
	return gw_parser_accept(p, "+") || gw_parser_at(p, "-") ? (int64_t)gw_parser_integer(p) : 0;
}

bool gw_parser_at_name(const struct parser *p)
{
	return p->token.kind == TOKEN_NAME && !gw_parser_at(p, "WARP_SZ");
}
