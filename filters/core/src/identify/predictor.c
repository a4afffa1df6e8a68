#include "identify/predictor.h"

#include "identify/exponentials.h"
#include "support/decompose.h"
#include "support/vectorize.h"

#include <cblas.h>
#include <float.h>
#include <math.h>

DMD_VECTORIZED void dmd_turn_columns(dmd_matrix columns, double complex factor) {
  double* restrict real = columns.data;
  if (columns.columns == 1) {
    for (size_t j = 0; j < columns.rows; j++) {
      real[j] *= creal(factor);
    }
    return;
  }
  double* restrict imaginary = &DMD_AT(columns, 0, 1);
  for (size_t j = 0; j < columns.rows; j++) {
    const double was = real[j];
    real[j] = creal(factor) * was - cimag(factor) * imaginary[j];
    imaginary[j] = cimag(factor) * was + creal(factor) * imaginary[j];
  }
}

// Noise that is seen at the start of a run cannot have grown by more than the digits of a double.
static double complex bounded(const dmd_clock* clock, double complex rate) {
  return CMPLX(fmin(creal(rate), -log(DBL_EPSILON) / clock->span), cimag(rate));
}

// The states in the real eigenvectors of their one-step map, each mode with unit variance.
static dmd_matrix modal_states(dmd_scope* scope, const dmd_clock* clock, const dmd_subspace* subspace,
                               dmd_matrix states, dmd_matrix after, dmd_exponents* exponents) {
  const size_t order = states.columns;
  const dmd_matrix map = dmd_regression(scope, dmd_usable_rows(scope, states, subspace->usable, 0), after);

  // The map is transposed, so these are the left eigenvectors, which give the coefficients.
  const dmd_eigen eigen = dmd_eigen_decomposition(scope, map);
  const dmd_matrix duals = dmd_zeros(scope, order, order);
  exponents->count = 0;
  for (size_t s = 0; s < order; s += 1 + (cimag(eigen.values[s]) > 0)) {
    const double complex value = eigen.values[s];
    const double complex rate = CMPLX(log(fmax(cabs(value), sqrt(DBL_EPSILON))), fabs(carg(value)));
    exponents->at[exponents->count++] =
        (dmd_exponent){bounded(clock, rate / clock->usual_lapse), cimag(value) > 0, false};
    for (size_t i = 0; i < order; i++) {
      DMD_AT(duals, i, s + (cimag(value) > 0)) = cimag(DMD_AT(eigen.vectors, i, s));
      DMD_AT(duals, i, s) = creal(DMD_AT(eigen.vectors, i, s));
    }
  }
  return dmd_product(scope, states, 'N', duals, 'N');
}

// The rate that carries one mode's coefficient over each step's own lapse, and what that predicts.
static void fit_rate(dmd_scope* scope, const dmd_clock* clock, const bool* usable, dmd_matrix states,
                     dmd_exponent* exponent, dmd_matrix predicted) {
  enum { PASSES = 6 };
  const dmd_mark mark = dmd_scratch_mark(scope);
  double complex* factors = DMD_NEW(scope, double complex, clock->steps);
  dmd_scale(states, sqrt((double)states.rows) / fmax(dmd_norm(states), DBL_MIN));
  for (int pass = 0; pass <= PASSES; pass++) {
    dmd_fill_factors(clock, *exponent, factors);
    double complex descent = 0;
    double curvature = DBL_MIN;
    for (size_t j = 1; j < clock->steps; j++) {
      const double complex value = factors[j] * dmd_coefficient(states, j - 1, 0, exponent->paired);
      DMD_AT(predicted, j, exponent->paired) = cimag(value);
      DMD_AT(predicted, j, 0) = creal(value);
      const double complex slope = usable[j - 1] * clock->lapses[j] * value;
      descent += conj(slope) * (dmd_coefficient(states, j, 0, exponent->paired) - value);
      curvature += dmd_squared_magnitude(slope);
    }
    const double complex shift = descent / curvature;
    if (pass == PASSES || cabs(shift) < 1e-12 || !(cabs(shift) * clock->usual_lapse < 1)) {
      break;
    }
    exponent->rate = bounded(clock, exponent->rate + shift);
  }
  dmd_scratch_rewind(scope, mark);
}

