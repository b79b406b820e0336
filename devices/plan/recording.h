// The launches of a call or of a stretch of one, and what a backend makes of them. Internal.
#ifndef SCONCE_DEVICES_PLAN_RECORDING_H_
#define SCONCE_DEVICES_PLAN_RECORDING_H_

#include <climits>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

#include "sconce/devices/context.h"

namespace sconce {

// How far a step's result may stray from that of its own kernel. See lineage.h.
enum class Exactness : uint8_t {
  kWithinRounding,
  kKeepsExactSums,  // What would come out as zero, whole or equal to its neighbour still does.
  kAsLaunched,      // Besides that, no arithmetic after it is reordered or approximated.
};

struct Recording {
  // A constant, an external, or else a temporary, whose bytes nothing outside can see.
  struct Buffer {
    size_t bytes = 0;
    Ref<Storage> constant;  // Never written, and unchanged for as long as the recording is used.
    int external = -1;      // Its place among the addresses that each run is given.
    // An external is seen after a failure from this step on, so later writes must all happen.
    int visible_from = INT_MAX;

    bool is_temporary() const { return !constant && external < 0; }
  };

  struct View {
    static View of(const Tensor& tensor, int buffer);
    absl::StatusOr<Tensor> in(Ref<Storage> storage, size_t first_byte = 0) const;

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
    static Step of(const Launch& launch);  // Without its views.
    Launch launch(Tensors input_tensors, Tensors output_tensors) const;

    Primitive primitive = Primitive::kCopy;
    std::vector<std::byte> parameters;
    std::vector<View> inputs;
    std::vector<View> outputs;
    bool reads_outputs = false;
    Exactness exactness = Exactness::kWithinRounding;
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
  bool allows_winograd = true;
  bool has_checked_indices = false;  // Those of its gathers and scatters are all in range.
  bool allows_bands = true;          // Their threads may allocate when they first help.
  bool has_fixed_numbers = true;     // Unless so, its numbers are kept out of packed weights.
};

// Whether some values make it fail, as an index out of range does. The failure is part of its
// meaning.
bool can_fail(const Launch& launch);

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
  virtual double flops() const { return 0; }  // For profiles.

  // `arena` is aligned to 64 bytes and holds nothing between runs. An external that is written
  // overlaps no other. It stops at an interruption. On failure `failed_origin` is that of the step.
  virtual absl::Status run(Context& context, absl::Span<void* const> externals, void* arena,
                           Listener* listener, int& failed_origin) = 0;
};

}  // namespace sconce

#endif  // SCONCE_DEVICES_PLAN_RECORDING_H_
