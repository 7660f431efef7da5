#include "ptx/machine/assembler.hpp"

#include <cstring>
#include <functional>
#include <map>

#include <fmt/format.h>

#include "ptx/machine/opcode.hpp"

namespace femto::ptx {
namespace {

// Where a state space lies among the generic addresses.
std::uint64_t start_of_space(std::string_view space) {
  if (space == "param") return Address::start_of(Address::parameters);
  if (space == "local") return Address::start_of(Address::local);
  if (space == "shared") return Address::start_of(Address::shared);
  return 0;
}

void branch(Thread& thread, const Instruction& instruction) { thread.next = instruction.offset; }
void wait_at_barrier(Thread& thread, const Instruction& /*instruction*/) {
  thread.state = Thread::State::at_barrier;
}
void finish(Thread& thread, const Instruction& /*instruction*/) { thread.state = Thread::State::finished; }
void trap(Thread& /*thread*/, const Instruction& /*instruction*/) { throw Fault("trap"); }

// What all the functions of a kernel add to: its code, its registers and its memory.
class KernelBuilder {
 public:
  KernelBuilder(const Module& ptx, Memory& memory) : module(ptx), memory_(memory) {
    kernel.registers.resize(fixed_registers);
    kernel.registers[always] = 1;
  }

  Register new_register() {
    kernel.registers.push_back(0xDEAD'BEEF'DEAD'BEEF);
    return kernel.registers.size() - 1;
  }

  Register constant(std::uint64_t bits) {
    const auto [entry, is_new] = constants_.try_emplace(bits);
    if (is_new) kernel.registers[entry->second = new_register()] = bits;
    return entry->second;
  }

  /// The offset of a variable that is added to a state space of `bytes` so far.
  static std::size_t place(const Declaration& variable, std::size_t& bytes) {
    const std::size_t offset = (bytes + variable.alignment - 1) / variable.alignment * variable.alignment;
    bytes = offset + variable.bytes;
    return offset;
  }

  /// The address of one of the module's variables.
  Register variable(std::string_view name) {
    const auto [entry, is_new] = variables_.try_emplace(name);
    if (is_new) entry->second = constant(load_variable(module.definition(name)));
    return entry->second;
  }

  void add(const Instruction& instruction, std::string_view statement) {
    kernel.instructions.push_back(instruction);
    kernel.statements.push_back(statement);
  }

  const Module& module;
  Kernel kernel;

 private:
  std::uint64_t load_variable(Tokens tokens) {
    const bool is_shared = tokens.take() == ".shared";
    const Declaration variable(tokens);
    if (is_shared && variable.bytes > 0) throw Fault("the interpreter knows only dynamic shared memory");
    if (is_shared) return 0;

    const Address address(memory_.allocate(variable.bytes));
    std::span<std::byte> bytes = memory_.block_at(address).overwrite(0, variable.bytes);
    std::ranges::fill(bytes, std::byte{0});
    if (tokens.accept("=")) {
      tokens.accept("{");
      do {
        const std::uint64_t value = tokens.number();
        std::memcpy(bytes.data(), &value, variable.element_bytes);
        bytes = bytes.subspan(variable.element_bytes);
      } while (tokens.accept(","));
    }
    return Address::start_of(address.region);
  }

  Memory& memory_;
  std::map<std::uint64_t, Register> constants_;
  std::map<std::string_view, Register> variables_;
};

// Kernels never recurse, so a function's body is assembled in place of each call, and needs no stack.
class FunctionAssembler {
 public:
  FunctionAssembler(KernelBuilder& builder, std::string_view name)
      : builder_(builder), kernel_(builder.kernel), tokens_(builder.module.definition(name)) {}

  void add_as_kernel() {
    tokens_.skip_past("(");
    while (tokens_.accept(".param")) {
      const Declaration parameter(tokens_);
      kernel_.parameters.push_back({declare(parameter, kernel_.parameter_bytes), parameter.bytes});
      tokens_.accept(",");
    }
    while (tokens_.peek() != "{") {
      if (tokens_.take() == ".maxntid") kernel_.max_group_size = tokens_.number();
    }
    add_body();
    builder_.add({finish}, "ret");
  }

 private:
  static constexpr std::string_view end_label = "the end";

  // The function's result and parameters become other names for the caller's.
  void add_as_call(const std::vector<Register>& result_and_arguments) {
    for (const Register actual : result_and_arguments) {
      tokens_.skip_past(".param");
      scopes_.back()[Declaration(tokens_).name] = actual;
    }
    tokens_.skip_past(")");
    add_body();
  }

  void add_body() {
    tokens_.expect("{");
    for (scopes_.emplace_back(); scopes_.size() > 1;) {
      if (tokens_.accept("{")) {
        scopes_.emplace_back();
      } else if (tokens_.accept("}")) {
        scopes_.pop_back();
      } else if (tokens_.peek(1) == ":") {
        labels_[tokens_.take()] = kernel_.instructions.size();
        tokens_.take();
      } else if (tokens_.peek().starts_with('.')) {
        read_directive();
      } else {
        add_statement();
      }
    }
    labels_[end_label] = kernel_.instructions.size();
    for (const auto& [place, label] : branches_) kernel_.instructions[place].offset = labels_.at(label);
  }

