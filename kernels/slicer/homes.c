/*
 * Where an inlined function's variables go, and the parameters that are passed to it.
 *
 * A .param exists only for a real call. One that is always used whole becomes a register, so that
 * the analyses see through it, and any other becomes local memory.
 */
#include <string.h>

#include "kernels/slicer/builder.h"

enum {
	LARGEST_PARAMETER = 4096
};

const struct gw_ptx_operand *gw_results_of(const struct gw_ptx_instruction *call)
{
	return gw_ptx_callee(call) == call->operands ? NULL : call->operands;
}

const struct gw_ptx_operand *gw_arguments_of(const struct gw_ptx_instruction *call)
{
	const struct gw_ptx_operand *next = gw_ptx_callee(call) + 1;
	return next < call->operands + call->operand_count && next->kind == GW_PTX_LIST ? next
											: NULL;
}

static bool is_param(const struct gw_ptx_operand *operand)
{
	return operand->kind == GW_PTX_VARIABLE && operand->variable->space == GW_PTX_PARAM;
}

/* A kernel's own are in constant memory, and stay there. */
static bool is_launch_param(const struct frame *frame, const struct gw_ptx_variable *variable)
{
	const struct gw_ptx_variables *params = &frame->function->params;
	return !frame->caller && params->count &&
	       variable->id <= params->items[params->count - 1]->id;
}

static bool fits_a_register(const struct gw_ptx_variable *variable)
{
	return !variable->is_array && variable->vector == 1 && variable->bytes <= 8 &&
	       (variable->bytes > 1 || variable->type == GW_PTX_PRED);
}

static bool fits(const struct frame *frame, const struct gw_ptx_operand *actual,
		 const struct gw_ptx_variable *formal, bool inward)
{
	if (formal->bytes > LARGEST_PARAMETER ||
	    (formal->space == GW_PTX_REG && !fits_a_register(formal)))
		return false;
	if (is_param(actual))
		return actual->variable->owner && actual->variable->bytes == formal->bytes &&
		       !is_launch_param(frame, actual->variable);
	return fits_a_register(formal) &&
	       (actual->kind == GW_PTX_REGISTER ||
		(inward && actual->kind >= GW_PTX_INTEGER && actual->kind <= GW_PTX_DOUBLE));
}

static bool all_fit(const struct frame *frame, const struct gw_ptx_operand *list,
		    const struct gw_ptx_variables *formals, bool inward)
{
	bool fit = (list ? list->count : 0) == formals->count;
	for (uint32_t i = 0; fit && list && i < formals->count; i++)
		fit = fits(frame, &list->items[i], formals->items[i], inward);
	return fit;
}

const struct gw_ptx_operand *gw_param_accessed(const struct gw_ptx_instruction *at)
{
	if (at->space != GW_PTX_PARAM || (at->op != GW_OP_LD && at->op != GW_OP_ST))
		return NULL;
	const struct gw_ptx_operand *address = &at->operands[at->op == GW_OP_LD];
	return address->kind == GW_PTX_ADDRESS && address->count == 1 && is_param(address->items)
		       ? address->items
		       : NULL;
}

bool gw_can_pass(const struct frame *frame, const struct gw_ptx_instruction *call)
{
	const struct gw_ptx_function *callee = gw_ptx_callee(call)->function;
	/* There is no telling whose parameter a register points to. */
	for (uint32_t i = 0; i < callee->length; i++)
		if (callee->body[i].space == GW_PTX_PARAM && !gw_param_accessed(&callee->body[i]))
			return false;
	return all_fit(frame, gw_arguments_of(call), &callee->params, true) &&
	       all_fit(frame, gw_results_of(call), &callee->returns, false);
}

static bool is_whole(const struct gw_ptx_function *function, const struct gw_ptx_instruction *at)
{
	const struct gw_ptx_operand *value = &at->operands[at->op == GW_OP_ST];
	const struct gw_ptx_operand *named = gw_param_accessed(at);
	uint32_t bytes = gw_ptx_type_info(at->types[0])->bytes;
	return named && !named->offset && !at->operands[at->op == GW_OP_LD].offset &&
	       bytes == named->variable->bytes && value->kind <= GW_PTX_DOUBLE &&
	       !value->selector &&
	       (value->kind != GW_PTX_REGISTER ||
		gw_ptx_type_info(function->registers[value->index].type)->bytes == bytes);
}

