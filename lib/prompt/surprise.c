#include "lib/prompt/surprise.h"

#include "lib/model/taught.h"
#include "lib/stream/registry.h"

#include <string.h>

// Runs what is queued, whose answer for code c of group g is g * group_step + c * code_step.
static int sum_codes(Engine *engine, const Group *groups, int count, int group_step, int code_step,
                     float *nats)
{
    int answers = count * groups->count;
    SCRATCH(arena);
    int32_t *codes = ARENA_NEW(&arena, int32_t, answers);
    float *each = ARENA_NEW(&arena, float, answers);
    NEED(codes && each);
    for (int g = 0; g < count; g++)
        for (int c = 0; c < groups->count; c++)
            codes[g * group_step + c * code_step] = groups[g].codes[c];
    TRY(engine_run(engine));
    TRY(engine_surprise(engine, 0, answers, codes, each));
    memset(nats, 0, count * sizeof *nats);
    for (int g = 0; g < count; g++)
        for (int c = 0; c < groups->count; c++)
            nats[g] += each[g * group_step + c * code_step];
    return 0;
}

// Each group sees only `parent`.
static int surprise_isolated(Engine *engine, const CacheNode *parent, const Group *groups,
                             int count, float *nats)
{
    SCRATCH(arena);
    size_t mark = engine_mark(engine);
    Token *tokens = ARENA_NEW(&arena, Token, count);
    CacheNode *fan = engine_fan(engine, parent, count, groups->count);
    NEED(tokens && fan);
    for (int c = 0; c < groups->count; c++) {
        for (int g = 0; g < count; g++)
            tokens[g] = c ? token_after(tokens[g], groups[g].codes[c - 1]) : groups[g].pointer;
        TRY(engine_feed(engine, fan, tokens, count, count));
    }
    TRY(sum_codes(engine, groups, count, 1, count, nats));
    engine_rewind(engine, mark);
    return 0;
}

// Feeds the groups, each of which sees those before it.
static int surprise_in_turn(Engine *engine, CacheNode *node, const Group *groups, int count,
                            float *nats)
{
    for (const Group *group = groups; group < groups + count; group++) {
        Token tokens[1 + MOST_CODES];
        token_group(tokens, group->pointer, group->codes, group->count);
        TRY(engine_feed(engine, node, tokens, group->count, group->count));
        TRY(engine_feed(engine, node, tokens + group->count, 1, 0));
    }
    return sum_codes(engine, groups, count, groups->count, 1, nats);
}

typedef struct {
    Engine *engine;
    const Config *config;
    Record *record;
    Prompt prompt;
    bool isolated;
    int scored; // terms so far
} Scoring;

static bool is_predicted(const Config *config, Token pointer, const TermSet *before)
{
    ModalityKind kind = config->modalities[pointer.modality].kind;
    return (kind == KIND_GRID || kind == KIND_VECTOR) &&
           (config->taught.waived || taught_check_question(config, pointer, before) == 0);
}

static int score_term(Scoring *scoring, int branch, CacheNode *node, const Group *groups, int count)
{
    SCRATCH(arena);
    float *nats = ARENA_NEW(&arena, float, count);
    NEED(nats);
    TRY(scoring->isolated ? surprise_isolated(scoring->engine, node, groups, count, nats)
                          : surprise_in_turn(scoring->engine, node, groups, count, nats));
    for (int i = 0; i < count; i++) {
        const Prompt *prompt = &scoring->prompt;
        Token at = groups[i].pointer;
        float *surprise =
            prompt_result(prompt, scoring->config, scoring->record, "surprise", F32, 0, branch, at);
        uint8_t *given =
            prompt_result(prompt, scoring->config, scoring->record, "given", U8, 0, branch, at);
        NEED(surprise && given);
        *surprise = nats[i];
        *given = true;
    }
    scoring->scored++;
    return 0;
}

// How many groups from the first are given, and of its term.
static int given_run(const Group *groups, int count)
{
    int run = 0;
    while (run < count && !groups[run].asked && groups[run].pointer.time == groups->pointer.time &&
           groups[run].pointer.modality == groups->pointer.modality)
        run++;
    return run;
}

static int score_branch(Scoring *scoring, int branch, Group *groups)
{
    int count = prompt_branch(&scoring->prompt, branch, groups);
    CacheNode *node = engine_root(scoring->engine, scoring->prompt.features);
    NEED(node);
    TermSet before = {0};
    for (int first = 0, run = 0; first < count; first += run ? run : 1) {
        if (!(run = given_run(groups + first, count - first)))
            continue;
        term_set_add(&before, groups[first].pointer);
        bool scored = is_predicted(scoring->config, groups[first].pointer, &before);
        if (scored)
            TRY(score_term(scoring, branch, node, groups + first, run));
        if (!scored || scoring->isolated)
            TRY(groups_feed(scoring->engine, node, groups + first, run));
    }
    return 0;
}

int surprise_record(Engine *engine, Tokenizer *tokenizer, const psi_sample_params *settings,
                    Record *record)
{
    SCRATCH(arena);
    Scoring scoring = {engine, &tokenizer->model->config, record,
                       .isolated = settings->sampling.sequential == 0};
    Prompt *prompt = &scoring.prompt;
    TRY(prompt_open(prompt, tokenizer, record, &arena));
    prompt->shared = 0; // each branch is scored whole
    Group *groups = ARENA_NEW(&arena, Group, prompt->count + prompt->own_count);
    NEED(groups);
    record_drop_derived(record, "sampled");
    size_t mark = engine_mark(engine);
    for (int branch = 0; branch < prompt->points * prompt->pokes; branch++) {
        TRY(score_branch(&scoring, branch, groups));
        engine_rewind(engine, mark);
    }
    return scoring.scored ? 0
                          : FAIL("the prompt gives nothing that the model has learned to predict");
}
