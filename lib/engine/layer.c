#include "lib/engine/layer.h"

void layer_normalise(const Kernels *kernels, void *out, const PassRows *rows, const LayerNorm *norm)
{
    if (norm->bias)
        kernels->layer_norm(out, kernels->operand, rows->stream, norm, (int)rows->count);
    else
        kernels->norm(out, rows->stream, norm->gain, norm->epsilon, (int)rows->count, norm->width);
}

// Back ends fuse a product with its norm only in the layers that psi trains.
static bool is_fused(const LayerWeights *layer)
{
    return !layer->before_attention.bias && layer->head_gains;
}

static NormGemmArgs fused_args(const LayerWork *work, const PassRows *rows, const LayerNorm *norm,
                               const Matrix *matrix)
{
    return (NormGemmArgs){rows->stream,     norm->gain,  matrix,      norm->epsilon,
                          (int)rows->count, norm->width, work->normed};
}

void layer_qkv(const LayerWork *work, const LayerWeights *layer, const PassRows *rows, Heads heads)
{
    const Kernels *kernels = work->kernels;
    const LayerNorm *norm = &layer->before_attention;
    if (is_fused(layer)) {
        NormGemmArgs product = fused_args(work, rows, norm, layer->qkv);
        QkvArgs outputs = {rows->queries,     work->wide,       work->places,
                           layer->head_gains, work->rope_table, heads};
        return kernels->norm_qkv(kernels, &outputs, &product);
    }
    layer_normalise(kernels, work->normed, rows, norm);
    kernels->linear(work->wide, work->normed, layer->qkv, (int)rows->count, EPILOGUE_STORE);
    kernels->rope(rows->queries, work->wide, work->places, layer->head_gains, work->rope_table,
                  norm->epsilon, (int)rows->count, heads);
}

void layer_attention_and_mlp(const LayerWork *work, const LayerWeights *layer, const PassRows *rows,
                             Heads heads)
{
    const Kernels *kernels = work->kernels;
    int count = (int)rows->count;
    kernels->attend(work->attended, rows->queries, rows->blocks, (int)rows->block_count,
                    work->visits, heads);
    kernels->linear(rows->stream, work->attended, layer->out, count, EPILOGUE_ADD);
    if (is_fused(layer)) {
        NormGemmArgs product = fused_args(work, rows, &layer->before_mlp, layer->up);
        kernels->norm_mlp_up(kernels, work->wide, &product);
    } else {
        layer_normalise(kernels, work->normed, rows, &layer->before_mlp);
        kernels->linear(work->wide, work->normed, layer->up, count, EPILOGUE_GELU);
    }
    kernels->linear(rows->stream, work->wide, layer->down, count, EPILOGUE_ADD);
}
