pkg_check_modules(NCURSES REQUIRED IMPORTED_TARGET ncursesw>=6.1)
find_path(EV_INCLUDE_DIR ev.h REQUIRED)
find_library(EV_LIBRARY ev REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS app/*.c cli/*.c draw/*.c output/*.c picture/*.c
  source/*.c views/*.c)

file(RELATIVE_PATH to_libdir ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_source_files_properties(source/watch_gate.c PROPERTIES
  COMPILE_DEFINITIONS WALKTOP_MODULE_DIR="${to_libdir}/walktop")

add_library(walktop_ui STATIC ${sources})
target_include_directories(walktop_ui PUBLIC .)
target_compile_definitions(walktop_ui PRIVATE NCURSES_WIDECHAR=1
  WALKTOP_PICTURES=$<BOOL:${WALKTOP_PICTURES}>)
if(WALKTOP_SANITIZE)
  target_sources(walktop_ui INTERFACE ${PROJECT_SOURCE_DIR}/tests/tools/sanitizer_defaults.c)
  # A sanitizer's library calls dlopen in the program's place. That still searches the program's
  # RPATH for the picture module, but not its RUNPATH.
  target_link_options(walktop_ui INTERFACE LINKER:--disable-new-dtags)
endif()
target_include_directories(walktop_ui SYSTEM PUBLIC ${EV_INCLUDE_DIR})
target_link_libraries(walktop_ui PUBLIC walktop_core PkgConfig::NCURSES ${EV_LIBRARY}
  ${CMAKE_DL_LIBS})

add_executable(walktop main.c)
target_link_libraries(walktop PRIVATE walktop_ui)

# What --steer preloads. It goes into other programs, so it never has a sanitizer's library. It is
# bound as it is loaded, since a signal handler may be the first to call a function.
if(NOT WALKTOP_STATIC AND CMAKE_SIZEOF_VOID_P EQUAL 8)
  add_library(walktop-gate MODULE preload/calls.c preload/exec.c preload/passage.c
    ../src/gate/gate.c ../src/gate/loadable.c)
  target_include_directories(walktop-gate PRIVATE . ../src ../include)
  target_compile_options(walktop-gate PRIVATE -fno-sanitize=all)
  target_link_options(walktop-gate PRIVATE -fno-sanitize=all LINKER:-z,now,-z,nodelete)
  target_link_libraries(walktop-gate PRIVATE ${CMAKE_DL_LIBS})
  set_target_properties(walktop-gate PROPERTIES PREFIX "")
  add_dependencies(walktop walktop-gate)
  install(TARGETS walktop-gate LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/walktop)
endif()

if(WALKTOP_PICTURES)
  pkg_check_modules(PANGOCAIRO REQUIRED IMPORTED_TARGET pangocairo)
  file(GLOB module_sources CONFIGURE_DEPENDS picture/module/*.c)
  add_library(walktop-picture MODULE ${module_sources} draw/grid.c)
  target_include_directories(walktop-picture PRIVATE .)
  target_link_libraries(walktop-picture PRIVATE PkgConfig::PANGOCAIRO ${UNISTRING_LIBRARY})
  set_target_properties(walktop-picture PROPERTIES PREFIX "")
  add_dependencies(walktop_ui walktop-picture)
  install(TARGETS walktop-picture LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/walktop)

  # One run path serves the build tree and the installed program. Given two, CMake pads the first
  # with an empty entry, and the loader would then look for libraries in the current directory.
  set_target_properties(walktop PROPERTIES BUILD_WITH_INSTALL_RPATH ON
    INSTALL_RPATH "$ORIGIN/${to_libdir}/walktop;$ORIGIN")
endif()
