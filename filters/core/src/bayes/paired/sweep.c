#include "bayes/paired/moves.h"
#include "bayes/paired/points.h"
#include "support/decompose.h"

#include <cblas.h>
#include <float.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

double dmd_row_energy(dmd_cmatrix factor, size_t mode) {
  double energy = 0;
  for (size_t j = 0; j < factor.columns; j++) {
    energy += dmd_squared_magnitude(DMD_AT(factor, mode, j));
  }
  return energy;
}

static dmd_cmatrix padded_factor(dmd_scope* scope, size_t k, size_t inside, size_t all) {
  return dmd_czeros(scope, k, inside + dmd_min(k, all - inside));
}

dmd_chain dmd_chain_create(dmd_scope* scope, const dmd_paired_problem* problem, dmd_random random) {
  const size_t k = problem->mode_count;
  return (dmd_chain){.random = random,
                     .modes = padded_factor(scope, k, dmd_direction_count(problem), problem->value_count),
                     .latents = padded_factor(scope, k, problem->data.columns, problem->pair_count),
                     .eigenvalues = DMD_NEW(scope, double complex, k),
                     .points = dmd_czeros(scope, k, problem->directions.columns * problem->delays),
                     .variance_sums = DMD_NEW(scope, double, k)};
}

void dmd_chain_assign(dmd_chain* to, const dmd_chain* from) {
  dmd_cassign(to->modes, from->modes);
  dmd_cassign(to->latents, from->latents);
  dmd_cassign(to->points, from->points);
  memcpy(to->eigenvalues, from->eigenvalues, from->modes.rows * sizeof(double complex));
  to->noise_variance = from->noise_variance;
}

// factor Y for 'N' and factor Y^H for 'T', where Y is Y0 or Y1.
static dmd_cmatrix times_data(dmd_scope* scope, const dmd_paired_problem* problem, dmd_cmatrix factor,
                              size_t half, dmd_form form) {
  const size_t rows = dmd_direction_count(problem);
  const size_t columns = problem->data.columns;
  const dmd_matrix inside = dmd_interleaved(dmd_ccolumns(factor, 0, form == 'N' ? rows : columns));
  const dmd_cmatrix product = dmd_czeros(scope, factor.rows, form == 'N' ? columns : rows);
  if (problem->imaginary.data != NULL) {
    dmd_gemm(form == 'N' ? 1 : -1, inside, 'N', dmd_rows(problem->imaginary, half * rows, rows), form, 1,
             dmd_interleaved(product));
    cblas_zscal((int)(product.rows * product.columns), &(double complex){I}, product.data, 1);
  }
  dmd_gemm(1, inside, 'N', dmd_rows(problem->data, half * rows, rows), form, 1, dmd_interleaved(product));
  return product;
}

// Both factors have the likelihood exp((2 Re tr(x^H side) - tr(x^H precision x)) / sigma^2).
typedef struct conditional {
  dmd_cmatrix precision, side;
  dmd_cmatrix later; // the part of `side` that comes from Y1, before the eigenvalues scale it
} conditional;

// The conditional of W^H given Phi for the form 'T', and of Phi given W^H for 'N'.
static conditional conditional_on(dmd_scope* scope, const dmd_paired_problem* problem, const dmd_chain* chain,
                                  dmd_cmatrix gram, dmd_form form) {
  const size_t k = problem->mode_count;
  const dmd_cmatrix other = form == 'T' ? chain->latents : chain->modes;
  const conditional result = {dmd_ccopy(scope, gram), times_data(scope, problem, other, 0, form),
                              times_data(scope, problem, other, 1, form)};
  double complex* scales = DMD_NEW(scope, double complex, k);
  for (size_t i = 0; i < k; i++) {
    scales[i] = form == 'T' ? chain->eigenvalues[i] : conj(chain->eigenvalues[i]);
  }
  for (size_t j = 0; j < k; j++) {
    for (size_t i = 0; i < k; i++) {
      DMD_AT(result.precision, i, j) *= 1 + scales[i] * conj(scales[j]);
    }
  }
  for (size_t j = 0; j < result.side.columns; j++) {
    for (size_t i = 0; i < k; i++) {
      DMD_AT(result.side, i, j) += scales[i] * DMD_AT(result.later, i, j);
    }
  }
  return result;
}

// Standard normals in the first `inside` columns. The rest is Bartlett's triangle, which has the inner
// products of `outside` such columns.
static void fill_with_noise(dmd_random* random, dmd_cmatrix noise, size_t inside, size_t outside) {
  dmd_random_normals(random, M_SQRT1_2, (double*)noise.data, 2 * noise.rows * inside);
  for (size_t j = 0; inside + j < noise.columns; j++) {
    double complex* column = &DMD_AT(noise, 0, inside + j);
    memset(column, 0, j * sizeof *column);
    column[j] = sqrt(dmd_random_gamma(random, (double)(outside - j)));
    dmd_random_normals(random, M_SQRT1_2, (double*)(column + j + 1), 2 * (noise.rows - j - 1));
  }
}

