// What the name of an array or column suggests.
#ifndef DMD_INPUT_NAMES_H
#define DMD_INPUT_NAMES_H

#include <stdbool.h>

// Whether the name has one of the lower-case words, which spaces separate. "MaterialID_2" has "material" and
// "id".
bool dmd_has_word(const char* name, const char* words);

// "Time (s)" and "elapsed_time" name the time; "reaction_time" names a channel, and "T" a temperature.
bool dmd_names_time(const char* name);

// Empty, or made up for a column that had no name.
bool dmd_is_unnamed(const char* name);

// But for surrounding spaces and a byte-order mark.
bool dmd_same_name(const char* a, const char* b);

#endif
