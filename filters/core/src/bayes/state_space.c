#include "bayes/state_space.h"

#include "bayes/diagnostics.h"
#include "control/control.h"
#include "linear/automatic.h"
#include "support/random.h"
#include "support/sorting.h"
#include "support/triangular.h"

#include <float.h>
#include <math.h>

enum { MOST_RANK = 100, MOST_DELAYS = 256, DEFAULT_DRAWS = 2000 };
enum { PROCESS_VARIANCE, MEASUREMENT_VARIANCE, PROCESS_SHARE, NOISE_COLUMNS };

// The structure is only nearly right, and now and then wrong. So the likelihood counts to this power (Syring
// and Martin 2019), at which 95% ellipses held 95% of the modes on the trial's development seeds.
static const double TRUST = 1 / 1.2;

static const char* const noise_names[NOISE_COLUMNS] = {"ProcessVariance", "MeasurementVariance",
                                                       "ProcessShare"};

// The posterior is Gaussian in the eigenvalues, about the peak of the likelihood and with its curvature.
static void draw_eigenvalues(dmd_scope* scope, const dmd_series* series, const dmd_structure* structure,
                             dmd_random* random, dmd_fit* fit) {
  const dmd_cmatrix draws = fit->posterior.eigenvalues;
  const dmd_matrix covariance = dmd_copy(scope, structure->covariance);
  // Guessed values were counted as data.
  dmd_scale(covariance, 1 / (TRUST * (1 - series->guessed_share)));
  // The mean's eigenvalue is 1 by definition, but its ellipse must have a size.
  for (size_t s = 0; s < covariance.rows; s++) {
    DMD_AT(covariance, s, s) += DBL_EPSILON * DBL_EPSILON;
  }
  const dmd_matrix root = dmd_root(scope, covariance);
  const dmd_matrix normals = dmd_zeros(scope, draws.rows, root.rows);
  // The second half mirrors the first, so that the median is the peak itself.
  const size_t half = draws.rows / 2;
  for (size_t s = 0; s < root.rows; s++) {
    dmd_random_normals(random, 1, &DMD_AT(normals, 0, s), half);
  }
  dmd_add(dmd_rows(normals, half, half), -1, dmd_rows(normals, 0, half));
  const dmd_matrix shifts = dmd_product(scope, normals, 'N', root, 'N');
  for (size_t i = 0; i < fit->count; i++) {
    const size_t state = structure->modes[i].state;
    for (size_t row = 0; row < draws.rows; row++) {
      const double complex shift =
          CMPLX(DMD_AT(shifts, row, state), fit->paired[i] ? DMD_AT(shifts, row, state + 1) : 0);
      // A real eigenvalue may change its sign.
      DMD_AT(draws, row, i) = fit->eigenvalues[i] * (fit->paired[i] ? cexp(shift) : 1 + shift);
    }
    fit->posterior.ess[i] = dmd_diagnose_complex(scope, &DMD_AT(draws, 0, i), half, 1).ess;
  }
}

// A line's coefficient is best known at the middle of its energy, and less so with the time from there.
static void describe_coefficients(const dmd_structure* structure, size_t index, dmd_posterior* posterior) {
  const dmd_clock* clock = &structure->clock;
  const dmd_found_mode* mode = &structure->modes[index];
  double rate_variance = 0;
  for (size_t s = mode->state; s <= mode->state + mode->exponent.paired && mode->is_line; s++) {
    rate_variance += DMD_AT(structure->covariance, s, s);
  }
  double energy = DBL_MIN;
  double moment = 0;
  for (size_t j = 0; j < clock->steps; j++) {
    energy += dmd_squared_magnitude(mode->coefficients[j]);
    moment += dmd_squared_magnitude(mode->coefficients[j]) * clock->times[j];
  }
  for (size_t j = 0; j < clock->steps; j++) {
    const double time = clock->times[j] - moment / energy;
    DMD_AT(posterior->coefficient_variances, index, j) =
        mode->error_variance + rate_variance * time * time * dmd_squared_magnitude(mode->coefficients[j]);
  }
  posterior->process_variances[index] = mode->process_variance;
}

