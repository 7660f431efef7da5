#include <fmt/format.h>

#include "cli/session.hpp"
#include "cli/tpc_flags.hpp"
#include "femto/tpc/compression/files.hpp"
#include "femto/tpc/file_columns.hpp"

namespace femto::cli {
namespace {

constexpr std::array<const char*, 3> rejection_names = {"none", "a", "b"};

double bits_per_cluster(const tpc::CompressionReport& report, std::uint64_t bytes) {
  return report.input_clusters > 0
             ? 8 * static_cast<double>(bytes) / static_cast<double>(report.input_clusters)
             : 0;
}

/// Fills the summary, and returns it as a line.
std::string sum_up(const tpc::CompressionReport& report, Session& session) {
  const double bits = bits_per_cluster(report, report.bytes);
  session.summary().update({{"bits_per_cluster", bits},
                            {"bytes", report.bytes},
                            {"events", report.file.events},
                            {"clusters", report.input_clusters},
                            {"stored_clusters", report.file.clusters},
                            {"attached_clusters", report.file.attached_clusters},
                            {"tracks", report.file.tracks}});
  return fmt::format(
      "{} frames, {} clusters ({} stored, {} of them on {} tracks): {} bytes, {:.2f} bits a cluster",
      report.file.events, report.input_clusters, report.file.clusters, report.file.attached_clusters,
      report.file.tracks, report.bytes, bits);
}

struct CompressFlags {
  TableFlags input;
  std::string output, pads, reject = "none";
  DetectorFlags detector;
  bool truncate = false, no_tracks = false;
};

void run_compress(const CompressFlags& flags, Session& session) {
  const auto* const strategy = std::ranges::find(rejection_names, to_lower(flags.reject));
  if (strategy == rejection_names.end())
    throw InputError("--reject must be a or b, not " + quote(flags.reject));
  tpc::CompressionJob job{{flags.input.file, flags.input.columns},
                          flags.detector.read_for(flags.input),
                          {},
                          flags.truncate,
                          static_cast<tpc::Rejection>(strategy - rejection_names.begin()),
                          !flags.no_tracks,
                          !flags.pads.empty()};
  if (!flags.pads.empty()) job.calibration.pads = tpc::PadCalibration::read(flags.pads, job.detector);
  session.require_rereadable(flags.input.file);
  if (io::format_ending(flags.output) != ".ftf" && !io::is_standard_output(flags.output) &&
      !flags.output.starts_with("/dev/"))
    throw InputError("-o: the name must end in .ftf, unlike " + quote(flags.output));
  tpc::FrameWriter writer(flags.output);
  tpc::CompressionReport report;
  session.measure_stages([&](bool is_last) {
    report = tpc::compress_file(session.device(), job, is_last ? &writer : nullptr, session.progress());
    return report.file.stages;
  });
  session.print_line(sum_up(report, session));
}

struct DecompressFlags {
  std::string input, output;
  std::optional<std::int64_t> event;
  bool recover = false;
};

void run_decompress(const DecompressFlags& flags, Session& session) {
  session.require_rereadable(flags.input);
  const auto writer = io::TableWriter::if_named(flags.output, &session.device().threads());
  tpc::CompressionReport report;
  session.measure_stages([&](bool is_last) {
    report = tpc::decompress_file(session.device(), {flags.input, flags.event, flags.recover},
                                  is_last ? writer.get() : nullptr, session.progress());
    return report.file.stages;
  });
  io::TableWriter::commit_all({writer.get()});
  session.summary().update({{"events", report.file.events}, {"clusters", report.file.clusters}});
  session.print_line(fmt::format("{} frames, {} clusters", report.file.events, report.file.clusters));
}

void run_ftf_info(const std::string& file, Session& session) {
  tpc::FrameReader reader(file);
  const tpc::CompressionReport report = tpc::describe_file(reader, file);
  const tpc::FrameFormat& format = reader.header().format;
  const char* const rejection = rejection_names[static_cast<int>(format.rejection)];
  session.summary().update({{"version", tpc::FileHeader::version},
                            {"sectors", format.sectors},
                            {"rows", format.rows.size()},
                            {"bz_kg", format.bz_kg},
                            {"truncated", format.truncated},
                            {"rejection", rejection}});
  session.print(fmt::format("version {}; {} sectors of {} rows at {} kG; truncation: {}; rejection: {}\n",
                            tpc::FileHeader::version, format.sectors, format.rows.size(), format.bz_kg,
                            format.truncated ? "yes" : "no", rejection));
  session.print(fmt::format("{}\n\n{:<14}{:>14}{:>16}\n", sum_up(report, session), "column", "bytes",
                            "bits a cluster"));
  auto columns = report.column_bytes;
  std::uint64_t rest = report.bytes;
  for (const auto& [name, bytes] : columns) rest -= std::min(rest, bytes);
  columns.emplace_back("headers", rest);
  for (const auto& [name, bytes] : columns) {
    session.summary()["columns"][std::string(name)] = bits_per_cluster(report, bytes);
    session.print(fmt::format("{:<14}{:>14}{:>16.2f}\n", name, bytes, bits_per_cluster(report, bytes)));
  }
}

}  // namespace

void add_tpc_compression(Command tpc) {
  constexpr auto needed = Command::Need::required;
  const auto packing = std::make_shared<CompressFlags>();
  Command compress = tpc.subcommand("compress", "Find tracks, and code the clusters along them");
  compress.table("input", packing->input, "A table of packed clusters or of digits",
                 tpc::describe_columns(tpc::Contents::clusters) + "or, of digits:\n" +
                     tpc::describe_columns(tpc::Contents::digits));
  compress.output("-o,--output", packing->output, "FILE.ftf", needed);
  compress.flag("--truncate", packing->truncate,
                "Lossy: keep 4 leading bits of each charge and 3 of each width");
  compress.option("--reject", packing->reject,
                  "Lossy: a drops soft tracks and later legs; b also all that is near no track");
  compress.flag("--no-tracks", packing->no_tracks, "Skip the tracking, for speed, and code differences only");
  compress.option("--pads", packing->pads,
                  "For digits, gains and noisy pads: sector,row,pad[,correction][,noisy]");
  packing->detector.add_to(compress);
  compress.action([packing](Session& session) { run_compress(*packing, session); });

  const auto unpacking = std::make_shared<DecompressFlags>();
  Command decompress = tpc.subcommand("decompress", "Decode a .ftf file, and check its clusters");
  decompress.option("input", unpacking->input, "FILE.ftf", needed);
  decompress.output("-o,--output", unpacking->output,
                    "A table of packed clusters; without it, the file is only checked");
  decompress.option("--event", unpacking->event, "Decode only the frame with this number");
  decompress.flag("--recover", unpacking->recover, "Warn of damage, and keep the intact frames");
  decompress.action([unpacking](Session& session) { run_decompress(*unpacking, session); });

  const auto file = std::make_shared<std::string>();
  Command info = tpc.subcommand("info", "Show a .ftf file's header, and the bits spent on each column");
  info.option("input", *file, "FILE.ftf", needed);
  info.action([file](Session& session) { run_ftf_info(*file, session); });
}

}  // namespace femto::cli
