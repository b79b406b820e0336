#include "sconce/tools/cli/escape.h"

#include "gtest/gtest.h"

namespace sconce::cli {
namespace {

TEST(EscapeTest, ATerminalGetsNoControlsAndOnlyUtf8) {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"caf\xc3\xa9 \xf0\x9f\x95\xaf\n\t", "caf\xc3\xa9 \xf0\x9f\x95\xaf\n\t"},
      {std::string_view("\x1b[2J\r\0\x7f", 7), R"(\u001b[2J\u000d\u0000\u007f)"},
      {"\xc2\x9b \x9b", R"(\u009b \x9b)"},
      {"\xe2\x80\xae\xe2\x80\xac \xef\xbf\xbf", R"(\u202e\u202c \uffff)"},
      {"\xc0\x9b \xed\xa0\x80 \xf4\x90\x80\x80 \xff \xe2\x82",
       R"(\xc0\x9b \xed\xa0\x80 \xf4\x90\x80\x80 \xff \xe2\x82)"}};
  for (const auto& [text, want] : cases) EXPECT_EQ(for_terminal(text), want);
  EXPECT_EQ(for_one_line("a\nb\t"), R"(a\nb\t)");
}

TEST(EscapeTest, XmlAndDotCannotBeLeft) {
  EXPECT_EQ(for_xml("]]></a b=\"&\"\x01\xff\n"),
            R"(]]&gt;&lt;/a b=&quot;&amp;&quot;\u0001\xff&#10;)");
  EXPECT_EQ(dot_string("\"]; a\\N &lt;\n\x01\\"), R"("\"]; a\\N &amp;lt;\n\\u0001\\")");
}

}  // namespace
}  // namespace sconce::cli
