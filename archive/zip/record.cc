#include "sconce/archive/zip/record.h"

#include <libdeflate.h>
#include <zlib.h>

#include <algorithm>

#include "sconce/archive/bytes.h"
#include "sconce/archive/zip/zip_format.h"
#include "sconce/devices/status.h"

namespace sconce::archive {
namespace {

// Small enough that a chunk is still in the cache when its CRC is taken.
constexpr uint64_t kChunkBytes = uint64_t{1} << 18;

absl::Status damaged(const Record& record, std::string_view how) {
  return data_loss("the record ", printable(record.name), " is damaged: ", how,
                   ". Download or copy the file again");
}

absl::Status wrong_checksum(const Record& record) {
  return annotate(
      damaged(record, "its checksum does not match"), "",
      ". If it was edited in place, pass --no-checksums, or clear file_limits.checks_checksums");
}

absl::StatusOr<uint64_t> find_payload(const Record& record) {
  if (record.form == Record::Form::kBare) return record.offset;
  SCONCE_ASSIGN_OR_RETURN(const std::string bytes,
                          read_range(*record.source, record.offset, zip::kLocalBytes));
  const std::string_view header = bytes;
  if (!header.starts_with(zip::kLocalSignature)) return damaged(record, "its header is missing");
  const uint64_t name_bytes = load_number(header.substr(26, 2));
  const uint64_t extra_bytes = load_number(header.substr(28, 2));
  return record.offset + zip::kLocalBytes + name_bytes + extra_bytes;
}

// Both readers return the CRC of what they wrote.
absl::StatusOr<uint32_t> read_stored(const Record& record, uint64_t start, char* to) {
  uint32_t crc = 0;
  for (uint64_t done = 0; done < record.size; done += kChunkBytes) {
    const size_t bytes = std::min(kChunkBytes, record.size - done);
    SCONCE_RETURN_IF_ERROR(record.source->read(start + done, to + done, bytes));
    if (record.crc != 0) crc = libdeflate_crc32(crc, to + done, bytes);
  }
  return crc;
}

absl::StatusOr<uint32_t> read_deflated(const Record& record, uint64_t start, char* to) {
  z_stream stream = {};
  if (inflateInit2(&stream, -MAX_WBITS) != Z_OK) {
    return resource_exhausted("there is no memory to inflate ", printable(record.name));
  }
  const std::unique_ptr<z_stream, int (*)(z_stream*)> closer(&stream, inflateEnd);
  std::string input;
  uint64_t consumed = 0;
  uint64_t done = 0;
  uint32_t crc = 0;
  int state = Z_OK;
  while (state == Z_OK) {
    if (stream.avail_in == 0 && consumed < record.deflated_size) {
      const uint64_t bytes = std::min(kChunkBytes, record.deflated_size - consumed);
      SCONCE_ASSIGN_OR_RETURN(input, read_range(*record.source, start + consumed, bytes));
      stream.next_in = reinterpret_cast<Bytef*>(input.data());
      stream.avail_in = bytes;
      consumed += bytes;
    }
    const uint64_t room = std::min(kChunkBytes, record.size - done);
    stream.next_out = reinterpret_cast<Bytef*>(to + done);
    stream.avail_out = room;
    state = inflate(&stream, Z_NO_FLUSH);
    crc = libdeflate_crc32(crc, to + done, room - stream.avail_out);
    done += room - stream.avail_out;
  }
  if (state != Z_STREAM_END || done != record.size) {
    return damaged(record, "it does not inflate to its stated size");
  }
  return crc;
}

// A part of another source.
class Slice final : public ByteSource {
 public:
  Slice(Record record, uint64_t start) : record_(std::move(record)), start_(start) {}

  uint64_t size() const override { return record_.size; }
  absl::Status read(uint64_t offset, void* to, size_t bytes) const override {
    return record_.source->read(start_ + offset, to, bytes);
  }
  const void* lasting_bytes() const override {
    const auto* whole = static_cast<const char*>(record_.source->lasting_bytes());
    return whole == nullptr ? nullptr : whole + start_;
  }
  std::string name() const override { return printable(record_.name); }

 private:
  Record record_;
  uint64_t start_;
};

}  // namespace

absl::StatusOr<std::shared_ptr<const ByteSource>> open_stored_record(const Record& record) {
  SCONCE_ASSIGN_OR_RETURN(const uint64_t start, find_payload(record));
  SCONCE_RETURN_IF_ERROR(check_range(*record.source, start, record.size));
  return std::make_shared<Slice>(record, start);
}

absl::StatusOr<Record> detach_record(Record record) {
  SCONCE_ASSIGN_OR_RETURN(const uint64_t start, find_payload(record));
  SCONCE_RETURN_IF_ERROR(check_range(*record.source, start, record.bytes_in_file()));
  SCONCE_ASSIGN_OR_RETURN(
      std::string bytes,
      read_range(*record.source, record.offset, start - record.offset + record.bytes_in_file()));
  record.source = own_memory(std::move(bytes), record.name);
  record.offset = 0;
  return record;
}

absl::Status read_record(const Record& record, void* to) {
  if (record.size == 0) return absl::OkStatus();
  SCONCE_ASSIGN_OR_RETURN(const uint64_t start, find_payload(record));
  const bool is_deflated = record.form == Record::Form::kDeflated;
  if (!check_range(*record.source, start, record.bytes_in_file()).ok()) {
    return damaged(record, "it passes the end of the file");
  }
  const auto read = is_deflated ? read_deflated : read_stored;
  SCONCE_ASSIGN_OR_RETURN(const uint32_t crc, read(record, start, static_cast<char*>(to)));
  if (record.crc != 0 && crc != record.crc) return wrong_checksum(record);
  return absl::OkStatus();
}

absl::StatusOr<const void*> lend_record(const Record& record) {
  constexpr uintptr_t kAlignment = 16;  // That of the widest element.
  if (record.size == 0 || record.form == Record::Form::kDeflated) return nullptr;
  const auto* whole = static_cast<const char*>(record.source->lasting_bytes());
  if (whole == nullptr) return nullptr;
  SCONCE_ASSIGN_OR_RETURN(const uint64_t start, find_payload(record));
  if (!check_range(*record.source, start, record.size).ok()) {
    return damaged(record, "it passes the end of the file");
  }
  const char* bytes = whole + start;
  if (reinterpret_cast<uintptr_t>(bytes) % kAlignment != 0) return nullptr;
  if (record.crc != 0 && libdeflate_crc32(0, bytes, record.size) != record.crc) {
    return wrong_checksum(record);
  }
  return bytes;
}

}  // namespace sconce::archive
