#include "femto/entropy/coder.hpp"

#include <cmath>
#include <map>
#include <random>

#include "support/support.hpp"

namespace femto::entropy {
namespace {

using Numbers = std::vector<std::uint32_t>;

template <class T>
std::string encoded(const Device& device, const std::vector<T>& values, const Numbers& contexts = {},
                    std::size_t count = 1, const Config& config = {}) {
  compute::Queue queue = device.queue();
  BitWriter out;
  encode(queue, out, Span<const T>(queue.upload(values)), {queue.upload(contexts), count}, config);
  return out.take();
}

template <class T>
std::vector<T> decoded(const Device& device, const std::string& bytes, std::size_t size,
                       const Numbers& contexts = {}, std::size_t count = 1, const Model* model = nullptr) {
  compute::Queue queue = device.queue();
  const auto values = queue.allocate<T>(size);
  BitReader in(bytes);
  decode(queue, in, values.view(), {queue.upload(contexts), count}, model);
  EXPECT_EQ(in.bytes_left(), 0);
  return queue.download(values);
}

class Rans : public test::DeviceTest {
 protected:
  // The CPU must write the same bytes, so every pair of back ends agrees.
  template <class T>
  void random_round_trips(std::mt19937& random) {
    for (const std::size_t size : {0, 1, 2, 63, 64, 65, 127, 1000, 4099}) {
      const std::size_t count = 1 + random() % 5;
      const auto kind = random() % 5, centre = random();
      std::vector<T> values(size);
      Numbers contexts(size);
      for (std::size_t i = 0; i < size; ++i) {
        contexts[i] = random() % count;
        const auto spread = static_cast<int>(std::normal_distribution(0.0, 1.0 + 9 * contexts[i])(random));
        const std::array<std::uint64_t, 5> choices = {centre, random(), static_cast<std::uint64_t>(spread),
                                                      centre * (random() % 4), random() >> random() % 32};
        values[i] = static_cast<T>(choices[kind]);
      }
      const Config config{.table_bits = 8 + static_cast<int>(random() % 5),
                          .block_bits = 6 + static_cast<int>(random() % 7)};
      const std::string bytes = encoded(device, values, contexts, count, config);
      ASSERT_EQ(bytes, encoded(cpu, values, contexts, count, config)) << size << " of kind " << kind;
      ASSERT_EQ(decoded<T>(device, bytes, size, contexts, count), values) << size << " of kind " << kind;
    }
  }

