// Making a model small. Each tensor is converted as it is written, so memory holds one at a time.
#include "kernels/number.h"
#include "lib/model/round.h"
#include "lib/train/modelfile/modelfile.h"

static const float LARGEST_F16 = 65504;

// In all `fill` functions, the context is the tensor as it is stored.

// Rounds the rows to `integers` and gives their `scales`. Either may be NULL.
static int round_rows(const Tensor *tensor, int8_t *integers, float *scales)
{
    const Tensor *stored = tensor->context;
    SCRATCH(arena);
    Weights weights = {stored->shape[0], stored->shape[1], stored->format};
    NEED(weights.data = tensor_elements(stored, &arena));
    weights_round(&weights, integers, scales);
    if (scales && !isfinite(largest_size(scales, weights.outputs)))
        return FAIL("tensor '%s' holds a value that is not finite", stored->name);
    return 0;
}

static int fill_scales(const Tensor *tensor, void *out)
{
    return round_rows(tensor, NULL, out);
}

static int fill_int8(const Tensor *tensor, void *out)
{
    return round_rows(tensor, out, NULL);
}

static int fill_f16(const Tensor *tensor, void *out)
{
    const Tensor *stored = tensor->context;
    SCRATCH(arena);
    const float *values = tensor_elements(stored, &arena);
    NEED(values);
    for (size_t i = 0, count = tensor_count(tensor); i < count; i++) {
        if (!(fabsf(values[i]) <= LARGEST_F16))
            return FAIL("tensor '%s' holds %g, which float16 cannot", tensor->name, values[i]);
        ((uint16_t *)out)[i] = f16_from_float(values[i]);
    }
    return 0;
}

// Logits are large, and int8 would blur their differences, so heads keep 16 bits, as do tables.
static int shrink(TensorList *list, size_t index)
{
    Tensor *tensor = &list->items[index];
    int stem = matrix_stem_length(tensor->name);
    bool head = strncmp(tensor->name, "blocks.", strlen("blocks.")) != 0;
    if (!stem || tensor->format == FORMAT_I8 || (head && tensor->format != FORMAT_F32))
        return 0;
    Tensor *stored = ARENA_NEW(&list->arena, Tensor, 1);
    NEED(stored);
    *stored = *tensor;
    tensor->context = stored;
    tensor->format = head ? FORMAT_F16 : FORMAT_I8;
    tensor->fill = head ? fill_f16 : fill_int8;
    Tensor scales = {.shape = {stored->shape[0]}, .fill = fill_scales, stored};

    return head ? 0 : tensor_list_add(list, scales, "%.*s.scale", stem, stored->name);
}

int modelfile_shrink(TensorList *list)
{
    for (size_t i = 0, count = list->count; i < count; i++)
        TRY(shrink(list, i));
    return 0;
}

int modelfile_export(TensorList *list, const Model *model)
{
    if (modelfile_has_transformer(model))
        TRY(modelfile_list_transformer(list, model));
    TRY(modelfile_shrink(list));
    for (int i = 0; i < model->config.modality_count; i++)
        TRY(modelfile_list_quantizer(list, model, &model->config.modalities[i]));
    return tensor_list_configure(list, &model->config);
}
