// The transformer's learner: its gradients against finite differences, its losses against the
// engine's logits, and what must not change its results. $PSI_TEST_CUDA names a plug-in to add.
#include "kernels/cpu/plain.h"
#include "kernels/pool.h"
#include "lib/engine/engine.h"
#include "lib/model/preset.h"
#include "lib/train/nn/export.h"
#include "lib/train/nn/world.h"
#include "tests/check.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_TOKENS = 1024, MOST_SEQUENCES = 4 };

typedef struct {
    Token tokens[MOST_TOKENS];
    float weights[MOST_TOKENS];
    int32_t starts[MOST_SEQUENCES + 1];
    TokenBatch batch;
} Sample;

static Arena arena;

__attribute__((destructor)) static void free_arena(void)
{
    arena_free(&arena);
}

static float *floats(size_t count)
{
    float *made = ARENA_NEW(&arena, float, count);
    CHECK_MADE(made);
    return made;
}

static void on_every_back_end(void (*body)(const Kernels *))
{
    const char *path = getenv("PSI_TEST_CUDA");
    if (path && *path) {
        const Kernels *plugin = device_load_plugin(path);
        CHECK_MADE(plugin);
        body(plugin);
    }
    for (const Kernels *const *table = kernels_cpu(); *table; table++)
        body(*table);
}

// Digits of unequal levels, and an MLP narrower than the queries, keys and values.
static Config small_config(int head_size)
{
    Config config = preset_config(PRESET_TINY);
    config.layers = 2;
    config.hidden = 192;
    config.head_size = head_size;
    config.digits = 3;
    memcpy(config.levels, (int[]){8, 4, 6}, sizeof(int[3]));
    config.vocabulary = 8 * 4 * 6;
    return config;
}

static Token random_pointer(const Config *config, Random *random)
{
    int m = random_below(random, config->modality_count);
    const Modality *modality = &config->modalities[m];
    int time = random_below(random, modality->times);
    int patch = modality->kind == KIND_GRID ? random_below(random, config_patches(config)) : 0;
    return token_pointer(m, time, patch, config->grid);
}

// Sequences of these lengths, up to a 0. A quarter of the weights are 0.
static const TokenBatch *draw_batch(Sample *sample, const Config *config, const int *lengths)
{
    Random random = random_for(0, "batch");
    int count = 0, sequences = 0;
    for (; lengths[sequences]; sample->starts[++sequences] = count) {
        for (int i = 0; i < lengths[sequences]; i++, count++) {
            Token before = i ? sample->tokens[count - 1] : (Token){0};
            bool open = i && before.slot < config->modalities[before.modality].codes;
            sample->tokens[count] =
                open ? token_after(before, random_below(&random, config->vocabulary))
                     : random_pointer(config, &random);
            sample->weights[count] = 0.5F * (float)random_below(&random, 4);
        }
    }
    sample->starts[0] = 0;
    sample->batch = (TokenBatch){sample->tokens, sample->weights, sample->starts, sequences};
    return &sample->batch;
}

static float *download(Learner *learner, const float *vector)
{
    float *host = floats(learner->parameters.count);
    CHECK_OK(device_read(&learner->device, host, vector, learner->parameters.count * sizeof *host));
    return host;
}

static Learner *fresh(const Config *config, const Kernels *kernels, bool recompute,
                      const Model *model)
{
    Learner *learner = world_learner(config, kernels, recompute);
    CHECK_MADE(learner);
    CHECK_OK(learner->methods->start(learner, model, 1));
    return learner;
}

