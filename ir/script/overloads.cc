#include "sconce/ir/script/overloads.h"

#include <algorithm>

namespace sconce::ir {
namespace {

bool has_variables(const Type& type) {
  if (!type.name.empty()) return type.kind == TypeKind::kVariable;
  return std::any_of(type.children.begin(), type.children.end(),
                     [](const TypePtr& child) { return has_variables(*child); });
}

bool accepts_kind(const Type& formal, TypeKind kind) {
  return is_subtype(*simple_type(kind), formal);
}

// Subtyping, with what operators allow beside it: a bool for a Scalar, and any enum for Enum.
bool is_acceptable(const Type& actual, const Type& formal) {
  if (actual.kind == TypeKind::kBool && accepts_kind(formal, TypeKind::kNumber)) return true;
  if (actual.kind == TypeKind::kEnum && formal.kind == TypeKind::kEnum && formal.name == "Enum") {
    return true;
  }
  return is_subtype(actual, formal);
}

// Matches one schema, binding its type variables on the way.
class Matcher {
 public:
  Matcher(const Schema& schema, absl::Span<const Argument> arguments)
      : schema_(schema), arguments_(arguments), match_{&schema} {
    while (positional_ < std::ssize(arguments) && arguments[positional_].keyword.empty()) {
      ++positional_;
    }
  }

  std::optional<Match> run() {
    for (const Parameter& parameter : schema_.parameters) {
      if (!bind_parameter(parameter)) return std::nullopt;
    }
    for (; schema_.is_variadic && next_ < positional_; ++next_) match_.sources.push_back({next_});
    if (next_ + keywords_used_ < std::ssize(arguments_) || lacks_tensor()) return std::nullopt;
    for (const Parameter& result : schema_.results) match_.results.push_back(resolve(result.type));
    return std::move(match_);
  }

 private:
  bool bind_parameter(const Parameter& parameter) {
    Match::Source& source = match_.sources.emplace_back();
    if (next_ < positional_ && !parameter.is_keyword_only) {
      if (gathers(parameter)) {
        source = {std::exchange(next_, positional_), Conversion::kGather};
        return true;
      }
      source.argument = next_++;
    } else {
      for (int i = positional_; i < std::ssize(arguments_); ++i) {
        if (arguments_[i].keyword == parameter.name) source.argument = i;
      }
      if (source.argument < 0) return parameter.default_value.has_value();
      ++keywords_used_;
    }
    const std::optional<Conversion> conversion = convert(arguments_[source.argument], parameter);
    source.conversion = conversion.value_or(Conversion::kNone);
    return conversion.has_value();
  }

  // Whether loose arguments make up a list that is the last positional parameter: view(x, 2, 3).
  bool gathers(const Parameter& parameter) const {
    const Parameter* after = &parameter + 1;
    const bool is_last = &parameter == &schema_.parameters.back() || after->is_keyword_only;
    const Type& type = *parameter.type;
    if (!is_last || parameter.list_size > 0 || concrete_list(type) != &type) return false;
    return std::all_of(
        arguments_.begin() + next_, arguments_.begin() + positional_,
        [&type](const Argument& a) { return is_subtype(*a.type, *type.children[0]); });
  }

  bool lacks_tensor() const {
    const auto is_operand = [](const Parameter& parameter) { return parameter.is_operand; };
    const auto is_tensor = [](const Argument& a) { return a.type->kind == TypeKind::kTensor; };
    return std::any_of(schema_.parameters.begin(), schema_.parameters.end(), is_operand) &&
           std::none_of(arguments_.begin(), arguments_.end(), is_tensor);
  }

