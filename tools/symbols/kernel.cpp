#include "tools/symbols/kernel.h"

#include <elf.h>
#include <fmt/core.h>
#include <sys/utsname.h>

#include <array>

#include "tools/base/byte_reader.h"
#include "tools/base/files.h"
#include "tools/symbols/native_image.h"

namespace jitagent::symbols {
namespace {

constexpr const char* kRunningKallsyms = "/proc/kallsyms";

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

// Data and modules follow the kernel's own code, and are often the greater part.
std::string read_own_code_symbols() {
  constexpr size_t kAmpleSize = size_t{16} << 20;
  constexpr size_t kPageSize = 4096;  // the kernel gives whole lines, and at most this much
  const FileDescriptor file = open_regular_file(kRunningKallsyms);
  std::string text;
  text.reserve(kAmpleSize);
  std::array<char, kPageSize> block;
  for (ssize_t count = 0; (count = read(file.get(), block.data(), block.size())) > 0;) {
    const std::string_view lines(block.data(), count);
    text += lines;
    const bool is_hidden = contains(lines, "0000000000000000 T _stext\n");
    if (is_hidden || contains(lines, " _etext\n")) break;
  }
  return text;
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

const SortedKallsyms& running_kernel_code() {
  static const SortedKallsyms code(read_own_code_symbols());
  return code;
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
    if (!running_kernel_code().empty()) running_ = &running_kernel_code();
    try_file(kRunningKallsyms);
  } else if (kernel.os_release.empty() && kernel.reference_addr != 0) {
    // A killed perf does not say which kernel it ran on; its random address has to do.
    try_file(kRunningKallsyms);
    if (kallsyms_.reference_addr != kernel.reference_addr) kallsyms_ = {};
  }
  if (!kernel.build_id.empty()) {
    try_file(path_by_build_id(perf_cache_directory(), kernel.build_id) + "/kallsyms");
  }
  const uint64_t reference_addr =
      running_ != nullptr ? running_->address_of(kernel.reference_name) : kallsyms_.reference_addr;
  if (kernel.reference_addr != 0 && reference_addr != 0) {
    shift_ = reference_addr - kernel.reference_addr;
  }
}

std::optional<Symbol> KernelSymbols::find(uint64_t runtime_addr, bool in_module) {
  // Modules do not move with the kernel.
  if (in_module && shift_ != 0) return std::nullopt;
  const uint64_t address = runtime_addr + shift_;
  const bool is_own_code = running_ != nullptr && running_->covers(address);
  if (running_ != nullptr && !is_own_code && !std::exchange(has_read_all_, true)) {
    kallsyms_ = parse_kallsyms(read_text_file(kRunningKallsyms).value_or(""), "");
  }
  std::optional<Symbol> symbol =
      is_own_code ? running_->find(address) : kallsyms_.symbols.find(address);
  if (symbol) symbol->address -= shift_;
  return symbol;
}

}  // namespace jitagent::symbols
