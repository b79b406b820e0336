#ifndef SCONCE_TOOLS_CLI_WATCHDOG_H_
#define SCONCE_TOOLS_CLI_WATCHDOG_H_

#include "sconce/runtime/load_options.h"

namespace sconce::cli {

// The library looks at its deadline between operators. If one operator runs a second past it while
// this lives, the process says so and exits with 1.
class Watchdog {
 public:
  explicit Watchdog(const LoadOptions& options);
  Watchdog(const Watchdog&) = delete;
  ~Watchdog();

 private:
  bool is_set_;
};

}  // namespace sconce::cli

#endif  // SCONCE_TOOLS_CLI_WATCHDOG_H_
