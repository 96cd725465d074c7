#include "lib/cli/model_options.h"
#include "lib/token/tokenizer.h"

static ModelOptions model_options;
static bool decode, codes_only;
static const char *flow_field;

static const Option OPTIONS[] = {
    {"decode", OPTION_FLAG, &decode, .help = "turn codes back into pictures and flow",
     .letter = 'd'},
    {"flow-from", OPTION_TEXT, (void *)&flow_field, "FIELD", NULL,
     "encode this field as the flow, in place of the field flow"},
    {"codes-only", OPTION_FLAG, &codes_only,
     .help = "drop the frames and flow once they are encoded"},
    MODEL_OPTIONS(&model_options),
    {0},
};

static Model model;
static Tokenizer tokenizer = {&model};

static int check(Run *run)
{
    (void)run;
    if (decode && (flow_field || codes_only))
        return FAIL("--flow-from and --codes-only do not go with --decode");
    return 0;
}

static int begin(Run *run)
{
    (void)run;
    return model_start(&model, &model_options);
}

static int each(Run *run, Record *record)
{
    (void)run;
    if (decode)
        return tokenizer_decode(&tokenizer, record);
    TRY(tokenizer_encode(&tokenizer, record, flow_field));
    if (codes_only) {
        value_remove(&record->fields, "frames");
        if (record_find(record, "codes.flow"))
            value_remove(&record->fields, flow_field ? flow_field : "flow");
    }
    return 0;
}

static void release(void)
{
    tokenizer_close(&tokenizer);
    model_close(&model);
}

static const Tool TOOL = {
    .name = "psi-tokenize",
    .summary = "Turn pictures, flow, cameras and pokes into codes, or codes back into pictures.",
    .options = OPTIONS,
    .check = check,
    .begin = begin,
    .each = each,
    .release = release,
};

int main(int argc, char **argv)
{
    return tool_main(&TOOL, argc, argv);
}
