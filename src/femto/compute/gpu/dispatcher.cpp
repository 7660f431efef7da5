#include "femto/compute/gpu/dispatcher.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <typeinfo>

#include "femto/compute/gpu/after_fork.hpp"
#include "femto/compute/gpu/alignment.hpp"
#include "femto/compute/kernels/convoy.hpp"

namespace femto::compute {

/// One call of `send`. It first plans every launch, so that all their arguments can travel in one copy, and
/// likewise all small uploads, and all small downloads.
class Dispatcher::Shipment {
 public:
  explicit Shipment(Dispatcher& owner)
      : owner_(owner), channel_(owner.channel()), device_(owner.backend_.info()) {}

  void send(const std::vector<AlikeCommands>& sets) {
    make_room_for_parcels(sets);
    for (const AlikeCommands& alike : sets) {
      std::visit(
          [&]<class Work>(const Work& /*first*/) {
            std::vector<Work*> all;
            all.reserve(alike.size());
            for (Command* const command : alike) all.push_back(&std::get<Work>(command->work));
            plan(all);
          },
          alike[0]->work);
    }
    if (tables_.size() > owner_.table_bytes_) {
      constexpr std::size_t usually_enough = std::size_t{64} << 10;
      const std::size_t bytes = std::max(2 * tables_.size(), usually_enough);
      owner_.tables_ = owner_.allocator_.allocate(bytes);
      owner_.table_bytes_ = bytes;
    }
    channel_.upload(owner_.tables_.get(), tables_.data(), tables_.size());
    channel_.upload(inbox_.device, inbox_.host.data(), inbox_.filled);
    for (const auto& action : actions_) action();
    channel_.download(outbox_.host.data(), outbox_.device, outbox_.filled);
    if (!has_downloads_) return;
    channel_.wait();
    for (const Move& parcel : parcels_) std::memcpy(parcel.to, parcel.from, parcel.bytes);
  }

  bool has_waited() const { return has_downloads_; }

 private:
  /// Small transfers in one direction, side by side.
  struct Box {
    std::vector<std::byte> host;
    std::byte* device = nullptr;
    std::size_t filled = 0;

    std::size_t take(std::size_t bytes) {
      return std::exchange(filled, filled + round_up(bytes, MoveBytes::word));
    }
  };

  template <class T>
  Span<T> temporary(std::size_t count) {
    return {
        reinterpret_cast<T*>(temporaries_.emplace_back(owner_.allocator_.allocate(count * sizeof(T))).get()),
        count};
  }

  bool is_parcel(const Move& move) const {
    return move.direction != Direction::within_device && move.bytes < device_.tuning.lone_transfer_bytes;
  }

  void make_room_for_parcels(const std::vector<AlikeCommands>& sets) {
    for (const AlikeCommands& alike : sets) {
      for (const Command* const command : alike) {
        const Move* const move = std::get_if<Move>(&command->work);
        if (move != nullptr && alike.size() > 1 && is_parcel(*move))
          (move->direction == Direction::to_device ? inbox_ : outbox_).take(move->bytes);
      }
    }
    for (Box* const box : {&inbox_, &outbox_}) {
      box->host.resize(std::exchange(box->filled, 0));
      box->device = temporary<std::byte>(box->host.size()).address();
    }
  }

  // ---- Kernels

  std::size_t add_to_tables(const void* values, std::size_t bytes) {
    const auto* const first = static_cast<const std::byte*>(values);
    tables_.insert(tables_.end(), first, first + bytes);
    return tables_.size() - bytes;
  }

  // A thread for each item or row, or a group for each group.
  std::size_t group_size_for(KernelKind kind, const Launch& launch) const {
    if (kind == KernelKind::group)
      return round_up(std::clamp<std::size_t>(launch.group_size, 1, max_group_size), device_.warp_width);
    return launch.scratch_bytes > 0 ? lane_group_size : 128;
  }

  void plan(const std::vector<KernelCall*>& calls) {
    const GpuKernel& kernel = *calls[0]->kernel;
    if (kernel.arguments == Arguments::by_value && calls.size() > 1) {
      for (KernelCall* const call : calls) plan(std::vector{call});
      return;
    }
    Launch most{.group_size = 0};
    for (const KernelCall* const call : calls) {
      most.group_size = std::max(most.group_size, call->launch.group_size);
      most.scratch_bytes = std::max(most.scratch_bytes, call->launch.scratch_bytes);
    }
    if (most.scratch_bytes > device_.memory_bytes) throw too_little_memory(device_, most.scratch_bytes);
    const std::size_t group_size = group_size_for(kernel.kind, most);
    GpuWork work{.count = calls[0]->launch.count,
                 .scratch_bytes = kernel.kind == KernelKind::item ? 0 : round_up(most.scratch_bytes, 8),
                 .segment_count = calls.size()};
    std::vector<Segment> segments;
    for (const KernelCall* const call : calls) {
      segments.push_back({work.groups, call->launch.count});
      work.groups += divide_up(call->launch.count, kernel.kind == KernelKind::group ? 1 : group_size);
    }
    if (kernel.arguments == Arguments::by_value) {
      actions_.emplace_back([this, &kernel, group_size, work, arguments = calls[0]->arguments.data()] {
        launch(kernel, arguments, group_size, work);
      });
      return;
    }

    tables_.resize(round_up(tables_.size(), alignof(std::max_align_t)));
    const std::size_t segments_at = add_to_tables(segments.data(), segments.size() * sizeof(Segment)),
                      arguments_at = tables_.size();
    for (const KernelCall* const call : calls) add_to_tables(call->arguments.data(), call->arguments.size());
    actions_.emplace_back([this, &kernel, group_size, work, segments_at, arguments_at] {
      GpuWork placed = work;
      placed.segments = reinterpret_cast<const Segment*>(owner_.tables_.get() + segments_at);
      const std::byte* const arguments = owner_.tables_.get() + arguments_at;
      launch(kernel, static_cast<const void*>(&arguments), group_size, placed);
    });
  }

