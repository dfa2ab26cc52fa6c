#include "kernels/softgpu/decode.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static const struct gw_soft_form *const families[] = {
	gw_soft_access_forms,  gw_soft_move_forms,	 gw_soft_integer_forms,
	gw_soft_bit_forms,     gw_soft_float_forms,	 gw_soft_compare_forms,
	gw_soft_control_forms, gw_soft_collective_forms, gw_soft_barrier_forms,
	gw_soft_convert_forms, gw_soft_half_forms,	 gw_soft_call_forms,
	gw_soft_async_forms,   gw_soft_matrix_forms,	 gw_soft_fragment_forms,
	gw_soft_video_forms,   gw_soft_stack_forms,
};

_Static_assert(GW_PTX_TYPES <= 64, "a form's types are a mask");

/*
 * softgpu knows the forms that targets up to this one allow, but for those with these modifiers.
 * Elsewhere, what it takes for nonsense may be good PTX.
 */
#define LAST_KNOWN_TARGET 87
static const char beyond[] = "cluster.shared::cluster.bulk.mbarrier.sp.sp::ordered_metadata";

/* Steps through words with dots between. */
static bool next_word(const char **cursor, struct gw_soft_word *word)
{
	*word = (struct gw_soft_word){ *cursor, strcspn(*cursor, ".") };
	*cursor += word->length + (word->text[word->length] == '.');
	return word->length;
}

static bool same(struct gw_soft_word a, struct gw_soft_word b)
{
	return a.length == b.length && !memcmp(a.text, b.text, a.length);
}

static int place_among(const char *choices, struct gw_soft_word wanted)
{
	struct gw_soft_word word;
	for (int choice = 0; next_word(&choices, &word); choice++)
		if (same(word, wanted))
			return choice;
	return -1;
}

static bool is_beyond(const struct gw_soft_decoder *decoder)
{
	struct gw_soft_word word;
	for (const char *cursor = decoder->in->spelling; next_word(&cursor, &word);)
		if (place_among(beyond, word) >= 0)
			return true;
	return decoder->program->module->ptx->sm > LAST_KNOWN_TARGET;
}

static void fail_with(struct gw_soft_decoder *decoder, int status, const char *format,
		      va_list arguments) GW_PRINTF(3, 0);

static void fail_with(struct gw_soft_decoder *decoder, int status, const char *format,
		      va_list arguments)
{
	if (decoder->status)
		return;
	const char *preface = status == -ENOTSUP ? "softgpu cannot run " : "";
	if (status == -EINVAL && is_beyond(decoder)) {
		preface = "softgpu cannot run this form of the instruction: ";
		status = -ENOTSUP;
	}
	char why[GW_ERROR_BYTES];
	vsnprintf(why, sizeof(why), format, arguments);
	decoder->status = gw_fail(decoder->error, status, "line %u: %s: %s%s", decoder->in->line,
				  decoder->in->spelling, preface, why);
}

void gw_soft_reject(struct gw_soft_decoder *decoder, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	fail_with(decoder, -EINVAL, format, arguments);
	va_end(arguments);
}

void gw_soft_refuse(struct gw_soft_decoder *decoder, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	fail_with(decoder, -ENOTSUP, format, arguments);
	va_end(arguments);
}

static int find_word(const struct gw_soft_decoder *decoder, struct gw_soft_word word)
{
	for (uint32_t i = 0; i < decoder->word_count; i++)
		if (same(decoder->words[i], word))
			return (int)i;
	return -1;
}

static void drop_word(struct gw_soft_decoder *decoder, uint32_t place)
{
	for (decoder->word_count--; place < decoder->word_count; place++)
		decoder->words[place] = decoder->words[place + 1];
}

int gw_soft_take_one(struct gw_soft_decoder *decoder, const char *choices)
{
	struct gw_soft_word word;
	for (int choice = 0; decoder->word_count && next_word(&choices, &word); choice++) {
		int place = find_word(decoder, word);
		if (place >= 0) {
			drop_word(decoder, (uint32_t)place);
			return choice;
		}
	}
	return -1;
}

int gw_soft_take_next(struct gw_soft_decoder *decoder, const char *choices)
{
	for (uint32_t place = 0; place < decoder->word_count; place++) {
		int choice = place_among(choices, decoder->words[place]);
		if (choice >= 0) {
			drop_word(decoder, place);
			return choice;
		}
	}
	return -1;
}

bool gw_soft_take(struct gw_soft_decoder *decoder, const char *modifier)
{
	return gw_soft_take_one(decoder, modifier) == 0;
}

static void split_spelling(struct gw_soft_decoder *decoder)
{
	const char *cursor = decoder->in->spelling;
	struct gw_soft_word word;
	next_word(&cursor, &word);
	for (decoder->word_count = 0;
	     decoder->word_count < GW_SOFT_MAX_WORDS && next_word(&cursor, &word);)
		decoder->words[decoder->word_count++] = word;
}

static bool fits(const struct gw_soft_decoder *decoder, const struct gw_soft_form *form)
{
	struct gw_soft_word word;
	for (const char *cursor = form->modifiers; next_word(&cursor, &word);)
		if (find_word(decoder, word) < 0)
			return false;
	return form->types >> decoder->in->types[0] & 1;
}

