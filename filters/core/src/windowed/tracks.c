#include "windowed/tracks.h"

#include <math.h>
#include <stdlib.h>

// A track remembers this many of its modes, so that one window in which two modes cross and mix does not
// lead it astray. It ends when it has had no mode for so many window lengths, which outlasts a slow crossing.
enum { MEMORY = 4, LONGEST_PAUSE = 10 };

typedef struct sighting {
  const dmd_window* window;
  size_t mode;
} sighting;

typedef struct track {
  sighting last[MEMORY]; // the newest first
  size_t count;
  double energy;
  size_t index;
} track;

typedef struct match {
  double cost;
  size_t track, mode;
} match;

static double middle_of(const dmd_window* window) {
  return (double)window->first + (double)window->count / 2;
}

static double complex cosine(sighting a, sighting b) {
  const dmd_cmatrix first = dmd_ccolumns(a.window->shapes, a.mode, 1);
  const dmd_cmatrix second = dmd_ccolumns(b.window->shapes, b.mode, 1);
  double complex product = 0;
  dmd_cgemm(1, first, 'H', second, 'N', 0, dmd_cmatrix_view(&product, 1, 1));
  return product / (dmd_cnorm(first) * dmd_cnorm(second));
}

static double frequency_of(sighting seen) {
  return cimag(seen.window->modes[seen.mode].logarithm);
}

// How far two estimates of one frequency may be apart.
static double scatter(sighting a, sighting b) {
  return 3 * hypot(cimag(a.window->modes[a.mode].deviation), cimag(b.window->modes[b.mode].deviation));
}

// On the straight line from the oldest mode remembered to the newest, if they differ by more than scatter.
static double expected_frequency(const track* self, const dmd_window* window) {
  const sighting newest = self->last[0];
  const sighting oldest = self->last[self->count - 1];
  const double span = middle_of(newest.window) - middle_of(oldest.window);
  const double change = frequency_of(newest) - frequency_of(oldest);
  const double slope = fabs(change) > scatter(newest, oldest) ? change / span : 0;
  return frequency_of(newest) + slope * (middle_of(window) - middle_of(newest.window));
}

// While two modes cross they are fitted as one, and slivers of what that misses. Those would lead a track
// astray.
static bool is_remnant(const dmd_window_mode* last, const dmd_window_mode* mode, double steps) {
  const double fall = 0.4;
  return mode->amplitude < fall * last->amplitude * exp(fmin(creal(last->logarithm), 0) * steps) &&
         mode->energy < fall * fall * last->energy;
}

// Below 1 for a mode that may continue the track.
static double cost_of(const track* self, sighting candidate) {
  const dmd_window* window = candidate.window;
  const dmd_window_mode* mode = &window->modes[candidate.mode];
  const dmd_window_mode* last = &self->last[0].window->modes[self->last[0].mode];
  // In one window length a frequency may move by a quarter of itself, or by what the window can resolve.
  const double lengths = (middle_of(window) - middle_of(self->last[0].window)) / (double)window->count;
  const double resolution = 2 * M_PI / (double)window->count;
  const double reach = fmax(resolution, cimag(last->logarithm) / 4) * fmax(1, sqrt(lengths)) +
                       scatter(self->last[0], candidate);
  const double jump = fabs(cimag(mode->logarithm) - expected_frequency(self, window)) / reach;
  if (jump >= 1 || is_remnant(last, mode, lengths * (double)window->count)) {
    return INFINITY;
  }
  double likeness = 0;
  for (size_t s = 0; s < self->count; s++) {
    likeness += dmd_squared_magnitude(cosine(self->last[s], candidate)) / (double)self->count;
  }
  // After a pause only the shape vouches for a mode. Of two that fit alike, the one of like growth and size
  // is the better.
  const double change = fabs(creal(mode->logarithm - last->logarithm)) / resolution;
  return likeness < (lengths > 1.25 ? 0.5 : 0.1)
             ? INFINITY
             : (1 - likeness + jump + change / (1 + change) + fabs(mode->energy - last->energy)) / 4;
}

