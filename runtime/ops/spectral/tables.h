#ifndef SCONCE_RUNTIME_OPS_SPECTRAL_TABLES_H_
#define SCONCE_RUNTIME_OPS_SPECTRAL_TABLES_H_

#include "sconce/runtime/ops/op.h"

namespace sconce::ops {

OpDefs fourier_ops();
OpDefs short_time_ops();
OpDefs filter_ops();

}  // namespace sconce::ops

#endif  // SCONCE_RUNTIME_OPS_SPECTRAL_TABLES_H_
