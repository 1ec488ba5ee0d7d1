find_path(LIBDW_INCLUDE_DIR elfutils/libdwfl.h REQUIRED)
find_library(LIBDW_LIBRARY dw REQUIRED)
find_library(LIBELF_LIBRARY elf REQUIRED)
find_library(LIBIBERTY_LIBRARY iberty REQUIRED)
find_package(ZLIB REQUIRED)

jitagent_tool_library(symbols
  SOURCES demangler.cpp elf_file.cpp elf_symbols.cpp kernel.cpp names.cpp native_image.cpp
          symbol_cache.cpp symbol_table.cpp text_tables.cpp
  LIBRARIES jitagent_base ${LIBDW_LIBRARY} ${LIBELF_LIBRARY} ${LIBIBERTY_LIBRARY} ZLIB::ZLIB)
target_include_directories(jitagent_symbols SYSTEM PUBLIC ${LIBDW_INCLUDE_DIR})