// The modes' states, and what each predicts of its next. Uneven lapses blur the one-step map, and so mix the
// modes. Each pass moves the next states to where the rates so far put them after a usual lapse.
static dmd_matrix separate_modes(dmd_scope* scope, const dmd_clock* clock, const dmd_subspace* subspace,
                                 dmd_exponents* exponents, dmd_matrix predicted) {
  enum { PASSES = 8 };
  const dmd_matrix states = dmd_copy(scope, subspace->states);
  const dmd_matrix after = dmd_usable_rows(scope, states, subspace->usable, 1);
  const dmd_mark mark = dmd_scratch_mark(scope);
  const int passes = clock->is_even ? 1 : PASSES;
  for (int pass = 0; pass < passes; pass++) {
    dmd_assign(states,
               modal_states(scope, clock, subspace, pass > 0 ? states : subspace->states, after, exponents));
    for (size_t i = 0, s = 0; i < exponents->count; s += 1 + exponents->at[i++].paired) {
      const size_t size = 1 + exponents->at[i].paired;
      const dmd_matrix own = dmd_columns(states, s, size);
      fit_rate(scope, clock, subspace->usable, own, &exponents->at[i], dmd_columns(predicted, s, size));
      const dmd_matrix moved = dmd_usable_rows(scope, own, subspace->usable, 0);
      dmd_turn_columns(moved, dmd_power(exponents->at[i], clock->usual_lapse));
      dmd_add(moved, 1, dmd_usable_rows(scope, own, subspace->usable, 1));
      dmd_add(moved, -1, dmd_usable_rows(scope, dmd_columns(predicted, s, size), subspace->usable, 1));
      dmd_assign(dmd_columns(after, s, size), moved);
    }
    dmd_scratch_rewind(scope, mark);
  }
  return states;
}

// The Kalman gains, transposed, for the covariance of these kicks and innovations. Regressing the one on the
// other would do if the states were exact, but can be unstable. The Riccati equation is solved by doubling
// (Anderson 1978).
static dmd_matrix kalman_gains(dmd_scope* scope, dmd_matrix map, dmd_matrix seen, dmd_matrix kicks,
                               dmd_matrix innovations, dmd_matrix noise) {
  enum { MOST_DOUBLINGS = 24 };
  const dmd_matrix cross = dmd_product(scope, innovations, 'T', kicks, 'N');
  const dmd_matrix regressed = dmd_solve_damped(scope, noise, 16 * DBL_EPSILON, cross);
  dmd_gemm(-1, innovations, 'N', regressed, 'N', 1, kicks);
  const dmd_matrix errors = dmd_gram(scope, kicks, 'T');
  const dmd_matrix told = dmd_product(
      scope, seen, 'N', dmd_solve_damped(scope, noise, 16 * DBL_EPSILON, dmd_transpose(scope, seen)), 'N');
  const dmd_matrix loop = dmd_copy(scope, map);
  dmd_gemm(-1, seen, 'N', regressed, 'N', 1, loop);
  const dmd_mark mark = dmd_scratch_mark(scope);
  for (int doubling = 0; doubling < MOST_DOUBLINGS && dmd_norm(loop) > 1e-6; doubling++) {
    const dmd_matrix both = dmd_identity(scope, map.rows);
    dmd_gemm(1, told, 'N', errors, 'N', 1, both);
    if (!isfinite(dmd_norm(both) + dmd_norm(loop))) {
      return regressed;
    }
    const dmd_matrix inverse = dmd_least_squares(scope, both, dmd_identity(scope, map.rows), DBL_MIN);
    const dmd_matrix onward = dmd_product(scope, inverse, 'N', loop, 'N');
    dmd_gemm(1, dmd_product(scope, loop, 'N', dmd_product(scope, inverse, 'N', told, 'N'), 'N'), 'N', loop,
             'T', 1, told);
    dmd_gemm(1, loop, 'T', dmd_product(scope, errors, 'N', onward, 'N'), 'N', 1, errors);
    dmd_assign(loop, dmd_product(scope, loop, 'N', onward, 'N'));
    dmd_scratch_rewind(scope, mark);
  }
  const dmd_matrix shown = dmd_product(scope, seen, 'T', errors, 'N');
  dmd_gemm(1, shown, 'N', seen, 'N', 1, noise);
  dmd_gemm(1, shown, 'N', map, 'N', 1, cross);
  return isfinite(dmd_norm(cross)) ? dmd_solve_damped(scope, noise, 16 * DBL_EPSILON, cross) : regressed;
}