  Device cpu{"cpu"};
};
FEMTO_ON_EVERY_DEVICE(Rans);

TEST_P(Rans, AnyColumnComesBack) {
  std::mt19937 random(1);
  for (int round = 0; round < 3; ++round) {
    random_round_trips<std::uint8_t>(random);
    random_round_trips<std::uint16_t>(random);
    random_round_trips<std::uint32_t>(random);
  }
}

TEST_P(Rans, BytesComeBackHoweverManyValuesOccur) {
  std::mt19937 random(4);
  for (const unsigned distinct : {1, 2, 33, 64, 65, 256}) {
    std::vector<std::uint8_t> values(1500);
    for (std::size_t i = 0; i < values.size(); ++i)
      values[i] =
          static_cast<std::uint8_t>(255 - 7 * (i < distinct ? i : random() % (1 + random() % distinct)));
    for (const int table_bits : {8, 12}) {
      const std::string bytes = encoded(device, values, {}, 1, {.table_bits = table_bits, .block_bits = 10});
      EXPECT_EQ(decoded<std::uint8_t>(device, bytes, values.size()), values) << distinct;
    }
  }
}

TEST_P(Rans, LogarithmicAlphabetsAndTheirLookalikesComeBack) {
  std::mt19937 random(5);
  for (const auto& [precision, bits] : {std::pair{0, 32}, {2, 32}, {3, 29}, {5, 10}, {7, 8}, {7, 3}}) {
    Numbers values(300);
    for (std::uint32_t& value : values) value = random() >> (32 - bits) >> random() % bits;
    Alphabet alphabet = Alphabet::logarithmic(precision, bits);
    EXPECT_EQ(alphabet.logarithmic_precision(), std::min(precision, bits - 1));
    EXPECT_EQ(decoded<std::uint32_t>(device, encoded(device, values, {}, 1, {.alphabet = alphabet}), 300),
              values);
    alphabet.tokens.erase(alphabet.tokens.begin() + 1);
    std::ranges::replace(values, 1, 0);
    EXPECT_EQ(decoded<std::uint32_t>(device, encoded(device, values, {}, 1, {.alphabet = alphabet}), 300),
              values);
  }
}

TEST_P(Rans, NarrowContextsGiveTheSameBytesAsWideOnes) {
  std::mt19937 random(6);
  Numbers values(4000), wide(values.size());
  for (std::size_t i = 0; i < values.size(); ++i)
    wide[i] = random() % 200, values[i] = wide[i] + random() % 3;
  compute::Queue queue = device.queue();
  const auto narrow = queue.upload(std::vector<std::uint8_t>(wide.begin(), wide.end()));
  const auto column = queue.upload(values);
  const Contexts contexts{.count = 200, .of_values_narrow = narrow};
  BitWriter out;
  encode(queue, out, column.view(), contexts, {.block_bits = 10});
  EXPECT_EQ(out.bytes(), encoded(device, values, wide, 200, {.block_bits = 10}));
  queue.zero(column.view());
  BitReader in(out.bytes());
  decode(queue, in, column.view(), contexts);
  EXPECT_EQ(queue.download(column), values);
}

TEST_P(Rans, AnAlphabetMayBeWiderThanTheValues) {
  Numbers values = {0, 255, 17, 200};
  const Config config{.alphabet = Alphabet::logarithmic(2, 32)};
  EXPECT_THAT(decoded<std::uint8_t>(device, encoded(device, values, {}, 1, config), 4),
              testing::ElementsAreArray(values));
  values[2] = 256;
  EXPECT_THROW(decoded<std::uint8_t>(device, encoded(device, values, {}, 1, config), 4), Damaged);
}

// The sanitizers watch the ends of the bytes, which a CPU reads in place.
TEST_P(Rans, StatesThatTakeTooManyWordsStayWithinTheBytes) {
  for (const std::size_t size : {1, 7, 8, 15, 16, 17, 64, 65, 79, 80, 5000}) {
    const std::string intact = encoded(device, std::vector<std::uint8_t>(size, 9));
    std::vector<char> bytes(intact.begin(), intact.end());
    std::fill_n(bytes.rbegin(), 4 * std::min<std::size_t>(size, 64), 0);
    compute::Queue queue = device.queue();
    BitReader in({bytes.data(), bytes.size()});
    EXPECT_THROW(decode(queue, in, queue.allocate<std::uint8_t>(size).view()), Damaged) << size;
  }
}

TEST_P(Rans, ATrainedModelCodesWhatItHasNeverSeen) {
  compute::Queue queue = device.queue();
  Numbers values(3000, 7);
  BitWriter stored;
  train(queue, Span<const std::uint32_t>(queue.upload(values))).write(stored);
  BitReader in(stored.bytes());
  const Model model = Model::read(in);
  values[5] = UINT32_MAX, values[2999] = 8;
  const std::string bytes = encoded(device, values, {}, 1, {.trained = &model});
  EXPECT_LT(bytes.size(), 300);
  EXPECT_EQ(decoded<std::uint32_t>(device, bytes, 3000, {}, 1, &model), values);
  EXPECT_THROW(decoded<std::uint32_t>(device, bytes, 3000), Damaged);
}

TEST_P(Rans, ValuesDecodeIntoANarrowerTypeOnlyIfTheyFit) {
  const Config wide{.alphabet = Alphabet::logarithmic(2, 32)};
  const auto check = [&]<class T>(T largest) {
    const std::vector<T> fitting{3, largest, 0};
    EXPECT_EQ(decoded<T>(device, encoded(device, Numbers{3, largest, 0}, {}, 1, wide), 3), fitting);
    EXPECT_THROW(decoded<T>(device, encoded(device, Numbers{3, largest + 1U, 0}, {}, 1, wide), 3), Damaged);
  };
  check(std::uint8_t{0xFF});
  check(std::uint16_t{0xFFFF});
}

TEST_P(Rans, RefusesWhatItCannotCode) {
  EXPECT_THROW(encoded(device, Numbers{1, 256}, {}, 1, {.alphabet = Alphabet::logarithmic(3, 8)}),
               InputError);
  EXPECT_THROW(encoded(device, Numbers(100), Numbers(100, 2), 2), InputError);
  Numbers values(500);
  std::ranges::generate(values, std::mt19937(2));
  const std::string bytes = encoded(device, values);
  EXPECT_THROW(decoded<std::uint16_t>(device, bytes, 500), Damaged);
  EXPECT_THROW(decoded<std::uint32_t>(device, bytes, 5000), Damaged);
  EXPECT_THROW(decoded<std::uint32_t>(device, bytes.substr(0, bytes.size() - 1), 500), Damaged);
}

TEST(RansSize, IsNearTheEntropyGivenTheContextSlow) {
  constexpr std::size_t size = 1 << 20;
  std::mt19937 random(3);
  std::vector<std::uint16_t> values(size);
  Numbers contexts(size);
  std::map<std::pair<int, int>, double> counts;
  for (std::size_t i = 0; i < size; ++i) {
    contexts[i] = i % 2;
    values[i] = static_cast<std::uint16_t>(
        std::lround(std::normal_distribution(0.0, i % 2 == 0 ? 4.0 : 90.0)(random)));
    ++counts[{i % 2, values[i]}];
  }
  double bits = 0;
  for (const auto& [cell, count] : counts) bits += count * std::log2(size / 2.0 / count);
  EXPECT_NEAR(8.0 * static_cast<double>(encoded(Device("cpu"), values, contexts, 2).size()) / bits, 1.001,
              0.002);
}

}  // namespace
}  // namespace femto::entropy
