#include "sconce/archive/pickle/unpickler.h"

#include <algorithm>
#include <utility>

#include "sconce/archive/bytes.h"
#include "sconce/archive/pickle/pickle_opcodes.h"
#include "sconce/devices/status.h"
#include "sconce/devices/support/headroom.h"

namespace sconce::archive {
namespace {

using Kind = PickleNode::Kind;

// The first failure is kept and ends the run. Until the current opcode is done, reads then give
// zeros and pops give a spare node, so that no opcode needs checks of its own.
class Unpickler {
 public:
  Unpickler(const ByteSource& source, uint64_t offset, const Limits& limits,
            const UnpickleOptions& options)
      : source_(source), limits_(limits), options_(options), start_(offset), position_(offset) {}

  absl::StatusOr<Pickle> run() {
    while (status_.ok() && pickle_.root == nullptr) step(static_cast<Opcode>(read_number(1)));
    SCONCE_RETURN_IF_ERROR(status_);
    pickle_.end = position_;
    return std::move(pickle_);
  }

 private:
  void fail(std::string_view how) {
    status_.Update(data_loss("the pickle is damaged near byte ", position_, ": ", how));
  }

  // A legacy stream does not say where its pickles end, so the input is read ahead in blocks.
  std::string_view read(uint64_t bytes) {
    constexpr uint64_t kBlockBytes = uint64_t{1} << 14;
    if (bytes > unread_.size() && status_.ok()) {
      status_.Update(check_range(source_, position_, bytes));
      if (status_.ok() && position_ - start_ + bytes > limits_.max_metadata_bytes) {
        status_ = over_limit("bytes in a pickle", "max_metadata_bytes", limits_.max_metadata_bytes);
      }
      if (status_.ok() && bytes > kBlockBytes) status_ = growth_.add(2 * bytes);
      if (!status_.ok()) return {};
      block_.resize(std::min(std::max(bytes, kBlockBytes), source_.size() - position_));
      status_ = source_.read(position_, block_.data(), block_.size());
      unread_ = block_;
    }
    if (!status_.ok()) return {};
    const std::string_view taken = unread_.substr(0, bytes);
    unread_.remove_prefix(bytes);
    position_ += bytes;
    return taken;
  }

  uint64_t read_number(size_t width) { return load_number(read(width)); }

  std::string read_line() {
    std::string line;
    for (std::string_view letter = read(1); status_.ok() && letter != "\n"; letter = read(1)) {
      line += letter;
    }
    return line;
  }

  void push(PickleNode* node) {
    if (++pushes_ > limits_.max_values) {
      status_.Update(over_limit("values in a pickle", "max_values", limits_.max_values));
    }
    stack_.push_back(node);
    if (status_.ok()) status_ = growth_.add(sizeof(PickleNode));
  }

  PickleNode& push_new(Kind kind) {
    PickleNode& node = *pickle_.nodes.emplace_back(std::make_unique<PickleNode>());
    node.kind = kind;
    push(&node);
    return node;
  }

  // A mark is a null on the stack.
  PickleNode& top() {
    if (!stack_.empty() && stack_.back() != nullptr) return *stack_.back();
    fail("a value is missing");
    return spare_;
  }

  PickleNode& pop() {
    PickleNode& node = top();
    if (&node != &spare_) stack_.pop_back();
    return node;
  }

  std::vector<const PickleNode*> pop_items(size_t count) {
    std::vector<const PickleNode*> items(count);
    while (count > 0) items[--count] = &pop();
    return items;
  }

  std::vector<const PickleNode*> pop_to_mark() {
    const auto mark = std::find(stack_.rbegin(), stack_.rend(), nullptr);
    if (mark == stack_.rend()) {
      fail("a mark is missing");
      return {};
    }
    std::vector<const PickleNode*> items = pop_items(mark - stack_.rbegin());
    stack_.pop_back();
    return items;
  }

  void push_number(Kind kind, int64_t number) { push_new(kind).integer = number; }
  void push_text(Kind kind, size_t width) { push_new(kind).text = read(read_number(width)); }

  void push_byte() {
    const auto byte = static_cast<int64_t>(read_number(1));
    push_number(Kind::kInt, options_.has_signed_bytes && byte > INT8_MAX ? byte - 256 : byte);
  }

  void push_long(size_t width) {
    const std::string_view bytes = read(read_number(width));
    if (bytes.size() > sizeof(int64_t)) {
      push_new(Kind::kWideInt).text = bytes;
      return;
    }
    const size_t unused_bits = 8 * (sizeof(int64_t) - bytes.size()) % 64;
    push_number(Kind::kInt, static_cast<int64_t>(load_number(bytes) << unused_bits) >> unused_bits);
  }

  void add_items(Kind kind, const std::vector<const PickleNode*>& items) {
    PickleNode& target = top();
    const bool fits = target.kind == kind || (kind == Kind::kDict && target.kind == Kind::kCall);
    if (!fits) return fail("items are added to a value that cannot take them");
    if (kind == Kind::kDict && items.size() % 2 != 0) return fail("a key has no value");
    target.items.insert(target.items.end(), items.begin(), items.end());
  }

  void push_container(Kind kind, const std::vector<const PickleNode*>& items) {
    push_new(kind);
    add_items(kind, items);
  }

  void push_global(std::string_view module, std::string_view name) {
    // Two long strings from the memo could otherwise be joined over and over.
    constexpr size_t kLongestName = 1024;
    if (module.size() + name.size() > kLongestName) return fail("a global's name is too long");
    global_bytes_ += module.size() + name.size();
    if (global_bytes_ > limits_.max_metadata_bytes) return fail("it names too many globals");
    const std::string& text = push_new(Kind::kGlobal).text = concat(module, '.', name);
    if (status_.ok() && options_.check_global != nullptr) status_ = options_.check_global(text);
  }

