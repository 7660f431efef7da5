#include <algorithm>
#include <cmath>
#include <filesystem>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/commands.hpp"
#include "cli/session.hpp"
#include "femto/core/text.hpp"
#include "femto/tensor/blocks/block_plan.hpp"
#include "femto/tensor/blocks/random_blocks.hpp"
#include "femto/tensor/input_names.hpp"
#include "femto/tensor/plan.hpp"
#include "femto/tensor/tensor_file.hpp"

namespace femto::cli {
namespace {

struct ContractFlags {
  std::string expression;
  std::vector<std::string> inputs, random;
  std::string output, add_to, type, blas;
  std::string algorithm = "auto";
  double alpha = 1;
  std::optional<double> beta;
  double buffer_mb = 256;
  std::int64_t seed = 1;
  int sectors = 0;
  std::int64_t piece_elements = tensor::BlockShape().piece_elements;

  tensor::Config config() const {
    if (buffer_mb < 0.01 || buffer_mb > 1e9) throw InputError("--buffer must be between 0.01 and 1e9 MiB");
    return {.algorithm = tensor::parse_algorithm(algorithm),
            .buffer_bytes = static_cast<std::size_t>(buffer_mb * (1 << 20)),
            .blas = blas,
            .timed = true};
  }
  tensor::Type type_or(tensor::Type fallback) const {
    return type.empty() ? fallback : tensor::parse_type(type);
  }
};

tensor::Extents random_extents(const tensor::Expression& expression, const std::vector<std::string>& given) {
  const std::string text = fmt::format("{}", fmt::join(given, ","));
  const std::vector<std::string>& names = expression.index_names;
  const auto has_ellipsis = [](const auto& indices) {
    return std::ranges::count(indices, tensor::Expression::ellipsis) > 0;
  };
  if (has_ellipsis(expression.output) || std::ranges::any_of(expression.inputs, has_ellipsis))
    throw InputError("--random needs every index by name, not '...'");
  tensor::Extents extents(names.size(), -1);
  const auto words = split(text, ",;= \t");
  for (std::size_t i = 0; i < words.size(); i += 2) {
    const auto index = static_cast<std::size_t>(std::ranges::find(names, words[i]) - names.begin());
    if (index == names.size())
      throw InputError("--random names " + quote(words[i]) + ", which is no index of the expression");
    if (extents[index] >= 0) throw InputError("--random names index " + quote(words[i]) + " twice");
    extents[index] = i + 1 < words.size() ? parse_integer(words[i + 1]).value_or(-1) : -1;
    if (extents[index] < 0)
      throw InputError("--random needs a whole number of 0 or more for index " + quote(words[i]));
  }
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (extents[i] < 0) throw InputError("--random gives no extent for index " + quote(names[i]));
  }
  return extents;
}

// The system would grant each tensor alone, and end the process once they are all written.
void require_room(const Device& device, const std::vector<tensor::Extents>& shapes, tensor::Type type,
                  double share_stored = 1) {
  double bytes = 0;
  for (const tensor::Extents& shape : shapes) {
    double elements = 1;
    for (const std::int64_t extent : shape) elements *= static_cast<double>(extent);
    bytes += share_stored * elements * tensor::element_bytes(type);
  }
  if (const auto room = static_cast<double>(device.info().memory_bytes); bytes > room) {
    throw InputError(fmt::format("the tensors need {:.3g} GB, but {} has {:.3g} GB of memory", bytes / 1e9,
                                 device.name(), room / 1e9));
  }
}

void report_contraction(const ContractFlags& flags, Session& session, const tensor::Report& report,
                        tensor::Type type, const std::string& result) {
  const auto runs = static_cast<double>(report.runs);
  const tensor::Report run{1, report.flops / runs, report.bytes / runs, session.compute_seconds()};
  session.print_line(fmt::format("{} {}: {:.4g} GFLOP in {:.4g} s, {:.4g} GFLOP/s, {:.4g} GB/s",
                                 name_of(type), result, run.flops / 1e9, run.seconds, run.gflops(),
                                 run.gigabytes_per_second()));
  auto& summary = session.summary();
  summary["algorithm"] = name_of(flags.config().algorithm);
  summary["type"] = name_of(type);
  summary["flops"] = run.flops;
  summary["bytes"] = run.bytes;
  summary["gflops"] = run.gflops();
  summary["gigabytes_per_second"] = run.gigabytes_per_second();
  summary["peak_memory_bytes"] = peak_memory();
}

template <class Work>
void measure_contraction(Session& session, Work work) {
  session.measure([&](bool) {
    Timing timing;
    const Stopwatch watch;
    work(timing);
    timing.stages.add("contract", watch.seconds() - timing.io_seconds);
    return timing;
  });
}

/// Files stand for the inputs by their order. This refuses names that say otherwise.
void check_tensor_names(const ContractFlags& flags, const std::vector<io::NpyArray>& arrays) {
  const std::vector<std::string> names = tensor::input_names(flags.expression);
  if (names.size() != flags.inputs.size()) return;
  std::vector<std::string> lower_names, stems;
  for (std::size_t i = 0; i < names.size(); ++i) {
    lower_names.push_back(to_lower(names[i]));
    const std::string file = std::filesystem::path(flags.inputs[i]).filename().string();
    stems.push_back(to_lower(file.substr(0, file.find('.'))));
  }
  if (stems != lower_names && std::ranges::is_permutation(stems, lower_names)) {
    throw InputError(fmt::format("the files stand for the inputs in turn, so name them in the order {}",
                                 fmt::join(names, ", ")));
  }
  for (std::size_t i = 0; i < names.size(); ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      if (names[i] == names[j] && arrays[i].shape == arrays[j].shape && arrays[i].data != arrays[j].data) {
        throw InputError(fmt::format("{} stands for both {} and {}, which differ; give each its own name",
                                     quote(names[i]), flags.inputs[j], flags.inputs[i]));
      }
    }
  }
}

