#include "basis/intake.h"

#include "basis/values.h"
#include "support/vectorize.h"

#include <float.h>
#include <math.h>

// The common case: no conversion, and nothing that could be a fill value. Returns false if there might be.
DMD_VECTORIZED static bool copy_plain(void* restrict to, const void* restrict from, size_t size,
                                      size_t count) {
  int plain = 1;
  if (size == sizeof(float)) {
    for (size_t i = 0; i < count; i++) {
      const float value = ((float*)to)[i] = ((const float*)from)[i];
      plain &= (value > DMD_LOWEST_PLAIN) & (value < DMD_LEAST_HUGE);
    }
  } else {
    for (size_t i = 0; i < count; i++) {
      const double value = ((double*)to)[i] = ((const double*)from)[i];
      plain &= (value > DMD_LOWEST_PLAIN) & (value < DMD_LEAST_HUGE);
    }
  }
  return plain;
}

static void refuse_infinities(dmd_scope* scope, const dmd_intake* intake, double* values,
                              const double* weights, size_t count) {
  const double largest = intake->sketch->store.value_size == sizeof(float) ? FLT_MAX : DBL_MAX;
  for (size_t i = 0; i < count; i++) {
    if (fabs(values[i]) > largest) {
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
  if (dmd_read_values(wide, values, intake->components, first, count, settings->fill_values,
                      settings->fill_value_count)) {
    refuse_infinities(scope, intake, wide, weights, count);
  }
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
    dmd_convert_values(values, &stored, 0, count);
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
