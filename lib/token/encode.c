#include "lib/prompt/poke.h"
#include "lib/token/grid.h"
#include "lib/token/tokenizer.h"

#include <math.h>

static uint16_t *add_grid_codes(Record *record, const Quantizer *quantizer, int times)
{
    int grid = quantizer->config->grid;
    if (fingerprint_store(record, quantizer) < 0)
        return NULL;
    return record_add_array(record, field_name("codes", quantizer->modality->name, -1).text, U16,
                            SHAPE(times, grid, grid, quantizer->modality->codes));
}

static int encode_frames(Quantizer *rgb, Record *record, const Array *frames, View view)
{
    int side = config_side(rgb->config);
    int patches = config_patches(rgb->config);
    SCRATCH(arena);
    float *image = ARENA_NEW(&arena, float, (size_t)side *side * 3);
    uint16_t *codes = add_grid_codes(record, rgb, frames->shape[0]);
    NEED(image && codes);
    for (size_t t = 0; t < (size_t)frames->shape[0]; t++) {
        TRY(resample(picture_of(frames, t), view, image, side, side));
        TRY(quantizer_encode(rgb, image, NULL, patches,
                             codes + t * patches * rgb->modality->codes));
    }
    return 0;
}

static int encode_flow(Tokenizer *tokenizer, Record *record, const char *field, Framing framing)
{
    const Config *config = &tokenizer->model->config;
    const Array *flow =
        record_array(record, field, F32, SHAPE(ANY, framing.height, framing.width, 2));
    NEED(flow);
    Quantizer *quantizer = tokenizer_get(tokenizer, "flow", 2);
    NEED(quantizer);
    int times = flow->shape[0];
    size_t patches = config_patches(config);
    SCRATCH(arena);
    Point *image = ARENA_NEW(&arena, Point, patches * config->patch * config->patch);
    uint16_t *codes = add_grid_codes(record, quantizer, times);
    uint8_t *known =
        record_add_array(record, "known.flow", U8, SHAPE(times, config->grid, config->grid));
    NEED(image && codes && known);
    for (int t = 0; t < times; t++, codes += patches * quantizer->modality->codes) {
        TRY(view_flow(config, picture_of(flow, t), framing.view, image, known + t * patches));
        TRY(quantizer_encode(quantizer, &image->x, NULL, (int)patches, codes));
    }
    return 0;
}

// A move that the user asks for must be one that the codes can state; recorded ones are clamped.
static int check_pose(const Modality *camera, const float *pose, bool asked)
{
    for (int i = 0; i < POSE_VALUES; i++) {
        if (!isfinite(pose[i]))
            return FAIL("a camera pose is not finite");
        if (asked && fabsf(pose[i]) > (float)fabs(camera->range[i]))
            return FAIL("the camera move's value %d is %g, past the model's range of %g", i + 1,
                        pose[i], fabs(camera->range[i]));
    }
    return 0;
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
    const Quantizer *camera = tokenizer_get(tokenizer, "camera", 0);
    NEED(camera);
    if (camera->modality->codes != POSE_VALUES)
        return FAIL("the model's camera does not have %d values", POSE_VALUES);
    uint16_t *codes = record_add_array(record, "codes.camera", U16,
                                       SHAPE((int)poses->count / POSE_VALUES, POSE_VALUES));
    NEED(codes);
    for (size_t at = 0; at < poses->count; at += POSE_VALUES) {
        const float *pose = (const float *)poses->data + at;
        TRY(check_pose(camera->modality, pose, asked));
        quantizer_encode_vector(camera, pose, codes + at);
    }
    return fingerprint_store(record, camera);
}

// Codes that are not made again here would pass as this model's under the new fingerprints.
static void remove_derived(Record *record)
{
    static const char *const FAMILIES[] = {"codes", "known",    "sampled",
                                           "given", "sequence", "quantizers"};
    for (size_t i = 0; i < COUNT_OF(FAMILIES); i++)
        record_remove_family(record, FAMILIES[i]);
}

int tokenizer_encode(Tokenizer *tokenizer, Record *record, const char *flow_field)
{
    const Config *config = &tokenizer->model->config;
    const Array *frames = record_frames(record);
    NEED(frames);
    Quantizer *rgb = tokenizer_get(tokenizer, "rgb", 3);
    NEED(rgb);
    remove_derived(record);
    Picture first = picture_of(frames, 0);
    Framing framing = framing_of_whole(first, config_side(config));
    TRY(framing_store(record, framing));
    TRY(encode_frames(rgb, record, frames, framing.view));
    if (flow_field || (record_find(record, "flow") && config_modality(config, "flow") >= 0))
        TRY(encode_flow(tokenizer, record, flow_field ? flow_field : "flow", framing));
    TRY(tokenizer_intervene(tokenizer, record, first, framing.view));
    return encode_camera(tokenizer, record);
}
