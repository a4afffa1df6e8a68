// Reading inputs that list their steps, each as a run.
#include "analysis/reader.h"

static dmd_steps steps_to_read(dmd_scope* scope, dmd_reader* reader, const dmd_session* session, size_t run) {
  const dmd_input* input = &session->update.inputs[run];
  const char* name = dmd_input_name(scope, run, reader->reading.run_count);
  const double* window = dmd_get(&session->properties, "TimeWindow").numbers;
  DMD_REQUIRE(scope, input->time_count > 0, DMD_TOO_FEW_STEPS,
              "There are no time steps in %s. Open a time series, or a table whose rows are times.", name);
  dmd_steps steps = dmd_distinct_steps(scope, &reader->arena, input, window);
  if (steps.count == 0) {
    dmd_refuse_window(scope, window, name, input->times, input->time_count);
  }
  // A restart repeats a few times. As in a table, a third are rather another run, or stamps with too few
  // digits.
  DMD_REQUIRE(scope, 3 * steps.repeats <= input->time_count, DMD_BAD_INPUT,
              "Of the %zu steps of %s, %zu repeat the time of another. Give each step a time of its own, or "
              "give each run apart.",
              input->time_count, name, steps.repeats);
  steps.places = dmd_step_places(scope, &reader->arena, steps.times, steps.count,
                                 dmd_count(&session->properties, "Stride"));
  return steps;
}

static size_t step_after(const dmd_steps* steps, const dmd_session* session, size_t step) {
  return dmd_next_step(steps->places, steps->count, step, dmd_count(&session->properties, "Stride"));
}

static const char* step_name(dmd_scope* scope, const dmd_reading* reading, size_t step) {
  const dmd_steps* steps = &reading->runs[reading->run];
  const bool several = reading->run_count > 1;
  return dmd_format(scope, &scope->scratch, "step %zu (time %.10g)%s%s", steps->before + step,
                    steps->times[step], several ? " of " : "",
                    several ? dmd_input_name(scope, reading->run, reading->run_count) : "");
}

static void ask(dmd_scope* scope, const dmd_reader* reader, dmd_session* session, dmd_need need,
                size_t step) {
  const dmd_reading* reading = &reader->reading;
  const dmd_steps* steps = &reading->runs[reading->run];
  const dmd_request request = {.need = need,
                               .input = reading->run,
                               .time = steps->times[step],
                               .chosen = reader->needed.arrays,
                               .chosen_count = reader->needed.count,
                               .again = reading->choosing && reading->earlier.entries == NULL,
                               .listed = steps->listed[step]};
  dmd_session_ask(session, request, "%s", step_name(scope, reading, step));
}

void dmd_begin_reading(dmd_scope* scope, dmd_reader* reader, dmd_session* session) {
  dmd_reading* reading = &reader->reading;
  reading->run_count = dmd_session_run_count(session);
  reading->runs = dmd_arena_allocate(scope, &reader->arena, reading->run_count, sizeof(dmd_steps));
  for (size_t run = 0; run < reading->run_count; run++) {
    reading->runs[run] = steps_to_read(scope, reader, session, run);
    for (size_t step = 0; step < reading->runs[run].count;
         step = step_after(&reading->runs[run], session, step)) {
      reading->step_count++;
    }
  }
  DMD_REQUIRE(scope, reading->step_count <= DMD_MAX_STEPS, DMD_BAD_INPUT,
              "The input has %zu steps, and the limit is %d. Raise Stride or narrow TimeWindow.",
              reading->step_count, DMD_MAX_STEPS);
  reader->selection = dmd_named_arrays(scope, &reader->arena, &session->properties);
  reading->choosing = reader->selection.count == 0;
  ask(scope, reader, session, DMD_NEEDS_SURVEY, 0);
}

// Solvers often write their initial state without the arrays that they derive.
static void seek_first_step(dmd_scope* scope, dmd_reader* reader, dmd_session* session,
                            const dmd_inventory* inventory) {
  dmd_reading* reading = &reader->reading;
  const char* absent = dmd_absent_array(inventory, &reader->selection);
  if (absent != NULL && reading->step + 1 < reading->runs[reading->run].count) {
    reading->absent = absent;
    dmd_progress(scope, 0);
    ask(scope, reader, session, DMD_NEEDS_SURVEY, ++reading->step);
    return;
  }
  if (reader->basis == NULL) {
    dmd_describe_arrays(scope, &reader->arena, inventory, &session->properties,
                        step_name(scope, reading, reading->step), &reader->selection);
    reader->needed = dmd_needed_arrays(scope, &reader->arena, &reader->selection, &session->properties);
  }
  ask(scope, reader, session, reader->basis == NULL ? DMD_NEEDS_FIRST_STEP : DMD_NEEDS_STEP, reading->step);
}

// The default is an array that changes, so it takes two steps to choose.
static void take_survey(dmd_scope* scope, dmd_reader* reader, dmd_session* session, const dmd_data* data) {
  dmd_reading* reading = &reader->reading;
  if (reading->choosing && reading->earlier.entries == NULL) {
    reading->earlier = dmd_take_inventory(scope, &reader->arena, data, true);
    const size_t second = step_after(&reading->runs[0], session, 0);
    const size_t last = reading->runs[0].count - 1;
    ask(scope, reader, session, DMD_NEEDS_SURVEY, second < last ? second : last);
    return;
  }
  dmd_inventory inventory = dmd_take_inventory(scope, &scope->scratch, data, reading->choosing);
  if (reading->choosing) {
    reading->choosing = false;
    reader->selection =
        dmd_default_arrays(scope, &reader->arena, &inventory, &reading->earlier, &session->properties);
    inventory = reading->earlier;
  }
  seek_first_step(scope, reader, session, &inventory);
}

static void take_step(dmd_scope* scope, dmd_reader* reader, dmd_session* session, const dmd_request* asked,
                      const dmd_data* data) {
  dmd_reading* reading = &reader->reading;
  const double share = DMD_READ_END / (double)reading->step_count;
  const double done = share * (double)dmd_reader_step_count(reader);
  dmd_session_stage(session, done, done + share);
  if (reader->basis == NULL) {
    dmd_reader_start(scope, reader, session, data, asked->step, reading->step_count);
  }
  dmd_reader_append(scope, reader, session, data, asked->step, asked->time, reading->run);
  if (reading->absent != NULL) {
    dmd_warn(scope, "The array \"%s\" is absent before %s, so the %s left out.", reading->absent, asked->step,
             reading->step > 1 ? dmd_format(scope, &scope->scratch, "%zu leading steps are", reading->step)
                               : "leading step is");
    reading->absent = NULL;
  }

  reading->step = step_after(&reading->runs[reading->run], session, reading->step);
  if (reading->step < reading->runs[reading->run].count) {
    ask(scope, reader, session, DMD_NEEDS_STEP, reading->step);
  } else if (++reading->run < reading->run_count) {
    reading->step = 0;
    ask(scope, reader, session, DMD_NEEDS_SURVEY, 0);
  }
}

void dmd_take_reading(dmd_scope* scope, dmd_reader* reader, dmd_session* session, const dmd_request* asked,
                      const dmd_data* data) {
  if (asked->need == DMD_NEEDS_SURVEY) {
    take_survey(scope, reader, session, data);
  } else {
    take_step(scope, reader, session, asked, data);
  }
}
