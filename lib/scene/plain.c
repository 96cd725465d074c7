// Generates the plain scenes. They are a fixed test set, so no number or order of draws here may
// change.
#include "lib/scene/distributions.h"
#include "lib/scene/layout.h"

enum { PLACING_TRIES = 30, MOST_SLIDES = 3 };

// At 64 pixels a slide is one patch.
enum { SLIDES_A_SIDE = 8 };
static const float SLIDE = 2.0F / SLIDES_A_SIDE;

// Nothing is stacked on an entity whose centre is above this.
static const float HIGHEST_SUPPORT = 0.9F;
static const float STACKED_SCALE = 0.8F;

static Vec random_colour(Random *random)
{
    float grey = uniform(random, 0.08F, 0.92F);
    float vividness = random_uniform(random);
    float spread = 0.04F + 0.26F * vividness * vividness;
    Vec tint = gaussian_vec(random, spread, spread * 0.7F, spread);
    return (Vec){saturate(grey + tint.x), saturate(grey + tint.y), saturate(grey + tint.z)};
}

static Texture random_texture(Random *random, float frequency)
{
    Texture texture = {.first = random_colour(random)};
    float contrast = uniform(random, 0.15F, 1);
    texture.second = vec_mix(texture.first, random_colour(random), contrast);
    texture.spot = random_colour(random);
    frequency *= expf(uniform(random, -0.9F, 0.7F));
    texture.frequency = lognormal_vec(random, frequency, 0.45F, 0.45F, 0.45F);
    texture.sharpness = expf(uniform(random, -0.3F, 2.8F));
    texture.spot_level = uniform(random, 0.35F, 0.95F);
    texture.grain = uniform(random, 0, 0.16F);
    texture.turn = about_z(uniform(random, 0, FULL_TURN / 2));
    texture.seed = (uint32_t)random_bits(random);
    return texture;
}

static void sample_layer(Random *random, float speed, bool backdrop, Entity *entity, Body *body)
{
    float size = expf(uniform(random, -1.7F, -0.4F));
    body->size = lognormal_vec(random, size, 0.35F, 0.35F, 0);
    body->raggedness = uniform(random, 0, 0.7F);
    body->shape = bernoulli(random, 0.35F) ? SHAPE_BOX : SHAPE_ROUND;
    body->texture = random_texture(random, 4);
    entity->at.x = uniform(random, -0.9F, 0.9F);
    entity->at.y = uniform(random, -0.9F, 0.9F);
    entity->turn = uniform(random, 0, FULL_TURN);
    float moves = bernoulli(random, backdrop ? 0.6F : 0.75F);
    entity->velocity = vec_scale(gaussian_vec(random, speed, speed, 0), moves);
    entity->spin = gaussian(random, speed * (backdrop ? 0.15F : 0.9F)) * moves;
    entity->growth = gaussian(random, speed * (backdrop ? 0.15F : 0.4F)) * moves;
}

void lay_out_layers(Scene *scene, Random *random)
{
    int objects = 1 + (int)uniform(random, 0, MOST_PLAIN_OBJECTS);
    float speed = expf(uniform(random, -3.6F, -2));
    sample_layer(random, speed, true, &scene->entities[GROUND], &scene->bodies[GROUND]);
    for (int i = 0; i < objects; i++) {
        Entity *entity = scene_add_entity(scene, (Entity){0});
        sample_layer(random, speed, false, entity, scene_add_body(scene, SHAPE_ROUND, (Vec){0}));
    }
}

static void set_sliding(Random *random, Entity *entity, float chance)
{
    if (!bernoulli(random, chance))
        return;
    entity->velocity.x = SLIDE * uniform_int(random, -1, 1);
    entity->velocity.y = SLIDE * uniform_int(random, -1, 1);
}

// A rectangle of whole slides, within the picture.
static void sample_tiles(Random *random, Entity *entity, Body *body)
{
    int columns = uniform_int(random, 2, 6), rows = uniform_int(random, 2, 6);
    int left = uniform_int(random, 0, SLIDES_A_SIDE - columns);
    int top = uniform_int(random, 0, SLIDES_A_SIDE - rows);
    body->shape = SHAPE_BOX;
    body->size = (Vec){columns * SLIDE / 2, rows * SLIDE / 2, 1};
    entity->at = (Vec){left * SLIDE - 1 + body->size.x, top * SLIDE - 1 + body->size.y, 0};
}

static void sample_blob(Random *random, Entity *entity, Body *body)
{
    float size = uniform(random, 0.35F, 0.6F);
    body->size = lognormal_vec(random, size, 0.3F, 0.3F, 0);
    body->raggedness = uniform(random, 0, 0.7F);
    entity->at = uniform_vec(random, (Vec){-0.7F, -0.7F, 0}, (Vec){0.7F, 0.7F, 0});
    entity->turn = uniform(random, 0, FULL_TURN);
}

