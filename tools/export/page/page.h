// The page with its style and scripts in place; embed.cmake defines these.
#pragma once

#include <string_view>

namespace jitagent::exporter {

extern const std::string_view kPageBeforeProfile;
extern const std::string_view kPageAfterProfile;

}  // namespace jitagent::exporter
