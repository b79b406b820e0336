#include "sconce/archive/zip/zip_reader.h"

#include <algorithm>
#include <optional>

#include "sconce/archive/bytes.h"
#include "sconce/archive/zip/zip_format.h"
#include "sconce/devices/status.h"

namespace sconce::archive {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

uint64_t field(std::string_view header, size_t offset, size_t width) {
  return load_number(header.substr(offset, width));
}

absl::Status bad_directory(std::string_view how) {
  return data_loss("the zip directory is damaged: ", how, ". Download or copy the file again");
}

absl::Status too_much_metadata(uint64_t limit) {
  return over_limit("bytes of code, pickles and other metadata", "max_metadata_bytes", limit);
}

struct Directory {
  uint64_t count;
  uint64_t bytes;
  uint64_t offset;
};

absl::StatusOr<Directory> locate_directory(const ByteSource& source) {
  constexpr uint64_t kLongestComment = 0xffff;
  const uint64_t tail_bytes =
      std::min(source.size(), zip::kLocatorBytes + zip::kEndBytes + kLongestComment);
  SCONCE_ASSIGN_OR_RETURN(const std::string bytes,
                          read_range(source, source.size() - tail_bytes, tail_bytes));
  const std::string_view tail = bytes;
  const size_t at = tail.size() < zip::kEndBytes
                        ? kNowhere
                        : tail.rfind(zip::kEndSignature, tail.size() - zip::kEndBytes);
  if (at == kNowhere) {
    return data_loss("the file is truncated: it starts like a zip archive, but its ", source.size(),
                     " bytes do not end in a directory. Download or copy it again");
  }
  const std::string_view end = tail.substr(at);
  const std::string_view locator =
      at < zip::kLocatorBytes ? "" : tail.substr(at - zip::kLocatorBytes);
  if (!locator.starts_with(zip::kLocatorSignature)) {
    return Directory{field(end, 10, 2), field(end, 12, 4), field(end, 16, 4)};
  }
  SCONCE_ASSIGN_OR_RETURN(const std::string end64,
                          read_range(source, field(locator, 8, 8), zip::kEnd64Bytes));
  if (!end64.starts_with(zip::kEnd64Signature)) return bad_directory("its zip64 end is missing");
  return Directory{field(end64, 32, 8), field(end64, 40, 8), field(end64, 48, 8)};
}

std::string_view find_zip64_field(std::string_view extra) {
  while (extra.size() >= 4) {
    const std::string_view body = extra.substr(4, field(extra, 2, 2));
    if (field(extra, 0, 2) == zip::kZip64Field) return body;
    extra.remove_prefix(4 + body.size());
  }
  return {};
}

// Takes one entry off the front of `directory`.
absl::StatusOr<Record> parse_entry(std::string_view& directory) {
  const std::string_view entry = directory;
  if (entry.size() < zip::kEntryBytes || !entry.starts_with(zip::kEntrySignature)) {
    return bad_directory("an entry is missing");
  }
  const size_t name_bytes = field(entry, 28, 2);
  const size_t extra_bytes = field(entry, 30, 2);
  const size_t entry_bytes = zip::kEntryBytes + name_bytes + extra_bytes + field(entry, 32, 2);
  if (entry_bytes > entry.size()) return bad_directory("an entry passes its end");
  directory.remove_prefix(entry_bytes);

  Record record{.name = std::string(entry.substr(zip::kEntryBytes, name_bytes)),
                .offset = field(entry, 42, 4),
                .size = field(entry, 24, 4),
                .deflated_size = field(entry, 20, 4),
                .crc = static_cast<uint32_t>(field(entry, 16, 4))};
  std::string_view wide =
      find_zip64_field(entry.substr(zip::kEntryBytes + name_bytes, extra_bytes));
  for (uint64_t* number : {&record.size, &record.deflated_size, &record.offset}) {
    if (*number != zip::kSeeZip64) continue;
    if (wide.size() < 8) return bad_directory("a zip64 field is missing");
    *number = field(wide, 0, 8);
    wide.remove_prefix(8);
  }

  const bool is_encrypted = (field(entry, 8, 2) & 1) != 0;
  const uint64_t method = field(entry, 10, 2);
  if (is_encrypted || (method != zip::kStored && method != zip::kDeflated)) {
    return unimplemented("the record ", printable(record.name), " is ",
                         is_encrypted ? "encrypted" : concat("compressed by zip method ", method),
                         ". Unpack the file and zip it again with deflate or no compression");
  }
  record.form = method == zip::kStored ? Record::Form::kStored : Record::Form::kDeflated;
  return record;
}

bool has_possible_sizes(const Record& record) {
  constexpr uint64_t kBestDeflateRatio = 1032;
  if (record.form == Record::Form::kStored) return record.size == record.deflated_size;
  return record.size / kBestDeflateRatio <= record.deflated_size;
}

bool is_clutter(std::string_view name) {
  const std::string_view leaf = name.substr(name.rfind('/') + 1);
  return leaf.empty() || name.starts_with("__MACOSX/") || leaf == ".DS_Store" ||
         leaf == "Thumbs.db" || leaf == "desktop.ini" || leaf.starts_with("._");
}

absl::StatusOr<std::vector<Record>> read_directory(const std::shared_ptr<const ByteSource>& source,
                                                   const Limits& limits) {
  SCONCE_ASSIGN_OR_RETURN(const Directory directory, locate_directory(*source));
  SCONCE_RETURN_IF_ERROR(check_range(*source, directory.offset, directory.bytes));
  if (directory.count > limits.max_records) {
    return over_limit("records", "max_records", limits.max_records);
  }
  if (directory.bytes > limits.max_metadata_bytes) {
    return too_much_metadata(limits.max_metadata_bytes);
  }
  SCONCE_RETURN_IF_ERROR(
      GrowthMeter().add(2 * (directory.bytes + directory.count * sizeof(Record))));
  SCONCE_ASSIGN_OR_RETURN(const std::string bytes,
                          read_range(*source, directory.offset, directory.bytes));
  std::string_view entries = bytes;
  std::vector<Record> records;
  // Records that overlap could unpack to any size, so together they have to fit in the file.
  uint64_t unclaimed = directory.offset;
  for (uint64_t i = 0; i < directory.count; ++i) {
    SCONCE_ASSIGN_OR_RETURN(Record record, parse_entry(entries));
    if (!has_possible_sizes(record) || record.deflated_size > unclaimed ||
        record.offset > directory.offset - record.deflated_size) {
      return bad_directory(
          concat("the place or size of ", printable(record.name), " is impossible"));
    }
    unclaimed -= record.deflated_size;
    // Some tools on Windows write its own separator.
    std::replace(record.name.begin(), record.name.end(), '\\', '/');
    record.source = source;
    if (!is_clutter(record.name)) records.push_back(std::move(record));
  }
  return records;
}

// The folder that holds `name`, if it is one that marks the root of a file of PyTorch's.
std::optional<std::string_view> root_marked_by(std::string_view name) {
  for (const std::string_view mark : {"data.pkl", "model.json", "archive_format",
                                      ".data/extern_modules", "serialized_exported_program.json"}) {
    if (!name.ends_with(mark)) continue;
    const std::string_view folder = name.substr(0, name.size() - mark.size());
    if (folder.empty() || folder.ends_with('/')) return folder;
  }
  return std::nullopt;
}

absl::StatusOr<std::string> find_root(const std::vector<Record>& records) {
  std::optional<std::string_view> root;
  for (const Record& record : records) {
    const std::optional<std::string_view> folder = root_marked_by(record.name);
    if (folder && (!root || folder->size() < root->size())) root = folder;
  }
  for (const Record& record : records) {
    SCONCE_REQUIRE(!root || record.name.starts_with(*root) || !root_marked_by(record.name),
                   "the zip holds more than one archive: ", printable(*root), " and ",
                   printable(record.name), ". Zip each folder by itself");
  }
  return std::string(root.value_or(""));
}

}  // namespace

