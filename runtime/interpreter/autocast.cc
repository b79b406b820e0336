#include "sconce/runtime/interpreter/autocast.h"

#include <algorithm>
#include <optional>

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/status.h"
#include "sconce/ir/containers.h"
#include "sconce/ir/passes/remap_devices.h"
#include "sconce/runtime/ops/unbox.h"

namespace sconce::internal {
namespace {

// These take float32 in the block's dtype.
constexpr std::string_view kReduced =
    " _convolution addbmm addmm addmv addr baddbmm bmm chain_matmul conv1d conv2d conv3d conv_tbc "
    "conv_transpose1d convolution gru_cell linear lstm_cell matmul mm mv prelu rnn_relu_cell "
    "rnn_tanh_cell ";

// These take 16-bit floats in float32, unless they are given a dtype.
constexpr std::string_view kFull =
    " acos add addcdiv addcmul asin atan2 bilinear binary_cross_entropy_with_logits cdist cosh "
    "cosine_embedding_loss cosine_similarity cross cumprod cumsum dist div dot equal erfinv exp "
    "expm1 frobenius_norm gelu group_norm hinge_embedding_loss index_put kl_div l1_loss layer_norm "
    "log log10 log1p log2 log_softmax logsumexp margin_ranking_loss mse_loss mul multi_margin_loss "
    "multilabel_margin_loss native_layer_norm nll_loss nll_loss2d nuclear_norm pdist pow prod "
    "reciprocal renorm rsqrt sinh smooth_l1_loss soft_margin_loss softplus sub sum tan tensordot "
    "triplet_margin_loss ";

struct Block {
  std::string_view device_type;
  std::optional<DType> dtype;  // None if it turns autocast off.
  bool is_of_host = false;     // PyTorch then follows its eager rules, which widen less.
};

std::optional<Block> block_of(const Value& manager) {
  const ir::Object* object = manager.as_object();
  if (object == nullptr || !object->type->name.ends_with(".autocast") ||
      !object->type->name.starts_with("__torch__.torch."))
    return std::nullopt;
  const Value* device = manager.find("device");
  const Value* dtype = manager.find("fast_dtype");
  const Value* is_enabled = manager.find("_enabled");
  if (device == nullptr || dtype == nullptr || is_enabled == nullptr) return std::nullopt;
  return Block{device->as_string(),
               is_enabled->as_bool() ? dtype_from_code(dtype->as_int()) : std::nullopt};
}

// A block for the CPU goes where the CPU's tensors were sent. One for an accelerator stays, so that
// on the CPU the model gives what PyTorch gives there.
bool covers(const ir::Code& code, const Block& block, Device device) {
  if (block.device_type != "cpu") return block.device_type == device.type();
  Device home = Device::cpu();
  for (const DeviceRequest& request : code.remaps)
    home = ir::decide(request, {Placement::Kind::kLiteral, "", home});
  return device.is_cpu() || device.has_type_of(home);
}

// The innermost that passes `test`, or one that is off.
Block find_block(absl::Span<const Block> blocks, absl::FunctionRef<bool(const Block&)> test) {
  const auto found = std::find_if(blocks.rbegin(), blocks.rend(), test);
  return found == blocks.rend() ? Block() : *found;
}

bool is_given_dtype(const ir::Schema& op, const ops::Call& call) {
  const auto dtype = std::ranges::find(op.parameters, "dtype", &ir::Parameter::name);
  return dtype != op.parameters.end() && !call.arguments[dtype - op.parameters.begin()]->is_none();
}

DType dtype_for(const ir::Schema& op, const ops::Call& call, const Block& block, DType given) {
  if (!block.dtype || !op.name.starts_with("aten::") ||
      std::ranges::any_of(op.parameters, &ir::Parameter::is_written))
    return given;
  const std::string name = concat(' ', op.name.substr(op.name.find("::") + 2), ' ');
  if (given == DType::kFloat32) return kReduced.find(name) != kReduced.npos ? *block.dtype : given;
  if (block.is_of_host && (block.device_type == "cpu" ||
                           std::string_view(" add div mul sub ").find(name) != kFull.npos))
    return given;
  const bool is_full =
      kFull.find(name) != kFull.npos || (name == " softmax " && block.device_type != "cpu");
  const bool is_narrow = given == DType::kFloat16 || given == DType::kBFloat16;
  return is_narrow && is_full && !is_given_dtype(op, call) ? DType::kFloat32 : given;
}

}  // namespace

std::map<std::string, DType, std::less<>>& thread_autocast() {
  thread_local std::map<std::string, DType, std::less<>> dtypes;
  return dtypes;
}

absl::Status run_with_autocast(const ir::Code& code, absl::Span<const Value> entered,
                               const ir::Schema& op, ops::Call call,
                               absl::FunctionRef<absl::Status(const ops::Call&)> run) {
  std::vector<Block> blocks;
  for (const auto& [device_type, dtype] : thread_autocast())
    blocks.push_back({device_type, dtype, true});
  for (const Value& manager : entered) {
    if (const std::optional<Block> block = block_of(manager)) blocks.push_back(*block);
  }
  if (blocks.empty()) return run(call);
  if (op.name.starts_with("aten::is_autocast_")) {
    const std::string_view asked = call.arguments.empty()         ? "cpu"
                                   : call.arguments[0]->is_none() ? "cuda"
                                                                  : call.arguments[0]->as_string();
    call.results[0] = find_block(blocks, [asked](const Block& block) {
                        return block.device_type == asked;
                      }).dtype.has_value();
    return absl::OkStatus();
  }
  std::vector<Value> casts(call.arguments.size());
  std::vector<const Value*> arguments(call.arguments.begin(), call.arguments.end());
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (!ops::Unbox<Tensor>::accepts(*arguments[i])) continue;
    const Tensor& x = arguments[i]->as_tensor();
    const Block block =
        find_block(blocks, [&](const Block& each) { return covers(code, each, x.device()); });
    SCONCE_ASSIGN_OR_RETURN(casts[i],
                            prim::to_dtype(call.context, x, dtype_for(op, call, block, x.dtype())));
    arguments[i] = &casts[i];
  }
  call.arguments = arguments;
  return run(call);
}

}  // namespace sconce::internal
