// All that the LAPACK of the Linux packages needs of Fortran's runtime. That library cannot be hidden inside
// ours, since its static form is not position-independent, and a copy beside ours could be mistaken for the
// host's.
#include <stddef.h>

// Fortran's `//`: the result is cut or padded with spaces to its length.
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
void _gfortran_concat_string(size_t length, char* joined, size_t first_length, const char* first,
                             size_t second_length, const char* second) {
  for (size_t i = 0; i < length; i++) {
    const size_t past = i - first_length;
    joined[i] = *(i < first_length ? first + i : past < second_length ? second + past : " ");
  }
}
