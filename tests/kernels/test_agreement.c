// The operations of inference, on every table against the plain reference.
#include "tests/kernels/agree.h"

enum { SIZE_STEP = 64, LARGEST_VOCABULARY = 65536 };

static Shape draw_wide_rows(Random *random, int round)
{
    return (Shape){draw_rows(random, round), draw_size(random, SIZE_STEP, round % 4 ? 512 : 4096),
                   .variant = round};
}

static Shape draw_quads(Random *random, int round)
{
    return (Shape){draw_rows(random, round), draw_size(random, 4, 1600)};
}

static Shape draw_gemm(Random *random, int round, int step)
{
    Shape shape = {draw_rows(random, round), .format = round % 4, .epilogue = round % 3,
                   .exact = step == 1};
    shape.width = draw_size(random, step, round % 7 ? 384 : 2048);
    shape.outputs = draw_size(random, step, round % 7 == 1 ? 1200 : 320);
    return shape;
}

static Shape draw_linear(Random *random, int round)
{
    Shape shape = draw_gemm(random, round, SIZE_STEP);
    shape.biased = round % 5 == 2;
    if (round == 11 || round == 35) { // more than a GPU packs at a time
        shape.width = 4096;
        shape.outputs = 1088;
    }
    return shape;
}

static Shape draw_exact(Random *random, int round)
{
    Shape shape = draw_gemm(random, round, 1);
    if (round % 4 == 1)
        shape.epilogue = round % 8 == 1 ? EPILOGUE_SILU : EPILOGUE_ADD_SILU;
    if (round % 7 == 2)
        shape.width = draw_size(random, 1, 5);
    if (round % 7 == 3)
        shape.outputs = draw_size(random, 1, 5);
    return shape;
}

static Shape draw_ragged_floats(Random *random, int round)
{
    return (Shape){draw_rows(random, round), draw_size(random, 4, 100), .variant = 1};
}

static Shape draw_attention(Random *random, int round)
{
    static const float SPREADS[] = {1, 4, 100};
    Shape shape = {draw_rows(random, round), .head_size = round % 2 ? 128 : 64};
    shape.width = draw_size(random, shape.head_size, 256);
    shape.mask = round % 3;
    shape.spread = SPREADS[random_below(random, COUNT_OF(SPREADS))];
    shape.prefix = round % 7 ? draw_size(random, 1, 200) : 0;
    if (round % 20 == 1 || round % 20 == 10)
        shape.prefix += 2200;     // more pages than a GPU has splits
    if (round == 4 || round == 9) // enough blocks and heads to fill a GPU without splitting
        shape = (Shape){260, 32 * shape.head_size, .head_size = shape.head_size, .spread = 4};
    return shape;
}

static Shape draw_rope(Random *random, int round)
{
    Shape shape = draw_attention(random, round);
    shape.variant = round >= 10;
    return shape;
}

// Mostly at the starter's width, which a GPU treats apart.
static Shape draw_normed(Random *random, int round)
{
    return (Shape){draw_rows(random, round), round % 3 ? 384 : 128,
                   draw_size(random, SIZE_STEP, 384), round % 4,
                   .head_size = round % 4 == 3 ? 128 : 64};
}

static Shape draw_few_rows(Random *random, int round)
{
    return (Shape){draw_rows(random, round), 128, SIZE_STEP};
}

static Shape draw_logits(Random *random, int round)
{
    static const Sampling SAMPLINGS[] = {
        {0, 0, 1},        {1, 0, 1},        {0.6F, 0, 1}, {1, 1, 1},
        {1.5F, 40, 1},    {1, 100000, 1},   {1, 0, 0.9F}, {2, 0, 0.01F},
        {0.8F, 50, 0.7F}, {0.02F, 5, 0.5F}, {0, 3, 0.5F},
    };
    Shape shape = {draw_rows(random, round), .sampling = SAMPLINGS[round % COUNT_OF(SAMPLINGS)]};
    shape.width = draw_size(random, SIZE_STEP, shape.rows <= 8 ? 4608 : 256);
    if (shape.sampling.top_k || shape.sampling.top_p < 1) // the reference sorts each row many times
        shape.rows = 1 + (shape.rows - 1) % 24;
    if (round % 20 == 10)
        shape.width = LARGEST_VOCABULARY;
    shape.spread = round % 7 ? 4 : 40;
    shape.ties = round % 2;
    return shape;
}

AGREE(embed, case_embed, draw_wide_rows, 10)
AGREE(gather, case_gather, draw_quads, 10)
AGREE(norm, case_norm, draw_wide_rows, 10)
AGREE(layer_norm, case_layer_norm, draw_wide_rows, 10)
AGREE(layer_norm_ragged, case_layer_norm, draw_ragged_floats, 6)
AGREE(linear, case_linear, draw_linear, 60)
AGREE(linear_exact, case_linear, draw_exact, 60)
AGREE(rope, case_rope, draw_rope, 14)
AGREE(norm_mlp_up, case_norm_mlp_up, draw_normed, 10)
AGREE(norm_qkv, case_norm_qkv, draw_normed, 8)
AGREE(repeat, case_repeat, draw_few_rows, 3)
AGREE(attend, case_attend, draw_attention, 30)
AGREE(summarise, case_summarise, draw_logits, 55)
AGREE(kl_divergence, case_kl_divergence, draw_logits, 15)
