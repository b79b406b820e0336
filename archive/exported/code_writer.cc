#include "sconce/archive/exported/code_writer.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "sconce/archive/bytes.h"

namespace sconce::archive::exported {
namespace {

constexpr size_t kLongestName = 200;

bool is_name_letter(char letter) { return absl::ascii_isalnum(letter) || letter == '_'; }

}  // namespace

bool is_identifier(std::string_view name) {
  return !name.empty() && name.size() <= kLongestName && !absl::ascii_isdigit(name[0]) &&
         std::ranges::all_of(name, is_name_letter);
}

bool is_free_name(std::string_view name) {
  constexpr std::string_view kTaken =
      " CONSTANTS False None NoneType True __torch__ and annotate as assert bool break class "
      "continue def del elif else float for getattr global if import in inf infj int is lambda nan "
      "nanj not ops or pass raise range return self torch unchecked_cast while with ";
  return is_identifier(name) && kTaken.find(concat(' ', name, ' ')) == kTaken.npos;
}

std::string CodeWriter::new_variable(std::string_view hint) {
  constexpr size_t kLongestHint = 40;
  std::string name = concat('_', hint.substr(0, kLongestHint));
  std::ranges::replace_if(
      name, [](char letter) { return !is_name_letter(letter); }, '_');
  while (!is_free_name(name) || !names_.insert(name).second) name += concat('_', names_.size());
  return name;
}

std::string CodeWriter::new_parameter(std::string_view wanted) {
  return is_free_name(wanted) && names_.emplace(wanted).second ? std::string(wanted)
                                                               : new_variable(wanted);
}

void CodeWriter::block(std::string_view heading, absl::FunctionRef<void()> write_body) {
  line(heading, ':');
  ++depth_;
  const int before = lines_;
  if (status_.ok()) write_body();
  if (lines_ == before) line("pass");
  --depth_;
}

std::string CodeWriter::assign(std::string_view hint, std::string_view expression) {
  std::string variable = new_variable(hint);
  line(variable, " = ", expression);
  return variable;
}

void CodeWriter::set_origin(std::string origin) {
  if (origins_.empty() || origins_.rbegin()->second != origin) origins_[lines_] = std::move(origin);
}

void CodeWriter::add_line(std::string_view line) {
  if (text_.size() + line.size() > max_bytes_)
    fail(over_limit("bytes of code", "max_metadata_bytes", max_bytes_));
  fail(growth_.add(2 * (line.size() + depth_)));
  if (!status_.ok()) return;
  text_.append(2 * depth_, ' ').append(line) += '\n';
  ++lines_;
}

}  // namespace sconce::archive::exported
