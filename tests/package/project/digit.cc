// A dependent's program, which try.sh builds.
#include <iostream>

#include "sconce/runtime/jit_load.h"

int main(int argc, char** argv) {
  const absl::StatusOr<sconce::Module> module = sconce::jit_load(argc > 1 ? argv[1] : "", "cpu");
  const absl::StatusOr<sconce::Value> answer =
      module.ok() ? module->forward({".######. ......#. .....#.. .....#.. "
                                     "....#... ...#.... ...#.... ...#...."})
                  : module.status();
  std::cout << (answer.ok() ? to_string(*answer) : answer.status().ToString()) << '\n';
}
