/* The statements of a function. */
#include <string.h>

#include "kernels/ptx/parser.h"

static void append(struct parser *p, struct gw_ptx_instruction instruction)
{
	*GW_PARSER_APPEND(p, p->function->body, p->function->length) = instruction;
}

static void add_operand(struct parser *p, struct gw_ptx_instruction *instruction,
			struct gw_ptx_operand operand)
{
	*GW_PARSER_APPEND(p, instruction->operands, instruction->operand_count) = operand;
}

static const char *directive_text(struct parser *p)
{
	struct token first = p->token;
	while (!gw_parser_at(p, ";") && p->token.kind != TOKEN_END)
		gw_parser_advance(p);
	const char *text = gw_parser_keep_since(p, first);
	gw_parser_expect(p, ";");
	return text;
}

static struct gw_ptx_operand branch_targets(struct parser *p)
{
	struct gw_ptx_operand list = { .kind = GW_PTX_LIST };
	do {
		struct gw_ptx_operand target = gw_parser_operand(p);
		*GW_PARSER_APPEND(p, list.items, list.count) = target;
	} while (gw_parser_accept(p, ","));
	gw_parser_expect(p, ";");
	return list;
}

static void label(struct parser *p, struct token name)
{
	struct gw_ptx_function *function = p->function;
	struct binding *binding = gw_parser_bind(p, name, BOUND_LABEL);
	struct gw_ptx_label value = { .name = gw_parser_flat_name(p, binding),
				      .position = function->length };
	if (gw_parser_accept(p, ".branchtargets"))
		value.targets = branch_targets(p);
	else if (gw_parser_at(p, ".callprototype") || gw_parser_at(p, ".calltargets"))
		value.directive = directive_text(p);
	binding->index = function->label_count;
	*GW_PARSER_APPEND(p, function->labels, function->label_count) = value;

	struct gw_ptx_instruction mark = {
		.op = GW_OP_LABEL, .spelling = "", .guard = GW_PTX_NONE, .line = name.line
	};
	add_operand(p, &mark,
		    (struct gw_ptx_operand){ .kind = GW_PTX_LABEL, .index = binding->index });
	append(p, mark);
}

/* PTX allows space before a modifier; the spelling has none. */
static void spelling(struct parser *p, struct token mnemonic,
		     struct gw_ptx_instruction *instruction)
{
	char text[256];
	size_t length = 0, types = 0;
	for (struct token word = mnemonic;; word = gw_parser_advance(p)) {
		if (length + word.length >= sizeof(text))
			gw_parser_fail(p, word.line, "an opcode is over %zu bytes",
				       sizeof(text) - 1);
		memcpy(text + length, word.text, word.length);
		length += word.length;
		if (p->token.kind != TOKEN_DOTTED)
			break;
		enum gw_ptx_type type = gw_ptx_find_type(p->token.text + 1, p->token.length - 1);
		if (type != GW_PTX_UNTYPED && types < GW_COUNT(instruction->types))
			instruction->types[types++] = type;
		else if (instruction->space == GW_PTX_GENERIC)
			instruction->space =
				gw_ptx_find_space(p->token.text + 1, p->token.length - 1);
	}
	instruction->op = gw_ptx_find_op(mnemonic.text, mnemonic.length);
	instruction->spelling = gw_parser_keep(p, (struct token){ .text = text, .length = length });
}

static void instruction(struct parser *p, struct token mnemonic, struct gw_ptx_instruction result)
{
	result.line = mnemonic.line;
	spelling(p, mnemonic, &result);
	if (!gw_parser_at(p, ";") && !gw_parser_at(p, "}"))
		do {
			bool call = result.op == GW_OP_CALL;
			add_operand(p, &result,
				    call ? gw_parser_call_operand(p) : gw_parser_operand(p));
		} while (gw_parser_accept(p, ","));
	gw_parser_expect(p, ";");

	const struct gw_ptx_op_info *info = gw_ptx_op_info(result.op);
	if (result.operand_count < info->min_operands || result.operand_count > info->max_operands)
		gw_parser_fail(p, result.line, "'%s' has too %s operands", result.spelling,
			       result.operand_count < info->min_operands ? "few" : "many");
	append(p, result);
}

