// Matrix products: cuBLAS for many rows, and one fused kernel for the few of sequential sampling.
//
// Each output's scale is folded into its bf16 weights. That costs one rounding, of the size that
// every input suffers anyway and the same in every run that a probe compares. In return cuBLAS
// stores or adds the product itself, with no second pass over it.
#include "kernels/cuda/gelu.cuh"
#include "kernels/cuda/matrix.cuh"
#include "kernels/cuda/reduce.cuh"
#include "kernels/cuda/vector.cuh"

#include <algorithm>
#include <new>

constexpr int THREADS = 256, WARPS = THREADS / WARP;
constexpr int TILE_ROWS = 8, TILE_OUTPUTS = 16;
constexpr size_t PACKING_ELEMENTS = 4 << 20; // at a time, which bounds the scratch memory

DEVICE float element_at(const void *data, Format format, size_t index)
{
    switch (format) {
    case FORMAT_F32:
        return ((const float *)data)[index];
    case FORMAT_F16:
        return f16_to_float(((const uint16_t *)data)[index]);
    case FORMAT_BF16:
        return bf16_to_float(((const uint16_t *)data)[index]);
    default:
        return ((const int8_t *)data)[index];
    }
}

DEVICE void put_operand(void *out, size_t index, float value, const Matrix &matrix)
{
    if (matrix.exact)
        ((float *)out)[index] = value;
    else
        ((uint16_t *)out)[index] = round_to_bf16(value);
}

// A block takes one output. `data` and `scale` start at output `first`.
static __global__ void pack_output(Matrix matrix, size_t first, const void *data, Format format,
                                   const float *scale)
{
    float factor = scale ? scale[blockIdx.x] : 1;
    size_t start = (size_t)blockIdx.x * matrix.inputs;
    for (size_t i = start + threadIdx.x; i < start + matrix.inputs; i += THREADS)
        put_operand(matrix.elements, first * matrix.inputs + i,
                    element_at(data, format, i) * factor, matrix);
}

static bool pack_elements(const Matrix &matrix, const Weights &weights)
{
    size_t row_bytes = weights.inputs * format_size(weights.format), outputs = weights.outputs;
    size_t step = std::min<size_t>(blocks_for(PACKING_ELEMENTS, weights.inputs), outputs);
    float *scale = (float *)gpu_scratch(step * (sizeof(float) + row_bytes));
    if (!scale)
        return false;
    void *data = scale + step;
    for (size_t first = 0; first < outputs; first += step) {
        size_t count = std::min(step, outputs - first);
        gpu_upload(data, (const char *)weights.data + first * row_bytes, count * row_bytes);
        if (weights.scale)
            gpu_upload(scale, weights.scale + first, count * sizeof *scale);
        launch({"pack", dim3(count), THREADS}, pack_output, matrix, first, data, weights.format,
               weights.scale ? scale : nullptr);
    }
    return true;
}

Matrix *gpu_pack(const Weights *weights)
{
    Matrix *matrix = new (std::nothrow) Matrix{weights->outputs, weights->inputs, weights->exact};
    if (!matrix)
        return nullptr;
    size_t count = (size_t)weights->outputs * weights->inputs,
           bias_bytes = weights->outputs * sizeof(float);
    matrix->elements = gpu_allocate(count * format_size(weights->exact ? FORMAT_F32 : FORMAT_BF16));
    matrix->bias = weights->bias ? (float *)gpu_allocate(bias_bytes) : nullptr;
    if (!matrix->elements || (weights->bias && !matrix->bias) ||
        !pack_elements(*matrix, *weights) || !pack_for_norm_gemm(*matrix)) {
        gpu_unpack(matrix);
        return nullptr;
    }
    if (weights->bias)
        gpu_upload(matrix->bias, weights->bias, bias_bytes);
    return matrix;
}

void gpu_unpack(Matrix *matrix)
{
    if (!matrix)
        return;
    gpu_release(matrix->elements);
    gpu_release(matrix->bias);
    gpu_release(matrix->tiles);
    delete matrix;
}

DEVICE void apply_epilogue(void *out, size_t index, float product, const Matrix &matrix,
                           Epilogue epilogue)
{
    if (epilogue >= EPILOGUE_SILU)
        product /= 1 + expf(-product);
    if (epilogue == EPILOGUE_GELU)
        put_operand(out, index, gelu(product).value, matrix);
    else if (epilogue == EPILOGUE_ADD || epilogue == EPILOGUE_ADD_SILU)
        ((float *)out)[index] += product;
    else
        ((float *)out)[index] = product;
}

