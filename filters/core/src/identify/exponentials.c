#include "identify/exponentials.h"

#include "support/triangular.h"

#include <float.h>
#include <math.h>

static void fill_exponentials(dmd_scope* scope, const dmd_clock* clock, dmd_exponents exponents,
                              dmd_matrix columns, dmd_matrix slopes) {
  const dmd_mark mark = dmd_scratch_mark(scope);
  double complex* powers = DMD_NEW(scope, double complex, clock->steps);
  for (size_t i = 0, state = 0; i < exponents.count; i++) {
    dmd_fill_powers(clock, exponents.at[i], powers);
    for (size_t part = 0; part <= exponents.at[i].paired; part++, state++) {
      for (size_t j = 0; j < clock->steps; j++) {
        DMD_AT(columns, j, state) = part ? cimag(powers[j]) : creal(powers[j]);
      }
      for (size_t run = 0; run < clock->run_count && slopes.data != NULL; run++) {
        const double anchor = dmd_anchor(clock, exponents.at[i], run);
        for (size_t j = clock->run_starts[run]; j < clock->run_starts[run + 1]; j++) {
          DMD_AT(slopes, j, state) = (clock->times[j] - anchor) * DMD_AT(columns, j, state);
        }
      }
    }
  }
  dmd_scratch_rewind(scope, mark);
}

dmd_matrix dmd_exponentials(dmd_scope* scope, const dmd_clock* clock, dmd_exponents exponents) {
  const dmd_matrix columns = dmd_zeros(scope, clock->steps, dmd_state_count(exponents));
  fill_exponentials(scope, clock, exponents, columns, (dmd_matrix){0});
  return columns;
}

void dmd_add_exponentials(dmd_scope* scope, const dmd_clock* clock, const dmd_projection* projection,
                          double factor, dmd_matrix values) {
  const dmd_mark mark = dmd_scratch_mark(scope);
  const dmd_matrix columns = dmd_exponentials(scope, clock, projection->exponents);
  for (size_t run = 0; run < clock->run_count; run++) {
    dmd_gemm(factor, dmd_run_rows(clock, columns, run), 'N',
             dmd_columns(projection->amplitudes, run * values.columns, values.columns), 'N', 1,
             dmd_run_rows(clock, values, run));
  }
  dmd_scratch_rewind(scope, mark);
}

dmd_matrix dmd_solve_damped(dmd_scope* scope, dmd_matrix curvature, double damping, dmd_matrix sides) {
  const dmd_matrix solution = dmd_copy(scope, sides);
  if (sides.rows > 0) {
    const dmd_mark mark = dmd_scratch_mark(scope);
    const dmd_matrix damped = dmd_copy(scope, curvature);
    for (size_t i = 0; i < damped.rows; i++) {
      // A parameter that nothing depends on stays where it is.
      DMD_AT(damped, i, i) = DMD_AT(damped, i, i) > 0 ? DMD_AT(damped, i, i) * (1 + damping) : 1;
    }
    dmd_solve_by_root(dmd_root(scope, damped), solution);
    dmd_scratch_rewind(scope, mark);
  }
  return solution;
}

dmd_matrix dmd_regression(dmd_scope* scope, dmd_matrix causes, dmd_matrix effects) {
  return dmd_solve_damped(scope, dmd_gram(scope, causes, 'T'), 16 * DBL_EPSILON,
                          dmd_product(scope, causes, 'T', effects, 'N'));
}

dmd_matrix dmd_inverse_curvature(dmd_scope* scope, const dmd_projection* fit) {
  return dmd_solve_damped(scope, fit->curvature, 0, dmd_identity(scope, fit->curvature.rows));
}

void dmd_scale_deviations(dmd_matrix covariance, dmd_exponents exponents, size_t index, double factor) {
  const size_t state = dmd_states_before(exponents, index);
  factor = exponents.at[index].constant ? 0 : factor;
  dmd_scale(dmd_rows(covariance, state, 1 + exponents.at[index].paired), factor);
  dmd_scale(dmd_columns(covariance, state, 1 + exponents.at[index].paired), factor);
}

