#include "kernels/cpu/host.h"
#include "kernels/cpu/vector/matrix.h"
#include "kernels/cpu/vector/tuned.h"
#include "kernels/pool.h"

typedef struct {
    const Weights *weights;
    Matrix *matrix;
} Packing;

// One output's weights, `together` at a time. Gives their sum.
INLINE int pack_bytes(int8_t *to, const int8_t *from, size_t inputs, const size_t together)
{
    for (size_t i = 0; i < inputs; i += together)
        memcpy(to + i * PANEL, from + i, together);
    int total = 0;
    for (size_t i = 0; i < inputs; i++)
        total += from[i];
    return total;
}

// Each call has a constant size, so that its copies compile to single moves.
static int pack_output(int8_t *to, const int8_t *from, size_t inputs, int together)
{
    if (together == QUAD)
        return pack_bytes(to, from, inputs, QUAD);
    return together == DUO ? pack_bytes(to, from, inputs, DUO) : pack_bytes(to, from, inputs, 1);
}

static void pack_panel(void *context, int panel, int thread)
{
    (void)thread;
    const Weights weights = *((Packing *)context)->weights;
    const Matrix matrix = *((Packing *)context)->matrix;
    size_t inputs = weights.inputs;
    int together = matrix.input_bytes ? QUAD / matrix.input_bytes : PAIR;
    for (int column = 0; column < least(PANEL, weights.outputs - panel * PANEL); column++) {
        int output = panel * PANEL + column;
        size_t from = output * inputs;
        size_t to = panel * inputs * PANEL + (size_t)column * together;
        int total = 0;
        if (matrix.int8)
            total = pack_output((int8_t *)matrix.panels + to, (const int8_t *)weights.data + from,
                                inputs, together);
        for (size_t i = 0; !matrix.int8 && i < inputs; i++)
            operand_put(matrix.panels, OPERAND_FORMAT, to + (i - i % PAIR) * PANEL + i % PAIR,
                        number_at(weights.data, weights.format, from + i));
        matrix.scale[output] = weights.scale ? weights.scale[output] : 1;
        matrix.weight_sums[output] = matrix.scale[output] * (float)total;
        matrix.bias[output] = weights.bias ? weights.bias[output] : 0;
    }
}

Matrix *TUNED(pack)(const Weights *weights, int input_bytes)
{
    const Kernels *sibling = EXACT_SIBLING(weights->exact);
    if (sibling)
        return sibling->pack(weights);
    _Static_assert(sizeof(Matrix) <= CACHE_LINE, "the arrays start one line in");
    int panels = parts_of(weights->outputs, PANEL);
    size_t padded = (size_t)panels * PANEL;
    bool int8 = weights->format == FORMAT_I8;
    bool integers = input_bytes && int8 && !weights->exact;
    size_t row_bytes = weights->inputs * (int8 ? 1 : sizeof(Operand)) + 3 * sizeof(float);
    Matrix *matrix = host_allocate(CACHE_LINE + padded * row_bytes);
    if (!matrix)
        return NULL;
    float *scale = (float *)((char *)matrix + CACHE_LINE);
    *matrix = (Matrix){weights->outputs,
                       weights->inputs,
                       weights->exact,
                       int8,
                       integers ? input_bytes : 0,
                       .scale = scale,
                       .bias = scale + padded,
                       .weight_sums = scale + 2 * padded,
                       .panels = scale + 3 * padded};
    pool_run(panels, pack_panel, &(Packing){weights, matrix});
    return matrix;
}

void TUNED(unpack)(Matrix *matrix)
{
    host_release(matrix);
}
