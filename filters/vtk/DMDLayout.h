// Where the values of a snapshot lie in a VTK object.
#ifndef DMDLayout_h
#define DMDLayout_h

#include "dmd/basis.h"

#include <vtkDataArray.h>
#include <vtkDataObject.h>
#include <vtkSmartPointer.h>

#include <string>
#include <vector>

namespace dmd {

// The filter's properties that say what to take from the input. No names at all picks the default.
struct Selection {
  std::vector<std::string> pointArrays;
  std::vector<std::string> cellArrays;
  std::vector<std::string> columns;
  std::string timeColumn;
  std::string runColumn;
  std::string maskArray;
  bool uniformWeights = false;

  bool operator==(const Selection& other) const {
    return pointArrays == other.pointArrays && cellArrays == other.cellArrays && columns == other.columns &&
           timeColumn == other.timeColumn && runColumn == other.runColumn && maskArray == other.maskArray &&
           uniformWeights == other.uniformWeights;
  }
};

struct Quantity {
  std::string name;
  int association; // vtkDataObject::POINT, CELL or ROW
  int components;
  dmd_type type;
  std::vector<std::string> componentNames; // all or none
};

// One quantity in one block.
struct Piece {
  size_t quantity;
  size_t block; // in dmd::blocks()
  size_t tuples;
  const double* weights = nullptr; // as in dmd_piece
  const unsigned char* repeated = nullptr;
};

// What MeshLayout and TableLayout share: all that the core and the outputs need.
class Layout {
public:
  Layout() = default;
  Layout(const Layout&) = delete;
  Layout& operator=(const Layout&) = delete;
  virtual ~Layout() = default;

  const dmd_layout* core() const { return &core_; }
  const std::vector<Quantity>& quantities() const { return quantities_; }
  const std::vector<Piece>& pieces() const { return pieces_; }
  // The first fitted geometry, without data arrays.
  vtkDataObject* geometry() const { return geometry_; }

protected:
  // Points core_ at the members below, once they are complete.
  void describe();

  std::vector<Quantity> quantities_;
  std::vector<Piece> pieces_;
  std::vector<std::string> channels_;
  vtkSmartPointer<vtkDataObject> geometry_;

private:
  std::vector<dmd_array> coreArrays_;
  std::vector<dmd_piece> corePieces_;
  std::vector<const char*> coreChannels_;
  dmd_layout core_{};
};

} // namespace dmd

#endif
