// Makes a work directory readable on another machine.
#pragma once

#include <vector>

#include "tools/profile/profile.h"
#include "tools/record/target.h"
#include "tools/record/work_dir.h"

namespace jitagent::record {

// Copies in what `profile` was made from and is not there yet: the sampled binaries with their
// debug files, the kernel's symbols, and dumps that were written elsewhere. Throws an Error.
void make_self_contained(const WorkDir& work, const profile::Profile& profile,
                         const std::vector<Target>& targets);

}  // namespace jitagent::record
