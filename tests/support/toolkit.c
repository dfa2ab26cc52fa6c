#include "tests/support/toolkit.h"

#include <stdio.h>

void test_toolkit(const char *format, ...)
{
	const char *home = getenv("GW_CUDA_HOME");
	char command[4096] = "\"$GW_CUDA_HOME\"/bin/";
	size_t used = strlen(command);
	if (!home || !home[0])
		skip();
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(command + used, sizeof(command) - used, format, arguments);
	va_end(arguments);
	if (system(command) != 0)
		fail_msg("%s failed", command);
}
