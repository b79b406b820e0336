#include "sconce/devices/cpu/cpu_backend.h"

#include "sconce/devices/cpu/isa.h"
#include "sconce/devices/cpu/kernel_set.h"
#include "sconce/devices/prim/host_routine.h"
#include "sconce/devices/status.h"
#include "sconce/devices/support/cores.h"
#include "sconce/devices/support/interruption.h"

namespace sconce::cpu {
namespace {

class CpuBackend final : public Backend {
 public:
  std::string description(int index) const override {
    return concat(default_thread_count(), " cores, ", active_isa(), " kernels");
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
    SCONCE_RETURN_IF_ERROR(check_processor());
    if (kernels_.compile == nullptr) return nullptr;
    return kernels_.compile(*this, context, recording);
  }

  bool supports(const Launch& launch) const override { return true; }

  absl::Status run(Context& context, int index, const Launch& launch) override {
    SCONCE_RETURN_IF_ERROR(run_kernel(context, launch));
    const Interruption* interruption = Interruption::current();
    return interruption == nullptr ? absl::OkStatus() : interruption->status();
  }

 private:
  absl::Status run_kernel(Context& context, const Launch& launch) {
    SCONCE_RETURN_IF_ERROR(check_processor());
    if (const auto* routine = launch.as<prim::HostRoutine>()) {
      return routine->function(context, launch);
    }
    if (has_parked_weight(launch)) [[unlikely]] {
      if (auto status = kernels_.run_packed(*this, context, launch)) return *std::move(status);
    }
    const Kernel kernel = kernels_.for_primitive(launch.primitive);
    if (kernel != nullptr) return kernel(context, launch);
    return unimplemented("this build has no kernel for ", launch.primitive,
                         ". Add the model to the archives of its sconce_embedded_binary");
  }

  static bool has_parked_weight(const Launch& launch) {
    if (launch.primitive != Primitive::kMatmul && launch.primitive != Primitive::kConvolution)
      return false;
    return launch.inputs[1].storage()->source().is_parked();
  }

  absl::Status check_processor() const {
    if (suits_processor_) return absl::OkStatus();
    return failed_precondition("this build has only ", active_isa(),
                               " kernels, which this CPU cannot run. Build it with another isa");
  }

  const KernelSet kernels_ = linked_kernels();
  const bool suits_processor_ = is_available(active_isa());
};

}  // namespace

Backend& backend() {
  static auto* const instance = new CpuBackend;
  return *instance;
}

}  // namespace sconce::cpu
