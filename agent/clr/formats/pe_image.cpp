#include "agent/clr/formats/pe_image.h"

#include <algorithm>

namespace jitagent::clr {
namespace {

constexpr uint16_t kDosMagic = 0x5A4D;  // "MZ"
constexpr size_t kDosHeaderSize = 64;
constexpr uint32_t kPeMagic = 0x4550;  // "PE\0\0"
constexpr size_t kPeHeaderSize = 24;
constexpr uint16_t kPe32PlusMagic = 0x20B;
constexpr size_t kSectionHeaderSize = 40;

constexpr size_t kDebugDirectory = 6;
constexpr size_t kCliDirectory = 14;

constexpr size_t kDebugEntrySize = 28;
constexpr uint32_t kCodeViewEntry = 2;
constexpr uint16_t kPortableMinorVersion = 0x504D;
constexpr uint32_t kCodeViewMagic = 0x53445352;  // "RSDS"

}  // namespace

std::optional<PeImage> PeImage::parse(const uint8_t* base, Layout layout) {
  const Bytes dos(base, kDosHeaderSize);
  if (Cursor(dos).u16() != kDosMagic) return std::nullopt;
  const Bytes pe(base + Cursor(dos, 60).u32(), kPeHeaderSize);
  if (Cursor(pe).u32() != kPeMagic) return std::nullopt;
  const Bytes optional_header(pe.data() + pe.size(), Cursor(pe, 20).u16());

  PeImage image;
  image.base_ = base;
  image.layout_ = layout;
  image.sections_ = {optional_header.data() + optional_header.size(),
                     Cursor(pe, 6).u16() * kSectionHeaderSize};
  Cursor directories(optional_header, Cursor(optional_header).u16() == kPe32PlusMagic ? 108 : 92);
  image.directories_ = directories.bytes(uint64_t{directories.u32()} * 8);
  return image;
}

Bytes PeImage::at_rva(uint32_t rva, uint32_t size) const {
  for (Cursor sections(sections_); !sections.at_end();) {
    Cursor section(sections.bytes(kSectionHeaderSize), 8);
    const uint32_t mapped_size = section.u32();
    const uint32_t start = section.u32();
    const uint32_t file_size = section.u32();
    const uint32_t file_offset = section.u32();
    if (rva < start || uint64_t{rva - start} + size > std::min(mapped_size, file_size)) continue;
    return {base_ + (layout_ == Layout::kFlat ? file_offset : start) + (rva - start), size};
  }
  return {};
}

Bytes PeImage::directory(size_t index) const {
  Cursor entry(directories_, index * 8);
  const uint32_t rva = entry.u32();
  return at_rva(rva, entry.u32());
}

Bytes PeImage::metadata() const {
  Cursor cli_header(directory(kCliDirectory), 8);
  const uint32_t rva = cli_header.u32();
  return at_rva(rva, cli_header.u32());
}

std::optional<PdbReference> PeImage::portable_pdb() const {
  for (Cursor entries(directory(kDebugDirectory)); !entries.at_end();) {
    Cursor entry(entries.bytes(kDebugEntrySize), 4);
    const Bytes stamp = entry.bytes(4);
    entry.skip(2);
    if (entry.u16() != kPortableMinorVersion || entry.u32() != kCodeViewEntry) continue;
    const uint32_t size = entry.u32();

    Cursor code_view(at_rva(entry.u32(), size));
    if (code_view.u32() != kCodeViewMagic) continue;
    const Bytes guid = code_view.bytes(16);
    code_view.skip(4);
    PdbReference reference{.id = {}, .path = code_view.c_string()};
    if (!code_view.ok()) continue;
    std::copy(stamp.begin(), stamp.end(), std::copy(guid.begin(), guid.end(), reference.id.data()));
    return reference;
  }
  return std::nullopt;
}

}  // namespace jitagent::clr
