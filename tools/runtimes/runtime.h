// All that jitagent knows about one language runtime. Outside this folder only record/,
// which starts the agents, names one.
//
// To add one, define a Runtime in a new file here, and list it in recognise.cpp. A field that is
// left out keeps the generic runtime's value, which assumes nothing.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "tools/jitdump/dump.h"
#include "tools/runtimes/kinds.h"
#include "tools/runtimes/vm_frames.h"
#include "tools/symbols/names.h"

namespace jitagent::runtimes {

// Shell wildcard patterns.
using Patterns = std::span<const char* const>;
bool matches_any(Patterns patterns, std::string_view text);

enum class StackMode : uint8_t { kFramePointers, kUnwind };

// What it means when generated code has no prologue that sets the frame pointer.
enum class WithoutPrologue : uint8_t { kUnknown, kNoFramePointer, kHasFramePointer };

// Sentences for warnings. An empty one means that the runtime offers no way.
struct Advice {
  std::string_view write_dump{};
  std::string_view write_dump_under_record{};  // where `jitagent record` arranges it by itself
  std::string_view keep_frame_pointers{};
  std::string_view write_unwinding_tables{};
};

struct Runtime {
  ThreadRole role_of(std::string_view thread_name) const;
  // As the dump says or, where it does not, as the name suggests.
  jitdump::CodeKind kind_of(const jitdump::Body& body) const;
  // Likewise. Nothing for a stub, and where neither tells.
  std::optional<Tier> tier_of(const jitdump::Body& body, jitdump::CodeKind kind) const;

  std::string_view name = "generic";

  // How it is recognised: by the name of a file that the process maps, or else by a dump.
  Patterns files{};
  bool (*wrote)(const jitdump::Dump&) = [](const jitdump::Dump&) { return false; };

  // Names of generated code.
  Patterns interpreter_names{};
  Patterns stub_names{};
  // From the name in a dump or a perf map to the one that people read.
  std::string (*readable_name)(std::string_view) = [](auto text) { return std::string(text); };
  // Removes from a readable name what differs between two runs, or two bodies of one function.
  std::string (*stable_name)(std::string_view) = [](auto text) { return std::string(text); };
  // For narrow places; empty when there is no shorter form.
  std::string (*short_name)(std::string_view) = symbols::short_native_name;
  std::optional<Tier> (*tier_by_name)(const jitdump::Body&) = [](auto&) {
    return std::optional<Tier>();
  };

  // Threads, by the names that the kernel knows.
  Patterns gc_threads{};
  Patterns compiler_threads{};
  // Whether the kernel's name is what this runtime makes of a whole name that is too long.
  bool (*is_cut_from)(std::string_view kernel_name, std::string_view whole_name) = is_prefix_of;

  // How long before its load record code may have run.
  uint64_t late_load_window_ns = 1'000'000'000;
  bool dump_header_has_wall_time = false;

  // Stacks.
  StackMode best_stacks = StackMode::kFramePointers;
  WithoutPrologue without_prologue = WithoutPrologue::kUnknown;
  // Where an x86-64 interpreter that is one body runs without a frame of its own.
  bool (*interpreter_lacks_frame)(Bytes code, uint64_t offset) = nullptr;
  bool native_code_calls_in = false;  // so a stack that ends in generated code is broken
  // Null where every frame's address tells its name.
  std::unique_ptr<VmFrames> (*open_frames)(const jitdump::Dump&) = nullptr;

  Patterns tuning_flags{};  // left out of a profile's title
  Advice advice{};

  static bool is_prefix_of(std::string_view kernel_name, std::string_view whole_name);
};

// For a Runtime's `wrote`: whether one of our agents says so in the dump.
template <jitdump::Vm::Kind kKind>
bool is_dump_of(const jitdump::Dump& dump) {
  return dump.contents().vm && dump.contents().vm->kind == kKind;
}

const Runtime& generic();

// `paths` are those of a process's program and mapped files. generic() when none tells.
const Runtime& recognise(std::span<const std::string_view> paths);
const Runtime& recognise(const jitdump::Dump& dump);

}  // namespace jitagent::runtimes
