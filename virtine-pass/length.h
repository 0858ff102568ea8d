// The length in an annotation such as virtine_in(count * sizeof *items). It reaches the pass as
// text, because it may name a parameter that C has not declared yet.
#pragma once

#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/Support/Error.h>

namespace virtines
{

struct Parameter;

struct Length {
    enum class Kind {
        Number,
        Parameter,
        Add,
        Subtract,
        Multiply,
        Divide
    };
    struct Step {
        Kind kind;
        uint64_t value = 0; // the number, or the parameter's index
    };

    std::vector<Step> steps; // in postfix order
    bool usesSizeof = false;
};

// `file` has the types and enumerators of the file being compiled.
llvm::Expected<Length> parseLength(llvm::StringRef text, llvm::ArrayRef<Parameter> parameters,
                                   const llvm::DebugInfoFinder &file);

// Computes the length from the arguments of the function that `builder` is in. If any step is
// negative or overflows, the result is SIZE_MAX, which the runtime refuses.
llvm::Value *emitLength(llvm::IRBuilder<> &builder, const Length &length,
                        llvm::ArrayRef<Parameter> parameters);

} // namespace virtines
