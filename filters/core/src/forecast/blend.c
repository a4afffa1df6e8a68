// The fitted steps flatter a way by what it has learnt of them, and the held-out ones are few and judge a fit
// of less data. Each has an error level of its own, so the shares minimise a weighted sum of the logarithms
// of the two mean squares. A model that is exact on the fitted steps therefore stays pure.
#include "forecast/blend.h"

#include <cblas.h>
#include <float.h>
#include <math.h>
#include <string.h>

enum { MOST_SWEEPS = 50, MOST_CORNERS = 4 };

// The weight of the fitted steps. The baseline learns little of them, and the modes may learn them by heart.
static const double FITTED_FOR_BASELINE = 0.75;
static const double FITTED_FOR_MODES = 0.25;

// What chance alone takes off that sum.
static const double CHANCE_GAIN = 0.01;

// The shares of each way by itself.
static const double ALONE[DMD_WAY_COUNT][DMD_WAY_COUNT] = {{1},          {0, 1},          {0, 0, 1},
                                                           {0, 0, 0, 1}, {0, 0, 0, 0, 1}, {0, 0, 0, 0, 0, 1}};

double dmd_mean_product(dmd_matrix a, dmd_matrix b) {
  return cblas_ddot((int)(a.rows * b.columns), a.data, 1, b.data, 1) / (double)a.columns;
}

dmd_evidence dmd_weigh_misses(const dmd_misses* misses, double floor) {
  dmd_evidence evidence = {0};
  for (size_t a = 0; a < DMD_WAY_COUNT; a++) {
    const dmd_matrix first = misses->of[a];
    evidence.has[a] = first.columns > 0;
    for (size_t b = 0; b <= a && evidence.has[a]; b++) {
      evidence.products[a][b] = evidence.products[b][a] = dmd_mean_product(first, misses->of[b]) + floor;
    }
    // A mix may fit a few misses exactly, and its mean square must stay above the rounding of these sums.
    evidence.products[a][a] *= 1 + 1e-14;
  }
  return evidence;
}

void dmd_add_optimism(dmd_evidence* evidence, double of_mean, double of_cycle) {
  const double cycles[DMD_WAY_COUNT] = {[DMD_WAY_CYCLE] = 1, [DMD_WAY_CYCLE_AND_ANOMALY] = 1};
  // The cycle's factor holds that of its mean, but for anomalies that outlast a round.
  const double held = of_cycle * evidence->products[DMD_WAY_CYCLE][DMD_WAY_CYCLE];
  const double shifts[DMD_WAY_COUNT] = {
      [DMD_WAY_CYCLE] = sqrt(fmax(of_mean - held, 0)), [DMD_WAY_MEAN] = sqrt(of_mean)};
  for (size_t a = 0; a < DMD_WAY_COUNT; a++) {
    for (size_t b = 0; b < DMD_WAY_COUNT; b++) {
      evidence->products[a][b] *= sqrt((1 + of_cycle * cycles[a]) * (1 + of_cycle * cycles[b]));
      evidence->products[a][b] += shifts[a] * shifts[b];
    }
  }
}

static double mixed_product(const dmd_evidence* evidence, const double* first, const double* second) {
  double sum = 0;
  for (size_t a = 0; a < DMD_WAY_COUNT; a++) {
    for (size_t b = 0; b < DMD_WAY_COUNT; b++) {
      sum += first[a] * evidence->products[a][b] * second[b];
    }
  }
  return sum;
}

double dmd_mean_square(const dmd_evidence* evidence, const double* shares) {
  return mixed_product(evidence, shares, shares);
}

// The best shares are sought among the mixes of some corners.
typedef struct search {
  const dmd_evidence* tests[2];
  double weights[2];
  size_t count;
  const double* corners[MOST_CORNERS];
} search;

static search search_by(const dmd_evidence* fitted, const dmd_evidence* held_out, double weight) {
  return (search){
      {fitted, held_out->has[DMD_WAY_MODES] ? held_out : fitted}, {weight, 1 - weight}, .count = 0};
}

static double cost(const search* self, const double* shares) {
  return self->weights[0] * log(dmd_mean_square(self->tests[0], shares)) +
         self->weights[1] * log(dmd_mean_square(self->tests[1], shares));
}

