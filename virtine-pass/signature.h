// How the arguments and the result of one virtine function cross into the guest and back.
#pragma once

#include "length.h"
#include "marks.h"

namespace virtines
{

enum class Passing {
    Value,
    Descriptor,
    String,
    In,
    Out,
    InOut,
    Secret,
    Stream,
    Route
};
enum class Returning {
    Nothing,
    Value,
    InMemory,
    String
};

struct Parameter {
    std::string name;
    const llvm::DIType *type = nullptr;
    Passing passing = Passing::Value;
    Length length = {};
    // The x86-64 ABI turns a C parameter into one IR argument, or two of eight bytes each.
    unsigned firstArg = 0;
    unsigned argCount = 0;
};

struct Signature {
    std::vector<Parameter> parameters;
    Returning returning = Returning::Nothing;
    uint64_t resultSize = 0;
    Length stringLimit;

    // The virtine_via parameter, or null.
    const Parameter *route() const;
    // How many elements virtine_call()'s `args` has.
    unsigned slotCount() const;
};

// Reports each thing that cannot cross safely as a compile error, and then returns nothing.
std::optional<Signature> readSignature(llvm::Function &function, const FunctionMarks &marks,
                                       const llvm::DebugInfoFinder &file);

} // namespace virtines
