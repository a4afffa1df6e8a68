#include "input/shared_places.h"

#include "geometry/cells.h"
#include "support/matrix.h"
#include "support/ranks.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

// Past this many blocks a rank is described by one box, so that no work grows with the square of the blocks.
enum { MOST_BOXES = 256 };

// The least coordinates negated, then the greatest, so that a hull is a maximum.
typedef struct box {
  double reach[6];
} box;

static const box NOWHERE = {{-DBL_MAX, -DBL_MAX, -DBL_MAX, -DBL_MAX, -DBL_MAX, -DBL_MAX}};

static box box_at(const double at[3]) {
  return (box){{-at[0], -at[1], -at[2], at[0], at[1], at[2]}};
}

static void widen(box* hull, box other) {
  for (size_t i = 0; i < 6; i++) {
    hull->reach[i] = other.reach[i] > hull->reach[i] ? other.reach[i] : hull->reach[i];
  }
}

static bool meet(const box* a, const box* b, double margin) {
  bool close = true;
  for (size_t i = 0; i < 6; i++) {
    close &= a->reach[i] + b->reach[(i + 3) % 6] >= -margin;
  }
  return close;
}

static box box_of(const dmd_marked_block* block) {
  box hull = NOWHERE;
  for (size_t point = 0; dmd_is_placed(block->mesh) && point < block->sizes[DMD_ON_POINTS]; point++) {
    double at[3];
    dmd_locate_point(block->mesh, point, at);
    widen(&hull, box_at(at));
  }
  return hull;
}

typedef struct search {
  dmd_association association;
  box* boxes; // of all ranks
  size_t box_count;
  size_t first_box; // of this rank
  box own;
  // Positions that differ by rounding, as those of two images with different origins do, share a lattice
  // cell.
  box whole;
  double pitch;
  dmd_place_copy* copies;
  size_t count;
  size_t room;
} search;

static void gather_boxes(dmd_scope* scope, search* self, const box* own, size_t count) {
  const dmd_ranks ranks = scope->context->ranks;
  const size_t size = dmd_max((size_t)ranks.size, 1);
  double* counts = DMD_NEW(scope, double, size);
  counts[ranks.rank] = (double)count;
  dmd_ranks_sum(scope, counts, size);
  for (size_t rank = 0; rank < size; self->box_count += (size_t)counts[rank++]) {
    self->first_box = rank == (size_t)ranks.rank ? self->box_count : self->first_box;
  }
  self->boxes = DMD_NEW(scope, box, self->box_count);
  memcpy(self->boxes + self->first_box, own, count * sizeof(box));
  dmd_ranks_sum(scope, (double*)self->boxes, 6 * self->box_count);
  for (size_t b = 0; b < self->box_count; b++) {
    widen(&self->whole, self->boxes[b]);
  }
  for (size_t axis = 0; axis < 3; axis++) {
    self->pitch = fmax(self->pitch, ldexp(self->whole.reach[axis] + self->whole.reach[axis + 3], -31));
  }
}

static uint32_t lattice_cell(const search* self, size_t axis, double coordinate) {
  // The offset keeps round fractions of the whole away from the lattice's walls.
  return (uint32_t)fmin(fmax((coordinate + self->whole.reach[axis]) / self->pitch + 0.381966, 0), 4e9);
}

static void add(dmd_scope* scope, search* self, dmd_place_copy copy) {
  if (self->count == self->room) {
    self->copies = dmd_arena_grow(scope, &scope->scratch, self->copies, &self->room, sizeof copy);
  }
  self->copies[self->count++] = copy;
}

