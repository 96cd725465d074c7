#include "lib/token/tokenizer.h"

// A modality that can be decoded, and the fields that it goes to.
typedef struct {
    const char *modality;
    int channels;
    Dtype dtype;
    const char *own_field, *future_field;
} Target;

static const Target TARGETS[] = {
    {"rgb", 3, U8, "frames", "futures"},
    {"flow", 2, F32, "flow", "futures.flow"},
};

static size_t grid_codes(const Quantizer *quantizer)
{
    return (size_t)config_patches(quantizer->config) * quantizer->modality->codes;
}

// Decodes one grid of codes to picture `index` of `out`, at the picture's own size and in its
// units.
static int decode_picture(Quantizer *quantizer, const Target *target, const uint16_t *codes,
                          Framing framing, void *out, size_t index)
{
    for (size_t i = 0; i < grid_codes(quantizer); i++)
        if (codes[i] >= quantizer->config->vocabulary)
            return FAIL("code %d is outside the model's vocabulary", codes[i]);
    int side = config_side(quantizer->config);
    size_t count = (size_t)framing.height * framing.width * target->channels;
    SCRATCH(arena);
    float *image = ARENA_NEW(&arena, float, (size_t)side *side * target->channels);
    float *full =
        target->dtype == F32 ? (float *)out + index * count : ARENA_NEW(&arena, float, count);
    NEED(image && full);
    TRY(quantizer_decode(quantizer, codes, image));
    View back = view_inverse(framing.view);
    TRY(resample((Picture){image, F32, side, side, target->channels}, back, full, framing.height,
                 framing.width));
    for (size_t i = 0; target->dtype == F32 && i < count; i++)
        full[i] *= i % 2 ? back.scale.y : back.scale.x;
    if (target->dtype == U8)
        levels_to_bytes((uint8_t *)out + index * count, full, count);
    return 0;
}

static Quantizer *checked_quantizer(Tokenizer *tokenizer, const Record *record,
                                    const Target *target)
{
    Quantizer *quantizer = tokenizer_get(tokenizer, target->modality, target->channels);
    return quantizer && fingerprint_check(record, quantizer, true) == 0 ? quantizer : NULL;
}

static int decode_own(Tokenizer *tokenizer, Record *record, const Target *target, Framing framing)
{
    FieldName name = field_name("codes", target->modality, -1);
    if (!record_find(record, name.text))
        return 0;
    Quantizer *quantizer = checked_quantizer(tokenizer, record, target);
    NEED(quantizer);
    int grid = quantizer->config->grid;
    const Array *codes =
        record_array(record, name.text, U16, SHAPE(ANY, grid, grid, quantizer->modality->codes));
    NEED(codes);
    int times = codes->shape[0];
    void *out = record_add_array(record, target->own_field, target->dtype,
                                 SHAPE(times, framing.height, framing.width, target->channels));
    NEED(out);
    for (int t = 0; t < times; t++)
        TRY(decode_picture(quantizer, target, (uint16_t *)codes->data + t * grid_codes(quantizer),
                           framing, out, t));
    return 1;
}

static int decode_futures(Tokenizer *tokenizer, Record *record, const Target *target,
                          Framing framing)
{
    FieldName names[MOST_FRAMES];
    int times = 0;
    for (int t = 0; t < MOST_FRAMES; t++) {
        names[times] = field_name("sampled", target->modality, t);
        times += record_find(record, names[times].text) != NULL;
    }
    if (!times)
        return 0;
    Quantizer *quantizer = checked_quantizer(tokenizer, record, target);
    NEED(quantizer);
    int grid = quantizer->config->grid;
    int shape[] = {ANY, ANY, ANY, grid, grid, quantizer->modality->codes};
    void *out = NULL;
    for (int t = 0; t < times; t++) {
        const Array *codes = record_array(record, names[t].text, U16, COUNT_OF(shape), shape);
        NEED(codes);
        for (size_t axis = 0; axis < COUNT_OF(shape); axis++)
            shape[axis] = codes->shape[axis];
        int futures = shape[0] * shape[1] * shape[2];
        if (!out)
            NEED(out = record_add_array(
                     record, target->future_field, target->dtype,
                     SHAPE(futures, times, framing.height, framing.width, target->channels)));
        for (size_t n = 0; n < (size_t)futures; n++)
            TRY(decode_picture(quantizer, target,
                               (uint16_t *)codes->data + n * grid_codes(quantizer), framing, out,
                               n * times + t));
    }
    return 1;
}

int tokenizer_decode(Tokenizer *tokenizer, Record *record)
{
    // A prompt's later parts have no futures, and their frames are still the user's own.
    if (record_continues_clip(record) && tokenizer->clip_has_futures)
        return 0;
    Framing framing;
    if (!record_find(record, "quantizers"))
        return FAIL("no codes to decode; psi-tokenize makes them");
    TRY(framing_read(record, &framing));
    int decoded = 0;
    tokenizer->clip_has_futures = false;
    for (size_t i = 0; i < COUNT_OF(TARGETS); i++) {
        TRY(decoded = decode_futures(tokenizer, record, &TARGETS[i], framing));
        tokenizer->clip_has_futures |= decoded;
    }
    for (size_t i = 0; !tokenizer->clip_has_futures && i < COUNT_OF(TARGETS); i++)
        TRY(decode_own(tokenizer, record, &TARGETS[i], framing));
    return 0;
}
