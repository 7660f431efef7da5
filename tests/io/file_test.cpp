#include <cstring>
#include <fstream>
#include <random>
#include <sstream>

#include "femto/core/error.hpp"
#include "femto/io/file_ledger.hpp"
#include "femto/io/npy.hpp"
#include "femto/io/output_file.hpp"
#include "femto/io/text_file.hpp"
#include "femto/io/text_stream.hpp"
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

TEST(Files, EveryByteOrderMarkReadsAndOtherWideTextIsRefused) {
  const auto widened = [](std::string bytes, std::size_t width, std::size_t place) {
    for (const char c : "a 1\r\n"s) bytes += std::string(width, '\0').replace(place, 1, 1, c);
    return bytes;
  };
  EXPECT_EQ(TextFile("f", widened("\xfe\xff", 2, 1)).text(), "a 1\n");
  EXPECT_EQ(TextFile("f", widened("\xff\xfe\0\0"s, 4, 0)).text(), "a 1\n");
  EXPECT_EQ(TextFile("f", widened("\0\0\xfe\xff"s, 4, 3)).text(), "a 1\n");
  for (const std::size_t place : {0, 1})
    EXPECT_THAT(input_error([&] { TextFile("f", widened("", 2, place)); }), HasSubstr("f: it is not text"));
}

TEST(Files, TextIsTheSameWhereverAPieceEnds) {
  const test::TemporaryFolder folder;
  for (std::size_t before_end = 0; before_end < 12; ++before_end) {
    const std::string start(TextDecoder::piece_bytes - before_end, 'a'),
        bytes = start + "\u22121\r\r\n\u00b5\r\n";
    EXPECT_TRUE(TextFile("f", bytes).text() == start + "-1\n\u00b5\n") << before_end;
    EXPECT_TRUE(TextFile::read(folder.write("f", bytes)).text() == start + "-1\n\u00b5\n") << before_end;
  }
}

TEST(Files, PaddingAndSkippableFramesAreNoData) {
  const test::TemporaryFolder folder;
  for (const Codec codec : {Codec::gzip, Codec::xz, Codec::zstd}) {
    const std::string padded = compress(codec, "ab") + std::string(100000, '\0');
    EXPECT_EQ(read_bytes(folder.write("f", padded + padded), limit), "abab");
    EXPECT_THAT(input_error([&] { read_bytes(folder.write("f", padded + "more than a header"), limit); }),
                HasSubstr("damaged"));
  }
  const std::string skippable = "\x50\x2a\x4d\x18\4\0\0\0size"s;
  EXPECT_EQ(read_bytes(folder.write("f", skippable + compress(Codec::zstd, "ab")), limit), "ab");
}

TEST(Files, HalfPrecisionArraysBecomeSingle) {
  const test::TemporaryFolder folder;
  const std::string header = "{'descr': '>f2', 'fortran_order': False, 'shape': (4,), }\n";
  const NpyArray array = read_npy(folder.write("a.npy", "\x93NUMPY\1\0"s + static_cast<char>(header.size()) +
                                                            '\0' + header + "\x3e\0\xfb\xff\0\1\x7c\0"s));
  std::vector<float> values(4);
  ASSERT_EQ(array.data.size(), 4 * array.real_bytes);
  std::memcpy(values.data(), array.data.data(), array.data.size());
  EXPECT_THAT(values, testing::ElementsAre(1.5F, -65504, 0x1p-24F, HUGE_VALF));
}

TEST(Files, NoOutputReplacesAnInputOrAnotherOutputByAnyName) {
  namespace fs = std::filesystem;
  const test::TemporaryFolder folder;
  const fs::path &here = folder.path(), input = folder.write("in", "kept");
  fs::create_symlink("in", here / "soft");
  fs::create_hard_link(input, here / "hard");
  fs::create_directory_symlink(".", here / "round");
  fs::create_symlink("new", here / "dangling");
  for (const char* name : {"in", "./in", "soft", "hard", "round/round/in"}) {
    FileLedger read_first, declared_first;
    const FileLedger::Open open(read_first);
    read_bytes(input, limit);
    EXPECT_THAT(input_error([&] { OutputFile(here / name); }), HasSubstr("would overwrite the input"))
        << name;
    const FileLedger::Open inner(declared_first);
    declared_first.declare_output(here / name, "-o");
    EXPECT_THAT(input_error([&] { read_bytes(input, limit); }), HasSubstr("-o would overwrite")) << name;
  }
  for (const char* name : {"new", "dangling", "round/new"}) {
    FileLedger ledger;
    ledger.declare_output(here / "new", "-a");
    EXPECT_THAT(input_error([&] { ledger.declare_output(here / name, "-b"); }),
                HasSubstr("-a and -b are one"));
  }
}

TEST(Files, AnOutputKeepsTheOlderFilesLinkAndPermissions) {
  namespace fs = std::filesystem;
  const test::TemporaryFolder folder;
  const fs::path file = folder.write("out", "old"), link = folder.path() / "link";
  fs::create_symlink("out", link);
  constexpr fs::perms shared = fs::perms::owner_all | fs::perms::group_write;
  fs::permissions(file, shared);
  OutputFile output(link);
  output.write("new");
  output.commit();
  EXPECT_EQ(read_bytes(file, limit), "new");
  EXPECT_EQ(fs::status(file).permissions(), shared);
  fs::permissions(file, fs::perms::owner_read);
  EXPECT_THAT(input_error([&] { OutputFile{link}; }), HasSubstr("write-protected"));
}

TEST(Files, DraftsGoWithTheirOwnersOrAtASignal) {
  const test::TemporaryFolder folder;
  for (const bool by_signal : {false, true}) {
    std::optional<DraftName> draft(folder.path() / "out");
    std::ofstream(draft->path()) << "half";
    ASSERT_FALSE(std::filesystem::is_empty(folder.path()));
    by_signal ? remove_drafts() : draft.reset();
    EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
  }
}

}  // namespace
}  // namespace femto::io
