#include "support/fourier_eigen.h"

#define EIGEN_MPL2_ONLY
#include <unsupported/Eigen/FFT>

bool dmd_eigen_fourier(double* values, size_t rows, size_t length) {
  Eigen::Map<Eigen::MatrixXcd> matrix(reinterpret_cast<std::complex<double>*>(values),
                                      static_cast<Eigen::Index>(rows), static_cast<Eigen::Index>(length));
  try {
    Eigen::FFT<double> fft;
    Eigen::RowVectorXcd signal(matrix.cols());
    Eigen::RowVectorXcd spectrum(matrix.cols());
    // One value is its own transform, and Eigen does not take it.
    for (Eigen::Index row = 0; row < matrix.rows() && length > 1; row++) {
      signal = matrix.row(row);
      fft.fwd(spectrum.data(), signal.data(), matrix.cols());
      matrix.row(row) = spectrum;
    }
  } catch (const std::bad_alloc&) {
    return false;
  }
  return true;
}
