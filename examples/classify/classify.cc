// Names what a photograph shows, with the model that export.py writes.
#include <stb/stb_image.h>

#include <iostream>
#include <memory>

#include "sconce/runtime/jit_load.h"

template <typename Message>
static int fail(const Message& message) {
  std::cerr << message << '\n';
  return 1;
}

int main(int argc, char** argv) {
  if (argc != 3) return fail("Usage: classify resnet18.pt photo.jpg");
  const absl::StatusOr<sconce::Module> model = sconce::jit_load(argv[1], "cpu");
  if (!model.ok()) return fail(model.status().message());

  int width = 0;
  int height = 0;
  const std::unique_ptr<uint8_t, void (*)(void*)> pixels(
      stbi_load(argv[2], &width, &height, nullptr, STBI_rgb), stbi_image_free);
  if (!pixels) return fail(std::string(argv[2]) + ": " + stbi_failure_reason());

  const absl::StatusOr<sconce::Value> best =
      model->forward({sconce::Tensor::from_blob(pixels.get(), {height, width, 3})});
  if (!best.ok()) return fail(best.status().message());
  for (const sconce::Value& guess : best->items()) {
    std::cout << guess.items()[1].as_float() << '\t' << guess.items()[0].as_string() << '\n';
  }
}
