#include "lib/loop/world_course.h"

#include "lib/prompt/prompt.h"
#include "lib/prompt/source.h"
#include "lib/train/world.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// The rates are those that trained the starter, whose steps had about this many tokens.
enum { TUNED_WIDTH = 384, TUNED_TOKENS = 73728, CPU_BATCH = 2 };

typedef struct {
    Course course;
    WorldSettings settings;
    const Kernels *kernels;
    Model model; // the source's quantizers under the course's configuration; it owns nothing
    Tokenizer tokenizer;

    Token *tokens;
    float *weights;
    int32_t *starts;
    size_t token_capacity, weight_capacity, start_capacity;
    int sequences, token_count;
    TokenBatch batch;
} WorldCourse;

Config world_shape(const Config *source, int preset, int frames)
{
    Config config = *source;
    if (preset >= 0) {
        Config shape = preset_config(preset);
        config.width = shape.width;
        config.layers = shape.layers;
        config.head_size = shape.head_size;
        config.hidden = shape.hidden;
        memcpy(config.turn_rate, shape.turn_rate, sizeof shape.turn_rate);
        memcpy(config.turn_axis, shape.turn_axis, sizeof shape.turn_axis);
    }
    for (int i = 0; frames && i < config.modality_count; i++) {
        int times = config.modalities[i].times + frames - source->frames;
        config.modalities[i].times =
            times > 1 && config.modalities[i].kind != KIND_LIST ? times : 1;
    }
    config.frames = frames ? frames : config.frames;
    return config;
}

static bool is_lesson(const Record *record)
{
    return record_find(record, "sequence.weights");
}

// psi-train's own layout comes first, then the one that psi-seq was given.
static Syllabus syllabus_for(const WorldCourse *world, const Record *record)
{
    Syllabus syllabus = world->settings.syllabus;
    if (!syllabus.mix)
        syllabus.mix = record_text(record, "sequence.layout", NULL);
    return syllabus;
}

static int keep_codes(const WorldCourse *world, const Record *record, Record *kept)
{
    static const char *const FAMILIES[] = {"source", "start", "last", "pokes", "sequence.layout"};
    for (size_t i = 0; i < COUNT_OF(FAMILIES); i++)
        TRY(record_copy_family(kept, record, FAMILIES[i]));
    for (int i = 0; i < world->course.config.modality_count; i++) {
        const char *name = world->course.config.modalities[i].name;
        FieldName codes = field_name("codes", name, -1);
        TRY(fingerprint_check(record, &world->tokenizer.quantizers[i],
                              record_find(record, codes.text)));
        TRY(record_copy_family(kept, record, codes.text));
        TRY(record_copy_family(kept, record, field_name("known", name, -1).text));
    }
    Syllabus syllabus = syllabus_for(world, kept);
    return lesson_windows(&syllabus, kept);
}

static int keep(void *course, const Record *record, Record *kept)
{
    const WorldCourse *world = course;
    TRY(record_copy_family(kept, record, "key"));
    TRY(record_copy_family(kept, record, "quantizers"));
    if (!is_lesson(record))
        return keep_codes(world, record, kept);
    if (world->settings.syllabus.mix || world->settings.decoy)
        return FAIL("it is a finished sequence; --layout and --decoy need psi-tokenize's codes");
    return record_copy_family(kept, record, "sequence") < 0 ? -1 : 1;
}

static const char *origin_of(const Record *record)
{
    return record_text(record, "source", record_key(record));
}

// A frame of a clip from another file.
static int find_decoy(Source *decoy, const Example *example)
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
    Source decoy;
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

static int append_group(WorldCourse *world, const Group *group, const float *weights)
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

static int append_sequence(WorldCourse *world, const Prompt *prompt, const Array *weights)
{
    TRY(list_reserve(&world->starts, &world->start_capacity, world->sequences + 2,
                     sizeof *world->starts));
    int start = world->starts[world->sequences] = world->token_count;
    for (int i = 0; i < prompt->count; i++) {
        const Group *group = &prompt->groups[i];
        if (group->asked || group->count > weights->shape[1])
            return FAIL("a patch of a training sequence lacks its codes or their weights");
        if ((size_t)world->token_count - start + 1 + group->count > world->course.length)
            break;
        TRY(append_group(world, group,
                         (const float *)weights->data + (size_t)i * weights->shape[1]));
    }
    if (world->token_count > start)
        world->starts[++world->sequences] = world->token_count;
    return 0;
}

static int add(Course *course, const Example *example)
{
    WorldCourse *world = (WorldCourse *)course;
    SCOPED(record_clear) Record drawn = EMPTY_RECORD;
    const Record *lesson = example->record;
    if (!is_lesson(lesson)) {
        Syllabus syllabus = syllabus_for(world, lesson);
        TRY(lesson_draw(&syllabus, lesson, example->index, example->random, &drawn));
        lesson = &drawn;
    }
    Prompt prompt;
    TRY(prompt_read(&prompt, &world->tokenizer, lesson, &drawn.arena));
    const Array *weights = record_array(lesson, "sequence.weights", F32, SHAPE(prompt.count, ANY));
    NEED(weights);
    if (world->settings.decoy)
        TRY(swap_first_frame(&course->config, &prompt, example));
    return append_sequence(world, &prompt, weights);
}

