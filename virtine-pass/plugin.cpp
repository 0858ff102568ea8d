// Registers the passes with Clang and LLD. virtine-cc sets them up through the environment, since
// LLD parses its options before it loads a plugin.
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Passes/PassPlugin.h>
#include <llvm/Support/Process.h>

#include "passes.h"

using namespace llvm;

namespace
{

std::string setting(StringRef name)
{
    return sys::Process::GetEnv(("VIRTINE_PASS_" + name).str()).value_or("");
}

struct VirtinePass : PassInfoMixin<VirtinePass> {
    bool linking;

    explicit VirtinePass(bool linking) : linking(linking)
    {
    }

    PreservedAnalyses run(Module &module, ModuleAnalysisManager & /*analyses*/) const
    {
        bool guestOnly = setting("GUEST_ONLY") == "1";
        bool keepDebugInfo = setting("DEBUG_INFO") == "1";

        if (linking)
            virtines::linkProgram(module, guestOnly, keepDebugInfo, setting("FOLDER"));
        else
            virtines::compileModule(module, guestOnly, keepDebugInfo);
        return PreservedAnalyses::none();
    }

    static bool isRequired()
    {
        return true;
    }
};

void registerPasses(PassBuilder &builder)
{
    if (setting("FOLDER").empty()) {
        builder.registerPipelineStartEPCallback([](ModulePassManager &passes, OptimizationLevel) {
            passes.addPass(VirtinePass(false));
        });
    }
    builder.registerPipelineParsingCallback(
        [](StringRef name, ModulePassManager &passes, ArrayRef<PassBuilder::PipelineElement>) {
            if (name == "virtine-link")
                passes.addPass(VirtinePass(true));
            return name == "virtine-link";
        });
}

} // namespace

extern "C" __attribute__((visibility("default"))) PassPluginLibraryInfo llvmGetPassPluginInfo()
{
    return {LLVM_PLUGIN_API_VERSION, "virtine", VIRTINE_VERSION, registerPasses};
}