void dmd_add_doubt(dmd_matrix covariance, size_t state, bool paired, double doubt) {
  DMD_AT(covariance, state, state) += doubt / 2;
  DMD_AT(covariance, state + paired, state + paired) += doubt / 2;
}

void dmd_add_moves(dmd_matrix covariance, dmd_exponents exponents, const dmd_exponent* moved) {
  for (size_t i = 0; i < exponents.count; i++) {
    dmd_add_doubt(covariance, dmd_states_before(exponents, i), exponents.at[i].paired,
                  dmd_squared_magnitude(moved[i].rate - exponents.at[i].rate));
  }
}

// How one parameter moves the fit: by its exponent's slopes, the state `from[k]` at the amplitudes of the
// state `by[k]` times `sign[k]`.
typedef struct movement {
  size_t terms, from[2], by[2];
  double sign[2];
} movement;

static movement* movements_of(dmd_scope* scope, dmd_exponents exponents) {
  movement* all = DMD_NEW(scope, movement, dmd_state_count(exponents));
  for (size_t i = 0, s = 0; i < exponents.count; s += 1 + exponents.at[i++].paired) {
    const bool paired = exponents.at[i].paired;
    all[s] = (movement){exponents.at[i].constant ? 0 : 1 + paired, {s, s + 1}, {s, s + 1}, {1, 1}};
    if (paired) {
      all[s + 1] = (movement){2, {s + 1, s}, {s, s + 1}, {-1, 1}};
    }
  }
  return all;
}

// Kaufman's (1975) normal equations. `slopes` holds the slopes' inner products outside the exponentials'
// span.
static void add_normal_equations(dmd_scope* scope, dmd_matrix slopes, dmd_matrix amplitudes, dmd_matrix pulls,
                                 dmd_projection* projection) {
  const movement* moves = movements_of(scope, projection->exponents);
  const dmd_matrix sizes = dmd_gram(scope, amplitudes, 'N');
  const dmd_matrix pulled = dmd_product(scope, pulls, 'N', amplitudes, 'T');
  for (size_t a = 0; a < slopes.rows; a++) {
    for (size_t k = 0; k < moves[a].terms; k++) {
      projection->descent.data[a] += moves[a].sign[k] * DMD_AT(pulled, moves[a].from[k], moves[a].by[k]);
      for (size_t b = 0; b < slopes.rows; b++) {
        for (size_t l = 0; l < moves[b].terms; l++) {
          DMD_AT(projection->curvature, b, a) += moves[a].sign[k] * moves[b].sign[l] *
                                                 DMD_AT(slopes, moves[b].from[l], moves[a].from[k]) *
                                                 DMD_AT(sizes, moves[b].by[l], moves[a].by[k]);
        }
      }
    }
  }
}

static void add_gains(dmd_scope* scope, dmd_matrix inverse, dmd_matrix amplitudes,
                      dmd_projection* projection) {
  for (size_t i = 0, state = 0; i < projection->exponents.count; i++) {
    const size_t size = 1 + projection->exponents.at[i].paired;
    const dmd_matrix own = dmd_copy(scope, dmd_rows(amplitudes, state, size));
    dmd_solve_upper(dmd_root(scope, dmd_square(inverse, state, size)), 'T', own);
    projection->gains[i] += pow(dmd_norm(own), 2);
    state += size;
  }
}

// A trend is a slow line that nearly cancels the mean, which the normal equations would lose to rounding. So
// the other columns are centred first. Returns how much of the mean's column each has lost.
static dmd_matrix centre_columns(dmd_scope* scope, dmd_exponents exponents, dmd_matrix columns) {
  const dmd_matrix shares = dmd_zeros(scope, 1, columns.columns);
  if (exponents.at[0].constant) {
    const dmd_matrix mean = dmd_columns(columns, 0, 1);
    const dmd_matrix others = dmd_columns(columns, 1, columns.columns - 1);
    dmd_gemm(pow(dmd_norm(mean), -2), mean, 'T', others, 'N', 0, dmd_columns(shares, 1, others.columns));
    dmd_gemm(-1, mean, 'N', dmd_columns(shares, 1, others.columns), 'N', 1, others);
  }
  return shares;
}

