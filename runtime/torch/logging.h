// The macros in glog's style that libtorch brings along.
#ifndef SCONCE_RUNTIME_TORCH_LOGGING_H_
#define SCONCE_RUNTIME_TORCH_LOGGING_H_

#include "sconce/runtime/torch/errors.h"

// The least severity that is shown: INFO is 0, and VLOG(n) is -n.
namespace c10::bridge {
inline int least_severity = 1;
}  // namespace c10::bridge
static int& FLAGS_caffe2_log_level [[maybe_unused]] = c10::bridge::least_severity;

namespace c10::bridge {

inline constexpr int kINFO = 0, kWARNING = 1, kERROR = 2, kFATAL = 3;

// Gathers one message. `&` binds less tightly than `<<`, so the operators below get it whole.
class LogLine {
 public:
  LogLine(const char* file, int line, int severity) : severity(severity) {
    const std::string_view path = file;
    text << '[' << "VIWEF"[std::clamp(severity + 1, 0, 4)] << ' '
         << path.substr(path.rfind('/') + 1) << ':' << line << "] ";
  }

  template <typename T>
  LogLine& operator<<(const T& part) {
    text << part;
    return *this;
  }
  LogLine& operator<<(std::ostream& (*manipulator)(std::ostream&)) {
    text << manipulator;
    return *this;
  }

  const int severity;
  std::ostringstream text;
};

struct LogWriter {
  void operator&(const LogLine& line) const { std::cerr << line.text.str() + '\n'; }
};

struct LogAborter {
  [[noreturn]] void operator&(const LogLine& line) const {
    LogWriter() & line;
    std::abort();
  }
};

struct LogThrower {
  [[noreturn]] void operator&(const LogLine& line) const { throw Error(line.text.str()); }
};

template <int kSeverity>
using LogSink = std::conditional_t<kSeverity == kFATAL, LogAborter, LogWriter>;

// The two values as text if they fail the comparison, so that each is computed once.
template <typename A, typename B, typename Compare>
std::optional<std::string> find_mismatch(const A& a, const B& b, Compare compare) {
  return compare(a, b) ? std::nullopt : std::optional(c10::str(" (", a, " vs. ", b, "). "));
}

}  // namespace c10::bridge

#define SCONCE_LOG_LINE(severity) ::c10::bridge::LogLine(__FILE__, __LINE__, severity)
#define SCONCE_CHECK_THAT(a, b, symbol, Compare)                                       \
  while (const auto sconce_mismatch = ::c10::bridge::find_mismatch(a, b, Compare<>())) \
  ::c10::bridge::LogThrower() & SCONCE_LOG_LINE(::c10::bridge::kFATAL)                 \
                                    << "Check failed: " #a " " #symbol " " #b << *sconce_mismatch

#define TORCH_CHECK_EQ(a, b) SCONCE_CHECK_THAT(a, b, ==, std::equal_to)
#define TORCH_CHECK_NE(a, b) SCONCE_CHECK_THAT(a, b, !=, std::not_equal_to)
#define TORCH_CHECK_LT(a, b) SCONCE_CHECK_THAT(a, b, <, std::less)
#define TORCH_CHECK_LE(a, b) SCONCE_CHECK_THAT(a, b, <=, std::less_equal)
#define TORCH_CHECK_GT(a, b) SCONCE_CHECK_THAT(a, b, >, std::greater)
#define TORCH_CHECK_GE(a, b) SCONCE_CHECK_THAT(a, b, >=, std::greater_equal)

#ifndef LOG  // A program's own, or glog's, stays.
#define SCONCE_LOG_IF(severity, condition)                                                        \
  !((condition) && ((severity) >= FLAGS_caffe2_log_level || (severity) == ::c10::bridge::kFATAL)) \
      ? (void)0                                                                                   \
      : ::c10::bridge::LogSink<severity>() & SCONCE_LOG_LINE(severity)
#define LOG_IF(severity, condition) SCONCE_LOG_IF(::c10::bridge::k##severity, condition)
#define LOG(severity) SCONCE_LOG_IF(::c10::bridge::k##severity, true)
#define VLOG_IS_ON(level) (-(level) >= FLAGS_caffe2_log_level)
#define VLOG_IF(level, condition) \
  !((condition) && VLOG_IS_ON(level)) ? (void)0 : ::c10::bridge::LogWriter() & SCONCE_LOG_LINE(-1)
#define VLOG(level) VLOG_IF(level, true)
#endif

#ifndef CHECK
#define CHECK(condition)                                                             \
  (condition) ? (void)0                                                              \
              : ::c10::bridge::LogAborter() & SCONCE_LOG_LINE(::c10::bridge::kFATAL) \
                                                  << "Check failed: " #condition " "
#endif

#endif  // SCONCE_RUNTIME_TORCH_LOGGING_H_
