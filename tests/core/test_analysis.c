// The analysis object, driven as a host would.
#include "support.h"

#include <stdlib.h>
#include <string.h>

enum { POINTS = 64, STEPS = 40 };

typedef struct host {
  dmd_context context;
  dmd_analysis* analysis;
  double* values;
  double times[STEPS];
  dmd_input input;
  size_t requests;
} host;

static double two_waves(double x, double t) {
  return wave(1, 1.3, -0.2, x, t) + 0.5 * wave(2, 2.1, 0, x, t);
}

static int open_host(void** state) {
  host* self = *state = calloc(1, sizeof *self);
  self->values = sample_field(two_waves, POINTS, STEPS);
  for (size_t j = 0; j < STEPS; j++) {
    self->times[j] = 0.1 * (double)j;
  }
  self->input = (dmd_input){.times = self->times, .time_count = STEPS, .change = DMD_REPLACED};
  return dmd_analysis_create(&self->context, "DynamicModeDecomposition", &self->analysis);
}

static int close_host(void** state) {
  host* self = *state;
  dmd_analysis_destroy(self->analysis);
  free(self->values);
  free(self);
  return 0;
}

static const dmd_data_block BLOCK = {.sizes[DMD_ON_POINTS] = POINTS};

static dmd_data snapshot(const host* self, size_t step, dmd_data_array* array) {
  *array = (dmd_data_array){.name = "u",
                            .tuples = POINTS,
                            .components = 1,
                            .type = DMD_FLOAT64,
                            .values = self->values + step * POINTS};
  return (dmd_data){.blocks = &BLOCK, .block_count = 1, .arrays = array, .array_count = 1, .time = NAN};
}

static dmd_status update(host* self, dmd_goal goal, double time) {
  const dmd_input input = self->input;
  const dmd_update asked = {&input, 1, goal, time};
  self->input.change = DMD_UNCHANGED;
  self->requests = 0;
  dmd_request request;
  dmd_status status = dmd_analysis_begin(&self->context, self->analysis, &asked, &request);
  for (; status == DMD_OK && request.need != DMD_NEEDS_NOTHING; self->requests++) {
    dmd_data_array array;
    const dmd_data data = snapshot(self, request.listed, &array);
    status = dmd_analysis_take(&self->context, self->analysis, &data, &request);
  }
  return status == DMD_OK ? dmd_analysis_finish(&self->context, self->analysis) : status;
}

static void set(host* self, const char* name, double value) {
  assert_ok(&self->context, dmd_analysis_set_numbers(&self->context, self->analysis, name, &value, 1));
}

static const double* values_of(const dmd_analysis* analysis, size_t port, const char* name) {
  const dmd_data_array* array = dmd_data_find(dmd_analysis_output(analysis, port), name);
  assert_non_null(array);
  return array->values;
}

static void assert_frequencies(const host* self) {
  assert_int_equal(dmd_analysis_output(self->analysis, 1)->blocks[0].sizes[DMD_ON_ROWS], 2);
  assert_near(values_of(self->analysis, 1, "Frequency")[0], 1.3, 1e-8);
  assert_near(values_of(self->analysis, 1, "Frequency")[1], 2.1, 1e-8);
}

static void a_change_costs_only_what_depends_on_it(void** state) {
  host* self = *state;
  assert_ok(&self->context, update(self, DMD_GOAL_ALL, NAN));
  assert_frequencies(self);
  const double* second = values_of(self->analysis, 0, "u_mode02_real");
  dmd_values_retain(second);

  set(self, "ShownMode", 2);
  assert_ok(&self->context, update(self, DMD_GOAL_ALL, NAN));
  assert_int_equal(self->requests, 0);
  assert_ptr_equal(values_of(self->analysis, 0, "u_real"), second);

  set(self, "Rank", 4);
  assert_ok(&self->context, update(self, DMD_GOAL_ALL, NAN));
  assert_int_equal(self->requests, 0);
  assert_ptr_not_equal(values_of(self->analysis, 0, "u_real"), second);
  assert_near(values_of(self->analysis, 0, "u_real")[3], second[3], 1e-8);
  dmd_values_release(second);

  set(self, "Stride", 2);
  assert_ok(&self->context, update(self, DMD_GOAL_ALL, NAN));
  assert_true(self->requests >= STEPS / 2);
  assert_frequencies(self);
}

static void a_bad_setting_costs_no_read(void** state) {
  host* self = *state;
  assert_ok(&self->context, update(self, DMD_GOAL_ALL, NAN));
  set(self, "Stride", 0);
  assert_refused(&self->context, update(self, DMD_GOAL_ALL, NAN), DMD_BAD_SETTING, "Stride is 0");
  set(self, "Stride", 1);
  assert_ok(&self->context, update(self, DMD_GOAL_ALL, NAN));
  assert_int_equal(self->requests, 0);
  assert_frequencies(self);
}

static void a_change_of_the_input_outlasts_a_refused_update(void** state) {
  host* self = *state;
  assert_ok(&self->context, update(self, DMD_GOAL_ALL, NAN));
  self->input.change = DMD_MODIFIED;
  set(self, "Method", 9);
  assert_refused(&self->context, update(self, DMD_GOAL_ALL, NAN), DMD_BAD_SETTING, "Choose Automatic, Exact");
  set(self, "Method", 0);
  assert_ok(&self->context, update(self, DMD_GOAL_ALL, NAN));
  assert_true(self->requests >= STEPS);
}

