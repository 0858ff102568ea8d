// The annotations of <virtine.h>, as Clang leaves them in unoptimized IR.
#pragma once

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Module.h>
#include <map>

namespace virtines
{

struct FunctionMarks {
    bool entry = false;
    bool setup = false;
    bool permissive = false;
    llvm::Constant *config = nullptr;
    std::optional<std::string> stringLimit; // the argument of virtine_returns_string
};

struct ParameterMarks {
    llvm::DILocalVariable *variable = nullptr;
    llvm::DebugLoc location;
    std::vector<std::string> marks; // without their prefix: "in:size", "fd"
};

// Both remove the annotations that they return. The second is indexed by C parameter.
llvm::MapVector<llvm::Function *, FunctionMarks> takeFunctionMarks(llvm::Module &module);
std::map<unsigned, ParameterMarks> takeParameterMarks(llvm::Function &function);

// Fails the compilation, at `location` or else at the function's own line.
void reportError(const llvm::Function &function, const llvm::Twine &message,
                 const llvm::DebugLoc &location = {});

} // namespace virtines