static void guarded_instruction(struct parser *p)
{
	bool negated = gw_parser_accept(p, "!");
	struct token name = gw_parser_take(p, TOKEN_NAME, "a predicate");
	struct binding *binding = gw_parser_find(p, p->scope, name);
	if (!binding || binding->kind != BOUND_REGISTER || binding->type != GW_PTX_PRED)
		gw_parser_fail(p, name.line, "'%.*s' is not a declared predicate", QUOTE(name));
	struct gw_ptx_instruction guard = { .guard = gw_parser_use_register(p, binding),
					    .guard_negated = negated };
	instruction(p, gw_parser_take(p, TOKEN_NAME, "an instruction"), guard);
}

static void statement(struct parser *p)
{
	struct gw_ptx_instruction plain = { .guard = GW_PTX_NONE, .line = p->token.line };
	if (gw_parser_accept(p, "{")) {
		gw_parser_enter_scope(p);
	} else if (gw_parser_accept(p, "}")) {
		gw_parser_leave_scope(p);
	} else if (gw_parser_accept(p, "@")) {
		guarded_instruction(p);
	} else if (gw_parser_accept(p, ".loc")) {
		gw_parser_loc(p);
	} else if (gw_parser_accept(p, ".file")) {
		gw_parser_file(p);
	} else if (gw_parser_at(p, ".pragma")) {
		plain.op = GW_OP_PRAGMA;
		plain.spelling = directive_text(p);
		append(p, plain);
	} else if (gw_parser_at_declaration(p)) {
		gw_parser_declarations(p, NULL);
	} else if (!gw_parser_accept(p, ";")) {
		struct token name = gw_parser_take(p, TOKEN_NAME, "an instruction or '}'");
		if (gw_parser_accept(p, ":"))
			label(p, name);
		else
			instruction(p, name, plain);
	}
}

static bool is_place(const struct gw_ptx_function *function, const struct gw_ptx_operand *operand)
{
	return operand->kind == GW_PTX_LABEL && !function->labels[operand->index].targets.count &&
	       !function->labels[operand->index].directive;
}

static bool is_table(const struct gw_ptx_function *function, const struct gw_ptx_operand *operand)
{
	if (operand->kind != GW_PTX_LABEL)
		return false;
	const struct gw_ptx_operand *targets = &function->labels[operand->index].targets;
	for (uint32_t i = 0; i < targets->count; i++)
		if (!is_place(function, &targets->items[i]))
			return false;
	return targets->count > 0;
}

static bool calls_something(const struct gw_ptx_instruction *call)
{
	const struct gw_ptx_operand *callee = gw_ptx_callee(call);
	return callee->kind == GW_PTX_FUNCTION || callee->kind == GW_PTX_REGISTER;
}

/* Control flow is followed without further checks, so its operands have to be right. */
static void check_target(struct parser *p, const struct gw_ptx_instruction *jump)
{
	if (jump->op == GW_OP_BRA && !is_place(p->function, &jump->operands[0]))
		gw_parser_fail(p, jump->line, "'%s' needs a label", jump->spelling);
	if (jump->op == GW_OP_BRX && !is_table(p->function, &jump->operands[1]))
		gw_parser_fail(p, jump->line, "'%s' needs .branchtargets", jump->spelling);
	if (jump->op == GW_OP_CALL && !calls_something(jump))
		gw_parser_fail(p, jump->line, "'%s' needs a function", jump->spelling);
}

void gw_parser_body(struct parser *p)
{
	struct gw_ptx_function *function = p->function;
	gw_parser_expect(p, "{");
	while (p->scope->depth > 1 || !gw_parser_accept(p, "}"))
		statement(p);
	gw_parser_end_locs(p);

	for (uint32_t i = 0; i < function->label_count; i++)
		gw_parser_resolve_labels(p, &function->labels[i].targets);
	for (uint32_t i = 0; i < function->length; i++) {
		struct gw_ptx_instruction *at = &function->body[i];
		for (uint32_t k = 0; k < at->operand_count && at->op != GW_OP_LABEL; k++)
			gw_parser_resolve_labels(p, &at->operands[k]);
		check_target(p, at);
	}
	function->is_defined = true;
}
