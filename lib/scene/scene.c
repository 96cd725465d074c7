#include "lib/scene/layout.h"

Entity *scene_add_entity(Scene *scene, Entity entity)
{
    entity.first = entity.end = scene->body_count;
    scene->entities[scene->entity_count] = entity;
    return &scene->entities[scene->entity_count++];
}

Body *scene_add_body(Scene *scene, Shape shape, Vec size)
{
    int entity = scene->entity_count - 1;
    Body *body = &scene->bodies[scene->body_count++];
    *body = (Body){shape, size, .entity = entity, .parent = NO_PARENT, .rest = about_z(0)};
    scene->entities[entity].end = scene->body_count;
    return body;
}

void scene_generate(Scene *scene, SceneKind kind, Random random)
{
    static void (*const LAY_OUT[])(Scene *, Random *) = {
        [SCENE_TABLETOP] = lay_out_tabletop, [SCENE_LAYERED] = lay_out_layers,
        [SCENE_ROOM] = lay_out_room,         [SCENE_HEAP] = lay_out_heap,
        [SCENE_OUTDOORS] = lay_out_outdoors, [SCENE_COLLAGE] = lay_out_collage,
        [SCENE_DESK] = lay_out_desk,         [SCENE_INTERIOR] = lay_out_interior,
        [SCENE_SLIDES] = lay_out_slides,
    };
    *scene = (Scene){.kind = kind, .time_scale = 1};
    while (scene->entity_count < FIRST_OBJECT) {
        scene_add_entity(scene, (Entity){.fixed = true});
        scene_add_body(scene, SHAPE_BOX, (Vec){0});
    }
    LAY_OUT[kind](scene, &random);
}
