// Draws the plain scenes. They are a fixed test set, so no number or order of draws here may
// change.
#include "lib/scene/chance.h"
#include "lib/scene/layout.h"

enum { PLACING_TRIES = 30 };

// Nothing is stacked on a thing whose centre is above this.
static const float HIGHEST_SUPPORT = 0.9F;
static const float STACKED_SCALE = 0.8F;

static Vec random_colour(Random *random)
{
    float grey = between(random, 0.08F, 0.92F);
    float vividness = random_uniform(random);
    float spread = 0.04F + 0.26F * vividness * vividness;
    Vec tint = bells(random, spread, spread * 0.7F, spread);
    return (Vec){saturate(grey + tint.x), saturate(grey + tint.y), saturate(grey + tint.z)};
}

static Texture random_texture(Random *random, float frequency)
{
    Texture texture = {.first = random_colour(random)};
    float contrast = between(random, 0.15F, 1);
    texture.second = vec_mix(texture.first, random_colour(random), contrast);
    texture.spot = random_colour(random);
    frequency *= expf(between(random, -0.9F, 0.7F));
    texture.frequency = stretched(random, frequency, 0.45F, 0.45F, 0.45F);
    texture.sharpness = expf(between(random, -0.3F, 2.8F));
    texture.spot_level = between(random, 0.35F, 0.95F);
    texture.grain = between(random, 0, 0.16F);
    texture.turn = about_z(between(random, 0, FULL_TURN / 2));
    texture.seed = (uint32_t)random_bits(random);
    return texture;
}

static void draw_layer(Random *random, float speed, bool backdrop, Thing *thing, Body *body)
{
    float size = expf(between(random, -1.7F, -0.4F));
    body->size = stretched(random, size, 0.35F, 0.35F, 0);
    body->raggedness = between(random, 0, 0.7F);
    body->shape = chance(random, 0.35F) ? SHAPE_BOX : SHAPE_ROUND;
    body->texture = random_texture(random, 4);
    thing->at.x = between(random, -0.9F, 0.9F);
    thing->at.y = between(random, -0.9F, 0.9F);
    thing->turn = between(random, 0, FULL_TURN);
    float moves = chance(random, backdrop ? 0.6F : 0.75F);
    thing->velocity = vec_scale(bells(random, speed, speed, 0), moves);
    thing->spin = bell(random, speed * (backdrop ? 0.15F : 0.9F)) * moves;
    thing->growth = bell(random, speed * (backdrop ? 0.15F : 0.4F)) * moves;
}

void lay_out_layers(Scene *scene, Random *random)
{
    int objects = 1 + (int)between(random, 0, MOST_PLAIN_OBJECTS);
    float speed = expf(between(random, -3.6F, -2));
    draw_layer(random, speed, true, &scene->things[GROUND], &scene->bodies[GROUND]);
    for (int i = 0; i < objects; i++) {
        Thing *thing = scene_add_thing(scene, (Thing){0});
        draw_layer(random, speed, false, thing, scene_add_body(scene, SHAPE_ROUND, (Vec){0}));
    }
}

static void draw_surroundings(Scene *scene, Random *random)
{
    float pitch = between(random, 0.15F, 0.85F);
    scene->aim = about_x(pitch);
    scene->focal = between(random, 1.6F, 2.4F);
    float away = between(random, 2.8F, 3.8F);
    scene->eye = (Vec){0, away * sinf(pitch) + 0.4F, -away * cosf(pitch)};
    float sideways = bell(random, 0.6F);
    scene->light = vec_unit((Vec){sideways, 1, -between(random, 0.1F, 0.9F)});
    scene->wall_distance = between(random, 1.7F, 4);
    scene->wall_normal = rotate(about_y(bell(random, 0.25F)), (Vec){0, 0, 1});
    scene->bodies[GROUND].texture = random_texture(random, 2);
    scene->bodies[WALL].texture = random_texture(random, 1.6F);
    if (chance(random, 0.5F)) {
        scene->eye_velocity = bells(random, 0.11F, 0.09F, 0.11F);
        if (chance(random, 0.4F))
            scene->eye_spin = bells(random, 0.02F, 0.02F, 0.02F);
    }
}

static float footprint(const Thing *thing)
{
    return greater(thing->extent.x, thing->extent.z);
}

// Stacks the thing on the one before or stands it on the floor. False if it meets another there.
static bool place(const Scene *scene, Random *random, Thing *thing)
{
    const Thing *last = &scene->things[scene->thing_count - 1];
    bool level = !last->fixed && scene->bodies[last->first].shape != SHAPE_ROUND;
    if (level && last->at.y < HIGHEST_SUPPORT && chance(random, 0.4F)) {
        thing->support = scene->thing_count - 1;
        thing->extent = vec_scale(thing->extent, STACKED_SCALE);
        thing->at = vec_add(last->at, bells(random, 0.05F, 0, 0.05F));
        thing->at.y += last->extent.y + thing->extent.y;
        return true;
    }
    thing->at.x = between(random, -1.3F, 1.3F);
    thing->at.y = thing->extent.y;
    thing->at.z = between(random, -1, 1.1F);
    for (int i = FIRST_OBJECT; i < scene->thing_count; i++) {
        Vec apart = vec_sub(scene->things[i].at, thing->at);
        if (hypotf(apart.x, apart.z) < footprint(thing) + footprint(&scene->things[i]))
            return false;
    }
    return true;
}

static void set_moving(Random *random, Thing *thing)
{
    thing->velocity.x = bell(random, 0.13F);
    if (chance(random, 0.35F))
        thing->velocity.y = fabsf(bell(random, 0.14F));
    thing->velocity.z = bell(random, 0.13F);
    if (chance(random, 0.4F))
        thing->spin = bell(random, 0.15F);
}

void lay_out_tabletop(Scene *scene, Random *random)
{
    draw_surroundings(scene, random);
    int wanted = FIRST_OBJECT + 2 + (int)between(random, 0, MOST_PLAIN_OBJECTS - 1);
    for (int tries = 0; tries < PLACING_TRIES && scene->thing_count < wanted; tries++) {
        Thing thing = {0};
        float size = between(random, 0.24F, 0.52F);
        thing.extent = stretched(random, size, 0.22F, 0.28F, 0.22F);
        Shape shape = (Shape)between(random, SHAPE_ROUND, SHAPE_CYLINDER + 0.999F);
        Texture texture = random_texture(random, 2.6F);
        thing.turn = between(random, 0, FULL_TURN);
        if (!place(scene, random, &thing))
            continue;
        if (chance(random, 0.4F))
            set_moving(random, &thing);
        scene_add_thing(scene, thing);
        scene_add_body(scene, shape, thing.extent)->texture = texture;
    }
}
