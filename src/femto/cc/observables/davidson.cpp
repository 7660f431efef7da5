// Davidson's method for a matrix that is not symmetric, after Hirao and Nakatsuji, J. Comput. Phys. 45, 246
// (1982).

#include "femto/cc/observables/davidson.hpp"

#include <numeric>
#include <random>

#include <Eigen/Eigenvalues>

#include "femto/cc/kernels/steps.hpp"
#include "femto/tensor/plan.hpp"

namespace femto::cc {
namespace {

// The residual of a root that is wanted, in MeV. Its eigenvalue is some ten times better.
constexpr double root_tolerance = 1e-5;
// A collective state starts far above its place. So this many roots beyond the wanted ones are followed,
// until their residuals are small both by themselves and beside their distance from the last wanted one.
constexpr std::size_t guard_roots = 2;
constexpr double guard_tolerance = 0.5, guard_share = 0.25;

// An orthonormal basis V as rows on the device, with A V and the small matrix V A V.
class DavidsonSubspace {
 public:
  using Vector = compute::Span<double>;

  DavidsonSubspace(const CoupledContext& context, const EigenOperator& matrix, std::size_t most)
      : context_(context),
        matrix_(matrix),
        length_(matrix.diagonal.size()),
        capacity_(std::min(most, length_)),
        basis_(context.queue.allocate<double>(capacity_ * length_)),
        images_(context.queue.allocate<double>(capacity_ * length_)) {}

  Eigen::Index size() const { return projected.rows(); }
  bool has_room_for(std::size_t more) const { return size() + more <= capacity_ || capacity_ == length_; }

  /// False if the vector has nothing new. It is overwritten.
  bool add(Vector vector) {
    constexpr double least_new_share = 1e-7;
    const double before = norm(vector);
    if (size() == static_cast<Eigen::Index>(capacity_) || !(before > 0)) return false;
    // The first pass magnifies the rounding, which the projection and the second pass remove.
    remove_basis_from(vector);
    matrix_.project(vector);
    remove_basis_from(vector);
    const double after = norm(vector);
    if (!(after > least_new_share * before)) return false;
    const Eigen::Index last = size();
    combine(Eigen::MatrixXd::Constant(1, 1, 1 / after), vector, row(basis_, last), 0);
    matrix_.apply(row(basis_, last), row(images_, last));
    projected.conservativeResize(last + 1, last + 1);
    projected.col(last) = overlaps(basis_, last + 1, row(images_, last));
    projected.row(last) = overlaps(images_, last + 1, row(basis_, last)).transpose();
    return true;
  }

  /// A row for each column of coefficients.
  compute::Buffer<double> vectors(const Eigen::MatrixXd& coefficients) const {
    return combined(coefficients, basis_);
  }
  compute::Buffer<double> residuals(const Eigen::MatrixXd& coefficients) const {
    compute::Buffer<double> made = combined(coefficients, images_);
    combine(-projected * coefficients, basis_, made, 1);
    return made;
  }
  void shrink_to(const Eigen::MatrixXd& coefficients) {
    const Eigen::MatrixXd kept =
        coefficients.householderQr().householderQ() * Eigen::MatrixXd::Identity(size(), coefficients.cols());
    for (const Vector rows : {basis_.view(), images_.view()})
      context_.queue.copy(combined(kept, rows).view(), rows.slice(0, kept.cols() * length_));
    projected = kept.transpose() * projected * kept;
  }

  Vector row(Vector rows, std::size_t which) const { return rows.slice(which * length_, length_); }
  double norm(Vector vector) const { return std::sqrt(overlaps(vector, 1, vector)[0]); }

  Eigen::MatrixXd projected;

 private:
  tensor::View as_rows(Vector rows, Eigen::Index count) const {
    return tensor::View::of(rows.address(),
                            tensor::Layout::row_major({count, static_cast<std::int64_t>(length_)}));
  }
  void combine(const Eigen::MatrixXd& coefficients, Vector rows, Vector into, double beta) const {
    const auto uploaded = context_.queue.upload(std::span(coefficients.data(), coefficients.size()));
    const tensor::View factors = tensor::View::of(
        uploaded.view().address(), tensor::Layout::row_major({coefficients.cols(), coefficients.rows()}));
    tensor::contract(context_.device, context_.queue, "km,mn->kn",
                     {factors, as_rows(rows, coefficients.rows())}, as_rows(into, coefficients.cols()), 1,
                     beta, context_.contractions);
  }
  compute::Buffer<double> combined(const Eigen::MatrixXd& coefficients, Vector rows) const {
    auto made = context_.queue.allocate<double>(coefficients.cols() * length_);
    combine(coefficients, rows, made, 0);
    return made;
  }
  Eigen::VectorXd overlaps(Vector rows, Eigen::Index count, Vector vector) const {
    const auto sums = context_.queue.allocate<double>(count);
    tensor::contract(context_.device, context_.queue, "mn,kn->mk", {as_rows(rows, count), as_rows(vector, 1)},
                     tensor::View::of(sums.view().address(), tensor::Layout::row_major({count, 1})), 1, 0,
                     context_.contractions);
    return Eigen::VectorXd::Map(agreed(context_.device.ranks(), context_.queue.download(sums)).data(), count);
  }
  void remove_basis_from(Vector vector) const {
    if (size() > 0) combine(-overlaps(basis_, size(), vector), basis_, vector, 1);
  }

