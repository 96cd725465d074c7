// The frozen encoder of features: DINOv2-small (Oquab et al. 2023), a vision transformer, read from
// the file that its authors published. psi-photo(7) says where that file is sought.
#pragma once

#include "lib/engine/layer.h"
#include "lib/image/view.h"
#include "lib/model/config.h"
#include "lib/model/device.h"
#include "lib/model/tensors.h"

enum { ENCODER_HEADS = 6, ENCODER_HIDDEN = 1536 };
enum { ENCODER_PATCH = 14, ENCODER_GRID = 37 }; // in pixels; and that of its position embeddings

typedef struct {
    Device device;
    Tensors file;
    unsigned outputs; // as Modality.encoder_layers
    int depth;        // the layers that those need

    const Matrix *embedding;
    const float *class_token, *positions; // on the host: [width], and [1 + grid * grid][width]
    LayerWeights layers[ENCODER_LAYERS];
    LayerNorm final_norm;
    const float *no_rotation; // a RoPE table of one row

    DeviceBuffer patches, stream, normed, wide, queries, pages, places, blocks, visits;
} Dinov2;

// Fails unless the file has that fingerprint. Closing leaves it zeroed, and is safe on that.
MUST_CHECK int dinov2_open(Dinov2 *encoder, const Kernels *kernels, unsigned outputs,
                           const char *fingerprint);
void dinov2_close(Dinov2 *encoder);

// Encodes what a view shows of a picture in `rows` by `columns` patches of ENCODER_PATCH pixels.
// `features`, [rows][columns][outputs][ENCODER_WIDTH], gets the patches' tokens after each chosen
// layer, through the final norm.
MUST_CHECK int dinov2_run(Dinov2 *encoder, Picture picture, View view, int rows, int columns,
                          float *features);
