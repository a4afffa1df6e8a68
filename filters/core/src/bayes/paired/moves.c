#include "bayes/paired/moves.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

// Adler's overrelaxation: a draw lands on the far side of its conditional mean. This is exact for a Gaussian,
// and crosses a narrow valley in the square root of the steps that plain draws need.
static const double overrelaxation = -0.9;

static const double complex zero = 0;
static const double complex one = 1;
static const double complex minus_one = -1;

static void set_identity(dmd_cmatrix a) {
  memset(a.data, 0, a.rows * a.columns * sizeof *a.data);
  for (size_t i = 0; i < a.rows; i++) {
    DMD_AT(a, i, i) = 1;
  }
}

dmd_moves dmd_moves_create(dmd_scope* scope, size_t mode_count) {
  const dmd_moves moves = {.mixing = dmd_czeros(scope, mode_count, mode_count),
                           .unmixing = dmd_czeros(scope, mode_count, mode_count)};
  set_identity(moves.mixing);
  return moves;
}

// The density exp(2 Re(step^H slope) - step^H precision step) of a step from the present state.
typedef struct gaussian {
  dmd_cmatrix precision;
  double complex* slope;
  double complex* step;
  // Work space.
  dmd_cmatrix form, half_form;
  double complex* vector;
} gaussian;

// Entry by entry, which cannot fail however ill-conditioned the precision is. The entry `fixed` stays 0.
static void draw_step(dmd_random* random, const gaussian* of, size_t fixed) {
  const size_t k = of->precision.rows;
  dmd_random_normals(random, sqrt((1 - overrelaxation * overrelaxation) / 2), (double*)of->step, 2 * k);
  for (size_t i = 0; i < k; i++) {
    const double variance = i == fixed ? 0 : 1 / creal(DMD_AT(of->precision, i, i));
    of->step[i] = (1 - overrelaxation) * variance * of->slope[i] + sqrt(variance) * of->step[i];
    for (size_t later = i + 1; later < k; later++) {
      of->slope[later] -= DMD_AT(of->precision, later, i) * of->step[i];
    }
  }
}

// y = alpha a x + beta y
static void multiply(const double complex* alpha, dmd_cmatrix a, const double complex* x,
                     const double complex* beta, double complex* y) {
  const int k = (int)a.rows;
  cblas_zgemv(CblasColMajor, CblasNoTrans, k, k, alpha, a.data, k, x, 1, beta, y, 1);
}

static void draw_eigenvalues(dmd_chain* chain, const dmd_moves* moves, const gaussian* work) {
  const size_t k = work->precision.rows;
  const double weight = 1 / chain->noise_variance;
  for (size_t j = 0; j < k; j++) {
    for (size_t i = 0; i < k; i++) {
      DMD_AT(work->precision, i, j) =
          weight * DMD_AT(moves->mode_gram, i, j) * conj(DMD_AT(moves->latent_gram, i, j)) + (i == j);
    }
    work->slope[j] = weight * DMD_AT(moves->projection, j, j);
  }
  multiply(&minus_one, work->precision, chain->eigenvalues, &one, work->slope);
  draw_step(&chain->random, work, k);
  for (size_t i = 0; i < k; i++) {
    chain->eigenvalues[i] += work->step[i];
  }
}

// With E = I + step e_j^T, these four are a E, E^H a, E^-1 a and a E^-H.
static void shear_column(dmd_cmatrix a, size_t j, const gaussian* by) {
  multiply(&one, a, by->step, &zero, by->vector);
  cblas_zaxpy((int)a.rows, &one, by->vector, 1, &DMD_AT(a, 0, j), 1);
}

static void shear_row(dmd_cmatrix a, size_t j, const gaussian* by) {
  const int k = (int)a.rows;
  cblas_zgemv(CblasColMajor, CblasConjTrans, k, k, &one, a.data, k, by->step, 1, &zero, by->vector, 1);
  for (int i = 0; i < k; i++) {
    DMD_AT(a, j, i) += conj(by->vector[i]);
  }
}

static void unshear_rows(dmd_cmatrix a, size_t j, const gaussian* by) {
  const int k = (int)a.rows;
  cblas_zcopy(k, &DMD_AT(a, j, 0), k, by->vector, 1);
  cblas_zgeru(CblasColMajor, k, k, &minus_one, by->step, 1, by->vector, 1, a.data, k);
}

static void unshear_columns(dmd_cmatrix a, size_t j, const gaussian* by) {
  const int k = (int)a.rows;
  cblas_zcopy(k, &DMD_AT(a, 0, j), 1, by->vector, 1);
  cblas_zgerc(CblasColMajor, k, k, &minus_one, by->vector, 1, by->step, 1, a.data, k);
}

// W^H diag(1 / v^2) W for the present W, with the variances of the mode that is sheared in this turn.
static void update_form(const dmd_moves* moves, size_t turn, size_t mode, const gaussian* work) {
  const size_t k = work->form.rows;
  if (moves->variances.forms.data == NULL) {
    for (size_t i = 0; i < k * k; i++) {
      work->form.data[i] = moves->variances.sums[mode] * moves->mode_gram.data[i];
    }
  } else {
    dmd_cgemm(1, dmd_ccolumns(moves->variances.forms, turn * k, k), 'N', moves->mixing, 'N', 0,
              work->half_form);
    dmd_cgemm(1, moves->mixing, 'H', work->half_form, 'N', 0, work->form);
  }
}

