#include "femto/io/table_writer.hpp"

#include <algorithm>
#include <stdexcept>

#include "femto/core/error.hpp"
#include "femto/io/foreign/foreign_table.hpp"
#include "femto/io/output_file.hpp"

namespace femto::io {
namespace {

namespace fs = std::filesystem;

bool names_hdf5(const fs::path& file) {
  const std::string ending = format_ending(file);
  const bool hdf5 = ending == ".h5" || ending == ".hdf5";
  if (hdf5 ? codec_for_name(file) != Codec::none
           : !ending.empty() && ending != ".csv" && ending != ".tsv" && ending != ".txt") {
    throw InputError("cannot write " + file.string() +
                     ": a table's name ends in .h5, .root, .parquet or .arrow, or in .csv or .tsv and "
                     "perhaps .gz, .xz or .zst");
  }
  return hdf5;
}

}  // namespace

TableWriter::TableWriter(const fs::path& file, const ThreadPool* threads) {
  const TableName name(file);
  if (const auto format = foreign_format_by_name(name.file)) {
    if (*format != "root" && !name.part.empty())
      throw InputError("cannot write " + file.string() + ": only a ROOT file has trees");
    file_ = std::make_unique<OutputFile>(name.file);
    if (file_->draft_path().empty())
      throw InputError("cannot write " + file.string() + ": this format needs a regular file");
    sink_ = write_foreign(*format, name, file_->draft_path());
    return;
  }
  const bool is_hdf5 = names_hdf5(file);
  file_ = std::make_unique<OutputFile>(file);
  if (!is_hdf5) {
    sink_ = write_csv(*file_, format_ending(file) == ".tsv" ? '\t' : ',', threads);
  } else if (file_->draft_path().empty()) {
    throw InputError("cannot write " + file.string() + ": HDF5 needs a regular file");
  } else {
    sink_ = write_hdf5(file_->draft_path(), file.string());
  }
}

TableWriter::TableWriter(std::unique_ptr<TableSink> sink) : sink_(std::move(sink)) {}

TableWriter::~TableWriter() = default;

void TableWriter::write(const std::vector<Column>& columns) {
  decltype(names_and_types_) given;
  for (const Column& column : columns) {
    if (column.size() != columns[0].size()) throw std::invalid_argument("columns differ in length");
    given.emplace_back(column.name, column.values.index());
  }
  if (names_and_types_.empty()) names_and_types_ = given;
  if (given.empty() || given != names_and_types_)
    throw std::invalid_argument("every write to a table needs the same columns");
  sink_->append(columns);
}

void TableWriter::commit_all(std::initializer_list<TableWriter*> writers) {
  for (TableWriter* writer : writers) {
    if (writer == nullptr) continue;
    if (writer->names_and_types_.empty()) throw std::logic_error("a table was given no columns");
    writer->sink_->close();
    if (writer->file_) writer->file_->sync();
  }
  for (TableWriter* writer : writers) {
    if (writer != nullptr && writer->file_) writer->file_->commit();
  }
}

}  // namespace femto::io
