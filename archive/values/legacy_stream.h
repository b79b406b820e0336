// What torch.save wrote before PyTorch 1.6: five pickles, and then the bytes of each storage.
#ifndef SCONCE_ARCHIVE_VALUES_LEGACY_STREAM_H_
#define SCONCE_ARCHIVE_VALUES_LEGACY_STREAM_H_

#include <memory>

#include "absl/status/statusor.h"
#include "sconce/archive/byte_source.h"
#include "sconce/archive/limits.h"
#include "sconce/archive/values/decoder.h"
#include "sconce/ir/value.h"

namespace sconce::archive {

absl::StatusOr<Value> read_legacy_stream(const std::shared_ptr<const ByteSource>& source,
                                         const Limits& limits, Transcript* transcript);

}  // namespace sconce::archive

#endif  // SCONCE_ARCHIVE_VALUES_LEGACY_STREAM_H_
