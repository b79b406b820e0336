// Stands in for CUDA's driver and NVRTC, so that Sconce's CUDA code can run with no GPU. It
// compiles a kernel with g++ and runs its threads as coroutines. As on a GPU, new memory holds
// garbage, nothing runs until a stream is waited for, and a call needs a current context.
#include "sconce/tests/gpu/simulated/driver.h"

#include <dlfcn.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <functional>
#include <iterator>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

// A kernel with its arguments. Each compiled kernel derives from it.
struct Bound {
  virtual ~Bound() = default;
  virtual void run() = 0;
};

namespace sconce::gpu::cuda {
namespace {

constexpr Code kInvalidContext = 201;
constexpr int kDevices = 2;
constexpr size_t kMemoryBytes = size_t{4} << 30;
constexpr size_t kStackBytes = 64 << 10;

constexpr char kPrologue[] = R"(
#include <math.h>
#include <utility>
#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __shared__ static
#define __uint_as_float(x) __builtin_bit_cast(float, (unsigned)(x))
#define __float_as_uint(x) __builtin_bit_cast(unsigned, (float)(x))
#define __longlong_as_double(x) __builtin_bit_cast(double, (long long)(x))
#define __double_as_longlong(x) __builtin_bit_cast(long long, (double)(x))
#define __CUDA_ARCH__ 900
#define __threadfence()
#define atomicCAS __sync_val_compare_and_swap
template <typename T> T atomicAdd(T* at, T value) { return std::exchange(*at, *at + value); }
unsigned atomicInc(unsigned* at, unsigned last) { return std::exchange(*at, *at < last ? *at + 1 : 0); }
extern "C" { struct Position { unsigned x; } threadIdx, blockIdx; void (*__syncthreads)(); }
struct Bound { virtual ~Bound() {} virtual void run() = 0; };
template <typename... A, size_t... k>
Bound* bind_to(void (*kernel)(A...), void** arguments, std::index_sequence<k...>) {
  auto call = [kernel, ... a = *(A*)arguments[k]] { kernel(a...); };
  struct Call : Bound { Call(decltype(call) c) : c(c) {} void run() { c(); } decltype(call) c; };
  return new Call(call);
}
template <typename... A>
Bound* bind_to(void (*kernel)(A...), void** arguments) {
  return bind_to(kernel, arguments, std::index_sequence_for<A...>());
}
)";

// For the functions of warps.cl. Each thread shows what it has to its warp, between two barriers.
constexpr char kWarps[] = R"(
template <typename T> const T* show_to_warp(T mine) {
  static T all[256];
  __syncthreads();
  all[threadIdx.x] = mine;
  __syncthreads();
  return all + threadIdx.x / 32 * 32;
}
inline float rough_exp(float x) { return expf(x); }
inline float value_of_other_lane(float value, int bits) { return show_to_warp(value)[threadIdx.x % 32 ^ bits]; }
inline void load_blocks(unsigned* blocks, const void* row, bool transposes) {
  const auto rows = show_to_warp((const unsigned short*)row);
  const int r = threadIdx.x % 32 / 4, c = threadIdx.x % 4 * 2;
  for (int b = 0; b < 4; ++b) {
    blocks[b] = transposes ? rows[8 * b + c][r] | rows[8 * b + c + 1][r] << 16
                           : rows[8 * b + r][c] | rows[8 * b + r][c + 1] << 16;
  }
}
static float widen(int dtype, unsigned bits);
inline void multiply_blocks(float* sums, const unsigned* a, const unsigned* b, bool is_bfloat) {
  struct Words { unsigned w[6]; };
  const Words* lanes = show_to_warp(Words{{a[0], a[1], a[2], a[3], b[0], b[1]}});
  const auto at = [&](int block, int row, int k) {
    return widen(is_bfloat ? 15 : 5, lanes[4 * row + k % 8 / 2].w[block] >> k % 2 * 16 & 0xffff);
  };
  for (int e = 0; e < 4; ++e) {
    for (int k = 0; k < 16; ++k)
      sums[e] += at(e / 2 + k / 8 * 2, threadIdx.x % 32 / 4, k) * at(4 + k / 8, threadIdx.x % 4 * 2 + e % 2, k);
  }
}
)";

struct Program {
  std::string source;
  std::string entry;
  std::string log;
  std::string image;
};

