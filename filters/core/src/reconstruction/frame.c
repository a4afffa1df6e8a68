// Summing the fields. Each is read once, in blocks whose sum stays in the fastest cache.
#include "reconstruction/reconstruction.h"
#include "support/threads.h"
#include "support/vectorize.h"

#include <math.h>
#include <string.h>

enum { BLOCK_VALUES = 2048, TASK_VALUES = 32 * BLOCK_VALUES, TASK_TIMES = 256, GROUP = 4 };

// The fields that take part in a sum, padded to whole groups.
typedef struct terms {
  size_t count;
  size_t* fields;
  double* weights;
} terms;

// `anchor` takes part even with weight 0, so that a place without data stays NaN.
static terms list_terms(dmd_scope* scope, const double* weights, size_t count, size_t anchor) {
  terms list = {0, DMD_NEW(scope, size_t, count + GROUP), DMD_NEW(scope, double, count + GROUP)};
  for (size_t field = 0; field < count; field++) {
    if (weights[field] != 0 || field == anchor) {
      list.fields[list.count] = field;
      list.weights[list.count++] = weights[field];
    }
  }
  for (; list.count % GROUP != 0; list.count++) {
    list.fields[list.count] = list.fields[list.count - 1];
  }
  return list;
}

DMD_VECTORIZED static void add_terms(double* restrict sum, size_t count, const terms* list,
                                     const double* const* fields, size_t first, bool squared) {
  memset(sum, 0, count * sizeof *sum);
  for (size_t k = 0; k < list->count; k += GROUP) {
    const double* a = fields[list->fields[k]] + first;
    const double* b = fields[list->fields[k + 1]] + first;
    const double* c = fields[list->fields[k + 2]] + first;
    const double* d = fields[list->fields[k + 3]] + first;
    const double w[GROUP] = {list->weights[k], list->weights[k + 1], list->weights[k + 2],
                             list->weights[k + 3]};
    for (size_t i = 0; i < count && !squared; i++) {
      sum[i] += (w[0] * a[i] + w[1] * b[i]) + (w[2] * c[i] + w[3] * d[i]);
    }
    for (size_t i = 0; i < count && squared; i++) {
      sum[i] += (w[0] * a[i] * a[i] + w[1] * b[i] * b[i]) + (w[2] * c[i] * c[i] + w[3] * d[i] * d[i]);
    }
  }
}

// Some values of one piece.
typedef struct stretch {
  size_t piece, first, count;
} stretch;

typedef struct frame_call {
  const dmd_reconstruction* reconstruction;
  const double* times;
  size_t time_count;
  double* const* outputs[DMD_OUTPUT_COUNT];
  dmd_matrix fed_back;
  // A task is some stretches at some times.
  stretch* stretches;
  size_t* group_starts;
  size_t group_count;
  size_t anchor;
} frame_call;

static void decode_logarithms(dmd_scope* scope, double* values, size_t count, double time) {
  for (size_t i = 0; i < count; i++) {
    values[i] = expm1(values[i]);
    DMD_REQUIRE(scope, !isinf(values[i]), DMD_NUMERICAL_FAILURE,
                "The Logarithmic kernel's forecast has grown past the largest number by time %g. Lower "
                "ForecastSteps, or leave growing modes out with Modes.",
                time);
  }
}

// What one time's snapshot is made of.
typedef struct recipe {
  size_t frame;
  terms sum;
  terms variance;
  dmd_mode_covariance joint[2];
  dmd_spread spread;
  dmd_spread ceiling; // of the posterior deviation; no lead = none
  terms offset;       // from this snapshot to the best estimate
} recipe;

// The real and imaginary fields of some modes; NULL = the leading ones.
static dmd_matrix gather_fields(dmd_scope* scope, const dmd_model* model, const size_t* modes,
                                const double* const* fields, size_t first, size_t rows, size_t columns) {
  const dmd_matrix block = dmd_zeros(scope, rows, columns);
  for (size_t k = 0; k < columns; k++) {
    const size_t mode = modes != NULL ? modes[k / 2] : k / 2;
    memcpy(&DMD_AT(block, 0, k), fields[mode * model->fields.per_mode + k % 2] + first,
           rows * sizeof(double));
  }
  return block;
}

DMD_VECTORIZED static void add_row_products(double* restrict sums, dmd_matrix a, dmd_matrix b) {
  for (size_t k = 0; k < a.columns; k++) {
    for (size_t i = 0; i < a.rows; i++) {
      sums[i] += DMD_AT(a, i, k) * DMD_AT(b, i, k);
    }
  }
}

