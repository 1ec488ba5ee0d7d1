#include "agent/clr/profiler.h"

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <memory>

#include "agent/clr/reporter.h"
#include "agent/common/messages.h"
#include "agent/common/options.h"
#include "agent/common/recorder.h"

namespace jitagent::clr {
namespace {

// Never destroyed: other threads can be in a callback while the process exits.
constinit agent::Recorder recorder;
constinit std::atomic<Reporter*> reporter = nullptr;

// The runtime's threads expect their errno back, and no exception.
template <typename Work>
HResult notify(Work work) noexcept {
  const int host_errno = errno;
  Reporter* active = reporter;
  if (active != nullptr && recorder.is_open()) recorder.guard([&] { work(*active); });
  errno = host_errno;
  return kOk;
}

bool start(void* info) {
  const std::optional<agent::Options> options = agent::read_options(getenv("JITAGENT_OPTIONS"));
  if (!options || options->only_asks || options->stop) return false;
  const std::optional<Runtime> runtime = Runtime::connect(info);
  if (!runtime || failed(runtime->subscribe())) {
    agent::say(
        "this .NET runtime refuses a profiler. Nothing is recorded; the application runs on.");
    return false;
  }
  auto started = std::make_unique<Reporter>(*runtime, recorder, *options);
  if (!recorder.start(*options)) return false;
  recorder.describe_vm(OP_VM_CORECLR, "CoreCLR", nullptr, 0);
  reporter = started.release();
  return true;
}

HResult initialize(void* /*self*/, void* info) noexcept {
  try {
    // The library may be listed both as the profiler and as a notification profiler.
    if (reporter == nullptr && start(info)) return kOk;
  } catch (...) {
    agent::say("out of memory while starting. Nothing is recorded; the application runs on.");
  }
  return kCancelActivation;
}

HResult shut_down(void* /*self*/) noexcept {
  notify([](Reporter& r) { r.finish(); });
  recorder.stop();
  return kOk;
}

HResult answer_yes(Bool* answer) {
  if (answer != nullptr) *answer = 1;
  return kOk;
}

// Both objects are static, so references need no counting.
template <bool (*kImplements)(const Guid&)>
constexpr UnknownTable kUnknownTable = {
    .QueryInterface =
        [](void* self, const Guid* iid, void** out) {
          if (iid == nullptr || out == nullptr) return kNullPointer;
          *out = *iid == kUnknownIid || kImplements(*iid) ? self : nullptr;
          return *out != nullptr ? kOk : kNoInterface;
        },
    .AddRef = [](void*) { return 1U; },
    .Release = [](void*) { return 1U; },
};

bool is_callback_iid(const Guid& iid) {
  return std::find(kCallbackIids.begin(), kCallbackIids.end(), iid) != kCallbackIids.end();
}

bool is_factory_iid(const Guid& iid) {
  return iid == kClassFactoryIid;
}

constexpr CallbackTable make_callbacks() {
  CallbackTable table{};
  table.unknown = kUnknownTable<is_callback_iid>;
  table.Initialize = initialize;
  table.Shutdown = shut_down;
  // A late profiler is not told of precompiled code.
  table.InitializeForAttach = [](void*, void*, void*, uint32_t) { return kNotAttachable; };
  // This leaves the place of the main profiler to another tool.
  table.LoadAsNotificationOnly = [](void*, Bool* answer) { return answer_yes(answer); };

  // The runtime does what it would without us, unless another profiler objects.
  table.JITCachedFunctionSearchStarted = [](void*, FunctionId, Bool* use_cached) {
    return answer_yes(use_cached);
  };
  table.JITInlining = [](void*, FunctionId, FunctionId, Bool* should_inline) {
    return answer_yes(should_inline);
  };

  table.JITCachedFunctionSearchFinished = [](void*, FunctionId id, int32_t outcome) {
    if (outcome != kCachedFunctionFound) return kOk;
    return notify([&](Reporter& r) { r.found_precompiled(id); });
  };
  table.JITCompilationFinished = [](void*, FunctionId id, HResult status, Bool) {
    if (failed(status)) return kOk;
    return notify([&](Reporter& r) { r.compiled(id, ReJitId::kOriginal); });
  };
  table.ReJITCompilationFinished = [](void*, FunctionId id, ReJitId rejit, HResult status, Bool) {
    if (failed(status)) return kOk;
    return notify([&](Reporter& r) { r.compiled(id, rejit); });
  };
  table.DynamicMethodJITCompilationFinished = [](void*, FunctionId id, HResult status, Bool) {
    if (failed(status)) return kOk;
    return notify([&](Reporter& r) { r.compiled_dynamic(id); });
  };
  table.DynamicMethodUnloaded = [](void*, FunctionId id) {
    return notify([&](Reporter& r) { r.unloading(id); });
  };
  table.ModuleLoadFinished = [](void*, ModuleId id, HResult status) {
    if (failed(status)) return kOk;
    return notify([&](Reporter& r) { r.loaded(id); });
  };
  table.ModuleUnloadStarted = [](void*, ModuleId id) {
    return notify([&](Reporter& r) { r.unloading(id); });
  };
  return table;
}

constexpr CallbackTable kCallbacks = make_callbacks();
constinit const CallbackTable* profiler = &kCallbacks;

constexpr ClassFactoryTable kFactory = {
    .unknown = kUnknownTable<is_factory_iid>,
    .CreateInstance =
        [](void*, void* outer, const Guid* iid, void** out) {
          if (outer != nullptr) return kNoAggregation;
          return kCallbacks.unknown.QueryInterface(&profiler, iid, out);
        },
    .unused4 = {},
};
constinit const ClassFactoryTable* factory = &kFactory;

}  // namespace

HResult DllGetClassObject(const Guid* class_id, const Guid* iid, void** out) {
  if (class_id == nullptr || out == nullptr) return kNullPointer;
  *out = nullptr;
  if (*class_id != kProfilerId) {
    // The runtime would go on in silence.
    agent::say(
        "libjitagent_clr.so needs CORECLR_PROFILER={7B1D5C52-3E0A-4F6B-9C47-A1D2E8F03B69}. "
        "Nothing is recorded; the application runs on.");
    return kClassNotAvailable;
  }
  return kFactory.unknown.QueryInterface(&factory, iid, out);
}

}  // namespace jitagent::clr
