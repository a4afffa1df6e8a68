// Which arrays of a step to decompose. Every rank gets the same answers.
#ifndef DMDArrayChoice_h
#define DMDArrayChoice_h

#include "DMDLayout.h"

#include <map>

class vtkMultiProcessController;

namespace dmd {

// "point", "cell" or "row".
const char* elementName(int association);

// The arrays of all blocks and ranks.
class Inventory {
public:
  // Collective. Values are only looked at if the default has to be picked.
  Inventory(vtkMultiProcessController* controller, vtkDataObject* data, const Selection& selection,
            bool judgeValues);

  using Key = std::pair<int, std::string>; // association and name

  // Marks the arrays that are the same at an earlier step.
  void compareWith(const Inventory& earlier);

  // One array of a mesh, or the numeric columns of a table.
  std::vector<Key> defaults() const;

  // The first selected name that is not there, or "".
  std::string absent() const;

  // The selected arrays, or the default. Throws if one is absent or not numeric.
  std::vector<Quantity> choose(const std::string& step) const;

  struct Entry {
    Quantity quantity;
    int position; // among its block's arrays
    bool numeric;
    bool active;    // the block's scalars or vectors
    bool auxiliary; // ids, normals and the like
    bool fractional;
    bool uneven; // differs between blocks in its number of components
    double low;
    double high;
    unsigned int fingerprint; // of all values
    bool steady;
  };

private:
  void add(const Entry& entry);
  std::vector<Key> selected() const;
  std::string listing() const;

  Selection selection_;
  std::map<Key, Entry> entries_;
};

} // namespace dmd

#endif
