# Puts a copy of a shared library beside the installed library `user`, for it alone.
#
# Another package in the process may bring another version. The loader would take whichever came first for both if they
# had one soname, and would mix their functions if they had the same symbols. So the copy has its own of each.
function(install_private_copy library soname user patchelf nm)
  string(REGEX REPLACE "^lib([^.]+).*" "\\1" name ${soname})
  set(private_soname libopp_${name}.so)
  cmake_path(REPLACE_FILENAME user ${private_soname} OUTPUT_VARIABLE copy)
  file(COPY_FILE ${library} ${copy})
  file(CHMOD ${copy} PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)

  execute_process(COMMAND ${nm} --dynamic --defined-only --format=posix ${copy} OUTPUT_VARIABLE table COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL "[^\n]+" rows "${table}")
  string(TOUPPER ${name} capitals)
  set(renamings "")
  foreach(row IN LISTS rows)
    # A row is the symbol, perhaps its version, and its kind. Kind A is a version's name. The standard library's
    # templates stay as they are.
    if(row MATCHES "^([^ @]*(${name}|${capitals})[^ @]*)[^ ]* [^A]")
      string(APPEND renamings "${CMAKE_MATCH_1} opp_${CMAKE_MATCH_1}\n")
    endif()
  endforeach()
  file(WRITE ${copy}.symbols "${renamings}")

  foreach(file ${copy} ${user})
    execute_process(COMMAND ${patchelf} --rename-dynamic-symbols ${copy}.symbols ${file} COMMAND_ERROR_IS_FATAL ANY)
  endforeach()
  execute_process(COMMAND ${patchelf} --set-soname ${private_soname} ${copy} COMMAND_ERROR_IS_FATAL ANY)
  execute_process(COMMAND ${patchelf} --replace-needed ${soname} ${private_soname} ${user} COMMAND_ERROR_IS_FATAL ANY)
  file(REMOVE ${copy}.symbols)
endfunction()
