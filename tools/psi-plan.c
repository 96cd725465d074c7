#include "lib/api/params.h"
#include "tools/common/model_tool.h"

static ModelOptions model_options;
static psi_plan_params params;
static Tuples point, target;

static const Option OPTIONS[] = {
    {"point", OPTION_NUMBERS, &point, "X,Y", NULL, "the goal is to move this point", 2, 2, 'p'},
    {"target", OPTION_NUMBERS, &target, "X,Y", NULL, "to this place", 2, 2},
    PLAN_OPTIONS(&params),
    MODEL_OPTIONS_WITH_JOBS(&model_options),
    {0},
};

static int check(Run *run)
{
    (void)run;
    if (point.count > 1 || target.count > 1)
        return FAIL("give --point and --target once each");
    params.point = point.count ? point.items->at : NULL;
    params.target = target.count ? target.items->at : NULL;
    return plan_params_check(params);
}

static int each(Run *run, Record *record)
{
    return psi_plan(run->model, &params, model_options.seed, record);
}

static const Tool TOOL = {
    .name = "psi-plan",
    .summary = "Find the pokes or actions that lead to a goal, and imagine their frames.",
    .options = OPTIONS,
    .first_parts_only = true,
    .check = check,
    .each = each,
};

int main(int argc, char **argv)
{
    params = psi_plan_defaults();
    return model_tool_main(&TOOL, &model_options, argc, argv);
}
