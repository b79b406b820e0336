// Modules, values and files, in the words of a libtorch program.
#include <torch/torch.h>

#include <fstream>

#include "show.h"

namespace {

using torch::jit::IValue;

torch::Tensor image() { return torch::linspace(-1, 1, 3 * 5 * 5).view({1, 3, 5, 5}); }

void load(const std::string& path) {
  torch::jit::ExtraFilesMap files{{"about.txt", ""}, {"absent", "kept"}};
  torch::jit::script::Module module;
  module = torch::jit::load(path, torch::kCPU, files);
  SHOW(files["about.txt"]);
  SHOW(files["absent"]);

  std::ifstream file(path, std::ios::binary);
  SHOW(torch::jit::load(file).forward({image()}).toTensor());
  SHOW(torch::jit::load(path, c10::nullopt).forward({image()}).toTensor());
  // NOLINTNEXTLINE(readability-redundant-string-cstr): that overload is the point.
  SHOW(torch::jit::load(path.c_str(), torch::Device("cpu")).is_training());
  SHOW_ERROR(torch::jit::load("no such file.pt"));
  std::istringstream junk("not an archive");
  SHOW_ERROR(torch::jit::load(junk));
}

void call(torch::jit::Module module) {
  const c10::InferenceMode guard;
  std::vector<torch::jit::IValue> inputs;
  inputs.emplace_back(image());
  for (int i = 0; i < 4; ++i) {
    at::set_num_threads(1 + i % 2);
    SHOW(at::get_num_threads());
    SHOW(module.forward(inputs).toTensor());
  }
  SHOW(module(inputs).toTensor());
  SHOW(module.forward({image(), 0.5}).toTensor());
  SHOW(module.forward({image(), c10::nullopt}).toTensor());
  SHOW(module.forward(inputs, {{"shift", 1.0}}).toTensor());
  SHOW(module.run_method("refuse", 3).toInt());
  SHOW(module.get_method("refuse")({4}).toInt());
  SHOW(module.find_method("absent").has_value());
  SHOW(module.find_method("step")->name());
  SHOW(module.get_method("step").num_inputs());
  SHOW(module.get_methods().size());
  for (auto& argument : module.get_method("detect").function().getSchema().arguments()) {
    std::cout << argument.name() << ' ' << argument.type()->annotation_str() << ' '
              << *argument.type() << '\n';
  }

  IValue state;
  for (const auto i : c10::irange(3)) {
    const IValue result = module.run_method("step", torch::full({2}, i), state);
    const auto& parts = result.toTuple()->elements();
    state = parts[1];
    SHOW(parts[0].toTensor());
    SHOW(state.toTupleRef().elements().at(1).toTensor());
  }
  SHOW(module.run_method("step", torch::ones(1), std::make_tuple(torch::ones(1), torch::ones(1))));
  SHOW(module
           .run_method("step", torch::ones(1),
                       c10::ivalue::Tuple::create({torch::ones(1), torch::zeros(1)}))
           .toTuple()
           ->size());

  torch::manual_seed(5);
  const torch::Tensor first = module.run_method("noise").toTensor();
  SHOW(first.equal(module.run_method("noise").toTensor()));
  torch::manual_seed(5);
  SHOW(first.equal(module.run_method("noise").toTensor()));

  SHOW_ERROR(module.forward({}));
  SHOW_ERROR(module.forward({"text"}));
  SHOW_ERROR(module.forward({torch::ones({1, 2, 5, 5})}));
  SHOW_ERROR(module.run_method("refuse", -1));
  SHOW_ERROR(module.run_method("absent"));
  SHOW_ERROR(module.forward(inputs).toTuple());
  SHOW_ERROR(module.forward(inputs).toInt());
}

void read_values(torch::jit::Module module) {
  const IValue mixed = module.run_method("mixed", 6, "two words", true);
  SHOW(mixed);
  SHOW(mixed.type()->annotation_str());
  SHOW(mixed.type()->str());
  const std::vector<IValue> all = mixed.toTuple()->elements();
  for (const IValue& value : mixed.toTuple()->elements()) {
    std::cout << value.tagKind() << ' ' << value.isNone() << value.isInt() << value.isDouble()
              << value.isBool() << value.isScalar() << value.isString() << value.isList()
              << value.isIntList() << value.isDoubleList() << value.isBoolList()
              << value.isTensorList() << value.isGenericDict() << value.isTuple() << '\n';
  }
  SHOW(all[1].toDouble());
  SHOW(all[1].toScalar());
  SHOW(all[2].toBool());
  SHOW(all[3].toString()->string());
  SHOW(all[4].toOptional<at::Tensor>().has_value());
  SHOW(all[5].toIntVector());
  SHOW(all[5].toIntList().get(1));
  SHOW(all[6].toDoubleList().vec());
  SHOW(all[6].to<std::vector<double>>());
  SHOW(all[8].toListRef()[1].toStringRef());
  SHOW(all[9].toGenericDict().at(6));
  SHOW(all[10].toDevice());
  SHOW(std::get<0>(all[11].to<std::tuple<int64_t>>()));
  SHOW(all[12].toList().get(1).toIntVector());
  const std::string& word = all[8].toList().get(0).toStringRef();
  SHOW(word);
  for (const IValue& each : all[8].toList()) SHOW(each.toStringRef());
  for (const int64_t number : all[5].toIntList()) SHOW(number);
  SHOW_ERROR(all[5].toList().get(2));
  SHOW_ERROR(all[9].toGenericDict().at(7));
  SHOW_ERROR(all[5].toTensorList());

  const auto records = module.run_method("records").toTuple();
  SHOW(records->elements()[0]);
  SHOW(records->elements()[1].toObject()->getAttr("name"));
  SHOW(records->elements()[2].isIntList());
  SHOW(IValue(std::vector<int64_t>()).isIntList());
  SHOW(IValue("a") == IValue(std::string("a")));
  SHOW(all[5] == IValue(std::vector<int64_t>{6, 6}));
}

void share_containers(torch::jit::Module module) {
  c10::Dict<std::string, double> limits;
  SHOW(limits.insert("low", 1.5).second);
  SHOW(limits.insert("low", 9.0).second);
  const std::vector<at::Tensor> images = {torch::arange(4.0).view({2, 2}), torch::eye(2)};
  const auto found = module.run_method("detect", images, limits).toList();
  for (size_t i = 0; i < found.size(); ++i) {
    const auto entry = found.get(i).toGenericDict();
    for (const auto& item : entry)
      std::cout << item.key() << '\n' << item.value().toTensor() << '\n';
    SHOW(entry.contains("sum"));
    SHOW(entry.find("absent") == entry.end());
    SHOW(entry.find("kept")->value().toTensor());
  }

  c10::impl::GenericList list(c10::TensorType::get());
  list.push_back(torch::ones({1, 2}));
  c10::impl::GenericDict dict(c10::StringType::get(), c10::FloatType::get());
  dict.insert("low", 0.0);
  SHOW(module.run_method("detect", list, dict));

  c10::List<int64_t> numbers({7, 8});
  torch::Dict<std::string, torch::List<int64_t>> sizes;
  module.run_method("extend", numbers, sizes);
  numbers[0] = 1;
  SHOW(numbers.vec());
  SHOW(sizes.at("numbers").vec());
  sizes.insert_or_assign("other", c10::List<int64_t>({1}));
  SHOW(sizes.erase("numbers"));
  SHOW(IValue(sizes));

  torch::List<torch::Tensor> tensors;
  tensors.push_back(torch::ones(2));
  tensors.emplace_back(torch::zeros(2));
  tensors[1] = torch::full({2}, 3.0);
  const torch::Tensor second = tensors[1];
  SHOW(second);
  SHOW(torch::cat(tensors));
  SHOW(torch::stack(IValue(tensors).toTensorVector()));
}

void look_inside(torch::jit::Module module) {
  for (const auto& p : module.named_parameters())
    std::cout << p.name << ' ' << p.value.sizes() << '\n';
  for (const auto& b : module.named_buffers())
    std::cout << b.name << ' ' << b.value.dtype() << '\n';
  for (const auto& m : module.named_modules())
    std::cout << m.name << ' ' << m.value.type()->name()->name() << '\n';
  for (const auto& c : module.named_children()) std::cout << c.name << '\n';
  for (const auto& a : module.named_attributes(false))
    std::cout << a.name << ' ' << a.value.tagKind() << '\n';
  int64_t count = 0;
  for (const at::Tensor& parameter : module.parameters()) count += parameter.numel();
  SHOW(count);
  SHOW(module.parameters(false).size());
  auto first = module.parameters().begin();
  SHOW((*first).device());

  SHOW(module.hasattr("rate"));
  SHOW(module.hasattr("absent"));
  SHOW(module.attr("rate").toInt());
  SHOW(module.attr("absent", 5).toInt());
  SHOW(module.attr("labels"));
  SHOW(module.attr("steps"));
  SHOW(module.attr("calls").toTensor());
  SHOW(module.attr("head").toModule().forward({torch::ones({1, 4})}).toTensor());
  SHOW_ERROR(module.attr("absent"));
  SHOW_ERROR(module.setattr("rate", "fast"));
}

void change(torch::jit::Module module) {
  const torch::NoGradGuard guard;
  const auto answer = [](torch::jit::Module& m, torch::Dtype dtype = torch::kFloat32) {
    for (int i = 0; i < 3; ++i) m.forward({image().to(dtype)});
    return m.forward({image().to(dtype)}).toTensor();
  };
  torch::jit::Module other = module.clone();
  SHOW(answer(other));
  other.setattr("gain", 3.0);
  other.attr("head").toModule().attr("bias").toTensor().zero_();
  SHOW(answer(other));
  SHOW(answer(module));
  other.to(torch::kCPU);
  other.to(torch::kCPU, torch::kFloat64);
  SHOW(answer(other, torch::kFloat64));
  other.to(torch::kFloat32);
  other.train();
  SHOW(other.is_training());
  SHOW(answer(other));
  other.eval();

  std::stringstream stream;
  other.save(stream, {{"new.txt", "added"}});
  torch::jit::ExtraFilesMap files{{"new.txt", ""}};
  torch::jit::Module again = torch::jit::load(stream, torch::kCPU, files);
  SHOW(answer(again));
  SHOW(files["new.txt"]);
  module.save("saved.pt");
  again = torch::jit::freeze(torch::jit::load("saved.pt"));
  SHOW(answer(again));

  std::vector<torch::Tensor> answers(3);
  std::vector<std::thread> threads;
  for (torch::Tensor& each : answers) threads.emplace_back([&] { each = answer(module); });
  for (std::thread& thread : threads) thread.join();
  SHOW(answers);
}

void save_values() {
  c10::Dict<std::string, torch::Tensor> dict;
  dict.insert("weight", torch::eye(2));
  const std::vector<char> bytes = torch::pickle_save(c10::ivalue::Tuple::create(dict, 3, "text"));
  SHOW(torch::pickle_load(bytes));
  SHOW(torch::jit::pickle_load(torch::jit::pickle_save(image())).toTensor().sizes());

  torch::save(torch::arange(3), "tensor.pt");
  torch::Tensor tensor;
  torch::load(tensor, "tensor.pt");
  SHOW(tensor);
  std::stringstream stream;
  torch::save(std::vector<torch::Tensor>{tensor, tensor * 0.5}, stream);
  std::vector<torch::Tensor> tensors;
  torch::load(tensors, stream);
  SHOW(tensors);
}

}  // namespace

int main(int argc, char** argv) {
  TORCH_CHECK(argc == 2, "Usage: ", argv[0], " MODEL");
  at::set_num_interop_threads(1);
  SHOW(torch::cuda::is_available() == (torch::cuda::device_count() > 0));
  load(argv[1]);
  const torch::jit::Module module = torch::jit::load(argv[1]);
  call(module);
  read_values(module);
  share_containers(module);
  look_inside(module);
  change(module);
  save_values();
  torch::jit::getProfilingMode() = false;
  torch::jit::setGraphExecutorOptimize(false);
}