struct survey {
	struct home *homes;
	const struct frame *frame;
	uint32_t index;
	bool torn; /* one parameter goes to both kinds of call */
};

static void note_use(const struct gw_ptx_operand *operand, bool written, void *data)
{
	struct survey *s = data;
	const struct gw_ptx_instruction *at = &s->frame->function->body[s->index];
	(void)written;
	if (!is_param(operand))
		return;
	struct home *home = &s->homes[operand->variable->id];
	if (at->op == GW_OP_CALL)
		*(s->frame->inlines[s->index] ? &home->crosses : &home->stays) = true;
	else
		home->in_pieces |=
			operand != gw_param_accessed(at) || !is_whole(s->frame->function, at);
	s->torn |= home->crosses && home->stays;
}

static void forget(struct home *homes, const struct gw_ptx_variables *list)
{
	for (uint32_t i = 0; i < list->count; i++)
		homes[list->items[i]->id].crosses = homes[list->items[i]->id].stays = false;
}

static bool survey(struct home *homes, const struct frame *frame)
{
	struct survey s = { .homes = homes, .frame = frame };
	forget(homes, &frame->function->variables);
	for (; s.index < frame->function->length; s.index++)
		gw_ptx_visit(&frame->function->body[s.index], note_use, &s);
	return !s.torn;
}

static enum gw_ptx_type bits_of(uint64_t bytes)
{
	return GW_PTX_B8 + __builtin_ctzll(bytes);
}

static void house(struct builder *b, const struct frame *frame, struct gw_ptx_variable *variable,
		  bool formal)
{
	struct home *home = &b->plan->slicing->homes[variable->id];
	struct gw_ptx_variable model = *variable;
	bool dissolves = variable->space == GW_PTX_PARAM && (formal || home->crosses);
	/* Two calls of one function never overlap, so its local memory need be there only once. */
	if (variable->space == GW_PTX_REG ||
	    (variable->space == GW_PTX_LOCAL && home->pass == b->pass))
		return;
	home->pass = b->pass;
	model.name = frame->caller ? NULL : model.name;
	if (dissolves) {
		model.space = GW_PTX_LOCAL;
		model.attributes = NULL;
	}
	if (variable->space == GW_PTX_SHARED)
		home->place =
			(struct gw_ptx_operand){ .kind = GW_PTX_VARIABLE, .variable = variable };
	else if (dissolves && fits_a_register(variable) && !home->in_pieces)
		home->place = gw_build_register(
			b, (struct gw_ptx_register){ NULL, bits_of(variable->bytes), 1 });
	else
		home->place = gw_build_variable(b, model);
}

static void house_all(struct builder *b, const struct frame *frame,
		      const struct gw_ptx_variables *list, bool formal)
{
	for (uint32_t i = 0; i < list->count; i++)
		house(b, frame, list->items[i], formal);
}

/* It may take back the frame's choice of calls to inline. */
void gw_find_homes(struct builder *b, struct frame *frame)
{
	const struct gw_ptx_function *function = frame->function;
	if (!survey(b->plan->slicing->homes, frame)) {
		memset(frame->inlines, 0, function->length * sizeof(*frame->inlines));
		survey(b->plan->slicing->homes, frame);
	}
	house_all(b, frame, &function->variables, false);
	if (frame->caller) {
		house_all(b, frame, &function->params, true);
		house_all(b, frame, &function->returns, true);
	}
}

struct gw_ptx_operand gw_translate(struct builder *b, const struct frame *frame,
				   struct gw_ptx_operand operand)
{
	if (operand.kind == GW_PTX_REGISTER)
		operand.index += frame->first_register;
	if (operand.kind == GW_PTX_LABEL)
		operand.index += frame->first_label;
	if (operand.kind == GW_PTX_VARIABLE) {
		const struct home *home = &b->plan->slicing->homes[operand.variable->id];
		struct gw_ptx_operand place = home->place;
		place.offset = operand.offset;
		return home->pass == b->pass ? place : operand;
	}
	if (!operand.count)
		return operand;
	struct gw_ptx_operand *items = gw_build_array(b, operand.count, sizeof(*items));
	for (uint32_t i = 0; items && i < operand.count; i++)
		items[i] = gw_translate(b, frame, operand.items[i]);
	operand.items = items;
	return operand;
}

