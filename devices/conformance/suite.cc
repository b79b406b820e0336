#include "sconce/devices/conformance/suite.h"

#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "sconce/devices/conformance/cases.h"
#include "sconce/devices/conformance/device_checks.h"
#include "sconce/devices/conformance/replay.h"
#include "sconce/devices/prim/opcode.h"
#include "sconce/devices/registry.h"
#include "sconce/devices/status.h"

namespace sconce {
namespace conformance {
namespace {

using Outcome = CheckResult::Outcome;

// Repeats on a device each launch that it sees on the CPU.
class Replayer final : public Observer {
 public:
  Replayer(Device device, Primitive subject) : device_(device), subject_(subject) {}

  void on_launch(const Launch& launch, bool) override {
    const absl::StatusOr<bool> staged = replay_on(device_, launch);
    if (!staged.ok()) {
      status_.Update(
          launch.primitive == subject_
              ? staged.status()
              : annotate(staged.status(), concat("its ", launch.primitive, " failed: ")));
    } else if (launch.primitive == subject_) {
      has_seen_subject_ = true;
      is_staged_ |= *staged;
    }
  }

  absl::StatusOr<bool> was_staged() const {
    SCONCE_RETURN_IF_ERROR(status_);
    SCONCE_REQUIRE(has_seen_subject_, "the check launched no ", subject_);
    return is_staged_;
  }

 private:
  const Device device_;
  const Primitive subject_;
  absl::Status status_;
  bool has_seen_subject_ = false;
  bool is_staged_ = false;
};

absl::Status compare_with_known(const Tensor& got, std::string_view answer) {
  std::vector<double> elements;
  for (const absl::string_view word : absl::StrSplit(to_absl(answer), ' ')) {
    SCONCE_REQUIRE(absl::SimpleAtod(word, &elements.emplace_back()), word, " is not a number");
  }
  SCONCE_ASSIGN_OR_RETURN(const Tensor want, Tensor::from_vector(elements, got.sizes()));
  return compare_elements(got, want);
}

// One variant of a case in one dtype and arrangement.
struct Check {
  Result run(Device device, Arrangement as, Observer* observer = nullptr) const {
    Trial trial(device, dtype, as);
    trial.variant = variant;
    trial.context.observer = observer;
    return source.run(trial);
  }

  absl::StatusOr<bool> on_meta() const {
    SCONCE_ASSIGN_OR_RETURN(const Tensor want, run(Device::cpu(), arrangement));
    SCONCE_ASSIGN_OR_RETURN(const Tensor got, run(Device::meta(), arrangement));
    SCONCE_REQUIRE(got.is_meta() && got.dtype() == want.dtype() && got.sizes() == want.sizes() &&
                       got.strides() == want.strides(),
                   "the result is ", got, " with strides ", got.strides(), ", but the CPU's is ",
                   want, " with strides ", want.strides());
    return false;
  }

  // Returns whether the primitive was staged.
  absl::StatusOr<bool> on(Device device) const {
    if (device.is_meta()) return on_meta();
    Replayer replayer(device, source.primitive);
    SCONCE_ASSIGN_OR_RETURN(const Tensor got, run(Device::cpu(), arrangement, &replayer));
    if (!source.known_answer.empty()) {
      SCONCE_RETURN_IF_ERROR(compare_with_known(got, source.known_answer));
    } else if (device.is_cpu() && arrangement != Arrangement::kContiguous) {
      SCONCE_ASSIGN_OR_RETURN(const Tensor want, run(device, Arrangement::kContiguous));
      SCONCE_RETURN_IF_ERROR(compare_elements(got, want));
    }
    return replayer.was_staged();
  }

  const Case& source;
  int variant;
  DType dtype;
  Arrangement arrangement;
};

class Suite {
 public:
  explicit Suite(Device device) : device_(device) {}

  std::vector<CheckResult> run() && {
    if (!device_.is_meta()) check_device();
    for (const Case& source : array_cases()) check_case(source);
    check_steps();
    for (const Case& source : layer_cases()) check_case(source);
    return std::move(results_);
  }

 private:
  void record(std::string name, const absl::StatusOr<bool>& was_staged) {
    const Outcome outcome = !was_staged.ok() ? Outcome::kFailed
                            : *was_staged    ? Outcome::kPassedStaged
                                             : Outcome::kPassed;
    results_.push_back({std::move(name), outcome, std::string(was_staged.status().message())});
  }

  void record(std::string_view variant, const Check& check) {
    record(
        concat(check.source.primitive, ": ", variant, ", ", check.dtype, ", ", check.arrangement),
        check.on(device_));
  }

  void check_device() {
    for (const DeviceCheck& check : device_checks()) {
      Context context;
      const absl::Status status = check.run(context, device_);
      record(std::string(check.name),
             status.ok() ? absl::StatusOr<bool>(context.host_fallbacks > 0) : status);
    }
  }

  void check_case(const Case& source) {
    int variant = 0;
    for (const absl::string_view name : absl::StrSplit(to_absl(source.variants), '|')) {
      for (const DType dtype : source.dtypes) {
        record(to_std(name), {source, variant, dtype, Arrangement::kContiguous});
        record(to_std(name), {source, variant, dtype, Arrangement::kStrided});
      }
      record(to_std(name), {source, variant, source.dtypes[0], Arrangement::kPermuted});
      ++variant;
    }
  }

  void check_steps() {
    using Traits = prim::OpcodeTraits;
    const Case source = {Primitive::kElementwise, {}, kRealNumbers, apply_one_step};
    for (int variant = 0; variant <= static_cast<int>(prim::Opcode::kPolynomial); ++variant) {
      const Traits& traits = prim::traits_of(static_cast<prim::Opcode>(variant));
      const auto check = [&](DType dtype) {
        record(traits.name, {source, variant, dtype, Arrangement::kContiguous});
      };
      for (const DType dtype : source.dtypes) {
        if (!traits.has(is_floating(dtype) ? Traits::kNeedsIntegers : Traits::kMakesFloating)) {
          check(dtype);
        }
      }
      if (traits.has(Traits::kTakesComplex)) check(DType::kComplex64);
    }
  }

  const Device device_;
  std::vector<CheckResult> results_;
};

}  // namespace
}  // namespace conformance

std::string_view to_string(CheckResult::Outcome outcome) {
  constexpr std::string_view kNames[] = {"passed", "passed through the CPU", "failed"};
  return kNames[static_cast<size_t>(outcome)];
}

std::vector<CheckResult> check_backend(Device device) {
  const absl::StatusOr<Device> present = resolve_device(device);
  if (present.ok()) return conformance::Suite(*present).run();
  return {
      {"device: present", CheckResult::Outcome::kFailed, std::string(present.status().message())}};
}

}  // namespace sconce
