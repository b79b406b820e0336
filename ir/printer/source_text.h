// Turns syntax trees back into source text.
#ifndef SCONCE_IR_PRINTER_SOURCE_TEXT_H_
#define SCONCE_IR_PRINTER_SOURCE_TEXT_H_

#include <string>
#include <string_view>

#include "absl/types/span.h"
#include "sconce/ir/script/syntax.h"

namespace sconce::ir {

// Each statement stays on its line, so a place in the old text names the same one in the new.
std::string to_source(absl::Span<const Statement> file);

std::string to_source(const Expression& expression);

// A number, a bool, None or a string, as code spells it.
std::string literal(const Value& value);

// A string literal, in ASCII.
std::string string_literal(std::string_view text);

}  // namespace sconce::ir

#endif  // SCONCE_IR_PRINTER_SOURCE_TEXT_H_
