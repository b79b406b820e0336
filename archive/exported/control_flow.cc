// The operators that take nested graphs. Each graph is written in place.
#include "sconce/archive/exported/fields.h"
#include "sconce/archive/exported/graph_writer.h"

namespace sconce::archive::exported {
namespace {

const Value& argument_at(const Value& node, size_t index) {
  const absl::Span<const Value> inputs = member(node, "inputs").items();
  return member(index < inputs.size() ? inputs[index] : Value(), "arg");
}

std::vector<std::string> joined(std::vector<std::string> first,
                                const std::vector<std::string>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

absl::Status misfit() { return damaged("a nested graph does not fit its node"); }

}  // namespace

GraphWriter::Expressions GraphWriter::operands_of(const Value& node, size_t first, size_t end) {
  Expressions operands;
  for (size_t i = first; i < end && i < member(node, "inputs").items().size(); ++i)
    operands = joined(std::move(operands), items(argument_at(node, i)));
  return operands;
}

GraphWriter::Expressions GraphWriter::define_results(const Value& node) {
  Expressions results;
  for (const Value& output : member(node, "outputs").items()) {
    const Choice choice(output);
    if (choice.kind != "as_tensors") results.push_back(define(variable_in(output)));
    for (const Value& part : member(output, "as_tensors").items())
      results.push_back(define(member(part, "name").as_string()));
  }
  return results;
}

// At once, since the values may be the same variables in another order.
void GraphWriter::assign_all(const Expressions& variables, const Expressions& values) {
  if (variables.size() != values.size()) return code_.fail(misfit());
  if (variables.size() == 1) return code_.line(variables[0], " = ", values[0]);
  if (!variables.empty()) code_.line(join(variables, ", "), " = (", join(values, ", "), ')');
}

GraphWriter::Expressions GraphWriter::write_nested(const Value& argument,
                                                   const Expressions& operands, bool autocasts) {
  const Value& graph = member(argument, "as_graph", "graph");
  const absl::Span<const Value> inputs = member(graph, "inputs").items();
  if (inputs.size() != operands.size()) {
    code_.fail(misfit());
    return {};
  }
  GraphWriter nested(graph, schemas_, code_);
  nested.autocasts_ = autocasts;
  for (size_t i = 0; i < inputs.size(); ++i) nested.bind(variable_in(inputs[i]), operands[i]);
  nested.write_nodes();
  Expressions results;
  for (const Value& output : member(graph, "outputs").items())
    results = joined(std::move(results), nested.items(output));
  return results;
}

// cond(predicate, if true, if false, operands)
void GraphWriter::write_cond(const Value& node) {
  const std::string heading = concat("if bool(", expression(argument_at(node, 0)), ')');
  const Expressions operands = operands_of(node, 3);
  const Expressions results = define_results(node);
  code_.block(heading, [&] {
    assign_all(results, write_nested(argument_at(node, 1), operands, autocasts_));
  });
  code_.block("else", [&] {
    assign_all(results, write_nested(argument_at(node, 2), operands, autocasts_));
  });
}

// while_loop(condition, body, carried, others)
void GraphWriter::write_while_loop(const Value& node) {
  const Expressions start = operands_of(node, 2, 3);
  const Expressions others = operands_of(node, 3);
  const Expressions carried = define_results(node);
  assign_all(carried, start);
  const std::string goes_on = code_.assign("goes_on", "True");
  code_.block("while " + goes_on, [&] {
    const Expressions verdict =
        write_nested(argument_at(node, 0), joined(carried, others), autocasts_);
    if (verdict.size() != 1) return code_.fail(misfit());
    code_.line(goes_on, " = bool(", verdict[0], ')');
    code_.block("if " + goes_on, [&] {
      assign_all(carried, write_nested(argument_at(node, 1), joined(carried, others), autocasts_));
    });
  });
}

// scan(body, carried, sequences, others), and map_impl(body, sequences, others)
void GraphWriter::write_scan(const Value& node, bool has_carry) {
  const size_t sequences_at = has_carry ? 2 : 1;
  const Expressions start = operands_of(node, 1, sequences_at);
  const Expressions sequences = operands_of(node, sequences_at, sequences_at + 1);
  const Expressions others = operands_of(node, sequences_at + 1);
  Expressions carried = define_results(node);
  if (sequences.empty() || carried.size() < start.size()) return code_.fail(misfit());
  const Expressions stacked(carried.begin() + std::ssize(start), carried.end());
  carried.resize(start.size());
  assign_all(carried, start);
  Expressions lists;
  for (size_t i = 0; i < stacked.size(); ++i)
    lists.push_back(code_.assign("steps", "annotate(List[Tensor], [])"));
  const std::string index = code_.new_variable("step");
  code_.block(concat("for ", index, " in range(torch.size(", sequences[0], ", 0))"), [&] {
    Expressions operands = carried;
    for (const std::string& sequence : sequences)
      operands.push_back(
          code_.assign("item", concat("torch.select(", sequence, ", 0, ", index, ')')));
    Expressions results = write_nested(argument_at(node, 0), joined(operands, others), autocasts_);
    if (results.size() != carried.size() + lists.size()) return code_.fail(misfit());
    for (size_t i = 0; i < lists.size(); ++i)
      code_.line("torch.append(", lists[i], ", ", results[carried.size() + i], ')');
    results.resize(carried.size());
    assign_all(carried, results);
  });
  for (size_t i = 0; i < lists.size(); ++i)
    code_.line(stacked[i], " = torch.stack(", lists[i], ')');
}

// wrap_with_*(settings..., body, operands...)
void GraphWriter::write_region(const Value& node, size_t settings, bool autocasts) {
  const Expressions values =
      write_nested(argument_at(node, settings), operands_of(node, settings + 1), autocasts);
  const Expressions results = define_results(node);
  // A region that gives nothing may be said to give None.
  if (!values.empty() && !results.empty()) assign_all(results, values);
}

void GraphWriter::write_control_flow(std::string_view name, const Value& node) {
  if (name == "cond") return write_cond(node);
  if (name == "while_loop") return write_while_loop(node);
  if (name == "scan" || name == "map_impl") return write_scan(node, name == "scan");
  if (name == "wrap_with_autocast")
    return write_region(node, 4, member(argument_at(node, 2), "as_bool").as_bool());
  if (name == "wrap_with_set_grad_enabled") {
    const std::string was_enabled = code_.assign("was_enabled", "torch.is_grad_enabled()");
    code_.line("torch.set_grad_enabled(", expression(argument_at(node, 0)), ')');
    write_region(node, 1, autocasts_);
    return code_.line("torch.set_grad_enabled(", was_enabled, ')');
  }
  // Like any operator that Sconce lacks, it is listed, and is an error only when it is reached.
  write_results(node, concat("ops.higher_order.", name, "()"));
}

}  // namespace sconce::archive::exported
