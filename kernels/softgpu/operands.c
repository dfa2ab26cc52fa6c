/* operands.c: finds the row of each operand, and checks its type as ptxas would. */
#include <string.h>

#include "kernels/softgpu/decode.h"
#include "kernels/softgpu/real.h"

struct gw_soft_width gw_soft_width_of(enum gw_ptx_type type)
{
	const struct gw_ptx_type_info *info = gw_ptx_type_info(type);
	uint64_t mask = info->bytes >= 8 ? UINT64_MAX : ((uint64_t)1 << 8 * info->bytes) - 1;
	return (struct gw_soft_width){ mask, info->family == 's' ? mask ^ mask >> 1 : 0 };
}

uint32_t gw_soft_constant(struct gw_soft_decoder *decoder, uint64_t value)
{
	uint32_t *recent = &decoder->recent[value % GW_SOFT_RECENT_CONSTANTS];
	if (*recent < decoder->constant_count && decoder->constants[*recent] == value)
		return 2 * *recent + 1;
	uint64_t *constants = gw_pool_grow(&decoder->scratch, decoder->constants,
					   decoder->constant_count, sizeof(*constants));
	if (!constants) {
		decoder->status = gw_fail_memory(decoder->error);
		return GW_SOFT_SINK_ROW;
	}
	decoder->constants = constants;
	*recent = decoder->constant_count++;
	constants[*recent] = value;
	return 2 * *recent + 1;
}

uint32_t gw_soft_temporary(struct gw_soft_decoder *decoder)
{
	if (GW_SOFT_FIRST_TEMPORARY + decoder->temporaries == GW_SOFT_FIXED_ROWS) {
		gw_soft_refuse(decoder, "so many computed operands");
		return GW_SOFT_SINK_ROW;
	}
	return 2 * (GW_SOFT_FIRST_TEMPORARY + decoder->temporaries++);
}

uint64_t gw_soft_literal(const struct gw_ptx_operand *literal, enum gw_ptx_type type)
{
	uint8_t bytes = gw_ptx_type_info(type)->bytes;
	if (literal->kind == GW_PTX_DOUBLE && bytes == 4)
		return gw_f32_bits((float)gw_f64(literal->bits));
	if (literal->kind == GW_PTX_FLOAT && bytes == 8)
		return gw_f64_bits(gw_f32(literal->bits));
	return type == GW_PTX_PRED ? literal->bits != 0 : literal->bits;
}

/* The ISA's rules: bits go with anything of their size, and ld, st and cvt take wider registers. */
static bool agrees(enum gw_ptx_op op, enum gw_ptx_type declared, enum gw_ptx_type used)
{
	const struct gw_ptx_type_info *have = gw_ptx_type_info(declared);
	const struct gw_ptx_type_info *want = gw_ptx_type_info(used);
	if (declared == GW_PTX_PRED || used == GW_PTX_PRED)
		return declared == used;
	if (have->family != 'b' && want->family != 'b' &&
	    (have->family == 'f') != (want->family == 'f'))
		return false;
	if (have->family == 'f' && want->family == 'f')
		return have->bytes == want->bytes;
	bool widens = op == GW_OP_LD || op == GW_OP_LDU || op == GW_OP_ST || op == GW_OP_CVT;
	return widens ? have->bytes >= want->bytes : have->bytes == want->bytes;
}

/* The first row of a register, each of whose `parts` is used as this type. */
static uint32_t first_row(struct gw_soft_decoder *decoder, uint32_t index, enum gw_ptx_type type,
			  uint32_t parts)
{
	const struct gw_ptx_register *reg = &decoder->function->registers[index];
	if (parts != gw_soft_parts(reg))
		gw_soft_reject(decoder, "%s has %u parts, not %u", reg->name, gw_soft_parts(reg),
			       parts);
	else if (!agrees(decoder->in->op, reg->type == GW_PTX_B128 ? GW_PTX_B64 : reg->type, type))
		gw_soft_reject(decoder, "%s is .%s, not .%s", reg->name,
			       gw_ptx_type_info(reg->type)->name, gw_ptx_type_info(type)->name);
	return decoder->frames[decoder->function->id].rows[index];
}

