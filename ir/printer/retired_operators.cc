#include "sconce/ir/printer/retired_operators.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "sconce/devices/status.h"
#include "sconce/ir/printer/source_editor.h"

namespace sconce::ir {
namespace {

constexpr int kAnyCount = -1;
constexpr int kFirstModernVersion = 3;  // From PyTorch 1.5.

struct Respelling {
  std::string_view callee;
  int argument_count;
  const char* pattern;    // See SourceEditor::replace.
  int below_version = 0;  // 0 if no release that writes this call means something else by it.
};

constexpr Respelling kRespellings[] = {
    {"ops.prim.shape", 1, "torch.size(_0)"},
    {"torch.sizes", 1, "torch.size(_0)"},
    {"torch.strides", 1, "torch.stride(_0)"},
    {"torch._argmax", kAnyCount, "torch.argmax(_all)"},
    {"torch._argmin", kAnyCount, "torch.argmin(_all)"},
    {"torch.max_values", kAnyCount, "torch.amax(_all)"},
    {"torch.min_values", kAnyCount, "torch.amin(_all)"},
    {"torch.frobenius_norm", 1, "torch.norm(_0, 2)"},
    {"torch.unflatten", 4, "torch.unflatten(_0, _1, _2)"},
    {"torch.quantize_linear", 3, "torch.quantize_per_tensor(_all, 13)"},
    {"torch.matrix_rank", 1, "torch.linalg_matrix_rank(_0)"},
    {"torch.matrix_rank", 3, "torch.linalg_matrix_rank(_all)"},

    // Corners were always aligned.
    {"torch.affine_grid_generator", 2, "torch.affine_grid_generator(_all, True)"},
    {"torch.grid_sampler", 4, "torch.grid_sampler(_all, True)"},
    {"torch.grid_sampler_2d", 4, "torch.grid_sampler_2d(_all, True)"},
    {"torch.grid_sampler_3d", 4, "torch.grid_sampler_3d(_all, True)"},

    {"torch.thnn_col2im", kAnyCount, "torch.col2im(_all)"},
    {"torch.thnn_im2col", kAnyCount, "torch.im2col(_all)"},
    {"torch.thnn_conv3d", kAnyCount, "torch.slow_conv3d(_all)"},
    {"torch.thnn_conv_dilated2d", kAnyCount, "torch.slow_conv_dilated2d(_all)"},
    {"torch.thnn_conv_dilated3d", kAnyCount, "torch.slow_conv_dilated3d(_all)"},
    {"torch.thnn_conv_transpose2d", kAnyCount, "torch.slow_conv_transpose2d(_all)"},
    {"torch.thnn_conv_transpose3d", kAnyCount, "torch.slow_conv_transpose3d(_all)"},

    {"torch.floor_divide", 2, "torch.div(_all, rounding_mode='trunc')", kFirstModernVersion},
    {"torch.floor_divide_", 2, "torch.div_(_all, rounding_mode='trunc')", kFirstModernVersion},
};

// Operators that take a function to replace. Each starts at its parameters.
constexpr std::pair<std::string_view, std::string_view> kReplacements[] = {
    {"symeig", R"((x: Tensor, eigenvectors: bool=False, upper: bool=True) -> Tuple[Tensor, Tensor]:
  values, vectors = torch.linalg_eigh(x, ["L", "U"][int(upper)])
  return (values, [torch.new_empty(x, [0]), vectors][int(eigenvectors)])
)"},
    {"solve", R"((b: Tensor, a: Tensor) -> Tuple[Tensor, Tensor]:
  factors, pivots = torch.linalg_lu_factor(a)
  return (torch.linalg_lu_solve(factors, pivots, b), factors)
)"},
    {"fft", R"((x: Tensor, rank: int, normalized: bool=False) -> Tensor:
  z = torch.view_as_complex(torch.contiguous(x))
  dims = torch.slice([-3, -2, -1], torch.neg(rank), 3, 1)
  return torch.view_as_real(torch.fft_fftn(z, None, dims, ["backward", "ortho"][int(normalized)]))
)"},
    {"ifft", R"((x: Tensor, rank: int, normalized: bool=False) -> Tensor:
  z = torch.view_as_complex(torch.contiguous(x))
  dims = torch.slice([-3, -2, -1], torch.neg(rank), 3, 1)
  return torch.view_as_real(torch.fft_ifftn(z, None, dims, ["backward", "ortho"][int(normalized)]))
)"},
    {"rfft", R"((x: Tensor, rank: int, normalized: bool=False, onesided: bool=True) -> Tensor:
  dims = torch.slice([-3, -2, -1], torch.neg(rank), 3, 1)
  norm = ["backward", "ortho"][int(normalized)]
  if onesided:
    z = torch.fft_rfftn(x, None, dims, norm)
  else:
    z = torch.fft_fftn(x, None, dims, norm)
  return torch.view_as_real(torch.resolve_conj(z))
)"},
    {"irfft", R"((x: Tensor, rank: int, normalized: bool=False, onesided: bool=True,
    sizes: List[int]=[]) -> Tensor:
  z = torch.view_as_complex(torch.contiguous(x))
  dims = torch.slice([-3, -2, -1], torch.neg(rank), 3, 1)
  norm = ["backward", "ortho"][int(normalized)]
  shape = torch.slice(torch.size(z), torch.neg(rank), torch.dim(z), 1)
  if onesided:
    torch._set_item(shape, -1, torch.sub(torch.mul(shape[-1], 2), 1))
  return torch.fft_irfftn(z, [shape, sizes][int(torch.gt(torch.len(sizes), 0))], dims, norm)
)"},
};

// Real input once gave pairs of real numbers unasked.
constexpr std::string_view kOldStft = R"((x: Tensor, size: int, hop: Optional[int]=None,
    length: Optional[int]=None, window: Optional[Tensor]=None, normalized: bool=False,
    onesided: Optional[bool]=None) -> Tensor:
  if torch.__is__(window, None):
    taper = x
  else:
    taper = unchecked_cast(Tensor, window)
  is_complex = torch.__or__(torch.is_complex(x), torch.is_complex(taper))
  return torch.stft(x, size, hop, length, window, normalized, onesided, is_complex)
)";

