// The parts of CUDA's driver, NVRTC and cuBLAS that Sconce uses. vendor_headers.cc checks them
// against NVIDIA's headers.
#ifndef SCONCE_DEVICES_GPU_DRIVERS_CUDA_API_H_
#define SCONCE_DEVICES_GPU_DRIVERS_CUDA_API_H_

#include <cstddef>
#include <cstdint>

#include "sconce/devices/support/shared_library.h"

namespace sconce::gpu::cuda {

using Handle = void*;
using Code = int;

// clang-format off
#define SCONCE_CUDA_CONSTANTS(X)                                                \
  X(kSuccess, CUDA_SUCCESS, 0)                                                  \
  X(kOutOfMemory, CUDA_ERROR_OUT_OF_MEMORY, 2)                                  \
  X(kCapabilityMajor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75)         \
  X(kCapabilityMinor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76)         \
  X(kPointerDevice, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, 9)                     \
  X(kPointerRangeStart, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, 11)              \
  X(kPointerRangeSize, CU_POINTER_ATTRIBUTE_RANGE_SIZE, 12)                     \
  X(kNvrtcSuccess, NVRTC_SUCCESS, 0)                                            \
  X(kBlasSuccess, CUBLAS_STATUS_SUCCESS, 0)                                     \
  X(kBlasOutOfMemory, CUBLAS_STATUS_ALLOC_FAILED, 3)                            \
  X(kAsIs, CUBLAS_OP_N, 0)                                                      \
  X(kTransposed, CUBLAS_OP_T, 1)                                                \
  X(kDefaultAlgorithm, CUBLAS_GEMM_DEFAULT, -1)                                 \
  X(kSumsInFull, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION, 16)          \
  X(kComputeFloat32, CUBLAS_COMPUTE_32F, 68)                                    \
  X(kComputeFloat64, CUBLAS_COMPUTE_64F, 70)                                    \
  X(kComputeTf32, CUBLAS_COMPUTE_32F_FAST_TF32, 77)                             \
  X(kRealFloat32, CUDA_R_32F, 0)                                                \
  X(kRealFloat64, CUDA_R_64F, 1)                                                \
  X(kRealFloat16, CUDA_R_16F, 2)                                                \
  X(kRealBFloat16, CUDA_R_16BF, 14)

#define SCONCE_CUDA_FUNCTIONS(X)                                                                  \
  X(init, cuInit, Code(unsigned))                                                                 \
  X(get_version, cuDriverGetVersion, Code(int*))                                                  \
  X(get_error_text, cuGetErrorString, Code(Code, const char**))                                   \
  X(count_devices, cuDeviceGetCount, Code(int*))                                                  \
  X(get_device, cuDeviceGet, Code(int*, int))                                                     \
  X(get_name, cuDeviceGetName, Code(char*, int, int))                                             \
  X(get_memory_size, cuDeviceTotalMem_v2, Code(size_t*, int))                                     \
  X(get_attribute, cuDeviceGetAttribute, Code(int*, int, int))                                    \
  X(retain_context, cuDevicePrimaryCtxRetain, Code(Handle*, int))                                 \
  X(push_context, cuCtxPushCurrent_v2, Code(Handle))                                              \
  X(pop_context, cuCtxPopCurrent_v2, Code(Handle*))                                               \
  X(allocate, cuMemAlloc_v2, Code(uint64_t*, size_t))                                             \
  X(free, cuMemFree_v2, Code(uint64_t))                                                           \
  X(get_pointer_attribute, cuPointerGetAttribute, Code(void*, int, uint64_t))                     \
  X(copy_to_device, cuMemcpyHtoDAsync_v2, Code(uint64_t, const void*, size_t, Handle))            \
  X(copy_to_host, cuMemcpyDtoHAsync_v2, Code(void*, uint64_t, size_t, Handle))                    \
  X(synchronize, cuStreamSynchronize, Code(Handle))                                               \
  X(get_stream_context, cuStreamGetCtx, Code(Handle, Handle*))                                    \
  X(load_module, cuModuleLoadData, Code(Handle*, const void*))                                    \
  X(get_function, cuModuleGetFunction, Code(Handle*, Handle, const char*))                        \
  X(launch, cuLaunchKernel,                                                                       \
    Code(Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Handle,    \
         void**, void**))

#define SCONCE_NVRTC_FUNCTIONS(X)                                                                 \
  X(get_version, nvrtcVersion, Code(int*, int*))                                                  \
  X(get_error_text, nvrtcGetErrorString, const char*(Code))                                       \
  X(count_architectures, nvrtcGetNumSupportedArchs, Code(int*))                                   \
  X(get_architectures, nvrtcGetSupportedArchs, Code(int*))                                        \
  X(create, nvrtcCreateProgram,                                                                   \
    Code(Handle*, const char*, const char*, int, const char* const*, const char* const*))         \
  X(destroy, nvrtcDestroyProgram, Code(Handle*))                                                  \
  X(compile, nvrtcCompileProgram, Code(Handle, int, const char* const*))                          \
  X(get_log_size, nvrtcGetProgramLogSize, Code(Handle, size_t*))                                  \
  X(get_log, nvrtcGetProgramLog, Code(Handle, char*))                                             \
  X(get_cubin_size, nvrtcGetCUBINSize, Code(Handle, size_t*))                                     \
  X(get_cubin, nvrtcGetCUBIN, Code(Handle, char*))                                                \
  X(get_ptx_size, nvrtcGetPTXSize, Code(Handle, size_t*))                                         \
  X(get_ptx, nvrtcGetPTX, Code(Handle, char*))

#define SCONCE_CUBLAS_FUNCTIONS(X)                                                                \
  X(create, cublasCreate_v2, Code(Handle*))                                                       \
  X(set_stream, cublasSetStream_v2, Code(Handle, Handle))                                         \
  X(set_math_mode, cublasSetMathMode, Code(Handle, int))                                          \
  X(multiply, cublasGemmStridedBatchedEx,                                                         \
    Code(Handle, int, int, int, int, int, const void*, const void*, int, int, int64_t,            \
         const void*, int, int, int64_t, const void*, void*, int, int, int64_t, int, int, int))
// clang-format on

SCONCE_CUDA_CONSTANTS(SCONCE_DECLARE_CONSTANT)

struct DriverApi {
  SCONCE_CUDA_FUNCTIONS(SCONCE_DECLARE_FUNCTION)
};

struct NvrtcApi {
  SCONCE_NVRTC_FUNCTIONS(SCONCE_DECLARE_FUNCTION)
};

struct BlasApi {
  SCONCE_CUBLAS_FUNCTIONS(SCONCE_DECLARE_FUNCTION)
};

inline constexpr uintptr_t kPerThreadStream = 2;

// CUDA's major versions. A newer driver is asked for newer libraries.
inline constexpr int kOldestVersion = 11;
inline constexpr int kNewestVersion = 13;

}  // namespace sconce::gpu::cuda

#endif  // SCONCE_DEVICES_GPU_DRIVERS_CUDA_API_H_
