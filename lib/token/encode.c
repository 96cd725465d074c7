#include "kernels/pool.h"
#include "lib/base/parallel.h"
#include "lib/model/taught.h"
#include "lib/record/columns.h"
#include "lib/record/poke.h"
#include "lib/stream/registry.h"
#include "lib/token/masks.h"
#include "lib/token/matches.h"
#include "lib/token/patches.h"
#include "lib/token/pictures.h"
#include "lib/token/tokenizer.h"

#include <math.h>
#include <string.h>

static uint16_t *add_grid_codes(Record *record, const Quantizer *quantizer, int times)
{
    int grid = quantizer->config->grid;
    if (fingerprint_store(record, quantizer) < 0)
        return NULL;
    return record_add_array(record, field_name("codes", quantizer->modality->name, -1).text, U16,
                            SHAPE(times, grid, grid, quantizer->modality->codes));
}

// Some frames at the model's size, one for each thread.
typedef struct {
    const Array *frames;
    View view;
    int side, first;
    float *images; // [threads][side][side][3]
} ResizeJob;

static float *resized_image(const ResizeJob *job, int index)
{
    return job->images + (size_t)index * job->side * job->side * 3;
}

static int resize_frame(void *context, int index)
{
    const ResizeJob *job = context;
    Picture frame = picture_of(job->frames, (size_t)job->first + index);
    return resample(frame, job->view, resized_image(job, index), job->side, job->side);
}

static int encode_frames(Quantizer *rgb, Record *record, const Array *frames, View view)
{
    int times = frames->shape[0], patches = config_patches(rgb->config);
    int most = times < pool_threads() ? times : pool_threads();
    SCRATCH(arena);
    ResizeJob job = {frames, view, config_side(rgb->config)};
    job.images = arena_alloc(&arena, (size_t)most * job.side * job.side, sizeof(float[3]));
    uint16_t *codes = add_grid_codes(record, rgb, times);
    NEED(job.images && codes);
    for (; job.first < times; job.first += most) {
        int count = times - job.first < most ? times - job.first : most;
        TRY(parallel_for(count, resize_frame, &job));
        for (int i = 0; i < count; i++, codes += (size_t)patches * rgb->modality->codes)
            TRY(quantizer_encode(rgb, resized_image(&job, i), NULL, patches, codes));
    }
    return 0;
}

static uint8_t *add_known(Record *record, const Quantizer *quantizer, int times)
{
    int side = modality_side(quantizer->config, quantizer->modality);
    return record_add_array(record, field_name("known", quantizer->modality->name, -1).text, U8,
                            SHAPE(times, side, side));
}

static int encode_grid(Quantizer *quantizer, Record *record, const char *field, Framing framing)
{
    const Config *config = quantizer->config;
    const Modality *modality = quantizer->modality;
    SCRATCH(arena);
    Array pictures;
    TRY(pictures_find(record, field, modality->channels, &arena, &pictures));
    if (pictures.shape[1] != framing.height || pictures.shape[2] != framing.width)
        return FAIL("field '%s' is %s, but the frames are %d high and %d wide", field,
                    array_label(&record_find(record, field)->array).text, framing.height,
                    framing.width);
    int times = pictures.shape[0];
    size_t patches = config_patches(config);
    float *image = ARENA_NEW(&arena, float, patches *quantizer_patch_values(quantizer));
    uint16_t *codes = add_grid_codes(record, quantizer, times);
    uint8_t *known = add_known(record, quantizer, times);
    NEED(image && codes && known);
    for (int t = 0; t < times; t++, codes += patches * modality->codes, known += patches) {
        TRY(view_grid(config, modality, picture_of(&pictures, t), framing.view, image, known));
        TRY(quantizer_encode(quantizer, image, NULL, (int)patches, codes));
        for (size_t patch = 0; patch < patches; patch++)
            if (known[patch] && quantizer_check_patch(quantizer, image, codes, (int)patch) < 0)
                known[patch] = KNOWN_PAST_RANGE;
    }
    return 0;
}

static void split_first_axis(Array *array, int parts)
{
    memmove(array->shape + 1, array->shape, array->rank++ * sizeof *array->shape);
    array->shape[0] = parts;
    array->shape[1] /= parts;
}

