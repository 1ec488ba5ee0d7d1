// The VMs' string encodings as real UTF-8. A NUL or half a surrogate pair becomes U+FFFD, since
// neither can stand in a dump.
#pragma once

#include <string>
#include <string_view>

namespace jitagent::agent {

bool is_ascii(std::string_view text);

void append_utf16(std::string& out, std::u16string_view text);

// The JVM's encoding: NUL takes two bytes, and a supplementary character six.
void append_modified_utf8(std::string& out, std::string_view text);

}  // namespace jitagent::agent
