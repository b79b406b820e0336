// Uniform, normal and whole random numbers in a given shape. Generators too.
#include <chrono>

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/random.h"
#include "sconce/devices/prim/sort.h"
#include "sconce/runtime/ops/creation/number_range.h"
#include "sconce/runtime/ops/creation/options.h"
#include "sconce/runtime/ops/creation/tables.h"
#include "sconce/runtime/ops/generator_value.h"

namespace sconce::ops {
namespace {

using Drawn = absl::StatusOr<Tensor>;
using Draw = Drawn (*)(Context&, Ints, DType, Device);

template <Draw kDraw>
Drawn draw(Context& context, Ints sizes, const Value& generator, OptionalDType dtype,
           OptionalLayout layout, OptionalDevice device) {
  SCONCE_ASSIGN_OR_RETURN(const Options options, choose_options({}, dtype, layout, device));
  return kDraw(context, sizes, options.dtype, options.device);
}

template <Draw kDraw, Draw kDrawForStrided = kDraw>
Drawn draw_like(Context& context, const Tensor& x, const Value& generator, OptionalDType dtype,
                OptionalLayout layout, OptionalDevice device, const Value& pin_memory,
                OptionalFormat format) {
  SCONCE_ASSIGN_OR_RETURN(const Options options,
                          choose_options(options_of(x), dtype, layout, device, format));
  const auto draw = [&](Ints sizes) {
    return (x.is_contiguous() ? kDraw : kDrawForStrided)(context, sizes, options.dtype,
                                                         options.device);
  };
  SCONCE_ASSIGN_OR_RETURN(const Tensor values, draw_as_laid_out(context, x, draw));
  return lay_out_like(context, values, x, options.format);
}

absl::StatusOr<Expr> normal(Context& context, double mean, double deviation, Ints sizes,
                            const Value& generator, OptionalDType dtype, OptionalLayout layout,
                            OptionalDevice device) {
  SCONCE_REQUIRE(deviation >= 0, "std must be at least 0, not ", deviation);
  SCONCE_ASSIGN_OR_RETURN(
      const Tensor z, draw<prim::random_normal>(context, sizes, generator, dtype, layout, device));
  return Expr(z) * deviation + mean;
}

// Without `end`, up to the highest whole number that the dtype holds.
Drawn draw_integers(Context& context, Ints sizes, int64_t low, std::optional<int64_t> end,
                    const Options& options) {
  const WholeRange range = whole_range(options.dtype);
  SCONCE_REQUIRE(!end || low < *end, "the range from ", low, " up to ", *end, " is empty");
  const int64_t high = end ? *end - 1 : range.highest;
  SCONCE_REQUIRE(is_floating(options.dtype) || (low >= range.lowest && high <= range.highest),
                 "the range from ", low, " to ", high, " overflows ", options.dtype);
  return prim::random_integers(context, sizes, low, high, options.dtype, options.device);
}

Drawn randint(Context& context, int64_t low, int64_t end, Ints sizes, const Value& generator,
              OptionalDType dtype, OptionalLayout layout, OptionalDevice device) {
  SCONCE_ASSIGN_OR_RETURN(const Options options, choose_options({}, dtype, layout, device));
  return draw_integers(context, sizes, low, end, options);
}

Drawn randint_below(Context& context, int64_t end, Ints sizes, const Value& generator,
                    OptionalDType dtype, OptionalLayout layout, OptionalDevice device) {
  return randint(context, 0, end, sizes, generator, dtype, layout, device);
}

Drawn randint_like(Context& context, const Tensor& x, int64_t low,
                   const std::optional<int64_t>& end, const Value& generator, OptionalDType dtype,
                   OptionalLayout layout, OptionalDevice device, const Value& pin_memory,
                   OptionalFormat format) {
  SCONCE_ASSIGN_OR_RETURN(const Options options,
                          choose_options(options_of(x), dtype, layout, device, format));
  const auto draw = [&](Ints sizes) { return draw_integers(context, sizes, low, end, options); };
  SCONCE_ASSIGN_OR_RETURN(const Tensor values, draw_as_laid_out(context, x, draw));
  return lay_out_like(context, values, x, options.format);
}

Drawn randint_like_below(Context& context, const Tensor& x, int64_t end, const Value& generator,
                         OptionalDType dtype, OptionalLayout layout, OptionalDevice device,
                         const Value& pin_memory, OptionalFormat format) {
  return randint_like(context, x, 0, end, generator, dtype, layout, device, pin_memory, format);
}

Drawn random_between(Context& context, const Tensor& x, int64_t low,
                     const std::optional<int64_t>& end) {
  return randint_like(context, x, low, end, {}, {}, {}, {}, {}, {});
}

Drawn random_below(Context& context, const Tensor& x, int64_t end) {
  return random_between(context, x, 0, end);
}

Drawn random_of_any_size(Context& context, const Tensor& x) {
  return random_between(context, x, 0, {});
}

Drawn randperm(Context& context, int64_t count, const Value& generator, OptionalDType dtype,
               OptionalLayout layout, OptionalDevice device) {
  SCONCE_ASSIGN_OR_RETURN(const Options options,
                          choose_options({DType::kInt64}, dtype, layout, device));
  SCONCE_RETURN_IF_ERROR(count_elements({count}).status());
  SCONCE_REQUIRE(count - 1 <= whole_range(options.dtype).highest, options.dtype,
                 " cannot count to ", count);
  SCONCE_ASSIGN_OR_RETURN(const Tensor seeded,
                          prim::seeded_permutation(context, count, options.device));
  if (seeded.defined()) return prim::to_dtype(context, seeded, options.dtype);
  SCONCE_ASSIGN_OR_RETURN(const Tensor keys,
                          draw_integers(context, {count}, 0, {}, {DType::kInt64, options.device}));
  SCONCE_ASSIGN_OR_RETURN(const prim::Indexed sorted, prim::sort(context, keys, 0));
  return prim::to_dtype(context, sorted.indices, options.dtype);
}

// Outside a module there is no current generator.
void manual_seed(Context& context, int64_t seed) {
  prim::Generator* generator = prim::Generator::current();
  generator != nullptr ? generator->seed(seed) : prim::seed_random(context, seed);
}

Value make_generator(const Value& device, const std::optional<int64_t>& seed) {
  constexpr int64_t kDefaultSeed = 67280421310721;
  const auto generator = std::make_shared<prim::Generator>();
  generator->seed(seed.value_or(kDefaultSeed));
  Value object = ir::make_object(ir::named_type(ir::TypeKind::kOpaque, kGeneratorType));
  object.as_object()->native = generator;
  return object;
}

absl::StatusOr<Value> seed_generator(const Value& generator, int64_t seed) {
  if (generator_in(generator) == nullptr) return wrong_arguments();
  generator_in(generator)->seed(seed);
  return generator;
}

absl::StatusOr<int64_t> initial_seed(const Value& generator) {
  if (generator_in(generator) == nullptr) return wrong_arguments();
  return generator_in(generator)->initial_seed();
}

absl::StatusOr<int64_t> seed_by_clock(const Value& generator) {
  const int64_t seed = std::chrono::system_clock::now().time_since_epoch().count();
  SCONCE_RETURN_IF_ERROR(seed_generator(generator, seed).status());
  return seed;
}

#define SCONCE_ENDING(options) "*, " SCONCE_GENERATOR ", " options ") -> Tensor"

constexpr OpDef kOps[] = {
    define_op<draw<prim::random_uniform>>("aten::rand(int[] size, " SCONCE_ENDING(SCONCE_OPTIONS)),
    define_op<draw<prim::random_normal>>("aten::randn(int[] size, " SCONCE_ENDING(SCONCE_OPTIONS)),
    define_op<draw_like<prim::random_uniform>>(
        "aten::rand_like(Tensor self, " SCONCE_ENDING(SCONCE_LIKE_OPTIONS)),
    define_op<draw_like<prim::random_normal, prim::random_normal_for_strided>>(
        "aten::randn_like(Tensor self, " SCONCE_ENDING(SCONCE_LIKE_OPTIONS)),
    define_op<normal>("aten::normal.float_float(float mean, float std, int[] size, " SCONCE_ENDING(
        SCONCE_OPTIONS)),

    define_op<randint_below>(
        "aten::randint(int high, int[] size, " SCONCE_ENDING(SCONCE_INT64_OPTIONS)),
    define_op<randint>(
        "aten::randint.low(int low, int high, int[] size, " SCONCE_ENDING(SCONCE_INT64_OPTIONS)),
    define_op<randint_like_below>(
        "aten::randint_like(Tensor self, int high, " SCONCE_ENDING(SCONCE_LIKE_OPTIONS)),
    define_op<randint_like>(
        "aten::randint_like.low_dtype(Tensor self, int low, int high, " SCONCE_ENDING(
            SCONCE_LIKE_OPTIONS)),
    define_op<random_of_any_size>("aten::random(Tensor self, *, " SCONCE_GENERATOR ") -> Tensor"),
    define_op<random_below>("aten::random.to(Tensor self, int to, *, " SCONCE_GENERATOR
                            ") -> Tensor"),
    define_op<random_between>(
        "aten::random.from(Tensor self, int from, int? to, *, " SCONCE_GENERATOR ") -> Tensor"),
    define_op<randperm>("aten::randperm(int n, " SCONCE_ENDING(SCONCE_INT64_OPTIONS)),

    define_op<manual_seed>("aten::manual_seed(int seed) -> ()", Sees::kProcess),
    define_op<make_generator>(
        "aten::Generator(*, Device? device=None, int? seed=None) -> Generator", Sees::kProcess),
    define_op<seed_generator>(
        "aten::manual_seed.generator(Generator(a!) self, int seed) -> Generator(a!)",
        Sees::kProcess),
    define_op<seed_by_clock>("aten::seed(Generator(a!) self) -> int", Sees::kProcess),
    define_op<initial_seed>("aten::initial_seed(Generator self) -> int", Sees::kProcess),
};

#undef SCONCE_ENDING

}  // namespace

OpDefs random_factory_ops() { return kOps; }

}  // namespace sconce::ops
