pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson>=2.13)
pkg_check_modules(MOUNT REQUIRED IMPORTED_TARGET mount>=2.32)
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib>=1.2.11)
pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd>=1.4.4)
find_library(UNISTRING_LIBRARY unistring REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)

add_library(walktop_objects OBJECT ${sources})
target_include_directories(walktop_objects PUBLIC . ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(walktop_objects PUBLIC
  PkgConfig::JANSSON PkgConfig::MOUNT PkgConfig::ZLIB PkgConfig::ZSTD ${UNISTRING_LIBRARY}
  Threads::Threads m)

# A worker's path to a system call crosses many small files, and every return after such a call is
# mispredicted. So the program has them inlined as it is linked. The objects also hold ordinary code,
# which spares every other link that time.
if(CMAKE_C_COMPILER_ID STREQUAL GNU AND NOT WALKTOP_SANITIZE)
  file(GLOB inlined_sources walk/*.c probe/*.c)
  set_source_files_properties(${inlined_sources} PROPERTIES COMPILE_OPTIONS "-flto;-ffat-lto-objects")
  target_link_options(walktop_objects INTERFACE
    $<IF:$<STREQUAL:$<TARGET_PROPERTY:NAME>,walktop>,-flto=2,-fno-lto>)
endif()

# The program and the tests link the archive, and so reach the private functions too.
add_library(walktop_core STATIC)
target_link_libraries(walktop_core PUBLIC walktop_objects)

# Other programs link libwalktop, which exports only what include/walktop declares.
add_library(libwalktop SHARED)
target_link_libraries(libwalktop PRIVATE walktop_objects INTERFACE -pthread)
target_link_options(libwalktop PRIVATE LINKER:--exclude-libs,ALL)
target_include_directories(libwalktop INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
# A thread that is stuck in a file system outlives its walk, and dlclose must not take its code away.
target_link_options(libwalktop PRIVATE LINKER:-z,nodelete)
set_target_properties(libwalktop PROPERTIES OUTPUT_NAME walktop EXPORT_NAME walktop
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
