#include "lib/cli/tool.h"
#include "lib/prompt/sequence.h"

static const char *layout_text;
static uint64_t seed;

static const Option OPTIONS[] = {
    {"layout", OPTION_TEXT, (void *)&layout_text, "TERMS", NULL,
     "the order of the prompt, such as rgb0,camera,flow,rgb1; if not given, rgb0,camera,flow "
     "after psi-poke, and otherwise rgb0,rgb1:0",
     .letter = 'l'},
    SEED_OPTION(&seed),
    {0},
};

static Layout layout;

static int check(Run *run)
{
    (void)run;
    return layout_text && layout_parse(&layout, layout_text) < 0 ? FAIL_IN("--layout") : 0;
}

static int each(Run *run, Record *record)
{
    (void)run;
    if (!layout_text)
        TRY(layout_parse(&layout, layout_default(record)));
    return sequence_build(&layout, seed, record);
}

static const Tool TOOL = {
    .name = "psi-seq",
    .summary = "Lay out codes and interventions as a prompt.",
    .options = OPTIONS,
    .first_parts_only = true,
    .check = check,
    .each = each,
};

int main(int argc, char **argv)
{
    return tool_main(&TOOL, argc, argv);
}
