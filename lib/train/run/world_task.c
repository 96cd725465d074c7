#include "lib/train/run/world_task.h"

#include "lib/base/vectorised.h"
#include "lib/model/taught.h"
#include "lib/prompt/prompt.h"
#include "lib/prompt/source.h"
#include "lib/record/columns.h"
#include "lib/train/nn/world.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

// The rates are those that trained the starter, whose steps had about this many tokens.
enum { TUNED_WIDTH = 384, TUNED_TOKENS = 73728, CPU_BATCH = 2 };

typedef struct {
    TrainingTask task;
    WorldSettings settings;
    const Kernels *kernels;
    Model model; // the source's quantizers under the task's configuration; it owns nothing
    Tokenizer tokenizer;
    // Each vector's names, from the model or else the first record that has any. The loader's
    // thread writes them once, and then sets the flag.
    char columns[MOST_MODALITIES][COLUMNS_SIZE];
    _Atomic bool named[MOST_MODALITIES];

    Token *tokens;
    float *weights;
    int32_t *starts, *isolated;
    int8_t *features;
    size_t token_capacity, weight_capacity, start_capacity, isolated_capacity, feature_capacity;
    int sequences, token_count;
    TokenBatch batch;
} WorldTask;

Config world_shape(const Config *source, int preset, int frames)
{
    Config config = *source;
    if (preset >= 0) {
        Config shape = preset_config(preset);
        config.width = shape.width;
        config.layers = shape.layers;
        config.head_size = shape.head_size;
        config.hidden = shape.hidden;
        memcpy(config.rope_rate, shape.rope_rate, sizeof shape.rope_rate);
        memcpy(config.rope_axis, shape.rope_axis, sizeof shape.rope_axis);
    }
    for (int i = 0; frames && i < config.modality_count; i++) {
        ModalityKind kind = config.modalities[i].kind;
        int times = config.modalities[i].times + frames - source->frames;
        config.modalities[i].times =
            times > 1 && kind != KIND_LIST && kind != KIND_FEATURES ? times : 1;
    }
    config.frames = frames ? frames : config.frames;
    taught_clear(&config.taught);
    return config;
}

static bool is_sequence(const Record *record)
{
    return record_find(record, "sequence.weights");
}

// psi-train's own layout comes first, then the one that psi-seq was given.
static LayoutMix mixing_for(const WorldTask *world, const Record *record)
{
    LayoutMix mixing = world->settings.mixing;
    if (!mixing.mix)
        mixing.mix = record_text(record, "sequence.layout", NULL);
    return mixing;
}

// A record that holds a modality's values without their codes was encoded for another model, and
// would be learned from as if it had none. A layout that leaves the modality out asks for that.
static int check_encoded(const Record *record, const char *name, const char *mix)
{
    if (!record_find(record, name) || (mix && !strstr(mix, name)))
        return 0;
    return FAIL("it holds '%s', but no codes for it; give psi-tokenize this model with -m, or drop "
                "the field",
                name);
}

static int note_columns(WorldTask *world, const Record *record, int index)
{
    const char *name = world->model.config.modalities[index].name;
    const char *taught =
        world->named[index] ? world->columns[index] : world->model.config.taught.columns[index];
    TRY(columns_check(record, name, taught));
    if (*taught || !*columns_of(record, name))
        return 0;
    snprintf(world->columns[index], COLUMNS_SIZE, "%s", columns_of(record, name));
    world->named[index] = true;
    return 0;
}

static int keep_codes(WorldTask *world, const Record *record, Record *kept)
{
    static const char *const FAMILIES[] = {"source", "start", "last", "pokes", "sequence.layout"};
    for (size_t i = 0; i < COUNT_OF(FAMILIES); i++)
        TRY(record_copy_family(kept, record, FAMILIES[i]));
    LayoutMix mixing = mixing_for(world, record);
    for (int i = 0; i < world->task.config.modality_count; i++) {
        const char *name = world->task.config.modalities[i].name;
        FieldName codes = field_name("codes", name, -1);
        TRY(fingerprint_check(record, &world->tokenizer.quantizers[i],
                              record_find(record, codes.text)));
        if (!record_find(record, codes.text))
            TRY(check_encoded(record, name, mixing.mix));
        TRY(note_columns(world, record, i));
        TRY(record_copy_family(kept, record, codes.text));
        TRY(record_copy_family(kept, record, field_name("known", name, -1).text));
    }

    return example_windows(&mixing, kept);
}

