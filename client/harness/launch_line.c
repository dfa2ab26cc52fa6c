#include "client/harness/launch_line.h"

#include <stdlib.h>
#include <string.h>

static int parse_shape(struct gw_launch_words words, struct gw_launch_line *line,
		       struct gw_error *error)
{
	const char *option = NULL;
	if (gw_parse_dim3(words.grid, &line->grid, error) < 0)
		option = "grid";
	else if (gw_parse_dim3(words.block, &line->block, error) < 0)
		option = "block";
	else if (words.shared && gw_parse_shared(words.shared, &line->shared, error) < 0)
		option = "shared";
	if (option)
		gw_error_prefix(error, "--%s", option);
	return option ? -EINVAL : 0;
}

static int parse_operand(const char *word, struct gw_launch_line *line, struct gw_error *error)
{
	static const char link[] = "link:";
	if (strncasecmp(word, link, strlen(link)) == 0) {
		line->paths[line->path_count++] = word + strlen(link);
		return word[strlen(link)] ? 0 : gw_fail(error, -EINVAL, "write link:FILE");
	}
	struct gw_argument argument;
	int result = gw_argument_parse(word, &argument, error);
	size_t place = argument.variable ? line->count : line->param_count++;
	memmove(&line->arguments[place + 1], &line->arguments[place],
		(line->count++ - place) * sizeof(argument));
	line->arguments[place] = argument;
	return result;
}

int gw_launch_line_parse(struct gw_launch_words words, struct gw_launch_line *line,
			 struct gw_error *error)
{
	*line = (struct gw_launch_line){ 0 };
	if (words.operand_count < 2 || !words.grid || !words.block)
		return gw_fail(error, -EINVAL,
			       "a launch needs FILE.ptx, KERNEL, --grid and --block");
	line->paths = calloc(words.operand_count, sizeof(*line->paths));
	line->arguments = calloc(words.operand_count, sizeof(*line->arguments));
	if (!line->paths || !line->arguments)
		return gw_fail_memory(error);
	line->paths[line->path_count++] = words.operands[0];
	line->kernel = words.operands[1];
	int result = parse_shape(words, line, error);
	for (size_t i = 2; i < words.operand_count && !result; i++)
		result = parse_operand(words.operands[i], line, error);
	return result;
}

int gw_launch_line_check(struct gw_launch_line *line, struct gw_error *error)
{
	int result = 0;
	for (size_t i = 0; i < line->count && !result; i++)
		result = gw_argument_check(&line->arguments[i], error);
	return result;
}

void gw_launch_line_free(struct gw_launch_line *line)
{
	for (size_t i = 0; i < line->count; i++)
		gw_argument_free(&line->arguments[i]);
	free(line->arguments);
	free(line->paths);
}
