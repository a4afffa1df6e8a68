// What a table's names and cells mean.
#ifndef DMDColumns_h
#define DMDColumns_h

#include <vtkAbstractArray.h>

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace dmd {

// Without surrounding spaces and a byte-order mark.
std::string_view trimmed(std::string_view cell);

// Whether one of the lower-case words is in the name; "MaterialID_2" has "material" and "id".
bool hasWord(const std::string& name, std::initializer_list<std::string_view> words);

bool namesTime(const std::string& name);

// Empty, or one of the usual marks such as "NA".
bool isMissing(std::string_view cell);

// Rows past the end of a short column are empty.
std::string cellText(vtkAbstractArray* column, size_t row);

// Whether the column is numeric, or most of its cells start like a number.
bool looksNumeric(vtkAbstractArray* column);

// One component, with NaN for missing cells. Text is parsed, with a decimal point or comma; a cell that is
// neither a number nor missing throws, with `where` after its row in the message.
std::vector<double> columnNumbers(vtkAbstractArray* column, int component, size_t rows,
                                  const std::string& where = "");

} // namespace dmd

#endif
