#include "model/expansion.h"
#include "model/response.h"
#include "support/decompose.h"

#include <math.h>

// Each eigenvalue's power at the steps from `first`, counted from its anchor.
static void fill_powers(const dmd_model* model, size_t run, size_t first, dmd_cmatrix powers) {
  // A product is much faster than an exponential. Starting afresh bounds its rounding and its underflow.
  const size_t longest_chain = 32;
  for (size_t j = 0; j < powers.columns; j++) {
    const size_t step = first + j;
    const bool chained = j % longest_chain != 0 && dmd_model_steps_between(model, step - 1, step) == 1;
    for (size_t i = 0; i < model->expansion.count; i++) {
      const dmd_mode* mode = &model->dynamics.modes[i];
      if (chained && (DMD_AT(powers, i, j - 1) != 0 || !mode->anchored_at_end)) {
        DMD_AT(powers, i, j) = DMD_AT(powers, i, j - 1) * mode->eigenvalue;
      } else {
        DMD_AT(powers, i, j) =
            dmd_mode_power(mode, dmd_model_steps_between(model, dmd_model_anchor(model, i, run), step));
      }
    }
  }
}

static void apply_amplitudes(const dmd_model* model, size_t run, size_t first, dmd_cmatrix powers) {
  for (size_t j = 0; j < powers.columns; j++) {
    for (size_t i = 0; i < model->expansion.count; i++) {
      const double complex amplitude = DMD_AT(model->dynamics.amplitudes, i, run);
      DMD_AT(powers, i, j) = amplitude == 0 ? 0 : amplitude * DMD_AT(powers, i, j);
    }
  }
  dmd_add_response(&model->control.response, first, 1, powers);
}

void dmd_run_freely(const dmd_model* model, size_t run, size_t first, dmd_cmatrix coefficients) {
  fill_powers(model, run, first, coefficients);
  apply_amplitudes(model, run, first, coefficients);
}

void dmd_run_all_freely(const dmd_model* model, dmd_cmatrix coefficients) {
  for (size_t run = 0; run < model->run_count; run++) {
    const size_t first = model->run_starts[run];
    dmd_run_freely(model, run, first, dmd_ccolumns(coefficients, first, model->run_starts[run + 1] - first));
  }
}

// Passes over a run. Returns the right side of the normal equations for what the amplitudes still leave, and
// adds the powers' inner products to `products` if it has data.
static dmd_matrix descent(dmd_scope* scope, const dmd_model* model, const dmd_span* span, size_t run,
                          dmd_matrix products) {
  const dmd_cmatrix sums = dmd_czeros(scope, model->expansion.count, 1);
  const size_t end = model->run_starts[run + 1];
  const dmd_mark mark = dmd_scratch_mark(scope);
  for (size_t first = model->run_starts[run]; first < end; first += DMD_STEP_BLOCK) {
    const dmd_cmatrix powers =
        dmd_czeros(scope, model->expansion.count, dmd_min(DMD_STEP_BLOCK, end - first));
    fill_powers(model, run, first, powers);
    if (products.data != NULL) {
      dmd_add(products, 1, dmd_gram(scope, dmd_interleaved(powers), 'N'));
    }
    const dmd_cmatrix work = dmd_ccopy(scope, powers);
    apply_amplitudes(model, run, first, work);
    const dmd_matrix rest = dmd_copy(scope, dmd_columns(span->snapshots, first, powers.columns));
    dmd_gemm(-1, span->modes, 'N', dmd_interleaved(work), 'N', 1, rest);
    dmd_gemm(1, span->modes, 'T', rest, 'N', 0, dmd_interleaved(work));
    for (size_t j = 0; j < powers.columns; j++) {
      for (size_t i = 0; i < model->expansion.count; i++) {
        sums.data[i] += conj(DMD_AT(powers, i, j)) * DMD_AT(work, i, j);
      }
    }
    dmd_scratch_rewind(scope, mark);
  }
  return dmd_interleaved(sums);
}

