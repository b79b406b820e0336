// Sconce's side of with_pytorch.py.
//
//   exchange_sconce archive IN OUT       Copies each entry of a libtorch archive.
//   exchange_sconce zip|legacy IN OUT    Loads a checkpoint and saves it in that format.
//   exchange_sconce module IN OUT        Loads a model onto the CPU and saves it.
#include <cstdio>

#include "sconce/devices/status.h"
#include "sconce/runtime/jit_load.h"
#include "sconce/runtime/saving/archives.h"
#include "sconce/runtime/saving/checkpoint.h"

namespace sconce {
namespace {

absl::StatusOr<OutputArchive> copy_of(const InputArchive& input) {
  OutputArchive output;
  for (const std::string& key : input.keys()) {
    InputArchive nested;
    Tensor tensor;
    Value value;
    if (input.read(key, nested).ok()) {
      SCONCE_ASSIGN_OR_RETURN(const OutputArchive copy, copy_of(nested));
      output.write(key, copy);
    } else if (input.read(key, tensor).ok()) {
      output.write(key, tensor);
    } else {
      SCONCE_RETURN_IF_ERROR(input.read(key, value));
      output.write(key, value);
    }
  }
  return output;
}

absl::Status copy_file(std::string_view kind, std::string_view from, std::string_view to) {
  if (kind == "archive") {
    InputArchive input;
    SCONCE_RETURN_IF_ERROR(input.load_from(from));
    SCONCE_ASSIGN_OR_RETURN(const OutputArchive output, copy_of(input));
    return output.save_to(to);
  }
  if (kind == "module") {
    SCONCE_ASSIGN_OR_RETURN(const Module module, jit_load(from, Device::cpu()));
    return module.save(to);
  }
  SCONCE_ASSIGN_OR_RETURN(const Value value, load(from));
  return save(value, to, kind == "zip" ? CheckpointFormat::kZip : CheckpointFormat::kLegacy);
}

}  // namespace
}  // namespace sconce

int main(int argc, char** argv) {
  const absl::Status status =
      argc == 4
          ? sconce::copy_file(argv[1], argv[2], argv[3])
          : sconce::invalid_argument("usage: exchange_sconce archive|zip|legacy|module IN OUT");
  if (!status.ok()) std::fprintf(stderr, "%s\n", status.ToString().c_str());
  return status.ok() ? 0 : 1;
}