static const void *take(Course *course)
{
    WorldCourse *world = (WorldCourse *)course;
    world->batch = (TokenBatch){world->tokens, world->weights, world->starts, world->sequences};
    world->sequences = world->token_count = 0;
    return world->batch.sequences ? &world->batch : NULL;
}

static int economise(Course *course)
{
    learner_close(&course->learner);
    course->learner = world_learner(&course->config, ((WorldCourse *)course)->kernels, true);
    return course->learner ? 0 : -1;
}

// Embeddings have no weight decay, so they stay exactly as they were added until some rank has
// learned from their tokens.
static int check_untrained(WorldCourse *world, Modality *modality)
{
    const Parameters *parameters = &world->course.learner->parameters;
    SCRATCH(arena);
    const char *name = arena_printf(&arena, "embed.%s.slot", modality->name);
    NEED(name);
    int index = 0;
    while (strcmp(parameters->tensors[index].name, name) != 0)
        index++;
    const Parameter *slots = &parameters->tensors[index];
    size_t bytes = slots->count * sizeof(float);
    void *now = arena_alloc(&arena, bytes, 1);
    NEED(now);
    TRY(device_read(parameters->device, now, parameter_values(parameters, index), bytes));
    const void *added =
        tensors_floats(&world->model.tensors, slots->rows, slots->columns, "%s", name);
    modality->untrained = added && !memcmp(now, added, bytes);
    return 0;
}

static int complete(Course *course, TensorList *list)
{
    for (int i = 0; i < course->config.modality_count; i++) {
        course->config.modalities[i].unseen = 0; // this run may have shown it anything
        if (course->config.modalities[i].untrained)
            TRY(check_untrained((WorldCourse *)course, &course->config.modalities[i]));
        const char *prefix = arena_printf(&list->arena, "%s.", course->config.modalities[i].name);
        NEED(prefix);
        TRY(tensor_list_copy(list, &((WorldCourse *)course)->model.tensors, prefix));
    }
    return 0;
}

static void close_course(Course *course)
{
    WorldCourse *world = (WorldCourse *)course;
    learner_close(&course->learner);
    tokenizer_close(&world->tokenizer);
    free(world->tokens);
    free(world->weights);
    free(world->starts);
    free(world);
}

static const CourseMethods METHODS = {keep, add, take, economise, complete, close_course};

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

static void set_defaults(Course *course)
{
    float narrowness = (float)TUNED_WIDTH / (float)course->config.width;
    course->cpu_batch = CPU_BATCH;
    course->gpu_batch = course->full_batch = (int)ceil((double)TUNED_TOKENS / course->length);
    course->optimizer = OPTIMIZER_MUON;
    course->muon = (Rule){0.012F, 0.02F};
    course->rules[ROLE_MATRIX] = (Rule){1.5e-3F * narrowness, 0.1F};
    course->rules[ROLE_EMBEDDING] = (Rule){1e-2F, 0};
    course->rules[ROLE_HEAD] = (Rule){1e-3F * narrowness, 0.02F};
    course->rules[ROLE_HEAD_DIGITS] = (Rule){2e-3F * narrowness, 0};
    course->rules[ROLE_VECTOR] = (Rule){3e-3F, 0};
}

// They are wanted only for their fingerprints, so they take no room on a GPU.
static int open_quantizers(WorldCourse *world, const Model *source)
{
    const Config *config = &world->course.config;
    world->model = (Model){.path = source->path, source->tensors, *config, kernels_cpu()[0]};
    world->tokenizer.model = &world->model;
    for (int i = 0; i < config->modality_count; i++)
        NEED(tokenizer_get(&world->tokenizer, config->modalities[i].name, ANY));
    return 0;
}

static int start(WorldCourse *world, const Model *source)
{
    Course *course = &world->course;
    int *frames = &world->settings.syllabus.frames;
    if (*frames > course->config.frames)
        return FAIL("--frames is %d, but the model knows %d", *frames, course->config.frames);
    *frames = *frames ? *frames : course->config.frames;
    course->length = longest_sequence(&course->config, &world->settings);
    set_defaults(course);
    NEED(course->learner = world_learner(&course->config, world->kernels, false));
    return source ? open_quantizers(world, source) : 0;
}

Course *world_course(const Config *config, const Model *source, const Kernels *kernels,
                     const WorldSettings *settings)
{
    WorldCourse *world = calloc(1, sizeof *world);
    if (!world) {
        error_set("out of memory");
        return NULL;
    }
    world->course = (Course){&METHODS, .config = *config, "sequences", "tokens"};
    world->settings = *settings;
    world->kernels = kernels;
    if (start(world, source) == 0)
        return &world->course;
    close_course(&world->course);
    return NULL;
}
