#include "lib/scene/futures.h"

#include "lib/image/view.h"
#include "lib/scene/distributions.h"

// One object always moves. These are the chances of each other one, and of each piece of furniture.
static const float OBJECT_MOVES = 0.3F, FIXTURE_MOVES = 0.1F;
// A load moves whenever its support does. Were both pushed equally often, a load in motion would
// mostly mean that its support moves too, and a model would take the two for one.
static const float SUPPORT_MOVES = 0.25F, LOAD_MOVES = 0.85F;
// Shares of the picture: of its area that a fixture may cover and still move, and of its side.
static const float LARGEST_FIXTURE = 0.3F, SHORTEST_MOVE = 0.02F, LONGEST_MOVE = 0.055F;

typedef struct {
    float area, depth; // its share of the picture, and its mean depth there
    bool carries;      // something that shows goes with it
} Sight;

static float depth_at(FirstFrame frame, size_t pixel)
{
    return frame.depth ? frame.depth[pixel] : 1;
}

// What stands on another goes with it, but what lies in a heap slips off.
static int carrier(const Scene *scene, int entity)
{
    return scene->kind == SCENE_HEAP ? GROUND : scene->entities[entity].support;
}

static void measure(const Scene *scene, FirstFrame frame, Sight *sights)
{
    size_t pixels = (size_t)frame.side * frame.side;
    double counts[MOST_ENTITIES] = {0}, depths[MOST_ENTITIES] = {0};
    for (size_t i = 0; i < pixels; i++) {
        counts[frame.entities[i]]++;
        depths[frame.entities[i]] += depth_at(frame, i);
    }
    for (int i = 0; i < MOST_ENTITIES; i++)
        sights[i] = (Sight){counts[i] / (double)pixels, counts[i] ? depths[i] / counts[i] : 0};
    for (int i = FIRST_OBJECT; i < scene->entity_count; i++)
        sights[carrier(scene, i)].carries |= sights[i].area > 0;
}

// Side walls are the fixtures without a shadow, and the only others in a heap are its bin's sides.
static float chance_of_moving(const Scene *scene, int index, Sight sight)
{
    const Entity *entity = &scene->entities[index];
    int below = carrier(scene, index);
    if (!sight.area)
        return 0;
    if (entity->fixed) {
        bool stays =
            entity->shadowless || scene->kind == SCENE_HEAP || sight.area > LARGEST_FIXTURE;
        return stays ? 0 : FIXTURE_MOVES;
    }
    if (sight.carries)
        return SUPPORT_MOVES;
    return below >= FIRST_OBJECT && !scene->entities[below].fixed ? LOAD_MOVES : OBJECT_MOVES;
}

// One of the objects that show and carry nothing, or GROUND.
static int draw_object(const Scene *scene, const Sight *sights, Random *random)
{
    int chosen = GROUND;
    for (int i = FIRST_OBJECT, seen = 0; i < scene->entity_count; i++)
        if (sights[i].area && !sights[i].carries && !scene->entities[i].fixed &&
            !random_below(random, ++seen))
            chosen = i;
    return chosen;
}

// Each entity's move, in pixels at a depth of 1.
static void draw_moves(const Scene *scene, const Sight *sights, int side, Random *random,
                       Point *moves)
{
    int chosen = draw_object(scene, sights, random);
    for (int i = FIRST_OBJECT; i < scene->entity_count; i++) {
        float angle = uniform(random, 0, FULL_TURN);
        float length = uniform(random, SHORTEST_MOVE, LONGEST_MOVE) * side * sights[i].depth;
        bool pushed = bernoulli(random, chance_of_moving(scene, i, sights[i])) || i == chosen;
        moves[i] = moves[carrier(scene, i)];
        if (pushed && !moves[i].x && !moves[i].y)
            moves[i] = (Point){length * cosf(angle), length * sinf(angle)};
    }
}

int scene_add_futures(const Scene *scene, FirstFrame frame, int count, Random random,
                      Record *record)
{
    int side = frame.side;
    Point *flow =
        record_add_array(record, "truth.futures.flow", F32, SHAPE(count, 1, side, side, 2));
    NEED(flow);
    Sight sights[MOST_ENTITIES];
    measure(scene, frame, sights);
    for (int future = 0; future < count; future++) {
        Point moves[MOST_ENTITIES] = {0};
        draw_moves(scene, sights, side, &random, moves);
        for (size_t i = 0; i < (size_t)side * side; i++)
            *flow++ = point_times(moves[frame.entities[i]], 1 / depth_at(frame, i));
    }
    return 0;
}
