#include "agent/clr/names.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <span>
#include <string_view>
#include <utility>

namespace jitagent::clr {
namespace {

using TypeNames = std::vector<std::string>;

// Generic types can double in size with each level of nesting, and we run on the host's stack.
constexpr int kMaxDepth = 24;
constexpr int kMaxTypesPerName = 2048;
constexpr size_t kMaxNameLength = 4096;
constexpr uint32_t kMaxRank = 32;

constexpr char kUnknown[] = "?";

// ECMA-335 II.23.1.16. The last two occur only in signatures that the runtime makes.
enum ElementType : uint8_t {
  kPointer = 0x0F,
  kByRef = 0x10,
  kValueType = 0x11,
  kClass = 0x12,
  kTypeVariable = 0x13,
  kArray = 0x14,
  kGenericInstance = 0x15,
  kFunctionPointer = 0x1B,
  kVector = 0x1D,
  kMethodVariable = 0x1E,
  kRequiredModifier = 0x1F,
  kOptionalModifier = 0x20,
  kClassId = 0x21,
  kClassIdModifier = 0x22,
};
constexpr uint8_t kGenericConvention = 0x10;

struct Keyword {
  uint8_t element_type;  // 0: none
  std::string_view type;
  std::string_view keyword;
};

constexpr Keyword kKeywords[] = {
    {0x01, "System.Void", "void"},     {0x02, "System.Boolean", "bool"},
    {0x03, "System.Char", "char"},     {0x04, "System.SByte", "sbyte"},
    {0x05, "System.Byte", "byte"},     {0x06, "System.Int16", "short"},
    {0x07, "System.UInt16", "ushort"}, {0x08, "System.Int32", "int"},
    {0x09, "System.UInt32", "uint"},   {0x0A, "System.Int64", "long"},
    {0x0B, "System.UInt64", "ulong"},  {0x0C, "System.Single", "float"},
    {0x0D, "System.Double", "double"}, {0x0E, "System.String", "string"},
    {0x18, "System.IntPtr", "nint"},   {0x19, "System.UIntPtr", "nuint"},
    {0x1C, "System.Object", "object"}, {0x16, "System.TypedReference", "System.TypedReference"},
    {0, "System.Decimal", "decimal"},
};

// Cuts between two UTF-8 characters.
std::string shortened(std::string name) {
  if (name.size() <= kMaxNameLength) return name;
  size_t end = kMaxNameLength - 3;
  while (end > 0 && (name[end] & 0xC0) == 0x80) --end;
  return name.erase(end) + "...";
}

std::string with_keyword(std::string type) {
  for (const Keyword& entry : kKeywords) {
    if (entry.type == type) return std::string(entry.keyword);
  }
  return shortened(std::move(type));
}

std::string joined(std::span<const std::string> types) {
  std::string text;
  for (const std::string& type : types) {
    if (text.size() > kMaxNameLength) break;
    if (&type != types.data()) text += ", ";
    text += type;
  }
  return text;
}

std::string in_angle_brackets(std::span<const std::string> types) {
  return types.empty() ? "" : '<' + joined(types) + '>';
}

// C# writes the outermost array's brackets first: int[][,] is a vector of matrices.
std::string array_of(std::string element, uint32_t rank) {
  return element.insert(element.find_last_not_of("[,]") + 1,
                        '[' + std::string(std::clamp(rank, 1U, kMaxRank) - 1, ',') + ']');
}

// Removes the `2 from Dictionary`2, and returns the 2.
size_t take_arity(std::string& name) {
  const size_t mark = name.rfind('`');
  if (mark == std::string::npos) return 0;
  size_t arity = 0;
  const char* end = name.data() + name.size();
  const std::from_chars_result parsed = std::from_chars(name.data() + mark + 1, end, arity);
  if (parsed.ec != std::errc{} || parsed.ptr != end) return 0;
  name.erase(mark);
  return arity;
}

// A nested type has the arguments of the types around it before its own. Takes those it uses.
void append_type(std::string& out, const Module& module, Token token,
                 std::span<const std::string>& arguments, int level) {
  std::optional<TypeRecord> record = module.type(token);
  if (!record) record = TypeRecord{kUnknown};
  if (record->enclosing != 0 && level + 1 < kMaxDepth) {
    append_type(out, module, record->enclosing, arguments, level + 1);
    out += '.';
  }
  const size_t arity = take_arity(record->name);
  const size_t own = level == 0 ? arguments.size() : std::min(arity, arguments.size());
  if (out.empty()) {
    out = std::move(record->name);
  } else {
    out += record->name;
  }
  if (own != 0) out += in_angle_brackets(arguments.first(own));
  arguments = arguments.subspan(own);
}

std::string instantiated(const Module& module, Token token,
                         std::span<const std::string> arguments) {
  std::string name;
  append_type(name, module, token, arguments, 0);
  return name;
}

struct Signature {
  std::string result;
  TypeNames parameters;