// The shapes are a regression on all the coefficients together. None errs by more than its own size.
static void describe_shapes(dmd_scope* scope, const dmd_structure* structure, const dmd_fit* fit) {
  const dmd_matrix products = dmd_gram(scope, dmd_interleaved(fit->coefficients), 'N');
  for (size_t i = 0; i < fit->count; i++) {
    DMD_AT(products, 2 * i + 1, 2 * i + 1) += fit->paired[i] ? 0 : DMD_AT(products, 2 * i, 2 * i);
  }
  const dmd_matrix inverse = dmd_identity(scope, products.rows);
  dmd_solve_upper(dmd_root(scope, products), 'T', inverse);
  for (size_t i = 0; i < fit->count; i++) {
    fit->posterior.mode_deviations[i] = fmin(dmd_norm(dmd_columns(inverse, 2 * i, 1 + fit->paired[i])),
                                             dmd_cnorm(dmd_ccolumns(fit->modes, i, 1)) / structure->misfit);
  }
}

// A variance that N squares give has the inverse gamma distribution of shape N / 2.
static void draw_noise(dmd_scope* scope, const dmd_series* series, const dmd_structure* structure,
                       dmd_random* random, dmd_fit* fit) {
  const size_t rows = series->coordinates.rows;
  double process = 0;
  double unresolved = 0;
  double driven_states = 0;
  for (size_t i = 0; i < structure->count; i++) {
    const dmd_found_mode* mode = &structure->modes[i];
    const double size =
        pow(dmd_cnorm(dmd_cmatrix_view(mode->shape, rows, 1)), 2) / (1 + mode->exponent.paired);
    process += size * mode->process_variance;
    unresolved += size * mode->error_variance;
    driven_states += (mode->process_variance > 0) * (1 + mode->exponent.paired);
  }
  const double measurement = pow(structure->misfit, 2) + unresolved;
  const double in_span = fmin((double)structure->rank / (double)series->value_count, 1);
  const double steps = (double)structure->clock.steps;
  const double shapes[] = {steps * fmax(driven_states, 1) / 2, steps * (double)series->value_count / 2};
  const dmd_matrix noise = fit->posterior.noise;
  for (size_t row = 0; row < noise.rows; row++) {
    const double own = DMD_AT(noise, row, PROCESS_VARIANCE) =
        process * shapes[0] / dmd_random_gamma(random, shapes[0]);
    const double other = DMD_AT(noise, row, MEASUREMENT_VARIANCE) =
        measurement * shapes[1] / dmd_random_gamma(random, shapes[1]);
    DMD_AT(noise, row, PROCESS_SHARE) = own / (own + fmax(in_span * other, unresolved) + DBL_MIN);
  }
  for (size_t k = 0; k < NOISE_COLUMNS; k++) {
    dmd_fit_add_fact(fit, noise_names[k], dmd_quantile(scope, &DMD_AT(noise, 0, k), noise.rows, 0.5));
  }
}

dmd_fit dmd_state_space_fit(dmd_scope* scope, const dmd_series* series,
                            const dmd_bayesian_settings* settings) {
  const dmd_settings* common = &settings->common;
  DMD_REQUIRE(
      scope, common->rank <= MOST_RANK, DMD_BAD_SETTING,
      "Rank is %d, and Model State Space takes at most %d. Lower it, or set it to 0 for an automatic choice.",
      common->rank, MOST_RANK);
  DMD_REQUIRE(scope, common->delays <= MOST_DELAYS, DMD_BAD_SETTING,
              "Delays is %d, and Model State Space takes at most %d. Lower it, or set it to 0 for an "
              "automatic choice.",
              common->delays, MOST_DELAYS);
  const dmd_structure structure = dmd_identify_forced(scope, series, common);
  dmd_progress(scope, 0.9);
  dmd_warn_if_cut(scope, common, structure.rank, structure.delays);
  dmd_fit fit = dmd_fit_of_structure(scope, series, &structure);
  const size_t draws = settings->draws > 0 ? (size_t)settings->draws : DEFAULT_DRAWS;
  fit.posterior = (dmd_posterior){.chain_count = 1,
                                  .eigenvalues = dmd_czeros(scope, draws, fit.count),
                                  .ess = DMD_NEW(scope, double, fit.count),
                                  .noise = dmd_zeros(scope, draws, NOISE_COLUMNS),
                                  .noise_names = noise_names,
                                  .mode_deviations = DMD_NEW(scope, double, fit.count),
                                  .coefficient_variances = dmd_zeros(scope, fit.count, structure.clock.steps),
                                  .process_variances = DMD_NEW(scope, double, fit.count)};
  dmd_random random = dmd_random_stream(settings->seed, 0, 0);
  draw_eigenvalues(scope, series, &structure, &random, &fit);
  draw_noise(scope, series, &structure, &random, &fit);
  describe_shapes(scope, &structure, &fit);
  for (size_t i = 0; i < fit.count; i++) {
    describe_coefficients(&structure, i, &fit.posterior);
  }
  return fit;
}
