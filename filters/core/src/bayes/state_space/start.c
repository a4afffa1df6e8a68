// The state is what the past says of the future (Larimore's canonical variate analysis). Canonical
// correlations do not depend on a mode's energy, so a weak mode is found as readily as a strong one.
#include "bayes/state_space/start.h"

#include "bayes/state_space/modal.h"
#include "bayes/state_space/stacks.h"
#include "support/decompose.h"
#include "support/triangular.h"

#include <float.h>
#include <math.h>

enum { MOST_SEARCHED = 64 };

typedef struct canonical {
  size_t channels, lags;
  dmd_stacks stacks;
  dmd_matrix covariance; // of the past and the future, `lags` steps each
  dmd_matrix variates;   // past x any: combinations of the past, of variance 1, the most telling first
  size_t significant;
  size_t certain; // by a wider margin, which allows for trying many lags
} canonical;

// The largest canonical correlation of unrelated series (Wachter's edge), as an angle, with a margin for its
// scatter. Few channels at many lags scatter more, like the highest point of a periodogram.
static double chance_angle(const canonical* analysis, size_t known, double least_margin) {
  const double count = (double)(analysis->stacks.count - known);
  const double size = (double)(analysis->channels * analysis->lags - known);
  const double margin = least_margin + 0.75 * log2((double)analysis->lags) / sqrt((double)analysis->channels);
  return 2 * asin(sqrt(size / count)) + margin / sqrt(count);
}

static size_t count_above_chance(const canonical* analysis, const dmd_svd* svd, double margin) {
  size_t count = 1;
  while (count < svd->count && asin(fmin(svd->values[count], 1)) > chance_angle(analysis, count, margin)) {
    count++;
  }
  return count;
}

static canonical analyse(dmd_scope* scope, const dmd_channels* channels, const dmd_timeline* timeline,
                         size_t p, size_t lags) {
  const size_t size = p * lags;
  canonical analysis = {.channels = p, .lags = lags, .stacks = dmd_list_stacks(scope, timeline, 2 * lags)};
  analysis.covariance = dmd_stack_covariance(scope, dmd_rows(channels->values, 0, p), &analysis.stacks);
  const dmd_matrix past = dmd_copy(scope, dmd_block(analysis.covariance, 0, size, 0, size));
  const dmd_matrix future = dmd_copy(scope, dmd_block(analysis.covariance, size, size, size, size));
  dmd_cholesky_damped(scope, past);
  dmd_cholesky_damped(scope, future);
  dmd_matrix cross = dmd_copy(scope, dmd_block(analysis.covariance, size, size, 0, size));
  dmd_solve_upper(future, 'T', cross);
  cross = dmd_transpose(scope, cross);
  dmd_solve_upper(past, 'T', cross);
  const dmd_svd svd = dmd_singular_decomposition(scope, cross);
  analysis.variates = svd.u;
  dmd_solve_upper(past, 'N', analysis.variates);
  analysis.significant = count_above_chance(&analysis, &svd, 1.5);
  analysis.certain = count_above_chance(&analysis, &svd, 2);
  return analysis;
}

// Weak or close tones show only over more lags than are worth their cost in a predictor.
static canonical look_further(dmd_scope* scope, const dmd_channels* channels, const dmd_timeline* timeline,
                              canonical best) {
  const size_t p = best.channels;
  for (size_t lags = 2 * best.lags;
       p * lags <= MOST_SEARCHED && dmd_most_channels(scope, channels, timeline, lags) >= p;
       lags += lags / 2 + lags % 2) {
    dmd_progress(scope, 0);
    const canonical longer = analyse(scope, channels, timeline, p, lags);
    best =
        longer.certain > best.significant || (longer.certain == best.significant && best.significant > p + 1)
            ? longer
            : best;
  }
  return best;
}

// The combinations of the significant variates that foretell the most energy.
static dmd_matrix strongest_variates(dmd_scope* scope, const canonical* analysis,
                                     const dmd_channels* channels, size_t count) {
  const size_t size = analysis->variates.rows;
  const dmd_matrix variates = dmd_columns(analysis->variates, 0, analysis->significant);
  const dmd_matrix foretold =
      dmd_product(scope, dmd_block(analysis->covariance, size, size, 0, size), 'N', variates, 'N');
  for (size_t i = 0; i < size; i++) {
    dmd_scale(dmd_rows(foretold, i, 1), channels->deviations[i % analysis->channels]);
  }
  return dmd_product(scope, variates, 'N', dmd_rows(dmd_singular_decomposition(scope, foretold).vt, 0, count),
                     'T');
}

