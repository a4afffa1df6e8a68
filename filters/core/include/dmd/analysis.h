// An analysis is a filter without a host. It makes every decision, and its host only fetches and attaches
// arrays:
//
//   status = dmd_analysis_begin(context, analysis, &update, &request);
//   while (status == DMD_OK && request.need != DMD_NEEDS_NOTHING)
//     status = dmd_analysis_take(context, analysis, fetch(&request), &request);
//   then dmd_analysis_finish, and dmd_analysis_output for each port.
//
// An update does only what the changes since the last one cost, and may be given up at any point. Its calls
// are collective when there is work to do, and otherwise silent. Progress runs from 0 to 1 over a whole
// update.
#ifndef DMD_ANALYSIS_H
#define DMD_ANALYSIS_H

#include "dmd/data.h"
#include "dmd/model.h"
#include "dmd/properties.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct dmd_analysis dmd_analysis;

// `filter` is a dmd_filter_name, such as "DynamicModeDecomposition" or "DMDReconstruction".
DMD_API dmd_status dmd_analysis_create(dmd_context* context, const char* filter, dmd_analysis** analysis);
DMD_API void dmd_analysis_destroy(dmd_analysis* analysis);

// These copy the values, and refuse only an unknown name or the wrong kind or count. Ranges are checked when
// an update begins, since settings are often half made before that. A choice takes its index or its text.
DMD_API dmd_status dmd_analysis_set_numbers(dmd_context* context, dmd_analysis* analysis, const char* name,
                                            const double* numbers, size_t count);
DMD_API dmd_status dmd_analysis_set_texts(dmd_context* context, dmd_analysis* analysis, const char* name,
                                          const char* const* texts, size_t count);

// A property's values until it is next set: numbers or texts, and for a choice both. No property: all zeros.
typedef struct dmd_setting {
  const dmd_property* property;
  size_t count;
  const double* numbers;
  const char* const* texts;
} dmd_setting;

DMD_API dmd_setting dmd_analysis_get(const dmd_analysis* analysis, const char* name);

typedef enum dmd_change {
  DMD_UNCHANGED,
  DMD_MODIFIED, // its data may differ; while steps are accumulated, that is the next step
  DMD_REPLACED  // it is another source
} dmd_change;

// A source of data, the same on every rank.
typedef struct dmd_input {
  size_t port;         // as dmd_filter_input numbers them; several inputs on port 0 are several runs
  const double* times; // the steps that it offers, as it lists them
  size_t time_count;
  bool table;
  bool live;         // a running simulation, which holds only its current step
  dmd_change change; // since the last update
} dmd_input;

typedef enum dmd_goal {
  DMD_GOAL_ALL,
  DMD_GOAL_TABLES, // all but the fields of port 0, which are as large as the mesh
  DMD_GOAL_TIMES,  // only dmd_analysis_times
  DMD_GOAL_STEP    // takes a simulation's step, and solves only if SolveEvery says so
} dmd_goal;

typedef struct dmd_update {
  const dmd_input* inputs; // by port
  size_t input_count;
  dmd_goal goal;
  double time; // that the outputs are asked for; NaN = none
} dmd_update;

typedef enum dmd_need {
  DMD_NEEDS_NOTHING,
  DMD_NEEDS_SURVEY,     // all arrays of a step, to choose from
  DMD_NEEDS_FIRST_STEP, // the chosen arrays, the field data and all of the mesh, which is that of port 0
  DMD_NEEDS_STEP,       // the chosen arrays, on that mesh
  DMD_NEEDS_TABLE,      // all columns, with the rows of all ranks; if of input port 0, port 0 is a table
  DMD_NEEDS_MODES       // all arrays, and the field data of all blocks; its mesh is the mesh of port 0
} dmd_need;

typedef struct dmd_request {
  dmd_need need;
  size_t input;     // in the update's list
  double time;      // NaN = whatever the input holds
  const char* step; // for messages, as in "step 3 (time 0.3)"
  // The arrays that are needed, where they exist, by name and association. Others, global ids apart, may be
  // left out or come without values.
  const dmd_data_array* chosen;
  size_t chosen_count;
  bool again;    // this step is asked for again after another, so a copy saves reading it twice
  bool outdated; // earlier outputs are void: release them now, so that two sets never need memory together
  size_t listed; // the index of `time` in the input's list
} dmd_request;

// The update must last until it is finished or given up.
DMD_API dmd_status dmd_analysis_begin(dmd_context* context, dmd_analysis* analysis, const dmd_update* update,
                                      dmd_request* request);

// Answers the request, and makes the next. A table must last until the update ends, and the values of modes
// until modes are next needed; other data is not needed after the call.
DMD_API dmd_status dmd_analysis_take(dmd_context* context, dmd_analysis* analysis, const dmd_data* data,
                                     dmd_request* request);

// Answers every request for the current input from memory. `first` is the step that the input lists first,
// and the values of its array a lie strides[a] bytes further at each later one.
DMD_API dmd_status dmd_analysis_take_series(dmd_context* context, dmd_analysis* analysis,
                                            const dmd_data* first, const ptrdiff_t* strides,
                                            dmd_request* request);

// Fits and fills the ports, as far as that is due.
DMD_API dmd_status dmd_analysis_finish(dmd_context* context, dmd_analysis* analysis);

// These hold until the next update begins. A port is NULL while it is empty; tables are on rank 0. Port 0 of
// a decomposition can be given as it is to a "DMDReconstruction" that needs modes.
DMD_API const dmd_data* dmd_analysis_output(const dmd_analysis* analysis, size_t port);
DMD_API const dmd_model* dmd_analysis_model(const dmd_analysis* analysis);

// The rising times at which the outputs differ. None if they have no time, or follow the input's.
DMD_API const double* dmd_analysis_times(const dmd_analysis* analysis, size_t* count);

// Whether, with these inputs, the outputs follow the steps of the first, as when they are accumulated.
DMD_API bool dmd_analysis_follows_input(const dmd_analysis* analysis, const dmd_update* update);

// Whether to show the user an error. While steps are accumulated each kind is news only once, as with
// warnings.
DMD_API bool dmd_analysis_is_news(dmd_analysis* analysis, const char* message);

#ifdef __cplusplus
}
#endif

#endif