static uint32_t register_row(struct gw_soft_decoder *decoder, const struct gw_ptx_operand *operand,
			     enum gw_ptx_type type)
{
	if (!operand->selector)
		return first_row(decoder, operand->index, type, 1);
	static const char names[] = ".x.y.z.w.r.g.b.a";
	const struct gw_ptx_register *reg = &decoder->function->registers[operand->index];
	const char *name = strstr(names, operand->selector);
	uint32_t part = name ? (uint32_t)(name - names) / 2 % 4 : UINT32_MAX;
	if (reg->vector == 1 || part >= reg->vector)
		gw_soft_reject(decoder, "%s has no %s", reg->name, operand->selector);
	return first_row(decoder, operand->index, type, reg->vector) + 2 * part;
}

static uint32_t variable_row(struct gw_soft_decoder *decoder, const struct gw_ptx_operand *operand)
{
	struct gw_soft_place place = gw_soft_place_of(decoder, operand->variable);
	uint32_t offset = gw_soft_constant(decoder, place.offset + (uint64_t)operand->offset);
	if (!decoder->stacked[operand->variable->id])
		return offset;
	return gw_soft_apply(decoder, gw_soft_add, gw_soft_temporary(decoder), place.row, offset);
}

/* Why this instruction cannot read an operand of this kind, or NULL. */
static const char *misplaced(const struct gw_ptx_instruction *in, enum gw_ptx_operand_kind kind,
			     char family)
{
	bool moves = in->op == GW_OP_MOV;
	if (kind == GW_PTX_SPECIAL && !moves && in->op != GW_OP_CVT)
		return "only mov and cvt read a special register";
	if (kind == GW_PTX_VARIABLE && !moves && (in->op != GW_OP_CVTA || gw_ptx_has(in, "to")))
		return "only mov and cvta take a variable's address";
	if (kind == GW_PTX_INTEGER && family == 'f')
		return "an integer stands where a float must";
	if ((kind == GW_PTX_FLOAT || kind == GW_PTX_DOUBLE) && family != 'f' && family != 'b')
		return "a float stands where an integer must";
	return NULL;
}

uint32_t gw_soft_source(struct gw_soft_decoder *decoder, const struct gw_ptx_operand *operand,
			enum gw_ptx_type type)
{
	const char *problem = misplaced(decoder->in, operand->kind, gw_ptx_type_info(type)->family);
	if (problem)
		gw_soft_reject(decoder, "%s", problem);
	uint32_t row = GW_SOFT_SINK_ROW;
	switch (operand->kind) {
	case GW_PTX_REGISTER:
		row = register_row(decoder, operand, type);
		break;
	case GW_PTX_SPECIAL:
		row = gw_soft_temporary(decoder);
		gw_soft_read_special(decoder, row, operand->name, type);
		break;
	case GW_PTX_INTEGER:
	case GW_PTX_FLOAT:
	case GW_PTX_DOUBLE:
		row = gw_soft_constant(decoder, gw_soft_literal(operand, type));
		break;
	case GW_PTX_VARIABLE:
		row = variable_row(decoder, operand);
		break;
	case GW_PTX_FUNCTION:
		row = gw_soft_constant(decoder, gw_soft_function_address(operand->function));
		break;
	default:
		gw_soft_reject(decoder, "an operand is not a value");
	}
	if (operand->negated)
		row = gw_soft_apply(decoder, gw_soft_invert, gw_soft_temporary(decoder), row, 0);
	return row;
}

uint32_t gw_soft_result(struct gw_soft_decoder *decoder, const struct gw_ptx_operand *operand,
			enum gw_ptx_type type)
{
	if (operand->kind == GW_PTX_REGISTER && !operand->negated)
		return register_row(decoder, operand, type);
	enum gw_ptx_op op = decoder->in->op;
	bool may_drop = operand != decoder->in->operands || op == GW_OP_ATOM || op == GW_OP_SETP ||
			op == GW_OP_MATCH;
	if (operand->kind != GW_PTX_SINK || !may_drop)
		gw_soft_reject(decoder, "the result is not a register");
	return GW_SOFT_SINK_ROW;
}

