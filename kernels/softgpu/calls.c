/* calls.c: calls, and the two ends of a function. */
#include "kernels/softgpu/calls.h"

#include <inttypes.h>
#include <stdlib.h>

/* One argument or result: a row, or with `bytes` a place in local memory. */
struct parcel {
	uint32_t slot, bytes;
	bool arriving;
};

static GW_HANDLER(carry)
{
	const struct parcel *parcel = op->detail;
	uint64_t *cells = gw_soft_lanes(warp, op->rows[0]);
	gw_for_each_bit(lane, mask) {
		char *transit = gw_soft_transit(warp, lane) + parcel->slot;
		char *own = (char *)&cells[lane];
		if (parcel->bytes)
			own = gw_soft_frame_of(warp, lane) +
			      (cells[lane] + op->offset - GW_SOFT_ORIGIN);
		memcpy(parcel->arriving ? own : transit, parcel->arriving ? transit : own,
		       parcel->bytes ? parcel->bytes : sizeof(*cells));
	}
}

/* The lane's callee, if it takes what the call gives, which is the op's detail. */
static const struct gw_soft_callee *callee_at(struct gw_soft_warp *warp,
					      const struct gw_soft_op *op, uint32_t lane)
{
	const struct gw_soft_program *program = warp->block->grid->program;
	const struct gw_soft_signature *given = op->detail;
	uint64_t address = gw_soft_lanes(warp, op->rows[0])[lane] & op->type.mask;
	const struct gw_soft_callee *callee =
		bsearch(&(struct gw_soft_callee){ .address = address }, program->callees,
			program->function_count, sizeof(*callee), gw_soft_compare_callees);
	if (!callee || callee->function->is_entry) {
		gw_soft_fault(warp, op, lane, GW_CU_ILLEGAL_INSTRUCTION,
			      "the module defines no function at 0x%" PRIx64, address);
		return NULL;
	}
	if (callee->signature.argument_bytes == given->argument_bytes &&
	    callee->signature.result_bytes == given->result_bytes)
		return callee;
	gw_soft_fault(warp, op, lane, GW_CU_ILLEGAL_INSTRUCTION,
		      "the arguments or results do not match those of %s", callee->function->name);
	return NULL;
}

static GW_HANDLER(call)
{
	gw_for_each_bit(lane, mask) {
		const struct gw_soft_callee *callee = callee_at(warp, op, lane);
		if (!callee)
			return;
		gw_soft_lanes(warp, GW_SOFT_LINK_ROW)[lane] = warp->pc;
		gw_soft_park(warp, 1U << lane, callee->entry);
	}
}

static GW_HANDLER(jump_back)
{
	gw_for_each_bit(lane, mask)
		gw_soft_park(warp, 1U << lane,
			     (uint32_t)gw_soft_lanes(warp, GW_SOFT_LINK_ROW)[lane]);
}

/* Emits the op for one parcel, and moves on to the next slot. */
static void send(struct gw_soft_decoder *decoder, struct parcel *parcel, struct gw_soft_place place,
		 uint64_t bytes)
{
	if (bytes + parcel->slot > GW_SOFT_LOCAL_BYTES) {
		gw_soft_reject(decoder, "passes more than local memory holds");
		return;
	}
	struct gw_soft_op op = decoder->blank;
	parcel->bytes = (uint32_t)bytes;
	op.run = carry;
	op.rows[0] = place.row;
	op.offset = place.offset;
	op.detail = gw_soft_keep(decoder, parcel, sizeof(*parcel));
	gw_soft_emit(decoder, op);
	parcel->slot += gw_round_up(GW_MAX(bytes, 1), GW_SOFT_SLOT);
	decoder->program->transit_bytes = GW_MAX(decoder->program->transit_bytes, parcel->slot);
}

static void send_variable(struct gw_soft_decoder *decoder, struct parcel *parcel,
			  const struct gw_ptx_variable *variable)
{
	if (!variable->bytes)
		gw_soft_refuse(decoder, "%s, which has no fixed size", variable->name);
	else
		send(decoder, parcel, gw_soft_place_of(decoder, variable), variable->bytes);
}

