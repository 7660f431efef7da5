#include <bit>
#include <random>

#include "femto/io/table_reader.hpp"
#include "femto/io/table_writer.hpp"
#include "femto/io/text_file.hpp"
#include "support/support.hpp"

namespace femto::io {
namespace {

using test::input_error;
using testing::ElementsAre;
using testing::HasSubstr;

struct Hits {
  std::vector<float> x;
  std::vector<std::uint32_t> id;
  std::vector<double> energy;
  bool operator==(const Hits&) const = default;

  void bind(TableReader& reader) {
    reader.bind("x", x);
    reader.bind("id", id);
    reader.bind("energy", energy);
  }
  std::vector<Column> columns() const { return {{"x", x}, {"id", id}, {"energy", energy}}; }
};

Hits read_hits(const std::filesystem::path& file) {
  TableReader reader(file);
  Hits hits;
  hits.bind(reader);
  reader.read_all();
  return hits;
}

class Tables : public testing::Test {
 protected:
  Hits read_text(std::string_view text) const { return read_hits(folder.write("t.csv", text)); }
  std::filesystem::path save(const std::string& name, const std::vector<Column>& columns) const {
    TableWriter writer(folder.path() / name);
    writer.write(columns);
    writer.commit();
    return folder.path() / name;
  }

