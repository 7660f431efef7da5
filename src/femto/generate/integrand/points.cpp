#include "femto/generate/integrand/points.hpp"

#include "femto/compute/algorithms.hpp"
#include "femto/generate/integrand/kernels/weights.hpp"
#include "femto/generate/phase_space/uniforms.hpp"

namespace femto::generate {

HostColumns::HostColumns(compute::Queue& queue, Columns<const double> columns)
    : count_(columns.count()), stride_(columns.stride()) {
  if (count_ > 0)
    values_ = queue.download(Span<const double>(columns.address(), (count_ - 1) * stride_ + columns.rows()));
}

Columns<double> Points::own(std::optional<Stored>& column, compute::Matrix<double> memory) {
  const Columns<double> view = memory.view();
  column = Stored{std::move(memory), view};
  return view;
}

Columns<double> Points::add(Column name, std::size_t numbers) {
  return own(columns_[static_cast<std::size_t>(name)],
             numbers > 0 ? compute::Matrix<double>(queue(), rows(), numbers) : compute::Matrix<double>());
}

Columns<double> Points::add_uniforms(Column name, std::uint32_t draw) {
  return own(columns_[static_cast<std::size_t>(name)], draw_uniforms(queue(), keys_, rows(), draw, 2));
}

void Points::keep(Span<const std::uint32_t> flags) {
  const compute::Buffer<std::uint32_t> kept = compute::compact(queue(), flags);
  if (kept.size() == rows()) return;
  auto points = queue().allocate<std::uint32_t>(kept.size());
  queue().side_by_side([&] {
    queue().launch(kept.size(), GatherIndices{keys_.points, kept, points});
    for (std::optional<Stored>& column : columns_) {
      if (!column || column->view.count() == 0) continue;
      compute::Matrix<double> fewer(queue(), kept.size(), column->view.count());
      compute::gather_rows(queue(), column->view, kept, fewer);
      own(column, std::move(fewer));
    }
  });
  keys_.points = kept_points_ = std::move(points);
}

}  // namespace femto::generate
