// The parts of cuBLAS, cuBLASLt and cuDNN 9 that Sconce uses. vendor_headers.cc checks them against
// NVIDIA's headers.
#ifndef SCONCE_DEVICES_GPU_DRIVERS_LIBRARY_API_H_
#define SCONCE_DEVICES_GPU_DRIVERS_LIBRARY_API_H_

#include "sconce/devices/gpu/drivers/cuda_api.h"

namespace sconce::gpu::cuda {

struct LtChoice {
  uint64_t algorithm[8];
  size_t workspace_bytes;
  Code state;
  float waves;
  int reserved[4];
};

// clang-format off
#define SCONCE_CUBLAS_CONSTANTS(X)                                                                \
  X(kBlasSuccess, CUBLAS_STATUS_SUCCESS, 0)                                                       \
  X(kBlasOutOfMemory, CUBLAS_STATUS_ALLOC_FAILED, 3)                                              \
  X(kAsIs, CUBLAS_OP_N, 0)                                                                        \
  X(kTransposed, CUBLAS_OP_T, 1)                                                                  \
  X(kDefaultAlgorithm, CUBLAS_GEMM_DEFAULT, -1)                                                   \
  X(kSumsInFull, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION, 16)                            \
  X(kComputeFloat32, CUBLAS_COMPUTE_32F, 68)                                                      \
  X(kComputeFloat64, CUBLAS_COMPUTE_64F, 70)                                                      \
  X(kComputeTf32, CUBLAS_COMPUTE_32F_FAST_TF32, 77)                                               \
  X(kRealFloat32, CUDA_R_32F, 0)                                                                  \
  X(kRealFloat64, CUDA_R_64F, 1)                                                                  \
  X(kRealFloat16, CUDA_R_16F, 2)                                                                  \
  X(kRealBFloat16, CUDA_R_16BF, 14)                                                               \
  X(kBlasNotSupported, CUBLAS_STATUS_NOT_SUPPORTED, 15)                                           \
  X(kLtFirstOperation, CUBLASLT_MATMUL_DESC_TRANSA, 3)                                            \
  X(kLtSecondOperation, CUBLASLT_MATMUL_DESC_TRANSB, 4)                                           \
  X(kLtEpilogue, CUBLASLT_MATMUL_DESC_EPILOGUE, 7)                                                \
  X(kLtBias, CUBLASLT_MATMUL_DESC_BIAS_POINTER, 8)                                                \
  X(kLtBiasStep, CUBLASLT_MATMUL_DESC_BIAS_BATCH_STRIDE, 10)                                      \
  X(kLtAddsBias, CUBLASLT_EPILOGUE_BIAS, 4)                                                       \
  X(kLtMatrices, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, 5)                                           \
  X(kLtMatrixStep, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, 6)                                \
  X(kLtMostWorkspace, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, 1)                                \
  X(kLtReductions, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, 3)                                 \
  X(kLtReducesInFull, CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE, 2)                                  \
  X(kLtAlignmentOfA, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, 5)                               \
  X(kLtAlignmentOfB, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, 6)                               \
  X(kLtAlignmentOfC, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, 7)                               \
  X(kLtAlignmentOfD, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, 8)

#define SCONCE_CUBLAS_FUNCTIONS(X)                                                                \
  X(create, cublasCreate_v2, Code(Handle*))                                                       \
  X(set_stream, cublasSetStream_v2, Code(Handle, Handle))                                         \
  X(set_math_mode, cublasSetMathMode, Code(Handle, int))                                          \
  X(multiply, cublasGemmStridedBatchedEx,                                                         \
    Code(Handle, int, int, int, int, int, const void*, const void*, int, int, int64_t,            \
         const void*, int, int, int64_t, const void*, void*, int, int, int64_t, int, int, int))

#define SCONCE_CUBLAS_LT_FUNCTIONS(X)                                                             \
  X(create, cublasLtCreate, Code(Handle*))                                                        \
  X(create_operation, cublasLtMatmulDescCreate, Code(Handle*, int, int))                          \
  X(set_in_operation, cublasLtMatmulDescSetAttribute, Code(Handle, int, const void*, size_t))     \
  X(destroy_operation, cublasLtMatmulDescDestroy, Code(Handle))                                   \
  X(create_layout, cublasLtMatrixLayoutCreate, Code(Handle*, int, uint64_t, uint64_t, int64_t))   \
  X(set_in_layout, cublasLtMatrixLayoutSetAttribute, Code(Handle, int, const void*, size_t))      \
  X(destroy_layout, cublasLtMatrixLayoutDestroy, Code(Handle))                                    \
  X(create_wishes, cublasLtMatmulPreferenceCreate, Code(Handle*))                                 \
  X(set_in_wishes, cublasLtMatmulPreferenceSetAttribute, Code(Handle, int, const void*, size_t))  \
  X(destroy_wishes, cublasLtMatmulPreferenceDestroy, Code(Handle))                                \
  X(choose, cublasLtMatmulAlgoGetHeuristic,                                                       \
    Code(Handle, Handle, Handle, Handle, Handle, Handle, Handle, int, void*, int*))               \
  X(multiply, cublasLtMatmul,                                                                     \
    Code(Handle, Handle, const void*, const void*, Handle, const void*, Handle, const void*,      \
         const void*, Handle, void*, Handle, const void*, void*, size_t, Handle))

#define SCONCE_CUDNN_CONSTANTS(X)                                                                 \
  X(kDnnSuccess, CUDNN_STATUS_SUCCESS, 0)                                                         \
  X(kDnnNotSupported, CUDNN_STATUS_NOT_SUPPORTED, 3000)                                           \
  X(kDnnFloat32, CUDNN_DATA_FLOAT, 0)                                                             \
  X(kDnnFloat64, CUDNN_DATA_DOUBLE, 1)                                                            \
  X(kDnnFloat16, CUDNN_DATA_HALF, 2)                                                              \
  X(kDnnBFloat16, CUDNN_DATA_BFLOAT16, 9)                                                         \
  X(kDnnPlanar, CUDNN_TENSOR_NCHW, 0)                                                             \
  X(kDnnChannelsLast, CUDNN_TENSOR_NHWC, 1)                                                       \
  X(kDnnCorrelation, CUDNN_CROSS_CORRELATION, 1)                                                  \
  X(kDnnTensorCores, CUDNN_TENSOR_OP_MATH, 1)                                                     \
  X(kDnnDefaultMath, CUDNN_DEFAULT_MATH, 0)                                                       \
  X(kDnnExactMath, CUDNN_FMA_MATH, 3)                                                             \
  X(kDnnDirectSums, CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM, 1)                          \
  X(kDnnRepeatableSpreading, CUDNN_CONVOLUTION_BWD_DATA_ALGO_1, 1)                                \
  X(kDnnRelu, CUDNN_ACTIVATION_RELU, 1)                                                           \
  X(kDnnIdentity, CUDNN_ACTIVATION_IDENTITY, 5)                                                   \
  X(kDnnKeepsNan, CUDNN_PROPAGATE_NAN, 1)

#define SCONCE_CUDNN_FUNCTIONS(X)                                                                 \
  X(create, cudnnCreate, Code(Handle*))                                                           \
  X(get_error_text, cudnnGetErrorString, const char*(Code))                                       \
  X(set_stream, cudnnSetStream, Code(Handle, Handle))                                             \
  X(create_tensor, cudnnCreateTensorDescriptor, Code(Handle*))                                    \
  X(set_tensor, cudnnSetTensorNdDescriptor, Code(Handle, int, int, const int*, const int*))       \
  X(destroy_tensor, cudnnDestroyTensorDescriptor, Code(Handle))                                   \
  X(create_filter, cudnnCreateFilterDescriptor, Code(Handle*))                                    \
  X(set_filter, cudnnSetFilterNdDescriptor, Code(Handle, int, int, int, const int*))              \
  X(destroy_filter, cudnnDestroyFilterDescriptor, Code(Handle))                                   \
  X(create_window, cudnnCreateConvolutionDescriptor, Code(Handle*))                               \
  X(set_window, cudnnSetConvolutionNdDescriptor,                                                  \
    Code(Handle, int, const int*, const int*, const int*, int, int))                              \
  X(set_groups, cudnnSetConvolutionGroupCount, Code(Handle, int))                                 \
  X(set_math, cudnnSetConvolutionMathType, Code(Handle, int))                                     \
  X(destroy_window, cudnnDestroyConvolutionDescriptor, Code(Handle))                              \
  X(create_activation, cudnnCreateActivationDescriptor, Code(Handle*))                            \
  X(set_activation, cudnnSetActivationDescriptor, Code(Handle, int, int, double))                 \
  X(destroy_activation, cudnnDestroyActivationDescriptor, Code(Handle))                           \
  X(get_workspace_size, cudnnGetConvolutionForwardWorkspaceSize,                                  \
    Code(Handle, Handle, Handle, Handle, Handle, int, size_t*))                                   \
  X(convolve, cudnnConvolutionForward,                                                            \
    Code(Handle, const void*, Handle, const void*, Handle, const void*, Handle, int, void*,       \
         size_t, const void*, Handle, void*))                                                     \
  X(get_transposed_workspace_size, cudnnGetConvolutionBackwardDataWorkspaceSize,                  \
    Code(Handle, Handle, Handle, Handle, Handle, int, size_t*))                                   \
  X(convolve_transposed, cudnnConvolutionBackwardData,                                            \
    Code(Handle, const void*, Handle, const void*, Handle, const void*, Handle, int, void*,       \
         size_t, const void*, Handle, void*))                                                     \
  X(convolve_and_add, cudnnConvolutionBiasActivationForward,                                      \
    Code(Handle, const void*, Handle, const void*, Handle, const void*, Handle, int, void*,       \
         size_t, const void*, Handle, const void*, Handle, const void*, Handle, Handle, void*))
// clang-format on

SCONCE_CUBLAS_CONSTANTS(SCONCE_DECLARE_CONSTANT)
SCONCE_CUDNN_CONSTANTS(SCONCE_DECLARE_CONSTANT)

struct BlasApi {
  SCONCE_CUBLAS_FUNCTIONS(SCONCE_DECLARE_FUNCTION)
};

struct BlasLtApi {
  SCONCE_CUBLAS_LT_FUNCTIONS(SCONCE_DECLARE_FUNCTION)
};

struct DnnApi {
  SCONCE_CUDNN_FUNCTIONS(SCONCE_DECLARE_FUNCTION)
};

}  // namespace sconce::gpu::cuda

#endif  // SCONCE_DEVICES_GPU_DRIVERS_LIBRARY_API_H_
