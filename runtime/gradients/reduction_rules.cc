// The gradients of reductions and running reductions.
#include <algorithm>
#include <cmath>

#include "sconce/devices/prim/assemble.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/index.h"
#include "sconce/devices/prim/reduce.h"
#include "sconce/devices/prim/view.h"
#include "sconce/runtime/gradients/rules.h"

namespace sconce::gradients {
namespace {

using prim::Reduce;
using prim::Scan;

// Element i becomes element i + by, with `filler` coming in.
absl::StatusOr<Tensor> shifted(Context& context, const Tensor& x, int64_t dim, int64_t by,
                               Scalar filler) {
  Shape padding(2 * (x.dim() - dim), 0);
  padding[padding.size() - 2] = by;
  padding.back() = -by;
  return prim::pad(context, x, padding, prim::PadMode::kConstant, filler);
}

absl::StatusOr<Tensor> products_before(Context& context, const Tensor& x, int64_t dim) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor earlier, shifted(context, x, dim, 1, 1));
  SCONCE_ASSIGN_OR_RETURN(const prim::Indexed running,
                          prim::scan(context, Scan::kProd, earlier, dim));
  return running.values;
}

// s[i] = terms[i] + links[i] * s[i + 1], by doubling, which never divides.
absl::StatusOr<Tensor> sum_backwards(Context& context, Tensor terms, Tensor links, int64_t dim) {
  for (int64_t reach = 1; reach < terms.size(dim); reach *= 2) {
    SCONCE_ASSIGN_OR_RETURN(const Tensor later, shifted(context, terms, dim, -reach, 0));
    SCONCE_ASSIGN_OR_RETURN(terms, prim::evaluate(context, Expr(terms) + Expr(links) * later));
    SCONCE_ASSIGN_OR_RETURN(const Tensor further, shifted(context, links, dim, -reach, 0));
    SCONCE_ASSIGN_OR_RETURN(links, prim::evaluate(context, Expr(links) * further));
  }
  return terms;
}

class Reduction {
 public:
  Reduction(Step& step, const Launch& launch)
      : step_(step),
        context_(step.context),
        launch_(launch),
        sizes_(step.sizes(0)),
        g_(step.gradient()) {
    const Ints reduced = (g_.defined() ? g_ : step.gradient(1)).sizes();
    for (int64_t d = 0; d < std::ssize(sizes_); ++d) {
      if (reduced[d] == sizes_[d]) continue;
      dims_.push_back(d);
      count_ *= sizes_[d];
    }
  }

  absl::Status run() {
    const auto [op, parameter] = *launch_.as<Reduce>();
    // clang-format off
    switch (op) {
      case Reduce::kSum: return step_.add(0, prim::expand(context_, g_, sizes_));
      case Reduce::kMean: return spread(Expr(g_) / count_);
      case Reduce::kProd: return product();
      case Reduce::kMin: case Reduce::kMax: return share_among_ties(x(), 1);
      case Reduce::kArgMin: case Reduce::kArgMax: return give_to_position();
      case Reduce::kVariance: return variance(parameter);
      case Reduce::kNorm: return norm(parameter);
      case Reduce::kAny: case Reduce::kAll: break;
    }
    // clang-format on
    return absl::OkStatus();
  }

 private:
  Expr x() const { return launch_.inputs[0]; }
  Expr y() const { return launch_.outputs[0]; }

  absl::Status add(const Expr& formula) {
    return step_.add_formula(0, formula.computed_in(step_.geometry(0).dtype), sizes_);
  }

  absl::Status spread(const Expr& formula) {
    SCONCE_ASSIGN_OR_RETURN(const Tensor each, prim::evaluate(context_, formula));
    return step_.add(0, prim::expand(context_, each, sizes_));
  }

  absl::Status share_among_ties(const Expr& compared, const Expr& factor) {
    SCONCE_ASSIGN_OR_RETURN(
        const Tensor is_tied,
        prim::evaluate(context_, logical_or(equal(compared, y()), isnan(compared))));
    if (dims_.empty()) return add(factor * g_);
    SCONCE_ASSIGN_OR_RETURN(const Tensor ties,
                            prim::reduce(context_, Reduce::kSum, is_tied, dims_, true));
    return add(where(is_tied, factor * g_ / ties, 0));
  }

  absl::Status give_to_position() {
    Shape sizes(sizes_.size(), 1);
    for (const int64_t d : dims_) sizes[d] = sizes_[d];
    SCONCE_ASSIGN_OR_RETURN(Tensor is_it,
                            prim::sequence(context_, count_, 0, 1, DType::kInt64, g_.device()));
    SCONCE_ASSIGN_OR_RETURN(is_it, prim::view(context_, is_it, sizes));
    SCONCE_ASSIGN_OR_RETURN(is_it,
                            prim::evaluate(context_, prim::equal(is_it, launch_.outputs[1])));
    return add(prim::where(is_it, g_, 0));
  }

