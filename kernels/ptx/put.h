/*
 * put.h: writing to a stream that one thread owns.
 *
 * A rewrite is millions of short words, and fprintf() and fputs() cost more in their calls and
 * locks than in the copying.
 */
#ifndef GW_PTX_PUT_H
#define GW_PTX_PUT_H

#include <stdint.h>
#include <stdio.h>

/*
 * Like open_memstream(), which copies and clears its whole buffer each time that it grows, and so
 * makes a large rewrite slower by the byte than a small one. *text is whole after fclose(), and is
 * the caller's to free() even if this returns NULL.
 */
FILE *gw_open_text(char **text);

static inline void gw_put(FILE *out, const char *text)
{
	while (*text)
		putc_unlocked(*text++, out);
}

/* `before`, then `text`; or nothing, if `text` is NULL. */
static inline void gw_put_after(FILE *out, const char *before, const char *text)
{
	if (text) {
		gw_put(out, before);
		gw_put(out, text);
	}
}

#define GW_DECIMAL_BYTES sizeof("-9223372036854775808")

/* Fills the end of `text`, and returns where the number starts. */
static inline const char *gw_decimal(char text[GW_DECIMAL_BYTES], int64_t value)
{
	char *first = text + GW_DECIMAL_BYTES - 1;
	uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
	*first = '\0';
	do
		*--first = (char)('0' + rest % 10);
	while (rest /= 10);
	if (value < 0)
		*--first = '-';
	return first;
}

static inline void gw_put_number(FILE *out, const char *before, int64_t value)
{
	char text[GW_DECIMAL_BYTES];
	gw_put_after(out, before, gw_decimal(text, value));
}

static inline void gw_put_hex(FILE *out, const char *before, uint64_t value, unsigned digits)
{
	gw_put(out, before);
	while (digits--)
		putc_unlocked("0123456789ABCDEF"[value >> 4 * digits & 15], out);
}

#endif
