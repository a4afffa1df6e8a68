// A small matrix R with the inner products of a store's weighted columns A: R^T R = A^T A. All of it is
// collective, and gives every rank the same.
//
// A Gram matrix with relative errors e shows a direction of relative size s to within e / s^2. So the route
// depends on the weakest direction that the data has, which is its noise if it has any:
//
//   single  float data whose noise is far above the errors of single precision: a Cholesky factor
//   double  a Cholesky factor; or the eigenvectors, which for doubles whiten A for a second Gram matrix
//   sample  data of low rank without noise: a sample of the rows gives the functions of time, and one pass
//           takes the products with them and shows that there is nothing else
//
// For a rank that is set, low_rank.h comes before the first two.
#ifndef DMD_BASIS_FACTOR_H
#define DMD_BASIS_FACTOR_H

#include "basis/sketch.h"

// Whether the rows themselves are the smaller factor.
bool dmd_factor_is_gathered(const dmd_sketch* sketch);

// Chooses a route, if that is still open, from a sample of what is stored. A wrong one only costs time.
void dmd_factor_choose_route(dmd_scope* scope, dmd_sketch* sketch);

// Sets the solve's factor.
void dmd_factor_compute(dmd_scope* scope, dmd_sketch* sketch);

// Replaces a factor that is not the one for the sketch's rank. Returns whether it did.
bool dmd_factor_follow_rank(dmd_scope* scope, dmd_sketch* sketch);

// As dmd_factor_compute, but that a verbatim sketch gets a partial one, which is enough to find wild steps
// by.
void dmd_factor_for_checks(dmd_scope* scope, dmd_sketch* sketch);

// Sets a partial factor: that of A span span^T, given the Gram matrix of A span.
void dmd_factor_along(dmd_scope* scope, dmd_sketch* sketch, dmd_matrix gram, dmd_matrix span);

#endif