static const struct gw_soft_form *find_form(struct gw_soft_decoder *decoder)
{
	bool known = false;
	for (size_t i = 0; i < GW_COUNT(families); i++) {
		for (const struct gw_soft_form *form = families[i]; form->op; form++) {
			known |= form->op == decoder->in->op;
			if (form->op == decoder->in->op && fits(decoder, form))
				return form;
		}
	}
	if (known)
		gw_soft_reject(decoder, "a wrong type, or a missing modifier");
	else
		gw_soft_refuse(decoder, "this instruction");
	return NULL;
}

static void check_leftovers(struct gw_soft_decoder *decoder)
{
	if (!decoder->word_count)
		return;
	struct gw_soft_word word = decoder->words[0];
	if (memchr(word.text, ':', word.length))
		gw_soft_refuse(decoder, ".%.*s", (int)word.length, word.text);
	else
		gw_soft_reject(decoder, "unexpected .%.*s", (int)word.length, word.text);
}

static bool writes(const struct gw_ptx_operand *result, uint32_t reg)
{
	for (uint32_t i = 0; i < result->count; i++)
		if (writes(&result->items[i], reg))
			return true;
	return result->kind == GW_PTX_REGISTER && result->index == reg;
}

static void set_guard(struct gw_soft_decoder *decoder)
{
	const struct gw_ptx_instruction *in = decoder->in;
	if (in->guard == GW_PTX_NONE)
		return;
	struct gw_ptx_operand guard = { .kind = GW_PTX_REGISTER, .index = in->guard };
	uint32_t row = gw_soft_source(decoder, &guard, GW_PTX_PRED);
	/* Every op of the instruction must see the guard as it was before the first. */
	if (in->operand_count && writes(&in->operands[0], in->guard))
		row = gw_soft_apply(decoder, gw_soft_move, gw_soft_temporary(decoder), row, 0);
	decoder->blank.guard = row;
	decoder->blank.guard_flip = in->guard_negated ? UINT32_MAX : 0;
}

void gw_soft_begin(struct gw_soft_decoder *decoder, const struct gw_ptx_instruction *instruction)
{
	decoder->in = instruction;
	decoder->status = 0;
	decoder->temporaries = 0;
	decoder->blank = (struct gw_soft_op){
		.guard = GW_PTX_NONE,
		.type = gw_soft_width_of(instruction->types[0]),
		.bytes = gw_ptx_type_info(instruction->types[0])->bytes,
		.source = instruction,
	};
}

int gw_soft_decode(struct gw_soft_decoder *decoder, const struct gw_ptx_instruction *instruction)
{
	gw_soft_begin(decoder, instruction);
	split_spelling(decoder);
	const struct gw_soft_form *form = decoder->form = find_form(decoder);
	if (!form)
		return decoder->status;

	struct gw_soft_word word;
	for (const char *cursor = form->modifiers; next_word(&cursor, &word);)
		gw_soft_take_one(decoder, word.text);
	if (instruction->types[0] && form->types != GW_OWN_TYPES)
		gw_soft_take(decoder, gw_ptx_type_info(instruction->types[0])->name);
	if (strchr(form->operands, 's') && instruction->types[1])
		gw_soft_take(decoder, gw_ptx_type_info(instruction->types[1])->name);
	decoder->blank.run = form->run;
	decoder->blank.variant = form->variant;
	set_guard(decoder);
	if (form->decode)
		form->decode(decoder);
	else
		gw_soft_emit(decoder, gw_soft_plain(decoder));
	check_leftovers(decoder);
	return decoder->status;
}

bool gw_soft_expect(struct gw_soft_decoder *decoder, size_t operands)
{
	if (decoder->in->operand_count != operands)
		gw_soft_reject(decoder, "takes %zu operands", operands);
	return decoder->in->operand_count == operands;
}

void gw_soft_emit(struct gw_soft_decoder *decoder, struct gw_soft_op op)
{
	struct gw_soft_program *program = decoder->program;
	struct gw_soft_op *ops =
		gw_pool_grow(&decoder->scratch, program->ops, program->op_count, sizeof(*ops));
	if (!ops) {
		decoder->status = gw_fail_memory(decoder->error);
		return;
	}
	program->ops = ops;
	ops[program->op_count++] = op;
}

void *gw_soft_keep(struct gw_soft_decoder *decoder, const void *detail, size_t bytes)
{
	void *copy = gw_pool_array(&decoder->program->pool, 1, bytes);
	if (!copy)
		decoder->status = gw_fail_memory(decoder->error);
	return copy ? memcpy(copy, detail, bytes) : NULL;
}

uint32_t gw_soft_apply(struct gw_soft_decoder *decoder, gw_soft_handler *run, uint32_t d,
		       uint32_t a, uint32_t b)
{
	struct gw_soft_op op = decoder->blank;
	op.run = run;
	op.rows[0] = d;
	op.rows[1] = a;
	op.rows[2] = b;
	gw_soft_emit(decoder, op);
	return d;
}
