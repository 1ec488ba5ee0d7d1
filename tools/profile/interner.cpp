#include "tools/profile/interner.h"

namespace jitagent::profile {

Interner::Interner(Profile& profile)
    : profile_(profile),
      images_(profile.images),
      files_(profile.files),
      functions_(profile.functions),
      symbols_(profile.symbols),
      frames_(profile.frames),
      stacks_(profile.stacks) {}

ImageId Interner::image(const Image& image) {
  return images_.intern(image);
}

FileId Interner::file(std::string_view path) {
  return path.empty() ? FileId::kNone : files_.intern(std::string(path));
}

FunctionId Interner::function(std::string name, ImageId image) {
  return functions_.intern({std::move(name), image});
}

uint64_t Interner::Traits::hash(const Image& image) {
  return mix(hash(image.name), hash(image.path));
}

uint64_t Interner::Traits::hash(const std::string& text) {
  return std::hash<std::string>()(text);
}

uint64_t Interner::Traits::hash(const Function& function) {
  return mix(hash(function.name), index_of(function.image));
}

uint64_t Interner::Traits::hash(const Symbol& symbol) {
  return mix(mix(0, index_of(symbol.function)), symbol.address);
}

uint64_t Interner::Traits::hash(const Frame& frame) {
  const uint64_t place = uint64_t{frame.line} << 16 | frame.inline_depth;
  return mix(mix(mix(0, index_of(frame.function)), frame.address), place);
}

bool Interner::Traits::same(const Image& a, const Image& b) {
  return a.kind == b.kind && a.name == b.name && a.path == b.path && a.build_id == b.build_id;
}

bool Interner::Traits::same(const Function& a, const Function& b) {
  return a.image == b.image && a.name == b.name;
}

bool Interner::Traits::same(const Symbol& a, const Symbol& b) {
  return a.function == b.function && a.address == b.address;
}

}  // namespace jitagent::profile
