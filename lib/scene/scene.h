// Random scenes. Time is counted in steps; two frames are usually one step apart.
//
// A scene holds entities, and an entity is rigid bodies that are joined together. In a flat scene
// they are cut-outs over a backdrop, in the picture's own plane: -1 to 1, y down. In the others
// they are solids over a floor before a wall, with y up and z towards the wall.
#pragma once

#include "lib/base/random.h"
#include "lib/scene/material.h"
#include "lib/scene/texture.h"

// The first three are plain: each entity is one body with a Texture. The rest are rich.
typedef enum {
    SCENE_TABLETOP,
    SCENE_LAYERED,
    SCENE_SLIDES,
    SCENE_ROOM,
    SCENE_HEAP,
    SCENE_OUTDOORS,
    SCENE_COLLAGE,
    SCENE_DESK,
    SCENE_INTERIOR,
} SceneKind;

// A round cut-out is a blob, and a round solid an ellipsoid. Cut-outs have only the first two.
typedef enum { SHAPE_ROUND, SHAPE_BOX, SHAPE_CYLINDER, SHAPE_CONE, SHAPE_PILLOW, SHAPE_BOWL } Shape;

// Indices of a scene's entities, and of their bodies. The ground is the floor or the backdrop; flat
// scenes have no wall.
enum { GROUND, WALL, FIRST_OBJECT };
// Objects are the entities that are not fixed.
enum { MOST_PLAIN_OBJECTS = 6, MOST_OBJECTS = 24, MOST_ENTITIES = 64, MOST_BODIES = 256 };
enum { NO_PARENT = -1 };

typedef struct {
    Shape shape;
    Vec size;         // half its extent along its own axes
    float raggedness; // of a blob's outline
    union {
        Texture texture;
        Material material;
    };
    int entity;
    int parent;         // the earlier body that it hangs from; with none, it hangs from the entity
    Vec joint;          // in the parent's axes
    Rotation rest;      // from the parent's axes
    float reach;        // from the joint to its centre, along its own y
    float swing, phase; // about its own z, in radians
} Body;

typedef struct {
    int first, end; // its bodies
    int support;    // the entity that it rests on and moves with
    Vec at;
    float turn;
    Vec velocity; // these three are per step, and on top of the support's motion
    float spin, growth;
    float swing_rate; // of its joints, in radians of phase a step

    // The rest is for physics.h.
    bool fixed, shadowless;
    bool held; // it does not fall, as if a hand carried it
    bool rolls;
    Vec extent;       // half that of the upright box or cylinder by which it collides
    Vec lean, tumble; // turns about the world's axes: at first, and per step
    float friction;   // the speed that it loses in a step of sliding
    float bounce;     // the share of its speed that it keeps in a collision
} Entity;

// How a rich scene is lit, and what its camera does to the picture.
typedef struct {
    Vec ambient, sunlight;
    Vec fill;       // towards the bright side of the surroundings; its length is their contrast
    Vec lamp;       // the brightest place
    float falloff;  // of the light, with the square of the distance from there
    float penumbra; // how fast shadows soften with distance
    float blur;     // the weight of each neighbouring pixel; below 0 it sharpens
    float contrast; // the share of an S-curve in its tones
    float noise;    // in levels of 255
    uint32_t seed;
} Lighting;

typedef struct {
    SceneKind kind;
    int entity_count, body_count; // the ground and the wall included
    Entity entities[MOST_ENTITIES];
    Body bodies[MOST_BODIES];
    float time_scale; // steps of the entities' time in one of the camera's
    Lighting lighting;

    Vec light;       // towards the sun
    Vec wall_normal; // away from the camera
    float wall_distance;
    Vec eye;
    Rotation eye_rotation;
    float focal;                // in half widths of the picture
    Vec eye_velocity, eye_spin; // per step, in the camera's first axes
} Scene;

INLINED bool scene_is_flat(const Scene *scene)
{
    return scene->kind == SCENE_LAYERED || scene->kind == SCENE_SLIDES ||
           scene->kind == SCENE_COLLAGE;
}

INLINED bool scene_is_rich(const Scene *scene)
{
    return scene->kind >= SCENE_ROOM;
}

void scene_generate(Scene *scene, SceneKind kind, Random random);
// These add an empty entity, and a body to the last entity. There must be room.
Entity *scene_add_entity(Scene *scene, Entity entity);
Body *scene_add_body(Scene *scene, Shape shape, Vec size);