absl::StatusOr<ZipReader> ZipReader::open(const std::shared_ptr<const ByteSource>& source,
                                          const Limits& limits) {
  SCONCE_ASSIGN_OR_RETURN(std::vector<Record> records, read_directory(source, limits));
  SCONCE_ASSIGN_OR_RETURN(const std::string root, find_root(records));
  std::map<std::string_view, const Record*> by_name;
  for (const Record& record : records) {
    if (!record.name.starts_with(root)) continue;
    const auto [first, is_new] = by_name.emplace(record.name, &record);
    // PyTorch 1.1 writes a file of classes once for each class in it.
    if (!is_new && (record.crc == 0 || record.crc != first->second->crc)) {
      return bad_directory(concat("it lists ", printable(record.name), " twice"));
    }
  }
  ZipReader zip;
  zip.max_bytes_read_ = limits.max_metadata_bytes;
  for (const auto& [name, record] : by_name) {
    zip.records_.emplace_back(*record).name.erase(0, root.size());
    if (!limits.checks_checksums) zip.records_.back().crc = 0;
  }
  return zip;
}

const Record* ZipReader::find(std::string_view name) const {
  const auto found = std::partition_point(records_.begin(), records_.end(),
                                          [name](const Record& r) { return r.name < name; });
  return found != records_.end() && found->name == name ? &*found : nullptr;
}

