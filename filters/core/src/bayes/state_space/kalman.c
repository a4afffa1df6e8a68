#include "bayes/state_space/kalman.h"

#include "support/vectorize.h"

#include <math.h>
#include <string.h>

// The loops over states unroll only where their lengths are constants.
#define UNROLLED static inline __attribute__((always_inline))

enum { TAYLOR_TERMS = 18, STEADY_CHECK_STEPS = 8 };

// Flat beside noise of order 1, yet small enough that the first updates keep ten digits.
static const double FLAT_VARIANCE = 1e6;

UNROLLED void multiply(size_t k, const dmd_lanes* a, const dmd_lanes* b, dmd_lanes* product) {
  for (size_t i = 0; i < k; i++) {
    for (size_t j = 0; j < k; j++) {
      dmd_lanes sum = a[i * k] * b[j];
      for (size_t n = 1; n < k; n++) {
        sum += a[i * k + n] * b[n * k + j];
      }
      product[i * k + j] = sum;
    }
  }
}

// covariance = A covariance A^T + Q
UNROLLED void propagate(size_t k, const dmd_transition* by, dmd_lanes* covariance) {
  dmd_lanes half[DMD_MAX_ENTRIES];
  multiply(k, by->dynamics, covariance, half);
  for (size_t i = 0; i < k; i++) {
    for (size_t j = 0; j <= i; j++) {
      dmd_lanes sum = by->noise[i * k + j];
      for (size_t n = 0; n < k; n++) {
        sum += half[i * k + n] * by->dynamics[j * k + n];
      }
      covariance[i * k + j] = covariance[j * k + i] = sum;
    }
  }
}

// Lengthens a transition by another, which may be itself.
UNROLLED void extend(size_t k, dmd_transition* transition, const dmd_transition* by) {
  dmd_lanes dynamics[DMD_MAX_ENTRIES];
  dmd_lanes noise[DMD_MAX_ENTRIES];
  memcpy(noise, transition->noise, k * k * sizeof *noise);
  propagate(k, by, noise);
  multiply(k, by->dynamics, transition->dynamics, dynamics);
  memcpy(transition->dynamics, dynamics, k * k * sizeof *dynamics);
  memcpy(transition->noise, noise, k * k * sizeof *noise);
}

// Both kinds of gap are reached by doubling a short one.
UNROLLED void transition_over(size_t k, const dmd_kalman* filter, double gap, dmd_transition* transition) {
  int doublings = 0;
  if (filter->track->continuous) {
    for (; gap > filter->reach && doublings < 64; doublings++) {
      gap /= 2;
    }
    for (size_t i = 0; i < k * k; i++) {
      dmd_lanes dynamics = {0};
      dmd_lanes noise = {0};
      for (size_t n = TAYLOR_TERMS; n-- > 0;) {
        dynamics = dynamics * gap + filter->taylor[2 * n * k * k + i];
        noise = noise * gap + filter->taylor[(2 * n + 1) * k * k + i];
      }
      transition->dynamics[i] = dynamics;
      transition->noise[i] = noise * gap;
    }
  } else {
    memcpy(transition->dynamics, filter->model.dynamics, k * k * sizeof(dmd_lanes));
    memcpy(transition->noise, filter->model.noise, k * k * sizeof(dmd_lanes));
    doublings = ilogb(gap);
  }
  while (doublings-- > 0) {
    extend(k, transition, transition);
    if (!filter->track->continuous && fmod(floor(ldexp(gap, -doublings)), 2) == 1) {
      extend(k, transition, &filter->model);
    }
  }
}

// exp(G t) = sum G^n t^n / n!, and its noise is sum L^n(Q) t^(n + 1) / (n + 1)! with L(X) = G X + X G^T.
static void expand_in_time(dmd_kalman* filter) {
  const size_t k = filter->track->states;
  const size_t size = k * k;
  const dmd_lanes* generator = filter->model.dynamics;
  dmd_lanes* term = filter->taylor;
  for (size_t i = 0; i < size; i++) {
    term[i] = (dmd_lanes){0} + (double)(i % (k + 1) == 0);
    term[size + i] = filter->model.noise[i];
  }
  for (size_t n = 1; n < TAYLOR_TERMS; n++, term += 2 * size) {
    dmd_lanes half[DMD_MAX_ENTRIES];
    multiply(k, generator, term, term + 2 * size);
    multiply(k, generator, term + size, half);
    for (size_t i = 0; i < size; i++) {
      term[2 * size + i] /= (double)n;
      term[3 * size + i] = (half[i] + half[i % k * k + i / k]) / (double)(n + 1);
    }
  }
  double last_term = 0;
  for (size_t i = 0; i < size * DMD_LANES; i++) {
    last_term = fmax(last_term, fabs(term[i / DMD_LANES][i % DMD_LANES]));
  }
  filter->reach = pow(1e-14 / last_term, 1.0 / (TAYLOR_TERMS - 1));
}

