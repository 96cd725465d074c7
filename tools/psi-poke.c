#include "lib/record/poke.h"
#include "tools/common/tool.h"

static PokeSettings settings = {.pattern = {.directions = 8}};

static const Option OPTIONS[] = {
    POINT_OPTIONS(&settings.points, "X,Y", 2),
    POKE_OPTIONS(&settings.pattern),
    {"move", OPTION_NUMBERS, &settings.moves, "DX,DY", NULL,
     "poke by this much, in the picture's pixels, in place of the directions; repeatable", 2, 2},
    {"camera", OPTION_NUMBERS, &settings.camera, "TX,TY,TZ[,RX,RY,RZ]", NULL,
     "move the camera, which otherwise holds still; turns are in radians", 3, POSE_VALUES},
    {"push", OPTION_NUMBERS, &settings.pushes, "X,Y,DX,DY", NULL,
     "state the flow at a point, in every future; 0,0 holds it still; repeatable", 4, 4},
    {"copy", OPTION_NUMBERS, &settings.copies, "X,Y,DX,DY", NULL,
     "copy the patch at a point to frame 1, moved by so much; repeatable", 4, 4},
    {"erase", OPTION_NUMBERS, &settings.erased, "X,Y,WIDTH,HEIGHT", NULL,
     "have the patches under a box generated anew; repeatable", 4, 4},
    {"erase-frame", OPTION_INT, &settings.erased_frame, "N", "0", "the frame to erase from", 0, 1},
    {"dot", OPTION_NUMBERS, &settings.dots, "X,Y", NULL,
     "draw a tracer's dot on frame 0, for psi-seq --variants; repeatable", 2, 2},
    {"action", OPTION_TEXTS, &settings.candidates, "A,B.../A,B...", NULL,
     "a candidate action, with a / before each further step's; repeatable"},
    {"actions-from", OPTION_TEXT, (void *)&settings.candidates_field, "FIELD", NULL,
     "take the candidates from this field, [candidates,steps,values]"},
    {"vector", OPTION_TEXT, (void *)&settings.vector, "NAME", "actions",
     "the model's vector that they are for"},
    {0},
};

static int check(Run *run)
{
    (void)run;
    if (settings.camera.count > 1)
        return FAIL("--camera is given more than once");
    for (size_t i = 0; i < settings.erased.count; i++)
        if (settings.erased.items[i].at[2] <= 0 || settings.erased.items[i].at[3] <= 0)
            return FAIL("--erase needs a width and a height above zero");
    int candidates = !!settings.candidates.count + !!settings.candidates_field;
    if (candidates + points_given(&settings.points) > 1)
        return FAIL("give only one of points, --action and --actions-from");
    bool others = poke_moves_something(&settings) || settings.erased.count || settings.dots.count ||
                  candidates;
    bool pokes = settings.moves.count || points_given(&settings.points);
    return others && !pokes ? 0 : points_check(&settings.points);
}

static int each(Run *run, Record *record)
{
    (void)run;
    return poke_record(&settings, record);
}

static const Tool TOOL = {
    .name = "psi-poke",
    .summary = "State pokes, camera moves and actions for the model to respond to.",
    .options = OPTIONS,
    .first_parts_only = true,
    .check = check,
    .each = each,
};

int main(int argc, char **argv)
{
    return tool_main(&TOOL, argc, argv);
}
