#include "input/weights.h"

#include "geometry/cell_sizes.h"
#include "input/columns.h"
#include "support/matrix.h"
#include "support/ranks.h"

#include <math.h>
#include <string.h>

typedef struct scales {
  dmd_weighed* blocks;
  size_t count;
  dmd_association association;
  const dmd_coverage_settings* settings;
} scales;

static void keep_only(dmd_flags flags, double* weights, size_t count) {
  for (size_t i = 0; flags != NULL && i < count; i++) {
    weights[i] = flags[i] ? weights[i] : 0;
  }
}

static double* ones(dmd_scope* scope, size_t count) {
  double* weights = dmd_arena_reserve(scope, &scope->scratch, count, sizeof(double));
  for (size_t i = 0; i < count; i++) {
    weights[i] = 1;
  }
  return weights;
}

static dmd_cell_walk walk_cells(dmd_scope* scope, const dmd_marked_block* block) {
  return dmd_walk_cells(scope, block->mesh, block->sizes[DMD_ON_POINTS], block->sizes[DMD_ON_CELLS]);
}

static bool same_block(const dmd_place_copy* a, const dmd_place_copy* b) {
  return a->rank == b->rank && a->block == b->block;
}

// A ghost's values may be stale, so its share of the weight goes to the owner.
static void hand_over_ghosts(dmd_place_copy* first, dmd_place_copy* end, bool shares) {
  dmd_place_copy* owner = first;
  while (owner < end && owner->ghost) {
    owner++;
  }
  for (dmd_place_copy* copy = first; copy < end; copy++) {
    if (copy->ghost && owner < end && shares) {
      owner->weight += copy->weight;
    }
    copy->weight = copy->ghost ? 0 : copy->weight;
  }
}

static void settle(dmd_scope* scope, const scales* self, dmd_place_copy* first, dmd_place_copy* end,
                   dmd_association association, bool shares) {
  hand_over_ghosts(first, end, shares);
  const dmd_place_copy* counted = NULL;
  double holders = 0;
  for (const dmd_place_copy *copy = first, *previous = NULL; copy < end; copy++) {
    if (copy->weight > 0) {
      holders += previous == NULL || !same_block(previous, copy);
      counted = counted != NULL ? counted : copy;
      previous = copy;
    }
  }
  for (const dmd_place_copy* copy = first; counted != NULL && copy < end; copy++) {
    if (copy->weight > 0 && copy->rank == scope->context->ranks.rank) {
      dmd_weighed* own = &self->blocks[copy->block];
      own->weights[copy->element] = shares ? copy->weight : copy->weight / holders;
      if (!same_block(copy, counted)) {
        own->repeated = own->repeated != NULL ? own->repeated
                                              : DMD_NEW(scope, unsigned char, own->block->sizes[association]);
        own->repeated[copy->element] = 1;
      }
    }
  }
}

// The copies of a place each hold a share of its weight, or else the whole. Every copy that is not a ghost
// ends with a share, so nothing is lost where coincident points hold different values, as on the two sides of
// a baffle.
static void share(dmd_scope* scope, const scales* self, dmd_association association, bool shares) {
  for (dmd_weighed* own = self->blocks; own < self->blocks + self->count; own++) {
    own->owned = dmd_owned(scope, own->block, association);
    own->repeated = NULL;
  }
  size_t count = 0;
  dmd_place_copy* copies = dmd_shared_places(scope, self->blocks, self->count, association, &count);
  for (size_t first = 0, end = 0; first < count; first = end) {
    while (end < count && memcmp(copies[first].place, copies[end].place, sizeof copies->place) == 0) {
      end++;
    }
    settle(scope, self, copies + first, copies + end, association, shares);
  }
  dmd_arena_free(&scope->scratch, copies);
  for (dmd_weighed* own = self->blocks; own < self->blocks + self->count; own++) {
    keep_only(own->owned, own->weights, own->block->sizes[association]);
  }
}