void gw_soft_elements(struct gw_soft_decoder *decoder, const struct gw_ptx_operand *operand,
		      enum gw_ptx_type type, bool written, uint32_t count, uint32_t *rows)
{
	if (count > 1 && operand->kind == GW_PTX_REGISTER && !operand->selector &&
	    gw_soft_parts(&decoder->function->registers[operand->index]) > 1) {
		uint32_t first = first_row(decoder, operand->index, type, count);
		for (uint32_t i = 0; i < count; i++)
			rows[i] = first + 2 * i;
		return;
	}
	bool braced = operand->kind == GW_PTX_VECTOR;
	if ((braced ? operand->count : 1) != count) {
		gw_soft_reject(decoder, "moves %u values", count);
		return;
	}
	/* A register in braces need only be of the right size. */
	uint32_t bytes = gw_ptx_type_info(type)->bytes;
	enum gw_ptx_type loose = !braced || bytes < 4 ? type : bytes == 4 ? GW_PTX_B32 : GW_PTX_B64;
	for (uint32_t i = 0; i < count; i++) {
		const struct gw_ptx_operand *item = braced ? &operand->items[i] : operand;
		rows[i] = (written ? gw_soft_result : gw_soft_source)(
			decoder, item, item->kind == GW_PTX_REGISTER ? loose : type);
	}
}

enum gw_ptx_space gw_soft_space(const struct gw_ptx_variable *variable)
{
	const struct gw_ptx_function *owner = variable->owner;
	if (variable->space != GW_PTX_PARAM)
		return variable->space;
	/* A kernel's parameters are declared, and so numbered, before anything in its body. */
	bool of_kernel = owner && owner->is_entry && owner->params.count &&
			 variable->id <= owner->params.items[owner->params.count - 1]->id;
	return of_kernel ? GW_PTX_PARAM : GW_PTX_LOCAL;
}

static uint64_t fixed_address(struct gw_soft_decoder *decoder,
			      const struct gw_ptx_variable *variable)
{
	const struct gw_soft_program *program = decoder->program;
	if (!program->module->addresses) /* only checking */
		return 0;
	if (variable->space == GW_PTX_SHARED && !variable->bytes)
		return GW_SOFT_ORIGIN + program->shared_bytes;
	if (decoder->offsets[variable->id])
		return decoder->offsets[variable->id];
	if (!program->module->addresses[variable->id])
		gw_soft_refuse(decoder, "%s, which has no storage in this module", variable->name);
	return program->module->addresses[variable->id];
}

struct gw_soft_place gw_soft_place_of(struct gw_soft_decoder *decoder,
				      const struct gw_ptx_variable *variable)
{
	if (decoder->stacked[variable->id])
		return (struct gw_soft_place){ decoder->frames[variable->owner->id].base,
					       decoder->offsets[variable->id] - GW_SOFT_ORIGIN };
	return (struct gw_soft_place){ gw_soft_constant(decoder, 0),
				       fixed_address(decoder, variable) };
}

static enum gw_ptx_type type_of(const struct gw_ptx_instruction *in, char letter)
{
	switch (letter) {
	case 'w':
		return gw_ptx_type_info(in->types[0])->bytes == 2 ? GW_PTX_U32 : GW_PTX_U64;
	case 's':
		return in->types[1];
	case 'u':
		return GW_PTX_U32;
	case 'p':
		return GW_PTX_PRED;
	default:
		return in->types[0];
	}
}

struct gw_soft_op gw_soft_plain(struct gw_soft_decoder *decoder)
{
	const struct gw_ptx_instruction *in = decoder->in;
	const char *letters = decoder->form->operands;
	struct gw_soft_op op = decoder->blank;
	if (!gw_soft_expect(decoder, strlen(letters)))
		return op;
	for (size_t i = 0; letters[i]; i++) {
		enum gw_ptx_type type = type_of(in, letters[i]);
		if (!type)
			gw_soft_reject(decoder, "needs a second type");
		else if (i == 0 && gw_ptx_has_result(in))
			op.rows[i] = gw_soft_result(decoder, &in->operands[i], type);
		else
			op.rows[i] = gw_soft_source(decoder, &in->operands[i], type);
	}
	return op;
}
