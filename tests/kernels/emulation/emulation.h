// Stands in for kernels/cuda/primitives.cuh, so that a C++ compiler builds the CUDA back end as a
// plug-in that runs on the CPU.
//
// It checks the back end's indexing, masks and arithmetic against the documented meaning of each
// call and instruction, NCCL's and cuBLAS's too. It also catches collectives that some lane misses,
// barriers missing between warps, copies used before they are awaited, misaligned vectors, launches
// past CUDA's limits, and host and device memory taken for each other.
//
// It says nothing of primitives.cuh itself, of what nvcc, the driver or cuBLAS really do, of races
// within a warp or between blocks, or of speed. Only `make gpu-check` on a GPU shows those.
#pragma once
#define PSI_CUDA_PRIMITIVES

#include "kernels/number.h"
#include "kernels/train.h"

#include <algorithm>
#include <functional>
#include <type_traits>
#include <utility>

#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __shared__ static
#define __grid_constant__
#define DEVICE static inline

using std::max;
using std::min;

struct dim3 {
    unsigned x, y, z;
    dim3(unsigned across = 1, unsigned down = 1, unsigned deep = 1) : x(across), y(down), z(deep)
    {
    }
};

struct alignas(8) uint2 {
    uint32_t x, y;
};
struct alignas(16) uint4 {
    uint32_t x, y, z, w;
};
struct alignas(8) float2 {
    float x, y;
};
struct alignas(16) float4 {
    float x, y, z, w;
};

// Ends the program unless the rule was kept.
void require(bool kept, const char *rule);
// Whether $PSI_EMULATED_FAULT asks for that part to give wrong answers.
bool is_faulty(const char *part);

// threads.cpp: a block's threads, as fibers.
extern dim3 threadIdx, blockIdx, blockDim, gridDim;
void run_grid(dim3 grid, int threads, size_t shared_bytes, const std::function<void()> &kernel);
void __syncthreads();
bool __syncthreads_and(bool predicate);
// Lets the other warps run.
void pause_warp();
uint4 *dynamic_shared();
bool is_dynamic_shared(const void *pointer);
void copy_async(uint4 *to, const uint4 *from);
void await_copies();
void await_kernel_ahead();
bool has_awaited_kernel_ahead();
// Waits for the whole warp to call with the same `instruction`, which then runs once.
using Instruction = void (*)(void *const *operands_of_lanes);
void run_in_warp(Instruction instruction, void *operands);

// instructions.cpp
float __shfl_sync(unsigned lanes, float value, int source);
float __shfl_xor_sync(unsigned lanes, float value, int distance);
int warp_uniform(int value);
bool __any_sync(unsigned lanes, bool predicate);
void load_tiles(uint32_t (&tiles)[4], const uint4 *row);
void load_tiles_transposed(uint32_t (&tiles)[4], const uint4 *row);
void store_tiles(uint4 *row, const uint32_t (&tiles)[4]);
void multiply_tiles(float (&c)[4], const uint32_t (&a)[4], uint32_t b0, uint32_t b1);

// groups.cpp
constexpr bool HAS_GROUPS = true;

struct GroupProduct {
    float (*c)[4];
    int columns;
    bool adds, a_down, b_down;
    const uint32_t *a_registers; // or null
    uint64_t a, b;
};

uint64_t describe_panels(const uint4 *start, int rows);
// Groups may not read a chunk that a thread has stored until that thread publishes.
void note_store(const uint4 *chunk);
void forget_stores(); // as a block starts
void publish_to_groups();
void begin_group_products();
void start_group_product(GroupProduct product);
void commit_group_products();
void run_group_products(size_t later);

template <int ROWS> uint64_t describe_panels(const uint4 *start)
{
    return describe_panels(start, ROWS);
}

template <bool ADD, bool DOWN, bool A_DOWN = DOWN, int FRAGMENTS>
void multiply_in_group(float (&c)[FRAGMENTS][4], uint64_t a, uint64_t b)
{
    start_group_product({c, 8 * FRAGMENTS, ADD, A_DOWN, DOWN, nullptr, a, b});
}

template <bool ADD, bool DOWN, int FRAGMENTS>
void multiply_in_group(float (&c)[FRAGMENTS][4], const uint32_t *a, uint64_t b)
{
    start_group_product({c, 8 * FRAGMENTS, ADD, false, DOWN, a, 0, b});
}

template <int COUNT> void keep_registers()
{
}

template <int COUNT> void take_registers()
{
}

template <int LATER> void await_group_products()
{
    run_group_products(LATER);
}

// bulk.cpp
constexpr int BOX_SIDE = 64;
using Signal = uint64_t;

struct Boxes {
    const uint16_t *matrix;
    size_t rows, columns;
};

bool describe_boxes(Boxes *boxes, const void *matrix, size_t rows, size_t columns);
void open_signal(Signal *signal, int warps);
void give_signal(Signal *signal);
void promise_bytes(Signal *signal, int bytes);
void await_signal(Signal *signal, unsigned round);
void fetch_box(uint4 *to, const Boxes &boxes, int row, int column, Signal *signal);
void fetch_bytes(void *to, const void *from, int bytes, Signal *signal);

