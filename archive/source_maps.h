// The .debug_pkl records, which lead from an archive's code to its author's Python.
#ifndef SCONCE_ARCHIVE_SOURCE_MAPS_H_
#define SCONCE_ARCHIVE_SOURCE_MAPS_H_

#include "sconce/archive/limits.h"
#include "sconce/archive/zip/zip_reader.h"
#include "sconce/ir/graph.h"

namespace sconce::archive {

// Sets code.origin_of. The records stay compressed until an error asks for a line, and one that is
// damaged or too large is as good as absent.
void attach_source_maps(const ZipReader& zip, const Limits& limits, ir::Code& code);

}  // namespace sconce::archive

#endif  // SCONCE_ARCHIVE_SOURCE_MAPS_H_
