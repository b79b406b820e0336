// Module::save, and convert on TorchScript archives.
#include "sconce/archive/write.h"
#include "sconce/ir/containers.h"
#include "sconce/ir/printer/source_text.h"
#include "sconce/runtime/jit_load.h"
#include "sconce/runtime/move_value.h"
#include "sconce/runtime/saving/convert.h"
#include "sconce/tests/saving/helpers.h"

namespace sconce::test {
namespace {

Module reloaded(const Module& module) {
  std::stringstream stream;
  EXPECT_OK(module.save(stream));
  return must(jit_load(stream));
}

// Writes a module that has these members and no attributes.
std::string archive_with(const std::string& members, std::vector<Value> constants = {},
                         int version = 3) {
  const std::string path = scratch_folder() + "model.pt";
  const Value root = ir::make_object(ir::named_type(ir::TypeKind::kClass, "__torch__.M"));
  const std::string source = "class M(Module):\n  __parameters__ = []" + members;
  EXPECT_OK(archive::write_script_archive(
      {root, {{"__torch__.py", source}}, std::move(constants), {}, version}, path));
  return path;
}

std::string converted(const std::string& path, const ConvertOptions& options) {
  const std::string copy = scratch_folder() + "converted.pt";
  EXPECT_OK(convert(path, copy, options));
  return copy;
}

// The devices of what forward returns, such as "cpu foo:0".
std::string devices_from(const Module& module, std::vector<Value> arguments) {
  const Value result = must(module.forward(std::move(arguments)));
  std::string names;
  for (const Value& item : result.items()) {
    names += (names.empty() ? "" : " ") +
             to_string(item.is_tensor() ? Value(item.as_tensor().device()) : item);
  }
  return names;
}

TEST(ModuleSaveTest, XorGoesToFooAndIsRestoredThere) {
  Module module = must(jit_load(fixture("xor.pt")));
  ASSERT_OK(module.to(foo()));
  const std::string path = scratch_folder() + "xor.pt";
  ASSERT_OK(module.save(path));

  const Module restored = must(jit_load(path));
  EXPECT_EQ(restored.device(), foo());
  const Value inputs = must(to_device(floats({0, 0, 0, 1, 1, 0, 1, 1}, {4, 2}), foo()));
  const Tensor answers = must(restored.forward({inputs})).as_tensor();
  EXPECT_EQ(answers.device(), foo());
  EXPECT_OK(compare_tensors(answers, floats({0, 1, 1, 0}, {4, 1}), {0.05}));
}

TEST(ModuleSaveTest, KeepsCurrentStateTiesAndExtraFiles) {
  const Module module = must(jit_load(fixture("stateful.pt")));
  const Value x = floats({1, 1}, {2});
  must(module.forward({x}));
  std::stringstream stream;
  ASSERT_OK(module.save(stream, {{"a/b.txt", "added"}}));
  const Module copy = must(jit_load(stream));

  const Value answer = Value::tuple({floats({18, 33}, {2}), "keen", int64_t{1} << 40, 1});
  EXPECT_OK(compare_values(must(copy.forward({x})), answer));
  EXPECT_OK(compare_values(must(module.forward({x})), answer));
  const Tensor weight = must(copy.attribute("weight")).as_tensor();
  EXPECT_TRUE(must(copy.attribute("tied")).as_tensor().is_same(weight));
  EXPECT_EQ(must(copy.attribute("row")).as_tensor().storage(), weight.storage());
  EXPECT_EQ(copy.extra_files(), (std::map<std::string, std::string>{{"a/b.txt", "added"},
                                                                    {"about.txt", "stateful.pt"}}));
  EXPECT_TRUE(absl::IsInvalidArgument(module.save(stream, {{"", "nameless"}})));

  const Module part = reloaded(must(module.submodule("halved")));
  EXPECT_OK(compare_values(must(part.forward({x})), floats({7, 9}, {2})));
}

TEST(ModuleSaveTest, EqualInputsGiveEqualBytes) {
  std::stringstream stream;
  ASSERT_OK(must(jit_load(fixture("stateful.pt"))).save(stream));
  const std::string once = converted(fixture("stateful.pt"), {});
  EXPECT_EQ(contents(once), stream.str());
  EXPECT_EQ(contents(converted(once, {})), stream.str());
}

TEST(ModuleSaveTest, SkeletonGivesTheOriginalAnswersOnceBound) {
  const Value x = floats({1, 2}, {2});
  const Value answer = must(must(jit_load(fixture("positional.pt"))).forward({x}));
  const std::string on_gpu = converted(fixture("positional.pt"), {{device("cuda:0")}});
  const std::string skeleton = converted(on_gpu, {{Device::meta()}});

  Module module = reloaded(must(jit_load(skeleton)));
  EXPECT_EQ(module.unbound_weights(),
            (std::vector<std::string>{"shift", "linear.weight", "linear.bias"}));
  ASSERT_OK(module.bind_weights(fixture("positional_weights.pt")));
  EXPECT_OK(compare_values(must(module.forward({x})), answer));

  const std::string whole = converted(skeleton, {.weights = fixture("positional_weights.pt")});
  EXPECT_OK(compare_values(must(must(jit_load(whole)).forward({x})), answer));
  EXPECT_TRUE(
      absl::IsInvalidArgument(convert(whole, whole, {.format = CheckpointFormat::kLegacy})));
}

constexpr const char* kEveryPlacement = R"(
  def forward(self: __torch__.M,
    name: str,
    maybe: Optional[Device],
    given: Device=torch.device("hpu:1")) -> Any:
    x = torch.zeros([1])
    compared = torch.device("hpu:1")
    is_same = torch.eq(torch.device("hpu:1"), compared)
    moved = torch.to(x, torch.device("hpu", 0))
    return (x, moved, torch.cpu(moved), given, torch.ones([1], device=maybe), torch.device(name), is_same, "hpu:1")
)";

TEST(SavedCodeTest, PlacesEverythingAsTheLoadedModuleDoes) {
  const struct {
    std::vector<DeviceRequest> requests;
    const char* devices;
  } cases[] = {
      {{{Device::cpu()}}, "cpu cpu cpu cpu cpu cpu True hpu:1"},
      {{{foo(1)}}, "foo:1 foo:1 foo:1 foo:1 foo:1 foo:1 True hpu:1"},
      {{{.map = {{device("hpu:1"), foo(1)}, {device("hpu"), foo(0)}}}},
       "cpu foo:0 cpu foo:1 cpu foo:0 True hpu:1"},
      {{{foo(0), {{device("hpu:0"), Device::cpu()}}}},
       "foo:0 cpu foo:0 foo:0 foo:0 cpu True hpu:1"},
      {{{.map = {{device("hpu"), foo(0)}}},
        {.map = {{foo(0), Device::cpu()}, {Device::cpu(), foo(1)}}}},
       "foo:1 cpu foo:1 cpu foo:1 cpu True hpu:1"},
  };
  for (const auto& c : cases) {
    std::string path = archive_with(kEveryPlacement);
    Module module = must(jit_load(path));
    for (const DeviceRequest& request : c.requests) {
      ASSERT_OK(module.to(request));
      path = converted(path, {request});
    }
    EXPECT_EQ(devices_from(module, {"hpu", Value()}), c.devices);
    EXPECT_EQ(devices_from(reloaded(module), {"hpu", Value()}), c.devices);
    EXPECT_EQ(devices_from(must(jit_load(path)), {"hpu", Value()}), c.devices);
  }
}

TEST(SavedCodeTest, KeepsACallbacksAnswersUnlessDevicesAreComputed) {
  int next_index = 0;
  LoadOptions options;
  options.devices.choose = [&next_index](const Placement&) { return foo(next_index++ % 2); };
  const Module module = must(jit_load(archive_with(R"(
  def forward(self: __torch__.M, given: Device=torch.device("hpu")) -> Any:
    x = torch.zeros([1])
    y = torch.zeros([1])
    return (given, x, y, torch.cuda(x))
)"),
                                      options));
  EXPECT_EQ(devices_from(reloaded(module), {}), "foo:0 foo:1 foo:0 foo:1");
  EXPECT_EQ(next_index, 4);

  std::stringstream stream;
  const absl::Status status = must(jit_load(archive_with(kEveryPlacement), options)).save(stream);
  EXPECT_TRUE(absl::IsFailedPrecondition(status) && has(status.message(), "callback")) << status;
}

TEST(SavedCodeTest, KeepsAndRemapsWhatFollowsAMissingOperator) {
  const Tensor constant = floats({1.5, 2.5}, {2});
  const Tensor on_gpu = must(Tensor::view_of(constant.storage()->deferred_copy(device("cuda:0")),
                                             DType::kFloat32, {2}, {1}, 0));
  const std::string path = archive_with(R"(
  def forward(self: __torch__.M, x: Tensor) -> Tensor:
    y = ops.vendor.mystery(x)
    return torch.add(torch.to(y, torch.device("cuda:0")), CONSTANTS.c0)
)",
                                        {on_gpu});
  std::stringstream stream;
  ASSERT_OK(must(jit_load(path, "cpu")).save(stream));
  EXPECT_TRUE(has(stream.str(), "y = ops.vendor.mystery(x)\n"));
  EXPECT_TRUE(has(stream.str(), "torch.add(torch.to(y, torch.device(\"cpu\")), CONSTANTS.c0)\n"));
  EXPECT_TRUE(has(stream.str(), {static_cast<const char*>(constant.raw_data()), 8}));
  EXPECT_FALSE(has(stream.str(), "cuda"));
}

