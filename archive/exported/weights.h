// The tensors of a program, in each layout that PyTorch has written.
#ifndef SCONCE_ARCHIVE_EXPORTED_WEIGHTS_H_
#define SCONCE_ARCHIVE_EXPORTED_WEIGHTS_H_

#include <map>
#include <string>
#include <string_view>

#include "sconce/archive/limits.h"
#include "sconce/archive/zip/zip_reader.h"
#include "sconce/ir/value.h"

namespace sconce::archive::exported {

using Weights = std::map<std::string, Tensor, std::less<>>;  // By dotted name.

// The parameters, buffers and constants of the program `model`, which is "" in a file of
// PyTorch 2.7 or older.
absl::StatusOr<Weights> read_weights(ZipReader& zip, std::string_view model, const Limits& limits);

absl::StatusOr<Value> read_json_record(ZipReader& zip, std::string_view name, const Limits& limits);

}  // namespace sconce::archive::exported

#endif  // SCONCE_ARCHIVE_EXPORTED_WEIGHTS_H_
