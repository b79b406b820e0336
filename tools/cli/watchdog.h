#ifndef SCONCE_TOOLS_CLI_WATCHDOG_H_
#define SCONCE_TOOLS_CLI_WATCHDOG_H_

#include "sconce/runtime/load_options.h"

namespace sconce::cli {

// Some operators, such as factorizations, do not look at the deadline. If one runs a second past it
// while this lives, the process says so and exits with 1.
class Watchdog {
 public:
  explicit Watchdog(const LoadOptions& options);
  Watchdog(const Watchdog&) = delete;
  ~Watchdog();

  // For LoadOptions::should_stop. It stops nothing, and gives each operator the whole time anew.
  std::function<bool()> restarter() const;

 private:
  unsigned seconds_ = 0;  // 0 for no deadline.
};

}  // namespace sconce::cli

#endif  // SCONCE_TOOLS_CLI_WATCHDOG_H_
