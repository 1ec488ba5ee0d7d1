# Puts the style and the scripts into page.html, and writes the result as C++.
# cmake -DSCRIPTS="a.js;b.js" -DOUTPUT=page.cpp -P embed.cmake
file(READ ${CMAKE_CURRENT_LIST_DIR}/page.html page)
file(READ ${CMAKE_CURRENT_LIST_DIR}/page.css STYLE)
file(READ ${CMAKE_CURRENT_LIST_DIR}/start.js START)
foreach(script IN LISTS SCRIPTS)
  file(READ ${script} text)
  string(APPEND SCRIPT "${text}\n")
endforeach()
set(PROFILE ")page\"sv;\nconst std::string_view kPageAfterProfile = R\"page(")
string(CONFIGURE "${page}" page @ONLY)
file(WRITE ${OUTPUT} "#include \"tools/export/page/page.h\"
namespace jitagent::exporter {
using namespace std::string_view_literals;
const std::string_view kPageBeforeProfile = R\"page(${page})page\"sv;
}
")
