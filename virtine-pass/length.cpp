#include "length.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSwitch.h>
#include <set>

#include "signature.h"
#include "types.h"

using namespace llvm;

namespace virtines
{
namespace
{

using Kind = Length::Kind;

// sum     = product {("+" | "-") product}
// product = factor {("*" | "/") factor}
// factor  = number | name | "(" sum ")" | "sizeof" sized
// sized   = "(" sized ")" | "*" name | name ["[0]"] | type
class Parser
{
  public:
    Parser(StringRef text, ArrayRef<Parameter> parameters, const DebugInfoFinder &file)
        : rest(text), parameters(parameters), file(file)
    {
    }

    Expected<Length> parse()
    {
        if (sum() && (rest.trim().empty() || unexpected()))
            return length;
        return createStringError(inconvertibleErrorCode(), Twine(problem));
    }

  private:
    static constexpr unsigned maxDepth = 64;

    StringRef rest;
    ArrayRef<Parameter> parameters;
    const DebugInfoFinder &file;
    Length length;
    std::string problem;
    unsigned depth = 0;

    bool fail(const Twine &why)
    {
        problem = why.str();
        return false;
    }

    bool unexpected()
    {
        return fail(
            (rest.trim().empty() ? "it ends too soon" : "cannot read '" + rest.trim().str() + "'") +
            "; use integers, parameters, sizeof and + - * /");
    }

    bool add(Kind kind, uint64_t value = 0)
    {
        length.steps.push_back({kind, value});
        return true;
    }

    bool accept(StringRef token)
    {
        rest = rest.ltrim();
        return rest.consume_front(token);
    }

    StringRef word()
    {
        rest = rest.ltrim();
        StringRef taken = rest.take_while([](char c) { return isAlnum(c) || c == '_'; });
        rest = rest.drop_front(taken.size());
        return taken;
    }

    const Parameter *findParameter(StringRef name) const
    {
        const Parameter *found =
            find_if(parameters, [&](const Parameter &each) { return each.name == name; });
        return found == parameters.end() ? nullptr : found;
    }

    // The rest of a parenthesis that has been opened.
    bool enclosed(bool (Parser::*inner)())
    {
        if (++depth > maxDepth)
            return fail("it nests more than " + Twine(maxDepth) + " parentheses");
        bool read = (this->*inner)() && (accept(")") || unexpected());
        depth--;
        return read;
    }

    bool sum()
    {
        for (bool read = product(); read;) {
            if (accept("+"))
                read = product() && add(Kind::Add);
            else if (accept("-"))
                read = product() && add(Kind::Subtract);
            else
                return true;
        }
        return false;
    }

    bool product()
    {
        for (bool read = factor(); read;) {
            if (accept("*"))
                read = factor() && add(Kind::Multiply);
            else if (accept("/"))
                read = factor() && add(Kind::Divide);
            else
                return true;
        }
        return false;
    }

    bool factor()
    {
        if (accept("("))
            return enclosed(&Parser::sum);

        StringRef name = word();
        uint64_t number = 0;
        if (name.empty())
            return unexpected();
        if (name == "sizeof") {
            length.usesSizeof = true;
            return sized();
        }
        if (isDigit(name[0])) {
            return name.rtrim("uUlL").getAsInteger(0, number)
                       ? fail("'" + name + "' is not an integer of 64 bits")
                       : add(Kind::Number, number);
        }
        const Parameter *parameter = findParameter(name);
        if (parameter == nullptr)
            return addOnly(enumeratorValues(name), "parameter or constant", name);
        return isInteger(parameter->type) ? add(Kind::Parameter, parameter - parameters.data())
                                          : fail("'" + name + "' is not an integer");
    }

    bool sized()
    {
        if (accept("("))
            return enclosed(&Parser::sized);

        bool dereferenced = accept("*");
        std::string name = word().str();
        if (name.empty())
            return unexpected();
        if (const Parameter *parameter = findParameter(name)) {
            dereferenced = dereferenced || accept("[0]");
            if (dereferenced != isPointer(parameter->type))
                return fail(dereferenced ? "'" + name + "' is not a pointer"
                                         : "that is a pointer's size; write sizeof *" + name);
            uint64_t size = sizeOf(dereferenced ? pointee(parameter->type) : parameter->type);
            return size > 0 ? add(Kind::Number, size) : fail("'*" + name + "' has no fixed size");
        }
        if (dereferenced)
            return addOnly({}, "parameter", name);
        for (StringRef more = word(); !more.empty(); more = word())
            name += " " + more.str();
        return addOnly(typeSizes(name), "type", name);
    }

