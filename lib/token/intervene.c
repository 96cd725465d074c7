// Interventions as codes: pokes of their own, and the others as changes to the record's grids.
#include "lib/record/poke.h"
#include "lib/token/patches.h"
#include "lib/token/tokenizer.h"

#include <math.h>
#include <string.h>

// Also restates in the picture's pixels the pokes that were in the model's.
static int encode_pokes(Tokenizer *tokenizer, Record *record, Picture picture, View view)
{
    const Array *array = record_pokes(record);
    NEED(array);
    Quantizer *flow = tokenizer_get(tokenizer, "flow", 2);
    NEED(flow);
    int points = array->shape[0];
    int each = array->shape[1];
    int count = flow->modality->codes;
    uint16_t *codes = record_add_array(record, "codes.pokes", U16, SHAPE(points, each, count));
    int32_t *patches = record_add_array(record, "pokes.patches", I32, SHAPE(points, each, 2));
    NEED(codes && patches);
    bool in_model = !strcmp(record_text(record, "pokes.unit", ""), "model");
    bool usual = in_model && record_find(record, "pokes.usual_length");
    float stretch = usual ? (float)(poke_length(flow->config, 0) / POKE_LENGTH) : 1;
    value_remove(&record->fields, "pokes.usual_length");
    Poke *poke = array->data;
    for (int i = 0; i < points * each; i++, poke++, codes += count) {
        TRY(picture_check_point(picture, poke->at));
        Point move = point_times(poke->move, stretch);
        if (in_model)
            poke->move = view_move(view_inverse(view), move);
        else
            move = view_move(view, move);
        TRY(quantizer_encode_flat(flow, (const float[]){move.x, move.y}, codes));
        int patch = patch_at(flow->config, view_apply(view, poke->at));
        *patches++ = patch % flow->config->grid;
        *patches++ = patch / flow->config->grid;
    }
    TRY(record_set_text(record, "pokes.unit", "picture"));
    if (!record_find(record, "pokes.camera"))
        NEED(record_add_array(record, "pokes.camera", F32, SHAPE(POSE_VALUES)));
    return fingerprint_store(record, flow);
}

// A modality's codes, [times][patches][codes], and which of its patches are known.
typedef struct {
    Quantizer *quantizer;
    uint16_t *codes;
    uint8_t *known;
    int times;
} GridCodes;

// Replaces the modality's fields with ones of `times` times, in which nothing is known.
static int start_grid(GridCodes *grid, Record *record, Quantizer *quantizer, int times)
{
    NEED(quantizer);
    int side = quantizer->config->grid;
    const char *name = quantizer->modality->name;
    *grid = (GridCodes){quantizer, .times = times};
    NEED(grid->codes = record_add_array(record, field_name("codes", name, -1).text, U16,
                                        SHAPE(times, side, side, quantizer->modality->codes)));
    NEED(grid->known = record_add_array(record, field_name("known", name, -1).text, U8,
                                        SHAPE(times, side, side)));
    return fingerprint_store(record, quantizer);
}

// The same for the frames, of which the first `kept` stay known.
static int restart_frames(GridCodes *grid, Tokenizer *tokenizer, Record *record, int times,
                          int kept)
{
    Array old = record_find(record, "codes.rgb")->array;
    TRY(start_grid(grid, record, tokenizer_get(tokenizer, "rgb", 3), times));
    size_t patches = (size_t)kept * config_patches(grid->quantizer->config);
    memcpy(grid->codes, old.data, patches * grid->quantizer->modality->codes * sizeof *grid->codes);
    memset(grid->known, true, patches);
    return 0;
}

// Marks the patch at a point of the picture as known, and returns where its codes go.
static uint16_t *mark_known(const GridCodes *grid, int time, Point at, View view)
{
    const Config *config = grid->quantizer->config;
    size_t patch = time * config_patches(config) + patch_at(config, view_apply(view, at));
    grid->known[patch] = true;
    return grid->codes + patch * grid->quantizer->modality->codes;
}

