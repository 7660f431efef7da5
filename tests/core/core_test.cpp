#include "femto/core/four_vector.hpp"
#include "femto/core/random.hpp"
#include "femto/core/text.hpp"
#include "support/support.hpp"

namespace femto {
namespace {

TEST(Text, NumbersAsPeopleWriteThem) {
  EXPECT_EQ(parse_number(" +1.5D-3 "), 1.5e-3);
  EXPECT_EQ(parse_number("2."), 2);
  EXPECT_EQ(parse_number("-.5E+1"), -5);
  for (const char* bad : {"", "1,5", "nan", "inf", "1e999", "+-1", "1 2", "0x10"})
    EXPECT_FALSE(parse_number(bad)) << bad;
  EXPECT_EQ(parse_integer("1e6"), 1000000);
  EXPECT_EQ(parse_integer("10k"), 10000);
  EXPECT_EQ(parse_integer("9223372036854775807"), INT64_MAX);
  EXPECT_FALSE(parse_integer("1.5"));
  EXPECT_EQ(parse_boolean(".TRUE."), true);
  EXPECT_FALSE(parse_boolean("maybe"));
}

TEST(Text, SuggestsOnlyNearNames) {
  EXPECT_EQ(suggest("PJT", {"etaj", "ptj"}), "; did you mean 'ptj'?");
  EXPECT_EQ(suggest("luminosity", {"etaj", "ptj"}), "");
  EXPECT_EQ(suggest("", {"luminosity"}), "");
}

TEST(Random, MatchesThePublishedPhiloxVector) {
  // Counter 0 and key 0 give 6627e8d5 e169c58d bc57ac4c 9b00dbd8 (Random123's known-answer tests).
  const UniformPair pair = RandomStream{}.uniform_pair(0, 0);
  EXPECT_EQ(pair.first, 0x6627e8d5e169cp-52 + 0x1p-53);
  EXPECT_EQ(pair.second, 0xbc57ac4c9b00dp-52 + 0x1p-53);
  // The digits of pi as counter and key give d16cfe09 94fdcceb 5001e420 24126ea1.
  const UniformPair other =
      RandomStream{0x299f31d0a4093822, 0x03707344}.uniform_pair(0x85a308d3243f6a88, 0x13198a2e);
  EXPECT_EQ(other.first, 0xd16cfe0994fdcp-52 + 0x1p-53);
  EXPECT_EQ(other.second, 0x5001e42024126p-52 + 0x1p-53);
}

TEST(FourVector, BoostsKeepMassesAndUndoEachOther) {
  const Momentum frame{13, 3, 4, 0};
  const Momentum p{10, 1, -2, 5};
  const Momentum moved = boost_from_rest(p, frame, 12.0);
  EXPECT_NEAR(moved.mass2(), 70, 1e-12);
  EXPECT_NEAR(dot(moved, frame), 10 * 12, 1e-12);
  EXPECT_NEAR((boost_to_rest(moved, frame, 12.0) - p).p2(), 0, 1e-24);
}

}  // namespace
}  // namespace femto
