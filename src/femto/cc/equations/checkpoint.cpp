#include "femto/cc/equations/checkpoint.hpp"

#include <cmath>

#include <fmt/format.h>

#include "femto/io/file_ledger.hpp"

namespace femto::cc {
namespace {

bool is_same_problem(const Fingerprint& one, const Fingerprint& other) {
  const auto agree = [&](double Fingerprint::* number) {
    return std::abs(one.*number - other.*number) <= 1e-11 * (std::abs(one.*number) + one.norm);
  };
  return one.basis == other.basis && one.singles == other.singles && one.doubles == other.doubles &&
         agree(&Fingerprint::e_ref) && agree(&Fingerprint::de_mbpt2) && agree(&Fingerprint::norm);
}

// Such amplitudes are a worse start than the first ones, whatever the settings are now.
bool has_gone_astray(const std::vector<Iteration>& history) {
  return !history.empty() &&
         !(history.back().residual <= history.front().residual && history.back().energy <= 0);
}

// An empty file, as mktemp leaves one, is a fresh start.
std::optional<CheckpointReader> reader_on_first_rank(const Ranks& ranks, const std::filesystem::path& file) {
  io::FileLedger::before_resuming(file);
  std::error_code missing;
  if (ranks.rank() > 0 || std::filesystem::file_size(file, missing) == 0 || missing) return std::nullopt;
  return CheckpointReader(file);
}

}  // namespace

Checkpoint::Checkpoint(Ranks ranks, std::filesystem::path file, std::optional<double> interval,
                       CheckpointHeader start)
    : state(std::move(start)), ranks_(std::move(ranks)), file_(std::move(file)), interval_(interval) {
  if (io::is_standard_output(file_))
    throw InputError("a checkpoint is read again, so it must be a file and not standard output");
  if (!file_.empty() && ranks_.rank() == 0) const io::OutputFile trial(file_);
}

std::optional<Scheme> Checkpoint::scheme_in(const Ranks& ranks, const std::filesystem::path& file) {
  if (file.empty()) return std::nullopt;
  const std::optional<CheckpointReader> reader = reader_on_first_rank(ranks, file);
  const std::string name = ranks.all_gather(!reader                                ? ""
                                            : reader->header().scheme == Scheme::m ? "m"
                                                                                   : "j")[0];
  return name.empty() ? std::nullopt : parse_scheme(name);
}

void Checkpoint::resume(compute::Queue& queue, Diis& diis, Progress& progress) {
  if (file_.empty()) return;
  const Stopwatch watch;
  std::optional<CheckpointReader> reader = reader_on_first_rank(ranks_, file_);
  const std::string header = ranks_.all_gather(reader ? reader->header().bytes() : "")[0];
  if (header.empty()) return;
  CheckpointHeader saved = CheckpointHeader::parse(header);
  saved.scheme = scheme_in(ranks_, file_).value();
  if (saved.scheme != state.scheme || !is_same_problem(state.problem, saved.problem)) {
    throw InputError(fmt::format(
        "{} is the checkpoint of another Hamiltonian, basis or method; remove it, or name another file",
        file_.string()));
  }
  if (has_gone_astray(saved.history)) {
    progress.note(
        fmt::format("starting afresh: the run in {} had moved away from the ground state", file_.string()));
    return;
  }
  state = std::move(saved);
  diis.restore(queue, static_cast<int>(state.kept_steps), [&](const Diis::Array& array) {
    if (array.layout == nullptr) {
      const std::string whole = ranks_.all_gather(reader ? reader->read(array.own.size()) : "")[0];
      return queue.upload(std::as_bytes(std::span(whole)), array.own);
    }
    const std::string whole = reader ? reader->read(array.layout->size() * array.element_size) : "";
    scatter_whole(ranks_, queue, *array.layout, whole, array.own, array.element_size);
  });
  seconds_ += watch.seconds();
  progress.note(fmt::format("resuming from {} after {} iterations", file_.string(), state.history.size()));
}

void Checkpoint::save(compute::Queue& queue, const Diis& diis) {
  if (file_.empty()) return;
  const Stopwatch watch;
  state.kept_steps = diis.kept();
  std::optional<CheckpointWriter> writer;
  if (ranks_.rank() == 0) writer.emplace(file_, state);
  for (const Diis::Array& array : diis.arrays()) {
    std::string whole(array.layout == nullptr ? array.own.size() : 0, '\0');
    if (array.layout == nullptr) {
      queue.download(array.own, std::as_writable_bytes(std::span(whole)));
    } else {
      whole = gather_whole(ranks_, queue, *array.layout, array.own, array.element_size, false);
    }
    if (writer) writer->write(whole);
  }
  if (writer) writer->commit();
  last_took_ = watch.seconds();
  seconds_ += last_took_;
  since_saved_.lap();
}

void Checkpoint::save_if_due(compute::Queue& queue, const Diis& diis) {
  if (file_.empty()) return;
  // The first rank's clock decides for all.
  const bool is_due = since_saved_.seconds() >= interval_.value_or(10 * last_took_);
  if (ranks_.all_gather(is_due ? "due" : "")[0] == "due") save(queue, diis);
}

}  // namespace femto::cc
