#ifndef BASE_STATISTICS_H
#define BASE_STATISTICS_H

/* The half-width of a 95% interval in standard errors, for 2 degrees of freedom or more. */
double student_t(unsigned degrees_of_freedom);

/* Of at least one value; the upper of the middle two. It sorts them. */
double median_of(double *values, unsigned count);

#endif
