// The C API's files of torch::save, and the records of any archive.
#include <sstream>

#include "sconce/archive/bytes.h"
#include "sconce/archive/zip/zip_reader.h"
#include "sconce/devices/support/headroom.h"
#include "sconce/ir/containers.h"
#include "sconce/runtime/c/handles.h"
#include "sconce/runtime/saving/archives.h"

struct SconceRecords : sconce::archive::ZipReader {};

namespace sconce::c {
namespace {

absl::Status write_entry(absl::Span<const Value> entry, OutputArchive& archive, int depth);

absl::StatusOr<OutputArchive> archive_of(const SconceValue* entries, int depth = 0) {
  SCONCE_REQUIRE(depth < ir::kMaxValueDepth, "archives are nested too deeply");
  OutputArchive archive;
  if (unwrap(entries).is_list()) {
    for (const Value& entry : unwrap(entries).items())
      SCONCE_RETURN_IF_ERROR(write_entry(entry.items(), archive, depth));
    return archive;
  }
  SCONCE_ASSIGN_OR_RETURN(const KeywordArguments named, read_keywords(entries));
  for (const auto& [name, value] : named) {
    value.is_tensor() ? archive.write(name, value.as_tensor()) : archive.write(name, value);
  }
  return archive;
}

absl::Status write_entry(absl::Span<const Value> entry, OutputArchive& archive, int depth) {
  SCONCE_REQUIRE(entry.size() == 3 && entry[0].is_string(), "an entry must be (name, value, role)");
  const std::string_view name = entry[0].as_string();
  const std::string_view role = entry[2].as_string();
  if (role == "module") {
    SCONCE_ASSIGN_OR_RETURN(const OutputArchive nested, archive_of(lend(&entry[1]), depth + 1));
    archive.write(name, nested);
  } else if (role == "attribute" || entry[1].is_none()) {
    archive.write(name, entry[1]);
  } else {
    SCONCE_REQUIRE(entry[1].is_tensor() && (role == "parameter" || role == "buffer"), "'", name,
                   "' cannot have the role ", entry[2]);
    archive.write(name, entry[1].as_tensor(), role == "buffer");
  }
  return absl::OkStatus();
}

absl::StatusOr<SconceRecords*> open_records(const std::shared_ptr<const ByteSource>& source) {
  absl::StatusOr<archive::ZipReader> zip = archive::ZipReader::open(source, {});
  if (!zip.ok()) return annotate(zip.status(), concat(source->name(), ": "));
  return new SconceRecords{*std::move(zip)};
}

}  // namespace

extern "C" {

SconceStatus* sconce_archive_save(const SconceValue* entries, const char* path) {
  return attempt([&]() -> absl::Status {
    SCONCE_REQUIRE_POINTER(path);
    SCONCE_ASSIGN_OR_RETURN(const OutputArchive archive, archive_of(entries));
    return archive.save_to(path);
  });
}

SconceStatus* sconce_archive_save_memory(const SconceValue* entries, SconceValue** out) {
  return deliver_value(out, [&]() -> absl::StatusOr<Value> {
    SCONCE_ASSIGN_OR_RETURN(const OutputArchive archive, archive_of(entries));
    std::ostringstream stream;
    SCONCE_RETURN_IF_ERROR(archive.save_to(stream));
    return std::move(stream).str();
  });
}

SconceStatus* sconce_records_open(const char* path, SconceRecords** out) {
  return deliver<SconceRecords>(out, [&]() -> absl::StatusOr<SconceRecords*> {
    SCONCE_REQUIRE_POINTER(path);
    SCONCE_ASSIGN_OR_RETURN(const std::shared_ptr<const ByteSource> source, open_file(path));
    return open_records(source);
  });
}

SconceStatus* sconce_records_open_memory(const void* bytes, size_t size, SconceRecords** out) {
  return deliver<SconceRecords>(out, [&]() -> absl::StatusOr<SconceRecords*> {
    SCONCE_REQUIRE_POINTER(bytes);
    return open_records(
        archive::own_memory(std::string(static_cast<const char*>(bytes), size), "the buffer"));
  });
}

void sconce_records_free(SconceRecords* records) { delete records; }

SconceValue* sconce_records_sizes(const SconceRecords* records) {
  if (records == nullptr) return nullptr;
  std::vector<std::pair<Value, Value>> sizes;
  for (const archive::Record& record : records->records())
    sizes.emplace_back(record.name, record.size);
  return give(Value::dict(std::move(sizes)));
}

SconceStatus* sconce_records_read(const SconceRecords* records, const char* name,
                                  SconceValue** out) {
  return deliver_value(out, [&]() -> absl::StatusOr<Value> {
    SCONCE_REQUIRE_POINTER(records);
    SCONCE_REQUIRE_POINTER(name);
    SCONCE_ASSIGN_OR_RETURN(const archive::Record record, records->get(name));
    SCONCE_RETURN_IF_ERROR(expect_allocation(record.size));
    std::string bytes(record.size, '\0');
    SCONCE_RETURN_IF_ERROR(archive::read_record(record, bytes.data()));
    return Value(std::move(bytes));
  });
}

}  // extern "C"

}  // namespace sconce::c