// From the weight array: its own values, or for cells the mean of their points'. NaN and a block without the
// array have no weight.
static double* given_weights(dmd_scope* scope, const dmd_marked_block* block, dmd_association association) {
  const bool averaged = association == DMD_ON_CELLS && block->weights[DMD_ON_CELLS] == NULL;
  const dmd_data_array* array = block->weights[averaged ? DMD_ON_POINTS : association];
  if (array == NULL) {
    return DMD_NEW(scope, double, block->sizes[association]);
  }
  double* given = dmd_column_numbers(scope, array, 0, array->tuples, "");
  keep_only(dmd_without_fills(scope, array), given, array->tuples);
  for (size_t i = 0; i < array->tuples; i++) {
    DMD_REQUIRE(scope, !(given[i] < 0) && !isinf(given[i]), DMD_BAD_INPUT,
                "The weight array \"%s\" is %g at index %zu. Weights must be finite and not negative.",
                array->name, given[i], i);
    given[i] = isnan(given[i]) ? 0 : given[i];
  }
  if (!averaged) {
    return given;
  }
  double* means = DMD_NEW(scope, double, block->sizes[DMD_ON_CELLS]);
  for (dmd_cell_walk cell = walk_cells(scope, block); dmd_next_cell(&cell);) {
    for (size_t i = 0; i < cell.count; i++) {
      means[cell.index] += given[cell.points[i]] / (double)cell.count;
    }
  }
  return means;
}

// Where weights come from, beside the dimensions 1 to 3 of cells.
enum { COUNTED = 0, GIVEN = 4 };

static double* raw_weights(dmd_scope* scope, const dmd_marked_block* block, dmd_association association,
                           size_t source) {
  if (source == GIVEN) {
    return given_weights(scope, block, association);
  }
  if (source != COUNTED) {
    return dmd_cell_sizes(scope, block->mesh, block->sizes[DMD_ON_POINTS], block->sizes[DMD_ON_CELLS],
                          source);
  }
  return ones(scope, block->sizes[association]);
}

// Cells, or the rows of a table.
static void weigh_cells(dmd_scope* scope, const scales* self, size_t source) {
  const bool for_points = self->association == DMD_ON_POINTS;
  const dmd_association association = for_points ? DMD_ON_CELLS : self->association;
  bool unmarked_overlap = false;
  for (dmd_weighed* own = self->blocks; own < self->blocks + self->count; own++) {
    const dmd_marked_block* block = own->block;
    const size_t count = block->sizes[association];
    own->weights = raw_weights(scope, block, association, source);
    for (size_t cell = 0; block->mesh != NULL && block->mesh->sizes != NULL && cell < count; cell++) {
      own->weights[cell] = block->mesh->sizes[cell] > 0 ? own->weights[cell] : 0;
    }
    keep_only(dmd_owned(scope, block, association), own->weights, count);
    if (!for_points || block->mask[DMD_ON_POINTS] == NULL) {
      keep_only(dmd_in_mask(scope, block, association, NULL), own->weights, count);
    }
    if (for_points && dmd_unblanked(scope, block, DMD_ON_POINTS) == NULL) {
      keep_only(dmd_unblanked(scope, block, DMD_ON_CELLS), own->weights, count);
    }
    // A solver that marks only its ghost points leaves the cells between them in two places.
    unmarked_overlap |= block->ghosts[DMD_ON_CELLS] == NULL && dmd_owned(scope, block, DMD_ON_POINTS) != NULL;
  }
  if (dmd_ranks_any(scope, unmarked_overlap)) {
    share(scope, self, DMD_ON_CELLS, false);
  }
}

static void weigh_points(dmd_scope* scope, const scales* self, size_t source, bool from_cells) {
  if (from_cells) {
    weigh_cells(scope, self, source);
  }
  for (dmd_weighed* own = self->blocks; own < self->blocks + self->count; own++) {
    const size_t count = own->block->sizes[DMD_ON_POINTS];
    double* sizes = own->weights;
    own->weights =
        from_cells ? DMD_NEW(scope, double, count) : raw_weights(scope, own->block, DMD_ON_POINTS, source);
    if (from_cells) {
      for (dmd_cell_walk cell = walk_cells(scope, own->block); dmd_next_cell(&cell);) {
        const double part = sizes[cell.index] / (double)dmd_max(cell.count, 1);
        for (size_t i = 0; i < cell.count; i++) {
          own->weights[cell.points[i]] += part;
        }
      }
      dmd_arena_free(&scope->scratch, sizes);
    }
    keep_only(dmd_in_mask(scope, own->block, DMD_ON_POINTS, NULL), own->weights, count);
  }
  share(scope, self, DMD_ON_POINTS, from_cells);
}