// Flow may have several futures of the first frame, [N,F,H,W,2]. Its codes then have that axis too.
static int encode_futures(Quantizer *flow, Record *record, const char *field, Framing framing)
{
    Value *value = record_find(record, field);
    NEED(record_array(record, field, F32, SHAPE(ANY, ANY, ANY, ANY, FLOW_CHANNELS)));
    Array futures = value->array;
    const int *shape = futures.shape;
    if (!futures.count)
        return FAIL("field '%s' holds no futures", field);
    value->array = (Array){
        F32, 4, {shape[0] * shape[1], shape[2], shape[3], shape[4]}, futures.count, futures.data};
    int status = encode_grid(flow, record, field, framing);
    value->array = futures;
    TRY(status);
    split_first_axis(&record_find(record, "codes.flow")->array, shape[0]);
    split_first_axis(&record_find(record, "known.flow")->array, shape[0]);
    return 0;
}

static int encode_matches(const Quantizer *features, Record *record, Framing framing, int8_t *codes)
{
    const Array *frames = record_frames(record);
    if (frames->shape[0] < 2)
        return FAIL("this model matches two frames; psi-decode --clip joins pictures");
    const Config *config = features->config;
    Box shown = patches_shown(config, framing);
    ShownPair pair = {.shown = {shown, shown}};
    SCRATCH(arena);
    for (int time = 0, side = framing.side; time < 2; time++) {
        NEED(pair.images[time] = arena_alloc(&arena, (size_t)side * side, sizeof(float[3])));
        TRY(resample(picture_of(frames, time), framing.view, pair.images[time], side, side));
    }
    uint8_t *known = add_known(record, features, 1);
    NEED(known);
    for (int y = shown.y0; y < shown.y1; y++)
        memset(known + (size_t)y * config->grid + shown.x0, 1, shown.x1 - shown.x0);
    return matches_encode(config, &pair, codes);
}

// They are the encoder's if `field` is NULL.
static int encode_features(Tokenizer *tokenizer, const Quantizer *features, Record *record,
                           const char *field, Framing framing)
{
    int grid = features->config->grid, channels = features->modality->channels;
    int8_t *codes = record_add_array(record, "codes.features", I8, SHAPE(1, grid, grid, channels));
    NEED(codes);
    TRY(fingerprint_store(record, features));
    if (features->modality->matches)
        return encode_matches(features, record, framing, codes);
    if (!field)
        return features_of_picture(&tokenizer->encoder, features,
                                   picture_of(record_frames(record), 0), framing.view, codes);
    SCRATCH(arena);
    Array cells;
    TRY(pictures_find(record, field, channels, &arena, &cells));
    if (!cells.count)
        return FAIL("field '%s' is empty", field);
    return features_of_cells(features, picture_of(&cells, 0), framing, codes);
}

static int encode_list(const Quantizer *quantizer, Record *record, const char *field,
                       Framing framing)
{
    const Array *masks = record_array(record, field, U8, SHAPE(ANY, framing.height, framing.width));
    NEED(masks);
    int grid = quantizer->config->grid;
    uint16_t *codes =
        record_add_array(record, field_name("codes", quantizer->modality->name, -1).text, U16,
                         SHAPE(masks->shape[0], grid, grid));
    NEED(codes);
    for (size_t i = 0; i < (size_t)masks->shape[0]; i++)
        TRY(mask_encode((const uint8_t *)masks->data + i * framing.height * framing.width, framing,
                        grid, codes + i * grid * grid));
    return fingerprint_store(record, quantizer);
}

// Rows of any other number would be matched to the wrong frames.
static const Array *find_vectors(const Record *record, const char *field, int values)
{
    const Value *value = record_find(record, field);
    const Array *rows = value && value->type == VALUE_ARRAY ? &value->array : NULL;
    int frames = record_frames(record)->shape[0];
    if (!rows)
        error_set(value ? "field '%s' is not an array" : "no field '%s'", field);
    else if (rows->rank == 1 ? rows->shape[0] == values
                             : rows->rank == 2 && rows->shape[1] == values &&
                                   (rows->shape[0] == frames || rows->shape[0] == frames - 1))
        return rows;
    else
        error_set("field '%s' is %s, not [%d,%d]: a row for each frame, or for all but the last",
                  field, array_label(rows).text, frames, values);
    return NULL;
}

// Returns 0 if the row is unknown. A value past the range would get the code of another, and a
// range that was declared wrongly would then go unnoticed.
static int encode_vector(const Quantizer *quantizer, const Array *rows, size_t first,
                         uint16_t *codes)
{
    const Modality *modality = quantizer->modality;
    double slack = 1 + 2.0 / modality_vocabulary(quantizer->config,
                                                 modality); // one code, for rounding at the ends
    float values[MOST_CODES];
    for (int i = 0; i < modality->codes; i++) {
        double value = values[i] = (float)array_at(rows, first + i);
        double centre = modality->centre[i], reach = fabs(modality->range[i]);
        if (isnan(value))
            return 0;
        if (fabs(value - centre) > reach * slack)
            return FAIL("value %d of '%s' is %g, past the model's range of %g to %g", i + 1,
                        modality->name, value, centre - reach, centre + reach);
    }
    quantizer_encode_vector(quantizer, values, codes);
    return 1;
}

