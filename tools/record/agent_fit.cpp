#include "tools/record/agent_fit.h"

#include <fmt/core.h>
#include <gelf.h>

#include <cstring>
#include <memory>

namespace jitagent::record {
namespace {

// The portable build needs no more than this, and is the one that also loads on musl.
constexpr const char* kPortableGlibc = "2.17";

struct ElfFacts {
  std::string architecture;  // empty: it is no ELF file
  std::string loader;
  std::string needed_glibc;   // the highest version, as in "2.17"; empty: none
  std::string offered_glibc;  // likewise
};

bool is_newer(const std::string& version, const std::string& than) {
  return strverscmp(version.c_str(), than.c_str()) > 0;
}

void note_version(const char* name, std::string& highest) {
  const std::string_view text = name != nullptr ? name : "";
  if (!text.starts_with("GLIBC_2.")) return;
  const std::string version(text.substr(text.find('2')));
  if (is_newer(version, highest)) highest = version;
}

std::string architecture_of(const GElf_Ehdr& header) {
  if (header.e_machine == EM_X86_64) return "x86_64";
  if (header.e_machine == EM_AARCH64) return "aarch64";
  if (header.e_machine == EM_386) return "32-bit x86";
  if (header.e_machine == EM_ARM) return "32-bit ARM";
  return fmt::format("ELF machine {}", header.e_machine);
}

// Both kinds of section are lists whose entries give the distance to the next; 0 ends them.
void read_versions(Elf* elf, Elf_Scn* section, ElfFacts& facts) {
  GElf_Shdr header{};
  gelf_getshdr(section, &header);
  if (header.sh_type != SHT_GNU_verneed && header.sh_type != SHT_GNU_verdef) return;
  Elf_Data* data = elf_getdata(section, nullptr);
  const auto text_at = [&](size_t offset) { return elf_strptr(elf, header.sh_link, offset); };
  const auto next = [](int at, uint32_t distance) {
    return distance == 0 || distance > UINT16_MAX ? -1 : at + static_cast<int>(distance);
  };
  GElf_Verneed file{};
  for (int at = 0; at >= 0 && header.sh_type == SHT_GNU_verneed && gelf_getverneed(data, at, &file);
       at = next(at, file.vn_next)) {
    GElf_Vernaux need{};
    for (int inner = next(at, file.vn_aux); inner >= 0 && gelf_getvernaux(data, inner, &need);
         inner = next(inner, need.vna_next)) {
      note_version(text_at(need.vna_name), facts.needed_glibc);
    }
  }
  GElf_Verdef offer{};
  for (int at = 0; at >= 0 && header.sh_type == SHT_GNU_verdef && gelf_getverdef(data, at, &offer);
       at = next(at, offer.vd_next)) {
    GElf_Verdaux name{};
    const int inner = next(at, offer.vd_aux);
    if (inner >= 0 && gelf_getverdaux(data, inner, &name) != nullptr) {
      note_version(text_at(name.vda_name), facts.offered_glibc);
    }
  }
}

ElfFacts read_elf_facts(const FileDescriptor& file) {
  ElfFacts facts;
  elf_version(EV_CURRENT);
  const std::unique_ptr<Elf, int (*)(Elf*)> elf(elf_begin(file.get(), ELF_C_READ, nullptr),
                                                elf_end);
  GElf_Ehdr header{};
  if (gelf_getehdr(elf.get(), &header) == nullptr) return facts;
  facts.architecture = architecture_of(header);
  GElf_Phdr segment{};
  for (int i = 0; gelf_getphdr(elf.get(), i, &segment) != nullptr; ++i) {
    if (segment.p_type != PT_INTERP) continue;
    const Elf_Data* text = elf_getdata_rawchunk(elf.get(), static_cast<int64_t>(segment.p_offset),
                                                segment.p_filesz, ELF_T_BYTE);
    if (text == nullptr) continue;
    const auto* start = static_cast<const char*>(text->d_buf);
    facts.loader.assign(start, strnlen(start, text->d_size));
  }
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf.get(), section)) != nullptr;) {
    read_versions(elf.get(), section, facts);
  }
  return facts;
}

struct Platform {
  std::string architecture;
  bool has_musl = false;
  std::string glibc;
};

bool is_musl(std::string_view path) {
  return base_name(path).starts_with("ld-musl-") || base_name(path) == "libc.so";
}

bool is_glibc(std::string_view path) {
  return base_name(path) == "libc.so.6" || base_name(path).starts_with("libc-2.");
}

std::optional<Error> compare(const std::string& agent_path, const std::string& who,
                             const Platform& platform) {
  const ElfFacts agent = read_elf_facts(open_regular_file(agent_path));
  if (agent.architecture.empty() || platform.architecture.empty()) return std::nullopt;
  if (agent.architecture != platform.architecture) {
    return Error(fmt::format("the agent is built for {}, but {} for {}", agent.architecture, who,
                             platform.architecture),
                 fmt::format("Use a runtime built for {}, or a jitagent built for {}.",
                             agent.architecture, platform.architecture));
  }
  const bool is_portable = !is_newer(agent.needed_glibc, kPortableGlibc);
  const bool lacks_glibc = !platform.glibc.empty() && is_newer(agent.needed_glibc, platform.glibc);
  if (!lacks_glibc && (is_portable || !platform.has_musl)) return std::nullopt;
  return Error(fmt::format("the agent needs glibc {}, but {} runs on {}", agent.needed_glibc, who,
                           platform.has_musl ? "musl" : "glibc " + platform.glibc),
               is_portable ? "Run it on a newer system."
                           : "Use jitagent's portable tarball, which cmake/dist builds. Its agents "
                             "load on glibc 2.17 and later, and on musl.");
}

}  // namespace

// Under an emulator the process has two C libraries. The JVM's is that of its architecture.
std::optional<Error> find_misfit(const std::string& agent, const Target& target) {
  const Strings files = target.mapped_files();
  const auto facts_of = [&](const std::string& path) {
    return read_elf_facts(target.open_mapped(path));
  };
  Platform platform;
  platform.architecture = facts_of(find_file(files, "libjvm.so")).architecture;
  for (const std::string& path : files) {
    if (!is_musl(path) && !is_glibc(path)) continue;
    const ElfFacts libc = facts_of(path);
    if (libc.architecture != platform.architecture) continue;
    // Alpine's compatibility layer brings a libc.so.6 that has no versions.
    platform.has_musl |= is_musl(path);
    if (!libc.offered_glibc.empty()) platform.glibc = libc.offered_glibc;
  }
  return compare(agent, target.label(), platform);
}

// glibc's loader lies beside its libc.
std::optional<Error> find_misfit(const std::string& agent, const std::string& program) {
  const ElfFacts facts = read_elf_facts(open_regular_file(program));
  const std::string loader = real_path(facts.loader);
  const std::string libc = loader.empty() ? "" : directory_name(loader) + "/libc.so.6";
  const bool has_musl = is_musl(facts.loader);
  return compare(agent, program,
                 {facts.architecture, has_musl,
                  has_musl ? "" : read_elf_facts(open_regular_file(libc)).offered_glibc});
}

}  // namespace jitagent::record
