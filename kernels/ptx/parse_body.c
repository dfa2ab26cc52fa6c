/* The statements of a function. */
#include "kernels/ptx/parser.h"

static void append(struct parser *p, struct gw_ptx_instruction instruction)
{
	*GW_PARSER_APPEND(p, p->function->body, p->function->length) = instruction;
}

/* L<3> stands for L0, L1, L2. */
static struct gw_ptx_operand targets(struct parser *p)
{
	struct gw_ptx_operand list = { .kind = GW_PTX_LIST };
	do {
		struct token name = gw_parser_take(p, TOKEN_NAME, "a name");
		bool is_range = gw_parser_accept(p, "<");
		uint32_t count = is_range ? gw_parser_range(p) : 1;
		if (!count)
			gw_parser_fail(p, name.line, "'%.*s<0>' names nothing", QUOTE(name));
		for (uint32_t i = 0; i < count; i++) {
			struct gw_ptx_operand target =
				gw_parser_name(p, is_range ? gw_parser_member(p, name, i) : name);
			*GW_PARSER_APPEND(p, list.items, list.count) = target;
		}
	} while (gw_parser_accept(p, ","));
	gw_parser_expect(p, ";");
	return list;
}

static struct gw_ptx_operand targets_of_kind(struct parser *p, enum gw_ptx_operand_kind kind,
					     const char *what)
{
	struct token directive = p->previous;
	struct gw_ptx_operand list = targets(p);
	for (uint32_t i = 0; i < list.count; i++)
		if (list.items[i].kind != kind)
			gw_parser_fail(p, directive.line, "%.*s takes only %s", QUOTE(directive),
				       what);
	return list;
}

static void label(struct parser *p, struct token name)
{
	struct gw_ptx_function *function = p->function;
	struct binding *binding = gw_parser_bind(p, name, BOUND_LABEL);
	struct gw_ptx_label value = { .name = gw_parser_flat_name(p, binding),
				      .position = function->length };
	if (gw_parser_accept(p, ".branchtargets")) {
		value.targets = targets_of_kind(p, GW_PTX_LABEL, "labels");
	} else if (gw_parser_accept(p, ".calltargets")) {
		value.directive = ".calltargets";
		value.callees = targets_of_kind(p, GW_PTX_FUNCTION, "declared functions");
	} else if (gw_parser_at(p, ".callprototype")) {
		value.directive = gw_parser_directive(p);
	}
	binding->index = function->label_count;
	*GW_PARSER_APPEND(p, function->labels, function->label_count) = value;

	struct gw_ptx_operand *operand =
		GW_PARSER_NEW(p, &p->module->pool, struct gw_ptx_operand, 1);
	*operand = (struct gw_ptx_operand){ .kind = GW_PTX_LABEL, .index = binding->index };
	append(p, (struct gw_ptx_instruction){ .op = GW_OP_LABEL,
					       .spelling = "",
					       .guard = GW_PTX_NONE,
					       .operands = operand,
					       .operand_count = 1,
					       .line = name.line });
}

/* An instruction with all that its spelling says. */
static const struct gw_ptx_instruction *decode(struct parser *p, struct token spelling)
{
	struct gw_ptx_instruction *model =
		GW_PARSER_NEW(p, &p->lasting, struct gw_ptx_instruction, 1);
	const char *word = model->spelling = gw_parser_keep(p, spelling);
	size_t length = strcspn(word, "."), types = 0;
	model->op = gw_ptx_find_op(word, length);
	while (word[length]) {
		word += length + 1;
		length = strcspn(word, ".");
		enum gw_ptx_type type = gw_ptx_find_type(word, length);
		if (type != GW_PTX_UNTYPED && types < GW_COUNT(model->types))
			model->types[types++] = type;
		else if (model->space == GW_PTX_GENERIC)
			model->space = gw_ptx_find_space(word, length);
	}
	/* These share only a name with plain stores: they finish later, or fill a range. */
	if ((model->op == GW_OP_ST || model->op == GW_OP_RED) &&
	    (gw_ptx_has(model, "async") || gw_ptx_has(model, "bulk")))
		model->op = GW_OP_UNKNOWN;
	return model;
}

/* A module has few spellings, and many instructions. */
static const struct gw_ptx_instruction *decode_once(struct parser *p, const char *text,
						    uint32_t length)
{
	struct binding *known = gw_parser_intern(p, p->spellings, text, length);
	if (!known->value)
		known->value = decode(p, (struct token){ .text = text, .length = length });
	return known->value;
}

/* After the mnemonic. PTX allows space before a modifier; the spelling has none. */
static const struct gw_ptx_instruction *spelling(struct parser *p)
{
	char text[256];
	uint32_t length = 0;
	for (;; gw_parser_advance(p)) {
		gw_parser_take_modifiers(p);
		struct token words = p->previous;
		if (length + words.length >= sizeof(text))
			gw_parser_fail(p, words.line, "an opcode is over %zu bytes",
				       sizeof(text) - 1);
		memcpy(text + length, words.text, words.length);
		length += words.length;
		if (p->token.kind != TOKEN_DOTTED)
			break;
	}
	return decode_once(p, text, length);
}

