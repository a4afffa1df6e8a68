// Weights from plain arrays. tests/pipeline/test_weights.py has every kind of mesh.
#include "support.h"

#include "geometry/cell_sizes.h"
#include "input/coverage.h"

#include <string.h>

// A U of area 5, twice as deep as its arms are wide. Its centre lies outside it.
static void check_concave(dmd_scope* scope, void* arguments) {
  const unsigned flipped = *(const unsigned*)arguments;
  const double outline[8][2] = {{0, 0}, {3, 0}, {3, 2}, {2, 2}, {2, 1}, {1, 1}, {1, 2}, {0, 2}};
  double points[16][3];
  int64_t ids[16];
  for (int i = 0; i < 16; i++) {
    memcpy(points[i], (double[]){1e6 + outline[i % 8][0], outline[i % 8][1], i < 8 ? 0 : 2},
           sizeof points[i]);
    ids[i] = i;
  }
  int64_t faces[64] = {10};
  int64_t* next = faces + 1;
  for (unsigned face = 0; face < 10; face++) {
    const int64_t side[] = {face, (face + 1) % 8, (face + 1) % 8 + 8, face + 8};
    const int count = face < 8 ? 4 : 8;
    *next++ = count;
    for (int i = 0; i < count; i++) {
      const int corner = (flipped >> face & 1U) ? count - 1 - i : i;
      *next++ = face < 8 ? side[corner] : face == 8 ? 7 - corner : 8 + corner;
    }
  }
  const dmd_mesh mesh = {.lists = {{1, DMD_INT64, (int64_t[]){0, 16}, ids, NULL, 42}},
                         .points = points,
                         .point_type = DMD_FLOAT64,
                         .faces = faces};
  assert_near(dmd_cell_sizes(scope, &mesh, 16, 1, 3)[0], 10, 1e-12);
}

static void a_concave_polyhedron_has_its_volume_however_its_faces_turn(void** state) {
  (void)state;
  for (unsigned flipped = 0; flipped < 1024; flipped++) {
    run_in_scope(check_concave, &flipped);
  }
}

typedef struct weighing {
  dmd_mesh mesh;
  dmd_data_block block;
  dmd_association association;
  dmd_coverage_settings settings;
  dmd_data_array other;
  double weights[64];
} weighing;

static void weigh(dmd_scope* scope, void* arguments) {
  weighing* self = arguments;
  self->block.mesh = &self->mesh;
  dmd_data_array piece = {
      .name = "u", .association = self->association, .tuples = self->block.sizes[self->association]};
  const dmd_data step = {&self->block, 1, &self->other, self->other.name != NULL, NAN};
  dmd_weigh_pieces(scope, &scope->scratch, &step, &piece, 1, &piece, 1, &self->settings);
  for (size_t i = 0; piece.weights != NULL && i < piece.tuples; i++) {
    self->weights[i] = piece.weights[i];
  }
}

static void a_globe_weighs_by_latitude_and_thickness(void** state) {
  (void)state;
  const double depths[] = {0, 10, 1000};
  const double latitudes[] = {-0.01, 0.01, M_PI / 3 - 0.01, M_PI / 3 + 0.01};
  double points[24][3];
  for (int i = 0; i < 24; i++) {
    const double radius = depths[i / 8];
    const double latitude = latitudes[i / 2 % 4];
    points[i][0] = radius * cos(latitude) * cos(0.01 * (i % 2));
    points[i][1] = radius * cos(latitude) * sin(0.01 * (i % 2));
    points[i][2] = radius * sin(latitude);
  }
  weighing self = {.mesh = {.grid = {2, 4, 3}, .points = points, .point_type = DMD_FLOAT64, .globe = true},
                   .block.sizes = {24, 6},
                   .association = DMD_ON_CELLS};
  run_in_scope(weigh, &self);
  assert_near(self.weights[2] / self.weights[0], 0.5, 1e-4);
  assert_near(self.weights[3] / self.weights[0], 99, 1e-9);
}

static weighing map(void) {
  return (weighing){.mesh = {.grid = {3, 3, 1}, .origin = {0, -60}, .axes = {{10}, {0, 60}, {0, 0, 1}}},
                    .block.sizes = {9, 4}};
}

static void spherical_weighting_takes_y_for_the_latitude(void** state) {
  (void)state;
  weighing self = map();
  self.settings.weighting = DMD_WEIGH_SPHERICAL;
  run_in_scope(weigh, &self);
  assert_near(self.weights[1] / self.weights[4], 0.5 * 0.5, 1e-15);
  dmd_context context = {0};
  self.mesh.origin[1] = 0;
  assert_refused(&context, dmd_run(&context, weigh, &self), DMD_BAD_SETTING, "y = 120");
}

static void a_weight_array_carries_over_and_is_checked(void** state) {
  (void)state;
  double given[] = {4, 8, NAN, 0};
  weighing self = map();
  self.settings.weight_array = "w";
  dmd_context context = {0};
  assert_refused(&context, dmd_run(&context, weigh, &self), DMD_BAD_SETTING, "WeightArray \"w\"");
  self.other = (dmd_data_array){"w", DMD_ON_CELLS, 0, 4, 1, DMD_FLOAT64, .values = given};
  run_in_scope(weigh, &self);
  assert_memory_equal(self.weights, ((double[]){1, 3, 2, 1, 3, 2, 0, 0, 0}), 9 * sizeof(double));
  given[3] = -1;
  assert_refused(&context, dmd_run(&context, weigh, &self), DMD_BAD_INPUT, "-1 at index 3");
}

static void a_cell_with_a_point_that_does_not_exist_is_refused(void** state) {
  (void)state;
  weighing self = {.mesh = {.lists = {{1, DMD_INT32, (int32_t[]){0, 2}, (int32_t[]){0, 2}, NULL, DMD_LINE}},
                            .points = (float[6]){0}},
                   .block.sizes = {2, 1}};
  dmd_context context = {0};
  assert_refused(&context, dmd_run(&context, weigh, &self), DMD_BAD_INPUT, "point 2");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_concave_polyhedron_has_its_volume_however_its_faces_turn),
      cmocka_unit_test(a_globe_weighs_by_latitude_and_thickness),
      cmocka_unit_test(spherical_weighting_takes_y_for_the_latitude),
      cmocka_unit_test(a_weight_array_carries_over_and_is_checked),
      cmocka_unit_test(a_cell_with_a_point_that_does_not_exist_is_refused)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
