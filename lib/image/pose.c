#include "lib/image/pose.h"

#include <string.h>

// Past this sine of ry, the x and z axes are so nearly one that the textbook angles are imprecise.
static const float NEAR_GIMBAL_LOCK = 0.999F;

Pose pose_compose(Pose parent, Pose child)
{
    return (Pose){rotation_product(parent.rotation, child.rotation),
                  pose_to_world(&parent, child.position), parent.scale * child.scale};
}

Pose pose_relative(Pose from, Pose to)
{
    return (Pose){rotation_product(rotation_transpose(from.rotation), to.rotation),
                  pose_to_own(&from, to.position), to.scale / from.scale};
}

Pose pose_of_row(const float row[6])
{
    return (Pose){about_axes((Vec){row[3], row[4], row[5]}), {row[0], row[1], row[2]}, 1};
}

// Subtracting from 0, unlike negating, never gives -0.
void pose_to_row(Pose pose, float row[6])
{
    Rotation m = pose.rotation;
    row[0] = pose.position.x;
    row[1] = pose.position.y;
    row[2] = pose.position.z;
    row[3] = atan2f(0 - m.y.z, m.z.z);
    if (fabsf(m.x.z) < NEAR_GIMBAL_LOCK) {
        row[4] = asinf(m.x.z);
        row[5] = atan2f(0 - m.x.y, m.x.x);
    } else {
        // Here rx is arbitrary. Whatever it came out as, ry and rz make up the rest.
        Rotation rest = rotation_product(about_x(-row[3]), m);
        row[4] = atan2f(rest.x.z, rest.z.z);
        row[5] = atan2f(rest.y.x, rest.y.y);
    }
}

void pose_to_axis_angle(Pose pose, float values[AXIS_ANGLE_VALUES])
{
    static const float LEAST_LENGTH = 1e-6F;
    Rotation m = pose.rotation;
    Vec axis = vec_scale((Vec){m.z.y - m.y.z, m.x.z - m.z.x, m.y.x - m.x.y}, 0.5F);
    float sine = sqrtf(vec_dot(axis, axis)), length = sqrtf(vec_dot(pose.position, pose.position));
    float degrees = atan2f(sine, (m.x.x + m.y.y + m.z.z - 1) / 2) * (float)(180 / M_PI);
    Vec turn = vec_scale(axis, sine > 0 ? degrees / sine : 0);
    Vec way = vec_scale(pose.position, 1 / (length + LEAST_LENGTH));
    const float all[] = {turn.x, turn.y, turn.z, way.x, way.y, way.z, length};
    memcpy(values, all, sizeof all);
}

Pose pose_of_matrix(const double matrix[12], const double origin[3])
{
    const double *x = matrix, *y = matrix + 4, *z = matrix + 8;
    return (Pose){{{x[0], x[1], x[2]}, {y[0], y[1], y[2]}, {z[0], z[1], z[2]}},
                  {x[3] - origin[0], y[3] - origin[1], z[3] - origin[2]},
                  1};
}