void gw_parser_insert(struct parser *p, const char *spelling, const struct gw_ptx_operand *operands,
		      uint32_t count)
{
	struct gw_ptx_instruction made = *decode_once(p, spelling, (uint32_t)strlen(spelling));
	made.guard = GW_PTX_NONE;
	made.operands = gw_parser_wrap(p, GW_PTX_LIST, operands, count).items;
	made.operand_count = count;
	made.line = p->previous.line;
	append(p, made);
}

/* After the mnemonic. */
static void instruction(struct parser *p, uint32_t guard, bool guard_negated)
{
	uint32_t line = p->previous.line;
	p->instruction = spelling(p);
	struct gw_ptx_instruction result = *p->instruction;
	result.guard = guard;
	result.guard_negated = guard_negated;
	result.line = line;
	p->odd_operand = false;
	if (!gw_parser_at(p, ";") && !gw_parser_at(p, "}"))
		result.operands = gw_parser_operands(p, result.op, &result.operand_count);
	gw_parser_expect(p, ";");

	const struct gw_ptx_op_info *info = gw_ptx_op_info(result.op);
	if (result.operand_count < info->min_operands || result.operand_count > info->max_operands)
		gw_parser_fail(p, line, "'%s' has too %s operands", result.spelling,
			       result.operand_count < info->min_operands ? "few" : "many");
	if (p->odd_operand && (info->flags & GW_OPF_JUMP || result.op == GW_OP_CALL))
		gw_parser_fail(p, line, "'%s' needs plain registers", result.spelling);
	if (p->odd_operand)
		result.op = GW_OP_UNKNOWN;
	append(p, result);
}

static void guarded_instruction(struct parser *p)
{
	bool negated = gw_parser_accept(p, "!");
	struct token name = gw_parser_take(p, TOKEN_NAME, "a predicate");
	struct binding *binding = gw_parser_find(p, p->scope, name);
	if (!binding || binding->kind != BOUND_REGISTER || binding->type != GW_PTX_PRED)
		gw_parser_fail(p, name.line, "'%.*s' is not a declared predicate", QUOTE(name));
	gw_parser_take(p, TOKEN_NAME, "an instruction");
	instruction(p, gw_parser_use_register(p, binding), negated);
}

static void directive(struct parser *p)
{
	uint32_t line = p->token.line;
	if (gw_parser_accept(p, ".loc")) {
		gw_parser_loc(p);
	} else if (gw_parser_at_declaration(p)) {
		gw_parser_declarations(p, NULL);
	} else if (gw_parser_accept(p, ".file")) {
		gw_parser_file(p);
	} else if (gw_parser_at(p, ".pragma")) {
		append(p, (struct gw_ptx_instruction){ .op = GW_OP_PRAGMA,
						       .spelling = gw_parser_directive(p),
						       .guard = GW_PTX_NONE,
						       .line = line });
	} else {
		const char *linkage = gw_parser_linkage(p);
		if (!gw_parser_at(p, ".func"))
			gw_parser_unexpected(p, "an instruction or '}'");
		gw_parser_function(p, linkage);
	}
}

static void statement(struct parser *p)
{
	if (p->token.kind == TOKEN_DOTTED) {
		directive(p);
	} else if (gw_parser_accept(p, "{")) {
		gw_parser_enter_scope(p);
	} else if (gw_parser_accept(p, "}")) {
		gw_parser_leave_scope(p);
	} else if (gw_parser_accept(p, "@")) {
		guarded_instruction(p);
	} else if (!gw_parser_accept(p, ";")) {
		struct token name = gw_parser_take(p, TOKEN_NAME, "an instruction or '}'");
		if (gw_parser_accept(p, ":"))
			label(p, name);
		else
			instruction(p, GW_PTX_NONE, false);
	}
}

static bool is_place(const struct gw_ptx_function *function, const struct gw_ptx_operand *operand)
{
	return operand->kind == GW_PTX_LABEL && !function->labels[operand->index].targets.count &&
	       !function->labels[operand->index].directive;
}

static bool is_table(const struct gw_ptx_function *function, const struct gw_ptx_operand *operand)
{
	return operand->kind == GW_PTX_LABEL && function->labels[operand->index].targets.count;
}

static void check_table(struct parser *p, const struct gw_ptx_label *label)
{
	for (uint32_t i = 0; i < label->targets.count; i++)
		if (!is_place(p->function, &label->targets.items[i]))
			gw_parser_fail(p, p->function->body[label->position].line,
				       ".branchtargets takes only labels of instructions");
}

static bool calls_something(const struct gw_ptx_instruction *call)
{
	const struct gw_ptx_operand *callee = gw_ptx_callee(call);
	return (callee->kind == GW_PTX_FUNCTION && !callee->function->is_entry) ||
	       callee->kind == GW_PTX_REGISTER;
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

	for (uint32_t i = 0; i < function->label_count; i++) {
		gw_parser_resolve_labels(p, &function->labels[i].targets);
		check_table(p, &function->labels[i]);
	}
	for (uint32_t i = 0; i < function->length; i++) {
		struct gw_ptx_instruction *at = &function->body[i];
		for (uint32_t k = 0; k < at->operand_count && at->op != GW_OP_LABEL; k++)
			gw_parser_resolve_labels(p, &at->operands[k]);
		check_target(p, at);
	}
	function->is_defined = true;
}
