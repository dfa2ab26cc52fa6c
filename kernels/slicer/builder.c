/* Adding to a function. Whatever has no name of its own is named by its number. */
#include "kernels/slicer/builder.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void *gw_build_array(struct builder *b, size_t count, size_t size)
{
	void *array = gw_pool_array(b->plan->pool, count, size);
	if (!array)
		b->result = -ENOMEM;
	return array;
}

/* Returns the array, or a larger copy, with room for one more; `room` is how many it can hold. */
static void *make_room(struct builder *b, void *array, uint32_t count, uint32_t *room, size_t size)
{
	if (count && count < *room)
		return array;
	*room = GW_MAX(GW_MAX(*room, 2 * count), 4);
	void *larger = gw_build_array(b, *room, size);
	return larger && count ? memcpy(larger, array, count * size) : larger;
}

#define APPEND(b, array, count, room, value)                                         \
	do {                                                                         \
		void *roomy = make_room(b, array, count, &(b)->room, sizeof(value)); \
		if (roomy)                                                           \
			((array) = roomy)[(count)++] = (value);                      \
	} while (0)

const char *gw_build_text(struct builder *b, const char *format, ...)
{
	char text[320];
	va_list args;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	char *copy = gw_build_array(b, strlen(text) + 1, 1);
	return copy ? memcpy(copy, text, strlen(text) + 1) : "";
}

void gw_build_append(struct builder *b, struct gw_ptx_instruction instruction)
{
	if (b->result)
		return;
	if (instruction.op == GW_OP_LABEL)
		b->out->labels[instruction.operands[0].index].position = b->out->length;
	APPEND(b, b->out->body, b->out->length, body_room, instruction);
}

static void append_with(struct builder *b, struct gw_ptx_instruction made,
			const struct gw_ptx_operand *operands, uint32_t count)
{
	made.operands = gw_build_array(b, count, sizeof(*operands));
	made.operand_count = count;
	made.line = b->line;
	if (made.operands)
		memcpy(made.operands, operands, count * sizeof(*operands));
	gw_build_append(b, made);
}

void gw_build(struct builder *b, enum gw_ptx_op op, enum gw_ptx_space space, enum gw_ptx_type type,
	      struct gw_ptx_operand first, struct gw_ptx_operand second)
{
	struct gw_ptx_instruction made = {
		.op = op,
		.spelling = gw_build_text(b, "%s%s%s.%s", gw_ptx_op_info(op)->mnemonic,
					  space ? "." : "", gw_ptx_space_name(space),
					  gw_ptx_type_info(type)->name),
		.types = { type },
		.space = space,
		.guard = GW_PTX_NONE,
	};
	append_with(b, made, (struct gw_ptx_operand[]){ first, second }, 2);
}

struct gw_ptx_operand gw_build_register(struct builder *b, struct gw_ptx_register model)
{
	uint32_t index = b->out->register_count;
	if (!model.name)
		model.name = gw_build_text(b, "gw$r%u", index);
	APPEND(b, b->out->registers, b->out->register_count, register_room, model);
	return (struct gw_ptx_operand){ .kind = GW_PTX_REGISTER, .index = index };
}

int gw_declare(struct gw_pool *pool, struct gw_ptx_function *function,
	       struct gw_ptx_variable *variable)
{
	struct gw_ptx_variables *list = &function->variables;
	list->items =
		gw_pool_grow(pool, list->items, list->count, sizeof(struct gw_ptx_variable *));
	if (!list->items) {
		list->count = 0;
		return -ENOMEM;
	}
	list->items[list->count++] = variable;
	return 0;
}

struct gw_ptx_operand gw_build_variable(struct builder *b, struct gw_ptx_variable model)
{
	struct gw_ptx_variable *made = gw_build_array(b, 1, sizeof(*made));
	if (!made)
		return (struct gw_ptx_operand){ .kind = GW_PTX_SINK };
	*made = model;
	made->owner = b->out;
	made->id = GW_PTX_NONE;
	if (!model.name)
		made->name = gw_build_text(b, "gw$v%u", b->out->variables.count);
	if (gw_declare(b->plan->pool, b->out, made) < 0)
		b->result = -ENOMEM;
	return (struct gw_ptx_operand){ .kind = GW_PTX_VARIABLE, .variable = made };
}

uint32_t gw_build_label(struct builder *b, struct gw_ptx_label model)
{
	uint32_t index = b->out->label_count;
	if (!model.name)
		model.name = gw_build_text(b, "gw$L%u", index);
	APPEND(b, b->out->labels, b->out->label_count, label_room, model);
	return index;
}

void gw_build_place(struct builder *b, uint32_t label)
{
	struct gw_ptx_instruction made = { .op = GW_OP_LABEL,
					   .spelling = "",
					   .guard = GW_PTX_NONE };
	append_with(b, made, &(struct gw_ptx_operand){ .kind = GW_PTX_LABEL, .index = label }, 1);
}

void gw_build_jump(struct builder *b, uint32_t label, uint32_t guard, bool negated)
{
	struct gw_ptx_instruction made = {
		.op = GW_OP_BRA, .spelling = "bra", .guard = guard, .guard_negated = negated
	};
	append_with(b, made, &(struct gw_ptx_operand){ .kind = GW_PTX_LABEL, .index = label }, 1);
}
