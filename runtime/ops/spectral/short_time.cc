// The short-time Fourier transform and its inverse.
#include <algorithm>
#include <cmath>

#include "sconce/devices/prim/assemble.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/promotion.h"
#include "sconce/devices/prim/view.h"
#include "sconce/runtime/ops/reduction/reduce_formula.h"
#include "sconce/runtime/ops/spectral/tables.h"
#include "sconce/runtime/ops/spectral/transform.h"

namespace sconce::ops {
namespace {

using Kind = prim::Fft::Kind;
using OptionalInt = const std::optional<int64_t>&;
using OptionalBool = const std::optional<bool>&;

struct Framing {
  int64_t length;
  int64_t hop;
  int64_t window_length;
  Tensor window;  // Padded to `length`.

  // The padding that puts the window in the middle of a frame.
  Shape margins() const {
    const int64_t before = (length - window_length) / 2;
    return {before, length - window_length - before};
  }
};

absl::StatusOr<Framing> make_framing(Context& context, const Tensor& x, int64_t n_fft,
                                     OptionalInt hop_length, OptionalInt win_length,
                                     OptionalTensor window) {
  Framing framing = {n_fft, hop_length.value_or(n_fft / 4), win_length.value_or(n_fft)};
  SCONCE_REQUIRE(framing.hop > 0, "hop_length must be positive, but it is ", framing.hop);
  SCONCE_REQUIRE(framing.window_length > 0 && framing.window_length <= n_fft,
                 "win_length must be from 1 to n_fft, which is ", n_fft, ", but it is ",
                 framing.window_length);
  SCONCE_ASSIGN_OR_RETURN(framing.window, window ? *window
                                                 : prim::full(context, {framing.window_length}, 1,
                                                              real_dtype(x.dtype()), x.device()));
  SCONCE_REQUIRE(framing.window.dim() == 1 && framing.window.size(0) == framing.window_length,
                 "window must be a vector of win_length, which is ", framing.window_length,
                 ", but its shape is ", framing.window.sizes());
  if (framing.window_length < n_fft) {
    SCONCE_ASSIGN_OR_RETURN(framing.window, prim::pad(context, framing.window, framing.margins()));
  }
  return framing;
}

// Where return_complex is left out, a real input gives pairs of reals, as it did until PyTorch 2.
absl::StatusOr<Tensor> stft(Context& context, const Tensor& x, int64_t n_fft,
                            OptionalInt hop_length, OptionalInt win_length, OptionalTensor window,
                            bool normalized, OptionalBool onesided, OptionalBool return_complex,
                            OptionalBool align_to_window) {
  SCONCE_REQUIRE(
      (x.dim() == 1 || x.dim() == 2) && (is_floating(x.dtype()) || is_complex(x.dtype())),
      "the input must be floating or complex with 1 or 2 dimensions, but it is ", x);
  SCONCE_REQUIRE(n_fft > 0 && n_fft <= x.size(-1),
                 "n_fft must be from 1 to the length of the signal, which is ", x.size(-1),
                 ", but it is ", n_fft);
  SCONCE_ASSIGN_OR_RETURN(const Framing framing,
                          make_framing(context, x, n_fft, hop_length, win_length, window));
  Tensor frames = x;
  if (align_to_window.value_or(false)) {
    SCONCE_ASSIGN_OR_RETURN(frames, prim::pad(context, x, framing.margins()));
  }
  SCONCE_ASSIGN_OR_RETURN(frames, prim::unfold(context, frames, -1, n_fft, framing.hop));
  SCONCE_ASSIGN_OR_RETURN(frames, prim::evaluate(context, Expr(frames) * framing.window));

  const bool from_complex = is_complex(frames.dtype());
  const Kind kind = onesided.value_or(!from_complex) ? Kind::kFromReal : Kind::kComplex;
  SCONCE_ASSIGN_OR_RETURN(
      Tensor spectra,
      transform(context, frames, {kind, false, scaling_if(normalized, false)}, {-1}));
  SCONCE_ASSIGN_OR_RETURN(spectra, prim::transpose(context, spectra, -1, -2));
  if (return_complex.value_or(from_complex)) return spectra;
  return prim::view_as_real(context, spectra);
}

absl::StatusOr<prim::PadMode> parse_pad_mode(std::string_view name) {
  if (name == "reflect") return prim::PadMode::kReflect;
  if (name == "constant") return prim::PadMode::kConstant;
  if (name == "replicate") return prim::PadMode::kReplicate;
  if (name == "circular") return prim::PadMode::kCircular;
  return invalid_argument("pad_mode must be reflect, constant, replicate or circular, not ", name);
}

absl::StatusOr<Tensor> stft_centered(Context& context, const Tensor& x, int64_t n_fft,
                                     OptionalInt hop_length, OptionalInt win_length,
                                     OptionalTensor window, bool center, std::string_view pad_mode,
                                     bool normalized, OptionalBool onesided,
                                     OptionalBool return_complex, OptionalBool align_to_window) {
  Tensor signal = x;
  if (center) {
    SCONCE_REQUIRE(!align_to_window, "align_to_window can be set only if center is false");
    SCONCE_ASSIGN_OR_RETURN(const prim::PadMode mode, parse_pad_mode(pad_mode));
    SCONCE_ASSIGN_OR_RETURN(signal, prim::pad(context, x, {n_fft / 2, n_fft / 2}, mode));
  }
  return stft(context, signal, n_fft, hop_length, win_length, window, normalized, onesided,
              return_complex, align_to_window);
}

// Sums frames [..., count, length] that start `hop` apart. Parts of one hop's length do not
// overlap, so each takes a single addition for all frames.
absl::StatusOr<Tensor> overlap_add(Context& context, const Tensor& frames, int64_t hop) {
  const int64_t length = frames.size(-1);
  const int64_t last_start = hop * (frames.size(-2) - 1);
  Shape sizes = to_shape(frames.sizes().first(frames.dim() - 1));
  sizes.back() = last_start + length;
  SCONCE_ASSIGN_OR_RETURN(Tensor sum,
                          prim::full(context, sizes, 0, frames.dtype(), frames.device()));
  for (int64_t start = 0; start < length; start += hop) {
    const int64_t width = std::min(hop, length - start);
    SCONCE_ASSIGN_OR_RETURN(const Tensor parts, prim::narrow(context, frames, -1, start, width));
    SCONCE_ASSIGN_OR_RETURN(Tensor places,
                            prim::narrow(context, sum, -1, start, last_start + width));
    SCONCE_ASSIGN_OR_RETURN(places, prim::unfold(context, places, -1, width, hop));
    SCONCE_RETURN_IF_ERROR(prim::evaluate_into(context, Expr(places) + parts, places));
  }
  return sum;
}

absl::Status refuse_gaps(Context& context, const Tensor& weights) {
  constexpr double kLeastWeight = 1e-11;
  SCONCE_ASSIGN_OR_RETURN(const Tensor sizes, prim::evaluate(context, prim::abs(weights)));
  return require_everywhere(
      context, logical_not(Expr(sizes) < kLeastWeight),
      "the windows overlap and add up to zero somewhere, so the signal cannot be "
      "recovered; use a shorter hop_length, center=True or another window");
}

// The signal in [start, end) from windowed frames, divided by the weight that the windows gave it.
absl::StatusOr<Tensor> join_frames(Context& context, const Tensor& frames, const Framing& framing,
                                   int64_t start, int64_t end) {
  SCONCE_ASSIGN_OR_RETURN(Tensor weights,
                          prim::evaluate(context, Expr(framing.window) * framing.window));
  SCONCE_ASSIGN_OR_RETURN(weights, prim::expand(context, weights, frames.sizes().last(2)));
  SCONCE_ASSIGN_OR_RETURN(weights, overlap_add(context, weights, framing.hop));
  SCONCE_ASSIGN_OR_RETURN(weights, prim::slice(context, weights, -1, start, end));
  SCONCE_RETURN_IF_ERROR(refuse_gaps(context, weights));
  SCONCE_ASSIGN_OR_RETURN(Tensor signal, overlap_add(context, frames, framing.hop));
  SCONCE_ASSIGN_OR_RETURN(signal, prim::slice(context, signal, -1, start, end));
  SCONCE_ASSIGN_OR_RETURN(signal, prim::evaluate(context, Expr(signal) / weights));
  const int64_t missing = end - start - signal.size(-1);
  if (missing <= 0) return signal;
  return prim::pad(context, signal, {0, missing});
}

// Until PyTorch 2 the input could be pairs of reals.
absl::StatusOr<Tensor> istft(Context& context, const Tensor& input, int64_t n_fft,
                             OptionalInt hop_length, OptionalInt win_length, OptionalTensor window,
                             bool center, bool normalized, OptionalBool onesided,
                             OptionalInt length, bool return_complex) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor x,
                          is_complex(input.dtype()) ? input : complex_from_pairs(context, input));
  SCONCE_REQUIRE((x.dim() == 2 || x.dim() == 3) && x.numel() > 0,
                 "the input must be [frequencies, frames] or a batch of those, and not empty, but "
                 "it is ",
                 x);
  const bool is_half = onesided.value_or(x.size(-2) != n_fft);
  SCONCE_REQUIRE(
      x.size(-2) == (is_half ? n_fft / 2 + 1 : n_fft), "the input has ", x.size(-2),
      " frequencies, but needs n_fft / 2 + 1 if it is one-sided and else n_fft, which is ", n_fft);
  SCONCE_REQUIRE(return_complex ? !is_half : !(window && is_complex(window->dtype())),
                 "a complex result needs a two-sided input, and a complex window a complex result");
  SCONCE_REQUIRE(!length || (*length > 0 && *length < INT64_MAX / 2),
                 "length must be positive, but it is ", length.value_or(0));
  SCONCE_ASSIGN_OR_RETURN(const Framing framing,
                          make_framing(context, x, n_fft, hop_length, win_length, window));
  SCONCE_REQUIRE(framing.hop <= framing.window_length, "hop_length is ", framing.hop,
                 " but must not exceed win_length, which is ", framing.window_length);

