/* Functions that are not inlined. One is written where it is first called, for that spread. */
#include "tests/kernels/random/writer.h"

enum {
	PARAMETERS = 6,
	THIRD = 2,
	STRUCT_BYTES = 40
};

/* Three values that seed the callee's variables, and then what every function knows by name. */
static const struct {
	const char *name;
	int bits, offset;
} parameters[PARAMETERS] = { { "first", 32, 0 },   { "second", 32, 4 }, { "third", 32, 8 },
			     { "memory", 64, 16 }, { "own", 64, 24 },	{ "anywhere", 64, 32 } };

const char *gen_frame(struct writer *w, const char *head, const char *body)
{
	const uint32_t *counts = w->frame->registers;
	return gen_format(w,
			  "%s\n{\n\t.reg .b32 %%r<%u>, %%n, %%thread;\n\t.reg .b64 %%d<%u>;\n"
			  "\t.reg .pred %%p<%u>;\n%s%s}\n\n",
			  head, counts[0] + 1, counts[1] + 1, counts[2] + 1, body,
			  gen_close(w, &w->frame->cold));
}

static const char *signature(struct writer *w, const struct function *function, const char *name)
{
	bool registers = function->passing == IN_REGISTERS;
	const char *space = registers ? ".reg" : ".param", *list = "";
	if (function->passing == IN_A_STRUCT)
		return gen_format(w,
				  "(.param .align 4 .b8 result[8]) %s(.param .align 8 .b8 all[%d])",
				  name, STRUCT_BYTES);
	for (size_t i = 0; i < PARAMETERS; i++)
		list = gen_format(w, "%s%s%s .b%d %s%s", list, i ? ", " : "", space,
				  parameters[i].bits, registers ? "%" : "", parameters[i].name);
	return gen_format(w, "(%s .b32 result) %s(%s)", space, name, list);
}

static void take_arguments(struct writer *w, const struct function *function)
{
	for (size_t i = 0; i < PARAMETERS && function->passing != IN_REGISTERS; i++) {
		const char *name = parameters[i].name,
			   *type = gen_format(w, "b%d", parameters[i].bits);
		const char *from = function->passing == IN_PARAMS
					   ? name
					   : gen_format(w, "all+%d", parameters[i].offset);
		gen_emit(w, ".reg .%s %%%s; ld.param.%s %%%s, [%s];", type, name,
			 i == THIRD && gen_one_in(w, 3) ? "s16" : type, name, from);
	}
}

static void give_result(struct writer *w, const struct function *function)
{
	static const char *const instructions[PASSINGS] = { [IN_REGISTERS] = "mov.b32 result",
							    [IN_PARAMS] = "st.param.b32 [result]",
							    [IN_A_STRUCT] =
								    "st.param.b32 [result+4]" };
	gen_emit(w, "%s, %%sum;", instructions[function->passing]);
}

static const char *call_with_params(struct writer *w, const struct function *function,
				    const char *const *arguments)
{
	bool packed = function->passing == IN_A_STRUCT;
	const char *callee = function->name, *prototype = "";
	if (gen_one_in(w, 3) && gen_uses(w, GEN_ODD_CALLS)) {
		const char *label = gen_label(w);
		callee = gen_define(w, "mov.u64 #d, %s;", callee);
		gen_emit(w, "%s: .callprototype %s;", label, signature(w, function, "_"));
		prototype = gen_format(w, ", %s", label);
	}
	gen_emit(w, "{ .param %s;", packed ? ".align 4 .b8 back[8]" : ".b32 back");
	if (packed) {
		gen_emit(w, ".param .align 8 .b8 a[%d];", STRUCT_BYTES);
		gen_emit(w, "st.param.v2.b32 [a], {%s, %s};", arguments[0], arguments[1]);
	}
	for (size_t i = packed ? THIRD : 0; i < PARAMETERS; i++)
		if (packed)
			gen_emit(w, "st.param.b%d [a+%d], %s;", parameters[i].bits,
				 parameters[i].offset, arguments[i]);
		else
			gen_emit(w, ".param .b%1$d a%2$zu; st.param.b%1$d [a%2$zu], %3$s;",
				 parameters[i].bits, i, arguments[i]);
	gen_emit(w, "call (back), %s, (%s)%s;", callee, packed ? "a" : "a0, a1, a2, a3, a4, a5",
		 prototype);
	return gen_define(w, "ld.param.b32 #r, [back+%d]; }", packed ? 4 : 0);
}

