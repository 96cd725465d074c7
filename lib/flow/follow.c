#include "lib/flow/follow.h"

#include "lib/flow/field.h"

#include <math.h>

enum { LOOK_SAMPLES = 8, LOOK_VALUES = LOOK_SAMPLES * LOOK_SAMPLES * 3 };

static const float LOOK_PATCHES = 2; // the side of a point's surroundings
static const float NOISE = 0.04F;    // contrast, where white is 1, below which all looks alike

typedef struct {
    const Config *config;
    const Tile *tiles;
    Tracer *tracers;
    int *firsts; // of each tile's tracers, and then their count
} Following;

// Asks for the patches between whose centres the tracers lie.
static int pose(void *context, int index, Question *question)
{
    const Following *following = context;
    const Config *config = following->config;
    Box asked = {config->grid, config->grid, 0, 0};
    for (int i = following->firsts[index]; i < following->firsts[index + 1]; i++) {
        Box near = box_around(config, following->tracers[i].at, config->patch);
        asked = (Box){fmin(asked.x0, near.x0), fmin(asked.y0, near.y0), fmax(asked.x1, near.x1),
                      fmax(asked.y1, near.y1)};
    }
    question->asked = asked;
    return question_show(question, config, &following->tiles[index]);
}

static Point flow_at(const Config *config, const Answer *answers, Point at)
{
    Corners corners = corners_of(point_times(at, 1.0F / config->patch), config->grid, config->grid);
    Point sum = {0, 0};
    for (int i = 0; i < 4; i++)
        sum = point_plus(sum, point_times(answers[corners.pixels[i]].flow, corners.weights[i]));
    return sum;
}

// Fills in the surroundings of a point of a view, and their sum of squares about their mean colour.
static int look_at(const Config *config, const Tile *tile, int time, Point at, float *values,
                   float *contrast)
{
    float side = LOOK_PATCHES * config->patch;
    View square = view_of_square((Point){at.x - side / 2, at.y - side / 2}, side, LOOK_SAMPLES);
    TRY(resample(tile->pictures[time], view_then(tile->views[time], square), values, LOOK_SAMPLES,
                 LOOK_SAMPLES));
    float means[3] = {0};
    for (int i = 0; i < LOOK_VALUES; i++)
        means[i % 3] += values[i] / (LOOK_SAMPLES * LOOK_SAMPLES);
    for (int i = 0; i < LOOK_VALUES; i++)
        *contrast += (values[i] - means[i % 3]) * (values[i] - means[i % 3]);
    return 0;
}

static int compare_looks(const Config *config, const Tile *tile, Tracer *tracer)
{
    float looks[2][LOOK_VALUES];
    float contrast = 2 * NOISE * NOISE * LOOK_VALUES;
    TRY(look_at(config, tile, 0, tracer->at, looks[0], &contrast));
    TRY(look_at(config, tile, 1, tracer->found, looks[1], &contrast));
    float change = 0;
    for (int i = 0; i < LOOK_VALUES; i++)
        change += (looks[1][i] - looks[0][i]) * (looks[1][i] - looks[0][i]);
    tracer->peak = fmaxf(1 - change / contrast, 0);
    return 0;
}

static int take(void *context, int index, Question *question)
{
    const Following *following = context;
    for (int i = following->firsts[index]; i < following->firsts[index + 1]; i++) {
        Tracer *tracer = &following->tracers[i];
        tracer->found =
            point_plus(tracer->at, flow_at(following->config, question->answers, tracer->at));
        TRY(compare_looks(following->config, &following->tiles[index], tracer));
    }
    return 0;
}

int tiles_follow(const void *reader, Random random, const Tile *tiles, Tracer *tracers, int count)
{
    const FlowReader *flow_reader = reader;
    int tile_count = count ? tracers[count - 1].tile + 1 : 0;
    SCRATCH(arena);
    Following following = {flow_reader->flow->config, tiles, tracers,
                           ARENA_NEW(&arena, int, tile_count + 1)};
    NEED(following.firsts);
    for (int i = 0; i < count; i++)
        following.firsts[tracers[i].tile + 1] = i + 1;
    return questions_ask(flow_reader, random, tile_count, pose, take, &following);
}