TEST(SavedCodeTest, OldFilesKeepTheirMeaningInTodaysSpelling) {
  const std::string copy = converted(archive_with(R"(
  def forward(self: __torch__.M, x: Tensor, mask: Tensor) -> Any:
    return (torch.div(torch.to(x, 4), 2), torch.max_values(torch.masked_fill(x, mask, 0), [0], True))
)",
                                                  {}, 2),
                                     {});
  EXPECT_TRUE(
      has(contents(copy), "torch.amax(torch.masked_fill(x, torch.to(mask, 11), 0), [0], True)"));
  EXPECT_EQ(contents(converted(copy, {})), contents(copy));
  const Tensor mask = must(Tensor::from_vector<uint8_t>({0, 1}, {2}));
  EXPECT_OK(compare_values(
      must(must(jit_load(copy)).forward({floats({-7, 7}, {2}), mask})),
      Value::tuple({must(Tensor::from_vector<int64_t>({-3, 3}, {2})), floats({0}, {1})})));
}

TEST(SavedCodeTest, PrintsEveryFormOnItsOwnLine) {
  const std::string source = R"(class M(Module):
  __annotations__["0"] = Tuple[()]
  k : Final[float] = 1e-05

  def f(self,
      x: Tensor=CONSTANTS.c0, n: int=-9223372036854775808) -> None:
    a, = (x,)
    b, c = ([2., -0., inf, -inf, nan], {"\303\012\"\\": 0.-1.5j})
    for i in range(n):
      pass
    while (1).real:
      with o as v:
        v.y = torch.f(b[1:], b[:2], alpha=True)
    if c:
      pass
    else:
      pass
    return None
)";
  EXPECT_EQ(ir::to_source(must(ir::parse_file(source))), source);
}

}  // namespace
}  // namespace sconce::test
