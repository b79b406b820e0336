#ifndef SCONCE_ARCHIVE_PICKLE_PICKLE_OPCODES_H_
#define SCONCE_ARCHIVE_PICKLE_PICKLE_OPCODES_H_

#include <cstdint>

namespace sconce::archive {

// The binary opcodes of pickle protocols 2 to 5. A trailing number is the width in bytes of the
// operand, or of the length that comes before it; for tuples it is the number of items.
enum class Opcode : uint8_t {
  kProtocol = 0x80,
  kFrame = 0x95,
  kStop = '.',
  kMark = '(',

  kNone = 'N',
  kTrue = 0x88,
  kFalse = 0x89,
  kInt1 = 'K',
  kInt2 = 'M',
  kInt4 = 'J',
  kLong1 = 0x8a,
  kLong4 = 0x8b,
  kFloat = 'G',

  kText1 = 0x8c,
  kText4 = 'X',
  kText8 = 0x8d,
  kBytes1 = 'C',
  kBytes4 = 'B',
  kBytes8 = 0x8e,
  kByteArray8 = 0x96,
  kOldString1 = 'U',
  kOldString4 = 'T',

  kEmptyTuple = ')',
  kTuple1 = 0x85,
  kTuple2 = 0x86,
  kTuple3 = 0x87,
  kTuple = 't',
  kEmptyList = ']',
  kList = 'l',
  kAppend = 'a',
  kAppends = 'e',
  kEmptyDict = '}',
  kDict = 'd',
  kSetItem = 's',
  kSetItems = 'u',
  kEmptySet = 0x8f,
  kFrozenSet = 0x91,
  kAddItems = 0x90,

  kGlobal = 'c',
  kStackGlobal = 0x93,
  kReduce = 'R',
  kNewObject = 0x81,
  kBuild = 'b',
  kPersistentId = 'Q',

  kPut1 = 'q',
  kPut4 = 'r',
  kMemoize = 0x94,
  kGet1 = 'h',
  kGet4 = 'j',
};

}  // namespace sconce::archive

#endif  // SCONCE_ARCHIVE_PICKLE_PICKLE_OPCODES_H_
