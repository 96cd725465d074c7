// Generates the rich scenes of solids.
#include "lib/base/arena.h"
#include "lib/scene/distributions.h"
#include "lib/scene/layout.h"
#include "lib/scene/setup.h"

static const int HOUSEHOLD[PREFAB_SLAB] = {
    [PREFAB_BALL] = 3,   [PREFAB_BLOCK] = 5,  [PREFAB_PACKAGE] = 7, [PREFAB_CAN] = 4,
    [PREFAB_CONE] = 2,   [PREFAB_BOTTLE] = 4, [PREFAB_MUG] = 2,     [PREFAB_BOWL] = 3,
    [PREFAB_LUMP] = 5,   [PREFAB_TOOL] = 2,   [PREFAB_CART] = 1,    [PREFAB_CHAIR] = 1,
    [PREFAB_PLANT] = 1,  [PREFAB_ARM] = 2,    [PREFAB_ROPE] = 1,    [PREFAB_SHEET] = 2,
    [PREFAB_ANIMAL] = 2, [PREFAB_PERSON] = 2,
};
static const int LARGE[PREFAB_SLAB] = {
    [PREFAB_BLOCK] = 2, [PREFAB_PACKAGE] = 2, [PREFAB_LUMP] = 2,   [PREFAB_CHAIR] = 3,
    [PREFAB_PLANT] = 2, [PREFAB_ARM] = 3,     [PREFAB_PERSON] = 3, [PREFAB_CAN] = 1,
};
static const int OUTDOOR[PREFAB_SLAB] = {
    [PREFAB_BALL] = 1,  [PREFAB_BLOCK] = 1,  [PREFAB_CONE] = 1,
    [PREFAB_LUMP] = 1,  [PREFAB_CART] = 3,   [PREFAB_CHAIR] = 1,
    [PREFAB_PLANT] = 1, [PREFAB_ANIMAL] = 7, [PREFAB_PERSON] = 5,
};

static const float SIDE_WALL_EXTENT = 20;

// The camera's pitch and heading lie between the x and y of `least` and `most`.
static void setup_indoors(Scene *scene, Random *random, Vec subject, float away, Vec least,
                          Vec most)
{
    Vec angles = uniform_vec(random, least, most);
    // A camera in a hand or on a robot may be well off level.
    angles.z = gaussian(random, bernoulli(random, 0.25F) ? 0.25F : 0.03F);
    setup_camera(scene, random, subject, away, angles);
    setup_light(scene, random, subject, true);
    setup_sensor(scene, random);
}

static Bounds area(float half_width, float front, float back)
{
    return (Bounds){{-half_width, 0, front}, {half_width, 0, back}};
}

// Closes the room at the back and on both sides, at `corner` and its mirror image.
static void add_walls(Scene *scene, Random *random, Vec corner)
{
    scene->bodies[GROUND].material = material_random(random, USE_FURNITURE, 1.5F);
    setup_wall(scene, corner.z, material_random(random, USE_WALL, 2));
    for (int side = -1; side <= 1; side += 2) {
        Vec base = {side * (corner.x + 1), -1, 0};
        Entity *wall = add_fixture(scene, random, PREFAB_SLAB, base,
                                   (Vec){1, SIDE_WALL_EXTENT, SIDE_WALL_EXTENT});
        if (!wall)
            continue;
        wall->shadowless = true;
        bool alike = bernoulli(random, 0.6F);
        scene->bodies[wall->first].material =
            alike ? scene->bodies[WALL].material : material_random(random, USE_WALL, 2);
    }
}

// Stands furniture between `front` and the back wall, and hangs pictures on that.
static void furnish(Scene *scene, Random *random, Vec corner, float front)
{
    static const Prefab FURNITURE[] = {PREFAB_SLAB,    PREFAB_TABLE, PREFAB_SHELVES,
                                       PREFAB_SHELVES, PREFAB_FENCE, PREFAB_FRAME};
    for (int left = uniform_int(random, 2, 9); left > 0; left--) {
        Prefab prefab = FURNITURE[random_below(random, COUNT_OF(FURNITURE))];
        Vec size = uniform_vec(random, (Vec){0.3F, 0.5F, 0.3F}, (Vec){1.4F, 2.2F, 0.9F});
        size.z =
            lesser(prefab >= PREFAB_FRAME ? size.z / 10 : size.z, (corner.z - front) * size.z / 2);
        Vec base = uniform_vec(random, (Vec){-corner.x, 0, front + size.z},
                               (Vec){corner.x, 0, corner.z - size.z});
        add_fixture(scene, random, prefab, base, size);
    }
    for (int left = uniform_int(random, 0, 5); left > 0; left--) {
        Vec size = uniform_vec(random, (Vec){0.2F, 0.2F, 0.02F}, (Vec){1.2F, 1, 0.1F});
        Vec base =
            uniform_vec(random, (Vec){-corner.x, 0.5F, corner.z}, (Vec){corner.x, 4, corner.z});
        add_fixture(scene, random, PREFAB_FRAME, base, size);
    }
}