// In multiples of the largest singular value, lest the squares of tiny data underflow.
static void fill_variances(dmd_scope* scope, const dmd_reconstruction* self, const recipe* with,
                           const double* const* fields, size_t first, size_t count, double* variances) {
  const dmd_lead* lead = with->spread.lead;
  const double* misfit = fields[self->model->fields.misfit] + first;
  const double unit = self->model->singular_values[0];
  const double factor = with->spread.scale * lead->misfit_factor / unit;
  for (size_t i = 0; i < count; i++) {
    variances[i] = (factor * misfit[i]) * (factor * misfit[i]);
  }
  if (lead->root.columns > 0) {
    const dmd_matrix errors = dmd_zeros(scope, count, lead->root.columns);
    dmd_gemm(with->spread.scale / unit,
             gather_fields(scope, self->model, NULL, fields, first, count, lead->root.rows), 'N', lead->root,
             'N', 0, errors);
    add_row_products(variances, errors, errors);
  }
  if (with->offset.count > 0) {
    const dmd_matrix offsets = dmd_zeros(scope, count, 1);
    add_terms(offsets.data, count, &with->offset, fields, first, false);
    dmd_scale(offsets, 1 / unit);
    add_row_products(variances, offsets, offsets);
  }
}

static void fill_model_variances(dmd_scope* scope, const dmd_reconstruction* self, const recipe* with,
                                 const double* const* fields, size_t first, size_t count, double* variances) {
  add_terms(variances, count, &with->variance, fields, first, true);
  for (const dmd_mode_covariance* part = with->joint; part < with->joint + 2; part++) {
    const dmd_matrix block =
        gather_fields(scope, self->model, part->modes, fields, first, count, 2 * part->count);
    add_row_products(variances, block, dmd_product(scope, block, 'N', part->covariance, 'N'));
  }
  if (with->ceiling.lead == NULL) {
    return;
  }
  const double unit = self->model->singular_values[0];
  double* most = DMD_NEW(scope, double, count);
  fill_variances(scope, self, &(recipe){.spread = with->ceiling}, fields, first, count, most);
  for (size_t i = 0; i < count; i++) {
    variances[i] = fmin(variances[i], unit * unit * most[i]);
  }
}

static void fill_stretch(dmd_scope* scope, const frame_call* call, stretch part, const recipe* with) {
  const dmd_reconstruction* self = call->reconstruction;
  const dmd_field_piece* piece = &self->pieces[part.piece];
  const size_t offset = with->frame * piece->tuples * piece->components;
  const dmd_mark mark = dmd_scratch_mark(scope);
  for (size_t first = part.first; first < part.first + part.count; first += BLOCK_VALUES) {
    const size_t count = dmd_min(BLOCK_VALUES, part.first + part.count - first);
    double* values = call->outputs[DMD_OUTPUT_VALUE][part.piece] + offset + first;
    add_terms(values, count, &with->sum, piece->fields, first, false);
    if (self->model->logarithmic) {
      decode_logarithms(scope, values, count, call->times[with->frame]);
    }
    for (dmd_output output = DMD_OUTPUT_STDDEV; output < DMD_OUTPUT_COUNT; output++) {
      if (call->outputs[output] == NULL) {
        continue;
      }
      double* deviations = call->outputs[output][part.piece] + offset + first;
      const bool measured = output == DMD_OUTPUT_STDDEV && self->best != NULL;
      const double unit = measured ? self->model->singular_values[0] : 1;
      (measured ? fill_variances : fill_model_variances)(scope, self, with, piece->fields, first, count,
                                                         deviations);
      for (size_t i = 0; i < count; i++) {
        deviations[i] = unit * sqrt(deviations[i] < 0 ? 0 : deviations[i]) *
                        (self->model->logarithmic ? 1 + values[i] : 1);
      }
    }
    dmd_scratch_rewind(scope, mark);
  }
}

static recipe write_recipe(dmd_scope* scope, const frame_call* call, size_t frame) {
  const dmd_reconstruction* self = call->reconstruction;
  const size_t count = self->model->fields.count;
  const double time = call->times[frame];
  // Where no deviation was measured, the posterior one stands in.
  const bool measured = call->outputs[DMD_OUTPUT_STDDEV] != NULL && self->best != NULL;
  const bool posterior = call->outputs[DMD_OUTPUT_MODEL_STDDEV] != NULL ||
                         (call->outputs[DMD_OUTPUT_STDDEV] != NULL && !measured);
  const dmd_field_weights weights =
      dmd_weigh_fields(scope, self, time, dmd_columns(call->fed_back, frame, 1), posterior);
  dmd_blend_forecast(scope, self, time, weights.values);
  recipe with = {.frame = frame,
                 .sum = list_terms(scope, weights.values, count, call->anchor),
                 .joint = {weights.lines, weights.noise}};
  if (posterior) {
    with.variance = list_terms(scope, weights.variances, count, call->anchor);
  }
  // Errors that are added mode by mode may really cancel. The sum errs no more than a forecast of the data
  // does.
  if (posterior && self->best == self && self->model->forecast.lead_count > 1) {
    with.ceiling = dmd_spread_at(self, time, 1);
  }
  if (!measured) {
    return with;
  }
  with.spread = dmd_spread_at(self->best, time, 0);
  if (self->best != self) {
    double* offset = dmd_weigh_fields(scope, self->best, time, (dmd_matrix){0}, false).values;
    dmd_blend_forecast(scope, self->best, time, offset);
    dmd_add(dmd_matrix_view(offset, count, 1), -1, dmd_matrix_view(weights.values, count, 1));
    with.offset = list_terms(scope, offset, count, call->anchor);
  }
  return with;
}