void contract_dense(const ContractFlags& flags, const tensor::Expression& expression, Session& session) {
  const bool is_random = flags.inputs.empty();
  if (!is_random && flags.inputs.size() != expression.inputs.size()) {
    throw InputError(fmt::format("the expression has {} inputs, but {} files are named",
                                 expression.inputs.size(), flags.inputs.size()));
  }
  if (flags.add_to.empty() && !is_random && (expression.accumulates || flags.beta.value_or(0) != 0))
    throw InputError("'+=' and --beta need the tensor to add to: --add-to C.npy");
  std::optional<io::OutputFile> file;
  if (!flags.output.empty()) {
    if (io::format_ending(flags.output) != ".npy" && !io::is_standard_output(flags.output) &&
        flags.output != "/dev/null")
      throw InputError("the output is a .npy file, so its name must end in .npy");
    file.emplace(flags.output);
  }

  std::vector<io::NpyArray> arrays;
  std::vector<tensor::Extents> shapes;
  shapes.reserve(expression.inputs.size() + 1);
  for (const std::string& name : flags.inputs)
    shapes.push_back(arrays.emplace_back(io::read_npy(name)).shape);
  check_tensor_names(flags, arrays);
  if (is_random) {
    const tensor::Extents extents = random_extents(expression, flags.random);
    for (const tensor::Indices& input : expression.inputs) shapes.push_back(tensor::select(extents, input));
  }
  if (!flags.add_to.empty()) arrays.push_back(io::read_npy(flags.add_to));
  const tensor::Type type =
      flags.type_or(arrays.empty() ? tensor::Type::float64 : tensor::common_type(arrays));
  const Device& device = session.device();
  require_room(device, shapes, type);
  std::vector<tensor::Layout> layouts;
  layouts.reserve(shapes.size() + 1);
  for (const tensor::Extents& shape : shapes) layouts.push_back(tensor::Layout::row_major(shape));
  shapes.push_back(expression.output_extents(layouts));
  require_room(device, shapes, type);
  if (file && device.info().has_host_memory()) {
    std::vector<tensor::Extents> with_copy_to_write = shapes;
    with_copy_to_write.push_back(shapes.back());
    require_room(device, with_copy_to_write, type);
  }

  compute::Queue queue = device.queue();
  std::vector<tensor::Tensor> inputs;
  std::vector<const void*> data;
  for (std::size_t i = 0; i < layouts.size(); ++i) {
    inputs.push_back(is_random ? tensor::Tensor::random(queue, type, shapes[i], flags.seed + i)
                               : tensor::upload(queue, io::NpyArray(std::move(arrays[i])), type));
    layouts[i] = inputs[i].layout();
    data.push_back(inputs[i].data());
  }
  const auto initial_output = [&] {
    if (!flags.add_to.empty()) return tensor::upload(queue, arrays.back(), type);
    tensor::Tensor zeros(queue, type, shapes.back());
    queue.zero(zeros.bytes());
    return zeros;
  };
  std::optional<tensor::Tensor> output = initial_output();
  layouts.push_back(output->layout());
  tensor::Plan plan(device, expression, type, layouts, flags.config());
  const double beta = flags.beta.value_or(expression.accumulates || !flags.add_to.empty() ? 1 : 0);
  queue.wait();
  measure_contraction(session, [&](Timing& timing) {
    if (plan.report().runs > 0 && beta != 0) {
      const Stopwatch watch;
      output.reset();
      output = initial_output();
      queue.wait();
      timing.io_seconds = watch.seconds();
    }
    plan.run(queue, data, output->data(), flags.alpha, beta);
  });
  inputs.clear();
  if (file) {
    io::write_npy(*file, tensor::download(queue, *output));
    file->commit();
  }
  session.summary()["shape"] = shapes.back();
  report_contraction(flags, session, plan.report(), type,
                     fmt::format("({})", fmt::join(shapes.back(), ", ")));
}

