#include "lib/api/params.h"
#include "tools/common/model_tool.h"

static ModelOptions model_options;
static psi_depth_params params;

static const Option OPTIONS[] = {
    DEPTH_OPTIONS(&params),
    MODEL_OPTIONS_WITH_JOBS(&model_options),
    {0},
};

static int check(Run *run)
{
    (void)run;
    return depth_check(params);
}

static int begin(Run *run)
{
    return psi_depth(run->model, &params, model_options.seed, NULL);
}

static int each(Run *run, Record *record)
{
    return psi_depth(run->model, &params, model_options.seed, record);
}

static const Tool TOOL = {
    .name = "psi-depth",
    .summary = "Estimate a picture's depth.",
    .options = OPTIONS,
    .first_parts_only = true,
    .check = check,
    .begin = begin,
    .each = each,
};

int main(int argc, char **argv)
{
    params = psi_depth_defaults();
    return model_tool_main(&TOOL, &model_options, argc, argv);
}
