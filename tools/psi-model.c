#include "lib/model/preset.h"
#include "lib/train/modelfile/modelfile.h"
#include "tools/common/tool.h"

#include <jansson.h>

static bool json, assemble, export;
static Assembly assembly = {.preset = -1};
static const char *from_path;
static Addition addition;
static int family = -1, dtype = -1;

static const Option OPTIONS[] = {
    {"json", OPTION_FLAG, &json, .help = "show the model as one line of JSON"},
    {"assemble", OPTION_FLAG, &assemble,
     .help = "write a model with the files' quantizers and an untrained transformer"},
    {"preset", OPTION_CHOICE, &assembly.preset, PRESET_CHOICES, NULL,
     "that transformer's sizes; if not given, those that the first file states"},
    {"size", OPTION_INT, &assembly.side, "N", NULL,
     "the side of its picture, in pixels; if not given, that of the first file", 16, 8192},
    {"only", OPTION_TEXT, (void *)&assembly.only, "NAMES", NULL,
     "assemble these modalities alone, such as rgb,camera"},
    {"add", OPTION_TEXTS, &addition.names, "NAME", NULL,
     "write the model or checkpoint with this modality added; repeatable"},
    {"frames", OPTION_INT, &addition.frames, "N", NULL,
     "write the model or checkpoint with room for N frames, which is more than it has", 2,
     MOST_FRAMES},
    {"from", OPTION_PATH, (void *)&from_path, "FILE", NULL,
     "take what is added from this model, where it has it; a grid needs its quantizer so"},
    {"vector", OPTION_INT, &addition.declaration.values, "N", NULL,
     "what is added is a vector of N values for each frame", 1, MOST_CODES},
    {"channels", OPTION_INT, &addition.declaration.values, "N", NULL,
     "the features that are added are your own, N for each patch", 1, MOST_FEATURES},
    {"range", OPTION_NUMBERS, &addition.declaration.ranges, "LOW,HIGH", NULL,
     "the range of all those values, or repeated, of each", 2, 2},
    SEED_OPTION(&addition.seed),
    {"export", OPTION_FLAG, &export,
     .help = "write a model or checkpoint small, with int8 weights and no training state"},
    {"import", OPTION_CHOICE, &family, "spelkenet", NULL,
     "write a model from the files that its authors published, in the folder that is named"},
    {"dtype", OPTION_CHOICE, &dtype, "int8|bf16", NULL,
     "the format of an imported model's matrices; int8 if not given"},
    {0},
};

static Arena arena;
static Model *models;
static int model_count;
static Model from;

static int check(Run *run)
{
    size_t added = addition.names.count;
    if (json + assemble + export + (family >= 0) + (added || addition.frames) > 1)
        return FAIL(
            "give only one of --json, --assemble, --export, --import, and --add or --frames");
    if (family < 0 ? dtype >= 0 : run->operand_count != 1)
        return FAIL("--import takes one folder, and only it takes --dtype");
    if (!assemble &&
        (assembly.preset >= 0 || assembly.side || assembly.only || run->operand_count > 1))
        return FAIL("only --assemble takes --preset, --size, --only or several files");
    if (from_path && !added)
        return FAIL("--from needs --add");
    if (declaration_given(&addition.declaration) && (added != 1 || from_path))
        return FAIL("--vector, --channels and --range go with one --add, and without --from");
    return 0;
}

static int begin(Run *run)
{
    if (family >= 0)
        return 0;
    int count = run->operand_count ? run->operand_count : 1;
    NEED(models = ARENA_NEW(&arena, Model, count));
    model_count = count;
    for (int i = 0; i < count; i++)
        TRY(model_open(&models[i], run->operand_count ? run->operands[i] : NULL, kernels_cpu()[0]));
    addition.from = from_path ? &from : NULL;
    return from_path ? model_open(&from, from_path, kernels_cpu()[0]) : 0;
}

static int show(const char *path)
{
    json_auto_t *description = modelfile_describe(models);
    NEED(description);
    const char *line = json_text(&arena, description, 0);
    NEED(line);
    SCOPED(output_discard) Output output = {0};
    TRY(output_open(&output, path, false));
    if (json)
        fprintf(output.file, "%s\n", line);
    else
        TRY(modelfile_print(&output, models, description));
    return output_commit(&output);
}

static int import(const Run *run)
{
    int status = modelfile_import_spelkenet(run->operands[0], dtype <= 0, run->output_path);
    if (status > 0)
        tool_warn("%s", error_text());
    return status < 0 ? -1 : 0;
}

static int produce(Run *run)
{
    if (family >= 0)
        return import(run);
    if (!assemble && !export && !addition.names.count && !addition.frames)
        return show(run->output_path);
    SCOPED(tensor_list_free) TensorList list = {0};
    assembly.seed = addition.seed;
    bool from_nothing = assembly.preset >= PRESET_PHOTO && !run->operand_count && !assembly.only;
    TRY(from_nothing ? modelfile_assemble_means(&list, &assembly)
        : assemble   ? modelfile_assemble(&list, models, model_count, &assembly)
        : export     ? modelfile_export(&list, models)
                     : modelfile_add(&list, models, &addition));
    return tensor_list_write(&list, run->output_path);
}

static void release(void)
{
    for (int i = 0; i < model_count; i++)
        model_close(&models[i]);
    model_close(&from);
    arena_free(&arena);
}

static const Tool TOOL = {
    .name = "psi-model",
    .summary = "Show, assemble, import or export a model, or add a modality to one.",
    .operands = "[MODEL...]",
    .kind = TOOL_SOLO,
    .options = OPTIONS,
    .check = check,
    .begin = begin,
    .produce = produce,
    .release = release,
};

int main(int argc, char **argv)
{
    return tool_main(&TOOL, argc, argv);
}
