#include "tests/client/cli/inputs.h"

#include <stdio.h>

struct test_argument test_argument(const char *before, const char *name, const char *after)
{
	struct test_argument argument;
	snprintf(argument.text, sizeof(argument.text), "%s%s%s", before, test_scratch(name).text,
		 after);
	return argument;
}

struct test_path test_write_text(const char *name, const char *text)
{
	struct test_path path = test_scratch(name);
	test_write(path.text, text, strlen(text));
	return path;
}

void test_write_linked_pair(void)
{
	test_write_text("caller.ptx", TEST_PTX_HEADER
			".extern .func (.param .u32 y) scale(.param .u32 x);\n"
			".visible .const .u32 table[4] = {1, 2, 3, 4};\n"
			".visible .global .u32 seen[4];\n"
			".visible .entry outer() {\n"
			".reg .b32 t, v; .reg .b64 at; .param .u32 x; .param .u32 y;\n"
			"mov.u32 t, %tid.x; mov.u64 at, table; mad.wide.u32 at, t, 4, at;\n"
			"ld.const.u32 v, [at]; st.param.u32 [x], v; call (y), scale, (x);\n"
			"ld.param.u32 v, [y]; mov.u64 at, seen; mad.wide.u32 at, t, 4, at;\n"
			"st.global.u32 [at], v; ret; }\n");
	test_write_text("callee.ptx", TEST_PTX_HEADER
			".visible .global .u32 factor = 2;\n"
			".visible .func (.param .u32 y) scale(.param .u32 x) {\n"
			".reg .b32 a, b; ld.param.u32 a, [x]; ld.global.u32 b, [factor];\n"
			"mul.lo.u32 a, a, b; st.param.u32 [y], a; ret; }\n"
			".visible .entry inner() { ret; }\n");
}
