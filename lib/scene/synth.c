#include "lib/scene/synth.h"

#include "kernels/pool.h"
#include "lib/base/parallel.h"
#include "lib/scene/futures.h"
#include "lib/scene/sensor.h"
#include "lib/scene/shade.h"
#include "lib/scene/truth.h"

#include <inttypes.h>

enum {
    TILE = 8,        // a packet is a square of this many samples a side
    SUPERSAMPLE = 2, // colours are the mean of this many samples each way
    PART_BYTES = 32 << 20,
    FRAME_PIXEL_BYTES = 3 + 2 * sizeof(float) + 1, // colour, flow and occlusion
    MOST_RICH_FRAMES = 256, // in a part, since the poses of a small frame outweigh its pixels
};
_Static_assert(LANES == TILE * TILE, "a packet is one tile");

static const double STEP_SECONDS = 0.2;

static const char *const KIND_NAMES[] = {
    [SCENE_TABLETOP] = "tabletop", [SCENE_LAYERED] = "layered",   [SCENE_ROOM] = "room",
    [SCENE_HEAP] = "heap",         [SCENE_OUTDOORS] = "outdoors", [SCENE_COLLAGE] = "collage",
    [SCENE_DESK] = "desk",         [SCENE_INTERIOR] = "interior", [SCENE_SLIDES] = "slides",
};
// The mixtures take these in turn.
static const SceneKind PLAIN_KINDS[] = {SCENE_LAYERED, SCENE_LAYERED, SCENE_TABLETOP,
                                        SCENE_TABLETOP, SCENE_TABLETOP};
static const SceneKind RICH_KINDS[] = {SCENE_ROOM, SCENE_HEAP, SCENE_COLLAGE, SCENE_ROOM,
                                       SCENE_OUTDOORS};
static const SceneKind ALL_KINDS[] = {
    SCENE_ROOM,     SCENE_INTERIOR, SCENE_DESK,     SCENE_HEAP,    SCENE_OUTDOORS, SCENE_TABLETOP,
    SCENE_COLLAGE,  SCENE_ROOM,     SCENE_INTERIOR, SCENE_DESK,    SCENE_HEAP,     SCENE_OUTDOORS,
    SCENE_TABLETOP, SCENE_LAYERED,  SCENE_ROOM,     SCENE_INTERIOR};

// A part of a clip as it is rendered.
typedef struct {
    int side, start, frames;
    Snapshot *snapshots;
    uint8_t *colours, *unoccluded;
    float *flow;
    // These are of the first frame, and NULL when not wanted. In `objects`, all that is fixed is
    // the ground.
    uint8_t *entities, *objects;
    float *depth;
} Part;

// The centres of a tile's samples, in a picture of `side` samples each way.
static Vecs tile_places(int left, int top, int side)
{
    Vecs places;
    float step = 2.0F / side;
    for (int y = 0; y < TILE; y++)
        for (int x = 0; x < TILE; x++)
            vec_put(&places, y * TILE + x,
                    (Vec){(left + x + 0.5F) * step - 1, (top + y + 0.5F) * step - 1});
    return places;
}

static uint8_t pixel_level(const float *samples)
{
    float sum = 0;
    for (int y = 0; y < SUPERSAMPLE; y++)
        for (int x = 0; x < SUPERSAMPLE; x++)
            sum += samples[y * TILE + x];
    return (uint8_t)(saturate(sum / (SUPERSAMPLE * SUPERSAMPLE)) * UINT8_MAX + 0.5F);
}

static void render_colours(const Part *part, int frame, int left, int top)
{
    int side = part->side;
    Vecs places = tile_places(left * SUPERSAMPLE, top * SUPERSAMPLE, side * SUPERSAMPLE);
    Hits hits;
    Vecs colours;
    trace_hits(&part->snapshots[frame], &places, &hits);
    shade_hits(&part->snapshots[frame], &hits, 2.0F / (side * SUPERSAMPLE), &colours);
    for (int y = 0; y < TILE / SUPERSAMPLE && top + y < side; y++)
        for (int x = 0; x < TILE / SUPERSAMPLE && left + x < side; x++) {
            uint8_t *pixel =
                part->colours + 3 * (((size_t)frame * side + top + y) * side + left + x);
            int lane = (y * TILE + x) * SUPERSAMPLE;
            pixel[0] = pixel_level(colours.x + lane);
            pixel[1] = pixel_level(colours.y + lane);
            pixel[2] = pixel_level(colours.z + lane);
        }
}

