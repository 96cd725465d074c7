#include "lib/image/fill.h"

#include "lib/image/view.h"

#include <math.h>
#include <string.h>

// The mean of the known ones among the four pixels under pixel x,y of a picture of half the size.
static void pool_pixel(Picture picture, int x, int y, float *mean)
{
    int known = 0;
    for (int v = 2 * y; v < 2 * y + 2 && v < picture.height; v++) {
        for (int u = 2 * x; u < 2 * x + 2 && u < picture.width; u++) {
            const float *pixel = picture.data;
            pixel += ((size_t)v * picture.width + u) * picture.channels;
            known += !isnan(*pixel);
            for (int c = 0; !isnan(*pixel) && c < picture.channels; c++)
                mean[c] += pixel[c];
        }
    }
    for (int c = 0; c < picture.channels; c++)
        mean[c] = known ? mean[c] / known : NAN;
}

// Halves the picture until nothing is unknown, then enlarges each level into the gaps of the next.
int fill_unknown(float *values, int height, int width, int channels)
{
    size_t count = (size_t)height * width * channels;
    size_t first = 0;
    while (first < count && !isnan(values[first]))
        first += channels;
    if (first == count || (height == 1 && width == 1))
        return 0;
    int rows = (height + 1) / 2;
    int columns = (width + 1) / 2;
    SCRATCH(arena);
    float *half = ARENA_NEW(&arena, float, (size_t)rows *columns *channels);
    float *smooth = ARENA_NEW(&arena, float, count);
    NEED(half && smooth);
    for (int i = 0; i < rows * columns; i++)
        pool_pixel((Picture){values, F32, height, width, channels}, i % columns, i / columns,
                   half + (size_t)i * channels);
    TRY(fill_unknown(half, rows, columns, channels));
    TRY(resample((Picture){half, F32, rows, columns, channels}, (View){{2, 2}}, smooth, height,
                 width));
    for (size_t i = first; i < count; i += channels)
        if (isnan(values[i]))
            memcpy(values + i, smooth + i, channels * sizeof *values);
    return 0;
}
