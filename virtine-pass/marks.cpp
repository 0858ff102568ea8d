#include "marks.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

namespace virtines
{

// The text of one of our annotations, without its prefix.
static std::optional<StringRef> markText(const Value *annotation)
{
    StringRef text;

    if (!getConstantStringInfo(annotation, text) || !text.consume_front("virtine."))
        return std::nullopt;
    return text;
}

static void addMark(FunctionMarks &marks, StringRef text, Constant *arguments)
{
    marks.setup |= text == "setup";
    marks.permissive |= text == "permissive";
    marks.entry |= text == "entry" || text == "permissive" || text == "config";
    if (text == "config")
        marks.config = cast<GlobalVariable>(arguments)->getInitializer()->getAggregateElement(0U);
    if (text.consume_front("returns_string:"))
        marks.stringLimit = text.str();
}

MapVector<Function *, FunctionMarks> takeFunctionMarks(Module &module)
{
    MapVector<Function *, FunctionMarks> found;
    GlobalVariable *table = module.getGlobalVariable("llvm.global.annotations");

    if (table == nullptr)
        return found;
    // Each row is {annotated, text, file, line, arguments}.
    for (Value *operand : table->getInitializer()->operands()) {
        auto *row = cast<ConstantStruct>(operand);
        auto *function = dyn_cast<Function>(row->getOperand(0));
        std::optional<StringRef> text = markText(row->getOperand(1));

        if (function != nullptr && text)
            addMark(found[function], *text, row->getOperand(4));
    }
    // The table only ever serves passes: no object file holds it.
    if (!found.empty())
        table->eraseFromParent();
    return found;
}

std::map<unsigned, ParameterMarks> takeParameterMarks(Function &function)
{
    std::map<unsigned, ParameterMarks> found;
    DenseMap<const Value *, unsigned> indexByAddress;

    for (Instruction &instruction : instructions(function)) {
        for (DbgVariableRecord &record : filterDbgVars(instruction.getDbgRecordRange())) {
            DILocalVariable *variable = record.getVariable();

            if (!variable->isParameter())
                continue;
            found[variable->getArg() - 1] = {variable, record.getDebugLoc(), {}};
            indexByAddress[record.getVariableLocationOp(0)] = variable->getArg() - 1;
        }
    }
    for (Instruction &instruction : make_early_inc_range(instructions(function))) {
        auto *call = dyn_cast<IntrinsicInst>(&instruction);

        if (call == nullptr || call->getIntrinsicID() != Intrinsic::var_annotation)
            continue;
        auto index = indexByAddress.find(call->getArgOperand(0));
        std::optional<StringRef> text = markText(call->getArgOperand(1));
        if (!text)
            continue;
        if (index != indexByAddress.end())
            found[index->second].marks.push_back(text->str());
        else
            reportError(function, "this keyword belongs on a parameter", call->getDebugLoc());
        call->eraseFromParent();
    }
    return found;
}

void reportError(const Function &function, const Twine &message, const DebugLoc &location)
{
    DiagnosticLocation where =
        location ? DiagnosticLocation(location) : DiagnosticLocation(function.getSubprogram());

    function.getContext().diagnose(DiagnosticInfoUnsupported(function, message, where));
}

} // namespace virtines
