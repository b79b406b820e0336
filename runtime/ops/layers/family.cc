#include "sconce/runtime/ops/families.h"
#include "sconce/runtime/ops/layers/tables.h"

namespace sconce::ops {

std::vector<OpDefs> layers_family() {
  return {convolution_ops(),     prepacked_ops(), recurrent_ops(),
          packed_sequence_ops(), attention_ops(), transformer_ops()};
}

}  // namespace sconce::ops