// Clear of the table and the eye. Returns the room's far corner.
static Vec add_walls_around(Scene *scene, Random *random, Vec table)
{
    Vec corner = {greater(table.x, fabsf(scene->eye.x) + 1) + log_uniform(random, 0.2F, 4)};
    corner.z = table.z + log_uniform(random, 0.3F, 9);
    add_walls(scene, random, corner);
    return corner;
}

void lay_out_room(Scene *scene, Random *random)
{
    Vec table = uniform_vec(random, (Vec){1.4F, 0.5F, 1}, (Vec){3.2F, 1.1F, 2.2F});
    bool on_table = bernoulli(random, 0.7F);
    Vec subject = {0, (on_table ? 2 * table.y : 0) + uniform(random, 0.15F, 0.6F), 0};
    float away = log_uniform(random, 2.1F, 5);
    scene->focal = log_uniform(random, 1.3F, 3);
    setup_indoors(scene, random, subject, away, (Vec){0.05F, -0.7F, 0}, (Vec){0.9F, 0.7F, 0});

    Vec corner = add_walls_around(scene, random, table);
    if (on_table)
        add_fixture(scene, random, bernoulli(random, 0.7F) ? PREFAB_TABLE : PREFAB_SLAB, (Vec){0},
                    table);
    furnish(scene, random, corner, table.z);

    float view = lesser(away / scene->focal, 2); // half the picture's width at the subject
    Scatter far = {uniform_int(random, 0, 7),         LARGE, 0.4F, 1.3F,
                   area(corner.x, table.z, corner.z), 0.2F};
    scatter_objects(scene, random, &far);
    Scatter near = {(int)log_uniform(random, 4, 20),
                    HOUSEHOLD,
                    0.15F * view,
                    0.5F * view,
                    area(lesser(1.2F * view, table.x), -lesser(view, table.z), table.z),
                    .stacked = 0.5F};
    near.moving = uniform(random, 0.15F, 0.55F);
    scatter_objects(scene, random, &near);
}

// Many small things on one large surface, seen from anywhere between its level and straight above.
void lay_out_desk(Scene *scene, Random *random)
{
    Vec table = uniform_vec(random, (Vec){2, 0.8F, 1.2F}, (Vec){4.5F, 1.6F, 3});
    Vec subject = {0, 2 * table.y, 0};
    float away = log_uniform(random, 2.4F, 5);
    scene->focal = log_uniform(random, 1.4F, 3);
    setup_indoors(scene, random, subject, away, (Vec){0.25F, -0.8F, 0}, (Vec){1.45F, 0.8F, 0});

    Vec corner = add_walls_around(scene, random, table);
    add_fixture(scene, random, PREFAB_TABLE, (Vec){0}, table);
    furnish(scene, random, corner, table.z);

    float view = lesser(away / scene->focal, 2);
    Scatter things = {uniform_int(random, 5, MOST_OBJECTS),
                      HOUSEHOLD,
                      0.05F * view,
                      0.35F * view,
                      area(lesser(1.1F * view, table.x), -lesser(view, table.z), table.z),
                      .stacked = 0.2F};
    things.moving = uniform(random, 0.15F, 0.45F);
    scatter_objects(scene, random, &things);
}

// Beds, tables and counters on the floor, and cupboards along the side walls.
static void furnish_floor(Scene *scene, Random *random, Vec corner)
{
    for (int left = uniform_int(random, 1, 5); left > 0; left--) {
        Vec size = uniform_vec(random, (Vec){0.6F, 0.45F, 0.6F}, (Vec){2.2F, 1, 2});
        Vec base = uniform_vec(random, (Vec){-corner.x, 0, -1.5F}, (Vec){corner.x, 0, corner.z});
        add_fixture(scene, random, bernoulli(random, 0.5F) ? PREFAB_TABLE : PREFAB_SLAB, base,
                    size);
    }
    for (int left = uniform_int(random, 0, 5); left > 0; left--) {
        Vec size = uniform_vec(random, (Vec){0.3F, 0.8F, 0.6F}, (Vec){0.8F, 2.3F, 2});
        Vec base = {corner.x - size.x, 0, uniform(random, -3, corner.z)};
        base.x *= bernoulli(random, 0.5F) ? 1 : -1;
        add_fixture(scene, random, bernoulli(random, 0.5F) ? PREFAB_SHELVES : PREFAB_SLAB, base,
                    size);
    }
}

// A whole room, as someone who stands in it sees it.
void lay_out_interior(Scene *scene, Random *random)
{
    Vec subject = {0, uniform(random, 1.7F, 2.8F), 0};
    float away = uniform(random, 3, 4.5F);
    scene->focal = log_uniform(random, 1.3F, 2.6F);
    setup_indoors(scene, random, subject, away, (Vec){0, -0.9F, 0}, (Vec){0.45F, 0.9F, 0});

    Vec corner = {fabsf(scene->eye.x) + log_uniform(random, 1.2F, 5)};
    corner.z = log_uniform(random, 1.5F, 12);
    add_walls(scene, random, corner);
    furnish_floor(scene, random, corner);
    furnish(scene, random, corner, corner.z / 3);

    Bounds floor = area(corner.x, -1.5F, corner.z);
    scatter_objects(scene, random,
                    &(Scatter){uniform_int(random, 2, 9), LARGE, 0.6F, 1.5F, floor, 0.3F});
    scatter_objects(scene, random,
                    &(Scatter){uniform_int(random, 4, 16), HOUSEHOLD, 0.15F, 0.6F, floor, 0.3F});
}

