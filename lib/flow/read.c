#include "lib/flow/read.h"

#include "lib/probe/mark.h"

#include <math.h>

// An answer's weight is exp(-DOUBT * entropy).
static const float DOUBT = 0.5F;

typedef struct {
    const FlowReader *reader;
    const Config *config;
    int *orders[2]; // of each frame's patches
    int *list;      // room for a list of patches
    Question question;
    QuestionHook pose, take;
    void *context;
} Asking;

static int list_box(const Asking *asking, const int *order, Box box)
{
    int count = 0;
    for (int i = 0; i < config_patches(asking->config); i++)
        if (box_holds(box, order[i], asking->config->grid))
            asking->list[count++] = order[i];
    return count;
}

static int queue(const Asking *asking, const Question *question)
{
    const FlowReader *reader = asking->reader;
    const Segment *segment = NULL;
    for (int time = 0; time < 2; time++) {
        int count = list_box(asking, asking->orders[time], question->shown[time]);
        NEED(segment = patches_show(reader->tracing.engine, segment, reader->tracing.rgb, time,
                                    question->images[time], asking->list, count));
    }
    int count = list_box(asking, asking->orders[0], question->asked);
    return patches_ask(reader->tracing.engine, segment, reader->flow, 0, asking->list, count);
}

static int ask_batch(Asking *asking, int first, int count)
{
    Engine *engine = asking->reader->tracing.engine;
    Question *question = &asking->question;
    SCRATCH(arena);
    Box *asked = ARENA_NEW(&arena, Box, count);
    Summary *summary = ARENA_NEW(&arena, Summary, (size_t)count * config_patches(asking->config));
    NEED(asked && summary);
    size_t mark = engine_mark(engine);
    int total = 0;
    for (int i = 0; i < count; i++) {
        TRY(asking->pose(asking->context, first + i, question));
        TRY(queue(asking, question));
        asked[i] = question->asked;
        total += box_area(asked[i]);
    }
    TRY(engine_run(engine));
    TRY(engine_summarise(engine, 0, total, (Sampling){.top_p = 1}, NULL, summary));
    engine_rewind(engine, mark);
    for (int i = 0; i < count; i++) {
        question->asked = asked[i];
        for (int j = 0, listed = list_box(asking, asking->orders[0], asked[i]); j < listed;
             j++, summary++)
            question->answers[asking->list[j]] =
                (Answer){{summary->mean[MEAN_FLOW_X], summary->mean[MEAN_FLOW_Y]},
                         expf(-DOUBT * summary->entropy)};
        TRY(asking->take(asking->context, first + i, question));
    }
    return 0;
}

// One tile's tracers fill a batch by themselves.
static int trace_each(Asking *asking, Random random, int count)
{
    for (int i = 0; i < count; i++) {
        TRY(asking->pose(asking->context, i, &asking->question));
        TRY(question_trace(asking->reader, random, &asking->question));
        TRY(asking->take(asking->context, i, &asking->question));
    }
    return 0;
}

int questions_ask(const FlowReader *reader, Random random, int count, QuestionHook pose,
                  QuestionHook take, void *context)
{
    const Config *config = reader->tracing.rgb->config;
    int patches = config_patches(config);
    size_t values = (size_t)config_side(config) * config_side(config) * 3;
    SCRATCH(arena);
    Asking asking = {reader, config, .pose = pose, .take = take, .context = context};
    NEED(asking.list = ARENA_NEW(&arena, int, patches));
    NEED(asking.question.answers = ARENA_NEW(&arena, Answer, patches));
    for (int time = 0; time < 2; time++) {
        NEED(asking.question.images[time] = ARENA_NEW(&arena, float, values));
        NEED(asking.orders[time] = ARENA_NEW(&arena, int, patches));
        random_order(&random, asking.orders[time], patches);
    }
    if (!reader->flow)
        return trace_each(&asking, random, count);
    int room = engine_room(reader->tracing.engine,
                           patches * (2 * (1 + reader->tracing.rgb->modality->codes) + 1));
    for (int first = 0; first < count; first += room)
        TRY(ask_batch(&asking, first, count - first < room ? count - first : room));
    return 0;
}

int question_show(Question *question, const Config *config, const Tile *tile)
{
    int side = config_side(config);
    for (int time = 0; time < 2; time++) {
        question->shown[time] = tile_shown(config, tile, time);
        TRY(resample(tile->pictures[time], tile->views[time], question->images[time], side, side));
    }
    return 0;
}
