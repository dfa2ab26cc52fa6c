/* A file's header and its top level, and the way in. */
#include <stdlib.h>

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

static void pragma(struct parser *p)
{
	const char *text = gw_parser_directive(p);
	*GW_PARSER_APPEND(p, p->module->pragmas.items, p->module->pragmas.count) = text;
}

static void definition(struct parser *p)
{
	const char *linkage = gw_parser_linkage(p);
	if (gw_parser_at(p, ".entry") || gw_parser_at(p, ".func"))
		gw_parser_function(p, linkage);
	else if (gw_parser_at_declaration(p))
		gw_parser_declarations(p, linkage);
	else if (gw_parser_accept(p, ".file"))
		gw_parser_file(p);
	else if (gw_parser_accept(p, ".section"))
		gw_parser_section(p);
	else if (gw_parser_accept(p, ".alias"))
		gw_parser_alias(p);
	else if (gw_parser_at(p, ".pragma"))
		pragma(p);
	else if (gw_parser_at(p, ".tex"))
		gw_parser_fail(p, p->token.line, ".tex ended with PTX 1.4; write .global .texref");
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
	p->scope = p->file_scope = gw_parser_new_scope(p, &p->lasting, NULL);
	gw_parser_advance(p);
	version(p);
	target(p);
	while (p->token.kind != TOKEN_END)
		definition(p);
	gw_parser_finish_lines(p);
}

static int parse(struct parser *p, const struct gw_ptx_text *files, size_t count)
{
	if (setjmp(p->escape))
		return p->result;
	p->spellings = gw_parser_new_scope(p, &p->lasting, NULL);
	for (size_t i = 0; i < count; i++)
		parse_file(p, &files[i]);
	gw_parser_link(p);
	gw_parser_unhide(p);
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
	int result = parse(&p, files, count);
	gw_pool_free(&p.lasting);
	gw_pool_free(&p.local);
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
