// From the user's edit, and what the record knows of objects and depth, to a displacement.
#include "lib/image/mask.h"
#include "lib/probe/depth/depth.h"
#include "lib/probe/edit/edit.h"
#include "lib/probe/segment/segment.h"

// A moved object shows unless the depth puts it behind something by more than this share.
static const float ESTIMATED_MARGIN = 0.2F, MEASURED_MARGIN = 0.01F;

static const double LEAST_IN_VIEW = 0.01; // the share of its area that a moved object must keep

// Masks that move as one.
typedef struct {
    uint8_t *mask;
    const Pose *motion; // from --motions-from
    Vec centre;
} RigidBody;

typedef struct {
    const Prober *prober;
    const psi_edit_params *settings;
    uint64_t seed;
    Record *record;
    Arena *arena;
    Picture picture;
    RigidBody *bodies;
    int count;
    PointCloud cloud;
    bool depth_estimated;
} Planner;

static size_t pixels_of(const Planner *planner)
{
    return (size_t)planner->picture.height * planner->picture.width;
}

// A record's own results describe its first frame, so for another they must be named.
static const char *field_or(const Planner *planner, const char *named, const char *usual)
{
    bool usable = !planner->settings->frame && record_find(planner->record, usual);
    return named ? named : usable ? usual : NULL;
}

static int find_masks(const Planner *planner, const Array **masks)
{
    const char *field = field_or(planner, planner->settings->segments_from, "segments");
    if (planner->settings->at_points) {
        psi_segment_params settings = psi_segment_defaults();
        TRY(segment_points(planner->prober, &settings, planner->seed, planner->picture,
                           planner->record));
        field = "segments";
    }
    if (!field)
        return FAIL("no object to edit; give --point or --segments-from");
    NEED(*masks = record_array(planner->record, field, U8,
                               SHAPE(ANY, planner->picture.height, planner->picture.width)));
    return 0;
}

static int choose_masks(const psi_edit_params *settings, int count, bool *chosen)
{
    for (int i = 0; i < count; i++)
        chosen[i] = !settings->object_count;
    for (int i = 0; i < settings->object_count; i++) {
        int index = settings->objects[i];
        if (index < -count || index >= count)
            return FAIL("there is no object %d among %d", index, count);
        chosen[index < 0 ? index + count : index] = true;
    }
    return 0;
}

// Starts a rigid body, unless the mask has no motion of its own and can join the last.
static int add_mask(Planner *planner, const uint8_t *mask, const Pose *motion)
{
    if (!mask_measure(mask, planner->picture.height, planner->picture.width).area)
        return 0;
    if (motion || !planner->count)
        planner->bodies[planner->count++] =
            (RigidBody){ARENA_NEW(planner->arena, uint8_t, pixels_of(planner)), motion};
    uint8_t *joined = planner->bodies[planner->count - 1].mask;
    NEED(joined);
    for (size_t i = 0; i < pixels_of(planner); i++)
        joined[i] |= mask[i];
    return 0;
}

static int find_bodies(Planner *planner)
{
    const psi_edit_params *settings = planner->settings;
    const Array *masks = NULL;
    TRY(find_masks(planner, &masks));
    int count = masks->shape[0];
    Pose *motions = NULL;
    if (settings->motions_from) {
        int rows = poses_read(planner->record, settings->motions_from, planner->arena, &motions);
        TRY(rows);
        if (rows != count)
            return FAIL("field '%s' has %d motions for %d masks", settings->motions_from, rows,
                        count);
    }
    bool *chosen = ARENA_NEW(planner->arena, bool, count);
    NEED(planner->bodies = ARENA_NEW(planner->arena, RigidBody, count));
    NEED(chosen);
    TRY(choose_masks(settings, count, chosen));
    for (size_t i = 0; i < (size_t)count; i++)
        if (chosen[i])
            TRY(add_mask(planner, (uint8_t *)masks->data + i * pixels_of(planner),
                         motions ? motions + i : NULL));
    if (planner->count || settings->motions_from)
        return 0;
    return FAIL(settings->at_points ? "nothing at the point is likely to move"
                                    : "the object's mask is empty");
}

static int estimate_depth(Planner *planner)
{
    psi_depth_params settings = psi_depth_defaults();
    planner->depth_estimated = true;
    NEED(planner->cloud.depth = ARENA_NEW(planner->arena, float, pixels_of(planner)));
    if (depth_estimate(planner->prober, &settings, planner->seed, planner->picture,
                       planner->cloud.depth) < 0)
        return FAIL_IN("no depth is attached");
    return 0;
}

static int find_depth(Planner *planner)
{
    const char *field = field_or(planner, planner->settings->depth_from, "depth");
    if (!field)
        return estimate_depth(planner);
    const Array *depth = record_array(planner->record, field, F32,
                                      SHAPE(planner->picture.height, planner->picture.width));
    NEED(depth);
    const char *mark = arena_printf(planner->arena, "%s.estimated", field);
    NEED(mark);
    planner->depth_estimated = record_flag(planner->record, mark, false);
    return cloud_take_depth(&planner->cloud, planner->arena, depth->data);
}

static int find_intrinsics(Planner *planner)
{
    int height = planner->picture.height, width = planner->picture.width;
    float side = fmaxf(height, width);
    planner->cloud = (PointCloud){height, width, {side, side}, {width / 2.0F, height / 2.0F}};
    if (!record_find(planner->record, "intrinsics"))
        return 0;
    const Array *intrinsics = record_array(planner->record, "intrinsics", F32, SHAPE(4));
    NEED(intrinsics);
    const Point *lens = intrinsics->data;
    if (!(lens[0].x > 0 && lens[0].y > 0 &&
          isfinite(lens[0].x + lens[0].y + lens[1].x + lens[1].y)))
        return FAIL("field 'intrinsics' is not finite, or has a focal length that is not positive");
    planner->cloud.focal = lens[0];
    planner->cloud.centre = lens[1];
    return 0;
}