dmd_kalman* dmd_kalman_create(dmd_scope* scope, const dmd_track* track) {
  dmd_kalman* filter = DMD_NEW(scope, dmd_kalman, 1);
  filter->track = track;
  if (track->continuous) {
    filter->taylor = DMD_NEW(scope, dmd_lanes, 2 * TAYLOR_TERMS * track->states * track->states);
  }
  return filter;
}

void dmd_kalman_restart(dmd_kalman* filter) {
  filter->position.step = filter->position.run = 0;
  filter->position.squares = filter->position.log_determinant = (dmd_lanes){0};
  if (filter->track->continuous) {
    expand_in_time(filter);
  }
}

// All of an update that does not depend on the data.
typedef struct update {
  dmd_lanes couplings[DMD_MAX_ENTRIES]; // p x p: L of the innovation's covariance L diag(variances) L^T
  dmd_lanes gains[DMD_MAX_ENTRIES];     // p x k
  dmd_lanes variances[DMD_MAX_STATES], precisions[DMD_MAX_STATES];
} update;

UNROLLED void condition(size_t k, size_t p, const dmd_lanes* measurement, dmd_lanes* covariance, update* u) {
  dmd_lanes cross[DMD_MAX_ENTRIES];
  dmd_lanes joint[DMD_MAX_ENTRIES];
  for (size_t i = 0; i < p; i++) {
    for (size_t n = 0; n < k; n++) {
      cross[i * k + n] = covariance[i * k + n];
    }
    for (size_t j = i; j < p; j++) {
      joint[i * p + j] = covariance[i * k + j] + measurement[i * p + j];
    }
  }
  for (size_t i = 0; i < p; i++) {
    u->variances[i] = joint[i * p + i];
    u->precisions[i] = 1 / joint[i * p + i];
    for (size_t j = i + 1; j < p; j++) {
      const dmd_lanes coupling = u->couplings[j * p + i] = joint[i * p + j] * u->precisions[i];
      for (size_t n = j; n < p; n++) {
        joint[j * p + n] -= coupling * joint[i * p + n];
      }
      for (size_t n = 0; n < k; n++) {
        cross[j * k + n] -= coupling * cross[i * k + n];
      }
    }
    for (size_t n = 0; n < k; n++) {
      u->gains[i * k + n] = cross[i * k + n] * u->precisions[i];
    }
  }
  for (size_t a = 0; a < k; a++) {
    for (size_t b = 0; b <= a; b++) {
      dmd_lanes entry = covariance[a * k + b];
      for (size_t i = 0; i < p; i++) {
        entry -= u->gains[i * k + a] * cross[i * k + b];
      }
      covariance[a * k + b] = covariance[b * k + a] = entry;
    }
  }
}

// Whether the gains are those of the last check, which they then replace.
UNROLLED bool has_settled(size_t count, const dmd_lanes* gains, dmd_lanes* earlier) {
  dmd_lanes change = {0};
  dmd_lanes size = {0};
  for (size_t i = 0; i < count; i++) {
    change += (gains[i] - earlier[i]) * (gains[i] - earlier[i]);
    size += gains[i] * gains[i];
    earlier[i] = gains[i];
  }
  bool settled = true;
  for (size_t lane = 0; lane < DMD_LANES; lane++) {
    // The second term ends the decay of a gain that would go on into denormal numbers.
    settled &= change[lane] <= 1e-26 * size[lane] + 1e-40;
  }
  return settled;
}

UNROLLED void record(size_t k, size_t p, const dmd_transition* transition, const update* u,
                     const dmd_lanes* covariance, dmd_kalman_step* step) {
  for (size_t i = 0; i < k * k; i++) {
    step->dynamics[i] = transition->dynamics[i][0];
    step->covariance[i] = covariance[i][0];
  }
  for (size_t i = 0; i < p * k; i++) {
    step->gains[i] = u->gains[i][0];
  }
  for (size_t i = 0; i < p; i++) {
    step->variances[i] = u->variances[i][0];
    for (size_t j = 0; j < p; j++) {
      double entry = i == j;
      for (size_t n = j; n < i; n++) {
        entry -= u->couplings[i * p + n][0] * step->decoupling[n * p + j];
      }
      step->decoupling[i * p + j] = entry;
    }
  }
}

