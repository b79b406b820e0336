// Makes archives that no writer would.
#ifndef SCONCE_TESTS_ROBUSTNESS_ARCHIVES_H_
#define SCONCE_TESTS_ROBUSTNESS_ARCHIVES_H_

#include <map>
#include <string>
#include <string_view>

namespace sconce::test {

// With correct CRCs, so that the records reach their parsers.
std::string zip_of(const std::map<std::string, std::string>& records);

// A module of the class M in `source`. `attributes` is the pickle code of its keys and values.
std::string archive_of(std::string_view source, std::string_view attributes = {});

// The source of a class M whose forward(x: Tensor) -> Any has the lines of `body`, not indented.
// `members` go before it, and are indented.
std::string module_source(std::string_view body, std::string_view members = {});

std::string pickled_text(std::string_view text);

// `pattern` `count` times, with @ as the number of each and # as the next.
std::string repeated(std::string_view pattern, int count);

}  // namespace sconce::test

#endif  // SCONCE_TESTS_ROBUSTNESS_ARCHIVES_H_