static void multiply_lower(dmd_cmatrix lower, enum CBLAS_TRANSPOSE form, dmd_cmatrix x) {
  cblas_ztrmm(CblasColMajor, CblasLeft, CblasLower, form, CblasNonUnit, (int)x.rows, (int)x.columns,
              &(double complex){1}, lower.data, (int)lower.stride, x.data, (int)x.stride);
}

// x = L^-H (L^-1 side + deviation x), with L L^H = precision + diag(ridges).
static void solve_with_noise(dmd_scope* scope, conditional of, const double* ridges, double deviation,
                             dmd_cmatrix x) {
  const int k = (int)x.rows;
  const dmd_cmatrix inverse = dmd_ccopy(scope, of.precision);
  for (int i = 0; i < k; i++) {
    // Rounding must not make the matrix indefinite when modes are nearly dependent.
    DMD_AT(inverse, i, i) = creal(DMD_AT(inverse, i, i)) * (1 + (k > 1 ? k : 0) * DBL_EPSILON) + ridges[i];
  }
  dmd_lapack_check(scope, LAPACKE_zpotrf_work(LAPACK_COL_MAJOR, 'L', k, inverse.data, k), "zpotrf");
  dmd_lapack_check(scope, LAPACKE_ztrtri_work(LAPACK_COL_MAJOR, 'L', 'N', k, inverse.data, k), "ztrtri");
  const dmd_cmatrix whitened = dmd_ccopy(scope, of.side);
  multiply_lower(inverse, CblasNoTrans, whitened);
  dmd_scale(dmd_interleaved(x), deviation);
  dmd_add(dmd_interleaved(x), 1, dmd_interleaved(whitened));
  multiply_lower(inverse, CblasConjTrans, x);
}

// Shearing a mode costs about k^2 operations under Per Mode, and k^3 under the per-point priors.
static dmd_mode_variances empty_variances(dmd_scope* scope, const dmd_paired_problem* problem,
                                          const dmd_chain* chain) {
  const size_t k = problem->mode_count;
  const size_t affordable = problem->prior == DMD_PRIOR_PER_MODE ? 32768 / (k * k) : 65536 / (k * k * k);
  const size_t count = dmd_min(k, dmd_max(affordable, 2));
  const size_t turn = chain->sweep_count % (size_t)ceil((double)k / (double)count);
  return (dmd_mode_variances){.sums = DMD_NEW(scope, double, k),
                              .energies = DMD_NEW(scope, double, k),
                              .first_sheared = dmd_min(turn * count, k - count),
                              .sheared_count = count};
}

static dmd_mode_variances draw_modes(dmd_scope* scope, const dmd_paired_problem* problem, dmd_chain* chain,
                                     conditional of) {
  const size_t k = problem->mode_count;
  const double n = (double)problem->value_count;
  const bool per_mode = problem->prior == DMD_PRIOR_PER_MODE;
  dmd_mode_variances variances = empty_variances(scope, problem, chain);
  double* ridges = DMD_NEW(scope, double, k);
  for (size_t i = 0; i < k; i++) {
    // Under a per-point prior this only places the reference that the points are measured from.
    const double gamma = per_mode ? dmd_random_gamma(&chain->random, problem->shape + n) : n;
    const double precision = gamma / (problem->rate + dmd_row_energy(chain->modes, i));
    variances.sums[i] = precision;
    ridges[i] = chain->noise_variance * precision;
  }
  if (per_mode) {
    fill_with_noise(&chain->random, chain->modes, of.side.columns, problem->value_count - of.side.columns);
    solve_with_noise(scope, of, ridges, sqrt(chain->noise_variance), chain->modes);
  } else {
    solve_with_noise(scope, of, ridges, 0, chain->modes);
    dmd_draw_points(scope, problem, chain, of.precision, ridges, &variances);
  }
  return variances;
}

// The first k columns of the residual are formed, because expanding their square would cancel away the noise
// of clean data. The others are no larger than the noise.
static double residual_energy(dmd_scope* scope, const dmd_paired_problem* problem, const dmd_chain* chain,
                              conditional of, dmd_cmatrix trailing_gram, size_t leading) {
  const size_t k = problem->mode_count;
  const size_t rows = dmd_direction_count(problem);
  const size_t trailing = problem->data.columns - leading;
  const bool is_complex = problem->imaginary.data != NULL;
  double energy = problem->dropped_energy;
  const dmd_cmatrix latents = dmd_ccopy(scope, dmd_ccolumns(chain->latents, 0, leading));
  for (size_t half = 0; half < 2; half++) {
    const dmd_cmatrix fitted = dmd_cproduct(scope, chain->modes, 'H', latents, 'N');
    for (size_t j = 0; j < leading; j++) {
      for (size_t i = 0; i < rows; i++) {
        DMD_AT(fitted, i, j) -= DMD_AT(problem->data, half * rows + i, j) +
                                I * (is_complex ? DMD_AT(problem->imaginary, half * rows + i, j) : 0);
      }
      for (size_t i = 0; i < k; i++) {
        DMD_AT(latents, i, j) *= chain->eigenvalues[i];
      }
    }
    energy += dmd_cinner(fitted, fitted);
  }
  return energy + problem->trailing_energy + dmd_cinner(of.precision, trailing_gram) -
         2 * dmd_cinner(dmd_ccolumns(of.side, leading, trailing),
                        dmd_ccolumns(chain->latents, leading, trailing));
}

