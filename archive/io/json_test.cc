#include "sconce/archive/io/json.h"

#include <cmath>
#include <string>

#include "gtest/gtest.h"

namespace sconce::archive {
namespace {

using namespace std::string_view_literals;

TEST(Json, NumbersKeepTheirKindAndValue) {
  const Value list =
      *parse_json("[0E7, -0E000007, 7, 7.0, 1e-400, -9223372036854775808, 0.1, NaN, -Infinity]");
  EXPECT_EQ(
      to_string(list),
      to_string(Value::list({0.0, -0.0, 7, 7.0, 0.0, INT64_MIN, 0.1, std::nan(""), -HUGE_VAL})));
  EXPECT_FALSE(parse_json("9223372036854775808").ok());
  EXPECT_FALSE(parse_json("1.8e308").ok());
}

TEST(Json, ReadsEveryEncodingOfUnicode) {
  for (const std::string_view text : {"\"\xc3\xa9\""sv, "\xef\xbb\xbf\"\\u00e9\""sv,
                                      "\xff\xfe\"\0\xe9\0\"\0"sv, "\xfe\xff\0\"\0\xe9\0\""sv}) {
    EXPECT_EQ(parse_json(text).value_or(Value()).as_string(), "\xc3\xa9");
  }
}

TEST(Json, RefusesMistakes) {
  for (const std::string_view text :
       {""sv, "[1,]"sv, "[1] 2"sv, "[12]\0[3]"sv, R"({"a":1,"a":2})"sv, "\"\xe9\""sv, "NInf"sv}) {
    EXPECT_TRUE(absl::IsInvalidArgument(parse_json(text).status())) << text;
  }
}

TEST(Json, StopsAtItsLimits) {
  EXPECT_TRUE(absl::IsResourceExhausted(parse_json(std::string(100000, '[')).status()));
  EXPECT_TRUE(absl::IsResourceExhausted(parse_json("[1,2,3]", {.max_values = 3}).status()));
}

TEST(Json, AbsentMembersAreNone) {
  const Value object = *parse_json(R"({"a": {"b": 2}})");
  EXPECT_EQ(member(object, "a", "b").as_int(), 2);
  EXPECT_TRUE(member(object, "b", "a").is_none());
}

}  // namespace

}  // namespace sconce::archive