DEVICE void add_fragment(float4 *to, const float (&fragment)[4])
{
    *to = {to->x + fragment[0], to->y + fragment[1], to->z + fragment[2], to->w + fragment[3]};
}

DEVICE unsigned atomicInc(unsigned *counter, unsigned last)
{
    return std::exchange(*counter, *counter >= last ? 0 : *counter + 1);
}

#define __syncwarp() (void)warp_uniform(0)
#define pin(number) (void)(number)
#define prefetch_line(address) (void)(address)
#define atomicAdd(to, value) (*(to) += (value))
#define quick_inverse(value) (1 / (value))
#define __uint_as_float float_from_bits
#define round_to_bf16 bf16_from_float
#define widen_f16 float_from_f16

DEVICE uint32_t round_to_bf16_pair(float first, float second)
{
    return bf16_from_float(first) | (uint32_t)bf16_from_float(second) << 16;
}

DEVICE float quick_exp2(float power)
{
    const float least_normal_power = -126;
    return power < least_normal_power ? 0 : exp2f(power);
}

DEVICE float rsqrtf(float value)
{
    return 1 / sqrtf(value);
}

// runtime.cpp
enum cudaError_t {
    cudaSuccess,
    cudaErrorMemoryAllocation,
    cudaErrorInvalidConfiguration,
    cudaErrorNotReady
};
enum cudaDeviceAttr { cudaDevAttrComputeCapabilityMajor, cudaDevAttrMultiProcessorCount };
enum cudaFuncAttribute { cudaFuncAttributeMaxDynamicSharedMemorySize };
enum cudaMemcpyKind { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost };
enum cudaStreamCaptureMode { cudaStreamCaptureModeRelaxed };
enum cudaDataType { CUDA_R_32F, CUDA_R_16BF };
enum { cudaStreamNonBlocking = 1, cudaEventDisableTiming };
enum cublasStatus_t { CUBLAS_STATUS_SUCCESS, CUBLAS_STATUS_INVALID_VALUE };
enum cublasOperation_t { CUBLAS_OP_N, CUBLAS_OP_T };
enum cublasComputeType_t { CUBLAS_COMPUTE_32F, CUBLAS_COMPUTE_32F_PEDANTIC };
enum cublasMath_t { CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION };
enum cublasGemmAlgo_t { CUBLAS_GEMM_DEFAULT };
using cudaStream_t = struct Stream *;
using cudaEvent_t = struct Event *;
using cudaGraph_t = struct Stream *;
using cudaGraphExec_t = struct Stream *;
using cublasHandle_t = struct Blas *;

cudaError_t cudaDriverGetVersion(int *version);
cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute, int device);
cudaError_t cudaGetDeviceCount(int *count);
cudaError_t cudaSetDevice(int device);
cudaError_t cudaDeviceGetStreamPriorityRange(int *lowest, int *highest);
cudaError_t cudaGetLastError();
const char *cudaGetErrorString(cudaError_t error);
cudaError_t cudaMalloc(void **memory, size_t bytes);
cudaError_t cudaMallocHost(void **memory, size_t bytes);
cudaError_t cudaFreeHost(void *memory);
cudaError_t cudaMemGetInfo(size_t *unused, size_t *total);
cudaError_t cudaFree(void *memory);
cudaError_t cudaMemsetAsync(void *memory, int value, size_t bytes, cudaStream_t stream);
cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream);
cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags);
cudaError_t cudaStreamCreateWithPriority(cudaStream_t *stream, unsigned flags, int priority);
cudaError_t cudaStreamQuery(cudaStream_t stream);
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags);
cudaError_t cudaStreamSynchronize(cudaStream_t stream);
cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags);
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream);
cudaError_t cudaEventSynchronize(cudaEvent_t event);
cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode);
cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph);
cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *ready, cudaGraph_t graph,
                                          unsigned long long flags);
cudaError_t cudaGraphLaunch(cudaGraphExec_t graph, cudaStream_t stream);
cudaError_t cudaGraphDestroy(cudaGraph_t graph);
#define cudaGraphExecDestroy cudaGraphDestroy

// cublas.cpp
cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode);
cublasStatus_t cublasCreate(cublasHandle_t *handle);
cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream);
cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void *workspace, size_t bytes);
const char *cublasGetStatusString(cublasStatus_t status);
cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t a_operation,
                            cublasOperation_t b_operation, int m, int n, int k, const void *alpha,
                            const void *a, cudaDataType a_type, int a_stride, const void *b,
                            cudaDataType b_type, int b_stride, const void *beta, void *c,
                            cudaDataType c_type, int c_stride, cublasComputeType_t arithmetic,
                            cublasGemmAlgo_t algorithm);
cublasStatus_t cublasGemmStridedBatchedEx(
    cublasHandle_t handle, cublasOperation_t a_operation, cublasOperation_t b_operation, int m,
    int n, int k, const void *alpha, const void *a, cudaDataType a_type, int a_stride,
    long long a_size, const void *b, cudaDataType b_type, int b_stride, long long b_size,
    const void *beta, void *c, cudaDataType c_type, int c_stride, long long c_size, int batch,
    cublasComputeType_t arithmetic, cublasGemmAlgo_t algorithm);

