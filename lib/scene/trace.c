#include "lib/scene/trace.h"

static const float MISS = 1e9F;
static const float NEAREST = 1e-3F; // so that no surface shadows itself
static const float FARTHEST = 50;
static const float AMBIENT = 0.62F, SUNLIGHT = 0.5F;
static const float SHADOW = 0.35F; // the share of sunlight that passes each body
static const float OUTLINE_FREQUENCY = 1.5F;

VECTORISED static void hit_layer(const Moment *moment, int index, const Vecs *places,
                                 Hits *restrict hits)
{
    const Body *body = &moment->scene->bodies[index];
    Pose pose = moment->bodies[index];
    Vecs own;
    float reach[LANES], ragged[LANES] = {0};
    float rounded = body->shape == SHAPE_ROUND;
    int near_outline = 0;
    for (int i = 0; i < LANES; i++) {
        Vec at = pose_to_own(&pose, (Vec){places->x[i], places->y[i], 0});
        at = (Vec){at.x / body->size.x, at.y / body->size.y, 0};
        vec_put(&own, i, at);
        reach[i] = greater(greater(fabsf(at.x), fabsf(at.y)), rounded * sqrtf(vec_dot(at, at)));
        near_outline |= fabsf(reach[i] - 1) <= body->raggedness;
    }
    if (near_outline && rounded)
        texture_noise(&own, OUTLINE_FREQUENCY, body->texture.seed, ragged);
    for (int i = 0; i < LANES; i++)
        hits->body[i] = reach[i] <= 1 + body->raggedness * ragged[i] ? index : hits->body[i];
}

// The stretch of a ray that is inside a solid, and the solid's normal where it enters.
typedef struct {
    float enter, leave;
    Vec normal;
} Crossing;

// Crosses the unit ball, or with `tall` 0 the endless unit cylinder about y.
INLINED Crossing cross_round(Vec from, Vec way, float tall)
{
    from.y *= tall;
    way.y *= tall;
    float pace = vec_dot(way, way);
    float lead = vec_dot(from, way);
    float half = sqrtf(greater(lead * lead - pace * (vec_dot(from, from) - 1), 0));
    float enter = (-lead - half) / pace;
    return (Crossing){enter, (-lead + half) / pace, vec_add(from, vec_scale(way, enter))};
}

// Keeps what lies between -1 and 1 along an axis.
INLINED Crossing cut_by_slab(Crossing crossing, float from, float way, Vec axis)
{
    float side = way > 0 ? -1 : 1;
    float enter = (side - from) / way;
    return (Crossing){
        greater(enter, crossing.enter),
        lesser((-side - from) / way, crossing.leave),
        vec_choose(enter > crossing.enter, vec_scale(axis, side), crossing.normal),
    };
}

INLINED Crossing cross_shape(Shape shape, Vec from, Vec way)
{
    if (shape == SHAPE_ROUND)
        return cross_round(from, way, 1);
    if (shape == SHAPE_CYLINDER)
        return cut_by_slab(cross_round(from, way, 0), from.y, way.y, (Vec){0, 1, 0});
    Crossing crossing = cut_by_slab((Crossing){-MISS, MISS}, from.x, way.x, (Vec){1, 0, 0});
    crossing = cut_by_slab(crossing, from.y, way.y, (Vec){0, 1, 0});
    return cut_by_slab(crossing, from.z, way.z, (Vec){0, 0, 1});
}

typedef struct {
    Vecs from, way;
} Rays;

typedef struct {
    float distance[LANES]; // or MISS
    Vecs normal;
} Entries;

INLINED void enter_shape(Shape shape, Vec size, Pose pose, const Rays *rays,
                         Entries *restrict entries)
{
    Vec shrink = {1 / size.x, 1 / size.y, 1 / size.z};
    for (int i = 0; i < LANES; i++) {
        Vec from = vec_mul(pose_to_own(&pose, vec_at(&rays->from, i)), shrink);
        Vec way = vec_mul(rotate_back(pose.turn, vec_at(&rays->way, i)), shrink);
        Crossing crossing = cross_shape(shape, from, way);
        int met = (crossing.enter < crossing.leave) & (crossing.enter > NEAREST);
        entries->distance[i] = met ? crossing.enter : MISS;
        vec_put(&entries->normal, i, rotate(pose.turn, vec_mul(crossing.normal, shrink)));
    }
}

// The shape is a constant in each call, so that each has a loop with no branch.
VECTORISED static void enter_solid(const Moment *moment, int index, const Rays *rays,
                                   Entries *restrict entries)
{
    const Body *body = &moment->scene->bodies[index];
    if (body->shape == SHAPE_ROUND)
        enter_shape(SHAPE_ROUND, body->size, moment->bodies[index], rays, entries);
    else if (body->shape == SHAPE_BOX)
        enter_shape(SHAPE_BOX, body->size, moment->bodies[index], rays, entries);
    else
        enter_shape(SHAPE_CYLINDER, body->size, moment->bodies[index], rays, entries);
}

// The plane of the points that lie `offset` along `outward`, which faces away from the room.
INLINED void enter_plane(Vec outward, float offset, const Rays *rays, Entries *restrict entries)
{
    for (int i = 0; i < LANES; i++) {
        float gap = offset - vec_dot(vec_at(&rays->from, i), outward);
        float distance = gap / vec_dot(vec_at(&rays->way, i), outward);
        entries->distance[i] = distance > 0 ? distance : MISS;
        vec_put(&entries->normal, i, vec_scale(outward, -1));
    }
}

