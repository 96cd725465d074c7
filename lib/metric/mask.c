#include "lib/metric/mask.h"

size_t mask_area(const uint8_t *mask, size_t pixels)
{
    size_t area = 0;
    for (size_t i = 0; i < pixels; i++)
        area += mask[i] != 0;
    return area;
}

double mask_iou(const uint8_t *a, const uint8_t *b, size_t pixels)
{
    uint32_t both = 0, either = 0; // a record's size fits
    for (size_t i = 0; i < pixels; i++) {
        both += (a[i] != 0) & (b[i] != 0);
        either += (a[i] | b[i]) != 0;
    }
    return either ? (double)both / either : 0;
}
