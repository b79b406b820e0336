// Copies a checkpoint's pickle with other tensors and devices in it.
//
// A Value forgets what only Python tells apart: a Parameter from a tensor or a NumPy array, a dtype
// from an int, a set from a list, a state_dict's _metadata. A transcription keeps all of that.
#ifndef SCONCE_ARCHIVE_VALUES_TRANSCRIBER_H_
#define SCONCE_ARCHIVE_VALUES_TRANSCRIBER_H_

#include "absl/status/statusor.h"
#include "sconce/archive/values/decoder.h"
#include "sconce/archive/values/tensor_encoder.h"

namespace sconce::archive {

// Writes the transcript's leaves as they are now, and the rest of its pickle as it was read.
absl::StatusOr<EncodedValue> transcribe(const Transcript& transcript, Dialect dialect);

}  // namespace sconce::archive

#endif  // SCONCE_ARCHIVE_VALUES_TRANSCRIBER_H_
