#include "basis/intake.h"

#include "support/vectorize.h"

#include <float.h>
#include <math.h>

// What NetCDF, GRIB and their writers put where there is no data, of either sign.
static const double HUGE_FILLS[] = {1e20,       1e30,     1e32, 1e33, 1e34,    1e35,   1e36,
                                    9.96921e36, 9.999e20, 1e37, 1e38, FLT_MAX, DBL_MAX};
// These could be measurements too.
static const double MODEST_FILLS[] = {-999, -9999, -32767, -32768, -99999};
static const float LOWEST_PLAIN = -998;
static const float LEAST_HUGE = 9e19F;

// The common case: no conversion, and nothing that could be a fill value. Returns false if there might be.
DMD_VECTORIZED static bool copy_plain(void* restrict to, const void* restrict from, size_t size,
                                      size_t count) {
  int plain = 1;
  if (size == sizeof(float)) {
    for (size_t i = 0; i < count; i++) {
      const float value = ((float*)to)[i] = ((const float*)from)[i];
      plain &= (value > LOWEST_PLAIN) & (value < LEAST_HUGE);
    }
  } else {
    for (size_t i = 0; i < count; i++) {
      const double value = ((double*)to)[i] = ((const double*)from)[i];
      plain &= (value > LOWEST_PLAIN) & (value < LEAST_HUGE);
    }
  }
  return plain;
}

#define CONVERT(tag, type)                                                                                   \
  case tag:                                                                                                  \
    for (size_t i = 0; i < count; i++) {                                                                     \
      to[i] = (double)((const type*)values->data)[first + i];                                                \
    }                                                                                                        \
    break

DMD_VECTORIZED static void convert(double* restrict to, const dmd_values* values, size_t first,
                                   size_t count) {
  switch (values->type) {
    CONVERT(DMD_FLOAT32, float);
    CONVERT(DMD_FLOAT64, double);
    CONVERT(DMD_INT8, int8_t);
    CONVERT(DMD_UINT8, uint8_t);
    CONVERT(DMD_INT16, int16_t);
    CONVERT(DMD_UINT16, uint16_t);
    CONVERT(DMD_INT32, int32_t);
    CONVERT(DMD_UINT32, uint32_t);
    CONVERT(DMD_INT64, int64_t);
    CONVERT(DMD_UINT64, uint64_t);
  }
}

// How many values lie in [low, high].
DMD_VECTORIZED static size_t count_within(const double* values, size_t count, double low, double high) {
  size_t within = 0;
  for (size_t i = 0; i < count; i++) {
    within += (values[i] >= low) & (values[i] <= high);
  }
  return within;
}

DMD_VECTORIZED static void blank_within(double* values, size_t count, double low, double high) {
  for (size_t i = 0; i < count; i++) {
    values[i] = (values[i] >= low) & (values[i] <= high) ? NAN : values[i];
  }
}

static bool is_huge_fill(double value) {
  for (size_t k = 0; k < sizeof HUGE_FILLS / sizeof *HUGE_FILLS; k++) {
    if (fabs(fabs(value) - HUGE_FILLS[k]) <= 1e-6 * HUGE_FILLS[k]) {
      return true;
    }
  }
  return false;
}

static void blank_modest_fills(double* values, size_t count) {
  if (count_within(values, count, -INFINITY, LOWEST_PLAIN) > 0) {
    for (size_t k = 0; k < sizeof MODEST_FILLS / sizeof *MODEST_FILLS; k++) {
      const double fill = MODEST_FILLS[k];
      const size_t hits = count_within(values, count, fill, fill);
      // Among values of its own size it is a measurement.
      if (hits > 0 && hits == count_within(values, count, 2 * fill, fill / 2)) {
        blank_within(values, count, fill, fill);
      }
    }
  }
}

static bool has_huge(const double* values, size_t count) {
  return count_within(values, count, LEAST_HUGE, INFINITY) +
             count_within(values, count, -INFINITY, -LEAST_HUGE) >
         0;
}

static void blank_huge(dmd_scope* scope, const dmd_intake* intake, double* values, const double* weights,
                       size_t count) {
  const double largest = intake->sketch->store.value_size == sizeof(float) ? FLT_MAX : DBL_MAX;
  for (size_t i = 0; i < count; i++) {
    const double value = values[i];
    if (fabs(value) >= LEAST_HUGE && is_huge_fill(value)) {
      blank_within(values, count, value, value);
      if (!has_huge(values, count)) {
        return;
      }
    } else if (fabs(value) > largest) {
      DMD_REQUIRE(scope, weights[i] == 0, DMD_BAD_INPUT,
                  "Array '%s' has an infinite value (Inf) at step %zu, time %g. Leave that step out with "
                  "TimeWindow, or the place with MaskArray.",
                  intake->sketch->name, intake->step, intake->time);
      values[i] = NAN;
    }
  }
}

