#include "lib/api/params.h"
#include "tools/common/model_tool.h"

static ModelOptions model_options;
static psi_sample_params params;

static const Option OPTIONS[] = {
    SAMPLE_OPTIONS(&params),
    MODEL_OPTIONS_WITH_JOBS(&model_options),
    {0},
};

static int check(Run *run)
{
    (void)run;
    return sample_check(params);
}

static int each(Run *run, Record *record)
{
    return psi_sample(run->model, &params, model_options.seed, record);
}

static const Tool TOOL = {
    .name = "psi-sample",
    .summary = "Complete prompts, or report their distributions, divergences and surprise.",
    .options = OPTIONS,
    .first_parts_only = true,
    .check = check,
    .each = each,
};

int main(int argc, char **argv)
{
    params = psi_sample_defaults();
    return model_tool_main(&TOOL, &model_options, argc, argv);
}