  void push_global_from_input() {
    const std::string module = read_line();
    push_global(module, read_line());
  }

  void push_global_from_stack() {
    const std::vector<const PickleNode*> names = pop_items(2);
    push_global(names[0]->text, names[1]->text);
  }

  void push_call() {
    const std::vector<const PickleNode*> parts = pop_items(2);
    if (parts[0]->kind != Kind::kGlobal) return fail("it calls a value that is no global");
    PickleNode& call = push_new(Kind::kCall);
    call.callee = parts[0];
    call.argument = parts[1];
  }

  void set_state() {
    const PickleNode& state = pop();
    PickleNode& target = top();
    if (target.kind != Kind::kCall || target.state != nullptr) return fail("a state has no object");
    target.state = &state;
  }

  void push_persistent_id() {
    const PickleNode& id = pop();
    push_new(Kind::kPersistentId).argument = &id;
  }

  void remember(uint64_t index) {
    // Writers count up from 0 or 1, with at most one entry for a value and one for its wrapper.
    constexpr uint64_t kSlack = 256;
    if (index > 2 * pushes_ + kSlack) return fail("a memo index is out of range");
    if (index >= memo_.size()) memo_.resize(index + 1);
    memo_[index] = &top();
  }

  void recall(uint64_t index) {
    if (index >= memo_.size() || memo_[index] == nullptr) return fail("a memo entry is missing");
    memo_[index]->is_shared = true;
    push(memo_[index]);
  }

  void step(Opcode opcode);

  const ByteSource& source_;
  const Limits& limits_;
  const UnpickleOptions& options_;
  const uint64_t start_;
  uint64_t position_;
  std::string block_;
  std::string_view unread_;

  std::vector<PickleNode*> stack_;
  std::vector<PickleNode*> memo_;
  GrowthMeter growth_;
  uint64_t pushes_ = 0;
  uint64_t global_bytes_ = 0;
  PickleNode spare_;
  Pickle pickle_;
  absl::Status status_;
};

void Unpickler::step(Opcode opcode) {
  constexpr uint64_t kNewestProtocol = 5;
  using enum Opcode;
  // clang-format off
  switch (opcode) {
    case kProtocol: if (read_number(1) > kNewestProtocol) fail("its protocol is unknown"); return;
    case kFrame: read(8); return;
    case kStop: pickle_.root = &pop(); return;
    case kMark: return push(nullptr);

    case kNone: return push_number(Kind::kNone, 0);
    case kTrue: return push_number(Kind::kBool, 1);
    case kFalse: return push_number(Kind::kBool, 0);
    case kInt1: return push_byte();
    case kInt2: return push_number(Kind::kInt, static_cast<int64_t>(read_number(2)));
    case kInt4: return push_number(Kind::kInt, static_cast<int32_t>(read_number(4)));
    case kLong1: return push_long(1);
    case kLong4: return push_long(4);
    case kFloat:
      return push_number(Kind::kFloat, static_cast<int64_t>(__builtin_bswap64(read_number(8))));

    case kText1: case kOldString1: return push_text(Kind::kText, 1);
    case kText4: case kOldString4: return push_text(Kind::kText, 4);
    case kText8: return push_text(Kind::kText, 8);
    case kBytes1: return push_text(Kind::kBytes, 1);
    case kBytes4: return push_text(Kind::kBytes, 4);
    case kBytes8: case kByteArray8: return push_text(Kind::kBytes, 8);

    case kEmptyTuple: return push_container(Kind::kTuple, {});
    case kTuple1: return push_container(Kind::kTuple, pop_items(1));
    case kTuple2: return push_container(Kind::kTuple, pop_items(2));
    case kTuple3: return push_container(Kind::kTuple, pop_items(3));
    case kTuple: return push_container(Kind::kTuple, pop_to_mark());
    case kEmptyList: return push_container(Kind::kList, {});
    case kList: return push_container(Kind::kList, pop_to_mark());
    case kAppend: return add_items(Kind::kList, pop_items(1));
    case kAppends: return add_items(Kind::kList, pop_to_mark());
    case kEmptyDict: return push_container(Kind::kDict, {});
    case kDict: return push_container(Kind::kDict, pop_to_mark());
    case kSetItem: return add_items(Kind::kDict, pop_items(2));
    case kSetItems: return add_items(Kind::kDict, pop_to_mark());
    case kEmptySet: return push_container(Kind::kSet, {});
    case kFrozenSet: return push_container(Kind::kSet, pop_to_mark());
    case kAddItems: return add_items(Kind::kSet, pop_to_mark());

    case kGlobal: return push_global_from_input();
    case kStackGlobal: return push_global_from_stack();
    case kReduce: case kNewObject: return push_call();
    case kBuild: return set_state();
    case kPersistentId: return push_persistent_id();

    case kPut1: return remember(read_number(1));
    case kPut4: return remember(read_number(4));
    case kMemoize: return remember(memo_.size());
    case kGet1: return recall(read_number(1));
    case kGet4: return recall(read_number(4));
  }
  // clang-format on
  fail(concat("opcode ", static_cast<int>(opcode), " is not one that PyTorch's files use"));
}

}  // namespace

absl::StatusOr<Pickle> unpickle(const ByteSource& source, uint64_t offset, const Limits& limits,
                                const UnpickleOptions& options) {
  return Unpickler(source, offset, limits, options).run();
}

}  // namespace sconce::archive
