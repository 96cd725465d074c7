// Random scenes and their motion. Time is counted in steps; two frames are usually one step apart.
//
// A layered scene is flat cut-outs over a backdrop, in the picture's own plane: -1 to 1, y down.
// A tabletop scene is solids on a floor before a wall, with y up and z away from the camera.
#pragma once

#include "lib/base/random.h"
#include "lib/scene/texture.h"

typedef enum { SCENE_TABLETOP, SCENE_LAYERED } SceneKind;

// A round cut-out is a blob, and a round solid an ellipsoid. Only solids are cylinders.
typedef enum { SHAPE_ROUND, SHAPE_BOX, SHAPE_CYLINDER } Shape;

// Indices of a scene's bodies. The ground is the floor or the backdrop; layered scenes have no
// wall.
enum { GROUND, WALL, FIRST_OBJECT, MOST_OBJECTS = 6, MOST_BODIES = FIRST_OBJECT + MOST_OBJECTS };

typedef struct {
    Shape shape;
    Vec size;         // half its extent along its own axes
    float raggedness; // of a blob's outline
    Texture texture;
    int support; // the body that it rests on and moves with
    Vec at;
    float turn;
    Vec velocity; // these three are per step, and on top of the support's motion
    float spin, growth;
} Body;

typedef struct {
    SceneKind kind;
    int count; // of bodies, the ground and the wall included
    Body bodies[MOST_BODIES];

    Vec light;       // towards the sun
    Vec wall_normal; // away from the camera
    float wall_distance;
    Vec eye;
    float pitch;
    float focal;                // in half widths of the picture
    Vec eye_velocity, eye_spin; // per step, in the camera's first axes
} Scene;

// Takes a body's or the camera's own coordinates to the world's.
typedef struct {
    Rotation turn;
    Vec at;
    float zoom;
} Pose;

// A scene at one time.
typedef struct {
    const Scene *scene;
    Pose bodies[MOST_BODIES];
    Pose camera;
} Moment;

Scene scene_random(SceneKind kind, Random random);
Moment scene_moment(const Scene *scene, float time);
// The second camera in the first one's OpenCV axes, as a row of the field `camera`.
void scene_camera_change(const Moment *from, const Moment *to, float change[6]);
// A body's motion in the first camera's OpenCV axes: its point X goes to R X + t, stated as above.
void scene_body_change(const Moment *from, const Moment *to, int body, float change[6]);

INLINED Vec pose_to_world(const Pose *pose, Vec own)
{
    return vec_add(rotate(pose->turn, vec_scale(own, pose->zoom)), pose->at);
}

INLINED Vec pose_to_own(const Pose *pose, Vec world)
{
    return vec_scale(rotate_back(pose->turn, vec_sub(world, pose->at)), 1 / pose->zoom);
}
