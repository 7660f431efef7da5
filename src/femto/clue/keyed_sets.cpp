#include "femto/clue/keyed_sets.hpp"

#include <algorithm>
#include <deque>
#include <map>

#include "femto/clue/bounds.hpp"
#include "femto/clue/summary.hpp"
#include "femto/core/error.hpp"

namespace femto::clue {
namespace {

using Key = std::vector<std::int64_t>;

Key key_of(const SetKeys& keys, std::size_t row) {
  Key key;
  for (const auto& column : keys) key.push_back(column[row]);
  return key;
}

/// Finds where consecutive rows with one key end, and looks at each value once.
class KeyRuns {
 public:
  KeyRuns(const SetKeys& keys, std::size_t rows) : keys_(keys), rows_(rows), next_change_(keys.size()) {}

  std::size_t end_of(std::size_t begin) {
    std::size_t end = rows_;
    for (std::size_t k = 0; k < keys_.size(); ++k) {
      std::size_t change = std::max(next_change_[k], begin);
      while (change < rows_ && keys_[k][change] == keys_[k][begin]) ++change;
      end = std::min(end, next_change_[k] = change);
    }
    return end;
  }

 private:
  const SetKeys& keys_;
  std::size_t rows_;
  std::vector<std::size_t> next_change_;
};

template <class U>
std::vector<U> take(std::span<const U> column, const std::vector<std::uint32_t>& rows) {
  std::vector<U> taken(column.size());
  for (std::size_t i = 0; i < taken.size(); ++i) taken[i] = column[rows[i]];
  return taken;
}

// Clusters a copy in which `rows` has brought each set together, and translates the result back.
template <class T>
void cluster_reordered(const Clusterer& clusterer, Points<T> points, const std::vector<std::uint32_t>& rows,
                       Clustering<T>& result) {
  std::deque<std::vector<T>> copies;
  const auto reorder = [&](std::span<const T>& column) { column = copies.emplace_back(take(column, rows)); };
  for (auto& column : points.coordinates) reorder(column);
  for (auto& column : points.uncertainties) reorder(column);
  reorder(points.weight);
  reorder(points.sigma);
  const std::vector<std::uint32_t> tag = take(points.tag, rows);
  points.tag = tag;
  Clustering<T> reordered;
  try {
    clusterer(points, reordered);
  } catch (const RowError& error) {
    throw RowError(rows[error.row()], error.cause());
  }
  copies.clear();

  result = reordered;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const std::int32_t higher = reordered.nearest_higher[i];
    result.density[rows[i]] = reordered.density[i];
    result.nearest_higher[rows[i]] = higher < 0 ? -1 : static_cast<std::int32_t>(rows[higher]);
    result.cluster[rows[i]] = reordered.cluster[i];
  }
  std::vector<std::int32_t> new_number(result.seeds.size());
  for (std::uint32_t row = 0, next = 0; row < rows.size(); ++row) {
    if (!result.is_seed(row)) continue;
    new_number[result.cluster[row]] = static_cast<std::int32_t>(next);
    result.seeds[next++] = row;
  }
  for (std::int32_t& cluster : result.cluster) cluster = cluster < 0 ? -1 : new_number[cluster];
}

}  // namespace

template <class T>
void cluster_by_keys(const Clusterer& clusterer, Points<T> points, SetKeys keys, Clustering<T>& result) {
  points.set_sizes = {};
  check_shape(clusterer.config(), points);
  const std::size_t count = points.size();
  std::erase_if(keys, [](const auto& column) { return column.empty(); });
  for (const auto& column : keys) {
    if (column.size() != count) throw InputError("the points' arrays differ in length");
  }
  KeyRuns runs(keys, count);
  std::map<Key, std::int32_t> numbers;
  std::vector<std::size_t> sizes;
  std::vector<std::int32_t> set;  // by row; stays empty while the sets are consecutive
  for (std::size_t begin = 0, end = 0; begin < count; begin = end) {
    end = runs.end_of(begin);
    const auto [entry, is_new] = numbers.try_emplace(key_of(keys, begin), sizes.size());
    if (!is_new && set.empty()) {
      for (std::int32_t number = 0; const std::size_t size : sizes) set.insert(set.end(), size, number++);
    }
    if (!set.empty()) set.resize(end, entry->second);
    if (is_new) sizes.push_back(0);
    sizes[entry->second] += end - begin;
  }
  points.set_sizes = sizes;
  if (set.empty()) return clusterer(points, result);
  cluster_reordered(clusterer, points, list_members(set, sizes.size()).rows, result);
}

std::vector<std::uint32_t> tags_for(std::span<const std::uint64_t> identifiers) {
  std::vector<std::pair<std::uint64_t, std::uint32_t>> sorted(identifiers.size());
  for (std::uint32_t row = 0; row < sorted.size(); ++row) sorted[row] = {identifiers[row], row};
  std::ranges::stable_sort(sorted);  // which is quick on the ascending stretches that files have
  std::vector<std::uint32_t> tags(sorted.size());
  for (std::uint32_t rank = 0; rank < sorted.size(); ++rank) tags[sorted[rank].second] = rank;
  return tags;
}

template void cluster_by_keys(const Clusterer&, Points<float>, SetKeys, Clustering<float>&);
template void cluster_by_keys(const Clusterer&, Points<double>, SetKeys, Clustering<double>&);

}  // namespace femto::clue
