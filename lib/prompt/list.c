#include "lib/prompt/list.h"

#include "lib/token/fields.h"
#include "lib/token/mask_list.h"

#include <string.h>

// A model that never draws the end code is stopped after entries for this many whole pictures.
enum { LONGEST_LIST = 4 };

// One rollout's list on its way.
typedef struct {
    SampledList *result;
    CacheNode *node;
    Random random;
    int list_group; // the group that asks for the list
    FloodFill fill;
    ListEntry *entries; // [most]; the last of `count` is being drawn
    int count;
    int known, fed; // its codes, and its tokens
    bool ended;
} ListState;

typedef struct {
    Arena arena;
    Engine *engine;
    const Config *config;
    int modality, most;
    ListState *lists;
    int count;
} ListJob;

static void job_free(ListJob *job)
{
    arena_free(&job->arena);
}

static ListEntry *current(const ListState *list)
{
    return &list->entries[list->count - 1];
}

// Queues the tokens of the current entry that are known and not yet fed.
static int feed(const ListJob *job, ListState *list, int answers)
{
    const ListEntry *entry = current(list);
    Token tokens[1 + LIST_CODES];
    token_group(tokens, (Token){job->modality, 0, entry->x, entry->y}, entry->codes, LIST_CODES);
    int first = list->fed;
    list->fed = 1 + list->known;
    return engine_feed(job->engine, list->node, tokens + first, list->fed - first, answers);
}

static void begin_entry(ListState *list)
{
    list->count++;
    list->known = flood_fill_next(&list->fill, current(list));
    list->fed = 0;
}

// Queues what the next draw follows, and returns whether there is one.
static int ask(const ListJob *job, ListState *list)
{
    if (!list->ended && list->known == LIST_CODES) {
        TRY(feed(job, list, 0));
        flood_fill_take(&list->fill, *current(list));
        list->ended = entry_marker(*current(list)) == MARKER_END || list->count == job->most;
        if (!list->ended)
            begin_entry(list);
    }
    if (!list->ended)
        TRY(feed(job, list, 1));
    return !list->ended;
}

// The object at a point ends where the model would go on to another.
static void answer(ListState *list, Summary summary)
{
    ListEntry *entry = current(list);
    list->result->log_probability += summary.log_probability;
    if (list->known++) {
        entry->codes[1] = summary.code % LIST_VOCABULARY;
        return;
    }
    ListMarker marker = marker_drawn(summary.code);
    *entry =
        marker_entry(marker == MARKER_OBJECT && list->result->seed ? MARKER_END : marker, 0, 0);
    if (entry_marker(*entry) == MARKER_END)
        list->known = LIST_CODES;
}

static int draw_lists(ListJob *job, Sampling sampling)
{
    float *uniforms = ARENA_NEW(&job->arena, float, job->count);
    Summary *summaries = ARENA_NEW(&job->arena, Summary, job->count);
    NEED(uniforms && summaries);
    for (;;) {
        int asked = 0;
        for (ListState *list = job->lists; list < job->lists + job->count; list++) {
            int going = ask(job, list);
            TRY(going);
            if (going)
                uniforms[asked++] = random_uniform(&list->random);
        }
        if (!asked)
            return 0;
        TRY(engine_run(job->engine));
        TRY(engine_summarise(job->engine, 0, asked, sampling, uniforms, summaries));
        for (int i = 0, next = 0; i < job->count; i++)
            if (!job->lists[i].ended)
                answer(&job->lists[i], summaries[next++]);
    }
}

static int start_list(ListJob *job, ListState *list, const CacheNode *prefix,
                      const Rollout *rollout)
{
    list->random = random_for(rollout->random.state, "list");
    list->fill.grid = job->config->grid;
    NEED(list->entries = ARENA_NEW(&job->arena, ListEntry, job->most));
    NEED(list->node = engine_branch(job->engine, prefix));
    begin_entry(list);
    const int32_t *seed = list->result->seed;
    if (seed) {
        *current(list) = marker_entry(MARKER_OBJECT, seed[0], seed[1]);
        list->known = LIST_CODES;
    }
    return groups_feed(job->engine, list->node, rollout->groups, list->list_group);
}

