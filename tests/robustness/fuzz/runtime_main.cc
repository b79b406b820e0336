// libFuzzer's entry for the targets that need the whole runtime.
#include <cstdlib>

#include "sconce/tests/robustness/fuzz/targets.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  const char* target = std::getenv("SCONCE_FUZZ_TARGET");
  const bool is_operator = target != nullptr && target == std::string_view("operator");
  const std::string_view input(data, size);
  (is_operator ? sconce::test::fuzz_operator(input).status() : sconce::test::fuzz_run(input))
      .IgnoreError();
  return 0;
}