static int keep(void *task, const Record *record, Record *kept)
{
    WorldTask *world = task;
    TRY(record_copy_family(kept, record, "key"));
    TRY(record_copy_family(kept, record, "quantizers"));
    if (!is_sequence(record))
        return keep_codes(world, record, kept);
    if (world->settings.mixing.mix || world->settings.decoy)
        return FAIL("it is a finished sequence; --layout and --decoy need psi-tokenize's codes");
    TRY(record_copy_family(kept, record, "view.side"));
    TRY(record_copy_family(kept, record, "codes.features"));
    return record_copy_family(kept, record, "sequence") < 0 ? -1 : 1;
}

static const char *origin_of(const Record *record)
{
    return record_text(record, "source", record_key(record));
}

// A frame of a clip from another file.
static int find_decoy(TermCodes *decoy, const Example *example)
{
    Random random = random_for(example->random.state, "decoy");
    size_t first = random_bits(&random) % example->peer_count;
    for (size_t i = 0; i < example->peer_count; i++) {
        const Record *peer = &example->peers[(first + i) % example->peer_count];
        const Array *frames = source_frames(peer);
        if (frames && strcmp(origin_of(peer), origin_of(example->record)) != 0)
            return source_find(decoy, peer, "rgb", random_below(&random, frames->shape[0]));
    }
    return FAIL("--decoy needs clips from at least two files");
}

static int swap_first_frame(const Config *config, Prompt *prompt, const Example *example)
{
    TermCodes decoy;
    TRY(find_decoy(&decoy, example));
    int rgb = config_modality(config, "rgb");
    for (Group *group = prompt->groups; group < prompt->groups + prompt->count; group++) {
        Token at = group->pointer;
        if (at.modality != rgb || at.time)
            continue;
        if (!decoy.values || at.x >= decoy.width || at.y >= decoy.height ||
            decoy.codes != group->count)
            return FAIL("the clips' codes differ in shape");
        const uint16_t *codes = decoy.values + ((size_t)at.y * decoy.width + at.x) * decoy.codes;
        for (int i = 0; i < group->count; i++)
            group->codes[i] = codes[i] % config->vocabulary; // not yet checked against the model
    }
    return 0;
}

static int append_group(WorldTask *world, const Group *group, const float *weights)
{
    size_t end = (size_t)world->token_count + 1 + group->count;
    TRY(list_reserve(&world->tokens, &world->token_capacity, end, sizeof(Token)));
    TRY(list_reserve(&world->weights, &world->weight_capacity, end, sizeof(float)));
    token_group(world->tokens + world->token_count, group->pointer, group->codes, group->count);
    world->weights[world->token_count++] = 0;
    for (int i = 0; i < group->count; i++) {
        if (!isfinite(weights[i]) || weights[i] < 0)
            return FAIL("field 'sequence.weights' holds a weight that is negative or not finite");
        world->weights[world->token_count++] = weights[i];
    }
    return 0;
}

static int append_sequence(WorldTask *world, const Prompt *prompt, const Array *weights,
                           int64_t isolated)
{
    if (isolated < 0 || isolated > prompt->count)
        return FAIL("field 'sequence.isolated' is outside the sequence");
    TRY(list_reserve(&world->starts, &world->start_capacity, world->sequences + 2,
                     sizeof *world->starts));
    TRY(list_reserve(&world->isolated, &world->isolated_capacity, world->sequences + 1,
                     sizeof *world->isolated));
    int start = world->starts[world->sequences] = world->token_count;
    world->isolated[world->sequences] = start;
    for (int i = 0; i < prompt->count; i++) {
        Group *group = &prompt->groups[i];
        bool causal = i < prompt->count - isolated;
        if (group->asked || group->count > weights->shape[1] || (!causal && !group->count))
            return FAIL("a patch of a training sequence lacks its codes or their weights");
        group->count = causal ? group->count : 1;
        if ((size_t)world->token_count - start + 1 + group->count > world->task.length)
            break;
        TRY(append_group(world, group,
                         (const float *)weights->data + (size_t)i * weights->shape[1]));
        if (causal)
            world->isolated[world->sequences] = world->token_count;
    }
    if (world->token_count > start)
        world->starts[++world->sequences] = world->token_count;
    return 0;
}

