// Any bytes as a pprof profile or as folded stacks. What can be read can be merged and summed.
#include <cstdlib>

#include "tools/base/error.h"
#include "tools/inputs/inputs.h"
#include "tools/profile/merge.h"
#include "tools/report/call_tree.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace jitagent;
  std::optional<profile::Profile> read;
  try {
    read = inputs::read_saved(InputFile::from_bytes("fuzz", {data, size}), {},
                              {.samples = 2000, .free_memory = 1 << 20});
  } catch (const Error&) {
    return 0;
  }
  if (!read || read->samples.empty()) return 0;
  const profile::Profile twice = profile::merge({*read, *read});
  uint64_t in_roots = 0;
  for (const report::TreeNode& node :
       report::CallTree(twice, {.method = {}, .threshold = 0, .depth = 3}).nodes) {
    if (node.depth == 0) in_roots += node.total.samples;
  }
  if (in_roots != 2 * read->diagnosis.read) std::abort();
  return 0;
}
