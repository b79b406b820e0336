#include "sconce/verify/replay.h"

#include <sstream>

#include "sconce/devices/status.h"
#include "sconce/runtime/interpreter/method_call.h"
#include "sconce/runtime/jit_load.h"
#include "sconce/runtime/load/place.h"
#include "sconce/runtime/saving/checkpoint.h"

namespace sconce::verify::internal {

absl::StatusOr<Replay> Replay::start(const Case& recorded, Device device, const Options& options) {
  Options own = options;
  own.load.devices = {.device = device};
  SCONCE_ASSIGN_OR_RETURN(Module module, jit_load(recorded.model, own.load));
  if (!recorded.weights.empty() && !device.is_meta()) {
    SCONCE_RETURN_IF_ERROR(module.bind_weights(recorded.weights));
  }
  module.seed(0);
  return Replay(std::move(module), std::move(own));
}

absl::Status Replay::reload() {
  std::stringstream saved;
  SCONCE_RETURN_IF_ERROR(module_.save(saved));
  SCONCE_ASSIGN_OR_RETURN(module_, jit_load(saved, options_.load));
  module_.seed(0);
  return absl::OkStatus();
}

absl::StatusOr<absl::StatusOr<Value>> Replay::make(const Call& call,
                                                   sconce::internal::Profiler* profiler) const {
  std::vector<Value> given;
  if (!call.inputs.empty()) {
    SCONCE_ASSIGN_OR_RETURN(const Value inputs, load(call.inputs, Device::cpu()));
    given = inputs.is_tuple() ? std::vector(inputs.items().begin(), inputs.items().end())
                              : std::vector{inputs};
  }
  const auto positional = std::ssize(given);
  KeywordArguments keywords;
  if (!call.keywords.empty()) {
    SCONCE_ASSIGN_OR_RETURN(const Value named, load(call.keywords, Device::cpu()));
    SCONCE_REQUIRE(named.is_dict(), call.keywords, " must hold a dict of arguments by name");
    for (const auto& [name, value] : named.entries()) {
      keywords.emplace_back(to_string(name), Value());
      given.push_back(value);
    }
  }
  SCONCE_ASSIGN_OR_RETURN(std::vector<Value> arguments,
                          place_arguments(Value::tuple(std::move(given)), module_.device()));
  for (size_t i = 0; i < keywords.size(); ++i) keywords[i].second = arguments[positional + i];
  arguments.resize(positional);
  return absl::StatusOr<absl::StatusOr<Value>>(
      absl::in_place, sconce::internal::run_method(module_.program(), module_.object(), call.method,
                                                   std::move(arguments), keywords, profiler));
}

Comparison Replay::comparison(const Call& call) const {
  return {.tolerance = options_.tolerance ? options_.tolerance : call.tolerance,
          .allows_meta = module_.device().is_meta(),
          .devices = false};
}

}  // namespace sconce::verify::internal
