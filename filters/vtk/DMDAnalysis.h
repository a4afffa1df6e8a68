// An analysis, run on the inputs of a VTK filter.
#ifndef DMDAnalysis_h
#define DMDAnalysis_h

#include "DMDSupplier.h"

namespace dmd {

// Gives an output port an object of the example's type.
void setType(vtkInformation* port, vtkDataObject* example);

class Analysis {
public:
  Analysis(vtkAlgorithm* filter, const char* name);

  // An error is reported by the filter.
  void set(const char* property, const std::vector<double>& numbers);
  void set(const char* property, const std::vector<std::string>& texts);

  // The lists that are being set value by value.
  struct List {
    std::vector<double> numbers;
    std::vector<std::string> texts;
  };
  List& list(const char* property);

  // With those lists set.
  dmd_analysis* core();

  bool followsInput(const std::vector<Input>& inputs);

  // For DMD_GOAL_ALL it fills the filter's ports, which are empty. If it fails, it returns false and reports
  // one error. Settings are often half made when the times are asked for, so a fault then waits until data
  // is.
  bool update(const std::vector<Input>& inputs, dmd_goal goal, double time);

private:
  std::vector<dmd_input> describe(const std::vector<Input>& inputs) const;
  void run(Host& host, const std::vector<Input>& inputs, dmd_goal goal, double time);
  void fillPorts();

  vtkAlgorithm* filter_;
  Holdings holdings_;
  std::unique_ptr<dmd_analysis, decltype(&dmd_analysis_destroy)> core_{nullptr, dmd_analysis_destroy};
  Wrappers fields_;
  std::map<std::string, List> lists_;
  std::vector<Input::Version> seen_;
};

} // namespace dmd

#endif
