#include "sconce/archive/model_json/byte_masks.h"

#include <algorithm>
#include <map>
#include <set>
#include <vector>

#include "sconce/devices/status.h"
#include "sconce/ir/script/lexer.h"

namespace sconce::archive::model_json {
namespace {

using ir::Token;

bool is_comparison(std::string_view name) {
  constexpr std::string_view kNames[] = {"eq", "ne", "lt", "le", "gt", "ge", "isnan", "isclose"};
  return std::ranges::count(kNames, name) > 0;
}

// The position of the argument that is a mask, or -1.
int mask_position(std::string_view name) {
  return name.starts_with("masked_") ? 1 : name == "where" || name == "_s_where" ? 0 : -1;
}

// For each line of a file, whether each of its comparisons, in the order they run, is of tensors.
using Comparisons = std::map<int, std::vector<bool>>;

std::map<std::string, Comparisons> find_comparisons(const ir::Code& code) {
  constexpr std::string_view kNamespace = "aten::";
  std::map<std::string, Comparisons> files;
  for (const ir::Function& function : code.functions) {
    ir::for_each_node(function.body, [&](const ir::Node& node) {
      if (node.kind != ir::NodeKind::kOperator || node.outputs.size() != 1) return;
      const std::string_view name = node.schema->name;
      if (!name.starts_with(kNamespace) || !is_comparison(name.substr(kNamespace.size()))) return;
      const bool gives_tensor = function.types[node.outputs[0]]->kind == ir::TypeKind::kTensor;
      files[function.file][node.line].push_back(gives_tensor);
    });
  }
  return files;
}

// Wraps calls and arguments in torch.to(). A call runs when its bracket closes, which is how the
// calls of a line pair off with its nodes.
class CastInserter {
 public:
  CastInserter(std::string_view source, const Comparisons& comparisons)
      : source_(source), comparisons_(comparisons) {}

  std::string run(const std::vector<Token>& tokens) {
    for (size_t i = 0; i < tokens.size(); ++i) {
      const Token& token = tokens[i];
      if (token.kind != Token::Kind::kSymbol) continue;
      if (token.text == "(" || token.text == "[" || token.text == "{") {
        const bool is_operator = token.text == "(" && i >= 3 && tokens[i - 3].text == "torch";
        open_.push_back({is_operator ? tokens[i - 1].text : "",
                         offset(tokens[is_operator ? i - 3 : i]), offset(token) + 1});
      } else if (!open_.empty() && token.text == ",") {
        end_argument(token);
        open_.back().argument_start = offset(tokens[i + 1]);
      } else if (!open_.empty() && (token.text == ")" || token.text == "]" || token.text == "}")) {
        end_argument(token);
        end_call(token);
      }
    }
    std::string result;
    size_t copied = 0;
    for (const auto& [at, text] : insertions_) {
      result += concat(source_.substr(copied, at - copied), text);
      copied = at;
    }
    return result.append(source_.substr(copied));
  }

 private:
  struct Bracket {
    std::string_view name;  // The operator's, if it opens a call of one.
    size_t start;
    size_t argument_start;
    int position = 0;
  };

  size_t offset(const Token& token) const { return token.text.data() - source_.data(); }

  void cast(size_t begin, size_t end, DType dtype) {
    insertions_[begin] += "torch.to(";
    insertions_[end] += concat(", ", static_cast<int>(dtype), ')');
  }

  void end_argument(const Token& delimiter) {
    Bracket& call = open_.back();
    if (call.position++ == mask_position(call.name)) {
      cast(call.argument_start, offset(delimiter), DType::kBool);
    }
  }

  void end_call(const Token& closer) {
    const Bracket call = open_.back();
    open_.pop_back();
    const auto line = comparisons_.find(closer.line);
    if (!is_comparison(call.name) || line == comparisons_.end()) return;
    const size_t number = calls_seen_[closer.line]++;
    if (number < line->second.size() && line->second[number]) {
      cast(call.start, offset(closer) + 1, DType::kUInt8);
    }
  }

  const std::string_view source_;
  const Comparisons& comparisons_;
  std::vector<Bracket> open_;
  std::map<int, size_t> calls_seen_;
  std::map<size_t, std::string> insertions_;
};

}  // namespace

std::optional<ir::Sources> with_byte_masks(const ir::Code& code) {
  std::map<std::string, Comparisons> comparisons = find_comparisons(code);
  ir::Sources sources = *code.sources;
  std::set<std::string_view> compiled;  // Only these are known to be within the limits.
  for (const ir::Function& function : code.functions) compiled.insert(function.file);
  for (auto& [file, source] : sources) {
    if (!compiled.contains(file)) continue;
    const absl::StatusOr<std::vector<Token>> tokens = ir::tokenize(source);
    if (tokens.ok()) source = CastInserter(source, comparisons[file]).run(*tokens);
  }
  if (sources == *code.sources) return std::nullopt;
  return sources;
}

}  // namespace sconce::archive::model_json
