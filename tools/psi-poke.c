#include "lib/cli/tool.h"
#include "lib/prompt/poke.h"

static PokeSettings settings;

static const Option OPTIONS[] = {
    POINT_OPTIONS(&settings.points, "X,Y", 2),
    STAR_OPTIONS(&settings.star, "8"),
    {"move", OPTION_NUMBERS, &settings.moves, "DX,DY", NULL,
     "poke by this much, in the picture's pixels, in place of the directions; repeatable", 2, 2},
    {"camera", OPTION_NUMBERS, &settings.camera, "TX,TY,TZ[,RX,RY,RZ]", NULL,
     "move the camera, which otherwise holds still; turns are in radians", 3, POSE_VALUES},
    {0},
};

static int check(Run *run)
{
    (void)run;
    if (settings.camera.count > 1)
        return FAIL("--camera is given more than once");
    bool camera_alone =
        settings.camera.count && !settings.moves.count && !points_given(&settings.points);
    return camera_alone ? 0 : points_check(&settings.points);
}

static int each(Run *run, Record *record)
{
    (void)run;
    return poke_record(&settings, record);
}

static const Tool TOOL = {
    .name = "psi-poke",
    .summary = "State pokes and camera moves for the model to respond to.",
    .options = OPTIONS,
    .first_parts_only = true,
    .check = check,
    .each = each,
};

int main(int argc, char **argv)
{
    return tool_main(&TOOL, argc, argv);
}
