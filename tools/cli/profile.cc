#include "sconce/tools/cli/profile.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "sconce/devices/prim/flops.h"
#include "sconce/ir/graph.h"
#include "sconce/runtime/load/module_tree.h"
#include "sconce/tools/cli/command.h"
#include "sconce/tools/cli/summary.h"

namespace sconce::cli {
namespace {

constexpr size_t kMostEvents = 100000;
constexpr size_t kMostRowsShown = 30;

std::string describe_line(const ir::Code& code, const ir::Function& function, int line) {
  constexpr size_t kLongestLine = 80;
  return concat(code.location(function, line), ": ",
                code.source_line(function, line).substr(0, kLongestLine));
}

std::string name_of(const internal::Profiler::Work& work) {
  const std::string name = concat(work.is_gradient ? "gradient of " : "", work.operator_name);
  return work.kernel.empty() ? name : concat(name, " (", work.kernel, ")");
}

}  // namespace

Profile::Profile(const ir::Program& program) : program_(program) {
  for (const auto& [path, module] : internal::module_tree(program.root)) {
    module_names_[module.as_object()] = path.empty() ? "(top)" : path;
  }
}

void Profile::begin_call() {
  ++calls_;
  events_.clear();
  call_start_ = Clock::now();
}

void Profile::begin(const Work& work) {
  open_.push_back({work, Clock::now(), {.flops = work.flops}});
}

void Profile::end() {
  Event event = open_.back();
  open_.pop_back();
  auto& [work, start, own, whole_ms] = event;
  whole_ms = std::chrono::duration<double, std::milli>(Clock::now() - start).count();
  own.ms += whole_ms;
  if (!open_.empty()) open_.back().total.ms -= whole_ms;
  if (events_.size() < kMostEvents) events_.push_back(event);
  fallbacks_ += own.fallbacks;
  for (Total* total : {&operators_[name_of(work)], &modules_[module_of(work)]}) {
    *total = {total->ms + own.ms, total->flops + own.flops, total->calls + 1,
              total->fallbacks + own.fallbacks};
  }
}

void Profile::on_launch(const Launch& launch, bool staged) {
  if (open_.empty()) return;
  open_.back().total.flops += prim::count_flops(launch);
  open_.back().total.fallbacks += staged ? 1 : 0;
}

void Profile::on_stretch_end(size_t launches, std::string_view reason, const ir::Function* function,
                             int line) {
  const std::string where =
      function == nullptr ? "" : describe_line(*program_.code, *function, line);
  auto& [stretch_count, launch_count] = stretch_ends_[{std::string(reason), where}];
  ++stretch_count;
  launch_count += static_cast<int64_t>(launches);
}

Value Profile::by_stretch_end() const {
  const auto per_call = [this](int64_t count) {
    return static_cast<double>(count) / static_cast<double>(calls_);
  };
  std::vector<Value> rows;
  rows.reserve(stretch_ends_.size());
  for (const auto& [end, counts] : stretch_ends_) {
    rows.push_back(Value::dict({{"reason", end.first},
                                {"where", end.second},
                                {"stretches", per_call(counts.first)},
                                {"launches", per_call(counts.second)}}));
  }
  std::ranges::stable_sort(rows, std::greater(),
                           [](const Value& row) { return row.find("stretches")->as_float(); });
  return Value::list(std::move(rows));
}

std::string Profile::module_of(const Work& work) const {
  const auto found = module_names_.find(work.self);
  return found == module_names_.end() ? "(other)" : found->second;
}

Value Profile::rows(const std::map<std::string, Total>& totals) const {
  std::vector<std::pair<std::string, Total>> sorted(totals.begin(), totals.end());
  std::sort(sorted.begin(), sorted.end(),
            [](const auto& a, const auto& b) { return a.second.ms > b.second.ms; });
  double all_ms = 0;
  for (const auto& [name, total] : sorted) all_ms += total.ms;
  std::vector<Value> rows;
  rows.reserve(sorted.size());
  for (const auto& [name, total] : sorted) {
    rows.push_back(Value::dict({{"name", name},
                                {"ms", total.ms / static_cast<double>(calls_)},
                                {"share", total.ms / all_ms},
                                {"gflops", total.flops / total.ms / 1e6},
                                {"calls", total.calls / calls_},
                                {"host_fallbacks", total.fallbacks / calls_}}));
  }
  return Value::list(std::move(rows));
}

Value Profile::trace() const {
  std::vector<Value> events;
  events.reserve(events_.size());
  for (const auto& [work, start, total, whole_ms] : events_) {
    events.push_back(Value::dict(
        {{"name", name_of(work)},
         {"ph", "X"},
         {"pid", 1},
         {"tid", 1},
         {"ts", std::chrono::duration<double, std::micro>(start - call_start_).count()},
         {"dur", whole_ms * 1e3},
         {"args", Value::dict({{"module", module_of(work)}, {"flops", total.flops}})}}));
  }
  return Value::dict({{"traceEvents", Value::list(std::move(events))}});
}

void print_profile(std::string_view heading, const Value& rows) {
  std::vector<std::string> lines = {"        ms  share  GFLOP/s  calls  fallbacks"};
  for (const Value& row : rows.items()) {
    lines.push_back(absl::StrFormat("%10.4f %5.1f%% %8.1f %6d %10d  %s", row.find("ms")->as_float(),
                                    100 * row.find("share")->as_float(),
                                    row.find("gflops")->as_float(), row.find("calls")->as_int(),
                                    row.find("host_fallbacks")->as_int(),
                                    to_string(*row.find("name"))));
  }
  print_section(heading, lines, kMostRowsShown + 1);
}

void print_stretch_ends(const Value& rows) {
  if (rows.items().empty()) return;
  std::vector<std::string> lines = {" stretches  launches"};
  for (const Value& row : rows.items()) {
    lines.push_back(absl::StrFormat("%10.1f %9.1f  %s, at %s", row.find("stretches")->as_float(),
                                    row.find("launches")->as_float(),
                                    to_string(*row.find("reason")), to_string(*row.find("where"))));
  }
  print_section("Where stretches end", lines, kMostRowsShown + 1);
}

}  // namespace sconce::cli
