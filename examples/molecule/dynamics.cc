// Moves 27 atoms by velocity Verlet, with forces that the host takes from the model's energy. It
// fails unless the total energy stays the same.
#include <cmath>
#include <cstdio>
#include <vector>

#include "sconce/runtime/gradients.h"
#include "sconce/runtime/jit_load.h"

namespace {

constexpr int64_t kSide = 3;
constexpr int64_t kAtoms = kSide * kSide * kSide;
constexpr int kSteps = 200;
constexpr double kTimeStep = 1e-3;

struct System {
  // Sets `potential` and `slopes` for the present positions.
  absl::Status evaluate(const sconce::Module& model) {
    const sconce::Tensor kinds = sconce::Tensor::from_blob(species.data(), {kAtoms});
    const sconce::Tensor x = sconce::Tensor::from_blob(positions.data(), {kAtoms, 3});
    const absl::StatusOr<sconce::Value> pairs = model.run_method("neighbours", {x});
    if (!pairs.ok()) return pairs.status();
    if (absl::Status marked = sconce::require_gradient(x); !marked.ok()) return marked;
    const absl::StatusOr<sconce::Value> energy = model.run_method("energy", {kinds, x, *pairs});
    if (!energy.ok()) return energy.status();
    const auto gradients = sconce::grad({energy->as_tensor()}, {x});
    if (!gradients.ok()) return gradients.status();
    potential = *energy->as_tensor().data<const double>();
    return gradients->front().copy_to(slopes.data(), slopes.size(), sconce::DType::kFloat64);
  }

  void kick() {
    for (size_t i = 0; i < velocities.size(); ++i) velocities[i] -= slopes[i] * kTimeStep / 2;
  }

  void drift() {
    for (size_t i = 0; i < positions.size(); ++i) positions[i] += velocities[i] * kTimeStep;
  }

  double kinetic() const {
    double sum = 0;
    for (const double v : velocities) sum += v * v / 2;
    return sum;
  }

  std::vector<int64_t> species;
  std::vector<double> positions;
  std::vector<double> velocities = std::vector<double>(3 * kAtoms);
  std::vector<double> slopes = std::vector<double>(3 * kAtoms);
  double potential = 0;
};

absl::Status simulate(const char* path) {
  const absl::StatusOr<sconce::Module> model = sconce::jit_load(path, "cpu");
  if (!model.ok()) return model.status();
  System system;
  for (int64_t atom = 0; atom < kAtoms; ++atom) {
    system.species.push_back(atom % 2);
    for (const int64_t cell : {atom % kSide, atom / kSide % kSide, atom / kSide / kSide}) {
      system.positions.push_back(1.1 * cell + 0.05 * std::sin(7 * system.positions.size()));
    }
  }
  absl::Status status = system.evaluate(*model);
  const double start = system.potential;
  for (int step = 1; step <= kSteps && status.ok(); ++step) {
    system.kick();
    system.drift();
    status = system.evaluate(*model);
    system.kick();
    if (step % 40 != 0) continue;
    const double total = system.potential + system.kinetic();
    std::printf("step %3d: potential %.5f, kinetic %.5f, total %.5f\n", step, system.potential,
                system.kinetic(), total);
    if (!(std::abs(total - start) < 1e-3 * system.kinetic())) {
      return absl::InternalError("the energy is not conserved");
    }
  }
  return status;
}

}  // namespace

int main(int argc, char** argv) {
  const absl::Status status = simulate(argc > 1 ? argv[1] : "examples/molecule/potential.pt");
  if (!status.ok()) std::fprintf(stderr, "%s\n", std::string(status.message()).c_str());
  return status.ok() ? 0 : 1;
}
