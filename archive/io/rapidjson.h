// RapidJSON, in a namespace where it cannot meet an application's own copy.
#ifndef SCONCE_ARCHIVE_IO_RAPIDJSON_H_
#define SCONCE_ARCHIVE_IO_RAPIDJSON_H_

#define RAPIDJSON_NAMESPACE sconce_rapidjson

#include <rapidjson/encodedstream.h>
#include <rapidjson/error/en.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

namespace sconce {

namespace rapidjson = sconce_rapidjson;

// Reads UTF-8, UTF-16 or UTF-32, with or without a byte-order mark.
using AnyUnicodeStream = rapidjson::AutoUTFInputStream<unsigned, rapidjson::MemoryStream>;
using AnyUnicode = rapidjson::AutoUTF<unsigned>;

}  // namespace sconce

#endif  // SCONCE_ARCHIVE_IO_RAPIDJSON_H_
