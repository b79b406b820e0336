// The methods of lists and dicts.
#include "sconce/ir/containers.h"

#include <algorithm>

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/support/headroom.h"
#include "sconce/devices/support/memory_budget.h"
#include "sconce/ir/cycles.h"
#include "sconce/runtime/ops/language/tables.h"

namespace sconce::ops {
namespace {

using ir::Dict;
using ir::List;
using Items = std::vector<Value>;

Value reference(List& list) { return Ref<List>(&list); }
Value list_like(const List& list, Items items) {
  return ir::make_list(list.element_type, std::move(items));
}

// Comparing.

absl::Status check_depth(int depth) {
  SCONCE_REQUIRE(depth < ir::kMaxValueDepth, "the values are nested too deeply to compare");
  return absl::OkStatus();
}

absl::StatusOr<bool> holds(Context& context, const Expr& test) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor answer, prim::evaluate(context, test));
  SCONCE_ASSIGN_OR_RETURN(const Scalar value, prim::item(context, answer));
  return value.to_bool();
}

bool are_plain_tensors(const Value& a, const Value& b) {
  return Unbox<Tensor>::accepts(a) && Unbox<Tensor>::accepts(b);
}

// Python's ==.
absl::StatusOr<bool> equal_at(Context& context, const Value& a, const Value& b, int depth) {
  if (a.is_number() && b.is_number()) return number_equal(a.as_scalar(), b.as_scalar());
  if (a.kind() != b.kind()) return false;
  if (are_plain_tensors(a, b)) return holds(context, prim::equal(a.as_tensor(), b.as_tensor()));
  if (!a.is_list() && !a.is_tuple() && !a.is_dict()) return a.is_same(b);

  SCONCE_RETURN_IF_ERROR(check_depth(depth));
  bool same = a.items().size() == b.items().size() && a.entries().size() == b.entries().size();
  for (size_t i = 0; same && i < a.items().size(); ++i) {
    SCONCE_ASSIGN_OR_RETURN(same, equal_at(context, a.items()[i], b.items()[i], depth + 1));
  }
  for (size_t i = 0; same && i < a.entries().size(); ++i) {
    const Value* other = b.find(a.entries()[i].first);
    if (other == nullptr) return false;
    SCONCE_ASSIGN_OR_RETURN(same, equal_at(context, a.entries()[i].second, *other, depth + 1));
  }
  return same;
}

template <bool kWanted>
absl::StatusOr<bool> equality_is(Context& context, const Value& a, const Value& b) {
  SCONCE_ASSIGN_OR_RETURN(const bool same, equal_at(context, a, b, 0));
  return same == kWanted;
}

// Python's <. The values are copies, since a __lt__ may change the list that they came from.
absl::StatusOr<bool> less(CallContext& context, Value a, Value b, int depth = 0) {
  if (a.is_number() && b.is_number()) return number_less(a.as_scalar(), b.as_scalar());
  if (a.is_string() && b.is_string()) return a.as_string() < b.as_string();
  if (are_plain_tensors(a, b)) return holds(context, Expr(a.as_tensor()) < b.as_tensor());
  if (a.is_object() && context.has_method(a, "__lt__")) {
    SCONCE_ASSIGN_OR_RETURN(const Value answer, context.call_method(a, "__lt__", {b}));
    return answer.as_bool();
  }
  SCONCE_REQUIRE(a.kind() == b.kind() && (a.is_list() || a.is_tuple()), a, " and ", b,
                 " have no order");
  SCONCE_RETURN_IF_ERROR(check_depth(depth));
  const auto both_have = [&](size_t i) { return i < a.items().size() && i < b.items().size(); };
  for (size_t i = 0; both_have(i); ++i) {
    const Value left = a.items()[i];
    const Value right = b.items()[i];
    SCONCE_ASSIGN_OR_RETURN(const bool before, less(context, left, right, depth + 1));
    if (before) return true;
    SCONCE_ASSIGN_OR_RETURN(const bool after, less(context, right, left, depth + 1));
    if (after) return false;
  }
  return a.items().size() < b.items().size();
}

