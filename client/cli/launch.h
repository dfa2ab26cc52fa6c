/* launch.h: the options and the help of a command that takes a LAUNCH. */
#ifndef GW_CLI_LAUNCH_H
#define GW_CLI_LAUNCH_H

#include "client/cli/command.h"
#include "client/harness/launch_line.h"

/* They come first among the command's options. */
enum {
	GW_GRID,
	GW_BLOCK,
	GW_SHARED,
	GW_LAUNCH_OPTION_COUNT
};

#define GW_LAUNCH_OPTIONS                                                       \
	[GW_GRID] = { "grid", "X[,Y[,Z]]", "blocks (required)" },               \
	[GW_BLOCK] = { "block", "X[,Y[,Z]]", "threads in a block (required)" }, \
	[GW_SHARED] = { "shared", "BYTES", "dynamic shared memory" }

#define GW_LAUNCH_OPERANDS "FILE.ptx KERNEL [ARG]..."

#define GW_LAUNCH_HELP                                                                        \
	"Each ARG is one of:\n"                                                               \
	"  i32:V u32:V i64:V u64:V f32:V f64:V  a number\n"                                   \
	"  bytes:HEX                            a struct, or a small integer, byte by byte\n" \
	"  in:FILE inout:FILE                   a buffer that starts as the file\n"           \
	"  out:FILE:BYTES                       a buffer that starts zeroed\n"                \
	"  NAME=ARG                             sets or reads a variable of the module\n"     \
	"  link:FILE                            more PTX for the module\n"

static inline struct gw_launch_words gw_launch_words(const struct gw_invocation *call)
{
	return (struct gw_launch_words){ call->operands, (size_t)call->operand_count,
					 call->options[GW_GRID], call->options[GW_BLOCK],
					 call->options[GW_SHARED] };
}

#endif
