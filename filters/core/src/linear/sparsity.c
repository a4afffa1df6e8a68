#include "linear/sparsity.h"

#include "model/expansion.h"
#include "support/decompose.h"

#include <math.h>

// The normal equations of each run, in unknowns whose norm is that of the mode's part of the free run.
typedef struct lasso {
  dmd_symmetric_eigen* matrices;
  dmd_matrix sides; // 2 count x runs
  double penalty;
} lasso;

// As much of a model as its amplitudes depend on.
static dmd_model outline(dmd_scope* scope, const dmd_series* series, const dmd_fit* fit) {
  const dmd_timeline* timeline = &series->timeline;
  const dmd_model model = {.step_count = series->coordinates.columns,
                           .times = (double*)timeline->times,
                           .run_count = timeline->run_count,
                           .run_starts = (size_t*)timeline->run_starts,
                           .time_step = timeline->time_step,
                           .on_grid = timeline->on_grid,
                           .expansion = {.count = fit->count, .shapes = fit->modes},
                           .dynamics = {.modes = DMD_NEW(scope, dmd_mode, fit->count),
                                        .amplitudes = dmd_czeros(scope, fit->count, timeline->run_count)}};
  for (size_t i = 0; i < fit->count; i++) {
    const double complex logarithm = fit->logarithms != NULL ? fit->logarithms[i] : clog(fit->eigenvalues[i]);
    model.dynamics.modes[i] = (dmd_mode){.eigenvalue = fit->eigenvalues[i],
                                         .logarithm = logarithm,
                                         .paired = fit->paired[i],
                                         .anchored_at_end = creal(logarithm) > 0};
  }
  return model;
}

static lasso set_up(dmd_scope* scope, const dmd_series* series, const dmd_fit* fit, double sparsity) {
  const dmd_model model = outline(scope, series, fit);
  const dmd_span span = dmd_project_on_modes(scope, &model, series);
  const lasso problem = {DMD_NEW(scope, dmd_symmetric_eigen, model.run_count),
                         dmd_zeros(scope, 2 * fit->count, model.run_count),
                         sparsity * sqrt(span.fluctuation)};
  double* scales = DMD_NEW(scope, double, fit->count);
  for (size_t run = 0; run < model.run_count; run++) {
    const dmd_equations equations = dmd_amplitude_equations(scope, &model, &span, run);
    const dmd_matrix a = equations.matrix;
    for (size_t i = 0; i < fit->count; i++) {
      const double squares =
          (DMD_AT(a, 2 * i, 2 * i) + DMD_AT(a, 2 * i + 1, 2 * i + 1)) / (1 + fit->paired[i]);
      scales[i] = squares > 0 ? 1 / sqrt(squares) : 0;
    }
    for (size_t j = 0; j < a.columns; j++) {
      DMD_AT(problem.sides, j, run) = equations.side.data[j] * scales[j / 2];
      for (size_t i = 0; i < a.rows; i++) {
        DMD_AT(a, i, j) *= scales[i / 2] * scales[j / 2];
      }
    }
    problem.matrices[run] = dmd_symmetric_decomposition(scope, a);
  }
  return problem;
}

// x = (matrix + stiffness)^-1 x, in each run.
static void solve_shifted(dmd_scope* scope, const lasso* problem, double stiffness, dmd_matrix x) {
  for (size_t run = 0; run < x.columns; run++) {
    const dmd_symmetric_eigen eigen = problem->matrices[run];
    const dmd_matrix rotated = dmd_product(scope, eigen.vectors, 'T', dmd_columns(x, run, 1), 'N');
    for (size_t i = 0; i < x.rows; i++) {
      rotated.data[i] /= fmax(eigen.values[i], 0) + stiffness;
    }
    dmd_gemm(1, eigen.vectors, 'N', rotated, 'N', 0, dmd_columns(x, run, 1));
  }
}

static double mode_norm(dmd_matrix amplitudes, size_t mode) {
  return dmd_norm(dmd_rows(amplitudes, 2 * mode, 2));
}

// ADMM, with the stiffness that balances its two residuals (Boyd et al. 2011, section 3.4.1).
static dmd_matrix minimise(dmd_scope* scope, const lasso* problem) {
  enum { MOST_ITERATIONS = 5000, BALANCE_EVERY = 10 };
  const dmd_matrix sparse = dmd_zeros(scope, problem->sides.rows, problem->sides.columns);
  const dmd_matrix dual = dmd_copy(scope, sparse);
  const double tolerance = 1e-5 * problem->penalty + 1e-14;
  double stiffness = 1;
  bool converged = false;
  const dmd_mark mark = dmd_scratch_mark(scope);
  for (int iteration = 0; iteration < MOST_ITERATIONS && !converged; iteration++) {
    dmd_progress(scope, (double)iteration / MOST_ITERATIONS);
    const dmd_matrix change = dmd_copy(scope, sparse);
    const dmd_matrix fitted = dmd_copy(scope, problem->sides);
    dmd_add(fitted, stiffness, sparse);
    dmd_add(fitted, -stiffness, dual);
    solve_shifted(scope, problem, stiffness, fitted);
    dmd_add(dual, 1, fitted);
    dmd_assign(sparse, dual);
    for (size_t i = 0; 2 * i < sparse.rows; i++) {
      dmd_scale(dmd_rows(sparse, 2 * i, 2), fmax(0, 1 - problem->penalty / stiffness / mode_norm(sparse, i)));
    }
    dmd_add(dual, -1, sparse);
    dmd_add(fitted, -1, sparse);
    dmd_add(change, -1, sparse);
    const double mismatch = dmd_norm(fitted);
    const double drift = stiffness * dmd_norm(change);
    converged = fmax(mismatch, drift) < tolerance;
    if (iteration % BALANCE_EVERY == 0) {
      const double factor = mismatch > 10 * drift ? 2 : drift > 10 * mismatch ? 0.5 : 1;
      stiffness *= factor;
      dmd_scale(dual, 1 / factor);
    }
    dmd_scratch_rewind(scope, mark);
  }
  return sparse;
}

static void move_mode(dmd_fit* fit, size_t to, size_t from) {
  fit->eigenvalues[to] = fit->eigenvalues[from];
  fit->paired[to] = fit->paired[from];
  dmd_cassign(dmd_ccolumns(fit->modes, to, 1), dmd_ccolumns(fit->modes, from, 1));
  if (fit->logarithms != NULL) {
    fit->logarithms[to] = fit->logarithms[from];
  }
  double* const columns[] = {fit->residuals, fit->driven, fit->drift};
  for (size_t k = 0; k < sizeof columns / sizeof *columns; k++) {
    if (columns[k] != NULL) {
      columns[k][to] = columns[k][from];
    }
  }
}

void dmd_keep_sparse_modes(dmd_scope* scope, const dmd_series* series, double sparsity, dmd_fit* fit) {
  const lasso problem = set_up(scope, series, fit, sparsity);
  const dmd_matrix amplitudes = minimise(scope, &problem);
  size_t strongest = 0;
  size_t count = 0;
  for (size_t i = 0; i < fit->count; i++) {
    strongest = mode_norm(problem.sides, i) > mode_norm(problem.sides, strongest) ? i : strongest;
    if (mode_norm(amplitudes, i) > 0) {
      move_mode(fit, count++, i);
    }
  }
  if (count == 0) {
    dmd_warn(scope, "Sparsity %g would remove every mode, so the strongest is kept. Try 0.001 to 0.3.",
             sparsity);
    move_mode(fit, count++, strongest);
  }
  fit->count = fit->modes.columns = count;
  fit->coefficients = (dmd_cmatrix){0};
}
