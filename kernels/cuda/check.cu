#include "kernels/cuda/check.cuh"
#include "kernels/cuda/matrix.cuh"
#include "kernels/number.h"

#include <numeric>
#include <random>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vector>

using Numbers = std::vector<float>;

bool gpu_infers_by_groups;

// The memory of one check.
class Bench
{
    std::vector<void *> buffers;
    std::minstd_rand random;

  public:
    ~Bench()
    {
        for (void *buffer : buffers)
            gpu_release(buffer);
    }

    // Each is 1 or -1, so that products of them are exact, and norms are 1.
    Numbers signs(size_t count)
    {
        Numbers numbers(count);
        for (float &number : numbers)
            number = random() > random.max() / 2 ? 1 : -1;
        return numbers;
    }

    void *zeros(size_t bytes)
    {
        buffers.push_back(gpu_allocate(bytes));
        if (!buffers.back())
            succeeded(cudaErrorMemoryAllocation, CHECKING);
        return buffers.back();
    }

    template <typename Item> Item *copy(const std::vector<Item> &items)
    {
        void *memory = zeros(items.size() * sizeof(Item));
        gpu_upload(memory, items.data(), items.size() * sizeof(Item));
        return (Item *)memory;
    }

    void *operands(const Numbers &numbers, Format format = FORMAT_BF16)
    {
        std::vector<char> bytes(numbers.size() * format_size(format));
        for (size_t i = 0; i < numbers.size(); i++)
            operand_put(bytes.data(), format, i, numbers[i]);
        return copy(bytes);
    }
};

static bool holds(const void *memory, Format format, const Numbers &answer, float tolerance = 0)
{
    std::vector<char> bytes(answer.size() * format_size(format));
    bool right = !gpu_download(bytes.data(), memory, bytes.size());
    for (size_t i = 0; right && i < answer.size(); i++)
        right = fabsf(number_at(bytes.data(), format, i) - answer[i]) <=
                tolerance * (1 + fabsf(answer[i]));
    return right;
}

static float dot(const float *a, const float *b, int count)
{
    return std::inner_product(a, a + count, b, 0.0F);
}

// Added to a residual, as the model's are.
static bool linear_is_right(int rows, bool exact)
{
    constexpr int INPUTS = 128, OUTPUTS = 64;
    Bench bench;
    Numbers in = bench.signs(rows * INPUTS), weights = bench.signs(OUTPUTS * INPUTS);
    Numbers answer = bench.signs(rows * OUTPUTS);
    float *out = bench.copy(answer);
    for (int i = 0; i < rows * OUTPUTS; i++)
        answer[i] += dot(&in[i / OUTPUTS * INPUTS], &weights[i % OUTPUTS * INPUTS], INPUTS);
    Weights described = {OUTPUTS, INPUTS, FORMAT_F32, weights.data(), nullptr, nullptr, exact};
    Matrix *matrix = gpu_pack(&described);
    if (!matrix)
        return succeeded(cudaErrorMemoryAllocation, CHECKING);
    gpu_linear(out, bench.operands(in, exact ? FORMAT_F32 : FORMAT_BF16), matrix, rows, FINISH_ADD);
    gpu_unpack(matrix);
    return holds(out, FORMAT_F32, answer);
}

// Of three different sizes, so that no transposition or stride can be mistaken for another.
static bool product_is_right(Format format, bool a_transposed, bool b_transposed, int batch)
{
    constexpr int ROWS = 24, COLUMNS = 40, DEPTH = 64;
    Bench bench;
    Numbers a = bench.signs(batch * ROWS * DEPTH), b = bench.signs(batch * DEPTH * COLUMNS);
    Numbers answer = bench.signs(batch * ROWS * COLUMNS);
    Multiplication p = {bench.zeros(answer.size() * sizeof(float)),
                        format,
                        {bench.operands(a), a_transposed},
                        {bench.operands(b), b_transposed},
                        ROWS,
                        COLUMNS,
                        DEPTH,
                        1,
                        bench.operands(answer, format),
                        1};
    p.batch = batch;
    gpu_multiply(p, FORMAT_BF16);
    for (int i = 0; i < batch * ROWS * COLUMNS; i++) {
        int matrix = i / COLUMNS / ROWS, row = i / COLUMNS % ROWS, column = i % COLUMNS;
        const float *left = &a[matrix * ROWS * DEPTH], *right = &b[matrix * DEPTH * COLUMNS];
        for (int k = 0; k < DEPTH; k++)
            answer[i] += left[a_transposed ? k * ROWS + row : row * DEPTH + k] *
                         right[b_transposed ? column * DEPTH + k : k * COLUMNS + column];
    }
    return holds(p.out, format, answer);
}