static void note_first_frame(const Part *part, size_t at, const Hits *hits, int lane)
{
    const Scene *scene = part->snapshots->scene;
    int entity = part->entities[at] = scene->bodies[hits->body[lane]].entity;
    part->objects[at] = scene->entities[entity].fixed ? GROUND : entity;
    if (part->depth)
        part->depth[at] = hits->depth[lane];
}

static void render_truth(const Part *part, int frame, int left, int top)
{
    int side = part->side;
    const Snapshot *now = &part->snapshots[frame];
    Vecs places = tile_places(left, top, side), moved;
    Hits before;
    bool seen[LANES];
    trace_hits(now, &places, &before);
    if (part->flow)
        trace_reproject(now, now + 1, &before, &moved, seen);
    for (int y = 0; y < TILE && top + y < side; y++)
        for (int x = 0; x < TILE && left + x < side; x++) {
            size_t at = ((size_t)frame * side + top + y) * side + left + x;
            int lane = y * TILE + x;
            if (!frame && part->entities)
                note_first_frame(part, at, &before, lane);
            if (!part->flow)
                continue;
            part->flow[2 * at] = (moved.x[lane] - places.x[lane]) * side / 2;
            part->flow[2 * at + 1] = (moved.y[lane] - places.y[lane]) * side / 2;
            part->unoccluded[at] = seen[lane];
        }
}

static int band_count(const Part *part)
{
    return (part->side + TILE - 1) / TILE;
}

static void render_band(void *context, int index, int thread)
{
    (void)thread;
    const Part *part = context;
    int frame = index / band_count(part);
    int top = index % band_count(part) * TILE;
    for (int y = top; y < top + TILE; y += TILE / SUPERSAMPLE)
        for (int x = 0; x < part->side; x += TILE / SUPERSAMPLE)
            render_colours(part, frame, x, y);
    if (!frame || frame + 1 < part->frames)
        for (int x = 0; x < part->side; x += TILE)
            render_truth(part, frame, x, top);
}

static int apply_sensor(void *context, int frame)
{
    const Part *part = context;
    uint8_t *colours = part->colours + (size_t)frame * part->side * part->side * 3;
    return sensor_apply(&part->snapshots->scene->lighting, part->start + frame, part->side,
                        colours);
}

static int add_clip(Part *part, const Synth *synth, const Scene *scene, Record *record)
{
    int start = part->start, frames = part->frames, side = part->side;
    int poses = frames > 1 ? frames : 2; // truth.motions needs a second
    NEED(part->snapshots = ARENA_NEW(&record->arena, Snapshot, poses));
    TRY(scene_snapshots(scene, start, poses, synth->speed, &record->arena, part->snapshots));
    NEED(part->colours = record_add_array(record, "frames", U8, SHAPE(frames, side, side, 3)));
    double *times = record_add_array(record, "times", F64, SHAPE(frames));
    NEED(times);
    for (int i = 0; i < frames; i++)
        times[i] = (start + i) * synth->speed * STEP_SECONDS;
    TRY(record_set(record, "start", INT_VALUE(start)));
    return record_set(record, "last", BOOL_VALUE(start + frames == synth->frames));
}

static int add_camera(const Part *part, const Scene *scene, Record *record)
{
    float(*camera)[6] = NULL;
    if (part->frames > 1)
        NEED(camera = record_add_array(record, "camera", F32, SHAPE(part->frames - 1, 6)));
    float *intrinsics = record_add_array(record, "intrinsics", F32, SHAPE(4));
    NEED(intrinsics);
    for (int i = 0; i + 1 < part->frames; i++)
        scene_camera_change(part->snapshots[i].camera, part->snapshots[i + 1].camera, camera[i]);
    intrinsics[0] = intrinsics[1] = scene->focal * part->side / 2;
    intrinsics[2] = intrinsics[3] = part->side / 2.0F;
    return 0;
}

