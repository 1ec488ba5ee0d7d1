// The part of CoreCLR's profiling interface that the agent uses, so that it builds without .NET.
// Names follow the runtime's corprof.idl and cor.h. An interface is a pointer to a pointer to one
// of these tables, and is the first argument of its functions.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace jitagent::clr {

using HResult = int32_t;
using Bool = int32_t;
using Token = uint32_t;

enum class FunctionId : uintptr_t {};
enum class ModuleId : uintptr_t {};
enum class ClassId : uintptr_t {};
enum class ReJitId : uintptr_t { kOriginal = 0 };

inline constexpr HResult kOk = 0;
inline constexpr auto kNoInterface = static_cast<HResult>(0x80004002);
inline constexpr auto kNullPointer = static_cast<HResult>(0x80004003);
inline constexpr auto kFail = static_cast<HResult>(0x80004005);
inline constexpr auto kNoAggregation = static_cast<HResult>(0x80040110);
inline constexpr auto kClassNotAvailable = static_cast<HResult>(0x80040111);
inline constexpr auto kInsufficientBuffer = static_cast<HResult>(0x8007007A);
inline constexpr auto kNotAttachable = static_cast<HResult>(0x80131368);
inline constexpr auto kCancelActivation = static_cast<HResult>(0x80131375);

constexpr bool failed(HResult result) {
  return result < 0;
}

struct Guid {
  uint32_t data1;
  uint16_t data2;
  uint16_t data3;
  std::array<uint8_t, 8> data4;

  bool operator==(const Guid&) const = default;
};
static_assert(sizeof(Guid) == 16);

// The arguments are the five groups of a GUID's text form.
constexpr Guid make_guid(uint32_t a, uint16_t b, uint16_t c, uint16_t d, uint64_t e) {
  Guid guid{a, b, c, {}};
  const uint64_t tail = uint64_t{d} << 48 | e;
  for (size_t i = 0; i < 8; ++i) guid.data4[i] = static_cast<uint8_t>(tail >> (56 - 8 * i));
  return guid;
}

inline constexpr Guid kUnknownIid = make_guid(0, 0, 0, 0xC000, 0x46);
inline constexpr Guid kClassFactoryIid = make_guid(1, 0, 0, 0xC000, 0x46);
inline constexpr Guid kInfo4Iid = make_guid(0x0D8FDCAA, 0x6257, 0x47BF, 0xB1BF, 0x94DAC88466EE);
inline constexpr Guid kInfo8Iid = make_guid(0xC5AC80A6, 0x782E, 0x4716, 0x8044, 0x39598C60CFBF);
inline constexpr Guid kInfo9Iid = make_guid(0x008170DB, 0xF8CC, 0x4796, 0x9A51, 0xDC8AA0B47012);
inline constexpr Guid kImportIid = make_guid(0x7DAC8207, 0xD3AE, 0x4C75, 0x9B67, 0x92801A497D44);

// ICorProfilerCallback to ICorProfilerCallback11. Each only adds slots to the one before.
inline constexpr std::array kCallbackIids = {
    make_guid(0x176FBED1, 0xA55C, 0x4796, 0x98CA, 0xA9DA0EF883E7),
    make_guid(0x8A8CC829, 0xCCF2, 0x49FE, 0xBBAE, 0x0F022228071A),
    make_guid(0x4FD2ED52, 0x7731, 0x4B8D, 0x9469, 0x03D2CC3086C5),
    make_guid(0x7B63B2E3, 0x107D, 0x4D48, 0xB2F6, 0xF61E229470D2),
    make_guid(0x8DFBA405, 0x8C9F, 0x45F8, 0xBFFA, 0x83B14CEF78B5),
    make_guid(0xFC13DF4B, 0x4448, 0x4F4F, 0x950C, 0xBA8D19D00C36),
    make_guid(0xF76A2DBA, 0x1D52, 0x4539, 0x866C, 0x2AA518F9EFC3),
    make_guid(0x5BED9B15, 0xC079, 0x4D47, 0xBFE2, 0x215A140C07E0),
    make_guid(0x27583EC3, 0xC8F5, 0x482F, 0x8052, 0x194B8CE4705A),
    make_guid(0xCEC5B60E, 0xC69C, 0x495F, 0x87F6, 0x84D28EE16FFB),
    make_guid(0x42350846, 0xAAED, 0x47F7, 0xB128, 0xFD0C98881CDE),
};

inline constexpr uint32_t kMonitorModuleLoads = 0x4;
inline constexpr uint32_t kMonitorJitCompilation = 0x20;
inline constexpr uint32_t kMonitorCacheSearches = 0x20000;
inline constexpr uint32_t kHighMonitorDynamicFunctionUnloads = 0x4;

