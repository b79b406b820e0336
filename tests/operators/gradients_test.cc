// Differentiates every case of every fixture, once and twice, and compares with finite differences.
#include <cmath>
#include <filesystem>
#include <random>
#include <set>

#include "gtest/gtest.h"
#include "sconce/devices/prim/elementwise.h"
#include "sconce/devices/prim/promotion.h"
#include "sconce/devices/status.h"
#include "sconce/devices/tensors/tensor_encoding.h"
#include "sconce/devices/tensors/tracking.h"
#include "sconce/ir/passes/value_walk.h"
#include "sconce/runtime/gradients.h"
#include "sconce/runtime/interpreter/method_call.h"
#include "sconce/runtime/interpreter/profiler.h"
#include "sconce/runtime/load/place.h"
#include "sconce/runtime/ops/table/operator_call.h"
#include "sconce/tests/operators/fixture.h"
#include "sconce/tests/support/compare.h"

namespace sconce::test {
namespace {

using List = std::vector<Tensor>;

constexpr double kStep = 1e-6;
constexpr double kTolerance = 1e-5;

// Code with these words takes numbers out of tensors, drops zeros or cuts gradients off, as it does
// in PyTorch.
constexpr std::string_view kNotDifferentiated[] = {"detach", ".data",  "grad",     "item",
                                                   "tolist", "float(", "quantize", "to_sparse"};
// Nor has PyTorch the true one of the extra vectors of a full SVD, of a singular LU, of a
// pseudo-inverse that drops large singular values, or of running statistics.
constexpr std::string_view kNotTrueInPyTorch[] = {"linalg.svd(a);", "lu_factor_ex(a), torch",
                                                  "pinverse(0.6)", "batch_norm_legit_functional"};
constexpr std::string_view kHermitian[] = {"cholesky(", "cholesky_ex", "eig", "hermitian=True"};

bool mentions(const Value& entry, absl::Span<const std::string_view> words) {
  const Value name = field(entry, "name");
  return std::any_of(words.begin(), words.end(), [&](std::string_view word) {
    return name.as_string().find(word) != std::string::npos;
  });
}

absl::StatusOr<Tensor> op(std::string_view name, const std::vector<Value>& arguments) {
  SCONCE_ASSIGN_OR_RETURN(const Value result, internal::call_operator(name, arguments));
  return result.as_tensor();
}

bool is_varied(const Tensor& x) {
  return encoding_of(x) == nullptr && x.numel() > 0 && has_arithmetic(x.dtype()) &&
         (is_floating(x.dtype()) || is_complex(x.dtype()));
}

DType widest(const Tensor& x) {
  return is_complex(x.dtype()) ? DType::kComplex128 : DType::kFloat64;
}

absl::StatusOr<Tensor> noise_like(const Tensor& x, int seed) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor noise, Tensor::empty(x.sizes(), widest(x)));
  std::mt19937 random(seed);
  std::generate_n(static_cast<double*>(noise.raw_data()), noise.storage()->size() / sizeof(double),
                  [&] { return std::uniform_real_distribution(-1.0, 1.0)(random); });
  return noise;
}

// The real inner product of each tensor with its direction, or else with noise, summed.
absl::StatusOr<Tensor> project(const List& tensors, const List& directions = {}) {
  SCONCE_ASSIGN_OR_RETURN(Tensor total, Tensor::full({}, 0, DType::kFloat64));
  for (int i = 0; i < std::ssize(tensors); ++i) {
    const Tensor& x = tensors[i];
    if (!x.defined() || !is_varied(x)) continue;
    SCONCE_ASSIGN_OR_RETURN(Tensor term, directions.empty() ? noise_like(x, -i) : directions[i]);
    SCONCE_ASSIGN_OR_RETURN(term, op("aten::conj_physical", {term}));
    SCONCE_ASSIGN_OR_RETURN(term, op("aten::mul", {term, x}));
    SCONCE_ASSIGN_OR_RETURN(term, op("aten::real", {term}));
    SCONCE_ASSIGN_OR_RETURN(term, op("aten::sum", {term}));
    SCONCE_ASSIGN_OR_RETURN(total, op("aten::add", {total, term}));
  }
  return total;
}

