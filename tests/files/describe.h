// Values as text, in the form that fixture.py and generate.py give their answers.
#ifndef SCONCE_TESTS_FILES_DESCRIBE_H_
#define SCONCE_TESTS_FILES_DESCRIBE_H_

#include <string>

#include "absl/status/statusor.h"
#include "sconce/ir/value.h"

namespace sconce::test {

// Each tensor as a view, with its storage's device and bytes. Fails if those cannot be read.
absl::StatusOr<std::string> describe_storages(const Value& value);

// Each tensor as its elements.
absl::StatusOr<std::string> describe_elements(const Value& value);

}  // namespace sconce::test

#endif  // SCONCE_TESTS_FILES_DESCRIBE_H_