// On uneven steps even that filter can be unstable, and is not once it trusts each step less.
static void stabilise(dmd_scope* scope, const dmd_clock* clock, dmd_predictor* predictor, dmd_matrix values) {
  enum { ATTEMPTS = 12 };
  const dmd_mark mark = dmd_scratch_mark(scope);
  for (int attempt = 0; attempt <= ATTEMPTS; attempt++) {
    const double norm = dmd_norm(dmd_filter(scope, clock, predictor, values).innovations);
    dmd_scratch_rewind(scope, mark);
    if (norm < 2 * dmd_norm(values)) {
      return;
    }
    dmd_scale(predictor->gains, attempt < ATTEMPTS ? 0.7 : 0);
  }
}

static dmd_predictor blank(dmd_scope* scope, size_t channels, size_t order, size_t runs) {
  return (dmd_predictor){.shapes = dmd_zeros(scope, channels, order),
                         .gains = dmd_zeros(scope, order, channels),
                         .lapse_gains = dmd_zeros(scope, order, channels),
                         .starts = dmd_zeros(scope, order, runs)};
}

dmd_predictor dmd_no_modes(dmd_scope* scope, const dmd_clock* clock, size_t channels) {
  return blank(scope, channels, 0, clock->run_count);
}

dmd_predictor dmd_predictor_of(dmd_scope* scope, const dmd_clock* clock, dmd_matrix values,
                               const dmd_subspace* subspace) {
  const size_t order = subspace->states.columns;
  dmd_predictor predictor = blank(scope, values.columns, order, clock->run_count);
  if (order == 0) {
    return predictor;
  }
  predictor.exponents.at = DMD_NEW(scope, dmd_exponent, order);
  const dmd_mark mark = dmd_scratch_mark(scope);
  const dmd_matrix predicted = dmd_zeros(scope, clock->steps, order);
  const dmd_matrix states = separate_modes(scope, clock, subspace, &predictor.exponents, predicted);
  const dmd_matrix causes = dmd_usable_rows(scope, predicted, subspace->usable, 1);
  const dmd_matrix innovations = dmd_usable_rows(scope, values, subspace->usable, 1);
  const dmd_matrix shapes = dmd_regression(scope, causes, innovations);
  dmd_gemm(-1, causes, 'N', shapes, 'N', 1, innovations);
  dmd_matrix gains = {0};
  if (subspace->features == values.columns) {
    // The state is a function of its own step alone, even if no noise shows that.
    gains = dmd_regression(scope, values, states);
    dmd_assign(shapes, dmd_regression(scope, states, values));
  } else {
    const dmd_matrix kicks = dmd_usable_rows(scope, states, subspace->usable, 1);
    dmd_add(kicks, -1, causes);
    const dmd_matrix map = dmd_identity(scope, order);
    for (size_t i = 0, s = 0; i < predictor.exponents.count; s += 1 + predictor.exponents.at[i++].paired) {
      const dmd_exponent mode = predictor.exponents.at[i];
      dmd_turn_columns(dmd_columns(map, s, 1 + mode.paired), dmd_power(mode, clock->usual_lapse));
    }
    const dmd_matrix noise = dmd_gram(scope, innovations, 'T');
    for (size_t c = 0; c < noise.rows; c++) {
      DMD_AT(noise, c, c) += subspace->least_noise * pow(dmd_norm(dmd_columns(values, c, 1)), 2);
    }
    gains = kalman_gains(scope, map, dmd_product(scope, map, 'N', shapes, 'N'), kicks, innovations, noise);
  }
  dmd_assign(predictor.shapes, dmd_transpose(scope, shapes));
  dmd_assign(predictor.gains, dmd_transpose(scope, gains));
  dmd_scratch_rewind(scope, mark);
  stabilise(scope, clock, &predictor, values);
  return predictor;
}

