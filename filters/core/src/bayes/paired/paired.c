// Runs the chains of the paired model: burn-in, and then rounds of sweeps until the diagnostics pass.
#include "bayes/paired/paired.h"

#include "bayes/diagnostics.h"
#include "bayes/paired/points.h"
#include "bayes/paired/report.h"
#include "pairs/even_pairs.h"
#include "support/ranks.h"
#include "support/threads.h"

#include <math.h>

enum {
  DEFAULT_CHAINS = 4,
  DEFAULT_BURN_IN = 30,
  FIRST_DRAWS = 800,
  LEAST_BUDGET = 2000,
  LARGEST_BUDGET = 64000
};

// In floating-point operations.
static const double budget_of_work = 2e11;
static const double work_between_reports = 3e7;

// Chains that disagree by this much are still on their way to the posterior.
static const double unsettled_r_hat = 1.1;

typedef struct sampler {
  const dmd_paired_problem* problem;
  size_t chain_count;
  dmd_chain* chains;
  dmd_tally* tallies;
  dmd_chain reference;
  size_t round_length;   // sweeps of each chain
  double work, all_work; // of one sweep, and so far
  bool side_by_side;     // else chain after chain, and the threads and ranks share each sweep
} sampler;

static double sweep_work(const dmd_paired_problem* problem) {
  const double k = (double)problem->mode_count;
  const double rows = (double)dmd_direction_count(problem);
  const double columns = (double)problem->data.columns;
  const double directions = problem->prior == DMD_PRIOR_PER_MODE ? 0 : rows / (double)problem->delays;
  const double at_a_value = directions > 0 ? k * (8 * directions + 60 * k + 1500) : 0;
  return 16 * rows * columns * k + k * (rows + columns + k) * (60 * k + 500) +
         (double)problem->value_count * at_a_value;
}

static double pass_work(const dmd_paired_problem* problem) {
  const double k = (double)problem->mode_count;
  return 2 * k * (200 * k * k + 30000);
}

// More passes help where modes are nearly parallel, and are taken where they add little time. Their number is
// odd, because two overrelaxed draws come back to near where they began.
static size_t move_passes(const dmd_paired_problem* problem) {
  const double affordable = sweep_work(problem) / pass_work(problem) / 8;
  if (affordable >= 5) {
    return 5;
  }
  return affordable >= 3 || problem->mode_count <= 8 ? 3 : 1;
}

// The length of the run is not known, so the share done approaches 1 with the work.
static void report_progress(dmd_scope* scope, const sampler* self, size_t chain, size_t sweep) {
  if (sweep % (size_t)ceil(work_between_reports / self->work) == 0) {
    const double done = self->all_work / self->work + (double)(chain * self->round_length + sweep);
    dmd_progress(scope, done / (done + FIRST_DRAWS));
  }
}

static void run_chain(dmd_scope* scope, size_t index, void* arguments) {
  const sampler* self = arguments;
  // Copies, because the chains' records share cache lines.
  dmd_chain chain = self->chains[index];
  dmd_tally tally = self->tallies[index];
  for (size_t sweep = 0; sweep < self->round_length; sweep++) {
    report_progress(scope, self, index, sweep);
    dmd_chain_sweep(scope, self->problem, &chain);
    if (self->reference.modes.data != NULL) {
      dmd_tally_add(scope, self->problem, &self->reference, &chain, &tally);
    }
  }
  self->chains[index] = chain;
  self->tallies[index] = tally;
}

static void run_round(dmd_scope* scope, sampler* self, size_t length) {
  self->round_length = length;
  if (self->side_by_side) {
    dmd_parallel_for(scope, self->chain_count, run_chain, self);
  }
  for (size_t index = 0; index < self->chain_count && !self->side_by_side; index++) {
    run_chain(scope, index, self);
  }
  self->all_work += self->work * (double)(length * self->chain_count);
}

// The mean of the draws so far becomes the reference for the next.
static void discard_draws(dmd_scope* scope, sampler* self) {
  const dmd_mark mark = dmd_scratch_mark(scope);
  const dmd_chain mean =
      dmd_tally_summarise(scope, self->problem, &self->reference, self->tallies, self->chain_count).mean;
  dmd_chain_assign(&self->reference, &mean);
  dmd_scratch_rewind(scope, mark);
  for (size_t index = 0; index < self->chain_count; index++) {
    dmd_tally_clear(&self->tallies[index]);
  }
}

