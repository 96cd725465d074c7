// The shape of SpelkeNet's quantizers, as lists of layers. A patch is cut
// into square cells, by rows, and each has a code: the signs of the encoder's outputs, of which the
// first is the top bit.
//
//     stream = in(input), through SiLU in the encoder
//     stream += silu(down(silu(up(norm(stream))))), for each block
//     output = out(stream)
//
// The encoder sees one cell alone. The decoder takes each bit as 1 or -1. All its layers but `in`
// are 3 by 3 convolutions, padded with zeros. Until it has a place for each pixel, it doubles its
// side by repetition, halves its width with `upsample`, and runs as many blocks again.
#pragma once

#include "lib/token/net.h"

typedef enum { CELL_IN, CELL_NORM, CELL_UP, CELL_DOWN, CELL_UPSAMPLE, CELL_OUT } CellRole;

typedef struct {
    CellRole role;
    int step;                // blocks and upsamplings before it
    int window;              // places along a side of what an output sees
    int inputs, outputs;     // at one place
    int zoom;                // the output's places along a cell's side
    TensorSpec weight, bias; // [outputs][window][window][inputs], or for a norm its gain
} CellLayer;

int cell_layer_count(const Modality *modality, NetKind kind);
CellLayer cell_layer(const Modality *modality, NetKind kind, int index);