// With no tensor left at zero or one, so that every path carries a gradient.
static Learner *stirred(const Config *config, const Kernels *kernels, bool recompute)
{
    Learner *learner = fresh(config, kernels, recompute, NULL);
    const Parameters *parameters = &learner->parameters;
    float *values = download(learner, parameters->values);
    Random random = random_for(0, "stir");
    for (int t = 0; t < parameters->tensor_count; t++) {
        const Parameter *tensor = &parameters->tensors[t];
        float bound = tensor->role == ROLE_HEAD_DIGITS ? 0.03F : 0.15F;
        for (size_t i = 0; i < tensor->count; i++)
            values[tensor->offset + i] += bound * (2 * random_uniform(&random) - 1);
        parameters_set(parameters, t, values + tensor->offset);
    }
    learner->methods->refresh(learner);
    return learner;
}

static Totals evaluate(Learner *learner, const TokenBatch *batch)
{
    Totals totals = {0};
    CHECK_OK(learner->methods->evaluate(learner, batch, &totals));
    return totals;
}

// Returns all the gradients so far.
static float *learn(Learner *learner, const TokenBatch *batch)
{
    Totals totals = {0};
    CHECK_OK(learner->methods->learn(learner, batch, &totals, (BucketHook){0}));
    return download(learner, learner->parameters.gradients);
}

static double length_of(const float *vector, const Parameter *tensor)
{
    vector += tensor->offset;
    return sqrtf(plain_dot(vector, vector, (int)tensor->count));
}

static void check_close(const Learner *learner, const float *found, const float *wanted,
                        double share)
{
    const Parameters *parameters = &learner->parameters;
    float *misses = floats(parameters->count);
    for (size_t i = 0; i < parameters->count; i++)
        misses[i] = found[i] - wanted[i];
    for (int t = 0; t < parameters->tensor_count; t++) {
        const Parameter *tensor = &parameters->tensors[t];
        double miss = length_of(misses, tensor), size = length_of(wanted, tensor);
        CHECK_THAT(miss <= share * size, "%s on %s is off by %g of %g", tensor->spec.name,
                   learner->device.kernels->name, miss, size);
    }
}

static void __attribute__((noreturn)) hash_gradients(int threads, uint64_t *hash)
{
    pool_start(threads);
    Config config = preset_config(PRESET_TINY);
    config.layers = 2;
    Sample sample;
    Learner *learner = stirred(&config, kernels_cpu()[0], false);
    float *gradients = learn(learner, draw_batch(&sample, &config, (int[]){700, 3, 290, 0}));
    if (pool_threads() == threads)
        *hash = hash_bytes(0, gradients, learner->parameters.count * sizeof *gradients);
    _exit(0);
}

