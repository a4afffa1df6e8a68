// The snapshots that a filter has taken from its inputs.
#ifndef DMDSeries_h
#define DMDSeries_h

#include "DMDHost.h"
#include "DMDInput.h"
#include "DMDMeshLayout.h"
#include "DMDSteps.h"

#include <memory>

namespace dmd {

// The settings whose change makes a filter read its input again.
struct ReadSettings {
  Selection selection;
  std::vector<double> fillValues;
  TimeWindow window;
  int stride = 1;
  double memoryLimit = 0; // MiB for a node; 0 = automatic
  int directions = 0;
  bool logarithmic = false;
  bool accumulate = false;
  int windowSteps = 0;

  bool operator==(const ReadSettings& other) const;
};

// Every function that takes the host is collective, and throws the same Error on every rank.
class Series {
public:
  // `rank` is the one that the fit will ask for.
  Series(Host& host, ReadSettings settings, int rank);

  // Reads each input as a run.
  void read(const std::vector<Input>& inputs);

  // Takes one step of a simulation, unless it has been seen or is not wanted. A new series starts from the
  // checkpoint if that exists. Returns whether the step was taken.
  bool accumulate(const Input& input, std::optional<double> time, const std::string& checkpoint);

  const ReadSettings& settings() const { return settings_; }

  // nullptr until the first step.
  const Layout* layout() const { return layout_.get(); }
  dmd_basis* basis() const { return basis_.get(); }

  // Whether the input was tables of rows, which each rank holds whole.
  bool isReplicated() const { return layout_ != nullptr && mesh_ == nullptr; }

  // For the core's calls on the basis.
  dmd_context& context() const { return isReplicated() ? host_.alone() : host_.world(); }

  // The selection with the arrays that were chosen by default filled in.
  const Selection& selection() const { return selection_; }

private:
  void readRun(const Input& input, const std::vector<double>& times, size_t run, size_t runCount,
               size_t expectedSteps);
  void readTables(const std::vector<Input>& inputs);
  vtkSmartPointer<vtkDataObject> pull(const Input& input, std::optional<double> time,
                                      const std::string& step);
  void startMesh(vtkDataObject* first, const std::string& step, size_t expectedSteps);
  dmd_basis_settings basisSettings(size_t expectedSteps);
  void createBasis(const dmd_basis_settings& settings);
  void append(vtkDataObject* data, double time, size_t run, const std::string& step);

  Host& host_;
  ReadSettings settings_;
  int rank_;
  Selection selection_;
  std::unique_ptr<Layout> layout_;
  const MeshLayout* mesh_ = nullptr;
  std::unique_ptr<dmd_basis, decltype(&dmd_basis_destroy)> basis_{nullptr, dmd_basis_destroy};

  // While accumulating.
  std::optional<double> lastSeen_;
  size_t seen_ = 0;
  int toSkip_ = 0;
};

} // namespace dmd

#endif
