// Creates a dump where its reader looks for it, trusting nothing that others could have put there.
#pragma once

#include "libopagent/dump_file.h"
#include "libopagent/settings.h"

namespace jitagent::opagent {

// Opens `file` for this process. A new file gets `header`. Returns 0 or an errno; a failure leaves
// no file behind.
int create_dump(const Settings& settings, std::string_view header, DumpFile& file);

}  // namespace jitagent::opagent