  test::TemporaryFolder folder;
  const Hits small{{1.5F, -2}, {7, 4000000000}, {0.25, 1000}};
};

TEST_F(Tables, EveryBitComesBackInEveryFormatForAnyThreadCount) {
  std::mt19937_64 random(1);
  Hits hits;
  for (int row = 0; row < 17000; ++row) {
    hits.x.push_back(std::bit_cast<float>(static_cast<std::uint32_t>(random()) & 0xff7fffff));
    hits.id.push_back(random());
    hits.energy.push_back(std::bit_cast<double>(random() & 0xffefffffffffffff));
  }
  const ThreadPool threads(3);
  for (const std::string name : {"a.csv", "a.tsv.gz", "a.csv.zst", "a.h5"}) {
    EXPECT_EQ(read_hits(save(name, Hits().columns())), Hits()) << name;
    const auto path = save(name, hits.columns());
    EXPECT_TRUE(read_hits(path) == hits) << name;
    const std::string bytes = read_bytes(path, 1 << 24);
    TableWriter writer(path, &threads);
    writer.write(hits.columns());
    writer.commit();
    EXPECT_TRUE(read_bytes(path, 1 << 24) == bytes) << name;
  }
}

TEST_F(Tables, TextAsPeopleSaveIt) {
  std::string utf16 = "\xff\xfe";
  for (const char c : std::string("x\tid\tenergy\r\n1.5\t7\t0.25\r\n-2\t4000000000\t1000\r\n"))
    utf16 += {c, 0};
  for (const std::string& text : std::vector<std::string>{
           utf16,
           "\xef\xbb\xbfX,ID,Energy\r\n1.5,7,.25\r\n-2,4000000000,1e3",
           "x,id,energy\r1.5,7,0.25\r\u22122,0xEE6B2800,+1.0D3\r",
           "sep=;\nx;id;energy\n1,5;7;0,25\n;;\n-2;4000000000;1000,0\n",
           "Hits of run 12, layer 3, raw\n\nx,id,energy\n\n1.5,7,0.25\n\n-2,4000000000,1000\n\n",
           "Detector;HGCAL;Testbeam\n\nX;Id;Energy\n1,5;7;0,25\n-2;4000000000;1000\n",
           "Run,5,6\nBeam,Energy,high\nx,id,energy\n1.5,7,0.25\n-2,4000000000,1000\n",
           "Points 1 2 3\nx id energy\n1.5 7 0.25\n-2 4000000000 1000\n",
           "# x id energy\n# my own script\n1.5 7 0.25\n-2 4000000000 1000\n",
           "c,x,id,energy\n\"#f00\",1.5,7,0.25\n# b,1,2,3\n#a,\"n\n#b,\"1,5\",c\nb,-2,4e9,1000\n",
           "x,id,energy\n1.5,7,0.25\n#1,2,3\n-2,4000000000,1000\n",
           "\"x\" \"id\" \"energy\"\n\"1\" 1.5 7 0.25\n\"x\" \"id\" \"energy\"\n\"b\" -2 4000000000 1000\n",
           "# x,id,energy\nRun,12\nx,id,energy\n1.5,7,0.25\n-2,4000000000,1000\n",
           "2024 10 run\nx id energy\n# x id (cm)\n1.5 7 0.25\n-2 4000000000 1000\n",
           "x,id,energy,wave\n1.5,7,0.25,\"[1, 2, 3, 4,\n 5, 6, 7]\"\n-2,4000000000,1000,none\n",
           "x,id,energy,t,u\n1.5,7,0.25,,NA\nx,id,energy,t,u\n-2,4000000000,1000,1,2\n",
           "# x, id, energy\n1.5 7 0.25\n# x and id are as above\n# x, id, energy\n-2 4000000000 1000\n",
           "# x, id, energy\n1.5 7 0.25\n-2 4000000000 1000\n",
           "# x id energy\n1.5,7,0.25\n-2,4000000000,1000\n",
           "# J\xfcrgen's, in \xb5m\nx,id,energy\n1.5,7,0.25\n-2,4000000000,1000\n",
           "Run,12,\nx,id,energy,\n1.5,7,0.25,\n-2,4000000000,1000,\n",
           "\"x\",\"id\",\"energy\"\n\"1,5\",\"7\",\"0,25\"\n\"-2\",\"4000000000\",\"1000\"\n",
           "# x id energy\n1.5e+00 7.0e+00 2.5e-01\n# a note\n  -2\t 4.000000000000e+09  1000 \n",
           " x , id , energy \n 1.5 , 7 , 0.25 \n x , id , energy \n -2 , 4000000000 , 1000 \n",
           ",energy,note,id,x,more\n0,0.25,\"a, \"\"b\"\"\nc\",7,1.5,\n1,1000,5\" pipe,4000000000,-2,z\n"}) {
    EXPECT_EQ(read_text(text), small) << text;
  }
  EXPECT_EQ(read_text("A title of some words\nx;id;energy\n"), Hits());
}

TEST_F(Tables, FaultsNameTheLineAndTheCause) {
  const std::string start = "x,id,energy\n1.5,2,3\n\n";
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"", "t.csv:1: there is no header"},
           {"1,2,3\n4,5,6\n", "t.csv:1: there is no header"},
           {"x,id,enrgy\n", "t.csv:1: no column 'energy' among 'x, id, enrgy'; did you mean 'enrgy'?"},
           {"x,id,X,energy\n", "more than one column is named 'x'"},
           {"x,id,energy\na,b,c\n1,2,3\n", "t.csv:2: column 'x' needs a finite number"},
           {"x,id,energy\n1,2,3\nx,id,t,energy\n1,2,3,4\n1,2,3,4\n", "t.csv:3: this header differs"},
           {"# x id energy\n1 2 3\n# energy x id\n3 1 2\n",
            "t.csv:3: this header differs from that of line 1"},
           {"1,2,3,\nx,id,energy,t\n1,2,3,4\n1,2,3,4\n", "t.csv:1: there is no header"},
           {"x,id,energy,note\n1,2,3,bad\n1,2,3,\"\n1,2,3,\"\n", "t.csv:3: a quote is closed only in"},
           {"note,x,id,energy\n\"about,1,2,3\nso\",1,2,3\n", "t.csv:2: a quote is closed only in"},
           {start + "nan,2,3\n", "t.csv:4: column 'x' needs a finite number in single precision, not 'nan'"},
           {start + "1e39,2,3\n", "t.csv:4: column 'x'"},
           {start + "#N/A,2,3\n", "t.csv:4: column 'x'"},
           {start + "#N/D,2,3\n", "t.csv:4: column 'x'"},
           {"c,x,id,energy\n#ff0000,1,2,3\n", "t.csv:2: the line starts with '#' but reads as a row"},
           {"c,x,id,energy\nred,1,2,3\n#ff0000,1,2,3\n", "t.csv:3: the line starts with '#'"},
           {start + "1,2,-inf\n", "t.csv:4: column 'energy'"},
           {start + "1,-2,3\n", "t.csv:4: column 'id' needs a whole number from 0 to 4294967295"},
           {start + "1,18446744073709551617,3\n", "t.csv:4: column 'id'"},
           {start + "1,2.5,3\n", "t.csv:4: column 'id'"},
           {start + "1,2.14853E+09,3\n", "rounded"},
           {start + "1,2,3\xa0\n", "not UTF-8 text"},
           {start + "1,2\n", "t.csv:4: the row has 2 of the header's 3 fields"},
           {start + "1,2,\n", "t.csv:4: column 'energy' needs a finite number, not an empty field"},
           {start + "1,2,3,4\n", "t.csv:4: the row has more fields"},
           {start + "1,2,\"3\n", "t.csv:4: a quote is never closed"},
           {start + "1,2,\"3,000\"\n", "both points and commas"},
           {"x\tid\tenergy\n1\t2\t3,000\n", "group thousands"},
           {"x;id;energy\n1;2.000;3\n", "group thousands"},
           {start + std::string(5, '\0'), "it is not text"},
           {start + std::string(2 << 20, '1'), "longer than 1 MiB"}}) {
    EXPECT_THAT(input_error([&] { read_text(text); }), HasSubstr(message));
  }
}

