#include "lib/scene/texture.h"

// The starter model learned these very textures, so none of the constants here may change.
static const uint32_t STRIDE_X = 73856093, STRIDE_Y = 19349663, STRIDE_Z = 83492791;
static const float DETAIL_FREQUENCY = 2.1F, SPOT_FREQUENCY = 1.9F, GRAIN_FREQUENCY = 3.7F;
static const float SPOT_SHARPNESS = 12;

// A coordinate's place between two planes of the lattice.
typedef struct {
    uint32_t below, above; // the planes' parts of the hash
    float share;           // eased
} Span;

INLINED float fit_int(float value)
{
    return fabsf(value) < 0x1p30F ? value : 0;
}

INLINED Span span_of(float at, uint32_t stride)
{
    int plane = (int)at;
    plane -= (float)plane > at;
    float past = at - (float)plane;
    uint32_t below = (uint32_t)plane * stride;
    return (Span){below, below + stride, past * past * (3 - 2 * past)};
}

// Chris Wellons's lowbias32 hash, cut to the 24 bits that a float holds.
INLINED float corner(uint32_t hash)
{
    hash = (hash ^ hash >> 16) * 0x7feb352dU;
    hash = (hash ^ hash >> 15) * 0x846ca68bU;
    return (float)(int)((hash ^ hash >> 16) >> 8);
}

INLINED float blend(float a, float b, float share)
{
    return a + (b - a) * share;
}

INLINED float along_edge(Span x, uint32_t hash)
{
    return blend(corner(hash ^ x.below), corner(hash ^ x.above), x.share);
}

INLINED float across_face(Span x, Span y, uint32_t hash)
{
    return blend(along_edge(x, hash ^ y.below), along_edge(x, hash ^ y.above), y.share);
}

VECTORISED static void fill_noise(const Vecs *points, float frequency, uint32_t seed,
                                  float *restrict noise)
{
    Vecs cells; // filled apart, since GCC 12 does not vectorise the two loops as one
    for (int i = 0; i < LANES; i++) {
        Vec at = vec_scale(vec_at(points, i), frequency);
        vec_put(&cells, i, (Vec){fit_int(at.x), fit_int(at.y), fit_int(at.z)});
    }
    for (int i = 0; i < LANES; i++) {
        Span x = span_of(cells.x[i], STRIDE_X);
        Span y = span_of(cells.y[i], STRIDE_Y);
        Span z = span_of(cells.z[i], STRIDE_Z);
        float near = across_face(x, y, seed ^ z.below);
        float far = across_face(x, y, seed ^ z.above);
        noise[i] = blend(near, far, z.share) * 0x1p-23F - 1;
    }
}

VECTORISED static void fill_colours(const Texture *texture, const Vecs *points,
                                    Vecs *restrict colours)
{
    Vecs cells;
    for (int i = 0; i < LANES; i++)
        vec_put(&cells, i, vec_mul(rotate(texture->turn, vec_at(points, i)), texture->frequency));
    float broad[LANES], detail[LANES], spots[LANES], grain[LANES];
    fill_noise(&cells, 1, texture->seed, broad);
    fill_noise(&cells, DETAIL_FREQUENCY, texture->seed + 1, detail);
    fill_noise(&cells, SPOT_FREQUENCY, texture->seed + 2, spots);
    fill_noise(&cells, GRAIN_FREQUENCY, texture->seed + 3, grain);
    for (int i = 0; i < LANES; i++) {
        float second = saturate(0.5F + (broad[i] + detail[i] / 2) * texture->sharpness);
        float spot = saturate((spots[i] - texture->spot_level) * SPOT_SHARPNESS);
        Vec colour = vec_mix(vec_mix(texture->first, texture->second, second), texture->spot, spot);
        vec_put(colours, i, vec_scale(colour, 1 + 2 * texture->grain * grain[i]));
    }
}

void texture_noise(const Vecs *points, float frequency, uint32_t seed, float *restrict noise)
{
    fill_noise(points, frequency, seed, noise);
}

void texture_shade(const Texture *texture, const Vecs *points, Vecs *restrict colours)
{
    fill_colours(texture, points, colours);
}