inline constexpr uint32_t kModuleOnDisk = 0x1;
inline constexpr uint32_t kModuleDynamic = 0x4;
inline constexpr uint32_t kModuleCollectible = 0x8;
inline constexpr uint32_t kModuleFlatLayout = 0x20;

inline constexpr int32_t kCachedFunctionFound = 0;

struct CodeExtent {
  uintptr_t start;
  size_t size;
};

// Native offsets count through a version's extents in their order.
struct IlMapEntry {
  uint32_t il_offset;
  uint32_t native_start;
  uint32_t native_end;
};
static_assert(sizeof(IlMapEntry) == 12);

inline constexpr uint32_t kIlNoMapping = UINT32_MAX;
inline constexpr uint32_t kIlProlog = UINT32_MAX - 1;
inline constexpr uint32_t kIlEpilog = UINT32_MAX - 2;

template <typename Table>
const Table& table_of(void* object) {
  return **static_cast<const Table* const*>(object);
}

// A run of slots that the agent does not use. Each ignores its arguments and succeeds.
template <size_t Count>
struct Unused {
  constexpr Unused() {
    slots.fill([] { return kOk; });
  }
  std::array<HResult (*)(), Count> slots{};
};

struct UnknownTable {
  HResult (*QueryInterface)(void*, const Guid* iid, void** out);
  uint32_t (*AddRef)(void*);
  uint32_t (*Release)(void*);
};

struct ClassFactoryTable {
  UnknownTable unknown;
  HResult (*CreateInstance)(void*, void* outer, const Guid* iid, void** out);
  Unused<1> unused4;
};

struct CallbackTable {
  UnknownTable unknown;
  HResult (*Initialize)(void*, void* info);
  HResult (*Shutdown)(void*);
  Unused<9> unused5;
  HResult (*ModuleLoadFinished)(void*, ModuleId, HResult status);
  HResult (*ModuleUnloadStarted)(void*, ModuleId);
  Unused<8> unused16;
  HResult (*JITCompilationFinished)(void*, FunctionId, HResult status, Bool safe_to_block);
  HResult (*JITCachedFunctionSearchStarted)(void*, FunctionId, Bool* use_cached);
  HResult (*JITCachedFunctionSearchFinished)(void*, FunctionId, int32_t outcome);
  Unused<1> unused27;
  HResult (*JITInlining)(void*, FunctionId caller, FunctionId callee, Bool* should_inline);
  Unused<51> unused29;
  HResult (*InitializeForAttach)(void*, void* info, void* data, uint32_t data_size);
  Unused<4> unused81;
  HResult (*ReJITCompilationFinished)(void*, FunctionId, ReJitId, HResult status,
                                      Bool safe_to_block);
  Unused<7> unused86;
  HResult (*DynamicMethodJITCompilationFinished)(void*, FunctionId, HResult status,
                                                 Bool safe_to_block);
  HResult (*DynamicMethodUnloaded)(void*, FunctionId);
  Unused<2> unused95;
  HResult (*LoadAsNotificationOnly)(void*, Bool* notification_only);
};

// ICorProfilerInfo9. Version 4 ends with slot 80, and version 8 with slot 89.
struct InfoTable {
  UnknownTable unknown;
  Unused<8> unused3;
  HResult (*IsArrayClass)(void*, ClassId, uint32_t* element_type, ClassId* element, uint32_t* rank);
  Unused<4> unused12;
  HResult (*SetEventMask)(void*, uint32_t events);
  Unused<4> unused17;
  HResult (*GetModuleMetaData)(void*, ModuleId, uint32_t open_flags, const Guid* iid, void** out);
  Unused<16> unused22;
  HResult (*GetFunctionInfo2)(void*, FunctionId, uintptr_t frame, ClassId*, ModuleId*, Token*,
                              uint32_t capacity, uint32_t* count, ClassId* type_arguments);
  Unused<2> unused39;
  HResult (*GetClassIDInfo2)(void*, ClassId, ModuleId*, Token*, ClassId* parent, uint32_t capacity,
                             uint32_t* count, ClassId* type_arguments);
  Unused<28> unused42;
  HResult (*GetModuleInfo2)(void*, ModuleId, const uint8_t** base, uint32_t capacity,
                            uint32_t* count, char16_t* name, uintptr_t* assembly, uint32_t* flags);
  Unused<4> unused71;
  HResult (*GetCodeInfo3)(void*, FunctionId, ReJitId, uint32_t capacity, uint32_t* count,
                          CodeExtent*);
  Unused<2> unused76;
  HResult (*GetILToNativeMapping2)(void*, FunctionId, ReJitId, uint32_t capacity, uint32_t* count,
                                   IlMapEntry*);
  Unused<3> unused79;
  HResult (*SetEventMask2)(void*, uint32_t events, uint32_t high_events);
  Unused<6> unused83;
  HResult (*GetDynamicFunctionInfo)(void*, FunctionId, ModuleId*, const uint8_t** signature,
                                    uint32_t* signature_size, uint32_t capacity, uint32_t* count,
                                    char16_t* name);
  HResult (*GetNativeCodeStartAddresses)(void*, FunctionId, ReJitId, uint32_t capacity,
                                         uint32_t* count, uintptr_t* starts);
  HResult (*GetILToNativeMapping3)(void*, uintptr_t start, uint32_t capacity, uint32_t* count,
                                   IlMapEntry*);
  HResult (*GetCodeInfo4)(void*, uintptr_t start, uint32_t capacity, uint32_t* count, CodeExtent*);
};

