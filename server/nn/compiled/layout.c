#include "nn/compiled/layout.h"

#include "base/memory.h"

/* The buffer of an op that has no concat_parent, including its nested parts. In bytes. */
struct block {
    gsize offset, size;
    int first_op, last_op;
};

static int get_output_length(int size, struct window window)
{
    return (size + 2 * window.padding - get_effective_kernel_size(window)) / window.stride + 1;
}

static struct view get_output_view(const struct node *node, struct view in)
{
    struct view out = {.height = in.height, .width = in.width, .channels = node->channels};
    if (node->pooled) {
        out.height = out.width = 1;
    } else if (node->operation == OP_UPSAMPLE) {
        out.height *= 2;
        out.width *= 2;
    } else if (node->window.kernel) {
        out.height = get_output_length(in.height, node->window);
        out.width = get_output_length(in.width, node->window);
    }
    return out;
}

/* The outermost concatenation that holds the op's result, and the channel where it starts. */
static const struct fused_op *find_buffer_owner(const struct fused_op *op, int *channel)
{
    for (*channel = 0; op->concat_parent; op = op->concat_parent)
        *channel += op->concat_offset;
    return op;
}

static void extend_lifetime(struct block *blocks, const struct fused_op *op, int op_index)
{
    int channel;
    struct block *block = &blocks[find_buffer_owner(op, &channel)->index];
    block->first_op = MIN(block->first_op, op_index);
    block->last_op = MAX(block->last_op, op_index);
}

/* Gives each block the lowest offset that is free throughout its lifetime. Returns the total size.
 */
static gsize assign_offsets(struct block *blocks, int count)
{
    gsize total = 0;
    for (struct block *block = blocks; block < blocks + count; block++) {
        for (const struct block *other = blocks; other < block && block->size;) {
            bool lifetimes_overlap =
                other->first_op <= block->last_op && block->first_op <= other->last_op;
            bool ranges_overlap = other->offset < block->offset + block->size &&
                                  block->offset < other->offset + other->size;
            if (lifetimes_overlap && ranges_overlap) {
                block->offset = other->offset + other->size;
                other = blocks;
            } else {
                other++;
            }
        }
        total = MAX(total, block->offset + block->size);
    }
    return total;
}

static char *allocate_arena(gsize bytes)
{
    gsize alignment = bytes < HUGE_PAGE_BYTES ? (gsize)ARENA_ALIGNMENT : (gsize)HUGE_PAGE_BYTES;
    return memory_advise_huge_pages(g_aligned_alloc(1, bytes, alignment), bytes);
}

void layout_init(struct layout *layout, const struct compiled_graph *compiled, int height,
                 int width)
{
    int count = (int)compiled->ops->len;
    struct view *views = g_new0(struct view, count);
    g_autofree struct block *blocks = g_new0(struct block, count);
    for (int i = 0; i < compiled->graph->input_count; i++) {
        const struct graph_input *input = &compiled->graph->inputs[i];
        views[compiled->inputs[i]->index] = (struct view){.height = height / input->stride,
                                                          .width = width / input->stride,
                                                          .channels = input->node->channels};
    }
    for (int i = 0; i < count; i++) {
        const struct fused_op *op = compiled->ops->pdata[i];
        bool is_input = op->node->operation == OP_INPUT;
        if (!is_input)
            views[i] = get_output_view(op->node, views[op->inputs[0]->index]);
        views[i].quant = op->quant;
        gsize size = (gsize)views[i].height * views[i].width * views[i].channels *
                     quant_get_element_size(op->quant);
        if (!op->concat_parent)
            blocks[i].size = (size + ARENA_ALIGNMENT - 1) / ARENA_ALIGNMENT * ARENA_ALIGNMENT;
        blocks[i].first_op = is_input ? 0 : i; /* the caller fills inputs before any op runs */
    }

    for (int i = 0; i < count; i++) {
        const struct fused_op *op = compiled->ops->pdata[i];
        extend_lifetime(blocks, op, i);
        for (int j = 0; j < op->node->input_count; j++)
            extend_lifetime(blocks, op->inputs[j], i);
        if (op->residual)
            extend_lifetime(blocks, op->residual, i);
        if (op->is_output)
            extend_lifetime(blocks, op, count);
    }

    gsize bytes = assign_offsets(blocks, count) + ARENA_ALIGNMENT; /* kernels read whole vectors */
    *layout = (struct layout){views, allocate_arena(bytes), bytes};
    for (int i = 0; i < count; i++) {
        int channel;
        int owner_index = find_buffer_owner(compiled->ops->pdata[i], &channel)->index;
        views[i].values = layout->arena + blocks[owner_index].offset +
                          channel * quant_get_element_size(views[i].quant);
        views[i].pitch = views[owner_index].channels;
    }
}

void layout_clear(struct layout *layout)
{
    g_aligned_free(layout->arena);
    g_free(layout->views);
}
