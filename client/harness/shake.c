#include "client/harness/shake.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/ptx/print.h"

struct shaker {
	FILE *out;
	const struct gw_ptx_function *function;
	struct gw_shake shake;
	bool *littered; /* by variable id */
	uint32_t labels;
};

static bool is_part_of(const struct gw_ptx_function *function, const char *kernel)
{
	return function->is_defined && (!function->is_entry || strcmp(function->name, kernel) == 0);
}

/* Mixes a special register into %gw_hash, whose top bits are the random ones. */
static void mix(const struct shaker *s, const char *special)
{
	fprintf(s->out,
		"mov.u32 %%gw_a, %s;\n"
		"shr.u32 %%gw_b, %%gw_hash, 15;\n"
		"xor.b32 %%gw_hash, %%gw_hash, %%gw_b;\n"
		"add.u32 %%gw_hash, %%gw_hash, %%gw_a;\n"
		"mul.lo.u32 %%gw_hash, %%gw_hash, 0x9e3779b1;\n",
		special);
}

static void add_delay(const struct shaker *s, const char *special, uint32_t most_ns)
{
	mix(s, special);
	mix(s, "%ntid.x");
	fprintf(s->out, "mad.hi.u32 %%gw_delay, %%gw_hash, %u, %%gw_delay;\n", most_ns);
}

static void delay(const struct shaker *s)
{
	fputs("mov.u32 %gw_delay, 0;\n", s->out);
	mix(s, "%ctaid.z");
	mix(s, "%ctaid.y");
	add_delay(s, "%ctaid.x", s->shake.delay_ns / 2);
	add_delay(s, "%warpid", s->shake.delay_ns / 2);
	fputs("mov.u32 %gw_a, %globaltimer_lo;\n"
	      "$gw_delay:\n"
	      "mov.u32 %gw_b, %globaltimer_lo;\n"
	      "sub.u32 %gw_b, %gw_b, %gw_a;\n"
	      "setp.lt.u32 %gw_p, %gw_b, %gw_delay;\n"
	      "@%gw_p bra $gw_delay;\n",
	      s->out);
}

/* Threads share the work on shared memory along x only, so some of it is done more than once. */
static void litter_variable(const struct gw_ptx_operand *operand, bool written, void *data)
{
	struct shaker *s = data;
	const struct gw_ptx_variable *variable = operand->variable;
	(void)written;
	if (operand->kind != GW_PTX_VARIABLE || s->littered[variable->id] ||
	    (variable->space != GW_PTX_SHARED && variable->space != GW_PTX_LOCAL))
		return;
	s->littered[variable->id] = true;
	bool shared = variable->space == GW_PTX_SHARED;
	char bytes[24] = "%dynamic_smem_size";
	if (variable->bytes || !shared)
		snprintf(bytes, sizeof(bytes), "%u", (uint32_t)variable->bytes);
	uint32_t label = s->labels++;
	fprintf(s->out, "mov.u32 %%gw_a, %s;\n", shared ? "%tid.x" : "0");
	fprintf(s->out, "$gw_fill%u:\nmov.u32 %%gw_b, %s;\n", label, bytes);
	fprintf(s->out, "setp.lt.u32 %%gw_p, %%gw_a, %%gw_b;\nmov.u64 %%gw_at, %s;\n",
		variable->name);
	fprintf(s->out, "mad.wide.u32 %%gw_at, %%gw_a, 1, %%gw_at;\n");
	fprintf(s->out, "@%%gw_p st.%s.u8 [%%gw_at], %u;\n", shared ? "shared" : "local",
		s->shake.salt & 0xff);
	fprintf(s->out, "mov.u32 %%gw_b, %s;\n", shared ? "%ntid.x" : "1");
	fprintf(s->out, "add.u32 %%gw_a, %%gw_a, %%gw_b;\n@%%gw_p bra $gw_fill%u;\n", label);
}

static void litter(struct shaker *s)
{
	const struct gw_ptx_function *function = s->function;
	for (uint32_t i = 0; i < function->register_count; i++) {
		const struct gw_ptx_register *reg = &function->registers[i];
		uint32_t bytes = gw_ptx_type_info(reg->type)->bytes;
		if (reg->vector == 1 && reg->type != GW_PTX_PRED && bytes >= 2 && bytes <= 8)
			fprintf(s->out, "mov.b%u %s, %u;\n", 8 * bytes, reg->name,
				s->shake.salt & 0xffff);
	}
	for (uint32_t i = 0; i < function->length; i++)
		gw_ptx_visit(&function->body[i], litter_variable, s);
	fputs("bar.sync 0;\n", s->out);
}