  std::optional<Conversion> convert(const Argument& argument, const Parameter& parameter) {
    const Type& actual = *argument.type;
    const Type& formal = *parameter.type;
    if (has_variables(formal)) return convert_generic(argument, parameter.type);
    if (is_acceptable(actual, formal)) return Conversion::kNone;
    if (const Type* list = concrete_list(formal)) {
      const auto fits = [list](const TypePtr& t) { return is_acceptable(*t, *list->children[0]); };
      const bool items_fit = std::all_of(actual.children.begin(), actual.children.end(), fits);
      if (actual.kind == TypeKind::kTuple && items_fit) return Conversion::kTupleToList;
      if (actual.kind == TypeKind::kList && !parameter.is_written &&
          (items_fit || argument.is_empty_list)) {
        return Conversion::kNone;
      }
      if (parameter.list_size > 0 && fits(argument.type)) return Conversion::kRepeat;
    }
    if (actual.kind == TypeKind::kString && accepts_kind(formal, TypeKind::kDevice)) {
      return Conversion::kToDevice;
    }
    if (actual.kind != TypeKind::kTensor && actual.kind != TypeKind::kNumber) return std::nullopt;
    if (accepts_kind(formal, TypeKind::kNumber)) return Conversion::kToNumber;
    if (accepts_kind(formal, TypeKind::kFloat)) return Conversion::kToFloat;
    if (accepts_kind(formal, TypeKind::kInt)) return Conversion::kToInt;
    if (accepts_kind(formal, TypeKind::kComplex)) return Conversion::kToComplex;
    return std::nullopt;
  }

  std::optional<Conversion> convert_generic(const Argument& argument, const TypePtr& formal) {
    const Type& actual = *argument.type;
    if (formal->kind == TypeKind::kList && actual.kind == TypeKind::kTuple) {
      const TypePtr element = union_of(actual.children);
      if (element->kind == TypeKind::kUnion || !unify(formal->children[0], element)) {
        return std::nullopt;
      }
      return Conversion::kTupleToList;
    }
    if (!unify(formal, argument.type)) return std::nullopt;
    return Conversion::kNone;
  }

  bool unify(const TypePtr& formal, const TypePtr& actual) {
    if (!has_variables(*formal)) return is_acceptable(*actual, *formal);
    if (formal->kind == TypeKind::kVariable) {
      const TypePtr bound = find_variable(formal->name);
      if (!bound) variables_.emplace_back(formal->name, actual);
      return !bound || is_subtype(*actual, *bound);
    }
    if (formal->kind == TypeKind::kUnion) {  // t?
      std::vector<TypePtr> rest = {actual};
      if (actual->kind == TypeKind::kUnion) rest = actual->children;
      std::erase(rest, simple_type(TypeKind::kNone));
      return rest.empty() || unify(formal->children[0], union_of(rest));
    }
    return formal->kind == actual->kind &&
           std::equal(formal->children.begin(), formal->children.end(), actual->children.begin(),
                      actual->children.end(),
                      [this](const TypePtr& f, const TypePtr& a) { return unify(f, a); });
  }

  TypePtr find_variable(std::string_view name) const {
    for (const auto& [variable, type] : variables_) {
      if (variable == name) return type;
    }
    return nullptr;
  }

  TypePtr resolve(const TypePtr& type) const {
    if (!has_variables(*type)) return type;
    if (type->kind == TypeKind::kVariable) {
      const TypePtr bound = find_variable(type->name);
      return bound ? bound : simple_type(TypeKind::kAny);
    }
    const Ref<Type> resolved = make_ref<Type>(*type);
    for (TypePtr& child : resolved->children) child = resolve(child);
    return type->kind == TypeKind::kUnion ? union_of(resolved->children) : TypePtr(resolved);
  }

  const Schema& schema_;
  absl::Span<const Argument> arguments_;
  Match match_;
  int positional_ = 0;
  int next_ = 0;
  int keywords_used_ = 0;
  std::vector<std::pair<std::string_view, TypePtr>> variables_;
};

}  // namespace

const Type* concrete_list(const Type& type) {
  if (type.kind == TypeKind::kList) return has_variables(type) ? nullptr : &type;
  if (type.kind != TypeKind::kUnion) return nullptr;
  for (const TypePtr& alternative : type.children) {
    if (const Type* list = concrete_list(*alternative)) return list;
  }
  return nullptr;
}

std::optional<Match> match_overload(absl::Span<const Schema* const> overloads,
                                    absl::Span<const Argument> arguments) {
  std::optional<Match> best;
  int64_t fewest = 0;
  for (const Schema* schema : overloads) {
    std::optional<Match> match = Matcher(*schema, arguments).run();
    if (!match) continue;
    const int64_t conversions =
        std::count_if(match->sources.begin(), match->sources.end(),
                      [](const Match::Source& s) { return s.conversion >= Conversion::kGather; });
    if (conversions == 0) return match;
    if (!best || conversions < fewest) {
      best = std::move(match);
      fewest = conversions;
    }
  }
  return best;
}

}  // namespace sconce::ir
