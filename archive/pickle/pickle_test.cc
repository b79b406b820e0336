#include <bit>

#include "gtest/gtest.h"
#include "sconce/archive/pickle/pickler.h"
#include "sconce/archive/pickle/unpickler.h"
#include "sconce/devices/status.h"

namespace sconce::archive {
namespace {

using Kind = PickleNode::Kind;
using namespace std::string_literals;

absl::StatusOr<Pickle> parse(const std::string& bytes, const UnpickleOptions& options = {}) {
  return unpickle(*view_memory(bytes.data(), bytes.size()), 0, Limits(), options);
}

std::string a_call() {
  Pickler pickler;
  pickler.begin_call("torch.device");
  pickler.put_text("caf\xc3\xa9");
  const uint32_t text = pickler.remember();
  pickler.put_float(-0.5);
  pickler.recall(text);
  pickler.end_call();
  return pickler.finish();
}

TEST(Pickle, KeepsIntegersAtEachWidth) {
  for (const int64_t value : std::vector<int64_t>{0, -1, 255, 256, 65535, 65536, INT32_MAX,
                                                  INT32_MAX + 1LL, INT64_MIN, INT64_MAX}) {
    Pickler pickler;
    pickler.put_int(value);
    const Pickle pickle = parse(pickler.finish()).value();
    EXPECT_EQ(pickle.root->kind, Kind::kInt);
    EXPECT_EQ(pickle.root->integer, value);
  }
}

TEST(Pickle, DescribesACallAndWhatItShares) {
  const Pickle pickle = parse(a_call()).value();
  ASSERT_EQ(pickle.root->kind, Kind::kCall);
  EXPECT_EQ(pickle.root->callee->text, "torch.device");
  const std::vector<const PickleNode*>& arguments = pickle.root->argument->items;
  ASSERT_EQ(arguments.size(), 3);
  EXPECT_EQ(arguments[0]->text, "caf\xc3\xa9");
  EXPECT_EQ(std::bit_cast<double>(arguments[1]->integer), -0.5);
  EXPECT_EQ(arguments[2], arguments[0]);
  EXPECT_TRUE(arguments[0]->is_shared);
  EXPECT_EQ(pickle.end, a_call().size());
}

TEST(Pickle, ReadsAListThatHoldsItself) {
  const Pickle pickle = parse("\x80\x02]q\x00h\x00\x61."s).value();
  ASSERT_EQ(pickle.root->items.size(), 1);
  EXPECT_EQ(pickle.root->items[0], pickle.root);
}

TEST(Pickle, AsksAboutEachGlobal) {
  const auto refuse = [](std::string_view name) { return invalid_argument("no ", name); };
  EXPECT_NE(parse(a_call(), {.check_global = refuse}).status().message().find("no torch.device"),
            std::string::npos);
}

TEST(Pickle, RefusesBrokenStreams) {
  for (size_t size = 0; size < a_call().size(); ++size)
    EXPECT_FALSE(parse(a_call().substr(0, size)).ok()) << size;
  // An empty stack, an unknown memo, a missing mark and a text longer than the file.
  for (const std::string& bytes :
       {"\x80\x02."s, "\x80\x02h\x07."s, "\x80\x02K\x01t."s, "\x80\x02X\xff\xff\xff\x7f."s})
    EXPECT_FALSE(parse(bytes).ok());
}

}  // namespace

}  // namespace sconce::archive
