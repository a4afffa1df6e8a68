// Label matching: a posterior does not know which mode is which, so each draw is put in a reference's order.
#ifndef DMD_BAYES_LABELS_H
#define DMD_BAYES_LABELS_H

#include "support/matrix.h"

// Gives each row of `cost` a column of its own, at the least total cost. There are at least as many columns
// as rows.
void dmd_match_labels(dmd_scope* scope, dmd_matrix cost, size_t* column_of_row);

// The same for squared distances in the plane: reference[i] is matched to draw[order[i]].
void dmd_match_eigenvalues(dmd_scope* scope, const double complex* reference, size_t reference_count,
                           const double complex* draw, size_t draw_count, size_t* order);

#endif
