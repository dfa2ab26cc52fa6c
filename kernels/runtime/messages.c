/* Says where in a client's own files something is. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/ptx/print.h"
#include "kernels/runtime/program.h"

struct gw_error gw_describe_line(const struct gw_sliced_module *module, uint32_t line)
{
	struct gw_ptx_origin origin = gw_ptx_locate(&module->lines, line);
	struct gw_error place;
	gw_error_set(&place, "line %u", origin.ptx.line);
	if (origin.ptx.file)
		gw_error_prefix(&place, "%s", origin.ptx.file);
	/* The user's own line says more than one in a toolkit's header that it inlined. */
	struct gw_ptx_position source = origin.caller.line ? origin.caller : origin.source;
	if (source.line)
		gw_error_set(&place, "%s (%s:%u)", place.text, basename(source.file), source.line);
	return place;
}

struct gw_error gw_describe_reason(const struct gw_sliced_module *module,
				   const struct gw_sliced_kernel *kernel)
{
	struct gw_error reason;
	gw_error_set(&reason, "%s", kernel->reason ? kernel->reason : "");
	if (kernel->reason && kernel->reason_line)
		gw_error_prefix(&reason, "%s", gw_describe_line(module, kernel->reason_line).text);
	return reason;
}

/* The note at the end of that line of the text, or 0 if it is a line of ours. */
static unsigned long noted_line(const char *text, unsigned long line)
{
	for (; text && line > 1; line--)
		if ((text = strchr(text, '\n')))
			text++;
	const char *note =
		text ? memmem(text, strcspn(text, "\n"), GW_PTX_LINE_NOTE, strlen(GW_PTX_LINE_NOTE))
		     : NULL;
	return note ? strtoul(note + strlen(GW_PTX_LINE_NOTE), NULL, 10) : 0;
}

static struct gw_error trace(const struct gw_program *program, unsigned long line)
{
	unsigned long own = program->printed ? noted_line(program->sliced->ptx, line) : line;
	if (own)
		return gw_describe_line(program->sliced, (uint32_t)own);
	struct gw_error place;
	gw_error_set(&place, "line %lu of the rewrite", line);
	return place;
}

/* The next "line 12", which is not the end of "pipeline 12". */
static char *find_line(char *text)
{
	for (char *word = text; (word = strstr(word, "line ")); word++)
		if ((word == text || word[-1] == ' ' || word[-1] == '(') &&
		    isdigit((unsigned char)word[strlen("line ")]))
			return word;
	return NULL;
}

void gw_program_trace_lines(const struct gw_program *program, struct gw_error *message)
{
	struct gw_error traced = { "" };
	char *rest = message->text;
	for (char *word; program->sliced->ptx && (word = find_line(rest));) {
		gw_error_set(&traced, "%s%.*s", traced.text, (int)(word - rest), rest);
		unsigned long line = strtoul(word + strlen("line "), &rest, 10);
		gw_error_set(&traced, "%s%s", traced.text, trace(program, line).text);
	}
	gw_error_set(message, "%s%s", traced.text, rest);
}
