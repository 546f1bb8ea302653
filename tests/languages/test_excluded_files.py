"""Files that a server would misjudge are unknown, with the cause, however they come up."""

import pytest

from tests.languages.helpers import TYPESCRIPT_7, told

TSCONFIG = '{"include": ["src"], "compilerOptions": {"paths": {"@/*": ["./src/*"]}, "types": []}}'
ALIASED = 'import { price } from "@/price";\nexport const due: string = price;\n'


@pytest.mark.parametrize("programs", [["typescript-language-server"], TYPESCRIPT_7], ids=["5", "7"])
def test_a_file_in_no_tsconfig(ws, programs):
    ws.install(*programs)
    ws.seed({"tsconfig.json": TSCONFIG, "src/price.ts": "export const price = 1;\n"})
    cause = "no tsconfig.json includes it"

    assert "Error" not in told(ws, "test/cold.ts", ALIASED, f"test/cold.ts ({cause})")
    assert ws.edit("test/a.ts", ALIASED) == f"[DIAGNOSTICS] Not checked: test/a.ts ({cause})."
    assert ws.query("diagnostics", "test/a.ts") == f"test/a.ts: unknown: {cause}"
    assert ws.check("test/a.ts") == f"test/a.ts: unknown: {cause}"
    assert "Error" not in ws.query("diagnostics")
    assert "Error" not in ws.turn()
    assert ws.turn() + ws.turn(stopping=True) == ""
    assert cause in ws.run("why", "test/a.ts").stdout

    ws.write("src/main.ts", 'import "../test/a";\n')
    assert "2322" in ws.check("test/a.ts")
