#include "femto/cc/equations/diis.hpp"

#include <algorithm>
#include <cmath>

#include "femto/cc/config.hpp"
#include "femto/cc/equations/spans.hpp"
#include "femto/cc/symmetric_eigen.hpp"
#include "femto/core/message.hpp"

namespace femto::cc {

static_assert(2 * Config::max_diis <= VectorList::capacity);

Diis::Diis(Device device, compute::Queue& queue, const std::vector<Unknowns>& unknowns, int depth,
           double damping)
    : device_(std::move(device)), most_kept_(std::max(depth - 1, 0)), damping_(damping) {
  for (const Unknowns& tensors : unknowns) {
    std::vector<Chunk> own;
    std::vector<int> owners;
    const auto add = [&](std::size_t offset, std::size_t size, int owner, bool is_held) {
      for (std::size_t start = 0; start < size; start += Chunk::longest) {
        owners.push_back(owner);
        if (is_held) own.push_back({offset + start, std::min(Chunk::longest, size - start)});
      }
    };
    if (tensors.layout == nullptr) {
      add(0, tensors.amplitudes.size(), 0, true);  // the first rank's sums count
    } else {
      for (const tensor::BlockLayout::Piece& piece : tensors.layout->pieces)
        add(piece.offset, piece.rows * tensors.layout->blocks[piece.block].columns, piece.owner,
            piece.owner == device_.ranks().rank());
    }
    parts_.push_back({tensors, queue.upload(own), std::move(owners)});
  }
}

Diis::Vector Diis::new_vector(compute::Queue& queue) const {
  Vector made;
  for (const Part& part : parts_) made.push_back(queue.allocate<float>(part.tensors.amplitudes.size()));
  return made;
}

// The shares are added in the order of the chunks, whichever ranks have them.
std::deque<double> Diis::overlaps_of(compute::Queue& queue, const Vector& step, std::size_t older) const {
  std::deque<double> sums(older + 1);
  for (std::size_t p = 0; p < parts_.size(); ++p) {
    VectorList list{};
    for (std::size_t k = 0; k <= older; ++k)
      list.vectors[list.count++] = (k < older ? kept_[k].step : step)[p].view().address();
    const compute::Buffer<Chunk>& chunks = parts_[p].chunks;
    const auto shares = queue.allocate<double>(chunks.size() * sums.size());
    queue.launch({.count = chunks.size(), .scratch_bytes = Overlaps::scratch_bytes, .grain = 32},
                 Overlaps{chunks, list, shares});
    const std::vector<double> own = queue.download(shares);
    const std::vector<std::string> all =
        device_.ranks().all_gather({reinterpret_cast<const char*>(own.data()), own.size() * sizeof(double)});
    std::vector<MessageReader> messages(all.begin(), all.end());
    for (const int owner : parts_[p].owners) {
      for (double& sum : sums) {
        double share = 0;
        messages[owner](share);
        sum += share;
      }
    }
  }
  return sums;
}

double Diis::find_step(compute::Queue& queue) {
  newest_.step = new_vector(queue);
  for (std::size_t p = 0; p < parts_.size(); ++p) {
    const Unknowns& tensors = parts_[p].tensors;
    queue.launch({.count = newest_.step[p].size(), .grain = 1 << 16},
                 Divide<float>{tensors.residual, tensors.denominators, newest_.step[p]});
  }
  newest_.overlaps = overlaps_of(queue, newest_.step, kept_.size());
  return std::sqrt(newest_.overlaps.back());
}

// The c_k of the kept steps e_k that minimise |e + sum c_k (e_k - e)| for the newest step e. Where the
// differences are nearly dependent, the oldest are left out.
std::vector<double> Diis::coefficients() const {
  const std::deque<double>& with_newest = newest_.overlaps;
  const auto gram = [&](int k, int l) {
    return kept_[std::max(k, l)].overlaps[std::min(k, l)] - with_newest[k] - with_newest[l] +
           with_newest.back();
  };
  std::vector<double> solution(kept_.size());
  for (int first = 0; first < kept(); ++first) {
    const int size = kept() - first;
    std::vector<double> scales(size), matrix;
    for (int k = 0; k < size; ++k) scales[k] = 1 / std::sqrt(gram(first + k, first + k));
    if (!std::ranges::all_of(scales, [](double scale) { return std::isfinite(scale); })) continue;
    for (int k = 0; k < size; ++k) {
      for (int l = 0; l < size; ++l) matrix.push_back(gram(first + k, first + l) * scales[k] * scales[l]);
    }
    const SymmetricEigen eigen(matrix, size);
    if (!(eigen.values[0] > 1e-10)) continue;
    for (int which = 0; which < size; ++which) {
      double along = 0;
      for (int k = 0; k < size; ++k)
        along += eigen.component(k, which) * scales[k] * (with_newest.back() - with_newest[first + k]);
      for (int k = 0; k < size; ++k)
        solution[first + k] += along / eigen.values[which] * eigen.component(k, which) * scales[k];
    }
    break;
  }
  return solution;
}

// The next amplitudes are sum c_k (t_k + e_k), where t_k is the present ones less the moves since.
void Diis::advance(compute::Queue& queue) {
  const std::vector<double> shares = coefficients();
  newest_.move = new_vector(queue);
  for (std::size_t p = 0; p < parts_.size(); ++p) {
    Advance kernel{
        .chunks = parts_[p].chunks, .move = newest_.move[p], .amplitudes = parts_[p].tensors.amplitudes};
    const auto add = [&](const Vector& vector, double weight) {
      kernel.weights[kernel.list.count] = weight;
      kernel.list.vectors[kernel.list.count++] = vector[p].view().address();
    };
    double so_far = 0;
    for (std::size_t k = 0; k < kept_.size(); ++k) {
      so_far += shares[k];
      add(kept_[k].step, (1 - damping_) * shares[k]);
      add(kept_[k].move, -so_far);
    }
    add(newest_.step, (1 - damping_) * (1 - so_far));
    queue.launch({.count = kernel.chunks.size(), .scratch_bytes = Advance::scratch_bytes, .grain = 32},
                 kernel);
  }
  kept_.push_back(std::exchange(newest_, {}));
  forget_oldest();
}

void Diis::forget_oldest() {
  while (kept_.size() > most_kept_) {
    kept_.pop_front();
    for (Record& record : kept_) record.overlaps.pop_front();
  }
}

std::vector<Diis::Array> Diis::arrays() const {
  std::vector<Array> all;
  all.reserve(parts_.size() * (1 + 2 * kept_.size()));
  for (const Part& part : parts_)
    all.push_back({part.tensors.layout, span_as<std::byte>(part.tensors.amplitudes), sizeof(double)});
  for (const Record& record : kept_) {
    for (const Vector* vector : {&record.step, &record.move}) {
      for (std::size_t p = 0; p < parts_.size(); ++p)
        all.push_back({all[p].layout, span_as<std::byte>((*vector)[p].view()), sizeof(float)});
    }
  }
  return all;
}

void Diis::restore(compute::Queue& queue, int count, const std::function<void(const Array&)>& read) {
  kept_.clear();
  for (int k = 0; k < count; ++k) kept_.push_back({new_vector(queue), new_vector(queue)});
  for (const Array& array : arrays()) read(array);
  for (int k = 0; k < count; ++k) kept_[k].overlaps = overlaps_of(queue, kept_[k].step, k);
  forget_oldest();
}

}  // namespace femto::cc
