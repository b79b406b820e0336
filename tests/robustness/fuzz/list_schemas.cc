// Prints the schema of each built-in operator, and the name of each alias.
#include <cstdio>

#include "sconce/runtime/ops/table/operator_table.h"

int main() {
  for (const auto* definition : sconce::internal::OperatorTable::instance().definitions()) {
    std::puts(definition->schema);
  }
}
