/* Dominators and post-dominators, by the iteration of Cooper, Harvey and Kennedy (2001). */
#include "kernels/ptx/flow.h"

struct tree {
	const struct gw_ptx_flow *flow;
	bool backward;
	struct gw_ptx_indices postorder;
	uint32_t *rank; /* in postorder, from 1; 0 for a block that was not reached */
	uint32_t *parent;
};

static const struct gw_ptx_indices *edges(const struct tree *tree, uint32_t block, bool outgoing)
{
	const struct gw_ptx_block *b = &tree->flow->blocks[block];
	return outgoing != tree->backward ? &b->successors : &b->predecessors;
}

/* Without recursion, since an unrolled kernel can be a chain of thousands of blocks. */
static int walk(struct gw_pool *pool, struct tree *tree, uint32_t root)
{
	uint32_t count = tree->flow->block_count, depth = 0;
	uint32_t *stack = gw_pool_new(pool, uint32_t, count);
	uint32_t *followed = gw_pool_new(pool, uint32_t, count);
	if (!stack || !followed)
		return -ENOMEM;
	stack[depth++] = root;
	tree->rank[root] = GW_PTX_NONE;
	while (depth) {
		uint32_t block = stack[depth - 1];
		const struct gw_ptx_indices *out = edges(tree, block, true);
		if (followed[block] == out->count) {
			tree->postorder.items[tree->postorder.count++] = block;
			tree->rank[block] = tree->postorder.count;
			depth--;
			continue;
		}
		uint32_t next = out->items[followed[block]++];
		if (!tree->rank[next]) {
			tree->rank[next] = GW_PTX_NONE;
			stack[depth++] = next;
		}
	}
	return 0;
}

static uint32_t common_ancestor(const struct tree *tree, uint32_t a, uint32_t b)
{
	while (a != b) {
		if (tree->rank[a] < tree->rank[b])
			a = tree->parent[a];
		else
			b = tree->parent[b];
	}
	return a;
}

static bool refine(struct tree *tree, uint32_t root)
{
	bool changed = false;
	for (uint32_t i = tree->postorder.count - 1; i-- > 0;) {
		uint32_t block = tree->postorder.items[i], parent = GW_PTX_NONE;
		const struct gw_ptx_indices *in = edges(tree, block, false);
		for (uint32_t k = 0; k < in->count; k++) {
			uint32_t from = in->items[k];
			if (from == root || tree->parent[from] != GW_PTX_NONE)
				parent = parent == GW_PTX_NONE
						 ? from
						 : common_ancestor(tree, parent, from);
		}
		changed |= parent != tree->parent[block];
		tree->parent[block] = parent;
	}
	return changed;
}

static int grow(struct gw_pool *pool, struct tree *tree, uint32_t root)
{
	uint32_t count = tree->flow->block_count;
	tree->postorder.items = gw_pool_new(pool, uint32_t, count);
	tree->rank = gw_pool_new(pool, uint32_t, count);
	tree->parent = gw_pool_new(pool, uint32_t, count);
	if (!tree->postorder.items || !tree->rank || !tree->parent || walk(pool, tree, root) < 0)
		return -ENOMEM;
	for (uint32_t i = 0; i < count; i++)
		tree->parent[i] = GW_PTX_NONE;
	while (refine(tree, root))
		continue;
	return 0;
}

/* A block comes before its dominator in postorder, so two sweeps do for a walk of the tree. */
static void number_tree(struct gw_ptx_flow *flow, uint32_t *next_place)
{
	const struct gw_ptx_indices *order = &flow->postorder;
	for (uint32_t i = 0; i < order->count; i++) {
		struct gw_ptx_block *block = &flow->blocks[order->items[i]];
		block->subtree++;
		if (block->dominator != GW_PTX_NONE)
			flow->blocks[block->dominator].subtree += block->subtree;
	}
	for (uint32_t i = order->count; i-- > 0;) {
		struct gw_ptx_block *block = &flow->blocks[order->items[i]];
		if (block->dominator != GW_PTX_NONE) {
			block->place = next_place[block->dominator];
			next_place[block->dominator] += block->subtree;
		}
		next_place[order->items[i]] = block->place + 1;
	}
}

int gw_ptx_find_dominators(struct gw_pool *pool, struct gw_ptx_flow *flow)
{
	struct tree forward = { .flow = flow }, backward = { .flow = flow, .backward = true };
	if (grow(pool, &forward, 0) < 0 || grow(pool, &backward, flow->exit) < 0)
		return -ENOMEM;
	flow->postorder = forward.postorder;
	for (uint32_t i = 0; i < flow->block_count; i++) {
		struct gw_ptx_block *block = &flow->blocks[i];
		block->reachable = forward.rank[i] != 0;
		block->dominator = forward.parent[i];
		block->post_dominator =
			backward.parent[i] == GW_PTX_NONE ? flow->exit : backward.parent[i];
	}
	number_tree(flow, forward.rank);
	return 0;
}

bool gw_ptx_dominates(const struct gw_ptx_flow *flow, uint32_t a, uint32_t b)
{
	const struct gw_ptx_block *above = &flow->blocks[a], *below = &flow->blocks[b];
	return a == b || (below->reachable && below->place - above->place < above->subtree);
}
