// A grid's field in a record, and the model's view of it. What is unknown stays out of averages.
#pragma once

#include "lib/image/view.h"
#include "lib/model/config.h"
#include "lib/stream/record.h"

// The field as f32 [T,H,W,C]. It may hold any numbers, and lack a T or a C of 1.
MUST_CHECK int pictures_find(const Record *record, const char *field, int channels, Arena *arena,
                             Array *pictures);
MUST_CHECK int pictures_check_size(const Array *pictures, const char *field);

// The model's view of one picture of floats, [side][side][channels], in the modality's units, and
// which patches hold any that is known. An unknown pixel takes its patch's mean, or else the
// offset.
MUST_CHECK int view_grid(const Config *config, const Modality *modality, Picture picture, View view,
                         float *image, uint8_t *known);
// The same for flow, whose unit is the model's pixel.
MUST_CHECK int view_flow(const Config *config, Picture flow, View view, Point *image,
                         uint8_t *known);