  void read_directive() {
    const std::string_view directive = tokens_.take();
    if (directive == ".local" || directive == ".param") {
      declare(Declaration(tokens_), directive == ".local" ? kernel_.local_bytes : kernel_.parameter_bytes);
    } else if (directive == ".reg") {
      // Numbered registers, as in `%r<500>`, are made as they are met.
      tokens_.take();
      do {
        if (tokens_.peek(1) != "<") scopes_.back()[tokens_.take()] = builder_.new_register();
      } while (tokens_.accept(","));
    } else if (directive != ".pragma") {
      throw Fault(fmt::format("the interpreter does not know `{}`", directive));
    }
    tokens_.skip_past(";");
  }

  std::size_t declare(const Declaration& variable, std::size_t& bytes_of_space) {
    const std::size_t offset = KernelBuilder::place(variable, bytes_of_space);
    scopes_.back()[variable.name] = builder_.constant(offset);
    return offset;
  }

  void add_statement() {
    const char* const start = tokens_.peek().data();
    Instruction instruction;
    if (tokens_.accept("@")) {
      instruction.guard_is_negated = tokens_.accept("!");
      instruction.guard = value();
    }
    const Opcode opcode(tokens_.take());
    if (opcode.name == "call" && instruction.guard == always) return add_call();

    if (opcode.name == "bra" || opcode.name == "ret") {
      branches_.emplace_back(kernel_.instructions.size(), opcode.name == "ret" ? end_label : tokens_.take());
      instruction.operation = branch;
    } else {
      read_operands(opcode, instruction);
    }
    const std::string_view statement(start, tokens_.peek().data());
    if (instruction.operation == nullptr || !tokens_.accept(";"))
      throw Fault(fmt::format("the interpreter does not know `{}`", statement));
    builder_.add(instruction, statement);
  }

  // call (result), function, (arguments);
  void add_call() {
    std::vector<Register> result_and_arguments;
    std::string_view function;
    do {
      if (tokens_.accept("(")) {
        for (; !tokens_.accept(")"); tokens_.accept(",")) result_and_arguments.push_back(value());
      } else {
        function = tokens_.take();
      }
    } while (tokens_.accept(","));
    tokens_.expect(";");
    FunctionAssembler(builder_, function).add_as_call(result_and_arguments);
  }

  void read_operands(const Opcode& opcode, Instruction& instruction) {
    const bool starts_with_vector = tokens_.peek() == "{";
    std::size_t count = 0;
    for (; tokens_.peek() != ";"; tokens_.accept(",")) {
      const bool is_address = tokens_.accept("[");
      tokens_.accept("{");
      instruction.operands.at(count++) = value();
      if (is_address) {
        instruction.offset = start_of_space(opcode.space) + (tokens_.accept("+") ? tokens_.number() : 0);
        if (opcode.space == "shared") instruction.base_mask = 0xFFFF'FFFF;
        tokens_.expect("]");
      }
      tokens_.accept("}");
    }

    if (opcode.name == "cvta" || opcode.name == "cvta.to") {
      const std::uint64_t start = start_of_space(opcode.space);
      instruction.operands[2] = builder_.constant(opcode.name == "cvta" ? start : -start);
      instruction.operation = computing<std::uint64_t, std::uint64_t>(std::plus());
    } else if (opcode.name == "mov" && count > 2) {
      instruction.operation = packing(opcode, count - 1, starts_with_vector);
    } else {
      instruction.operation = operation_of(opcode);
    }
  }

  static Operation operation_of(const Opcode& opcode) {
    if (opcode.name == "bar.sync") return wait_at_barrier;
    if (opcode.name == "trap") return trap;
    for (const auto find : {integer_operation, real_operation, comparison, conversion, memory_operation}) {
      if (const Operation operation = find(opcode)) return operation;
    }
    return nullptr;
  }

  // A register, a number or a variable's address.
  Register value() {
    if (tokens_.is_at_number()) return builder_.constant(tokens_.number());
    const std::string_view name = tokens_.take();
    for (std::size_t depth = scopes_.size(); depth-- > 0;) {
      if (const auto found = scopes_[depth].find(name); found != scopes_[depth].end()) return found->second;
    }
    const bool is_numbered = name.starts_with('%') && std::isdigit(name.back()) != 0;
    return scopes_.front()[name] = is_numbered ? builder_.new_register() : builder_.variable(name);
  }

  using Scope = std::unordered_map<std::string_view, Register>;

  KernelBuilder& builder_;
  Kernel& kernel_;
  Tokens tokens_;
  std::vector<Scope> scopes_{Scope{{"%tid.x", thread_index},
                                   {"%ntid.x", group_size},
                                   {"%ctaid.x", group_index},
                                   {"%nctaid.x", group_count}}};
  std::unordered_map<std::string_view, std::size_t> labels_;
  std::vector<std::pair<std::size_t, std::string_view>> branches_;
};

}  // namespace

Kernel assemble(const Module& module, std::string_view name, Memory& memory) {
  KernelBuilder builder(module, memory);
  FunctionAssembler(builder, name).add_as_kernel();
  return std::move(builder.kernel);
}

}  // namespace femto::ptx