    bool addOnly(const std::set<uint64_t> &values, StringRef what, StringRef name)
    {
        if (values.size() > 1)
            return fail("this file gives '" + name + "' more than one meaning");
        return values.empty() ? fail("there is no " + what + " named '" + name + "'")
                              : add(Kind::Number, *values.begin());
    }

    std::set<uint64_t> enumeratorValues(StringRef name) const
    {
        std::set<uint64_t> values;

        for (const DIType *type : file.types()) {
            if (type->getTag() != dwarf::DW_TAG_enumeration_type)
                continue;
            for (const DINode *element : cast<DICompositeType>(type)->getElements()) {
                if (cast<DIEnumerator>(element)->getName() == name)
                    values.insert(cast<DIEnumerator>(element)->getValue().getLimitedValue());
            }
        }
        return values;
    }

    std::set<uint64_t> typeSizes(StringRef name) const
    {
        bool tagged = name.consume_front("struct ") || name.consume_front("union ") ||
                      name.consume_front("enum ");
        std::set<uint64_t> sizes;

        // Debug information has only the built-in types that the file uses.
        StringRef plain = name;
        plain.consume_front("unsigned ");
        plain.consume_front("signed ");
        plain.consume_back(" int");
        if (uint64_t size = StringSwitch<uint64_t>(plain)
                                .Case("char", 1)
                                .Case("short", 2)
                                .Cases("int", "unsigned", "float", 4)
                                .Cases("long", "long long", "double", 8)
                                .Default(0))
            return {size};
        for (const DIType *type : file.types()) {
            if (type->getName() == name && type->getTag() != dwarf::DW_TAG_member &&
                isa<DICompositeType>(type) == tagged && sizeOf(type) > 0)
                sizes.insert(sizeOf(type));
        }
        return sizes;
    }
};

} // namespace

Expected<Length> parseLength(StringRef text, ArrayRef<Parameter> parameters,
                             const DebugInfoFinder &file)
{
    return Parser(text, parameters, file).parse();
}

// Steps are computed in 128 bits from operands below 2^63, so none can overflow unseen.
Value *emitLength(IRBuilder<> &builder, const Length &length, ArrayRef<Parameter> parameters)
{
    Function *function = builder.GetInsertBlock()->getParent();
    Type *wide = builder.getInt128Ty();
    Value *wrong = builder.getFalse();
    SmallVector<Value *> stack;

    auto compute = [&](Length::Step step) -> Value * {
        if (step.kind == Kind::Number)
            return builder.getInt64(step.value);
        if (step.kind == Kind::Parameter) {
            const Parameter &parameter = parameters[step.value];
            return builder.CreateIntCast(function->getArg(parameter.firstArg), builder.getInt64Ty(),
                                         isSigned(parameter.type));
        }
        Value *right = stack.pop_back_val();
        Value *left = stack.pop_back_val();
        if (step.kind == Kind::Divide) {
            Value *byZero = builder.CreateIsNull(right);
            wrong = builder.CreateOr(wrong, byZero);
            return builder.CreateUDiv(left,
                                      builder.CreateSelect(byZero, builder.getInt64(1), right));
        }
        return builder.CreateBinOp(step.kind == Kind::Add        ? Instruction::Add
                                   : step.kind == Kind::Subtract ? Instruction::Sub
                                                                 : Instruction::Mul,
                                   builder.CreateZExt(left, wide), builder.CreateZExt(right, wide));
    };
    for (Length::Step step : length.steps) {
        Value *value = compute(step);
        Value *largest = ConstantInt::get(value->getType(), INT64_MAX);

        wrong = builder.CreateOr(wrong, builder.CreateICmpUGT(value, largest));
        stack.push_back(builder.CreateTrunc(value, builder.getInt64Ty()));
    }
    return builder.CreateSelect(wrong, builder.getInt64(SIZE_MAX), stack.back());
}

} // namespace virtines
