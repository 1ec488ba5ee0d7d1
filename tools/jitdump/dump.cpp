#include "tools/jitdump/dump.h"

#include <fmt/core.h>

#include <cstring>

#include "libopagent/wire/extension.h"
#include "tools/base/text.h"
#include "tools/jitdump/assembler.h"

namespace jitagent::jitdump {
namespace {

const char* cure_for(const Tear& tear) {
  if (tear.kind == Tear::Kind::kCorrupt) {
    return "Everything before this point was read. Two writers may have shared the file; give each "
           "its own directory.";
  }
  return "Everything before this point was read. The writer was killed or failed, or is still "
         "running.";
}

const char* cure_for(const Loss& loss) {
  if (loss.error_number == EFBIG) return "Raise the size cap with OPAGENT_MAX_SIZE, or ulimit -f.";
  return "Free some space, or point JITDUMPDIR to another file system.";
}

}  // namespace

Dump::Dump(InputFile file)
    : file_(std::move(file)), records_(file_.reader()), contents_(assemble(file_, records_)) {}

std::vector<Error> Dump::warnings() const {
  std::vector<Error> warnings;
  if (const auto& tear = contents_.tear) {
    warnings.push_back(Error::at(path(), tear->file_offset, tear->cause, cure_for(*tear)));
  }
  if (const auto& damage = contents_.first_damage) {
    warnings.emplace_back(damage->error.what(),
                          fmt::format("Skipped {} in all; some code may lack its name or lines.",
                                      counted(contents_.damaged_record_count, "damaged record")));
  }
  if (const auto& loss = contents_.first_loss) {
    warnings.emplace_back(fmt::format("{}: its writer could not record everything: {}", path(),
                                      std::strerror(loss->error_number)),
                          cure_for(*loss));
  }
  if (contents_.extension_version > wire::extension::kVersion) {
    warnings.emplace_back(fmt::format("{}: extensions of version {} were skipped", path(),
                                      contents_.extension_version),
                          "A newer jitagent can read their unloads and inline stacks.");
  }
  return warnings;
}

Load Dump::load_of(const Body& body) const {
  return records_.load(records_.record_at(body.load_offset));
}

std::optional<UnwindingInfo> Dump::unwinding_of(const Body& body) const {
  if (body.unwinding_offset == 0) return std::nullopt;
  return records_.unwinding_info(records_.record_at(body.unwinding_offset));
}

}  // namespace jitagent::jitdump
