// Values that go by name.
#ifndef SCONCE_RUNTIME_NAMED_H_
#define SCONCE_RUNTIME_NAMED_H_

#include <string>
#include <utility>
#include <vector>

#include "sconce/ir/value.h"

namespace sconce {

using KeywordArguments = std::vector<std::pair<std::string, Value>>;

// A name is a path from this module, such as "layer1.0.conv.weight".
template <typename T>
using Named = std::vector<std::pair<std::string, T>>;

}  // namespace sconce

#endif  // SCONCE_RUNTIME_NAMED_H_
