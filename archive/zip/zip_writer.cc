#include "sconce/archive/zip/zip_writer.h"

#include <libdeflate.h>
#include <initializer_list>

#include "sconce/archive/bytes.h"
#include "sconce/devices/status.h"

namespace sconce::archive {
namespace {

constexpr uint64_t kAlignment = 64;
constexpr uint64_t kPlainVersion = 20;
constexpr uint64_t kZip64Version = 45;
constexpr uint64_t kUtf8Flag = 0x800;
constexpr uint64_t kFirstOfJanuary1980 = 0x21;
constexpr uint64_t kFillerField = 'F' | 'B' << 8;

struct Number {
  uint64_t value;
  size_t width;
};

std::string pack(std::initializer_list<Number> numbers) {
  std::string bytes;
  for (const Number& number : numbers) append_number(number.value, number.width, bytes);
  return bytes;
}

std::string extra_field(uint64_t id, const std::string& body) {
  return pack({{id, 2}, {body.size(), 2}}) + body;
}

}  // namespace

absl::Status ZipWriter::add(std::string_view name, std::string_view bytes) {
  const std::string path = concat("archive/", name);
  SCONCE_REQUIRE(path.size() <= UINT16_MAX, "the name ", printable(name), " is too long for a zip");
  const uint64_t offset = file_.size();
  const bool is_wide = bytes.size() >= zip64_from_ || offset >= zip64_from_;
  const uint64_t size = is_wide ? zip::kSeeZip64 : bytes.size();
  const uint64_t version = is_wide ? kZip64Version : kPlainVersion;
  const std::string wide_sizes = pack({{bytes.size(), 8}, {bytes.size(), 8}});
  const std::string common = pack({{version, 2},
                                   {kUtf8Flag, 2},
                                   {zip::kStored, 2},
                                   {0, 2},
                                   {kFirstOfJanuary1980, 2},
                                   {libdeflate_crc32(0, bytes.data(), bytes.size()), 4},
                                   {size, 4},
                                   {size, 4},
                                   {path.size(), 2}});

  const std::string extra =
      is_wide ? extra_field(zip::kZip64Field, wide_sizes + pack({{offset, 8}})) : "";
  // No comment, disk 0, and no attributes.
  const std::string rest =
      pack({{extra.size(), 2}, {0, 2}, {0, 2}, {0, 6}, {is_wide ? zip::kSeeZip64 : offset, 4}});
  directory_ += concat(zip::kEntrySignature, pack({{version, 2}}), common, rest, path, extra);
  ++count_;

  std::string local_extra = is_wide ? extra_field(zip::kZip64Field, wide_sizes) : "";
  const uint64_t unpadded = offset + zip::kLocalBytes + path.size() + local_extra.size() + 4;
  local_extra += extra_field(kFillerField, std::string(-unpadded % kAlignment, 'Z'));
  SCONCE_RETURN_IF_ERROR(file_.append(
      concat(zip::kLocalSignature, common, pack({{local_extra.size(), 2}}), path, local_extra)));
  return file_.append(bytes);
}

absl::Status ZipWriter::finish() {
  constexpr uint64_t kSeeZip64Count = 0xffff;
  const uint64_t offset = file_.size();
  const uint64_t bytes = directory_.size();
  const bool is_wide = count_ >= kSeeZip64Count || offset + bytes >= zip64_from_;
  if (is_wide) {
    const std::string end = pack({{kZip64Version, 2},
                                  {kZip64Version, 2},
                                  {0, 8},  // Two disk numbers.
                                  {count_, 8},
                                  {count_, 8},
                                  {bytes, 8},
                                  {offset, 8}});
    directory_ += concat(zip::kEnd64Signature, pack({{end.size(), 8}}), end, zip::kLocatorSignature,
                         pack({{0, 4}, {offset + bytes, 8}, {1, 4}}));
  }
  const uint64_t count = is_wide ? kSeeZip64Count : count_;
  directory_ += concat(zip::kEndSignature, pack({{0, 4},
                                                 {count, 2},
                                                 {count, 2},
                                                 {is_wide ? zip::kSeeZip64 : bytes, 4},
                                                 {is_wide ? zip::kSeeZip64 : offset, 4},
                                                 {0, 2}}));
  return file_.append(directory_);
}

}  // namespace sconce::archive
