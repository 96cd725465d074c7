#include "lib/scene/layout.h"

Thing *scene_add_thing(Scene *scene, Thing thing)
{
    thing.first = thing.end = scene->body_count;
    scene->things[scene->thing_count] = thing;
    return &scene->things[scene->thing_count++];
}

Body *scene_add_body(Scene *scene, Shape shape, Vec size)
{
    int thing = scene->thing_count - 1;
    Body *body = &scene->bodies[scene->body_count++];
    *body = (Body){shape, size, .thing = thing, .parent = NO_PARENT, .rest = about_z(0)};
    scene->things[thing].end = scene->body_count;
    return body;
}

void scene_draw(Scene *scene, SceneKind kind, Random random)
{
    static void (*const LAY_OUT[])(Scene *, Random *) = {
        [SCENE_TABLETOP] = lay_out_tabletop, [SCENE_LAYERED] = lay_out_layers,
        [SCENE_ROOM] = lay_out_room,         [SCENE_HEAP] = lay_out_heap,
        [SCENE_OUTDOORS] = lay_out_outdoors, [SCENE_COLLAGE] = lay_out_collage,
    };
    *scene = (Scene){.kind = kind, .tempo = 1};
    while (scene->thing_count < FIRST_OBJECT) {
        scene_add_thing(scene, (Thing){.fixed = true});
        scene_add_body(scene, SHAPE_BOX, (Vec){0});
    }
    LAY_OUT[kind](scene, &random);
}
