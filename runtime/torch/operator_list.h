// The operators that are both methods of a tensor and functions, with libtorch's signatures.
// Internal. tensor.h and functions.h each include it with their own meaning for:
//
//   SCONCE_PLAIN(Result, name)                          it takes the tensor alone
//   SCONCE_WITH(Result, name, (parameters), (names))    it takes more
//   SCONCE_PLAIN_IN_PLACE(name), SCONCE_WITH_IN_PLACE(name, (parameters), (names))
//
// clang-format off

#define SCONCE_BOTH(name, parameters, names) \
  SCONCE_WITH(Tensor, name, parameters, names) SCONCE_WITH_IN_PLACE(name##_, parameters, names)
#define SCONCE_UNARY(name) SCONCE_PLAIN(Tensor, name) SCONCE_PLAIN_IN_PLACE(name##_)
#define SCONCE_BINARY(name) \
  SCONCE_BOTH(name, (const Tensor& other), (other)) SCONCE_BOTH(name, (const Scalar& other), (other))
#define SCONCE_SCALED(name) \
  SCONCE_BOTH(name, (const Tensor& other, const Scalar& alpha = 1), (other, alpha)) \
  SCONCE_BOTH(name, (const Scalar& other, const Scalar& alpha = 1), (other, alpha))
#define SCONCE_PAIRWISE(name) SCONCE_WITH(Tensor, name, (const Tensor& other), (other))
#define SCONCE_TOTAL(name) \
  SCONCE_WITH(Tensor, name, (MaybeDType dtype = {}), (dtype)) \
  SCONCE_WITH(Tensor, name, (OptionalIntArrayRef dim, bool keepdim = false, MaybeDType dtype = {}), (dim, keepdim, dtype))
#define SCONCE_ALONG(Result, name) SCONCE_WITH(Result, name, (int64_t dim, bool keepdim = false), (dim, keepdim))
#define SCONCE_SPREAD(name) \
  SCONCE_WITH(Tensor, name, (bool unbiased = true), (unbiased)) \
  SCONCE_WITH(Tensor, name, (int dim), (IntArrayRef(dim), true, false)) \
  SCONCE_WITH(Tensor, name, (OptionalIntArrayRef dim, bool unbiased, bool keepdim = false), (dim, unbiased, keepdim)) \
  SCONCE_WITH(Tensor, name, (OptionalIntArrayRef dim, const optional<Scalar>& correction = {}, bool keepdim = false), (dim, correction, keepdim))

// Elementwise.
SCONCE_UNARY(abs) SCONCE_UNARY(acos) SCONCE_UNARY(acosh) SCONCE_UNARY(asin) SCONCE_UNARY(asinh)
SCONCE_UNARY(atan) SCONCE_UNARY(atanh) SCONCE_UNARY(bitwise_not) SCONCE_UNARY(ceil) SCONCE_UNARY(cos)
SCONCE_UNARY(cosh) SCONCE_UNARY(deg2rad) SCONCE_UNARY(digamma) SCONCE_UNARY(erf) SCONCE_UNARY(erfc)
SCONCE_UNARY(erfinv) SCONCE_UNARY(exp) SCONCE_UNARY(exp2) SCONCE_UNARY(expm1) SCONCE_UNARY(floor)
SCONCE_UNARY(frac) SCONCE_UNARY(lgamma) SCONCE_UNARY(log) SCONCE_UNARY(log10) SCONCE_UNARY(log1p)
SCONCE_UNARY(log2) SCONCE_UNARY(logical_not) SCONCE_UNARY(logit) SCONCE_UNARY(neg) SCONCE_UNARY(negative)
SCONCE_UNARY(rad2deg) SCONCE_UNARY(reciprocal) SCONCE_UNARY(relu) SCONCE_UNARY(round) SCONCE_UNARY(rsqrt)
SCONCE_UNARY(sgn) SCONCE_UNARY(sigmoid) SCONCE_UNARY(sign) SCONCE_UNARY(sin) SCONCE_UNARY(sinc)
SCONCE_UNARY(sinh) SCONCE_UNARY(sqrt) SCONCE_UNARY(square) SCONCE_UNARY(tan) SCONCE_UNARY(tanh)
SCONCE_UNARY(trunc)
SCONCE_PLAIN(Tensor, angle) SCONCE_PLAIN(Tensor, conj) SCONCE_PLAIN(Tensor, isfinite)
SCONCE_PLAIN(Tensor, isinf) SCONCE_PLAIN(Tensor, isnan) SCONCE_PLAIN(Tensor, signbit)
SCONCE_SCALED(add) SCONCE_SCALED(sub) SCONCE_SCALED(subtract)
SCONCE_BINARY(mul) SCONCE_BINARY(multiply) SCONCE_BINARY(div) SCONCE_BINARY(divide)
SCONCE_BINARY(true_divide) SCONCE_BINARY(floor_divide) SCONCE_BINARY(remainder) SCONCE_BINARY(fmod)
SCONCE_BINARY(pow) SCONCE_BINARY(copysign) SCONCE_BINARY(clamp_min) SCONCE_BINARY(clamp_max)
SCONCE_BINARY(eq) SCONCE_BINARY(ne) SCONCE_BINARY(lt) SCONCE_BINARY(le) SCONCE_BINARY(gt) SCONCE_BINARY(ge)
SCONCE_BINARY(not_equal) SCONCE_BINARY(less) SCONCE_BINARY(less_equal) SCONCE_BINARY(greater)
SCONCE_BINARY(greater_equal) SCONCE_BINARY(bitwise_and) SCONCE_BINARY(bitwise_or) SCONCE_BINARY(bitwise_xor)
SCONCE_BINARY(bitwise_left_shift) SCONCE_BINARY(bitwise_right_shift)
SCONCE_BOTH(logical_and, (const Tensor& other), (other))
SCONCE_BOTH(logical_or, (const Tensor& other), (other))
SCONCE_BOTH(logical_xor, (const Tensor& other), (other))
SCONCE_PAIRWISE(atan2) SCONCE_PAIRWISE(hypot) SCONCE_PAIRWISE(logaddexp) SCONCE_PAIRWISE(max)
SCONCE_PAIRWISE(min) SCONCE_PAIRWISE(maximum) SCONCE_PAIRWISE(minimum) SCONCE_PAIRWISE(fmax)
SCONCE_PAIRWISE(fmin)
SCONCE_BOTH(div, (const Tensor& other, optional<string_view> rounding), (other, rounding))
SCONCE_BOTH(div, (const Scalar& other, optional<string_view> rounding), (other, rounding))
SCONCE_BOTH(round, (int64_t decimals), (decimals))
SCONCE_BOTH(clamp, (const optional<Scalar>& low, const optional<Scalar>& high = {}), (low, high))
SCONCE_BOTH(clamp, (const optional<Tensor>& low, const optional<Tensor>& high = {}), (low, high))
SCONCE_BOTH(clip, (const optional<Scalar>& low, const optional<Scalar>& high = {}), (low, high))
SCONCE_BOTH(lerp, (const Tensor& end, const Scalar& weight), (end, weight))
SCONCE_BOTH(lerp, (const Tensor& end, const Tensor& weight), (end, weight))
SCONCE_BOTH(addcmul, (const Tensor& a, const Tensor& b, const Scalar& value = 1), (a, b, value))
SCONCE_BOTH(addcdiv, (const Tensor& a, const Tensor& b, const Scalar& value = 1), (a, b, value))
SCONCE_BOTH(nan_to_num, (optional<double> nan = {}, optional<double> high = {}, optional<double> low = {}), (nan, high, low))
SCONCE_WITH(Tensor, isclose, (const Tensor& other, double rtol = 1e-5, double atol = 1e-8, bool equal_nan = false), (other, rtol, atol, equal_nan))
SCONCE_WITH(bool, allclose, (const Tensor& other, double rtol = 1e-5, double atol = 1e-8, bool equal_nan = false), (other, rtol, atol, equal_nan))
SCONCE_WITH(bool, equal, (const Tensor& other), (other))
SCONCE_WITH(bool, is_same_size, (const Tensor& other), (other))
SCONCE_PLAIN(bool, is_nonzero)

// Reductions and order.
SCONCE_TOTAL(sum) SCONCE_TOTAL(mean) SCONCE_SPREAD(std) SCONCE_SPREAD(var)
SCONCE_PLAIN(Tensor, all) SCONCE_ALONG(Tensor, all) SCONCE_PLAIN(Tensor, any) SCONCE_ALONG(Tensor, any)
SCONCE_PLAIN(Tensor, max) SCONCE_ALONG(TwoTensors, max) SCONCE_PLAIN(Tensor, min) SCONCE_ALONG(TwoTensors, min)
SCONCE_PLAIN(Tensor, median) SCONCE_ALONG(TwoTensors, median)
SCONCE_WITH(Tensor, prod, (MaybeDType dtype = {}), (dtype))
SCONCE_WITH(Tensor, prod, (int64_t dim, bool keepdim = false, MaybeDType dtype = {}), (dim, keepdim, dtype))
SCONCE_WITH(Tensor, nansum, (OptionalIntArrayRef dim = {}, bool keepdim = false), (dim, keepdim))
SCONCE_WITH(Tensor, nanmean, (OptionalIntArrayRef dim = {}, bool keepdim = false), (dim, keepdim))
SCONCE_WITH(Tensor, amax, (IntArrayRef dim = {}, bool keepdim = false), (dim, keepdim))
SCONCE_WITH(Tensor, amin, (IntArrayRef dim = {}, bool keepdim = false), (dim, keepdim))
SCONCE_WITH(TwoTensors, aminmax, (optional<int64_t> dim = {}, bool keepdim = false), (dim, keepdim))
SCONCE_WITH(Tensor, argmax, (optional<int64_t> dim = {}, bool keepdim = false), (dim, keepdim))
SCONCE_WITH(Tensor, argmin, (optional<int64_t> dim = {}, bool keepdim = false), (dim, keepdim))
SCONCE_WITH(Tensor, logsumexp, (IntArrayRef dim, bool keepdim = false), (dim, keepdim))
SCONCE_WITH(Tensor, norm, (const Scalar& p = 2), (p))
SCONCE_WITH(Tensor, norm, (const optional<Scalar>& p, IntArrayRef dim, bool keepdim = false), (p, dim, keepdim))
SCONCE_WITH(Tensor, dist, (const Tensor& other, const Scalar& p = 2), (other, p))
SCONCE_WITH(Tensor, count_nonzero, (optional<int64_t> dim = {}), (dim))
SCONCE_WITH(Tensor, quantile, (double q, optional<int64_t> dim = {}, bool keepdim = false), (q, dim, keepdim))
SCONCE_WITH(Tensor, quantile, (const Tensor& q, optional<int64_t> dim = {}, bool keepdim = false), (q, dim, keepdim))
SCONCE_WITH(Tensor, bincount, (const optional<Tensor>& weights = {}, int64_t minlength = 0), (weights, minlength))
SCONCE_WITH(Tensor, histc, (int64_t bins = 100, const Scalar& low = 0, const Scalar& high = 0), (bins, low, high))
SCONCE_WITH(Tensor, cumsum, (int64_t dim, MaybeDType dtype = {}), (dim, dtype))
SCONCE_WITH(Tensor, cumprod, (int64_t dim, MaybeDType dtype = {}), (dim, dtype))
SCONCE_WITH(TwoTensors, cummax, (int64_t dim), (dim))
SCONCE_WITH(TwoTensors, cummin, (int64_t dim), (dim))
SCONCE_WITH(Tensor, diff, (int64_t n = 1, int64_t dim = -1), (n, dim))
SCONCE_WITH(Tensor, softmax, (int64_t dim, MaybeDType dtype = {}), (dim, dtype))
SCONCE_WITH(Tensor, log_softmax, (int64_t dim, MaybeDType dtype = {}), (dim, dtype))
SCONCE_WITH(TwoTensors, sort, (int64_t dim = -1, bool descending = false), (dim, descending))
SCONCE_WITH(TwoTensors, sort, (optional<bool> stable, int64_t dim, bool descending), (stable, dim, descending))
SCONCE_WITH(Tensor, argsort, (int64_t dim = -1, bool descending = false), (dim, descending))
SCONCE_WITH(TwoTensors, topk, (int64_t k, int64_t dim = -1, bool largest = true, bool sorted = true), (k, dim, largest, sorted))
SCONCE_WITH(TwoTensors, kthvalue, (int64_t k, int64_t dim = -1, bool keepdim = false), (k, dim, keepdim))
SCONCE_WITH(TwoTensors, mode, (int64_t dim = -1, bool keepdim = false), (dim, keepdim))
SCONCE_WITH(Tensor, multinomial, (int64_t count, bool replacement = false), (count, replacement))
SCONCE_PLAIN(Tensor, bernoulli)

// Shapes.
SCONCE_UNARY(squeeze) SCONCE_UNARY(t) SCONCE_UNARY(detach)
SCONCE_PLAIN(Tensor, ravel) SCONCE_PLAIN(Tensor, fliplr) SCONCE_PLAIN(Tensor, flipud) SCONCE_PLAIN(Tensor, alias)
SCONCE_BOTH(squeeze, (int64_t dim), (dim))
SCONCE_BOTH(squeeze, (IntArrayRef dim), (dim))
SCONCE_BOTH(unsqueeze, (int64_t dim), (dim))
SCONCE_BOTH(transpose, (int64_t dim0, int64_t dim1), (dim0, dim1))
SCONCE_BOTH(tril, (int64_t offset = 0), (offset))
SCONCE_BOTH(triu, (int64_t offset = 0), (offset))
SCONCE_WITH(Tensor, clone, (optional<MemoryFormat> format = {}), (format))
SCONCE_WITH(Tensor, reshape, (IntArrayRef shape), (shape))
SCONCE_WITH(Tensor, permute, (IntArrayRef dims), (dims))
SCONCE_WITH(Tensor, swapaxes, (int64_t dim0, int64_t dim1), (dim0, dim1))
SCONCE_WITH(Tensor, movedim, (int64_t from, int64_t to), (from, to))
SCONCE_WITH(Tensor, moveaxis, (int64_t from, int64_t to), (from, to))
SCONCE_WITH(Tensor, flatten, (int64_t first = 0, int64_t last = -1), (first, last))
SCONCE_WITH(Tensor, unflatten, (int64_t dim, IntArrayRef shape), (dim, shape))
SCONCE_WITH(Tensor, broadcast_to, (IntArrayRef shape), (shape))
SCONCE_WITH(Tensor, as_strided, (IntArrayRef shape, IntArrayRef steps, optional<int64_t> offset = {}), (shape, steps, offset))
SCONCE_WITH(Tensor, select, (int64_t dim, int64_t position), (dim, position))
SCONCE_WITH(Tensor, slice, (int64_t dim = 0, optional<int64_t> start = {}, optional<int64_t> end = {}, int64_t step = 1), (dim, start, end, step))
SCONCE_WITH(Tensor, narrow, (int64_t dim, int64_t start, int64_t length), (dim, start, length))
SCONCE_WITH(Tensor, diagonal, (int64_t offset = 0, int64_t dim1 = 0, int64_t dim2 = 1), (offset, dim1, dim2))
SCONCE_WITH(Tensor, diag, (int64_t offset = 0), (offset))
SCONCE_WITH(Tensor, diag_embed, (int64_t offset = 0, int64_t dim1 = -2, int64_t dim2 = -1), (offset, dim1, dim2))
SCONCE_WITH(Tensor, flip, (IntArrayRef dims), (dims))
SCONCE_WITH(Tensor, roll, (IntArrayRef shifts, IntArrayRef dims = {}), (shifts, dims))
SCONCE_WITH(Tensor, rot90, (int64_t k = 1, IntArrayRef dims = {0, 1}), (k, dims))
SCONCE_WITH(Tensor, tile, (IntArrayRef counts), (counts))
SCONCE_WITH(Tensor, repeat_interleave, (int64_t repeats, optional<int64_t> dim = {}), (repeats, dim))
SCONCE_WITH(Tensor, repeat_interleave, (const Tensor& repeats, optional<int64_t> dim = {}), (repeats, dim))
SCONCE_WITH(Tensors, chunk, (int64_t chunks, int64_t dim = 0), (chunks, dim))
SCONCE_WITH(Tensors, split, (int64_t length, int64_t dim = 0), (length, dim))
SCONCE_WITH(Tensors, split, (IntArrayRef lengths, int64_t dim = 0), (lengths, dim))
SCONCE_WITH(Tensors, split_with_sizes, (IntArrayRef lengths, int64_t dim = 0), (lengths, dim))
SCONCE_WITH(Tensors, tensor_split, (int64_t sections, int64_t dim = 0), (sections, dim))
SCONCE_WITH(Tensors, tensor_split, (IntArrayRef positions, int64_t dim = 0), (positions, dim))
SCONCE_WITH(Tensors, unbind, (int64_t dim = 0), (dim))

// Picking and writing elements.
SCONCE_PLAIN(Tensor, nonzero) SCONCE_PLAIN(Tensor, argwhere) SCONCE_PLAIN_IN_PLACE(zero_)
SCONCE_PAIRWISE(masked_select) SCONCE_PAIRWISE(take)
SCONCE_WITH_IN_PLACE(fill_, (const Scalar& value), (value))
SCONCE_WITH_IN_PLACE(fill_, (const Tensor& value), (value))
SCONCE_WITH(Tensor, index_select, (int64_t dim, const Tensor& positions), (dim, positions))
SCONCE_WITH(Tensor, gather, (int64_t dim, const Tensor& positions, bool sparse_grad = false), (dim, positions, sparse_grad))
SCONCE_WITH(Tensor, take_along_dim, (const Tensor& positions, optional<int64_t> dim = {}), (positions, dim))
SCONCE_BOTH(masked_fill, (const Tensor& mask, const Scalar& value), (mask, value))
SCONCE_BOTH(masked_fill, (const Tensor& mask, const Tensor& value), (mask, value))
SCONCE_BOTH(masked_scatter, (const Tensor& mask, const Tensor& source), (mask, source))
SCONCE_BOTH(scatter, (int64_t dim, const Tensor& positions, const Tensor& source), (dim, positions, source))
SCONCE_BOTH(scatter, (int64_t dim, const Tensor& positions, const Scalar& value), (dim, positions, value))
SCONCE_BOTH(scatter_add, (int64_t dim, const Tensor& positions, const Tensor& source), (dim, positions, source))
SCONCE_BOTH(scatter_reduce, (int64_t dim, const Tensor& positions, const Tensor& source, string_view how, bool include_self = true), (dim, positions, source, how, include_self))
SCONCE_BOTH(index_add, (int64_t dim, const Tensor& positions, const Tensor& source, const Scalar& alpha = 1), (dim, positions, source, alpha))
SCONCE_BOTH(index_copy, (int64_t dim, const Tensor& positions, const Tensor& source), (dim, positions, source))
SCONCE_BOTH(index_fill, (int64_t dim, const Tensor& positions, const Scalar& value), (dim, positions, value))

// Matrices.
SCONCE_PAIRWISE(matmul) SCONCE_PAIRWISE(mm) SCONCE_PAIRWISE(bmm) SCONCE_PAIRWISE(mv) SCONCE_PAIRWISE(dot)
SCONCE_PAIRWISE(inner) SCONCE_PAIRWISE(outer) SCONCE_PAIRWISE(kron)
SCONCE_PLAIN(Tensor, trace) SCONCE_PLAIN(Tensor, det) SCONCE_PLAIN(Tensor, logdet) SCONCE_PLAIN(Tensor, inverse)
SCONCE_PLAIN(Tensor, pinverse) SCONCE_PLAIN(Tensor, matrix_exp)
SCONCE_WITH(Tensor, cross, (const Tensor& other, optional<int64_t> dim = {}), (other, dim))
SCONCE_WITH(Tensor, addmm, (const Tensor& a, const Tensor& b, const Scalar& beta = 1, const Scalar& alpha = 1), (a, b, beta, alpha))
SCONCE_WITH(Tensor, baddbmm, (const Tensor& a, const Tensor& b, const Scalar& beta = 1, const Scalar& alpha = 1), (a, b, beta, alpha))
SCONCE_WITH(ThreeTensors, svd, (bool some = true, bool compute_uv = true), (some, compute_uv))

// Quantized tensors.
SCONCE_PLAIN(Tensor, dequantize) SCONCE_PLAIN(Tensor, int_repr) SCONCE_PLAIN(double, q_scale)
SCONCE_PLAIN(int64_t, q_zero_point) SCONCE_PLAIN(Tensor, q_per_channel_scales)
SCONCE_PLAIN(Tensor, q_per_channel_zero_points) SCONCE_PLAIN(int64_t, q_per_channel_axis)

#undef SCONCE_BOTH
#undef SCONCE_UNARY
#undef SCONCE_BINARY
#undef SCONCE_SCALED
#undef SCONCE_PAIRWISE
#undef SCONCE_TOTAL
#undef SCONCE_ALONG
#undef SCONCE_SPREAD
#undef SCONCE_PLAIN
#undef SCONCE_WITH
#undef SCONCE_PLAIN_IN_PLACE
#undef SCONCE_WITH_IN_PLACE
    // clang-format on
