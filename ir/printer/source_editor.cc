#include "sconce/ir/printer/source_editor.h"

#include <algorithm>
#include <set>

#include "sconce/devices/status.h"
#include "sconce/ir/printer/source_text.h"

namespace sconce::ir {
namespace {

using Kind = Expression::Kind;
using Expressions = absl::Span<const Expression>;
using Names = std::set<std::string_view>;

constexpr const char* kAddedFile = "__torch__/sconce.py";
constexpr const char* kAddedPrefix = "__torch__.sconce.";

bool is_comparison(const Expression& expression) {
  if (expression.kind != Kind::kCall) return false;
  const std::string callee = dotted_name(expression.children[0]);
  return callee == "torch.eq" || callee == "torch.ne";
}

void collect_uncompared(const Expression& expression, Names& names) {
  if (expression.kind == Kind::kName) names.insert(expression.name);
  const bool compares = is_comparison(expression);
  for (const Expression& child : expression.children) {
    if (!compares || child.kind != Kind::kName) collect_uncompared(child, names);
  }
}

// The variables that are read for more than a comparison.
void collect_uncompared(const std::vector<Statement>& statements, Names& names) {
  for (const Statement& statement : statements) {
    if (statement.value) collect_uncompared(*statement.value, names);
    collect_uncompared(statement.body, names);
    collect_uncompared(statement.others, names);
  }
}

class CallWalk {
 public:
  CallWalk(const std::string& file, absl::FunctionRef<void(const CallSite&)> visit)
      : file_(file), visit_(visit) {}

  // The statements of a file or a class.
  void declarations(std::vector<Statement>& statements, const std::string& owner) {
    for (Statement& statement : statements) {
      const std::string name = concat(owner, '.', statement.name);
      if (statement.kind == Statement::Kind::kClass) {
        declarations(statement.body, name);
      } else if (statement.kind == Statement::Kind::kDef) {
        function(statement, name);
      } else if (statement.value && statement.target) {
        enter(owner, CallSite::Part::kClassConstant);
        expression(*statement.value, statement, false);
      }
    }
  }

 private:
  void enter(const std::string& owner, CallSite::Part part) {
    owner_ = owner;
    part_ = part;
  }

  void function(Statement& definition, const std::string& name) {
    uncompared_.clear();
    collect_uncompared(definition.body, uncompared_);
    enter(name, CallSite::Part::kDefault);
    block(definition.others);
    enter(name, CallSite::Part::kBody);
    block(definition.body);
  }

  void block(std::vector<Statement>& statements) {
    for (Statement& statement : statements) {
      const bool assigns = statement.kind == Statement::Kind::kAssign && statement.target;
      const bool is_only_compared = assigns && statement.target->kind == Kind::kName &&
                                    !uncompared_.contains(statement.target->name);
      if (assigns) expression(*statement.target, statement, false);
      if (statement.value) expression(*statement.value, statement, is_only_compared);
      block(statement.body);
      block(statement.others);
    }
  }

  void expression(Expression& node, const Statement& statement, bool is_only_compared) {
    const bool compares = is_comparison(node);
    for (Expression& child : node.children) expression(child, statement, compares);
    if (node.kind != Kind::kCall) return;
    visit_(
        {node, dotted_name(node.children[0]), owner_, file_, statement, part_, is_only_compared});
  }

