// A few numbers by which a snapshot can be told from that of another run, whatever the basis keeps of it.
#ifndef DMD_BASIS_FINGERPRINT_H
#define DMD_BASIS_FINGERPRINT_H

#include "dmd/basis.h"

enum { DMD_FINGERPRINT_SUMS = 3 };

// Of a sample of one array's values on this rank.
typedef struct dmd_fingerprint {
  double sums[DMD_FINGERPRINT_SUMS]; // with random signs
  double size;                       // what they would be if nothing cancelled; NaN = none was taken
} dmd_fingerprint;

// Only values whose weight is above 0 count.
dmd_fingerprint dmd_fingerprint_of(const dmd_layout* layout, size_t array, const double* weights,
                                   const dmd_values* pieces);

#endif
