/* cmocka, behind the headers that it needs. */
#ifndef SUPPORT_TESTING_H
#define SUPPORT_TESTING_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* For `main` to return where no test can run. cmocka would count that as a pass. */
#define FILE_SKIPPED 77

/* Declares a test that needs no fixture. */
#define TEST(name) static void name(__attribute__((unused)) void **state)

#define assert_between(value, low, high) \
    assert_between_at(value, low, high, #value, __FILE__, __LINE__)

void assert_between_at(double value, double low, double high, const char *what, const char *file,
                       int line);

#endif
