// libFuzzer's entry for the targets that link no operators. Their schemas come from the output of
// list_schemas, in the file that SCONCE_FUZZ_SCHEMAS names.
#include <cstdlib>
#include <fstream>
#include <map>

#include "sconce/tests/robustness/fuzz/targets.h"

namespace sconce::test {
namespace {

class ListedSchemas final : public ir::SchemaTable {
 public:
  explicit ListedSchemas(const char* path) {
    std::ifstream file(path == nullptr ? "" : path);
    for (std::string line; std::getline(file, line);) {
      const absl::StatusOr<ir::Schema> schema = ir::parse_schema(line);
      if (schema.ok()) schemas_.emplace(schema->name, *schema);
    }
    if (schemas_.empty()) std::abort();
  }

  // An in-place form is near enough to its base.
  std::vector<const ir::Schema*> overloads(std::string_view name, int) const override {
    if (!schemas_.contains(name) && name.ends_with('_')) name.remove_suffix(1);
    std::vector<const ir::Schema*> found;
    for (auto [at, end] = schemas_.equal_range(name); at != end; ++at) found.push_back(&at->second);
    return found;
  }

 private:
  std::multimap<std::string, ir::Schema, std::less<>> schemas_;
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  static const ListedSchemas schemas(std::getenv("SCONCE_FUZZ_SCHEMAS"));
  const char* target = std::getenv("SCONCE_FUZZ_TARGET");
  const bool is_script = target != nullptr && target == std::string_view("script");
  (is_script ? fuzz_script : fuzz_file)({data, size}, schemas).IgnoreError();
  return 0;
}

}  // namespace sconce::test