double number(const Tensor& x) { return *x.data<const double>(); }

class Coverage final : public internal::Profiler {
 public:
  void begin(const Work& work) override {}
  void end() override {}
  void on_launch(const Launch& launch, bool staged) override {
    for (const Tensor& x : launch.outputs) {
      is_narrow |= x.defined() && is_varied(x) && x.dtype() != widest(x);
    }
    if (std::none_of(launch.inputs.begin(), launch.inputs.end(), is_tracked)) return;
    seen.emplace(to_string(launch.primitive));
    const auto* program = launch.as<prim::Elementwise>();
    for (int i = 0; program != nullptr && i < program->step_count; ++i) {
      seen.emplace(traits_of(program->steps[i].opcode).name);
    }
  }

  std::set<std::string> seen;
  bool is_narrow = false;  // Rounding would swamp the differences.
};

// One case, as a function of how far its inputs have moved along a fixed direction.
class Path {
 public:
  Path(const Module& module, const Value& entry) : module_(module), entry_(entry) {}

  // The value, which at order 1 is the slope along the path and at order 2 the curvature.
  absl::StatusOr<double> at(double distance, int order) {
    List leaves;
    List directions;
    const auto move = [&](const Value& value, const ir::Site&) -> absl::StatusOr<Value> {
      if (!value.is_tensor() || !is_varied(value.as_tensor())) return value;
      const Tensor& x = value.as_tensor();
      SCONCE_ASSIGN_OR_RETURN(directions.emplace_back(), direction_for(x, leaves.size()));
      SCONCE_ASSIGN_OR_RETURN(Tensor moved, op("aten::mul", {directions.back(), distance}));
      SCONCE_ASSIGN_OR_RETURN(const Tensor wide, op("aten::to", {x, static_cast<int>(widest(x))}));
      SCONCE_ASSIGN_OR_RETURN(moved, op("aten::add", {wide, moved}));
      SCONCE_RETURN_IF_ERROR(require_gradient(leaves.emplace_back(moved), order > 0));
      return op("aten::clone", {moved});
    };
    SCONCE_ASSIGN_OR_RETURN(Value inputs, copy_to_device(field(entry_, "inputs"), Device::cpu()));
    SCONCE_ASSIGN_OR_RETURN(inputs, ir::ValueRewriter().rewrite(inputs, {}, move));
    SCONCE_ASSIGN_OR_RETURN(const Module fresh, changes_state_ ? module_.clone() : module_);
    SCONCE_ASSIGN_OR_RETURN(
        const Value result,
        internal::run_method(fresh.program(), fresh.object(), field(entry_, "method").as_string(),
                             {inputs.items().begin(), inputs.items().end()}, {}, &coverage));
    SCONCE_ASSIGN_OR_RETURN(Tensor y, project(tensors_in(result)));
    for (; order > 0; --order) {
      if (!y.requires_grad()) return 0.0;
      SCONCE_ASSIGN_OR_RETURN(const List slopes,
                              grad({y}, leaves, {.create_graph = order > 1, .allow_unused = true}));
      SCONCE_ASSIGN_OR_RETURN(y, project(slopes, directions));
    }
    return number(y);
  }

  // Nothing at a jump or a kink, or where the function is not finite or not defined in float64.
  std::optional<double> difference(int order) {
    const double before = at(-kStep, order - 1).value_or(NAN);
    const double here = at(0, order - 1).value_or(NAN);
    const double after = at(kStep, order - 1).value_or(NAN);
    const double slope = (after - before) / (2 * kStep);
    const double bend = std::abs(after + before - 2 * here) + 1e-14 * std::abs(here);
    const bool is_smooth = bend / kStep < kTolerance * 10 * (1 + std::abs(slope));
    const bool is_tame = std::abs(slope) < 1e4 * (1 + std::abs(here));
    return is_smooth && is_tame && !coverage.is_narrow ? std::optional(slope) : std::nullopt;
  }

