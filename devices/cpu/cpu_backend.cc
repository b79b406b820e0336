#include "sconce/devices/cpu/cpu_backend.h"

#include "sconce/devices/cpu/isa.h"
#include "sconce/devices/cpu/kernels.h"
#include "sconce/devices/cpu/plan/compile.h"
#include "sconce/devices/prim/host_routine.h"
#include "sconce/devices/status.h"
#include "sconce/devices/thread_pool.h"

namespace sconce::cpu {
namespace {

class CpuBackend final : public Backend {
 public:
  std::string description(int index) const override {
    return concat(ThreadPool::available_cores(), " cores, ", active_isa(), " kernels");
  }

  absl::StatusOr<void*> allocate(int index, size_t bytes) override {
    return host_memory().allocate(index, bytes);
  }
  void release(int index, void* handle, size_t bytes) override {
    host_memory().release(index, handle, bytes);
  }
  absl::Status copy_from_host(int index, void* handle, size_t offset, const void* from,
                              size_t bytes) override {
    return host_memory().copy_from_host(index, handle, offset, from, bytes);
  }
  absl::Status copy_to_host(int index, void* handle, size_t offset, void* to,
                            size_t bytes) override {
    return host_memory().copy_to_host(index, handle, offset, to, bytes);
  }

  absl::StatusOr<std::shared_ptr<Executable>> compile(Context& context,
                                                      const Recording& recording) override {
    return plan::compile(*this, context.threads, recording);
  }

  bool supports(const Launch& launch) const override { return true; }

  absl::Status run(Context& context, int index, const Launch& launch) override {
    switch (launch.primitive) {
      case Primitive::kCopy:
        return run_copy(context, launch);
      case Primitive::kFill:
        return run_fill(context, launch);
      case Primitive::kSequence:
        return run_sequence(context, launch);
      case Primitive::kRandom:
        return run_random(context, launch);
      case Primitive::kElementwise:
        return run_elementwise(context, launch);
      case Primitive::kReduce:
        return run_reduce(context, launch);
      case Primitive::kScan:
        return run_scan(context, launch);
      case Primitive::kSort:
        return run_sort(context, launch);
      case Primitive::kSearch:
        return run_search(context, launch);
      case Primitive::kNormalize:
        return run_normalize(context, launch);
      case Primitive::kSoftmax:
        return run_softmax(context, launch);
      case Primitive::kGather:
        return run_gather(context, launch);
      case Primitive::kScatter:
        return run_scatter(context, launch);
      case Primitive::kCompact:
        return run_compact(context, launch);
      case Primitive::kMatmul:
        return run_matmul(context, launch);
      case Primitive::kConvolution:
        return run_convolution(context, launch);
      case Primitive::kAttention:
        return run_attention(context, launch);
      case Primitive::kRecurrent:
        return run_recurrent(context, launch);
      case Primitive::kQuantizedMatmul:
        return run_quantized_matmul(context, launch);
      case Primitive::kQuantizedConvolution:
        return run_quantized_convolution(context, launch);
      case Primitive::kPool:
        return run_pool(context, launch);
      case Primitive::kResample:
        return run_resample(context, launch);
      case Primitive::kGridSample:
        return run_grid_sample(context, launch);
      case Primitive::kFft:
        return run_fft(context, launch);
      case Primitive::kHostRoutine:
        return launch.as<prim::HostRoutine>()->function(context, launch);
    }
    return internal_error("unknown primitive");
  }
};

}  // namespace

Backend& backend() {
  static auto* const instance = new CpuBackend;
  return *instance;
}

}  // namespace sconce::cpu
