#include "lib/prompt/distribution.h"

#include "lib/base/statistics.h"
#include "lib/stream/registry.h"

#include <string.h>
#include <sys/param.h>

enum { CHUNK_ROWS = 64 }; // of logits on the host

typedef struct {
    Engine *engine;
    const Config *config;
    const psi_sample_params *settings;
    Record *record;
    Prompt prompt;
    const CacheNode *prefix;
} Inquiry;

// What one branch asks, and which answers of the run those are.
typedef struct {
    Token *pointers;
    int first, count;
} Questions;

bool distribution_is_asked(const psi_sample_params *settings)
{
    return settings->likeliest || settings->probabilities || settings->divergence;
}

static int queue_questions(const Inquiry *inquiry, const Group *groups, int count, Arena *arena,
                           Questions *questions)
{
    CacheNode *node = engine_branch(inquiry->engine, inquiry->prefix);
    *questions = (Questions){ARENA_NEW(arena, Token, count)};
    NEED(node && questions->pointers);
    for (int fed = 0, next = 0; next < count; next++) {
        if (!groups[next].asked)
            continue;
        TRY(groups_feed(inquiry->engine, node, groups + fed, next - fed));
        Token *pointers = questions->pointers + questions->count;
        for (fed = next; fed < count && groups[fed].asked; fed++)
            pointers[fed - next] = groups[fed].pointer;
        CacheNode *asking = engine_parallel(inquiry->engine, node, fed - next, 1);
        NEED(asking);
        int first = engine_feed(inquiry->engine, asking, pointers, fed - next, fed - next);
        TRY(first);
        questions->first = first - questions->count;
        questions->count += fed - next;
        next = fed - 1;
    }
    return 0;
}

static void *result(const Inquiry *inquiry, const char *name, Dtype dtype, int each, int branch,
                    Token pointer)
{
    return prompt_result(&inquiry->prompt, inquiry->config, inquiry->record, name, dtype, each,
                         branch, pointer);
}

// The likeliest first, and of equals the lowest code.
static void select_likeliest(const float *row, int vocabulary, int count, uint16_t *codes,
                             float *chances)
{
    for (int code = 0; code < vocabulary; code++) {
        int at = MIN(code, count);
        for (; at > 0 && row[code] > chances[at - 1]; at--) {
            if (at < count) {
                chances[at] = chances[at - 1];
                codes[at] = codes[at - 1];
            }
        }
        if (at < count) {
            chances[at] = row[code];
            codes[at] = code;
        }
    }
}

static int store_distribution(const Inquiry *inquiry, int branch, Token pointer, float *row)
{
    int vocabulary = inquiry->config->vocabulary, most = inquiry->settings->likeliest;
    softmax(row, vocabulary);
    if (!isfinite(*row))
        return FAIL("the model's answer is not finite; its file may be damaged");
    float *chances =
        result(inquiry, "probabilities", F32, most ? most : vocabulary, branch, pointer);
    NEED(chances);
    if (!most) {
        memcpy(chances, row, vocabulary * sizeof *row);
        return 0;
    }
    uint16_t *codes = result(inquiry, "likeliest", U16, most, branch, pointer);
    NEED(codes);
    select_likeliest(row, vocabulary, most, codes, chances);
    return 0;
}

static int store_distributions(const Inquiry *inquiry, int branch, Questions questions)
{
    size_t vocabulary = inquiry->config->vocabulary;
    SCRATCH(arena);
    float *logits = ARENA_NEW(&arena, float, CHUNK_ROWS *vocabulary);
    NEED(logits);
    for (int i = 0; i < questions.count; i++) {
        if (i % CHUNK_ROWS == 0)
            TRY(engine_logits(inquiry->engine, questions.first + i,
                              MIN(CHUNK_ROWS, questions.count - i), logits));
        TRY(store_distribution(inquiry, branch, questions.pointers[i],
                               logits + i % CHUNK_ROWS * vocabulary));
    }
    return 0;
}

