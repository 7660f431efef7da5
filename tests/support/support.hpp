#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "femto/compute/device.hpp"

namespace femto::test {

/// Every device that works here, or only the one that `FEMTO_TEST_DEVICE` names.
std::vector<std::string> usable_devices();

/// A fixture that runs on every usable back end: derive from it and name it in `FEMTO_ON_EVERY_DEVICE`.
class DeviceTest : public testing::TestWithParam<std::string> {
 protected:
  Device device{GetParam()};
};

#define FEMTO_ON_EVERY_DEVICE(Fixture)                                                    \
  INSTANTIATE_TEST_SUITE_P(On, Fixture, testing::ValuesIn(femto::test::usable_devices()), \
                           femto::test::device_label)

std::string device_label(const testing::TestParamInfo<std::string>& info);

/// Where the plug-ins with the kernels of tests/compute/kernels are.
std::filesystem::path test_plugin_folder();

/// A file of tests/data.
std::filesystem::path data_file(std::string_view name);

/// A file under `FEMTO_REFERENCE_DIR`, or nothing if that is not set.
std::optional<std::filesystem::path> reference_file(std::string_view name);

/// The message of the `InputError` that `action` throws, or a text that says that it threw none.
std::string input_error(const std::function<void()>& action);

class TemporaryFolder {
 public:
  TemporaryFolder();
  ~TemporaryFolder();

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path write(const std::string& name, std::string_view bytes) const;

 private:
  std::filesystem::path path_;
};

}  // namespace femto::test
