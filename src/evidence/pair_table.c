#include "evidence/pair_table.h"

/* Gauss-Jordan. A positive definite matrix needs no pivoting. */
void pair_table_invert(struct pair_table *matrix, unsigned size)
{
    for (unsigned pivot = 0; pivot < size; pivot++) {
        double *pivot_row = matrix->at[pivot], scale = 1 / pivot_row[pivot];
        pivot_row[pivot] = 1;
        for (unsigned column = 0; column < size; column++)
            pivot_row[column] *= scale;
        for (unsigned row = 0; row < size; row++) {
            double factor = matrix->at[row][pivot];
            if (row == pivot || factor == 0)
                continue;
            matrix->at[row][pivot] = 0;
            for (unsigned column = 0; column < size; column++)
                matrix->at[row][column] -= factor * pivot_row[column];
        }
    }
}

double speeds_distance(const struct pair_table *precision, const double *a, const double *b,
                       unsigned count)
{
    double differences[MAX_FITTED_SETTINGS], sum = 0;
    for (unsigned i = 0; i < count; i++) {
        differences[i] = a[i] - b[i] - (a[0] - b[0]);
        double row = 0;
        for (unsigned j = 0; j < i; j++)
            row += precision->at[i][j] * differences[j];
        sum += differences[i] * (2 * row + precision->at[i][i] * differences[i]);
    }
    return sum;
}
