#include "sconce/verify/verify.h"

#include <algorithm>
#include <chrono>

#include "sconce/devices/status.h"
#include "sconce/devices/support/guest.h"
#include "sconce/runtime/saving/checkpoint.h"
#include "sconce/verify/divergence.h"
#include "sconce/verify/replay.h"

namespace sconce::verify {
namespace {

using internal::Call;
using internal::Case;
using internal::Replay;

// A call is recorded as a plan the second time, and the plan runs the third.
constexpr int kCallsUntilPlanned = 3;

// One replay of a case, and how far it came.
class Trial {
 public:
  Trial(const Case& recorded, const Options& options) : case_(recorded), options_(options) {}

  // A reload comes before the first call and the middle one, so that state has to survive it too.
  absl::Status run(Device device, bool reloads) {
    SCONCE_ASSIGN_OR_RETURN(Replay replay, Replay::start(case_, device, options_));
    for (size_t i = 0; i < case_.calls.size(); ++i) {
      const Call& call = case_.calls[i];
      if (reloads && (i == 0 || i == case_.calls.size() / 2)) {
        const absl::Status status = replay.reload();
        if (!status.ok()) return annotate(status, concat("the reload before call ", i + 1, ": "));
      }
      const bool repeats = options_.load.plans && !device.is_meta() &&
                           !replay.module().changes_state(call.method).value_or(true);
      for (int turn = 0; turn < (repeats ? kCallsUntilPlanned : 1); ++turn) {
        const absl::Status status = check(replay, i);
        if (status.ok()) continue;
        return annotate(status, concat("call ", i + 1, " (", call.method, ")",
                                       turn > 0 ? ", repeated so that it runs as a plan: " : ": "));
      }
    }
    return absl::OkStatus();
  }

  // The call that ran and gave a wrong answer, if that is how it ended.
  std::optional<size_t> wrong_call() const { return wrong_call_; }

 private:
  absl::Status check(const Replay& replay, size_t index) {
    const Call& call = case_.calls[index];
    SCONCE_ASSIGN_OR_RETURN(const absl::StatusOr<Value> got, replay.make(call));
    if (!call.raises.empty()) {
      SCONCE_REQUIRE(!got.ok(), "it returned, but should raise '", call.raises, "'");
      // The trace quotes source lines, which hold the words whether or not they were raised.
      const std::string_view message = to_std(got.status().message());
      if (message.substr(0, message.find("\n  in ")).find(call.raises) != message.npos) {
        return absl::OkStatus();
      }
      return annotate(got.status(), concat("it should raise '", call.raises, "', but: "));
    }
    SCONCE_RETURN_IF_ERROR(got.status());
    SCONCE_ASSIGN_OR_RETURN(const Value want, load(call.answer, Device::cpu()));
    const absl::Status status = compare_values(*got, want, replay.comparison(call));
    if (!status.ok()) wrong_call_ = index;
    return status;
  }

  const Case& case_;
  const Options& options_;
  std::optional<size_t> wrong_call_;
};

// Fills in `result`, and returns the call to trace, if there is one.
std::optional<size_t> try_column(const absl::StatusOr<Case>& recorded, const Options& options,
                                 Result& result) {
  if (!recorded.ok() || (result.is_reloaded && !recorded->reloads)) {
    result.outcome = recorded.ok() ? Outcome::kSkipped : Outcome::kFailed;
    result.message = recorded.ok() ? "its manifest has `reload: false`"
                                   : std::string(recorded.status().message());
    return std::nullopt;
  }
  const auto start = std::chrono::steady_clock::now();
  Trial trial(*recorded, options);
  const absl::Status status = trial.run(result.device, result.is_reloaded);
  result.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  result.message = std::string(status.message());
  const bool needs_values = result.device.is_meta() && absl::IsFailedPrecondition(status);
  if (!status.ok()) result.outcome = needs_values ? Outcome::kSkipped : Outcome::kFailed;
  return result.is_reloaded ? std::nullopt : trial.wrong_call();
}

Device reference_among(const std::vector<Result>& results) {
  const auto passed = std::find_if(results.begin(), results.end(), [](const Result& result) {
    return result.outcome == Outcome::kPassed && !result.is_reloaded && !result.device.is_meta();
  });
  return passed == results.end() ? Device::cpu() : passed->device;
}

void trace(const Case& recorded, size_t last_call, Device reference, const Options& options,
           Result& result) {
  const absl::StatusOr<std::optional<Divergence>> found =
      internal::find_divergence(recorded, last_call, reference, result.device, options);
  if (!found.ok()) {
    result.message +=
        concat("\nIt cannot be traced against ", reference, ": ", found.status().message());
  } else if (!found->has_value()) {
    result.message +=
        concat("\nWhen interpreted, it agrees with ", reference, " at every operator");
  } else {
    result.divergence = *found;
  }
}

std::vector<Result> try_case(std::string_view path, absl::Span<const Device> devices,
                             const Options& options) {
  const absl::StatusOr<Case> recorded = internal::read_case(path);
  std::vector<Result> results;
  for (const Device device : devices) {
    results.push_back({device});
    if (options.reload) results.push_back({device, true});
  }
  std::vector<std::optional<size_t>> wrong_calls;
  wrong_calls.reserve(results.size());
  for (Result& result : results) wrong_calls.push_back(try_column(recorded, options, result));
  const Device reference = reference_among(results);
  for (size_t i = 0; i < results.size(); ++i) {
    if (wrong_calls[i] && results[i].device != reference) {
      trace(*recorded, *wrong_calls[i], reference, options, results[i]);
    }
  }
  return results;
}

}  // namespace

std::vector<Result> verify_case(std::string_view path, absl::Span<const Device> devices,
                                const Options& options) {
  return as_guest([&] { return try_case(path, devices, options); });
}

std::string_view to_string(Outcome outcome) {
  constexpr std::string_view kNames[] = {"passed", "failed", "skipped"};
  return kNames[static_cast<size_t>(outcome)];
}

std::string column_name(const Result& result) {
  return concat(result.device, result.is_reloaded ? " reloaded" : "");
}

std::string explain(const Result& result) {
  if (!result.divergence) return result.message;
  const Divergence& at = *result.divergence;
  return concat(result.message, "\nIt parts from ", at.reference, " in call ", at.call, " at ",
                at.operator_name, " in ", at.module.empty() ? "the top module" : "module ",
                at.module, " (", at.location, "): ", at.difference);
}

}  // namespace sconce::verify