  // The product of those before times that of those after, which is right at zeros too.
  absl::Status product() {
    Shape order;
    for (int64_t d = 0; d < std::ssize(sizes_); ++d) {
      if (std::count(dims_.begin(), dims_.end(), d) == 0) order.push_back(d);
    }
    order.insert(order.end(), dims_.begin(), dims_.end());
    SCONCE_ASSIGN_OR_RETURN(const Tensor moved, prim::permute(context_, launch_.inputs[0], order));
    SCONCE_ASSIGN_OR_RETURN(const Tensor rows, prim::reshape(context_, moved, {-1, count_}));
    SCONCE_ASSIGN_OR_RETURN(const Tensor before, products_before(context_, rows, 1));
    SCONCE_ASSIGN_OR_RETURN(Tensor others, prim::flip(context_, rows, {1}));
    SCONCE_ASSIGN_OR_RETURN(others, products_before(context_, others, 1));
    SCONCE_ASSIGN_OR_RETURN(others, prim::flip(context_, others, {1}));
    SCONCE_ASSIGN_OR_RETURN(others, prim::evaluate(context_, conj(Expr(before) * others)));
    SCONCE_ASSIGN_OR_RETURN(others, prim::reshape(context_, others, moved.sizes()));
    Shape back(order.size());
    for (size_t i = 0; i < order.size(); ++i) back[order[i]] = static_cast<int64_t>(i);
    SCONCE_ASSIGN_OR_RETURN(others, prim::permute(context_, others, back));
    return add(Expr(g_) * others);
  }

  absl::Status variance(double correction) {
    if (step_.gradient(1).defined())
      SCONCE_RETURN_IF_ERROR(spread(Expr(step_.gradient(1)) / count_));
    if (!g_.defined()) return absl::OkStatus();
    const double freedom = std::max(static_cast<double>(count_) - correction, 0.0);
    return add((x() - launch_.outputs[1]) * g_ * (2 / freedom));
  }

  absl::Status norm(double p) {
    if (p == 0) return absl::OkStatus();
    if (p == 1) return add(sign(x()) * g_);
    if (std::isinf(p)) return share_among_ties(abs(x()), sign(x()));
    if (p == 2) {
      SCONCE_ASSIGN_OR_RETURN(const Tensor scale,
                              prim::evaluate(context_, where(equal(y(), 0), 0, g_ / y())));
      return add(x() * scale);
    }
    return add(where(logical_or(equal(x(), 0), equal(y(), 0)), 0,
                     sign(x()) * pow(abs(x()) / y(), p - 1) * g_));
  }

  Step& step_;
  Context& context_;
  const Launch& launch_;
  const Ints sizes_;
  const Tensor& g_;
  Shape dims_;
  int64_t count_ = 1;
};

Reads reduce_reads(const Launch& launch, Mask tracked) {
  // clang-format off
  switch (launch.as<Reduce>()->op) {
    case Reduce::kSum: case Reduce::kMean: return {};
    case Reduce::kProd: return {bit(0)};
    case Reduce::kArgMin: case Reduce::kArgMax: return {0, bit(1)};
    case Reduce::kVariance: return {bit(0), bit(1)};
    default: return {bit(0), bit(0)};
  }
  // clang-format on
}

absl::Status reduce(Step& step, const Launch& launch) {
  return step.wants(0) ? Reduction(step, launch).run() : absl::OkStatus();
}

Reads scan_reads(const Launch& launch, Mask tracked) {
  const Scan::Op op = launch.as<Scan>()->op;
  if (op == Scan::kMin || op == Scan::kMax) return {0, bit(1)};
  return {op == Scan::kSum ? 0 : bit(0), op == Scan::kLogSumExp ? bit(0) : 0};
}

absl::Status scan(Step& step, const Launch& launch) {
  if (!step.wants(0)) return absl::OkStatus();
  Context& context = step.context;
  const auto [op, dim] = *launch.as<Scan>();
  const Tensor& g = step.gradient();
  if (op == Scan::kSum) {
    SCONCE_ASSIGN_OR_RETURN(const Tensor reversed, prim::flip(context, g, {dim}));
    SCONCE_ASSIGN_OR_RETURN(const prim::Indexed sums, prim::scan(context, op, reversed, dim));
    return step.add(0, prim::flip(context, sums.values, {dim}));
  }
  if (op == Scan::kMin || op == Scan::kMax) {
    SCONCE_ASSIGN_OR_RETURN(const Tensor sum, step.writable_sum(0));
    return prim::scatter(context, sum, dim, launch.outputs[1], g, prim::Combine::kAdd);
  }
  Tensor own;
  Tensor links;
  if (op == Scan::kProd) {
    SCONCE_ASSIGN_OR_RETURN(const Tensor x, conjugate(context, launch.inputs[0]));
    SCONCE_ASSIGN_OR_RETURN(own, products_before(context, x, dim));
    SCONCE_ASSIGN_OR_RETURN(links, shifted(context, x, dim, -1, 0));
  } else {
    const Tensor& y = launch.outputs[0];
    SCONCE_ASSIGN_OR_RETURN(own, prim::evaluate(context, conj(exp(Expr(launch.inputs[0]) - y))));
    SCONCE_ASSIGN_OR_RETURN(links, shifted(context, y, dim, -1, HUGE_VAL));
    SCONCE_ASSIGN_OR_RETURN(links, prim::evaluate(context, conj(exp(Expr(y) - links))));
  }
  SCONCE_ASSIGN_OR_RETURN(const Tensor later, sum_backwards(context, g, links, dim));
  return step.add_formula(0, Expr(own) * later, g.sizes());
}

}  // namespace

const Rule kReduceRule = {reduce_reads, reduce};
const Rule kScanRule = {scan_reads, scan};

}  // namespace sconce::gradients