// The same where it may or may not be asked.
constexpr std::string_view kStftResult = R"((asked: Optional[bool], x: Tensor,
    window: Optional[Tensor]) -> bool:
  if torch.__is__(window, None):
    taper = x
  else:
    taper = unchecked_cast(Tensor, window)
  if torch.__is__(asked, None):
    is_complex = torch.__or__(torch.is_complex(x), torch.is_complex(taper))
  else:
    is_complex = unchecked_cast(bool, asked)
  return is_complex
)";

// The indices may be either kind of list, and TorchScript has no type for both.
constexpr std::string_view kBoolMasks = R"((indices: Any) -> List[Optional[Tensor]]:
  result = annotate(List[Optional[Tensor]], [])
  if isinstance(indices, List[Tensor]):
    tensors = unchecked_cast(List[Tensor], indices)
    for i in range(torch.len(tensors)):
      torch.append(result, tensors[i])
  else:
    torch.extend(result, unchecked_cast(List[Optional[Tensor]], indices))
  for j in range(torch.len(result)):
    item = result[j]
    if torch.__isnot__(item, None):
      index = unchecked_cast(Tensor, item)
      if torch.eq(ops.prim.dtype(index), 0):
        torch._set_item(result, j, torch.to(index, 11))
  return result
)";

std::string callee_of(const Expression& expression) {
  return expression.kind == Expression::Kind::kCall ? dotted_name(expression.children[0]) : "";
}

