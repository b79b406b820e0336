// A recorded call, and how to repeat it without the interpreter. Internal.
#ifndef SCONCE_RUNTIME_PLANS_PLAN_H_
#define SCONCE_RUNTIME_PLANS_PLAN_H_

#include <memory>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "sconce/devices/plan/recording.h"
#include "sconce/runtime/plans/guard.h"

namespace sconce::plans {

// How to build a value that the call returned or stored.
struct Recipe {
  enum class Kind : uint8_t {
    kValue,      // `value` itself.
    kTensor,     // Plan::tensors[index].
    kNumber,     // The one element of that.
    kContainer,  // As in Pattern.
  };

  Kind kind = Kind::kValue;
  int index = 0;
  Value value;
  std::vector<Recipe> children;
};

// The operator that a step came from, and the module that called it.
struct Origin {
  std::string_view name;
  const ir::Object* self;  // Only ever compared.
};

// Immutable. The recording's externals are the guard's groups, and then the results.
struct Plan {
  struct MadeTensor {
    enum class Source : uint8_t {
      kVariable,  // Variable `index` itself.
      kGroup,     // A view of that group's storage.
      kResult,    // A view of that result.
      kConstant,  // A view of Guard::storages[index].
    };
    Source source;
    int index;
    TensorForm form;
    // For gradients: a kGroup has the base of its leader, unless it is severed, which is to say
    // that it shares a storage with tensors that it has no way to tell of a write.
    bool is_severed = false;
  };

  struct Assignment {
    Slot slot;
    Recipe recipe;
    int step;  // It came before this one.
  };

  Guard guard;
  Recording recording;
  std::vector<Origin> origins;
  std::vector<size_t> result_bytes;
  std::vector<MadeTensor> tensors;
  Recipe result;
  std::vector<Assignment> assignments;  // In order.
  uint64_t exact_layers = 0;            // As the lineage had them.
  size_t own_bytes = 0;                 // Of the constants that only this plan holds.
};

// Runs a plan, for one thread at a time.
class Runner {
 public:
  static absl::StatusOr<std::unique_ptr<Runner>> create(Context& context,
                                                        std::shared_ptr<const Plan> plan,
                                                        bool may_allocate = true);

  const Plan& plan() const { return *plan_; }

  size_t arena_bytes() const { return executable_->arena_bytes(); }

  // Takes all the memory that later runs need beside `arena`, and keeps it. For the CPU only.
  absl::Status reserve(Ref<Storage> arena);

  // `found` is from the guard, which holds. A failure either changes nothing, or leaves
  // the state as the interpreter would at that step.
  absl::Status run(Context& context, absl::Span<const Tensor* const> found,
                   Executable::Listener* listener);

  // After a run, exactly one of these. The second hands over only the result's tensors.
  Value take_result();
  absl::Status visit_result(absl::FunctionRef<absl::Status(const Tensor&)> visit);

  // Whether the last run, which failed, has changed something, so that it cannot be repeated.
  bool has_written() const { return has_written_; }

 private:
  // The storages of a run's results, and the tensors that view them.
  struct Results {
    std::vector<Ref<Storage>> storages;
    std::vector<Tensor> views;  // By Plan::tensors, undefined where the source is another.
  };

  Runner(std::shared_ptr<const Plan> plan, std::shared_ptr<Executable> executable);

  absl::StatusOr<Results> allocate_results() const;
  bool is_free(const Results& results) const;
  absl::Status make_tensors(absl::Span<const Tensor* const> found);
  absl::Status execute(Context& context, Executable::Listener* listener, int& failed_step);
  void build(const Recipe& recipe, Value& into) const;
  absl::Status visit(const Recipe& recipe,
                     absl::FunctionRef<absl::Status(const Tensor&)> action) const;
  void forget_tensors();

  std::shared_ptr<const Plan> plan_;
  std::shared_ptr<Executable> executable_;
  std::vector<void*> externals_;
  std::vector<Tensor> tensors_;
  Ref<Storage> arena_;
  std::vector<Results> spares_;
  // The first step that writes a tensor of the caller's or of the state.
  int first_write_ = INT_MAX;
  bool has_written_ = false;
};

}  // namespace sconce::plans

#endif  // SCONCE_RUNTIME_PLANS_PLAN_H_
