// cuBLAS, as far as the back end uses it.
#include "tests/kernels/emulation/emulation.h"

#include <vector>

struct Blas {
    cudaStream_t stream;
};

cublasStatus_t cublasCreate(cublasHandle_t *handle)
{
    *handle = new Blas{nullptr};
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream)
{
    handle->stream = stream;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetMathMode(cublasHandle_t, cublasMath_t)
{
    return CUBLAS_STATUS_SUCCESS;
}

const char *cublasGetStatusString(cublasStatus_t)
{
    return "an unsupported value or parameter was passed to the function";
}

// A matrix stored by columns, as cuBLAS has them, which is `rows` by `columns` after its operation.
struct Operand {
    const void *data;
    cudaDataType type;
    cublasOperation_t operation;
    size_t rows, columns, stride;

    Format format() const
    {
        return type == CUDA_R_32F ? FORMAT_F32 : FORMAT_BF16;
    }

    size_t index(size_t row, size_t column) const
    {
        return operation == CUBLAS_OP_N ? row + column * stride : column + row * stride;
    }

    bool is_valid() const
    {
        if (rows && columns)
            require_device(data, (index(rows - 1, columns - 1) + 1) * format_size(format()));
        return stride >= max<size_t>(1, operation == CUBLAS_OP_N ? rows : columns);
    }

    float at(size_t row, size_t column) const
    {
        return number_at(data, format(), index(row, column));
    }
};

// c = alpha a b + beta c, where c is not read if beta is 0.
static void gemm(float alpha, Operand a, Operand b, float beta, Operand c)
{
    std::vector<float> left(a.rows * a.columns), sums;
    for (size_t i = 0; i < left.size(); i++)
        left[i] = a.at(i % a.rows, i / a.rows);
    for (size_t column = 0; column < c.columns; column++) {
        sums.assign(c.rows, 0);
        for (size_t k = is_faulty("cublas"); k < a.columns; k++) {
            float factor = b.at(k, column);
            for (size_t row = 0; row < c.rows; row++)
                sums[row] += left[k * a.rows + row] * factor;
        }
        for (size_t row = 0; row < c.rows; row++)
            operand_put((void *)c.data, c.format(), c.index(row, column),
                        alpha * sums[row] + (beta ? beta * c.at(row, column) : 0));
    }
}

cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t a_operation,
                            cublasOperation_t b_operation, int m, int n, int k, const void *alpha,
                            const void *a, cudaDataType a_type, int a_stride, const void *b,
                            cudaDataType b_type, int b_stride, const void *beta, void *c,
                            cudaDataType c_type, int c_stride, cublasComputeType_t,
                            cublasGemmAlgo_t)
{
    Operand left = {a, a_type, a_operation, (size_t)m, (size_t)k, (size_t)a_stride};
    Operand right = {b, b_type, b_operation, (size_t)k, (size_t)n, (size_t)b_stride};
    Operand out = {c, c_type, CUBLAS_OP_N, (size_t)m, (size_t)n, (size_t)c_stride};
    if (a_type != b_type || (c_type != CUDA_R_32F && c_type != a_type) || !left.is_valid() ||
        !right.is_valid() || !out.is_valid())
        return CUBLAS_STATUS_INVALID_VALUE;
    enqueue(handle->stream,
            std::bind(gemm, *(const float *)alpha, left, right, *(const float *)beta, out));
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGemmStridedBatchedEx(
    cublasHandle_t handle, cublasOperation_t a_operation, cublasOperation_t b_operation, int m,
    int n, int k, const void *alpha, const void *a, cudaDataType a_type, int a_stride,
    long long a_size, const void *b, cudaDataType b_type, int b_stride, long long b_size,
    const void *beta, void *c, cudaDataType c_type, int c_stride, long long c_size, int batch,
    cublasComputeType_t arithmetic, cublasGemmAlgo_t algorithm)
{
    auto skip = [](const void *data, cudaDataType type, long long elements) {
        return (char *)data + elements * format_size(Operand{data, type}.format());
    };
    cublasStatus_t status = CUBLAS_STATUS_SUCCESS;
    for (int i = 0; i < batch && status == CUBLAS_STATUS_SUCCESS; i++)
        status = cublasGemmEx(handle, a_operation, b_operation, m, n, k, alpha,
                              skip(a, a_type, i * a_size), a_type, a_stride,
                              skip(b, b_type, i * b_size), b_type, b_stride, beta,
                              skip(c, c_type, i * c_size), c_type, c_stride, arithmetic, algorithm);
    return status;
}