  const CoupledContext& context_;
  const EigenOperator& matrix_;
  std::size_t length_, capacity_;
  compute::Buffer<double> basis_, images_;
};

// In the order of their real parts. A complex pair has its vector's real and imaginary part.
struct RitzPairs {
  explicit RitzPairs(const Eigen::MatrixXd& projected) : vectors(projected.rows(), projected.cols()) {
    const Eigen::EigenSolver<Eigen::MatrixXd> solver(projected);
    std::vector<Eigen::Index> order(projected.rows());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](Eigen::Index i) { return solver.eigenvalues()[i].real(); });
    for (const Eigen::Index i : order) {
      vectors.col(std::ssize(values)) = solver.pseudoEigenvectors().col(i).normalized();
      values.push_back(solver.eigenvalues()[i]);
    }
  }

  std::vector<std::complex<double>> values;
  Eigen::MatrixXd vectors;
};

// Unit vectors of the lowest diagonal elements. Each has a little of the other low ones, so that no symmetry
// of the force can hide a state.
class StartingVectors {
 public:
  explicit StartingVectors(const EigenOperator& matrix) : length_(matrix.diagonal.size()) {
    constexpr std::size_t most_mixed = 500;
    for (const auto& [first, end] :
         {std::pair<std::size_t, std::size_t>(0, matrix.leading), {matrix.leading, length_}}) {
      std::vector<std::size_t>& own = lowest[first == 0 && end == matrix.leading ? 0 : 1];
      for (std::size_t i = first; i < end; ++i) {
        if (std::isfinite(matrix.diagonal[i])) own.push_back(i);
      }
      std::ranges::stable_sort(own, {}, [&](std::size_t i) { return matrix.diagonal[i]; });
      own.resize(std::min(own.size(), most_mixed));
    }
  }

  /// With no element to lead it, the vector is all mixture.
  std::vector<double> next(std::optional<std::size_t> leader) {
    constexpr double admixture = 0.3;
    std::vector<double> vector(length_);
    for (const std::vector<std::size_t>& part : lowest) {
      for (const std::size_t i : part)
        vector[i] = admixture * (static_cast<double>(random_()) / 0x1p31 - 1) / std::sqrt(part.size());
    }
    if (leader) vector[*leader] = 1;
    return vector;
  }

  std::array<std::vector<std::size_t>, 2> lowest;  ///< among the leading elements, and among the others

 private:
  std::size_t length_;
  std::mt19937 random_;
};

// Nothing if it does not converge.
std::optional<std::vector<Eigenpair>> search_with(std::size_t vectors_for_each_root,
                                                  const CoupledContext& context, const EigenOperator& matrix,
                                                  std::size_t count, std::span<const double> rivals) {
  constexpr int max_iterations = 200;
  constexpr std::size_t first_leaders = 3;
  constexpr double least_gap = 1;
  compute::Queue& queue = context.queue;
  DavidsonSubspace subspace(context, matrix,
                            vectors_for_each_root * (count + guard_roots) + 2 * first_leaders);
  StartingVectors starts(matrix);
  for (const std::vector<std::size_t>& part : starts.lowest) {
    for (const std::size_t leader : std::span(part).first(std::min(part.size(), first_leaders)))
      subspace.add(queue.upload(starts.next(leader)));
  }
  if (subspace.size() == 0) return std::vector<Eigenpair>();
  const auto diagonal = queue.upload(matrix.diagonal);

  for (int iteration = 0; iteration < max_iterations; ++iteration) {
    const RitzPairs ritz(subspace.projected);
    std::vector<double> all(rivals.begin(), rivals.end());
    for (const std::complex<double> value : ritz.values) all.push_back(value.real());
    std::ranges::sort(all);
    const double highest = all.size() < count ? HUGE_VAL : all[count - 1];
    const auto wanted = std::min<std::size_t>(
        count, std::ranges::count_if(ritz.values, [&](auto value) { return value.real() <= highest; }));
    const std::size_t followed = std::min(wanted + guard_roots, ritz.values.size());

    const compute::Buffer<double> residuals = subspace.residuals(ritz.vectors.leftCols(followed));
    std::vector<std::size_t> open;
    for (std::size_t k = 0; k < followed; ++k) {
      const double allowed =
          k < wanted ? 0 : std::min(guard_tolerance, guard_share * (ritz.values[k].real() - highest));
      if (subspace.norm(subspace.row(residuals, k)) > std::max(allowed, root_tolerance)) open.push_back(k);
    }
    if (open.empty() && (followed == wanted + guard_roots || !subspace.add(queue.upload(starts.next({}))))) {
      std::vector<Eigenpair> found;
      found.reserve(wanted);
      for (std::size_t k = 0; k < wanted; ++k)
        found.push_back({ritz.values[k].real(), ritz.values[k].imag(),
                         queue.download(subspace.vectors(ritz.vectors.col(k)))});
      return found;
    }

    if (!open.empty() && !subspace.has_room_for(open.size()))
      subspace.shrink_to(ritz.vectors.leftCols(vectors_for_each_root / 3 * followed + first_leaders));
    for (const std::size_t k : open) {
      const auto correction = queue.allocate<double>(diagonal.size());
      queue.copy(subspace.row(residuals, k), correction.view());
      queue.launch({.count = diagonal.size(), .grain = 1 << 16},
                   Precondition{diagonal, ritz.values[k].real(), least_gap, correction});
      if (!subspace.add(correction)) subspace.add(subspace.row(residuals, k));
    }
  }
  return std::nullopt;
}

}  // namespace

// Where the matrix is far from symmetric, each restart can lose what the iterations since the last have
// gained.
std::optional<std::vector<Eigenpair>> lowest_eigenpairs(const CoupledContext& context,
                                                        const EigenOperator& matrix, std::size_t count,
                                                        std::span<const double> rivals) {
  for (const std::size_t vectors_for_each_root : {6, 18}) {
    if (auto found = search_with(vectors_for_each_root, context, matrix, count, rivals)) return found;
  }
  return std::nullopt;
}

}  // namespace femto::cc
