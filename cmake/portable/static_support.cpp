// What the statically linked command needs beside the objects of an ordinary build.

// Debian has no static fmt, so its out-of-line functions are compiled here.
#include <fmt/format-inl.h>

FMT_BEGIN_NAMESPACE
namespace detail {
template thousands_sep_result<char> thousands_sep_impl<char>(locale_ref);
template char decimal_point_impl<char>(locale_ref);
}  // namespace detail
FMT_END_NAMESPACE

// Nor has it a static Zydis. With this in front, the link leaves out the file that calls it.
#include "tools/annotate/no_zydis.cpp"

// libdw would load libdebuginfod, and with it the system's C library beside our own.
extern "C" void* __wrap_dlopen(const char* /*path*/, int /*flags*/) {
  return nullptr;
}
