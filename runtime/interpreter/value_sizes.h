// Measures the memory of values, which no storage accounts for. Internal.
#ifndef SCONCE_RUNTIME_INTERPRETER_VALUE_SIZES_H_
#define SCONCE_RUNTIME_INTERPRETER_VALUE_SIZES_H_

#include <cstdint>
#include <unordered_set>
#include <vector>

#include "sconce/ir/value.h"

namespace sconce::internal {

// Adds up the memory of the strings, containers and tensor descriptions that some values reach.
class ValueCensus {
 public:
  void add(absl::Span<const Value> values);
  uint64_t bytes() const { return bytes_; }

 private:
  void count(const Value& value);

  uint64_t bytes_ = 0;
  std::unordered_set<const void*> seen_;
  std::vector<const Value*> waiting_;
};

// About what `value` itself takes, without what it holds.
uint64_t own_bytes(const Value& value);

}  // namespace sconce::internal

#endif  // SCONCE_RUNTIME_INTERPRETER_VALUE_SIZES_H_
