// A file of recorded cases, as generate.py writes it.
#ifndef SCONCE_TESTS_OPERATORS_FIXTURE_H_
#define SCONCE_TESTS_OPERATORS_FIXTURE_H_

#include <string>
#include <string_view>
#include <vector>

#include "sconce/runtime/jit_load.h"

namespace sconce::test {

// None if the record has no such field.
Value field(const Value& record, std::string_view name);

struct Fixture {
  static absl::StatusOr<Fixture> load(const std::string& path, const LoadOptions& options);

  const absl::StatusOr<Module>& module_of(const Value& entry) const {
    return modules[field(entry, "archive").as_int()];
  }

  Value cases;  // Their tensors are on the CPU, and must be copied before use.
  std::vector<absl::StatusOr<Module>> modules;
};

}  // namespace sconce::test

#endif  // SCONCE_TESTS_OPERATORS_FIXTURE_H_
