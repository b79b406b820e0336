// Saves what only the library can, beside the exported.pt of save_files.py.
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <utility>
#include <vector>

#include "sconce/runtime/jit_load.h"
#include "sconce/runtime/saving/archives.h"
#include "sconce/runtime/saving/checkpoint.h"

namespace sconce {
namespace {

void check(const absl::Status& status) {
  if (status.ok()) return;
  std::cerr << status << '\n';
  std::exit(1);
}

template <typename T>
T get(absl::StatusOr<T> result) {
  check(result.status());
  return *std::move(result);
}

void save_model() {
  Module module = get(jit_load("exported.pt"));
  check(module.set_attribute("count", 5));
  check(module.save("model.pt", {{"labels.txt", "cat dog"}}));
  check(save(get(load("exported_weights.pt")), "weights.pt"));
}

void save_checkpoints() {
  const Tensor matrix = get(Tensor::from_vector<float>({1, 2, 3, 4, 5, 6}, {2, 3}));
  std::vector<Value> dtypes;
  for (const DType dtype : {DType::kUInt8, DType::kInt64, DType::kFloat16, DType::kFloat64,
                            DType::kComplex64, DType::kBool, DType::kBFloat16}) {
    dtypes.emplace_back(get(Tensor::full({1}, 1, dtype)));
  }
  const Value checkpoint = Value::dict({
      {"matrix", matrix},
      {"view", get(Tensor::view_of(matrix.storage(), DType::kFloat32, {3, 2}, {1, 3}, 0))},
      {"dtypes", Value::list(dtypes)},
      {"scalars", Value::tuple({Value(), true, -7, int64_t{1} << 40, 0.5, "café", Device::meta()})},
      {"nested", Value::dict({{1, Value::list({})}})},
  });
  check(save(checkpoint, "checkpoint.pt"));
  check(save(checkpoint, "checkpoint_legacy.pt", CheckpointFormat::kLegacy));
  check(save(Value::list({Value::tuple({get(Tensor::full({1, 2}, 1))})}), "calls.pt"));
}

void save_archive() {
  OutputArchive norm;
  norm.write("weight", get(Tensor::full({2}, 3)));
  norm.write("mean", get(Tensor::full({2}, 0.25)), /*is_buffer=*/true);
  OutputArchive archive;
  archive.write("norm", norm);
  archive.write("steps", Value::list({1, 2}));
  check(archive.save_to("output_archive.pt"));
}

}  // namespace
}  // namespace sconce

int main() {
  sconce::save_model();
  sconce::save_checkpoints();
  sconce::save_archive();
}
