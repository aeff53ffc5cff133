# Run at install time: copies what `library` and `program` need into `libraries`, with its `licences`. The C and
# C++ runtimes must be the other machine's own.
file(GET_RUNTIME_DEPENDENCIES LIBRARIES ${library} ${program} RESOLVED_DEPENDENCIES_VAR needed
  PRE_EXCLUDE_REGEXES "^libweft" "^ld-linux" "^lib(c|m|dl|pthread|rt|gcc_s|stdc\\+\\+)\\.so")
foreach(link IN LISTS needed)
  # A wheel has no symbolic links, so each is one file under the name that is asked for.
  cmake_path(GET link FILENAME name)
  file(REAL_PATH ${link} real)
  file(INSTALL ${real} DESTINATION "${CMAKE_INSTALL_PREFIX}/${libraries}" RENAME ${name})

  execute_process(COMMAND dpkg-query --search */${name} OUTPUT_VARIABLE owner ERROR_QUIET)
  string(REGEX MATCH "^[^:]+" package "${owner}")
  if(package AND EXISTS /usr/share/doc/${package}/copyright)
    file(REAL_PATH /usr/share/doc/${package}/copyright licence)
    file(INSTALL ${licence} DESTINATION "${CMAKE_INSTALL_PREFIX}/${licences}" RENAME ${package})
  endif()
endforeach()
