// The VM of Erlang and Elixir. Each of its processes has a stack of its own, whose root is
// generated code.
#include "tools/runtimes/runtime.h"

namespace jitagent::runtimes {
namespace {

constexpr const char* kBeamFiles[] = {"beam.smp", "beam.*.smp"};
constexpr const char* kBeamStubs[] = {"$global::*", "global::*"};

}  // namespace

extern constexpr Runtime kBeam = {
    .name = "BEAM",
    .files = kBeamFiles,
    .stub_names = kBeamStubs,
    .late_load_window_ns = 0,
    .advice = {.write_dump = "Start erl with +JPperf true.",
               .keep_frame_pointers = "Start erl with +JPperf true."},
};

}  // namespace jitagent::runtimes
