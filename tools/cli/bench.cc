#include <algorithm>
#include <chrono>
#include <map>

#include "absl/strings/str_format.h"
#include "sconce/runtime/method_call.h"
#include "sconce/tools/cli/allocation_count.h"
#include "sconce/tools/cli/inputs.h"
#include "sconce/tools/cli/json.h"
#include "sconce/tools/cli/model_flags.h"
#include "sconce/tools/cli/summary.h"

namespace sconce::cli {
namespace {

using Clock = std::chrono::steady_clock;

constexpr Flag kProfile{"--profile", "", "Also show the time of each operator"};

constexpr double kWarmUpMs = 200;
constexpr double kMeasureMs = 1000;
constexpr double kProfileMs = 300;
constexpr size_t kFewestCalls = 3;

double ms_since(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

class OperatorTimes final : public internal::Profiler {
 public:
  struct Total {
    double ms = 0;
    int64_t calls = 0;
    int64_t host_fallbacks = 0;
  };

  // An operator that calls back into the model, as a sort can, is charged for all of it.
  void begin_operator(const ir::Schema& schema) override {
    if (depth_++ > 0) return;
    current_ = &totals_[schema.name];
    start_ = Clock::now();
  }
  void end_operator() override {
    if (--depth_ > 0) return;
    current_->ms += ms_since(start_);
    ++current_->calls;
  }
  void on_launch(const Launch& launch, bool staged) override {
    if (staged) ++current_->host_fallbacks;
  }

  std::vector<std::pair<std::string, Total>> slowest_first() const {
    std::vector<std::pair<std::string, Total>> totals(totals_.begin(), totals_.end());
    std::sort(totals.begin(), totals.end(),
              [](const auto& a, const auto& b) { return a.second.ms > b.second.ms; });
    return totals;
  }

 private:
  std::map<std::string, Total> totals_;
  Total* current_ = nullptr;
  Clock::time_point start_;
  int depth_ = 0;
};

// The milliseconds of each call, in ascending order.
absl::StatusOr<std::vector<double>> time_calls(absl::FunctionRef<absl::Status()> call,
                                               double for_ms) {
  std::vector<double> times;
  for (const auto begin = Clock::now(); times.size() < kFewestCalls || ms_since(begin) < for_ms;) {
    const auto start = Clock::now();
    SCONCE_RETURN_IF_ERROR(call());
    times.push_back(ms_since(start));
  }
  std::sort(times.begin(), times.end());
  return times;
}

Value profile_rows(const OperatorTimes& profile, int64_t calls) {
  std::vector<Value> rows;
  for (const auto& [name, total] : profile.slowest_first()) {
    rows.push_back(Value::dict({{"operator", name},
                                {"ms", total.ms / static_cast<double>(calls)},
                                {"calls", total.calls / calls},
                                {"host_fallbacks", total.host_fallbacks / calls}}));
  }
  return Value::list(std::move(rows));
}

void print_report(const Value& report) {
  for (const auto& [name, figure] : report.entries()) {
    if (!figure.is_number()) continue;
    print_result(absl::StrFormat("%-24s %.5g", to_string(name), figure.as_scalar().to_double()));
  }
  const Value* rows = report.find("profile");
  if (rows == nullptr) return;
  print_result(absl::StrFormat("\n%10s %7s %9s  %s", "ms", "calls", "fallbacks", "operator"));
  for (const Value& row : rows->items()) {
    print_result(absl::StrFormat("%10.4f %7d %9d  %s", row.find("ms")->as_float(),
                                 row.find("calls")->as_int(), row.find("host_fallbacks")->as_int(),
                                 to_string(*row.find("operator"))));
  }
}

absl::Status bench(const CommandLine& line) {
  SCONCE_ASSIGN_OR_RETURN(LoadOptions options, load_options(line));
  options.on_print = nullptr;
  auto start = Clock::now();
  SCONCE_ASSIGN_OR_RETURN(const Module module, load_module(line, options));
  const double load_ms = ms_since(start);
  SCONCE_ASSIGN_OR_RETURN(const std::vector<Value> calls, read_calls(line, module));
  SCONCE_ASSIGN_OR_RETURN(const std::vector<Value> arguments,
                          place_arguments(calls[0], module.device()));
  const std::string_view method = method_name(line);
  const auto call = [&] { return module.run_method(method, arguments).status(); };

  start = Clock::now();
  SCONCE_RETURN_IF_ERROR(call());
  const double first_ms = ms_since(start);
  SCONCE_RETURN_IF_ERROR(time_calls(call, kWarmUpMs).status());
  SCONCE_ASSIGN_OR_RETURN(const std::vector<double> times, time_calls(call, kMeasureMs));
  const int64_t allocations = count_allocations([&call] { call().IgnoreError(); });

  OperatorTimes profile;
  const internal::LoadedProgram& program = module.program();
  const auto profiled_call = [&] {
    return internal::run_method(program, program.program().root, method, arguments, {}, &profile)
        .status();
  };
  SCONCE_ASSIGN_OR_RETURN(const std::vector<double> profiled,
                          time_calls(profiled_call, line.has(kProfile) ? kProfileMs : 0));
  const Value rows = profile_rows(profile, std::ssize(profiled));
  int64_t fallbacks = 0;
  for (const Value& row : rows.items()) fallbacks += row.find("host_fallbacks")->as_int();

  std::vector<std::pair<Value, Value>> figures = {{"load_ms", load_ms},
                                                  {"first_ms", first_ms},
                                                  {"median_ms", times[times.size() / 2]},
                                                  {"p99_ms", times[times.size() * 99 / 100]},
                                                  {"calls", times.size()},
                                                  {"allocations_per_call", allocations},
                                                  {"host_fallbacks_per_call", fallbacks}};
  if (line.has(kProfile)) figures.emplace_back("profile", rows);
  const Value report = Value::dict(std::move(figures));
  if (line.has(kJson)) return print_json(report);
  print_report(report);
  return absl::OkStatus();
}

}  // namespace

Command bench_command() {
  return {"bench",
          "MODEL [INPUT...]",
          1,
          SIZE_MAX,
          "Warms a model up, then times calls for about a second.",
          with_model_flags({kInputs, kMethod, kJson, kProfile}),
          R"(Inputs are those of `sconce run`.

Examples:
  sconce bench model.pt rand:1x3x224x224 --threads 2
  sconce bench model.pt --inputs inputs.pt --profile)",
          bench};
}

}  // namespace sconce::cli