bool gpu_check_products()
{
    return (product_is_right(FORMAT_F32, false, true, 1) &&
            product_is_right(FORMAT_F32, true, false, 1) &&
            product_is_right(FORMAT_BF16, false, false, 2)) ||
           gpu_fail(CHECKING, "cuBLAS gave a wrong product");
}

// Causal attention over one head, with keys and values that are signs and queries that are signs
// times `query_size`, worked out on the host.
struct Worked {
    static constexpr float TOLERANCE = 0x1p-5F; // eight roundings to bf16
    int size;
    Numbers qkv, d_out, out, log_sums, d_qkv;

    Worked(Bench &bench, int rows, int head_size, float query_size)
        : size(head_size), qkv(bench.signs(rows * PARTS * size)), d_out(bench.signs(rows * size)),
          out(d_out.size()), log_sums(rows), d_qkv(qkv.size())
    {
        for (int i = 0; i < rows * size; i++)
            qkv[at(i / size, QUERY) + i % size] *= query_size;
        for (int row = 0; row < rows; row++) {
            Numbers weights = attend(row);
            unattend(row, weights);
        }
    }

    int at(int row, int part) const
    {
        return (row * PARTS + part) * size;
    }

    void add(float *to, const float *from, float scale) const
    {
        for (int i = 0; i < size; i++)
            to[i] += scale * from[i];
    }

    Numbers attend(int row)
    {
        Numbers weights(row + 1);
        float mass = 0;
        for (int seen = 0; seen <= row; seen++)
            mass += weights[seen] = exp2f(dot(&qkv[at(row, QUERY)], &qkv[at(seen, KEY)], size));
        for (int seen = 0; seen <= row; seen++)
            add(&out[row * size], &qkv[at(seen, VALUE)], weights[seen] /= mass);
        log_sums[row] = log2f(mass);
        return weights;
    }

    void unattend(int row, const Numbers &weights)
    {
        const float *d = &d_out[row * size];
        float expected = dot(d, &out[row * size], size);
        for (int seen = 0; seen <= row; seen++) {
            float d_score =
                M_LN2 * weights[seen] * (dot(d, &qkv[at(seen, VALUE)], size) - expected);
            add(&d_qkv[at(row, QUERY)], &qkv[at(seen, KEY)], d_score);
            add(&d_qkv[at(seen, KEY)], &qkv[at(row, QUERY)], d_score);
            add(&d_qkv[at(seen, VALUE)], d, weights[seen]);
        }
    }
};

// Through a page of the cache, with turns of 0 and gains that undo `rotate`'s own factor.
static bool attention_is_right(int size)
{
    constexpr int ROWS = PAGE_TOKENS;
    constexpr float QUERY_SIZE = 0.125F;
    Bench bench;
    Worked worked(bench, ROWS, size, QUERY_SIZE);
    Heads heads = {0, 1, size};
    void *page = bench.zeros(page_layer_bytes(heads, FORMAT_BF16));
    void *queries = bench.operands(worked.d_out), *out = bench.operands(worked.d_out);
    Numbers gains(2 * size, 1), turn(size);
    std::fill_n(gains.begin(), size, QUERY_SIZE * sqrt(size) / M_LOG2E);
    std::fill_n(turn.begin(), size / 2, 1);
    std::vector<Place> places(ROWS);
    for (int row = 0; row < ROWS; row++)
        places[row] = {page, row, 0};
    gpu_rotate(queries, bench.copy(worked.qkv), bench.copy(places), bench.copy(gains),
               bench.copy(turn), 0, ROWS, heads);
    gpu_attend(out, queries, bench.copy<QueryBlock>({{0, ROWS, 0, 1}}), 1,
               bench.copy<Visit>({{page, 0, ROWS, 0, 0, 1, 1}}), heads);
    return holds(out, FORMAT_BF16, worked.out, Worked::TOLERANCE);
}

// With a gain that keeps the products in GELU's bend.
static bool narrow_is_right()
{
    constexpr int ROWS = 20, OUTPUTS = 128;
    constexpr float GAIN = 0.0625F, TOLERANCE = 0x1p-7F;
    Bench bench;
    Numbers in = bench.signs(ROWS * NARROW_WIDTH), weights = bench.signs(OUTPUTS * NARROW_WIDTH);
    Numbers answer(ROWS * OUTPUTS);
    for (int i = 0; i < ROWS * OUTPUTS; i++) {
        float x = GAIN * dot(&in[i / OUTPUTS * NARROW_WIDTH], &weights[i % OUTPUTS * NARROW_WIDTH],
                             NARROW_WIDTH);
        answer[i] = x * erfcf(-x * (float)M_SQRT1_2) / 2;
    }
    Weights described = {OUTPUTS, NARROW_WIDTH, FORMAT_F32, weights.data()};
    Matrix *matrix = gpu_pack(&described);
    if (!matrix)
        return succeeded(cudaErrorMemoryAllocation, CHECKING);
    NormedProduct product = {
        bench.copy(in), bench.copy(Numbers(NARROW_WIDTH, GAIN)), matrix, 0, ROWS, NARROW_WIDTH};
    void *out = bench.zeros(answer.size() * sizeof(uint16_t));
    gpu_expand(nullptr, out, &product);
    gpu_unpack(matrix);
    return holds(out, FORMAT_BF16, answer, TOLERANCE);
}