static void open_function(struct shaker *s)
{
	gw_ptx_print_opening(s->out, s->function, "", NULL);
	fprintf(s->out,
		".reg .pred %%gw_p, %%gw_late;\n"
		".reg .b32 %%gw_a, %%gw_b, %%gw_hash, %%gw_delay, %%gw_x, %%gw_y, %%gw_z;\n"
		".reg .b64 %%gw_at;\n"
		"mov.u32 %%gw_hash, %u;\n",
		s->shake.salt);
	if (s->function->is_entry && s->shake.litter)
		litter(s);
	if (s->function->is_entry)
		delay(s);
	mix(s, "%laneid");
	mix(s, "%ntid.x");
	fputs("setp.lt.s32 %gw_late, %gw_hash, 0;\n", s->out);
	for (const char *axis = "xyz"; *axis && s->shake.backwards; axis++)
		fprintf(s->out,
			"mov.u32 %%gw_a, %%nctaid.%c;\n"
			"mov.u32 %%gw_b, %%ctaid.%c;\n"
			"not.b32 %%gw_b, %%gw_b;\n"
			"add.u32 %%gw_%c, %%gw_a, %%gw_b;\n",
			*axis, *axis, *axis);
}

/* Only mov and cvt can read a special register, and it is their second operand. */
static void print_instruction(const struct shaker *s, struct gw_ptx_instruction at)
{
	struct gw_ptx_operand operands[2];
	char name[] = "%gw_?";
	if (s->shake.backwards && at.operand_count == 2 && at.operands[1].kind == GW_PTX_SPECIAL &&
	    sscanf(at.operands[1].name, "%%ctaid.%c", &name[4]) == 1) {
		at.operands = memcpy(operands, at.operands, sizeof(operands));
		operands[1].name = name;
	}
	gw_ptx_print_instruction(s->out, s->function, &at);
}

/* The ISA does not say in which order a warp's lanes do these. */
static bool writes_for_others(const struct gw_ptx_instruction *at)
{
	return at->op == GW_OP_ATOM || at->op == GW_OP_RED ||
	       (at->op == GW_OP_ST && at->space != GW_PTX_PARAM && at->space != GW_PTX_LOCAL);
}

static void print_function(struct shaker *s)
{
	open_function(s);
	for (uint32_t i = 0; i < s->function->length; i++) {
		const struct gw_ptx_instruction *at = &s->function->body[i];
		bool in_turns = writes_for_others(at);
		for (int turn = 0; turn < 2 && in_turns; turn++) {
			fprintf(s->out, "@%s%%gw_late bra $gw_turn%u;\n", turn ? "!" : "",
				s->labels);
			print_instruction(s, *at);
			fprintf(s->out, "$gw_turn%u:\n", s->labels++);
		}
		if (!in_turns)
			print_instruction(s, *at);
	}
	fputs("}\n", s->out);
}

char *gw_shake(const struct gw_ptx_module *module, const char *kernel, struct gw_shake shake)
{
	char *text = NULL;
	size_t bytes;
	struct shaker s = { .shake = shake,
			    .littered = calloc(module->variable_ids + 1, sizeof(bool)) };
	if (s.littered && (s.out = open_memstream(&text, &bytes))) {
		gw_ptx_print_preamble(s.out, module);
		for (uint32_t i = 0; i < module->function_count; i++)
			if (is_part_of(s.function = module->functions[i], kernel))
				print_function(&s);
		fclose(s.out);
	}
	free(s.littered);
	return text;
}

static void note_clock(const struct gw_ptx_operand *operand, bool written, void *data)
{
	static const char *const starts[] = { "%clock",	 "%globaltimer", "%smid",
					      "%warpid", "%gridid",	 "%pm" };
	struct gw_excuses *excuses = data;
	(void)written;
	for (size_t i = 0; i < GW_COUNT(starts) && operand->kind == GW_PTX_SPECIAL; i++)
		if (strncmp(operand->name, starts[i], strlen(starts[i])) == 0)
			excuses->clock = operand->name;
}

struct gw_excuses gw_find_excuses(const struct gw_ptx_module *module, const char *kernel)
{
	struct gw_excuses excuses = { 0 };
	for (uint32_t i = 0; i < module->function_count; i++) {
		const struct gw_ptx_function *function = module->functions[i];
		for (uint32_t k = 0; k < function->length && is_part_of(function, kernel); k++) {
			const struct gw_ptx_instruction *at = &function->body[k];
			excuses.may_fuse |= at->op == GW_OP_MUL && !strstr(at->spelling, ".r") &&
					    gw_ptx_type_info(at->types[0])->family == 'f';
			gw_ptx_visit(at, note_clock, &excuses);
		}
	}
	return excuses;
}
