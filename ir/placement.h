// Where a program's tensors should go, and what moving them changed.
#ifndef SCONCE_IR_PLACEMENT_H_
#define SCONCE_IR_PLACEMENT_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "sconce/devices/device.h"

namespace sconce {

// One place where a program names a device.
struct Placement {
  enum class Kind : uint8_t {
    kParameter,
    kBuffer,
    kTensorAttribute,  // In a container or an object too.
    kTensorConstant,
    kDeviceValue,  // A Device in an attribute, a constant or a default argument.
    kLiteral,      // torch.device("cuda:0") in code.
    kMove,         // .cuda() or .cpu().
    kFactory,      // The implied cpu of a call such as torch.zeros that names no device.
    kComputed,     // A device made from a string while the program runs.
  };

  Kind kind;
  std::string where;  // An attribute's path, or a method and its source line.
  Device device;
};

// "parameter", "device literal" and so on.
std::string to_string(Placement::Kind kind);

// Each placement is decided once: by `choose` if that answers, else by the first rule of `map` that
// matches, else by `device`. With none of them it stays as it was saved.
struct DeviceRequest {
  std::optional<Device> device;

  // Pairs of source and target. A source without an index matches every index.
  std::vector<std::pair<Device, Device>> map;

  // Also called while the program runs, from any thread, for each kComputed placement.
  std::function<std::optional<Device>(const Placement&)> choose;

  // False moves tensors only and leaves devices in code and attributes alone, as PyTorch does.
  bool rewrites_code = true;
};

struct RemapReport {
  struct Rewrite {
    Placement from;
    Device to;
  };
  std::vector<Rewrite> rewrites;

  // Code that asks where a tensor is, as with is_cuda, and so may now take another branch.
  std::vector<std::string> device_tests;
};

}  // namespace sconce

#endif  // SCONCE_IR_PLACEMENT_H_
