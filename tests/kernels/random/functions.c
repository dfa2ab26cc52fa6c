/* Functions that are not inlined. One is written where it is first called, for that spread. */
#include "tests/kernels/random/writer.h"

/* Three values that seed the callee's variables, and then what every function knows by name. */
static const struct {
	const char *name;
	int bits;
} parameters[] = { { "first", 32 },  { "second", 32 }, { "third", 32 },
		   { "memory", 64 }, { "own", 64 },    { "anywhere", 64 } };

const char *gen_frame(struct writer *w, const char *head, const char *body)
{
	const uint32_t *counts = w->frame->registers;
	return gen_format(w,
			  "%s\n{\n\t.reg .b32 %%r<%u>, %%n, %%thread;\n\t.reg .b64 %%d<%u>;\n"
			  "\t.reg .pred %%p<%u>;\n%s%s}\n\n",
			  head, counts[0] + 1, counts[1] + 1, counts[2] + 1, body,
			  gen_close(w, &w->frame->cold));
}

static const char *signature(struct writer *w, const struct function *function)
{
	const char *space = function->by_register ? ".reg" : ".param", *list = "";
	for (size_t i = 0; i < GW_COUNT(parameters); i++)
		list = gen_format(w, "%s%s%s .b%d %s%s", list, i ? ", " : "", space,
				  parameters[i].bits, function->by_register ? "%" : "",
				  parameters[i].name);
	return gen_format(w, ".func (%s .b32 result) %s(%s)", space, function->name, list);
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
	for (size_t i = 0; i < GW_COUNT(parameters) && !function->by_register; i++)
		gen_emit(w, ".reg .b%1$d %%%2$s; ld.param.b%1$d %%%2$s, [%2$s];",
			 parameters[i].bits, parameters[i].name);
	gen_emit(w, "mov.u32 %%n, %u;", w->kernel.n);
	gen_emit(w, "mov.u32 %%thread, %s;", gen_flat_index(w, "tid", "ntid"));
	gen_start_state(w, "%first", "%second", "%third");
	gen_start_memory(w);
	if (gen_one_in(w, 2))
		gen_counted_loop(w);
	gen_statement(w);
	gen_block(w, function->spread);
	gen_place(w, end.label);
	gen_fold_state(w);
	gen_emit(w, function->by_register ? "mov.b32 result, %%sum;"
					  : "st.param.b32 [result], %%sum;");
	gen_emit(w, "ret;");
	w->scope.targets = NULL;
}

static struct function *define(struct writer *w)
{
	struct writer caller = *w;
	struct frame frame = { 0 };
	struct text body;
	struct function function = { .name = gen_format(w, "f%u", w->functions_begun++),
				     .spread = BY_LANE,
				     .repeats = 2 * w->scope.repeats,
				     .by_register = gen_one_in(w, 3) };
	if (gen_has(w, GEN_CALLED_SYNC) && w->scope.spread <= BY_WARP)
		function.spread = w->scope.spread == BY_BLOCK ? BY_BLOCK : BY_WARP;
	gen_open(&body);
	gen_open(&frame.cold);
	w->out = body.file;
	w->frame = &frame;
	w->muted = false;
	w->value_depth = 0;
	write_body(w, &function);
	const char *head = signature(w, &function);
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

static const char *call_with_params(struct writer *w, const char *name, const char **arguments)
{
	gen_emit(w, "{");
	for (size_t i = 0; i < GW_COUNT(parameters); i++)
		gen_emit(w, ".param .b%1$d a%2$zu; st.param.b%1$d [a%2$zu], %3$s;",
			 parameters[i].bits, i, arguments[i]);
	gen_emit(w, ".param .b32 back; call (back), %s, (a0, a1, a2, a3, a4, a5);", name);
	const char *result = gen_define(w, "ld.param.b32 #r, [back];");
	gen_emit(w, "}");
	return result;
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
	const char *arguments[] = { "%by_block0", "%by_warp1", gen_word(w, "%sum|%n"),
				    "%memory",	  "%own",      "%anywhere" };
	if (!function->by_register)
		return (struct value){ call_with_params(w, function->name, arguments), BY_LANE };
	return (struct value){ gen_define(w, "call (#r), %s, (%s, %s, %s, %s, %s, %s);",
					  function->name, arguments[0], arguments[1], arguments[2],
					  arguments[3], arguments[4], arguments[5]),
			       BY_LANE };
}