VECTORISED static void hit_solid(const Moment *moment, int index, const Rays *rays,
                                 Hits *restrict hits)
{
    Entries entries;
    if (index == GROUND)
        enter_plane((Vec){0, -1, 0}, 0, rays, &entries);
    else if (index == WALL)
        enter_plane(moment->scene->wall_normal, moment->scene->wall_distance, rays, &entries);
    else
        enter_solid(moment, index, rays, &entries);
    for (int i = 0; i < LANES; i++) {
        int nearer = entries.distance[i] < hits->depth[i];
        Vec normal = vec_choose(nearer, vec_at(&entries.normal, i), vec_at(&hits->normal, i));
        vec_put(&hits->normal, i, normal);
        hits->body[i] = nearer ? index : hits->body[i];
        hits->depth[i] = lesser(entries.distance[i], hits->depth[i]);
    }
}

VECTORISED static void hit_tabletop(const Moment *moment, const Vecs *places, Hits *restrict hits)
{
    Rays rays;
    float focal = moment->scene->focal;
    for (int i = 0; i < LANES; i++) {
        Vec way = {places->x[i] / focal, -places->y[i] / focal, 1};
        vec_put(&rays.from, i, moment->camera.at);
        vec_put(&rays.way, i, rotate(moment->camera.turn, way));
        vec_put(&hits->normal, i, (Vec){0, 1, 0});
        hits->depth[i] = MISS;
        hits->body[i] = GROUND;
    }
    for (int index = 0; index < moment->scene->count; index++)
        hit_solid(moment, index, &rays, hits);
    for (int i = 0; i < LANES; i++) {
        hits->depth[i] = lesser(hits->depth[i], FARTHEST);
        Vec travelled = vec_scale(vec_at(&rays.way, i), hits->depth[i]);
        vec_put(&hits->world, i, vec_add(moment->camera.at, travelled));
    }
}

void trace_hits(const Moment *moment, const Vecs *places, Hits *restrict hits)
{
    if (moment->scene->kind == SCENE_TABLETOP) {
        hit_tabletop(moment, places, hits);
        return;
    }
    *hits = (Hits){.world = *places};
    for (int index = FIRST_OBJECT; index < moment->scene->count; index++)
        hit_layer(moment, index, places, hits);
}

VECTORISED static void add_light(const Moment *moment, const Hits *hits, Vecs *restrict colours)
{
    Vec light = moment->scene->light;
    Rays rays;
    float sun[LANES];
    for (int i = 0; i < LANES; i++) {
        vec_put(&rays.from, i, vec_at(&hits->world, i));
        vec_put(&rays.way, i, light);
        sun[i] = greater(vec_dot(vec_unit(vec_at(&hits->normal, i)), light), 0);
    }
    for (int index = FIRST_OBJECT; index < moment->scene->count; index++) {
        Entries entries;
        enter_solid(moment, index, &rays, &entries);
        for (int i = 0; i < LANES; i++)
            sun[i] *= entries.distance[i] < MISS ? SHADOW : 1;
    }
    for (int i = 0; i < LANES; i++)
        vec_put(colours, i, vec_scale(vec_at(colours, i), AMBIENT + SUNLIGHT * sun[i]));
}

// Shades the whole packet and keeps the lanes that see this body. Most packets see only one.
VECTORISED static void paint_body(const Moment *moment, int index, const Hits *hits,
                                  Vecs *restrict colours)
{
    int seen = 0;
    for (int i = 0; i < LANES; i++)
        seen |= hits->body[i] == index;
    if (!seen)
        return;
    Vecs own, shades;
    for (int i = 0; i < LANES; i++)
        vec_put(&own, i, pose_to_own(&moment->bodies[index], vec_at(&hits->world, i)));
    texture_shade(&moment->scene->bodies[index].texture, &own, &shades);
    for (int i = 0; i < LANES; i++)
        vec_put(colours, i,
                vec_choose(hits->body[i] == index, vec_at(&shades, i), vec_at(colours, i)));
}

void trace_colours(const Moment *moment, const Hits *hits, Vecs *restrict colours)
{
    *colours = (Vecs){0};
    for (int index = 0; index < moment->scene->count; index++)
        paint_body(moment, index, hits, colours);
    if (moment->scene->kind == SCENE_TABLETOP)
        add_light(moment, hits, colours);
}

static Vec project(const Moment *moment, Vec world)
{
    Vec seen = pose_to_own(&moment->camera, world);
    float scale = seen.z > 0 ? moment->scene->focal / seen.z : NAN;
    return (Vec){seen.x * scale, -seen.y * scale, seen.z};
}

void trace_onward(const Moment *now, const Moment *later, const Hits *hits, Vecs *restrict places)
{
    for (int i = 0; i < LANES; i++) {
        Vec own = pose_to_own(&now->bodies[hits->body[i]], vec_at(&hits->world, i));
        Vec world = pose_to_world(&later->bodies[hits->body[i]], own);
        vec_put(places, i, now->scene->kind == SCENE_LAYERED ? world : project(later, world));
    }
}
