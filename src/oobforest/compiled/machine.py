"""From LLVM code to machine code for this processor, and from machine code to an address to call."""

import functools
from collections.abc import Mapping

import numba
from llvmlite import binding as llvm

_ENTRY = "kernel"


@functools.cache
def processor() -> tuple[str, str, str]:
    """The system, processor and instruction sets to compile for. Numba's settings for them apply."""
    name, features = numba.config.CPU_NAME, numba.config.CPU_FEATURES
    if features is None:
        found = llvm.get_host_cpu_features()
        if not numba.config.ENABLE_AVX:
            found.update({feature: False for feature in found if feature.startswith("avx")})
        features = found.flatten()
    return llvm.get_process_triple(), name or llvm.get_host_cpu_name(), features


def _target() -> llvm.TargetMachine:
    triple, name, features = processor()
    return llvm.Target.from_triple(triple).create_target_machine(name, features, opt=3, jit=True)


def assemble(entry: str, modules: Mapping[str, llvm.ModuleRef]) -> bytes:
    """An object file with a function and all that it calls. `modules` has each function under its symbol."""
    needed = [entry]
    for symbol in needed:  # the list grows as calls are found
        called = [function.name for function in modules[symbol].functions]
        needed += [name for name in called if name in modules and name not in needed]
    whole = modules[entry].clone()
    for symbol in needed[1:]:
        whole.link_in(modules[symbol], preserve=True)
    for function in whole.functions:
        if function.name == entry:
            function.name = _ENTRY
        elif not function.is_declaration:
            function.linkage = llvm.Linkage.linkonce_odr  # dropped once no call to it is left
    target, tuning = _target(), llvm.create_pipeline_tuning_options(speed_level=2)
    tuning.loop_vectorization, tuning.slp_vectorization = True, False
    builder = llvm.create_pass_builder(target, tuning)
    builder.getModulePassManager().run(whole, builder)
    return target.emit_object(whole)


@functools.cache  # an engine owns the memory of its code, so it must outlive every call
def _engine(code: bytes) -> llvm.ExecutionEngine:
    # Making a dispatcher starts LLVM, and tells it of the C functions that Numba's `math` calls.
    numba.njit(lambda: None)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _target())
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return engine


def load(code: bytes) -> int:
    """The address of the function in an object file from `assemble`."""
    return _engine(code).get_function_address(_ENTRY)