void gw_rehouse_access(struct builder *b, struct gw_ptx_instruction *access)
{
	struct gw_ptx_operand *address = &access->operands[access->op == GW_OP_LD];
	struct gw_ptx_operand place = address->items[0];
	if (place.kind == GW_PTX_REGISTER) {
		if (access->types[0] != GW_PTX_F32 && access->types[0] != GW_PTX_F64)
			access->types[0] = bits_of(gw_ptx_type_info(access->types[0])->bytes);
		*address = place;
		access->op = GW_OP_MOV;
		access->space = GW_PTX_GENERIC;
		access->spelling =
			gw_build_text(b, "mov.%s", gw_ptx_type_info(access->types[0])->name);
	} else if (place.variable->space == GW_PTX_LOCAL) {
		const char *word = strstr(access->spelling, ".param");
		access->space = GW_PTX_LOCAL;
		access->spelling =
			gw_build_text(b, "%.*s.local%s", (int)(word - access->spelling),
				      access->spelling, word + 1 + strcspn(word + 1, "."));
	}
}

static struct gw_ptx_operand address_of(struct builder *b, struct gw_ptx_operand local,
					int64_t offset)
{
	struct gw_ptx_operand *item = gw_build_array(b, 1, sizeof(*item));
	if (item)
		*item = local;
	return (struct gw_ptx_operand){
		.kind = GW_PTX_ADDRESS, .items = item, .count = 1, .offset = offset
	};
}

static void copy_memory(struct builder *b, struct gw_ptx_operand to, struct gw_ptx_operand from)
{
	uint64_t bytes = to.variable->bytes;
	uint32_t width =
		1U << __builtin_ctzll(4 | bytes | to.variable->align | from.variable->align);
	struct gw_ptx_operand word =
		gw_build_register(b, (struct gw_ptx_register){ NULL, GW_PTX_B32, 1 });
	for (uint32_t at = 0; at < bytes; at += width) {
		gw_build(b, GW_OP_LD, GW_PTX_LOCAL, bits_of(width), word, address_of(b, from, at));
		gw_build(b, GW_OP_ST, GW_PTX_LOCAL, bits_of(width), address_of(b, to, at), word);
	}
}

static void copy(struct builder *b, const struct gw_ptx_variable *formal, struct gw_ptx_operand to,
		 struct gw_ptx_operand from)
{
	enum gw_ptx_type type = formal->type;
	if (type != GW_PTX_PRED && type != GW_PTX_F32 && type != GW_PTX_F64 && formal->bytes)
		type = bits_of(formal->bytes | 8);
	if (to.kind == GW_PTX_VARIABLE && from.kind == GW_PTX_VARIABLE)
		copy_memory(b, to, from);
	else if (to.kind == GW_PTX_VARIABLE)
		gw_build(b, GW_OP_ST, GW_PTX_LOCAL, type, address_of(b, to, 0), from);
	else if (from.kind == GW_PTX_VARIABLE)
		gw_build(b, GW_OP_LD, GW_PTX_LOCAL, type, to, address_of(b, from, 0));
	else
		gw_build(b, GW_OP_MOV, GW_PTX_GENERIC, type, to, from);
}

void gw_pass(struct builder *b, const struct frame *callee, const struct gw_ptx_variables *formals,
	     const struct gw_ptx_operand *actuals, bool inward)
{
	for (uint32_t i = 0; i < formals->count && !b->result; i++) {
		struct gw_ptx_variable *formal = formals->items[i];
		struct gw_ptx_operand own = { .kind = GW_PTX_VARIABLE, .variable = formal };
		if (formal->space == GW_PTX_REG)
			own = (struct gw_ptx_operand){ .kind = GW_PTX_REGISTER,
						       .index = formal->reg };
		own = gw_translate(b, callee, own);
		struct gw_ptx_operand theirs = gw_translate(b, callee->caller, actuals[i]);
		copy(b, formal, inward ? own : theirs, inward ? theirs : own);
	}
}