static void fill_task(dmd_scope* scope, size_t index, void* arguments) {
  const frame_call* call = arguments;
  const size_t group = index % call->group_count;
  const size_t first_frame = index / call->group_count * TASK_TIMES;

  const dmd_mark mark = dmd_scratch_mark(scope);
  dmd_progress(scope, (double)first_frame / (double)call->time_count);
  for (size_t frame = first_frame; frame < dmd_min(first_frame + TASK_TIMES, call->time_count); frame++) {
    const recipe with = write_recipe(scope, call, frame);
    for (size_t k = call->group_starts[group]; k < call->group_starts[group + 1]; k++) {
      fill_stretch(scope, call, call->stretches[k], &with);
    }
    dmd_scratch_rewind(scope, mark);
  }
}

// Cuts large pieces and joins small ones. A rank without values still has a group, so that it fails as the
// others do.
static void divide_work(dmd_scope* scope, frame_call* call) {
  const dmd_reconstruction* self = call->reconstruction;
  size_t most = 0;
  for (size_t piece = 0; piece < self->piece_count; piece++) {
    most += self->pieces[piece].tuples * self->pieces[piece].components / TASK_VALUES + 1;
  }
  call->stretches = DMD_NEW(scope, stretch, most);
  call->group_starts = DMD_NEW(scope, size_t, most + 2);
  call->group_count = 1;
  size_t count = 0;
  size_t in_group = 0;
  for (size_t piece = 0; piece < self->piece_count; piece++) {
    const size_t values = self->pieces[piece].tuples * self->pieces[piece].components;
    for (size_t first = 0; first < values; first += TASK_VALUES) {
      if (in_group >= TASK_VALUES) {
        call->group_starts[call->group_count++] = count;
        in_group = 0;
      }
      call->stretches[count] = (stretch){piece, first, dmd_min(TASK_VALUES, values - first)};
      in_group += call->stretches[count++].count;
    }
  }
  call->group_starts[call->group_count] = count;
}

static void reconstruct(dmd_scope* scope, void* arguments) {
  frame_call* call = arguments;
  const dmd_reconstruction* self = call->reconstruction;
  const dmd_model* model = self->model;
  for (size_t frame = 0; frame < call->time_count; frame++) {
    DMD_REQUIRE(scope, isfinite(call->times[frame]), DMD_BAD_SETTING, "The time to reconstruct at is %g.",
                call->times[frame]);
  }
  call->anchor = model->fields.mean;
  for (size_t i = model->expansion.count; i-- > 0;) {
    call->anchor = self->chosen[i] || self->band_passed ? i * model->fields.per_mode : call->anchor;
  }
  call->fed_back = dmd_feed_back(scope, self, call->times, call->time_count);
  divide_work(scope, call);
  dmd_parallel_for(scope, call->group_count * ((call->time_count + TASK_TIMES - 1) / TASK_TIMES), fill_task,
                   call);
}

dmd_status dmd_reconstruct_outputs(dmd_context* context, const dmd_reconstruction* reconstruction,
                                   const double* times, size_t time_count,
                                   double* const* const outputs[DMD_OUTPUT_COUNT]) {
  frame_call call = {.reconstruction = reconstruction, .times = times, .time_count = time_count};
  for (dmd_output output = DMD_OUTPUT_VALUE; output < DMD_OUTPUT_COUNT; output++) {
    call.outputs[output] = dmd_reconstruction_suffix(reconstruction, output) != NULL ? outputs[output] : NULL;
  }
  return dmd_run(context, reconstruct, &call);
}

dmd_status dmd_reconstruct(dmd_context* context, const dmd_reconstruction* reconstruction,
                           const double* times, size_t time_count, double* const* values,
                           double* const* deviations) {
  double* const* const outputs[DMD_OUTPUT_COUNT] = {
      [DMD_OUTPUT_VALUE] = values, [DMD_OUTPUT_MODEL_STDDEV] = deviations};
  return dmd_reconstruct_outputs(context, reconstruction, times, time_count, outputs);
}
