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

Watchdog::Watchdog(const LoadOptions& options) {
  if (!options.timeout) return;
  seconds_ = static_cast<unsigned>(std::min(std::ceil(options.timeout->count()), kLongestWait)) + 1;
  std::signal(SIGALRM, give_up);
  alarm(seconds_);
}

Watchdog::~Watchdog() {
  if (seconds_ > 0) alarm(0);
}

std::function<bool()> Watchdog::restarter() const {
  return [seconds = seconds_] {
    alarm(seconds);
    return false;
  };
}

}  // namespace sconce::cli