bool dmd_has_diverged(const dmd_clock* clock, size_t step, dmd_matrix innovation, double largest_step) {
  return dmd_follows_gap(clock, step) && dmd_norm(innovation) > largest_step;
}

dmd_filtered dmd_filter(dmd_scope* scope, const dmd_clock* clock, const dmd_predictor* predictor,
                        dmd_matrix values) {
  const dmd_exponents modes = predictor->exponents;
  const dmd_matrix shapes = predictor->shapes;
  const dmd_matrix gains = predictor->gains;
  const int order = (int)gains.rows;
  const dmd_filtered filtered = {dmd_zeros(scope, values.rows, gains.rows),
                                 dmd_zeros(scope, values.rows, gains.rows), dmd_copy(scope, values)};
  const dmd_mark mark = dmd_scratch_mark(scope);
  const dmd_matrix state = dmd_zeros(scope, 1, gains.rows);
  double complex* factors = DMD_NEW(scope, double complex, modes.count);
  const bool has_gaps = clock->stretch_count > clock->run_count;
  const double largest_step = has_gaps ? dmd_largest_column_norm(dmd_transpose(scope, values)) : INFINITY;
  for (size_t j = 0, run = 0; j < clock->steps && order > 0; j++) {
    if (j == clock->run_starts[run]) {
      cblas_dcopy(order, &DMD_AT(predictor->starts, 0, run++), 1, state.data, 1);
    } else {
      for (size_t i = 0, s = 0; i < modes.count; s += 1 + modes.at[i++].paired) {
        factors[i] =
            clock->lapses[j] == clock->lapses[j - 1] ? factors[i] : dmd_power(modes.at[i], clock->lapses[j]);
        dmd_turn_columns(dmd_columns(state, s, 1 + modes.at[i].paired), factors[i]);
      }
    }
    double* innovation = &DMD_AT(filtered.innovations, j, 0);
    const int apart = (int)values.rows;
    cblas_dgemv(CblasColMajor, CblasNoTrans, (int)shapes.rows, order, -1, shapes.data, (int)shapes.stride,
                state.data, 1, 1, innovation, apart);
    if (dmd_has_diverged(clock, j, dmd_rows(filtered.innovations, j, 1), largest_step)) {
      dmd_scale(state, 0);
      dmd_assign(dmd_rows(filtered.innovations, j, 1), dmd_rows(values, j, 1));
    }
    cblas_dcopy(order, state.data, 1, &DMD_AT(filtered.predicted, j, 0), apart);
    cblas_dgemv(CblasColMajor, CblasNoTrans, order, (int)shapes.rows, 1, gains.data, (int)gains.stride,
                innovation, apart, 1, state.data, 1);
    if (!clock->is_even) {
      cblas_dgemv(CblasColMajor, CblasNoTrans, order, (int)shapes.rows, dmd_lateness(clock, j),
                  predictor->lapse_gains.data, (int)predictor->lapse_gains.stride, innovation, apart, 1,
                  state.data, 1);
    }
    cblas_dcopy(order, state.data, 1, &DMD_AT(filtered.states, j, 0), apart);
  }
  dmd_scratch_rewind(scope, mark);
  return filtered;
}

dmd_predictor dmd_joined(dmd_scope* scope, const dmd_predictor* first, const dmd_predictor* second,
                         size_t channel) {
  const size_t known = first->gains.rows;
  const size_t added = second->gains.rows;
  dmd_predictor both = blank(scope, first->shapes.rows, known + added, first->starts.columns);
  both.exponents = dmd_copy_exponents(scope, first->exponents, second->exponents.count);
  for (size_t i = 0; i < second->exponents.count; i++) {
    both.exponents.at[both.exponents.count++] = second->exponents.at[i];
  }
  dmd_assign(dmd_columns(both.shapes, 0, known), first->shapes);
  dmd_assign(dmd_block(both.shapes, channel, second->shapes.rows, known, added), second->shapes);
  dmd_assign(dmd_rows(both.gains, 0, known), first->gains);
  dmd_assign(dmd_block(both.gains, known, added, channel, second->gains.columns), second->gains);
  dmd_assign(dmd_rows(both.lapse_gains, 0, known), first->lapse_gains);
  dmd_assign(dmd_block(both.lapse_gains, known, added, channel, second->gains.columns), second->lapse_gains);
  dmd_assign(dmd_rows(both.starts, 0, known), first->starts);
  dmd_assign(dmd_rows(both.starts, known, added), second->starts);
  return both;
}

