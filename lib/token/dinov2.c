// The encoder's forward pass. Row 0 is the class token, and the patches follow.
#include "lib/token/dinov2.h"

#include "kernels/pool.h"
#include "lib/base/vectorised.h"

#include <string.h>
#include <sys/param.h>

enum { WIDTH = ENCODER_WIDTH, PATCH = ENCODER_PATCH, COLOURS = 3, CUBIC_TAPS = 4 };

static const Heads HEADS = {0, ENCODER_HEADS, WIDTH / ENCODER_HEADS};
// ImageNet's, by which the encoder's pictures were normalised.
static const float MEANS[] = {0.485F, 0.456F, 0.406F}, DEVIATIONS[] = {0.229F, 0.224F, 0.225F};

// The inputs, on the host.
typedef struct {
    const Dinov2 *encoder;
    const float *image;
    int rows, columns;
    float *patches; // [rows][columns][COLOURS][PATCH][PATCH]
    float *tokens;  // [1 + rows * columns][WIDTH]: the position embeddings
} Inputs;

typedef struct {
    LayerWork work;
    PassRows rows;
} Dinov2Pass;

// The stored positions around one of `count`, and their weights in PyTorch's bicubic resampling.
static void cubic_taps(int index, int count, int *taps, float *weights)
{
    static const float A = -0.75F;
    float at = (index + 0.5F) * ENCODER_GRID / count - 0.5F;
    for (int i = 0, first = (int)floorf(at) - 1; i < CUBIC_TAPS; i++) {
        float d = fabsf(at - (float)(first + i));
        taps[i] = MIN(MAX(first + i, 0), ENCODER_GRID - 1);
        weights[i] = d <= 1 ? ((A + 2) * d - (A + 3)) * d * d + 1 : A * (((d - 5) * d + 8) * d - 4);
    }
}

VECTORISED static void add_position(float *restrict token, const Inputs *inputs, int x, int y)
{
    int across[CUBIC_TAPS], down[CUBIC_TAPS];
    float across_weights[CUBIC_TAPS], down_weights[CUBIC_TAPS];
    cubic_taps(x, inputs->columns, across, across_weights);
    cubic_taps(y, inputs->rows, down, down_weights);
    for (int tap = 0; tap < CUBIC_TAPS * CUBIC_TAPS; tap++) {
        size_t row = 1 + down[tap / CUBIC_TAPS] * ENCODER_GRID + across[tap % CUBIC_TAPS];
        const float *restrict stored = inputs->encoder->positions + row * WIDTH;
        float weight = down_weights[tap / CUBIC_TAPS] * across_weights[tap % CUBIC_TAPS];
        for (int i = 0; i < WIDTH; i++)
            token[i] += weight * stored[i];
    }
}

static void prepare_patch(void *context, int patch, int thread)
{
    (void)thread;
    const Inputs *inputs = context;
    int x = patch % inputs->columns, y = patch / inputs->columns;
    add_position(inputs->tokens + (size_t)(1 + patch) * WIDTH, inputs, x, y);
    float *out = inputs->patches + (size_t)patch * COLOURS * PATCH * PATCH;
    for (int c = 0; c < COLOURS; c++) {
        for (size_t line = (size_t)y * PATCH; line < (size_t)(y + 1) * PATCH; line++) {
            const float *in = inputs->image + (line * inputs->columns + x) * PATCH * COLOURS;
            for (int i = 0; i < PATCH; i++)
                *out++ = (in[i * COLOURS + c] - MEANS[c]) / DEVIATIONS[c];
        }
    }
}

static int embed(Dinov2 *encoder, Dinov2Pass *pass, Picture picture, View view, Inputs inputs)
{
    size_t patches = pass->rows.count - 1, values = patches * COLOURS * PATCH * PATCH;
    SCRATCH(arena);
    float *image = ARENA_NEW(&arena, float, values);
    inputs.patches = ARENA_NEW(&arena, float, values);
    inputs.tokens = ARENA_NEW(&arena, float, pass->rows.count *WIDTH);
    NEED((inputs.image = image) && inputs.patches && inputs.tokens);
    TRY(resample(picture, view, image, inputs.rows * PATCH, inputs.columns * PATCH));
    for (int i = 0; i < WIDTH; i++)
        inputs.tokens[i] = encoder->class_token[i] + encoder->positions[i];
    pool_run((int)patches, prepare_patch, &inputs);

    Device *device = &encoder->device;
    const float *staged =
        device_stage(device, &encoder->patches, inputs.patches, values * sizeof(float));
    pass->rows.stream = device_stage(device, &encoder->stream, inputs.tokens,
                                     pass->rows.count * sizeof(float[WIDTH]));
    NEED(staged && pass->rows.stream);
    pass->work.kernels->linear(pass->rows.stream + WIDTH, staged, encoder->embedding, (int)patches,
                               EPILOGUE_ADD);
    return 0;
}

