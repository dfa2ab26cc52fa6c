/* Runs `ptxas -v`, and reads what it says of each entry. */
#include <ctype.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/harness/footprint.h"

/* Reads standard input, so that no temporary file can be left behind. */
static int run(FILE *input, FILE *log, const char *architecture, bool relocatable,
	       struct gw_error *error)
{
	const char *argv[] = { "ptxas", "-v",	     "-arch",	   architecture,
			       "-o",	"/dev/null", "/dev/stdin", relocatable ? "-c" : NULL,
			       NULL };
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, fileno(input), STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, fileno(log), STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, fileno(log), STDERR_FILENO);
	pid_t child;
	int status = 0;
	errno = posix_spawnp(&child, argv[0], &actions, NULL, (char **)argv, environ);
	int result = errno || waitpid(child, &status, 0) < 0
			     ? gw_fail_errno(error, "cannot run ptxas")
			     : 0;
	posix_spawn_file_actions_destroy(&actions);
	return result || !status ? result : gw_fail(error, -EINVAL, "ptxas failed without a word");
}

/* The number that comes before `unit` in the line, or 0. */
static uint32_t figure(const char *line, const char *unit)
{
	const char *at = strstr(line, unit);
	while (at && at > line && isdigit((unsigned char)at[-1]))
		at--;
	return at ? (uint32_t)strtoul(at, NULL, 10) : 0;
}

/*
 * An entry's lines are followed by those of its own copies of the functions that it calls, whose
 * spills count as its. In relocatable code functions have no owner.
 */
static int read_line(const char *line, bool relocatable, struct gw_footprints *footprints)
{
	static const char opening[] = "Compiling entry function '";
	const char *name = strstr(line, opening);
	if (name) {
		name += strlen(opening);
		return gw_footprints_add(footprints, name, strcspn(name, "'")) ? 0 : -ENOMEM;
	}
	if (!footprints->count)
		return 0;
	struct gw_footprint *entry = &footprints->items[footprints->count - 1];
	if (relocatable && entry->registers)
		return 0;
	entry->spill_stores += figure(line, " bytes spill stores");
	entry->spill_loads += figure(line, " bytes spill loads");
	if (strstr(line, ": Used ")) {
		entry->registers = figure(line, " registers");
		entry->barriers = figure(line, " barriers");
		entry->shared = figure(line, " bytes smem");
	}
	return 0;
}

/* "ptxas /dev/stdin, line 9; error   : Unknown symbol 'x'" becomes "line 9: Unknown symbol 'x'". */
static bool read_complaint(const char *line, struct gw_error *error)
{
	const char *text = strstr(line, "error   : "), *place = strstr(line, ", line ");
	if (!text && !(text = strstr(line, "fatal   : ")))
		return false;
	text += strlen("error   : ");
	gw_error_set(error, "%.*s", (int)strcspn(text, "\n"), text);
	if (place && place < text)
		gw_error_prefix(error, "line %lu", strtoul(place + strlen(", line "), NULL, 10));
	return true;
}

static int assemble(FILE *input, const char *architecture, bool relocatable,
		    struct gw_footprints *footprints, struct gw_error *error)
{
	FILE *log = tmpfile();
	if (!log)
		return gw_fail_errno(error, "cannot make a file for ptxas's log");
	fseek(input, 0, SEEK_SET);
	int result = run(input, log, architecture, relocatable, error);
	char *line = NULL;
	size_t size = 0;
	for (fseek(log, 0, SEEK_SET); getline(&line, &size, log) > 0;) {
		if (result && read_complaint(line, error))
			break;
		if (!result && read_line(line, relocatable, footprints) < 0)
			result = gw_fail_memory(error);
	}
	free(line);
	fclose(log);
	return result;
}

int gw_footprints_assemble(const char *ptx, const char *architecture,
			   struct gw_footprints *footprints, struct gw_error *error)
{
	FILE *input = tmpfile();
	int result = !input || fputs(ptx, input) < 0 || fflush(input) != 0
			     ? gw_fail_errno(error, "cannot copy the PTX for ptxas")
			     : assemble(input, architecture, false, footprints, error);
	/* What another file defines is left for the linker, as with nvcc -rdc. */
	if (result == -EINVAL && strstr(error->text, "Unresolved extern"))
		result = assemble(input, architecture, true, footprints, error);
	if (input)
		fclose(input);
	return result;
}