static int encode_vectors(const Quantizer *quantizer, Record *record, const char *field)
{
    const Modality *modality = quantizer->modality;
    const Array *rows = find_vectors(record, field, modality->codes);
    NEED(rows);
    TRY(columns_align(record, field, quantizer->config->taught.columns[quantizer->index]));
    rows = &record_find(record, field)->array;
    int times = (int)rows->count / modality->codes;
    uint16_t *codes = record_add_array(record, field_name("codes", modality->name, -1).text, U16,
                                       SHAPE(times, modality->codes));
    uint8_t *known = add_known(record, quantizer, times);
    NEED(codes && known);
    for (size_t first = 0; first < rows->count; first += modality->codes) {
        int found = encode_vector(quantizer, rows, first, codes + first);
        TRY(found);
        *known++ = found;
    }
    return fingerprint_store(record, quantizer);
}

static int encode_candidates(Tokenizer *tokenizer, Record *record)
{
    const Quantizer *vector = tokenizer_get(tokenizer, candidates_vector(record), 0);
    const Array *rows = record_array(record, "pokes.candidates", F32, SHAPE(ANY, ANY, ANY));
    NEED(vector && rows);
    const Modality *modality = vector->modality;
    if (modality->kind != KIND_VECTOR || rows->shape[2] != modality->codes || !rows->count)
        return FAIL("a candidate action has %d values, but the model's '%s' has %d", rows->shape[2],
                    modality->name, modality->codes);
    uint16_t *codes = record_add_array(record, "codes.candidates", U16, rows->rank, rows->shape);
    NEED(codes);
    for (size_t first = 0; first < rows->count; first += modality->codes) {
        int known = encode_vector(vector, rows, first, codes + first);
        if (known <= 0)
            return known ? -1 : FAIL("a candidate action holds NaN");
    }
    return fingerprint_store(record, vector);
}

// A move that the user asks for must be one that the model knows. Recorded poses may be meant for
// training, which a few outliers must not stop, so those are left for a prompt to refuse.
static int check_pose(Tokenizer *tokenizer, const Quantizer *camera, const float *pose, bool asked)
{
    bool clamped = false;
    const Modality *modality = camera->modality;
    for (int i = 0; i < POSE_VALUES; i++) {
        if (!isfinite(pose[i]))
            return FAIL("a camera pose is not finite");
        clamped |=
            !modality->axis_angle && fabs(pose[i] - modality->centre[i]) > fabs(modality->range[i]);
    }
    if (asked && quantizer_check_vector(camera, pose) < 0)
        return FAIL_IN("the camera move");
    tokenizer->clamped_poses += clamped;
    return 0;
}

static bool is_still(const Array *poses)
{
    for (size_t i = 0; i < poses->count; i++)
        if (array_at(poses, i) != 0)
            return false;
    return true;
}

static int encode_camera(Tokenizer *tokenizer, Record *record)
{
    bool asked = record_find(record, "pokes.camera");
    bool usable = config_modality(&tokenizer->model->config, "camera") >= 0;
    if (!asked && !(usable && record_find(record, "camera")))
        return 0;
    const Array *poses = asked ? record_array(record, "pokes.camera", F32, SHAPE(POSE_VALUES))
                               : record_array(record, "camera", F32, SHAPE(ANY, POSE_VALUES));
    NEED(poses);
    if (!usable && is_still(poses)) { // as every camera is, to a model that knows of none
        value_remove(&record->fields, "pokes.camera");
        return 0;
    }
    const Quantizer *camera = tokenizer_get(tokenizer, "camera", 0);
    NEED(camera);
    if (quantizer_vector_size(camera) != POSE_VALUES)
        return FAIL("the model's camera does not have %d values", POSE_VALUES);
    int each = camera->modality->codes;
    uint16_t *codes =
        record_add_array(record, "codes.camera", U16, SHAPE((int)poses->count / POSE_VALUES, each));
    NEED(codes);
    for (size_t at = 0; at < poses->count; at += POSE_VALUES, codes += each) {
        const float *pose = (const float *)poses->data + at;
        TRY(check_pose(tokenizer, camera, pose, asked));
        quantizer_encode_vector(camera, pose, codes);
    }
    return fingerprint_store(record, camera);
}

