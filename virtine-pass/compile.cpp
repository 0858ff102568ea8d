#include "passes.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/Support/MD5.h>
#include <llvm/Transforms/IPO/GlobalDCE.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

#include "marshal.h"
#include "types.h"

using namespace llvm;

namespace virtines
{

struct Entry {
    Function *function;
    FunctionMarks marks;
    Signature signature;
    std::string descriptor;
};

static std::string bitcodeOf(const Module &module)
{
    std::string bytes;
    raw_string_ostream stream(bytes);

    WriteBitcodeToFile(module, stream);
    return bytes;
}

static void noteSetup(Function &function, const FunctionMarks &marks)
{
    if (marks.entry || !function.arg_empty() || !function.getReturnType()->isVoidTy())
        reportError(function, "a virtine_setup function takes nothing, returns nothing and is not "
                              "itself a virtine");
    function.setMetadata(setupNote, MDNode::get(function.getContext(), {}));
    appendToCompilerUsed(*function.getParent(), {&function});
}

// The code of a virtine that is defined elsewhere must not be inlined into the host.
static void noteDeclared(Function &function)
{
    LLVMContext &context = function.getContext();

    function.deleteBody();
    function.getParent()
        ->getOrInsertNamedMetadata(declaredNote)
        ->addOperand(MDNode::get(context, MDString::get(context, function.getName())));
}

static std::vector<Entry> findEntries(Module &module, bool guestOnly, StringRef fileId)
{
    std::vector<Entry> entries;
    DebugInfoFinder file;

    file.processModule(module);
    for (auto &[function, marks] : takeFunctionMarks(module)) {
        if (function->isDeclarationForLinker()) {
            if (marks.entry)
                noteDeclared(*function);
        } else if (marks.setup) {
            noteSetup(*function, marks);
        } else if (!marks.entry) {
            reportError(*function, "'" + function->getName() + "' is not marked virtine");
        } else if (std::optional<Signature> signature = readSignature(*function, marks, file)) {
            if (guestOnly && marks.config != nullptr)
                reportError(*function, "virtine_config needs host code, which --guest leaves out; "
                                       "use a virtine_via parameter");
            else if (!guestOnly && signature->route() != nullptr)
                reportError(*function, "virtine_via is for code that is compiled with --guest");
            else
                entries.push_back({function, marks, *signature,
                                   ("virtine." + fileId + ".f." + function->getName()).str()});
        }
    }
    return entries;
}

static void addThunk(Function &function, const Entry &entry, StringRef stubBitcode)
{
    LLVMContext &context = function.getContext();
    Function *thunk = emitThunk(function, entry.signature);
    Constant *slots = ConstantInt::get(Type::getInt32Ty(context), entry.signature.slotCount());

    thunk->setMetadata(entryNote, MDNode::get(context, {MDString::get(context, function.getName()),
                                                        MDString::get(context, entry.descriptor),
                                                        ConstantAsMetadata::get(slots),
                                                        MDString::get(context, stubBitcode)}));
    appendToCompilerUsed(*function.getParent(), {thunk});
}

// A module that holds only the entry's stub, for virtine-cc --stubs.
static std::string separateStub(const Entry &entry)
{
    const Function &function = *entry.function;
    Module module("stub", function.getContext());

    if (function.hasLocalLinkage())
        return "";
    module.setDataLayout(function.getParent()->getDataLayout());
    Function *stub = Function::Create(function.getFunctionType(), GlobalValue::ExternalLinkage,
                                      function.getName(), module);
    stub->setAttributes(function.getAttributes());
    stub->removeFnAttr(Attribute::OptimizeNone);
    stub->removeFnAttr("frame-pointer");
    stub->setUWTableKind(UWTableKind::Async);
    stub->setVisibility(GlobalValue::HiddenVisibility);
    emitStub(*stub, entry.signature, entry.marks, entry.descriptor);
    return bitcodeOf(module);
}

// The old body stays, uncalled, so that the host's link picks the archive members that it needs.
static void replaceWithStub(const Entry &entry)
{
    Function &function = *entry.function;
    Function *stub = Function::Create(function.getFunctionType(), function.getLinkage(), "",
                                      function.getParent());

    stub->copyAttributesFrom(&function);
    stub->takeName(&function);
    function.replaceUsesWithIf(stub, [](Use &use) { return !isa<BlockAddress>(use.getUser()); });
    function.setName(stub->getName() + ".unused");
    function.setLinkage(GlobalValue::InternalLinkage);
    appendToCompilerUsed(*function.getParent(), {&function});
    emitStub(*stub, entry.signature, entry.marks, entry.descriptor);
}

static bool holdsPointer(Type *type)
{
    return type->isPointerTy() || any_of(type->subtypes(), holdsPointer);
}

// Tells the link where the host keeps `variable`, and which of its bytes are pointers.
static void noteGlobal(GlobalVariable &variable, GlobalVariable &guestCopy, StringRef fileId)
{
    LLVMContext &context = variable.getContext();
    uint64_t size = variable.getParent()->getDataLayout().getTypeAllocSize(variable.getValueType());
    StringRef name = variable.getName();
    StringRef symbol = name;
    SmallVector<DIGlobalVariableExpression *> source;
    std::vector<uint64_t> bounds;

    if (variable.hasLocalLinkage()) {
        GlobalAlias *alias = GlobalAlias::create(GlobalValue::WeakAnyLinkage,
                                                 "virtine." + fileId + ".v." + name, &variable);
        alias->setVisibility(GlobalValue::HiddenVisibility);
        symbol = alias->getName();
    }
    variable.getDebugInfo(source);
    if (!source.empty()) {
        name = source[0]->getVariable()->getName();
        for (ByteRange range : pointerRanges(source[0]->getVariable()->getType(), size))
            bounds.insert(bounds.end(), {range.begin, range.end});
    } else if (holdsPointer(variable.getValueType())) {
        bounds = {0, size};
    }
    guestCopy.setMetadata(
        globalNote,
        MDNode::get(context, {MDString::get(context, name), MDString::get(context, symbol),
                              ConstantAsMetadata::get(ConstantDataArray::get(context, bounds))}));
}

// The linker joins these records and loads none of them. Each is the bitcode's size, whether it
// mentions a virtine, and the bitcode.
static void embed(Module &host, StringRef bitcode, bool hasVirtines)
{
    std::string text = ".pushsection .virtine.bitcode,\"R\",@progbits\n.quad " +
                       std::to_string(bitcode.size()) + "\n.byte " + (hasVirtines ? "1" : "0") +
                       "\n.ascii \"";

    for (unsigned char byte : bitcode)
        text +=
            {'\\', char('0' + (byte >> 6)), char('0' + (byte >> 3 & 7)), char('0' + (byte & 7))};
    host.appendModuleInlineAsm(text + "\"\n.popsection");
}

static void splitModule(Module &host, ArrayRef<Entry> entries, StringRef fileId)
{
    ValueToValueMapTy copies;
    std::unique_ptr<Module> guest = CloneModule(host, copies);

    for (GlobalVariable &variable : host.globals()) {
        if (!variable.isDeclarationForLinker() && !variable.isConstant() &&
            !variable.isThreadLocal() && !variable.getName().starts_with("llvm."))
            noteGlobal(variable, *cast<GlobalVariable>(copies[&variable]), fileId);
    }
    for (const Entry &entry : entries) {
        addThunk(*cast<Function>(copies[entry.function]), entry, "");
        replaceWithStub(entry);
    }

    guest->setTargetTriple(guestTriple);
    guest->setModuleInlineAsm("");
    // Lines are all that the link needs, for its messages.
    stripNonLineTableDebugInfo(*guest);
    embed(host, bitcodeOf(*guest),
          !entries.empty() || host.getNamedMetadata(declaredNote) != nullptr);
}

// Clang does not emit a static variable that only an annotation refers to, as a config may be. So
// virtine-cc has it keep them all, which lists each once more in llvm.compiler.used. This undoes
// the rest of that.
static void dropUnusedStatics(Module &module)
{
    SmallVector<GlobalValue *> used;
    SmallPtrSet<GlobalValue *, 32> seen;
    ModuleAnalysisManager analyses;

    if (GlobalVariable *list = collectUsedGlobalVariables(module, used, true))
        list->eraseFromParent();
    erase_if(used, [&](GlobalValue *value) {
        return isa<GlobalVariable>(value) && seen.insert(value).second;
    });
    appendToCompilerUsed(module, used);
    GlobalDCEPass().run(module, analyses);
}

void compileModule(Module &module, bool guestOnly, bool keepDebugInfo)
{
    // IR that virtine-cc wrote with -emit-llvm may be compiled again.
    constexpr const char *doneNote = "virtine.compiled";
    if (module.getNamedMetadata(doneNote) != nullptr)
        return;
    module.getOrInsertNamedMetadata(doneNote);

    if (!guestOnly && !module.debug_compile_units().empty())
        dropUnusedStatics(module);

    // Tells apart the static functions and variables of different files.
    std::string fileId = utohexstr(MD5Hash(bitcodeOf(module)));
    std::vector<Entry> entries = findEntries(module, guestOnly, fileId);

    if (guestOnly) {
        for (const Entry &entry : entries)
            addThunk(*entry.function, entry, separateStub(entry));
        if (!keepDebugInfo)
            stripNonLineTableDebugInfo(module);
        return;
    }
    if (all_of(module.debug_compile_units(), isC))
        splitModule(module, entries, fileId);
    if (!keepDebugInfo)
        StripDebugInfo(module);
}

} // namespace virtines