static const double* latent_ridges(dmd_scope* scope, const dmd_chain* chain) {
  double* ridges = DMD_NEW(scope, double, chain->latents.rows);
  for (size_t i = 0; i < chain->latents.rows; i++) {
    ridges[i] = chain->noise_variance;
  }
  return ridges;
}

dmd_cmatrix dmd_expected_latents(dmd_scope* scope, const dmd_paired_problem* problem,
                                 const dmd_chain* chain) {
  const dmd_cmatrix latents = dmd_czeros(scope, problem->mode_count, problem->data.columns);
  solve_with_noise(scope, conditional_on(scope, problem, chain, dmd_cgram(scope, chain->modes), 'N'),
                   latent_ridges(scope, chain), 0, latents);
  return latents;
}

// Draws Phi and then sigma^2. Returns Phi Phi^H.
static dmd_cmatrix draw_latents_and_noise(dmd_scope* scope, const dmd_paired_problem* problem,
                                          dmd_chain* chain, conditional of,
                                          const dmd_mode_variances* variances) {
  const size_t k = problem->mode_count;
  const size_t q = problem->data.columns;
  fill_with_noise(&chain->random, chain->latents, q, problem->pair_count - q);
  solve_with_noise(scope, of, latent_ridges(scope, chain), sqrt(chain->noise_variance), chain->latents);

  const size_t leading = dmd_min(k, q);
  const dmd_cmatrix gram =
      dmd_cgram(scope, dmd_ccolumns(chain->latents, leading, chain->latents.columns - leading));
  double shape = problem->shape + 2 * (double)problem->value_count * (double)problem->pair_count;
  double rate = problem->noise_rate + residual_energy(scope, problem, chain, of, gram, leading);
  for (size_t i = 0; i < k && problem->prior == DMD_PRIOR_SPARSE; i++) {
    shape += (double)problem->value_count;
    rate += variances->energies[i];
  }
  chain->noise_variance = rate / dmd_random_gamma(&chain->random, shape);
  const dmd_cmatrix first = dmd_ccolumns(chain->latents, 0, leading);
  dmd_cgemm(1, first, 'N', first, 'H', 1, gram);
  return gram;
}

void dmd_chain_sweep(dmd_scope* scope, const dmd_paired_problem* problem, dmd_chain* chain) {
  const dmd_mark mark = dmd_scratch_mark(scope);
  dmd_moves moves = dmd_moves_create(scope, problem->mode_count);

  moves.latent_gram = dmd_cgram(scope, chain->latents);
  const conditional of_modes = conditional_on(scope, problem, chain, moves.latent_gram, 'T');
  moves.variances = draw_modes(scope, problem, chain, of_modes);
  const dmd_cmatrix drawn = dmd_ccopy(scope, chain->modes);
  moves.mode_gram = dmd_cgram(scope, drawn);
  moves.projection =
      dmd_cproduct(scope, dmd_ccolumns(drawn, 0, dmd_direction_count(problem)), 'N', of_modes.later, 'H');
  dmd_move_eigensystem(scope, problem, chain, &moves);
  // Phi is drawn next, so the moves need not be applied to it.
  dmd_cgemm(1, moves.mixing, 'H', drawn, 'N', 0, chain->modes);

  const conditional of_latents = conditional_on(scope, problem, chain, moves.mode_gram, 'N');
  moves.latent_gram = draw_latents_and_noise(scope, problem, chain, of_latents, &moves.variances);
  moves.projection =
      dmd_cproduct(scope, of_latents.later, 'N', dmd_ccolumns(chain->latents, 0, problem->data.columns), 'H');
  dmd_move_eigensystem(scope, problem, chain, &moves);
  dmd_move_scales(problem, chain, &moves);
  dmd_cgemm(1, moves.mixing, 'H', drawn, 'N', 0, chain->modes);
  dmd_cgemm(1, moves.unmixing, 'N', dmd_ccopy(scope, chain->latents), 'N', 0, chain->latents);
  dmd_mix_points(scope, moves.mixing, chain->points);

  chain->sweep_count++;
  dmd_scratch_rewind(scope, mark);
}
