// The operations that training adds to a kernel table. kernels.h says what holds for them all.
//
// d_x is the gradient of the loss with respect to x, in x's shape. Arrays typed `void` are operands
// unless a Format comes with them. Arrays that `gemm`, `axpby`, `sum_squares`, `adamw`, `gelu`
// and the quantizer's operations take may have any size and start on any element.
// On the CPU no result depends on the number of threads.
#pragma once

#include "kernels/kernels.h"

#ifdef __cplusplus
extern "C" {
#endif

// A matrix of operands within a product.
typedef struct {
    const void *data;
    bool transposed; // it is stored as its transpose
    int stride;      // elements from one stored row to the next; 0 when they touch
} GemmOperand;

// out [rows][columns] = scale * a [rows][depth] * b [depth][columns] + keep * addend + bias.
// Sums are float32. Every size is at least 1, and `out` overlaps neither factor.
typedef struct {
    void *out;
    Format format; // of `out` and `addend`: float32 or the operands'
    GemmOperand a, b;
    int rows, columns, depth;
    float scale;
    const void *addend; // NULL, `out` itself, or an array laid out like it
    float keep;
    const float *bias; // [columns], or NULL
    int stride;        // of `out` and `addend`; 0 when rows touch
    // Above 1, that many products whose matrices follow one another in each array, with no strides.
    int batch;
} GemmArgs;

// out = keep * out + scale * in, each float32 or operands. A `keep` of 0 does not read `out`, and
// an `in` of NULL is zeros, so this also clears, copies, casts and scales.
typedef struct {
    void *out;
    Format out_format;
    float keep;
    const void *in;
    Format in_format;
    float scale;
    const float *squares; // if given, `scale` is divided by sqrt(*squares) + AXPBY_EPSILON
} AxpbyArgs;

static const float AXPBY_EPSILON = 1e-7F;

// With g = gradient * gradient_scale:
//     mean = beta1 mean + (1 - beta1) g;  variance = beta2 variance + (1 - beta2) g^2;
//     weight = weight (1 - rate decay)
//              - rate (mean / correction1) / (sqrt(variance / correction2) + epsilon).
typedef struct {
    float rate, decay, beta1, beta2, epsilon;
    float correction1, correction2; // 1 - beta ^ step
    float gradient_scale;
} AdamStep;

// Sequences that lie end to end, with no padding. A row sees its own sequence, up to itself.
typedef struct {
    const int32_t *starts; // [count + 1]: rises strictly from 0 to `rows`
    int count, rows, longest;
    int heads, head_size; // 64 or 128
} Sequences;

// Isolated rows, which follow the rows of some Sequences in the same arrays. They come in fans. A
// row sees its fan's prefix, which is one of the sequences or nothing, and itself.
typedef struct {
    int32_t prefix, prefix_rows; // no two fans share these
    int32_t first, rows;
} Fan;

typedef struct {
    const Fan *fans;
    int count, heads, head_size;
} Fans;

// What a norm leaves. Its gradient needs no more: dividing by the gain gives back each number of
// the normalised input, which cannot exceed sqrt(width). So a gain of exactly 0 gets no gradient.
typedef struct {
    void *out;      // [rows][width]
    float *factors; // [rows]: 1 / sqrt(mean(in^2) + epsilon)
    const float *gain;
    float epsilon;
    int rows, width;
} Normed;

static const float LEAST_GAIN = 1e-30F;

// The same for `rope`.
typedef struct {
    void *qkv;             // [rows][3][heads][head_size]
    float *factors;        // [rows][2][heads]
    const int32_t *places; // [rows]: each one's row of `rope_table`
    const float *rope_table, *gains;
    float epsilon;
    int rows, heads, head_size;
} RopeArgs;

// A product of [rows][width] into an MLP's hidden layer. Both sizes are multiples of 64.
typedef struct {
    void *out, *preactivation; // [rows][hidden]
    const void *in, *weights;
    int rows, width, hidden;
} MlpUpArgs;

// Pictures as grids of cells, [pictures][grid][grid][channels].
typedef struct {
    int pictures, grid, channels;
} Cells;

enum { WINDOW_SIDE = 3, WINDOW_CELLS = WINDOW_SIDE * WINDOW_SIDE, FSQ_DIGITS = 8 };

// Keeps a level strictly inside the rounding intervals of its first and last digits.
static const float FSQ_MARGIN = 0.005F;

// Finite scalar quantization of [rows][codes][digits]. For a digit of L levels,
//     level = (L - 2 FSQ_MARGIN) sigmoid(in) + FSQ_MARGIN - 1/2, rounded unless `smooth` is set;
//     out = (4 level - 2 (L - 1)) / L, or 0 for the codes that a row does not keep.
typedef struct {
    int rows, codes, digits;
    int levels[FSQ_DIGITS];
    const int32_t *kept; // [rows]: how many of its codes, from the first; NULL keeps all
    bool smooth;         // makes the straight-through gradient the true one
} Fsq;

struct Training {
    void (*gemm)(const GemmArgs *args);
    void (*axpby)(const AxpbyArgs *axpby, size_t count);
    // *total += the sum of in[i]^2.
    void (*sum_squares)(float *total, const float *in, size_t count);
    void (*adamw)(float *weights, float *mean, float *variance, const float *gradient,
                  const AdamStep *step, size_t count);

    // out = GELU(in), the tanh form.
    void (*gelu)(void *out, const void *in, size_t count);
    // Turns `gradient` from d_out to d_in. It also writes `out` again, which may be `in` itself.
    void (*gelu_backward)(void *gradient, void *out, const void *in, size_t count);

    // A product with the up matrix [hidden][width] and then `gelu`; and one with the down matrix
    // [width][hidden] and then `gelu_backward`, in place. kernels/stepwise.h spells both out.
    void (*mlp_up)(const Kernels *self, const MlpUpArgs *args);
    void (*mlp_up_backward)(const Kernels *self, const MlpUpArgs *args);

    // For Kernels.embed: d_table[index[r][j]] += d_out[r].
    void (*embed_backward)(float *d_table, const void *d_out, const int32_t *index, int rows,
                           int terms, int width);
    // As Kernels.norm.
    void (*norm)(const Normed *normed, const float *in);
    // Raises d_in and d_gain.
    void (*norm_backward)(void *d_in, float *d_gain, const void *d_out, const Normed *normed);

    // As Kernels.rope, but in place: queries are normalised, turned and multiplied by
    // log2(e) / sqrt(head_size), and keys normalised and turned.
    void (*rope)(const RopeArgs *rotation);
    // Turns `gradient`, in qkv's shape, from d_out to d_in, and raises d_gains [2][head_size].
    void (*rope_backward)(void *gradient, float *d_gains, const RopeArgs *rotation);

    // From what `rope` wrote: out [rows][heads][head_size] = the values that each row sees,
    // averaged with weights 2 ^ (query . key); log_sums [heads][rows] = log2 of those weights' sum.
    void (*attend)(void *out, float *log_sums, const void *qkv, const Sequences *sequences);
    // Sets d_qkv. Since the weights are powers of 2, d_query and d_key carry a factor of ln 2.
    void (*attend_backward)(void *d_qkv, const void *d_out, const void *out, const float *log_sums,
                            const void *qkv, const Sequences *sequences);
    // The same two for isolated rows, where log_sums is [row][heads]. Going backward, the second
    // raises the gradients of the prefixes' keys and values, and so follows `attend_backward`.
    void (*attend_fans)(void *out, float *log_sums, const void *qkv, const Fans *fans);
    void (*attend_fans_backward)(void *d_qkv, const void *d_out, const void *out,
                                 const float *log_sums, const void *qkv, const Fans *fans);

    // losses[r] = -ln softmax(logits[r])[targets[r]]. Each row of logits [rows][vocabulary] is then
    // overwritten, from its start, by the gradient of weights[r] * losses[r] as operands: a
    // GemmOperand whose stride is a row of floats. `vocabulary` is a multiple of 64.
    void (*cross_entropy)(float *losses, float *logits, const int32_t *targets,
                          const float *weights, int rows, int vocabulary);

    // out [cells][WINDOW_CELLS][channels] = each cell's neighbours, row by row, where the nearest
    // cell stands in for one beyond the edge. A product with it is a 3 by 3 convolution.
    void (*unfold)(void *out, const float *in, Cells cells);
    // Raises d_in.
    void (*unfold_backward)(float *d_in, const void *d_out, Cells cells);

    void (*fsq)(float *out, const float *in, const Fsq *fsq);
    // Sets d_in, as though nothing were rounded.
    void (*fsq_backward)(void *d_in, const float *d_out, const float *in, const Fsq *fsq);

    // losses[r] = sqrt(mean((in[r] - targets[r])^2) + epsilon), for rows of `width`, where a target
    // that is NaN counts as met. d_in is set to the gradient of weight * losses[r].
    void (*charbonnier)(float *losses, void *d_in, const float *in, const float *targets,
                        float epsilon, float weight, int rows, int width);
};

// Elements from one stored row to the next, for a factor that counts as [rows][columns].
static inline size_t operand_stride(GemmOperand factor, int rows, int columns)
{
    return factor.stride ? factor.stride : factor.transposed ? rows : columns;
}

#ifdef __cplusplus
}
#endif
