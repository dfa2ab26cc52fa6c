/* Random choices, and text. */
#include "tests/kernels/random/writer.h"

#include "tests/support/test.h"

uint32_t gen_below(struct writer *w, uint32_t bound)
{
	return gw_random_below(&w->random, bound);
}

bool gen_one_in(struct writer *w, uint32_t odds)
{
	return gen_below(w, odds) == 0;
}

const char *gen_word(struct writer *w, const char *choices)
{
	uint32_t count = 1;
	for (const char *at = choices; *at; at++)
		count += *at == '|';
	for (uint32_t skipped = gen_below(w, count); skipped; skipped--)
		choices += strcspn(choices, "|") + 1;
	return gen_format(w, "%.*s", (int)strcspn(choices, "|"), choices);
}

bool gen_likes(struct writer *w, uint32_t choice)
{
	return w->tastes >> choice % 64 & 1 || gen_one_in(w, 8);
}

bool gen_has(const struct writer *w, enum gen_feature feature)
{
	return w->enabled & GEN_BIT(feature);
}

bool gen_uses(struct writer *w, enum gen_feature feature)
{
	if (!w->muted)
		w->kernel.features |= w->enabled & GEN_BIT(feature);
	return gen_has(w, feature);
}

static const char *save(struct writer *w, char *text)
{
	const char *saved = gw_pool_string(&w->pool, text, strlen(text));
	assert_non_null(saved);
	free(text);
	return saved;
}

#define FORMAT(text, format)                                             \
	do {                                                             \
		va_list arguments;                                       \
		va_start(arguments, format);                             \
		assert_true(vasprintf(&(text), format, arguments) >= 0); \
		va_end(arguments);                                       \
	} while (0)

const char *gen_format(struct writer *w, const char *format, ...)
{
	char *text;
	FORMAT(text, format);
	return save(w, text);
}

void gen_emit(struct writer *w, const char *format, ...)
{
	char *text;
	FORMAT(text, format);
	if (!w->muted)
		fprintf(w->out, "\t%s\n", text);
	free(text);
}

const char *gen_define(struct writer *w, const char *format, ...)
{
	static const char kinds[] = "rdp";
	char *text;
	FORMAT(text, format);
	const char *mark = strchr(text, '#');
	assert_non_null(mark);
	uint32_t number = w->frame->registers[strchr(kinds, mark[1]) - kinds]++;
	const char *reg = gen_format(w, "%%%c%u", mark[1], number);
	gen_emit(w, "%.*s%s%s", (int)(mark - text), text, reg, mark + 2);
	free(text);
	return reg;
}

const char *gen_label(struct writer *w)
{
	return gen_format(w, "L%u", w->labels++);
}

void gen_place(struct writer *w, const char *label)
{
	if (!w->muted)
		fprintf(w->out, "%s:\n", label);
}

void gen_open(struct text *text)
{
	text->file = open_memstream(&text->bytes, &text->length);
	assert_non_null(text->file);
}

const char *gen_close(struct writer *w, struct text *text)
{
	assert_int_equal(fclose(text->file), 0);
	return save(w, text->bytes);
}

/* A part that is cut is still generated, so that the later ones draw the same numbers. */
bool gen_begin_part(struct writer *w)
{
	bool was_muted = w->muted;
	if (w->kernel.parts < GEN_MOST_PARTS) {
		w->muted |= w->cuts && w->cuts->parts[w->kernel.parts];
		w->kernel.parts++;
	}
	return was_muted;
}