// Each test's evidence between the corners.
typedef double corner_products[2][MOST_CORNERS][MOST_CORNERS];

// Moves the best amount from corner b to corner a, for the two mean squares each over its present value, and
// returns it.
static double exchange(const search* self, corner_products products, size_t a, size_t b, double* amounts) {
  double slope = 0;
  double curvature = 0;
  for (size_t k = 0; k < 2; k++) {
    double pulls[MOST_CORNERS] = {0};
    double square = 0;
    for (size_t i = 0; i < MOST_CORNERS; i++) {
      for (size_t j = 0; j < MOST_CORNERS; j++) {
        pulls[i] += products[k][i][j] * amounts[j];
      }
      square += amounts[i] * pulls[i];
    }
    slope += self->weights[k] / square * (pulls[a] - pulls[b]);
    curvature += self->weights[k] / square * (products[k][a][a] - 2 * products[k][a][b] + products[k][b][b]);
  }
  // Corners that differ by rounding alone are one.
  const double amount = curvature > 1e-9 ? fmin(fmax(-slope / curvature, -amounts[a]), amounts[b]) : 0;
  amounts[a] += amount;
  amounts[b] -= amount;
  return amount;
}

// Logarithms can have a minimum near each corner.
static void minimise(const search* self, double* shares) {
  corner_products products = {0};
  for (size_t a = 0; a < self->count; a++) {
    for (size_t b = 0; b < self->count; b++) {
      products[0][a][b] = mixed_product(self->tests[0], self->corners[a], self->corners[b]);
      products[1][a][b] = mixed_product(self->tests[1], self->corners[a], self->corners[b]);
    }
  }
  memcpy(shares, self->corners[0], sizeof *ALONE);
  for (size_t start = 0; start < self->count; start++) {
    double amounts[MOST_CORNERS] = {0};
    amounts[start] = 1;
    double moved = 1;
    for (size_t sweep = 0; sweep < MOST_SWEEPS && moved > 1e-12; sweep++) {
      moved = 0;
      for (size_t a = 1; a < self->count; a++) {
        for (size_t b = 0; b < a; b++) {
          moved += fabs(exchange(self, products, a, b, amounts));
        }
      }
    }
    double found[DMD_WAY_COUNT] = {0};
    for (size_t k = 0; k < self->count; k++) {
      cblas_daxpy(DMD_WAY_COUNT, amounts[k], self->corners[k], 1, found, 1);
    }
    if (cost(self, found) < cost(self, shares)) {
      memcpy(shares, found, sizeof found);
    }
  }
}

void dmd_choose_baseline(const dmd_evidence* fitted, const dmd_evidence* held_out, double* shares) {
  search self = search_by(fitted, held_out, FITTED_FOR_BASELINE);
  for (size_t way = DMD_WAY_COUNT; way-- > DMD_WAY_CYCLE;) {
    if (fitted->has[way]) {
      self.corners[self.count++] = ALONE[way];
    }
  }
  minimise(&self, shares);
}

void dmd_choose_shares(const dmd_evidence* fitted, const dmd_evidence* held_out, const double* baseline,
                       double* shares) {
  const double* pure = ALONE[DMD_WAY_MODES];
  search self = search_by(fitted, held_out, FITTED_FOR_MODES);
  self.corners[self.count++] = pure;
  self.corners[self.count++] = ALONE[DMD_WAY_MODES_AND_ANOMALY];
  self.corners[self.count++] = baseline;
  minimise(&self, shares);
  if (!(cost(&self, pure) - cost(&self, shares) > CHANCE_GAIN)) {
    memcpy(shares, pure, sizeof *ALONE);
  } else if (!(cost(&self, baseline) - cost(&self, shares) > CHANCE_GAIN / 10) ||
             shares[DMD_WAY_MODES] + shares[DMD_WAY_MODES_AND_ANOMALY] < DBL_EPSILON) {
    // Even a trace of modes can grow into all of the forecast, and their misses were cut off at a huge size.
    memcpy(shares, baseline, sizeof *ALONE);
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