static const char *write_call(struct writer *w, const struct function *function, const char *third)
{
	const char *const arguments[PARAMETERS] = { "%by_block0", "%by_warp1", third,
						    "%memory",	  "%own",      "%anywhere" };
	if (function->passing != IN_REGISTERS)
		return call_with_params(w, function, arguments);
	const char *guard = "";
	if (gen_one_in(w, 3))
		guard = gen_format(w, "@%s ", gen_condition(w, function->spread).reg);
	const char *result = gen_define(w, "mov.u32 #r, %s;", third);
	gen_emit(w, "%scall (%s), %s, (%s, %s, %s, %s, %s, %s);", guard, result, function->name,
		 arguments[0], arguments[1], gen_one_in(w, 3) ? result : third, arguments[3],
		 arguments[4], arguments[5]);
	return result;
}

/* Once, if the third argument is odd. */
static void recurse(struct writer *w, const struct function *function)
{
	const char *end = gen_label(w), *left = gen_define(w, "and.b32 #r, %%third, 1;");
	gen_jump(w, gen_define(w, "setp.eq.u32 #p, %s, 0;", left), true, end);
	gen_mix(w, write_call(w, function, gen_define(w, "sub.s32 #r, %%third, 1;")));
	gen_place(w, end);
}

static void write_body(struct writer *w, const struct function *function)
{
	struct target end = { "RETURN", function->spread, NULL };
	w->scope = (struct scope){ .spread = function->spread,
				   .depth = 1,
				   .repeats = w->scope.repeats,
				   .targets = &end,
				   .in_function = true,
				   .keeps_warps = true };
	take_arguments(w, function);
	gen_emit(w, "mov.u32 %%n, %u;", w->kernel.n);
	gen_emit(w, "mov.u32 %%thread, %s;", gen_flat_index(w, "tid", "ntid"));
	gen_start_state(w, "%first", "%second", "%third");
	gen_emit(w, "add.s32 %%second, %%second, 1;"); /* which the caller must not see */
	gen_start_memory(w);
	if (gen_one_in(w, 2))
		gen_counted_loop(w);
	gen_statement(w);
	if (gen_one_in(w, 3) && gen_uses(w, GEN_JUMPS)) {
		const char *test = gen_condition(w, function->spread).reg;
		give_result(w, function);
		gen_emit(w, "@%s ret;", test);
	}
	gen_block(w, function->spread);
	if (function->spread == BY_LANE && gen_one_in(w, 3) && gen_uses(w, GEN_ODD_CALLS))
		recurse(w, function);
	gen_place(w, end.label);
	gen_fold_state(w);
	give_result(w, function);
	gen_emit(w, "ret;");
	w->scope.targets = NULL;
}

static struct function *define(struct writer *w)
{
	struct writer caller = *w;
	struct frame frame = { 0 };
	struct text body;
	struct function function = {
		.name = gen_format(w, "f%u", w->functions_begun++),
		.spread = BY_LANE,
		.repeats = 2 * w->scope.repeats,
	};
	function.passing = gen_below(w, PASSINGS);
	if (gen_has(w, GEN_CALLED_SYNC) && !gen_one_in(w, 4) && w->scope.spread <= BY_WARP)
		function.spread = w->scope.spread == BY_BLOCK ? BY_BLOCK : BY_WARP;
	gen_open(&body);
	gen_open(&frame.cold);
	w->out = body.file;
	w->frame = &frame;
	w->muted = false;
	w->value_depth = 0;
	write_body(w, &function);
	const char *head = gen_format(w, ".func %s", signature(w, &function, function.name));
	function.text = gen_frame(w, head, gen_close(w, &body));
	/* By the time of another call, a warp that its teams count on may have exited. */
	if (w->team_barriers != caller.team_barriers)
		function.repeats = 0;
	w->out = caller.out;
	w->frame = caller.frame;
	w->muted = caller.muted;
	w->value_depth = caller.value_depth;
	w->scope = caller.scope;
	w->functions[w->function_count] = function;
	return &w->functions[w->function_count++];
}

static struct function *choose(struct writer *w)
{
	struct function *old = &w->functions[gen_below(w, MOST_FUNCTIONS)];
	if (old->name && old->spread >= w->scope.spread && old->repeats >= w->scope.repeats)
		return old;
	return w->functions_begun < MOST_FUNCTIONS && w->statements_left > 0 ? define(w) : NULL;
}

/* Every argument may be uniform, and the result is still not. */
struct value gen_call(struct writer *w, enum spread most)
{
	if (most != BY_LANE || w->scope.keeps_carry || w->scope.keeps_threads ||
	    !gen_has(w, GEN_CALLS))
		return (struct value){ 0 };
	struct function *function = choose(w);
	if (!function)
		return (struct value){ 0 };
	gen_uses(w, GEN_CALLS);
	function->called |= !w->muted;
	return (struct value){ write_call(w, function, gen_word(w, "%sum|%n|5")), BY_LANE };
}
