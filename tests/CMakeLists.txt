pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
pkg_check_modules(FUSE IMPORTED_TARGET fuse3>=3.14)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(CMAKE_BUILD_RPATH ${PROJECT_BINARY_DIR}) # where the picture module is

if(FUSE_FOUND)
  add_executable(slowfs tools/slowfs.c)
  target_link_libraries(slowfs PRIVATE PkgConfig::FUSE m)
else()
  message(WARNING "slowfs needs libfuse 3.14, so the tests on slow storage will be skipped.")
endif()
add_executable(barewalk tools/barewalk.c)
target_link_libraries(barewalk PRIVATE Threads::Threads)
add_executable(on_pty tools/on_pty.c)
target_link_libraries(on_pty PRIVATE walktop_core util)
foreach(example IN ITEMS example gate_example)
  add_executable(${example} ${PROJECT_SOURCE_DIR}/docs/${example}.c)
  target_link_libraries(${example} PRIVATE libwalktop Threads::Threads)
endforeach()
add_executable(loopback_pool tools/loopback_pool.c)
target_include_directories(loopback_pool PRIVATE ../src)
target_link_libraries(loopback_pool PRIVATE libwalktop Threads::Threads)
enable_language(CXX)
add_executable(from_cxx tools/from_cxx.cpp)
target_compile_options(from_cxx PRIVATE -std=c++11 -Wpedantic)
target_link_libraries(from_cxx PRIVATE libwalktop)

add_executable(walktop-faulty tools/faults.c ../ui/main.c)
target_link_libraries(walktop-faulty PRIVATE walktop_ui)
foreach(call IN ITEMS malloc calloc realloc strdup mmap64 pthread_create openat64 kernel_list
    fstatat64 fstat64 read write close fsync clock_gettime getrusage)
  target_link_options(walktop-faulty PRIVATE LINKER:--wrap=${call})
endforeach()

add_executable(awkward_calls tools/awkward_calls.c)
target_include_directories(awkward_calls PRIVATE ../src)
target_compile_options(awkward_calls PRIVATE -fno-sanitize=all) # or it could not be steered
target_link_options(awkward_calls PRIVATE -fno-sanitize=all)
target_link_libraries(awkward_calls PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

foreach(tool IN ITEMS delay-link make-tree race)
  add_executable(${tool} tools/${tool}.c)
  target_include_directories(${tool} PRIVATE ../src)
endforeach()

file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support})
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC walktop_ui PkgConfig::CMOCKA)

# These only compute, and read no clock. At idle priority, they use the CPU time that the other tests
# leave, and hold none of them up.
set(simulations unit/advice_test unit/autopilot_test unit/governor_test unit/tuner_test)

# ./dev gives ctest 20 places, and a test takes 4 unless it is said otherwise below.
function(walktop_test name)
  if(name IN_LIST simulations)
    add_test(NAME ${name} COMMAND chrt --idle 0 $<TARGET_FILE:${ARGN}>)
  else()
    add_test(NAME ${name} COMMAND ${ARGN})
  endif()
  set_tests_properties(${name} PROPERTIES PROCESSORS 4 TIMEOUT 600 SKIP_RETURN_CODE 77
    ENVIRONMENT "WALKTOP_BUILD=${PROJECT_BINARY_DIR};WALKTOP_SOURCE=${PROJECT_SOURCE_DIR}")
endfunction()

file(GLOB units CONFIGURE_DEPENDS unit/*_test.c)
if(NOT WALKTOP_PICTURES)
  list(FILTER units EXCLUDE REGEX /png_test.c$)
endif()
foreach(source IN LISTS units)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support)
  walktop_test(unit/${name} ${name})
endforeach()
if(WALKTOP_PICTURES)
  pkg_check_modules(PNG REQUIRED IMPORTED_TARGET libpng) # comes with cairo
  target_link_libraries(png_test PRIVATE PkgConfig::PNG)
endif()

file(GLOB scripts CONFIGURE_DEPENDS e2e/*_test.sh)
foreach(script IN LISTS scripts)
  get_filename_component(name ${script} NAME_WE)
  walktop_test(e2e/${name} bash ${script})
endforeach()

set_tests_properties(${simulations} PROPERTIES PROCESSORS 1 TIMEOUT 1800)
# These spend most of their time in waiting for a time limit to pass.
set_tests_properties(e2e/launcher_test e2e/terminal_process_test PROPERTIES PROCESSORS 2)
set_tests_properties(e2e/nfs_test PROPERTIES PROCESSORS 8) # its emulator needs a whole CPU
# These measure where time goes, so another test would disturb them. They start first.
set_tests_properties(unit/probe_test unit/truth_test e2e/accounts_test
  PROPERTIES RUN_SERIAL ON COST 1000)
# These hold figures against slowfs's, so it must answer on time. They use little CPU, and run only
# beside each other, once the emulator and the tests that fill the CPUs have ended.
set(punctual unit/slow_walk_test e2e/dead_mounts_test e2e/keys_test e2e/limit_keys_test
  unit/library_gate_test e2e/library_gate_test
  e2e/response_test e2e/steer_test e2e/storage_test e2e/tuning_test e2e/verdict_test e2e/watch_test)
get_property(others DIRECTORY PROPERTY TESTS)
list(REMOVE_ITEM others ${punctual} ${simulations})
set_tests_properties(${punctual} PROPERTIES DEPENDS "${others}")
# The longest start next.
set_tests_properties(e2e/launcher_test e2e/nfs_test e2e/walk_cases_test e2e/response_test
  e2e/tuning_test e2e/verdict_test unit/tuner_test PROPERTIES COST 90)
set_tests_properties(e2e/cluster_test e2e/ending_test e2e/faults_test e2e/terminal_process_test
  e2e/transparency_test e2e/usr_test e2e/watch_test PROPERTIES COST 30)

file(GLOB benchmarks CONFIGURE_DEPENDS bench/*.c)
foreach(source IN LISTS benchmarks)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support)
endforeach()

# fuzz/run builds with clang and this sanitizer. Other builds only check that the harness compiles.
foreach(name IN ITEMS trace_fuzz link_fuzz)
  if(WALKTOP_SANITIZE MATCHES fuzzer-no-link)
    add_executable(${name} fuzz/${name}.c fuzz/mutator.c)
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(${name} OBJECT fuzz/${name}.c fuzz/mutator.c)
  endif()
  target_link_libraries(${name} PRIVATE test_support)
endforeach()