// Monte Carlo EM for the Sparse prior's gamma, with many rough steps and then a few precise ones.
static void fit_sparsities(dmd_scope* scope, const dmd_paired_problem* problem, dmd_chain* chain) {
  enum { ROUGH_STEPS = 60, ROUGH_SWEEPS = 4, PRECISE_STEPS = 3, PRECISE_SWEEPS = 30 };
  double* sums = DMD_NEW(scope, double, problem->mode_count);
  for (size_t step = 0; step < ROUGH_STEPS + PRECISE_STEPS; step++) {
    const size_t sweeps = step < ROUGH_STEPS ? ROUGH_SWEEPS : PRECISE_SWEEPS;
    for (size_t sweep = 0; sweep < sweeps; sweep++) {
      dmd_progress(scope, 0);
      dmd_chain_sweep(scope, problem, chain);
      for (size_t i = 0; i < problem->mode_count; i++) {
        sums[i] = (sweep > 0 ? sums[i] : 0) + chain->variance_sums[i];
      }
    }
    for (size_t i = 0; i < problem->mode_count; i++) {
      problem->sparsities[i] = 2 * (double)problem->value_count * (double)sweeps / sums[i];
    }
  }
}

static dmd_diagnosis worst_of(const dmd_listing* listing) {
  dmd_diagnosis worst = {1, INFINITY};
  for (size_t i = 0; i < listing->count; i++) {
    worst = (dmd_diagnosis){fmax(worst.r_hat, listing->posterior.r_hat[i]),
                            fmin(worst.ess, listing->posterior.ess[i])};
  }
  return worst;
}

static bool passes(dmd_diagnosis diagnosis) {
  return diagnosis.ess >= DMD_TARGET_ESS && diagnosis.r_hat < DMD_TARGET_R_HAT;
}

// Each chain sweeps at least `first` times and at most `budget`.
static dmd_listing sample(dmd_scope* scope, sampler* self, size_t first, size_t budget, bool may_discard) {
  const dmd_mark mark = dmd_scratch_mark(scope);
  for (size_t length = first;;) {
    run_round(scope, self, length);
    budget -= length;
    const size_t held = self->tallies[0].count;
    const dmd_listing listing =
        dmd_list_modes(scope, self->problem, &self->reference, self->tallies, self->chain_count);
    dmd_diagnosis worst = worst_of(&listing);
    if (self->problem->prior != DMD_PRIOR_PER_MODE) {
      // Ranks that rounded differently must still take the same number of sweeps.
      dmd_ranks_broadcast(scope, &worst, sizeof worst);
    }
    if (passes(worst) || budget == 0) {
      return listing;
    }
    dmd_scratch_rewind(scope, mark);
    const double shortfall = fmax(DMD_TARGET_ESS / worst.ess, (worst.r_hat - 1) / (DMD_TARGET_R_HAT - 1));
    length = dmd_min(budget, (size_t)ceil((double)held * fmin(1.2 * shortfall - 1, 1)));
    if (may_discard && worst.r_hat > unsettled_r_hat && budget >= 4 * held) {
      discard_draws(scope, self);
      length = 2 * held;
    }
  }
}

static void check_limits(dmd_scope* scope, const dmd_series* series, const dmd_bayesian_settings* settings,
                         dmd_order order, size_t chain_count) {
  DMD_REQUIRE(scope, order.rank <= DMD_MAX_PAIRED_RANK, DMD_BAD_SETTING,
              "The rank is %zu, and Model Paired takes at most %d. Set a lower Rank.", order.rank,
              DMD_MAX_PAIRED_RANK);
  const double entries = (double)series->value_count * (double)(order.delays * order.rank * chain_count) /
                         fmax(scope->context->ranks.size, 1);
  DMD_REQUIRE(scope, settings->prior == DMD_PRIOR_PER_MODE || entries <= DMD_MAX_POINT_ENTRIES,
              DMD_BAD_SETTING,
              "This ModePrior keeps %.3g entries in each process (values times Delays, Rank and Chains), and "
              "the limit is %.3g. Use Per Mode, lower Rank or Chains, or use more processes.",
              entries, (double)DMD_MAX_POINT_ENTRIES);
}

