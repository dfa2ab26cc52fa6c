/* A module's header, its functions' signatures, and the way in. */
#include <stdlib.h>
#include <string.h>

#include "kernels/ptx/parser.h"

static void version(struct parser *p)
{
	if (!gw_parser_accept(p, ".version"))
		gw_parser_fail(
			p, p->token.line,
			"this is not PTX, which starts with .version; make it with nvcc -ptx");
	struct token number = gw_parser_take(p, TOKEN_NUMBER, "a version such as 7.4");
	char *dot;
	unsigned long major = strtoul(gw_parser_keep(p, number), &dot, 10);
	if (major > 99 || dot[0] != '.' || dot[1] < '0' || dot[1] > '9' || dot[2])
		gw_parser_fail(p, number.line, "'%.*s' is not a PTX version", QUOTE(number));
	uint32_t value = (uint32_t)major * 10 + (uint32_t)(dot[1] - '0');
	p->module->version = GW_MAX(p->module->version, value);
}

/* sm_90a is above sm_90. */
static void raise_target(struct gw_ptx_module *module, const char *target)
{
	char *suffix;
	uint32_t sm = (uint32_t)strtoul(strchr(target, '_') + 1, &suffix, 10);
	if (!module->target || sm > module->sm || (sm == module->sm && *suffix)) {
		module->target = target;
		module->sm = sm;
	}
}

static void target(struct parser *p)
{
	const char *name = NULL;
	gw_parser_expect(p, ".target");
	do {
		const char *word = gw_parser_keep(p, gw_parser_take(p, TOKEN_NAME, "a target"));
		if (strncmp(word, "sm_", 3) == 0 || strncmp(word, "compute_", 8) == 0)
			name = word;
		else if (strncmp(word, "texmode_", 8) == 0)
			p->module->texmode = word;
		else if (strcmp(word, "debug") != 0)
			gw_parser_fail(p, p->previous.line, "'%s' is not a target", word);
	} while (gw_parser_accept(p, ","));
	if (!name)
		gw_parser_unexpected(p, "a target such as sm_87");
	raise_target(p->module, name);
	if (!gw_parser_accept(p, ".address_size") || gw_parser_count(p) != 64)
		gw_parser_fail(p, p->previous.line, "only PTX with .address_size 64 can run");
}

static void skip_past(struct parser *p, const char *mark)
{
	while (!gw_parser_at(p, mark) && p->token.kind != TOKEN_END)
		gw_parser_advance(p);
	gw_parser_expect(p, mark);
}

static void tunings(struct parser *p, struct gw_ptx_function *function)
{
	while (p->token.kind == TOKEN_DOTTED) {
		if (gw_parser_accept(p, ".pragma")) {
			skip_past(p, ";");
			continue;
		}
		struct gw_ptx_tuning tuning = { .name = gw_parser_keep(p, gw_parser_advance(p)) };
		if (p->token.kind == TOKEN_NUMBER)
			do
				tuning.values[tuning.count++] = gw_parser_count(p);
			while (tuning.count < GW_COUNT(tuning.values) && gw_parser_accept(p, ","));
		*GW_PARSER_APPEND(p, function->tunings, function->tuning_count) = tuning;
	}
}

/* A prototype and the definition after it are one function, since calls already point at it. */
static struct gw_ptx_function *function_named(struct parser *p, struct token name)
{
	struct scope *inner = p->scope;
	gw_parser_leave_scope(p);
	struct binding *binding = gw_parser_find(p, p->scope, name);
	if (!binding || binding->kind != BOUND_FUNCTION || binding->function->is_defined) {
		struct gw_ptx_module *module = p->module;
		binding = gw_parser_bind(p, name, BOUND_FUNCTION);
		binding->function =
			gw_parser_need(p, gw_pool_new(&module->pool, struct gw_ptx_function, 1));
		binding->function->id = module->function_count;
		*GW_PARSER_APPEND(p, module->functions, module->function_count) = binding->function;
	}
	p->scope = inner;
	return binding->function;
}

