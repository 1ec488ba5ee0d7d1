// Stands for a monitoring tool that has taken the place of the main profiler, under any id.

#include <cstdio>

#include "agent/clr/corprof.h"

namespace jitagent::clr {
namespace {

constexpr UnknownTable kAnything = {
    .QueryInterface =
        [](void* self, const Guid*, void** out) {
          *out = self;
          return kOk;
        },
    .AddRef = [](void*) { return 1U; },
    .Release = [](void*) { return 1U; },
};

constexpr CallbackTable kCallbacks = [] {
  CallbackTable table{};
  table.unknown = kAnything;
  table.LoadAsNotificationOnly = [](void*, Bool* answer) { return *answer = 0; };
  table.Initialize = [](void*, void*) {
    fputs("the other profiler runs\n", stderr);
    return kOk;
  };
  table.Shutdown = [](void*) { return kOk; };
  return table;
}();
const CallbackTable* profiler = &kCallbacks;

constexpr ClassFactoryTable kFactory = {
    .unknown = kAnything,
    .CreateInstance = [](void*, void*, const Guid* iid,
                         void** out) { return kAnything.QueryInterface(&profiler, iid, out); },
    .unused4 = {},
};
const ClassFactoryTable* factory = &kFactory;

}  // namespace

extern "C" HResult DllGetClassObject(const Guid* /*class_id*/, const Guid* iid, void** out) {
  return kAnything.QueryInterface(&factory, iid, out);
}

}  // namespace jitagent::clr