static enum gw_ptx_type type_passed(const struct gw_soft_decoder *decoder,
				    const struct gw_ptx_operand *actual,
				    const struct gw_ptx_variable *formal)
{
	if (formal && !formal->is_array)
		return formal->type;
	if (actual->kind == GW_PTX_REGISTER)
		return decoder->function->registers[actual->index].type;
	return actual->kind == GW_PTX_FLOAT ? GW_PTX_B32 : GW_PTX_B64;
}

/* `formal` is NULL if the call is indirect. */
static void pass_actual(struct gw_soft_decoder *decoder, struct parcel *parcel,
			const struct gw_ptx_operand *actual, const struct gw_ptx_variable *formal)
{
	if (actual->kind == GW_PTX_VARIABLE) {
		const struct gw_ptx_variable *variable = actual->variable;
		if (formal && formal->bytes && variable->bytes != formal->bytes)
			gw_soft_reject(decoder, "%s does not match %s", variable->name,
				       formal->name);
		if (gw_soft_space(variable) != GW_PTX_LOCAL)
			gw_soft_reject(decoder, "%s cannot be passed", variable->name);
		send_variable(decoder, parcel, variable);
		return;
	}
	if (formal && formal->bytes > GW_SOFT_SLOT)
		gw_soft_refuse(decoder, "a call that passes %s in a register", formal->name);
	uint32_t row = (parcel->arriving ? gw_soft_result : gw_soft_source)(
		decoder, actual, type_passed(decoder, actual, formal));
	send(decoder, parcel, (struct gw_soft_place){ row, 0 }, 0);
}

/* Returns the size of the list in transit. */
static uint32_t pass_actuals(struct gw_soft_decoder *decoder, const struct gw_ptx_function *callee,
			     bool results)
{
	const struct gw_ptx_instruction *in = decoder->in;
	const struct gw_ptx_operand *list = results ? in->operands : gw_ptx_callee(in) + 1;
	uint32_t count = list < in->operands + in->operand_count && list->kind == GW_PTX_LIST
				 ? list->count
				 : 0;
	const struct gw_ptx_variables *formals = !callee   ? NULL
						 : results ? &callee->returns
							   : &callee->params;
	if (formals && count != formals->count) {
		gw_soft_reject(decoder, "%s has %u %s", callee->name, formals->count,
			       results ? "results" : "parameters");
		return 0;
	}
	struct parcel parcel = { .arriving = results };
	for (uint32_t i = 0; i < count; i++)
		pass_actual(decoder, &parcel, &list->items[i], formals ? formals->items[i] : NULL);
	return parcel.slot;
}

/* Makes the op a call of what the operand names. */
static void aim(struct gw_soft_decoder *decoder, struct gw_soft_op *op,
		const struct gw_ptx_operand *target, const struct gw_soft_signature *given)
{
	const struct gw_ptx_function *callee = target->function;
	enum gw_ptx_type type = type_passed(decoder, target, NULL);
	op->run = call;
	op->rows[0] = gw_soft_source(decoder, target, type);
	op->type = gw_soft_width_of(type);
	op->detail = gw_soft_keep(decoder, given, sizeof(*given));
	if (target->kind != GW_PTX_FUNCTION)
		return;
	const struct gw_soft_builtin *builtin =
		callee->is_defined ? NULL : gw_soft_find_builtin(callee->name);
	if (callee->is_entry)
		gw_soft_reject(decoder, "%s is a kernel", callee->name);
	else if (builtin && builtin->arguments * GW_SOFT_SLOT == given->argument_bytes &&
		 builtin->results * GW_SOFT_SLOT == given->result_bytes)
		op->run = builtin->run;
	else if (!callee->is_defined)
		gw_soft_refuse(decoder, "%s, which the module does not define", callee->name);
	else if (decoder->frames[callee->id].state == GW_SOFT_UNSEEN)
		gw_soft_refuse(decoder, "%s, which lies too many calls deep", callee->name);
}

