# cmake -DHTML=file -DSTYLES=files -DSCRIPTS=files -DOUTPUT=file.cpp -P embed_page.cmake
# Defines the constants of page_files.h, each as its files joined in the order given.

function(append_constant name)
  set(text "")
  foreach(path ${ARGN})
    file(READ ${path} part)
    string(APPEND text "${part}")
  endforeach()
  set(source "${source}const std::string_view ${name} = R\"page(${text})page\";\n" PARENT_SCOPE)
endfunction()

set(source "#include \"reports/page_files.h\"\nnamespace cuinfer::reports {\n")
append_constant(kPageHtml ${HTML})
append_constant(kPageStyle ${STYLES})
append_constant(kPageScript ${SCRIPTS})
file(WRITE ${OUTPUT} "${source}}\n")
