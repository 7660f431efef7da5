#include "support/support.hpp"

#include <algorithm>
#include <cstdlib>
#include <fstream>

#include "femto/core/error.hpp"

namespace femto::test {

std::vector<std::string> usable_devices() {
  static const std::vector<std::string> names = [] {
    if (const char* const only = std::getenv("FEMTO_TEST_DEVICE")) return std::vector<std::string>{only};
    std::vector<std::string> usable;
    for (const compute::DeviceStatus& device : compute::list_devices()) {
      if (device.usable) usable.push_back(device.name);
    }
    return usable;
  }();
  return names;
}

std::string device_label(const testing::TestParamInfo<std::string>& info) {
  std::string label = info.param;
  std::ranges::replace(label, ':', '_');
  return label;
}

std::filesystem::path test_plugin_folder() {
  const char* const other = std::getenv("FEMTO_TEST_PLUGINS");
  return other != nullptr ? other : FEMTO_TEST_PLUGINS;
}

std::filesystem::path data_file(std::string_view name) {
  const char* const other = std::getenv("FEMTO_TEST_DATA");
  return std::filesystem::path(other != nullptr ? other : FEMTO_TEST_DATA) / name;
}

std::optional<std::filesystem::path> reference_file(std::string_view name) {
  const char* const folder = std::getenv("FEMTO_REFERENCE_DIR");
  if (folder == nullptr || *folder == '\0') return std::nullopt;
  return std::filesystem::path(folder) / name;
}

std::string input_error(const std::function<void()>& action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  return "(no InputError was thrown)";
}

TemporaryFolder::TemporaryFolder() {
  std::string pattern = std::filesystem::temp_directory_path() / "femto-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw Error("cannot make a temporary folder");
  path_ = pattern;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::filesystem::path TemporaryFolder::write(const std::string& name, std::string_view bytes) const {
  std::filesystem::path file = path_ / name;
  std::filesystem::create_directories(file.parent_path());
  std::ofstream(file, std::ios::binary) << bytes;
  return file;
}

}  // namespace femto::test
