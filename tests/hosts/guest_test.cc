// Sconce on the threads of a host, with the host's stacks and floating-point settings.
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include <filesystem>
#include <thread>

#include "sconce/runtime/gradients.h"
#include "sconce/runtime/move_value.h"
#include "sconce/runtime/prepare.h"
#include "sconce/runtime/saving/checkpoint.h"
#include "sconce/runtime/saving/convert.h"
#include "sconce/tests/hosts/surroundings.h"
#include "sconce/tests/robustness/archives.h"
#include "sconce/tests/robustness/helpers.h"

namespace sconce::test {
namespace {

std::string bytes_of(const Value& value) {
  std::ostringstream stream;
  EXPECT_TRUE(succeeds(save(value, stream)));
  return stream.str();
}

// Takes a model through the whole API. Returns what it gave, as bytes, or else the first error.
absl::StatusOr<std::string> use_fully(const std::string& archive, const Tensor& x,
                                      const LoadOptions& options = {.threads = 2}) {
  SCONCE_ASSIGN_OR_RETURN(Module module,
                          jit_load(view_memory(archive.data(), archive.size()), options));
  SCONCE_RETURN_IF_ERROR(module.changes_state("forward").status());
  SCONCE_RETURN_IF_ERROR(module.to("cpu"));
  SCONCE_RETURN_IF_ERROR(module.set_threads(2));
  SCONCE_ASSIGN_OR_RETURN(module, module.clone());
  std::string answers;
  for (int call = 0; call < 4; ++call) {
    SCONCE_ASSIGN_OR_RETURN(Value result, module.forward({x}));
    SCONCE_ASSIGN_OR_RETURN(result, to_device(result, module.device()));
    answers += bytes_of(result) + to_string(result);
  }
  const std::string path = testing::TempDir() + "/saved.pt";
  SCONCE_RETURN_IF_ERROR(module.save(path));
  SCONCE_RETURN_IF_ERROR(convert(path, path, {}));
  return answers + contents_of(path);
}

// The classes N0 to N`depth`, each a module that calls the one before, inside a class M.
std::string nested_modules(int depth) {
  constexpr std::string_view kHead = "(Module):\n  __parameters__ = []\n  __buffers__ = []\n";
  const std::string source = concat(
      "class N0", kHead,
      "  def forward(self: __torch__.N0, x: Tensor) -> Tensor:\n    return torch.sin(x)\n",
      repeated(
          concat("class N#", kHead,
                 "  inner : __torch__.N@\n  def forward(self: __torch__.N#, x: Tensor) -> Tensor:\n"
                 "    return (self.inner).forward(x, )\n"),
          depth),
      module_source("return (self.inner).forward(x, )",
                    concat("  inner : __torch__.N", depth, "\n")));
  std::string attributes;
  for (int i = 0; i <= depth; ++i) {
    attributes = concat(pickled_text("inner"), "c__torch__\nN", i, "\n)\x81}(", attributes, "ub");
  }
  return archive_of(source, attributes);
}

std::string nested_blocks(int depth) {
  std::string body;
  for (int i = 0; i < depth; ++i)
    body += concat(std::string(i, ' '), "if torch.gt(torch.dim(x), 0):\n");
  return archive_of(
      module_source(concat(body, std::string(depth, ' '), "x = torch.sin(x)\nreturn x")));
}

TEST(GuestTest, NoFloatingPointSettingChangesAnAnswerOrIsChanged) {
  const std::string edges = archive_of(module_source(
      "tiny = torch.mul(torch.mul(x, 1e-30), 1.1e-10)\n"
      "return (tiny, torch.mul(tiny, 1e30), torch.div(x, 0), torch.log(torch.neg(x)), "
      "torch.exp(torch.mul(x, 999)),"
      " torch.round(torch.mul(x, 2.5)), str(torch.div(1, 3)), float(\"0.3\"), torch.lgamma(x))"));
  const Tensor x = image(0, 64);
  for (const std::string& archive : {edges, contents_of(fixture("planned"))}) {
    const std::string expected = must(use_fully(archive, x));
    std::string got;
    with_hostile_arithmetic([&] { got = must(use_fully(archive, x)); });
    EXPECT_TRUE(got == expected);
  }
}

TEST(GuestTest, PreparedCallsGradientsAndFillsIgnoreThoseSettingsToo) {
  const Scalar tenth = 0.1;
  const auto compute = [&] {
    const Module module = must(jit_load(fixture("planned"), {.threads = 1}));
    const Tensor x = must(Tensor::full({2, 8, 6, 6}, tenth));
    const Tensor y = must(Tensor::empty({2, 3}));
    EXPECT_TRUE(succeeds(must(prepare(module, "forward", {x})).run({x}, {y})));
    EXPECT_TRUE(succeeds(require_gradient(x)));
    const Tensor out = must(module.forward({x})).as_tensor();
    return bytes_of(Value::tuple({y, must(grad({out}, {x}, {.grad_outputs = {y}}))[0]}));
  };
  const std::string expected = compute();
  std::string got;
  with_hostile_arithmetic([&] { got = compute(); });
  EXPECT_TRUE(got == expected);
}

TEST(GuestTest, WhatNestsUpToEachLimitDoesTheSameOnASmallStack) {
  const Tensor x = image(0);
  int runnable = 0;
  for (const int depth : {60, 120, 250, 300}) {
    for (const std::string& archive :
         {nested_modules(depth), nested_blocks(depth),
          archive_of(module_source(
              concat("return ", repeated("torch.sin(", depth), "x", repeated(")", depth)))),
          archive_of(module_source(
              concat("a : Any = x\nfor i in range(", depth,
                     "):\n  a = unchecked_cast(Any, (a, 1))\nreturn torch.sin(x)")))}) {
      const absl::StatusOr<std::string> expected = use_fully(archive, x);
      EXPECT_TRUE(expected.ok() || depth > 120) << expected.status();
      runnable += expected.ok() ? 1 : 0;
      on_small_stack([&] { EXPECT_TRUE(use_fully(archive, x) == expected) << depth; });
    }
  }
  EXPECT_GE(runnable, 10);
}

TEST(GuestTest, CallsNestAsDeepAsTheyAreAllowedTo) {
  const std::string endless = archive_of(module_source("return self.forward(x)"));
  on_small_stack([&] {
    const Module module = must(load_bytes(endless, {.max_call_depth = 20000}));
    EXPECT_TRUE(fails_with(module.forward({image(0)}).status(), {"max_call_depth"}));
  });
}

TEST(GuestTest, ACoroutineWithASmallStackCanCall) {
  static bool has_run = false;
  std::vector<char> stack(64 << 10);
  ucontext_t caller;
  ucontext_t coroutine;
  getcontext(&coroutine);
  coroutine.uc_stack = {.ss_sp = stack.data(), .ss_size = stack.size()};
  coroutine.uc_link = &caller;
  const auto body = [] { has_run = use_fully(nested_modules(120), image(0)).ok(); };
  makecontext(&coroutine, body, 0);
  swapcontext(&caller, &coroutine);
  EXPECT_TRUE(has_run);
}

TEST(GuestTest, AForkedChildCallsFreesAndLoadsWhileItsParentIsBusy) {
  const auto open = [] { return must(jit_load(fixture("planned"), {.threads = 2})); };
  std::optional<Module> module = open();
  const Tensor x = image(0, 512);
  const std::jthread busy([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) must(open().forward({image(1)})), must(module->forward({x}));
  });
  const auto child = [&] {
    alarm(30);
    must(module->forward({x}));
    module.reset();
    module = open();
    must(module->forward({x}));
    const std::filesystem::directory_iterator threads("/proc/self/task");
    _exit(std::distance(begin(threads), end(threads)) == 2 ? 0 : 1);
  };
  must(module->forward({x}));
  for (int i = 0; i < 20; ++i) {
    const pid_t id = fork();
    if (id == 0) child();
    int status = -1;
    waitpid(id, &status, 0);
    ASSERT_EQ(status, 0);
  }
}

}  // namespace
}  // namespace sconce::test