// A merge sort, since the standard ones may leave the range when the order is inconsistent.
absl::StatusOr<Value> sorted(CallContext& context, List& list, bool reverse) {
  Items items = list.items;
  Items merged(items.size());
  absl::Status status;
  const auto precedes = [&](const Value& a, const Value& b) {
    if (!status.ok()) return false;
    const absl::StatusOr<bool> answer = reverse ? less(context, b, a) : less(context, a, b);
    status = answer.status();
    return answer.value_or(false);
  };
  const auto at = [&items](size_t i) { return items.begin() + std::min(i, items.size()); };
  for (size_t run = 1; run < items.size(); run *= 2) {
    for (size_t i = 0; i < items.size(); i += 2 * run) {
      std::merge(at(i), at(i + run), at(i + run), at(i + 2 * run), merged.begin() + i, precedes);
    }
    SCONCE_RETURN_IF_ERROR(status);
    items.swap(merged);
  }
  return list_like(list, std::move(items));
}

absl::StatusOr<Value> sorted_upwards(CallContext& context, List& list) {
  return sorted(context, list, false);
}

absl::Status sort(CallContext& context, List& list, bool reverse) {
  SCONCE_ASSIGN_OR_RETURN(const Value result, sorted(context, list, reverse));
  list.items = std::move(result.as_list()->items);
  return absl::OkStatus();
}

// The first wins a tie.
template <bool kLargest>
absl::StatusOr<Value> extreme_of_two(CallContext& context, const Value& a, const Value& b) {
  SCONCE_ASSIGN_OR_RETURN(const bool second, kLargest ? less(context, a, b) : less(context, b, a));
  return second ? b : a;
}

template <bool kLargest>
absl::StatusOr<Value> extreme(CallContext& context, List& list) {
  SCONCE_REQUIRE(!list.items.empty(), "ValueError: the list is empty");
  Value best = list.items[0];
  for (const Value& item : Items(list.items)) {
    SCONCE_ASSIGN_OR_RETURN(best, extreme_of_two<kLargest>(context, best, item));
  }
  return best;
}

// Reading lists.

int64_t length(const Value& container) {
  return static_cast<int64_t>(container.is_dict() ? container.as_dict()->size()
                                                  : container.items().size());
}

absl::StatusOr<Value> item_at(List& list, int64_t index) {
  SCONCE_ASSIGN_OR_RETURN(index, wrap_index(index, list.items.size(), "list"));
  return list.items[index];
}

absl::StatusOr<Value> slice(List& list, OptionalInt start, OptionalInt end, int64_t step) {
  SCONCE_ASSIGN_OR_RETURN(const SliceRange range, slice_range(list.items.size(), start, end, step));
  Items items(range.count);
  for (int64_t i = 0; i < range.count; ++i) items[i] = list.items[range.first + i * step];
  return list_like(list, std::move(items));
}

Value copy_list(List& list) { return list_like(list, list.items); }

// The first position from `start` that holds `wanted`, or the list's length.
absl::StatusOr<size_t> find(Context& context, List& list, const Value& wanted, size_t start = 0) {
  for (; start < list.items.size(); ++start) {
    SCONCE_ASSIGN_OR_RETURN(const bool found, equal_at(context, list.items[start], wanted, 0));
    if (found) break;
  }
  return start;
}

absl::StatusOr<bool> contains(Context& context, List& list, const Value& wanted) {
  SCONCE_ASSIGN_OR_RETURN(const size_t at, find(context, list, wanted));
  return at < list.items.size();
}

absl::StatusOr<int64_t> index_of(Context& context, List& list, const Value& wanted) {
  SCONCE_ASSIGN_OR_RETURN(const size_t at, find(context, list, wanted));
  SCONCE_REQUIRE(at < list.items.size(), "ValueError: '", wanted, "' is not in list");
  return at;
}

absl::StatusOr<int64_t> count(Context& context, List& list, const Value& wanted) {
  for (size_t found = 0, at = 0;; ++found, ++at) {
    SCONCE_ASSIGN_OR_RETURN(at, find(context, list, wanted, at));
    if (at == list.items.size()) return found;
  }
}

