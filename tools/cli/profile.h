// Where the time of some calls went.
#ifndef SCONCE_TOOLS_CLI_PROFILE_H_
#define SCONCE_TOOLS_CLI_PROFILE_H_

#include <chrono>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "sconce/ir/program.h"
#include "sconce/runtime/interpreter/profiler.h"

namespace sconce::cli {

class Profile final : public internal::Profiler {
 public:
  explicit Profile(const ir::Program& program);

  // The figures are averages over the calls, and the trace is of the last.
  void begin_call();

  void begin(const Work& work) override;
  void end() override;
  void on_launch(const Launch& launch, bool staged) override;
  void on_stretch_end(size_t launches, std::string_view reason, const ir::Function* function,
                      int line) override;

  int64_t host_fallbacks() const { return fallbacks_ / calls_; }

  // Rows of "name", "ms", "share", "gflops", "calls" and "host_fallbacks", slowest first.
  Value by_operator() const { return rows(operators_); }
  Value by_module() const { return rows(modules_); }

  // Rows of "reason", "where", "stretches" and "launches", with the most stretches first.
  Value by_stretch_end() const;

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
    Total total;  // Without what ran inside it.
    double whole_ms = 0;
  };

  std::string module_of(const Work& work) const;
  Value rows(const std::map<std::string, Total>& totals) const;

  const ir::Program& program_;
  std::map<const void*, std::string> module_names_;
  std::map<std::string, Total> operators_;
  std::map<std::string, Total> modules_;
  // How many stretches and launches, by reason and place.
  std::map<std::pair<std::string, std::string>, std::pair<int64_t, int64_t>> stretch_ends_;
  std::vector<Event> open_;
  std::vector<Event> events_;
  Clock::time_point call_start_;
  int64_t calls_ = 0;
  int64_t fallbacks_ = 0;
};

void print_profile(std::string_view heading, const Value& rows);
void print_stretch_ends(const Value& rows);

}  // namespace sconce::cli

#endif  // SCONCE_TOOLS_CLI_PROFILE_H_
