// Turns a located address into the profile's frames, functions and images.
#pragma once

#include <cstdint>
#include <vector>

#include "tools/attribute/sites.h"
#include "tools/profile/interner.h"

namespace jitagent::attribute {

class FrameNamer {
 public:
  FrameNamer(profile::Interner& interner, std::string kernel_build_id, const LoadOptions& options);

  // Gives the machine frame of a site, and appends the frames inlined there,
  // outermost first.
  profile::FrameId name(const NewSite& site, std::vector<profile::FrameId>& inlined);
  // The same frame on a thread of another role than the application's.
  profile::FrameId on_thread(profile::FrameId frame, profile::ThreadRole role);
  // A frame that stands for no code, such as kMissingCaller.
  profile::FrameId placeholder(std::string_view name);

  profile::ImageId image_of(profile::FrameId frame) const {
    return profile_.functions[profile_.frames[frame].function].image;
  }

  // A frame for a whole body, with no place in it.
  profile::Frame frame_of(const Location& location);

  // Call once, at the end: it completes the name of the hypervisor bucket.
  void finish();

 private:
  // A body, or the name of a symbol or a method, by where it is in our own memory.
  template <typename Value>
  using ByCode = profile::FastMap<std::pair<const void*, profile::ImageId>, Value>;

  profile::FunctionId generated_function(std::string_view name, profile::ImageId image,
                                         const runtimes::Runtime& runtime,
                                         std::string_view suffix = {});
  profile::FunctionId native_function(std::string_view name, profile::ImageId image);
  profile::FileId file_of(std::string_view path);
  profile::FrameId name_generated(const Location& location, uint64_t address,
                                  std::vector<profile::FrameId>& inlined);
  profile::Frame interpreted_frame(const NewSite& site);
  profile::Frame native_frame(const Location& location, uint64_t address);
  profile::Frame kernel_frame(const Location& location, uint64_t address);
  profile::Frame perf_map_frame(const Location& location, uint64_t address);
  profile::Frame nameless_frame(profile::ImageId image, profile::Category category);
  profile::ImageId image_elsewhere(Problem problem, uint64_t address);
  profile::ImageId jit_image(const Location& location);
  profile::ImageId mapped_image(const Location& location);
  void place_in_symbol(profile::Frame& frame, uint64_t symbol_address, uint64_t size,
                       uint64_t offset);
  void place_in_jit_image(profile::Frame& frame, const void* code, uint64_t size, uint64_t offset);
  profile::FrameId intern(profile::Frame frame);

  profile::Interner& interner_;
  profile::Profile& profile_;
  std::string kernel_build_id_;
  const LoadOptions& options_;
  ByCode<profile::ImageId> images_;  // by process or mapping
  ByCode<profile::Frame> bodies_;
  ByCode<profile::FunctionId> functions_;
  profile::FastMap<std::pair<std::string_view, profile::ImageId>, profile::FunctionId> by_raw_name_;
  ByCode<profile::FileId> files_;
  ByCode<uint64_t> jit_addresses_;
  std::map<profile::ImageId, uint64_t> jit_image_sizes_;
  std::vector<jitdump::SourceFrame> source_stack_;
  profile::ImageId hypervisor_ = profile::ImageId::kNone;
  uint64_t hypervisor_begin_ = UINT64_MAX;
  uint64_t hypervisor_last_ = 0;
};

}  // namespace jitagent::attribute