bool is_true(const Value& item) { return !item.as_string().empty() || item.as_scalar().to_bool(); }
bool any(List& list) { return std::any_of(list.items.begin(), list.items.end(), is_true); }
bool all(List& list) { return std::all_of(list.items.begin(), list.items.end(), is_true); }

template <DType kDType>
Scalar sum(List& list) {
  Scalar total = kDType == DType::kInt64     ? Scalar(0)
                 : kDType == DType::kFloat64 ? Scalar(0.0)
                                             : Scalar::complex(0, 0);
  for (const Value& item : list.items) total = add_numbers(total, item.as_scalar());
  return total;
}

// Changing lists.

absl::StatusOr<Value> set_item(List& list, int64_t index, const Value& item) {
  SCONCE_ASSIGN_OR_RETURN(index, wrap_index(index, list.items.size(), "list"));
  SCONCE_RETURN_IF_ERROR(ir::check_no_cycle(list, {&item, 1}));
  list.items[index] = item;
  return reference(list);
}

absl::Status insert(List& list, int64_t index, const Value& item) {
  const int64_t size = std::ssize(list.items);
  SCONCE_RETURN_IF_ERROR(check_length(size + 1, kMaxListLength, list.items.capacity()));
  SCONCE_RETURN_IF_ERROR(ir::check_no_cycle(list, {&item, 1}));
  list.items.insert(
      list.items.begin() + std::clamp<int64_t>(index < 0 ? index + size : index, 0, size), item);
  return absl::OkStatus();
}

absl::StatusOr<Value> append(List& list, const Value& item) {
  SCONCE_RETURN_IF_ERROR(insert(list, INT64_MAX, item));
  return reference(list);
}

// `more` may be `list`.
absl::Status extend(List& list, List& more) {
  const size_t count = more.items.size();
  SCONCE_RETURN_IF_ERROR(
      check_length(list.items.size() + count, kMaxListLength, list.items.capacity()));
  SCONCE_RETURN_IF_ERROR(ir::check_no_cycle(list, more.items));
  for (size_t i = 0; i < count; ++i) list.items.push_back(more.items[i]);
  return absl::OkStatus();
}

absl::StatusOr<Value> add_in_place(List& list, List& more) {
  SCONCE_RETURN_IF_ERROR(extend(list, more));
  return reference(list);
}

absl::StatusOr<Value> add(List& a, List& b) { return add_in_place(*copy_list(a).as_list(), b); }

absl::StatusOr<Value> repeat_in_place(List& list, int64_t times) {
  const size_t size = list.items.size();
  times = std::max<int64_t>(times, 0);
  SCONCE_RETURN_IF_ERROR(check_length(static_cast<double>(size) * times, kMaxListLength));
  list.items.resize(size * times);
  for (size_t i = size; i < list.items.size(); ++i) list.items[i] = list.items[i - size];
  return reference(list);
}

absl::StatusOr<Value> repeat(List& list, int64_t times) {
  return repeat_in_place(*copy_list(list).as_list(), times);
}
absl::StatusOr<Value> repeat_reversed(int64_t times, List& list) { return repeat(list, times); }

absl::StatusOr<Value> pop(List& list, int64_t index) {
  SCONCE_REQUIRE(!list.items.empty(), "IndexError: pop from empty list");
  SCONCE_ASSIGN_OR_RETURN(index, wrap_index(index, list.items.size(), "list"));
  Value item = std::move(list.items[index]);
  list.items.erase(list.items.begin() + index);
  return item;
}

absl::Status delete_item(List& list, int64_t index) { return pop(list, index).status(); }

absl::Status remove(Context& context, List& list, const Value& item) {
  SCONCE_ASSIGN_OR_RETURN(const int64_t index, index_of(context, list, item));
  return delete_item(list, index);
}

void clear_list(List& list) { list.items.clear(); }
void reverse(List& list) { std::reverse(list.items.begin(), list.items.end()); }

absl::StatusOr<Value> range_list(int64_t count) {
  SCONCE_RETURN_IF_ERROR(check_length(count, kMaxListLength));
  Items items;
  for (int64_t i = 0; i < count; ++i) items.emplace_back(i);
  return ir::make_list(ir::TypeKind::kInt, std::move(items));
}

