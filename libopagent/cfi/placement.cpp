#include "libopagent/cfi/placement.h"

namespace jitagent::opagent {
namespace {

// Bytes of shadow per byte of code: enough for the table of a single instruction.
constexpr uint64_t kSpread = 512;
// Code this far apart shares a shadow. It is twice the size of HotSpot's largest code cache.
constexpr uint64_t kWindow = (kShadowEnd - kShadowBegin) / kSpread;
static_assert(kWindow == uint64_t{4} << 30);

// libunwind searches a table by the low 32 bits of an address. Those must tell the code from its
// shadow, since the table has entries for both.
bool look_alike(uint64_t vma, uint64_t shadow, uint64_t size) {
  return static_cast<uint32_t>(vma - shadow) < size || static_cast<uint32_t>(shadow - vma) < size;
}

}  // namespace

uint64_t place_shadow(uint64_t vma, uint64_t code_size, uint64_t table_size) {
  uint64_t shadow = kShadowBegin + vma % kWindow * kSpread;
  const uint64_t limit = shadow + code_size * kSpread;
  if (look_alike(vma, shadow, code_size)) shadow += 2 * table_offset(code_size);
  const uint64_t end = shadow + table_offset(code_size) + table_size;
  return end <= limit && end <= vma ? shadow : 0;
}

}  // namespace jitagent::opagent