absl::StatusOr<Record> ZipReader::get(std::string_view name) const {
  if (const Record* record = find(name)) return *record;
  return data_loss("the record ", printable(name), " is missing from the archive");
}

absl::StatusOr<std::string> ZipReader::read(std::string_view name) {
  SCONCE_ASSIGN_OR_RETURN(const Record record, get(name));
  if (record.size > max_bytes_read_ - bytes_read_) return too_much_metadata(max_bytes_read_);
  bytes_read_ += record.size;
  SCONCE_RETURN_IF_ERROR(growth_.add(record.size));
  std::string bytes(record.size, '\0');
  SCONCE_RETURN_IF_ERROR(read_record(record, bytes.data()));
  return bytes;
}

Limits ZipReader::limits_for(std::string_view name, Limits limits) const {
  constexpr uint64_t kLeastShare = 8;
  constexpr uint64_t kValuesPerByte = 16;
  const Record* record = find(name);
  if (record == nullptr || record->form != Record::Form::kDeflated) return limits;
  limits.max_values = std::clamp(kValuesPerByte * record->deflated_size,
                                 limits.max_values / kLeastShare, limits.max_values);
  return limits;
}

absl::StatusOr<bool> ZipReader::is_big_endian() {
  if (find("byteorder") == nullptr) return false;
  SCONCE_ASSIGN_OR_RETURN(const std::string order, read("byteorder"));
  if (order == "little" || order == "big") return order == "big";
  return data_loss("the byteorder record is damaged: it holds ", printable(order));
}

absl::StatusOr<std::shared_ptr<const ByteSource>> ZipReader::open_inner_file(
    std::string_view name) {
  SCONCE_ASSIGN_OR_RETURN(const Record record, get(name));
  if (record.form != Record::Form::kDeflated) return open_stored_record(record);
  SCONCE_ASSIGN_OR_RETURN(std::string bytes, read(name));
  return own_memory(std::move(bytes), printable(name));
}

absl::StatusOr<std::map<std::string, std::string>> ZipReader::read_folder(std::string_view folder,
                                                                          std::string_view suffix) {
  std::map<std::string, std::string> files;
  for (const Record& record : records_) {
    if (!record.name.starts_with(folder) || !record.name.ends_with(suffix)) continue;
    SCONCE_ASSIGN_OR_RETURN(files[record.name.substr(folder.size())], read(record.name));
  }
  return files;
}

}  // namespace sconce::archive