// w_j gains W e and Phi loses e phi_j. W Phi stays, and W Lambda Phi gains W (lambda_j - Lambda) e phi_j, so
// the likelihood and both priors are Gaussian in e.
static void draw_shear(const dmd_paired_problem* problem, dmd_chain* chain, dmd_moves* moves, size_t turn,
                       const gaussian* work) {
  const size_t k = problem->mode_count;
  const size_t j = moves->variances.first_sheared + turn;
  const double complex* eigenvalues = chain->eigenvalues;
  const double complex* overlaps = &DMD_AT(moves->latent_gram, 0, j);
  const double size = creal(overlaps[j]);
  const double weight = 1 / chain->noise_variance;
  const double prior_weight = 1 / dmd_prior_unit(problem, chain);
  update_form(moves, turn, j, work);

  for (size_t i = 0; i < k; i++) {
    work->vector[i] = eigenvalues[i] * overlaps[i];
    work->slope[i] = DMD_AT(moves->projection, i, j);
  }
  multiply(&minus_one, moves->mode_gram, work->vector, &one, work->slope);
  for (size_t i = 0; i < k; i++) {
    const double complex gap = eigenvalues[j] - eigenvalues[i];
    const double complex weighted_gap = weight * size * gap;
    work->slope[i] =
        weight * conj(gap) * work->slope[i] + overlaps[i] - prior_weight * DMD_AT(work->form, i, j);
    for (size_t row = i; row < k; row++) {
      DMD_AT(work->precision, row, i) =
          conj(eigenvalues[j] - eigenvalues[row]) * DMD_AT(moves->mode_gram, row, i) * weighted_gap +
          prior_weight * DMD_AT(work->form, row, i);
    }
    DMD_AT(work->precision, i, i) += size;
  }
  draw_step(&chain->random, work, j);

  if (problem->prior == DMD_PRIOR_SPARSE) {
    shear_column(work->form, j, work);
    shear_row(work->form, j, work);
    moves->variances.energies[j] = creal(DMD_AT(work->form, j, j));
  }
  shear_column(moves->mode_gram, j, work);
  shear_row(moves->mode_gram, j, work);
  unshear_rows(moves->latent_gram, j, work);
  unshear_columns(moves->latent_gram, j, work);
  shear_row(moves->projection, j, work);
  unshear_columns(moves->projection, j, work);
  shear_column(moves->mixing, j, work);
  unshear_rows(moves->unmixing, j, work);
}

void dmd_move_eigensystem(dmd_scope* scope, const dmd_paired_problem* problem, dmd_chain* chain,
                          dmd_moves* moves) {
  const size_t k = problem->mode_count;
  const dmd_cmatrix space = dmd_czeros(scope, k, 3 * k + 3);
  const gaussian work = {dmd_ccolumns(space, 3, k),
                         &DMD_AT(space, 0, 0),
                         &DMD_AT(space, 0, 1),
                         dmd_ccolumns(space, 3 + k, k),
                         dmd_ccolumns(space, 3 + 2 * k, k),
                         &DMD_AT(space, 0, 2)};
  set_identity(moves->unmixing);
  for (size_t pass = 0; pass < problem->move_passes; pass++) {
    for (size_t turn = 0; turn < moves->variances.sheared_count && k > 1; turn++) {
      draw_shear(problem, chain, moves, turn, &work);
    }
    draw_eigenvalues(chain, moves, &work);
  }
}

// With u the factor on |w|^2 and v^2, the likelihood and the modes' own prior cancel against the Jacobian.
// What is left is u^-m exp(-|phi|^2 / u) and the variances' prior, over du / u.
void dmd_move_scales(const dmd_paired_problem* problem, dmd_chain* chain, dmd_moves* moves) {
  const int k = (int)problem->mode_count;
  const double n = (double)problem->value_count;
  const double m = (double)problem->pair_count;
  for (int i = 0; i < k; i++) {
    const double size = creal(DMD_AT(moves->latent_gram, i, i));
    const double sum = moves->variances.sums[i];
    double factor = 0;
    if (problem->prior == DMD_PRIOR_SPARSE) {
      factor = dmd_random_gig(&chain->random, problem->sparsities[i] * sum, 2 * size, n - m);
      chain->variance_sums[i] = factor * sum;
    } else {
      const double shape = m + problem->shape * (problem->prior == DMD_PRIOR_PER_POINT ? n : 1);
      factor = (size + problem->rate * sum) / dmd_random_gamma(&chain->random, shape);
    }
    cblas_zdscal(k, sqrt(factor), &DMD_AT(moves->mixing, 0, i), 1);
    cblas_zdscal(k, 1 / sqrt(factor), &DMD_AT(moves->unmixing, i, 0), k);
  }
}
