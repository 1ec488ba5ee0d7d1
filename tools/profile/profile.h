// The attributed profile: what every output is made from. It knows nothing of perf or of dumps.
//
// Times are nanoseconds on the recording's clock. Strings come from the profiled program: they may
// hold markup, control characters or invalid UTF-8.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tools/events/unit.h"
#include "tools/profile/diagnosis.h"
#include "tools/profile/table.h"
#include "tools/runtimes/kinds.h"

namespace jitagent::profile {

enum class EventId : uint32_t { kNone = UINT32_MAX };
enum class ProcessId : uint32_t { kNone = UINT32_MAX };
enum class ThreadId : uint32_t { kNone = UINT32_MAX };
enum class ImageId : uint32_t { kNone = UINT32_MAX };
enum class FileId : uint32_t { kNone = UINT32_MAX };
enum class SymbolId : uint32_t { kNone = UINT32_MAX };
enum class FunctionId : uint32_t { kNone = UINT32_MAX };
enum class FrameId : uint32_t { kNone = UINT32_MAX };
enum class StackId : uint32_t { kNone = UINT32_MAX };
enum class TierId : uint8_t { kNone = UINT8_MAX };

using events::ThreadState;
using events::Unit;
using runtimes::ThreadRole;
using runtimes::Tier;

struct Event {
  bool is_time() const { return unit != Unit::kOccurrences; }

  std::string name;  // "cpu-clock:u"
  Unit unit = Unit::kOccurrences;
  uint64_t frequency_hz = 0;  // 0: a fixed period
  uint64_t sample_count = 0;  // in this profile, so 0 when filtered out
  uint64_t total_period = 0;
};

// One program in one pid: an exec or a reused pid starts another Process.
struct Process {
  int32_t pid = 0;
  std::string name;        // in full, not cut to 15 characters
  std::string executable;  // empty: unknown
  uint64_t start_ns = 0;   // never before Profile::start_ns
  std::optional<uint64_t> end_ns;
};

struct Thread {
  ProcessId process = ProcessId::kNone;
  int32_t tid = 0;
  std::string name;  // the last it had
  ThreadRole role = ThreadRole::kApplication;
  uint64_t start_ns = 0;  // never before Profile::start_ns
  std::optional<uint64_t> end_ns;
  uint64_t sample_count = 0;
};

enum class ImageKind : uint8_t {
  kNative,     // an executable, a library or the vdso
  kJit,        // one process's generated code
  kKernel,     // the kernel or a module
  kAnonymous,  // memory of no file, the hypervisor bucket, or no mapping at all
};

struct Image {
  ImageKind kind = ImageKind::kAnonymous;
  std::string name;      // "libjvm.so", "7635.jo"
  std::string path;      // as recorded; the dump's for kJit; may be empty
  std::string build_id;  // lower-case hex; may be empty
};

// An image's name without its pid or addresses, so the same in every run: "libjvm.so", "[jit]".
inline std::string_view module_of(const Image& image) {
  if (image.kind == ImageKind::kJit) return "[jit]";
  const std::string_view name = image.name;
  return name.substr(0, std::min(name.find(" (tgid:"), name.find(" (range:")));
}

// What tells two frames apart. Less detail gives far fewer frames and stacks.
enum class Detail : uint8_t {
  kFunctions,  // frames have no line, address or symbol
  kLines,      // frames have no address or symbol
  kAddresses,
};

// Addresses are relative to their image, so they are equal in every process that maps it. In a
// native image they are the ELF file's own (as objdump shows them) less that of its first segment.
// In a JIT image each body gets a range of its own, packed from 0 in order of first use.
inline constexpr uint64_t kNoAddress = UINT64_MAX;

// A run of machine code: an ELF symbol or one compiled body.
struct Symbol {
  ImageId image = ImageId::kNone;
  FunctionId function = FunctionId::kNone;  // gives the name
  uint64_t address = 0;
  uint64_t size = 0;
};

// Unique by name and image, so the same whether inlined or not. Code without a name is one
// function per image, called kNoSymbols.
struct Function {
  std::string name;
  ImageId image = ImageId::kNone;  // never kNone
  FileId file = FileId::kNone;
  std::string short_name{};  // "HashMap.hash"; empty when `name` has no shorter form
};
inline constexpr std::string_view kNoSymbols = "(no symbols)";
// Stands where a stack is known to lack one or more frames.
inline constexpr std::string_view kMissingCaller = "[missing caller]";

// kGc and kCompiler are native code on a thread of that role.
enum class Category : uint8_t {
  kCompiled,
  kInlined,
  kInterpreter,
  kStub,
  kNative,
  kGc,
  kCompiler,
  kKernel,
  kUnknown,
};
inline constexpr size_t kCategoryCount = 9;

// "compiled", "inlined", "interpreter", "stub", "native", "gc", "compiler", "kernel", "unknown".
constexpr std::string_view name_of(Category category) {
  constexpr std::string_view kNames[kCategoryCount] = {"compiled", "inlined", "interpreter",
                                                       "stub",     "native",  "gc",
                                                       "compiler", "kernel",  "unknown"};
  return kNames[static_cast<size_t>(category)];
}

// One machine frame is a Frame of inline_depth 0, then one per inlined call. They share address and
// symbol, and an outer one's line is its call site. A caller's address is its return address - 1.
struct Frame {
  uint64_t address = kNoAddress;
  FunctionId function = FunctionId::kNone;  // never kNone
  SymbolId symbol = SymbolId::kNone;
  FileId file = FileId::kNone;  // of `line`: the function's, unless a line table says otherwise
  uint32_t line = 0;            // 0: unknown
  uint16_t inline_depth = 0;
  Category category = Category::kUnknown;
  TierId tier = TierId::kNone;  // of the machine frame; kNone: unknown, or no code of the program

