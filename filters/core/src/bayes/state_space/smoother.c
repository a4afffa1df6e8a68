// The backward pass in its modified Bryson-Frazier form, which inverts no covariance: they are singular
// whenever one kind of noise is absent.
#include "bayes/state_space/smoother.h"

#include <string.h>

// What the later steps say of a state: the gradient of their log-likelihood, and its negated Hessian.
typedef struct evidence {
  double score[DMD_MAX_STATES];
  double information[DMD_MAX_ENTRIES];
} evidence;

// result = map^T middle map
static void sandwich(size_t k, const double* map, const double* middle, double* result) {
  double half[DMD_MAX_ENTRIES] = {0};
  for (size_t i = 0; i < k; i++) {
    for (size_t n = 0; n < k; n++) {
      for (size_t j = 0; j < k; j++) {
        half[i * k + j] += middle[i * k + n] * map[n * k + j];
      }
    }
  }
  memset(result, 0, k * k * sizeof *result);
  for (size_t i = 0; i < k; i++) {
    for (size_t n = 0; n < k; n++) {
      for (size_t j = 0; j < k; j++) {
        result[i * k + j] += map[n * k + i] * half[n * k + j];
      }
    }
  }
}

static void store_errors(size_t k, const dmd_kalman_step* step, const evidence* later, size_t index,
                         const dmd_state_estimates* estimates) {
  double learnt[DMD_MAX_ENTRIES];
  sandwich(k, step->covariance, later->information, learnt);
  for (size_t a = 0; a < k; a++) {
    for (size_t b = 0; b < k; b++) {
      const double entry = step->covariance[a * k + b] - learnt[a * k + b];
      DMD_AT(estimates->covariance, a, b) += entry;
      for (size_t i = 0; i < k; i++) {
        DMD_AT(estimates->variances, i, index) +=
            DMD_AT(estimates->combinations, i, a) * entry * DMD_AT(estimates->combinations, i, b);
      }
    }
  }
}

// From evidence about this step's state to that about the state before.
static void step_back(size_t k, size_t p, const dmd_kalman_step* step, bool with_errors, evidence* later) {
  double sensitivities[DMD_MAX_ENTRIES] = {0}; // p x k: of the innovations to the state before, negated
  double closed_loop[DMD_MAX_ENTRIES];         // k x k: of the filtered state to the one before
  memcpy(closed_loop, step->dynamics, k * k * sizeof(double));
  double score[DMD_MAX_STATES] = {0};
  for (size_t i = 0; i < p; i++) {
    for (size_t j = 0; j < k; j++) {
      for (size_t n = 0; n <= i; n++) {
        sensitivities[i * k + j] += step->decoupling[i * p + n] * step->dynamics[n * k + j];
      }
      for (size_t n = 0; n < k; n++) {
        closed_loop[n * k + j] -= step->gains[i * k + n] * sensitivities[i * k + j];
      }
      score[j] += sensitivities[i * k + j] * step->innovations[i] / step->variances[i];
    }
  }
  for (size_t n = 0; n < k; n++) {
    for (size_t j = 0; j < k; j++) {
      score[j] += closed_loop[n * k + j] * later->score[n];
    }
  }
  memcpy(later->score, score, k * sizeof(double));
  if (!with_errors) {
    return;
  }
  sandwich(k, closed_loop, later->information, later->information);
  for (size_t i = 0; i < p; i++) {
    for (size_t a = 0; a < k; a++) {
      for (size_t b = 0; b < k; b++) {
        later->information[a * k + b] +=
            sensitivities[i * k + a] * sensitivities[i * k + b] / step->variances[i];
      }
    }
  }
}

void dmd_smooth(dmd_scope* scope, dmd_kalman* filter, const dmd_state_estimates* estimates) {
  const dmd_track* track = filter->track;
  const size_t k = track->states;
  const size_t m = track->observed.columns;
  const bool with_errors = estimates->variances.data != NULL;
  const dmd_mark mark = dmd_scratch_mark(scope);
  // Each chunk is filtered again when the backward pass reaches it.
  const size_t chunk_count = (m + DMD_KALMAN_CHUNK - 1) / DMD_KALMAN_CHUNK;
  dmd_kalman_position* checkpoints = DMD_NEW(scope, dmd_kalman_position, chunk_count);
  dmd_kalman_step* steps =
      dmd_arena_reserve(scope, &scope->scratch, dmd_min(m, DMD_KALMAN_CHUNK), sizeof *steps);
  dmd_kalman_restart(filter);
  checkpoints[0] = filter->position;
  for (size_t chunk = 1; chunk < chunk_count; chunk++) {
    dmd_kalman_advance(filter, DMD_KALMAN_CHUNK, NULL);
    checkpoints[chunk] = filter->position;
  }
  evidence later = {0};
  for (size_t chunk = chunk_count; chunk-- > 0;) {
    const size_t first = chunk * DMD_KALMAN_CHUNK;
    const size_t count = dmd_min(DMD_KALMAN_CHUNK, m - first);
    filter->position = checkpoints[chunk];
    dmd_kalman_advance(filter, count, &(dmd_kalman_output){.steps = steps});
    for (size_t j = count; j-- > 0;) {
      const dmd_kalman_step* step = &steps[j];
      for (size_t i = 0; i < k; i++) {
        double smoothed = step->filtered[i];
        for (size_t n = 0; n < k; n++) {
          smoothed += step->covariance[i * k + n] * later.score[n];
        }
        DMD_AT(estimates->predicted, i, first + j) = step->predicted[i];
        DMD_AT(estimates->filtered, i, first + j) = step->filtered[i];
        DMD_AT(estimates->smoothed, i, first + j) = smoothed;
      }
      if (with_errors) {
        store_errors(k, step, &later, first + j, estimates);
      }
      if (track->gaps[first + j] == 0) {
        later = (evidence){0};
      } else {
        step_back(k, track->observed.rows, step, with_errors, &later);
      }
    }
  }
  dmd_scratch_rewind(scope, mark);
}
