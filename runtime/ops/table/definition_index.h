// Finds the built-in definitions of an operator's name. Internal.
#ifndef SCONCE_RUNTIME_OPS_TABLE_DEFINITION_INDEX_H_
#define SCONCE_RUNTIME_OPS_TABLE_DEFINITION_INDEX_H_

#include <cstddef>
#include <string_view>
#include <vector>

#include "sconce/runtime/ops/op.h"

namespace sconce::internal {

// "aten::add" for a definition of aten::add.Tensor.
std::string_view name_of(const ops::OpDef& definition);

// Every process builds one of thousands of definitions, so that takes a single pass.
class DefinitionIndex {
 public:
  explicit DefinitionIndex(const std::vector<ops::OpDefs>& tables);

  // Both keep the definitions of one name in the order of the tables.
  std::vector<const ops::OpDef*> named(std::string_view name) const;
  std::vector<const ops::OpDef*> in_order_of_names() const;

 private:
  static constexpr size_t kBuckets = 512;

  struct Entry {
    const ops::OpDef* definition;
    size_t previous;  // In its bucket.
  };

  static size_t bucket_of(std::string_view name);

  std::vector<Entry> entries_ = {{}};  // The first ends every chain.
  std::vector<size_t> last_in_bucket_ = std::vector<size_t>(kBuckets);
};

}  // namespace sconce::internal

#endif  // SCONCE_RUNTIME_OPS_TABLE_DEFINITION_INDEX_H_