// The prompt's answer for that pointer, or -1. The search starts where the last one ended.
static int find_answer(Questions plain, Token pointer, int *at)
{
    for (int tried = 0; tried < plain.count; tried++, *at = (*at + 1) % plain.count)
        if (!memcmp(&plain.pointers[*at], &pointer, sizeof pointer))
            return plain.first + *at;
    return -1;
}

// A patch that only one of the two asks for keeps a divergence of 0.
static int store_divergences(const Inquiry *inquiry, int branch, Questions plain, Questions own)
{
    SCRATCH(arena);
    int32_t *p = ARENA_NEW(&arena, int32_t, own.count), *q = ARENA_NEW(&arena, int32_t, own.count);
    float *nats = ARENA_NEW(&arena, float, own.count);
    NEED(p && q && nats);
    for (int i = 0, at = 0; i < own.count; i++) {
        q[i] = own.first + i;
        p[i] = find_answer(plain, own.pointers[i], &at);
        p[i] = p[i] < 0 ? q[i] : p[i];
    }
    TRY(engine_kl_divergence(inquiry->engine, p, q, own.count, nats));
    for (int i = 0; i < own.count; i++) {
        float *divergence = result(inquiry, "divergence", F32, 0, branch, own.pointers[i]);
        NEED(divergence);
        *divergence = p[i] == q[i] ? 0 : nats[i];
    }
    return 0;
}

static int run_batch(const Inquiry *inquiry, int first, int count)
{
    const Prompt *prompt = &inquiry->prompt;
    const psi_sample_params *settings = inquiry->settings;
    SCRATCH(arena);
    Group *groups = ARENA_NEW(&arena, Group, prompt->count + prompt->own_count);
    Questions plain = {0}, *own = ARENA_NEW(&arena, Questions, count);
    NEED(groups && own);
    if (settings->divergence)
        TRY(queue_questions(inquiry, prompt->groups + prompt->shared,
                            prompt->count - prompt->shared, &arena, &plain));
    for (int i = 0; i < count; i++) {
        TRY(queue_questions(inquiry, groups, prompt_branch(prompt, first + i, groups), &arena,
                            &own[i]));
        if (!own[i].count)
            return FAIL(
                "the prompt asks for nothing; in psi-seq's layout, rgb1:0 asks for frame 1");
    }
    TRY(engine_run(inquiry->engine));
    for (int i = 0; i < count; i++) {
        if (settings->likeliest || settings->probabilities)
            TRY(store_distributions(inquiry, first + i, own[i]));
        if (settings->divergence)
            TRY(store_divergences(inquiry, first + i, plain, own[i]));
    }
    return 0;
}

int distribution_record(Engine *engine, Tokenizer *tokenizer, const psi_sample_params *settings,
                        Record *record)
{
    SCRATCH(arena);
    Inquiry inquiry = {engine, &tokenizer->model->config, settings, record};
    Prompt *prompt = &inquiry.prompt;
    TRY(prompt_open(prompt, tokenizer, record, &arena));
    if (prompt->list >= 0)
        return FAIL("a list is drawn entry by entry, and has no distribution for each patch");
    if (settings->divergence && !prompt->own && !prompt->variants)
        return FAIL("a divergence needs pokes, candidate actions, or psi-seq --variants");
    record_drop_derived(record, "sampled");
    CacheNode *prefix = engine_root(engine, prompt->features);
    NEED(inquiry.prefix = prefix);
    TRY(groups_feed(engine, prefix, prompt->groups, prompt->shared));
    TRY(engine_run(engine));
    int tokens = 0;
    for (int i = prompt->shared; i < prompt->count; i++)
        tokens += prompt->groups[i].asked ? 1 : 1 + prompt->groups[i].count;
    size_t mark = engine_mark(engine);
    for (int done = 0, total = prompt->points * prompt->pokes, count = 0; done < total;
         done += count) {
        count = MIN(engine_room(engine, tokens), total - done);
        TRY(run_batch(&inquiry, done, count));
        engine_rewind(engine, mark);
    }
    return 0;
}