// Dicts.

Ref<Dict> new_dict(ir::TypePtr key_type, ir::TypePtr value_type) {
  Ref<Dict> dict = make_ref<Dict>();
  dict->key_type = std::move(key_type);
  dict->value_type = std::move(value_type);
  return dict;
}

Value empty_dict() {
  return new_dict(ir::simple_type(ir::TypeKind::kString), ir::simple_type(ir::TypeKind::kTensor));
}

Value copy_dict(Dict& dict) { return make_ref<Dict>(dict); }

absl::StatusOr<Value> dict_of_pairs(List& pairs) {
  const bool is_typed = pairs.element_type && pairs.element_type->children.size() == 2;
  const Ref<Dict> dict =
      is_typed ? new_dict(pairs.element_type->children[0], pairs.element_type->children[1])
               : make_ref<Dict>();
  for (const Value& pair : pairs.items) {
    SCONCE_REQUIRE(pair.items().size() == 2, "dict() takes pairs, not ", pair);
    dict->set(pair.items()[0], pair.items()[1]);
  }
  return Value(dict);
}

bool has_key(Dict& dict, const Value& key) { return dict.find(key) != nullptr; }

Value get_or(Dict& dict, const Value& key, const Value& fallback) {
  const Value* found = dict.find(key);
  return found != nullptr ? *found : fallback;
}

Value get(Dict& dict, const Value& key) { return get_or(dict, key, Value()); }

absl::StatusOr<Value> value_at(Dict& dict, const Value& key) {
  const Value* found = dict.find(key);
  if (found == nullptr) return not_found("KeyError: ", key);
  return *found;
}

absl::Status set_entry(Dict& dict, const Value& key, const Value& value) {
  constexpr size_t kItemsPerEntry = 3;  // With its buckets.
  SCONCE_RETURN_IF_ERROR(check_length(kItemsPerEntry * (dict.size() + 1), kMaxListLength,
                                      kItemsPerEntry * dict.capacity()));
  SCONCE_RETURN_IF_ERROR(ir::check_no_cycle(dict, {key, value}));
  dict.set(key, value);
  return absl::OkStatus();
}

absl::StatusOr<Value> set_default(Dict& dict, const Value& key, const Value& fallback) {
  if (!has_key(dict, key)) SCONCE_RETURN_IF_ERROR(set_entry(dict, key, fallback));
  return get(dict, key);
}

absl::Status update(Dict& dict, Dict& more) {
  if (&dict == &more) return absl::OkStatus();
  for (const auto& [key, value] : more.entries()) {
    SCONCE_RETURN_IF_ERROR(set_entry(dict, key, value));
  }
  return absl::OkStatus();
}

Value pop_or(Dict& dict, const Value& key, const Value& fallback) {
  Value value = get_or(dict, key, fallback);
  dict.erase(key);
  return value;
}

absl::StatusOr<Value> pop_entry(Dict& dict, const Value& key) {
  absl::StatusOr<Value> value = value_at(dict, key);
  dict.erase(key);
  return value;
}

absl::Status delete_entry(Dict& dict, const Value& key) { return pop_entry(dict, key).status(); }

// TorchScript takes the first entry, where Python takes the last.
absl::StatusOr<Value> pop_first(Dict& dict) {
  if (dict.size() == 0) return not_found("KeyError: popitem(): the dictionary is empty");
  const std::pair<Value, Value> entry = dict.oldest();
  dict.erase(entry.first);
  return Value::tuple({entry.first, entry.second});
}

void clear_dict(Dict& dict) { dict.clear(); }

Value keys(Dict& dict) {
  Items found;
  for (const auto& [key, value] : dict.entries()) found.push_back(key);
  return ir::make_list(dict.key_type, std::move(found));
}

Value values(Dict& dict) {
  Items found;
  for (const auto& [key, value] : dict.entries()) found.push_back(value);
  return ir::make_list(dict.value_type, std::move(found));
}

Value entries(Dict& dict) {
  Items found;
  for (const auto& [key, value] : dict.entries()) found.push_back(Value::tuple({key, value}));
  const bool is_typed = dict.key_type && dict.value_type;
  return ir::make_list(is_typed ? ir::tuple_of({dict.key_type, dict.value_type}) : nullptr,
                       std::move(found));
}

