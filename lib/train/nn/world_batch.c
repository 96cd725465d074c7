// A batch's way through the learner: onto the device, through the passes, and back as losses.
#include "lib/base/vectorised.h"
#include "lib/train/nn/world_state.h"

// The batch on the host, as the passes will read it.
typedef struct {
    Indices indices;
    int *tallies; // [answers]
    int *tokens;  // [rows]
    int rows, answers, sequences, longest, fans;
    double pairs; // of a row and a row that it sees
} HostBatch;

double world_flops(const World *world, double rows, double answers, double pairs)
{
    enum { PER_WEIGHT = 6 }; // a multiplication and an addition, once forward and twice backward
    const Config *config = &world->config;
    double width = config->width, layers = config->layers;
    double attention = layers * (rows * 4 * width + pairs * 2);
    double mlp = ((layers - 1) * rows + answers) * 2 * config->hidden;
    double mapping = rows * (double)carried_channels(world) * 2 / 3; // features get no gradient
    return PER_WEIGHT * width * (mapping + attention + mlp + answers * config->vocabulary);
}

static int host_batch_allocate(HostBatch *host, Arena *arena, size_t tokens, int terms)
{
    Indices *indices = &host->indices;
    NEED(indices->terms = ARENA_NEW(arena, int32_t, tokens * terms));
    NEED(indices->places = ARENA_NEW(arena, int32_t, tokens));
    NEED(indices->starts = ARENA_NEW(arena, int32_t, tokens + 1));
    NEED(indices->answer_rows = ARENA_NEW(arena, int32_t, tokens));
    NEED(indices->row_answers = ARENA_NEW(arena, int32_t, tokens));
    NEED(indices->targets = ARENA_NEW(arena, int32_t, tokens));
    NEED(indices->weights = ARENA_NEW(arena, float, tokens));
    NEED(indices->fans = ARENA_NEW(arena, Fan, tokens));
    NEED(host->tokens = ARENA_NEW(arena, int, tokens));
    NEED(host->tallies = ARENA_NEW(arena, int, tokens));
    return 0;
}

static bool is_predicted(const TokenBatch *batch, int token)
{
    return batch->tokens[token].slot > 0 && batch->weights[token] != 0;
}

static void add_row(HostBatch *host, const World *world, const TokenBatch *batch, int token)
{
    const Indices *indices = &host->indices;
    size_t row = host->rows++;
    host->tokens[row] = token;
    transformer_terms(&world->layout, batch->tokens[token],
                      indices->terms + row * world->layout.terms);
    indices->places[row] = transformer_rope_row(&world->layout, batch->tokens[token]);
    indices->row_answers[row] = 0;
    if (!is_predicted(batch, token + 1))
        return;
    Token next = batch->tokens[token + 1];
    int answer = host->answers++;
    indices->row_answers[row] = 1 + answer;
    indices->answer_rows[answer] = (int32_t)row;
    indices->targets[answer] = next.code;
    indices->weights[answer] = batch->weights[token + 1];
    host->tallies[answer] = world->first_tally[next.modality] + next.time;
}

static int first_isolated(const TokenBatch *batch, int sequence)
{
    return batch->isolated ? batch->isolated[sequence] : batch->starts[sequence + 1];
}

// No answer sees the last token that is predicted, or any after it, unless isolated ones follow.
// Those get a fan, whose rows add_fan adds once all the sequences have theirs.
static void add_sequence(HostBatch *host, const World *world, const TokenBatch *batch, int sequence)
{
    int first = batch->starts[sequence], end = batch->starts[sequence + 1] - 1;
    while (end > first && !is_predicted(batch, end))
        end--;
    bool fanned = end > first_isolated(batch, sequence);
    end = fanned ? first_isolated(batch, sequence) : end;
    int length = end - first;
    if (fanned)
        host->indices.fans[host->fans++] = (Fan){host->rows, length, .first = sequence};
    if (length <= 0)
        return;
    for (int token = first; token < end; token++)
        add_row(host, world, batch, token);
    host->indices.starts[++host->sequences] = host->rows;
    host->longest = length > host->longest ? length : host->longest;
    host->pairs += length * (length + 1.0) / 2;
}

// Until now `first` named its sequence.
static void add_fan(HostBatch *host, const World *world, const TokenBatch *batch, Fan *fan)
{
    int sequence = fan->first;
    fan->first = host->rows;
    for (int token = first_isolated(batch, sequence); token < batch->starts[sequence + 1];
         token += 2)
        if (is_predicted(batch, token + 1))
            add_row(host, world, batch, token);
    fan->rows = host->rows - fan->first;
    host->pairs += fan->rows * (fan->prefix_rows + 1.0);
}

