"""Compile a step: Numba translates each function once, and LLVM optimises the whole step once.

Left to itself, Numba optimises a function and emits its machine code again for every caller.
"""

import gc
import inspect
from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any

from llvmlite import binding as llvm
from llvmlite import ir
from numba import types
from numba.core import compiler, config
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.typed_passes import InlineOverloads, IRLegalization
from numba.core.typing.templates import AbstractTemplate
from numba.core.untyped_passes import InlineClosureLikes
from numba.extending import lower_builtin, typeof_impl

from symbvm.samplers.compiler.numba_types import numba_type
from symbvm.samplers.compiler.structs import kind_of

_CONTEXT = cpu_target.target_context


@global_compiler_lock
def compile_step(step: Callable[..., Any], name: str, machine: Any) -> bytes:
    """An object file that exports `double name(void *, void *)`."""
    collecting, disabled = gc.isenabled(), config.DISABLE_JIT
    config.DISABLE_JIT = False  # set to debug other code; the kernels cannot run as Python
    gc.disable()  # Numba makes millions of objects, and searching them takes a tenth of its time
    try:
        module = _with_c_entry(_translated(step, _annotated_types(step)[:-1]), name)
    finally:
        config.DISABLE_JIT = disabled
        if collecting:
            gc.enable()
    for each in (*module.functions, *module.global_variables):
        if not each.is_declaration and each.name != name:
            each.linkage = "internal"
    # What repays vectors or inlining is written so. More of either costs time and gains none.
    tuning = llvm.create_pipeline_tuning_options(speed_level=1)
    tuning.inlining_threshold = 40
    tuning.loop_vectorization = tuning.slp_vectorization = tuning.loop_unrolling = False
    passes = llvm.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(module, passes)
    return machine.emit_object(module)


class _Unoptimised(JITCodeLibrary):
    """A function and its callees in LLVM's language, tidied but no more."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout
        passes, builder = llvm.create_new_module_pass_manager(), self._codegen._pass_builder()
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
        passes.run(module, builder)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Pipeline(compiler.CompilerBase):
    """Numba's own, less the passes for closures and for freeing memory, which kernels lack."""

    def define_pipelines(self) -> list[Any]:
        manager = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        unused = InlineClosureLikes, InlineOverloads, IRLegalization
        manager.passes = [each for each in manager.passes if each[0] not in unused]
        manager.finalize()
        return [manager]


@cache
def _translated(function: Any, arguments: tuple[Any, ...]) -> Any:
    flags = compiler.Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    flags.no_rewrites = True  # of array expressions, which the kernels do not use
    flags.error_model, flags.forceinline = "numpy", function.compiled_as == "inlined"
    # An option left unset would be inherited from the caller.
    flags.nrt = flags.fastmath = False
    library = _Unoptimised(_CONTEXT.codegen(), function.__name__)
    return compiler.compile_extra(
        cpu_target.typing_context,
        _CONTEXT,
        function,
        arguments,
        None,
        flags,
        {},
        library,
        _Pipeline,
    )


def _with_c_entry(result: Any, name: str) -> Any:
    """The entry returns NaN for a step that returns nothing."""
    library, signature = _Unoptimised(_CONTEXT.codegen(), name), result.signature
    module = library.create_ir_module(name)
    arguments = [_CONTEXT.get_value_type(each) for each in signature.args]
    entry = ir.Function(module, ir.FunctionType(ir.DoubleType(), arguments), name)
    builder = ir.IRBuilder(entry.append_basic_block())
    _, value = _CONTEXT.call_internal_no_propagate(builder, result.fndesc, signature, entry.args)
    if signature.return_type == types.none:
        builder.ret(ir.DoubleType()(float("nan")))
    else:
        builder.ret(_CONTEXT.cast(builder, value, signature.return_type, types.float64))
    library.add_ir_module(module)
    library.add_linking_library(result.library)
    library.finalize()
    return library._final_module


@cache
def _annotated_types(function: Any) -> tuple[Any, ...]:
    """Of the arguments, and last of the result."""
    annotations = list(inspect.get_annotations(function).values())
    first = function.compiled_as == "primitive"  # which is the builder
    return tuple(numba_type(kind_of(each)) for each in annotations[first:])


_typeof_unmarked = typeof_impl.dispatch(FunctionType)


@typeof_impl.register(FunctionType)
def _typeof_function(function: Any, context: Any) -> Any:
    is_marked = hasattr(function, "compiled_as")
    return _function_type(function) if is_marked else _typeof_unmarked(function, context)


@cache
def _function_type(marked: Any) -> Any:
    """Tell Numba how to type a call of a marked function, and how to emit it."""

    def choose(arguments: tuple[Any, ...]) -> Any:
        if marked.compiled_as != "overloaded":
            return marked
        [chosen] = (f for f in marked.alternatives if _annotated_types(f)[0] == arguments[0])
        return chosen

    class Template(AbstractTemplate):
        key = staticmethod(marked)

        def generic(self, arguments: tuple[Any, ...], keywords: Any) -> Any:
            arguments = tuple(map(types.unliteral, arguments))
            function = choose(arguments)
            if function.compiled_as == "primitive":
                return _annotated_types(function)[-1](*_annotated_types(function)[:-1])
            return _translated(function, arguments).signature

    @lower_builtin(marked, types.VarArg(types.Any))
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        function = choose(signature.args)
        if function.compiled_as == "primitive":
            return function(builder, *values) or context.get_dummy_value()
        result = _translated(function, signature.args)
        context.add_linking_libs([result.library])
        return context.call_internal_no_propagate(builder, result.fndesc, signature, values)[1]

    _CONTEXT.refresh()
    return types.Function(Template)