  void launch(const GpuKernel& kernel, const void* arguments, std::size_t group_size, GpuWork work) {
    constexpr std::size_t max_threads = std::size_t{1} << 30;  // what every runtime can index
    const bool is_group = kernel.kind == KernelKind::group;
    GpuGrid grid{.groups = std::min(work.groups, max_threads / group_size), .group_size = group_size};
    if (is_group && work.scratch_bytes <= device_.most_shared_bytes) grid.shared_bytes = work.scratch_bytes;
    const auto launch_with = [&](std::byte* scratch, std::size_t groups) {
      work.scratch = scratch;
      grid.groups = groups;
      channel_.launching().launch(kernel, arguments, grid, work);
    };
    if (work.scratch_bytes == grid.shared_bytes) return launch_with(nullptr, grid.groups);

    // Only groups that run at the same time need scratch memory, and they get a quarter of the device's at
    // most.
    const std::size_t group_bytes = work.scratch_bytes * (is_group ? 1 : group_size);
    const std::size_t resident = owner_.backend_.driver().resident_groups(kernel, group_size);
    const std::size_t groups =
        std::clamp<std::size_t>(std::min(resident, device_.memory_bytes / 4 / group_bytes), 1, grid.groups);
    if (groups * group_bytes > device_.memory_bytes / 128) {
      owner_.backend_.in_arena(channel_, groups, group_bytes, owner_.allocator_, launch_with);
    } else {
      launch_with(owner_.allocator_.allocate(groups * group_bytes).get(), groups);
    }
  }

  template <class Kernel>
  KernelCall call_of(const Launch& shape, const Kernel& kernel) const {
    const auto bytes = std::as_bytes(std::span(&kernel, 1));
    return {&owner_.backend_.kernel(typeid(Kernel).name()), {bytes.begin(), bytes.end()}, shape};
  }

  void plan_own(std::vector<KernelCall> calls) {
    std::vector<KernelCall*> pointers;
    pointers.reserve(calls.size());
    for (KernelCall& call : calls) pointers.push_back(&call);
    if (!calls.empty()) plan(pointers);
  }

  // ---- Copies

  void plan_alone(const Move& move) {
    actions_.emplace_back([this, &move] {
      if (move.direction == Direction::to_device)
        return channel_.upload(move.to, move.uploaded.data(), move.bytes);
      if (move.direction == Direction::to_host) return channel_.download(move.to, move.from, move.bytes);
      GpuStream& stream = channel_.launching();
      move.from != nullptr ? stream.copy(move.to, move.from, move.bytes) : stream.zero(move.to, move.bytes);
    });
  }

  void plan(const std::vector<Move*>& moves) {
    std::vector<KernelCall> calls;
    for (const Move* const move : moves) {
      has_downloads_ |= move->direction == Direction::to_host;
      if (moves.size() == 1 || (move->direction != Direction::within_device && !is_parcel(*move))) {
        plan_alone(*move);
        continue;
      }
      std::byte* to = move->to;
      const std::byte* from = move->from;
      if (move->direction == Direction::to_device) {
        const std::size_t place = inbox_.take(move->bytes);
        std::ranges::copy(move->uploaded, &inbox_.host[place]);
        from = inbox_.device + place;
      } else if (move->direction == Direction::to_host) {
        const std::size_t place = outbox_.take(move->bytes);
        parcels_.push_back({move->to, &outbox_.host[place], move->bytes, Direction::to_host});
        to = outbox_.device + place;
      }
      calls.push_back(call_of(
          {divide_up(move->bytes, MoveBytes::word)},
          MoveBytes{{reinterpret_cast<std::uint8_t*>(to), move->bytes},
                    {reinterpret_cast<const std::uint8_t*>(from), from != nullptr ? move->bytes : 0}}));
    }
    plan_own(std::move(calls));
  }

  // ---- Scans and sorts. An array this long fills the device, and so is worth the vendor's own algorithm.

