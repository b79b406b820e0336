// torch::nn, torch::optim and torch::serialize.
#include <torch/torch.h>

#include "show.h"
#include "xor.h"

namespace {

namespace nn = torch::nn;

torch::Tensor ramp(at::IntArrayRef shape) {
  return torch::linspace(-1, 1, c10::multiply_integers(shape)).view(shape);
}

struct BlockImpl : nn::Cloneable<BlockImpl> {
  BlockImpl() { BlockImpl::reset(); }
  void reset() override {
    filter =
        register_module("filter", nn::Conv2d(nn::Conv2dOptions(1, 2, 3).padding(1).bias(false)));
    norm = register_module("norm", nn::BatchNorm2d(2));
    gain = register_parameter("gain", torch::ones({1}));
  }
  torch::Tensor forward(const torch::Tensor& x) { return norm(filter(x)) * gain; }

  nn::Conv2d filter = nullptr;
  nn::BatchNorm2d norm = nullptr;
  torch::Tensor gain;
};
TORCH_MODULE(Block);

void layers() {
  SHOW(nn::Linear(3, 2)(ramp({2, 3})));
  SHOW(nn::Conv1d(nn::Conv1dOptions(2, 2, 3).stride(2).groups(2))(ramp({1, 2, 6})));
  SHOW(nn::Conv2d(nn::Conv2dOptions(1, 1, 3).padding(torch::kSame).padding_mode(torch::kReflect))(
      ramp({1, 1, 3, 2})));
  SHOW(nn::Conv2d(nn::Conv2dOptions(1, 1, {3, 1}).padding({1, 0}))(ramp({1, 1, 3, 2})));
  SHOW(nn::ConvTranspose1d(nn::ConvTranspose1dOptions(1, 2, 2).stride(2))(ramp({1, 1, 2})));
  SHOW(nn::Embedding(nn::EmbeddingOptions(3, 2).padding_idx(-1))(torch::arange(3)));
  SHOW(nn::LayerNorm(nn::LayerNormOptions({3}))(ramp({2, 3})));
  SHOW(nn::GroupNorm(1, 2)(ramp({1, 2, 2})));
  SHOW(nn::MaxPool2d(2)(ramp({1, 4, 4})));
  SHOW(nn::AvgPool1d(nn::AvgPool1dOptions(2).stride(1))(ramp({1, 4})));
  SHOW(nn::AdaptiveAvgPool2d(nn::AdaptiveAvgPool2dOptions({1, 2}))(ramp({1, 2, 4})));
  SHOW(nn::Upsample(nn::UpsampleOptions().scale_factor(std::vector<double>{2}))(ramp({1, 1, 2})));
  SHOW(std::get<0>(
      nn::LSTM(nn::LSTMOptions(2, 2).num_layers(2).bidirectional(true))(ramp({2, 1, 2}))));
  SHOW(nn::GRU(nn::GRUOptions(2, 2).batch_first(true))(ramp({1, 2, 2})));
  nn::Sequential chain(nn::Flatten(), nn::LeakyReLU(), nn::GELU(), nn::SiLU(), nn::ELU(),
                       nn::Softplus(), nn::Functional(torch::tanh), nn::Dropout(0.5),
                       nn::LogSoftmax(1));
  chain->eval();
  SHOW(chain->forward(ramp({1, 2, 2})));
  SHOW(nn::CrossEntropyLoss(nn::CrossEntropyLossOptions().label_smoothing(0.1))(ramp({2, 3}),
                                                                                torch::arange(2)));
  SHOW(nn::BCEWithLogitsLoss()(ramp({2}), torch::ones({2})));
  const nn::MSELossOptions::reduction_t total = torch::kSum;
  SHOW(nn::MSELoss(nn::MSELossOptions().reduction(total))(ramp({3}), torch::ones({3})));
  namespace F = nn::functional;
  SHOW(F::elu(ramp({2}), F::ELUFuncOptions().alpha(2)));
  SHOW(F::dropout(ramp({2}), F::DropoutFuncOptions().training(false)));
  SHOW(F::embedding(torch::arange(1, 3), ramp({3, 1})));
  SHOW(F::layer_norm(ramp({1, 3}), F::LayerNormFuncOptions({3}).bias(ramp({3}))));
  SHOW(F::unfold(ramp({1, 1, 2, 3}), F::UnfoldFuncOptions({2, 2})));
  SHOW(F::conv_transpose1d(ramp({1, 1, 2}), ramp({1, 1, 2}),
                           F::ConvTranspose1dFuncOptions().stride(2)));
  SHOW(F::conv_transpose2d(ramp({1, 1, 1, 2}), ramp({1, 1, 2, 1})));
  SHOW(F::smooth_l1_loss(ramp({3}), torch::ones({3})));
  SHOW(F::binary_cross_entropy_with_logits(ramp({2}), torch::ones({2})));
  const auto packed =
      nn::utils::rnn::pack_padded_sequence(ramp({3, 3}), torch::tensor({1, 3, 2}), true, false);
  SHOW(std::make_tuple(packed.data(), packed.batch_sizes(), packed.unsorted_indices()));
  SHOW(nn::utils::rnn::pad_packed_sequence(packed, true, 9));
  SHOW(nn::utils::parameters_to_vector({ramp({2, 1}), ramp({3})}));
  SHOW(nn::init::xavier_uniform_(torch::empty({2, 2})));
  SHOW(nn::init::kaiming_normal_(torch::empty({2, 2}), 0, torch::kFanOut, torch::kReLU));
}

void trees() {
  nn::Sequential net({{"block", Block()}, {"act", nn::ReLU()}});
  SHOW(net->forward(ramp({1, 1, 2, 2})));
  SHOW(net->named_parameters().keys());
  SHOW(net->named_modules().keys());
  const auto copy = std::dynamic_pointer_cast<nn::SequentialImpl>(net->clone());
  net->ptr(0)->as<Block>()->gain.data().zero_();
  SHOW(copy->buffers());
  SHOW(copy->parameters()[0]);
  net->to(torch::kDouble);
  SHOW(net->forward(ramp({1, 1, 1, 2}).to(torch::kDouble)));
  SHOW_ERROR(net->register_module("act", nn::Tanh()));
  const nn::ModuleList list(nn::Linear(1, 2), nn::Tanh());
  SHOW(list->ptr(1)->name());
}

template <typename Optimizer, typename Options>
void optimize(const Options& options) {
  const torch::Tensor x = torch::tensor({1.0, -2.0}, torch::requires_grad());
  const std::vector<torch::Tensor> weights = {x};
  const auto take_steps = [&](torch::optim::Optimizer& optimizer) {
    torch::optim::StepLR schedule(optimizer, 1, 0.5);
    for (int step = 0; step < 3; ++step) {
      optimizer.zero_grad(step == 1);
      x.pow(4).sum().backward();
      nn::utils::clip_grad_norm_(weights, 20);
      optimizer.step();
      schedule.step();
    }
  };
  Optimizer first(weights, options), second(weights, Options(9));
  take_steps(first);
  std::stringstream file;
  torch::save(first, file);
  torch::load(second, file);
  second.param_groups()[0].options().set_lr(0.01);
  take_steps(second);
  SHOW(x);
}

void archives() {
  torch::serialize::OutputArchive outer;
  torch::serialize::OutputArchive inner(outer.compilation_unit());
  inner.write("count", torch::IValue(3));
  outer.write("inner", inner);
  outer.write("mean", ramp({2}), true);
  std::stringstream file;
  outer.save_to(file);
  torch::serialize::InputArchive read, nested;
  read.load_from(file);
  read.read("inner", nested);
  torch::IValue count;
  torch::Tensor mean;
  nested.read("count", count);
  SHOW(read.keys());
  SHOW(count);
  SHOW(read.try_read("other", mean));
  SHOW(read.try_read("mean", mean, true));
  SHOW(mean);
  SHOW_ERROR(read.read("other", mean));
}

// Both libraries read the file that each of them has trained.
void saved_networks(const std::string& model) {
  for (const char* writer : {"libtorch", "sconce"}) {
    const std::string path = model.substr(0, model.rfind('/')) + "/xor_by_" + writer + ".pt";
    nn::Sequential net = xor_network();
    torch::optim::Adam optimizer(net->parameters(), 0.05);
    torch::load(net, path);
    torch::load(optimizer, path + ".state");
    SHOW(xor_loss(net));
    train_xor(net, optimizer, 5);
    SHOW(xor_loss(net));
  }
}

}  // namespace

// With a second argument, it trains a network and saves it there.
int main(int count, char** arguments) {
  torch::manual_seed(0);
  if (count > 2) {
    nn::Sequential net = xor_network();
    torch::optim::Adam optimizer(net->parameters(), 0.05);
    train_xor(net, optimizer, 25);
    torch::save(net, arguments[2]);
    torch::save(optimizer, std::string(arguments[2]) + ".state");
    return 0;
  }
  layers();
  trees();
  optimize<torch::optim::SGD>(
      torch::optim::SGDOptions(0.01).momentum(0.9).nesterov(true).weight_decay(0.1));
  optimize<torch::optim::Adam>(torch::optim::AdamOptions(0.1).amsgrad(true).weight_decay(0.1));
  optimize<torch::optim::AdamW>(torch::optim::AdamWOptions(0.1).betas({0.8, 0.9}));
  archives();
  saved_networks(arguments[1]);
}
