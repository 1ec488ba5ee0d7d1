#include "tools/attribute/frame_namer.h"

#include <fmt/core.h>

#include "tools/base/text.h"
#include "tools/symbols/names.h"

namespace jitagent::attribute {
namespace {

using events::Mapping;
using profile::Category;
using profile::Detail;
using profile::FileId;
using profile::Frame;
using profile::FrameId;
using profile::Function;
using profile::FunctionId;
using profile::Image;
using profile::ImageId;
using profile::ImageKind;
using profile::Interner;
using profile::kNoAddress;
using profile::kNoSymbols;
using profile::ThreadRole;

Category category_of(jitdump::CodeKind kind) {
  if (kind == jitdump::CodeKind::kInterpreter) return Category::kInterpreter;
  return kind == jitdump::CodeKind::kStub ? Category::kStub : Category::kCompiled;
}

// As OProfile names memory that has no file.
std::string range_name(const Mapping& mapping) {
  const std::string_view path = process::path_of(mapping);
  return fmt::format("{} (tgid:{} range:{:#x}-{:#x})",
                     path.empty() || path == "//anon" ? "anon" : base_name(path), mapping.pid,
                     mapping.runtime_addr, mapping.runtime_addr + mapping.size);
}

}  // namespace

FrameNamer::FrameNamer(Interner& interner, std::string kernel_build_id, const LoadOptions& options)
    : interner_(interner),
      profile_(interner.profile()),
      kernel_build_id_(std::move(kernel_build_id)),
      options_(options) {}

FrameId FrameNamer::name(const NewSite& site, std::vector<FrameId>& inlined) {
  const Location& location = site.location;
  const uint64_t address = site.address;
  if (site.context != 0) return intern(interpreted_frame(site));
  if (!site.gap.empty()) return placeholder(site.gap);
  switch (location.kind) {
    case Location::Kind::kJit:
      if (location.residence != nullptr) return name_generated(location, address, inlined);
      return intern(nameless_frame(jit_image(location), Category::kUnknown));
    case Location::Kind::kPerfMap:
      return intern(perf_map_frame(location, address));
    case Location::Kind::kNative:
      return intern(native_frame(location, address));
    case Location::Kind::kKernel:
      return intern(kernel_frame(location, address));
    case Location::Kind::kAnonymous:
      return intern(nameless_frame(mapped_image(location), Category::kUnknown));
    case Location::Kind::kElsewhere:
      break;
  }
  return intern(nameless_frame(image_elsewhere(location.problem, address), Category::kUnknown));
}

FrameId FrameNamer::on_thread(FrameId frame, ThreadRole role) {
  Frame changed = profile_.frames[frame];
  if (changed.category != Category::kNative) return frame;
  changed.category = role == ThreadRole::kGc ? Category::kGc : Category::kCompiler;
  return interner_.frame(changed);
}

FrameId FrameNamer::placeholder(std::string_view name) {
  const ImageId image = image_elsewhere(Problem::kUnmapped, 0);
  return intern({.function = interner_.function(std::string(name), image)});
}

// A method is inlined into many bodies, each of which has its own copy of the name.
FunctionId FrameNamer::generated_function(std::string_view name, ImageId image,
                                          const runtimes::Runtime& runtime,
                                          std::string_view suffix) {
  const auto make = [&] {
    const std::string readable = runtime.readable_name(symbols::demangle_native(name));
    const std::string shown = options_.bodies ? readable : runtime.stable_name(readable);
    const FunctionId id = interner_.function(shown + std::string(suffix), image);
    const std::string short_name = runtime.short_name(shown);
    if (!short_name.empty()) profile_.functions[id].short_name = short_name + std::string(suffix);
    return id;
  };
  if (!suffix.empty()) return make();
  auto [copy, is_new_copy] = functions_.try_emplace({name.data(), image});
  if (!is_new_copy && !name.empty()) return copy->second;
  auto [entry, is_new] = by_raw_name_.try_emplace({name, image});
  if (is_new) entry.value() = make();
  return copy.value() = entry->second;
}

FunctionId FrameNamer::native_function(std::string_view name, ImageId image) {
  auto [entry, is_new] = functions_.try_emplace({name.data(), image});
  if (!is_new) return entry->second;
  const FunctionId id = entry.value() = interner_.function(symbols::demangle_native(name), image);
  Function& function = profile_.functions[id];
  function.short_name = symbols::short_native_name(function.name);
  return id;
}

FileId FrameNamer::file_of(std::string_view path) {
  if (path.empty()) return FileId::kNone;
  auto [entry, is_new] = files_.try_emplace({path.data(), ImageId::kNone});
  if (is_new) entry.value() = interner_.file(path);
  return entry->second;
}

Frame FrameNamer::frame_of(const Location& location) {
  jit_code::TimedDump& dump = *location.dump;
  const jit_code::Residence& residence = *location.residence;
  const ImageId image = jit_image(location);
  auto [entry, is_new] = bodies_.try_emplace({&residence, image});
  if (!is_new) return entry->second;
  const jitdump::Body& body = dump.body_of(residence);
  Frame& frame = entry.value();
  frame.function = generated_function(body.name, image, dump.runtime(),
                                      options_.bodies ? dump.suffix_of(residence) : "");
  frame.category = category_of(residence.kind);
  if (const auto tier = dump.runtime().tier_of(body, residence.kind))
    frame.tier = interner_.tier(*tier);
  return frame;
}

FrameId FrameNamer::name_generated(const Location& location, uint64_t address,
                                   std::vector<FrameId>& inlined) {
  const jit_code::Residence& residence = *location.residence;
  const uint64_t offset = address - residence.begin;
  Frame frame = frame_of(location);
  place_in_jit_image(frame, &residence, residence.end - residence.begin, offset);

  const jitdump::SourceMap& source = location.dump->source_of(residence);
  source.stack_at(offset, source_stack_);
  if (!options_.inline_frames) source_stack_.resize(1);
  const ImageId image = profile_.functions[frame.function].image;
  FrameId outermost = FrameId::kNone;
  for (const jitdump::SourceFrame& level : source_stack_) {
    const bool is_inlined = frame.inline_depth > 0;
    if (is_inlined) {
      frame.function = generated_function(level.name, image, location.dump->runtime());
      frame.category = Category::kInlined;
    }
    FileId& own_file = profile_.functions[frame.function].file;
    if (own_file == FileId::kNone) own_file = file_of(is_inlined ? level.file : source.file());
    frame.file = options_.detail == Detail::kFunctions ? own_file : file_of(level.file);
    frame.line = level.line;
    (is_inlined ? inlined.emplace_back() : outermost) = intern(frame);
    ++frame.inline_depth;
  }
  return outermost;
}

// It is the same function as the method's compiled and inlined frames.
Frame FrameNamer::interpreted_frame(const NewSite& site) {
  const auto [source, own_file] = site.vm_frames->position_of(site.context);
  const FunctionId id =
      generated_function(source.name, jit_image(site.location), site.location.dump->runtime());
  Function& function = profile_.functions[id];
  if (function.file == FileId::kNone) function.file = file_of(own_file);
  return {.function = id,
          .file = options_.detail == Detail::kFunctions ? function.file : file_of(source.file),
          .line = source.line,
          .category = Category::kInterpreter,
          .tier = interner_.tier(profile::Tier::interpreted())};
}

Frame FrameNamer::native_frame(const Location& location, uint64_t address) {
  const ImageId image = mapped_image(location);
  const bool injected = profile_.images[image].kind == ImageKind::kJit;
  const Category category = injected ? Category::kCompiled : Category::kNative;
  const uint64_t first_addr = location.image->first_elf_addr();
  if (!location.symbol || !location.elf_addr) {
    const Mapping& mapping = *location.mapping;
    Frame frame = nameless_frame(image, category);
    frame.address = location.elf_addr ? *location.elf_addr - first_addr
                                      : address - mapping.runtime_addr + mapping.file_offset;
    return frame;
  }

  const symbols::Symbol& symbol = *location.symbol;
  const uint64_t offset = *location.elf_addr - symbol.address;
  Frame frame{.category = category};
  if (injected) {
    frame.function = generated_function(symbol.name, image, *location.dumps->runtime);
    place_in_jit_image(frame, symbol.name.data(), symbol.size, offset);
  } else {
    frame.function = native_function(symbol.name, image);
    place_in_symbol(frame, symbol.address - first_addr, symbol.size, offset);
  }
  const symbols::ElfFile* elf = options_.native_lines ? location.image->elf() : nullptr;
  if (const auto line = elf != nullptr ? elf->line_at(*location.elf_addr) : std::nullopt) {
    frame.file = interner_.file(line->file);
    frame.line = line->line;
    FileId& own_file = profile_.functions[frame.function].file;
    if (own_file == FileId::kNone)
      own_file = interner_.file(elf->line_at(symbol.address).value_or(*line).file);
  }
  return frame;
}

Frame FrameNamer::kernel_frame(const Location& location, uint64_t address) {
  const Mapping* mapping = location.mapping;
  const bool module = mapping != nullptr && !mapping->path.starts_with(process::kKernelName);
  const ImageId image = interner_.image(
      module ? Image{ImageKind::kKernel, std::string(base_name(mapping->path)), mapping->path,
                     mapping->build_id}
             : Image{ImageKind::kKernel, std::string(process::kKernelName), "", kernel_build_id_});
  if (!location.symbol) return nameless_frame(image, Category::kKernel);
  const symbols::Symbol& symbol = *location.symbol;
  Frame frame{.function = native_function(symbol.name, image), .category = Category::kKernel};
  if (mapping != nullptr && symbol.address >= mapping->runtime_addr) {
    place_in_symbol(frame, symbol.address - mapping->runtime_addr, symbol.size,
                    address - symbol.address);
  }
  return frame;
}

Frame FrameNamer::perf_map_frame(const Location& location, uint64_t address) {
  const std::string& path = location.perf_map->path;
  const ImageId image = interner_.image({ImageKind::kJit, std::string(base_name(path)), path, ""});
  const symbols::Symbol& symbol = *location.symbol;
  Frame frame{.function = generated_function(symbol.name, image, *location.dumps->runtime),
              .category = Category::kCompiled};
  place_in_jit_image(frame, symbol.name.data(), symbol.size, address - symbol.address);
  return frame;
}

Frame FrameNamer::nameless_frame(ImageId image, Category category) {
  return {.function = native_function(kNoSymbols, image), .category = category};
}

ImageId FrameNamer::image_elsewhere(Problem problem, uint64_t address) {
  const char* name = problem == Problem::kHypervisor ? "[hypervisor_bucket]"
                     : problem == Problem::kGuest    ? "[guest]"
                                                     : "[unknown]";
  const ImageId image = interner_.image({ImageKind::kAnonymous, name, "", ""});
  if (problem == Problem::kHypervisor) {
    hypervisor_ = image;
    hypervisor_begin_ = std::min(hypervisor_begin_, address);
    hypervisor_last_ = std::max(hypervisor_last_, address);
  }
  return image;
}

ImageId FrameNamer::jit_image(const Location& location) {
  const process::Process& process = *location.process;
  auto [entry, is_new] = images_.try_emplace({&process, ImageId::kNone});
  if (is_new) {
    const std::string& path = location.dumps->dumps.front()->dump().path();
    entry.value() = interner_.image({ImageKind::kJit, fmt::format("{}.jo", process.pid), path, ""});
  }
  return entry->second;
}

ImageId FrameNamer::mapped_image(const Location& location) {
  const Mapping& mapping = *location.mapping;
  auto [entry, is_new] = images_.try_emplace({&mapping, ImageId::kNone});
  if (!is_new) return entry->second;
  const std::string path(process::path_of(mapping));
  Image image;
  if (location.image == nullptr) {
    image = {ImageKind::kAnonymous, range_name(mapping), "", ""};
  } else if (process::pid_of_injected_file(path)) {
    image = {ImageKind::kJit, fmt::format("{}.jo", mapping.pid), "", ""};
  } else {
    image = {ImageKind::kNative,
             path == "[vdso]" ? range_name(mapping) : std::string(base_name(path)), path,
             location.image->build_id()};
  }
  return entry.value() = interner_.image(image);
}

void FrameNamer::place_in_symbol(Frame& frame, uint64_t symbol_address, uint64_t size,
                                 uint64_t offset) {
  if (options_.detail != Detail::kAddresses) return;
  const ImageId image = profile_.functions[frame.function].image;
  frame.symbol = interner_.symbol({image, frame.function, symbol_address, size});
  frame.address = symbol_address + offset;
}

void FrameNamer::place_in_jit_image(Frame& frame, const void* code, uint64_t size,
                                    uint64_t offset) {
  if (options_.detail != Detail::kAddresses) return;
  const ImageId image = profile_.functions[frame.function].image;
  uint64_t& image_size = jit_image_sizes_[image];
  const auto [entry, is_new] = jit_addresses_.try_emplace({code, image}, image_size);
  if (is_new) image_size += size;
  place_in_symbol(frame, entry->second, size, offset);
}

FrameId FrameNamer::intern(Frame frame) {
  if (options_.detail != Detail::kAddresses) frame.address = kNoAddress;
  if (options_.detail == Detail::kFunctions) frame.line = 0;
  return interner_.frame(frame);
}

void FrameNamer::finish() {
  if (hypervisor_ == ImageId::kNone) return;
  profile_.images[hypervisor_].name +=
      fmt::format(" (range:{:#x}-{:#x})", hypervisor_begin_, hypervisor_last_);
}

}  // namespace jitagent::attribute
