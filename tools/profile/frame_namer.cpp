#include "tools/profile/frame_namer.h"

#include <fmt/core.h>

#include "tools/base/text.h"
#include "tools/symbols/names.h"

namespace jitagent::profile {
namespace {

using attribute::Location;
using attribute::Mapping;
using attribute::Problem;

Category native_category(ThreadRole role) {
  if (role == ThreadRole::kGc) return Category::kGc;
  return role == ThreadRole::kCompiler ? Category::kCompiler : Category::kNative;
}

// As OProfile names memory that has no file.
std::string range_name(const Mapping& mapping) {
  const std::string_view path = attribute::path_of(mapping);
  return fmt::format("{} (tgid:{} range:{:#x}-{:#x})",
                     path.empty() || path == "//anon" ? "anon" : base_name(path), mapping.pid,
                     mapping.runtime_addr, mapping.runtime_addr + mapping.size);
}

}  // namespace

Category category_of(jitdump::CodeKind kind) {
  if (kind == jitdump::CodeKind::kInterpreter) return Category::kInterpreter;
  return kind == jitdump::CodeKind::kStub ? Category::kStub : Category::kCompiled;
}

FrameNamer::FrameNamer(Interner& interner, attribute::Locator& locator, const LoadOptions& options)
    : interner_(interner), profile_(interner.profile()), locator_(locator), options_(options) {}

void FrameNamer::append_frames(const Location& location, uint64_t address, ThreadRole role,
                               std::vector<FrameId>& frames) {
  Frame frame;
  switch (location.kind) {
    case Location::Kind::kJit:
      if (location.body != nullptr) return append_jit_frames(location, address, frames);
      frame = nameless_frame(jit_image(*location.process), Category::kUnknown);
      break;
    case Location::Kind::kPerfMap:
      frame = perf_map_frame(location, address);
      break;
    case Location::Kind::kNative:
      frame = native_frame(location, address, role);
      break;
    case Location::Kind::kKernel:
      frame = kernel_frame(location, address);
      break;
    case Location::Kind::kAnonymous:
      frame = nameless_frame(mapped_image(location), Category::kUnknown);
      break;
    case Location::Kind::kElsewhere:
      frame = nameless_frame(image_elsewhere(location.problem, address), Category::kUnknown);
      break;
  }
  frames.push_back(intern(frame));
}

template <typename MakeName>
FunctionId FrameNamer::function_for(const void* code, ImageId image, MakeName make_name) {
  const auto [entry, is_new] = functions_.try_emplace({code, image});
  if (is_new) entry->second = interner_.function(make_name(), image);
  return entry->second;
}

std::string FrameNamer::jit_name(std::string_view name) const {
  const std::string readable = symbols::demangle_java(symbols::demangle_native(name));
  return options_.bodies ? readable : symbols::stable_name(readable);
}

FunctionId FrameNamer::function_of(const attribute::Process& process, attribute::JitDump& dump,
                                   const attribute::Residence& body) {
  return function_for(&body, jit_image(process), [&] {
    return jit_name(dump.function_of(body).name) + (options_.bodies ? dump.suffix_of(body) : "");
  });
}

void FrameNamer::append_jit_frames(const Location& location, uint64_t address,
                                   std::vector<FrameId>& frames) {
  const attribute::Residence& body = *location.body;
  const uint64_t offset = address - body.begin;
  Frame frame;
  frame.function = function_of(*location.process, *location.dump, body);
  frame.category = category_of(location.dump->kind_of(body));
  place_in_jit_image(frame, &body, body.end - body.begin, offset);

  const jitdump::SourceMap& source = location.dump->source_of(body);
  source.stack_at(offset, source_stack_);
  if (!options_.inline_frames) source_stack_.resize(1);
  const ImageId image = profile_.functions[frame.function].image;
  for (const jitdump::SourceFrame& level : source_stack_) {
    const bool inlined = frame.inline_depth > 0;
    if (inlined) {
      frame.function = function_for(level.name.data(), image, [&] { return jit_name(level.name); });
      frame.category = Category::kInlined;
    }
    FileId& own_file = profile_.functions[frame.function].file;
    if (own_file == FileId::kNone) own_file = interner_.file(inlined ? level.file : source.file());
    frame.file = options_.detail == Detail::kFunctions ? own_file : interner_.file(level.file);
    frame.line = level.line;
    frames.push_back(intern(frame));
    ++frame.inline_depth;
  }
}

FunctionId FrameNamer::symbol_function(const symbols::Symbol& symbol, ImageId image) {
  return function_for(symbol.name.data(), image, [&] {
    const bool generated = profile_.images[image].kind == ImageKind::kJit;
    return generated ? jit_name(symbol.name) : symbols::demangle_native(symbol.name);
  });
}

Frame FrameNamer::native_frame(const Location& location, uint64_t address, ThreadRole role) {
  const ImageId image = mapped_image(location);
  const bool injected = profile_.images[image].kind == ImageKind::kJit;
  const Category category = injected ? Category::kCompiled : native_category(role);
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
  Frame frame{.function = symbol_function(symbol, image), .category = category};
  if (injected) {
    place_in_jit_image(frame, symbol.name.data(), symbol.size, offset);
  } else {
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
  const bool module = mapping != nullptr && !mapping->path.starts_with(attribute::kKernelName);
  const ImageId image =
      interner_.image(module ? Image{ImageKind::kKernel, std::string(base_name(mapping->path)),
                                     mapping->path, mapping->build_id}
                             : Image{ImageKind::kKernel, std::string(attribute::kKernelName), "",
                                     locator_.kernel().build_id});
  if (!location.symbol) return nameless_frame(image, Category::kKernel);
  const symbols::Symbol& symbol = *location.symbol;
  Frame frame{.function = symbol_function(symbol, image), .category = Category::kKernel};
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
  Frame frame{.function = symbol_function(symbol, image), .category = Category::kCompiled};
  place_in_jit_image(frame, symbol.name.data(), symbol.size, address - symbol.address);
  return frame;
}

Frame FrameNamer::nameless_frame(ImageId image, Category category) {
  const auto name = [] { return std::string(kNoSymbols); };
  return {.function = function_for(nullptr, image, name), .category = category};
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

ImageId FrameNamer::jit_image(const attribute::Process& process) {
  const auto [entry, is_new] = images_.try_emplace(&process);
  if (is_new) {
    const std::string& path = locator_.dumps_of(process).dumps.front()->dump().path();
    entry->second = interner_.image({ImageKind::kJit, fmt::format("{}.jo", process.pid), path, ""});
  }
  return entry->second;
}

ImageId FrameNamer::mapped_image(const Location& location) {
  const Mapping& mapping = *location.mapping;
  const auto [entry, is_new] = images_.try_emplace(&mapping);
  if (!is_new) return entry->second;
  const std::string path(attribute::path_of(mapping));
  Image image;
  if (location.image == nullptr) {
    image = {ImageKind::kAnonymous, range_name(mapping), "", ""};
  } else if (attribute::pid_of_injected_file(path)) {
    image = {ImageKind::kJit, fmt::format("{}.jo", mapping.pid), "", ""};
  } else {
    image = {ImageKind::kNative,
             path == "[vdso]" ? range_name(mapping) : std::string(base_name(path)), path,
             location.image->build_id()};
  }
  return entry->second = interner_.image(image);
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

}  // namespace jitagent::profile
