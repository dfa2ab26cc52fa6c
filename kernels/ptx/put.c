#include "kernels/ptx/put.h"

#include <stdlib.h>
#include <string.h>

struct sink {
	char **text;
	size_t length, room;
};

static ssize_t append(void *cookie, const char *bytes, size_t count)
{
	struct sink *sink = cookie;
	if (count >= sink->room - sink->length) {
		size_t room = 2 * (sink->length + count);
		char *larger = realloc(*sink->text, room);
		if (!larger)
			return 0;
		*sink->text = larger;
		sink->room = room;
	}
	*(char *)mempcpy(*sink->text + sink->length, bytes, count) = '\0';
	sink->length += count;
	return (ssize_t)count;
}

static int finish(void *sink)
{
	free(sink);
	return 0;
}

FILE *gw_open_text(char **text)
{
	static const cookie_io_functions_t functions = { .write = append, .close = finish };
	struct sink *sink = malloc(sizeof(*sink));
	*text = calloc(1, 1);
	FILE *out = sink && *text ? fopencookie(sink, "w", functions) : NULL;
	if (out)
		*sink = (struct sink){ text, .room = 1 };
	else
		free(sink);
	return out;
}
