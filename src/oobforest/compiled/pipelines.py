"""Compiling quickly.

Numba optimises and assembles every function by itself, and then again inside each caller. Steps are
never run by themselves, so here they stay as plain LLVM code until a kernel takes them in.
"""

import functools
from collections.abc import Callable
from typing import Any

from numba import types
from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, Flags, compile_extra
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin


class _KernelLibrary(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self.codegen._data_layout

    def _optimize_final_module(self) -> None:
        # Numba's own first round of passes serves to prune reference counts, and kernels have none.
        passes, builder = self.codegen._module_pass_manager(opt=2)
        passes.run(self._final_module, builder)


class _StepLibrary(_KernelLibrary):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class KernelCompiler(Compiler):
    def define_pipelines(self) -> Any:
        self.state.library = _KernelLibrary(self.state.targetctx.codegen(), self.state.func_id.func_qualname)
        self.state.library.enable_object_caching()
        return super().define_pipelines()


def declare_step(function: Callable[..., Any], merged: bool) -> None:
    """Let compiled code call a function. If `merged`, each caller gets a copy of its body."""
    vars(function)["merged"] = merged

    @functools.cache
    def compiled(arguments: tuple[Any, ...]) -> Any:
        flags, context = Flags(), cpu_target.target_context
        flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = flags.no_rewrites = True
        flags.error_model, flags.forceinline, flags.nrt = "numpy", merged, False
        library = _StepLibrary(context.codegen(), function.__name__)
        return compile_extra(
            cpu_target.typing_context, context, function, arguments, None, flags, {}, library
        )

    class Template(AbstractTemplate):
        key = function

        def generic(self, arguments: tuple[Any, ...], keywords: Any) -> Any:
            return compiled(tuple(map(types.unliteral, arguments))).signature

    infer_global(function, types.Function(Template))

    @lower_builtin(function, types.VarArg(types.Any))
    def call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        step = compiled(signature.args)
        context.add_linking_libs([step.library])
        return context.call_internal(builder, step.fndesc, signature, values)


def load_cached(function: Callable[..., Any], signature: tuple[Any, ...]) -> Any:
    """Machine code from the cache, or None. A dispatcher would first set up the whole compiler, for 0.3 s."""
    try:
        compiled = FunctionCache(function)._load_overload(signature, cpu_target.target_context)
    except (RuntimeError, OSError):  # there is no cache folder, or it cannot be read
        return None
    return compiled
