#include "sconce/archive/values/legacy_stream.h"

#include <map>

#include "sconce/archive/bytes.h"
#include "sconce/archive/values/decoder.h"
#include "sconce/devices/status.h"

namespace sconce::archive {
namespace {

using Records = std::map<std::string_view, Record>;

// The offset of the value, which follows the magic number, the version and facts about the writer.
absl::StatusOr<uint64_t> skip_preamble(const ByteSource& source, const Limits& limits) {
  constexpr int64_t kOnlyVersion = 1001;
  SCONCE_ASSIGN_OR_RETURN(const Pickle magic, unpickle(source, 0, limits));
  SCONCE_ASSIGN_OR_RETURN(const Pickle version, unpickle(source, magic.end, limits));
  if (version.root->integer != kOnlyVersion) return data_loss("the stream's version is unknown");
  SCONCE_ASSIGN_OR_RETURN(const Pickle facts, unpickle(source, version.end, limits));
  return facts.end;
}

// Each storage is a count of elements and then their bytes. Only `value` knows how wide they are.
absl::StatusOr<Records> locate_storages(const std::shared_ptr<const ByteSource>& source,
                                        const Pickle& value, const Pickle& keys) {
  constexpr size_t kLongestKey = 256;
  std::map<std::string_view, StorageId> ids;
  for (const std::unique_ptr<PickleNode>& node : value.nodes) {
    if (node->kind != PickleNode::Kind::kPersistentId) continue;
    SCONCE_ASSIGN_OR_RETURN(const StorageId id, parse_storage_id(*node));
    if (id.key.size() > kLongestKey) return data_loss("the key of a storage is damaged");
    ids.emplace(id.key, id);
  }
  Records records;
  uint64_t offset = keys.end;
  for (const PickleNode* key : keys.root->items) {
    SCONCE_ASSIGN_OR_RETURN(const std::string count, read_range(*source, offset, sizeof(int64_t)));
    const auto id = ids.find(key->text);
    if (id == ids.end() || load_number(count) != id->second.numel) {
      return data_loss("the storage ", printable(key->text), " does not match its description");
    }
    const Record record{source, key->text, offset + count.size(), id->second.bytes()};
    SCONCE_RETURN_IF_ERROR(check_range(*source, record.offset, record.size));
    offset = record.offset + record.size;
    records[key->text] = record;
  }
  return records;
}

}  // namespace

absl::StatusOr<Value> read_legacy_stream(const std::shared_ptr<const ByteSource>& source,
                                         const Limits& limits, Transcript* transcript) {
  SCONCE_ASSIGN_OR_RETURN(const uint64_t start, skip_preamble(*source, limits));
  SCONCE_ASSIGN_OR_RETURN(Pickle value, unpickle(*source, start, limits, {check_global}));
  SCONCE_ASSIGN_OR_RETURN(const Pickle keys, unpickle(*source, value.end, limits));
  SCONCE_ASSIGN_OR_RETURN(const Records records, locate_storages(source, value, keys));
  const auto find_storage = [&records](std::string_view key) -> absl::StatusOr<Record> {
    const auto found = records.find(key);
    if (found == records.end()) return data_loss("the storage ", printable(key), " is missing");
    return found->second;
  };
  const Pickle& kept = transcript == nullptr ? value : transcript->pickle = std::move(value);
  return decode(kept, {find_storage, nullptr, false, transcript}, limits);
}

}  // namespace sconce::archive
