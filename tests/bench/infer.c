// psi's side of the inference benchmark. `infer TASK DEVICE [COUNT]` reads tokens, as int16 rows of
// modality, slot, x, y, time and code, from standard input, and prints its best time in seconds.
//   read:   takes them through the model; also prints the last token's entropy, as a check
//   sample: after those of time 0, samples those of time 1 one by one, in COUNT rollouts
#include "lib/engine/rollout.h"
#include "tests/bench/program.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_TOKENS = 1 << 16, READ_REPEATS = 8, SAMPLE_REPEATS = 3 };

static Token tokens[MOST_TOKENS];
static int token_count;

static int time_read(Engine *engine)
{
    double best = INFINITY;
    Summary summary;
    for (int i = 0; i < READ_REPEATS; i++) {
        double began = now();
        Segment *root = engine_branch(engine, NULL);
        NEED(root);
        TRY(engine_feed(engine, root, tokens, token_count, 1));
        TRY(engine_run(engine));
        TRY(engine_summarise(engine, 0, 1, (Sampling){0, 0, 1}, NULL, &summary));
        best = fmin(best, now() - began);
        engine_rewind(engine, 0);
    }
    return printf("%g %g\n", best, summary.entropy);
}

static int make_rollout(Rollout *rollout, const Config *config, Arena *arena)
{
    NEED(rollout->groups = ARENA_NEW(arena, Group, token_count));
    for (const Token *token = tokens; token < tokens + token_count; token++)
        if (token->time == 1 && token->slot == 0)
            rollout->groups[rollout->count++] =
                (Group){*token, .asked = true, .count = config->modalities[token->modality].codes};
    return 0;
}

static int time_sample(Engine *engine, const Config *config, int count)
{
    int prefix = 0;
    while (prefix < token_count && tokens[prefix].time == 0)
        prefix++;
    Segment *root = engine_branch(engine, NULL);
    NEED(root);
    TRY(engine_feed(engine, root, tokens, prefix, 0));
    TRY(engine_run(engine));
    SCRATCH(arena);
    Rollout *rollouts = ARENA_NEW(&arena, Rollout, count);
    NEED(rollouts);
    for (int i = 0; i < count; i++) {
        rollouts[i].random.state = i;
        TRY(make_rollout(&rollouts[i], config, &arena));
    }
    double best = INFINITY;
    size_t mark = engine_mark(engine);
    for (int i = 0; i < SAMPLE_REPEATS; i++) {
        double began = now();
        TRY(rollouts_complete(engine, root, rollouts, count, (Pace){{0.6F, 0, 1}, MOST_TOKENS}));
        best = fmin(best, now() - began);
        engine_rewind(engine, mark);
    }
    const Group *last = &rollouts[count - 1].groups[rollouts->count - 1];
    return last->summary.log_probability < 0 ? printf("%g\n", best) : FAIL("nothing was sampled");
}

static int run(int argc, char **argv)
{
    if (argc < 3)
        return FAIL("usage: infer read|sample cpu|cuda [COUNT]");
    SCOPED(model_close) Model model = {0};
    TRY(open_on(&model, argv[2]));
    SCOPED(engine_close) Engine *engine = engine_open(&model);
    NEED(engine);
    token_count = (int)fread(tokens, sizeof *tokens, MOST_TOKENS, stdin);
    if (!strcmp(argv[1], "read"))
        return time_read(engine);
    return time_sample(engine, &model.config, argc > 3 ? (int)strtol(argv[3], NULL, 10) : 1);
}

int main(int argc, char **argv)
{
    if (run(argc, argv) >= 0)
        return 0;
    fprintf(stderr, "infer: %s\n", error_text());
    return 1;
}