// Every query sees every token. The cache holds one layer, which each layer overwrites.
static int plan_attention(Dinov2 *encoder, Dinov2Pass *pass)
{
    Device *device = &encoder->device;
    int count = (int)pass->rows.count, pages = howmany(count, PAGE_TOKENS);
    int block_count = howmany(count, BLOCK_QUERIES);
    pass->rows.block_count = block_count;
    size_t page_bytes = page_layer_bytes(HEADS, pass->work.kernels->operand);
    char *cache = device_reserve(device, &encoder->pages, pages * page_bytes);
    SCRATCH(arena);
    Place *places = ARENA_NEW(&arena, Place, count);
    QueryBlock *blocks = ARENA_NEW(&arena, QueryBlock, block_count);
    Visit *visits = ARENA_NEW(&arena, Visit, (size_t)block_count * pages);
    NEED(cache && places && blocks && visits);
    for (int row = 0; row < count; row++)
        places[row] = (Place){cache + row / PAGE_TOKENS * page_bytes, row % PAGE_TOKENS};
    for (int b = 0; b < block_count; b++) {
        int first = b * BLOCK_QUERIES;
        blocks[b] = (QueryBlock){first, MIN(BLOCK_QUERIES, count - first), b * pages, pages};
        for (int page = 0; page < pages; page++)
            visits[b * pages + page] = (Visit){cache + page * page_bytes, first, blocks[b].count,
                                               .high = count - page * PAGE_TOKENS};
    }
    NEED(pass->work.places =
             device_stage(device, &encoder->places, places, count * sizeof *places));
    NEED(pass->rows.blocks =
             device_stage(device, &encoder->blocks, blocks, block_count * sizeof *blocks));
    NEED(pass->work.visits =
             device_stage(device, &encoder->visits, visits, sizeof *visits * block_count * pages));
    return 0;
}

// Writes each patch's token, WIDTH floats in every `stride`.
static int read_tokens(Dinov2 *encoder, const Dinov2Pass *pass, float *out, size_t stride)
{
    size_t patches = pass->rows.count - 1;
    SCRATCH(arena);
    float(*tokens)[WIDTH] = arena_alloc(&arena, patches, sizeof *tokens);
    NEED(tokens);
    pass->work.kernels->layer_norm(pass->work.wide, FORMAT_F32, pass->rows.stream + WIDTH,
                                   &encoder->final_norm, (int)patches);
    TRY(device_read(&encoder->device, tokens, pass->work.wide, patches * sizeof *tokens));
    for (size_t patch = 0; patch < patches; patch++)
        memcpy(out + patch * stride, tokens[patch], sizeof *tokens);
    return 0;
}

int dinov2_run(Dinov2 *encoder, Picture picture, View view, int rows, int columns, float *features)
{
    Device *device = &encoder->device;
    Dinov2Pass pass = {{device->kernels, encoder->no_rotation}, {1 + (size_t)rows * columns}};
    size_t floats = pass.rows.count * sizeof(float);
    NEED(pass.work.normed = pass.work.attended =
             device_reserve(device, &encoder->normed, floats * WIDTH));
    NEED(pass.rows.queries = device_reserve(device, &encoder->queries, floats * WIDTH));
    NEED(pass.work.wide = device_reserve(device, &encoder->wide, floats * ENCODER_HIDDEN));
    TRY(plan_attention(encoder, &pass));
    TRY(embed(encoder, &pass, picture, view, (Inputs){encoder, .rows = rows, columns}));
    size_t stride = (size_t)__builtin_popcount(encoder->outputs) * WIDTH;
    for (int layer = 0; layer < encoder->depth; layer++) {
        layer_qkv(&pass.work, &encoder->layers[layer], &pass.rows, HEADS);
        layer_attention_and_mlp(&pass.work, &encoder->layers[layer], &pass.rows, HEADS);
        if (encoder->outputs >> layer & 1) {
            TRY(read_tokens(encoder, &pass, features, stride));
            features += WIDTH;
        }
    }
    return 0;
}