  const std::string& file_;
  absl::FunctionRef<void(const CallSite&)> visit_;
  std::string owner_;
  CallSite::Part part_ = CallSite::Part::kBody;
  Names uncompared_;
};

void for_each_condition(std::vector<Statement>& statements,
                        absl::FunctionRef<void(Expression&)> visit) {
  for (Statement& statement : statements) {
    if (statement.kind == Statement::Kind::kIf) visit(*statement.value);
    for_each_condition(statement.body, visit);
    for_each_condition(statement.others, visit);
  }
}

// "__torch__/a/b.py" holds the names under "__torch__.a.b".
std::string package_of(const std::string& file) {
  std::string package = file.substr(0, file.rfind('.'));
  std::replace(package.begin(), package.end(), '/', '.');
  return package;
}

// Appends `pattern` to `out`, with its placeholders filled in.
void substitute(const Expression& pattern, Expressions arguments, std::vector<Expression>& out) {
  const std::string_view name = pattern.kind == Kind::kName ? pattern.name : "";
  if (name == "_all") {
    out.insert(out.end(), arguments.begin(), arguments.end());
  } else if (name.size() == 2 && name[0] == '_' && name[1] - '0' < std::ssize(arguments)) {
    out.push_back(arguments[name[1] - '0']);
  } else {
    out.push_back({pattern.kind, pattern.line, pattern.name, pattern.literal});
    for (const Expression& child : pattern.children)
      substitute(child, arguments, out.back().children);
  }
}

}  // namespace

Expressions CallSite::positional() const {
  const Expressions arguments = Expressions(call.children).subspan(1);
  const auto is_keyword = [](const Expression& argument) {
    return argument.kind == Kind::kKeyword;
  };
  return arguments.first(std::find_if(arguments.begin(), arguments.end(), is_keyword) -
                         arguments.begin());
}

const Expression* CallSite::keyword(std::string_view name) const {
  for (const Expression& argument : call.children) {
    if (argument.kind == Kind::kKeyword && argument.name == name) return argument.children.data();
  }
  return nullptr;
}

absl::Status SourceEditor::edit_calls(absl::FunctionRef<void(const CallSite&)> visit) {
  return edit_files([visit](const std::string& file, std::vector<Statement>& statements) {
    CallWalk(file, visit).declarations(statements, package_of(file));
  });
}

absl::Status SourceEditor::edit_conditions(absl::FunctionRef<void(Expression&)> visit) {
  return edit_files([visit](const std::string&, std::vector<Statement>& statements) {
    for_each_condition(statements, visit);
  });
}

absl::Status SourceEditor::edit_files(FileEdit edit) {
  for (auto& [file, text] : sources_) {
    absl::StatusOr<std::vector<Statement>> statements = parse_file(text);
    if (!statements.ok()) continue;
    has_changed_ = false;
    edit(file, *statements);
    SCONCE_RETURN_IF_ERROR(status_);
    if (has_changed_) text = to_source(*statements);
    patterns_.clear();
  }
  if (!added_.empty()) sources_[kAddedFile] += std::exchange(added_, {});
  return absl::OkStatus();
}

Expression SourceEditor::expand(std::string pattern, Expressions arguments) {
  const absl::StatusOr<Expression> parsed =
      parse_expression(patterns_.emplace_back(std::move(pattern)));
  status_.Update(parsed.status());
  if (!parsed.ok()) return {Kind::kLiteral};
  has_changed_ = true;
  std::vector<Expression> expanded;
  substitute(*parsed, arguments, expanded);
  return std::move(expanded[0]);
}

void SourceEditor::replace(const CallSite& site, std::string pattern) {
  site.call = expand(std::move(pattern), Expressions(site.call.children).subspan(1));
}

void SourceEditor::wrap(Expression& expression, std::string pattern) {
  expression = expand(std::move(pattern), {&expression, 1});
}

void SourceEditor::set_keyword(const CallSite& site, std::string_view name, std::string pattern) {
  for (Expression& argument : site.call.children) {
    if (argument.kind == Kind::kKeyword && argument.name == name) {
      return wrap(argument.children[0], std::move(pattern));
    }
  }
  replace(site, concat(site.callee, "(_all, ", name, '=', pattern, ')'));
}

std::string SourceEditor::add_function(std::string_view name, std::string_view definition) {
  const auto saved = sources_.find(kAddedFile);
  const std::string present = concat(saved == sources_.end() ? "" : saved->second, added_);
  for (int number = 0;; ++number) {
    const std::string numbered = number == 0 ? std::string(name) : concat(name, '_', number);
    const std::string text = concat("def ", numbered, definition);
    const bool is_free = present.find(concat("def ", numbered, '(')) == std::string::npos;
    if (is_free) added_ += text;
    if (is_free || present.find(text) != std::string::npos) return kAddedPrefix + numbered;
  }
}

}  // namespace sconce::ir
