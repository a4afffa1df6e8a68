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
  double* const* values;
  double* const* deviations;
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
  dmd_matrix noise; // no rows = none
} recipe;

static void add_noise_variance(dmd_scope* scope, const dmd_reconstruction* self, dmd_matrix covariance,
                               const double* const* fields, size_t first, dmd_matrix variances) {
  const dmd_mark mark = dmd_scratch_mark(scope);
  const dmd_matrix block = dmd_zeros(scope, variances.rows, covariance.rows);
  for (size_t k = 0; k < block.columns; k++) {
    memcpy(&DMD_AT(block, 0, k),
           fields[self->noise.modes[k / 2] * self->model->fields.per_mode + k % 2] + first,
           block.rows * sizeof(double));
  }
  const dmd_matrix mixed = dmd_product(scope, block, 'N', covariance, 'N');
  for (size_t k = 0; k < block.columns; k++) {
    for (size_t i = 0; i < block.rows; i++) {
      variances.data[i] += DMD_AT(block, i, k) * DMD_AT(mixed, i, k);
    }
  }
  dmd_scratch_rewind(scope, mark);
}

static void fill_deviations(dmd_scope* scope, const dmd_reconstruction* self, const recipe* with,
                            const double* const* fields, size_t first, dmd_matrix deviations) {
  double* values = deviations.data;
  add_terms(values, deviations.rows, &with->variance, fields, first, true);
  if (with->noise.rows > 0) {
    add_noise_variance(scope, self, with->noise, fields, first, deviations);
  }
  for (size_t i = 0; i < deviations.rows; i++) {
    values[i] = sqrt(values[i] < 0 ? 0 : values[i]);
  }
}

static void fill_stretch(dmd_scope* scope, const frame_call* call, stretch part, const recipe* with) {
  const dmd_field_piece* piece = &call->reconstruction->pieces[part.piece];
  const size_t offset = with->frame * piece->tuples * piece->components;
  for (size_t first = part.first; first < part.first + part.count; first += BLOCK_VALUES) {
    const size_t count = dmd_min(BLOCK_VALUES, part.first + part.count - first);
    double* values = call->values[part.piece] + offset + first;
    add_terms(values, count, &with->sum, piece->fields, first, false);
    if (call->reconstruction->model->logarithmic) {
      decode_logarithms(scope, values, count, call->times[with->frame]);
    }
    if (call->deviations != NULL) {
      fill_deviations(scope, call->reconstruction, with, piece->fields, first,
                      dmd_matrix_view(call->deviations[part.piece] + offset + first, count, 1));
    }
  }
}

static void fill_task(dmd_scope* scope, size_t index, void* arguments) {
  const frame_call* call = arguments;
  const size_t field_count = call->reconstruction->model->fields.count;
  const size_t group = index % call->group_count;
  const size_t first_frame = index / call->group_count * TASK_TIMES;

  const dmd_mark mark = dmd_scratch_mark(scope);
  dmd_progress(scope, (double)first_frame / (double)call->time_count);
  for (size_t frame = first_frame; frame < dmd_min(first_frame + TASK_TIMES, call->time_count); frame++) {
    const dmd_field_weights weights =
        dmd_weigh_fields(scope, call->reconstruction, call->times[frame],
                         dmd_columns(call->fed_back, frame, 1), call->deviations != NULL);
    recipe with = {.frame = frame, .sum = list_terms(scope, weights.values, field_count, call->anchor)};
    if (call->deviations != NULL) {
      with.variance = list_terms(scope, weights.variances, field_count, call->anchor);
    }
    if (call->deviations != NULL && weights.noisy_steps > 0) {
      with.noise = dmd_gather_process_noise(scope, call->reconstruction, weights.noisy_steps);
    }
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
    call->anchor = self->chosen[i] ? i * model->fields.per_mode : call->anchor;
  }
  if (!dmd_model_is_bayesian(model)) {
    call->deviations = NULL;
  }
  call->fed_back = dmd_feed_back(scope, self, call->times, call->time_count);
  divide_work(scope, call);
  dmd_parallel_for(scope, call->group_count * ((call->time_count + TASK_TIMES - 1) / TASK_TIMES), fill_task,
                   call);
}

dmd_status dmd_reconstruct_outputs(dmd_context* context, const dmd_reconstruction* reconstruction,
                                   const double* times, size_t time_count,
                                   double* const* const outputs[DMD_OUTPUT_COUNT]) {
  frame_call call = {.reconstruction = reconstruction,
                     .times = times,
                     .time_count = time_count,
                     .values = outputs[DMD_OUTPUT_VALUE],
                     .deviations = outputs[DMD_OUTPUT_MODEL_STDDEV]};
  return dmd_run(context, reconstruct, &call);
}

dmd_status dmd_reconstruct(dmd_context* context, const dmd_reconstruction* reconstruction,
                           const double* times, size_t time_count, double* const* values,
                           double* const* deviations) {
  double* const* const outputs[DMD_OUTPUT_COUNT] = {
      [DMD_OUTPUT_VALUE] = values, [DMD_OUTPUT_MODEL_STDDEV] = deviations};
  return dmd_reconstruct_outputs(context, reconstruction, times, time_count, outputs);
}
