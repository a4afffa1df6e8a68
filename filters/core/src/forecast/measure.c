#include "forecast/measure.h"

#include "forecast/cycle.h"
#include "forecast/doubt.h"
#include "forecast/late.h"
#include "model/build.h"
#include "model/expansion.h"

#include <math.h>

// HeldOutError is over the leads up to 1, 3, 7, ... 63 steps.
enum { JUDGED_LEADS = 6 };

// A fed-back step with less than this share of the variance as its error has found the system's own law.
static const double EXACT_STEP = 1e-6;

// The modes' mean square error on the held-out steps, over that on the fitted ones.
static const double FAILURE = 100;

// Of the fit itself, at a sample of the steps.
static dmd_matrix fitted_errors(dmd_scope* scope, const dmd_backtest* test) {
  const dmd_model* model = test->model;
  const size_t count = dmd_min(model->step_count, 2048);
  const dmd_matrix errors = dmd_zeros(scope, test->snapshots.rows, count);
  const dmd_cmatrix coefficients = dmd_czeros(scope, model->expansion.count, count);
  for (size_t k = 0; k < count; k++) {
    const size_t step = k * model->step_count / count;
    dmd_assign(dmd_columns(errors, k, 1), dmd_columns(test->snapshots, step, 1));
    dmd_add(dmd_columns(errors, k, 1), -1, test->center);
    dmd_cassign(dmd_ccolumns(coefficients, k, 1), dmd_ccolumns(model->expansion.coefficients, step, 1));
  }
  dmd_add(errors, -1, dmd_sum_modes(scope, model, test->modes, coefficients));
  dmd_scale(errors, 1 / model->singular_values[0]);
  return errors;
}

static void keep_snapshots(dmd_scope* scope, dmd_model* model, const dmd_backtest* test) {
  dmd_forecast_part* part = &model->forecast;
  const double unit = model->singular_values[0];
  part->variance = pow(dmd_fluctuation(test->snapshots) / unit, 2) / (double)model->step_count;
  if (dmd_can_blend(model)) {
    part->last = dmd_keep(scope, &model->arena, dmd_columns(test->snapshots, model->step_count - 1, 1));
    dmd_add(part->last, -1, test->center);
  }
}

// The tests start from a filter's states, so the forecasts must too.
static void keep_states(dmd_scope* scope, dmd_model* model) {
  const size_t runs = dmd_has_filter(model) ? model->run_count : 0;
  model->forecast.passed_on = dmd_model_ckeep(scope, model, (dmd_cmatrix){0}, model->expansion.count, runs);
  for (size_t run = 0; run < runs; run++) {
    const size_t last = model->run_starts[run + 1] - 1;
    for (size_t i = 0; i < model->expansion.count; i++) {
      DMD_AT(model->forecast.passed_on, i, run) =
          DMD_AT(model->filtered, i, last) - DMD_AT(model->expansion.coefficients, i, last);
    }
  }
}

// The two tests, and what they have shown at the leads so far.
typedef struct hearing {
  dmd_model* model;
  dmd_backtest fitted, held_out;
  size_t held_out_steps; // 0 = there is no such test
  double floor, misfit_level;
  double lacking_noise;   // the mean square that a fill along time hides
  double cycle_frequency; // 0 = no cycle
  double mean_optimism, cycle_optimism;
  dmd_evidence unseen;               // at the last lead that the held-out steps reach
  double lasting;                    // there, the share of the modes' misses that lasts
  double optimism;                   // there, their mean square over that of the fitted steps
  double missed, missed_by_the_mean; // sums over the leads of HeldOutError
  size_t judged_leads;
  bool changes; // the dynamics do, by their drift or by how the modes fail on new steps
  bool blends;
} hearing;

// The steps that a test's model could have seen, less their mean, along some axes.
static dmd_matrix known_steps(dmd_scope* scope, const dmd_backtest* test, dmd_matrix axes) {
  const dmd_matrix known = dmd_columns(test->snapshots, 0, test->first_step + test->model->step_count);
  return dmd_less_mean(scope, dmd_product(scope, axes, 'T', known, 'N'),
                       dmd_product(scope, axes, 'T', test->mean, 'N'));
}

