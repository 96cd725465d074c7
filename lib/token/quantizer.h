// Quantizers: values to codes and back. A grid's encoder sees one patch alone; its decoder sees the
// codes of the patches around it too. All of it is float32 on every back end, since a code that
// differed between machines would be a different token.
#pragma once

#include "lib/model/model.h"
#include "lib/token/net.h"

typedef struct {
    Net shape;
    NetLayer *layers;
    const Matrix **matrices;
} PackedNet;

typedef struct {
    const Config *config;
    const Modality *modality;
    int index;            // of the modality
    char fingerprint[17]; // names what the codes mean
    Device device;
    PackedNet encoder, decoder;
    DeviceBuffer places[NET_PLACES], windows, neighbours;
} Quantizer;

// The model must outlive it. Closing is safe on a zeroed Quantizer and after a failed open.
MUST_CHECK int quantizer_open(Quantizer *quantizer, const Model *model, const char *modality);
void quantizer_close(Quantizer *quantizer);

// Encodes the listed patches of an image [side][side][channels], or the first `count` when
// `patches` is NULL, to codes [count][codes].
MUST_CHECK int quantizer_encode(Quantizer *quantizer, const float *image, const int *patches,
                                int count, uint16_t *codes);
// The codes of a patch that holds one value, [channels], throughout.
MUST_CHECK int quantizer_encode_flat(Quantizer *quantizer, const float *value, uint16_t *codes);
// Codes [grid][grid][codes] to an image.
MUST_CHECK int quantizer_decode(Quantizer *quantizer, const uint16_t *codes, float *image);
// A vector's values, [codes], to its codes. Values past the range take the end's code.
void quantizer_encode_vector(const Quantizer *quantizer, const float *values, uint16_t *codes);
void quantizer_decode_vector(const Quantizer *quantizer, const uint16_t *codes, float *values);
