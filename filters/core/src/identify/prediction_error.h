// How badly a filter of driven modes predicts a record, with the normal equations of Gauss and Newton.
// The channels are whitened, and time runs along the columns here.
#ifndef DMD_IDENTIFY_PREDICTION_ERROR_H
#define DMD_IDENTIFY_PREDICTION_ERROR_H

#include "identify/clock.h"

typedef struct dmd_prediction {
  const dmd_clock* clock;
  const bool* unbroken;  // steps that no long gap comes before
  dmd_exponents seeds;   // that the search starts from
  dmd_matrix values;     // channels x steps
  double largest_step;   // of those
  dmd_matrix kicks;      // states x steps: what the gains make of the channels that no shape reaches
  const double* weights; // of each step's innovation; NULL on even steps
  // After the rates, the parameters are all the entries. Otherwise they are the boosts.
  bool frees_entries;
} dmd_prediction;

typedef struct dmd_trial_filter {
  dmd_exponents exponents;
  dmd_matrix entries;     // states x 3 channels: the transposed shapes, the gains and the lapse gains
  double complex* boosts; // a factor on each mode's gains
  dmd_matrix starts;
  double cost;
  dmd_matrix curvature, descent; // with the starts eliminated
  dmd_matrix couplings; // states x (1 + parameters) for each run: the start's step, less this times theirs
  double *scatter, *expected; // of each rate's score: its sum of squares, and what the model expects
} dmd_trial_filter;

// About how many multiplications an evaluation takes.
double dmd_evaluation_work(const dmd_clock* clock, size_t order, size_t channels, bool frees_entries);

// Fills in the cost and all that follows it. It gives up at the `ceiling`, with an infinite cost.
void dmd_evaluate_filter(dmd_scope* scope, const dmd_prediction* given, double ceiling, dmd_trial_filter* at);

// With its parameters moved by `shifts`, and the starts that suit them. It is not evaluated.
dmd_trial_filter dmd_moved_filter(dmd_scope* scope, const dmd_prediction* given, const dmd_trial_filter* from,
                                  dmd_matrix shifts);

// Gains, which have a row for each state, times the boosts.
dmd_matrix dmd_boosted(dmd_scope* scope, const dmd_trial_filter* at, dmd_matrix gains);

#endif
