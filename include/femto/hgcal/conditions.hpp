#pragma once

#include "femto/compute/device.hpp"
#include "femto/hgcal/conditions_view.hpp"
#include "femto/hgcal/constants.hpp"

namespace femto::hgcal {

/// The position and calibration of every channel for one interval of validity, in device memory. It is filled
/// by the constructor and only read afterwards, so any number of queues may share it.
class Conditions {
 public:
  explicit Conditions(const Device& device, Constants constants = Constants::built_in());

  const Constants& constants() const { return constants_; }
  const ConditionsView& view() const { return view_; }

 private:
  template <class T>
  Span<const T> keep(const std::vector<T>& table);
  void upload_tables(const Geometry& geometry);
  void scale_channels();

  Constants constants_;
  compute::Queue queue_;
  std::vector<compute::Allocation> tables_;
  compute::Buffer<Channel> channels_;
  ConditionsView view_{};
};

}  // namespace femto::hgcal
