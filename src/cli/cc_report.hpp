#pragma once

// What the subcommands of `femto cc` share.

#include "cli/command.hpp"
#include "cli/session.hpp"
#include "femto/cc/solver.hpp"
#include "femto/io/table_writer.hpp"

namespace femto::cli {

struct CcFlags {
  void add_to(Command& command);
  void add_coupled_scheme_to(Command& command);
  /// `suffix` is for the checkpoint's name.
  cc::Solver solver(Session& session, const std::string& suffix = "") const;

  cc::Config config;
  std::string method = "ccsd", algorithm = "auto", scheme = "auto", checkpoint, output, levels_output;
  std::optional<double> gigabytes;
};

/// A result, with the values that a scan may vary.
struct CcPoint {
  cc::Result result;
  std::vector<std::pair<std::string, double>> parameters;
};

/// Runs a job, and gives its results as text, as a summary and as tables.
class CcReport {
 public:
  CcReport(const CcFlags& flags, Session& session);

  std::vector<cc::Result> measure(const std::function<std::vector<cc::Result>()>& solve);
  void give_one(const CcPoint& point, const char* unit);
  /// Throws the failure, if there is one, once the other points are written.
  void give_scan(const std::vector<CcPoint>& points, const std::optional<cc::NotConverged>& failure);

 private:
  void write(const std::vector<CcPoint>& points);

  const CcFlags& flags_;
  Session& session_;
  std::unique_ptr<io::TableWriter> table_, levels_;
};

void add_cc_nucleus(Command command);

}  // namespace femto::cli