static int gather_masks(const ListJob *job, const ListState *list, Arena *arena)
{
    SampledList *result = list->result;
    size_t patches = config_patches(job->config);
    result->objects = list->fill.objects;
    NEED(result->masks = ARENA_NEW(arena, uint16_t, result->objects * patches));
    FloodFill fill = {job->config->grid};
    for (const ListEntry *entry = list->entries; entry < list->entries + list->count; entry++) {
        flood_fill_take(&fill, *entry);
        if (entry_marker(*entry) == NO_MARKER)
            result->masks[(fill.objects - 1) * patches + (size_t)entry->y * fill.grid + entry->x] =
                entry->codes[1];
    }
    return 0;
}

// Samples what is asked for before the list.
static int complete_before(ListJob *job, const CacheNode *prefix, const Rollout *rollouts,
                           Sampler sampler)
{
    Rollout *before = ARENA_NEW(&job->arena, Rollout, job->count);
    NEED(before);
    for (int i = 0; i < job->count; i++) {
        const Group *list_group = rollouts[i].groups;
        while (!list_group->asked || list_group->pointer.modality != job->modality)
            list_group++;
        before[i] = rollouts[i];
        before[i].count = job->lists[i].list_group = (int)(list_group - rollouts[i].groups);
    }
    size_t mark = engine_mark(job->engine);
    TRY(rollouts_complete(job->engine, prefix, before, job->count, sampler));
    engine_rewind(job->engine, mark);
    return 0;
}

// Samples what is asked for after it. Each list is the prefix of its own rest.
static int complete_after(const ListJob *job, const Rollout *rollouts, Sampler sampler)
{
    for (int i = 0; i < job->count; i++) {
        int first = job->lists[i].list_group + 1;
        Rollout rest = {rollouts[i].groups + first, rollouts[i].count - first, rollouts[i].random};
        if (!rest.count)
            continue;
        TRY(engine_run(job->engine));
        size_t mark = engine_mark(job->engine);
        TRY(rollouts_complete(job->engine, job->lists[i].node, &rest, 1, sampler));
        engine_rewind(job->engine, mark);
    }
    return 0;
}

int lists_complete(Engine *engine, const Config *config, int modality, const CacheNode *prefix,
                   Rollout *rollouts, SampledList *results, int count, Sampler sampler,
                   Arena *arena)
{
    SCOPED(job_free)
    ListJob job = {{0},           engine, config, modality, LONGEST_LIST * config_patches(config),
                   .count = count};
    NEED(job.lists = ARENA_NEW(&job.arena, ListState, count));
    TRY(complete_before(&job, prefix, rollouts, sampler));
    for (int i = 0; i < count; i++) {
        job.lists[i].result = &results[i];
        TRY(start_list(&job, &job.lists[i], prefix, &rollouts[i]));
    }
    TRY(draw_lists(&job, sampler.sampling));
    for (int i = 0; i < count; i++)
        TRY(gather_masks(&job, &job.lists[i], arena));
    return complete_after(&job, rollouts, sampler);
}

int lists_store(Record *record, const Config *config, int modality, const SampledList *results,
                const int shape[3])
{
    const char *name = config->modalities[modality].name;
    size_t count = (size_t)shape[0] * shape[1] * shape[2], patches = config_patches(config);
    int most = 1;
    for (size_t i = 0; i < count; i++)
        most = results[i].objects > most ? results[i].objects : most;
    uint16_t *masks =
        record_add_array(record, field_name("sampled", name, 0).text, U16,
                         SHAPE(shape[0], shape[1], shape[2], most, config->grid, config->grid));
    float *logs = record_add_array(record, field_name("logprob", name, 0).text, F32, 3, shape);
    NEED(masks && logs);
    for (size_t i = 0; i < count; i++) {
        memcpy(masks + i * most * patches, results[i].masks,
               results[i].objects * patches * sizeof *masks);
        logs[i] = results[i].log_probability;
    }
    return 0;
}