// Where the GPU has wgmma, whether the kernels that use it pass `check`.
static bool hopper_passes(bool (*check)())
{
    constexpr int HOPPER_CAPABILITY = 9;
    const char *setting = getenv("PSI_CUDA_WGMMA");
    if (gpu.capability != HOPPER_CAPABILITY || (setting && !strcmp(setting, "0")))
        return false;
    if (check() || gpu_failure())
        return true;
    fputs("psi: warning: the kernels that use wgmma failed their check or were not built for "
          "sm_90a; using mma.sync, which is slower\n",
          stderr);
    return false;
}

bool gpu_check()
{
    constexpr int FEW_ROWS = 11, MANY_ROWS = 140;
    bool right = (linear_is_right(FEW_ROWS, false) ||
                  gpu_fail(CHECKING, "the tensor cores gave a wrong product")) &&
                 ((linear_is_right(MANY_ROWS, false) && linear_is_right(FEW_ROWS, true)) ||
                  gpu_fail(CHECKING, "cuBLAS gave a wrong product")) &&
                 ((attention_is_right(64) && attention_is_right(128)) ||
                  gpu_fail(CHECKING, "attention gave a wrong answer"));
    gpu_infers_by_groups =
        right && hopper_passes([] {
            gpu_infers_by_groups = true;
            return narrow_is_right() && attention_is_right(64) && attention_is_right(128);
        });
    return !gpu_failure();
}

static bool causal_is_right(int head_size, bool hopper)
{
    Causal causal = causal_kernels(head_size, hopper);
    constexpr int ROWS = 150; // two blocks, the second ragged
    Bench bench;
    Worked worked(bench, ROWS, head_size, 0.125F);
    Sequences s = {bench.copy<int32_t>({0, ROWS}), 1, ROWS, ROWS, 1, head_size};
    void *qkv = bench.operands(worked.qkv), *d_qkv = bench.operands(worked.qkv);
    void *d_out = bench.operands(worked.d_out), *out = bench.operands(worked.d_out);
    float *log_sums = (float *)bench.zeros(ROWS * sizeof *log_sums);
    causal.forward(out, log_sums, qkv, &s);
    causal.backward(d_qkv, d_out, out, log_sums, qkv, &s);
    return holds(out, FORMAT_BF16, worked.out, Worked::TOLERANCE) &&
           holds(log_sums, FORMAT_F32, worked.log_sums, Worked::TOLERANCE) &&
           holds(d_qkv, FORMAT_BF16, worked.d_qkv, 2 * Worked::TOLERANCE);
}

// Going forward the preactivation is the product. Going backward it starts so large that the
// activation's slope is 1, and `out` is the product.
static bool widening_is_right(bool backward)
{
    constexpr int ROWS = 150, WIDTH = 128, HIDDEN = 192;
    constexpr float LARGE = 16;
    Bench bench;
    Numbers in = bench.signs(ROWS * WIDTH), weights = bench.signs(HIDDEN * WIDTH);
    Numbers answer(ROWS * HIDDEN), large(answer.size(), LARGE);
    Widening w = {bench.operands(large),
                  bench.operands(large),
                  bench.operands(in),
                  bench.operands(weights),
                  ROWS,
                  WIDTH,
                  HIDDEN};
    hopper_widen(w, backward);
    for (int i = 0; i < ROWS * HIDDEN; i++)
        for (int k = 0, column = i % HIDDEN; k < WIDTH; k++)
            answer[i] += in[i / HIDDEN * WIDTH + k] *
                         weights[backward ? k * HIDDEN + column : column * WIDTH + k];
    return holds(backward ? w.out : w.preactivation, FORMAT_BF16, answer);
}

static bool choose_hopper()
{
    if (hopper_passes([] {
            return causal_is_right(64, true) && causal_is_right(128, true) &&
                   widening_is_right(false) && widening_is_right(true);
        }))
        return true;
    if (!causal_is_right(64, false) || !causal_is_right(128, false))
        gpu_fail(CHECKING, "training's attention gave a wrong answer");
    return false;
}

bool gpu_is_hopper()
{
    static const bool hopper = choose_hopper();
    return hopper;
}
