// Where everything is at a given time.
#include "lib/scene/scene.h"

static Pose camera_pose(const Scene *scene, float time)
{
    Rotation pitch = about_x(scene->pitch);
    Vec spun = vec_scale(scene->eye_spin, time);
    Rotation spin =
        rotation_product(about_x(spun.x), rotation_product(about_y(spun.y), about_z(spun.z)));
    Vec moved = rotate(pitch, vec_scale(scene->eye_velocity, time));
    return (Pose){rotation_product(pitch, spin), vec_add(scene->eye, moved), 1};
}

Moment scene_moment(const Scene *scene, float time)
{
    Moment moment = {.scene = scene, .camera = camera_pose(scene, time)};
    float turned[MOST_BODIES] = {0};
    for (int i = 0; i < scene->count; i++) {
        const Body *body = &scene->bodies[i];
        Vec at = body->at;
        if (body->support != GROUND) {
            turned[i] = turned[body->support];
            Vec offset = vec_sub(at, scene->bodies[body->support].at);
            at = vec_add(moment.bodies[body->support].at, rotate(about_y(turned[i]), offset));
        }
        turned[i] += body->spin * time;
        float turn = body->turn + turned[i];
        moment.bodies[i] = (Pose){
            .turn = scene->kind == SCENE_LAYERED ? about_z(turn) : about_y(turn),
            .at = vec_add(at, vec_scale(body->velocity, time)),
            .zoom = expf(body->growth * time),
        };
    }
    return moment;
}

void scene_camera_change(const Moment *from, const Moment *to, float change[6])
{
    Vec moved = pose_to_own(&from->camera, to->camera.at);
    // The columns of Rx Ry Rz: the second camera's axes as the first one sees them.
    Vec right = rotate_back(from->camera.turn, rotate(to->camera.turn, (Vec){1, 0, 0}));
    Vec up = rotate_back(from->camera.turn, rotate(to->camera.turn, (Vec){0, 1, 0}));
    Vec ahead = rotate_back(from->camera.turn, rotate(to->camera.turn, (Vec){0, 0, 1}));
    // OpenCV's y points down, which reverses that axis and the turns about the other two.
    change[0] = moved.x;
    change[1] = 0 - moved.y;
    change[2] = moved.z;
    change[3] = atan2f(ahead.y, ahead.z);
    change[4] = asinf(ahead.x);
    change[5] = atan2f(up.x, right.x);
}

// It is the change of a camera that rides on the body.
void scene_body_change(const Moment *from, const Moment *to, int body, float change[6])
{
    const Pose *before = &from->bodies[body], *after = &to->bodies[body];
    Rotation back = {rotate(before->turn, (Vec){1, 0, 0}), rotate(before->turn, (Vec){0, 1, 0}),
                     rotate(before->turn, (Vec){0, 0, 1})};
    Moment ridden = {.camera = {
                         rotation_product(rotation_product(after->turn, back), from->camera.turn),
                         pose_to_world(after, pose_to_own(before, from->camera.at)),
                     }};
    scene_camera_change(from, &ridden, change);
}