static void function(struct parser *p, const char *linkage, bool is_entry)
{
	/* What it returns comes before its name, so that part is parsed into a draft. */
	struct gw_ptx_function *draft =
		gw_parser_need(p, gw_pool_new(&p->scratch, struct gw_ptx_function, 1));
	*draft = (struct gw_ptx_function){ .linkage = linkage, .is_entry = is_entry };
	p->function = draft;
	gw_parser_enter_scope(p);
	if (!is_entry)
		gw_parser_parameters(p, &draft->returns);

	struct token name = gw_parser_take(p, TOKEN_NAME, "a function's name");
	struct gw_ptx_function *result = function_named(p, name);
	draft->id = result->id;
	draft->name = gw_parser_keep(p, name);
	draft->line = name.line;
	*result = *draft;
	for (uint32_t i = 0; i < result->returns.count; i++)
		result->returns.items[i]->owner = result;

	p->function = result;
	gw_parser_parameters(p, &result->params);
	tunings(p, result);
	if (!gw_parser_accept(p, ";"))
		gw_parser_body(p);
	gw_parser_leave_scope(p);
	p->function = NULL;
}

static const char *linkage(struct parser *p)
{
	static const char *const words[] = { ".visible", ".extern", ".weak", ".common" };
	for (size_t i = 0; i < GW_COUNT(words); i++)
		if (gw_parser_accept(p, words[i]))
			return words[i];
	return NULL;
}

static void definition(struct parser *p)
{
	const char *link = linkage(p);
	if (gw_parser_accept(p, ".entry"))
		function(p, link, true);
	else if (gw_parser_accept(p, ".func"))
		function(p, link, false);
	else if (gw_parser_at_declaration(p))
		gw_parser_declarations(p, link);
	else if (gw_parser_accept(p, ".file"))
		gw_parser_file(p);
	else if (gw_parser_accept(p, ".section"))
		gw_parser_section(p);
	else if (gw_parser_accept(p, ".pragma"))
		skip_past(p, ";");
	else
		gw_parser_unexpected(p, "a kernel, a function or a variable");
}

size_t gw_ptx_mark_bytes(const char *text, size_t length)
{
	return length >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
}

static void parse_file(struct parser *p, const struct gw_ptx_text *file)
{
	/* Editors add a byte-order mark, and NVRTC counts the NUL at the end. */
	p->next = file->text + gw_ptx_mark_bytes(file->text, file->length);
	p->end = file->text + file->length;
	while (p->end > p->next && p->end[-1] == '\0')
		p->end--;
	p->token = (struct token){ .text = p->next, .line = ++p->line };
	gw_parser_start_lines(p, file->name);
	p->scope = gw_parser_new_scope(p, NULL);
	gw_parser_advance(p);
	version(p);
	target(p);
	while (p->token.kind != TOKEN_END)
		definition(p);
	gw_parser_finish_lines(p);
}

static int parse(struct parser *p, const struct gw_ptx_text *files)
{
	if (setjmp(p->escape))
		return p->result;
	for (size_t i = 0; i < p->file_count; i++)
		parse_file(p, &files[i]);
	if (p->file_count > 1)
		gw_parser_link(p);
	return 0;
}

int gw_ptx_link(const struct gw_ptx_text *files, size_t count, struct gw_ptx_module **module,
		struct gw_error *error)
{
	if (!count)
		return gw_fail(error, -EINVAL, "a module needs at least one file of PTX");
	struct parser p = { .file_count = count, .error = error };
	for (size_t i = 0, room = GW_PTX_MAX_BYTES; i < count; room -= files[i++].length) {
		if (files[i].length > room)
			return gw_fail(error, -EFBIG, "the PTX is over the limit of %d MiB",
				       GW_PTX_MAX_BYTES >> 20);
		uint64_t last =
			gw_parser_last_suffix(files[i].text, files[i].text + files[i].length);
		p.last_suffix = GW_MAX(p.last_suffix, last);
	}
	p.module = calloc(1, sizeof(*p.module));
	if (!p.module)
		return gw_fail_memory(error);
	int result = parse(&p, files);
	gw_pool_free(&p.scratch);
	if (result < 0)
		gw_ptx_free(p.module);
	else
		*module = p.module;
	return result;
}

int gw_ptx_parse(const char *text, size_t length, struct gw_ptx_module **module,
		 struct gw_error *error)
{
	return gw_ptx_link(&(struct gw_ptx_text){ .text = text, .length = length }, 1, module,
			   error);
}

void gw_ptx_free(struct gw_ptx_module *module)
{
	if (!module)
		return;
	gw_ptx_lines_free(&module->lines);
	gw_pool_free(&module->pool);
	free(module);
}
