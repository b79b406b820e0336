#include "sconce/tools/cli/summary.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_format.h"
#include "sconce/ir/containers.h"
#include "sconce/tools/cli/command.h"
#include "sconce/tools/cli/escape.h"
#include "sconce/tools/cli/tensor_values.h"

namespace sconce::cli {
namespace {

constexpr int64_t kMostElementsShown = 64;
constexpr int64_t kElementsAtEachEnd = 3;
constexpr int kDeepestShown = 16;

std::string format_number(Scalar number) {
  if (number.is_complex()) return absl::StrFormat("%.5g%+.5gj", number.to_double(), number.imag());
  if (std::isnan(number.to_double())) return "nan";  // Whatever its sign.
  return number.is_float() ? absl::StrFormat("%.5g", number.to_double()) : to_string(Value(number));
}

std::string format_rows(const Tensor& plain, Ints sizes, int64_t& next, const std::string& indent) {
  if (sizes.empty()) return format_number(element_at(plain, next++));
  std::vector<std::string> rows;
  rows.reserve(sizes[0]);
  for (int64_t i = 0; i < sizes[0]; ++i) {
    rows.push_back(format_rows(plain, sizes.subspan(1), next, indent + " "));
  }
  return concat("[", join(rows, sizes.size() == 1 ? ", " : ",\n " + indent), "]");
}

std::string format_ends(const Tensor& plain) {
  std::vector<std::string> shown;
  for (int64_t i = 0; i < 2 * kElementsAtEachEnd; ++i) {
    if (i == kElementsAtEachEnd) shown.emplace_back("...");
    const int64_t at = i < kElementsAtEachEnd ? i : plain.numel() - 2 * kElementsAtEachEnd + i;
    shown.push_back(format_number(element_at(plain, at)));
  }
  return concat("[", join(shown, ", "), "]");
}

std::string format_statistics(const Tensor& plain) {
  int64_t lowest = -1;
  int64_t highest = -1;
  int64_t nans = 0;
  double sum = 0;
  for (int64_t i = 0; i < plain.numel(); ++i) {
    const double x = element_at(plain, i).to_double();
    sum += x;
    if (std::isnan(x)) {
      ++nans;
      continue;
    }
    if (lowest < 0 || x < element_at(plain, lowest).to_double()) lowest = i;
    if (highest < 0 || x > element_at(plain, highest).to_double()) highest = i;
  }
  if (lowest < 0) return "all nan";
  return concat("min ", format_number(element_at(plain, lowest)), " at ", lowest, ", max ",
                format_number(element_at(plain, highest)), " at ", highest, ", ",
                nans > 0
                    ? concat(nans, " nan")
                    : concat("mean ", format_number(sum / static_cast<double>(plain.numel()))));
}

std::string summarize_tensor(const Tensor& tensor, const std::string& indent) {
  std::string text = to_string(tensor);
  const absl::StatusOr<Tensor> plain = plain_tensor(tensor);
  if (!plain.ok() || plain->numel() == 0) return text;
  text += plain->dim() == 0 ? " " : "\n" + indent;
  int64_t next = 0;
  if (plain->numel() <= kMostElementsShown) {
    return text + format_rows(*plain, plain->sizes(), next, indent);
  }
  text += format_ends(*plain);
  return is_complex(plain->dtype()) ? text : concat(text, "\n", indent, format_statistics(*plain));
}

// Containers that share their items can be without end, so it looks at only so many values.
class Summarizer {
 public:
  std::string summarize(const Value& value, int depth) {
    const std::string indent(2 * static_cast<size_t>(depth), ' ');
    if (value.is_tensor()) return summarize_tensor(value.as_tensor(), indent + "  ");
    if (!holds_tensor(value, depth)) return to_string(value);
    const ir::Type* named = value.is_tuple() ? value.as_tuple()->named_type.get() : nullptr;
    std::string text = value.is_dict() ? "dict" : value.is_list() ? "list" : "tuple";
    for (size_t i = 0; i < value.items().size() + value.entries().size(); ++i) {
      if (looks_left_ <= 0) return concat(text, "\n", indent, "  ...");
      const auto [key, item] =
          value.is_dict() ? value.entries()[i]
                          : std::pair(named != nullptr ? Value(named->fields[i].name) : Value(i),
                                      value.items()[i]);
      const std::string line = concat("\n", indent, "  ", key, ": ", summarize(item, depth + 1));
      looks_left_ -= 1 + std::ssize(line) / 16;
      text += line;
    }
    return text;
  }

 private:
  bool holds_tensor(const Value& value, int depth) {
    if (value.is_tensor()) return true;
    const auto holds = [&](const Value& item) { return holds_tensor(item, depth + 1); };
    return depth < kDeepestShown && --looks_left_ > 0 &&
           (std::any_of(value.items().begin(), value.items().end(), holds) ||
            std::any_of(value.entries().begin(), value.entries().end(),
                        [&holds](const auto& entry) { return holds(entry.second); }));
  }

  int64_t looks_left_ = int64_t{1} << 22;
};

}  // namespace

std::string summarize(const Value& value) { return Summarizer().summarize(value, 0); }

std::string format_bytes(uint64_t bytes) {
  if (bytes < 1024) return concat(bytes, " bytes");
  constexpr const char* kUnits[] = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  size_t unit = 0;
  while (bytes >> (10 * (unit + 1)) >= 1024) ++unit;
  return absl::StrFormat("%.1f %s", std::ldexp(bytes, -10 * static_cast<int>(unit + 1)),
                         kUnits[unit]);
}

void print_section(std::string_view heading, const std::vector<std::string>& lines, size_t most) {
  if (lines.empty()) return;
  print_result(concat("\n", heading, ":"));
  for (const std::string& line : absl::MakeSpan(lines).subspan(0, most))
    print_result("  " + for_one_line(line));
  if (lines.size() > most) print_result(concat("  and ", lines.size() - most, " more; see --json"));
}

}  // namespace sconce::cli
