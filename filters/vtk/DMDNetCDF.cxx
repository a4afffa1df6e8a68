#include "DMDNetCDF.h"

#include "DMDReaders.h"

#include <vtkFieldData.h>
#include <vtkNetCDFCFReader.h>
#include <vtkPointSet.h>
#include <vtkStringArray.h>
#include <vtk_netcdf.h>

#include <array>
#include <string_view>

namespace dmd {
namespace {

// That of the NetCDF reader behind a producer. Without one, every question about it fails.
struct File {
  explicit File(vtkAlgorithm* producer) {
    auto* reader = readerBehind<vtkNetCDFReader>(producer);
    if (reader != nullptr && nc_open(reader->GetFileName(), NC_NOWRITE, &id) != NC_NOERR) {
      id = -1;
    }
  }
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() { nc_close(id); }

  int id = -1;
};

std::string text(int file, int variable, const char* name) {
  size_t count = 0;
  std::string letters(nc_inq_attlen(file, variable, name, &count) == NC_NOERR ? count : 0, ' ');
  return nc_get_att_text(file, variable, name, letters.data()) == NC_NOERR ? letters : "";
}

std::vector<double> attribute(int file, int variable, const char* name) {
  size_t count = 0;
  std::vector<double> values(nc_inq_attlen(file, variable, name, &count) == NC_NOERR ? count : 0);
  return !values.empty() && nc_get_att_double(file, variable, name, values.data()) == NC_NOERR
             ? values
             : std::vector<double>();
}

} // namespace

std::vector<double> declaredFills(vtkAlgorithm* producer, const std::string& name) {
  const File opened(producer);
  const int file = opened.id;
  int variable = 0;
  nc_type type = NC_NAT;
  if (nc_inq_varid(file, name.c_str(), &variable) != NC_NOERR ||
      nc_inq_vartype(file, variable, &type) != NC_NOERR) {
    return {};
  }
  const std::vector<double> scale = attribute(file, variable, "scale_factor");
  const std::vector<double> offset = attribute(file, variable, "add_offset");
  std::vector<double> fills;
  for (const char* kind : {"_FillValue", "missing_value"}) {
    for (const double stored : attribute(file, variable, kind)) {
      fills.push_back((type == NC_FLOAT ? static_cast<float>(stored) : stored) *
                          (scale.size() == 1 ? scale[0] : 1) +
                      (offset.size() == 1 ? offset[0] : 0));
    }
  }
  return fills;
}

vtkSmartPointer<vtkFieldData> declaredTime(vtkAlgorithm* producer) {
  const File file(producer);
  auto found = vtkSmartPointer<vtkFieldData>::New();
  std::array<char, NC_MAX_NAME + 1> name{};
  for (int axis = 0;
       found->GetNumberOfArrays() == 0 && nc_inq_dimname(file.id, axis, name.data()) == NC_NOERR; ++axis) {
    int variable = 0;
    if (nc_inq_varid(file.id, name.data(), &variable) != NC_NOERR ||
        text(file.id, variable, "units").find(" since ") == std::string::npos) {
      continue;
    }
    for (const std::string key : {"units", "calendar"}) {
      vtkNew<vtkStringArray> array;
      array->SetName(("time_" + key).c_str());
      array->InsertNextValue(text(file.id, variable, key.c_str()));
      found->AddArray(array);
    }
  }
  return found;
}

bool isOnGlobe(vtkDataSet* data, vtkAlgorithm* producer) {
  auto* reader = readerBehind<vtkNetCDFCFReader>(producer);
  // Left to itself, the reader lists points only for longitudes and latitudes.
  if (!reader || !reader->GetSphericalCoordinates() || reader->GetOutputType() != -1 ||
      !vtkPointSet::SafeDownCast(data)) {
    return false;
  }
  while (producer->GetTotalNumberOfInputConnections() > 0) {
    const std::string_view kind = producer->GetClassName();
    if (kind.find("Transform") != std::string_view::npos || kind.find("Warp") != std::string_view::npos) {
      return false;
    }
    producer = producer->GetInputAlgorithm();
  }
  return vtkPointSet::SafeDownCast(producer->GetOutputDataObject(0)) != nullptr;
}

} // namespace dmd