static int by_cost(const void* first, const void* second) {
  const match* a = first;
  const match* b = second;
  return a->cost != b->cost ? (a->cost > b->cost) - (a->cost < b->cost)
                            : (a->track > b->track) - (a->track < b->track);
}

static void extend(track* self, dmd_window* window, size_t mode) {
  const sighting seen = {window, mode};
  if (self->count > 0) {
    const double complex turn = cosine(seen, self->last[0]);
    const double complex phase = window->modes[mode].paired ? cexp(I * carg(turn)) : copysign(1, creal(turn));
    for (size_t row = 0; row < window->shapes.rows; row++) {
      DMD_AT(window->shapes, row, mode) *= phase;
    }
  }
  self->count = dmd_min(self->count + 1, MEMORY);
  for (size_t s = self->count - 1; s > 0; s--) {
    self->last[s] = self->last[s - 1];
  }
  self->last[0] = seen;
  self->energy += window->modes[mode].energy;
  window->modes[mode].track = self->index + 1;
}

static bool is_open(const track* self, const dmd_window* window) {
  const dmd_window* last = self->last[0].window;
  return last->run == window->run && window->first - last->first <= LONGEST_PAUSE * window->count;
}

// The best matches are made first.
static void continue_tracks(dmd_scope* scope, track* tracks, const size_t* open, size_t open_count,
                            dmd_window* window) {
  match* matches = DMD_NEW(scope, match, open_count * window->mode_count);
  size_t count = 0;
  for (size_t t = 0; t < open_count; t++) {
    for (size_t mode = 0; mode < window->mode_count; mode++) {
      matches[count] = (match){cost_of(&tracks[open[t]], (sighting){window, mode}), open[t], mode};
      count += matches[count].cost < 1;
    }
  }
  qsort(matches, count, sizeof *matches, by_cost);
  for (const match* at = matches; at < matches + count; at++) {
    if (window->modes[at->mode].track == 0 && tracks[at->track].last[0].window != window) {
      extend(&tracks[at->track], window, at->mode);
    }
  }
  dmd_arena_free(&scope->scratch, matches);
}

static int by_energy(const void* first, const void* second) {
  const track* a = first;
  const track* b = second;
  return a->energy != b->energy ? (a->energy < b->energy) - (a->energy > b->energy)
                                : (a->index > b->index) - (a->index < b->index);
}

size_t dmd_follow_modes(dmd_scope* scope, dmd_window* windows, size_t count) {
  size_t modes = 0;
  for (size_t w = 0; w < count; w++) {
    modes += windows[w].mode_count;
  }
  track* tracks = DMD_NEW(scope, track, modes);
  size_t* open = DMD_NEW(scope, size_t, modes);
  size_t track_count = 0;
  size_t open_count = 0;
  for (dmd_window* window = windows; window < windows + count; window++) {
    size_t kept = 0;
    for (size_t t = 0; t < open_count; t++) {
      open[kept] = open[t];
      kept += is_open(&tracks[open[t]], window);
    }
    open_count = kept;
    continue_tracks(scope, tracks, open, open_count, window);
    for (size_t mode = 0; mode < window->mode_count; mode++) {
      if (window->modes[mode].track == 0) {
        open[open_count++] = tracks[track_count].index = track_count;
        extend(&tracks[track_count++], window, mode);
      }
    }
  }
  qsort(tracks, track_count, sizeof *tracks, by_energy);
  size_t* numbers = DMD_NEW(scope, size_t, track_count);
  for (size_t t = 0; t < track_count; t++) {
    numbers[tracks[t].index] = t + 1;
  }
  for (dmd_window* window = windows; window < windows + count; window++) {
    for (size_t mode = 0; mode < window->mode_count; mode++) {
      window->modes[mode].track = numbers[window->modes[mode].track - 1];
    }
  }
  return track_count;
}