TEST_F(Tables, RowsKeepTheirLinesAcrossPieces) {
  std::string text = "title\r\nnote,id\r\n";
  for (int row = 0; row < 60000; ++row) text += "\"a\r\nb\"," + std::to_string(row) + "\r\n\r\n";
  TableReader reader(folder.write("t.csv", text));
  std::vector<std::int32_t> id;
  reader.bind("id", id);
  EXPECT_EQ(reader.read_rows(59999), 59999);
  EXPECT_EQ(reader.read_rows(5), 1);
  EXPECT_THAT(id, ElementsAre(59999));
  EXPECT_THAT(input_error([&] { reader.fail(reader.first_row(), "bad"); }), HasSubstr("t.csv:180000: bad"));
}

TEST_F(Tables, EventsComeWhole) {
  std::mt19937 random(2);
  std::vector<std::int64_t> event;
  std::vector<std::int32_t> row;
  for (std::int64_t number = 40; number > 0; --number)
    event.insert(event.end(), 1 + random() % 300, number << 33);
  while (row.size() < event.size()) row.push_back(static_cast<std::int32_t>(row.size()));
  for (const std::string name : {"e.csv", "e.h5"}) {
    for (const std::size_t at_least : {1, 500}) {
      TableReader reader(save(name, {{"row", row}, {"event", event}}));
      std::vector<std::int32_t> rows_read;
      reader.bind("row", rows_read);
      std::vector<std::int64_t> events_read;
      std::size_t events = 0;
      while (reader.read_events(at_least) > 0) {
        EXPECT_EQ(rows_read.back(), reader.first_row() + reader.events().back().end - 1);
        EXPECT_LT(reader.events().back().begin, at_least);
        events += reader.events().size();
        for (const auto& one : reader.events())
          events_read.insert(events_read.end(), one.end - one.begin, one.number);
      }
      EXPECT_EQ(events, 40);
      EXPECT_EQ(events_read, event);
    }
  }
  TableReader scattered(folder.write("t.csv", "event,x\n1,0\n2,0\n1,0\n"));
  EXPECT_THAT(input_error([&] { scattered.read_events(10); }), HasSubstr("t.csv:4: event 1 comes back"));
}

TEST_F(Tables, Hdf5FaultsAreNamed) {
  const auto fault = [](const std::filesystem::path& file) { return input_error([&] { read_hits(file); }); };
  EXPECT_THAT(fault(save("a.h5", {{"x", small.x}, {"id", small.x}, {"energy", small.x}})),
              HasSubstr("a.h5: row 0: column 'id' needs a whole number"));
  std::string bytes = read_bytes(save("a.h5", small.columns()), 1 << 20);
  EXPECT_THAT(fault(folder.write("cut.h5", bytes.substr(0, bytes.size() / 2))), HasSubstr("damaged"));
  bytes[bytes.size() - 100] ^= 1;
  EXPECT_THAT(fault(folder.write("flipped.h5", bytes)), HasSubstr("damaged"));
}

TEST_F(Tables, VersionOneFilesStillOpen) { EXPECT_EQ(read_hits(test::data_file("table_v1.h5")), small); }

// Written by h5py, with other types and byte orders, compression, and entries that are not numbers.
TEST_F(Tables, OtherProgramsHdf5Opens) {
  EXPECT_EQ(read_hits(test::data_file("table_h5py_columns.h5")), small);
  EXPECT_EQ(read_hits(test::data_file("table_h5py_compound.h5")), small);
  EXPECT_FALSE(TableReader(test::data_file("table_h5py_columns.h5")).keeps_column_order());
}

TEST_F(Tables, NothingAppearsWithoutCommit) {
  for (const std::string name : {"a.csv", "a.h5"}) TableWriter(folder.path() / name).write(small.columns());
  EXPECT_THAT(input_error([&] { save("a.xlsx", small.columns()); }), HasSubstr("ends in .h5"));
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
}

TEST_F(Tables, NamesStayText) {
  EXPECT_EQ(read_bytes(save("a.csv", {{"=1+1", small.x}, {"a,\"b\"", small.id}}), 1000),
            "\"'=1+1\",\"a,\"\"b\"\"\"\n1.5,7\n-2,4000000000\n");
}

}  // namespace
}  // namespace femto::io
