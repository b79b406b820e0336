#include "sconce/devices/support/cores.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <thread>

namespace sconce {
namespace {

// Empty if the machine has more cores than the set can hold.
cpu_set_t cores_of_main_thread() {
  cpu_set_t cores = {};
  sched_getaffinity(getpid(), sizeof cores, &cores);
  return cores;
}

const cpu_set_t kCoresAtStart = cores_of_main_thread();

// Empty if it cannot be read. These files are a few lines long.
std::string read_short_file(const std::string& path) {
  std::FILE* file = std::fopen(path.c_str(), "re");
  if (file == nullptr) return {};
  constexpr size_t kMostBytes = 8192;
  std::string text(kMostBytes, '\0');
  text.resize(std::fread(text.data(), 1, text.size(), file));
  std::fclose(file);
  return text;
}

// `text` is the microseconds allowed and then those of the period. No limit is "max" or -1.
std::optional<int> parse_quota(const std::string& text) {
  char* rest = nullptr;
  const int64_t allowed = std::strtoll(text.c_str(), &rest, 10);
  const int64_t period = std::strtoll(rest, nullptr, 10);
  if (allowed <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(std::min<int64_t>((allowed - 1) / period + 1, CPU_SETSIZE));
}

// Takes what stands before the first `separator` off `text`.
std::string take_until(char separator, std::string_view& text) {
  const std::string taken(text.substr(0, text.find(separator)));
  text.remove_prefix(std::min(taken.size() + 1, text.size()));
  return taken;
}

}  // namespace

std::optional<int> cgroup_cpu_quota(const std::string& root) {
  const std::string mount = root + "/sys/fs/cgroup";
  const std::string listing = read_short_file(root + "/proc/self/cgroup");
  std::optional<int> tightest;
  // A line is "number:controllers:group", where version 2 names no controller.
  for (std::string_view rest = listing; !rest.empty();) {
    take_until(':', rest);
    const std::string controllers = take_until(':', rest);
    std::string group = take_until('\n', rest) + "/";
    const bool is_version_1 = ("," + controllers + ",").find(",cpu,") != std::string::npos;
    if (!is_version_1 && !controllers.empty()) continue;
    // A container may see its own group at the top of the mount, which this walk reaches last.
    for (size_t end = 0; (end = group.rfind('/')) != std::string::npos;) {
      group.resize(end);
      const std::string folder = mount + (is_version_1 ? "/cpu" : "") + group;
      const std::optional<int> quota =
          parse_quota(is_version_1 ? read_short_file(folder + "/cpu.cfs_quota_us") +
                                         read_short_file(folder + "/cpu.cfs_period_us")
                                   : read_short_file(folder + "/cpu.max"));
      if (quota && (!tightest || *quota < *tightest)) tightest = quota;
    }
  }
  return tightest;
}

int default_thread_count() {
  static const std::optional<int> quota = cgroup_cpu_quota();
  const cpu_set_t cores = cores_of_main_thread();
  int64_t count = CPU_COUNT(&cores) > 0 ? CPU_COUNT(&cores) : std::thread::hardware_concurrency();
  if (quota) count = std::min<int64_t>(count, *quota);
  // It may be a list, whose first number is for the outermost loops.
  const char* setting = std::getenv("OMP_NUM_THREADS");
  const int64_t asked = setting == nullptr ? 0 : std::strtoll(setting, nullptr, 10);
  if (asked > 0) count = std::min(count, asked);
  return static_cast<int>(std::max<int64_t>(count, 1));
}

void unpin(pthread_t thread, int threads) {
  cpu_set_t cores = cores_of_main_thread();
  if (CPU_COUNT(&cores) < threads) CPU_OR(&cores, &cores, &kCoresAtStart);
  pthread_setaffinity_np(thread, sizeof cores, &cores);  // If it fails, the thread still works.
}

}  // namespace sconce
