// Series made one snapshot at a time, for tests of the basis.
#ifndef DMD_TESTS_STREAM_H
#define DMD_TESTS_STREAM_H

#include "support.h"

// Travelling waves 1 to `pairs`, each `ratio` times as strong as the last, at t = 0, 0.1, ...
typedef struct stream {
  size_t points;
  size_t pairs;
  double ratio; // 0 = 1
  double offset;
  double noise;
  double gaps;  // the share of values that are NaN
  double drift; // of the frequencies, per unit of time
  dmd_type type;
  // The points that this rank holds; all if `count` is 0 on one rank.
  size_t first, count;
} stream;

double stream_frequency(size_t pair);
double stream_value(const stream* source, size_t point, size_t step);

dmd_status stream_create(dmd_context* context, const stream* source, dmd_basis_settings settings,
                         dmd_basis** basis);
dmd_status stream_append(dmd_context* context, const stream* source, dmd_basis* basis, size_t first,
                         size_t end);
dmd_basis* stream_basis(const stream* source, dmd_basis_settings settings, size_t steps);

// The eigenvalue table of a linear fit without delays. The caller destroys it.
dmd_table* eigenvalues_of(dmd_basis* basis, int rank);

// The distance from a pair's true eigenvalue to the nearest in the table.
double eigenvalue_error(const dmd_table* table, size_t pair);

// The largest distance between the eigenvalues in the same rows.
double table_distance(const dmd_table* a, const dmd_table* b);

// What a context from listening() has been told.
typedef struct warnings {
  size_t count;
  char last[DMD_MESSAGE_SIZE];
} warnings;

dmd_context listening(warnings* heard);
void assert_heard(const warnings* heard, const char* words);

#endif
