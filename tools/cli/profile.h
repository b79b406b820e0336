// Where the time of some calls went.
#ifndef SCONCE_TOOLS_CLI_PROFILE_H_
#define SCONCE_TOOLS_CLI_PROFILE_H_

#include <chrono>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "sconce/runtime/interpreter/profiler.h"

namespace sconce::cli {

class Profile final : public internal::Profiler {
 public:
  explicit Profile(const Value& top_module);

  // The figures are averages over the calls, and the trace is of the last.
  void begin_call();

  void begin(const Work& work) override;
  void end() override;
  void on_launch(const Launch& launch, bool staged) override;

  int64_t host_fallbacks() const { return fallbacks_ / calls_; }

  // Rows of "name", "ms", "share", "gflops", "calls" and "host_fallbacks", slowest first.
  Value by_operator() const { return rows(operators_); }
  Value by_module() const { return rows(modules_); }

  // In Chrome's trace event format.
  Value trace() const;

 private:
  using Clock = std::chrono::steady_clock;

  struct Total {
    double ms = 0;
    double flops = 0;
    int64_t calls = 0;
    int64_t fallbacks = 0;
  };

  struct Event {
    Work work;
    Clock::time_point start;
    Total total;
  };

  std::string module_of(const Work& work) const;
  Value rows(const std::map<std::string, Total>& totals) const;

  std::map<const void*, std::string> module_names_;
  std::map<std::string, Total> operators_;
  std::map<std::string, Total> modules_;
  std::vector<Event> events_;
  int64_t calls_ = 0;
  int64_t fallbacks_ = 0;
  int depth_ = 0;
};

void print_profile(std::string_view heading, const Value& rows);

}  // namespace sconce::cli

#endif  // SCONCE_TOOLS_CLI_PROFILE_H_