static void fields_are_lifted_only_when_asked_for(void** state) {
  host* self = *state;
  assert_ok(&self->context, update(self, DMD_GOAL_TABLES, NAN));
  assert_frequencies(self);
  assert_null(dmd_data_find(dmd_analysis_output(self->analysis, 0), "u_real"));
  assert_near(values_of(self->analysis, 0, "Rank")[0], 4, 0);
  assert_ok(&self->context, update(self, DMD_GOAL_ALL, NAN));
  assert_int_equal(self->requests, 0);
  const dmd_data_array* field = dmd_data_find(dmd_analysis_output(self->analysis, 0), "u_mode02_imag");
  assert_string_equal(field->source, "u");
  assert_string_equal(field->label, "mode02");
  assert_string_equal(field->part, "imag");
}

static void a_series_in_memory_takes_one_call(void** state) {
  host* self = *state;
  set(self, "Stride", 2);
  const dmd_update asked = {&self->input, 1, DMD_GOAL_ALL, NAN};
  dmd_request request;
  dmd_data_array array;
  const dmd_data first = snapshot(self, 0, &array);
  assert_ok(&self->context, dmd_analysis_begin(&self->context, self->analysis, &asked, &request));
  assert_ok(&self->context, dmd_analysis_take_series(&self->context, self->analysis, &first,
                                                     &(ptrdiff_t){POINTS * sizeof(double)}, &request));
  assert_ok(&self->context, dmd_analysis_finish(&self->context, self->analysis));
  assert_frequencies(self);
  assert_near(values_of(self->analysis, 0, "Steps")[0], 0.5 * STEPS, 0);
}

static void modes_can_be_given_to_a_reconstruction(void** state) {
  host* self = *state;
  dmd_context* context = &self->context;
  assert_ok(context, update(self, DMD_GOAL_ALL, NAN));
  dmd_analysis* playback = NULL;
  assert_ok(context, dmd_analysis_create(context, "DMDReconstruction", &playback));
  const dmd_update asked = {&(dmd_input){.change = DMD_REPLACED}, 1, DMD_GOAL_ALL, 1.25};
  dmd_request request;
  assert_ok(context, dmd_analysis_begin(context, playback, &asked, &request));
  assert_int_equal(request.need, DMD_NEEDS_MODES);
  assert_ok(context, dmd_analysis_take(context, playback, dmd_analysis_output(self->analysis, 0), &request));
  assert_ok(context, dmd_analysis_finish(context, playback));
  size_t count = 0;
  assert_near(dmd_analysis_times(playback, &count)[7], 0.7, 1e-12);
  assert_int_equal(count, STEPS);
  assert_near(values_of(playback, 0, "u")[0], two_waves(0, 1.25), 1e-8);
  dmd_analysis_destroy(playback);
}

static void a_simulation_is_solved_only_when_asked(void** state) {
  host* self = *state;
  self->input.live = true;
  for (self->input.time_count = 1; self->input.time_count < STEPS; self->input.time_count++) {
    assert_ok(&self->context, update(self, DMD_GOAL_STEP, NAN));
    self->input.change = DMD_MODIFIED;
  }
  assert_ok(&self->context, update(self, DMD_GOAL_STEP, NAN));
  assert_null(dmd_analysis_model(self->analysis));
  assert_ok(&self->context, update(self, DMD_GOAL_ALL, NAN));
  assert_int_equal(self->requests, 0);
  assert_frequencies(self);
}

static void calls_out_of_turn_are_refused(void** state) {
  host* self = *state;
  dmd_context* context = &self->context;
  dmd_analysis* none = NULL;
  dmd_request request;
  assert_refused(context, dmd_analysis_create(context, "FFT", &none), DMD_BAD_SETTING, "FFT");
  assert_refused(context, dmd_analysis_set_numbers(context, self->analysis, "Draws", &(double){1}, 1),
                 DMD_BAD_SETTING, "no property \"Draws\"");
  assert_refused(context, dmd_analysis_set_texts(context, self->analysis, "Rank", (const char*[]){"4"}, 1),
                 DMD_BAD_SETTING, "takes numbers");
  assert_refused(context, dmd_analysis_take(context, self->analysis, &(dmd_data){0}, &request), DMD_BAD_INPUT,
                 "no data");
  assert_refused(context, dmd_analysis_begin(context, self->analysis, &(dmd_update){0}, &request),
                 DMD_BAD_INPUT, "no input");
  const dmd_update asked = {&self->input, 1, DMD_GOAL_ALL, NAN};
  assert_ok(context, dmd_analysis_begin(context, self->analysis, &asked, &request));
  assert_refused(context, dmd_analysis_finish(context, self->analysis), DMD_BAD_INPUT, "needs nothing more");
  // An update that was given up does not hinder the next.
  self->input.change = DMD_UNCHANGED;
  assert_ok(context, update(self, DMD_GOAL_ALL, NAN));
  assert_frequencies(self);
}

#define HOSTED(test) cmocka_unit_test_setup_teardown(test, open_host, close_host)

int main(void) {
  const struct CMUnitTest tests[] = {HOSTED(a_change_costs_only_what_depends_on_it),
                                     HOSTED(a_bad_setting_costs_no_read),
                                     HOSTED(a_change_of_the_input_outlasts_a_refused_update),
                                     HOSTED(fields_are_lifted_only_when_asked_for),
                                     HOSTED(a_series_in_memory_takes_one_call),
                                     HOSTED(modes_can_be_given_to_a_reconstruction),
                                     HOSTED(a_simulation_is_solved_only_when_asked),
                                     HOSTED(calls_out_of_turn_are_refused)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