// This case comes first: a process sets its number of threads once, and a child inherits it.
TEST(threads_change_no_bit)
{
    static const int THREADS[] = {1, 2, 7};
    uint64_t *hashes = mmap(NULL, sizeof(uint64_t[COUNT_OF(THREADS)]), PROT_READ | PROT_WRITE,
                            MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(hashes != MAP_FAILED);
    for (size_t i = 0; i < COUNT_OF(THREADS); i++) {
        pid_t child = fork();
        if (!child)
            hash_gradients(THREADS[i], &hashes[i]);
        CHECK(child > 0 && waitpid(child, NULL, 0) == child);
        CHECK_THAT(hashes[i] && hashes[i] == hashes[0], "%d threads differ", THREADS[i]);
    }
}

static double loss_at(Learner *learner, const TokenBatch *batch, int t, const float *values,
                      const float *direction, float step)
{
    const Parameter *tensor = &learner->parameters.tensors[t];
    float *moved = floats(tensor->count);
    for (size_t i = 0; i < tensor->count; i++)
        moved[i] = values[tensor->offset + i] + step * direction[i];
    parameters_set(&learner->parameters, t, moved);
    learner->methods->refresh(learner);
    return evaluate(learner, batch).loss;
}

// Along a direction of random signs, a wrong gradient misses by about the length of its error.
static void check_differences(const Config *config, const TokenBatch *batch)
{
    static const float STEP = 1e-3F, TOLERANCE = 2e-3F, ROUNDING = 0.01F;
    SCOPED(learner_close) Learner *learner = stirred(config, &KERNELS_PLAIN, false);
    const float *gradients = learn(learner, batch);
    const float *values = download(learner, learner->parameters.values);
    Random random = random_for(0, "directions");
    for (int t = 0; t < learner->parameters.tensor_count; t++) {
        const Parameter *tensor = &learner->parameters.tensors[t];
        float *direction = floats(tensor->count);
        for (size_t i = 0; i < tensor->count; i++)
            direction[i] = random_below(&random, 2) ? 1 : -1;
        double claimed = plain_dot(gradients + tensor->offset, direction, (int)tensor->count);
        double rise = loss_at(learner, batch, t, values, direction, STEP) -
                      loss_at(learner, batch, t, values, direction, -STEP);
        parameters_set(&learner->parameters, t, values + tensor->offset);
        double size = length_of(gradients, tensor), slope = rise / (2 * STEP);
        CHECK_THAT(size > 100 * ROUNDING && fabs(slope - claimed) < TOLERANCE * size + ROUNDING,
                   "%s: slope %g, gradient %g of length %g", tensor->spec.name, slope, claimed,
                   size);
    }
}

TEST(gradients_match_finite_differences)
{
    for (int head_size = 64; head_size <= 128; head_size *= 2) {
        Config config = small_config(head_size);
        Sample sample;
        check_differences(&config, draw_batch(&sample, &config, (int[]){41, 1, 18, 0}));
    }
}

static const int RAGGED[] = {150, 1, 2, 65, 0};

static double gradient_share(const Kernels *kernels)
{
    if (kernels->operand != FORMAT_F32)
        return 0.04;
    return kernels->block_float ? 2e-3 : 1e-4;
}

static void check_against_plain(const Kernels *kernels)
{
    Config config = small_config(64);
    Sample sample;
    const TokenBatch *batch = draw_batch(&sample, &config, RAGGED);
    SCOPED(learner_close) Learner *plain = stirred(&config, &KERNELS_PLAIN, false);
    SCOPED(learner_close) Learner *learner = stirred(&config, kernels, false);
    check_close(learner, learn(learner, batch), learn(plain, batch), gradient_share(kernels));
}

TEST(every_table_gives_the_plain_gradients)
{
    on_every_back_end(check_against_plain);
}

TEST(recomputing_changes_no_bit_and_saves_memory)
{
    Config config = small_config(64);
    config.layers = 6;
    Sample sample;
    const TokenBatch *batch = draw_batch(&sample, &config, RAGGED);
    SCOPED(learner_close) Learner *keeping = stirred(&config, kernels_cpu()[0], false);
    SCOPED(learner_close) Learner *sparing = stirred(&config, kernels_cpu()[0], true);
    check_close(sparing, learn(sparing, batch), learn(keeping, batch), 0);
    Workload workload = {100000, 1000};
    CHECK(sparing->methods->cost(sparing, workload).bytes <
          0.55 * keeping->methods->cost(keeping, workload).bytes);
}

// One sequence at a time, shortest first, in chunks of a few logits.
TEST(batches_and_chunks_add_up)
{
    Kernels chunked = KERNELS_PLAIN;
    chunked.batch_rows = 7;
    Config config = small_config(64);
    Sample sample;
    const TokenBatch *batch = draw_batch(&sample, &config, (int[]){9, 40, 300, 0});
    SCOPED(learner_close) Learner *whole = stirred(&config, &KERNELS_PLAIN, false);
    SCOPED(learner_close) Learner *parts = stirred(&config, &chunked, false);
    const float *sum = NULL;
    for (int i = 0; i < batch->sequences; i++) {
        int32_t first = sample.starts[i], starts[] = {0, sample.starts[i + 1] - first};
        sum = learn(parts, &(TokenBatch){sample.tokens + first, sample.weights + first, starts, 1});
    }
    check_close(parts, sum, learn(whole, batch), 1e-5);
}

typedef struct {
    Learner *learner;
    float *seen; // each bucket's gradients as its hook found them
    int next;
} Watch;

static int watch_bucket(void *context, int index)
{
    Watch *watch = context;
    const Parameters *parameters = &watch->learner->parameters;
    Bucket bucket = parameters->buckets[index];
    CHECK(index == watch->next--);
    return device_read(parameters->device, watch->seen + bucket.offset,
                       parameters->gradients + bucket.offset, bucket.count * sizeof(float));
}

static Totals check_hooks(Learner *learner, const TokenBatch *batch)
{
    const Parameters *parameters = &learner->parameters;
    Watch watch = {learner, floats(parameters->count), parameters->bucket_count - 1};
    Totals totals = {0};
    CHECK_OK(learner->methods->learn(learner, batch, &totals, (BucketHook){watch_bucket, &watch}));
    CHECK(watch.next == -1);
    check_close(learner, watch.seen, download(learner, parameters->gradients), 0);
    return totals;
}

TEST(hooks_see_final_gradients_even_with_nothing_to_learn)
{
    Config config = small_config(64);
    Sample sample;
    const TokenBatch *batch = draw_batch(&sample, &config, RAGGED);
    SCOPED(learner_close) Learner *learner = stirred(&config, kernels_cpu()[0], false);
    CHECK(check_hooks(learner, batch).loss == evaluate(learner, batch).loss);
    memset(sample.weights, 0, sizeof sample.weights);
    Totals nothing = check_hooks(learner, batch);
    CHECK(nothing.loss == 0 && nothing.weight == 0 && nothing.items == sample.starts[4]);
}

TEST(a_fresh_model_is_uniform_and_tallies_by_modality_and_time)
{
    static const char *const NAMES[] = {"rgb0", "rgb1", "flow", "camera"};
    Config config = small_config(64);
    Sample sample;
    const TokenBatch *batch = draw_batch(&sample, &config, (int[]){200, 0});
    SCOPED(learner_close) Learner *learner = fresh(&config, kernels_cpu()[0], false, NULL);
    Totals totals = evaluate(learner, batch);
    int counts[COUNT_OF(NAMES)] = {0};
    for (const Token *token = sample.tokens; token < sample.tokens + sample.starts[1]; token++)
        counts[token->modality ? token->modality + 1 : token->time] +=
            token->slot && sample.weights[token - sample.tokens] > 0;
    CHECK(learner->tally_count == COUNT_OF(NAMES));
    CHECK(fabs(totals.loss / totals.weight - log(config.vocabulary)) < 1e-5);
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        CHECK(!strcmp(learner->tally_names[i], NAMES[i]) && totals.tallies[i].count == counts[i]);
        CHECK(fabs(totals.tallies[i].loss / counts[i] - log(config.vocabulary)) < 1e-5);
    }
}

