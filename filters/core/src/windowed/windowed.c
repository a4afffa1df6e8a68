#include "dmd/windowed.h"

#include "model/build.h"
#include "windowed/length.h"
#include "windowed/report.h"
#include "windowed/tracks.h"

#include <math.h>

// Each keeps its modes.
enum { MOST_WINDOWS = 20000 };

// What must be released whatever happens.
typedef struct work {
  const dmd_windowed_settings* settings;
  dmd_arena arena;
  dmd_window probes[DMD_PROBES];
  dmd_window* windows;
  size_t count;
} work;

// They reach from the first step of each run to its last, so that the newest step of a simulation counts.
// Without a list, only counts them.
static size_t place_windows(const dmd_timeline* timeline, size_t length, double overlap,
                            dmd_window* windows) {
  const double hop = fmax(1, (1 - overlap) * (double)length);
  size_t count = 0;
  for (size_t run = 0; run < timeline->run_count; run++) {
    const size_t steps = timeline->run_starts[run + 1] - timeline->run_starts[run];
    const size_t hops = steps > length ? dmd_max(1, (size_t)lround((double)(steps - length) / hop)) : 0;
    for (size_t k = 0; k <= hops && steps >= DMD_LEAST_WINDOW; k++, count++) {
      if (windows != NULL) {
        const size_t offset = hops > 0 ? ((steps - length) * k + hops / 2) / hops : 0;
        windows[count] = (dmd_window){
            .first = timeline->run_starts[run] + offset, .count = dmd_min(length, steps), .run = run};
      }
    }
  }
  return count;
}

static void check_settings(dmd_scope* scope, const dmd_windowed_settings* settings, size_t steps) {
  DMD_REQUIRE(scope, settings->overlap >= 0 && settings->overlap < 1, DMD_BAD_SETTING,
              "Overlap is %g. Set it to at least 0 and below 1, such as 0.5.", settings->overlap);
  DMD_REQUIRE(scope, settings->credible_level >= 0 && settings->credible_level < 1, DMD_BAD_SETTING,
              "CredibleLevel is %g. Set it between 0 and 1, such as 0.95.", settings->credible_level);
  DMD_REQUIRE(scope, settings->window_length == 0 || settings->window_length >= DMD_LEAST_WINDOW,
              DMD_BAD_SETTING, "WindowLength is %zu. Set it to at least %d, or to 0 for an automatic choice.",
              settings->window_length, DMD_LEAST_WINDOW);
  DMD_REQUIRE(scope, steps >= DMD_LEAST_WINDOW, DMD_TOO_FEW_STEPS,
              "A window needs %d steps of one run, and the longest has %zu.", DMD_LEAST_WINDOW, steps);
  DMD_REQUIRE(scope, settings->window_length <= steps, DMD_TOO_FEW_STEPS,
              "WindowLength is %zu, but the longest run has %zu steps. Lower it, or set it to 0.",
              settings->window_length, steps);
}

static void build(dmd_scope* scope, dmd_basis* basis, const dmd_series* series, const void* arguments,
                  dmd_model* model) {
  (void)basis;
  work* self = *(work* const*)arguments;
  const dmd_windowed_settings* settings = self->settings;
  check_settings(scope, settings, dmd_longest_run(&series->timeline).count);
  const size_t length = settings->window_length > 0
                            ? settings->window_length
                            : dmd_choose_window_length(scope, series, &settings->common, self->probes);
  const size_t count = place_windows(&series->timeline, length, settings->overlap, NULL);
  DMD_REQUIRE(
      scope, count <= MOST_WINDOWS, DMD_BAD_SETTING,
      "WindowLength %zu and Overlap %g make %zu windows, and the limit is %d. Raise the first or lower "
      "the second.",
      length, settings->overlap, count, MOST_WINDOWS);
  self->windows = dmd_arena_allocate(scope, &self->arena, count, sizeof *self->windows);
  self->count = place_windows(&series->timeline, length, settings->overlap, self->windows);
  dmd_fit_windows(scope, series, &settings->common, self->windows, count);
  const size_t track_count = dmd_follow_modes(scope, self->windows, count);
  if (track_count == 0) {
    dmd_warn(scope,
             "No dynamics were found in any window of %zu steps. Raise WindowLength, or set Rank to fit "
             "modes anyway.",
             length);
  }
  dmd_report_windows(scope, model, self->windows, count, track_count,
                     settings->credible_level > 0 ? settings->credible_level : 0.95);
  dmd_model_add_fact(scope, model, "WindowLength", (double)length);
}

dmd_status dmd_fit_windowed(dmd_context* context, dmd_basis* basis, const dmd_windowed_settings* settings,
                            dmd_model** model) {
  work self = {.settings = settings};
  const dmd_status status = dmd_model_build(
      context, basis, &(dmd_builder){build, &(work*){&self}, .common = &settings->common}, model);
  dmd_release_windows(self.probes, DMD_PROBES);
  dmd_release_windows(self.windows, self.count);
  dmd_arena_release(&self.arena);
  return status;
}
