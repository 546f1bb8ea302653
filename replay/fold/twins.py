"""Twins: one problem that a linter and another server both report, each in its own words."""

import re
from collections import defaultdict
from functools import lru_cache

from ..model.diagnostic import ERROR, Diagnostic
from .rules import Case

_SYNTAX = "syntax"
# Patterns for a rule's `_name`. A rule that is not here is the twin only of one of the same name.
_KINDS = {
    "undefined": "f821|reportundefinedvariable|unresolvedreference|noundef|noundeclaredvariables"
    "|jsxnoundef|2304|2552|258[0-4]|259[1-3]|18004|undefinedname.*",
    "undefined export": "f822|reportunsupporteddunderall",
    "unbound": "f823|report(possibly)?unbound.*|nousebeforedefine|noinvalidusebeforedeclaration"
    "|244[89]",
    "unused": r"f401|f841|b007|ruf059|arg00\d|reportunused(import|variable|parameter)|613[38]"
    "|619[2689]|nounused(vars|variables|imports|functionparameters|privateclassmembers)"
    "|.*(isnotaccessed|isunused|butunused|butneverused)",
    "useless": "b018|b015|reportunusedexpression",
    "redefined": "f811|reportredeclaration|noredeclare|no(dupe|duplicate)classmembers|2300|2393"
    "|2451|redefinitionofunused.*|.*hasalreadybeendeclared|nodupeargs|noduplicateparameters"
    "|.*argumentnameclash",
    "repeated key": "nodupekeys|noduplicateobjectkeys|1117|520",
    "reassigned": "no(const|import|class|func|function|global)assign|2539|2588|2629|263[02]",
    "unreachable": "nounreachable|7027",
    "fallthrough": "nofallthrough(switchclause)?|7029",
    "unresolved": "nounresolved(imports)?|2307",
    "escape": "w605|reportinvalidstringescapesequence",
    "misplaced": "f70[1246]|ple1142|.*(canbeusedonlywithin|allowedonlywithin).*",
    "equality": "eqeqeq|nodoubleequals",
    "constant condition": "f63[14]|plw0129|reportassertalwaystrue|redundantcondition",
    "constant comparison": "(use)?validtypeof|useisnan|noconstantbinaryexpressions?"
    "|badobjectliteralcomparison|2367|2839|2845",
    "raised literal": "b016|invalidraise|reportgeneraltypeissues",
    "super": "(noinvalid)?constructorsuper|nothisbeforesuper|nounreachablesuper|2377|17009",
    "getter": "(use)?getterreturn|2378",
    "setter": "nosetterreturn|2408",
    "not callable": "noobjcalls|noglobalobjectcalls|2349",
    "not a constructor": "nonew(symbol|nativenonconstructor)|noinvalidbuiltininstantiation|7009",
    "optional chain": "nounsafeoptionalchaining|2532|18048",
    "negation": "nounsafenegation|2322",
    "unused label": "nounusedlabels|7028",
    "unknown property": "nounknownproperty|unknownproperties",
    "unknown at-rule": "(no)?unknownatrules?",
    _SYNTAX: r"invalidsyntax|e999|ple0117|parse|1\d{3}",
}


def mark_twins(cases: list[Case]) -> None:
    """Gives each case that another stands for that `twin`.

    Of two, the more severe is told; else the one that was told already; else the type checker's.
    """

    def rank(case: Case) -> tuple[bool, int, bool, bool]:
        is_told = case.finding.diagnostic in case.view.told
        severity = case.finding.diagnostic.severity
        return not (is_told or case.fresh or case.is_lint), severity, not is_told, case.is_lint

    kept: dict[tuple[str, int], list[Case]] = defaultdict(list)
    for case in sorted(cases, key=rank):
        diagnostic = case.finding.diagnostic
        kind = _kind(diagnostic.code, "" if diagnostic.code else diagnostic.message)
        if not kind:  # Parsers give their errors no code.
            kind = _SYNTAX if diagnostic.severity == ERROR else diagnostic.message
        # Two parsers seldom stumble at the same place.
        alike = kept[kind, 0 if kind == _SYNTAX else diagnostic.line]
        twins = (
            other
            for other in alike
            if other.server != case.server and (case.is_lint or other.is_lint)
            if kind == _SYNTAX or _overlap(diagnostic, other.finding.diagnostic)
        )
        if twin := next(twins, None):
            case.twin = twin
        else:
            alike.append(case)


@lru_cache(maxsize=4096)
def _kind(code: str, message: str) -> str:
    name = _name(code) if code else re.sub(r"\W", "", message.lower())
    kinds = (kind for kind, pattern in _KINDS.items() if re.fullmatch(pattern, name))
    return next(kinds, name if code else "")


def _name(code: str) -> str:
    """`nodebugger`, for `no-debugger`, `eslint(no-debugger)` and `lint/suspicious/noDebugger`."""
    return re.split(r"[/(]", code.rstrip(")"))[-1].replace("-", "").lower()


def _overlap(one: Diagnostic, other: Diagnostic) -> bool:
    start = max((d.line, d.character) for d in (one, other))
    return start <= min((d.end_line, d.end_character) for d in (one, other))
