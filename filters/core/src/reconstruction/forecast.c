// What the record showed of forecasts at each lead: the blend that did best, and how far it missed.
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

static void add_weights(dmd_scope* scope, const dmd_reconstruction* self, dmd_coefficients coefficients,
                        double time, double share, double* weights) {
  if (share == 0) {
    return;
  }
  dmd_reconstruction other = *self;
  other.coefficients = coefficients;
  const size_t count = self->model->fields.count;
  dmd_add(dmd_matrix_view(weights, count, 1), share,
          dmd_matrix_view(dmd_weigh_fields(scope, &other, time, (dmd_matrix){0}, false).values, count, 1));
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
  const double with_anomaly = shares[DMD_WAY_MODES_AND_ANOMALY];
  const double free_with_anomaly = shares[DMD_WAY_FREE_RUN_AND_ANOMALY];
  dmd_scale(dmd_matrix_view(weights, fields->count, 1), shares[DMD_WAY_MODES] + with_anomaly);
  add_weights(scope, self, DMD_COEFFICIENTS_FITTED, last_time(self), -with_anomaly, weights);
  add_weights(scope, self, DMD_COEFFICIENTS_FREE_RUN, time, shares[DMD_WAY_FREE_RUN] + free_with_anomaly,
              weights);
  add_weights(scope, self, DMD_COEFFICIENTS_FREE_RUN, last_time(self), -free_with_anomaly, weights);
  weights[fields->last] = shares[DMD_WAY_LAST] + with_anomaly + free_with_anomaly;
  // Every way of a centered model holds the mean once.
  weights[model->centered ? fields->mean : fields->average] = model->centered ? 1 : shares[DMD_WAY_MEAN];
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

dmd_spread dmd_spread_at(const dmd_reconstruction* self, double time) {
  const dmd_forecast_part* part = &self->model->forecast;
  const double steps = lead_at(self, time);
  const dmd_lead* lead = lead_before(part, steps);
  // The pattern is that of the nearer lead.
  lead +=
      steps > 0 && lead + 1 < part->leads + part->lead_count && steps * steps > lead->steps * lead[1].steps;
  const double unblended = self->blends && self->start == NULL ? 1 : lead->unblended;
  return (dmd_spread){lead, sqrt(unblended * mean_square_at(part, steps) / lead->mean_square)};
}