void lay_out_slides(Scene *scene, Random *random)
{
    scene->bodies[GROUND].texture = random_texture(random, 4);
    set_sliding(random, &scene->entities[GROUND], 0.5F);
    for (int left = uniform_int(random, 1, MOST_SLIDES); left > 0; left--) {
        Entity *entity = scene_add_entity(scene, (Entity){0});
        Body *body = scene_add_body(scene, SHAPE_ROUND, (Vec){0});
        (bernoulli(random, 0.65F) ? sample_tiles : sample_blob)(random, entity, body);
        set_sliding(random, entity, 1);
        body->texture = random_texture(random, 4);
    }
}

static void sample_surroundings(Scene *scene, Random *random)
{
    float pitch = uniform(random, 0.15F, 0.85F);
    scene->eye_rotation = about_x(pitch);
    scene->focal = uniform(random, 1.6F, 2.4F);
    float away = uniform(random, 2.8F, 3.8F);
    scene->eye = (Vec){0, away * sinf(pitch) + 0.4F, -away * cosf(pitch)};
    float sideways = gaussian(random, 0.6F);
    scene->light = vec_unit((Vec){sideways, 1, -uniform(random, 0.1F, 0.9F)});
    scene->wall_distance = uniform(random, 1.7F, 4);
    scene->wall_normal = rotate(about_y(gaussian(random, 0.25F)), (Vec){0, 0, 1});
    scene->bodies[GROUND].texture = random_texture(random, 2);
    scene->bodies[WALL].texture = random_texture(random, 1.6F);
    if (bernoulli(random, 0.5F)) {
        scene->eye_velocity = gaussian_vec(random, 0.11F, 0.09F, 0.11F);
        if (bernoulli(random, 0.4F))
            scene->eye_spin = gaussian_vec(random, 0.02F, 0.02F, 0.02F);
    }
}

static float footprint(const Entity *entity)
{
    return greater(entity->extent.x, entity->extent.z);
}

// Stacks the entity on the one before or stands it on the floor. False if it meets another there.
static bool place(const Scene *scene, Random *random, Entity *entity)
{
    const Entity *last = &scene->entities[scene->entity_count - 1];
    bool level = !last->fixed && scene->bodies[last->first].shape != SHAPE_ROUND;
    if (level && last->at.y < HIGHEST_SUPPORT && bernoulli(random, 0.4F)) {
        entity->support = scene->entity_count - 1;
        entity->extent = vec_scale(entity->extent, STACKED_SCALE);
        entity->at = vec_add(last->at, gaussian_vec(random, 0.05F, 0, 0.05F));
        entity->at.y += last->extent.y + entity->extent.y;
        return true;
    }
    entity->at.x = uniform(random, -1.3F, 1.3F);
    entity->at.y = entity->extent.y;
    entity->at.z = uniform(random, -1, 1.1F);
    for (int i = FIRST_OBJECT; i < scene->entity_count; i++) {
        Vec apart = vec_sub(scene->entities[i].at, entity->at);
        if (hypotf(apart.x, apart.z) < footprint(entity) + footprint(&scene->entities[i]))
            return false;
    }
    return true;
}

static void set_moving(Random *random, Entity *entity)
{
    entity->velocity.x = gaussian(random, 0.13F);
    if (bernoulli(random, 0.35F))
        entity->velocity.y = fabsf(gaussian(random, 0.14F));
    entity->velocity.z = gaussian(random, 0.13F);
    if (bernoulli(random, 0.4F))
        entity->spin = gaussian(random, 0.15F);
}

void lay_out_tabletop(Scene *scene, Random *random)
{
    sample_surroundings(scene, random);
    int wanted = FIRST_OBJECT + 2 + (int)uniform(random, 0, MOST_PLAIN_OBJECTS - 1);
    for (int tries = 0; tries < PLACING_TRIES && scene->entity_count < wanted; tries++) {
        Entity entity = {0};
        float size = uniform(random, 0.24F, 0.52F);
        entity.extent = lognormal_vec(random, size, 0.22F, 0.28F, 0.22F);
        Shape shape = (Shape)uniform(random, SHAPE_ROUND, SHAPE_CYLINDER + 0.999F);
        Texture texture = random_texture(random, 2.6F);
        entity.turn = uniform(random, 0, FULL_TURN);
        if (!place(scene, random, &entity))
            continue;
        if (bernoulli(random, 0.4F))
            set_moving(random, &entity);
        scene_add_entity(scene, entity);
        scene_add_body(scene, shape, entity.extent)->texture = texture;
    }
}