static size_t share_of(size_t draws, size_t chain_count) {
  return dmd_max((draws + chain_count - 1) / chain_count, 4);
}

dmd_fit dmd_paired_fit(dmd_scope* scope, dmd_basis* basis, const dmd_series* series,
                       const dmd_bayesian_settings* settings) {
  const bool per_point = settings->prior != DMD_PRIOR_PER_MODE;
  const size_t chain_count = settings->chains > 0 ? (size_t)settings->chains : DEFAULT_CHAINS;
  series = dmd_with_even_pairs(scope, series);
  dmd_order order = dmd_choose_pair_order(scope, series, &settings->common);
  if (per_point) {
    dmd_ranks_broadcast(scope, &order, sizeof order);
  }
  if (order.rank == 0) {
    return (dmd_fit){.delays = order.delays};
  }
  check_limits(scope, series, settings, order, chain_count);
  dmd_paired_setup setup = dmd_paired_set_up(scope, basis, series, settings, order);
  dmd_paired_problem* problem = &setup.problem;
  problem->move_passes = move_passes(problem);
  dmd_chain start = dmd_paired_start(scope, series, order, problem, dmd_random_stream(settings->seed, 0, 0));
  if (settings->prior == DMD_PRIOR_SPARSE) {
    fit_sparsities(scope, problem, &start);
  }

  const bool mesh_is_shared =
      scope->context->ranks.size > 1 ||
      dmd_min((size_t)scope->threads, dmd_slice_count(setup.mesh.count)) > chain_count;
  sampler self = {.problem = problem,
                  .chain_count = chain_count,
                  .chains = DMD_NEW(scope, dmd_chain, chain_count),
                  .tallies = DMD_NEW(scope, dmd_tally, chain_count),
                  .work = sweep_work(problem) + (double)problem->move_passes * pass_work(problem),
                  .side_by_side = !(per_point && mesh_is_shared)};
  const bool automatic = settings->draws == 0;
  const size_t first = share_of(automatic ? FIRST_DRAWS : (size_t)settings->draws, chain_count);
  const size_t affordable = (size_t)fmin(fmax(budget_of_work / self.work, LEAST_BUDGET), LARGEST_BUDGET);
  const size_t budget = automatic ? share_of(affordable, chain_count) : first;
  const size_t burn_in = settings->burn_in > 0 ? (size_t)settings->burn_in : DEFAULT_BURN_IN;
  // The last sweeps of the burn-in are averaged into the reference for the labels.
  const size_t averaged = dmd_min((burn_in + 1) / 2, DEFAULT_BURN_IN);
  for (size_t index = 0; index < chain_count; index++) {
    self.chains[index] = dmd_chain_create(scope, problem, dmd_random_stream(settings->seed, 1, index));
    dmd_chain_assign(&self.chains[index], &start);
    self.tallies[index] = dmd_tally_create(scope, problem, &start, dmd_max(budget, averaged));
  }
  run_round(scope, &self, burn_in - averaged);
  self.reference = start;
  dmd_chain_assign(&self.reference, &self.chains[0]);
  run_round(scope, &self, averaged);
  discard_draws(scope, &self);

  const dmd_listing listing = sample(scope, &self, first, budget, settings->burn_in == 0);
  const dmd_diagnosis worst = worst_of(&listing);
  const size_t draws = listing.posterior.eigenvalues.rows;
  if (!passes(worst)) {
    dmd_warn(
        scope,
        "After %zu draws%s the worst mode has ESS %.0f and R-hat %.3f, short of the aim of at least %g and "
        "below %g. The columns ESS and RHat tell which ellipses to trust. Raise Draws, or lower Rank if "
        "some modes fit only noise.",
        draws, automatic ? ", when the budget was spent," : "", worst.ess, worst.r_hat, DMD_TARGET_ESS,
        DMD_TARGET_R_HAT);
  }
  dmd_fit fit = dmd_paired_report(scope, dmd_basis_layout(basis), series, &setup, &listing);
  fit.directions_used = order.directions;
  fit.time_step = series->timeline.time_step;
  return fit;
}
