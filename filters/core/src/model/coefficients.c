#include "model/expansion.h"
#include "support/decompose.h"
#include "support/sorting.h"

#include <math.h>

dmd_cmatrix dmd_window_powers(dmd_scope* scope, const dmd_model* model, const double* lags, size_t length) {
  const dmd_cmatrix powers = dmd_czeros(scope, model->expansion.count, length);
  for (size_t i = 0; i < model->expansion.count; i++) {
    const size_t largest = creal(model->dynamics.modes[i].logarithm) > 0 ? length - 1 : 0;
    for (size_t lag = 0; lag < length; lag++) {
      DMD_AT(powers, i, lag) =
          dmd_mode_power(&model->dynamics.modes[i],
                         lags != NULL ? lags[lag] - lags[largest] : (double)lag - (double)largest);
    }
  }
  return powers;
}

dmd_matrix dmd_window_inverse(dmd_scope* scope, dmd_matrix modes, dmd_cmatrix powers, double damping) {
  const dmd_matrix stacked = dmd_zeros(scope, modes.rows * powers.columns, modes.columns);
  double* scales = DMD_NEW(scope, double, powers.rows);
  for (size_t i = 0; i < powers.rows; i++) {
    for (size_t lag = 0; lag < powers.columns; lag++) {
      for (size_t row = 0; row < modes.rows; row++) {
        const double complex value =
            (DMD_AT(modes, row, 2 * i) - I * DMD_AT(modes, row, 2 * i + 1)) * DMD_AT(powers, i, lag);
        DMD_AT(stacked, lag * modes.rows + row, 2 * i) = creal(value);
        DMD_AT(stacked, lag * modes.rows + row, 2 * i + 1) = -cimag(value);
      }
    }
    const double norm = dmd_norm(dmd_columns(stacked, 2 * i, 2));
    scales[i] = isnormal(norm) ? 1 / norm : 0;
    dmd_scale(dmd_columns(stacked, 2 * i, 2), scales[i]);
  }
  const dmd_svd svd = dmd_singular_decomposition(scope, stacked);
  const size_t kept = dmd_count_above(svd.values, svd.count, 1e-10);
  for (size_t j = 0; j < modes.columns; j++) {
    for (size_t i = 0; i < kept; i++) {
      DMD_AT(svd.vt, i, j) *=
          scales[j / 2] * svd.values[i] / (svd.values[i] * svd.values[i] + damping * damping);
    }
  }
  return dmd_product(scope, dmd_rows(svd.vt, 0, kept), 'T', dmd_columns(svd.u, 0, kept), 'T');
}

typedef struct window {
  dmd_cmatrix powers;
  dmd_matrix inverse;
} window;

static window make_window(dmd_scope* scope, const dmd_model* model, const dmd_span* span, size_t length,
                          double damping) {
  const dmd_cmatrix powers = dmd_window_powers(scope, model, NULL, length);
  return (window){powers, dmd_window_inverse(scope, span->modes, powers, damping)};
}

// Adds to the coefficients what fits `rest`, each step from the window that starts there. The steps after the
// last whole window take theirs from it.
static void correct(dmd_scope* scope, const window* window, dmd_matrix rest, dmd_cmatrix coefficients) {
  const size_t length = window->powers.columns;
  const size_t starts = rest.columns - length + 1;
  const dmd_mark mark = dmd_scratch_mark(scope);
  for (size_t first = 0; first < starts; first += DMD_STEP_BLOCK) {
    const size_t width = dmd_min(DMD_STEP_BLOCK, starts - first);
    // Overlapping columns, which BLAS does not take until they are copied apart.
    const dmd_matrix windows = {&DMD_AT(rest, 0, first), rest.rows * length, width, rest.stride};
    const dmd_cmatrix factors = dmd_czeros(scope, coefficients.rows, width);
    dmd_gemm(1, window->inverse, 'N', dmd_copy(scope, windows), 'N', 1, dmd_interleaved(factors));
    for (size_t j = 0; j < width; j++) {
      for (size_t lag = 0; lag < (first + j + 1 == starts ? length : 1); lag++) {
        for (size_t i = 0; i < factors.rows; i++) {
          DMD_AT(coefficients, i, first + j + lag) += DMD_AT(factors, i, j) * DMD_AT(window->powers, i, lag);
        }
      }
    }
    dmd_scratch_rewind(scope, mark);
  }
}

static void measure_rest(const dmd_model* model, const dmd_span* span, dmd_matrix rest) {
  dmd_assign(rest, span->snapshots);
  dmd_gemm(-1, span->modes, 'N', dmd_interleaved(model->expansion.coefficients), 'N', 1, rest);
}

// A window that breaks the model, as at an impulsive start, misses its first snapshot by far more than noise
// does. Only such misfits are left in `rest`, so that the others stay smoothed.
static void keep_outliers(dmd_scope* scope, dmd_matrix rest) {
  const double* squares = dmd_squared_column_norms(scope, rest);
  const double usual = 100 * dmd_quantile(scope, squares, rest.columns, 0.5);
  for (size_t j = 0; j < rest.columns; j++) {
    dmd_scale(dmd_columns(rest, j, 1), squares[j] > usual ? 1 - pow(usual / squares[j], 2) : 0);
  }
}

void dmd_fit_coefficients(dmd_scope* scope, dmd_model* model, const dmd_span* span, const bool* follows,
                          bool cautious) {
  const dmd_mark mark = dmd_scratch_mark(scope);
  dmd_run_all_freely(model, model->expansion.coefficients);
  const dmd_matrix rest = dmd_zeros(scope, span->snapshots.rows, model->step_count);
  measure_rest(model, span, rest);

  const double damping = DMD_WINDOW_DAMPING;
  const window single =
      make_window(scope, model, span, 1, cautious || model->dynamics.delays > 1 ? damping : 0);
  const window whole = model->dynamics.delays > 1
                           ? make_window(scope, model, span, model->dynamics.delays, cautious ? damping : 0)
                           : single;
  for (size_t first = 0, end = 1; first < model->step_count; first = end++) {
    while (end < model->step_count && (follows[end - 1] || model->dynamics.delays == 1 || !model->on_grid)) {
      end++;
    }
    correct(scope, model->on_grid && end - first >= model->dynamics.delays ? &whole : &single,
            dmd_columns(rest, first, end - first),
            dmd_ccolumns(model->expansion.coefficients, first, end - first));
  }
  if (model->dynamics.delays > 1 && model->on_grid) {
    measure_rest(model, span, rest);
    keep_outliers(scope, rest);
    correct(scope, &single, rest, model->expansion.coefficients);
  }
  dmd_scratch_rewind(scope, mark);
}
