/* texts.h: PTX for the front end's tests. Each function fails the test if it cannot do its job. */
#ifndef GW_TESTS_PTX_TEXTS_H
#define GW_TESTS_PTX_TEXTS_H

#include "kernels/ptx/flow.h"

#define HEADER ".version 7.4\n.target sm_75\n.address_size 64\n"

/* A module whose kernel's statements start on line 6. */
#define OPENING                                       \
	HEADER ".visible .entry k(.param .u64 p) {\n" \
	       ".reg .pred %p<8>; .reg .b32 %r<8>; .reg .b64 %rd<8>; .reg .f32 %f<8>;\n"
#define KERNEL(statements) OPENING statements "\n}\n"

struct gw_ptx_module *parse(const char *text);

/* To free(). Without the notes of source lines, which differ from one generation to the next. */
char *print(const struct gw_ptx_module *module);

/*
 * The same, having checked that parsing and printing it changes no more than the registers' order.
 */
char *print_twice(const struct gw_ptx_module *module);

/* The last function of a module, with its control flow. Free it with gw_ptx_free(module). */
struct analysed {
	struct gw_ptx_module *module;
	const struct gw_ptx_function *function;
	struct gw_ptx_flow flow;
};

struct analysed analyse(const char *text);
uint32_t block_at(const struct analysed *analysed, const char *label);
uint32_t register_named(const struct gw_ptx_function *function, const char *name);

#endif