static void project_run(dmd_scope* scope, const dmd_target* target, dmd_matrix both, size_t run,
                        dmd_projection* projection) {
  const size_t states = projection->amplitudes.rows;
  const dmd_matrix misfit = dmd_run_rows(target->clock, projection->misfit, run);
  const dmd_matrix amplitudes = dmd_columns(projection->amplitudes, run * misfit.columns, misfit.columns);
  const dmd_matrix columns = dmd_columns(both, 0, states);
  const dmd_matrix shares = dmd_columns(centre_columns(scope, projection->exponents, both), 0, states);
  const dmd_matrix products = dmd_tall_gram(scope, both);

  double* ridges = DMD_NEW(scope, double, states);
  for (size_t i = 0, s = 0; i < projection->exponents.count; i++) {
    const dmd_exponent line = projection->exponents.at[i];
    // It is a line's change over the record that lies within the data's range. A trend has any amplitude.
    const double change = fmin(cabs(line.rate) * target->clock->span, 1);
    for (size_t part = 0; part <= line.paired; part++, s++) {
      DMD_AT(products, s, s) += ridges[s] = target->ridge * change * change;
    }
  }
  const dmd_matrix root = dmd_root(scope, dmd_square(products, 0, states));
  // Normal equations lose twice the digits that they need to. Solving again for the rest wins them back.
  for (double before = INFINITY, norm = dmd_norm(misfit); norm < 1e-3 * before;) {
    const dmd_matrix step = dmd_product(scope, columns, 'T', misfit, 'N');
    for (size_t s = 0; s < states; s++) {
      dmd_add(dmd_rows(step, s, 1), -ridges[s], dmd_rows(amplitudes, s, 1));
    }
    dmd_solve_by_root(root, step);
    dmd_add(amplitudes, 1, step);
    dmd_gemm(-1, columns, 'N', step, 'N', 1, misfit);
    before = norm;
    norm = dmd_norm(misfit);
  }
  for (size_t s = 0; s < states; s++) {
    projection->cost += ridges[s] * pow(dmd_norm(dmd_rows(amplitudes, s, 1)), 2);
  }
  if (both.columns > states) {
    const dmd_matrix inside = dmd_block(products, 0, states, states, states);
    const dmd_matrix outside = dmd_block(products, states, states, states, states);
    dmd_solve_upper(root, 'T', inside);
    dmd_gemm(-1, inside, 'T', inside, 'N', 1, outside);
    add_normal_equations(scope, outside, amplitudes,
                         dmd_product(scope, dmd_columns(both, states, states), 'T', misfit, 'N'), projection);
  }
  const dmd_matrix inverse_root = dmd_identity(scope, states);
  dmd_solve_upper(root, 'N', inverse_root);
  add_gains(scope, dmd_gram(scope, inverse_root, 'N'), amplitudes, projection);
  dmd_add(dmd_rows(amplitudes, 0, 1), -1, dmd_product(scope, shares, 'N', amplitudes, 'N'));
}

void dmd_remove_trend(dmd_scope* scope, const dmd_target* target, dmd_matrix columns) {
  for (size_t run = 0; run < target->clock->run_count && target->trend.columns > 0; run++) {
    const dmd_matrix trend = dmd_run_rows(target->clock, target->trend, run);
    const dmd_matrix own = dmd_run_rows(target->clock, columns, run);
    dmd_gemm(-1, trend, 'N', dmd_product(scope, trend, 'T', own, 'N'), 'N', 1, own);
  }
}

