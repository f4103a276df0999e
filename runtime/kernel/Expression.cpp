#include "runtime/kernel/Expression.h"

#include <fmt/core.h>

namespace dspk::detail {

using schema::Opcode;

static bool isLeaf(Opcode opcode) {
  return opcode == Opcode::Constant || opcode == Opcode::Size;
}

bool isWellFormed(const schema::Expr &expr, size_t sizeCount) {
  size_t depth = 0;
  for (const schema::Token *token : *expr.postfix()) {
    if (token->opcode() > Opcode::MAX ||
        (!isLeaf(token->opcode()) && depth < 2))
      return false;
    if (token->opcode() == Opcode::Size &&
        static_cast<uint64_t>(token->value()) >= sizeCount)
      return false;
    depth = isLeaf(token->opcode()) ? depth + 1 : depth - 1;
  }
  return depth == 1;
}

/// Runs the formula on values of any kind.
static auto fold(const schema::Expr &expr, auto leaf, auto combine) {
  std::vector<decltype(leaf(schema::Token()))> stack;
  stack.reserve(expr.postfix()->size());
  for (const schema::Token *token : *expr.postfix()) {
    if (isLeaf(token->opcode())) {
      stack.push_back(leaf(*token));
      continue;
    }
    auto right = std::move(stack.back());
    stack.pop_back();
    stack.back() = combine(token->opcode(), stack.back(), right);
  }
  return stack.back();
}

using Number = std::optional<int64_t>;

static Number compute(Opcode opcode, Number left, Number right) {
  if (!left || !right)
    return std::nullopt;
  int64_t a = *left, b = *right, result = 0;
  switch (opcode) {
  case Opcode::Add:
    return __builtin_add_overflow(a, b, &result) ? Number() : result;
  case Opcode::Mul:
    return __builtin_mul_overflow(a, b, &result) ? Number() : result;
  case Opcode::FloorDiv:
    return b <= 0 ? 0 : a / b - (a % b < 0);
  case Opcode::CeilDiv:
    return b <= 0 ? 0 : a / b + (a % b > 0);
  case Opcode::Mod:
    return b <= 0 ? 0 : a % b + (a % b < 0 ? b : 0);
  case Opcode::Min:
    return std::min(a, b);
  case Opcode::Max:
    return std::max(a, b);
  case Opcode::Constant:
  case Opcode::Size:
    break;
  }
  return std::nullopt;
}

static Number valueOf(const schema::Token &token, const Sizes &sizes) {
  return token.opcode() == Opcode::Size ? sizes[token.value()] : token.value();
}

Number evaluate(const schema::Expr &expr, const Sizes &sizes) {
  return fold(
      expr, [&](const schema::Token &token) { return valueOf(token, sizes); },
      compute);
}

std::optional<size_t> firstUnknown(const schema::Expr &expr,
                                   const Sizes &sizes) {
  for (const schema::Token *token : *expr.postfix())
    if (!valueOf(*token, sizes))
      return token->value();
  return std::nullopt;
}

namespace {

/// slope * unknown + offset. A missing part means that there is no such form.
struct Line {
  Number slope;
  Number offset;
};

} // namespace

static Line combineLines(Opcode opcode, const Line &a, const Line &b) {
  Number offset = compute(opcode, a.offset, b.offset);
  if (opcode == Opcode::Add)
    return {compute(opcode, a.slope, b.slope), offset};
  if (a.slope == 0 && b.slope == 0)
    return {0, offset};
  if (opcode == Opcode::Mul && a.slope == 0)
    return {compute(opcode, a.offset, b.slope), offset};
  if (opcode == Opcode::Mul && b.slope == 0)
    return {compute(opcode, a.slope, b.offset), offset};
  return {};
}

bool solve(const schema::Expr &expr, int64_t target, Sizes &sizes) {
  std::optional<size_t> unknown = firstUnknown(expr, sizes);
  if (!unknown)
    return false;
  auto leaf = [&](const schema::Token &token) -> Line {
    if (token.opcode() == Opcode::Size &&
        static_cast<size_t>(token.value()) == *unknown)
      return {1, 0};
    return {0, valueOf(token, sizes)};
  };
  auto [slope, offset] = fold(expr, leaf, combineLines);
  Number rest = compute(Opcode::Add, target, compute(Opcode::Mul, offset, -1));
  if (!rest || slope.value_or(0) == 0)
    return false;
  sizes[*unknown] = *rest / *slope;
  return true;
}

namespace {

struct Phrase {
  enum Strength { Sum, Product, Atom };

  std::string bound(Strength needed) const {
    return strength < needed ? "(" + text + ")" : text;
  }

  std::string text;
  Strength strength = Atom;
  /// For a negative term, its magnitude, so that a sum can subtract it.
  std::string magnitude;
};

} // namespace

static Phrase combinePhrases(Opcode opcode, const Phrase &a, const Phrase &b) {
  auto infix = [&](std::string_view symbol) -> Phrase {
    return {fmt::format("{} {} {}", a.bound(Phrase::Product), symbol,
                        b.bound(Phrase::Atom)),
            Phrase::Product};
  };
  switch (opcode) {
  case Opcode::Add:
    return {b.magnitude.empty() ? a.text + " + " + b.text
                                : a.text + " - " + b.magnitude,
            Phrase::Sum};
  case Opcode::Mul:
    if (a.text == "-1" || b.text == "-1") {
      std::string magnitude = (a.text == "-1" ? b : a).bound(Phrase::Atom);
      return {"-" + magnitude, Phrase::Product, magnitude};
    }
    return infix("*");
  case Opcode::FloorDiv:
    return infix("floordiv");
  case Opcode::CeilDiv:
    return infix("ceildiv");
  case Opcode::Mod:
    return infix("mod");
  default:
    return {fmt::format("{}({}, {})", opcode == Opcode::Min ? "min" : "max",
                        a.text, b.text)};
  }
}

std::string print(const schema::Expr &expr, const schema::Kernel &kernel) {
  auto leaf = [&](const schema::Token &token) -> Phrase {
    if (token.opcode() == Opcode::Size)
      return {kernel.sizes()->Get(token.value())->name()->str()};
    std::string text = std::to_string(token.value());
    return {text, Phrase::Atom, token.value() < 0 ? text.substr(1) : ""};
  };
  return fold(expr, leaf, combinePhrases).text;
}

} // namespace dspk::detail
