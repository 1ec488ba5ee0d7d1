// The names by which tools/cli knows base's helpers.
#pragma once

#include "tools/base/error.h"
#include "tools/base/text.h"

namespace jitagent::record {

using Words = Strings;
using Recording = struct RecordResult;
using jitagent::join;
using jitagent::split;
constexpr auto tell = print_note;

}  // namespace jitagent::record
