#include <cmath>
#include <map>

#include "runsdk/json.h"
#include "support/harness.h"

namespace runsdk::test {
namespace {

enum class Currency : uint8_t { kEur, kUsd };
RUNSDK_ENUM(Currency, "EUR", "USD")

struct Line {
  std::string item;
  double price = 0;
  Currency currency = Currency::kEur;
  std::optional<int> count;
};
RUNSDK_STRUCT(Line, item, price, currency, count)

std::string Tag(const std::string& name, const std::string& payload) {
  return R"({"$runsdk":")" + name + R"(","value":)" + payload + "}";
}

std::string Ref(int entry) { return Tag("ref", std::to_string(entry)); }

TEST(Value, KeepsPlainJsonAsItIsButForWhiteSpace) {
  EXPECT_EQ(Json(" {\"b\" : [1, 2.5e3 ,\"a b\\\" \"],\r\n\t\"a\":null} ").text(),
            R"({"b":[1,2.5e3,"a b\" "],"a":null})");
}

TEST(Value, RefusesWhatIsNotJson) {
  for (const char* text : {"",
                           " ",
                           "{",
                           "[1,]",
                           "{'a':1}",
                           "01",
                           "1.",
                           "-",
                           "+1",
                           "NaN",
                           "tru",
                           "1 2",
                           "\"a",
                           "\"\\x\"",
                           "\"\\u12\"",
                           "\"\\u+123\"",
                           "\"\n\"",
                           "\"\xC0\x80\"",
                           "\"\xED\xA0\x80\"",
                           "\"\\",
                           "[1}"}) {
    EXPECT_TRUE(Throws([&] { Json(text); }, code::kInvalidValue, "at byte")) << text;
  }
}

TEST(Value, RefusesWhatTwoReadersCouldTakeDifferently) {
  for (const std::string& text :
       std::vector<std::string>{R"({"a":1,"b":2,"a":3})",
                                R"({"a":1,"\u0061":2})",
                                R"("\ud83d")",
                                "1e999",
                                R"({"a":1,"$runsdk":"undefined"})",
                                R"({"\u0024runsdk":"undefined"})",
                                R"({"$runsdk":"undefined","x":1})",
                                R"({"$runsdk":"d\u0061te","value":1})",
                                Tag("function", "1"),
                                Tag("number", R"("1")"),
                                Tag("bigint", R"("007")"),
                                Tag("bigint", R"("-0")"),
                                Tag("date", "1.5"),
                                Tag("date", "9e15"),
                                Tag("Uint8Array", R"("AQ")"),
                                Tag("Uint8Array", R"("AR==")"),
                                Tag("Int32Array", R"("AQ==")"),
                                Tag("string", R"(["plain"])"),
                                Tag("string", "[55357,56832]"),
                                Tag("object", R"([["a",1],["a",2]])"),
                                Tag("object", "[[1,1]]"),
                                Tag("map", "[[1]]"),
                                Tag("sparse", "[2,1,0,0,0]"),
                                Tag("sparse", "[2,2,0]"),
                                Tag("error", Tag("date", "1")),
                                Tag("regexp", R"(["a","x"])"),
                                Ref(0),
                                Tag("graph", "[]"),
                                Tag("graph", "[" + Ref(0) + "]"),
                                Tag("graph", "[[" + Ref(1) + "]]"),
                                Tag("graph", "[[" + Tag("graph", "[1]") + "]]")}) {
    EXPECT_TRUE(Throws([&] { Json(text); }, code::kInvalidValue)) << text;
  }
}

TEST(Value, HoldsToItsLimitsExactly) {
  const auto nested = [](size_t depth) {
    return std::string(depth, '[') + std::string(depth, ']');
  };
  EXPECT_NO_THROW(Value::Parse(nested(512), 512));
  EXPECT_TRUE(Throws([&] { Value::Parse(nested(513), 512); }, code::kSizeLimit, "512 levels"));
  EXPECT_TRUE(Throws([&] { Value::Parse(nested(1'000'000), 1'000'000); }, code::kSizeLimit));
  EXPECT_NO_THROW(Value::Parse("1234", 1, 4));
  EXPECT_TRUE(Throws([&] { Value::Parse("12345", 1, 4); }, code::kSizeLimit));
  EXPECT_TRUE(Throws([&] { Value::Parse(Tag("sparse", "[4000000000]")); }, code::kSizeLimit));
}

