// Works out which parts of the runtime some archives need.
#ifndef SCONCE_TOOLS_EMBED_SELECTION_H_
#define SCONCE_TOOLS_EMBED_SELECTION_H_

#include <set>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "sconce/runtime/ops/op.h"

namespace sconce::embed {

struct Table {
  std::string_view function;  // In sconce::ops.
  ops::OpDefs definitions;
  std::vector<Primitive> primitives;
};

const std::vector<Table>& all_tables();

struct Selection {
  absl::Status add_archive(std::string_view path);

  // Every overload, for the application's own calls. Returns NotFound for an unknown name.
  absl::Status add_operator(std::string_view name);

  // Adds what the choices so far imply.
  void complete();

  std::set<const Table*> tables;  // In the order of all_tables().
  std::set<Primitive> primitives = {Primitive::kCopy, Primitive::kFill, Primitive::kElementwise};
  bool has_sparse = false;
  bool has_quantized = false;
  bool has_halves = false;
  bool has_doubles = false;
  bool has_gradients = false;
  bool has_plans = true;
  bool has_scripted = false;
  bool has_model_json = false;
  bool has_exported = false;
  bool has_flatbuffer = false;
};

}  // namespace sconce::embed

#endif  // SCONCE_TOOLS_EMBED_SELECTION_H_
