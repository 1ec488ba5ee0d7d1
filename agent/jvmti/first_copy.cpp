#include "agent/jvmti/first_copy.h"

#include <dlfcn.h>
#include <link.h>

#include <cstring>

namespace jitagent::jvmti {
namespace {

// An ELF note marks every copy, whatever its file is called, and needs no exported symbol.
// Copies of other releases look for these very bytes.
struct Note {
  ElfW(Nhdr) header;
  char name[12];
};
[[gnu::section(".note.jitagent"), gnu::used, gnu::aligned(4)]] const Note kNote = {{9, 0, 1},
                                                                                   "jitagent"};

struct Copy {
  const void* note = nullptr;
  const char* path = nullptr;
};

int find_first_copy(dl_phdr_info* library, size_t /*size*/, void* result) {
  for (int i = 0; i < library->dlpi_phnum; ++i) {
    const ElfW(Phdr)& segment = library->dlpi_phdr[i];
    if (segment.p_type != PT_NOTE) continue;
    const auto* notes = reinterpret_cast<const void*>(library->dlpi_addr + segment.p_vaddr);
    if (const void* note = memmem(notes, segment.p_memsz, &kNote, sizeof kNote)) {
      *static_cast<Copy*>(result) = {note, library->dlpi_name};
      return 1;
    }
  }
  return 0;
}

}  // namespace

EntryPoint entry_point_of_first_copy(const char* name) {
  Copy first;
  if (dl_iterate_phdr(find_first_copy, &first) == 0 || first.note == &kNote) return nullptr;
  void* library = dlopen(first.path, RTLD_LAZY | RTLD_NOLOAD);
  return library != nullptr ? reinterpret_cast<EntryPoint>(dlsym(library, name)) : nullptr;
}

}  // namespace jitagent::jvmti
