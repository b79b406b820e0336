#include "sconce/archive/source_maps.h"

#include <algorithm>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "sconce/archive/bytes.h"
#include "sconce/archive/pickle/unpickler.h"
#include "sconce/devices/status.h"

namespace sconce::archive {
namespace {

constexpr uint64_t kMostBytes = uint64_t{16} << 20;  // Of one record, and of all that is kept.
constexpr uint64_t kMostValues = uint64_t{1} << 20;
constexpr size_t kMostOrigins = 3;

const PickleNode& item(const PickleNode& tuple, size_t index) {
  static const auto* const none = new PickleNode;
  return index < tuple.items.size() ? *tuple.items[index] : *none;
}

// The entries are (offset in the code, ((text, file, first line), start in the text, end)). From
// PyTorch 1.13 on they follow a table of strings, and a text is a list of positions in that.
class SourceMap {
 public:
  explicit SourceMap(const PickleNode& root)
      : has_table_(item(root, 0).text == "FORMAT_WITH_STRING_TABLE"),
        strings_(item(root, 1)),
        entries_(has_table_ ? item(root, 2) : root) {}

  // An entry holds until the next one, and a line of code may join several of Python.
  std::string describe(int64_t begin, int64_t end) const {
    constexpr int kMostTries = 64;
    std::vector<std::string> origins;
    int tries = 0;
    for (size_t i = 0;
         i < entries_.items.size() && origins.size() < kMostOrigins && tries < kMostTries; ++i) {
      const bool is_last = i + 1 == entries_.items.size();
      if (offset_of(i) >= end || (!is_last && offset_of(i + 1) <= begin)) continue;
      ++tries;
      std::string origin = describe(item(item(entries_, i), 1));
      if (!origin.empty() && std::ranges::count(origins, origin) == 0)
        origins.push_back(std::move(origin));
    }
    return join(origins, "\n    and ");
  }

 private:
  int64_t offset_of(size_t entry) const { return item(item(entries_, entry), 0).integer; }

  std::string_view string(const PickleNode& node) const {
    return has_table_ ? item(strings_, node.integer).text : node.text;
  }

  std::string describe(const PickleNode& range) const {
    const PickleNode& source = item(range, 0);
    const std::string_view file = string(item(source, 1));
    if (file.empty()) return "";
    std::string text = item(source, 0).text;
    const PickleNode* wrapper = item(source, 0).argument;  // A list is a call that gives its type.
    for (const PickleNode* piece :
         (wrapper == nullptr ? item(source, 0) : item(*wrapper, 0)).items) {
      if (text.size() < kMostBytes) text += string(*piece);
    }
    const std::string_view before = std::string_view(text).substr(0, item(range, 1).integer);
    const uint64_t line =
        static_cast<uint64_t>(item(source, 2).integer) + std::ranges::count(before, '\n');
    const std::string place = concat(printable(file), ':', line);
    if (text.starts_with(file)) return place;  // A trace keeps its call stack, and no source.
    std::string_view code = std::string_view(text).substr(before.rfind('\n') + 1);
    code = code.substr(0, code.find('\n'));
    code.remove_prefix(std::min(code.find_first_not_of(" \t"), code.size()));
    return concat(place, ": ", printable(code));
  }

  const bool has_table_;
  const PickleNode& strings_;
  const PickleNode& entries_;
};

absl::StatusOr<std::string> origin_in(const Record& record, std::string_view code, int line) {
  size_t begin = 0;
  for (; line > 1 && begin < code.size(); --line)
    begin = std::min(code.find('\n', begin), code.size() - 1) + 1;
  const size_t end = std::min(code.find('\n', begin), code.size());
  begin = std::min(code.find_first_not_of(' ', begin), end);
  std::string bytes(record.size, '\0');
  SCONCE_RETURN_IF_ERROR(read_record(record, bytes.data()));
  SCONCE_ASSIGN_OR_RETURN(const Pickle pickle, unpickle(*view_memory(bytes.data(), bytes.size()), 0,
                                                        {.max_values = kMostValues}));
  return SourceMap(*pickle.root).describe(static_cast<int64_t>(begin), static_cast<int64_t>(end));
}

}  // namespace

void attach_source_maps(const ZipReader& zip, const Limits& limits, ir::Code& code) {
  constexpr uint64_t kMostHeaderBytes = 256;  // Of an ordinary record.
  auto maps = std::make_shared<std::map<std::string, Record>>();
  uint64_t room = std::min(kMostBytes, limits.max_metadata_bytes);
  for (const auto& [file, text] : *code.sources) {
    const Record* record = zip.find(concat("code/", file, ".debug_pkl"));
    if (record == nullptr || record->size > kMostBytes || room < kMostHeaderBytes ||
        record->bytes_in_file() > room - kMostHeaderBytes)
      continue;
    absl::StatusOr<Record> kept = detach_record(*record);
    if (!kept.ok()) continue;
    room -= std::min(room, kept->source->size());
    maps->emplace(file, *std::move(kept));
  }
  if (maps->empty()) return;
  code.origin_of = [maps, sources = code.sources](const std::string& file, int line) {
    const auto found = maps->find(file);
    return found == maps->end() ? ""
                                : origin_in(found->second, sources->at(file), line).value_or("");
  };
}

}  // namespace sconce::archive