// The length along each axis of a move of 1, where `reference` is the depth of what moves.
static Vec unit_lengths(const Planner *planner, float reference)
{
    psi_edit_unit unit = planner->settings->unit;
    Point focal = planner->cloud.focal;
    if (unit == PSI_UNIT_PIXELS)
        return (Vec){reference / focal.x, reference / focal.y, reference / focal.x};
    bool relative = unit == PSI_UNIT_AUTO ? planner->depth_estimated : unit == PSI_UNIT_OBJECT;
    return relative ? (Vec){reference, reference, reference} : (Vec){1, 1, 1};
}

static Pose stated_motion(const Planner *planner, const double *move, const double *turn,
                          float reference)
{
    Vec unit = unit_lengths(planner, reference);
    const float lengths[] = {unit.x, unit.y, unit.z};
    float pose[POSE_VALUES] = {0};
    for (int i = 0; i < 3; i++) {
        pose[i] = move ? move[i] * lengths[i] : 0;
        pose[3 + i] = turn ? turn[i] * M_PI / 180 : 0;
    }
    return pose_of_row(pose);
}

static int find_camera(const Planner *planner, float reference, Pose *camera)
{
    const psi_edit_params *settings = planner->settings;
    *camera = stated_motion(planner, settings->camera_move, settings->camera_turn, reference);
    if (!settings->camera_from)
        return 0;
    Pose *poses = NULL;
    int count = poses_read(planner->record, settings->camera_from, planner->arena, &poses);
    TRY(count);
    if (count <= settings->frame)
        return FAIL("field '%s' has no pose for frame %d", settings->camera_from, settings->frame);
    *camera = poses[settings->frame];
    return 0;
}

static void move_body(const Planner *planner, int index, Pose camera, Displacement *moves)
{
    const psi_edit_params *settings = planner->settings;
    const RigidBody *body = &planner->bodies[index];
    Pose motion =
        body->motion
            ? *body->motion
            : motion_about(stated_motion(planner, settings->move, settings->turn, body->centre.z),
                           body->centre);
    displacement_move(moves, &planner->cloud, body->mask, 1 + index % (LAYER_DROPPED - 1), motion,
                      camera);
    float trust = 1 - (planner->depth_estimated ? ESTIMATED_MARGIN : MEASURED_MARGIN);
    for (size_t i = 0; i < pixels_of(planner); i++)
        moves->order[i] *= body->mask[i] ? trust : 1;
}

// A move in the wrong unit takes all of a mask, or with NULL of the picture, out of sight.
static int check_in_view(const Planner *planner, const uint8_t *mask, const Displacement *moves)
{
    double area = 0, shown = 0;
    for (size_t i = 0; i < pixels_of(planner); i++) {
        if (mask && !mask[i])
            continue;
        area++;
        Point to = point_plus(pixel_place((int)i, moves->width), moves->flow[i]);
        float scale = planner->cloud.depth[i] / moves->order[i];
        shown += picture_holds(planner->picture, to) ? scale * scale : 0;
    }
    if (shown >= LEAST_IN_VIEW * area)
        return 0;
    return FAIL("the move leaves %s in view; a move is in the object's depths or the depth's own "
                "unit, unless you give --unit pixels",
                mask ? "none of the object" : "nothing of the picture");
}

static int move_points(Planner *planner, bool moves_objects, Displacement *moves)
{
    TRY(find_intrinsics(planner));
    TRY(find_depth(planner));
    int count = moves_objects ? planner->count : 0;
    for (RigidBody *body = planner->bodies; count && body < planner->bodies + count; body++) {
        TRY(cloud_complete(&planner->cloud, body->mask, &body->centre));
        if (planner->depth_estimated || planner->settings->at_points)
            cloud_trim(&planner->cloud, body->mask, body->centre);
    }
    Vec middle;
    TRY(cloud_complete(&planner->cloud, NULL, &middle));
    Pose camera;
    TRY(find_camera(planner, count ? planner->bodies->centre.z : middle.z, &camera));
    displacement_move(moves, &planner->cloud, NULL, LAYER_BACKGROUND, POSE_IDENTITY, camera);
    for (int i = 0; i < count; i++)
        move_body(planner, i, camera, moves);
    if (planner->settings->camera_move)
        TRY(check_in_view(planner, NULL, moves));
    return planner->settings->move ? check_in_view(planner, planner->bodies->mask, moves) : 0;
}

int edit_plan(const Prober *prober, const psi_edit_params *settings, uint64_t seed, Record *record,
              Arena *arena, Displacement *moves)
{
    Picture picture = picture_of(record_frames(record), settings->frame);
    Planner planner = {prober, settings, seed, record, arena, picture};
    TRY(displacement_start(moves, arena, picture.height, picture.width));
    moves->camera_moves = settings->camera_move || settings->camera_turn || settings->camera_from;
    bool moves_objects = settings->move || settings->turn || settings->motions_from;
    if (moves_objects || settings->remove)
        TRY(find_bodies(&planner));
    if (moves_objects || moves->camera_moves)
        TRY(move_points(&planner, moves_objects, moves));
    for (int i = 0; settings->remove && i < planner.count; i++)
        displacement_remove(moves, planner.bodies[i].mask);
    return 0;
}
