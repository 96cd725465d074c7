#include "lib/draw/export.h"

#include "lib/draw/mark.h"
#include "lib/media/encode.h"

#include <math.h>

static const float FLO_UNKNOWN = 1e10F;

// The pictures in an f32 array that ends in [H,W], or with `vectors` in [H,W,2].
static int count_pictures(const Record *record, const char *field, bool vectors)
{
    const Value *value = record_find(record, field);
    int own_rank = vectors ? 3 : 2;
    int rank = (int)fmax(value && value->type == VALUE_ARRAY ? value->array.rank : 0, own_rank);
    int shape[LIMIT_RANK];
    for (int i = 0; i < rank; i++)
        shape[i] = vectors && i == rank - 1 ? 2 : ANY;
    const Array *array = record_array(record, field, F32, rank, shape);
    NEED(array);
    int count = 1;
    for (int i = 0; i < rank - own_rank; i++)
        count *= array->shape[i];
    return array->count ? count : FAIL("field '%s' is empty", field);
}

static int count_flo(const Record *record, const char *field)
{
    return count_pictures(record, field, true);
}

static int write_flo(Output *output, const Array *flow, int index)
{
    const int32_t size[] = {flow->shape[flow->rank - 2], flow->shape[flow->rank - 3]};
    size_t count = (size_t)size[0] * size[1] * 2;
    const float *values = (const float *)flow->data + index * count;
    SCRATCH(scratch);
    float *copy = ARENA_NEW(&scratch, float, count);
    NEED(copy);
    for (size_t i = 0; i < count; i++)
        copy[i] = isfinite(values[i]) ? values[i] : FLO_UNKNOWN;
    TRY(output_write(output, "PIEH", 4));
    TRY(output_write(output, size, sizeof size));
    return output_write(output, copy, count * sizeof *copy);
}

static int count_pfm(const Record *record, const char *field)
{
    return count_pictures(record, field, false);
}

// The negative scale says little-endian, and rows run from the bottom up.
static int write_pfm(Output *output, const Array *array, int index)
{
    int width = array->shape[array->rank - 1], height = array->shape[array->rank - 2];
    fprintf(output->file, "Pf\n%d %d\n-1.0\n", width, height);
    for (int y = height - 1; y >= 0; y--) {
        const float *row = (const float *)array->data + ((size_t)index * height + y) * width;
        TRY(output_write(output, row, width * sizeof *row));
    }
    return 0;
}

static int count_mask(const Record *record, const char *field)
{
    const Value *value = record_find(record, field);
    bool moving = value && value->type == VALUE_ARRAY && value->array.rank == 4;
    const Array *masks =
        record_array(record, field, U8, 3 + moving, (const int[]){ANY, ANY, ANY, ANY});
    NEED(masks);
    if (!masks->shape[1 + moving] || !masks->shape[2 + moving])
        return FAIL("field '%s' has no pixels", field);
    if (masks->shape[0] >= PALETTE_COLOURS)
        return FAIL("field '%s' has %d masks, and an index PNG holds %d; try psi-dump --npy", field,
                    masks->shape[0], PALETTE_COLOURS - 1);
    return moving ? masks->shape[1] : 1;
}

static uint32_t opaque(Colour colour)
{
    return 0xff000000U | colour.red << 16 | colour.green << 8 | colour.blue;
}

static int write_mask(Output *output, const Array *masks, int index)
{
    SCRATCH(scratch);
    Image indices =
        image_new(&scratch, masks->shape[masks->rank - 1], masks->shape[masks->rank - 2], GREY);
    NEED(indices.pixels);
    size_t pixels = (size_t)indices.width * indices.height,
           frames = masks->rank == 4 ? masks->shape[1] : 1;
    for (int mask = 0; mask < masks->shape[0]; mask++) {
        const uint8_t *inside = (const uint8_t *)masks->data + (mask * frames + index) * pixels;
        for (size_t i = 0; i < pixels; i++)
            indices.pixels[i] = inside[i] ? mask + 1 : indices.pixels[i];
    }
    uint32_t palette[PALETTE_COLOURS];
    for (int i = 0; i < PALETTE_COLOURS; i++)
        palette[i] = opaque(i ? mark_colour(i - 1) : (Colour){0});
    EncoderFrame picture = {indices.pixels, indices.width, indices.height, palette};
    return encode_picture(output, CODING_INDEXED_PNG, &picture);
}

const Exporter EXPORT_FLO = {"flow", count_flo, write_flo};
const Exporter EXPORT_PFM = {"depth", count_pfm, write_pfm};
const Exporter EXPORT_MASK = {"segments", count_mask, write_mask, "masks"};
