// Rotations, and the poses of cameras and objects. Angles are in radians.
#pragma once

#include "lib/image/vector.h"

typedef struct {
    Vec x, y, z; // rows
} Rotation;

INLINED Vec rotate(Rotation m, Vec v)
{
    return (Vec){vec_dot(m.x, v), vec_dot(m.y, v), vec_dot(m.z, v)};
}

// Multiplies by the transpose.
INLINED Vec rotate_back(Rotation m, Vec v)
{
    return vec_add(vec_add(vec_scale(m.x, v.x), vec_scale(m.y, v.y)), vec_scale(m.z, v.z));
}

INLINED Rotation rotation_product(Rotation a, Rotation b)
{
    return (Rotation){rotate_back(b, a.x), rotate_back(b, a.y), rotate_back(b, a.z)};
}

INLINED Rotation rotation_transpose(Rotation m)
{
    return (Rotation){{m.x.x, m.y.x, m.z.x}, {m.x.y, m.y.y, m.z.y}, {m.x.z, m.y.z, m.z.z}};
}

INLINED Rotation about_x(float angle)
{
    return (Rotation){{1, 0, 0}, {0, cosf(angle), -sinf(angle)}, {0, sinf(angle), cosf(angle)}};
}

INLINED Rotation about_y(float angle)
{
    return (Rotation){{cosf(angle), 0, sinf(angle)}, {0, 1, 0}, {-sinf(angle), 0, cosf(angle)}};
}

INLINED Rotation about_z(float angle)
{
    return (Rotation){{cosf(angle), -sinf(angle), 0}, {sinf(angle), cosf(angle), 0}, {0, 0, 1}};
}

// Rx Ry Rz.
INLINED Rotation about_axes(Vec angles)
{
    return rotation_product(about_x(angles.x),
                            rotation_product(about_y(angles.y), about_z(angles.z)));
}

// Takes an object's or a camera's own coordinates to the world's: X goes to
// rotation (scale X) + position. A rigid motion is a pose of scale 1.
typedef struct {
    Rotation rotation;
    Vec position;
    float scale;
} Pose;

static const Pose POSE_IDENTITY = {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}, {0, 0, 0}, 1};

INLINED Vec pose_to_world(const Pose *pose, Vec own)
{
    return vec_add(rotate(pose->rotation, vec_scale(own, pose->scale)), pose->position);
}

INLINED Vec pose_to_own(const Pose *pose, Vec world)
{
    return vec_scale(rotate_back(pose->rotation, vec_sub(world, pose->position)), 1 / pose->scale);
}

// The pose in the world of what has the pose `child` in the coordinates of `parent`.
Pose pose_compose(Pose parent, Pose child);
// The pose `to` in the coordinates of `from`.
Pose pose_relative(Pose from, Pose to);

// To and from a row of the field `camera`: tx,ty,tz,rx,ry,rz, with rotation = Rx Ry Rz.
Pose pose_of_row(const float row[6]);
void pose_to_row(Pose pose, float row[6]);
// The rotation's axis times its angle, in degrees; the direction of the position; and its length.
enum { AXIS_ANGLE_VALUES = 7 };
void pose_to_axis_angle(Pose pose, float values[AXIS_ANGLE_VALUES]);
// From [R t], row by row, in a world whose origin is moved to `origin`. Files may hold positions
// so far out that a float would lose a frame's motion, so keep them as doubles and give an origin
// nearby, such as the position at the first of two frames.
Pose pose_of_matrix(const double matrix[12], const double origin[3]);
