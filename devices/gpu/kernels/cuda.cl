// The words of the kernels' language, in CUDA C. opencl.cl defines the same ones.
typedef signed char i8;
typedef unsigned char u8;
typedef short i16;
typedef unsigned short u16;
typedef int i32;
typedef unsigned int u32;
typedef long long i64;
typedef unsigned long long u64;

#define BOUNDS GROUP_SIZE
#define ENTRY extern "C" __global__ void __launch_bounds__(BOUNDS)
#define FUNCTION static __device__ __forceinline__
#define GLOBAL
#define SHARED __shared__
#define BARRIER __syncthreads()
#define UNROLL_LONG_BODY _Pragma("unroll")
#define GROUP_ID ((Index)blockIdx.x)
#define LOCAL_ID ((int)threadIdx.x)

// Otherwise each thread would copy the arguments to its own memory before it indexed them.
#if __CUDA_ARCH__ >= 700 && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1107
#define ARGUMENTS const __grid_constant__
#else
#define ARGUMENTS const
#endif

#define BUFFER(name) char* name##_base
#define BYTES(name) name##_base

#define FLOAT_OF_BITS __uint_as_float
#define BITS_OF_FLOAT __float_as_uint
#define DOUBLE_OF_BITS(bits) __longlong_as_double((i64)(bits))
#define BITS_OF_DOUBLE(value) ((u64)__double_as_longlong(value))

#define COMPARE_AND_SWAP_32(word, old, fresh) atomicCAS((u32*)(word), old, fresh)
#define COMPARE_AND_SWAP_64(word, old, fresh) atomicCAS((u64*)(word), old, fresh)
#define ADD_INTEGER_32(word, value) atomicAdd((u32*)(word), (u32)(value))
#define ADD_INTEGER_64(word, value) atomicAdd((u64*)(word), (u64)(value))

// OpenCL 1.2 has none of these.
#define ADD_FLOAT_32(word, value) atomicAdd((float*)(word), value)
#if __CUDA_ARCH__ >= 600
#define ADD_FLOAT_64(word, value) atomicAdd((double*)(word), value)
#endif
#define FENCE_DEVICE __threadfence()
#define COUNT_ROUND(counter, last) atomicInc(counter, last)  // After `last` it is 0 again.

// Other devices convert 16-bit floats by their bits, and so does a compiler that knows no PTX.
#if defined(__CUDACC_RTC__) && __CUDA_ARCH__ >= 800
#define CONVERSION(name, To, to, From, from, instruction) \
  FUNCTION To name(From x) { To y; asm(instruction " %0, %1;" : to(y) : from(x)); return y; }
CONVERSION(float_of_half, float, "=f", u16, "h", "cvt.f32.f16")
CONVERSION(half_of_float, u16, "=h", float, "f", "cvt.rn.f16.f32")
CONVERSION(bfloat_of_float, u16, "=h", float, "f", "cvt.rn.bf16.f32")
#define FLOAT_OF_HALF float_of_half
#define HALF_OF_FLOAT half_of_float
#define BFLOAT_OF_FLOAT bfloat_of_float
#define ADD_FLOAT_16(word, value) \
  asm volatile("red.add.noftz.f16 [%0], %1;" : : "l"(word), "h"(half_of_float(value)) : "memory")
#endif

#ifndef INFINITY
#define INFINITY __uint_as_float(0x7f800000u)
#endif