#define SCONCE_EQUALITY(overload, type)                                                  \
  define_op<equality_is<true>>("aten::eq." overload "(" type " a, " type " b) -> bool"), \
      define_op<equality_is<false>>("aten::ne." overload "(" type " a, " type " b) -> bool")

constexpr OpDef kOps[] = {
    SCONCE_EQUALITY("list", "t[]"),
    SCONCE_EQUALITY("dict", "Dict(k, v)"),
    SCONCE_EQUALITY("device", "Device"),
    SCONCE_EQUALITY("enum", "Enum"),
    define_op<sort>("aten::sort.list(t[](a!) self, bool reverse=False) -> ()"),
    define_op<sorted_upwards>("aten::sorted(t[](a) input) -> t[]"),
    define_op<extreme<false>>("prim::min.list(t[] self) -> t"),
    define_op<extreme<true>>("prim::max.list(t[] self) -> t"),
    define_op<extreme_of_two<false>>("prim::min.lists(t[] l, t[] r) -> t[]"),
    define_op<extreme_of_two<true>>("prim::max.lists(t[] l, t[] r) -> t[]"),

    define_op<length>("aten::len.list(t[] a) -> int"),
    define_op<item_at>("aten::__getitem__.list(t[](a) list, int idx) -> t(*)"),
    define_op<item_at>("aten::select.list(t[](a) list, int idx) -> t(*)"),
    define_op<slice>(
        "aten::slice.list(t[](a) l, int? start=None, int? end=None, int step=1) -> t[]"),
    define_op<copy_list>("aten::copy.list(t[](a) self) -> t[]"),
    define_op<copy_list>("aten::list(t[](a) l) -> t[]"),
    define_op<copy_list>("aten::Size(int[] sizes) -> int[]"),
    define_op<contains>("aten::__contains__.list(t[] l, t item) -> bool"),
    define_op<index_of>("aten::index.list(t[] self, t el) -> int"),
    define_op<count>("aten::count.list(t[] self, t el) -> int"),
    define_op<any>("aten::any.list(Union(bool[], int[], float[], str[]) self) -> bool"),
    define_op<all>("aten::all.list(Union(bool[], int[], float[]) self) -> bool"),
    define_op<sum<DType::kInt64>>("aten::sum.ints(Union(bool[], int[]) self) -> int"),
    define_op<sum<DType::kFloat64>>("aten::sum.floats(float[] self) -> float"),
    define_op<sum<DType::kComplex128>>("aten::sum.complexes(complex[] self) -> complex"),

    define_op<set_item>("aten::_set_item.list(t[](a!) l, int idx, t(b -> *) el) -> t[](a!)"),
    define_op<insert>("aten::insert(t[](a!) self, int idx, t(b -> *) el) -> ()"),
    define_op<append>("aten::append(t[](a!) self, t(c -> *) el) -> t[](a!)"),
    define_op<extend>("aten::extend(t[](a!) self, t[](b) other) -> ()"),
    define_op<add>("aten::add.list(t[](a) a, t[](b) b) -> t[]"),
    define_op<add_in_place>("aten::add_.list(t[](a!) self, t[](b) b) -> t[](a!)"),
    define_op<repeat>("aten::mul.list(t[](a) l, int n) -> t[]"),
    define_op<repeat_reversed>("aten::mul.list_right(int n, t[](a) l) -> t[]"),
    define_op<repeat_in_place>("aten::mul_.list(t[](a!) l, int n) -> t[](a!)"),
    define_op<pop>("aten::pop.list(t[](a!) self, int idx=-1) -> t(*)"),
    define_op<delete_item>("aten::Delete.list(t[](a!) self, int idx) -> ()"),
    define_op<remove>("aten::remove(t[](a!) self, t el) -> ()"),
    define_op<clear_list>("aten::clear.list(t[](a!) self) -> ()"),
    define_op<reverse>("aten::reverse(t[](a!) self) -> ()"),
    define_op<range_list>("prim::rangelist(int n) -> int[]"),

    define_op<empty_dict>("aten::dict() -> Dict(str, Tensor)"),
    define_op<dict_of_pairs>("aten::dict.pairs((k, v)[](a) inputs) -> Dict(k, v)"),
    define_op<copy_dict>("aten::dict.dict(Dict(k, v)(a) self) -> Dict(k, v)"),
    define_op<copy_dict>("aten::copy.dict(Dict(k, v)(a) self) -> Dict(k, v)"),
    define_op<length>("aten::len.dict(Dict(k, v) self) -> int"),
    define_op<has_key>("aten::__contains__.dict(Dict(k, v) dict, k key) -> bool"),
    define_op<value_at>("aten::__getitem__.dict(Dict(k, v)(a) self, k key) -> v(*)"),
    define_op<get>("aten::get(Dict(k, v)(a) self, k key) -> v(*)?"),
    define_op<get_or>("aten::get.default(Dict(k, v)(a) self, k key, v(b) default_value) -> v(*)"),
    define_op<keys>("aten::keys(Dict(k, v)(a) self) -> k[](*)"),
    define_op<values>("aten::values.dict(Dict(k, v)(a) self) -> v[](*)"),
    define_op<entries>("aten::items(Dict(k, v)(a) self) -> ((k, v)[](*))"),
    define_op<set_entry>(
        "aten::_set_item.dict(Dict(k, v)(a!) l, k(b -> *) idx, v(c -> *) v) -> ()"),
    define_op<set_default>(
        "aten::setdefault(Dict(k, v)(a!) self, k(b -> *) key, v(c -> *) default_value) -> v(*)"),
    define_op<update>("aten::update(Dict(k, v)(a!) self, Dict(k, v)(b) to_add) -> ()"),
    define_op<pop_entry>("aten::pop.dict(Dict(k, v)(a!) self, k key) -> v(*)"),
    define_op<pop_or>("aten::pop.default(Dict(k, v)(a!) self, k key, v(b) default_value) -> v(*)"),
    define_op<pop_first>("aten::popitem(Dict(k, v)(a!) self) -> ((k, v))"),
    define_op<delete_entry>("aten::Delete.dict(Dict(k, v)(a!) self, k key) -> ()"),
    define_op<clear_dict>("aten::clear.dict(Dict(k, v)(a!) self) -> ()"),
};

}  // namespace

