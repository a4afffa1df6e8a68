#include "input/refinement.h"

#include "geometry/cells.h"
#include "support/matrix.h"
#include "support/ranks.h"

#include <math.h>
#include <string.h>

// Each patch is its level, then its box.
enum { PATCH = 7 };

static dmd_flags uncovered_cells(dmd_scope* scope, const dmd_marked_block* block, const double* patches,
                                 size_t count) {
  const dmd_mesh* mesh = block->mesh;
  double corners[2][3];
  dmd_locate_point(mesh, 0, corners[0]);
  dmd_locate_point(mesh, block->sizes[DMD_ON_POINTS] - 1, corners[1]);
  const size_t cells[] = {dmd_max(mesh->grid[0], 2) - 1, dmd_max(mesh->grid[1], 2) - 1,
                          dmd_max(mesh->grid[2], 2) - 1};
  const size_t total = cells[0] * cells[1] * cells[2];
  unsigned char* flags = memset(DMD_NEW(scope, unsigned char, total), 1, total);
  for (const double* patch = patches; patch < patches + PATCH * count; patch += PATCH) {
    // The first and one past the last cell along each axis.
    size_t range[6] = {0};
    bool covers = patch[0] > (double)mesh->level;
    for (size_t end = 0; end < 6 && covers; end++) {
      const size_t axis = end / 2;
      const double length = corners[1][axis] - corners[0][axis];
      const double share = length > 0 ? (patch[1 + end] - corners[0][axis]) / length : (double)(end % 2);
      range[end] = (size_t)llround(fmin(fmax(share, 0), 1) * (double)cells[axis]);
      covers = end % 2 == 0 || range[end - 1] < range[end];
    }
    for (size_t k = range[4]; covers && k < range[5]; k++) {
      for (size_t j = range[2]; j < range[3]; j++) {
        memset(flags + (k * cells[1] + j) * cells[0] + range[0], 0, range[1] - range[0]);
      }
    }
  }
  return flags;
}

static bool is_patch(const dmd_marked_block* block) {
  return block->mesh != NULL && block->mesh->level > 0 && block->mesh->grid[0] > 0 &&
         block->sizes[DMD_ON_CELLS] > 0;
}

void dmd_find_refined_cells(dmd_scope* scope, dmd_marked_block* blocks, size_t count) {
  double most = 0;
  for (size_t b = 0; b < count; b++) {
    most = is_patch(&blocks[b]) ? (double)(b + 1) : most;
  }
  dmd_ranks_maximum(scope, &most, 1);
  const size_t patch_count = (size_t)most;
  double* patches = DMD_NEW(scope, double, PATCH* patch_count);
  for (size_t i = 0; i < PATCH * patch_count; i++) {
    const dmd_mesh* mesh = i / PATCH < count && is_patch(&blocks[i / PATCH]) ? blocks[i / PATCH].mesh : NULL;
    patches[i] = mesh == NULL ? -INFINITY : i % PATCH == 0 ? (double)mesh->level : mesh->box[i % PATCH - 1];
  }
  dmd_ranks_maximum(scope, patches, PATCH * patch_count);
  for (dmd_marked_block* block = blocks; block < blocks + count; block++) {
    if (is_patch(block) && (scope->context->ranks.size > 1 || block->ghosts[DMD_ON_CELLS] == NULL)) {
      block->unrefined = uncovered_cells(scope, block, patches, patch_count);
    }
  }
}