// The weighted sum of losses, from inference.
static double engine_loss(const Model *model, const TokenBatch *batch)
{
    SCOPED(engine_close) Engine *engine = engine_open(model);
    CHECK_MADE(engine);
    engine_check_questions(engine, false); // the codes are random
    int vocabulary = model->config.vocabulary, count = batch->starts[batch->sequences];
    for (const int32_t *start = batch->starts; *start < count; start++)
        CHECK_OK(engine_feed(engine, engine_branch(engine, NULL), batch->tokens + *start,
                             start[1] - *start, start[1] - *start));
    CHECK_OK(engine_run(engine));
    float *logits = floats((size_t)count * vocabulary);
    CHECK_OK(engine_logits(engine, 0, count, logits));
    double loss = 0;
    for (int next = 1; next < count; next++, logits += vocabulary)
        if (batch->tokens[next].slot)
            loss += batch->weights[next] *
                    (plain_log_sum_exp(logits, vocabulary) - logits[batch->tokens[next].code]);
    return loss;
}

static double loss_share(const Kernels *kernels)
{
    return kernels->operand == FORMAT_F32 ? 1e-5 : 3e-3;
}

static void check_engine_agrees(Learner *learner, const Model *model)
{
    Sample sample;
    const TokenBatch *batch = draw_batch(&sample, &model->config, (int[]){70, 9, 0});
    double found = evaluate(learner, batch).loss, wanted = engine_loss(model, batch);
    CHECK_THAT(fabs(found - wanted) < loss_share(model->kernels) * wanted,
               "%g on %s, but the engine has %g", found, model->kernels->name, wanted);
}