static int add_truth(Part *part, const Scene *scene, bool first, Record *record)
{
    int steps = part->frames - 1, side = part->side;
    if (steps) {
        part->flow = record_add_array(record, "truth.flow", F32, SHAPE(steps, side, side, 2));
        part->unoccluded =
            record_add_array(record, "truth.unoccluded", U8, SHAPE(steps, side, side));
        NEED(part->flow && part->unoccluded);
    }
    if (first) {
        NEED(part->entities = arena_alloc(&record->arena, side, side));
        NEED(part->objects = arena_alloc(&record->arena, side, side));
    }
    if (first && !scene_is_flat(scene))
        NEED(part->depth = record_add_array(record, "truth.depth", F32, SHAPE(side, side)));
    return 0;
}

static int part_frames(const Synth *synth, const Scene *scene, int start)
{
    bool rich = scene_is_rich(scene);
    int masks_and_depth = (rich ? MOST_OBJECTS : MOST_PLAIN_OBJECTS) + (int)sizeof(float);
    int fit = (PART_BYTES / (synth->side * synth->side) - masks_and_depth) / FRAME_PIXEL_BYTES;
    fit = rich && fit > MOST_RICH_FRAMES ? MOST_RICH_FRAMES : fit;
    fit = fit > 2 ? fit : 2;
    return fit < synth->frames - start ? fit : synth->frames - start;
}

static SceneKind kind_of(const Synth *synth, int index)
{
    if (synth->kind == SYNTH_MIXED)
        return PLAIN_KINDS[index % COUNT_OF(PLAIN_KINDS)];
    if (synth->kind == SYNTH_RICH)
        return RICH_KINDS[index % COUNT_OF(RICH_KINDS)];
    if (synth->kind == SYNTH_ALL)
        return ALL_KINDS[index % COUNT_OF(ALL_KINDS)];
    return synth->kind - SYNTH_ONE_KIND;
}

// Names the scene and generates it with that name as the seed.
static int choose_scene(const Synth *synth, int index, Scene *scene, Record *record)
{
    SceneKind kind = kind_of(synth, index);
    const char *key =
        arena_printf(&record->arena, "%s-%" PRIu64 "-%d", KIND_NAMES[kind], synth->seed, index);
    NEED(key);
    scene_generate(scene, kind, random_for(synth->seed, key));
    TRY(record_set_text(record, "key", key));
    return record_set_text(record, "kind", KIND_NAMES[kind]);
}

static int render_part(Part *part, const Synth *synth, const Scene *scene, Record *record)
{
    TRY(add_clip(part, synth, scene, record));
    if (!scene_is_flat(scene))
        TRY(add_camera(part, scene, record));
    TRY(add_truth(part, scene, part->start == 0, record));
    pool_run(part->frames * band_count(part), render_band, part);
    if (scene_is_rich(scene))
        TRY(parallel_for(part->frames, apply_sensor, part));
    return part->objects ? scene_add_masks(part->snapshots, part->objects, part->side, record) : 0;
}

// Tracks begin at the first frame's points, which a later part has to find again.
static int add_tracks(const Part *part, const Synth *synth, const Scene *scene, Record *record)
{
    SCOPED(record_clear) Record again = EMPTY_RECORD;
    Part first = {.side = part->side, .frames = 2};
    if (part->start)
        TRY(render_part(&first, synth, scene, &again));
    const Array *points =
        record_array(part->start ? &again : record, "truth.points", F32, SHAPE(ANY, 2));
    NEED(points);
    return scene_add_tracks(part->start ? first.snapshots : part->snapshots, points,
                            part->snapshots, part->frames, part->side, record);
}

int synth_part(const Synth *synth, int index, int start, Record *record)
{
    Scene scene;
    TRY(choose_scene(synth, index, &scene, record));
    Part part = {.side = synth->side, .start = start, .frames = part_frames(synth, &scene, start)};
    TRY(render_part(&part, synth, &scene, record));
    if (scene_is_rich(&scene))
        TRY(add_tracks(&part, synth, &scene, record));
    if (synth->futures && !start)
        TRY(scene_add_futures(
            &scene, (FirstFrame){part.side, part.entities, part.depth}, synth->futures,
            random_for(random_for(synth->seed, "futures").state, record_key(record)), record));
    return record_ends_clip(record) ? 0 : start + part.frames - 1;
}