static void list_modes(dmd_scope* scope, const dmd_modal_form* form, dmd_start* start) {
  start->logarithms = DMD_NEW(scope, double complex, form->basis.rows);
  start->paired = DMD_NEW(scope, bool, form->basis.rows);
  for (size_t j = 0; j < form->basis.rows; j += 1 + start->paired[start->count++]) {
    start->paired[start->count] = cimag(form->values[j]) > 0;
    start->logarithms[start->count] = clog(form->values[j] + 1e-100);
  }
}

static double complex coefficient_at(dmd_matrix parts, size_t step) {
  return CMPLX(DMD_AT(parts, 0, step), parts.rows == 2 ? DMD_AT(parts, 1, step) : 0);
}

// Fills a mode's coefficients before step `first` by regressing each on the next. That undoes the eigenvalue
// for a mode that runs freely, and fades for one that noise drives.
static void run_back(dmd_matrix parts, size_t first) {
  const double count = (double)(parts.columns - first - 1);
  double complex earlier = 0;
  double complex later = 0;
  for (size_t j = first; j + 1 < parts.columns; j++) {
    earlier += coefficient_at(parts, j) / count;
    later += coefficient_at(parts, j + 1) / count;
  }
  double complex cross = 0;
  double squares = DBL_MIN;
  for (size_t j = first; j + 1 < parts.columns; j++) {
    cross += (coefficient_at(parts, j) - earlier) * conj(coefficient_at(parts, j + 1) - later);
    squares += dmd_squared_magnitude(coefficient_at(parts, j + 1) - later);
  }
  const double complex factor = cross / fmax(squares, cabs(cross) * exp(-5 / (double)first));
  for (size_t j = first; j-- > 0;) {
    const double complex coefficient = earlier + factor * (coefficient_at(parts, j + 1) - later);
    DMD_AT(parts, parts.rows - 1, j) = cimag(coefficient);
    DMD_AT(parts, 0, j) = creal(coefficient);
  }
}

// The states follow from the steps before each. A run's first steps have too few of those.
static void trace_states(dmd_scope* scope, dmd_matrix values, const dmd_timeline* timeline,
                         dmd_matrix from_past, dmd_start* start) {
  const size_t lags = from_past.columns / values.rows;
  start->states = dmd_zeros(scope, from_past.rows, values.columns);
  for (size_t run = 0; run < timeline->run_count; run++) {
    const size_t first = timeline->run_starts[run];
    const size_t length = timeline->run_starts[run + 1] - first;
    if (length <= lags) {
      continue;
    }
    for (size_t lag = 0; lag < lags; lag++) {
      dmd_gemm(1, dmd_columns(from_past, lag * values.rows, values.rows), 'N',
               dmd_columns(values, first + lag, length - lags), 'N', 1,
               dmd_columns(start->states, first + lags, length - lags));
    }
    for (size_t i = 0, row = 0; i < start->count; row += 1 + start->paired[i++]) {
      run_back(dmd_block(start->states, row, 1 + start->paired[i], first, length), lags);
    }
  }
}

static dmd_start regress(dmd_scope* scope, const canonical* analysis, dmd_matrix variates,
                         const dmd_channels* channels, const dmd_timeline* timeline) {
  const size_t p = analysis->channels;
  const size_t size = variates.rows;
  const dmd_matrix with_state =
      dmd_product(scope, dmd_columns(analysis->covariance, 0, size), 'N', variates, 'N');
  const dmd_matrix dynamics = dmd_product(scope, variates, 'T', dmd_rows(with_state, p, size), 'N');
  const dmd_matrix shapes = dmd_rows(with_state, size, p);
  dmd_start start = {.delays = analysis->lags,
                     .noise = dmd_copy(scope, dmd_block(analysis->covariance, size, p, size, p))};
  dmd_gemm(-1, shapes, 'N', shapes, 'T', 1, start.noise);
  const dmd_modal_form form = dmd_find_modal_form(scope, dynamics);
  list_modes(scope, &form, &start);
  start.shapes = dmd_product(scope, shapes, 'N', form.basis, 'N');
  start.covariance = dmd_gram(scope, form.inverse, 'N');
  const dmd_matrix from_past = dmd_product(scope, form.inverse, 'N', variates, 'T');
  trace_states(scope, dmd_rows(channels->values, 0, p), timeline, from_past, &start);

  // As for least squares: the variance of a coefficient's innovation, over its own that no other explains.
  const dmd_matrix next = dmd_product(
      scope, dmd_product(scope, from_past, 'N', dmd_block(analysis->covariance, p, size, p, size), 'N'), 'N',
      from_past, 'T');
  start.errors = DMD_NEW(scope, double, start.count);
  for (size_t i = 0, row = 0; i < start.count; row += 1 + start.paired[i++]) {
    double innovation = 0;
    for (size_t j = row; j <= row + start.paired[i]; j++) {
      innovation += DMD_AT(next, j, j) - exp(2 * creal(start.logarithms[i])) * DMD_AT(start.covariance, j, j);
    }
    start.errors[i] =
        sqrt(fabs(innovation) / (double)(analysis->stacks.count - dynamics.rows)) / (1 + start.paired[i]);
  }
  return start;
}

