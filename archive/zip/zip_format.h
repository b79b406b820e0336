// The fixed numbers of the zip format.
#ifndef SCONCE_ARCHIVE_ZIP_ZIP_FORMAT_H_
#define SCONCE_ARCHIVE_ZIP_ZIP_FORMAT_H_

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace sconce::archive::zip {

inline constexpr std::string_view kLocalSignature = "PK\3\4";
inline constexpr std::string_view kEntrySignature = "PK\1\2";
inline constexpr std::string_view kEndSignature = "PK\5\6";
inline constexpr std::string_view kEnd64Signature = "PK\6\6";
inline constexpr std::string_view kLocatorSignature = "PK\6\7";

// Without the names, extra fields and comments that follow.
inline constexpr size_t kLocalBytes = 30;
inline constexpr size_t kEntryBytes = 46;
inline constexpr size_t kEndBytes = 22;
inline constexpr size_t kEnd64Bytes = 56;
inline constexpr size_t kLocatorBytes = 20;

inline constexpr uint16_t kStored = 0;
inline constexpr uint16_t kDeflated = 8;

// A 32-bit field with this value has its real one in the extra field kZip64Field.
inline constexpr uint64_t kSeeZip64 = 0xffffffff;
inline constexpr uint16_t kZip64Field = 1;

}  // namespace sconce::archive::zip

#endif  // SCONCE_ARCHIVE_ZIP_ZIP_FORMAT_H_
