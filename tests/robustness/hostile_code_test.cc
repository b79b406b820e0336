// Archives whose code is written to exhaust the compiler or to confuse the interpreter.
#include "sconce/tests/robustness/archives.h"
#include "sconce/tests/robustness/heap.h"
#include "sconce/tests/robustness/helpers.h"

#include "absl/strings/str_replace.h"

namespace sconce::test {
namespace {

absl::Status load_and_run(const std::string& bytes, const LoadOptions& options = {}) {
  SCONCE_ASSIGN_OR_RETURN(const Module module, load_bytes(bytes, options));
  return module.forward({floats({1, 2, 3, 4}, {4})}).status();
}

// Named tuples NAME0 to NAME`count`, each with `fields` of the one before.
std::string tuple_family(std::string_view name, int count, std::string_view fields) {
  const std::string pattern = concat("class T0(NamedTuple):\n  a : int\n",
                                     repeated(concat("class T#(NamedTuple):\n", fields), count));
  return absl::StrReplaceAll(
      pattern, {{"T0", concat(name, 0)}, {" T", concat(" ", name)}, {".T", concat(".", name)}});
}

TEST(HostileCodeTest, WhatWouldNotEndOrWouldOverflowTheStackIsRefused) {
  constexpr std::string_view kTwice = "  a : __torch__.T@\n  b : __torch__.T@\n";
  const struct {
    std::string source;
    std::string_view words;
  } cases[] = {
      {module_source(concat("return ", repeated("(", 9999), "x", repeated(")", 9999))), "256 deep"},
      {module_source(
           concat("return ", repeated("(", 128), "x", repeated(repeated(".t()", 60) + ")", 128))),
       "256 deep"},
      {module_source(concat("def f0():\n  return x\n",
                            repeated("def f#():\n  return fork(f@)\n", 9999),
                            "return fork(f9999)")),
       "256 deep"},
      {module_source(concat(repeated("x = (x, x)\n", 99), "return x")), "type grows too large"},
      {module_source(concat(repeated("def f@():\n  return x\nx = fork(f@)\n", 999), "return x")),
       "type grows too large"},
      {tuple_family("A", 60, kTwice) + tuple_family("B", 60, kTwice) +
           module_source("y : __torch__.B60 = uninitialized(__torch__.A60)\nreturn x"),
       "type grows too large"},
      {tuple_family("A", 999, "  a : __torch__.T@\n") +
           module_source(repeated("y = uninitialized(__torch__.A@)\n", 999) + "return x"),
       "type grows too large"},
      {module_source(concat("y : ", repeated("List[Optional[", 31), "int", repeated("]]", 31),
                            " = []\nreturn x")),
       "type grows too large"},
      {module_source(concat(repeated("name", 999), " = x\nreturn x")), "longer than 1024"},
      {module_source("return x",
                     concat("  __annotations__[\"", repeated("name", 999), "\"] = int\n")),
       "longer than 1024"},
      {module_source("return self.forward(x)"), "max_call_depth"}};
  for (const auto& [source, words] : cases) {
    EXPECT_TRUE(fails_with(load_and_run(archive_of(source)), {words})) << source.substr(0, 200);
  }
}

TEST(HostileCodeTest, TheSizeOfCodeIsLimitedWhateverItIsSpentOn) {
  const std::string wide = repeated("x, ", 3000);
  const std::string sources[] = {
      module_source(repeated("x\n", 9999)),
      module_source(concat("return [", repeated("1,", 29999), "]")),
      module_source(concat("t = (", wide, ")\n", repeated("t[:]\n", 100))),
      concat("def f(", repeated("a@: int=1, ", 1000), "):\n  return 1\n",
             module_source(repeated("__torch__.f()\n", 100))),
      concat("class E(Enum):\n", repeated("  a@ = @\n", 2000),
             module_source(repeated("__torch__.E.a1999\n", 1000)))};
  for (const std::string& source : sources) {
    const std::string bytes = archive_of(source);
    const absl::Status status =
        load_bytes(bytes, {.file_limits = {.max_code_size = 100000}}).status();
    EXPECT_TRUE(absl::IsResourceExhausted(status) && fails_with(status, {"max_code_size"}))
        << status;
    EXPECT_TRUE(succeeds(load_bytes(bytes).status()));
  }
}

TEST(HostileCodeTest, WhatGrowsWhileItRunsMeetsALimit) {
  const std::string wide = repeated("x, ", 5000);
  const std::string bodies[] = {
      "s = \"ab\"\nwhile True:\n  s = torch.add(s, s)",
      "a = [1]\nwhile True:\n  _0 = torch.extend(a, a)",
      concat("a : Any = x\nwhile True:\n  a = unchecked_cast(Any, (a, ", wide, "))"),
      concat("self.forward(x)\n", repeated("torch.dim(x)\n", 5000))};
  for (const std::string& body : bodies) {
    const Module module =
        must(load_bytes(archive_of(module_source(body)), {.max_container_bytes = 1 << 20}));
    const int64_t before = heap_use().live_bytes;
    EXPECT_TRUE(fails_with(module.forward({floats({1}, {1})}).status(), {"max_container_bytes"}));
    EXPECT_LT(heap_use().peak_bytes - before, 16 << 20) << body.substr(0, 80);
  }
}

TEST(HostileCodeTest, CastsAndViewsCannotReachOtherMemory) {
  const std::string_view bodies[] = {
      "return torch.relu(uninitialized(Tensor))",
      "return torch.relu(unchecked_cast(Tensor, 4096))",
      "return torch.add(unchecked_cast(int, x), 1)",
      "a = [1, 2]\nreturn torch.cat(unchecked_cast(List[Tensor], a))",
      "a = [x]\nreturn torch.view(x, unchecked_cast(List[int], a))",
      "return unchecked_cast(__torch__.Box, x).item",
      "return unchecked_cast(__torch__.Box, self).item",
      "unchecked_cast(__torch__.Box, self).item = 1",
      "a, b, c = unchecked_cast(Tuple[int, int, int], (1, 2))",
      "return unchecked_cast(Tuple[int, int, int], (1, 2))[2]",
      "return torch.wait(unchecked_cast(Future[int], [1]))",
      "return unchecked_cast(Dict[str, int], [1])[\"a\"]",
      "if unchecked_cast(bool, x):\n  pass",
      "return torch.as_strided(x, [5], [1])",
      "return torch.as_strided(x, [2], [-1], 1)",
      "return torch.as_strided(x, [3, 3], [4611686018427387904, 4611686018427387904])",
      "return torch.as_strided(x, [1], [1], 9223372036854775807)",
      "return torch.set_(torch.zeros([1]), x, 3, [2], [1])",
      "return torch.gather(x, 0, torch.tensor([4]))",
      "return torch.scatter(x, 0, torch.tensor([-5]), 1.)",
      "return torch.embedding(torch.view(x, [2, 2]), torch.tensor([2]))",
      "return torch.zeros([4294967296, 4294967296])",
      "return torch.view(x, torch.add(torch.mul([1], 32), [4]))"};
  for (const std::string_view body : bodies) {
    const absl::StatusOr<Module> module =
        load_bytes(archive_of("class Box:\n  item : int\n" + module_source(body)));
    ASSERT_TRUE(succeeds(module.status())) << body;
    const absl::Status status = module->forward({floats({1, 2, 3, 4}, {4})}).status();
    EXPECT_TRUE(absl::IsInvalidArgument(status) || absl::IsOutOfRange(status))
        << body << ": " << status;
  }
}

TEST(HostileCodeTest, AnAttributeMustHaveItsDeclaredType) {
  const std::string source = module_source("return self.a", "  a : List[Tensor]\n");
  EXPECT_TRUE(fails_with(load_and_run(archive_of(source, pickled_text("a") + "]K\x01"
                                                                             "a")),
                         {"declared type"}));
}

TEST(HostileCodeTest, AnEndlessSetstateMeetsTheDeadline) {
  const std::string members =
      "  def __getstate__(self: __torch__.M) -> Any:\n    return 1\n"
      "  def __setstate__(self: __torch__.M, state: Any) -> NoneType:\n    while True:\n      "
      "pass\n";
  const absl::Status status = load_bytes(archive_of(module_source("return x", members)),
                                         {.timeout = std::chrono::milliseconds(20)})
                                  .status();
  EXPECT_TRUE(absl::IsDeadlineExceeded(status)) << status;
}

TEST(HostileCodeTest, OneLongOperatorMeetsTheDeadline) {
  const std::string_view calls[] = {
      "sum(torch.expand(x, [1099511627776, 4]))",
      "topk(torch.expand(one, [1099511627776]), 3)",
      "unique_dim(torch.expand(x, [1099511627776, 4]), 1)",
      "mm(torch.expand(one, [256, 4294967296]), torch.expand(one, [4294967296, 256]))",
      "mm(torch.ones([8192, 8192]), torch.ones([8192, 8192]))",
      "conv2d(torch.ones([1, 8, 1024, 1024]), torch.ones([8, 8, 300, 300]))",
      "max_pool2d(torch.ones([1, 1, 4096, 4096]), [2048, 2048], [1, 1], [0, 0], [1, 1], False)",
      "scaled_dot_product_attention(long, long, long)"};
  for (const std::string_view call : calls) {
    const std::string body =
        concat("one = torch.ones([1])\nlong = torch.ones([1, 1, 1000000, 8])\nreturn torch.", call);
    const absl::Status status =
        load_and_run(archive_of(module_source(body)),
                     {.max_memory = 1 << 30, .timeout = std::chrono::milliseconds(300)});
    EXPECT_TRUE(absl::IsDeadlineExceeded(status) || fails_with(status, {"max_memory"}))
        << call << ": " << status;
  }
}

TEST(HostileCodeTest, ReadingCodeMeetsTheDeadlineAndTheBudget) {
  // The last line is reached only if nothing stops the parser first.
  const std::string bytes = archive_of(module_source(repeated("x = torch.t(x)\n", 99999) + "?"));
  EXPECT_TRUE(absl::IsCancelled(load_bytes(bytes, {.should_stop = [] { return true; }}).status()));
  EXPECT_TRUE(fails_with(load_bytes(bytes, {.max_memory = 8 << 20}).status(), {"max_memory"}));
}

TEST(HostileCodeTest, NoValueComesToHoldItself) {
  const std::string_view bodies[] = {
      "self.a = unchecked_cast(Any, self)",
      "self.a = unchecked_cast(Any, ([self], 1))",
      "a : List[Any] = []\n_0 = torch.append(a, unchecked_cast(Any, a))",
      "a : List[Any] = [1]\n_0 = torch._set_item(a, 0, unchecked_cast(Any, {\"k\": a}))",
      "a : List[Any] = []\nb : List[Any] = [unchecked_cast(Any, a)]\n_0 = torch.extend(a, b)",
      "d : Dict[str, Any] = {}\ntorch._set_item(d, \"k\", unchecked_cast(Any, [d]))"};
  for (const std::string_view body : bodies) {
    const std::string bytes =
        archive_of(module_source(body, "  a : Any\n"), pickled_text("a") + "N");
    EXPECT_TRUE(fails_with(load_and_run(bytes), {"would hold itself"})) << body;
  }
}

// Each of these would take minutes if it were quadratic, or overflow the stack if it recursed.
TEST(HostileCodeTest, LongAndDeepValuesAreMadeAndDestroyed) {
  const std::string_view bodies[] = {
      "return torch.diff(torch.zeros([0, 8589934592]), 4294967296)",
      "d = annotate(Dict[float, int], {})\nfor i in range(300000):\n  torch._set_item(d, nan, i)",
      "a : Any = x\nfor i in range(300000):\n  a = unchecked_cast(Any, [a])\nreturn str(a)"};
  for (const std::string_view body : bodies) {
    EXPECT_TRUE(succeeds(
        load_and_run(archive_of(module_source(body)), {.timeout = std::chrono::seconds(20)})));
  }
}

}  // namespace
}  // namespace sconce::test
