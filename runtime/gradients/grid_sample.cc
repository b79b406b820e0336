// Grid sampling as gathers and weights.
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/expr.h"
#include "sconce/devices/prim/index.h"
#include "sconce/devices/prim/resample.h"
#include "sconce/devices/prim/view.h"
#include "sconce/devices/status.h"
#include "sconce/runtime/gradients/decompositions.h"

namespace sconce::gradients {
namespace {

using prim::Expr;
using prim::GridSample;

// For each point, [batch, 1, points]: a position among the elements of a channel, and its share.
struct Tap {
  Tensor position;
  Tensor weight;
};

Expr folded_inside(const GridSample& how, Expr x, int64_t size) {
  if (how.padding == GridSample::Padding::kZeros) return x;
  const double low = how.align_corners ? 0 : -0.5;
  const double span = static_cast<double>(how.align_corners ? size - 1 : size);
  if (how.padding == GridSample::Padding::kReflection && span > 0) {
    x = (span + low) - abs(fmod(abs(x - low), 2 * span) - span);
  }
  return where(x <= 0, 0, where(x >= size - 1, size - 1, x));
}

Expr cubic_weight(const Expr& distance, bool is_near) {
  constexpr double kA = -0.75;
  if (is_near) return (distance * (kA + 2) - (kA + 3)) * distance * distance + 1;
  return ((distance * kA - 5 * kA) * distance + 8 * kA) * distance - 4 * kA;
}

// Places along one axis, and their weights.
std::vector<std::pair<Expr, Expr>> places_along(const GridSample& how, const Expr& coordinate,
                                                int64_t size) {
  Expr x =
      how.align_corners ? (coordinate + 1) / 2 * (size - 1) : ((coordinate + 1) * size - 1) / 2;
  if (how.filter != GridSample::Filter::kCubic) x = folded_inside(how, x, size);
  if (how.filter == GridSample::Filter::kNearest) return {{round(x), 1}};
  const Expr left = floor(x);
  const Expr t = x - left;
  if (how.filter == GridSample::Filter::kLinear) return {{left, 1 - t}, {left + 1, t}};
  std::vector<std::pair<Expr, Expr>> places;
  for (const int k : {-1, 0, 1, 2}) {
    places.emplace_back(folded_inside(how, left + k, size),
                        cubic_weight(k > 0 ? k - t : t - k, k == 0 || k == 1));
  }
  return places;
}

absl::StatusOr<Tap> extend(Context& context, const Tap* earlier, const Expr& place,
                           const Expr& weight, int64_t size) {
  const Expr is_inside = logical_and(place >= 0, place <= size - 1);
  Tap tap;
  SCONCE_ASSIGN_OR_RETURN(tap.position,
                          prim::evaluate(context, where(is_inside, place, 0).to(DType::kInt64)));
  const Expr share = where(is_inside, weight, 0);
  SCONCE_ASSIGN_OR_RETURN(
      tap.weight, prim::evaluate(context, earlier == nullptr ? share : share * earlier->weight));
  if (earlier != nullptr) {
    SCONCE_ASSIGN_OR_RETURN(tap.position,
                            prim::evaluate(context, Expr(earlier->position) * size + tap.position));
  }
  return tap;
}

}  // namespace

Outputs spell_out_grid_sample(Context& context, const Launch& launch) {
  const Tensor& image = launch.inputs[0];
  const int64_t rank = image.dim() - 2;
  SCONCE_ASSIGN_OR_RETURN(const Tensor points,
                          prim::reshape(context, launch.inputs[1], {image.size(0), 1, -1, rank}));
  std::vector<Tap> taps;
  for (int64_t d = 0; d < rank; ++d) {
    SCONCE_ASSIGN_OR_RETURN(const Tensor coordinate,
                            prim::select(context, points, 3, rank - 1 - d));
    const int64_t size = image.size(d + 2);
    std::vector<Tap> extended;
    for (const auto& [place, weight] : places_along(*launch.as<GridSample>(), coordinate, size)) {
      for (size_t i = 0; i < (d == 0 ? 1 : taps.size()); ++i) {
        SCONCE_ASSIGN_OR_RETURN(extended.emplace_back(),
                                extend(context, d == 0 ? nullptr : &taps[i], place, weight, size));
      }
    }
    taps = std::move(extended);
  }
  SCONCE_ASSIGN_OR_RETURN(const Tensor channels,
                          prim::reshape(context, image, {image.size(0), image.size(1), -1}));
  Expr sum = 0;
  for (const Tap& tap : taps) {
    SCONCE_ASSIGN_OR_RETURN(Tensor found,
                            prim::expand(context, tap.position, {-1, image.size(1), -1}));
    SCONCE_ASSIGN_OR_RETURN(found, prim::gather(context, channels, 2, found));
    sum = sum + Expr(found) * tap.weight;
  }
  SCONCE_ASSIGN_OR_RETURN(const Tensor y, prim::evaluate(context, sum));
  return std::vector{y};
}

}  // namespace sconce::gradients