  Coverage coverage;

 private:
  // Operators that read one triangle have, as in PyTorch, a gradient among Hermitian matrices.
  absl::StatusOr<Tensor> direction_for(const Tensor& x, size_t index) const {
    SCONCE_ASSIGN_OR_RETURN(const Tensor noise, noise_like(x, static_cast<int>(index) + 1));
    if (x.dim() < 2 || x.size(-1) != x.size(-2) || !mentions(entry_, kHermitian)) return noise;
    SCONCE_ASSIGN_OR_RETURN(const Tensor mirrored, op("aten::mH", {noise}));
    return op("aten::add", {noise, mirrored});
  }

  const Module& module_;
  const Value& entry_;
  const bool changes_state_ =
      module_.changes_state(field(entry_, "method").as_string()).value_or(true);
};

bool is_left_out(const Value& entry) {
  const List inputs = tensors_in(field(entry, "inputs"));
  return field(entry, "error").is_string() || field(entry, "shape_only").as_bool() ||
         std::none_of(inputs.begin(), inputs.end(), is_varied) ||
         mentions(entry, kNotDifferentiated) || mentions(entry, kNotTrueInPyTorch);
}

TEST(Gradients, MatchFiniteDifferences) {
  std::set<std::string> checked[3];
  int counts[3] = {};
  for (const auto& file : std::filesystem::directory_iterator("tests/operators/fixtures")) {
    const auto fixture = Fixture::load(file.path(), {.threads = 1, .plans = false});
    ASSERT_TRUE(fixture.ok()) << fixture.status();
    for (const Value& entry : fixture->cases.items()) {
      if (is_left_out(entry) || !fixture->module_of(entry).ok()) continue;
      const std::string name = concat(file.path().filename().string(), ": ", field(entry, "name"),
                                      " with ", field(entry, "inputs"));
      Path path(*fixture->module_of(entry), entry);
      for (const int order : {1, 2}) {
        const std::optional<double> wanted = path.difference(order);
        if (!wanted) break;
        const absl::StatusOr<double> found = path.at(0, order);
        if (absl::IsUnimplemented(found.status())) break;
        const double error = std::abs(found.value_or(NAN) - *wanted);
        const bool agrees = error <= kTolerance * (1 + std::abs(*wanted));
        EXPECT_TRUE(agrees) << name << "\n  order " << order << ": " << found.value_or(NAN)
                            << ", not " << *wanted << ". " << found.status().message();
        if (!agrees) break;
        ++counts[order];
        checked[order].insert(path.coverage.seen.begin(), path.coverage.seen.end());
      }
    }
  }
  std::printf("%d first and %d second derivatives agree\n", counts[1], counts[2]);

  using enum Primitive;
  std::vector<std::string> rules;
  for (const Primitive primitive : {kCopy, kElementwise, kReduce, kScan, kSort, kGather, kScatter,
                                    kMatmul, kConvolution, kAttention, kRecurrent, kPool, kResample,
                                    kGridSample, kNormalize, kSoftmax, kFft, kHostRoutine}) {
    rules.emplace_back(to_string(primitive));
  }
  for (int i = 0; i < static_cast<int>(prim::Opcode::kAiryAi); ++i) {
    const prim::OpcodeTraits& traits = traits_of(static_cast<prim::Opcode>(i));
    if (!traits.has(traits.kNeedsIntegers) && !traits.has(traits.kGivesBool)) {
      rules.emplace_back(traits.name);
    }
  }
  for (const std::string& rule : rules) {
    EXPECT_TRUE(checked[1].contains(rule) && checked[2].contains(rule))
        << "no case checks " << rule;
  }
}

}  // namespace
}  // namespace sconce::test
