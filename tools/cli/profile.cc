#include "sconce/tools/cli/profile.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "sconce/devices/prim/flops.h"
#include "sconce/runtime/load/module_tree.h"
#include "sconce/tools/cli/command.h"
#include "sconce/tools/cli/summary.h"

namespace sconce::cli {
namespace {

constexpr size_t kMostEvents = 100000;
constexpr size_t kMostRowsShown = 30;

std::string name_of(const internal::Profiler::Work& work) {
  return work.kernel.empty() ? std::string(work.operator_name)
                             : concat(work.operator_name, " (", work.kernel, ")");
}

}  // namespace

Profile::Profile(const Value& top_module) {
  for (const auto& [path, module] : internal::module_tree(top_module)) {
    module_names_[module.as_object()] = path.empty() ? "(top)" : path;
  }
}

void Profile::begin_call() {
  ++calls_;
  events_.clear();
}

// An operator that calls back into the model, as a sort can, is charged for all of it.
void Profile::begin(const Work& work) {
  if (depth_++ > 0) return;
  if (events_.size() == kMostEvents) events_.pop_back();
  events_.push_back({work, Clock::now(), {.flops = work.flops}});
}

void Profile::end() {
  if (--depth_ > 0) return;
  auto& [work, start, own] = events_.back();
  own.ms = std::chrono::duration<double, std::milli>(Clock::now() - start).count();
  fallbacks_ += own.fallbacks;
  for (Total* total : {&operators_[name_of(work)], &modules_[module_of(work)]}) {
    *total = {total->ms + own.ms, total->flops + own.flops, total->calls + 1,
              total->fallbacks + own.fallbacks};
  }
}

void Profile::on_launch(const Launch& launch, bool staged) {
  if (depth_ == 0) return;
  events_.back().total.flops += prim::count_flops(launch);
  events_.back().total.fallbacks += staged ? 1 : 0;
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
  for (const auto& [work, start, total] : events_) {
    events.push_back(Value::dict(
        {{"name", name_of(work)},
         {"ph", "X"},
         {"pid", 1},
         {"tid", 1},
         {"ts", std::chrono::duration<double, std::micro>(start - events_[0].start).count()},
         {"dur", total.ms * 1e3},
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

}  // namespace sconce::cli
