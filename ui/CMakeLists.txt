pkg_check_modules(NCURSES REQUIRED IMPORTED_TARGET ncursesw)
find_path(EV_INCLUDE_DIR ev.h REQUIRED)
find_library(EV_LIBRARY ev REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS app/*.c cli/*.c draw/*.c picture/*.c views/*.c)

add_library(walktop_ui STATIC ${sources})
target_include_directories(walktop_ui PUBLIC .)
target_compile_definitions(walktop_ui PRIVATE WALKTOP_PICTURES=$<BOOL:${WALKTOP_PICTURES}>)
target_include_directories(walktop_ui SYSTEM PUBLIC ${EV_INCLUDE_DIR})
target_link_libraries(walktop_ui PUBLIC walktop_core PkgConfig::NCURSES ${EV_LIBRARY}
  ${CMAKE_DL_LIBS})

add_executable(walktop main.c)
target_link_libraries(walktop PRIVATE walktop_ui)
