// A table whose rows are times and whose columns are channels.
#ifndef DMDTableLayout_h
#define DMDTableLayout_h

#include "DMDLayout.h"
#include "DMDTables.h"

#include <vtkTable.h>

class vtkMultiProcessController;

namespace dmd {

// Rows in the order that dmd_basis_append takes: by run, then by rising time, with no time repeated.
struct Rows {
  std::vector<double> times;
  std::vector<size_t> runs; // from 0, in order of first appearance
  size_t runCount = 0;
  size_t channelCount = 0;
  std::vector<double> values; // row after row
  std::vector<std::string> warnings;

  dmd_values row(size_t index) const { return {&values[index * channelCount], DMD_FLOAT64, nullptr}; }
};

// One quantity, "Value", in one piece. The geometry is a table with one text column, "Channel".
class TableLayout : public Layout {
public:
  TableLayout(vtkTable* first, const Selection& selection);

  // For the first table or any other with the same columns.
  Rows gather(vtkTable* table) const;

  // The column that gives the time; "" when rows are counted.
  const std::string& timeColumn() const { return timeColumn_; }

private:
  struct Channel {
    std::string column;
    int component;
  };

  std::vector<std::string> defaultColumns(vtkTable* table);
  void addChannels(vtkAbstractArray* column);

  std::string timeColumn_;
  std::string runColumn_;
  std::string maskColumn_;
  bool timed_ = false;
  std::vector<Channel> sources_;
  std::vector<std::string> warnings_;
};

} // namespace dmd

#endif
