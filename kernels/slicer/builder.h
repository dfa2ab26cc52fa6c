/* builder.h: what the two halves of flattening share. The first failure stays in `result`. */
#ifndef GW_SLICER_BUILDER_H
#define GW_SLICER_BUILDER_H

#include "kernels/slicer/plan.h"

/* Where one of a function's variables lives in the copy. */
struct home {
	struct gw_ptx_operand place; /* a register, or a variable */
	uint32_t pass;		     /* in which it was given one */
	bool crosses, stays; /* it is passed to a call that is inlined; to one that is not */
	bool in_pieces;	     /* it is not always read and written whole */
};

struct builder {
	struct plan *plan;
	struct gw_ptx_function *out;
	uint32_t pass, line;
	uint32_t body_room, register_room, label_room;
	uint32_t budget; /* of instructions to inline */
	int result;
};

/* One function, as it is being copied. */
struct frame {
	const struct gw_ptx_function *function;
	const struct frame *caller;
	uint32_t depth, first_register, first_label;
	uint32_t end;	 /* the label that a ret jumps to, or GW_PTX_NONE to keep it */
	uint32_t ending; /* likewise for an exit */
	bool *inlines;	 /* for each instruction */
};

/* builder.c */
void *gw_build_array(struct builder *b, size_t count, size_t size);
void gw_build_append(struct builder *b, struct gw_ptx_instruction instruction);
void gw_build(struct builder *b, enum gw_ptx_op op, enum gw_ptx_space space, enum gw_ptx_type type,
	      struct gw_ptx_operand first, struct gw_ptx_operand second);
struct gw_ptx_operand gw_build_register(struct builder *b, struct gw_ptx_register model);
struct gw_ptx_operand gw_build_variable(struct builder *b, struct gw_ptx_variable model);
uint32_t gw_build_label(struct builder *b, struct gw_ptx_label model);
void gw_build_place(struct builder *b, uint32_t label);
void gw_build_jump(struct builder *b, uint32_t label, uint32_t guard, bool negated);
const char *gw_build_text(struct builder *b, const char *format, ...) GW_PRINTF(2, 3);

/* homes.c */
bool gw_can_pass(const struct frame *frame, const struct gw_ptx_instruction *call);
void gw_find_homes(struct builder *b, struct frame *frame);
struct gw_ptx_operand gw_translate(struct builder *b, const struct frame *frame,
				   struct gw_ptx_operand operand);

/* The .param that a ld or st names, or NULL; and the fixing of such an access once translated. */
const struct gw_ptx_operand *gw_param_accessed(const struct gw_ptx_instruction *at);
void gw_rehouse_access(struct builder *b, struct gw_ptx_instruction *access);

/* Copies between a callee's parameters, or its results, and what the caller has for them. */
void gw_pass(struct builder *b, const struct frame *callee, const struct gw_ptx_variables *formals,
	     const struct gw_ptx_operand *actuals, bool inward);

/* The call's list of arguments or results; NULL if it has none. */
const struct gw_ptx_operand *gw_arguments_of(const struct gw_ptx_instruction *call);
const struct gw_ptx_operand *gw_results_of(const struct gw_ptx_instruction *call);

#endif