dmd_predictor dmd_with_pair_for(dmd_scope* scope, const dmd_predictor* predictor, size_t index,
                                double complex rate) {
  const size_t order = predictor->gains.rows;
  const size_t own = dmd_states_before(predictor->exponents, index);
  const dmd_matrix moves = dmd_zeros(scope, order + 1, order);
  for (size_t s = 0; s < order; s++) {
    DMD_AT(moves, s == own ? order - 1 : s - (s > own), s) = 1;
  }
  const dmd_exponents modes = dmd_copy_exponents(scope, predictor->exponents, 0);
  for (size_t i = index; i < modes.count; i++) {
    modes.at[i] = i + 1 < modes.count ? modes.at[i + 1] : (dmd_exponent){rate, .paired = true};
  }
  return (dmd_predictor){modes, dmd_product(scope, predictor->shapes, 'N', moves, 'T'),
                         dmd_product(scope, moves, 'N', predictor->gains, 'N'),
                         dmd_product(scope, moves, 'N', predictor->lapse_gains, 'N'),
                         dmd_product(scope, moves, 'N', predictor->starts, 'N')};
}

dmd_predictor dmd_add_mode(dmd_scope* scope, const dmd_predictor* predictor, dmd_exponent exponent,
                           dmd_cmatrix shape, dmd_matrix gains) {
  const size_t order = predictor->gains.rows;
  const size_t size = 1 + exponent.paired;
  dmd_predictor added = blank(scope, shape.rows, size, predictor->starts.columns);
  added.exponents = (dmd_exponents){&exponent, 1};
  added.gains = gains;
  const dmd_predictor more = dmd_joined(scope, predictor, &added, 0);
  // The old states follow the new mode as Re(response z), for response = (λ - Λ)^-1 λ gains shape.
  const double complex value = dmd_power(exponent, 1);
  const dmd_cmatrix distances = dmd_czeros(scope, order, order);
  for (size_t i = 0, s = 0; i < predictor->exponents.count; s += 1 + more.exponents.at[i++].paired) {
    const double complex ratio = dmd_power(more.exponents.at[i], 1);
    const size_t last = s + more.exponents.at[i].paired;
    DMD_AT(distances, s, last) = cimag(ratio) / value;
    DMD_AT(distances, last, s) = -cimag(ratio) / value;
    DMD_AT(distances, s, s) = DMD_AT(distances, last, last) = 1 - creal(ratio) / value;
  }
  const dmd_cmatrix kicks = dmd_cproduct(scope, dmd_complex(scope, predictor->gains), 'N', shape, 'N');
  const dmd_cmatrix response = dmd_cleast_squares(scope, distances, kicks, DBL_EPSILON);
  const dmd_matrix follows = dmd_zeros(scope, order, size);
  for (size_t s = 0; s < order; s++) {
    DMD_AT(follows, s, size - 1) = -cimag(response.data[s]);
    DMD_AT(follows, s, 0) = creal(response.data[s]);
    response.data[s] -= kicks.data[s];
  }
  const dmd_cmatrix whole = dmd_ccopy(scope, shape);
  dmd_cgemm(1, dmd_complex(scope, predictor->shapes), 'N', response, 'N', 1, whole);
  for (size_t c = 0; c < shape.rows; c++) {
    DMD_AT(more.shapes, c, order + size - 1) = -cimag(whole.data[c]);
    DMD_AT(more.shapes, c, order) = creal(whole.data[c]);
  }
  dmd_gemm(-1, follows, 'N', gains, 'N', 1, dmd_rows(more.gains, 0, order));
  return more;
}
