/*
 * print.h: a module, or its parts, as PTX text.
 *
 * Write errors stay in the stream, for the caller's ferror() or fclose(). No other thread may
 * use the stream meanwhile.
 */
#ifndef GW_PTX_PRINT_H
#define GW_PTX_PRINT_H

#include <stdio.h>

#include "kernels/ptx/ptx.h"

/* An instruction, a variable or a function's first line ends with this and its line as parsed. */
#define GW_PTX_LINE_NOTE " // line "

void gw_ptx_print_module(FILE *out, const struct gw_ptx_module *module);

/*
 * The header, prototypes and variables: what has to come before any definition. A kernel whose
 * address is taken gets a prototype, so it has to be defined under its own name.
 */
void gw_ptx_print_preamble(FILE *out, const struct gw_ptx_module *module);

void gw_ptx_print_function(FILE *out, const struct gw_ptx_function *function);

/*
 * A function up to its first instruction, with `suffix` after its name and, unless it is NULL,
 * `extra` as the declaration of one more parameter.
 */
void gw_ptx_print_opening(FILE *out, const struct gw_ptx_function *function, const char *suffix,
			  const char *extra);

/* One line. */
void gw_ptx_print_instruction(FILE *out, const struct gw_ptx_function *function,
			      const struct gw_ptx_instruction *instruction);

/* A tab, and "@!%p1 " if the instruction has a guard. */
void gw_ptx_print_guard(FILE *out, const struct gw_ptx_function *function,
			const struct gw_ptx_instruction *instruction);

void gw_ptx_print_operand(FILE *out, const struct gw_ptx_function *function,
			  const struct gw_ptx_operand *operand);

#endif