  std::string around(const std::string& name) const {
    return shortened(result + ' ' + name + '(' + joined(parameters) + ')');
  }
};

// Describes one function.
class Describer {
 public:
  Describer(const Runtime& runtime, Modules& modules) : runtime_(runtime), modules_(modules) {}

  FunctionDescription describe(const FunctionInfo& function) && {
    module_ = use_module(function.module);
    method_arguments_ = class_names(function.type_arguments, 0);
    const std::optional<MethodRecord> method = module_->method(function.token);
    if (const auto owner = class_info(function.owner)) {
      type_arguments_ = class_names(owner->type_arguments, 0);
    } else if (method) {
      // .NET 8 does not tell the class of code that several instantiations share.
      type_arguments_ = module_->type_parameters(method->owner);
      has_unknown_class_ |= !type_arguments_.empty();
    } else {
      has_unknown_class_ = true;
    }
    if (may_unload_before_module()) module_->forbid_il_maps(function.token);

    if (method) {
      Cursor signature(method->signature);
      description_.name = read_signature(signature, 0)
                              .around(instantiated(*module_, method->owner, type_arguments_) + '.' +
                                      method->name + in_angle_brackets(method_arguments_));
    } else {
      description_.name = fmt::format("{}!{:#010x}", module_->file_name(), function.token);
    }
    description_.module = module_;
    description_.token = function.token;
    return std::move(description_);
  }

  FunctionDescription describe(const DynamicFunctionInfo& function) && {
    module_ = use_module(function.module);
    description_.is_dynamic = true;
    description_.is_stub = function.name.starts_with("IL_STUB_");
    Cursor signature(function.signature);
    description_.name = read_signature(signature, 0).around("DynamicClass." + function.name);
    return std::move(description_);
  }

 private:
  std::shared_ptr<Module> use_module(ModuleId id) {
    if (module_ && id == module_->id()) return module_;
    std::shared_ptr<Module> module = modules_.find(id);
    std::vector<ModuleId>& seen = description_.collectible_modules;
    if (module->collectible() && std::count(seen.begin(), seen.end(), id) == 0) seen.push_back(id);
    return module;
  }

  bool may_unload_before_module() const {
    const size_t own = module_->collectible() ? 1 : 0;
    return description_.collectible_modules.size() > own ||
           (has_unknown_class_ && modules_.saw_collectible());
  }

  std::string unknown_class() {
    has_unknown_class_ = true;
    return kUnknown;
  }

  bool within_limits(int depth) { return depth < kMaxDepth && ++type_count_ <= kMaxTypesPerName; }

  std::optional<ClassInfo> class_info(ClassId id) const {
    return id == ClassId{} ? std::nullopt : runtime_.class_info(id);
  }

  TypeNames class_names(const std::vector<ClassId>& ids, int depth) {
    TypeNames names;
    names.reserve(ids.size());
    for (const ClassId id : ids) names.push_back(class_name(id, depth));
    return names;
  }

  std::string class_name(ClassId id, int depth) {
    if (id == ClassId{} || !within_limits(depth)) return unknown_class();
    if (const auto array = runtime_.array_info(id)) {
      return array_of(class_name(array->element, depth + 1), array->rank);
    }
    const auto info = class_info(id);
    if (!info) return unknown_class();
    const TypeNames arguments = class_names(info->type_arguments, depth + 1);
    return with_keyword(instantiated(*use_module(info->module), info->token, arguments));
  }

  // ECMA-335 II.23.2. A fault ends the reading, since what follows it has no meaning.
  Signature read_signature(Cursor& cursor, int depth) {
    if ((cursor.u8() & kGenericConvention) != 0) cursor.compressed();
    const uint32_t parameter_count = cursor.compressed();
    std::string result = read_type(cursor, depth);
    return {std::move(result), read_types(cursor, parameter_count, depth)};
  }

