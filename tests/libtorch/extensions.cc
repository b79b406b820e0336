// A program's own operators, classes and gradients. fixtures/extended.pt uses them.
#include <torch/autograd.h>
#include <torch/custom_class.h>
#include <torch/library.h>
#include <torch/script.h>

#include "show.h"

namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

// It computes through pointers, so only `backward` can know its gradient.
torch::Tensor power_on_cpu(const torch::Tensor& x, int64_t exponent) {
  const torch::Tensor y = x.clone();
  for (int64_t i = 0; i < y.numel(); ++i)
    y.data_ptr<float>()[i] = std::pow(y.data_ptr<float>()[i], exponent);
  return y;
}

torch::Tensor power(const torch::Tensor& x, int64_t exponent) {
  return c10::Dispatcher::singleton()
      .findSchemaOrThrow("mine::power", "")
      .typed<decltype(power)>()
      .call(x, exponent);
}

struct Power : torch::autograd::Function<Power> {
  static torch::Tensor forward(AutogradContext* context, const torch::Tensor& x, int64_t exponent) {
    const at::AutoDispatchBelowADInplaceOrView below;
    context->save_for_backward({x});
    context->saved_data["exponent"] = exponent;
    return power(x, exponent);
  }
  static variable_list backward(AutogradContext* context, variable_list slopes) {
    const int64_t exponent = context->saved_data["exponent"].toInt();
    return {slopes[0] * exponent * power(context->get_saved_variables()[0], exponent - 1), {}};
  }
};

struct GrowthAndSign : torch::autograd::Function<GrowthAndSign> {
  static variable_list forward(AutogradContext* context, const torch::Tensor& x) {
    const torch::Tensor growth = x.exp(), sign = x.sign();
    context->save_for_backward({growth});
    context->mark_non_differentiable({sign});
    return {growth, sign};
  }
  static variable_list backward(AutogradContext* context, variable_list slopes) {
    return {slopes[0] * context->get_saved_variables()[0] + slopes[1]};
  }
};

struct Tally : torch::CustomClassHolder {
  explicit Tally(std::vector<double> first) : numbers(std::move(first)) {}

  void add(const torch::Tensor& x) { numbers.push_back(x.sum().item<double>()); }
  std::tuple<int64_t, double> summary(double scale) const {
    return {numbers.size(), scale * std::accumulate(numbers.begin(), numbers.end(), 0.0)};
  }

  std::vector<double> numbers;
};

}  // namespace

TORCH_LIBRARY_IMPL(mine, CPU, library) { library.impl("power", TORCH_FN(power_on_cpu)); }

TORCH_LIBRARY(mine, library) {
  library.def("power(Tensor x, int exponent=2) -> Tensor");
  library.def("ends", [](at::TensorList tensors, std::optional<std::string> name) {
    TORCH_CHECK(!name, "no name is wanted");
    return std::make_tuple(tensors.front() * 1, tensors.back() * 2);
  });
  library.class_<Tally>("Tally")
      .def(torch::init<std::vector<double>>())
      .def("add", &Tally::add)
      .def("summary", &Tally::summary, "", {torch::arg("scale") = 1.0})
      .def_pickle([](const c10::intrusive_ptr<Tally>& self) { return self->numbers; },
                  [](std::vector<double> numbers) {
                    return c10::make_intrusive<Tally>(std::move(numbers));
                  });
}

TORCH_LIBRARY_IMPL(mine, Autograd, library) {
  library.impl("power",
               [](const torch::Tensor& x, int64_t exponent) { return Power::apply(x, exponent); });
}

int main(int, char** arguments) {
  const torch::Tensor x = torch::tensor({1.0, -2.0}, torch::requires_grad());
  const variable_list both = GrowthAndSign::apply(x);
  SHOW(both[1].requires_grad());
  const torch::Tensor slope = torch::autograd::grad({both[0].sum()}, {x}, {}, true, true)[0];
  SHOW(torch::autograd::grad({slope.sum()}, {x}));

  const std::string path = arguments[1];
  torch::jit::Module module = torch::jit::load(path.substr(0, path.rfind('/')) + "/extended.pt");
  for (int call = 0; call < 4; ++call) SHOW(module.forward({x.detach() + call}).toTensorVector());
  SHOW_ERROR(module.run_method("refuse", x));
  SHOW(module.attr("tally").toCustomClass<Tally>()->numbers);
  module.setattr("tally", torch::make_custom_class<Tally>(std::vector<double>{40, 2}));
  std::stringstream file;
  module.save(file);
  SHOW(torch::jit::load(file).run_method("summaries"));
}
