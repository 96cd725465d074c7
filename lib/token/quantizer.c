#include "lib/token/quantizer.h"

#include "lib/base/parallel.h"
#include "lib/base/random.h"
#include "lib/image/pose.h"
#include "lib/model/taught.h"
#include "lib/record/poke.h"
#include "lib/token/grid.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

enum { TASK_PATCHES = 64 };

// An encoder gives all flow past what it was trained on the codes of the longest that it knows.
// These are the pixels by which a code's flow may fall short, unless a patch is wider. Measured
// flow has more room than a poke, since ordinary scenes hold a few patches that are coded badly.
enum { POKE_SHORTFALL = 8, MEASURED_SHORTFALL = 24 };
static const double ROUNDING_SHARE = 0.01; // by which a grid may pass its declared range

static uint64_t hash_weights(uint64_t hash, const Weights *weights)
{
    size_t outputs = weights->outputs;
    hash =
        hash_bytes(hash, weights->data, format_size(weights->format) * outputs * weights->inputs);
    hash = hash_bytes(hash, weights->bias, sizeof(float) * outputs);
    return hash_bytes(hash, weights->scale, weights->scale ? sizeof(float) * outputs : 0);
}

const Matrix *quantizer_pack(Quantizer *quantizer, TensorSpec weight, TensorSpec bias,
                             uint64_t *hash)
{
    Weights weights, biases;
    if (tensors_find(&quantizer->model->tensors, weight, &weights) < 0 ||
        tensors_find(&quantizer->model->tensors, bias, &biases) < 0)
        return NULL;
    weights.bias = biases.data;
    weights.exact = true;
    if (hash)
        *hash = hash_weights(*hash, &weights);
    return device_pack(&quantizer->device, &weights);
}

// Only the encoder is hashed: it alone says what a code means.
static int load(Quantizer *quantizer)
{
    const Config *config = quantizer->config;
    const Modality *modality = quantizer->modality;
    const double curve[] = {modality->offset, modality->gain, modality->asinh};
    uint64_t hash = hash_bytes(0, config->levels, config->digits * sizeof *config->levels);
    size_t bytes = modality->codes * sizeof(double);
    hash = modality->channels ? hash_bytes(hash, curve, sizeof curve)
                              : hash_bytes(hash, modality->range, bytes);
    if (modality_has_centre(modality))
        hash = hash_bytes(hash, modality->centre, bytes);
    if (modality->relative)
        hash = hash_bytes(hash, "relative", sizeof "relative");
    if (modality->centres || modality->matches)
        hash = hash_bytes(hash, "matches", sizeof "matches");
    if (modality->kind == KIND_FEATURES) {
        const unsigned sizes[] = {modality->channels, modality->encoder_layers};
        hash = hash_bytes(hash, sizes, sizeof sizes);
        hash =
            hash_bytes(hash, modality->encoder_fingerprint, strlen(modality->encoder_fingerprint));
    }
    if (quantizer->methods->load)
        TRY(quantizer->methods->load(quantizer, &hash));
    snprintf(quantizer->fingerprint, sizeof quantizer->fingerprint, "%016" PRIx64, hash);
    return 0;
}

int quantizer_open(Quantizer *quantizer, const Model *model, const char *modality)
{
    *quantizer = (Quantizer){.model = model, .config = &model->config, .device = {model->kernels}};
    TRY(quantizer->index = config_modality(&model->config, modality));
    quantizer->modality = &model->config.modalities[quantizer->index];
    quantizer->methods = quantizer->modality->cell                ? &CELL_QUANTIZER
                         : modality_has_nets(quantizer->modality) ? &PATCH_QUANTIZER
                                                                  : &MEAN_QUANTIZER;
    quantizer->flow_vectors = strcmp(modality, "flow") != 0 ? NULL : model->flow_vectors;
    return load(quantizer) < 0 ? FAIL_IN("model %s", model->path) : 0;
}

void quantizer_close(Quantizer *quantizer)
{
    device_free(&quantizer->device);
}

size_t quantizer_patch_values(const Quantizer *quantizer)
{
    return (size_t)quantizer->config->patch * quantizer->config->patch *
           quantizer->modality->channels;
}

int patch_batch_open(PatchBatch *batch, Quantizer *quantizer, size_t most, uint16_t *codes)
{
    size_t bytes = most * quantizer_patch_values(quantizer) * sizeof(float);
    *batch = (PatchBatch){quantizer, quantizer->device.kernels->staging_buffer(bytes), codes};
    return batch->values ? 0 : FAIL("out of memory for %zu patches", most);
}

float *patch_batch_add(PatchBatch *batch, int count, const uint16_t **codes)
{
    size_t first = atomic_fetch_add(&batch->count, count);
    if (codes)
        *codes = batch->codes + first * batch->quantizer->modality->codes;
    return batch->values + first * quantizer_patch_values(batch->quantizer);
}

const uint16_t *patch_batch_cut(PatchBatch *batch, const float *image, const int *patches,
                                int count)
{
    const Quantizer *quantizer = batch->quantizer;
    const uint16_t *codes = NULL;
    float *values = patch_batch_add(batch, count, &codes);
    for (int i = 0; i < count; i++, values += quantizer_patch_values(quantizer))
        patch_cut(quantizer->config, quantizer->modality->channels, image, patches ? patches[i] : i,
                  values);
    return codes;
}

static int apply_curve(void *context, int task)
{
    const PatchBatch *batch = context;
    size_t first = (size_t)task * TASK_PATCHES, each = quantizer_patch_values(batch->quantizer);
    curve_apply(batch->quantizer->modality, batch->values + first * each,
                MIN(TASK_PATCHES, batch->count - first) * each);
    return 0;
}

