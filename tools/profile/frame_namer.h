// Turns a located address into the profile's frames, functions and images.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "tools/attribute/locator.h"
#include "tools/profile/interner.h"
#include "tools/profile/load.h"

namespace jitagent::profile {

Category category_of(jitdump::CodeKind kind);

class FrameNamer {
 public:
  FrameNamer(Interner& interner, attribute::Locator& locator, const LoadOptions& options);

  // Appends one machine frame's frames, outermost first.
  void append_frames(const attribute::Location& location, uint64_t address, ThreadRole role,
                     std::vector<FrameId>& frames);

  FunctionId function_of(const attribute::Process& process, attribute::JitDump& dump,
                         const attribute::Residence& body);

  // Call once, at the end: it completes the name of the hypervisor bucket.
  void finish();

 private:
  // A body, or the name of a symbol or an inlined method, by where it is in our own memory.
  struct CodeKey {
    const void* code;
    ImageId image;
    bool operator==(const CodeKey&) const = default;
  };
  struct CodeKeyHash {
    size_t operator()(const CodeKey& key) const {
      return mix(reinterpret_cast<uintptr_t>(key.code), index_of(key.image));
    }
  };
  template <typename Value>
  using ByCode = std::unordered_map<CodeKey, Value, CodeKeyHash>;

  template <typename MakeName>
  FunctionId function_for(const void* code, ImageId image, MakeName make_name);
  std::string jit_name(std::string_view name) const;
  void append_jit_frames(const attribute::Location& location, uint64_t address,
                         std::vector<FrameId>& frames);
  Frame native_frame(const attribute::Location& location, uint64_t address, ThreadRole role);
  Frame kernel_frame(const attribute::Location& location, uint64_t address);
  Frame perf_map_frame(const attribute::Location& location, uint64_t address);
  Frame nameless_frame(ImageId image, Category category);
  ImageId image_elsewhere(attribute::Problem problem, uint64_t address);
  ImageId jit_image(const attribute::Process& process);
  ImageId mapped_image(const attribute::Location& location);
  FunctionId symbol_function(const symbols::Symbol& symbol, ImageId image);
  void place_in_symbol(Frame& frame, uint64_t symbol_address, uint64_t size, uint64_t offset);
  void place_in_jit_image(Frame& frame, const void* code, uint64_t size, uint64_t offset);
  FrameId intern(Frame frame);

  Interner& interner_;
  Profile& profile_;
  attribute::Locator& locator_;
  const LoadOptions& options_;
  std::unordered_map<const void*, ImageId> images_;  // by process or mapping
  ByCode<FunctionId> functions_;
  ByCode<uint64_t> jit_addresses_;
  std::unordered_map<ImageId, uint64_t> jit_image_sizes_;
  std::vector<jitdump::SourceFrame> source_stack_;
  ImageId hypervisor_ = ImageId::kNone;
  uint64_t hypervisor_begin_ = UINT64_MAX;
  uint64_t hypervisor_last_ = 0;
};

}  // namespace jitagent::profile
