#include "passes.h"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Support/JSON.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

#include "checks.h"
#include "marshal.h"

using namespace llvm;

namespace virtines
{

// Numbers the variables that calls copy from the host.
using Globals = MapVector<GlobalVariable *, unsigned>;

static StringRef noteText(const GlobalObject *object, const char *note, unsigned index)
{
    return cast<MDString>(object->getMetadata(note)->getOperand(index))->getString();
}

template <typename T>
static T *noteConstant(const GlobalObject *object, const char *note, unsigned index)
{
    return mdconst::extract<T>(object->getMetadata(note)->getOperand(index));
}

static std::vector<Function *> functionsWith(Module &module, const char *note)
{
    std::vector<Function *> found;

    // This list, unlike the module's own, is in the order of files and then of definitions.
    SmallVector<GlobalValue *> used;
    collectUsedGlobalVariables(module, used, true);
    for (GlobalValue *value : used) {
        auto *function = dyn_cast<Function>(value);

        if (function != nullptr && function->hasMetadata(note) && !is_contained(found, function))
            found.push_back(function);
    }
    return found;
}

// A thunk that calls each virtine_setup function, or null if there is none.
static Function *addSetupThunk(Module &module)
{
    std::vector<Function *> setups = functionsWith(module, setupNote);
    IRBuilder<> builder(module.getContext());

    if (setups.empty())
        return nullptr;
    Function *thunk =
        Function::Create(FunctionType::get(builder.getVoidTy(), {builder.getPtrTy()}, false),
                         GlobalValue::InternalLinkage, "virtine_setup", module);
    builder.SetInsertPoint(BasicBlock::Create(module.getContext(), "", thunk));
    for (Function *setup : setups)
        builder.CreateCall(setup)->setIsNoInline();
    callExternal(builder, "virtine_flush", builder.getVoidTy(), {});
    builder.CreateRetVoid();
    return thunk;
}

static GlobalVariable *addTable(Module &module, StringRef name, ArrayRef<Constant *> rows)
{
    ArrayType *type = ArrayType::get(PointerType::getUnqual(module.getContext()), rows.size());
    auto *table = new GlobalVariable(module, type, true, GlobalValue::ExternalLinkage,
                                     ConstantArray::get(type, rows));

    if (GlobalValue *declared = module.getNamedValue(name)) {
        declared->replaceAllUsesWith(table);
        declared->eraseFromParent();
    }
    table->setName(name);
    return table;
}

static json::Array numbersOf(const Reach &reach, const Globals &globals)
{
    json::Array numbers;

    for (auto [variable, number] : globals) {
        if (reach.contains(variable))
            numbers.push_back(number);
    }
    return numbers;
}

static json::Value describeGlobal(GlobalVariable *variable)
{
    auto *bounds = noteConstant<Constant>(variable, globalNote, 2);
    json::Array pointers;

    for (unsigned at = 0; at < bounds->getType()->getArrayNumElements(); at++)
        pointers.push_back(cast<ConstantInt>(bounds->getAggregateElement(at))->getSExtValue());
    uint64_t size =
        variable->getParent()->getDataLayout().getTypeAllocSize(variable->getValueType());
    return json::Object{{"name", noteText(variable, globalNote, 0).str()},
                        {"symbol", noteText(variable, globalNote, 1).str()},
                        {"size", size},
                        {"pointers", std::move(pointers)}};
}

// Describes a thunk, and makes it load the globals that it needs from the slot after its last.
static json::Value prepareThunk(Function *thunk, const Globals &globals, GlobalVariable *table,
                                bool setupHasGlobals)
{
    bool isEntry = thunk->hasMetadata(entryNote);
    json::Array numbers = globals.empty() ? json::Array() : numbersOf(Reach(thunk), globals);

    if (!numbers.empty() || setupHasGlobals) {
        IRBuilder<> builder(&*thunk->getEntryBlock().getFirstInsertionPt());
        unsigned slot =
            isEntry ? noteConstant<ConstantInt>(thunk, entryNote, 2)->getZExtValue() : 0;

        callExternal(builder, "virtine_load_globals", builder.getVoidTy(),
                     {loadSlot(builder, slot), table});
    }
    return json::Object{
        {"name", (isEntry ? noteText(thunk, entryNote, 0) : thunk->getName()).str()},
        {"symbol", isEntry ? noteText(thunk, entryNote, 1).str() : ""},
        {"globals", std::move(numbers)}};
}

static void writeFile(LLVMContext &context, const Twine &path,
                      function_ref<void(raw_ostream &)> write)
{
    Error failure = writeToOutput(path.str(), [&](raw_ostream &out) {
        write(out);
        return Error::success();
    });

    if (failure)
        context.emitError(toString(std::move(failure)));
}

static void writeStubs(const Module &guest, ArrayRef<Function *> thunks, const Twine &path)
{
    Module stubs("stubs", guest.getContext());

    for (Function *thunk : thunks) {
        MemoryBufferRef bitcode(noteText(thunk, entryNote, 3), "stub");

        if (bitcode.getBufferSize() > 0)
            Linker::linkModules(stubs, cantFail(parseBitcodeFile(bitcode, guest.getContext())));
    }
    writeFile(guest.getContext(), path, [&](raw_ostream &out) { WriteBitcodeToFile(stubs, out); });
}

// Leaves only what `reach` holds. The host has run the constructors, and the guest gets their
// effects with the globals.
static void dropHostCode(Module &module, const Reach &reach)
{
    std::vector<GlobalValue *> unreached;

    for (GlobalValue &value : module.global_values()) {
        if (!reach.contains(&value)) {
            unreached.push_back(&value);
        } else if (!value.isDeclaration()) {
            value.setLinkage(GlobalValue::InternalLinkage);
            if (auto *object = dyn_cast<GlobalObject>(&value)) {
                object->setComdat(nullptr);
                object->setSection("");
            }
        }
    }
    for (GlobalValue *value : unreached)
        value->replaceAllUsesWith(PoisonValue::get(value->getType()));
    for (GlobalValue *value : unreached)
        value->eraseFromParent();
}

// A guest has nowhere to write a profile.
static void dropProfiling(Module &module)
{
    for (Function &function : module) {
        function.removeFnAttr("instrument-function-entry-inlined");
        function.removeFnAttr("fentry-call");
        if (!function.getName().starts_with("llvm.instrprof."))
            continue;
        for (User *call : make_early_inc_range(function.users()))
            cast<Instruction>(call)->eraseFromParent();
    }
}

// For virtine-cc to explain the symbols that the linker then fails to find.
static json::Object chainsToExternals(const Reach &reach)
{
    json::Object chains;

    for (GlobalValue *value : reach.all()) {
        if (value->isDeclarationForLinker())
            chains[value->getName().str()] = reach.chainTo(value);
    }
    return chains;
}

void linkProgram(Module &module, bool guestOnly, bool keepDebugInfo, StringRef folder)
{
    std::vector<Function *> thunks = functionsWith(module, entryNote);
    std::vector<Function *> roots = thunks;
    Function *setup = addSetupThunk(module);

    if (setup != nullptr)
        roots.push_back(setup);
    checkDeclaredVirtines(module, thunks);
    if (!guestOnly) {
        dropGlibcInlines(module);
        dropProfiling(module);
    }

    Reach reach(roots);
    json::Object manifest{{"chains", chainsToExternals(reach)}};
    checkGuestCode(reach);
    if (guestOnly) {
        writeStubs(module, thunks, folder + "/stubs.bc");
        if (setup != nullptr)
            appendToGlobalCtors(module, setup, UINT16_MAX);
    } else {
        dropHostCode(module, reach);
        bindToGuestLibc(reach);
        // The host calls this one itself, to pass its globals.
        if (setup != nullptr)
            thunks.push_back(setup);
    }

    Globals globals;
    json::Array described;
    std::vector<Constant *> addresses;
    for (GlobalVariable &variable : module.globals()) {
        if (variable.hasMetadata(globalNote)) {
            globals.insert({&variable, addresses.size()});
            addresses.push_back(&variable);
            described.push_back(describeGlobal(&variable));
        }
    }
    GlobalVariable *table = addTable(module, "virtine.globals", addresses);
    bool setupHasGlobals = setup != nullptr && !numbersOf(Reach(setup), globals).empty();
    json::Array entries;
    for (Function *thunk : thunks)
        entries.push_back(prepareThunk(thunk, globals, table, setupHasGlobals));
    addTable(module, "virtine_entries", std::vector<Constant *>(thunks.begin(), thunks.end()));

    manifest["globals"] = std::move(described);
    manifest["entries"] = std::move(entries);
    writeFile(module.getContext(), folder + "/manifest.json",
              [&](raw_ostream &out) { out << json::Value(std::move(manifest)); });
    if (!keepDebugInfo)
        StripDebugInfo(module);
}

} // namespace virtines