using cublasLtHandle_t = cublasHandle_t;
enum cublasLtMatmulDescAttributes_t { CUBLASLT_MATMUL_DESC_TRANSA, CUBLASLT_MATMUL_DESC_TRANSB };
using cublasLtMatmulDesc_t = struct cublasLtMatmulDescOpaque_t *;
using cublasLtMatrixLayout_t = struct cublasLtMatrixLayoutOpaque_t *;
struct cublasLtMatmulDescOpaque_t {
    cublasOperation_t operations[2];
};
struct cublasLtMatrixLayoutOpaque_t {
    cudaDataType type;
    size_t rows, columns, stride;
};

cublasStatus_t cublasLtMatmulDescInit(cublasLtMatmulDesc_t how, cublasComputeType_t arithmetic,
                                      cudaDataType scale);
cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t how,
                                              cublasLtMatmulDescAttributes_t attribute,
                                              const void *value, size_t bytes);
cublasStatus_t cublasLtMatrixLayoutInit(cublasLtMatrixLayout_t layout, cudaDataType type,
                                        size_t rows, size_t columns, size_t stride);
cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t how, const void *alpha,
                              const void *a, cublasLtMatrixLayout_t a_layout, const void *b,
                              cublasLtMatrixLayout_t b_layout, const void *beta, const void *c,
                              cublasLtMatrixLayout_t c_layout, void *d,
                              cublasLtMatrixLayout_t d_layout, const void *algorithm,
                              void *workspace, size_t workspace_bytes, cudaStream_t stream);

// nccl.cpp
#define NCCL_MAJOR 2
enum ncclResult_t { ncclSuccess, ncclInvalidArgument };
enum ncclDataType_t { ncclUint8, ncclFloat32 };
enum ncclRedOp_t { ncclSum };
using ncclComm_t = struct Communicator *;
struct ncclUniqueId {
    char path[128];
};

void *find_in_nccl(const char *name);
ncclResult_t ncclGetUniqueId(ncclUniqueId *id);
ncclResult_t ncclCommInitRank(ncclComm_t *ranks, int size, ncclUniqueId id, int rank);
ncclResult_t ncclCommDestroy(ncclComm_t ranks);
ncclResult_t ncclCommGetAsyncError(ncclComm_t ranks, ncclResult_t *state);
const char *ncclGetErrorString(ncclResult_t status);
const char *ncclGetLastError(ncclComm_t ranks);
ncclResult_t ncclGroupStart();
ncclResult_t ncclGroupEnd();
ncclResult_t ncclReduce(const void *from, void *to, size_t count, ncclDataType_t type,
                        ncclRedOp_t operation, int root, ncclComm_t ranks, cudaStream_t stream);
ncclResult_t ncclReduceScatter(const void *from, void *to, size_t count, ncclDataType_t type,
                               ncclRedOp_t operation, ncclComm_t ranks, cudaStream_t stream);
ncclResult_t ncclBroadcast(const void *from, void *to, size_t count, ncclDataType_t type, int root,
                           ncclComm_t ranks, cudaStream_t stream);
ncclResult_t ncclAllGather(const void *from, void *to, size_t count, ncclDataType_t type,
                           ncclComm_t ranks, cudaStream_t stream);

void enqueue(cudaStream_t stream, std::function<void()> work);
void require_device(const void *pointer, size_t bytes);
size_t &shared_limit(const void *kernel);
cudaError_t queue_grid(const void *kernel, dim3 grid, int threads, size_t shared_bytes,
                       cudaStream_t stream, const std::function<void()> &call);

template <typename Kernel>
cudaError_t cudaFuncSetAttribute(Kernel *kernel, cudaFuncAttribute, int bytes)
{
    shared_limit((const void *)kernel) = bytes;
    return cudaSuccess;
}

template <typename Argument> void check_argument([[maybe_unused]] Argument argument)
{
    if constexpr (std::is_pointer_v<Argument>)
        if (argument)
            require_device(argument, 0);
    if constexpr (std::is_same_v<Argument, Sequences>)
        require_device(argument.starts, (argument.count + 1) * sizeof *argument.starts);
    if constexpr (std::is_same_v<Argument, Fsq>)
        check_argument(argument.kept);
    if constexpr (std::is_same_v<Argument, Rotation>)
        for (const void *array : {(void *)argument.places, (void *)argument.turns,
                                  (void *)argument.gains, argument.qkv, (void *)argument.factors})
            require_device(array, 0);
}

template <typename... Parameters, typename... Arguments>
cudaError_t start_kernel(void (*kernel)(Parameters...), dim3 grid, int threads, size_t shared_bytes,
                         cudaStream_t stream, bool early, Arguments... arguments)
{
    (check_argument(arguments), ...);
    return queue_grid((const void *)kernel, grid, threads, shared_bytes, stream, [=] {
        kernel(arguments...);
        require(!early || has_awaited_kernel_ahead(), "an early kernel must await the one ahead");
    });
}
