// Packing a factor as it is used. In training the weights change at each step, and half the factors
// are activations.
#include "kernels/cpu/vector/train.h"

enum { SQUARE_DEPTH = LANES * PAIR };

static void pack_down(Operand *to, int width, Slab slab)
{
    for (int k = 0; k < slab.depth; k += PAIR, to += (size_t)width * PAIR) {
        const Operand *from = slab.data + k * slab.stride;
        int rows = least(PAIR, slab.depth - k), i = 0;
        for (; rows == PAIR && i + LANES <= slab.count; i += LANES)
            vec_store(to + (size_t)i * PAIR, operands_pair(from + i, slab.stride));
        for (size_t rest = i; rest < (size_t)width; rest += LANES)
            vec_store(to + rest * PAIR, (VecF){0});
        for (; i < slab.count; i++)
            for (int r = 0; r < rows; r++)
                to[i * PAIR + r] = from[r * slab.stride + i];
    }
}

// Each round of zips moves one bit of a lane's number into the row's, and one the other way.
INLINE void transpose_square(Operand *to, size_t to_stride, const Operand *from, size_t stride)
{
    VecF rows[LANES], zipped[LANES];
    UNROLL for (int i = 0; i < LANES; i++)
    {
        rows[i] = vec_load(from + i * stride);
    }
    UNROLL for (int done = 1; done < LANES; done *= 2)
    {
        UNROLL for (int i = 0; i < LANES; i++)
        {
            zipped[i] = vec_zip(rows[i / 2], rows[(i + LANES) / 2], i % 2);
        }
        UNROLL for (int i = 0; i < LANES; i++)
        {
            rows[i] = zipped[i];
        }
    }
    UNROLL for (int i = 0; i < LANES; i++)
    {
        vec_store(to + i * to_stride, rows[i]);
    }
}

// Rows `first` to `first + LANES - 1`, from `k` on.
static void transpose_edge(Operand *to, size_t width, Slab slab, size_t first, int k)
{
    for (; k < slab.depth; k++) {
        Operand *step = to + (k - k % PAIR) * width;
        if (k % PAIR == 0)
            vec_store(step + first * PAIR, (VecF){0});
        for (size_t i = first; i < first + LANES && i < (size_t)slab.count; i++)
            step[i * PAIR + k % PAIR] = slab.data[i * slab.stride + k];
    }
}

static void pack_along(Operand *to, size_t width, Slab slab)
{
    for (size_t i = 0; i < width; i += LANES) {
        int k = 0;
        for (; i + LANES <= (size_t)slab.count && k + SQUARE_DEPTH <= slab.depth; k += SQUARE_DEPTH)
            transpose_square(to + k * width + i * PAIR, width * PAIR,
                             slab.data + i * slab.stride + k, slab.stride);
        transpose_edge(to, width, slab, i, k);
    }
}

static void pack_operands(Operand *to, int width, Slab slab)
{
    if (slab.summed == SUMMED_DOWN)
        pack_down(to, width, slab);
    else
        pack_along(to, width, slab);
}

void TUNED(pack_slab)(Operand *to, int width, Slab slab)
{
#if BLOCK_FLOAT
    enum { WIDTH = DUO * LANES };
    _Alignas(VecF) float floats[(MOST_SLAB_DEPTH + 1) * WIDTH];
    for (int first = 0; first < width; first += WIDTH) {
        Slab part = slab;
        part.count = first < slab.count ? least(WIDTH, slab.count - first) : 0;
        part.data += part.count ? first * (slab.summed == SUMMED_DOWN ? 1 : slab.stride) : 0;
        pack_operands(floats, WIDTH, part);
        factor_columns(to + first, width, floats, slab.depth);
    }
#else
    pack_operands(to, width, slab);
#endif
}