// bf16 holds every code's value exactly, as the upper half of its float.
VECTORISED static void write_operands(void *restrict out, Format format,
                                      const int8_t *restrict codes, size_t count)
{
    for (size_t i = 0; format == FORMAT_F32 && i < count; i++)
        ((float *)out)[i] = FEATURE_STEP * (float)codes[i];
    for (size_t i = 0; format == FORMAT_BF16 && i < count; i++) {
        union {
            float value;
            uint32_t bits;
        } number = {FEATURE_STEP * (float)codes[i]};
        ((uint16_t *)out)[i] = number.bits >> 16;
    }
}

static int stage_features(World *world, const HostBatch *host, const int8_t *features)
{
    const Kernels *kernels = world_kernels(world);
    size_t channels = carried_channels(world), bytes = channels * format_size(kernels->operand);
    char *operands = kernels->staging_buffer(host->rows * bytes);
    if (!operands)
        return FAIL("out of memory for the features of %d tokens", host->rows);
    for (int row = 0; row < host->rows; row++)
        write_operands(operands + row * bytes, kernels->operand,
                       features + host->tokens[row] * channels, channels);
    kernels->upload(world->work.carried, operands, host->rows * bytes);
    return 0;
}

static int stage(World *world, const HostBatch *host, const TokenBatch *batch)
{
    TRY(world_reserve(world, host->rows));
    const Kernels *kernels = world_kernels(world);
    const Indices *to = &world->work.indices, *from = &host->indices;
    size_t rows = host->rows * sizeof(int32_t), answers = host->answers * sizeof(int32_t);
    kernels->upload(to->terms, from->terms, rows * world->layout.terms);
    kernels->upload(to->places, from->places, rows);
    kernels->upload(to->starts, from->starts, (host->sequences + 1) * sizeof(int32_t));
    kernels->upload(to->answer_rows, from->answer_rows, answers);
    kernels->upload(to->row_answers, from->row_answers, rows);
    kernels->upload(to->targets, from->targets, answers);
    kernels->upload(to->weights, from->weights, host->answers * sizeof(float));
    int head_size = world->config.head_size, heads = world->config.width / head_size;
    world->sequences = (Sequences){to->starts,    host->sequences, from->starts[host->sequences],
                                   host->longest, heads,           head_size};
    if (host->fans)
        kernels->upload(to->fans, from->fans, host->fans * sizeof(Fan));
    world->fans = (Fans){to->fans, host->fans, heads, head_size};
    world->rows = host->rows;
    world->answers = host->answers;
    return carried_channels(world) ? stage_features(world, host, batch->features) : 0;
}

static int tally(World *world, const HostBatch *host, Totals *totals)
{
    SCRATCH(arena);
    float *each = ARENA_NEW(&arena, float, host->answers);
    NEED(each);
    TRY(device_read(&world->learner.device, each, world->work.losses,
                    host->answers * sizeof *each));
    for (int i = 0; i < host->answers; i++) {
        totals->loss += (double)host->indices.weights[i] * each[i];
        totals->weight += host->indices.weights[i];
        totals->tallies[host->tallies[i]].loss += each[i];
        totals->tallies[host->tallies[i]].count++;
    }
    totals->flops += world_flops(world, host->rows, host->answers, host->pairs);
    return 0;
}

// Other ranks wait for these buckets even when this batch adds nothing to them.
static int skip_buckets(const World *world, BucketHook hook)
{
    for (int bucket = world->learner.parameters.bucket_count - 1; bucket >= 0; bucket--)
        TRY(bucket_ready(hook, bucket));
    return 0;
}

int world_run(World *world, const TokenBatch *batch, Totals *totals, const BucketHook *learning)
{
    int tokens = batch->starts[batch->sequences];
    SCRATCH(arena);
    HostBatch host = {0};
    TRY(host_batch_allocate(&host, &arena, tokens, world->layout.terms));
    for (int sequence = 0; sequence < batch->sequences; sequence++)
        add_sequence(&host, world, batch, sequence);
    for (int fan = 0; fan < host.fans; fan++)
        add_fan(&host, world, batch, &host.indices.fans[fan]);
    totals->items += tokens;
    if (!host.answers)
        return learning ? skip_buckets(world, *learning) : 0;

    TRY(stage(world, &host, batch));
    world_forward(world);
    world_head(world, learning);
    if (learning)
        TRY(world_backward(world, *learning));
    return tally(world, &host, totals);
}
