#include "lib/token/samples.h"

#include <string.h>

enum { SAMPLED_RANK = 6 };

bool samples_exist(const Record *record, const char *modality)
{
    for (int time = 0; time < MOST_FRAMES; time++)
        if (record_find(record, field_name("sampled", modality, time).text))
            return true;
    return false;
}

int samples_find(Samples *samples, const Record *record, const Quantizer *quantizer)
{
    const Modality *modality = quantizer->modality;
    int side = modality_side(quantizer->config, modality);
    int shape[SAMPLED_RANK] = {ANY, ANY, ANY, side, side, modality->codes};
    if (modality->kind == KIND_LIST)
        memcpy(shape, (int[]){ANY, ANY, ANY, ANY, side, side}, sizeof shape);
    *samples = (Samples){0};
    for (int time = 0; time < MOST_FRAMES; time++) {
        FieldName name = field_name("sampled", modality->name, time);
        if (!record_find(record, name.text))
            continue;
        const Array *codes = record_array(record, name.text, U16, SAMPLED_RANK, shape);
        NEED(codes);
        memcpy(shape, codes->shape, sizeof shape);
        samples->codes[samples->times++] = codes->data;
    }
    samples->count = shape[0] * shape[1] * shape[2];
    samples->points = shape[0];
    samples->objects = shape[3];
    return 0;
}
