// Tensors and their functions, in the words of a libtorch program.
#include <torch/torch.h>

#include "show.h"

namespace {

namespace F = torch::nn::functional;
using torch::indexing::Ellipsis;
using torch::indexing::None;
using torch::indexing::Slice;

torch::Tensor matrix() { return torch::tensor({{0.5, -1.25, 2.0}, {3.0, 0.25, -0.75}}); }

void describe() {
  const torch::Tensor x = matrix();
  std::cout
      << x.sizes() << x.t().strides() << x.dim() << x.numel() << x.size(-1) << x.stride(0) << ' '
      << x[1].storage_offset() << x.t().is_contiguous() << x.nbytes() << x.element_size() << ' '
      << x.device() << x.device().type() << x.is_cuda() << x.layout() << x.type() << '\n'
      << x.options() << '\n'
      << torch::TensorOptions().dtype(torch::kInt8).device(torch::kCUDA, 1).requires_grad(true)
      << '\n';
  for (const auto type :
       {torch::kU8, torch::kInt8, torch::kInt16, torch::kInt32, torch::kInt64, torch::kFloat16,
        torch::kFloat32, torch::kFloat64, at::kBool, at::kBFloat16, c10::kComplexFloat}) {
    const torch::Tensor y = torch::ones(1, type);
    std::cout << type << ", " << y.dtype() << ", " << y.toString() << ", " << y.itemsize()
              << y.is_floating_point() << (y.dtype() == torch::kFloat) << '\n';
  }
  SHOW(x.sizes() == torch::IntArrayRef({2, 3}));
  SHOW(x.sizes() == std::vector<int64_t>{2, 4});
  SHOW(x.sizes().slice(1).vec());
  SHOW(torch::Device("cuda:1").index() + 0);
  SHOW(torch::Device(torch::kCUDA, 0).str());
  SHOW(x.device() == torch::kCPU);
  SHOW(torch::Tensor().defined());
  SHOW(torch::Tensor().sizes());
  SHOW_ERROR(torch::Device("gpu"));
  SHOW_ERROR(x.size(2));
}

void make() {
  std::vector<float> floats = {1, 2, 3, 4, 5, 6};
  uint8_t pixels[] = {0, 51, 102, 153, 204, 255};
  const torch::Tensor view = torch::from_blob(floats.data(), {2, 3});
  floats[0] = 9;
  SHOW(view);
  SHOW(torch::from_blob(floats.data(), {3, 2}, {1, 3}, torch::kFloat));
  SHOW(torch::from_blob(pixels, {1, 1, 2, 3}, at::kByte)
           .permute({0, 3, 1, 2})
           .toType(at::kFloat)
           .div(255));
  SHOW(at::from_blob(
           floats.data(), {2}, [](void*) { put("freed"); }, torch::dtype<float>())
           .clone());
  SHOW(torch::tensor(3));
  SHOW(torch::tensor({1.5F}));
  SHOW(torch::tensor({true, false}));
  SHOW(torch::tensor({{1, 2}, {3, 4}}, torch::dtype(torch::kInt32).device(torch::kCPU)));
  SHOW(torch::tensor({0.1, 0.2}, torch::kDouble)[0].item<double>() == 0.1);
  SHOW(torch::tensor(floats));
  SHOW(torch::tensor(std::vector<int>{1, 2}));
  SHOW(torch::tensor(view.sizes()));
  SHOW(torch::tensor({}));
  SHOW(at::tensor({1, 2}));
  SHOW(torch::zeros({2, 1}, torch::TensorOptions().dtype(torch::kLong)));
  SHOW(torch::ones({2}, view.options()));
  SHOW(torch::full({2}, 7));
  SHOW(torch::full({2}, 7.5, torch::kHalf));
  SHOW(torch::empty({0, 2}));
  SHOW(torch::arange(3));
  SHOW(torch::arange(1, 2, 0.25));
  SHOW(torch::arange(0, 3, torch::kFloat));
  SHOW(torch::logspace(0, 2, 3));
  SHOW(torch::eye(2, 3));
  SHOW(torch::hann_window(4));
  SHOW(torch::scalar_tensor(2));
  SHOW(torch::zeros_like(view, torch::kInt));
  SHOW(torch::full_like(view[0], 4));
  SHOW(view.new_ones({1}, torch::kBool));
  SHOW(torch::ones({1, 2, 2, 2}, torch::MemoryFormat::Contiguous)
           .contiguous(torch::MemoryFormat::ChannelsLast)
           .strides());
  SHOW(torch::ones({2, 3}, torch::kMeta).t().sizes());
  SHOW_ERROR(torch::tensor({{1, 2}, {3}}));
  SHOW_ERROR(torch::ones({-1}));
}

void draw() {
  torch::manual_seed(42);
  SHOW(torch::rand({2, 2}));
  SHOW(torch::rand(2, torch::kDouble));
  SHOW(torch::randn({3}));
  SHOW(torch::randn({2}));
  SHOW(torch::randn({19}));
  SHOW(torch::randn({16}, torch::kDouble));
  SHOW(torch::randint(10, {4}));
  SHOW(torch::randint(-5, 5, {3}, torch::kInt32));
  SHOW(torch::randint(int64_t{1} << 30, {2}) % 1000);
  SHOW(torch::randint(3, {2}, torch::kCPU));
  SHOW(torch::randperm(6));
  SHOW(torch::rand_like(matrix()));
  SHOW(torch::empty({2, 2}).t().uniform_(-2, 2));
  SHOW(torch::empty({2}).normal_(5, 0.1));
  SHOW(torch::tensor({0.0, 1.0, 0.0}).multinomial(1));
  SHOW_ERROR(torch::randint(0, {1}));
}

void read_elements() {
  torch::Tensor x = matrix();
  auto rows = x.accessor<float, 2>();
  rows[1][2] = 8;
  const torch::Tensor turned = x.t();
  SHOW(turned.accessor<float, 2>()[2][1]);
  SHOW(rows.size(1));
  SHOW(std::vector<float>(x.data_ptr<float>(), x.data_ptr<float>() + x.numel()));
  SHOW(*static_cast<float*>(x[1].data_ptr()));
  SHOW(x.const_data_ptr<float>()[1]);
  SHOW(x[0][1].item<int>());
  SHOW(x[0][1].item());
  SHOW(x.argmax().item().toLong());
  SHOW((x > 0).all().item<bool>());
  SHOW((x > 0).any().item());
  const torch::Tensor halves = x.to(torch::kHalf);
  halves.data_ptr<at::Half>()[0] = 0.1F;
  SHOW(halves.data_ptr<at::Half>()[1]);
  SHOW(halves[0][0].item<float>());
  for (const float number : {0.0F, -1e-7F, 6.1e-5F, 1.00048828125F, 65519.0F, 65520.0F, 3e38F}) {
    std::cout << at::Half(number).x << ' ' << at::Half(number) << ' ' << at::BFloat16(number).x
              << ' ' << at::BFloat16(number) << '\n';
  }
  SHOW(x.to(torch::kCPU).is_same(x));
  SHOW(x.to(x.device(), x.dtype(), false, true).is_same(x));
  SHOW(x.to("cpu").to(torch::kCPU, torch::kLong).to(x));
  SHOW_ERROR(x.data_ptr<double>());
  SHOW_ERROR(x.accessor<float, 3>());
  SHOW_ERROR(x.item<float>());
  SHOW_ERROR(torch::tensor(300).item<int8_t>());
  SHOW_ERROR(torch::Tensor().sum());
}

void compute() {
  const torch::Tensor x = matrix();
  const torch::Tensor n = torch::tensor({5, -7, 2});
  SHOW(-x + x * 2 - 1 / x);
  SHOW(1 - x / x[0] + 0.5F * x);
  SHOW(n / 2);
  SHOW(n % 3);
  SHOW(7.5 - n);
  SHOW(torch::div(n, 2, "floor"));
  SHOW(((x > 0) & (1 >= x)) | ~(x != 2));
  SHOW(x.add(x, 2).sub(1).mul(n).pow(2).sqrt());
  SHOW(torch::pow(2, n));
  SHOW(x.abs().log1p().exp().tanh().sigmoid().sin().neg());
  SHOW(x.round() + x.floor() + x.ceil() + x.sign() + torch::relu(x));
  SHOW(x.clamp(0, 1) + torch::clamp(x, c10::nullopt, 0) + x.clamp_min(1) + x.clamp(x[0], x[0] + 1));
  SHOW(torch::where(x > 0, x, torch::zeros_like(x)) + torch::where(x > 0, 1.0, -1.0));
  SHOW(torch::where(x > 1));
  SHOW(torch::max(x, -x) + torch::minimum(x, x[0]));
  SHOW((x / 0 - x / 0).nan_to_num(3).isnan());
  SHOW(torch::allclose(x, x + 1e-3, 0, 1e-2));
  SHOW(x.matmul(x.t()) + torch::mm(x, x.mT()));
  SHOW(torch::einsum("ij,j->i", {x, x[0]}));
  SHOW(torch::linalg_inv(x.mm(x.t())));
  SHOW(torch::cross(x[0], x[1], 0));
  SHOW(torch::cdist(x, x));
  SHOW(torch::fft::rfft(x).abs());
  SHOW(torch::stft(torch::arange(8.0), 4, 2, 4, torch::hann_window(4), false, true, true).abs());

  torch::Tensor y = x.clone();
  y += 1;
  y *= x;
  y[0] = y[0].sub(0.5).div(2);
  y[0] = y[0].sub_(0.25).div_(4);
  y[1][1] = 4;
  y[1] /= 2;
  SHOW(y.clamp_(-1, 5).mul_(2).unsqueeze_(0).transpose_(1, 2));
  SHOW(y.masked_fill_(y < 0, 0).squeeze_().copy_(y.flip({0})));
  SHOW(y.fill_(2).resize_({2}));
  SHOW_ERROR(x + torch::ones(2));
  SHOW_ERROR(n.clone().div_(2));
}

void reduce() {
  const torch::Tensor x = matrix();
  SHOW(x.sum());
  SHOW(x.sum(1));
  SHOW(x.sum({-2, -1}, true));
  SHOW(x.sum(torch::kDouble));
  SHOW(torch::mean(x, 0) + x.mean() + x.mean({0}, false) + x.prod(0));
  SHOW(x.std() + x.std(0) + torch::var(x, 0, false) + x.std({0}, true, false));
  SHOW(x.norm() + x.norm(1) + torch::norm(x, 2, 1, true) + x.norm(2, {-1}));
  SHOW(x.max() - x.min() + x.amax(0) + x.median());
  SHOW(x.max(1));
  SHOW(torch::min(x, 0, true));
  SHOW(x.argmax(1) + torch::argmin(x, -1));
  SHOW(x.softmax(1) + torch::log_softmax(x, 0));
  SHOW(x.topk(2));
  SHOW(torch::sort(x, 1, true));
  SHOW(x.argsort(0, true));
  SHOW(x.cumsum(1) + x.logsumexp(0));
  SHOW((x > 0).any(0));
  SHOW(x.count_nonzero());
  SHOW(torch::bincount(torch::tensor({1, 1, 3})));
  SHOW(std::get<0>(torch::_unique(torch::tensor({3, 1, 3}))));
}

void reshape() {
  const torch::Tensor x = matrix();
  SHOW(x.view({-1, 2}).t().reshape(-1));
  SHOW(x.unsqueeze(0).expand({2, -1, -1}).flatten(1).squeeze());
  SHOW(x.slice(1, 1) + x.slice(/*dim=*/1, /*start=*/0, /*end=*/2) + x.narrow(1, 0, 1));
  SHOW(x.select(1, -1).repeat({2}).roll(1));
  SHOW(x[0].repeat_interleave(2).unfold(0, 3, 2));
  SHOW(torch::cat({x, x}, 1).chunk(2, 1));
  SHOW(torch::stack({x[0], x[1]}, -1).split(2));
  SHOW(torch::cat(x.unbind()).split({1, 5}));
  SHOW(torch::vstack({x, x[0]}).triu().diagonal());
  SHOW(torch::meshgrid({x[0], x.select(1, 0)}, "ij"));
  SHOW(x.index_select(1, torch::tensor({2, 0})).gather(0, torch::tensor({{1, 0}})));
  SHOW(x.masked_select(x > 0));
  SHOW(torch::nonzero(x < 0));
  SHOW(torch::zeros(2).scatter_add(0, torch::tensor({1, 1, 0}), x[0]));
  SHOW(torch::zeros({2, 2}).scatter_(1, torch::tensor({{1}, {0}}), 1));
  SHOW(torch::constant_pad_nd(x, {1, 0}, 9));
  SHOW_ERROR(x.view({4}));
  SHOW_ERROR(x[2]);
}

void subscript() {
  torch::Tensor x = torch::arange(24).view({2, 3, 4});
  const torch::Tensor picks = torch::tensor({2, 0});
  SHOW(x[-1][picks[0]]);
  SHOW(x.index({0, Slice(1, None), Slice(None, None, 2)}));
  SHOW(x.index({"...", -1}));
  SHOW(x.index({None, 1, Ellipsis, None, Slice(-2)}));
  SHOW(x.index({Slice(), picks, picks}));
  SHOW(x.index({picks / 2 > 0, Slice(0, 1), picks}));
  SHOW(x.index({x % 7 == 0}));
  SHOW(x.index({x.select(2, 0) > 10, 1}));
  SHOW(x.index({true, 0, 0}));
  SHOW(x.index({picks[1], int64_t{2}}));
  SHOW(x.index_put_({Slice(), 0}, -1).sum());
  SHOW(x.index_put_({1, Slice(1, 3), picks}, torch::tensor({{{100, 200}}}))[1]);
  SHOW(x.index_put_({x > 20}, 0).sum());
  x.index({0, Slice()}) = 5;
  SHOW(x[0]);
  SHOW_ERROR(x.index({0, 0, 0, 0}));
  SHOW_ERROR(x.index({picks}));
}

void apply_layers() {
  const torch::Tensor x = matrix();
  const torch::Tensor picture = x.view({1, 1, 2, 3});
  const torch::Tensor labels = torch::tensor({2, 0});
  SHOW(F::softmax(x, F::SoftmaxFuncOptions(1)) + F::log_softmax(x, 0));
  SHOW(F::normalize(x, F::NormalizeFuncOptions().p(2).dim(1)));
  SHOW(F::cosine_similarity(x, x.flip(0), F::CosineSimilarityFuncOptions().dim(0)));
  SHOW(F::relu(x) + F::gelu(x) + F::silu(x) + F::leaky_relu(x));
  SHOW(F::one_hot(labels, 3));
  SHOW(F::interpolate(picture, F::InterpolateFuncOptions()
                                   .size(std::vector<int64_t>{3, 2})
                                   .mode(torch::kBilinear)
                                   .align_corners(false)));
  SHOW(F::interpolate(
      picture,
      F::InterpolateFuncOptions().scale_factor(std::vector<double>({1, 2})).mode(torch::kNearest)));
  SHOW(torch::upsample_bilinear2d(picture, {1, 4}, true));
  SHOW(F::pad(picture, F::PadFuncOptions({1, 0, 0, 1}).mode(torch::kReflect)));
  SHOW(F::pad(x, F::PadFuncOptions({0, 1}).value(7)));
  SHOW(F::max_pool2d(picture, F::MaxPool2dFuncOptions(3).stride(1).padding(1)));
  SHOW(F::avg_pool2d(picture, F::AvgPool2dFuncOptions({1, 2})));
  SHOW(F::adaptive_avg_pool2d(picture, F::AdaptiveAvgPool2dFuncOptions(1)));
  SHOW(F::conv2d(picture, picture, F::Conv2dFuncOptions().padding({0, 1})));
  SHOW(torch::conv2d(picture, picture, {}, 1, 1) + torch::max_pool2d(picture, 2));
  SHOW(
      F::grid_sample(picture, F::affine_grid(x.unsqueeze(0) / 4, {1, 1, 2, 2}),
                     F::GridSampleFuncOptions().padding_mode(torch::kBorder).align_corners(false)));
  SHOW(torch::avg_pool2d(picture, {1, 3}, {}));
  SHOW(torch::data::transforms::Normalize<>({0.5, 1}, {2, 4})(x.view({2, 1, 3})));
  SHOW(torch::layer_norm(x, {3}) + F::linear(x, torch::eye(3)));
  SHOW(F::cross_entropy(x, labels) + F::nll_loss(x, labels) + F::mse_loss(x, -x, torch::kSum) +
       torch::l1_loss(x, x * 2));
  SHOW(torch::nn::utils::rnn::pad_sequence({x[0], x[1].slice(0, 2)}, true));
}

void print() {
  const auto counting = [](torch::IntArrayRef shape) {
    return torch::arange(c10::multiply_integers(shape), torch::kDouble).view(shape);
  };
  const double infinity = std::numeric_limits<double>::infinity();
  const torch::Tensor tensors[] = {
      torch::Tensor(),
      torch::tensor(3),
      torch::tensor(0.1),
      torch::tensor(1e-7),
      torch::tensor(1e20),
      torch::tensor(-infinity),
      torch::empty({0}),
      torch::empty({2, 0, 3}),
      matrix(),
      matrix() > 0,
      matrix().to(torch::kHalf).t(),
      matrix() * 400,
      matrix() * 1e6 + 0.5,
      matrix() / 1024,
      torch::tensor({0.125, 0.5}),
      torch::tensor({1e-3, 2e-3}),
      torch::tensor({1e-6, 2e-6}),
      torch::tensor({-1e-9, 1.0}),
      torch::tensor({1e-120, 1.0}, torch::kDouble),
      torch::tensor({1e7 + 0.5, 2e7}, torch::kDouble),
      torch::tensor({1234567, -1}),
      torch::tensor({int64_t{12345678901}, int64_t{1}}),
      torch::tensor({std::nan(""), 1.5, infinity}),
      torch::tensor({infinity, -infinity}),
      -torch::zeros(1),
      counting({1, 30}),
      counting({2, 13}) / 8192,
      counting({2, 1, 2, 2}),
      counting({2, 2, 2, 1, 1}),
      counting({2, 2, 2}) / 8192,
      counting({2, 2, 14}) / 8,
      counting({1, 2, 14}) / 65536,
      torch::eye(2).to_sparse(),
      torch::quantize_per_tensor(matrix(), 0.25, 8, torch::kQUInt8),
      torch::quantize_per_channel(matrix(), torch::tensor({0.5, 0.25}, torch::kDouble),
                                  torch::tensor({0, 1}), 0, torch::kQInt8),
      torch::ones(2, torch::requires_grad()) * 2};
  std::cout << std::fixed << std::setprecision(2);
  for (const torch::Tensor& tensor : tensors) std::cout << tensor << '\n';
  torch::print(counting({2, 6}), 12);
  std::cout << '\n' << 0.5 << '\n';
}

}  // namespace

int main() {
  describe();
  make();
  draw();
  read_elements();
  compute();
  reduce();
  reshape();
  subscript();
  apply_layers();
  print();
}
