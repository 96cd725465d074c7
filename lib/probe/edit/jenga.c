#include "lib/probe/edit/jenga.h"

#include "lib/image/mask.h"
#include "lib/probe/segment/segment.h"

#include <string.h>

typedef struct {
    const Prober *seeing, *drawing;
    const psi_jenga_params *settings;
    Record *record;
    Arena *arena;
    Random random;
    Picture picture; // as it stands
    size_t pixels;
    ObjectMasks objects;
    bool *present;
    SupportGraph graph; // in that picture
} JengaRun;

psi_jenga_params psi_jenga_defaults(void)
{
    return (psi_jenga_params){.steps = JENGA_MOST_OBJECTS,
                              .places = 3,
                              .pokes = {.directions = 2},
                              .link = 0.3,
                              .reach = 0.03,
                              .footing = 0.2,
                              .tolerance = 0.25,
                              .inpainting = inpainting_defaults()};
}

static int store(Record *record, const char *name, const void *values, Dtype dtype, int rank,
                 const int *shape)
{
    void *copy = record_add_array(record, name, dtype, rank, shape);
    NEED(copy);
    size_t bytes = array_bytes(&record_find(record, name)->array);
    if (bytes)
        memcpy(copy, values, bytes);
    return 0;
}

static int find_objects(JengaRun *run, uint64_t seed)
{
    psi_segment_params defaults = psi_segment_defaults();
    const char *field = run->settings->segments_from;
    if (!field && !record_find(run->record, "segments"))
        TRY(segment_everything(run->seeing, &defaults, seed, run->picture, run->record));
    const Array *masks = record_array(run->record, field ? field : "segments", U8,
                                      SHAPE(ANY, run->picture.height, run->picture.width));
    NEED(masks);
    int count = masks->shape[0];
    if (count > JENGA_MOST_OBJECTS)
        return FAIL("%d objects are past the limit of %d", count, JENGA_MOST_OBJECTS);
    NEED(run->present = ARENA_NEW(run->arena, bool, count));
    run->objects = (ObjectMasks){count, masks->data, run->present};
    for (int i = 0; i < count; i++)
        run->present[i] = mask_area(run->objects.masks + i * run->pixels, run->pixels) > 0;
    return store(run->record, "jenga.segments", masks->data, U8, masks->rank, masks->shape);
}

static int measure(JengaRun *run)
{
    return support_measure(run->seeing, run->settings, run->random, run->picture, run->objects,
                           run->arena, &run->graph);
}

static Point centroid(const JengaRun *run, int object)
{
    return mask_measure(run->objects.masks + object * run->pixels, run->picture.height,
                        run->picture.width)
        .centroid;
}

static int store_graph(const JengaRun *run)
{
    const SupportGraph *graph = &run->graph;
    int count = graph->count;
    TRY(store(run->record, "jenga.follows", graph->follows, F32, SHAPE(count, count)));
    TRY(store(run->record, "jenga.moves", graph->moves, F32, SHAPE(count, count)));
    TRY(store(run->record, "jenga.escapes", graph->escapes, F32, SHAPE(count, count)));
    int edges = (int)mask_area(graph->carries, (size_t)count * count);
    int32_t *ends = record_add_array(run->record, "jenga.edges", I32, SHAPE(edges, 2));
    Poke *arrow = record_add_array(run->record, "jenga.arrows", F32, SHAPE(edges, 1, 4));
    NEED(ends && arrow);
    for (int i = 0; i < count * count; i++) {
        if (!graph->carries[i])
            continue;
        Point from = centroid(run, *ends++ = i / count);
        Point to = centroid(run, *ends++ = i % count);
        *arrow++ = (Poke){from, {to.x - from.x, to.y - from.y}};
    }
    return 0;
}

// An object's mask, with the places of its departed neighbours, where more of it may now show.
static uint8_t *whole_mask(const JengaRun *run, int object, Arena *arena)
{
    const uint8_t *own = run->objects.masks + object * run->pixels;
    const uint8_t *near = support_surroundings(run->settings, arena, run->picture, own);
    uint8_t *whole = ARENA_NEW(arena, uint8_t, run->pixels);
    if (!near || !whole)
        return NULL;
    for (int other = 0; other < run->objects.count; other++) {
        const uint8_t *mask = run->objects.masks + other * run->pixels;
        if (!run->present[other] && mask_iou(near, mask, run->pixels) > 0)
            for (size_t i = 0; i < run->pixels; i++)
                whole[i] |= mask[i];
    }
    return whole;
}

static int remove_object(JengaRun *run, int object, uint8_t *next, Point *flow)
{
    SCRATCH(arena);
    run->present[object] = false;
    const uint8_t *mask = whole_mask(run, object, &arena);
    NEED(mask);
    Displacement moves;
    TRY(displacement_start(&moves, &arena, run->picture.height, run->picture.width));
    displacement_remove(&moves, mask);
    TRY(inpaint_prepare(&run->settings->inpainting, &moves));
    memcpy(flow, moves.flow, run->pixels * sizeof *flow);
    TRY(inpaint(run->drawing, &run->settings->inpainting, (FrameHistory){&run->picture, 1}, &moves,
                random_branch(run->random, object), next));
    run->picture.data = next;
    return 0;
}

// Looks at the new picture, and gives the greatest rise in any object's probability of motion.
static int measure_unrest(JengaRun *run, float *unrest)
{
    const float *before = run->graph.unpoked_motion;
    TRY(measure(run));
    for (int i = 0; i < run->objects.count; i++)
        *unrest = fmaxf(*unrest, run->graph.unpoked_motion[i] - before[i]);
    return 0;
}

static int take_apart(JengaRun *run)
{
    Record *record = run->record;
    int height = run->picture.height, width = run->picture.width;
    int steps = 0;
    for (int i = 0; i < run->objects.count && steps < run->settings->steps; i++)
        steps += run->present[i];
    int32_t *order = record_add_array(record, "jenga.order", I32, SHAPE(steps));
    float *unrest = record_add_array(record, "jenga.unrest", F32, SHAPE(steps));
    uint8_t *stays = record_add_array(record, "jenga.stays", U8, SHAPE(steps));
    NEED(order && unrest && stays);
    if (!steps)
        return 0;
    Point *flows = record_add_array(record, "futures.flow", F32, SHAPE(1, steps, height, width, 2));
    uint8_t *futures = record_add_array(record, "futures", U8, SHAPE(1, steps, height, width, 3));
    NEED(flows && futures);
    for (int i = 0; i < steps; i++) {
        order[i] = support_freest(&run->graph, run->present);
        TRY(remove_object(run, order[i], futures + i * run->pixels * 3, flows + i * run->pixels));
        TRY(measure_unrest(run, &unrest[i]));
        stays[i] = unrest[i] <= run->settings->tolerance;
    }
    return 0;
}

int jenga_record(const Prober *seeing, const Prober *drawing, const psi_jenga_params *settings,
                 uint64_t seed, Record *record)
{
    const Array *frames = record_frames(record);
    NEED(frames);
    Picture picture = picture_of(frames, 0);
    SCRATCH(arena);
    JengaRun run = {seeing,   drawing,
                    settings, record,
                    &arena,   random_for(seed, "jenga"),
                    picture,  (size_t)picture.height * picture.width};
    TRY(find_objects(&run, seed));
    inpaint_clear_record(record);
    TRY(measure(&run));
    TRY(store_graph(&run));
    return take_apart(&run);
}
