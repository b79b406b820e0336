#include "sconce/tools/cli/watchdog.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <csignal>

namespace sconce::cli {
namespace {

constexpr double kLongestWait = 1e9;

extern "C" void give_up(int /*signal*/) {
  constexpr char kMessage[] =
      "sconce: one step ran past the deadline. Raise the timeout (--timeout)\n";
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, kMessage, sizeof kMessage - 1);
  _exit(1);
}

}  // namespace

Watchdog::Watchdog(const LoadOptions& options) : is_set_(options.timeout.has_value()) {
  if (!is_set_) return;
  std::signal(SIGALRM, give_up);
  alarm(static_cast<unsigned>(std::min(std::ceil(options.timeout->count()), kLongestWait)) + 1);
}

Watchdog::~Watchdog() {
  if (is_set_) alarm(0);
}

}  // namespace sconce::cli
