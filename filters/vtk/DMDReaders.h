#ifndef DMDReaders_h
#define DMDReaders_h

#include <vtkMetaReader.h>

namespace dmd {

// The reader at the head of a pipeline, if it is of this class and has a file.
template <typename Reader> Reader* readerBehind(vtkAlgorithm* algorithm) {
  while (algorithm && algorithm->GetTotalNumberOfInputConnections() > 0) {
    algorithm = algorithm->GetInputAlgorithm();
  }
  auto* series = vtkMetaReader::SafeDownCast(algorithm);
  auto* reader = Reader::SafeDownCast(series ? series->GetReader() : algorithm);
  return reader && reader->GetFileName() ? reader : nullptr;
}

} // namespace dmd

#endif
