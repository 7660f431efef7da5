#pragma once

#include "femto/compute/constants.hpp"
#include "femto/compute/device.hpp"
#include "femto/tpc/calibration.hpp"
#include "femto/tpc/conditions_view.hpp"

namespace femto::tpc {

/// A detector and its calibration, as tables on a device.
class Conditions {
 public:
  /// Throws `InputError` for a value outside its range.
  explicit Conditions(const Device& device, Detector detector = Detector::built_in(),
                      const Calibration& calibration = {});

  const Detector& detector() const { return detector_; }
  const ConditionsView& view() const { return view_; }

 private:
  Detector detector_;
  compute::Queue queue_;
  compute::Constants tables_;
  ConditionsView view_{};
};

}  // namespace femto::tpc
