// The operations of training, on every table against the plain reference.
#include "tests/kernels/agree.h"

enum { SIZE_STEP = 64, OPTIONS = 64, LARGEST_VOCABULARY = 65536 };

// Each size in turn is larger than a block of the CPU's product. Odd rounds take any size.
static Shape draw_gemm(Random *random, int round)
{
    int step = round % 2 ? 1 : 16, large = round % 3;
    Shape shape = {.a_transposed = round / 2 % 2, .b_transposed = round / 4 % 2};
    shape.rows = draw_size(random, step, large == 0 ? 900 : 70);
    shape.width = draw_size(random, step, large == 1 ? 1300 : 90);
    shape.outputs = draw_size(random, step, large == 2 ? 900 : 140);
    if (round % 10 == 9)
        *(large == 0 ? &shape.width : large == 1 ? &shape.outputs : &shape.rows) = 1;
    shape.variant = random_below(random, OPTIONS);
    return shape;
}

static Shape draw_array(Random *random, int round)
{
    return (Shape){draw_rows(random, round), draw_size(random, 1, 300), .variant = round};
}

static Shape draw_tokens(Random *random, int round)
{
    Shape shape = {draw_rows(random, round), .variant = round};
    shape.width = draw_size(random, SIZE_STEP, round % 4 ? 512 : 4096);
    if (round == 3) // more than the CPU's smallest shares of rows cover
        shape = (Shape){2100, SIZE_STEP};
    return shape;
}

// The wider rounds cross a band of the GPU's squares, and give a block several of them.
static Shape draw_mlp_up(Random *random, int round)
{
    Shape shape = {draw_rows(random, round), draw_size(random, SIZE_STEP, 512), .variant = round};
    shape.outputs = draw_size(random, SIZE_STEP, 512);
    if (round / 2 == 2)
        shape = (Shape){300, SIZE_STEP, 35 * SIZE_STEP, .variant = round};
    return shape;
}

static Shape draw_logits(Random *random, int round)
{
    Shape shape = draw_tokens(random, round);
    shape.spread = round % 3 ? 4 : 40;
    if (round == 1)
        shape.width = LARGEST_VOCABULARY;
    return shape;
}

static Shape draw_attention(Random *random, int round)
{
    static const float SPREADS[] = {1, 4, 32};
    Shape shape = {draw_rows(random, round), .head_size = round % 2 ? 128 : 64};
    shape.width = draw_size(random, shape.head_size, 256);
    shape.spread = SPREADS[round % COUNT_OF(SPREADS)];
    shape.sequences = 1 + random_below(random, 4);
    if (round == 2 || round == 7) // whole pages and no more
        shape =
            (Shape){256, shape.width, .head_size = shape.head_size, .spread = 4, .sequences = 1};
    return shape;
}

static Shape draw_cells(Random *random, int round)
{
    return (Shape){1 + round, draw_size(random, 1, 40), .sequences = 1 + round % 3};
}

AGREE(gemm, case_gemm, draw_gemm, 48)
AGREE(axpby, case_axpby, draw_array, 32)
AGREE(sum_squares, case_sum_squares, draw_array, 10)
AGREE(adamw, case_adamw, draw_array, 10)
AGREE(gelu, case_gelu, draw_array, 10)
AGREE(gelu_backward, case_gelu_backward, draw_array, 10)
AGREE(mlp_up, case_mlp_up, draw_mlp_up, 12)
AGREE(embed_backward, case_embed_backward, draw_tokens, 8)
AGREE(norm, case_train_norm, draw_tokens, 8)
AGREE(norm_backward, case_norm_backward, draw_tokens, 8)
AGREE(cross_entropy, case_cross_entropy, draw_logits, 8)
AGREE(rope, case_train_rope, draw_attention, 10)
AGREE(rope_backward, case_rope_backward, draw_attention, 10)
AGREE(attend, case_train_attend, draw_attention, 20)
AGREE(attend_backward, case_attend_backward, draw_attention, 20)
AGREE(attend_fans, case_attend_fans, draw_attention, 12)
AGREE(unfold, case_unfold, draw_cells, 8)
AGREE(fsq, case_fsq, draw_array, 10)
AGREE(charbonnier, case_charbonnier, draw_array, 10)