TEST(Value, CountsASharedPartAtEachUse) {
  std::string doubling;
  std::string chain;
  for (int i = 1; i <= 60; ++i) {
    doubling += "[" + Ref(i) + "," + Ref(i) + "],";
    chain += "[" + Ref(i) + "],";
  }
  EXPECT_TRUE(
      Throws([&] { Json(Tag("graph", "[" + doubling + "[]]")); }, code::kSizeLimit, "larger"));
  EXPECT_TRUE(Throws([&] { Value::Parse(Tag("graph", "[" + chain + "[]]"), 60); }, code::kSizeLimit,
                     "nested"));
  EXPECT_NO_THROW(Value::Parse(Tag("graph", "[" + chain + "[]]"), 61));

  // A cycle changes neither count.
  const std::string large = Tag("graph", "[" + doubling + "[" + Ref(0) + "]]");
  const std::string deep = Tag("graph", "[" + chain + "[" + Ref(0) + "]]");
  EXPECT_TRUE(Throws([&] { Value::Parse(large, 100, 1 << 20); }, code::kSizeLimit, "larger"));
  EXPECT_TRUE(Throws([&] { Value::Parse(deep, 60, 1 << 20); }, code::kSizeLimit, "nested"));
  EXPECT_NO_THROW(Value::Parse(deep, 61, std::ssize(deep)));
  // Stored values are read so.
  EXPECT_NO_THROW(Value::Parse(large));
}

TEST(Value, ShowsSharedPartsAsCopiesAndRefusesToWalkACycle) {
  const Value shared = Json(Tag("graph", "[[" + Ref(1) + "," + Ref(1) + R"(],{"n":1}])"));
  EXPECT_EQ(shared.kind(), Value::Kind::kArray);
  EXPECT_EQ(shared[1]["n"], 1);
  const Value cycle = Json(Tag("graph", R"([{"self":)" + Ref(0) + "}]"));
  EXPECT_TRUE(Throws([&] { cycle["self"]; }, code::kInvalidValue, "refers to itself"));
}

TEST(Value, FindsEachPartOfALongAndDeepText) {
  std::string text = R"({"s":"]}\"[)" + std::string(3000, 'x') + R"("})";
  for (int level = 0; level < 200; ++level)
    text = "[[" + std::to_string(level) + "]," + text + R"(,{"a":["["]}])";
  Value value = Json(text);
  for (int level = 199; level >= 0; --level, value = value[1]) {
    ASSERT_EQ(value[0], Value::Array({level}));
    ASSERT_EQ(value[2]["a"][0], "[");
  }
  EXPECT_EQ(value["s"].As<std::string>().size(), 3004U);
}

TEST(Value, WritesNumbersAsJavaScriptReadsThem) {
  EXPECT_EQ(Value(100000.0).text(), "100000");
  EXPECT_EQ(Value(0.1).text(), "0.1");
  EXPECT_EQ(Value(1e21).text(), "1e+21");
  EXPECT_EQ(Value(-0.0).text(), Tag("number", R"("-0")"));
  EXPECT_EQ(Value(std::nan("")).text(), Tag("number", R"("NaN")"));
  EXPECT_EQ(Value((int64_t{1} << 53) - 1).text(), "9007199254740991");
  EXPECT_EQ(Value(int64_t{1} << 53).text(), Tag("bigint", R"("9007199254740992")"));
  EXPECT_EQ(Value(INT64_MIN).As<int64_t>(), INT64_MIN);
  EXPECT_EQ(Value(UINT64_MAX).As<uint64_t>(), UINT64_MAX);
}

TEST(Value, NeverLosesDigitsSilently) {
  EXPECT_EQ(Json("2e3").As<int>(), 2000);
  EXPECT_TRUE(Throws([] { Json("1.5").As<int>(); }, code::kInvalidValue, "fraction"));
  EXPECT_TRUE(Throws([] { Json("300").As<uint8_t>(); }, code::kInvalidValue, "0 to 255"));
  EXPECT_TRUE(Throws([] { Json("-1").As<size_t>(); }, code::kInvalidValue));
  EXPECT_TRUE(
      Throws([] { Json("9007199254740993").As<int64_t>(); }, code::kInvalidValue, "BigInt"));
  EXPECT_TRUE(Throws([] { Value(std::nan("")).As<double>(); }, code::kInvalidValue, "finite"));
}