// Zeroes a share of the codes, and raises the others to make up for it.
VECTORISED static void drop_features(int8_t *restrict codes, size_t count, float share,
                                     uint32_t seed)
{
    uint32_t threshold = (uint32_t)(share * (float)UINT32_MAX);
    float gain = 1 / (1 - share);
    for (size_t i = 0; i < count; i++) {
        uint32_t bits = (seed + (uint32_t)i) * 0x9E3779B1U;
        bits = (bits ^ bits >> 15) * 0x85EBCA6BU;
        int raised = (int)(gain * (float)codes[i] + (codes[i] < 0 ? -0.5F : 0.5F));
        codes[i] = (int8_t)(bits < threshold ? 0 : MIN(MAX(raised, -INT8_MAX), INT8_MAX));
    }
}

// For the tokens from `start` on.
static int append_features(WorldTask *world, const Prompt *prompt, int start,
                           const Example *example)
{
    const Config *config = &world->task.config;
    size_t channels = config_features(config)->channels;
    TRY(list_reserve(&world->features, &world->feature_capacity, world->token_count * channels + 1,
                     1));
    TermSet before = {0};
    for (int i = start; i < world->token_count; i++) {
        Token token = world->tokens[i];
        term_set_add(&before, token);
        int8_t *codes = world->features + i * channels;
        if (features_are_carried(config, token, &before))
            memcpy(codes, prompt->features + (token.y * config->grid + token.x) * channels,
                   channels);
        else
            memset(codes, 0, channels);
    }
    Random random = random_for(example->random.state, "dropout");
    if (example->learned)
        drop_features(world->features + start * channels, (world->token_count - start) * channels,
                      (float)world->settings.feature_dropout, (uint32_t)random_bits(&random));
    return 0;
}

static int add(TrainingTask *task, const Example *example)
{
    WorldTask *world = (WorldTask *)task;
    SCOPED(record_clear) Record drawn = EMPTY_RECORD;
    const Record *sequence = example->record;
    if (!is_sequence(sequence)) {
        LayoutMix mixing = mixing_for(world, sequence);
        TRY(example_draw(&mixing, sequence, example->index, example->random, &drawn));
        sequence = &drawn;
    }
    Prompt prompt;
    TRY(prompt_read(&prompt, &world->tokenizer, sequence, &drawn.arena));
    const Array *weights =
        record_array(sequence, "sequence.weights", F32, SHAPE(prompt.count, ANY));
    NEED(weights);
    if (world->settings.decoy)
        TRY(swap_first_frame(&task->config, &prompt, example));
    int start = world->token_count;
    TRY(append_sequence(world, &prompt, weights, record_int(sequence, "sequence.isolated", 0)));
    return config_features(&task->config) ? append_features(world, &prompt, start, example) : 0;
}

static const void *take(TrainingTask *task)
{
    WorldTask *world = (WorldTask *)task;
    world->batch = (TokenBatch){world->tokens,    world->weights,  world->starts,
                                world->sequences, world->isolated, world->features};
    world->sequences = world->token_count = 0;
    return world->batch.sequences ? &world->batch : NULL;
}

static int checkpoint_activations(TrainingTask *task)
{
    learner_close(&task->learner);
    task->learner = world_learner(&task->config, ((WorldTask *)task)->kernels, true);
    return task->learner ? 0 : -1;
}

static void note_taught(TrainingTask *task, const void *tokens)
{
    const TokenBatch *batch = tokens;
    const WorldTask *world = (WorldTask *)task;
    for (int m = 0; m < MOST_MODALITIES; m++)
        if (world->named[m])
            memcpy(task->config.taught.columns[m], world->columns[m], COLUMNS_SIZE);
    for (const int32_t *start = batch->starts; start < batch->starts + batch->sequences; start++)
        taught_note(&task->config.taught, &world->model, batch->tokens + *start,
                    batch->weights + *start, start[1] - *start);
}

