// The kernel table. The model is written once against it, and each back end fills it.
//
// Pointers are to the back end's own memory unless they are marked "host". An "operand" is a
// number in the format that the back end multiplies, float32 or bf16. Operations may be queued and
// run in order; a failure in any of them is kept, and `download` or `finish` returns it.
// Arrays of operands, activations, logits, RoPE tables and gains start on 16 bytes.
// Each host thread that chooses a table has its own queue and failure, and uses only its own
// memory.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum { FORMAT_F32, FORMAT_F16, FORMAT_BF16, FORMAT_I8 } Format;

// A weight matrix as a model file holds it, in host memory. `scale` and `bias` outlive the packed
// matrix.
// Element (o, i) is data[o * inputs + i] * scale[o].
typedef struct {
    int outputs, inputs;
    Format format;
    const void *data;
    const float *scale; // [outputs], or NULL for 1
    const float *bias;  // [outputs], or NULL
    // Multiply in float32 whatever the operand format: `in`, and `out` of EPILOGUE_GELU, are then
    // float32 too. Only an exact matrix may have sizes that are not multiples of 64.
    bool exact;
} Weights;

typedef struct Matrix Matrix; // weights, packed as the back end likes

// What becomes of a product.
typedef enum {
    EPILOGUE_STORE, // out, float32, is set to it
    EPILOGUE_ADD,   // out, float32, is raised by it
    EPILOGUE_GELU,  // out, operands, is set to its GELU (the tanh form)
    // These two are for exact matrices alone.
    EPILOGUE_SILU,     // out is set to x / (1 + exp(-x)) of it
    EPILOGUE_ADD_SILU, // out is raised by that
} Epilogue;

// The cache is made of pages, each of the keys and values of PAGE_TOKENS tokens in every layer:
// [layers][heads][2][PAGE_TOKENS * head_size] operands, keys then values, in an order within the
// last axis that is the back end's own. Slots that no query may see hold stale, finite numbers.
enum { PAGE_TOKENS = 64, BLOCK_QUERIES = 64 };

typedef struct {
    int layer, heads;
    int head_size; // 64 or 128
} Heads;

// A token's place in the cache, and its row in the RoPE table.
typedef struct {
    void *page;
    int32_t slot;
    int32_t rope_row;
} Place;

// Queries `first` to `first + count - 1` look at one page. The i-th of them sees the slots from
// low + i * low_step up to, but not including, high + i * high_step, as far as those lie within
// the page; that may be none. Steps of 0 and 0 give a shared prefix, 0 and 1 a causal run, and
// n and n isolated lanes of n slots.
typedef struct {
    const void *page;
    int32_t first, count;
    int32_t low, low_step, high, high_step;
} Visit;

// At most BLOCK_QUERIES consecutive queries, and the visits that lie within them. Every query sees
// at least one slot.
typedef struct {
    int32_t first, count;
    int32_t first_visit, visits;
} QueryBlock;

// `norm` and then `linear`, which a back end may do in one pass.
typedef struct {
    const float *in, *gain;
    const Matrix *matrix; // not an exact one, and without a bias
    float epsilon;
    int rows, width;
    void *normed; // room for [rows][width] operands
} NormGemmArgs;

typedef struct {
    const float *gain, *bias; // [width]
    float epsilon;
    int width;
} LayerNorm;

// What `rope` does to a product, and where it sends it.
typedef struct {
    void *queries;
    float *qkv; // room for the product
    const Place *places;
    const float *gains, *rope_table;
    Heads heads;
} QkvArgs;

typedef struct {
    float temperature; // 0 takes the likeliest code, the lowest among equals
    int top_k;         // keeps codes whose logit is at least the k-th largest; 0 keeps all
    float top_p; // then the likeliest whose mass reaches this share, and their equals; 1 keeps all
} Sampling;

enum { SUMMARY_VALUES = 4 };

// What is kept of a row of logits. All but `code` describe the distribution at temperature 1.
typedef struct {
    int32_t code;
    float log_probability; // of `code`, in nats
    float entropy;         // nats
    float mean[SUMMARY_VALUES];
} Summary;

typedef struct Kernels Kernels;
typedef struct Training Training; // kernels/train.h

// Tables are static and outlive everything.
struct Kernels {
    const char *name;
    Format operand;
    // Unless 0, `linear` rounds each row of input to integers of at most so many bits, where the
    // matrix is int8 and not exact.
    int input_bits;
    bool block_float;   // attention and `gemm` round their factors to 16-bit integers with scales
    int batch_rows;     // how many tokens a pass should take at most
    size_t cache_bytes; // how much cache a batch of branches should take at most
    int queues;         // how many host threads with small work it takes to keep it busy

