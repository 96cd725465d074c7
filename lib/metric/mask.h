// Masks of bytes, set wherever they are not zero.
#pragma once

#include <stddef.h>
#include <stdint.h>

size_t mask_area(const uint8_t *mask, size_t pixels);
// Intersection over union; 0 when both are empty.
double mask_iou(const uint8_t *a, const uint8_t *b, size_t pixels);
