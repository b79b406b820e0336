#include "sconce/ir/printer/retired_operators.h"

#include "sconce/devices/status.h"
#include "sconce/ir/printer/source_editor.h"

namespace sconce::ir {
namespace {

constexpr int kAnyCount = -1;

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

    {"torch.floor_divide", 2, "torch.div(_all, rounding_mode='trunc')", 3},
    {"torch.floor_divide_", 2, "torch.div_(_all, rounding_mode='trunc')", 3},

    // Masks were bytes; 11 is bool.
    {"torch.masked_fill", 3, "torch.masked_fill(_0, torch.to(_1, 11), _2)", 3},
    {"torch.masked_fill_", 3, "torch.masked_fill_(_0, torch.to(_1, 11), _2)", 3},
    {"torch.masked_scatter", 3, "torch.masked_scatter(_0, torch.to(_1, 11), _2)", 3},
    {"torch.masked_scatter_", 3, "torch.masked_scatter_(_0, torch.to(_1, 11), _2)", 3},
    {"torch.masked_select", 2, "torch.masked_select(_0, torch.to(_1, 11))", 3},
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
  if torch.gt(torch.len(sizes), 0):
    y = torch.fft_irfftn(z, sizes, dims, norm)
  else:
    if onesided:
      y = torch.fft_irfftn(z, None, dims, norm)
    else:
      y = torch.fft_irfftn(z, torch.slice(torch.size(z), torch.neg(rank), 64, 1), dims, norm)
  return y
)"},
};

bool is_cast_to_bool(const Expression& expression) {
  return expression.kind == Expression::Kind::kCall && expression.children.size() == 3 &&
         dotted_name(expression.children[0]) == "torch.to" &&
         expression.children[2].literal.as_int() == static_cast<int>(DType::kBool);
}

bool applies(const Respelling& rule, const CallSite& site, int file_version) {
  const int64_t count = std::ssize(site.call.children) - 1;
  if (rule.callee != site.callee) return false;
  if (rule.argument_count == kAnyCount) return true;
  if (rule.argument_count != count || std::ssize(site.positional()) != count) return false;
  // A saved copy keeps its version, and must not gain a cast each time it is saved again.
  if (site.callee.starts_with("torch.masked_") && is_cast_to_bool(site.positional()[1]))
    return false;
  return rule.below_version == 0 || file_version < rule.below_version;
}

void respell(SourceEditor& editor, const CallSite& site, int file_version) {
  for (const Respelling& rule : kRespellings) {
    if (applies(rule, site, file_version)) return editor.replace(site, rule.pattern);
  }
  if (site.callee == "torch.matrix_rank" && site.positional().size() == 2) {
    const bool is_tolerance = site.positional()[1].literal.is_float();
    return editor.replace(site, is_tolerance ? "torch.linalg_matrix_rank(_0, _1)"
                                             : "torch.linalg_matrix_rank(_0, hermitian=_1)");
  }
  for (const auto& [name, definition] : kReplacements) {
    if (site.callee.starts_with("torch.") && site.callee.substr(6) == name) {
      return editor.replace(site, editor.add_function(name, definition) + "(_all)");
    }
  }
}

}  // namespace

absl::Status respell_retired_operators(Sources& sources, int file_version) {
  SourceEditor editor(sources);
  return editor.edit_calls([&](const CallSite& site) { respell(editor, site, file_version); });
}

}  // namespace sconce::ir