  bool operator==(const Frame&) const = default;
};

// A node in the tree of all stacks. A caller's id is lower than its callees'.
struct Stack {
  StackId caller = StackId::kNone;  // kNone: a root
  FrameId frame = FrameId::kNone;

  bool operator==(const Stack&) const = default;
};

struct Sample {
  uint64_t time_ns = 0;
  uint64_t period = 0;  // how many events it stands for
  ThreadId thread = ThreadId::kNone;
  StackId stack = StackId::kNone;  // the innermost frame's node; never kNone
  EventId event = EventId::kNone;
  ThreadState state = ThreadState::kRunning;
};

// Generated code came or went. Code that was live at Profile::start_ns is loaded at that time, so
// sizes add up to the live code. Code that is overwritten counts as unloaded.
struct CodeEvent {
  enum class Kind : uint8_t { kLoad, kUnload };

  uint64_t time_ns = 0;
  uint64_t runtime_addr = 0;
  uint64_t size = 0;
  ProcessId process = ProcessId::kNone;
  FunctionId function = FunctionId::kNone;
  Category category = Category::kCompiled;
  Kind kind = Kind::kLoad;
  TierId tier = TierId::kNone;
};

struct Profile {
  // Of the recording; each may be empty.
  std::string title;  // the recorded command in short, or the busiest process
  std::string command_line;
  std::string host;
  std::string os_release;
  std::string architecture;  // "x86_64"

  uint64_t start_ns = 0;  // every time in the profile lies in [start_ns, end_ns]
  uint64_t end_ns = 0;
  std::optional<uint64_t> start_unix_ns;  // the wall clock at start_ns

  Table<EventId, Event> events;
  Table<ProcessId, Process> processes;  // only those with samples
  Table<ThreadId, Thread> threads;      // only those with samples
  Table<ImageId, Image> images;
  Table<FileId, std::string> files;
  Table<SymbolId, Symbol> symbols;
  Table<FunctionId, Function> functions;
  Table<TierId, Tier> tiers;
  Table<FrameId, Frame> frames;        // each is unique
  Table<StackId, Stack> stacks;        // each is unique
  std::vector<Sample> samples;         // by time
  std::vector<CodeEvent> code_events;  // by time

  Diagnosis diagnosis;
};

// What a function is known by in every run and process: its module and its name.
inline std::pair<std::string_view, std::string_view> identity_of(const Profile& profile,
                                                                 FunctionId id) {
  const Function& function = profile.functions[id];
  return {module_of(profile.images[function.image]), function.name};
}

}  // namespace jitagent::profile