int origins_set(Origins *origins, const Config *config, const char *modality, const char *field)
{
    int index = config_modality(config, modality);
    TRY(index);
    if (modality_is_basic(&config->modalities[index]) && strcmp(modality, "flow") != 0)
        return FAIL("'%s' always comes from its own field; psi-cat --rename changes fields",
                    modality);
    if (modality_has_encoder(&config->modalities[index]))
        return FAIL("the model's features come from its encoder; psi-model --add features "
                    "--channels declares your own");
    if (origins->fields[index])
        return FAIL("two fields are named for '%s'", modality);
    origins->fields[index] = field;
    return 0;
}

// The field to encode as modality `index`, or NULL. The frames, the encoder's features and the
// camera have rules of their own.
static const char *choose_field(const Record *record, const Config *config, const Origins *origins,
                                int index)
{
    const Modality *modality = &config->modalities[index];
    if (modality_has_encoder(modality))
        return NULL;
    bool flow = !strcmp(modality->name, "flow");
    const char *named = origins->fields[index];
    const char *field = named ? named : modality->name;
    // What is about one picture is on a long clip's first part alone.
    bool needed = named && (flow || !record_continues_clip(record));
    return (flow || !modality_is_basic(modality)) && (needed || record_find(record, field)) ? field
                                                                                            : NULL;
}

static int encode_field(Tokenizer *tokenizer, Record *record, const Modality *modality,
                        const char *field, Framing framing)
{
    Quantizer *quantizer =
        tokenizer_get(tokenizer, modality->name, strcmp(modality->name, "flow") != 0 ? ANY : 2);
    NEED(quantizer);
    if (modality->kind == KIND_VECTOR)
        return encode_vectors(quantizer, record, field);
    if (modality->kind == KIND_FEATURES)
        return encode_features(tokenizer, quantizer, record, field, framing);
    const Value *value = record_find(record, field);
    if (!strcmp(modality->name, "flow") && value && value->type == VALUE_ARRAY &&
        value->array.rank == FUTURES_RANK)
        return encode_futures(quantizer, record, field, framing);
    return modality->kind == KIND_GRID ? encode_grid(quantizer, record, field, framing)
                                       : encode_list(quantizer, record, field, framing);
}

static void drop_pictures(Record *record, const Config *config, const Origins *origins)
{
    value_remove(&record->fields, "frames");
    for (int i = 0; i < config->modality_count; i++) {
        const char *field = choose_field(record, config, origins, i);
        if (field && config->modalities[i].kind != KIND_VECTOR)
            value_remove(&record->fields, field);
    }
}

// So that a later change to one of these fields is known to make the codes stale.
static int store_origins(Record *record, const Config *config, const Origins *origins)
{
    for (int i = 0; i < config->modality_count; i++) {
        if (!origins->fields[i])
            continue;
        Value field;
        TRY(value_text(&record->arena, origins->fields[i], &field));
        Value *map = record_map(record, ORIGINS_FIELD);
        NEED(map && value_set(&record->arena, map, config->modalities[i].name, field));
    }
    return 0;
}

// A model sees frames through its codes of colour, through its encoder, or both.
static int encode_sight(Tokenizer *tokenizer, Record *record, const Array *frames, Framing framing)
{
    const Modality *features = config_features(&tokenizer->model->config);
    if (!features || config_modality(&tokenizer->model->config, "rgb") >= 0) {
        Quantizer *rgb = tokenizer_get(tokenizer, "rgb", 3);
        NEED(rgb);
        TRY(encode_frames(rgb, record, frames, framing.view));
    }
    if (!features || !modality_has_encoder(features))
        return 0;
    const Quantizer *quantizer = tokenizer_get(tokenizer, "features", ANY);
    return quantizer ? encode_features(tokenizer, quantizer, record, NULL, framing) : -1;
}

int tokenizer_encode(Tokenizer *tokenizer, Record *record, const Origins *origins, bool codes_only)
{
    const Config *config = &tokenizer->model->config;
    const Array *frames = record_frames(record);
    NEED(frames);
    record_drop_derived(record, "codes");
    Picture first = picture_of(frames, 0);
    Framing framing = framing_of_whole(first, config_side(config));
    TRY(framing_store(record, framing));
    TRY(encode_sight(tokenizer, record, frames, framing));
    for (int i = 0; i < config->modality_count; i++) {
        const char *field = choose_field(record, config, origins, i);
        if (field)
            TRY(encode_field(tokenizer, record, &config->modalities[i], field, framing));
    }
    TRY(tokenizer_intervene(tokenizer, record, first, framing.view));
    TRY(encode_camera(tokenizer, record));
    if (record_find(record, "pokes.candidates"))
        TRY(encode_candidates(tokenizer, record));
    if (codes_only)
        drop_pictures(record, config, origins);
    TRY(store_origins(record, config, origins));
    return kinds_store(record, config);
}