// A cycle lies in the span of the modes, so it needs no fields of its own. Returns its weights on the axes.
static dmd_matrix add_cycle(dmd_scope* scope, dmd_backtest* test, dmd_matrix axes, double frequency) {
  const dmd_cycle cycle = dmd_fit_cycle(scope, test->whole, known_steps(scope, test, axes), frequency);
  test->cycle = (dmd_cycle){cycle.frequency, dmd_product(scope, axes, 'N', cycle.weights, 'N')};
  return cycle.weights;
}

// The fitted steps lie nearer to their own mean than new ones will, by twice that mean's variance (Akaike's
// final prediction error). Anomalies that last make it large. It shows in how the means of the record's
// quarters differ.
static double optimism_of_mean(dmd_scope* scope, const dmd_backtest* test) {
  const size_t steps = test->whole->step_count;
  const size_t parts = dmd_min(DMD_HELD_OUT_SHARE, steps);
  double sum = 0;
  for (size_t part = 0; part < parts; part++) {
    const size_t first = part * steps / parts;
    const size_t count = (part + 1) * steps / parts - first;
    const dmd_matrix offset = dmd_time_mean(scope, dmd_columns(test->snapshots, first, count));
    dmd_add(offset, -1, test->mean);
    dmd_add(offset, -1, dmd_cycle_mean(scope, &test->cycle, test->whole, first, count));
    sum += pow(dmd_norm(offset) / test->whole->singular_values[0], 2);
  }
  return 2 * sum / (double)(parts * (parts - 1));
}

// Each phase of a cycle is a mean too, of one value a round. So n rounds flatter it by (n + 1) / (n - 1).
static double optimism_of_cycle(const dmd_model* model) {
  const double span = dmd_model_steps_between(model, 0, model->step_count - 1) + 1;
  return 2 / fmax(model->forecast.cycle.frequency * span - 1, 1);
}

static void choose_shares(dmd_scope* scope, const hearing* self, const dmd_evidence* seen, bool tested,
                          dmd_lead* lead) {
  double baseline[DMD_WAY_COUNT];
  dmd_choose_baseline(seen, tested ? &self->unseen : seen, baseline);
  dmd_evidence unseen = self->unseen;
  if (unseen.has[DMD_WAY_MODES] && !dmd_is_fed_back(self->model)) {
    const dmd_misses whole = dmd_backtest_outlook(scope, &self->fitted, lead->steps);
    const dmd_misses earlier = dmd_backtest_outlook(scope, &self->held_out, lead->steps);
    dmd_add_disagreement(scope, &whole, &earlier, baseline, &unseen);
  }
  // Only errors that last are open to luck: the others average out.
  dmd_add_standard_error(&unseen,
                         self->lasting * sqrt(2 / fmax((double)self->held_out_steps / lead->steps, 1)));
  dmd_choose_shares(seen, &unseen, baseline, lead->shares);
}

// A variance from few independent errors is itself unsure. The 95% interval of Student's t allows for that.
static double student_factor(double freedom) {
  const double few = 1 / fmax(freedom, 3);
  return pow(1 + 1.21 * few + 1.44 * few * few, 2);
}

// A fit's errors on new steps exceed those on its own by what it has learnt of the noise, which falls as one
// over its steps. The second fit of a long record skips the first steps, and so overstates that excess.
static double optimism_of_whole(const hearing* self, double measured) {
  const double all = (double)self->model->step_count;
  const double seen = (double)self->held_out.model->step_count;
  const double before = seen + (double)self->held_out.first_step;
  return 1 + fmax(measured - 1, 0) * (1 + all / before) / (1 + all / seen);
}

