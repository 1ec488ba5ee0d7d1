#include "tools/symbols/kernel.h"

#include <elf.h>
#include <fmt/core.h>
#include <sys/utsname.h>

#include "tools/base/byte_reader.h"
#include "tools/base/files.h"
#include "tools/symbols/native_image.h"

namespace jitagent::symbols {
namespace {

std::string running_build_id() {
  const std::string notes = read_text_file("/sys/kernel/notes").value_or("");
  const auto padded = [](uint64_t size) { return (size + 3) / 4 * 4; };
  for (ByteReader reader(as_bytes(notes)); reader.remaining() >= sizeof(Elf32_Nhdr);) {
    const uint32_t name_size = reader.u32();
    const uint32_t size = reader.u32();
    const uint32_t type = reader.u32();
    if (padded(name_size) + padded(size) > reader.remaining()) break;
    const std::string_view name = reader.text(padded(name_size));
    const Bytes contents = reader.bytes(padded(size)).first(size);
    if (type == NT_GNU_BUILD_ID && name.starts_with("GNU")) return to_hex(contents);
  }
  return "";
}

}  // namespace

bool is_this_machine(const KernelIdentity& kernel) {
  utsname system{};
  return uname(&system) == 0 && kernel.os_release == system.release &&
         kernel.host == system.nodename;
}

bool is_running_kernel(const KernelIdentity& kernel) {
  const std::string running = kernel.build_id.empty() ? "" : running_build_id();
  if (!running.empty()) return same_build_id(running, kernel.build_id);
  return is_this_machine(kernel);
}

KernelSymbols::KernelSymbols(const KernelIdentity& kernel, const std::string& kallsyms_path) {
  const auto try_file = [&](const std::string& path) {
    if (!available()) {
      kallsyms_ = parse_kallsyms(read_text_file(path).value_or(""), kernel.reference_name);
    }
  };
  if (!kallsyms_path.empty()) {
    try_file(kallsyms_path);
  } else if (is_running_kernel(kernel)) {
    try_file("/proc/kallsyms");
  } else if (kernel.os_release.empty() && kernel.reference_addr != 0) {
    // A killed perf does not say which kernel it ran on; its random address has to do.
    try_file("/proc/kallsyms");
    if (kallsyms_.reference_addr != kernel.reference_addr) kallsyms_ = {};
  }
  if (!kernel.build_id.empty()) {
    try_file(path_by_build_id(perf_cache_directory(), kernel.build_id) + "/kallsyms");
  }
  if (kernel.reference_addr != 0 && kallsyms_.reference_addr != 0) {
    shift_ = kallsyms_.reference_addr - kernel.reference_addr;
  }
}

std::optional<Symbol> KernelSymbols::find(uint64_t runtime_addr, bool in_module) const {
  // Modules do not move with the kernel.
  if (in_module && shift_ != 0) return std::nullopt;
  std::optional<Symbol> symbol = kallsyms_.symbols.find(runtime_addr + shift_);
  if (symbol) symbol->address -= shift_;
  return symbol;
}

}  // namespace jitagent::symbols