struct Block {
  size_t bytes;
  int device;
};

using Work = std::vector<std::function<void()>>;

struct Stream {
  int device;
  Work work;
  bool is_capturing = false;
};

std::mutex mutex;
std::map<uint64_t, Block> blocks;
Stream default_streams[kDevices] = {{0}, {1}};  // Each is also its device's context.
thread_local std::vector<Stream*> contexts;

std::string temporary_file() {
  std::string path = std::string(P_tmpdir) + "/simulated_cuda.XXXXXX";
  close(mkstemp(path.data()));
  return path;
}

std::string take_file(const std::string& path) {
  std::ifstream file(path);
  unlink(path.c_str());
  return {std::istreambuf_iterator<char>(file), {}};
}

// Null unless the range is inside one block.
const std::pair<const uint64_t, Block>* find_block(uint64_t address, size_t bytes) {
  const std::lock_guard lock(mutex);
  auto block = blocks.upper_bound(address);
  if (block == blocks.begin()) return nullptr;
  --block;
  return address + bytes <= block->first + block->second.bytes ? &*block : nullptr;
}

Stream& stream_of(Handle stream) {
  return stream == nullptr ? *contexts.back() : *static_cast<Stream*>(stream);
}

// Runs the threads of one block in turn, each as far as its next barrier.
class Coroutines {
 public:
  static void run_block(Bound& kernel, unsigned threads, unsigned& thread) {
    static Coroutines all;
    active_ = &all;
    all.run(kernel, threads, thread);
  }
  static void yield() { swapcontext(active_->current_, &active_->home_); }

 private:
  static void start() {
    active_->kernel_->run();
    ++active_->finished_;
  }

  void run(Bound& kernel, unsigned threads, unsigned& thread) {
    kernel_ = &kernel;
    finished_ = 0;
    states_.resize(threads);
    stacks_.resize(threads * kStackBytes);
    for (unsigned t = 0; t < threads; ++t) {
      getcontext(&states_[t]);
      states_[t].uc_stack = {.ss_sp = &stacks_[t * kStackBytes], .ss_size = kStackBytes};
      states_[t].uc_link = &home_;
      makecontext(&states_[t], start, 0);
    }
    while (finished_ == 0) {
      // Backwards, since PoCL goes forwards, and a missing barrier shows in one order or the other.
      for (thread = threads; thread-- > 0;) swapcontext(&home_, current_ = &states_[thread]);
    }
    if (finished_ != threads) std::abort();  // Only some of them reached a barrier.
  }

  static inline Coroutines* active_ = nullptr;
  Bound* kernel_ = nullptr;
  unsigned finished_ = 0;
  ucontext_t home_ = {};
  ucontext_t* current_ = nullptr;
  std::vector<ucontext_t> states_;
  std::vector<char> stacks_;
};

Code give_text(char* into, const std::string& text) {
  std::memcpy(into, text.c_str(), text.size() + 1);
  return kSuccess;
}

Program& program_of(Handle handle) { return *static_cast<Program*>(handle); }

}  // namespace

Code enqueue(Handle stream, std::function<void()> work) {
  if (contexts.empty() || stream_of(stream).device != contexts.back()->device)
    return kInvalidContext;
  const std::lock_guard lock(mutex);
  stream_of(stream).work.push_back(std::move(work));
  return kSuccess;
}

bool is_allocated(const void* address, size_t bytes) {
  return find_block(reinterpret_cast<uint64_t>(address), bytes) != nullptr;
}

bool fails(std::string_view function) {
  const char* failing = std::getenv("SIMULATED_CUDA_FAILS");
  return contexts.empty() || (failing != nullptr && function == failing);
}

