#include "DMDNetCDF.h"

#include "DMDReaders.h"

#include <vtkNetCDFCFReader.h>
#include <vtkPointSet.h>
#include <vtk_netcdf.h>

#include <memory>
#include <string_view>

namespace dmd {
namespace {

std::vector<double> attribute(int file, int variable, const char* name) {
  size_t count = 0;
  std::vector<double> values(nc_inq_attlen(file, variable, name, &count) == NC_NOERR ? count : 0);
  return !values.empty() && nc_get_att_double(file, variable, name, values.data()) == NC_NOERR
             ? values
             : std::vector<double>();
}

} // namespace

std::vector<double> declaredFills(vtkAlgorithm* producer, const std::string& name) {
  auto* reader = readerBehind<vtkNetCDFReader>(producer);
  int file = 0;
  if (!reader || nc_open(reader->GetFileName(), NC_NOWRITE, &file) != NC_NOERR) {
    return {};
  }
  const std::unique_ptr<int, void (*)(int*)> closer(&file, [](int* open) { nc_close(*open); });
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
