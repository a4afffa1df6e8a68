// Runs any of the plugin's decompositions without ParaView, and prints its tables.
//
//   tables FILTER FILE POINTS [PROPERTY VALUE]...
//
// FILE holds raw doubles, one snapshot of POINTS values after another, at times 0, 1, 2, ...
#include <dmd.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static dmd_context context;

static void check(dmd_status status) {
  if (status != DMD_OK) {
    (void)fprintf(stderr, "%s\n", context.message);
    exit(EXIT_FAILURE);
  }
}

static void require(bool condition, const char* message) {
  (void)snprintf(context.message, sizeof context.message, "%s", message);
  check(condition ? DMD_OK : DMD_BAD_INPUT);
}

static void set(dmd_analysis* analysis, const char* name, const char* value) {
  char* end = NULL;
  const double number = strtod(value, &end);
  check(*end == '\0' ? dmd_analysis_set_numbers(&context, analysis, name, &number, 1)
                     : dmd_analysis_set_texts(&context, analysis, name, &value, 1));
}

static void decompose(dmd_analysis* analysis, FILE* file, size_t points) {
  const long bytes = (long)(points * sizeof(double));
  require(fseek(file, 0, SEEK_END) == 0 && ftell(file) >= bytes, "The file holds no snapshot.");
  const size_t steps = (size_t)(ftell(file) / bytes);
  double* times = calloc(steps + points, sizeof(double));
  require(times != NULL, "Out of memory.");
  double* values = times + steps;
  for (size_t step = 0; step < steps; step++) {
    times[step] = (double)step;
  }
  const dmd_data_block block = {.sizes[DMD_ON_POINTS] = points};
  const dmd_data_array array = {
      .name = "u", .tuples = points, .components = 1, .type = DMD_FLOAT64, .values = values};
  const dmd_data snapshot = {
      .blocks = &block, .block_count = 1, .arrays = &array, .array_count = 1, .time = NAN};

  const dmd_input input = {.times = times, .time_count = steps, .change = DMD_REPLACED};
  const dmd_update update = {.inputs = &input, .input_count = 1, .goal = DMD_GOAL_TABLES, .time = NAN};
  dmd_request request;
  check(dmd_analysis_begin(&context, analysis, &update, &request));
  while (request.need != DMD_NEEDS_NOTHING) {
    require(fseek(file, (long)request.listed * bytes, SEEK_SET) == 0 &&
                fread(values, sizeof(double), points, file) == points,
            "The file cannot be read.");
    check(dmd_analysis_take(&context, analysis, &snapshot, &request));
  }
  check(dmd_analysis_finish(&context, analysis));
  free(times);
}

// A line for each column: the table's name, the column's, and its values, with tabs between them.
static void print(const char* name, const dmd_data* table) {
  for (size_t a = 0; table != NULL && a < table->array_count; a++) {
    const dmd_data_array* column = &table->arrays[a];
    printf("%s\t%s", name, column->name);
    for (size_t row = 0; row < column->tuples; row++) {
      printf("\t%.17g", ((const double*)column->values)[row]);
    }
    printf("\n");
  }
}

int main(int count, char** words) {
  require(count >= 4 && count % 2 == 0, "Usage: tables FILTER FILE POINTS [PROPERTY VALUE]...");
  dmd_analysis* analysis = NULL;
  check(dmd_analysis_create(&context, words[1], &analysis));
  for (int word = 4; word < count; word += 2) {
    set(analysis, words[word], words[word + 1]);
  }
  const size_t points = strtoul(words[3], NULL, 10);
  require(points > 0, "POINTS must be a number above 0.");
  FILE* file = fopen(words[2], "rb");
  require(file != NULL, "The file cannot be opened.");
  decompose(analysis, file, points);
  (void)fclose(file);
  for (size_t port = 1; dmd_filter_port(words[1], port) != NULL; port++) {
    print(dmd_filter_port(words[1], port), dmd_analysis_output(analysis, port));
  }
  dmd_analysis_destroy(analysis);
  return 0;
}
