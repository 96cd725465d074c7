// Quantizers: values to codes and back. A grid's encoder sees one patch alone; its decoder sees the
// codes of the patches around it too. All of it is float32 on every back end, since a code that
// differed between machines would be a different token.
#pragma once

#include "lib/model/model.h"
#include "lib/token/net.h"

#include <stdatomic.h>

typedef struct QuantizerMethods QuantizerMethods;

typedef struct {
    const Model *model;
    const Config *config;
    const Modality *modality;
    int index;                                  // of the modality
    char fingerprint[FINGERPRINT_SIZE];         // names what the codes mean
    const float (*flow_vectors)[FLOW_CHANNELS]; // the model's, if this is its flow
    Device device;
    const QuantizerMethods *methods;
    void *nets; // those methods' own, in the device's arena
} Quantizer;

// The model must outlive it. Closing is safe on a zeroed Quantizer and after a failed open.
MUST_CHECK int quantizer_open(Quantizer *quantizer, const Model *model, const char *modality);
void quantizer_close(Quantizer *quantizer);

// How many floats a patch of its grid holds.
size_t quantizer_patch_values(const Quantizer *quantizer);

// Patches from many images and threads, to be encoded in one trip to the back end. Nothing else may
// use the back end between opening a batch and encoding it.
typedef struct {
    Quantizer *quantizer;
    float *values;
    uint16_t *codes;
    atomic_int count;
} PatchBatch;

// `codes` has room for those of `most` patches.
MUST_CHECK int patch_batch_open(PatchBatch *batch, Quantizer *quantizer, size_t most,
                                uint16_t *codes);
// Gives room for patches [count][patch][patch][channels], and, if asked, where their codes will be.
float *patch_batch_add(PatchBatch *batch, int count, const uint16_t **codes);
// Adds patches as quantizer_encode takes them, and gives where their codes will be.
const uint16_t *patch_batch_cut(PatchBatch *batch, const float *image, const int *patches,
                                int count);
MUST_CHECK int patch_batch_encode(PatchBatch *batch);

// Encodes the listed patches of an image [side][side][channels], or the first `count` when
// `patches` is NULL, to codes [count][codes].
MUST_CHECK int quantizer_encode(Quantizer *quantizer, const float *image, const int *patches,
                                int count, uint16_t *codes);
// Fails if one patch of an image lies past what its codes, of [grid][grid][codes], can state.
MUST_CHECK int quantizer_check_patch(const Quantizer *quantizer, const float *image,
                                     const uint16_t *codes, int patch);
// Encodes a whole image for a prompt, and so checks the patches that are `given`, or all for NULL.
MUST_CHECK int quantizer_encode_given(Quantizer *quantizer, const float *image,
                                      const uint8_t *given, uint16_t *codes);
// The codes of patches that each hold one value, [count][channels], throughout. These are pokes,
// so a flow that its codes fall short of is refused.
MUST_CHECK int quantizer_encode_flats(Quantizer *quantizer, const float *values, int count,
                                      uint16_t *codes);
MUST_CHECK static inline int quantizer_encode_flat(Quantizer *quantizer, const float *value,
                                                   uint16_t *codes)
{
    return quantizer_encode_flats(quantizer, value, 1, codes);
}
// Codes [grid][grid][codes] to an image.
MUST_CHECK int quantizer_decode(Quantizer *quantizer, const uint16_t *codes, float *image);
// The floats of a vector. That is one for each code, unless it is a pose in another coding.
int quantizer_vector_size(const Quantizer *quantizer);
// Fails unless the model can be given that vector.
MUST_CHECK int quantizer_check_vector(const Quantizer *quantizer, const float *vector);
// Values past the range take the end's code.
void quantizer_encode_vector(const Quantizer *quantizer, const float *vector, uint16_t *codes);

// A kind of quantizer for grids.
struct QuantizerMethods {
    // Mixes the numbers that say what a code means into `hash`. The entry may be NULL.
    int (*load)(Quantizer *quantizer, uint64_t *hash);
    int (*encode)(PatchBatch *batch);
    int (*decode)(Quantizer *quantizer, const uint16_t *codes, float *image);
};

// Those of lib/token/means.h, lib/token/net.h and lib/token/cells.h.
extern const QuantizerMethods MEAN_QUANTIZER, PATCH_QUANTIZER, CELL_QUANTIZER;

// What those share. The first packs a layer in float32, and hashes it unless `hash` is NULL.
const Matrix *quantizer_pack(Quantizer *quantizer, TensorSpec weight, TensorSpec bias,
                             uint64_t *hash);
MUST_CHECK int patch_batch_apply_curve(PatchBatch *batch);
// Fails for a negative code, which stands for values that were not numbers.
MUST_CHECK int patch_batch_store(const PatchBatch *batch, size_t index, int code);
