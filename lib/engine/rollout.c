#include "lib/engine/rollout.h"

#include <stdlib.h>

// Where a rollout stands. Each step samples the groups `next` to `next + step - 1`.
typedef struct {
    Rollout *rollout;
    CacheNode *node;
    CacheNode *fan;             // when the step has several groups
    int fed_groups, fed_tokens; // whole groups in the node, then tokens of the next
    int next, step;
    int run_start;
    int revealed;
} RolloutState;

static bool same_run(const Group *a, const Group *b)
{
    return a->asked && b->asked && a->pointer.modality == b->pointer.modality &&
           a->pointer.time == b->pointer.time;
}

// Moves to the next step, which has no groups when nothing more is asked.
static void choose_step(RolloutState *state, Sampler sampler)
{
    const Group *groups = state->rollout->groups;
    int count = state->rollout->count;
    int next = state->next + state->step;
    while (next < count && !groups[next].asked)
        next++;
    if (next < count && !(next && same_run(&groups[next - 1], &groups[next])))
        state->run_start = next;
    int most = next - state->run_start < sampler.sequential ? 1
               : sampler.parallel                           ? sampler.parallel
                                                            : count;
    int step = 0;
    while (step < most && next + step < count && same_run(&groups[next], &groups[next + step]))
        step++;
    state->next = next;
    state->step = step;
}

// Queues the groups' tokens but for the first `skipped`, many to a call, since a GPU waits on this.
static int feed_from(Engine *engine, CacheNode *node, const Group *groups, int count, int skipped)
{
    enum { FEED_GROUPS = 32 };
    Token tokens[FEED_GROUPS * (1 + MOST_CODES)];
    for (int first = 0; first < count; first += FEED_GROUPS, skipped = 0) {
        Token *end = tokens;
        for (int i = first; i < count && i < first + FEED_GROUPS; i++)
            end = token_group(end, groups[i].pointer, groups[i].codes, groups[i].count);
        TRY(engine_feed(engine, node, tokens + skipped, (int)(end - tokens) - skipped, 0));
    }
    return 0;
}

int groups_feed(Engine *engine, CacheNode *node, const Group *groups, int count)
{
    return feed_from(engine, node, groups, count, 0);
}

// Queues all that precedes the step. Waiting until now lets a group's last code share a pass with
// the next pointer, and spares the tokens that nothing follows.
static int feed_preceding(Engine *engine, RolloutState *state)
{
    int count = state->next - state->fed_groups;
    TRY(feed_from(engine, state->node, state->rollout->groups + state->fed_groups, count,
                  state->fed_tokens));
    state->fed_groups = state->next;
    state->fed_tokens = count ? 0 : state->fed_tokens;
    return 0;
}

static float uniform_for(Random random, Token pointer, int slot)
{
    const int16_t place[] = {pointer.modality, pointer.time, pointer.y, pointer.x, slot};
    random.state = hash_bytes(random.state, place, sizeof place);
    return random_uniform(&random);
}

// Room for what all rollouts ask in one pass.
typedef struct {
    Group **groups;
    Token *tokens;
    float *uniforms;
    Summary *summaries;
    int count;
} StepQueries;

// Asks each group of the step for its code `slot`.
static int ask_step(Engine *engine, RolloutState *state, int slot, StepQueries *queries)
{
    Group *groups = state->rollout->groups + state->next;
    if (!state->step || slot >= groups->count)
        return 0;
    Token *tokens = queries->tokens + queries->count;
    for (int i = 0; i < state->step; i++, queries->count++) {
        groups[i].pointer.sampled = true;
        tokens[i] = groups[i].pointer;
        tokens[i].slot = slot;
        tokens[i].code = slot ? groups[i].codes[slot - 1] : 0;
        queries->groups[queries->count] = &groups[i];
        queries->uniforms[queries->count] = uniform_for(state->rollout->random, tokens[i], slot);
    }
    if (state->step > 1 && slot == 0)
        NEED(state->fan = engine_parallel(engine, state->node, state->step, groups->count));
    state->fed_tokens += state->step == 1;
    return engine_feed(engine, state->step > 1 ? state->fan : state->node, tokens, state->step,
                       state->step);
}

// Returns how many codes it drew.
static int sample_slot(Engine *engine, RolloutState *states, int count, int slot, Sampling sampling,
                       StepQueries *queries)
{
    queries->count = 0;
    for (int i = 0; i < count; i++)
        TRY(ask_step(engine, &states[i], slot, queries));
    if (!queries->count)
        return 0;
    TRY(engine_run(engine));
    TRY(engine_summarise(engine, 0, queries->count, sampling, queries->uniforms,
                         queries->summaries));
    for (int i = 0; i < queries->count; i++) {
        Group *group = queries->groups[i];
        group->codes[slot] = queries->summaries[i].code;
        if (slot == 0)
            group->summary = queries->summaries[i];
        else
            group->summary.log_probability += queries->summaries[i].log_probability;
    }
    return queries->count;
}

static int by_falling_entropy(const void *a, const void *b)
{
    const Group *first = a;
    const Group *second = b;
    float gap = second->summary.entropy - first->summary.entropy;
    int across = first->pointer.x - second->pointer.x;
    return gap != 0 ? (gap > 0) - (gap < 0)
           : across ? across
                    : first->pointer.y - second->pointer.y;
}

