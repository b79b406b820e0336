#include "sconce/archive/pickle/pickler.h"

#include <bit>
#include <utility>

#include "sconce/archive/bytes.h"
#include "sconce/devices/status.h"

namespace sconce::archive {
namespace {

bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    if (!take_utf8(text)) return false;
  }
  return true;
}

}  // namespace

std::string Pickler::finish() {
  put(Opcode::kStop);
  return std::move(bytes_);
}

void Pickler::put(Opcode opcode, uint64_t operand, size_t width) {
  bytes_ += static_cast<char>(opcode);
  append_number(operand, width, bytes_);
}

void Pickler::put_int(int64_t value) {
  if (value == static_cast<uint8_t>(value)) return put(Opcode::kInt1, value, 1);
  if (value == static_cast<int32_t>(value)) return put(Opcode::kInt4, value, 4);
  put(Opcode::kLong1, sizeof(value), 1);  // TorchScript reads no other length.
  append_number(value, sizeof(value), bytes_);
}

void Pickler::put_wide_int(std::string_view little_endian) {
  put(Opcode::kLong1, little_endian.size(), 1);
  bytes_ += little_endian;
}

void Pickler::put_ints(Ints values) {
  put(Opcode::kMark);
  for (const int64_t value : values) put_int(value);
  put(Opcode::kTuple);
}

void Pickler::put_float(double value) {
  put(Opcode::kFloat, __builtin_bswap64(std::bit_cast<uint64_t>(value)), sizeof(value));
}

void Pickler::put_text(std::string_view text) {
  put(Opcode::kText4, text.size(), 4);
  bytes_ += text;
}

void Pickler::put_global(std::string_view name) {
  const auto [known, is_new] = globals_.try_emplace(std::string(name));
  if (!is_new) return recall(known->second);
  const size_t dot = name.rfind('.');
  put(Opcode::kGlobal);
  bytes_ += concat(name.substr(0, dot), '\n', name.substr(dot + 1), '\n');
  known->second = remember();
}

// Protocol 2 has no bytes, and spells them as text with one code point for each.
void Pickler::put_bytes(std::string_view bytes) {
  std::string code_points;
  for (const char byte : bytes) append_utf8(static_cast<uint8_t>(byte), code_points);
  begin_call("_codecs.encode");
  put_text(code_points);
  put_text("latin1");
  end_call();
}

void Pickler::put_text_or_bytes(std::string_view text) {
  return is_utf8(text) ? put_text(text) : put_bytes(text);
}

void Pickler::begin_call(std::string_view name) {
  put_global(name);
  put(Opcode::kMark);
}

void Pickler::end_call() {
  put(Opcode::kTuple);
  put(Opcode::kReduce);
}

uint32_t Pickler::remember() {
  put(Opcode::kPut4, memo_size_, 4);
  return memo_size_++;
}

}  // namespace sconce::archive