// The unknowns are each amplitude's real and imaginary part. The first multiplies the power (Re v, Im v), and
// the second (-Im v, Re v).
static dmd_matrix normal_matrix(dmd_scope* scope, dmd_matrix in_space, dmd_matrix in_time) {
  const dmd_matrix normal = dmd_zeros(scope, in_space.rows, in_space.rows);
  for (size_t column = 0; column < normal.columns; column++) {
    for (size_t row = 0; row < normal.rows; row++) {
      for (size_t a = 0; a < 2; a++) {
        for (size_t b = 0; b < 2; b++) {
          const double sign = (row % 2 > a) == (column % 2 > b) ? 1 : -1;
          DMD_AT(normal, row, column) += sign * DMD_AT(in_space, row / 2 * 2 + a, column / 2 * 2 + b) *
                                         DMD_AT(in_time, row ^ a, column ^ b);
        }
      }
    }
  }
  return normal;
}

dmd_matrix dmd_inverse_root(dmd_scope* scope, dmd_matrix products) {
  const dmd_matrix normal = dmd_copy(scope, products);
  double* scales = DMD_NEW(scope, double, normal.rows);
  for (size_t i = 0; i < normal.rows; i++) {
    const double squares = DMD_AT(normal, i, i) + DMD_AT(normal, i ^ 1, i ^ 1);
    scales[i] = squares > 0 ? 1 / sqrt(squares) : 0;
  }
  for (size_t j = 0; j < normal.columns; j++) {
    for (size_t i = 0; i < normal.rows; i++) {
      DMD_AT(normal, i, j) *= scales[i] * scales[j];
    }
  }
  const dmd_symmetric_eigen eigen = dmd_symmetric_decomposition(scope, normal);
  const dmd_matrix root =
      dmd_columns(eigen.vectors, 0, dmd_count_above(eigen.values, normal.rows, 1e-14 * eigen.values[0]));
  for (size_t j = 0; j < root.columns; j++) {
    for (size_t i = 0; i < root.rows; i++) {
      DMD_AT(root, i, j) *= scales[i] / sqrt(eigen.values[j]);
    }
  }
  return root;
}

dmd_equations dmd_amplitude_equations(dmd_scope* scope, const dmd_model* model, const dmd_span* span,
                                      size_t run) {
  const dmd_matrix in_time = dmd_zeros(scope, 2 * model->expansion.count, 2 * model->expansion.count);
  const dmd_matrix side = descent(scope, model, span, run, in_time);
  return (dmd_equations){normal_matrix(scope, dmd_gram(scope, span->modes, 'T'), in_time), side};
}

void dmd_fit_amplitudes(dmd_scope* scope, dmd_model* model, const dmd_span* span) {
  for (size_t i = 0; i < model->expansion.count; i++) {
    model->dynamics.modes[i].anchored_at_end = creal(model->dynamics.modes[i].logarithm) > 0;
  }
  const dmd_mark mark = dmd_scratch_mark(scope);
  for (size_t run = 0; run < model->run_count; run++) {
    dmd_progress(scope, 1);
    const dmd_matrix amplitudes = dmd_interleaved(dmd_ccolumns(model->dynamics.amplitudes, run, 1));
    const dmd_equations equations = dmd_amplitude_equations(scope, model, span, run);
    const dmd_matrix root = dmd_inverse_root(scope, equations.matrix);
    // Normal equations lose twice the digits that they need to; solving again for the rest wins them back.
    const int passes = 3;
    for (int pass = 0; pass < passes; pass++) {
      const dmd_matrix side = pass == 0 ? equations.side : descent(scope, model, span, run, (dmd_matrix){0});
      dmd_gemm(1, root, 'N', dmd_product(scope, root, 'T', side, 'N'), 'N', 1, amplitudes);
    }
    dmd_scratch_rewind(scope, mark);
  }
}
