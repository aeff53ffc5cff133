# Gives TARGET the file nvrtc_headers.inc: the headers that compiled programs include, as two string
# literals. The first joins walks.h and all that it needs, in order and without their #includes.
function(weft_embed_nvrtc_headers target)
  cmake_path(SET src NORMALIZE ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../src)
  set(headers nvrtc_prelude.h ../../core/pointwise.h ../layout.h team.h index_check.h bytecode.h
    octets.h functions.h norms.h steps.h walks.h)
  list(TRANSFORM headers PREPEND ${src}/backend/cuda/)
  set(joined "")
  foreach(header ${headers})
    file(READ ${header} text)
    string(REGEX REPLACE "\n#(pragma once|include <[^>]+>|include \"[^\"]+\\.h\")" "" text "\n${text}")
    string(APPEND joined "${text}")
  endforeach()
  file(READ ${src}/core/pointwise.def table)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${headers} ${src}/core/pointwise.def)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${target}_generated)
  file(CONFIGURE OUTPUT ${folder}/nvrtc_headers.inc @ONLY
    CONTENT "R\"header(@joined@)header\",\nR\"header(@table@)header\"\n")
  target_include_directories(${target} SYSTEM PRIVATE ${folder})
endfunction()
