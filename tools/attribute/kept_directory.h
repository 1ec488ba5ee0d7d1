// The directory that `jitagent record --keep` leaves.
#pragma once

#include "tools/attribute/load.h"

namespace jitagent::attribute {

// If the input is such a directory, points the options at what is in it, except where the user has
// named something else.
LoadOptions look_into_kept_directory(LoadOptions options);

}  // namespace jitagent::attribute