  static constexpr std::size_t lone_elements = std::size_t{1} << 20;

  void plan(const std::vector<Scan*>& scans) {
    std::vector<KernelCall> calls;
    for (const Scan* const scan : scans) {
      if (scans.size() > 1 && scan->in.size() < lone_elements) {
        calls.push_back(call_of({.count = 1,
                                 .scratch_bytes = ScanInGroup::runs * sizeof(std::uint32_t),
                                 .group_size = ScanInGroup::runs},
                                ScanInGroup{scan->in, scan->out}));
      } else {
        actions_.emplace_back(
            [this, scan] { channel_.launching().exclusive_scan(scan->in, scan->out, owner_.allocator_); });
      }
    }
    plan_own(std::move(calls));
  }

  template <class Key>
  void plan_alone(Sort<Key> sort) {
    actions_.emplace_back([this, sort] {
      channel_.launching().sort_by_key(sort.keys, sort.values, sort.key_bits, owner_.allocator_);
    });
  }

  template <class Key>
  void plan(const std::vector<Sort<Key>*>& sorts) {
    constexpr std::size_t launches_to_share = 5;
    std::vector<Sort<Key>> small;
    std::size_t total = 0;
    int key_bits = 0;
    for (const Sort<Key>* const sort : sorts) {
      if (sorts.size() < launches_to_share || sort->keys.size() >= lone_elements || total > INT32_MAX) {
        plan_alone(*sort);
        continue;
      }
      small.push_back(*sort);
      total += sort->keys.size();
      key_bits = std::max(key_bits, sort->key_bits);
    }
    if (small.empty()) return;
    const JoinedSorts<Key> joined{temporary<Key>(total), temporary<Key>(total),
                                  temporary<std::uint32_t>(total), temporary<std::uint32_t>(total),
                                  temporary<std::uint32_t>(total)};
    const auto share = [&](bool back) {
      std::vector<KernelCall> calls;
      for (std::uint32_t first = 0; const Sort<Key>& sort : small) {
        const auto owner = static_cast<std::uint32_t>(calls.size());
        calls.push_back(
            call_of({sort.keys.size()}, ShareSort<Key>{joined, sort.keys, sort.values, owner, first, back}));
        first += static_cast<std::uint32_t>(sort.keys.size());
      }
      plan_own(std::move(calls));
    };
    const Span<std::uint32_t> owners(reinterpret_cast<std::uint32_t*>(joined.keys.address()), total);
    share(false);
    plan_alone(Sort<Key>{joined.keys, joined.order, key_bits});
    plan_own({call_of({total}, FindOwners{joined.unsorted_owner, joined.order, owners})});
    plan_alone(Sort<std::uint32_t>{owners, joined.order, static_cast<int>(std::bit_width(small.size()))});
    share(true);
  }

  void plan(const std::vector<std::shared_ptr<Lap>*>& laps) {
    actions_.emplace_back([this, laps] {
      const std::shared_ptr<BackendEvent> now = channel_.stream().record(Timed::yes);
      for (const std::shared_ptr<Lap>* const lap : laps)
        **lap = {(*lap)->stage, owner_.last_lap_, now, 1 / static_cast<double>(laps.size())};
      owner_.last_lap_ = now;
    });
  }

  Dispatcher& owner_;
  Channel& channel_;
  const DeviceInfo& device_;
  std::vector<std::function<void()>> actions_;
  std::vector<std::byte> tables_;
  std::vector<Allocation> temporaries_;
  Box inbox_, outbox_;
  std::vector<Move> parcels_;  // from the outbox to where they were wanted
  bool has_downloads_ = false;
};

Dispatcher::Dispatcher(GpuBackend& backend, std::optional<void*> native_stream, CachingAllocator& allocator)
    : backend_(backend), channel_(backend.take_channel(native_stream)), allocator_(allocator) {}

Dispatcher::~Dispatcher() {
  backend_.return_channel(channel_);
  tables_.reset();
  if (!is_gpu_runtime_inherited()) allocator_.share_unused();
}

Channel& Dispatcher::channel() const {
  refuse_inherited_gpu_runtime();
  return channel_;
}

void Dispatcher::send(std::span<Commands* const> tasks) {
  // From here on the stream's order holds, so memory that is freed can be used again at once.
  const bool was_holding = allocator_.set_holding(false);
  const auto tidy_up = [&] {
    channel_.forget_downloads();
    for (Commands* const commands : tasks) commands->clear();
    allocator_.reuse_held();
    allocator_.set_holding(was_holding);
  };
  bool has_waited = false;
  try {
    Shipment shipment(*this);
    shipment.send(align(tasks, backend_.info().most_shared_bytes));
    has_waited = shipment.has_waited();
  } catch (...) {
    tidy_up();
    throw;
  }
  tidy_up();
  if (has_waited) allocator_.share_unused();
}

void Dispatcher::wait() {
  channel().wait();
  allocator_.share_unused();
}

}  // namespace femto::compute