static void narrow_towards_poles(dmd_scope* scope, const dmd_weighed* own, dmd_association association) {
  const dmd_mesh* mesh = own->block->mesh;
  DMD_REQUIRE(scope, dmd_is_placed(mesh), DMD_BAD_SETTING,
              "Weighting Spherical needs points whose x and y are longitude and latitude. Use WeightArray.");
  dmd_cell_walk cell = walk_cells(scope, own->block);
  for (size_t i = 0; i < own->block->sizes[association] && !mesh->globe; i++) {
    double at[3] = {0};
    if (association == DMD_ON_POINTS) {
      dmd_locate_point(mesh, i, at);
    } else if (dmd_next_cell(&cell)) {
      dmd_locate_cell(&cell, at);
    }
    DMD_REQUIRE(scope, !(fabs(at[1]) > 90.001), DMD_BAD_SETTING,
                "Weighting Spherical takes y for the latitude in degrees, but the mesh reaches y = %g. Set "
                "Weighting to Volume, or transform the mesh.",
                at[1]);
    own->weights[i] *= fmax(cos(at[1] * M_PI / 180), 0);
  }
}

static bool weigh(dmd_scope* scope, const scales* self, size_t source, bool points_from_cells) {
  if (self->association == DMD_ON_POINTS) {
    weigh_points(scope, self, source, points_from_cells);
  } else {
    weigh_cells(scope, self, source);
  }
  bool any = false;
  for (const dmd_weighed* own = self->blocks; own < self->blocks + self->count; own++) {
    if (self->settings->weighting == DMD_WEIGH_SPHERICAL && source != GIVEN) {
      narrow_towards_poles(scope, own, self->association);
    }
    for (size_t i = 0; i < own->block->sizes[self->association] && !any; i++) {
      any = own->weights[i] > 0;
    }
  }
  return dmd_ranks_any(scope, any);
}

static bool is_set(const char* name) {
  return name != NULL && *name != '\0';
}

void dmd_weigh_blocks(dmd_scope* scope, dmd_weighed* blocks, size_t count, dmd_association association,
                      const dmd_coverage_settings* settings) {
  const scales self = {blocks, count, association, settings};
  enum { HIGHEST, UNPLACED, ON_POINTS, ELSEWHERE, FACTS };
  double found[FACTS] = {0};
  for (const dmd_weighed* own = blocks; own < blocks + count; own++) {
    const dmd_data_array* const* given = own->block->weights;
    found[HIGHEST] = fmax(found[HIGHEST], (double)dmd_highest_dimension(own->block->mesh));
    double first[3] = {0};
    if (dmd_is_placed(own->block->mesh) && settings->weighting != DMD_WEIGH_UNIFORM) {
      dmd_locate_point(own->block->mesh, 0, first);
    }
    found[UNPLACED] += isnan(first[0]) != 0;
    found[ON_POINTS] += given[DMD_ON_POINTS] != NULL;
    found[ELSEWHERE] += given[DMD_ON_CELLS] != NULL || given[DMD_ON_ROWS] != NULL;
  }
  dmd_ranks_maximum(scope, found, FACTS);
  const bool given = found[ON_POINTS] + found[ELSEWHERE] > 0;
  DMD_REQUIRE(scope, given || !is_set(settings->weight_array), DMD_BAD_SETTING,
              "WeightArray \"%s\" is in no block that is fitted. Name one of their arrays, or clear it.",
              settings->weight_array);
  bool weighed = given && weigh(scope, &self, GIVEN, found[ON_POINTS] == 0);
  size_t dimension = settings->weighting == DMD_WEIGH_UNIFORM ? COUNTED : (size_t)found[HIGHEST];
  for (dimension++; !given && !weighed && dimension-- > 0;) {
    weighed = weigh(scope, &self, dimension, dimension != COUNTED);
  }
  if (!given && dimension == COUNTED && found[UNPLACED] > 0) {
    dmd_warn(scope,
             "The mesh's points are NaN, so all values have the same weight. The NetCDF reader does that to "
             "a single level: turn off its Spherical Coordinates, and set Weighting to Spherical.");
  }
  DMD_REQUIRE(
      scope, weighed, DMD_BAD_INPUT, "Nothing is left to fit: every value is a ghost%s%s.",
      given ? " or has weight 0" : "",
      is_set(settings->mask_array)
          ? dmd_format(scope, &scope->scratch, " or lies where MaskArray \"%s\" is 0", settings->mask_array)
          : "");
}
