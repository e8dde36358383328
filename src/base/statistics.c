#include "base/statistics.h"

#include <stdlib.h>

double student_t(unsigned degrees_of_freedom)
{
    double inverse = 1.0 / degrees_of_freedom;
    return 1.96 + inverse * (2.37 + inverse * (2.3 + inverse * 4.6)); /* within 1% of the tables */
}

static int compare_doubles(const void *a, const void *b)
{
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

double median_of(double *values, unsigned count)
{
    qsort(values, count, sizeof *values, compare_doubles);
    return values[count / 2];
}