UNROLLED void advance(size_t k, size_t p, dmd_kalman* filter, size_t count, const dmd_kalman_output* output) {
  const dmd_track* track = filter->track;
  dmd_kalman_position* position = &filter->position;
  dmd_lanes mean[DMD_MAX_STATES];
  dmd_lanes covariance[DMD_MAX_ENTRIES];
  dmd_lanes earlier_gains[DMD_MAX_ENTRIES];
  dmd_transition transition;
  update u = {0};
  memcpy(mean, position->mean, k * sizeof *mean);
  memcpy(covariance, position->covariance, k * k * sizeof *covariance);
  memset(earlier_gains, 0, p * k * sizeof *earlier_gains);
  double gap = 1;
  transition_over(k, filter, gap, &transition);
  size_t like_steps = 0;
  bool steady = false;
  dmd_lanes squares = {0};
  // A logarithm costs more than a step, so the variances are multiplied for as long as that is safe.
  dmd_lanes determinant = squares + 1;
  size_t factors = 0;
  for (size_t j = 0; j < count; j++) {
    const size_t step = position->step + j;
    const double* observed = &DMD_AT(track->observed, 0, step);
    dmd_lanes predicted[DMD_MAX_STATES];
    like_steps = track->gaps[step] == gap ? like_steps + 1 : 0;
    steady &= like_steps > 0;
    if (track->gaps[step] == 0) {
      for (size_t i = 0; i < k; i++) {
        predicted[i] = i < p ? observed[i] - filter->offset[i]
                             : (dmd_lanes){0} + DMD_AT(track->starts, i, position->run);
        for (size_t n = 0; n < k; n++) {
          covariance[i * k + n] = (dmd_lanes){0} + (i == n ? FLAT_VARIANCE : 0);
        }
      }
      position->run++;
    } else {
      if (track->gaps[step] != gap) {
        gap = track->gaps[step];
        transition_over(k, filter, gap, &transition);
      }
      for (size_t i = 0; i < k; i++) {
        predicted[i] = transition.dynamics[i * k] * mean[0];
        for (size_t n = 1; n < k; n++) {
          predicted[i] += transition.dynamics[i * k + n] * mean[n];
        }
      }
      if (!steady) {
        propagate(k, &transition, covariance);
      }
    }
    if (!steady) {
      condition(k, p, filter->measurement, covariance, &u);
      steady = like_steps % STEADY_CHECK_STEPS == 1 && has_settled(p * k, u.gains, earlier_gains) &&
               like_steps > 1;
    }

    dmd_lanes innovations[DMD_MAX_STATES];
    for (size_t i = 0; i < p; i++) {
      innovations[i] = observed[i] - filter->offset[i] - predicted[i];
      for (size_t n = 0; n < i; n++) {
        innovations[i] -= u.couplings[i * p + n] * innovations[n];
      }
      squares += innovations[i] * innovations[i] * u.precisions[i];
      determinant *= u.variances[i];
    }
    for (size_t n = 0; n < k; n++) {
      // A decayed state would otherwise pass through denormal numbers, which are slow.
      mean[n] = predicted[n] + 1e-100;
      for (size_t i = 0; i < p; i++) {
        mean[n] += u.gains[i * k + n] * innovations[i];
      }
    }
    factors += p;
    if (factors >= 32 || j + 1 == count) {
      for (size_t lane = 0; lane < DMD_LANES; lane++) {
        position->log_determinant[lane] += log(determinant[lane]);
      }
      determinant = (dmd_lanes){0} + 1;
      factors = 0;
    }

    for (size_t i = 0; i < p && output->innovations != NULL; i++) {
      output->innovations[(j * p + i) * output->stride] = innovations[i];
      output->variances[(j * p + i) * output->stride] = u.variances[i];
    }
    if (output->steps != NULL) {
      record(k, p, &transition, &u, covariance, &output->steps[j]);
      for (size_t i = 0; i < k; i++) {
        output->steps[j].predicted[i] = predicted[i][0];
        output->steps[j].filtered[i] = mean[i][0];
        output->steps[j].innovations[i] = i < p ? innovations[i][0] : 0;
      }
    }
  }
  memcpy(position->mean, mean, k * sizeof *mean);
  memcpy(position->covariance, covariance, k * k * sizeof *covariance);
  position->squares += squares;
  position->step += count;
}

DMD_VECTORIZED static void advance_any(dmd_kalman* filter, size_t count, const dmd_kalman_output* output) {
  const size_t k = filter->track->states;
  const size_t p = filter->track->observed.rows;
  if (k == 1) {
    advance(1, 1, filter, count, output);
  } else if (k == 2 && p == 1) {
    advance(2, 1, filter, count, output);
  } else if (k == 2) {
    advance(2, 2, filter, count, output);
  } else if (k == 4) {
    advance(4, dmd_min(p, 4), filter, count, output);
  } else if (k == 6) {
    advance(6, dmd_min(p, 6), filter, count, output);
  } else {
    advance(k, p, filter, count, output);
  }
}

void dmd_kalman_advance(dmd_kalman* filter, size_t count, const dmd_kalman_output* output) {
  advance_any(filter, count, output != NULL ? output : &(const dmd_kalman_output){0});
}
