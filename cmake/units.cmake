# Most of the time to compile or lint a source goes into templates that its neighbours use too. So
# sources are taken several at a time, and names in their unnamed namespaces must differ.
set(RUNSDK_UNIT_SIZE 24 CACHE STRING "How many sources are compiled as one; with 1, each by itself")

# Replaces the list of sources in `variable` with files that include them.
function(runsdk_unite variable name)
  if(RUNSDK_UNIT_SIZE EQUAL 1)
    return()
  endif()
  set(sources ${${variable}})
  list(LENGTH sources total)
  math(EXPR count "(${total} + ${RUNSDK_UNIT_SIZE} - 1) / ${RUNSDK_UNIT_SIZE}")
  foreach(number RANGE 1 ${count})
    math(EXPR first "(${number} - 1) * ${total} / ${count}")
    math(EXPR length "${number} * ${total} / ${count} - ${first}")
    list(SUBLIST sources ${first} ${length} lines)
    list(TRANSFORM lines REPLACE ".+" "#include \"\\0\"  // NOLINT(bugprone-suspicious-include)\n")
    list(JOIN lines "" text)
    set(unit ${PROJECT_BINARY_DIR}/units/${name}-${number}.cc)
    file(CONFIGURE OUTPUT ${unit} CONTENT "${text}" @ONLY)
    list(APPEND units ${unit})
  endforeach()
  set_property(GLOBAL APPEND PROPERTY RUNSDK_UNITED ${sources})
  set_property(GLOBAL APPEND PROPERTY RUNSDK_UNITS ${units})
  set(${variable} ${units} PARENT_SCOPE)
endfunction()

# For code that is slow to compile and need not be fast. A build with sanitizers sets its own level.
function(runsdk_optimize_lightly target)
  if(NOT RUNSDK_SANITIZE)
    target_compile_options(${target} PRIVATE -O1)
  endif()
endfunction()