// Adds those of a block's elements that lie in a box other than `own_box`.
static void collect(dmd_scope* scope, search* self, const dmd_weighed* source, size_t index,
                    const box* bounds, size_t own_box) {
  const dmd_marked_block* block = source->block;
  box* overlaps = DMD_NEW(scope, box, self->box_count);
  size_t overlap_count = 0;
  for (size_t b = 0; b < self->box_count; b++) {
    overlaps[overlap_count] = self->boxes[b];
    overlap_count += b != own_box && meet(&self->boxes[b], bounds, 2 * self->pitch);
  }
  const size_t count = overlap_count > 0 ? block->sizes[self->association] : 0;
  dmd_cell_walk cell =
      dmd_walk_cells(scope, block->mesh, block->sizes[DMD_ON_POINTS], block->sizes[DMD_ON_CELLS]);
  for (size_t element = 0; element < count; element++) {
    double at[3] = {NAN, NAN, NAN};
    if (self->association == DMD_ON_POINTS) {
      dmd_locate_point(block->mesh, element, at);
    } else if (dmd_next_cell(&cell)) {
      dmd_locate_cell(&cell, at);
    }
    const box spot = box_at(at);
    size_t b = 0;
    while (b < overlap_count && !meet(&overlaps[b], &spot, 2 * self->pitch)) {
      b++;
    }
    const bool ghost = !dmd_holds(source->owned, element);
    if (b < overlap_count && !(ghost && source->weights[element] == 0)) {
      add(scope, self,
          (dmd_place_copy){
              {lattice_cell(self, 0, at[0]), lattice_cell(self, 1, at[1]), lattice_cell(self, 2, at[2])},
              ghost,
              scope->context->ranks.rank,
              (uint32_t)index,
              element,
              source->weights[element]});
    }
  }
  dmd_arena_free(&scope->scratch, overlaps);
}

// Each rank tells all the others, which keep what lies within their own bounds. Messages between pairs would
// be fewer, but a solver that shares its communicator with us could receive them.
static void exchange(dmd_scope* scope, search* self) {
  const size_t own_count = self->count;
  uint32_t bounds[2][3];
  for (size_t axis = 0; axis < 3; axis++) {
    bounds[0][axis] = lattice_cell(self, axis, -self->own.reach[axis] - self->pitch);
    bounds[1][axis] = lattice_cell(self, axis, self->own.reach[axis + 3] + self->pitch);
  }
  for (int rank = 0; rank < scope->context->ranks.size; rank++) {
    size_t bytes = own_count * sizeof(dmd_place_copy);
    const dmd_place_copy* copies = dmd_bytes_of_rank(scope, rank, self->copies, &bytes);
    for (size_t c = 0; rank != scope->context->ranks.rank && c < bytes / sizeof *copies; c++) {
      bool within = true;
      for (size_t axis = 0; axis < 3; axis++) {
        within &= bounds[0][axis] <= copies[c].place[axis] && copies[c].place[axis] <= bounds[1][axis];
      }
      if (within) {
        add(scope, self, copies[c]);
      }
    }
    dmd_arena_free(&scope->scratch, (void*)copies);
  }
}

static int by_place(const void* first, const void* second) {
  const dmd_place_copy* a = first;
  const dmd_place_copy* b = second;
  const uint64_t keys[][2] = {{a->place[2], b->place[2]}, {a->place[1], b->place[1]},
                              {a->place[0], b->place[0]}, {(uint64_t)a->rank, (uint64_t)b->rank},
                              {a->block, b->block},       {a->element, b->element}};
  size_t key = 0;
  while (key < 5 && keys[key][0] == keys[key][1]) {
    key++;
  }
  return (keys[key][0] > keys[key][1]) - (keys[key][0] < keys[key][1]);
}

dmd_place_copy* dmd_shared_places(dmd_scope* scope, const dmd_weighed* blocks, size_t block_count,
                                  dmd_association association, size_t* count) {
  *count = 0;
  if (scope->context->ranks.size <= 1 && block_count < 2) {
    return NULL;
  }
  search self = {association, .own = NOWHERE, .whole = NOWHERE, .pitch = DBL_MIN, .room = 1024};
  self.copies = DMD_NEW(scope, dmd_place_copy, self.room);
  box* boxes = DMD_NEW(scope, box, block_count);
  for (size_t b = 0; b < block_count; b++) {
    boxes[b] = box_of(blocks[b].block);
    widen(&self.own, boxes[b]);
  }
  const bool many = block_count > MOST_BOXES;
  gather_boxes(scope, &self, many ? &self.own : boxes, many ? 1 : block_count);
  for (size_t b = 0; b < block_count; b++) {
    if (dmd_is_placed(blocks[b].block->mesh)) {
      collect(scope, &self, &blocks[b], b, &boxes[b], many ? SIZE_MAX : self.first_box + b);
    }
  }
  exchange(scope, &self);
  qsort(self.copies, self.count, sizeof *self.copies, by_place);
  *count = self.count;
  return self.copies;
}