  TypeNames read_types(Cursor& cursor, uint32_t count, int depth) {
    TypeNames types;
    while (types.size() < count && cursor.ok()) types.push_back(read_type(cursor, depth));
    return types;
  }

  std::string read_type(Cursor& cursor, int depth) {
    if (!within_limits(depth++)) cursor.fail();
    const uint8_t kind = cursor.u8();
    switch (kind) {
      case kPointer:
        return read_type(cursor, depth) + '*';
      case kByRef:
        return "ref " + read_type(cursor, depth);
      case kVector:
        return array_of(read_type(cursor, depth), 1);
      case kArray:
        return read_array(cursor, depth);
      case kValueType:
      case kClass:
        return with_keyword(instantiated(*module_, read_token(cursor), {}));
      case kClassId:
        return class_name(read_class_id(cursor), depth);
      case kGenericInstance:
        return read_generic_instance(cursor, depth);
      case kTypeVariable:
      case kMethodVariable: {
        const TypeNames& arguments = kind == kTypeVariable ? type_arguments_ : method_arguments_;
        const uint32_t index = cursor.compressed();
        return cursor.ok() && index < arguments.size() ? arguments[index] : kUnknown;
      }
      case kFunctionPointer: {
        Signature target = read_signature(cursor, depth);
        target.parameters.push_back(std::move(target.result));
        return "delegate*" + in_angle_brackets(target.parameters);
      }
      case kRequiredModifier:
      case kOptionalModifier:
        cursor.compressed();
        return read_type(cursor, depth);
      case kClassIdModifier:
        cursor.skip(1 + sizeof(ClassId));
        return read_type(cursor, depth);
      default:
        for (const Keyword& entry : kKeywords) {
          if (kind != 0 && entry.element_type == kind) return std::string(entry.keyword);
        }
        cursor.fail();
        return kUnknown;
    }
  }

  std::string read_array(Cursor& cursor, int depth) {
    std::string element = read_type(cursor, depth);
    const uint32_t rank = cursor.compressed();
    for (int list = 0; list < 2; ++list) {  // sizes, then lower bounds
      for (uint32_t left = cursor.compressed(); left > 0 && cursor.ok(); --left)
        cursor.compressed();
    }
    return array_of(std::move(element), rank);
  }

  std::string read_generic_instance(Cursor& cursor, int depth) {
    std::shared_ptr<Module> module = module_;
    Token token = 0;
    if (cursor.u8() != kClassId) {
      token = read_token(cursor);
    } else if (const auto definition = class_info(read_class_id(cursor))) {
      module = use_module(definition->module);
      token = definition->token;
    }
    const TypeNames arguments = read_types(cursor, cursor.compressed(), depth);
    return shortened(instantiated(*module, token, arguments));
  }

  static Token read_token(Cursor& cursor) {
    constexpr Table kTables[] = {Table::kTypeDef, Table::kTypeRef, Table::kTypeSpec, {}};
    const uint32_t coded = cursor.compressed();
    return cursor.ok() ? make_token(kTables[coded & 3], token_row(coded >> 2)) : 0;
  }

  // An id is a pointer that the runtime will follow, so one from an assembly's bytes is refused.
  ClassId read_class_id(Cursor& cursor) const {
    if (!description_.is_dynamic) cursor.fail();
    return static_cast<ClassId>(cursor.number(sizeof(ClassId)));
  }

  const Runtime& runtime_;
  Modules& modules_;
  FunctionDescription description_;
  std::shared_ptr<Module> module_;  // where the signature's tokens belong
  TypeNames type_arguments_;
  TypeNames method_arguments_;
  int type_count_ = 0;
  bool has_unknown_class_ = false;
};

FunctionDescription nameless(FunctionId id, bool is_dynamic) {
  FunctionDescription description;
  description.name = fmt::format("function!{:#x}", static_cast<uintptr_t>(id));
  description.is_dynamic = is_dynamic;
  return description;
}

}  // namespace

FunctionDescription describe_function(const Runtime& runtime, Modules& modules, FunctionId id) {
  const auto function = runtime.function(id);
  return function ? Describer(runtime, modules).describe(*function) : nameless(id, false);
}

FunctionDescription describe_dynamic_function(const Runtime& runtime, Modules& modules,
                                              FunctionId id) {
  const auto function = runtime.dynamic_function(id);
  return function ? Describer(runtime, modules).describe(*function) : nameless(id, true);
}

}  // namespace jitagent::clr
