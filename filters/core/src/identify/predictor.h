// The steady Kalman filter of driven modes, on any stamps. Each step turns and damps the state by its own
// lapse, and adds the gains times the innovation:
//
//   predicted = exp(rates lapse) state      innovation = values - shapes predicted
//   state = predicted + (gains + lateness lapse_gains) innovation
#ifndef DMD_IDENTIFY_PREDICTOR_H
#define DMD_IDENTIFY_PREDICTOR_H

#include "identify/subspace.h"
#include "identify/whitening.h"

typedef struct dmd_predictor {
  dmd_exponents exponents;
  dmd_matrix shapes;             // channels x states
  dmd_matrix gains, lapse_gains; // states x channels
  dmd_matrix starts;             // states x runs: what is predicted for the first step
} dmd_predictor;

// From -1 for no lapse, through 0 for the usual one, to 1 for a long gap. It is 0 at the start of a run.
static inline double dmd_lateness(const dmd_clock* clock, size_t step) {
  const double ratio = clock->lapses[step] / clock->usual_lapse;
  return ratio > 0 ? 1 - 2 / (1 + ratio * ratio) : 0;
}

// Over long gaps a filter can diverge unseen, since those steps count for little. So it forgets its state
// where it misses by more than the largest step.
bool dmd_has_diverged(const dmd_clock* clock, size_t step, dmd_matrix innovation, double largest_step);

// Each has a row for each step.
typedef struct dmd_filtered {
  dmd_matrix predicted, states, innovations;
} dmd_filtered;

dmd_predictor dmd_no_modes(dmd_scope* scope, const dmd_clock* clock, size_t channels);

// The modes of these states, by regression.
dmd_predictor dmd_predictor_of(dmd_scope* scope, const dmd_clock* clock, dmd_matrix values,
                               const dmd_subspace* subspace);

dmd_filtered dmd_filter(dmd_scope* scope, const dmd_clock* clock, const dmd_predictor* predictor,
                        dmd_matrix values);

// The second's channels are the first's from `channel` on.
dmd_predictor dmd_joined(dmd_scope* scope, const dmd_predictor* first, const dmd_predictor* second,
                         size_t channel);

// With the real mode `index` taken out, and put last as a pair of this rate.
dmd_predictor dmd_with_pair_for(dmd_scope* scope, const dmd_predictor* predictor, size_t index,
                                double complex rate);

// Adds a mode that the innovations still hold, as Re(shape z), where z gains the real and imaginary part's
// rows of `gains` times what is then left. The other modes' predictions stay as they are.
dmd_predictor dmd_add_mode(dmd_scope* scope, const dmd_predictor* predictor, dmd_exponent exponent,
                           dmd_cmatrix shape, dmd_matrix gains);

// A mode's coefficient in a row of states.
static inline double complex dmd_coefficient(dmd_matrix states, size_t row, size_t state, bool paired) {
  return CMPLX(DMD_AT(states, row, state), paired ? DMD_AT(states, row, state + 1) : 0);
}

// Multiplies the coefficients in a mode's one or two columns.
void dmd_turn_columns(dmd_matrix columns, double complex factor);

#endif