int patch_batch_apply_curve(PatchBatch *batch)
{
    return parallel_for(howmany(batch->count, TASK_PATCHES), apply_curve, batch);
}

int patch_batch_store(const PatchBatch *batch, size_t index, int code)
{
    batch->codes[index] = code;
    return code < 0 ? FAIL("the encoder of '%s' met a value that is not a number",
                           batch->quantizer->modality->name)
                    : 0;
}

int patch_batch_encode(PatchBatch *batch)
{
    return batch->count ? batch->quantizer->methods->encode(batch) : 0;
}

int quantizer_encode(Quantizer *quantizer, const float *image, const int *patches, int count,
                     uint16_t *codes)
{
    PatchBatch batch;
    TRY(patch_batch_open(&batch, quantizer, count, codes));
    patch_batch_cut(&batch, image, patches, count);
    return patch_batch_encode(&batch);
}

static int check_flow(const Quantizer *quantizer, const float *flow, int code, int shortfall)
{
    const float *stated = quantizer->flow_vectors[code];
    float wanted = hypotf(flow[0], flow[1]), reached = hypotf(stated[0], stated[1]);
    if (!quantizer->config->taught.waived &&
        wanted - reached > (float)MAX(shortfall, quantizer->config->patch))
        return FAIL("a move of %.4g,%.4g in the model's pixels is past its flow codes, which reach "
                    "%.0f that way",
                    flow[0], flow[1], reached);
    return 0;
}

// Colours cannot leave their range, and a curve of asinh has no end but flow's.
int quantizer_check_patch(const Quantizer *quantizer, const float *image, const uint16_t *codes,
                          int patch)
{
    const Modality *modality = quantizer->modality;
    if (!quantizer->flow_vectors && (modality->asinh || modality_is_basic(modality)))
        return 0;
    float mean[MOST_CHANNELS];
    patch_mean(quantizer->config, modality->channels, image, patch, mean);
    if (quantizer->flow_vectors)
        return check_flow(quantizer, mean, codes[(size_t)patch * modality->codes],
                          MEASURED_SHORTFALL);
    for (int c = 0; c < modality->channels; c++)
        if (fabs((mean[c] - modality->offset) * modality->gain) > NET_REACH * (1 + ROUNDING_SHARE))
            return FAIL("%g is past the range of '%s'", mean[c], modality->name);
    return 0;
}

int quantizer_encode_given(Quantizer *quantizer, const float *image, const uint8_t *given,
                           uint16_t *codes)
{
    int patches = config_patches(quantizer->config);
    TRY(quantizer_encode(quantizer, image, NULL, patches, codes));
    for (int patch = 0; patch < patches; patch++)
        if (!given || given[patch])
            TRY(quantizer_check_patch(quantizer, image, codes, patch));
    return 0;
}

int quantizer_encode_flats(Quantizer *quantizer, const float *values, int count, uint16_t *codes)
{
    size_t each = quantizer_patch_values(quantizer), channels = quantizer->modality->channels;
    PatchBatch batch;
    TRY(patch_batch_open(&batch, quantizer, count, codes));
    float *patches = patch_batch_add(&batch, count, NULL);
    for (size_t i = 0; i < count * each; i++)
        patches[i] = values[i / each * channels + i % channels];
    TRY(patch_batch_encode(&batch));
    for (size_t i = 0; quantizer->flow_vectors && i < (size_t)count; i++)
        TRY(check_flow(quantizer, values + i * channels, codes[i * quantizer->modality->codes],
                       POKE_SHORTFALL));
    return 0;
}

int quantizer_decode(Quantizer *quantizer, const uint16_t *codes, float *image)
{
    const Config *config = quantizer->config;
    for (size_t i = 0; i < (size_t)config_patches(config) * quantizer->modality->codes; i++)
        if (codes[i] >= modality_vocabulary(config, quantizer->modality))
            return FAIL("code %d is outside the model's vocabulary", codes[i]);
    return quantizer->methods->decode(quantizer, codes, image);
}

int quantizer_vector_size(const Quantizer *quantizer)
{
    return quantizer->modality->axis_angle ? POSE_VALUES : quantizer->modality->codes;
}

static const float *coded_values(const Quantizer *quantizer, const float *vector, float *room)
{
    if (!quantizer->modality->axis_angle)
        return vector;
    pose_to_axis_angle(pose_of_row(vector), room);
    return room;
}

int quantizer_check_vector(const Quantizer *quantizer, const float *vector)
{
    float room[AXIS_ANGLE_VALUES];
    const float *values = coded_values(quantizer, vector, room);
    for (int i = 0; i < quantizer->modality->codes; i++)
        if (taught_check_value(quantizer->config, quantizer->modality, i, values[i]) < 0)
            return values == vector ? FAIL_IN("value %d", i + 1) : -1;
    return 0;
}

void quantizer_encode_vector(const Quantizer *quantizer, const float *vector, uint16_t *codes)
{
    const Modality *modality = quantizer->modality;
    float room[AXIS_ANGLE_VALUES];
    const float *values = coded_values(quantizer, vector, room);
    int vocabulary = modality_vocabulary(quantizer->config, modality);
    double middle = vocabulary / 2.0;
    for (int i = 0; i < modality->codes; i++) {
        double code =
            rint((values[i] - modality->centre[i]) / modality->range[i] * middle) + middle;
        codes[i] = (uint16_t)fmin(fmax(code, 0), vocabulary - 1);
    }
}
