#include "kernel/spectrum.h"

#include "kernel/trace.h"

#include <math.h>

// An eigenfunction is a forecast divided by its eigenvalue, which therefore must not be 0.
static const double SMALLEST_EIGENVALUE = 1e-12;

// One of each conjugate pair. The left vectors carry a pair's factor 2.
typedef struct eigenvectors {
  dmd_cmatrix right; // reduced x count
  dmd_cmatrix left;  // count x reduced
} eigenvectors;

static dmd_cmatrix times_real(dmd_scope* scope, dmd_cmatrix a, dmd_matrix b) {
  const dmd_cmatrix product = dmd_czeros(scope, a.rows, b.columns);
  dmd_gemm(1, dmd_interleaved(a), 'N', b, 'N', 0, dmd_interleaved(product));
  return product;
}

static dmd_cmatrix real_times(dmd_scope* scope, dmd_matrix a, dmd_cmatrix b) {
  return dmd_cproduct(scope, dmd_complex(scope, a), 'N', b, 'N');
}

static eigenvectors diagonalize(dmd_scope* scope, dmd_matrix advance, dmd_fit* fit) {
  const size_t size = advance.rows;
  const dmd_eigen eigen = dmd_eigen_decomposition(scope, advance);
  // The inverse, because dgeev's left vectors are not biorthogonal where eigenvalues repeat.
  const dmd_cmatrix inverse =
      dmd_cleast_squares(scope, eigen.vectors, dmd_complex(scope, dmd_identity(scope, size)), 1e-14);
  eigenvectors vectors = {dmd_czeros(scope, size, size), dmd_czeros(scope, size, size)};
  fit->eigenvalues = DMD_NEW(scope, double complex, size);
  fit->paired = DMD_NEW(scope, bool, size);
  for (size_t i = 0; i < size; i++) {
    const double complex value = eigen.values[i];
    if (cimag(value) < 0) {
      continue;
    }
    const size_t mode = fit->count++;
    fit->paired[mode] = cimag(value) > 0;
    fit->eigenvalues[mode] =
        value == 0 ? SMALLEST_EIGENVALUE : value * fmax(1, SMALLEST_EIGENVALUE / cabs(value));
    for (size_t j = 0; j < size; j++) {
      DMD_AT(vectors.right, j, mode) = DMD_AT(eigen.vectors, j, i);
      // The conjugate's row is averaged in: apart, the two rows' rounding errors do not cancel in a forecast.
      DMD_AT(vectors.left, mode, j) = fit->paired[mode]
                                          ? DMD_AT(inverse, i, j) + conj(DMD_AT(inverse, i + 1, j))
                                          : creal(DMD_AT(inverse, i, j));
    }
  }
  vectors.right.columns = vectors.left.rows = fit->count;
  return vectors;
}

// |phi(y) - lambda phi(x)| / |phi(x)| over the pairs.
static double* function_residuals(dmd_scope* scope, const dmd_fit* fit, const dmd_states* states,
                                  dmd_cmatrix values) {
  double* residuals = DMD_NEW(scope, double, fit->count);
  double* norms = DMD_NEW(scope, double, fit->count);
  for (size_t j = 0; j < states->before.count; j++) {
    for (size_t i = 0; i < fit->count; i++) {
      const double complex before = DMD_AT(values, i, states->before.at[j]);
      residuals[i] +=
          dmd_squared_magnitude(DMD_AT(values, i, states->before.at[j] + 1) - fit->eigenvalues[i] * before);
      norms[i] += dmd_squared_magnitude(before);
    }
  }
  for (size_t i = 0; i < fit->count; i++) {
    residuals[i] = norms[i] > 0 ? sqrt(residuals[i] / norms[i]) : 1;
  }
  return residuals;
}

// |Y c - lambda X c| / |X c| in feature space, where c = V w is the combination of X nearest to the mode.
static double* mode_residuals(dmd_scope* scope, const dmd_fit* fit, const dmd_feature_map* map,
                              dmd_matrix rotation, dmd_cmatrix right) {
  const size_t kept = rotation.rows;
  dmd_cmatrix weights = real_times(scope, rotation, right);
  if (map->algorithm == DMD_ALGORITHM_OPTIMAL) {
    weights = real_times(scope, dmd_truncate_map(map, kept).advance, weights);
  }
  const dmd_cmatrix after = real_times(scope, dmd_columns(map->linear.after, 0, kept), weights);
  for (size_t i = 0; i < fit->count; i++) {
    for (size_t j = 0; j < kept; j++) {
      DMD_AT(weights, j, i) *= map->linear.before.values[j];
    }
  }
  const dmd_cmatrix before = real_times(scope, dmd_columns(map->linear.before.u, 0, kept), weights);
  double* residuals = DMD_NEW(scope, double, fit->count);
  for (size_t i = 0; i < fit->count; i++) {
    for (size_t j = 0; j < after.rows; j++) {
      DMD_AT(after, j, i) -= fit->eigenvalues[i] * DMD_AT(before, j, i);
    }
    const double norm = dmd_cnorm(dmd_ccolumns(before, i, 1));
    residuals[i] = norm > 0 ? dmd_cnorm(dmd_ccolumns(after, i, 1)) / norm : 1;
  }
  return residuals;
}

dmd_fit dmd_kernel_spectrum(dmd_scope* scope, const dmd_kernel_problem* problem,
                            const dmd_embedding* embedding, const dmd_feature_map* map, dmd_matrix rotation,
                            bool* loses_snapshots) {
  const dmd_reduced_map reduced = dmd_rotate_map(scope, map, rotation);
  dmd_fit fit = {0};
  const eigenvectors vectors = diagonalize(scope, reduced.advance, &fit);
  fit.columns[1] =
      (dmd_mode_column){"FeatureResidual", mode_residuals(scope, &fit, map, rotation, vectors.right)};

  const dmd_matrix encoded = dmd_product(scope, reduced.encode, 'N', embedding->features.values, 'N');
  fit.columns[0] =
      (dmd_mode_column){"FunctionResidual", function_residuals(scope, &fit, &embedding->states,
                                                               times_real(scope, vectors.left, encoded))};
  const dmd_trace trace = dmd_trace_steps(scope, problem, &embedding->states, reduced, encoded);
  *loses_snapshots = trace.loses_snapshots;
  fit.coefficients = times_real(scope, vectors.left, trace.steps);
  fit.amplitudes = times_real(scope, vectors.left, trace.starts);

  const dmd_cmatrix functions = times_real(scope, vectors.left, reduced.encode);
  for (size_t j = 0; j < functions.columns && map->algorithm == DMD_ALGORITHM_OPTIMAL; j++) {
    for (size_t i = 0; i < fit.count; i++) {
      DMD_AT(functions, i, j) /= fit.eigenvalues[i];
    }
  }
  dmd_refer_to_landmarks(&embedding->features, dmd_interleaved(functions));
  fit.nonlinear.eigenfunctions = functions;

  const dmd_cmatrix outputs = real_times(scope, reduced.readout, vectors.right);
  fit.modes = dmd_czeros(scope, outputs.rows - 1, fit.count);
  double complex* divisors = DMD_NEW(scope, double complex, fit.count);
  for (size_t i = 0; i < fit.count; i++) {
    for (size_t j = 0; j < fit.modes.rows; j++) {
      DMD_AT(fit.modes, j, i) = problem->fluctuation * DMD_AT(outputs, j, i);
    }
    divisors[i] = DMD_AT(outputs, fit.modes.rows, i);
  }
  fit.nonlinear.divisors = dmd_preimage_divides(problem) ? divisors : NULL;
  return fit;
}