// Returns false if no forecast reaches so far.
static bool add_lead(dmd_scope* scope, hearing* self, size_t steps) {
  dmd_forecast_part* part = &self->model->forecast;
  const dmd_misses seen_misses = dmd_backtest_misses(scope, &self->fitted, steps);
  if (!(seen_misses.lead > part->leads[part->lead_count - 1].steps)) {
    return false;
  }
  const bool reaches = self->held_out.model != NULL && 3 * steps <= 2 * self->held_out_steps;
  const dmd_misses unseen_misses =
      reaches ? dmd_backtest_misses(scope, &self->held_out, steps) : (dmd_misses){0};
  const bool tested = reaches && unseen_misses.lead > 0;
  dmd_evidence seen = dmd_weigh_misses(&seen_misses, self->floor);
  dmd_add_optimism(&seen, self->mean_optimism, self->cycle_optimism);
  if (tested) {
    self->unseen = dmd_weigh_misses(&unseen_misses, self->floor);
    self->changes = self->changes || self->unseen.products[DMD_WAY_MODES][DMD_WAY_MODES] >
                                         fmax(FAILURE * seen.products[DMD_WAY_MODES][DMD_WAY_MODES],
                                              EXACT_STEP * part->variance);
    self->lasting = dmd_lasting_share(scope, unseen_misses.of[DMD_WAY_MODES]);
  }

  const dmd_evidence* stricter = self->unseen.has[DMD_WAY_MODES] ? &self->unseen : &seen;
  // In chaos the mean would win at last, but it is no state of the system.
  if (steps == 1 && dmd_is_fed_back(self->model) &&
      stricter->products[DMD_WAY_MODES][DMD_WAY_MODES] < EXACT_STEP * part->variance) {
    self->blends = false;
  }
  dmd_lead* lead = &part->leads[part->lead_count++];
  *lead = (dmd_lead){.steps = seen_misses.lead, .shares[DMD_WAY_MODES] = 1};
  if (self->blends) {
    choose_shares(scope, self, &seen, tested, lead);
  }
  lead->unblended =
      fmax(stricter->products[DMD_WAY_MODES][DMD_WAY_MODES] / dmd_mean_square(stricter, lead->shares), 1);

  const dmd_errors inner = dmd_split_errors(scope, &self->fitted.frame,
                                            dmd_blend_misses(scope, &seen_misses, lead->shares), self->floor);
  const dmd_errors outer = dmd_split_errors(
      scope, &self->held_out.frame, dmd_blend_misses(scope, &unseen_misses, lead->shares), self->floor);
  const double inner_square = dmd_mean_square(&seen, lead->shares);
  const double outer_square = outer.inside + outer.outside;
  self->optimism = tested ? optimism_of_whole(self, outer_square / inner_square) : self->optimism;
  // The fitted steps count as far as they were right, and not for the modes, which may know them by heart.
  const double trust = (1 - dmd_share_of_modes(lead)) / pow(self->optimism, 2);
  const double held_out = (double)self->held_out_steps / (double)self->model->step_count;
  const double independent =
      dmd_independent_squares(scope, inner.values) * (held_out + (1 - held_out) * trust);
  // Few forecasts reach the longest leads, and they can be lucky.
  const double mean_square =
      fmax(lead[-1].mean_square * (steps > 1),
           self->optimism * inner_square * student_factor(independent - 1) + self->lacking_noise);
  const dmd_errors* split = tested ? &outer : &inner;
  const double scale = mean_square / (split->inside + split->outside);
  dmd_describe_spread(scope, self->model, &self->fitted.frame, self->misfit_level,
                      (dmd_matrix[]){inner.values, outer.values}, scale * split->inside,
                      scale * split->outside, lead);
  if (tested && part->lead_count <= 1 + JUDGED_LEADS) {
    self->judged_leads++;
    self->missed += outer_square;
    self->missed_by_the_mean += self->unseen.products[DMD_WAY_MEAN][DMD_WAY_MEAN];
  }
  return true;
}

static void add_baselines(dmd_scope* scope, hearing* self) {
  dmd_model* model = self->model;
  const dmd_frame* frame = &self->fitted.frame;
  self->cycle_frequency = dmd_choose_cycle(scope, model, known_steps(scope, &self->fitted, frame->axes));
  if (self->cycle_frequency > 0) {
    const dmd_matrix weights = add_cycle(scope, &self->fitted, frame->axes, self->cycle_frequency);
    model->forecast.cycle =
        (dmd_cycle){self->fitted.cycle.frequency,
                    dmd_keep(scope, &model->arena, dmd_product(scope, frame->to_weights, 'N', weights, 'N'))};
  }
  dmd_measure_anomalies(scope, &self->fitted);
  self->mean_optimism = optimism_of_mean(scope, &self->fitted);
  self->cycle_optimism = optimism_of_cycle(model);
}

