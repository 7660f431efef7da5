#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/session.hpp"

namespace femto::cli {

void add_devices(Command femto) {
  femto.subcommand("devices", "List the devices, and say why any cannot be used")
      .action([](Session& session) {
        const std::string& chosen = session.device().name();
        for (const compute::DeviceStatus& device : compute::list_devices()) {
          const char* const state = device.name == chosen ? "chosen" : device.usable ? "usable" : "unusable";
          session.print(fmt::format("{:<9} {:<9} {}\n", device.name, state, device.detail));
          session.summary()["devices"].push_back({{"name", device.name},
                                                  {"usable", device.usable},
                                                  {"is_gpu", device.is_gpu},
                                                  {"detail", device.detail}});
        }
      });
}

}  // namespace femto::cli
