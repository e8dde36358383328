#include "support/testing.h"

void assert_between_at(double value, double low, double high, const char *what, const char *file,
                       int line)
{
    if (value >= low && value <= high)
        return;
    print_error("%s is %g, not between %g and %g\n", what, value, low, high);
    _fail(file, line);
}
