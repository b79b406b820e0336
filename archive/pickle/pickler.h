#ifndef SCONCE_ARCHIVE_PICKLE_PICKLER_H_
#define SCONCE_ARCHIVE_PICKLE_PICKLER_H_

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "sconce/archive/pickle/pickle_opcodes.h"
#include "sconce/devices/shape.h"

namespace sconce::archive {

// Writes the part of pickle protocol 2 that Python, torch.load(weights_only=True) and TorchScript
// all read. A call is begin_call(), its arguments, and end_call().
class Pickler {
 public:
  Pickler() { put(Opcode::kProtocol, 2, 1); }

  std::string finish();

  void put(Opcode opcode, uint64_t operand = 0, size_t width = 0);
  void put_bool(bool value) { put(value ? Opcode::kTrue : Opcode::kFalse); }
  void put_int(int64_t value);
  void put_wide_int(std::string_view little_endian);  // Of up to 255 bytes.
  void put_ints(Ints values);                         // As a tuple.
  void put_float(double value);
  void put_text(std::string_view text);  // Of up to 4 GiB.
  void put_global(std::string_view name);

  // For Python only.
  void put_bytes(std::string_view bytes);
  void put_text_or_bytes(std::string_view text);  // Whichever it can be.

  void begin_call(std::string_view name);
  void end_call();

  // Keeps the value that was written last.
  uint32_t remember();
  void recall(uint32_t index) { put(Opcode::kGet4, index, 4); }

 private:
  std::string bytes_;
  std::map<std::string, uint32_t> globals_;
  uint32_t memo_size_ = 0;
};

}  // namespace sconce::archive

#endif  // SCONCE_ARCHIVE_PICKLE_PICKLER_H_