void contract_blocks(const ContractFlags& flags, const tensor::Expression& expression, Session& session) {
  if (!flags.inputs.empty() || !flags.output.empty() || !flags.add_to.empty())
    throw InputError("--sectors goes with --random, and takes no files");
  const Device& device = session.device();
  compute::Queue queue = device.queue();
  const tensor::Type type = flags.type_or(tensor::Type::float64);
  const tensor::Extents extents = random_extents(expression, flags.random);
  // The output is held three times: itself, the product that is added to it, and the checksum's weights.
  std::vector shapes(3, tensor::select(extents, expression.output));
  for (const tensor::Indices& input : expression.inputs) shapes.push_back(tensor::select(extents, input));
  require_room(device, shapes, type, 1.0 / flags.sectors / device.ranks().size());
  std::vector<tensor::BlockTensor> operands = random_block_operands(
      device, queue, expression, extents, type, flags.sectors, flags.piece_elements, flags.seed);
  tensor::BlockTensor& output = operands.back();
  tensor::BlockPlan::Inputs inputs;
  for (std::size_t i = 0; i + 1 < operands.size(); ++i) inputs.push_back(&operands[i]);
  tensor::BlockPlan plan(device, queue, expression, inputs, output, flags.config());
  measure_contraction(session, [&](Timing&) { plan.run(queue, inputs, output, flags.alpha, 0); });

  tensor::BlockTensor weights = output.zeros_like(queue);
  fill_random(queue, weights, flags.seed - 1);
  session.summary()["checksum"] = dot(device, queue, output, weights).real();
  for (const tensor::BlockTensor& operand : operands) {
    auto& held = session.summary()["elements_on_ranks"].emplace_back();
    for (const std::string& size :
         device.ranks().all_gather(std::to_string(operand.values().layout().size())))
      held.push_back(std::stoll(size));
  }
  report_contraction(flags, session, plan.report(), type,
                     fmt::format("in {} blocks", output.layout()->blocks.size()));
}

// Of a product of two inputs. Files are taken as square matrices.
double contraction_core_seconds(const ContractFlags& flags, const tensor::Expression& expression) {
  constexpr double terms_in_a_second = 2.5e10;
  double terms = 1;
  for (const std::string& input : flags.inputs) {
    std::error_code unknown;
    const auto bytes = static_cast<double>(std::filesystem::file_size(input, unknown));
    terms *= unknown ? 0 : std::pow(bytes / sizeof(double), 0.75);
  }
  if (flags.inputs.empty()) {
    for (const std::int64_t extent : random_extents(expression, flags.random))
      terms *= static_cast<double>(extent);
  }
  return terms / std::pow(std::max(flags.sectors, 1), 2) / terms_in_a_second;
}

void run_contract(const ContractFlags& flags, Session& session) {
  const tensor::Expression expression(flags.expression);
  flags.config();
  if (flags.inputs.empty() == flags.random.empty())
    throw InputError("name either the inputs' .npy files or, with --random, the extents");
  if (expression.inputs.size() == 2) session.expect_work(contraction_core_seconds(flags, expression));
  session.device();  // with all the ranks
  if (flags.sectors != 0) {
    contract_blocks(flags, expression, session);
  } else if (session.is_first_rank()) {
    contract_dense(flags, expression, session);
  }
}

}  // namespace

void add_contract(Command femto) {
  const auto flags = std::make_shared<ContractFlags>();
  Command command = femto.subcommand("contract", "Contract, permute or sum tensors");
  command.option("expression", flags->expression, R"x("ik,kj->ij" or "c(i,j)=a(i,k)*b(k,j)")x",
                 Command::Need::required);
  command.option("inputs", flags->inputs, "A .npy file for each input");
  command.output("-o,--output", flags->output, "The result, as a .npy file");
  command.option("--random", flags->random, "Random inputs of these extents, as a=24,b=216");
  command.option("--seed", flags->seed, "For --random (default 1)");
  command.option("--algorithm", flags->algorithm, "auto (default), loops, ttgt or direct");
  command.option("--type", flags->type,
                 "float32, float64, complex64 or complex128 (default: the inputs' widest)");
  command.option("--alpha", flags->alpha, "The product's factor (default 1)");
  command.option("--add-to", flags->add_to, "A .npy file that is added to the product");
  command.option("--beta", flags->beta, "Its factor (default 1)");
  command.option("--buffer", flags->buffer_mb,
                 "The MiB that ttgt may take for permuted copies (default 256)");
  command.option("--blas", flags->blas,
                 "The BLAS library for ttgt (default: OpenBLAS, BLIS or the system's)");
  command.option("--sectors", flags->sectors,
                 "With --random: block-sparse, conserving a charge modulo this number");
  command.option("--piece-elements", flags->piece_elements,
                 "With --sectors: blocks above this size are cut up");
  command.shared_action([flags](Session& session) { run_contract(*flags, session); });
}

}  // namespace femto::cli