static dmd_projection project(dmd_scope* scope, const dmd_target* target, dmd_exponents exponents,
                              bool with_slopes) {
  const dmd_clock* clock = target->clock;
  const size_t states = dmd_state_count(exponents);
  dmd_projection projection = {.exponents = exponents,
                               .amplitudes =
                                   dmd_zeros(scope, states, target->values.columns * clock->run_count),
                               .misfit = dmd_copy(scope, target->values),
                               .gains = DMD_NEW(scope, double, exponents.count),
                               .curvature = dmd_zeros(scope, states, states),
                               .descent = dmd_zeros(scope, states, 1)};
  const dmd_mark mark = dmd_scratch_mark(scope);
  const dmd_matrix both = dmd_zeros(scope, clock->steps, (1 + with_slopes) * states);
  fill_exponentials(scope, clock, exponents, dmd_columns(both, 0, states),
                    with_slopes ? dmd_columns(both, states, states) : (dmd_matrix){0});
  dmd_whiten_in_time(scope, clock, target->colour, both);
  dmd_remove_trend(scope, target, both);
  const dmd_mark filled = dmd_scratch_mark(scope);
  for (size_t run = 0; run < clock->run_count && states > 0; run++) {
    project_run(scope, target, dmd_run_rows(clock, both, run), run, &projection);
    dmd_scratch_rewind(scope, filled);
  }
  dmd_scratch_rewind(scope, mark);
  projection.cost += pow(dmd_norm(projection.misfit), 2);
  return projection;
}

dmd_projection dmd_project(dmd_scope* scope, const dmd_target* target, dmd_exponents exponents) {
  return project(scope, target, exponents, true);
}

dmd_projection dmd_regress(dmd_scope* scope, const dmd_target* target, dmd_exponents exponents) {
  return project(scope, target, exponents, false);
}

// A pair stands for its conjugate too.
static dmd_exponents folded(const dmd_clock* clock, dmd_exponents exponents) {
  for (size_t i = 0; i < exponents.count; i++) {
    const double complex rate = exponents.at[i].rate;
    exponents.at[i].rate = CMPLX(creal(rate), fabs(dmd_slowest_alias(clock, cimag(rate))));
  }
  return exponents;
}

// Beside the mean a line can draw a trend, and would then grow without bound as its rate nears 0.
static dmd_exponents apart_from_mean(const dmd_clock* clock, dmd_exponents exponents) {
  for (size_t i = 1; i < exponents.count && exponents.at[0].constant; i++) {
    dmd_exponent* line = &exponents.at[i];
    const double least = dmd_slowest_rate(clock, 1 + line->paired);
    if (cabs(line->rate) < least) {
      line->rate = line->paired ? CMPLX(creal(line->rate), least) : copysign(least, creal(line->rate));
    }
  }
  return exponents;
}

static void assign_projection(dmd_projection* to, const dmd_projection* from) {
  for (size_t i = 0; i < from->exponents.count; i++) {
    to->exponents.at[i] = from->exponents.at[i];
    to->gains[i] = from->gains[i];
  }
  dmd_assign(to->amplitudes, from->amplitudes);
  dmd_assign(to->misfit, from->misfit);
  dmd_assign(to->curvature, from->curvature);
  dmd_assign(to->descent, from->descent);
  to->cost = from->cost;
}

// Rounding would throw a line that explains nothing anywhere. So a step costs as much as one value's misfit
// once it is as long as the line is wide.
static dmd_matrix restrained(dmd_scope* scope, const dmd_clock* clock, const dmd_projection* fit,
                             double variance) {
  const dmd_matrix curvature = dmd_copy(scope, fit->curvature);
  for (size_t i = 0, s = 0; i < fit->exponents.count; i++) {
    const double width = fabs(creal(fit->exponents.at[i].rate)) + 2 * M_PI / clock->span;
    for (size_t part = 0; part <= fit->exponents.at[i].paired; part++, s++) {
      DMD_AT(curvature, s, s) += variance / (width * width);
    }
  }
  return curvature;
}

