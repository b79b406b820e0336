// Packed parameters go wherever their module goes.
#include <sstream>

#include "sconce/ir/containers.h"
#include "sconce/tests/runtime/helpers.h"
#include "sconce/tests/support/compare.h"
#include "sconce/tests/support/opaque_backend.h"

namespace sconce::test {
namespace {

Module load() { return must(jit_load("tests/quantized/model.pt")); }

// Several calls, since later ones may run as a plan.
void expect_answer(const Module& module) {
  for (int call = 0; call < 4; ++call) {
    const Value result = must(module.forward({must(module.attribute("example"))}));
    EXPECT_TRUE(succeeds(compare_values(result, must(module.attribute("answer")))));
  }
}

// The weights as the kernels read them. Null unless they were packed beforehand.
const Storage* packed_weights(const Module& module, std::string_view path) {
  const Value object = must(module.attribute(path));
  const std::vector<Value>& slots = object.as_object()->slots;
  return slots.size() < 2 ? nullptr : slots[1].items()[0].as_tensor().storage().get();
}

TEST(PackedParameters, ArePackedAtLoadAndSharedWithClones) {
  const Module module = load();
  const Module clone = must(module.clone());
  for (const char* path : {"conv._packed_params", "head._packed_params._packed_params"}) {
    EXPECT_NE(packed_weights(module, path), nullptr) << path;
    EXPECT_EQ(packed_weights(module, path), packed_weights(clone, path)) << path;
  }
  expect_answer(module);
  expect_answer(clone);
}

TEST(PackedParameters, MoveWithTheModule) {
  OpaqueBackend::install("opaque");
  Module module = load();
  for (const char* name : {"opaque:0", "cpu", "meta"}) {
    SCOPED_TRACE(name);
    ASSERT_TRUE(succeeds(module.to(name)));
    EXPECT_EQ(packed_weights(module, "conv._packed_params")->device(), device(name));
    expect_answer(module);
  }
}

TEST(PackedParameters, StandInForLargeOriginals) {
  OpaqueBackend::install("other");
  Module module = must(jit_load("tests/quantized/large.pt"));
  expect_answer(module);
  const Value head = must(module.attribute("head._packed_params._packed_params"));
  EXPECT_TRUE(head.as_object()->slots[0].items()[0].as_tensor().storage()->is_parked());
  for (const char* name : {"cpu", "other:0"}) {
    ASSERT_TRUE(succeeds(module.to(name)));
    std::stringstream file;
    ASSERT_TRUE(succeeds(module.save(file)));
    expect_answer(must(jit_load(file, "cpu")));
  }
}

TEST(PackedParameters, AreSavedAsTheirStates) {
  std::stringstream file;
  ASSERT_TRUE(succeeds(load().save(file)));
  expect_answer(must(jit_load(file)));
}

}  // namespace
}  // namespace sconce::test
