// Refuses the inputs for which a program was not exported, since its answers could then be wrong.
#ifndef SCONCE_ARCHIVE_EXPORTED_INPUT_CHECKS_H_
#define SCONCE_ARCHIVE_EXPORTED_INPUT_CHECKS_H_

#include <map>
#include <string>
#include <string_view>

#include "sconce/archive/exported/code_writer.h"
#include "sconce/archive/exported/nesting.h"
#include "sconce/ir/script/syntax.h"

namespace sconce::archive::exported {

// The functions that the checks call.
std::string_view check_functions();

class InputChecks {
 public:
  InputChecks(const Value& program, CodeWriter& code) : program_(program), code_(code) {}

  // `argument` is the graph's input that `leaf` feeds.
  void check_leaf(const Nesting& leaf, const Value& argument);

  // A condition in Python from `guards_code`, where L is a dict of the arguments. One that needs
  // more than sizes and arithmetic is not checked.
  void check_guard(std::string_view guard,
                   const std::map<std::string, const Nesting*, std::less<>>& arguments);

 private:
  void check_number(const std::string& what, const std::string& actual, const Value& expected);

  const Value& program_;
  CodeWriter& code_;
  std::map<std::string, std::string, std::less<>> symbols_;  // The variable that holds each.
};

}  // namespace sconce::archive::exported

#endif  // SCONCE_ARCHIVE_EXPORTED_INPUT_CHECKS_H_
