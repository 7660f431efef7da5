#include <fstream>
#include <random>
#include <sstream>

#include "femto/core/error.hpp"
#include "femto/io/output_file.hpp"
#include "femto/io/text_file.hpp"
#include "support/support.hpp"

namespace femto::io {
namespace {

using namespace std::string_literals;
using test::input_error;
using testing::HasSubstr;

constexpr std::size_t limit = 1 << 24;

TEST(Files, CompressedFramesComeBackAndDamageIsNamed) {
  const test::TemporaryFolder folder;
  std::mt19937 random(3);
  std::string text;
  while (text.size() < 1100000) text += std::to_string(random() % 100) + "\n";
  for (const std::string name : {"a.txt.gz", "a.txt.xz", "a.txt.zst"}) {
    const auto path = folder.path() / name;
    OutputFile file(path);
    file.write("head");
    file.write_frame(compress(file.codec(), text));
    file.write("tail");
    file.commit();
    EXPECT_EQ(read_bytes(path, limit), "head" + text + "tail");
    EXPECT_THAT(input_error([&] { read_bytes(path, 1 << 20); }), HasSubstr("over the limit of 1 MiB"));

    std::string frame = compress(file.codec(), text.substr(0, 9000));
    EXPECT_THAT(input_error([&] { read_bytes(folder.write(name, frame.substr(0, 900)), limit); }),
                HasSubstr("cut off"));
    frame[900] ^= 0x55;
    EXPECT_THAT(input_error([&] { read_bytes(folder.write(name, frame), limit); }), HasSubstr(name));
  }
}

TEST(Files, XzOutputIsOneStream) {
  const test::TemporaryFolder folder;
  std::mt19937 random(4);
  for (const int pieces : {0, 1, 2, 7, 300}) {
    const auto path = folder.path() / "a.txt.xz";
    OutputFile file(path);
    std::string text;
    for (int i = 0; i < pieces; ++i) {
      std::string piece(random() % 4 == 0 ? 0 : random() % 500, ' ');
      for (char& c : piece) c = static_cast<char>('0' + random() % 10);
      random() % 2 == 0 ? file.write(piece) : file.write_frame(compress(Codec::xz, piece));
      text += piece;
    }
    file.sync();
    file.commit();

    // One call of a decoder stops at the end of a stream, whose index liblzma checks against its blocks.
    std::ostringstream stored;
    stored << std::ifstream(path, std::ios::binary).rdbuf();
    std::string_view rest = stored.view();
    std::string decoded(text.size() + 1, '\0');
    const auto decoder = Decoder::make(Codec::xz);
    decoded.resize(decoder->decode(rest, decoded));
    EXPECT_EQ(decoded, text) << pieces;
    EXPECT_TRUE(decoder->between_frames() && rest.empty() && !stored.view().empty()) << pieces;
  }
}

TEST(Files, ADashIsStandardOutput) {
  for (const char* name : {"-", "/dev/stdout", "/dev/fd/1"}) {
    testing::internal::CaptureStdout();
    OutputFile file(name);
    file.write("data");
    file.commit();
    EXPECT_EQ(testing::internal::GetCapturedStdout(), "data") << name;
  }
  EXPECT_FALSE(std::filesystem::exists("-"));
  EXPECT_FALSE(is_standard_output("./-"));
}

TEST(Files, OutputWithoutCommitLeavesTheOldFileAlone) {
  const test::TemporaryFolder folder;
  const auto path = folder.write("out.txt", "old");
  OutputFile(path).write(std::string(3 << 20, 'x'));
  EXPECT_EQ(read_bytes(path, limit), "old");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 1);
}

TEST(Files, FailuresNameTheFileAndTheCause) {
  EXPECT_THAT(input_error([] { OutputFile("/no/such/folder/a.csv"); }), HasSubstr("a.csv: No such file"));
  EXPECT_THAT(input_error([] { TextFile::read("/"); }), HasSubstr("Is a directory"));
  OutputFile full("/dev/full");
  full.write("x");
  EXPECT_THAT([&] { full.commit(); }, testing::ThrowsMessage<Error>(HasSubstr("No space left")));
}

TEST(Files, TextReadsTheSameHoweverItWasSaved) {
  for (const std::string& saved : {"a -1\nb"s,
                                   "\xef\xbb\xbf"
                                   "a -1\r\nb"s,
                                   "a\xc2\xa0\xe2\x88\x92"
                                   "1\rb"s,
                                   "\xff\xfe"
                                   "a\0 \0-\0"
                                   "1\0\n\0b\0"s}) {
    TextFile file("f", saved);
    EXPECT_EQ(file.text(), "a -1\nb");
    while (file.next()) continue;
    EXPECT_EQ(input_error([&] { file.number(file.line()); }), "f:2: 'b' is not a finite number");
  }
}

}  // namespace
}  // namespace femto::io
