"""Whether one tsconfig can find fault with a file that another accepts."""

import re
from collections.abc import Iterator
from typing import Any

from .tsconfig_files import aliases, compiler_options, names_in

_STRICT = (
    "alwaysStrict", "noImplicitAny", "noImplicitThis", "strictBindCallApply",
    "strictBuiltinIteratorReturn", "strictFunctionTypes", "strictNullChecks",
    "strictPropertyInitialization", "useUnknownInCatchVariables",
)  # fmt: skip
_CHECKS = (
    "checkJs", "erasableSyntaxOnly", "exactOptionalPropertyTypes", "isolatedDeclarations",
    "isolatedModules", "noFallthroughCasesInSwitch", "noImplicitOverride", "noImplicitReturns",
    "noPropertyAccessFromIndexSignature", "noUncheckedIndexedAccess",
    "noUncheckedSideEffectImports", "noUnusedLocals", "noUnusedParameters", "verbatimModuleSyntax",
)  # fmt: skip
_PERMISSIONS = (
    "allowArbitraryExtensions", "allowImportingTsExtensions", "allowJs",
    "allowSyntheticDefaultImports", "allowUmdGlobalAccess", "allowUnreachableCode",
    "allowUnusedLabels", "downlevelIteration", "esModuleInterop", "experimentalDecorators",
    "resolveJsonModule",
)  # fmt: skip
# With any other value of one of these, an import or a class may mean something else.
_MEANINGS = ("module", "moduleResolution", "customConditions", "useDefineForClassFields")
_JSX = ("jsx", "jsxImportSource", "jsxFactory")
_EDITIONS = ("es5", *(f"es{year}" for year in range(2015, 2036)), "esnext")


def unchecked(config: str) -> set[str]:
    """The checks that a config leaves off. A default that varies by version counts as half off."""
    options = compiler_options(config)
    strict = {name: options.get(name, options.get("strict")) for name in _STRICT}
    return {
        *(name for name in _CHECKS if not options.get(name)),
        *(f"{name} by default" for name, value in strict.items() if not value),
        *(name for name, value in strict.items() if value is False),
    }


def allowed(config: str, is_jsx: bool) -> set[str]:
    """All that a config lets a file get away with. Another that lacks any of it is stricter."""
    options = compiler_options(config)
    target = str(options.get("target")).lower()
    libraries = [*names_in(options.get("lib", [target, "dom", "dom.iterable"]), "")]
    return {
        *unchecked(config),
        *_permissions(options),
        *(f"{k}={options.get(k)}".lower() for k in (*_MEANINGS, *(_JSX if is_jsx else ()))),
        *(f"target {each}" for each in _up_to(target)),
        *(f"lib {each}" for name in libraries for each in _up_to(name.lower())),
        *(f"types {name}" for name in names_in(options.get("types", "all"), "")),
        *(f"{alias} {targets}" for alias, targets in aliases(config).items()),
    }


def _permissions(options: dict[str, Any]) -> Iterator[str]:
    yield from (name for name in _PERMISSIONS if options.get(name))
    yield from (f"{name} by default" for name in _PERMISSIONS if options.get(name) is not False)
    if not (options.get("declaration") or options.get("composite")):
        yield "types that cannot be named"


def _up_to(edition: str) -> tuple[str, ...]:
    edition = re.sub(r"^es6$", "es2015", edition)
    return _EDITIONS[: _EDITIONS.index(edition) + 1] if edition in _EDITIONS else (edition,)
