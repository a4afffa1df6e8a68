#ifndef DMD_FORCING_H
#define DMD_FORCING_H

#include <stddef.h>

// Known inputs to a system. Each row acts from its time until the next row's, and the last for ever.
typedef struct dmd_forcing {
  size_t input_count;
  size_t row_count;
  const double* times;      // rising within a run
  const size_t* runs;       // rising, as given to dmd_basis_append; NULL = every run has all the rows
  const double* values;     // row after row; NaN keeps the value before
  const char* const* names; // of the inputs; NULL = u1, u2, ...
} dmd_forcing;

enum { DMD_MAX_INPUTS = 64 };

#endif
