// libFuzzer's entry for the targets that need the whole runtime.
#include <cstdlib>

#include "sconce/tests/robustness/fuzz/targets.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  const char* target = std::getenv("SCONCE_FUZZ_TARGET");
  const bool is_operator = target != nullptr && target == std::string_view("operator");
  (is_operator ? sconce::test::fuzz_operator : sconce::test::fuzz_run)({data, size}).IgnoreError();
  return 0;
}
