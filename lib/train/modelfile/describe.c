#include "lib/token/quantizer.h"
#include "lib/train/modelfile/modelfile.h"

#include <ctype.h>
#include <jansson.h>
#include <string.h>

// Scales and the table of flow are not learnt.
static json_int_t count_parameters(const TensorList *list)
{
    json_int_t count = 0;
    for (const Tensor *tensor = list->items; tensor < list->items + list->count; tensor++) {
        const char *suffix = strrchr(tensor->name, '.');
        if (strcmp(suffix, ".scale") != 0 && strcmp(suffix, ".vectors") != 0)
            count += (json_int_t)tensor_count(tensor);
    }
    return count;
}

static int describe_transformer(json_t *description, const Model *model)
{
    SCOPED(tensor_list_free) TensorList list = {0};
    TRY(modelfile_list_transformer(&list, model));
    return json_object_set_new(description, "transformer",
                               json_pack("{s:I,s:s}", "parameters", count_parameters(&list),
                                         "dtype",
                                         tensors_dtype(&model->tensors, "blocks.0.qkv.weight")));
}

static int describe_quantizer(json_t *quantizers, const Model *model, const Modality *modality)
{
    SCOPED(tensor_list_free) TensorList list = {0};
    SCOPED(quantizer_close) Quantizer quantizer = {0};
    TRY(modelfile_list_quantizer(&list, model, modality));
    TRY(quantizer_open(&quantizer, model, modality->name));
    return json_object_set_new(quantizers, modality->name,
                               json_pack("{s:I,s:s}", "parameters", count_parameters(&list),
                                         "fingerprint", quantizer.fingerprint));
}

json_t *modelfile_describe(const Model *model)
{
    json_auto_t *description =
        json_pack("{s:I,s:o,s:n,s:{}}", "bytes", (json_int_t)model->tensors.size, "configuration",
                  config_json(&model->config), "transformer", "quantizers");
    if (!description ||
        (modelfile_has_transformer(model) && describe_transformer(description, model) < 0))
        return NULL;
    for (int i = 0; i < model->config.modality_count; i++)
        if (describe_quantizer(json_object_get(description, "quantizers"), model,
                               &model->config.modalities[i]) < 0)
            return NULL;
    return json_incref(description);
}

static json_int_t parameters_of(const json_t *part)
{
    return json_integer_value(json_object_get(part, "parameters"));
}

// Text from a file must not steer the terminal.
static void print_text(FILE *file, int width, const char *text)
{
    for (; *text || width > 0; width--, text += *text != 0)
        fputc(!*text || iscntrl((unsigned char)*text) ? ' ' : *text, file);
}

static void print_modality(FILE *file, const Modality *modality, const json_t *part)
{
    enum { LABEL_WIDTH = 12 };
    print_text(file, LABEL_WIDTH, modality->name);
    static const char *const UNITS[] = {
        [KIND_VECTOR] = "a vector", [KIND_GRID] = "a patch", [KIND_LIST] = "an entry"};
    fprintf(file, " fingerprint %s, ", json_string_value(json_object_get(part, "fingerprint")));
    if (modality->kind == KIND_FEATURES)
        fprintf(file, "%d a patch from %s", modality->channels,
                modality->encoder_layers ? ENCODER_NAME
                : modality->matches      ? "matching two frames"
                                         : "the records");
    else
        fprintf(file, "%d code%s %s", modality->codes, modality->codes == 1 ? "" : "s",
                UNITS[modality->kind]);
    fprintf(file, ", %d time%s%s\n", modality->times, modality->times == 1 ? "" : "s",
            modality->untrained ? ", not yet trained" : "");
    if (modality->hidden)
        fprintf(file, "%*s %lld parameters: width %d, %d encoder and %d decoder blocks\n",
                LABEL_WIDTH, "", parameters_of(part), modality->hidden, modality->encoder_blocks,
                modality->decoder_blocks);
}

static void print_vocabulary(FILE *file, const Config *config)
{
    fputs("vocabulary  ", file);
    for (int i = 0; config->tables && i < config->modality_count; i++)
        fprintf(file, "%s %d", i ? "," : "", config->modalities[i].vocabulary);
    if (!config->tables)
        fprintf(file, " %d", config->vocabulary);
    for (int i = 0; i < config->digits; i++)
        fprintf(file, " %c %d", i ? 'x' : '=', config->levels[i]);
    fputc('\n', file);
}

static void print_transformer(FILE *file, const Config *config, const json_t *part)
{
    if (json_is_null(part))
        fputs("transformer  none\n", file);
    else
        fprintf(file, "transformer  %lld parameters (%s): width %d, %d layers, heads of %d\n",
                parameters_of(part), json_string_value(json_object_get(part, "dtype")),
                config->width, config->layers, config->head_size);
}

static void print_taught(FILE *file, const json_t *taught)
{
    json_t *terms = json_object_get(taught, "terms");
    fputs(!taught                   ? "predicts     not recorded"
          : json_object_size(terms) ? "predicts    "
                                    : "predicts     nothing yet",
          file);
    for (void *term = json_object_iter(terms); term; term = json_object_iter_next(terms, term)) {
        fputc(' ', file);
        print_text(file, 0, json_object_iter_key(term));
    }
    fputc('\n', file);
}

int modelfile_print(Output *output, const Model *model, const json_t *description)
{
    const Config *config = &model->config;
    FILE *file = output->file;
    fputs("file         ", file);
    print_text(file, 0, model->path);
    fprintf(file, ", %zu bytes\norigin       ", model->tensors.size);
    print_text(file, 0, *config->origin ? config->origin : "not stated");
    fprintf(file, "\npicture      %d pixels a side, in patches of %d; %d frames\n",
            config_side(config), config->patch, config->frames);
    print_vocabulary(file, config);
    print_transformer(file, config, json_object_get(description, "transformer"));
    if (modelfile_has_transformer(model))
        print_taught(file,
                     json_object_get(json_object_get(description, "configuration"), "taught"));
    for (const Modality *m = config->modalities; m < config->modalities + config->modality_count;
         m++)
        print_modality(file, m,
                       json_object_get(json_object_get(description, "quantizers"), m->name));
    return output_flush(output);
}
