// at::Generator, and the one that libtorch has for the whole process.
#ifndef SCONCE_RUNTIME_TORCH_GENERATOR_H_
#define SCONCE_RUNTIME_TORCH_GENERATOR_H_

#include "sconce/runtime/torch/operator_call.h"

namespace at {

struct SCONCE_TORCH_TAG CPUGeneratorImpl {};

// A reference: copies are the same generator.
class Generator {
 public:
  Generator() = default;

  bool defined() const { return handle_.get() != nullptr; }
  void set_current_seed(uint64_t seed) const {
    bridge::run("aten::manual_seed", {handle_, static_cast<int64_t>(seed)});
  }
  uint64_t current_seed() const { return ask("aten::initial_seed"); }
  uint64_t seed() const { return ask("aten::seed"); }
  Device device() const { return kCPU; }

  // Draws lock by themselves. This is for programs that lock around them, as libtorch asks.
  std::mutex& mutex() const { return *mutex_; }

  // Internal.
  explicit Generator(bridge::Handle handle) : handle_(std::move(handle)) {}
  const bridge::Handle& handle() const { return handle_; }

 private:
  uint64_t ask(const char* name) const {
    return sconce_value_as_int(bridge::run(name, {handle_}).get());
  }

  bridge::Handle handle_;
  std::shared_ptr<std::mutex> mutex_ = std::make_shared<std::mutex>();
};

inline constexpr uint64_t default_rng_seed_val = 67280421310721;

template <typename Kind>
Generator make_generator(uint64_t seed = default_rng_seed_val) {
  static_assert(std::is_same_v<Kind, CPUGeneratorImpl>, "the CPU's generator serves every device");
  Generator generator(bridge::run("aten::Generator", {}));
  generator.set_current_seed(seed);
  return generator;
}

namespace detail {

inline Generator createCPUGenerator(uint64_t seed = default_rng_seed_val) {
  return make_generator<CPUGeneratorImpl>(seed);
}

inline const Generator& getDefaultCPUGenerator() {
  static const Generator shared = createCPUGenerator(std::random_device()());
  return shared;
}

}  // namespace detail
}  // namespace at

namespace c10::bridge {

inline Argument::Argument(const at::Generator& generator) : owned_(generator.handle()) {}

// Adds the generator to `keywords`.
inline Handle drawn_from(const optional<at::Generator>& generator, Handle keywords) {
  const bool is_given = generator && generator->defined();
  keywords.set("generator",
               (is_given ? *generator : at::detail::getDefaultCPUGenerator()).handle().get());
  return keywords;
}

}  // namespace c10::bridge

#endif  // SCONCE_RUNTIME_TORCH_GENERATOR_H_
