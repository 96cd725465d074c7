#include "lib/probe/segment/cluster.h"

#include "lib/probe/segment/threshold.h"
#include "lib/record/poke.h"
#include "lib/stream/registry.h"

enum { POINTS, POKES, SAMPLES, GRID }; // the axes of `response`

// Adds the mean agreement of one point's responses with its pokes.
static int gather(ScoreMap *score_map, const Array *response, const Poke *pokes, size_t point)
{
    int grid = response->shape[GRID];
    size_t patches = (size_t)grid * grid;
    int rollouts = response->shape[POKES] * response->shape[SAMPLES];
    SCRATCH(arena);
    float *map = ARENA_NEW(&arena, float, patches);
    NEED(map);
    const Point *flow = (const Point *)response->data + point * rollouts * patches;
    for (int i = 0; i < rollouts; i++) {
        Point move = view_move(score_map->framing.view, pokes[i / response->shape[SAMPLES]].move);
        for (size_t patch = 0; patch < patches; patch++)
            map[patch] += agreement(*flow++, move);
    }
    return score_map_add(score_map, score_map->framing, map, grid, 1 / (float)rollouts);
}

static const Array *find_response(const Record *record, const Array *pokes)
{
    if (!record_find(record, "response")) {
        error_set("no field 'response'; psi-sample makes it when the prompt asks for flow");
        return NULL;
    }
    const Array *response =
        record_array(record, "response", F32,
                     SHAPE(pokes->shape[POINTS], pokes->shape[POKES], ANY, ANY, ANY, 2));
    if (response && (response->shape[GRID] != response->shape[GRID + 1] ||
                     (response->shape[POINTS] && !response->count))) {
        error_set("field 'response' is empty, or its grid is not square");
        return NULL;
    }
    return response;
}

int cluster_record(Record *record, bool sharpen)
{
    const Array *pokes = record_pokes(record);
    NEED(pokes);
    const Array *response = find_response(record, pokes);
    NEED(response);
    Framing framing;
    TRY(framing_read(record, &framing));
    const Array *frames = NULL;
    if (sharpen && !(frames = record_frames(record)))
        return FAIL_IN("the edges need the picture, or else --coarse");
    int points = pokes->shape[POINTS];
    record_drop_derived(record, "segments");
    uint8_t *masks =
        record_add_array(record, "segments", U8, SHAPE(points, framing.height, framing.width));
    NEED(masks);
    for (size_t p = 0; p < (size_t)points; p++) {
        SCRATCH(arena);
        ScoreMap score_map = {framing,
                              ARENA_NEW(&arena, float, (size_t)framing.side *framing.side)};
        NEED(score_map.scores);
        const Poke *own = (const Poke *)pokes->data + p * pokes->shape[POKES];
        TRY(gather(&score_map, response, own, p));
        if (frames)
            TRY(score_map_sharpen(&score_map, picture_of(frames, 0), PATCH_REACH));
        TRY(score_map_threshold(&score_map, own->at, threshold_otsu(&score_map)));
        TRY(score_map_mask(&score_map, masks + p * framing.height * framing.width));
    }
    return 0;
}