// The part, with the errors of the fit itself as its lead 0.
static void start_forecast_part(dmd_scope* scope, hearing* self, const dmd_series* series) {
  dmd_model* model = self->model;
  dmd_forecast_part* part = &model->forecast;
  dmd_model_add_part(model, DMD_PART_FORECAST);
  keep_snapshots(scope, model, &self->fitted);
  keep_states(scope, model);
  part->leads = dmd_arena_allocate(scope, &model->arena, DMD_MAX_LEADS, sizeof *part->leads);
  part->leads[part->lead_count++] = (dmd_lead){.shares[DMD_WAY_MODES] = 1, .unblended = 1};
  const dmd_mark mark = dmd_scratch_mark(scope);
  const dmd_errors own =
      dmd_split_errors(scope, &self->fitted.frame, fitted_errors(scope, &self->fitted), self->floor);
  self->lacking_noise = own.inside * series->guessed_share / (1 - series->guessed_share);
  dmd_describe_spread(scope, model, &self->fitted.frame, self->misfit_level, (dmd_matrix[2]){own.values},
                      own.inside + self->lacking_noise, own.outside, part->leads);
  dmd_scratch_rewind(scope, mark);
}

static void add_held_out_test(dmd_scope* scope, hearing* self, const dmd_holdout* given) {
  self->held_out_steps = given->held_out_steps;
  self->held_out =
      dmd_prepare_backtest(scope, (dmd_part_model){given->earlier, given->first_step, given->to_whole},
                           self->model, given->series, self->model->step_count - self->held_out_steps - 1);
  // At the middle one of the leads that it tests.
  dmd_refresh_states(scope, &self->held_out, (size_t)sqrt((double)self->held_out_steps));
  if (self->cycle_frequency > 0) {
    add_cycle(scope, &self->held_out, self->fitted.frame.axes, self->cycle_frequency);
  }
  if (self->blends) {
    dmd_measure_anomalies(scope, &self->held_out);
  }
}

static void measure(dmd_scope* scope, void* arguments) {
  dmd_holdout* given = arguments;
  dmd_model* model = given->model;
  const dmd_forecast_part* part = &model->forecast;
  const double unit = model->singular_values[0];
  const size_t quarter = model->step_count / DMD_HELD_OUT_SHARE;
  // Below the floor's second term, a miss is the rounding of the sums.
  hearing self = {
      .model = model,
      .fitted = dmd_prepare_backtest(scope, (dmd_part_model){.model = model}, model, given->series, quarter),
      .floor = (given->series->dropped_energy / unit / unit + 1e-28) / (double)model->step_count,
      .misfit_level = dmd_misfit_level(scope, model, given->series),
      .optimism = 1,
      .changes = given->changes,
      .blends = dmd_can_blend(model)};
  if (self.blends) {
    add_baselines(scope, &self);
  }
  start_forecast_part(scope, &self, given->series);
  // Not before: the work above needs nothing of the second fit, which may still be running.
  dmd_job_finish(scope, &given->job);
  if (given->earlier != NULL) {
    add_held_out_test(scope, &self, given);
  }

  const dmd_mark mark = dmd_scratch_mark(scope);
  for (size_t steps = 1;
       part->lead_count < DMD_MAX_LEADS && steps <= dmd_max(quarter, 1) && add_lead(scope, &self, steps);
       steps *= 2) {
    dmd_progress(scope, 1);
    dmd_scratch_rewind(scope, mark);
  }
  if (!(self.missed_by_the_mean > 0)) {
    return;
  }
  if (self.changes && self.blends && model->on_grid && !dmd_model_has(model, DMD_PART_KERNEL) &&
      dmd_try_late_map(scope, model, given->series, &self.fitted.frame, self.floor, self.misfit_level)) {
    self.missed = 0;
    for (size_t k = 1; k <= self.judged_leads; k++) {
      self.missed += part->leads[k].mean_square;
    }
  }
  dmd_model_add_fact(scope, model, "HeldOutError", sqrt(self.missed / self.missed_by_the_mean));
}

void dmd_measure_forecasts(dmd_scope* scope, dmd_model* model, dmd_holdout* holdout) {
  if (model->expansion.count == 0) {
    dmd_model_add_fact(scope, model, "HeldOutError", 1);
    return;
  }
  dmd_revise_holdout(scope, holdout, model);
  dmd_context quiet = dmd_quiet_context(scope);
  dmd_pass_local(scope, &quiet, dmd_run(&quiet, measure, holdout));
}
