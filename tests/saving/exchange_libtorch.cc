// libtorch's side of with_pytorch.py, which compiles it. Bazel does not.
//
//   exchange_libtorch write FOLDER    Writes libtorch_archive.pt and libtorch_linear.pt.
//   exchange_libtorch read FOLDER     Checks sconce_archive.pt and sconce_linear.pt.
#if __has_include(<torch/serialize.h>)

#include <torch/nn/modules/linear.h>
#include <torch/serialize.h>

#include <string>

namespace {

torch::Tensor weight() { return torch::arange(6.0F).reshape({2, 3}); }

void write_files(const std::string& folder) {
  torch::serialize::OutputArchive archive;
  torch::serialize::OutputArchive nested(archive.compilation_unit());
  nested.write("running/mean", torch::ones({2}), /*is_buffer=*/true);
  archive.write("weight", weight());
  archive.write("step", torch::IValue(7));
  archive.write("names", torch::IValue(c10::List<std::string>({"cat", "dog"})));
  archive.write("0", nested);
  archive.save_to(folder + "/libtorch_archive.pt");

  const torch::nn::Linear linear(3, 2);
  linear->weight.set_data(weight());
  linear->bias.set_data(torch::ones({2}));
  torch::save(linear, folder + "/libtorch_linear.pt");
}

void read_files(const std::string& folder) {
  torch::serialize::InputArchive archive;
  torch::serialize::InputArchive nested;
  torch::Tensor tensor;
  torch::IValue value;
  archive.load_from(folder + "/sconce_archive.pt");
  archive.read("weight", tensor);
  TORCH_CHECK(tensor.equal(weight()));
  archive.read("step", value);
  TORCH_CHECK(value.toInt() == 7);
  archive.read("names", value);
  TORCH_CHECK(value.to<c10::List<std::string>>().get(1) == "dog");
  archive.read("0", nested);
  nested.read("running/mean", tensor, /*is_buffer=*/true);
  TORCH_CHECK(tensor.equal(torch::ones({2})));

  torch::nn::Linear linear(3, 2);
  torch::load(linear, folder + "/sconce_linear.pt");
  TORCH_CHECK(linear(torch::ones({3})).equal(torch::tensor({4.0F, 13.0F})));
}

}  // namespace

int main(int argc, char** argv) {
  TORCH_CHECK(argc == 3, "usage: exchange_libtorch write|read FOLDER");
  std::string(argv[1]) == "write" ? write_files(argv[2]) : read_files(argv[2]);
}

#endif
