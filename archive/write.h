// Writes files that PyTorch and NumPy read. Internal.
//
// A failure leaves whatever was at a path as it was: a file is written beside it and then renamed.
// A device or pipe is written to instead. Equal inputs give equal bytes. Storages may be deferred
// or on any device, and pass through host memory one at a time.
#ifndef SCONCE_ARCHIVE_WRITE_H_
#define SCONCE_ARCHIVE_WRITE_H_

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "sconce/archive/io/output_file.h"
#include "sconce/archive/values/encoder.h"
#include "sconce/ir/value.h"

namespace sconce::archive {

// Writes what torch.load(weights_only=True) reads. Tensors keep their devices, views and shared
// storages. Named tuples become tuples, and enum members their values. Returns InvalidArgument for
// a script object, a future, or a container that holds itself.
absl::Status write_checkpoint(const Value& value, const Destination& destination,
                              Dialect dialect = Dialect::kZipCheckpoint);

// The same for a value that has been encoded in that dialect.
absl::Status write_checkpoint(const EncodedValue& encoded, const Destination& destination,
                              Dialect dialect);

// The parts of a TorchScript archive.
struct ScriptArchive {
  Value root;
  std::map<std::string, std::string> sources;  // By path under code/.
  std::vector<Value> constants;
  std::map<std::string, std::string> extra_files;
  int version = 3;  // It must be the one that the sources were written for.
  GetState get_state;
};

absl::Status write_script_archive(const ScriptArchive& parts, const Destination& destination);

// Returns InvalidArgument unless `tensor` is strided, has data, and has a dtype that NumPy has.
absl::Status write_npy(const Tensor& tensor, const Destination& destination);

absl::Status write_text(std::string_view text, const Destination& destination);

}  // namespace sconce::archive

#endif  // SCONCE_ARCHIVE_WRITE_H_