// Masks were bytes. A saved copy keeps its version, and must not gain a cast each time it is saved.
void cast_masks(SourceEditor& editor, const CallSite& site) {
  constexpr int kBool = static_cast<int>(DType::kBool);
  Expression& masks = site.call.children[2];
  const std::string source = callee_of(masks);
  if (site.callee.starts_with("torch.masked_")) {
    const bool is_cast = source == "torch.to" && masks.children.back().literal.as_int() == kBool;
    if (!is_cast) editor.wrap(masks, concat("torch.to(_0, ", kBool, ')'));
  } else if (site.callee.starts_with("torch.index_put")) {
    const std::string function = editor.add_function("bool_masks", kBoolMasks);
    if (source != function) editor.wrap(masks, function + "(_0)");
  }
}

bool applies(const Respelling& rule, const CallSite& site, int file_version) {
  const int64_t count = std::ssize(site.call.children) - 1;
  return rule.callee == site.callee &&
         (rule.below_version == 0 || file_version < rule.below_version) &&
         (rule.argument_count == kAnyCount ||
          (rule.argument_count == count && std::ssize(site.positional()) == count));
}

// The pattern for a call that its arguments' values tell from a current one, or "".
std::string pattern_by_arguments(SourceEditor& editor, const CallSite& site) {
  constexpr size_t kOldStftArguments = 7;
  const absl::Span<const Expression> arguments = site.positional();
  if (arguments.size() < 2) return {};
  const Expression& last = arguments.back();
  if (site.callee == "torch.matrix_rank" && arguments.size() == 2) {
    return concat("torch.linalg_matrix_rank(_0, ",
                  last.literal.is_float() ? "" : "hermitian=", "_1)");
  }
  if (site.callee == "torch.stft" && arguments.size() <= kOldStftArguments &&
      !last.literal.is_string()) {
    return editor.add_function("stft", kOldStft) + "(_all)";
  }
  if (site.callee == "torch.stft" && arguments.size() > kOldStftArguments &&
      !site.owner.starts_with("__torch__.sconce.")) {
    const Expression& asked = arguments[kOldStftArguments];
    if (asked.literal.is_bool() || arguments[6].literal.is_string() ||
        callee_of(asked).starts_with("__torch__.sconce."))
      return {};
    return concat("torch.stft(_0, _1, _2, _3, _4, _5, _6, ",
                  editor.add_function("stft_is_complex", kStftResult), "(_7, _0, _4)",
                  arguments.size() > kOldStftArguments + 1 ? ", _8)" : ")");
  }
  // PyTorch cannot read how it escapes such a name, so the file is printed anew.
  if (site.callee == "getattr" &&
      !std::ranges::all_of(last.literal.as_string(), absl::ascii_isascii))
    return "getattr(_all)";
  // PyTorch 1.0 has undefined tensors where later ones have None.
  if (site.callee == "annotate" && arguments[0].is_name("Tensor") &&
      last.kind == Expression::Kind::kLiteral && last.literal.is_none()) {
    return "annotate(Optional[Tensor], None)";
  }
  return {};
}

void respell(SourceEditor& editor, const CallSite& site, int file_version) {
  if (file_version < kFirstModernVersion && site.positional().size() >= 2) cast_masks(editor, site);
  for (const Respelling& rule : kRespellings) {
    if (applies(rule, site, file_version)) return editor.replace(site, rule.pattern);
  }
  for (const auto& [name, definition] : kReplacements) {
    if (site.callee.starts_with("torch.") && site.callee.substr(6) == name) {
      return editor.replace(site, editor.add_function(name, definition) + "(_all)");
    }
  }
  std::string pattern = pattern_by_arguments(editor, site);
  if (!pattern.empty()) editor.replace(site, std::move(pattern));
}

}  // namespace

absl::Status respell_retired_operators(Sources& sources, int file_version) {
  SourceEditor editor(sources);
  SCONCE_RETURN_IF_ERROR(
      editor.edit_calls([&](const CallSite& site) { respell(editor, site, file_version); }));
  if (file_version >= kFirstModernVersion) return absl::OkStatus();
  // Today's compiler skips the other branch of `if True`, and so narrows types that the code after
  // it needs as they were.
  return editor.edit_conditions([&editor](Expression& condition) {
    if (condition.literal.is_bool()) editor.wrap(condition, "bool(int(_0))");
  });
}

}  // namespace sconce::ir
