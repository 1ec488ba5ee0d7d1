// The start of a perf.data file, and the sections that it points to.
#pragma once

#include <optional>

#include "tools/base/byte_reader.h"
#include "tools/base/error.h"
#include "tools/perf_data/metadata.h"

namespace jitagent::perf_data {

struct FileLayout {
  ByteReader records;
  std::optional<Error> damage;  // what is missing, if the rest can be read without it
};

// Throws an Error that says what else the file is. Returns whether its byte order is foreign.
bool check_magic(ByteReader start);

// Throws an Error when not even the events can be read.
FileLayout read_file_header(ByteReader file, Metadata& metadata);

}  // namespace jitagent::perf_data