    void *(*allocate)(size_t bytes); // zeroed, aligned to 64 bytes; NULL when there is no room
    void (*release)(void *memory);   // takes NULL too
    size_t (*free_bytes)(void);      // the entry is NULL where memory is the host's
    void (*upload)(void *to, const void *host, size_t bytes); // `host` may be reused at once
    // Host memory that `upload` takes fastest, or NULL when there is no room. It lasts until an
    // operation is queued, and once uploaded must stay as it is until the next wait.
    void *(*staging_buffer)(size_t bytes);
    // Each waits for all queued work, and returns NULL or the cause of the first failure.
    const char *(*download)(void *host, const void *from, size_t bytes);
    const char *(*finish)(void);
    // Calls `work`, which only queues operations, and always the same ones for the same `bytes` of
    // arguments. So a back end may queue them again from its own record instead.
    void (*repeat)(void (*work)(const void *arguments), const void *arguments, size_t bytes);
    // Extends ranks that exchange host memory (kernels/ranks.h) to this back end's, or gives NULL
    // and a cause. The entry is NULL where the two are the same.
    const struct Ranks *(*join)(const struct Ranks *host, const char **cause);

    Matrix *(*pack)(const Weights *weights); // NULL when there is no room
    void (*unpack)(Matrix *matrix);          // takes NULL too

    // out[r] = the sum of table[index[r][j]] over j below `terms`, leaving out negative indices.
    void (*embed)(float *out, const float *table, const int32_t *index, int rows, int terms,
                  int width);
    // out[r] = in[index[r]], for rows of `bytes` bytes, a multiple of 16.
    void (*gather)(void *out, const void *in, const int32_t *index, int rows, size_t bytes);
    // out[r], operands = in[r] / sqrt(mean(in[r]^2) + epsilon) * gain. `width` is a multiple of 64.
    void (*norm)(void *out, const float *in, const float *gain, float epsilon, int rows, int width);
    // The same of each row less its mean, plus `bias`. `out` is operands or float32, by `format`;
    // for float32 the width may be any.
    void (*layer_norm)(void *out, Format format, const float *in, const LayerNorm *norm, int rows);
    // in [rows][inputs], operands, times the matrix transposed, plus its bias, to [rows][outputs].
    void (*linear)(void *out, const void *in, const Matrix *matrix, int rows, Epilogue epilogue);

    // Splits qkv [rows][3][heads][head_size]. Each query and key is normalised as by `norm`, with
    // gains [2][head_size], unless those are NULL. Its pairs (i, i + head_size / 2) are turned by
    // the cosines and sines in rope_table[place.rope_row], [2][head_size / 2]. Keys and values go
    // to their places. Queries go to [rows][heads][head_size] operands, times log2(e) /
    // sqrt(head_size).
    void (*rope)(void *queries, const float *qkv, const Place *places, const float *gains,
                 const float *rope_table, float epsilon, int rows, Heads heads);
    // out [rows][heads][head_size], operands = the values that each query sees, averaged with
    // weights 2 ^ (query . key).
    void (*attend)(void *out, const void *queries, const QueryBlock *blocks, int block_count,
                   const Visit *visits, Heads heads);

    // A normed product that `rope` then takes, and one that is finished with EPILOGUE_GELU.
    // kernels/stepwise.h spells both out.
    void (*norm_qkv)(const Kernels *self, const QkvArgs *out, const NormGemmArgs *product);
    void (*norm_mlp_up)(const Kernels *self, void *out, const NormGemmArgs *product);

    // Draws a code from each row of logits [rows][vocabulary]: the first kept code at which the
    // kept mass, summed in code order, exceeds uniforms[r] of its total. `mean` is the expectation
    // of `values` [SUMMARY_VALUES][vocabulary], or zero where that is NULL.
    // `vocabulary` is a multiple of 64.
    void (*summarise)(Summary *out, const float *logits, const float *uniforms, const float *values,
                      Sampling sampling, int rows, int vocabulary);
    // out[r] = KL(softmax(p[r]) || softmax(q[r])), in nats.
    void (*kl_divergence)(float *out, const float *p, const float *q, int rows, int vocabulary);

    const Training *train;
};

static inline size_t format_size(Format format)
{
    return format == FORMAT_F32 ? 4 : format == FORMAT_I8 ? 1 : 2;
}

// Bytes of one layer of one page.
static inline size_t page_layer_bytes(Heads heads, Format operand)
{
    return (size_t)heads.heads * 2 * PAGE_TOKENS * heads.head_size * format_size(operand);
}

// The CPU tables that this processor can run, fastest first, ending with the plain float32
// reference
// ("plain") and then NULL.
const Kernels *const *kernels_cpu(void);

// What libpsi-cuda.so exports. NULL, with a cause, when no usable GPU is there.
const Kernels *kernels_cuda(const char **cause);

#ifdef __cplusplus
}
#endif