// The start of IMetaDataImport.
struct ImportTable {
  UnknownTable unknown;
  Unused<9> unused3;
  HResult (*GetTypeDefProps)(void*, Token, char16_t* name, uint32_t capacity, uint32_t* count,
                             uint32_t* flags, Token* base_type);
  Unused<1> unused13;
  HResult (*GetTypeRefProps)(void*, Token, Token* scope, char16_t* name, uint32_t capacity,
                             uint32_t* count);
  Unused<15> unused15;
  HResult (*GetMethodProps)(void*, Token, Token* owner, char16_t* name, uint32_t capacity,
                            uint32_t* count, uint32_t* flags, const uint8_t** signature,
                            uint32_t* signature_size, uint32_t* rva, uint32_t* impl_flags);
  Unused<31> unused31;
  HResult (*GetNestedClassProps)(void*, Token, Token* enclosing);
};

#define JITAGENT_SLOT(table, function, slot) \
  static_assert(offsetof(table, function) == (slot) * sizeof(void*))

JITAGENT_SLOT(ClassFactoryTable, CreateInstance, 3);

JITAGENT_SLOT(CallbackTable, Initialize, 3);
JITAGENT_SLOT(CallbackTable, Shutdown, 4);
JITAGENT_SLOT(CallbackTable, ModuleLoadFinished, 14);
JITAGENT_SLOT(CallbackTable, ModuleUnloadStarted, 15);
JITAGENT_SLOT(CallbackTable, JITCompilationFinished, 24);
JITAGENT_SLOT(CallbackTable, JITCachedFunctionSearchStarted, 25);
JITAGENT_SLOT(CallbackTable, JITCachedFunctionSearchFinished, 26);
JITAGENT_SLOT(CallbackTable, JITInlining, 28);
JITAGENT_SLOT(CallbackTable, InitializeForAttach, 80);
JITAGENT_SLOT(CallbackTable, ReJITCompilationFinished, 85);
JITAGENT_SLOT(CallbackTable, DynamicMethodJITCompilationFinished, 93);
JITAGENT_SLOT(CallbackTable, DynamicMethodUnloaded, 94);
JITAGENT_SLOT(CallbackTable, LoadAsNotificationOnly, 97);

JITAGENT_SLOT(InfoTable, IsArrayClass, 11);
JITAGENT_SLOT(InfoTable, SetEventMask, 16);
JITAGENT_SLOT(InfoTable, GetModuleMetaData, 21);
JITAGENT_SLOT(InfoTable, GetFunctionInfo2, 38);
JITAGENT_SLOT(InfoTable, GetClassIDInfo2, 41);
JITAGENT_SLOT(InfoTable, GetModuleInfo2, 70);
JITAGENT_SLOT(InfoTable, GetCodeInfo3, 75);
JITAGENT_SLOT(InfoTable, GetILToNativeMapping2, 78);
JITAGENT_SLOT(InfoTable, SetEventMask2, 82);
JITAGENT_SLOT(InfoTable, GetDynamicFunctionInfo, 89);
JITAGENT_SLOT(InfoTable, GetNativeCodeStartAddresses, 90);
JITAGENT_SLOT(InfoTable, GetILToNativeMapping3, 91);
JITAGENT_SLOT(InfoTable, GetCodeInfo4, 92);

JITAGENT_SLOT(ImportTable, GetTypeDefProps, 12);
JITAGENT_SLOT(ImportTable, GetTypeRefProps, 14);
JITAGENT_SLOT(ImportTable, GetMethodProps, 30);
JITAGENT_SLOT(ImportTable, GetNestedClassProps, 62);

#undef JITAGENT_SLOT

}  // namespace jitagent::clr
