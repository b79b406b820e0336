#include "sconce/archive/exported/nesting.h"

#include <algorithm>
#include <set>

#include "sconce/archive/bytes.h"
#include "sconce/archive/exported/fields.h"
#include "sconce/archive/exported/module_tree.h"
#include "sconce/ir/containers.h"
#include "sconce/ir/printer/source_text.h"

namespace sconce::archive::exported {
namespace {

using Kind = Nesting::Kind;

bool are_keys(absl::Span<const Value> keys) {
  return std::ranges::all_of(keys, &Value::is_string) || std::ranges::all_of(keys, &Value::is_int);
}

// Each kind of container keeps its keys in another way.
Value keys_in(const Value& node, const Limits& limits) {
  Value context = member(node, "context");
  if (context.is_string()) context = parse_json(context.as_string(), limits).value_or(Value());
  if (context.is_dict()) return member(context, "dict_context");
  return !context.items().empty() && context.items()[0].is_list() ? context.items()[0] : context;
}

Nesting nesting_of(const Value& node, const Value& named_tuples, const Limits& limits) {
  const std::string_view type = member(node, "type").as_string();
  Nesting nesting;
  if (type.empty()) return nesting;
  for (const Value& child : member(node, "children_spec").items())
    nesting.children.push_back(nesting_of(child, named_tuples, limits));
  const bool is_named_tuple = type == "collections.namedtuple";
  const Value keys = is_named_tuple
                         ? member(named_tuples, member(node, "context").as_string(), "field_names")
                         : keys_in(node, limits);
  const bool has_keys =
      keys.is_list() && keys.items().size() == nesting.children.size() && are_keys(keys.items());
  const bool is_list = type.ends_with("list") || type.ends_with("deque");
  nesting.kind = has_keys && !is_named_tuple ? Kind::kDict : is_list ? Kind::kList : Kind::kTuple;
  if (!has_keys) return nesting;
  nesting.keys.assign(keys.items().begin(), keys.items().end());
  nesting.positions = Value::dict({});
  for (size_t i = 0; i < nesting.keys.size(); ++i)
    nesting.positions.as_dict()->set(nesting.keys[i], i);
  return nesting;
}

std::string_view key_type(const Nesting& dict) {
  return !dict.keys.empty() && dict.keys[0].is_int() ? "int" : "str";
}

std::vector<std::string> distinct(const std::vector<std::string>& types) {
  const std::set<std::string> sorted(types.begin(), types.end());
  return {sorted.begin(), sorted.end()};
}

std::string tuple_type(const std::vector<std::string>& types) {
  return concat("Tuple[", types.empty() ? "()" : join(types, ", "), "]");
}

// A list of unlike things is taken as a tuple, which a caller may give as a list.
void work_out_type(Nesting& nesting, absl::Span<const Typed>& leaves, bool& runs_out) {
  if (nesting.kind == Kind::kLeaf) {
    runs_out |= leaves.empty();
    if (runs_out) return;
    nesting.value = leaves.front();
    leaves.remove_prefix(1);
    return;
  }
  std::vector<std::string> types;
  for (Nesting& child : nesting.children) {
    work_out_type(child, leaves, runs_out);
    types.push_back(child.value.type);
  }
  const std::vector<std::string> kinds = distinct(types);
  const std::string element = kinds.empty()       ? "Tensor"
                              : kinds.size() == 1 ? kinds[0]
                                                  : concat("Union[", join(kinds, ", "), "]");
  if (nesting.kind == Kind::kDict) {
    nesting.value.type = concat("Dict[", key_type(nesting), ", ", element, "]");
  } else {
    nesting.value.type = nesting.kind == Kind::kList && kinds.size() <= 1
                             ? concat("List[", element, "]")
                             : tuple_type(types);
  }
}

}  // namespace

absl::StatusOr<Nesting> Nesting::parse(std::string_view spec, const Value& named_tuples,
                                       const Limits& limits) {
  const absl::StatusOr<Value> json = parse_json(spec, limits);
  if (absl::IsResourceExhausted(json.status())) return json.status();
  if (!json.ok() || json->items().size() != 2 || json->items()[0].as_int() != 1)
    return damaged("it does not say how its inputs and outputs nest");
  return nesting_of(json->items()[1], named_tuples, limits);
}

absl::Status Nesting::fill(const std::vector<Typed>& leaves) {
  absl::Span<const Typed> rest = leaves;
  bool runs_out = false;
  work_out_type(*this, rest, runs_out);
  return runs_out || !rest.empty() ? damaged("its signature does not fit its graph")
                                   : absl::OkStatus();
}

const Nesting* Nesting::child(const Value& key) const {
  const Value* position = kind != Kind::kDict && key.is_int() ? &key : positions.find(key);
  return position != nullptr && static_cast<uint64_t>(position->as_int()) < children.size()
             ? &children[position->as_int()]
             : nullptr;
}

void Nesting::write_unpacking(const std::string& whole, const std::string& label,
                              CodeWriter& code) {
  name = printable(label);
  if (kind == Kind::kLeaf) return code.line(value.code, " = ", whole);
  if (!value.type.starts_with("Tuple")) {
    code.line(kCodePrefix, "expect(", ir::string_literal("the length of " + name), ", torch.len(",
              whole, "), ", children.size(), ")");
  }
  const auto is_unlike = [this](const Nesting& other) {
    return other.value.type != children[0].value.type;
  };
  const bool is_mixed = kind == Kind::kDict && std::ranges::any_of(children, is_unlike);
  for (size_t i = 0; i < children.size() && code.status().ok(); ++i) {
    const std::string key = kind == Kind::kDict ? ir::literal(keys[i]) : concat(i);
    std::string part = concat(whole, '[', key, ']');
    if (is_mixed) part = concat("unchecked_cast(", children[i].value.type, ", ", part, ")");
    if (children[i].kind != Kind::kLeaf) part = code.assign("part", part);
    children[i].write_unpacking(part, concat(name, '[', key, ']'), code);
  }
}

Typed Nesting::packed(std::string& declarations) const {
  if (kind == Kind::kLeaf) return value;
  std::vector<std::string> items, types;
  for (const Nesting& child : children) {
    const Typed item = child.packed(declarations);
    items.push_back(kind == Kind::kDict ? concat(ir::literal(keys[items.size()]), ": ", item.code)
                                        : item.code);
    types.push_back(item.type);
  }
  if (kind != Kind::kTuple) {
    const std::string element = types.empty()                 ? "Tensor"
                                : distinct(types).size() == 1 ? types[0]
                                                              : "Any";
    const bool is_list = kind == Kind::kList;
    const std::string type = is_list ? concat("List[", element, "]")
                                     : concat("Dict[", key_type(*this), ", ", element, "]");
    return {concat("annotate(", type, is_list ? ", [" : ", {", join(items, ", "),
                   is_list ? "])" : "})"),
            type};
  }
  const auto is_field = [](const Value& key) { return is_free_name(key.as_string()); };
  if (keys.empty() || !std::ranges::all_of(keys, is_field))
    return {concat('(', join(items, ", "), items.size() == 1 ? ",)" : ")"), tuple_type(types)};
  const std::string class_name = concat("Result", declarations.size());
  declarations += concat("class ", class_name, "(NamedTuple):\n");
  for (size_t i = 0; i < keys.size(); ++i)
    declarations += concat("  ", keys[i].as_string(), " : ", types[i], '\n');
  return {concat(kCodePrefix, class_name, '(', join(items, ", "), ')'),
          concat(kCodePrefix, class_name)};
}

}  // namespace sconce::archive::exported