// A block takes a row. Its loads go out together, since the pass is bound by memory.
static __global__ void epilogue_row(void *__restrict__ out, const float *__restrict__ products,
                                    Matrix matrix, Epilogue epilogue)
{
    constexpr int BATCH = 4;
    size_t start = (size_t)blockIdx.x * matrix.outputs;
    for (int first = threadIdx.x; first < matrix.outputs; first += BATCH * THREADS) {
        float batch[BATCH];
#pragma unroll
        for (int j = 0; j < BATCH; j++)
            batch[j] = products[start + min(first + j * THREADS, matrix.outputs - 1)];
#pragma unroll
        for (int j = 0; j < BATCH; j++)
            if (int o = first + j * THREADS; o < matrix.outputs)
                apply_epilogue(out, start + o, batch[j] + (matrix.bias ? matrix.bias[o] : 0),
                               matrix, epilogue);
    }
}

// A block takes TILE_OUTPUTS outputs of TILE_ROWS rows, and its warps share out the inputs.
// A sum does not care in which order its terms come, so each lane loads 8 neighbouring numbers
// straight from global memory and feeds them to the tensor cores as if they were its fragments.
static __global__ void gemv(void *out, const uint4 *in, Matrix matrix, int rows, Epilogue epilogue)
{
    __shared__ float partial[WARPS][TILE_ROWS][TILE_OUTPUTS];
    int warp = threadIdx.x / WARP, group = threadIdx.x % WARP / 4, member = threadIdx.x % 4;
    int first_row = blockIdx.x * TILE_ROWS, first_output = blockIdx.y * TILE_OUTPUTS;
    int chunks = matrix.inputs / 8;
    const uint4 *upper = (const uint4 *)matrix.elements + (size_t)(first_output + group) * chunks;
    const uint4 *lower = upper + (size_t)8 * chunks;
    const uint4 *row = in + (size_t)min(first_row + group, rows - 1) * chunks;

    for (int chunk = 4 * warp + member; chunk < chunks; chunk += 4 * WARPS) {
        prefetch_line(upper + chunk);
        prefetch_line(lower + chunk);
    }
    grid_dependency_wait();

    float sums[4] = {};
#pragma unroll 6
    for (int start = 4 * warp; start < chunks; start += 4 * WARPS) {
        uint4 a = upper[start + member], b = lower[start + member], x = row[start + member];
        mma_sync(sums, {a.x, b.x, a.y, b.y}, x.x, x.y);
        mma_sync(sums, {a.z, b.z, a.w, b.w}, x.z, x.w);
    }
#pragma unroll
    for (int i = 0; i < 4; i++)
        partial[warp][2 * member + i % 2][group + i / 2 * 8] = sums[i];
    __syncthreads();

    int r = threadIdx.x / TILE_OUTPUTS, o = threadIdx.x % TILE_OUTPUTS;
    if (r >= TILE_ROWS || first_row + r >= rows)
        return;
    float product = 0;
    for (int w = 0; w < WARPS; w++)
        product += partial[w][r][o];
    apply_epilogue(out, (size_t)(first_row + r) * matrix.outputs + first_output + o, product,
                   matrix, epilogue);
}

// out = in times the matrix transposed, plus `kept` times out.
static void blas_linear(float *out, const void *in, const Matrix &matrix, int rows, float kept)
{
    gpu_gemm({out,
              FORMAT_F32,
              {in},
              {matrix.elements, true},
              rows,
              matrix.outputs,
              matrix.inputs,
              1,
              out,
              kept},
             matrix.exact ? FORMAT_F32 : FORMAT_BF16);
}

// gemv reads the matrix again for each tile of rows, which only a small one can afford.
static bool are_few(int rows, const Matrix &matrix)
{
    constexpr int FEW_ROWS = 32, FEW_FOR_SMALL = 128;
    constexpr size_t SMALL = 1 << 20;
    static const bool wanted = gpu_setting("PSI_CUDA_GEMV", 1);
    return wanted &&
           rows <= ((size_t)matrix.inputs * matrix.outputs <= SMALL ? FEW_FOR_SMALL : FEW_ROWS);
}

void gpu_linear(void *out, const void *in, const Matrix *matrix, int rows, Epilogue epilogue)
{
    if (are_few(rows, *matrix) && !matrix->exact && !matrix->bias) {
        dim3 grid(blocks_for(rows, TILE_ROWS), matrix->outputs / TILE_OUTPUTS);
        launch({"linear", grid, THREADS, 0, wants_dependent_launch(rows)}, gemv, out,
               (const uint4 *)in, *matrix, rows, epilogue);
    } else if (epilogue <= EPILOGUE_ADD && !matrix->bias) {
        blas_linear((float *)out, in, *matrix, rows, epilogue == EPILOGUE_ADD);
    } else {
        float *products = (float *)gpu_needed_scratch(sizeof(float) * rows * matrix->outputs);
        blas_linear(products, in, *matrix, rows, 0);
        launch({"linear", dim3(rows), THREADS}, epilogue_row, out, products, *matrix, epilogue);
    }
}