// Sorts the step's groups by how uncertain the model is of each, the most uncertain first.
static int sort_by_entropy(Engine *engine, RolloutState *state, StepQueries *queries)
{
    Group *groups = state->rollout->groups + state->next;
    for (int i = 0; i < state->step; i++)
        queries->tokens[i] = groups[i].pointer;
    size_t mark = engine_mark(engine);
    TRY(feed_preceding(engine, state));
    TRY(engine_ask(engine, state->node, queries->tokens, state->step));
    TRY(engine_run(engine));
    TRY(engine_summarise(engine, 0, state->step, (Sampling){.top_p = 1}, NULL, queries->summaries));
    engine_rewind(engine, mark);
    for (int i = 0; i < state->step; i++)
        groups[i].summary = queries->summaries[i];
    qsort(groups, state->step, sizeof *groups, by_falling_entropy);
    return 0;
}

static void swap_groups(Group *a, Group *b)
{
    Group kept = *a;
    *a = *b;
    *b = kept;
}

// Gives the most uncertain revealable group of the next run. Returns 0 if there is none.
static int reveal_one(Engine *engine, RolloutState *state, StepQueries *queries)
{
    choose_step(state, (Sampler){0});
    Group *groups = state->rollout->groups + state->next;
    bool any = false;
    for (int i = 0; i < state->step; i++)
        any |= groups[i].revealable;
    if (any) {
        TRY(sort_by_entropy(engine, state, queries));
        Group *chosen = groups;
        while (!chosen->revealable)
            chosen++;
        chosen->asked = false;
        chosen->summary = (Summary){0};
        swap_groups(groups, chosen);
    }
    state->step = 0;
    return any;
}

static int choose_by_entropy(Engine *engine, RolloutState *state, float certain,
                             StepQueries *queries)
{
    choose_step(state, (Sampler){0});
    if (!state->step)
        return 0;
    TRY(sort_by_entropy(engine, state, queries));
    Group *groups = state->rollout->groups + state->next;
    int count = state->step;
    int sure = 0;
    while (sure < count && groups[count - 1 - sure].summary.entropy < certain)
        sure++;
    for (int i = 0; sure && i < count / 2; i++)
        swap_groups(&groups[i], &groups[count - 1 - i]);
    state->step = sure ? sure : 1;
    return 0;
}

static int plan_step(Engine *engine, RolloutState *state, Sampler sampler, StepQueries *queries)
{
    for (int given = 1; given && state->revealed < sampler.reveal; state->revealed += given)
        TRY(given = reveal_one(engine, state, queries));
    if (sampler.certain > 0)
        return choose_by_entropy(engine, state, sampler.certain, queries);
    choose_step(state, sampler);
    return 0;
}

// Returns 0 when every rollout is complete.
static int sample_step(Engine *engine, RolloutState *states, int count, Sampler sampler,
                       StepQueries *queries)
{
    for (int i = 0; i < count; i++)
        TRY(plan_step(engine, &states[i], sampler, queries));
    size_t mark = engine_mark(engine);
    for (int i = 0; i < count; i++)
        if (states[i].step)
            TRY(feed_preceding(engine, &states[i]));
    int slot = 0;
    int drawn = 0;
    while ((drawn = sample_slot(engine, states, count, slot, sampler.sampling, queries)) > 0)
        slot++;
    TRY(drawn);
    if (slot)
        engine_rewind(engine, mark);
    return slot;
}

int rollout_room(const Engine *engine, const Rollout *rollout, Sampler sampler)
{
    RolloutState state = {.rollout = (Rollout *)rollout};
    if (sampler.certain > 0)
        sampler = (Sampler){.sequential = rollout->count};
    int before = 0;
    int most = 0;
    for (choose_step(&state, sampler); state.step; choose_step(&state, sampler)) {
        for (; state.fed_groups < state.next; state.fed_groups++)
            before += 1 + rollout->groups[state.fed_groups].count;
        int tokens = before + state.step * rollout->groups[state.next].count;
        most = tokens > most ? tokens : most;
    }
    return (sampler.sequential ? engine_room_in_steps : engine_room)(engine, most);
}

int rollouts_complete(Engine *engine, const CacheNode *prefix, Rollout *rollouts, int count,
                      Sampler sampler)
{
    SCRATCH(arena);
    RolloutState *states = ARENA_NEW(&arena, RolloutState, count);
    NEED(states);
    size_t groups = 0;
    for (int i = 0; i < count; i++) {
        states[i].rollout = &rollouts[i];
        NEED(states[i].node = engine_branch(engine, prefix));
        groups += rollouts[i].count;
    }
    StepQueries queries = {arena_alloc(&arena, groups, sizeof(void *)),
                           ARENA_NEW(&arena, Token, groups), ARENA_NEW(&arena, float, groups),
                           ARENA_NEW(&arena, Summary, groups)};
    NEED(queries.groups && queries.tokens && queries.uniforms && queries.summaries);
    int status = 1;
    while (status > 0)
        status = sample_step(engine, states, count, sampler, &queries);
    return status;
}