static void check_starter(const Kernels *kernels)
{
    SCOPED(model_close) Model model = {0};
    CHECK_OK(model_open(&model, "models/starter.safetensors", kernels));
    SCOPED(learner_close) Learner *learner = fresh(&model.config, kernels, false, &model);
    check_engine_agrees(learner, &model);
}

TEST(the_starter_has_the_engines_loss)
{
    // Training has no int8 products, and test_engine holds inference with them to the golden KL.
    const Kernels *const *table = kernels_cpu();
    while ((*table)->input_bits && (*table)->operand == FORMAT_F32)
        table++;
    check_starter(*table);
    check_starter(&KERNELS_PLAIN);
}

// The engine is to keep the weights as they are. test_model.py checks that where it would round
// them, it does just as an export does.
static void export_and_open(Learner *learner, const Config *config, Model *model)
{
    SCOPED(tensor_list_free) TensorList list = {0};
    CHECK_OK(learner_list_tensors(learner, &list));
    CHECK_OK(tensor_list_configure(&list, config));
    char path[] = "/tmp/psi-world-XXXXXX";
    CHECK(close(mkstemp(path)) == 0);
    bool opened = tensor_list_write(&list, path) >= 0 &&
                  model_open(model, path, learner->device.kernels) >= 0;
    unlink(path);
    model->path = "the export";
    CHECK_THAT(opened, "%s", error_text());
    static Kernels unrounded;
    unrounded = *model->kernels;
    unrounded.input_bits = 0;
    model->kernels = &unrounded;
}

static void check_export(const Kernels *kernels)
{
    Config config = small_config(128);
    config.modality_count = 1; // flow would need its quantizer's table
    SCOPED(learner_close) Learner *learner = stirred(&config, kernels, false);
    SCOPED(model_close) Model model = {0};
    export_and_open(learner, &config, &model);
    check_engine_agrees(learner, &model);
    SCOPED(learner_close) Learner *again = fresh(&config, kernels, false, &model);
    check_engine_agrees(again, &model);
}

TEST(an_export_runs_in_the_engine_and_loads_again)
{
    on_every_back_end(check_export);
}

enum { COLOURS, FEATURES, CHANNELS = 21, PATCHES = 256, ISOLATED_PAIRS = 9 };

// Sequences that end in isolated pointers. The first has no prefix, and so no features.
typedef struct {
    Config config;
    Sample sample;
    int32_t isolated[MOST_SEQUENCES];
    int8_t picture[PATCHES][CHANNELS], carried[MOST_TOKENS][CHANNELS];
} Fanned;