static void add_bin(Scene *scene, Random *random, Vec size)
{
    Material material = material_random(random, USE_OBJECT, 1);
    float thickness = uniform(random, 0.02F, 0.08F);
    // The long sides are a little higher, so that no two faces lie in one plane.
    Vec end = {thickness, size.y, size.z},
        side = {size.x + 2 * thickness, size.y + 0.01F, thickness};
    const Vec slabs[][2] = {
        {{0}, {size.x, 0.01F, size.z}}, {{size.x}, end},         {{-size.x}, end},
        {{0, 0, size.z}, side},         {{0, 0, -size.z}, side},
    };
    for (size_t i = 0; i < COUNT_OF(slabs); i++) {
        Entity *slab = add_fixture(scene, random, PREFAB_SLAB, slabs[i][0], slabs[i][1]);
        if (slab)
            scene->bodies[slab->first].material = material;
    }
}

void lay_out_heap(Scene *scene, Random *random)
{
    Vec subject = {0, 0.2F, 0};
    float away = uniform(random, 2.6F, 4.2F);
    scene->focal = log_uniform(random, 1.5F, 3);
    setup_indoors(scene, random, subject, away, (Vec){0.6F, -0.6F, 0}, (Vec){1.55F, 0.6F, 0});

    float view = away / scene->focal;
    add_walls(scene, random, (Vec){5, 0, 1.4F * view + uniform(random, 0, 2)});
    Vec bin =
        vec_scale(uniform_vec(random, (Vec){0.8F, 0.08F, 0.65F}, (Vec){1.3F, 0.3F, 1.2F}), view);
    if (bernoulli(random, 0.4F))
        add_bin(scene, random, bin);
    Scatter heap = {uniform_int(random, 6, 20),
                    HOUSEHOLD,
                    0.17F * view,
                    0.5F * view,
                    area(0.9F * bin.x, -0.9F * bin.z, 0.9F * bin.z),
                    .heaped = true};
    heap.moving = uniform(random, 0.15F, 0.45F);
    scatter_objects(scene, random, &heap);
}

static void add_landscape(Scene *scene, Random *random)
{
    static const Prefab SCENERY[] = {PREFAB_TREE,  PREFAB_TREE,  PREFAB_TREE, PREFAB_FENCE,
                                     PREFAB_FENCE, PREFAB_FRAME, PREFAB_SLAB};
    for (int left = uniform_int(random, 5, 22); left > 0; left--) {
        Prefab prefab = SCENERY[random_below(random, COUNT_OF(SCENERY))];
        float depth = log_uniform(random, prefab == PREFAB_FENCE ? 2.5F : 7,
                                  scene->wall_distance - scene->eye.z);
        Vec size = lognormal_vec(random, 0.25F + depth / 16, 0.4F, 0.35F, 0.2F);
        size.z *= prefab == PREFAB_FENCE ? 0.05F : 1;
        Vec base = {uniform(random, -1.2F, 1.2F) * depth / scene->focal, 0, scene->eye.z + depth};
        add_fixture(scene, random, prefab, base, size);
    }
}

void lay_out_outdoors(Scene *scene, Random *random)
{
    Vec subject = {0, uniform(random, 0.5F, 0.9F), 0};
    float away = uniform(random, 2.8F, 5.5F);
    scene->focal = log_uniform(random, 1.5F, 3.2F);
    Vec angles = {log_uniform(random, 0.02F, 0.45F)};
    angles.z = gaussian(random, 0.03F);
    setup_camera(scene, random, subject, away, angles);
    setup_light(scene, random, subject, false);
    setup_sensor(scene, random);

    scene->bodies[GROUND].material = material_random(random, USE_LAND, 1);
    // The sky is painted on the wall, which is near enough for its depth to be exact.
    MaterialUse backdrop = bernoulli(random, 0.8F) ? USE_SKY : USE_PICTURE;
    float distance = uniform(random, 12, 30);
    setup_wall(scene, distance, material_random(random, backdrop, distance / 4));
    add_landscape(scene, random);

    float view = away / scene->focal;
    Scatter near = {uniform_int(random, 1, 4),      OUTDOOR, 0.25F * view, 0.6F * view,
                    area(0.8F * view, -0.6F, 1.5F), 0.65F};
    scatter_objects(scene, random, &near);
    Scatter far = {uniform_int(random, 0, 6), OUTDOOR, 0.3F, 0.7F, area(3 * view, 2, 9), 0.4F};
    scatter_objects(scene, random, &far);
}
