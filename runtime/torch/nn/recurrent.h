// LSTM and GRU layers.
#ifndef SCONCE_RUNTIME_TORCH_NN_RECURRENT_H_
#define SCONCE_RUNTIME_TORCH_NN_RECURRENT_H_

#include "sconce/runtime/torch/nn/init.h"

namespace torch::nn {

struct SCONCE_TORCH_TAG LSTMOptions {
  LSTMOptions(int64_t input_size, int64_t hidden_size)
      : input_size_(input_size), hidden_size_(hidden_size) {}
  TORCH_ARG(int64_t, input_size);
  TORCH_ARG(int64_t, hidden_size);
  TORCH_ARG(int64_t, num_layers) = 1;
  TORCH_ARG(bool, bias) = true;
  TORCH_ARG(bool, batch_first) = false;
  TORCH_ARG(double, dropout) = 0;
  TORCH_ARG(bool, bidirectional) = false;
};

using GRUOptions = LSTMOptions;

}  // namespace torch::nn

namespace c10::bridge {

template <typename Derived, int64_t kGates>
class Recurrent : public Layer<Derived, torch::nn::LSTMOptions> {
 public:
  Recurrent(int64_t input_size, int64_t hidden_size)
      : Recurrent(torch::nn::LSTMOptions(input_size, hidden_size)) {}
  explicit Recurrent(const torch::nn::LSTMOptions& given)
      : Layer<Derived, torch::nn::LSTMOptions>(given) {
    Recurrent::reset();
  }

  void reset() override {
    const torch::nn::LSTMOptions& given = this->options;
    const int64_t rows = kGates * given.hidden_size();
    for (int64_t pass = 0; pass < given.num_layers() * directions(); ++pass) {
      const std::string suffix =
          c10::str("_l", pass / directions(), pass % directions() == 1 ? "_reverse" : "");
      const int64_t width =
          pass < directions() ? given.input_size() : given.hidden_size() * directions();
      this->register_parameter("weight_ih" + suffix, at::empty({rows, width}));
      this->register_parameter("weight_hh" + suffix, at::empty({rows, given.hidden_size()}));
      if (!given.bias()) continue;
      this->register_parameter("bias_ih" + suffix, at::empty({rows}));
      this->register_parameter("bias_hh" + suffix, at::empty({rows}));
    }
    reset_parameters();
  }
  void reset_parameters() {
    const double bound = 1 / std::sqrt(this->options.hidden_size());
    for (const at::Tensor& weight : all_weights()) torch::nn::init::uniform_(weight, -bound, bound);
  }
  void flatten_parameters() {}
  Tensors all_weights() const { return this->parameters(); }

 protected:
  at::Tensor zero_state(const at::Tensor& x) const {
    const torch::nn::LSTMOptions& given = this->options;
    return x.new_zeros({given.num_layers() * directions(), x.size(given.batch_first() ? 0 : 1),
                        given.hidden_size()});
  }

  template <typename Result>
  Result run(const char* name, const at::Tensor& x, const Argument& state) const {
    const torch::nn::LSTMOptions& given = this->options;
    return call<Result>(name,
                        {x, state, all_weights(), given.bias(), given.num_layers(), given.dropout(),
                         this->is_training(), given.bidirectional(), given.batch_first()});
  }

 private:
  int64_t directions() const { return this->options.bidirectional() ? 2 : 1; }
};

}  // namespace c10::bridge

namespace torch::nn {

struct SCONCE_TORCH_TAG LSTMImpl : bridge::Recurrent<LSTMImpl, 4> {
  using Recurrent::Recurrent;

  std::tuple<Tensor, at::TwoTensors> forward(const Tensor& x, optional<at::TwoTensors> state = {}) {
    if (!state) state.emplace(zero_state(x), zero_state(x));
    const auto [y, h, c] = run<at::ThreeTensors>(
        "aten::lstm", x, at::Tensors{std::get<0>(*state), std::get<1>(*state)});
    return {y, {h, c}};
  }
};
SCONCE_TORCH_LAYER(LSTM);

struct SCONCE_TORCH_TAG GRUImpl : bridge::Recurrent<GRUImpl, 3> {
  using Recurrent::Recurrent;

  at::TwoTensors forward(const Tensor& x, const Tensor& state = {}) {
    return run<at::TwoTensors>("aten::gru", x, state.defined() ? state : zero_state(x));
  }
};
SCONCE_TORCH_LAYER(GRU);

}  // namespace torch::nn

#endif  // SCONCE_RUNTIME_TORCH_NN_RECURRENT_H_
