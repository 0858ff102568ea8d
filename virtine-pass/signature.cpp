#include "signature.h"

#include <llvm/ADT/StringSwitch.h>

#include "types.h"

using namespace llvm;

namespace virtines
{

// What is wrong with a parameter or a result, or nothing.
using Problem = std::optional<std::string>;

const Parameter *Signature::route() const
{
    auto found = find_if(parameters, [](auto &each) { return each.passing == Passing::Route; });

    return found == parameters.end() ? nullptr : &*found;
}

unsigned Signature::slotCount() const
{
    return count_if(parameters, [](auto &each) { return each.passing != Passing::Route; }) +
           (returning == Returning::Nothing ? 0 : 1);
}

static Problem checkNoPointer(const DIType *type, const std::string &name)
{
    if (std::optional<std::string> path = findPointer(type))
        return "holds the pointer '" + name + *path + "', which cannot be copied";
    return std::nullopt;
}

static bool isString(const DIType *type)
{
    return isPointer(type) && isNamed(pointee(type), "char");
}

static Problem checkPointsTo(const DIType *type, const std::string &tag)
{
    if (isPointer(type) && isNamed(pointee(type), tag))
        return std::nullopt;
    return "must be a 'struct " + tag + " *'";
}

static bool looksLikeLength(const Parameter &parameter)
{
    StringRef name = parameter.name;

    return isInteger(parameter.type) &&
           (name.contains_insensitive("len") || name.contains_insensitive("size") ||
            name.contains_insensitive("bytes") ||
            (isNamed(parameter.type, "size_t") && (name == "n" || name == "count")));
}

static Problem readUnmarked(Parameter &parameter, ArrayRef<Parameter> all)
{
    if (!isPointer(parameter.type))
        return checkNoPointer(parameter.type, parameter.name);
    if (isa_and_nonnull<DISubroutineType>(underlying(pointee(parameter.type))))
        return "is a function pointer, which means nothing in a virtine";
    if (!isString(parameter.type) || !isConst(pointee(parameter.type)))
        return "is a pointer with no length; mark it virtine_in(bytes), virtine_out(bytes) or "
               "virtine_inout(bytes)";

    // Copying such a buffer only up to its first zero would give wrong results, silently.
    const Parameter *next = &parameter + 1;
    if (next != all.end() && looksLikeLength(*next))
        return "could be a string or a buffer; mark it virtine_string or virtine_in(" + next->name +
               ")";
    parameter.passing = Passing::String;
    return std::nullopt;
}

static Problem readBuffer(Parameter &parameter, StringRef length, ArrayRef<Parameter> all,
                          const DebugInfoFinder &file)
{
    if (!isPointer(parameter.type))
        return "has a length, but is not a pointer";

    const DIType *element = pointee(parameter.type);
    const DIType *bare = underlying(element);
    if (bare != nullptr && (isa<DISubroutineType>(bare) || bare->isForwardDecl()))
        return "points to a function or an incomplete type, which cannot be copied";
    if (Problem problem = checkNoPointer(element, parameter.name + "[]"))
        return problem;
    if (isConst(element) && is_contained({Passing::Out, Passing::InOut}, parameter.passing))
        return "points to const, so it cannot be an output";

    Expected<Length> parsed = parseLength(length, all, file);
    if (!parsed)
        return "has a bad length: " + toString(parsed.takeError());
    if (sizeOf(element) > 1 && !parsed->usesSizeof)
        return "has elements of " + std::to_string(sizeOf(element)) +
               " bytes, and a length counts bytes; write it with 'sizeof *" + parameter.name + "'";
    parameter.length = *parsed;
    return std::nullopt;
}

static Problem readParameter(Parameter &parameter, ArrayRef<std::string> marks,
                             ArrayRef<Parameter> all, const DebugInfoFinder &file)
{
    if (marks.empty())
        return readUnmarked(parameter, all);
    if (!all_equal(marks))
        return "has annotations that disagree";

    auto [kind, length] = StringRef(marks[0]).split(':');
    parameter.passing = StringSwitch<Passing>(kind)
                            .Case("in", Passing::In)
                            .Case("out", Passing::Out)
                            .Case("inout", Passing::InOut)
                            .Case("secret", Passing::Secret)
                            .Case("string", Passing::String)
                            .Case("fd", Passing::Descriptor)
                            .Case("stream", Passing::Stream)
                            .Case("via", Passing::Route)
                            .Default(Passing::Value);
    switch (parameter.passing) {
    case Passing::Value:
        return "has a keyword that belongs on a function";
    case Passing::Descriptor:
        if (isInteger(parameter.type) && sizeOf(parameter.type) == sizeof(int))
            return std::nullopt;
        return "must be an 'int'";
    case Passing::String:
        if (isString(parameter.type) && isConst(pointee(parameter.type)))
            return std::nullopt;
        return "must be a 'const char *'";
    case Passing::Stream:
        return checkPointsTo(parameter.type, "virtine_stream");
    case Passing::Route:
        return checkPointsTo(parameter.type, "virtine_route");
    default:
        return readBuffer(parameter, length, all, file);
    }
}

static Problem readResult(Signature &signature, const Function &function, const DIType *type,
                          const FunctionMarks &marks, const DebugInfoFinder &file)
{
    if (marks.stringLimit) {
        if (!isString(type) || signature.route() != nullptr)
            return "is marked virtine_returns_string, which needs a 'char *' and no virtine_via";
        Expected<Length> limit = parseLength(*marks.stringLimit, signature.parameters, file);
        if (!limit)
            return "has a bad length: " + toString(limit.takeError());
        signature.returning = Returning::String;
        signature.stringLimit = *limit;
        return std::nullopt;
    }
    if (isPointer(type))
        return "is a pointer into the virtine; use a virtine_out parameter, or "
               "virtine_returns_string(bytes) for a string";
    signature.resultSize = sizeOf(type);
    if (function.hasStructRetAttr())
        signature.returning = Returning::InMemory;
    else if (!function.getReturnType()->isVoidTy())
        signature.returning = Returning::Value;
    return checkNoPointer(type, "result");
}

// Clang names the second half of a parameter that travels in two registers NAME.coerce1.
static bool assignArguments(const Function &function, MutableArrayRef<Parameter> parameters)
{
    unsigned next = function.hasStructRetAttr() ? 1 : 0;

    for (Parameter &parameter : parameters) {
        bool split = next + 1 < function.arg_size() &&
                     function.getArg(next + 1)->getName().contains(".coerce1");

        parameter.firstArg = next;
        parameter.argCount = split ? 2 : 1;
        next += parameter.argCount;
    }
    return next == function.arg_size();
}

static Problem checkFunction(const Function &function, const FunctionMarks &marks)
{
    const DISubprogram *source = function.getSubprogram();

    if (source == nullptr || function.getContext().shouldDiscardValueNames())
        return "has no debug information, from which virtine-cc reads its types";
    if (!isC(source->getUnit()))
        return "must be written in C";
    if (function.isVarArg())
        return "cannot take a variable number of arguments";
    if (function.getCallingConv() != CallingConv::C)
        return "must have the ordinary calling convention";
    if (marks.permissive && marks.config != nullptr)
        return "is marked both virtine_permissive and virtine_config";
    return std::nullopt;
}

std::optional<Signature> readSignature(Function &function, const FunctionMarks &marks,
                                       const DebugInfoFinder &file)
{
    Signature signature;
    bool sound = true;
    auto check = [&](const Twine &subject, const Problem &problem, const DebugLoc &where = {}) {
        if (problem)
            reportError(function, subject + "virtine '" + function.getName() + "' " + *problem,
                        where);
        sound = sound && !problem;
    };

    check("", checkFunction(function, marks));
    if (!sound)
        return std::nullopt;

    std::map<unsigned, ParameterMarks> found = takeParameterMarks(function);
    for (auto &[index, each] : found)
        signature.parameters.push_back({each.variable->getName().str(), each.variable->getType()});
    if (!assignArguments(function, signature.parameters))
        check("", "has a parameter of no size");

    for (auto [parameter, each] : zip(signature.parameters, make_second_range(found))) {
        check("parameter '" + parameter.name + "' of ",
              readParameter(parameter, each.marks, signature.parameters, file), each.location);
    }
    DITypeRefArray types = function.getSubprogram()->getType()->getTypeArray();
    check("the result of ", readResult(signature, function, types[0], marks, file));
    return sound ? std::optional(signature) : std::nullopt;
}

} // namespace virtines
