// The primitives of one call, and what a backend makes of them to repeat it quickly. Internal.
#ifndef SCONCE_DEVICES_PLAN_RECORDING_H_
#define SCONCE_DEVICES_PLAN_RECORDING_H_

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

#include "sconce/devices/context.h"

namespace sconce {

struct Recording {
  // A constant, an external, or else a temporary, whose bytes nothing outside can see.
  struct Buffer {
    size_t bytes = 0;
    Ref<Storage> constant;  // Never written, and unchanged for as long as the recording is used.
    int external = -1;      // Its place among the addresses that each run is given.

    bool is_temporary() const { return !constant && external < 0; }
  };

  struct View {
    int buffer = -1;  // -1 for an undefined tensor.
    DType dtype = DType::kFloat32;
    Shape sizes;
    Shape strides;
    int64_t offset = 0;
    Ref<const RefCounted> encoding;

    bool defined() const { return buffer >= 0; }
    bool operator==(const View& other) const = default;
  };

  // A Launch, with views in place of its tensors.
  struct Step {
    Primitive primitive = Primitive::kCopy;
    std::vector<std::byte> parameters;
    std::vector<View> inputs;
    std::vector<View> outputs;
    bool reads_outputs = false;
    int origin = 0;  // The recorder's number for where it came from.

    template <typename P>
    const P* as() const {
      return primitive == P::kPrimitive ? reinterpret_cast<const P*>(parameters.data()) : nullptr;
    }
    template <typename P>
    void set(const P& value) {
      primitive = P::kPrimitive;
      parameters.resize(sizeof value);
      std::memcpy(parameters.data(), &value, sizeof value);
    }
  };

  Device device;  // Of every buffer.
  std::vector<Buffer> buffers;
  std::vector<Step> steps;
};

// Gives what a recording's steps would, up to rounding. One thread may use it at a time.
class Executable {
 public:
  struct StepInfo {
    int origin;
    std::string_view kernel;
    double flops;
  };

  // Is told of each step, around it.
  class Listener {
   public:
    virtual ~Listener() = default;
    virtual void begin_step(const StepInfo& step) = 0;
    virtual void end_step() = 0;
  };

  virtual ~Executable() = default;

  virtual size_t arena_bytes() const = 0;

  // `arena` is aligned to 64 bytes and holds nothing between runs. An external that is written
  // overlaps no other. On failure `failed_origin` is that of the step.
  virtual absl::Status run(Context& context, absl::Span<void* const> externals, void* arena,
                           Listener* listener, int& failed_origin) = 0;
};

}  // namespace sconce

#endif  // SCONCE_DEVICES_PLAN_RECORDING_H_
