// What the record showed of forecasts at each lead: the blend that did best, and how far it missed.
#include "forecast/cycle.h"
#include "forecast/late.h"
#include "reconstruction/reconstruction.h"

#include <math.h>

static double last_time(const dmd_reconstruction* self) {
  return self->model->stamps[self->model->run_starts[self->run + 1] - 1];
}

// Time steps since the last snapshot that is known.
static double lead_at(const dmd_reconstruction* self, double time) {
  const dmd_model* model = self->model;
  const double steps = self->start != NULL ? (time - self->start_time) / model->time_step -
                                                 (double)(model->dynamics.delays - 1)
                                           : (time - last_time(self)) / model->time_step;
  return steps > 1e-6 ? steps : 0;
}

// The last of the measured leads at or before this one.
static const dmd_lead* lead_before(const dmd_forecast_part* part, double steps) {
  const dmd_lead* lead = part->leads;
  while (lead + 1 < part->leads + part->lead_count && lead[1].steps <= steps) {
    lead++;
  }
  return lead;
}

double complex dmd_passed_on(const dmd_reconstruction* self, size_t mode) {
  const dmd_cmatrix passed_on = self->model->forecast.passed_on;
  return passed_on.columns > 0 && self->all_chosen && self->start == NULL ? DMD_AT(passed_on, mode, self->run)
                                                                          : 0;
}

// From the state that the forecast starts in.
static void add_last_fit(dmd_scope* scope, const dmd_reconstruction* self, double share, double* weights) {
  const size_t count = self->model->fields.count;
  double* fitted = dmd_weigh_fields(scope, self, last_time(self), (dmd_matrix){0}, false).values;
  for (size_t i = 0; i < self->model->expansion.count; i++) {
    fitted[i * self->model->fields.per_mode] += creal(dmd_passed_on(self, i));
    fitted[i * self->model->fields.per_mode + 1] -= cimag(dmd_passed_on(self, i));
  }
  dmd_add(dmd_matrix_view(weights, count, 1), share, dmd_matrix_view(fitted, count, 1));
}

static void add_cycle(dmd_scope* scope, const dmd_model* model, double steps, double share, double* weights) {
  const dmd_matrix values = dmd_cycle_at(scope, &model->forecast.cycle, &steps, 1);
  for (size_t k = 0; k < values.rows; k++) {
    weights[k / 2 * model->fields.per_mode + k % 2] += share * values.data[k];
  }
}

double dmd_growth_horizon(const dmd_reconstruction* self) {
  if (!self->blends || self->start != NULL) {
    return INFINITY;
  }
  const dmd_forecast_part* part = &self->model->forecast;
  const dmd_lead* lead = part->leads + part->lead_count - 1;
  if (part->late.terms.rows > 0) {
    return 0;
  }
  if (dmd_share_of_modes(lead) >= 0.5) {
    return INFINITY;
  }
  while (lead > part->leads && dmd_share_of_modes(lead) == 0) {
    lead--;
  }
  // A lead's shares were tested up to twice its steps.
  return 2 * lead->steps;
}

void dmd_blend_forecast(dmd_scope* scope, const dmd_reconstruction* self, double time, double* weights) {
  const dmd_model* model = self->model;
  const double steps = lead_at(self, time);
  if (!self->blends || self->start != NULL || steps == 0) {
    return;
  }
  const dmd_lead* lead = lead_before(&model->forecast, steps);
  const dmd_lead* next = lead + (lead + 1 < model->forecast.leads + model->forecast.lead_count);
  const double along = next != lead ? (steps - lead->steps) / (next->steps - lead->steps) : 0;
  double shares[DMD_WAY_COUNT];
  for (size_t way = 0; way < DMD_WAY_COUNT; way++) {
    shares[way] = lead->shares[way] + along * (next->shares[way] - lead->shares[way]);
  }
  const dmd_field_list* fields = &model->fields;
  const bool has_late_map = model->forecast.late.terms.rows > 0;
  const double with_anomaly = shares[DMD_WAY_MODES_AND_ANOMALY];
  const double cycle_with_anomaly = shares[DMD_WAY_CYCLE_AND_ANOMALY];
  dmd_scale(dmd_matrix_view(weights, fields->count, 1),
            has_late_map ? 0 : shares[DMD_WAY_MODES] + with_anomaly);
  if (has_late_map) {
    const dmd_matrix values = dmd_late_map_at(scope, &model->forecast.late, steps);
    dmd_assign(dmd_matrix_view(weights + fields->first_late, values.rows, 1), values);
  } else if (with_anomaly > 0) {
    add_last_fit(scope, self, -with_anomaly, weights);
  }
  add_cycle(scope, model, steps, shares[DMD_WAY_CYCLE] + cycle_with_anomaly, weights);
  add_cycle(scope, model, 0, -cycle_with_anomaly, weights);
  weights[fields->last] = shares[DMD_WAY_LAST] + with_anomaly + cycle_with_anomaly;
  // Every way of a centered model holds the mean once.
  weights[model->centered ? fields->mean : fields->average] =
      model->centered ? 1 : shares[DMD_WAY_MEAN] + shares[DMD_WAY_CYCLE];
}

// A power law through two leads. Past the last it goes on while it rises, up to the error of a forecast that
// has lost its phase.
static double mean_square_at(const dmd_forecast_part* part, double steps) {
  const dmd_lead* first = part->leads + 1;
  const dmd_lead* last = part->leads + part->lead_count - 1;
  const dmd_lead* lead = lead_before(part, steps);
  if (steps == 0 || last < first) {
    return part->leads->mean_square;
  }
  if (lead < first) {
    return lead->mean_square + (first->mean_square - lead->mean_square) * steps / first->steps;
  }
  const dmd_lead* other = lead < last ? lead + 1 : last - dmd_min(2, (size_t)(last - first));
  const double slope =
      other != lead ? log(other->mean_square / lead->mean_square) / log(other->steps / lead->steps) : 0;
  const double value = lead->mean_square * pow(steps / lead->steps, slope);
  return lead < last ? value : fmax(lead->mean_square, fmin(value, 2 * part->variance));
}

dmd_spread dmd_spread_at(const dmd_reconstruction* self, double time, double least_lead) {
  const dmd_forecast_part* part = &self->model->forecast;
  const double steps = fmax(lead_at(self, time), least_lead);
  const dmd_lead* lead = lead_before(part, steps);
  // The pattern is that of the nearer lead.
  lead +=
      steps > 0 && lead + 1 < part->leads + part->lead_count && steps * steps > lead->steps * lead[1].steps;
  const double unblended = self->blends && self->start == NULL ? 1 : lead->unblended;
  return (dmd_spread){lead, sqrt(unblended * mean_square_at(part, steps) / lead->mean_square)};
}