absl::Status check_length(double length, int64_t limit, size_t capacity) {
  if (length > static_cast<double>(limit)) {
    return resource_exhausted("the result would be too long: the limit is ", limit);
  }
  MemoryBudget* budget = MemoryBudget::current();
  const auto bytes = static_cast<uint64_t>(std::max(length, 0.0)) * (kMaxStringLength / limit);
  if (budget != nullptr) SCONCE_RETURN_IF_ERROR(budget->check_room(bytes));
  if (length <= static_cast<double>(capacity)) return absl::OkStatus();
  return expect_allocation(capacity == 0 ? bytes : 2 * bytes);
}

absl::StatusOr<int64_t> wrap_index(int64_t index, size_t length, const char* kind) {
  const auto size = static_cast<int64_t>(length);
  if (index >= -size && index < size) return index < 0 ? index + size : index;
  return out_of_range("IndexError: ", kind, " index out of range: it is ", index,
                      " and the length is ", size);
}

absl::StatusOr<SliceRange> slice_range(size_t length, OptionalInt start, OptionalInt end,
                                       int64_t step) {
  SCONCE_REQUIRE(step != 0, "the step of a slice must not be zero");
  const auto size = static_cast<int64_t>(length);
  const int64_t low = step > 0 ? 0 : -1;
  const auto bound = [&](OptionalInt given, bool is_low) {
    // Before bounds were optional, the largest int stood for one that was left out.
    if (!given || *given == INT64_MAX) return is_low ? low : low + size;
    return std::clamp(*given < 0 ? *given + size : *given, low, low + size);
  };
  const int64_t first = bound(start, step > 0);
  return SliceRange{first, static_cast<int64_t>(range_length(first, bound(end, step < 0), step))};
}

OpDefs container_ops() { return kOps; }

}  // namespace sconce::ops
