#include "sconce/archive/exported/reader.h"
#include "sconce/archive/flatbuffer/reader.h"
#include "sconce/archive/readers.h"
#include "sconce/archive/source_maps.h"

namespace sconce::archive {

Readers all_readers() { return {read_exported, read_flatbuffer, attach_source_maps}; }

}  // namespace sconce::archive
