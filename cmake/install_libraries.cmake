# Runs while installing, with `programs` and `home` set: adds what only the built programs can tell.
set(root $ENV{DESTDIR}${CMAKE_INSTALL_PREFIX})

file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${programs} RESOLVED_DEPENDENCIES_VAR libraries
  CONFLICTING_DEPENDENCIES_PREFIX twice
  PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|dl|m|pthread|resolv|rt|gcc_s|stdc..)\\.so")
# LLVM's libraries are found under two names of one folder.
foreach(name IN LISTS twice_FILENAMES)
  list(GET twice_${name} 0 first)
  list(APPEND libraries ${first})
endforeach()

foreach(library IN LISTS libraries)
  cmake_path(GET library FILENAME name)
  file(REAL_PATH ${library} real)
  file(INSTALL ${real} DESTINATION ${CMAKE_INSTALL_PREFIX}/${home}/lib RENAME ${name} MESSAGE_NEVER)
  list(APPEND patterns */${name})
endforeach()

# Each library travels with the licence of its Debian package.
execute_process(COMMAND dpkg-query --search ${patterns} OUTPUT_VARIABLE owners ERROR_QUIET)
string(REGEX MATCHALL "(^|\n)[a-z0-9.+-]+" packages "${owners}")
list(TRANSFORM packages STRIP)
foreach(package IN LISTS packages)
  if(EXISTS /usr/share/doc/${package}/copyright)
    file(REAL_PATH /usr/share/doc/${package}/copyright licence)
    file(INSTALL ${licence} DESTINATION ${CMAKE_INSTALL_PREFIX}/share/doc/hone/licences RENAME ${package} MESSAGE_NEVER)
  endif()
endforeach()

file(MAKE_DIRECTORY ${root}/bin ${root}/share/bash-completion/completions)
foreach(name hone hone-agent)
  file(CREATE_LINK ../${home}/${name} ${root}/bin/${name} SYMBOLIC)
endforeach()
execute_process(COMMAND ${root}/bin/hone completion OUTPUT_FILE ${root}/share/bash-completion/completions/hone
                COMMAND_ERROR_IS_FATAL ANY)