/* A guard becomes a branch, since the callee does not keep the temporaries. */
static void decode_call(struct gw_soft_decoder *decoder)
{
	struct gw_soft_program *program = decoder->program;
	const struct gw_ptx_operand *target = gw_ptx_callee(decoder->in);
	const struct gw_ptx_function *callee =
		target->kind == GW_PTX_FUNCTION ? target->function : NULL;
	bool guarded = decoder->blank.guard != GW_PTX_NONE;
	uint32_t skip = program->op_count;
	gw_soft_take(decoder, "uni");
	if (guarded) {
		decoder->blank.guard_flip ^= UINT32_MAX;
		gw_soft_apply(decoder, gw_soft_jump, 0, 0, 0);
		decoder->blank.guard = GW_PTX_NONE;
	}
	struct gw_soft_signature given = { .argument_bytes = pass_actuals(decoder, callee, false) };
	uint32_t middle = program->op_count;
	gw_soft_emit(decoder, decoder->blank);
	given.result_bytes = pass_actuals(decoder, callee, true);
	struct gw_soft_op op = decoder->blank;
	aim(decoder, &op, target, &given);
	if (decoder->status)
		return;
	program->ops[middle] = op;
	if (guarded)
		program->ops[skip].offset = program->op_count;
}

/* Returns the size of the list in transit. */
static uint32_t pass_formals(struct gw_soft_decoder *decoder, bool results)
{
	const struct gw_ptx_function *function = decoder->function;
	const struct gw_ptx_variables *formals = results ? &function->returns : &function->params;
	struct parcel parcel = { .arriving = !results };
	for (uint32_t i = 0; i < formals->count; i++) {
		const struct gw_ptx_variable *formal = formals->items[i];
		const uint32_t *rows = decoder->frames[function->id].rows;
		if (formal->space != GW_PTX_REG)
			send_variable(decoder, &parcel, formal);
		else if (gw_soft_parts(&function->registers[formal->reg]) > 1)
			gw_soft_refuse(decoder, "%s, a parameter of several parts", formal->name);
		else
			send(decoder, &parcel, (struct gw_soft_place){ rows[formal->reg], 0 }, 0);
	}
	return parcel.slot;
}

static const struct gw_soft_frame *begin_end(struct gw_soft_decoder *decoder)
{
	const struct gw_ptx_function *function = decoder->function;
	const struct gw_soft_frame *frame = &decoder->frames[function->id];
	struct gw_ptx_instruction *header = &frame->callee->header;
	*header = (struct gw_ptx_instruction){ .spelling = function->name, .line = function->line };
	gw_soft_begin(decoder, header);
	if (frame->stacked)
		decoder->blank.detail = gw_soft_keep(decoder, frame, sizeof(*frame));
	return frame;
}

int gw_soft_decode_entry(struct gw_soft_decoder *decoder)
{
	struct gw_soft_program *program = decoder->program;
	const struct gw_soft_frame *frame = begin_end(decoder);
	if (decoder->function->is_entry) {
		program->entry = program->op_count;
		if (!program->stack_bytes)
			return decoder->status;
		gw_soft_apply(decoder, gw_soft_move, GW_SOFT_SAVED_ROW,
			      gw_soft_constant(decoder, 0), 0);
		gw_soft_apply(decoder, gw_soft_move, GW_SOFT_STACK_ROW,
			      gw_soft_constant(decoder, GW_SOFT_ORIGIN + program->frame_bytes), 0);
		return decoder->status;
	}
	frame->callee->entry = program->op_count;
	if (frame->stacked)
		gw_soft_apply(decoder, gw_soft_push_frame, 0, 0, 0);
	gw_soft_apply(decoder, gw_soft_move, frame->link, GW_SOFT_LINK_ROW, 0);
	frame->callee->signature.argument_bytes = pass_formals(decoder, false);
	return decoder->status;
}

int gw_soft_decode_exit(struct gw_soft_decoder *decoder)
{
	const struct gw_soft_frame *frame = begin_end(decoder);
	if (decoder->function->is_entry) {
		gw_soft_apply(decoder, gw_soft_exit, 0, 0, 0);
		return decoder->status;
	}
	frame->callee->signature.result_bytes = pass_formals(decoder, true);
	gw_soft_apply(decoder, gw_soft_move, GW_SOFT_LINK_ROW, frame->link, 0);
	if (frame->stacked)
		gw_soft_apply(decoder, gw_soft_pop_frame, 0, 0, 0);
	gw_soft_apply(decoder, jump_back, 0, 0, 0);
	return decoder->status;
}

const struct gw_soft_form gw_soft_call_forms[] = {
	{ GW_OP_CALL, "", GW_UNTYPED, "", .decode = decode_call },
	{ 0 },
};
