// Lays out .eh_frame and .eh_frame_hdr so that every kind of reader finds its entry:
//
//   .eh_frame       CIE and FDE with relative addresses     for libdw and jitagent, which read
//   files .eh_frame_hdr   header, search table
//                   the search table again, 128 bytes on    for perf 6.3, whose base is off by that
//                   CIE and FDE with absolute addresses     for libunwind, which reads the shadow
#include "libopagent/cfi/table.h"

#include <cerrno>
#include <cstdint>

#include "libopagent/cfi/cfi.h"
#include "libopagent/cfi/placement.h"

namespace jitagent::opagent {
namespace {

constexpr size_t kHeaderSize = 12;
constexpr uint32_t kSearchEntries = 3;
constexpr size_t kSearchTableSize = kSearchEntries * 8;
constexpr size_t kAbsoluteFdeHeadSize = 25;
// Where perf inject puts .text in its files. Some builds forget to subtract it.
constexpr size_t kTextOffset = 128;

struct Extent {
  size_t offset;
  size_t length;
};

int32_t distance(size_t from, size_t to) {
  return static_cast<int32_t>(static_cast<int64_t>(to) - static_cast<int64_t>(from));
}

class TableWriter {
 public:
  TableWriter(TableBuffer& out, Architecture architecture, uint64_t vma, uint64_t code_size)
      : out_(out), architecture_(architecture), vma_(vma), code_size_(code_size) {}

  void write_eh_frame(std::span<const op_unwind_rule> rules) {
    const size_t fde = begin_fde(AddressEncoding::kRelative);
    out_.put(code_from(out_.size()));
    out_.put(static_cast<uint32_t>(code_size_));
    out_.uleb(0);  // augmentation length
    program_.offset = out_.size();
    write_cfi_program(out_, architecture_, rules);
    program_.length = out_.size() - program_.offset;
    end_fde(fde);
    out_.put<uint32_t>(0);  // ends the section
  }

  void write_eh_frame_hdr() {
    const size_t header = out_.size();
    out_.byte(1);  // version
    out_.put(AddressEncoding::kRelative);
    out_.byte(0x03);  // the count is DW_EH_PE_udata4
    out_.byte(0x3b);  // entries are DW_EH_PE_datarel | DW_EH_PE_sdata4
    out_.put(distance(out_.size(), 0));
    out_.put(kSearchEntries);
    out_.zero_up_to(out_.size() + kSearchTableSize);

    const size_t second_table = header + kTextOffset + kHeaderSize;
    const bool fits_between =
        out_.size() + kCieSize + kAbsoluteFdeHeadSize + program_.length <= second_table;
    if (!fits_between) out_.zero_up_to(second_table + kSearchTableSize);
    const size_t absolute_fde = write_absolute_fde();
    if (fits_between) out_.zero_up_to(second_table + kSearchTableSize);

    fill_search_table(header, absolute_fde);
    fill_search_table(header + kTextOffset, absolute_fde);
  }

 private:
  // The start of the code, as seen from an offset in the table.
  int32_t code_from(size_t offset) const { return distance(table_offset(code_size_) + offset, 0); }

  size_t begin_fde(AddressEncoding encoding) {
    write_cie(out_, architecture_, encoding);
    const size_t fde = out_.size();
    out_.put<uint32_t>(0);
    out_.put<uint32_t>(kCieSize + 4);
    return fde;
  }

  void end_fde(size_t fde) {
    out_.zero_up_to((out_.size() + 3) & ~size_t{3});
    out_.put_at(fde, static_cast<uint32_t>(out_.size() - fde - 4));
  }

  size_t write_absolute_fde() {
    const size_t fde = begin_fde(AddressEncoding::kAbsolute);
    out_.put(vma_);
    out_.put(code_size_);
    out_.uleb(0);  // augmentation length
    out_.repeat(program_.offset, program_.length);
    end_fde(fde);
    return fde;
  }

  // Addresses in the code just before the table find the relative FDE, all others the absolute one.
  void fill_search_table(size_t header, size_t absolute_fde) {
    const int32_t entries[kSearchEntries][2] = {
        {INT32_MIN, distance(header, absolute_fde)},
        {code_from(header), distance(header, kCieSize)},
        {code_from(header) + static_cast<int32_t>(code_size_), distance(header, absolute_fde)},
    };
    size_t offset = header + kHeaderSize;
    for (const auto& [start, fde] : entries) {
      out_.put_at(offset, start);
      out_.put_at(offset + 4, fde);
      offset += 8;
    }
  }

  TableBuffer& out_;
  Architecture architecture_;
  uint64_t vma_;
  uint64_t code_size_;
  Extent program_ = {};
};

}  // namespace

int encode_unwind_table(Architecture architecture, uint64_t vma, uint64_t code_size,
                        std::span<const op_unwind_rule> rules, void* buffer, size_t buffer_size,
                        op_unwind_table& table) {
  if (code_size > OP_MAX_CODE_SIZE) return E2BIG;
  if (vma + code_size < vma || !are_valid_rules(architecture, rules, code_size)) return EINVAL;

  TableBuffer out(buffer, buffer_size);
  TableWriter writer(out, architecture, vma, code_size);
  writer.write_eh_frame(rules);
  const size_t eh_frame_size = out.size();
  writer.write_eh_frame_hdr();
  if (out.size() > OP_MAX_CODE_SIZE) return E2BIG;
  if (out.overflowed()) return ERANGE;

  table.data = buffer;
  table.data_size = out.size();
  table.header_size = out.size() - eh_frame_size;
  table.mapped_size = 0;
  table.shadow_vma = place_shadow(vma, code_size, out.size());
  return 0;
}

}  // namespace jitagent::opagent