// A noisy channel's slope says too little of the future to stand out among all the combinations of its past.
// These are the ones that could tell it: averages with weights that fade at different rates.
static dmd_matrix with_smooth_variates(dmd_scope* scope, const canonical* analysis, size_t known,
                                       size_t added) {
  const size_t size = analysis->variates.rows;
  const dmd_matrix variates = dmd_zeros(scope, known + added, size);
  dmd_assign(dmd_rows(variates, 0, known), dmd_transpose(scope, dmd_columns(analysis->variates, 0, known)));
  for (size_t i = 0; i < added; i++) {
    for (size_t lag = 0; lag < size; lag++) {
      DMD_AT(variates, known + i, size - 1 - lag) =
          pow((double)lag, (double)i + 1) * exp(-6 * (double)lag / (double)size);
    }
  }
  const dmd_matrix covariance = dmd_product(
      scope, dmd_product(scope, variates, 'N', dmd_block(analysis->covariance, 0, size, 0, size), 'N'), 'N',
      variates, 'T');
  dmd_cholesky_damped(scope, covariance);
  dmd_solve_upper(covariance, 'T', variates);
  return dmd_transpose(scope, variates);
}

dmd_start dmd_identify(dmd_scope* scope, const dmd_channels* channels, const dmd_timeline* timeline,
                       dmd_predictor predictor, const dmd_wanted_order* wanted) {
  size_t p = predictor.channels;
  size_t lags = predictor.lags;
  if (p == 0 && wanted->rank == 0) {
    return (dmd_start){0};
  }
  canonical analysis = p > 0 ? analyse(scope, channels, timeline, p, lags) : (canonical){0};
  if (p > 0 && !wanted->fixed_lags) {
    analysis = look_further(scope, channels, timeline, analysis);
    lags = analysis.lags;
  }
  size_t k = wanted->rank > 0 ? wanted->rank : dmd_min(analysis.significant, wanted->most);
  const size_t known = dmd_min(k, analysis.significant);
  const size_t added = k - known + wanted->smooth_states;
  const size_t longer = dmd_smoothing_lags(predictor);
  if (p == 1 && added > 0 && added <= 3 && !wanted->fixed_lags &&
      (wanted->rank == 0 || channels->values.rows < k) &&
      dmd_most_channels(scope, channels, timeline, longer) > 0) {
    analysis = analyse(scope, channels, timeline, p, longer);
    return regress(scope, &analysis, with_smooth_variates(scope, &analysis, known, added), channels,
                   timeline);
  }
  if (k > analysis.significant) {
    // Modes beyond those found disturb them least on channels of their own.
    const size_t hidden = analysis.significant - dmd_min(analysis.significant, p);
    lags = hidden == 0 && !wanted->fixed_lags ? 1 : lags;
    p = dmd_min(dmd_max(p, k - hidden), dmd_most_channels(scope, channels, timeline, lags));
    while (p * lags < k && !wanted->fixed_lags &&
           dmd_most_channels(scope, channels, timeline, lags + 1) >= p) {
      lags++;
    }
  } else {
    p = k < analysis.significant ? dmd_min(p, k) : p;
  }
  if (p != analysis.channels || lags != analysis.lags) {
    analysis = analyse(scope, channels, timeline, p, lags);
  }
  k = dmd_min(k, p * lags);
  return regress(scope, &analysis,
                 k < analysis.significant ? strongest_variates(scope, &analysis, channels, k)
                                          : dmd_columns(analysis.variates, 0, k),
                 channels, timeline);
}