// The damping to try after a step that promised so much has failed. A little more would repeat that step.
static double damping_after(dmd_scope* scope, dmd_matrix curvature, dmd_matrix descent, double damping,
                            double promise) {
  for (bool repeats = true; repeats;) {
    damping = fmax(10 * damping, sqrt(damping) / 3);
    const dmd_matrix shifts = dmd_solve_damped(scope, curvature, damping, descent);
    repeats = damping < 1 && dmd_product(scope, shifts, 'T', descent, 'N').data[0] > 2 * promise / 3;
  }
  return damping;
}

// Levenberg and Marquardt's method.
dmd_projection dmd_refine(dmd_scope* scope, const dmd_target* target, dmd_exponents exponents,
                          int most_steps) {
  const dmd_clock* clock = target->clock;
  exponents = apart_from_mean(clock, dmd_copy_exponents(scope, exponents, 0));
  dmd_projection best = project(scope, target, exponents, most_steps > 0);
  const dmd_mark mark = dmd_scratch_mark(scope);
  const double values = (double)(target->values.rows * target->values.columns);
  double damping = 1e-6;
  for (int step = 0; step < most_steps; step++) {
    dmd_progress(scope, DMD_SEARCHING);
    const dmd_matrix curvature = restrained(scope, clock, &best, best.cost / values);
    const dmd_matrix shifts = dmd_solve_damped(scope, curvature, damping, best.descent);
    const double promise = dmd_product(scope, shifts, 'T', best.descent, 'N').data[0];
    // The step is within a third of a deviation.
    if (!(promise > 0.1 * (double)shifts.rows * best.cost / values)) {
      break;
    }
    const dmd_exponents moved =
        apart_from_mean(clock, folded(clock, dmd_shift_exponents(scope, best.exponents, shifts.data)));
    const dmd_projection trial = dmd_project(scope, target, moved);
    if (trial.cost < best.cost) {
      damping *= best.cost - trial.cost > promise / 4 ? 0.1 : 2;
      assign_projection(&best, &trial);
    } else if (best.cost < target->floor * target->floor) {
      break;
    } else {
      damping = damping_after(scope, curvature, best.descent, damping, promise);
    }
    dmd_scratch_rewind(scope, mark);
  }
  dmd_scratch_rewind(scope, mark);
  return best;
}

dmd_cmatrix dmd_amplitudes_of(dmd_scope* scope, const dmd_projection* projection, size_t index, size_t runs) {
  const dmd_matrix all = projection->amplitudes;
  const size_t state = dmd_states_before(projection->exponents, index);
  const dmd_cmatrix own = dmd_czeros(scope, all.columns / runs, runs);
  for (size_t k = 0; k < all.columns; k++) {
    own.data[k] =
        CMPLX(DMD_AT(all, state, k), projection->exponents.at[index].paired ? -DMD_AT(all, state + 1, k) : 0);
  }
  return own;
}

dmd_cmatrix dmd_leading_direction(dmd_scope* scope, dmd_cmatrix columns) {
  enum { PASSES = 8 };
  size_t longest = 0;
  for (size_t k = 1; k < columns.columns; k++) {
    longest =
        dmd_cnorm(dmd_ccolumns(columns, k, 1)) > dmd_cnorm(dmd_ccolumns(columns, longest, 1)) ? k : longest;
  }
  dmd_cmatrix direction = dmd_ccopy(scope, dmd_ccolumns(columns, longest, 1));
  for (int pass = 0;; pass++) {
    const double norm = dmd_cnorm(direction);
    dmd_scale(dmd_interleaved(direction), isnormal(norm) ? 1 / norm : 0);
    if (columns.columns == 1 || pass == PASSES) {
      return direction;
    }
    direction = dmd_cproduct(scope, columns, 'N', dmd_cproduct(scope, columns, 'H', direction, 'N'), 'N');
  }
}
