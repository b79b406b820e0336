// Looking into a model and its file, and the settings around it.
#include <ATen/DLConvertor.h>
#include <ATen/autocast_mode.h>
#include <ATen/ops/from_blob.h>
#include <c10/core/DeviceGuard.h>
#include <caffe2/serialize/file_adapter.h>
#include <torch/csrc/autograd/profiler.h>
#include <torch/csrc/jit/mobile/import.h>
#include <torch/csrc/jit/passes/freeze_module.h>
#include <torch/csrc/jit/passes/frozen_graph_optimizations.h>
#include <torch/csrc/jit/passes/tensorexpr_fuser.h>
#include <torch/torch.h>

#include "show.h"

namespace {

torch::Tensor image() { return torch::linspace(-1, 1, 48).view({1, 3, 4, 4}); }

void freezing(const std::string& path) {
  torch::jit::Module module = torch::jit::load(path);
  torch::jit::Module frozen = torch::jit::freeze_module(module);
  auto graph = frozen.get_method("forward").graph();
  OptimizeFrozenGraph(graph);
  torch::jit::freeze_module_inplace(&module, {"noise"});
  SHOW(frozen.forward({image()}).toTensor());
  SHOW(module.run_method("noise").toTensor().numel());
}

void schemas(const std::string& path) {
  const torch::jit::Module module = torch::jit::load(path);
  const c10::FunctionSchema& schema = module.get_method("forward").function().getSchema();
  SHOW(schema.name());
  SHOW(schema.arguments()[2]);
  SHOW(schema.arguments()[2].default_value()->isNone());
  SHOW(schema.arguments()[0].type()->kind() == c10::TypeKind::ClassType);
  SHOW(schema.returns()[0].type()->kind() == c10::TypeKind::TensorType);
  for (const c10::Argument& each : module.get_method("detect").function().getSchema().arguments()) {
    if (const auto list = each.type()->cast<c10::ListType>()) SHOW(*list->getElementType());
    if (const auto dict = each.type()->cast<c10::DictType>()) SHOW(*dict->getValueType());
  }
  const auto result = module.get_method("step").function().getSchema().returns()[0].type();
  SHOW(*result->expect<c10::TupleType>()->elements()[1]);
  SHOW(module.attr("labels").toList().elementType()->kind() == c10::TypeKind::StringType);
}

void records(const std::string& path) {
  caffe2::serialize::PyTorchStreamReader reader(path);
  const auto [bytes, size] = reader.getRecord("extra/about.txt");
  SHOW(std::string(static_cast<const char*>(bytes.get()), size));
  SHOW(reader.hasRecord("extra/other"));
  SHOW_ERROR(reader.getRecord("extra/other"));
  SHOW(torch::jit::load(std::make_shared<caffe2::serialize::FileAdapter>(path)).attr("rate"));
}

void mobile(const std::string& path) {
  torch::jit::mobile::Module module =
      torch::jit::_load_for_mobile(path.substr(0, path.rfind('/')) + "/mobile.ptl");
  SHOW(module.forward({torch::tensor({-1.0, 2.0})}).toTensor());
}

void devices_in_code(const std::string& path) {
  torch::jit::Module module = torch::jit::load(path);
  for (torch::jit::Node* node : module.get_method("placed").graph()->block()->nodes()) {
    if (node->kind() != torch::jit::prim::Constant) continue;
    const auto value = torch::jit::toIValue(node->output());
    if (value && value->isDevice()) node->s_(torch::jit::attr::value, "meta");
  }
  SHOW(module.run_method("placed").toTensor().device());
}

void profiling(const std::string& path) {
  namespace impl = torch::profiler::impl;
  const impl::ProfilerConfig config(impl::ProfilerState::KINETO);
  torch::jit::Module module = torch::jit::load(path);
  torch::autograd::profiler::prepareProfiler(config, {impl::ActivityType::CPU});
  torch::autograd::profiler::enableProfiler(config, {impl::ActivityType::CPU});
  {
    RECORD_USER_SCOPE("mine");
    module.forward({image()}).toTensor().cos();
  }
  const auto result = torch::autograd::profiler::disableProfiler();
  std::set<std::string> names;
  for (const auto& event : result->events()) names.insert(event.name());
  SHOW(names.count("aten::conv2d") + names.count("aten::cos") + names.count("mine"));
}

void sharing(const std::string& path) {
  torch::jit::Module module = torch::jit::load(path);
  torch::jit::Module copy = module.copy();
  copy.attr("calls").toTensor().add_(5);
  copy.setattr("rate", 8000);
  copy.attr("head").toModule().train();
  SHOW(module.attr("calls").toTensor());
  SHOW(module.attr("rate"));
  SHOW(module.attr("head").toModule().is_training());

  const torch::Tensor x = torch::full({2}, 3.0, torch::requires_grad());
  const torch::Tensor y = (x * x).sum();
  x.data().mul_(2);
  y.backward();
  SHOW(x.grad());
  const torch::Tensor z = (x * x).sum();
  x.detach().mul_(2);
  SHOW_ERROR(z.backward());

  SHOW(torch::IValue(torch::Tensor()).isTensor());
  SHOW(torch::IValue(torch::Tensor()).toTensor());
  alignas(8) char room[12] = {};
  const float pair[] = {3, 4};
  std::memcpy(room + 1, pair, sizeof(pair));
  SHOW(at::from_blob(room + 1, {2}) * 2);
}

void defaults(const std::string& path) {
  torch::jit::Module module = torch::jit::load(path);
  torch::set_default_dtype(caffe2::TypeMeta::Make<double>());
  SHOW(torch::ones({1}));
  SHOW(torch::tensor({1.5f}));
  SHOW(torch::arange(2) / 2);
  SHOW(module.run_method("noise").toTensor().scalar_type());
  torch::set_default_dtype(caffe2::TypeMeta::Make<float>());

  at::autocast::set_autocast_enabled(at::kCPU, true);
  SHOW(torch::eye(2).mm(torch::eye(2)) + torch::eye(2).mm(torch::eye(2)));
  at::autocast::set_autocast_enabled(at::kCPU, false);
  SHOW(torch::eye(2).mm(torch::eye(2)));

  torch::jit::setTensorExprFuserEnabled(false);
  SHOW(torch::jit::tensorExprFuserEnabled());
  SHOW(at::globalContext().hasMPS());
  const c10::OptionalDeviceGuard guard(at::device_of(image()));
  SHOW(*guard.current_device());
}

void helpers() {
  at::Generator generator = at::detail::createCPUGenerator(5);
  SHOW(torch::randn({3}, generator));
  SHOW(torch::randint(9, {3}, generator));
  SHOW(torch::randperm(4, generator));
  SHOW(generator.current_seed());

  torch::Tensor out = torch::empty({0}), places = torch::empty({0}, torch::kLong);
  const torch::Tensor x = torch::tensor({2.0, 1.0, 2.0});
  SHOW(torch::add_out(out, x, x, 2));
  out.resize_({0});
  SHOW(torch::cat_out(out, {x, x}));
  out.resize_({0});
  SHOW(std::get<1>(torch::min_out(out, places, x, 0)));
  SHOW_ERROR(torch::sin_out(places, x));
  SHOW(c10::Join("+", torch::zeros({2, 3}).sizes()));
  SHOW(x.argsort(true, 0, true));
  float cells[] = {1, 2, 3, 4};
  SHOW(torch::for_blob(cells, {2}).strides({2}).make_tensor());
  c10::Dict<std::string, int64_t> counts;
  counts.insert(std::string_view("one"), 1);
  SHOW(counts.at("one"));

  CHECK(x.defined()) << "never shown";
  LOG(INFO) << "never shown";
  VLOG(1) << "never shown";
  SHOW_ERROR(TORCH_CHECK_EQ(x.dim(), 1));
  SHOW_ERROR(TORCH_CHECK_VALUE(x.dim() == 2, "not a matrix"));
}

void kernels_of_its_own() {
  const auto width = [](const torch::Tensor& x) {
    return AT_DISPATCH_ALL_TYPES(x.scalar_type(), "width", [] { return sizeof(scalar_t); });
  };
  SHOW(width(torch::ones({1}, torch::kShort)) + width(torch::ones({1}, torch::kDouble)));
  SHOW_ERROR(width(torch::ones({1}, torch::kBool)));
  SHOW(c10::promoteTypes(torch::kByte, torch::kChar));
  SHOW(at::fromDLPack(at::toDLPack(torch::arange(4).view({2, 2}).t())));
  SHOW(image().contiguous(at::MemoryFormat::ChannelsLast).suggest_memory_format() ==
       at::MemoryFormat::ChannelsLast);
  SHOW(torch::eye(2).index(
      c10::List<std::optional<torch::Tensor>>({std::nullopt, torch::tensor({1})})));
  SHOW(torch::special::expit(torch::zeros({1})));
  SHOW(torch::combinations(torch::arange(3)).narrow_copy(0, 1, 2));
  const auto count = [](int64_t begin, int64_t end, int64_t sum) { return sum + end - begin; };
  SHOW(at::parallel_reduce(2, 9, 100, int64_t{0}, count, std::plus<>()));
  torch::jit::Stack stack;
  torch::jit::push(stack, 1, "two");
  SHOW(torch::jit::pop(stack));
  SHOW(std::unordered_set<torch::Device>({torch::kCPU, torch::kMeta, torch::kCPU}).size());
}

}  // namespace

int main(int, char** arguments) {
  for (const auto part :
       {freezing, schemas, records, mobile, devices_in_code, profiling, sharing, defaults})
    part(arguments[1]);
  helpers();
  kernels_of_its_own();
}
