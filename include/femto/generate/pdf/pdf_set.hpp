#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace femto::generate {

/// alpha_s at knots in Q. A repeated Q starts a new subgrid.
struct CouplingTable {
  std::vector<double> q;
  std::vector<double> values;

  /// Two-loop running from the Z mass, with five flavours above the b mass.
  static CouplingTable two_loop(double alpha_s_at_mz);

  /// The same at one scale, or at 1 GeV if that is lower.
  static double two_loop_at(double alpha_s_at_mz, double q);

  bool operator==(const CouplingTable&) const = default;
};

/// Cubic or linear polynomials, in ln x and ln Q^2 or else in x and Q^2.
enum class PdfInterpolator { logcubic, cubic, log, linear };
/// Beyond the grid: continue its trend, take the value at its edge, or refuse.
enum class PdfExtrapolator { continuation, nearest, error };

/// One member of an LHAPDF6 set, as its files give it.
struct PdfGrid {
  std::vector<double> x;
  std::vector<double> q;  ///< every subgrid's, so a threshold stands twice
  std::vector<int> flavours;
  std::vector<double> values;  ///< x f, as [flavour][x][q]
  double floor;                ///< the least value returned (ForcePositive)
  CouplingTable alpha_s;
  double alpha_s_at_mz;  ///< as the set states it
  PdfInterpolator interpolator = PdfInterpolator::logcubic;
  PdfExtrapolator extrapolator = PdfExtrapolator::continuation;
};

class PdfSet {
 public:
  static constexpr const char* builtin_name = "NNPDF23_lo_as_0130_qed";

  /// `NAME`, `NAME/MEMBER`, an LHAPDF id, or the path of a set's folder. An id becomes a name through
  /// `pdfsets.index`. Names are looked up in `LHAPDF_DATA_PATH`, then in the usual places, then among those
  /// built in.
  explicit PdfSet(const std::string& wanted);

  const std::string& name() const { return name_; }
  int members() const { return members_; }
  int chosen_member() const { return chosen_member_; }
  /// The LHAPDF id of member 0, or 0 if the set has none.
  int first_id() const { return first_id_; }
  /// How the members combine to an uncertainty, such as `replicas`; empty if the set does not say.
  const std::string& error_type() const { return error_type_; }

  /// What the constructor takes to find that member again.
  std::string member_name(int member) const {
    return (folder_.empty() ? name_ : folder_.string()) + "/" + std::to_string(member);
  }
  /// 0 if the set has no id.
  int member_id(int member) const { return first_id_ > 0 ? first_id_ + member : 0; }

  PdfGrid read(int member) const;

 private:
  std::string name_, error_type_;
  std::filesystem::path folder_;  // empty for the built-in set
  int first_id_ = 0;
  int members_ = 1;
  int chosen_member_ = 0;
};

}  // namespace femto::generate
