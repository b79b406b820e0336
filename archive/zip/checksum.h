#ifndef SCONCE_ARCHIVE_ZIP_CHECKSUM_H_
#define SCONCE_ARCHIVE_ZIP_CHECKSUM_H_

#include <cstddef>
#include <cstdint>

namespace sconce::archive {

// Continues zip's CRC-32, which starts at 0, over `bytes` more bytes.
uint32_t extend_crc(uint32_t crc, const void* data, size_t bytes);

}  // namespace sconce::archive

#endif  // SCONCE_ARCHIVE_ZIP_CHECKSUM_H_