TEST(Value, DataThatLooksLikeATagStaysData) {
  const Value value = Value::Array({1, Value::Object({{"$runsdk", "date"}, {"value", 5}})});
  EXPECT_EQ(Json(std::string(value.text()))[1].kind(), Value::Kind::kObject);
  EXPECT_EQ(value[1]["$runsdk"], "date");
}

TEST(Value, ConvertsStructsAndNamesTheFieldThatIsWrong) {
  const std::string text = R"([{"item":"pen","price":1.5,"currency":"USD"}])";
  EXPECT_EQ(Value(Json(text).As<std::vector<Line>>()).text(), text);

  const auto read = [](const char* json) {
    return [json] { Json(json).As<std::map<std::string, std::vector<Line>>>(); };
  };
  EXPECT_TRUE(Throws(read(R"({"a b":[{"item":1}]})"), code::kInvalidValue,
                     R"(["a b"][0].item: expected a string, got a number)"));
  EXPECT_TRUE(Throws(read(R"({"a":[{"item":""}]})"), code::kInvalidValue,
                     "a[0].price: expected a number, got nothing"));
  EXPECT_TRUE(
      Throws(read(R"({"a":[{"itme":""}]})"), code::kInvalidValue, "a[0].itme: no such field"));
  EXPECT_TRUE(Throws(read(R"({"a":[{"item":"","price":1,"currency":"GBP"}]})"), code::kInvalidValue,
                     R"(one of "EUR", "USD")"));
  EXPECT_TRUE(Throws([] { Value(std::vector<Line>{{.item = "\xFF"}}); }, code::kInvalidValue,
                     "[0].item: the text is not UTF-8"));
}

TEST(Value, ConvertsNlohmannJson) {
  const auto json =
      nlohmann::json::parse(R"({"a":[1,-2,0.5,true,null,"é\n"],"big":18446744073709551615})");
  EXPECT_EQ(Value(json).As<nlohmann::json>(), json);
  EXPECT_TRUE(Throws([] { Value::Object({{"when", Time()}}).As<nlohmann::json>(); },
                     code::kInvalidValue, "when: expected JSON data, got a Date"));
}

TEST(Text, DecodesFilesAsEditorsSaveThem) {
  using namespace std::string_literals;
  EXPECT_EQ(DecodeText("\xEF\xBB\xBFné\r\n"), "né\r\n");
  EXPECT_EQ(DecodeText("\xFF\xFEn\0\xE9\0\x3D\xD8\x00\xDE"s), "né😀");
  EXPECT_EQ(DecodeText("\xFE\xFF\0n\0\xE9"s), "né");
  // Without its mark, UTF-16 cannot be told from binary data.
  EXPECT_EQ(DecodeText("a\0,\0b\0\n\0"s), std::nullopt);
  EXPECT_EQ(DecodeText("\0a\0,\0b\0\n"s), std::nullopt);
  EXPECT_EQ(DecodeText("\xFF\xFE"), "");
  EXPECT_EQ(DecodeText("\xFF\xFE\0\0text"s), std::nullopt);
  EXPECT_EQ(DecodeText("\0\0\xFE\xFFtext"s), std::nullopt);
  EXPECT_EQ(DecodeText(""), "");
  for (const std::string& bytes :
       {"n\xE9"s, "\x89PNG\r\n"s, "a\0b"s, "\xFF\xFEn"s, "\xFF\xFE\x3D\xD8"s, "\1\0\2\0\3\0\4\0"s,
        "\xFF\xFE\0\0a\0\0\0"s}) {
    EXPECT_EQ(DecodeText(bytes), std::nullopt);
  }
}

TEST(Text, MakesWhatCouldSteerATerminalVisible) {
  EXPECT_EQ(VisibleText("é\t\n\x1B[2J\r\xC2\x9B\xE2\x80\xAE\xF3\xA0\x81\x81\xFF"),
            "é\t\n\\u001b[2J\\u000d\\u009b\\u202e\\udb40\\udc41\\xff");
}

TEST(Text, FormatsTimes) {
  EXPECT_EQ(FormatTime(TestClock().now()), "2027-01-01T09:00:00Z");
  EXPECT_EQ(FormatTime(Time(std::chrono::milliseconds(-993))), "1969-12-31T23:59:59.007Z");
}

}  // namespace
}  // namespace runsdk::test
