#include "sconce/devices/status.h"

#include "absl/strings/str_cat.h"

namespace sconce {

void Piece::append_c_string(const void* text, std::string& out) {
  out += static_cast<const char*>(text);
}

void Piece::append_int(int64_t value, std::string& out) { absl::StrAppend(&out, value); }

void Piece::append_double(double value, std::string& out) { absl::StrAppend(&out, value); }

void Piece::append_sizes(absl::Span<const int64_t> sizes, std::string& out) {
  out += '[';
  for (size_t i = 0; i < sizes.size(); ++i) absl::StrAppend(&out, i > 0 ? ", " : "", sizes[i]);
  out += ']';
}

std::string join_pieces(std::initializer_list<Piece> pieces) {
  std::string text;
  for (const Piece& piece : pieces) piece.append_to(text);
  return text;
}

absl::Status make_error(absl::StatusCode code, std::initializer_list<Piece> pieces) {
  return {code, join_pieces(pieces)};
}

absl::Status annotate(const absl::Status& status, std::string_view prefix,
                      std::string_view suffix) {
  if (status.ok()) return status;
  return make_error(status.code(), {prefix, status.message(), suffix});
}

std::string join(absl::Span<const std::string> items, std::string_view separator) {
  std::string text;
  for (size_t i = 0; i < items.size(); ++i) {
    if (i > 0) text += separator;
    text += items[i];
  }
  return text;
}

}  // namespace sconce
