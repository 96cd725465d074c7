// Momentum, friction, falling and collisions. An object collides as an upright cylinder, and a
// fixed thing as a box along the world's axes.
#pragma once

#include "lib/scene/scene.h"

typedef struct {
    Pose pose;
    Vec velocity; // on top of what carries it
    float spin;
} Mover;

typedef struct {
    const Scene *scene;
    int64_t ticks;
    Mover movers[MOST_THINGS];
} Physics;

void physics_start(Physics *physics, const Scene *scene);
// Gives each thing's pose at a time, which may not be earlier than the one before. The times that
// are asked for have no effect on the course of events.
void physics_run(Physics *physics, float time, Pose *poses);

// How far apart the footprints are of an object at `at` and another thing at `other_at`; below 0
// they overlap. `away` becomes the level direction from the other.
float physics_gap(const Thing *object, Vec at, const Thing *other, Vec other_at, Vec *away);
// Whether such a gap leaves enough of the object over the other to rest on it.
bool physics_bears(const Thing *object, float gap);
