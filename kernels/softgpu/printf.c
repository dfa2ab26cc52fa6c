/* printf.c: vprintf, which takes a format and a buffer of values, each aligned to its size. */
#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>

#include "kernels/softgpu/access.h"
#include "kernels/softgpu/calls.h"
#include "kernels/softgpu/real.h"

#define TEXT_BYTES 4096 /* of a format, of a string, and of what one call prints */

struct printing {
	struct gw_soft_warp *warp;
	const struct gw_soft_op *op;
	uint32_t lane, count; /* of values so far */
	uint64_t values;      /* the address of the next */
	char text[TEXT_BYTES];
	size_t length;
};

/* Gives 0 after a fault. */
static uint64_t next_value(struct printing *p, uint32_t bytes)
{
	struct gw_soft_access access = { .address = gw_round_up(p->values, bytes),
					 .bytes = bytes,
					 .align = bytes };
	const char *host = gw_soft_reach(p->warp, p->op, p->lane, access);
	uint64_t value = 0;
	if (host)
		memcpy(&value, host, bytes);
	p->values = access.address + bytes;
	p->count++;
	return value;
}

/* The kernel's specification is taken apart and checked, and only then given to the C library. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
static void append(struct printing *p, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	int length = vsnprintf(p->text + p->length, TEXT_BYTES - p->length, format, arguments);
	va_end(arguments);
	p->length = GW_MIN(p->length + (size_t)GW_MAX(length, 0), TEXT_BYTES - 1);
}
#pragma GCC diagnostic pop

/* A width or a precision. */
static int read_number(struct printing *p, const char **cursor)
{
	long number = 0;
	char *end = (char *)*cursor;
	if (*end == '*') {
		number = (int32_t)next_value(p, 4);
		end++;
	} else if (isdigit((unsigned char)*end)) {
		number = strtol(end, &end, 10);
	}
	*cursor = end;
	return (int)GW_MAX(GW_MIN(number, TEXT_BYTES), -TEXT_BYTES);
}

struct conversion {
	char flags[8], letter;
	int width, precision;
	uint32_t bytes; /* of an integer */
};

static struct conversion read_conversion(struct printing *p, const char **cursor)
{
	struct conversion it = { .precision = -1, .bytes = 4 };
	size_t flags = strspn(*cursor, "-+ #0");
	memcpy(it.flags, *cursor, GW_MIN(flags, sizeof(it.flags) - 1));
	*cursor += flags;
	it.width = read_number(p, cursor);
	if (**cursor == '.') {
		++*cursor;
		it.precision = read_number(p, cursor);
	}
	for (; **cursor && strchr("hlzjt", **cursor); ++*cursor)
		it.bytes = **cursor == 'h' ? GW_MAX(it.bytes / 2, 1) : 8;
	it.letter = **cursor;
	*cursor += it.letter != '\0';
	return it;
}

/* Returns false for a letter that CUDA's printf does not have. */
static bool convert(struct printing *p, struct conversion it)
{
	char format[32], string[TEXT_BYTES] = "(null)";
	bool integer = it.letter && strchr("diouxX", it.letter);
	snprintf(format, sizeof(format), "%%%s*.*%s%c", it.flags, integer ? "ll" : "", it.letter);
	if (integer) {
		uint64_t value = next_value(p, GW_MAX(it.bytes, 4));
		if (it.bytes < 8)
			value = gw_soft_extend(gw_soft_field(8 * it.bytes, strchr("di", it.letter)),
					       value);
		append(p, format, it.width, it.precision, (unsigned long long)value);
	} else if (it.letter && strchr("fFeEgGaA", it.letter)) {
		append(p, format, it.width, it.precision, gw_f64(next_value(p, 8)));
	} else if (it.letter == 'c') {
		append(p, format, it.width, -1, (int)next_value(p, 4));
	} else if (it.letter == 'p') {
		append(p, format, it.width, -1, (void *)next_value(p, 8));
	} else if (it.letter == 's') {
		uint64_t address = next_value(p, 8);
		size_t size = it.precision < 0 ? TEXT_BYTES : GW_MIN(it.precision + 1, TEXT_BYTES);
		if (!address || gw_soft_read_string(p->warp, p->op, p->lane, address, string, size))
			append(p, format, it.width, it.precision, string);
	} else if (it.letter == '%') {
		append(p, "%%");
	} else {
		return false;
	}
	return true;
}

static void expand(struct printing *p, const char *cursor)
{
	while (*cursor) {
		const char *start = cursor;
		if (*cursor != '%')
			cursor += strcspn(cursor, "%");
		else if (cursor++, convert(p, read_conversion(p, &cursor)))
			continue;
		append(p, "%.*s", (int)(cursor - start), start);
	}
}

/* Returns how many values there were, as CUDA's does, or -1 for no format. */
static int print(struct gw_soft_warp *warp, const struct gw_soft_op *op, uint32_t lane)
{
	const struct gw_soft_machine *machine = warp->block->grid->machine;
	struct printing p = { warp, op, lane, .values = gw_soft_argument(warp, lane, 1) };
	uint64_t address = gw_soft_argument(warp, lane, 0);
	char format[TEXT_BYTES];
	if (!address || !gw_soft_read_string(warp, op, lane, address, format, sizeof(format)))
		return -1;
	expand(&p, format);
	/* The text ends up on a terminal or in a log. */
	for (size_t i = 0; i < p.length; i++)
		if (iscntrl((unsigned char)p.text[i]) && p.text[i] != '\n' && p.text[i] != '\t')
			p.text[i] = '?';
	if (!machine->fault)
		fwrite(p.text, 1, p.length, machine->output);
	return (int)p.count;
}

GW_HANDLER(gw_soft_printf)
{
	gw_for_each_bit(lane, mask)
		gw_soft_give_result(warp, lane, (uint64_t)print(warp, op, lane));
}
