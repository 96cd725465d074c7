// Draws scenes at random. The numbers here are the distribution that the starter model was trained
// on. Each draw has a statement of its own, since C leaves the order within one to the compiler.
#include "lib/scene/scene.h"

#include <stdbool.h>

enum { PLACING_TRIES = 30 };

static const float FULL_TURN = 6.28F;
static const float HIGHEST_SUPPORT =
    0.9F; // nothing is stacked on a body whose centre is above this
static const float STACKED_SCALE = 0.8F;

static float between(Random *random, float low, float high)
{
    return low + (high - low) * random_uniform(random);
}

static bool chance(Random *random, float probability)
{
    return random_uniform(random) < probability;
}

// Nearly normal, and never past three deviations.
static float bell(Random *random, float deviation)
{
    float sum = 0;
    for (int i = 0; i < 3; i++)
        sum += random_uniform(random);
    return deviation * 2 * (sum - 1.5F);
}

// An axis with no deviation takes no draw.
static Vec bells(Random *random, float x, float y, float z)
{
    Vec v = {0};
    v.x = x ? bell(random, x) : 0;
    v.y = y ? bell(random, y) : 0;
    v.z = z ? bell(random, z) : 0;
    return v;
}

static Vec stretched(Random *random, float size, float x, float y, float z)
{
    Vec logs = bells(random, x, y, z);
    return vec_scale((Vec){expf(logs.x), expf(logs.y), expf(logs.z)}, size);
}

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

static Body random_layer(Random *random, float speed, bool backdrop)
{
    Body body = {0};
    float size = expf(between(random, -1.7F, -0.4F));
    body.size = stretched(random, size, 0.35F, 0.35F, 0);
    body.raggedness = between(random, 0, 0.7F);
    body.shape = chance(random, 0.35F) ? SHAPE_BOX : SHAPE_ROUND;
    body.texture = random_texture(random, 4);
    body.at.x = between(random, -0.9F, 0.9F);
    body.at.y = between(random, -0.9F, 0.9F);
    body.turn = between(random, 0, FULL_TURN);
    float moves = chance(random, backdrop ? 0.6F : 0.75F);
    body.velocity = vec_scale(bells(random, speed, speed, 0), moves);
    body.spin = bell(random, speed * (backdrop ? 0.15F : 0.9F)) * moves;
    body.growth = bell(random, speed * (backdrop ? 0.15F : 0.4F)) * moves;
    return body;
}

static void lay_out_layers(Scene *scene, Random *random)
{
    int objects = 1 + (int)between(random, 0, MOST_OBJECTS);
    float speed = expf(between(random, -3.6F, -2));
    scene->bodies[GROUND] = random_layer(random, speed, true);
    for (int i = 0; i < objects; i++)
        scene->bodies[scene->count++] = random_layer(random, speed, false);
}

static void lay_out_room(Scene *scene, Random *random)
{
    scene->pitch = between(random, 0.15F, 0.85F);
    scene->focal = between(random, 1.6F, 2.4F);
    float away = between(random, 2.8F, 3.8F);
    scene->eye = (Vec){0, away * sinf(scene->pitch) + 0.4F, -away * cosf(scene->pitch)};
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

static float footprint(const Body *body)
{
    return greater(body->size.x, body->size.z);
}

// Stacks the body on the one before or stands it on the floor. False if it meets another there.
static bool place(const Scene *scene, Random *random, Body *body)
{
    const Body *last = &scene->bodies[scene->count - 1];
    if (last->shape != SHAPE_ROUND && last->at.y < HIGHEST_SUPPORT && chance(random, 0.4F)) {
        body->support = scene->count - 1;
        body->size = vec_scale(body->size, STACKED_SCALE);
        body->at = vec_add(last->at, bells(random, 0.05F, 0, 0.05F));
        body->at.y += last->size.y + body->size.y;
        return true;
    }
    body->at.x = between(random, -1.3F, 1.3F);
    body->at.y = body->size.y;
    body->at.z = between(random, -1, 1.1F);
    for (int i = FIRST_OBJECT; i < scene->count; i++) {
        Vec apart = vec_sub(scene->bodies[i].at, body->at);
        if (hypotf(apart.x, apart.z) < footprint(body) + footprint(&scene->bodies[i]))
            return false;
    }
    return true;
}

static void set_moving(Random *random, Body *body)
{
    body->velocity.x = bell(random, 0.13F);
    if (chance(random, 0.35F))
        body->velocity.y = fabsf(bell(random, 0.14F));
    body->velocity.z = bell(random, 0.13F);
    if (chance(random, 0.4F))
        body->spin = bell(random, 0.15F);
}

static void lay_out_tabletop(Scene *scene, Random *random)
{
    lay_out_room(scene, random);
    int wanted = FIRST_OBJECT + 2 + (int)between(random, 0, MOST_OBJECTS - 1);
    for (int tries = 0; tries < PLACING_TRIES && scene->count < wanted; tries++) {
        Body body = {0};
        float size = between(random, 0.24F, 0.52F);
        body.size = stretched(random, size, 0.22F, 0.28F, 0.22F);
        body.shape = (Shape)between(random, SHAPE_ROUND, SHAPE_CYLINDER + 0.999F);
        body.texture = random_texture(random, 2.6F);
        body.turn = between(random, 0, FULL_TURN);
        if (!place(scene, random, &body))
            continue;
        if (chance(random, 0.4F))
            set_moving(random, &body);
        scene->bodies[scene->count++] = body;
    }
}

Scene scene_random(SceneKind kind, Random random)
{
    Scene scene = {.kind = kind, .count = FIRST_OBJECT};
    if (kind == SCENE_LAYERED)
        lay_out_layers(&scene, &random);
    else
        lay_out_tabletop(&scene, &random);
    return scene;
}
