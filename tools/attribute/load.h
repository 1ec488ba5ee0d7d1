#pragma once

#include "tools/profile/load.h"

namespace jitagent::attribute {
using profile::load;
using profile::LoadOptions;
}  // namespace jitagent::attribute