static void take_logarithms(dmd_scope* scope, const dmd_intake* intake, double* values, const double* weights,
                            size_t count) {
  for (size_t i = 0; i < count; i++) {
    DMD_REQUIRE(scope, !(values[i] <= -1) || weights[i] == 0, DMD_BAD_INPUT,
                "The Logarithmic kernel needs values above -1, and array '%s' has %g at step %zu, time %g. "
                "Shift the array, or use the Gaussian or Polynomial kernel.",
                intake->sketch->name, values[i], intake->step, intake->time);
    values[i] = values[i] > -1 ? log1p(values[i]) : NAN;
  }
}

DMD_VECTORIZED static bool same_mask(const double* values, const double* reference, size_t count) {
  size_t differences = 0;
  for (size_t i = 0; i < count; i++) {
    differences += (values[i] != values[i]) ^ (reference[i] != reference[i]);
  }
  return differences == 0;
}

// The values [first, first + count) of a piece, which go to `row` and on within one tile.
static void take_segment(dmd_scope* scope, dmd_intake* intake, const dmd_values* values, size_t first,
                         size_t count, size_t row) {
  const dmd_store* store = &intake->sketch->store;
  const dmd_basis_settings* settings = intake->settings;
  const size_t size = store->value_size;
  const size_t tile = row / store->tile_rows;
  char* slot = (char*)dmd_store_slot(store, tile, dmd_store_snapshot_slot(store, store->snapshots)) +
               row % store->tile_rows * size;
  const double* weights = store->root_weights + row;
  if (intake->has_data && !intake->sketch->unseen[tile] && values->valid == NULL &&
      settings->fill_value_count == 0 && !settings->logarithmic &&
      values->type == (size == sizeof(float) ? DMD_FLOAT32 : DMD_FLOAT64) &&
      copy_plain(slot, (const char*)values->data + first * size, size, count)) {
    return;
  }

  double wide[DMD_TILE_ROWS] = {0};
  convert(wide, values, first, count);
  for (size_t i = 0, tuple = first / intake->components, component = first % intake->components;
       values->valid != NULL && i < count; i++) {
    wide[i] = values->valid[tuple] ? wide[i] : NAN;
    if (++component == intake->components) {
      component = 0;
      tuple++;
    }
  }
  for (size_t k = 0; k < settings->fill_value_count; k++) {
    const double fill = settings->fill_values[k];
    const double as_float = fabs(fill) <= FLT_MAX ? (float)fill : fill;
    blank_within(wide, count, fmin(fill, as_float), fmax(fill, as_float));
  }
  if (has_huge(wide, count)) {
    blank_huge(scope, intake, wide, weights, count);
  }
  blank_modest_fills(wide, count);
  if (settings->logarithmic) {
    take_logarithms(scope, intake, wide, weights, count);
  }
  for (size_t i = 0; i < count && !intake->has_data; i++) {
    intake->has_data = weights[i] > 0 && !isnan(wide[i]);
  }
  intake->mask_changed = intake->mask_changed || !same_mask(wide, store->reference + row, count);
  dmd_narrow(slot, size, wide, count);
}

void dmd_intake_piece(dmd_scope* scope, dmd_intake* intake, const dmd_values* values, size_t first_row,
                      size_t rows) {
  const size_t tile_rows = intake->sketch->store.tile_rows;
  for (size_t done = 0; done < rows;) {
    const size_t count = dmd_min(rows - done, tile_rows - (first_row + done) % tile_rows);
    take_segment(scope, intake, values, done, count, first_row + done);
    done += count;
  }
}

DMD_VECTORIZED static void count_absences(uint32_t* restrict absences, const double* restrict values,
                                          size_t count) {
  for (size_t i = 0; i < count; i++) {
    absences[i] += values[i] != values[i];
  }
}

void dmd_intake_note_mask(dmd_sketch* sketch, size_t steps) {
  const dmd_store* store = &sketch->store;
  const size_t slot = dmd_store_snapshot_slot(store, store->snapshots);
  for (size_t tile = 0; tile < store->tile_count; tile++) {
    const size_t first = tile * store->tile_rows;
    const size_t count = dmd_store_tile_rows(store, tile);
    const dmd_values stored = {.data = dmd_store_slot(store, tile, slot),
                               .type = store->value_size == sizeof(float) ? DMD_FLOAT32 : DMD_FLOAT64};
    double values[DMD_TILE_ROWS] = {0};
    convert(values, &stored, 0, count);
    if (steps > 0) {
      count_absences(sketch->absences + first, values, count);
    }
    bool unseen = false;
    for (size_t i = 0; i < count && sketch->unseen[tile]; i++) {
      if (isnan(store->reference[first + i])) {
        store->reference[first + i] = values[i];
        unseen = unseen || isnan(values[i]);
        if (steps > 0) {
          sketch->absences[first + i] = (uint32_t)steps;
        }
      }
    }
    sketch->unseen[tile] = unseen;
  }
}