static int push(const GridCodes *flow, Poke poke, View view)
{
    Point move = view_move(view, poke.move);
    return quantizer_encode_flat(flow->quantizer, (const float[]){move.x, move.y},
                                 mark_known(flow, 0, poke.at, view));
}

// The patch where the point lands shows frame 0 as moved by exactly that much.
static int copy(const GridCodes *rgb, Poke poke, Picture picture, View view)
{
    const Config *config = rgb->quantizer->config;
    Point to = {poke.at.x + poke.move.x, poke.at.y + poke.move.y};
    TRY(picture_check_point(picture, to));
    int side = config_side(config);
    SCRATCH(arena);
    float *image = arena_alloc(&arena, (size_t)side * side, sizeof(float[3]));
    NEED(image);
    TRY(resample(picture, view_then((View){{1, 1}, poke.move}, view), image, side, side));
    int patch = patch_at(config, view_apply(view, to));
    return quantizer_encode(rgb->quantizer, image, &patch, 1, mark_known(rgb, 1, to, view));
}

// Forgets every patch that the box touches.
static void erase(const GridCodes *rgb, int time, Poke box, View view)
{
    const Config *config = rgb->quantizer->config;
    Point low = view_apply(view, box.at);
    Point size = view_move(view, box.move);
    for (int patch = 0; patch < config_patches(config); patch++) {
        Point centre = patch_centre(config, patch);
        if (fabsf(2 * (centre.x - low.x) - size.x) < size.x + config->patch &&
            fabsf(2 * (centre.y - low.y) - size.y) < size.y + config->patch)
            rgb->known[time * config_patches(config) + patch] = false;
    }
}

// Returns how many rows of x, y, dx, dy the field has; none if it is absent.
static int read_rows(const Record *record, const char *name, Picture picture, const Poke **rows)
{
    if (!record_find(record, name))
        return 0;
    const Array *array = record_array(record, name, F32, SHAPE(ANY, 4));
    NEED(array);
    *rows = array->data;
    for (int i = 0; i < array->shape[0]; i++)
        TRY(picture_check_point(picture, (*rows)[i].at));
    return array->shape[0];
}

static int change_frames(Tokenizer *tokenizer, Record *record, Picture picture, View view)
{
    const Poke *copies = NULL;
    const Poke *boxes = NULL;
    int copy_count = read_rows(record, "pokes.copies", picture, &copies);
    TRY(copy_count);
    int box_count = read_rows(record, "pokes.erased", picture, &boxes);
    if (box_count < 0 || (!copy_count && !box_count))
        return box_count;
    NEED(tokenizer_get(tokenizer, "rgb", 3));
    int frames = record_find(record, "codes.rgb")->array.shape[0];
    GridCodes rgb;
    TRY(restart_frames(&rgb, tokenizer, record, copy_count ? 2 : frames, copy_count ? 1 : frames));
    for (int i = 0; i < copy_count; i++)
        TRY(copy(&rgb, copies[i], picture, view));
    int64_t time = record_int(record, "pokes.erased_frame", 0);
    if (time < 0 || time >= rgb.times)
        return FAIL("the frame to erase from is not among the clip's first %d", rgb.times);
    for (int i = 0; i < box_count; i++)
        erase(&rgb, (int)time, boxes[i], view);
    return 0;
}

int tokenizer_intervene(Tokenizer *tokenizer, Record *record, Picture picture, View view)
{
    if (record_find(record, "pokes"))
        TRY(encode_pokes(tokenizer, record, picture, view));
    const Poke *pushes = NULL;
    int count = read_rows(record, "pokes.pushes", picture, &pushes);
    TRY(count);
    GridCodes flow;
    if (count)
        TRY(start_grid(&flow, record, tokenizer_get(tokenizer, "flow", 2), 1));
    for (int i = 0; i < count; i++)
        TRY(push(&flow, pushes[i], view));
    return change_frames(tokenizer, record, picture, view);
}
