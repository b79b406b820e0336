// One file that needs nothing beside it: the model is in its read-only data.
#include <iostream>
#include <iterator>
#include <string>

#include "sconce/runtime/embedded.h"

int main() {
  const absl::StatusOr<sconce::Module> model = sconce::load_embedded("digits.pt", {.threads = 1});
  const std::string drawing(std::istreambuf_iterator<char>(std::cin), {});
  const absl::StatusOr<sconce::Value> answer =
      model.ok() ? model->forward({drawing}) : model.status();
  if (!answer.ok()) {
    std::cerr << answer.status().message() << '\n';
    return 1;
  }
  std::cout << answer->as_string() << '\n';
}
