/* The little linear algebra that comparing the speeds of settings takes. */
#ifndef EVIDENCE_PAIR_TABLE_H
#define EVIDENCE_PAIR_TABLE_H

enum {
    MAX_FITTED_SETTINGS = 32
};

/* A figure for each pair of settings. */
struct pair_table {
    double at[MAX_FITTED_SETTINGS][MAX_FITTED_SETTINGS];
};

/* In place, for a positive definite table. */
void pair_table_invert(struct pair_table *matrix, unsigned size);

/* The squared distance, in standard errors, between two sets of speeds. Only the differences within
 * each set count. */
double speeds_distance(const struct pair_table *precision, const double *a, const double *b,
                       unsigned count);

#endif
