// One tensor-parallel MLP layer, y = relu(x * up) * down, on both of weft's fused ops.
//
// Each rank holds some of the tokens and some of the hidden units. It gathers all tokens while it
// multiplies them by its columns of `up`. It then multiplies by its rows of `down`, while the
// partial sums travel to the ranks that hold their tokens.
//
//   mpirun -n 2 ./mlp [BACKEND]    shm (the default), mpi or tcp

#include <weft/weft.h>

#include <algorithm>
#include <iostream>
#include <random>
#include <vector>

namespace {

constexpr int kWidth = 128;
constexpr int kTokensPerRank = 64;
constexpr int kHiddenPerRank = 256;

struct Matrix {
  int rows;
  int columns;
  std::vector<float> values = std::vector<float>(rows * columns);

  float& at(int row, int column) { return values[row * columns + column]; }
  float at(int row, int column) const { return values[row * columns + column]; }
  weft::Tensor tensor() { return {values, {rows, columns}}; }
  weft::ConstTensor tensor() const { return {values, {rows, columns}}; }
};

// Small whole numbers, so that every order of summing gives the same result.
Matrix random_matrix(int rows, int columns, unsigned seed) {
  Matrix matrix{rows, columns};
  std::mt19937 random(seed);
  for (float& value : matrix.values) value = static_cast<float>(random() % 5) - 2;
  return matrix;
}

// Any rank can make any rank's part, which only the check needs.
Matrix tokens_of(int rank) { return random_matrix(kTokensPerRank, kWidth, 3 * rank); }
Matrix up_of(int rank) { return random_matrix(kWidth, kHiddenPerRank, 3 * rank + 1); }
Matrix down_of(int rank) { return random_matrix(kHiddenPerRank, kWidth, 3 * rank + 2); }

void relu(Matrix& matrix) {
  for (float& value : matrix.values) value = std::max(value, 0.0F);
}

Matrix parallel_layer(weft::Communicator& comm, const Matrix& x, const Matrix& up,
                      const Matrix& down) {
  // Left to itself, weft fuses only where it predicts a gain.
  const weft::FusedOptions fusion{.path = weft::FusedPath::kFused};

  Matrix hidden{x.rows * comm.size(), up.columns};
  weft::all_gather_matmul(comm, x.tensor(), up.tensor(), hidden.tensor(), {.fusion = fusion});
  relu(hidden);
  Matrix y{x.rows, down.columns};
  weft::matmul_reduce_scatter(comm, hidden.tensor(), down.tensor(), y.tensor(), {.fusion = fusion});
  return y;
}

void add_product(const Matrix& a, const Matrix& b, Matrix& sum) {
  for (int i = 0; i < a.rows; ++i) {
    for (int k = 0; k < a.columns; ++k) {
      for (int j = 0; j < b.columns; ++j) sum.at(i, j) += a.at(i, k) * b.at(k, j);
    }
  }
}

// The same layer for the tokens `x`, by plain loops over all ranks' weights.
Matrix plain_layer(const Matrix& x, int ranks) {
  Matrix y{x.rows, kWidth};
  for (int rank = 0; rank < ranks; ++rank) {
    Matrix hidden{x.rows, kHiddenPerRank};
    add_product(x, up_of(rank), hidden);
    relu(hidden);
    add_product(hidden, down_of(rank), y);
  }
  return y;
}

}  // namespace

int main(int argc, char** argv) try {
  weft::Communicator comm({.backend = argc > 1 ? argv[1] : "shm"});
  const int rank = comm.rank();
  const Matrix x = tokens_of(rank);
  const Matrix y = parallel_layer(comm, x, up_of(rank), down_of(rank));

  const bool is_right = y.values == plain_layer(x, comm.size()).values;
  std::cout << "rank " << rank << " of " << comm.size() << " on " << comm.backend()
            << (is_right ? ": matches" : ": DIFFERS from") << " the plain loops\n";
  return is_right ? 0 : 1;
} catch (const weft::Error& error) {
  std::cerr << "mlp: " << error.what() << '\n';
  return 2;
}
