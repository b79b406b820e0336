// What a subcommand declares, and the command line that it is given.
#ifndef SCONCE_TOOLS_CLI_COMMAND_H_
#define SCONCE_TOOLS_CLI_COMMAND_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sconce/devices/status.h"

namespace sconce::cli {

struct Flag {
  std::string_view name;   // With its dashes.
  std::string_view value;  // What help calls the value; empty for a switch.
  std::string_view help;
  bool repeats = false;
};

class CommandLine {
 public:
  // Takes `--flag value` and `--flag=value` anywhere before a `--`. Fails with a wrong_call.
  static absl::StatusOr<CommandLine> parse(absl::Span<const std::string_view> words,
                                           absl::Span<const Flag> flags);

  const std::vector<std::string_view>& operands() const { return operands_; }
  bool has(const Flag& flag) const { return value(flag).has_value(); }
  std::optional<std::string_view> value(const Flag& flag) const;
  std::vector<std::string_view> values(const Flag& flag) const;

  // `otherwise` if the flag is absent, and a wrong_call unless it is from `least` to `most`.
  absl::StatusOr<int64_t> number(const Flag& flag, int64_t otherwise, int64_t least,
                                 int64_t most) const;

 private:
  std::vector<std::string_view> operands_;
  std::vector<std::pair<std::string_view, std::string_view>> flags_;
};

struct Command {
  std::string_view name;
  std::string_view operands;  // For help: "MODEL [INPUT...]".
  size_t fewest_operands;
  size_t most_operands;
  std::string_view summary;
  std::vector<Flag> flags;
  std::string_view details;  // Ends with examples.
  absl::Status (*run)(const CommandLine& line);
};

std::string help_text(const Command& command);

// A mistake in the command line itself, which exits with 2.
absl::Status wrong_call(std::string_view message);
bool is_wrong_call(const absl::Status& status);

// Results go to standard output, and messages to standard error. Each adds a newline.
void print_result(std::string_view text);
void print_message(std::string_view text);

Command run_command();
Command bench_command();
Command inspect_command();
Command check_command();
Command convert_command();
Command verify_command();
Command devices_command();

}  // namespace sconce::cli

#endif  // SCONCE_TOOLS_CLI_COMMAND_H_
