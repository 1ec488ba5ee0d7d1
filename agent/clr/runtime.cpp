#include "agent/clr/runtime.h"

#include <memory>
#include <string_view>
#include <utility>

#include "agent/common/unicode.h"

namespace jitagent::clr {
namespace {

constexpr int kMaxFillAttempts = 8;
constexpr uint32_t kMaxListLength = 1U << 22;

// Runs `query(capacity, &count, items)` for the count, then for the items. The list can grow in
// between. Some functions then fail, some return the larger count, and some just stop at the
// capacity; so only an answer that leaves a place unused is known to be whole.
template <typename Item, typename Query>
std::optional<std::vector<Item>> count_then_fill(Query query) {
  std::vector<Item> items;
  for (int attempt = 0; attempt <= kMaxFillAttempts; ++attempt) {
    const auto capacity = static_cast<uint32_t>(items.size());
    uint32_t count = 0;
    const HResult result = query(capacity, &count, items.empty() ? nullptr : items.data());
    if ((failed(result) && result != kInsufficientBuffer) || count > kMaxListLength) break;
    if (!failed(result) && (count == 0 || count < capacity)) {
      items.resize(count);
      return items;
    }
    items.resize(count * 2 + 1);
  }
  return std::nullopt;
}

template <typename Item, typename Query>
std::vector<Item> list_or_empty(Query query) {
  return count_then_fill<Item>(query).value_or(std::vector<Item>{});
}

template <typename Query>
std::optional<std::string> fetch_text(Query query) {
  const auto units = count_then_fill<char16_t>(query);
  if (!units) return std::nullopt;
  const std::u16string_view text(units->data(), units->size());
  std::string utf8;
  agent::append_utf16(utf8, text.substr(0, text.find(u'\0')));
  return utf8;
}

struct Releaser {
  void operator()(void* object) const { table_of<UnknownTable>(object).Release(object); }
};

std::unique_ptr<void, Releaser> open_importer(void* info, ModuleId module) {
  void* importer = nullptr;
  const HResult result =
      table_of<InfoTable>(info).GetModuleMetaData(info, module, 0, &kImportIid, &importer);
  return std::unique_ptr<void, Releaser>(failed(result) ? nullptr : importer);
}

}  // namespace

std::optional<Runtime> Runtime::connect(void* unknown) {
  if (unknown == nullptr) return std::nullopt;
  for (const auto& [iid, version] : {std::pair{kInfo9Iid, 9}, {kInfo8Iid, 8}, {kInfo4Iid, 4}}) {
    void* info = nullptr;
    const HResult result = table_of<UnknownTable>(unknown).QueryInterface(unknown, &iid, &info);
    if (!failed(result) && info != nullptr) return Runtime(info, version);
  }
  return std::nullopt;
}

HResult Runtime::subscribe() const {
  constexpr uint32_t kEvents = kMonitorModuleLoads | kMonitorJitCompilation | kMonitorCacheSearches;
  if (version_ < 8) return table().SetEventMask(info_, kEvents);
  return table().SetEventMask2(info_, kEvents, kHighMonitorDynamicFunctionUnloads);
}

std::vector<uintptr_t> Runtime::version_starts(FunctionId function, ReJitId rejit) const {
  if (version_ < 9) return {};
  return list_or_empty<uintptr_t>([&](auto... list) {
    return table().GetNativeCodeStartAddresses(info_, function, rejit, list...);
  });
}

std::vector<CodeExtent> Runtime::extents(uintptr_t version_start) const {
  if (version_ < 9) return {};
  return list_or_empty<CodeExtent>(
      [&](auto... list) { return table().GetCodeInfo4(info_, version_start, list...); });
}

std::vector<IlMapEntry> Runtime::il_map(uintptr_t version_start) const {
  if (version_ < 9) return {};
  return list_or_empty<IlMapEntry>(
      [&](auto... list) { return table().GetILToNativeMapping3(info_, version_start, list...); });
}

std::vector<CodeExtent> Runtime::first_version_extents(FunctionId function, ReJitId rejit) const {
  return list_or_empty<CodeExtent>(
      [&](auto... list) { return table().GetCodeInfo3(info_, function, rejit, list...); });
}

std::vector<IlMapEntry> Runtime::first_version_il_map(FunctionId function, ReJitId rejit) const {
  return list_or_empty<IlMapEntry>(
      [&](auto... list) { return table().GetILToNativeMapping2(info_, function, rejit, list...); });
}

std::optional<FunctionInfo> Runtime::function(FunctionId id) const {
  FunctionInfo info;
  auto arguments = count_then_fill<ClassId>([&](auto... list) {
    return table().GetFunctionInfo2(info_, id, 0, &info.owner, &info.module, &info.token, list...);
  });
  if (!arguments) return std::nullopt;
  info.type_arguments = std::move(*arguments);
  return info;
}

std::optional<DynamicFunctionInfo> Runtime::dynamic_function(FunctionId id) const {
  if (version_ < 8) return std::nullopt;
  ModuleId module{};
  const uint8_t* signature = nullptr;
  uint32_t size = 0;
  auto name = fetch_text([&](auto... text) {
    return table().GetDynamicFunctionInfo(info_, id, &module, &signature, &size, text...);
  });
  if (!name) return std::nullopt;
  return DynamicFunctionInfo{module, std::move(*name), {signature, signature ? size : 0}};
}

std::optional<ClassInfo> Runtime::class_info(ClassId id) const {
  ClassInfo info;
  auto arguments = count_then_fill<ClassId>([&](auto... list) {
    return table().GetClassIDInfo2(info_, id, &info.module, &info.token, nullptr, list...);
  });
  if (!arguments) return std::nullopt;
  info.type_arguments = std::move(*arguments);
  return info;
}

std::optional<ArrayInfo> Runtime::array_info(ClassId id) const {
  ArrayInfo info;
  uint32_t element_type = 0;
  // Any other class gives S_FALSE, which is no failure.
  if (table().IsArrayClass(info_, id, &element_type, &info.element, &info.rank) != kOk) return {};
  return info;
}

std::optional<ModuleInfo> Runtime::module(ModuleId id) const {
  ModuleInfo info;
  auto path = fetch_text([&](uint32_t capacity, uint32_t* count, char16_t* text) {
    return table().GetModuleInfo2(info_, id, &info.base, capacity, count, text, nullptr,
                                  &info.flags);
  });
  if (!path) return std::nullopt;
  info.path = std::move(*path);
  return info;
}

std::optional<TypeRecord> Runtime::import_type(ModuleId module, Token token) const {
  const bool is_definition = token_table(token) == Table::kTypeDef;
  if (!is_definition && token_table(token) != Table::kTypeRef) return std::nullopt;
  const auto importer = open_importer(info_, module);
  if (!importer) return std::nullopt;
  const auto& import = table_of<ImportTable>(importer.get());

  Token scope = 0;
  auto name = fetch_text([&](uint32_t capacity, uint32_t* count, char16_t* text) {
    return is_definition
               ? import.GetTypeDefProps(importer.get(), token, text, capacity, count, {}, {})
               : import.GetTypeRefProps(importer.get(), token, &scope, text, capacity, count);
  });
  if (!name) return std::nullopt;
  if (is_definition && failed(import.GetNestedClassProps(importer.get(), token, &scope))) scope = 0;
  const bool nested = token_table(scope) == token_table(token) && token_row(scope) != 0;
  return TypeRecord{std::move(*name), nested ? scope : 0};
}

std::optional<MethodRecord> Runtime::import_method(ModuleId module, Token token) const {
  const auto importer = open_importer(info_, module);
  if (!importer) return std::nullopt;
  Token owner = 0;
  const uint8_t* signature = nullptr;
  uint32_t size = 0;
  auto name = fetch_text([&](uint32_t capacity, uint32_t* count, char16_t* text) {
    return table_of<ImportTable>(importer.get())
        .GetMethodProps(importer.get(), token, &owner, text, capacity, count, nullptr, &signature,
                        &size, nullptr, nullptr);
  });
  if (!name) return std::nullopt;
  return MethodRecord{std::move(*name), owner, {signature, signature ? size : 0}};
}

}  // namespace jitagent::clr