static const TokenBatch *draw_fanned(Fanned *fanned)
{
    *fanned = (Fanned){small_config(64)};
    Config *config = &fanned->config;
    config->modality_count = 2;
    config->modalities[FEATURES] =
        (Modality){"features", KIND_FEATURES, 1, .channels = CHANNELS, .gain = 1};
    Random random = random_for(0, "fanned");
    for (int i = 0; i < PATCHES * CHANNELS; i++)
        fanned->picture[i / CHANNELS][i % CHANNELS] = (int8_t)(random_below(&random, 65) - 32);
    Sample *sample = &fanned->sample;
    Token *next = sample->tokens;
    for (int s = 0; s < MOST_SEQUENCES; sample->starts[++s] = (int32_t)(next - sample->tokens)) {
        if (s)
            *next++ = (Token){FEATURES};
        for (int group = -2 * s; group < ISOLATED_PAIRS; group++) {
            if (!group)
                fanned->isolated[s] = (int32_t)(next - sample->tokens);
            int patch = random_below(&random, PATCHES), time = group == -1;
            uint16_t codes[] = {random_below(&random, config->vocabulary), 1, 2, 3};
            Token *token = next;
            next = token_group(next, token_pointer(COLOURS, time, patch, config->grid), codes,
                               group < 0 ? 4 : 1);
            for (; token < next; token++) {
                sample->weights[token - sample->tokens] =
                    token->slot ? (float)random_below(&random, 3) : 0;
                if (s && !time)
                    memcpy(fanned->carried[token - sample->tokens], fanned->picture[patch],
                           CHANNELS);
            }
        }
    }
    sample->batch = (TokenBatch){sample->tokens, sample->weights,  sample->starts,
                                 MOST_SEQUENCES, fanned->isolated, *fanned->carried};
    return &sample->batch;
}

TEST(isolated_pointers_and_features_have_true_gradients)
{
    Fanned fanned;
    const TokenBatch *batch = draw_fanned(&fanned);
    check_differences(&fanned.config, batch);
}

// Adds the losses of answers that stand for the tokens `first`, `first + step` and so on.
static void add_losses(Engine *engine, const Fanned *fanned, int first, int step, int count,
                       double *loss)
{
    int vocabulary = fanned->config.vocabulary;
    float *logits = floats((size_t)count * vocabulary);
    CHECK_OK(engine_run(engine));
    CHECK_OK(engine_logits(engine, 0, count, logits));
    for (int i = 0, next = first + 1; i < count; i++, next += step, logits += vocabulary)
        *loss += fanned->sample.weights[next] *
                 (plain_log_sum_exp(logits, vocabulary) - logits[fanned->sample.tokens[next].code]);
}

static void check_fanned(const Kernels *kernels)
{
    Fanned fanned;
    const TokenBatch *batch = draw_fanned(&fanned);
    SCOPED(learner_close) Learner *learner = stirred(&fanned.config, kernels, false);
    SCOPED(learner_close) Learner *plain = stirred(&fanned.config, &KERNELS_PLAIN, false);
    check_close(learner, learn(learner, batch), learn(plain, batch), gradient_share(kernels));

    SCOPED(model_close) Model model = {0};
    export_and_open(learner, &fanned.config, &model);
    SCOPED(engine_close) Engine *engine = engine_open(&model);
    CHECK_MADE(engine);
    engine_check_questions(engine, false);
    double wanted = 0, found = evaluate(learner, batch).loss;
    for (int s = 0; s < batch->sequences; s++) {
        CacheNode *root = engine_root(engine, *fanned.picture);
        CHECK_MADE(root);
        int first = batch->starts[s], given = batch->isolated[s] - first;
        CHECK_OK(engine_feed(engine, root, batch->tokens + first, given, given));
        if (given)
            add_losses(engine, &fanned, first, 1, given, &wanted);
        Token pointers[ISOLATED_PAIRS];
        for (int i = 0; i < ISOLATED_PAIRS; i++)
            pointers[i] = batch->tokens[batch->isolated[s] + 2 * i];
        CHECK_OK(engine_ask(engine, root, pointers, ISOLATED_PAIRS));
        add_losses(engine, &fanned, batch->isolated[s], 2, ISOLATED_PAIRS, &wanted);
    }
    CHECK_THAT(fabs(found - wanted) < loss_share(kernels) * wanted,
               "%g on %s, but the engine has %g", found, kernels->name, wanted);
}

TEST(isolated_pointers_and_features_have_the_engines_loss)
{
    on_every_back_end(check_fanned);
}