extern "C" {

SCONCE_CUDA_FUNCTIONS(SCONCE_DECLARE_SYMBOL)
SCONCE_NVRTC_FUNCTIONS(SCONCE_DECLARE_SYMBOL)
SCONCE_CUDA_OPTIONAL_FUNCTIONS(SCONCE_DECLARE_SYMBOL)

Code cuInit(unsigned flags) { return flags == 0 ? kSuccess : kInvalidValue; }
Code cuDriverGetVersion(int* version) { return give(version, 12080); }
Code cuGetErrorString(Code, const char** text) { return give(text, "a simulated error"); }
Code cuDeviceGetCount(int* count) { return give(count, kDevices); }
Code cuDeviceGet(int* device, int ordinal) { return give(device, ordinal); }
Code cuDeviceGetName(char* name, int, int) { return give_text(name, "Simulated GPU"); }
Code cuDeviceTotalMem_v2(size_t* bytes, int) { return give(bytes, kMemoryBytes); }
Code cuDeviceGetAttribute(int* value, int what, int) {
  return give(value, what == kCapabilityMajor ? 9 : 0);
}

Code cuDevicePrimaryCtxRetain(Handle* context, int device) {
  return give(context, &default_streams[device]);
}
Code cuCtxPushCurrent_v2(Handle context) {
  contexts.push_back(static_cast<Stream*>(context));
  return kSuccess;
}
Code cuCtxPopCurrent_v2(Handle* context) {
  if (contexts.empty()) return kInvalidContext;
  *context = contexts.back();
  contexts.pop_back();
  return kSuccess;
}

Code cuMemAlloc_v2(uint64_t* address, size_t bytes) {
  if (contexts.empty()) return kInvalidContext;
  void* block = std::aligned_alloc(256, (bytes + 255) / 256 * 256);
  if (block == nullptr) return kOutOfMemory;
  *address = reinterpret_cast<uint64_t>(std::memset(block, 0xff, bytes));
  const std::lock_guard lock(mutex);
  blocks[*address] = {bytes, contexts.back()->device};
  return kSuccess;
}
Code cuMemHostAlloc(void** pinned, size_t bytes, unsigned) {
  return fails(__func__) ? kOutOfMemory : give(pinned, std::malloc(bytes));
}
Code cuMemFree_v2(uint64_t address) {
  const std::lock_guard lock(mutex);
  if (contexts.empty() || blocks.erase(address) == 0) return kInvalidValue;
  std::free(reinterpret_cast<void*>(address));
  return kSuccess;
}
Code cuPointerGetAttribute(void* into, int what, uint64_t address) {
  const auto* block = find_block(address, 1);
  if (block == nullptr) return kInvalidValue;
  if (what == kPointerDevice) return give(static_cast<int*>(into), block->second.device);
  return give(static_cast<uint64_t*>(into),
              what == kPointerRangeStart ? block->first : block->second.bytes);
}
Code cuMemcpyHtoDAsync_v2(uint64_t to, const void* from, size_t bytes, Handle stream) {
  if (find_block(to, bytes) == nullptr) return kInvalidValue;
  return enqueue(stream, [=] { std::memcpy(reinterpret_cast<void*>(to), from, bytes); });
}
Code cuMemcpyDtoHAsync_v2(void* to, uint64_t from, size_t bytes, Handle stream) {
  if (find_block(from, bytes) == nullptr) return kInvalidValue;
  return enqueue(stream, [=] { std::memcpy(to, reinterpret_cast<void*>(from), bytes); });
}

Code cuStreamCreate(Handle* stream, unsigned) {
  return contexts.empty() ? kInvalidContext : give(stream, new Stream{contexts.back()->device});
}
Code cuStreamGetCtx(Handle stream, Handle* context) {
  if (contexts.empty()) return kInvalidContext;
  return give(context, &default_streams[stream_of(stream).device]);
}
Code cuStreamSynchronize(Handle stream) {
  if (contexts.empty() || stream_of(stream).is_capturing) return kInvalidContext;
  const std::lock_guard lock(mutex);
  for (const auto& work : std::exchange(stream_of(stream).work, {})) work();
  return kSuccess;
}

Code cuStreamBeginCapture_v2(Handle stream, int) {
  if (fails(__func__) || stream == nullptr || !stream_of(stream).work.empty()) return kInvalidValue;
  return give(&stream_of(stream).is_capturing, true);
}
Code cuStreamEndCapture(Handle stream, Handle* captured) {
  if (!std::exchange(stream_of(stream).is_capturing, false)) return kInvalidValue;
  return give(captured, new Work(std::exchange(stream_of(stream).work, {})));
}
Code cuGraphInstantiateWithFlags(Handle* graph, Handle captured, uint64_t) {
  return fails(__func__) ? kInvalidValue : give(graph, new Work(*static_cast<Work*>(captured)));
}
Code cuGraphLaunch(Handle graph, Handle stream) {
  if (fails(__func__)) return kInvalidValue;
  return enqueue(stream, [all = *static_cast<Work*>(graph)] {
    for (const auto& work : all) work();
  });
}
Code cuGraphDestroy(Handle captured) {
  delete static_cast<Work*>(captured);
  return kSuccess;
}
Code cuGraphExecDestroy(Handle graph) { return cuGraphDestroy(graph); }

// An image is its length in decimal, a newline and a shared library.
Code cuModuleLoadData(Handle* module, const void* image) {
  if (contexts.empty()) return kInvalidContext;
  char* newline = nullptr;
  const int64_t size = std::strtol(static_cast<const char*>(image), &newline, 10);
  const std::string path = temporary_file();
  std::ofstream(path).write(newline + 1, size);
  *module = dlopen(path.c_str(), RTLD_NOW);
  unlink(path.c_str());
  return *module == nullptr ? kInvalidValue : kSuccess;
}
Code cuModuleGetFunction(Handle* function, Handle module, const char* name) {
  return dlsym(module, name) == nullptr ? kInvalidValue : give(function, module);
}
Code cuLaunchKernel(Handle module, unsigned grid, unsigned grid_y, unsigned grid_z,
                    unsigned threads, unsigned threads_y, unsigned threads_z, unsigned,
                    Handle stream, void** arguments, void**) {
  if (grid == 0 || grid_y * grid_z * threads_y * threads_z != 1) return kInvalidValue;
  const std::shared_ptr<Bound> kernel(
      reinterpret_cast<Bound* (*)(void**)>(dlsym(module, "bind_arguments"))(arguments));
  return enqueue(stream, [=] {
    *static_cast<void (**)()>(dlsym(module, "__syncthreads")) = Coroutines::yield;
    unsigned& thread = *static_cast<unsigned*>(dlsym(module, "threadIdx"));
    unsigned& block = *static_cast<unsigned*>(dlsym(module, "blockIdx"));
    for (block = grid; block-- > 0;) Coroutines::run_block(*kernel, threads, thread);
  });
}

Code nvrtcVersion(int* major, int* minor) { return give(major, 0) + give(minor, 0); }
const char* nvrtcGetErrorString(Code) { return "g++ failed"; }
Code nvrtcGetNumSupportedArchs(int* count) { return give(count, 1); }
Code nvrtcGetSupportedArchs(int* architectures) { return give(architectures, 90); }
Code nvrtcCreateProgram(Handle* program, const char* source, const char* entry, int,
                        const char* const*, const char* const*) {
  return give(program, new Program{source, entry});
}
Code nvrtcDestroyProgram(Handle* program) {
  delete &program_of(*program);
  return give(program, nullptr);
}
Code nvrtcCompileProgram(Handle handle, int, const char* const*) {
  Program& program = program_of(handle);
  const std::string source = temporary_file();
  const std::string library = temporary_file();
  const std::string log = temporary_file();
  std::ofstream(source) << kPrologue << kWarps << program.source
                        << "extern \"C\" Bound* bind_arguments(void** a) { return bind_to("
                        << program.entry << ", a); }\n";
  const std::string command = "g++ -std=c++20 -O1 -w -fPIC -shared -fno-gnu-unique -xc++ " +
                              source + " -o " + library + " 2>" + log;
  const bool has_failed = std::system(command.c_str()) != 0;
  unlink(source.c_str());
  program.log = take_file(log);
  program.image = take_file(library);
  program.image.insert(0, std::to_string(program.image.size()) + '\n');
  return has_failed ? kInvalidValue : kNvrtcSuccess;
}
Code nvrtcGetProgramLogSize(Handle program, size_t* size) {
  return give(size, program_of(program).log.size() + 1);
}
Code nvrtcGetProgramLog(Handle program, char* log) {
  return give_text(log, program_of(program).log);
}
Code nvrtcGetCUBINSize(Handle program, size_t* size) {
  return give(size, program_of(program).image.size() + 1);
}
Code nvrtcGetCUBIN(Handle program, char* image) {
  return give_text(image, program_of(program).image);
}
Code nvrtcGetPTXSize(Handle, size_t*) { return kInvalidValue; }
Code nvrtcGetPTX(Handle, char*) { return kInvalidValue; }

}  // extern "C"

}  // namespace sconce::gpu::cuda
