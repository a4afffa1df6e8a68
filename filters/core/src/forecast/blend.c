// The fitted steps flatter the modes, and the held-out ones judge a model of less data. Each has an error
// level of its own, so the likeliest shares minimise the sum of the logarithms of the two mean squares. A
// model that is exact on the fitted steps therefore stays pure.
#include "forecast/blend.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

enum { SWEEPS = 100 };

// What chance alone takes off that sum.
static const double CHANCE_GAIN = 0.02;

dmd_evidence dmd_weigh_misses(const dmd_misses* misses, double floor) {
  dmd_evidence evidence = {0};
  for (size_t a = 0; a < DMD_WAY_COUNT; a++) {
    const dmd_matrix first = misses->of[a];
    evidence.has[a] = first.columns > 0;
    for (size_t b = 0; b <= a && evidence.has[a]; b++) {
      const double sum =
          cblas_ddot((int)(first.rows * misses->of[b].columns), first.data, 1, misses->of[b].data, 1);
      evidence.products[a][b] = evidence.products[b][a] = sum / (double)first.columns + floor;
    }
  }
  return evidence;
}

double dmd_mean_square(const dmd_evidence* evidence, const double* shares) {
  double sum = 0;
  for (size_t a = 0; a < DMD_WAY_COUNT; a++) {
    for (size_t b = 0; b < DMD_WAY_COUNT; b++) {
      sum += shares[a] * evidence->products[a][b] * shares[b];
    }
  }
  return sum;
}

// Moves the best amount from way b to way a, for the two mean squares each over its present value.
static void exchange(const dmd_evidence* const both[2], size_t a, size_t b, double* shares) {
  double slope = 0;
  double curvature = 0;
  for (size_t k = 0; k < 2; k++) {
    const double(*products)[DMD_WAY_COUNT] = both[k]->products;
    const double level = dmd_mean_square(both[k], shares);
    for (size_t way = 0; way < DMD_WAY_COUNT; way++) {
      slope += (products[a][way] - products[b][way]) * shares[way] / level;
    }
    curvature += (products[a][a] - 2 * products[a][b] + products[b][b]) / level;
  }
  // Ways that differ by rounding alone are one.
  const double amount = curvature > 1e-9 ? fmin(fmax(-slope / curvature, -shares[a]), shares[b]) : 0;
  shares[a] += amount;
  shares[b] -= amount;
}

void dmd_choose_shares(const dmd_evidence* fitted, const dmd_evidence* held_out, double* shares) {
  const double pure[DMD_WAY_COUNT] = {[DMD_WAY_MODES] = 1};
  memcpy(shares, pure, sizeof pure);
  const dmd_evidence* const both[] = {fitted, held_out->has[DMD_WAY_MODES] ? held_out : fitted};
  if (!fitted->has[DMD_WAY_LAST]) {
    return;
  }
  for (size_t sweep = 0; sweep < SWEEPS; sweep++) {
    for (size_t a = 1; a < DMD_WAY_COUNT; a++) {
      for (size_t b = 0; b < a; b++) {
        if (both[0]->has[a] && both[0]->has[b] && both[1]->has[a] && both[1]->has[b]) {
          exchange(both, a, b, shares);
        }
      }
    }
  }
  double gain = 0;
  for (size_t k = 0; k < 2; k++) {
    gain += log(dmd_mean_square(both[k], pure) / dmd_mean_square(both[k], shares));
  }
  const double trusted = gain > CHANCE_GAIN ? 1 - CHANCE_GAIN / gain : 0;
  for (size_t way = 0; way < DMD_WAY_COUNT; way++) {
    shares[way] = trusted > 0 ? pure[way] + trusted * (shares[way] - pure[way]) : pure[way];
  }
}

dmd_matrix dmd_blend_misses(dmd_scope* scope, const dmd_misses* misses, const double* shares) {
  const dmd_matrix blend =
      dmd_zeros(scope, misses->of[DMD_WAY_MODES].rows, misses->of[DMD_WAY_MODES].columns);
  for (size_t way = 0; way < DMD_WAY_COUNT; way++) {
    if (shares[way] > 0 && misses->of[way].columns > 0) {
      dmd_add(blend, shares[way], misses->of[way]);
    }
  }
  return blend;
}
