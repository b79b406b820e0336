#include "sconce/tools/cli/command.h"

#include <algorithm>
#include <cctype>
#include <cstdio>

#include "absl/strings/cord.h"
#include "absl/strings/numbers.h"
#include "sconce/tools/cli/escape.h"

namespace sconce::cli {
namespace {

constexpr char kWrongCall[] = "sconce.cli.wrong_call";

// A negative number is an operand.
bool is_flag(std::string_view word) {
  return word.size() > 1 && word[0] == '-' && std::isdigit(static_cast<uint8_t>(word[1])) == 0;
}

void print_line(std::string_view text, FILE* to) {
  std::fputs((for_terminal(text) + '\n').c_str(), to);
}

}  // namespace

absl::StatusOr<CommandLine> CommandLine::parse(absl::Span<const std::string_view> words,
                                               absl::Span<const Flag> flags) {
  CommandLine line;
  bool takes_flags = true;
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string_view word = words[i];
    if (!takes_flags || !is_flag(word)) {
      line.operands_.push_back(word);
      continue;
    }
    if (word == "--") {
      takes_flags = false;
      continue;
    }
    const std::string_view name = word.substr(0, word.find('='));
    const auto* flag =
        std::find_if(flags.begin(), flags.end(), [name](const Flag& f) { return f.name == name; });
    if (flag == flags.end()) return wrong_call(concat("there is no flag ", name));
    if (!flag->repeats && line.has(*flag)) return wrong_call(concat(name, " is given twice"));
    std::string_view value;
    if (name != word) {
      if (flag->value.empty()) return wrong_call(concat(name, " takes no value"));
      value = word.substr(name.size() + 1);
    } else if (!flag->value.empty()) {
      if (++i == words.size()) return wrong_call(concat(name, " needs a value: ", flag->value));
      value = words[i];
    }
    line.flags_.emplace_back(name, value);
  }
  return line;
}

std::optional<std::string_view> CommandLine::value(const Flag& flag) const {
  const std::vector<std::string_view> all = values(flag);
  return all.empty() ? std::nullopt : std::optional(all[0]);
}

std::vector<std::string_view> CommandLine::values(const Flag& flag) const {
  std::vector<std::string_view> found;
  for (const auto& [name, value] : flags_) {
    if (name == flag.name) found.push_back(value);
  }
  return found;
}

absl::StatusOr<int64_t> CommandLine::number(const Flag& flag, int64_t otherwise, int64_t least,
                                            int64_t most) const {
  const std::optional<std::string_view> text = value(flag);
  if (!text) return otherwise;
  int64_t parsed = 0;
  if (absl::SimpleAtoi(to_absl(*text), &parsed) && parsed >= least && parsed <= most) return parsed;
  return wrong_call(
      concat(flag.name, " takes a whole number from ", least, " to ", most, ", not '", *text, "'"));
}

std::string help_text(const Command& command) {
  constexpr size_t kHelpColumn = 24;
  std::string text =
      concat("Usage: sconce ", command.name, " ", command.operands,
             command.operands.empty() ? "" : " ", "[FLAG...]\n\n", command.summary, "\n\nFlags:\n");
  for (const Flag& flag : command.flags) {
    std::string spelling = concat("  ", flag.name, " ", flag.value);
    spelling.resize(std::max(kHelpColumn, spelling.size() + 1), ' ');
    text += concat(spelling, flag.help, "\n");
  }
  return concat(text, "\n", command.details);
}

absl::Status wrong_call(std::string_view message) {
  absl::Status status = invalid_argument(message);
  status.SetPayload(kWrongCall, absl::Cord());
  return status;
}

bool is_wrong_call(const absl::Status& status) { return status.GetPayload(kWrongCall).has_value(); }

void print_result(std::string_view text) { print_line(text, stdout); }

void print_message(std::string_view text) {
  std::fflush(stdout);
  print_line(text, stderr);
}

}  // namespace sconce::cli
