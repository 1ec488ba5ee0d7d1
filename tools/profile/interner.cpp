#include "tools/profile/interner.h"

#include <stdexcept>

namespace jitagent::profile {
namespace {

template <typename Index, typename Key, typename Id, typename Row, typename MakeRow>
Id intern(Index& index, Key&& key, Table<Id, Row>& table, MakeRow make_row) {
  const auto [entry, is_new] =
      index.try_emplace(std::forward<Key>(key), static_cast<Id>(table.size()));
  if (is_new) {
    check_room(table.size());
    table.add(make_row(entry->first));
  }
  return entry->second;
}

constexpr auto kKeyIsRow = [](const auto& key) { return key; };

}  // namespace

void check_room(size_t row_count) {
  if (row_count > INT32_MAX) {
    throw std::length_error("the profile is too large; read a part of it with --from and --to");
  }
}

Interner::Interner(Profile& profile) : profile_(profile) {
  frames_.max_load_factor(0.8F);
  stacks_.max_load_factor(0.8F);
}

ImageId Interner::image(const Image& image) {
  const std::pair key(image.name + '\0' + image.path + '\0' + image.build_id, image.kind);
  return intern(images_, key, profile_.images, [&](auto&) { return image; });
}

FileId Interner::file(std::string_view path) {
  return path.empty() ? FileId::kNone
                      : intern(files_, std::string(path), profile_.files, kKeyIsRow);
}

FunctionId Interner::function(std::string name, ImageId image) {
  return intern(functions_, std::pair(std::move(name), image), profile_.functions, [](auto& key) {
    return Function{key.first, key.second};
  });
}

TierId Interner::tier(const Tier& tier) {
  for (const TierId id : profile_.tiers.ids()) {
    if (profile_.tiers[id].name == tier.name) return id;
  }
  // Tiers' names come from dumps, which may hold any number.
  return profile_.tiers.size() < index_of(TierId::kNone) ? profile_.tiers.add(tier) : TierId::kNone;
}

SymbolId Interner::symbol(const Symbol& symbol) {
  return intern(symbols_, std::pair(symbol.function, symbol.address), profile_.symbols,
                [&](auto&) { return symbol; });
}

FrameId Interner::frame(const Frame& frame) {
  return intern(frames_, frame, profile_.frames, kKeyIsRow);
}

StackId Interner::stack(StackId caller, FrameId frame) {
  return intern(stacks_, Stack{caller, frame}, profile_.stacks, kKeyIsRow);
}

}  // namespace jitagent::profile