// Ranks can only add numbers, so each in turn offers its record's words, and the others zeros.
static int share_taught(TrainingTask *task, const Ranks *ranks)
{
    uint32_t words[sizeof(Taught) / sizeof(uint32_t)];
    double numbers[COUNT_OF(words)];
    for (int rank = 0; rank < ranks->size; rank++) {
        memcpy(words, &task->config.taught, sizeof words);
        for (size_t i = 0; i < COUNT_OF(words); i++)
            numbers[i] = rank == ranks->rank ? words[i] : 0;
        TRY(ranks_status(ranks->sum(numbers, COUNT_OF(numbers))));
        for (size_t i = 0; i < COUNT_OF(words); i++)
            words[i] = (uint32_t)numbers[i];
        Taught other;
        taught_merge(&task->config.taught, memcpy(&other, words, sizeof other));
    }
    return 0;
}

static int complete(TrainingTask *task, TensorList *list)
{
    task->config.taught.recorded = true;
    for (int i = 0; i < task->config.modality_count; i++) {
        Modality *modality = &task->config.modalities[i];
        modality->unseen = 0; // the record now states its ranges
        modality->untrained &= !taught_knows(&task->config.taught, i);
        const char *prefix = arena_printf(&list->arena, "%s.", modality->name);
        NEED(prefix);
        TRY(tensor_list_copy(list, &((WorldTask *)task)->model.tensors, prefix));
    }
    return 0;
}

static void close_task(TrainingTask *task)
{
    WorldTask *world = (WorldTask *)task;
    learner_close(&task->learner);
    tokenizer_close(&world->tokenizer);
    free(world->tokens);
    free(world->weights);
    free(world->starts);
    free(world->isolated);
    free(world->features);
    free(world);
}

static const TrainingTaskMethods METHODS = {
    keep, add, take, checkpoint_activations, complete, close_task, note_taught, share_taught};

// A sequence lists each patch once at most, and a list has no more entries than a grid.
static size_t longest_sequence(const Config *config, const WorldSettings *settings)
{
    size_t length = 0;
    for (int i = 0; i < config->modality_count; i++) {
        const Modality *modality = &config->modalities[i];
        size_t side = modality_side(config, modality);
        length += modality->times * side * side * (1 + modality->codes);
    }
    size_t context = settings->context;
    return context < length ? context : length;
}

static void set_defaults(TrainingTask *task)
{
    float narrowness = (float)TUNED_WIDTH / (float)task->config.width;
    task->cpu_batch = CPU_BATCH;
    task->gpu_batch = task->full_batch = (int)ceil((double)TUNED_TOKENS / task->length);
    task->optimizer = OPTIMIZER_MUON;
    task->muon = (Rule){0.012F, 0.02F};
    task->rules[ROLE_MATRIX] = (Rule){1.5e-3F * narrowness, 0.1F};
    task->rules[ROLE_EMBEDDING] = (Rule){1e-2F, 0};
    task->rules[ROLE_HEAD] = (Rule){1e-3F * narrowness, 0.02F};
    task->rules[ROLE_HEAD_DIGITS] = (Rule){2e-3F * narrowness, 0};
    task->rules[ROLE_VECTOR] = (Rule){3e-3F, 0};
}

// They are wanted only for their fingerprints, so they take no room on a GPU.
static int open_quantizers(WorldTask *world, const Model *source)
{
    const Config *config = &world->task.config;
    world->model = (Model){
        .path = source->path, source->tensors, *config, kernels_cpu()[0], source->flow_vectors};
    world->tokenizer.model = &world->model;
    for (int i = 0; i < config->modality_count; i++)
        NEED(tokenizer_get(&world->tokenizer, config->modalities[i].name, ANY));
    return 0;
}

static int start(WorldTask *world, const Model *source)
{
    TrainingTask *task = &world->task;
    int *frames = &world->settings.mixing.frames;
    if (*frames > task->config.frames)
        return FAIL("--frames is %d, but the model knows %d", *frames, task->config.frames);
    *frames = *frames ? *frames : task->config.frames;
    task->length = longest_sequence(&task->config, &world->settings);
    set_defaults(task);
    NEED(task->learner = world_learner(&task->config, world->kernels, false));
    return source ? open_quantizers(world, source) : 0;
}

TrainingTask *world_task(const Config *config, const Model *source, const Kernels *kernels,
                         const WorldSettings *settings)
{
    WorldTask *world = allocate_zeroed(sizeof *world);
    if (!world)
        return NULL;
    world->task = (TrainingTask){&METHODS, .config = *config, "sequences", "tokens"};
    world->settings = *settings;
    world->kernels = kernels;
    if (start(world, source) == 0)
        return &world->task;
    close_task(&world->task);
    return NULL;
}