  const Transform how = {return_complex ? Kind::kComplex : Kind::kToReal, true,
                         scaling_if(normalized, true)};
  SCONCE_ASSIGN_OR_RETURN(Tensor frames, prim::transpose(context, x, -1, -2));
  SCONCE_ASSIGN_OR_RETURN(frames, transform(context, frames, how, {-1}, {n_fft}));
  SCONCE_ASSIGN_OR_RETURN(frames, prim::evaluate(context, Expr(frames) * framing.window));
  const int64_t margin = center ? n_fft / 2 : 0;
  const int64_t whole = n_fft + framing.hop * (frames.size(-2) - 1);
  return join_frames(context, frames, framing, margin, length ? margin + *length : whole - margin);
}

constexpr OpDef kOps[] = {
    define_op<stft>(
        "aten::stft(Tensor self, int n_fft, int? hop_length=None, int? win_length=None, "
        "Tensor? window=None, bool normalized=False, bool? onesided=None, "
        "bool? return_complex=None, bool? align_to_window=None) -> Tensor"),
    define_op<stft_centered>(
        "aten::stft.center(Tensor self, int n_fft, int? hop_length=None, int? win_length=None, "
        "Tensor? window=None, bool center=True, str pad_mode=\"reflect\", bool normalized=False, "
        "bool? onesided=None, bool? return_complex=None, bool? align_to_window=None) -> Tensor"),
    define_op<istft>(
        "aten::istft(Tensor self, int n_fft, int? hop_length=None, int? win_length=None, "
        "Tensor? window=None, bool center=True, bool normalized=False, bool? onesided=None, "
        "int? length=None, bool return_complex=False) -> Tensor"),
};

}  // namespace

OpDefs short_time_ops() { return kOps; }

}  // namespace sconce::ops
