#pragma once

#include "femto/generate/ordered/ring_sampler.hpp"

namespace femto::generate {

/// Takes its points through the first weight in pieces that suit the device's cache, and then finishes the
/// survivors of all pieces together.
class RingSampler::Batch {
 public:
  Batch(const RingSampler& sampler, compute::Queue& queue, const RingPass& pass, BatchCutter::Interval cut,
        std::uint64_t all_points);

  RingResult run();

 private:
  bool makes_events() const { return pass_.goal == RingPass::Goal::events; }
  PointKeys keys(std::size_t offset, Span<const std::uint32_t> points) const {
    return {pass_.seed, pass_.stream, cut_.first + offset, points};
  }

  void run_piece(std::size_t offset, std::size_t count);
  std::vector<RingTile> sort_into_tiles(std::size_t offset, std::size_t count, Span<std::uint32_t> sorted);
  void draw(Points& points, Span<const RingTile> tiles);
  void measure(const Points& points);
  void keep_survivors(Points& points, std::size_t offset);
  void finish(StageClock& clock, std::span<Survivor* const> survivors);
  void measure_exactly(const Points& points, std::span<Survivor* const> survivors);

  const RingSampler& sampler_;
  compute::Queue& queue_;
  const RingPass& pass_;
  BatchCutter::Interval cut_;
  std::uint64_t all_points_;
  const Collision& collision_;
  std::vector<Survivor> survivors_;
  compute::Buffer<std::uint32_t> invalid_;
  RingResult result_;
  StageClock clock_{queue_, result_.times};
};

}  // namespace femto::generate
