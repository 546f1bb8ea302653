"""Whatever Kingfisher finds among made-up secrets is in no cassette. It validates none of them."""

import json
import random
import re
import string
import subprocess

from lsptape.replay.cassette.export import export
from lsptape.replay.cassette.masking import Machine
from tests.cassette.shelf import Traffic
from tests.cassette.test_telling_names import WAYS
from tests.support.programs import require

ALPHABETS = {
    "a": string.ascii_letters + string.digits,
    "h": "0123456789abcdef",
    "u": string.ascii_uppercase + "234567",
    "d": string.digits,
}
# Each `<a9>` stands for so many characters of an alphabet, so this file holds no secret's shape.
TOKENS = """
    ghp_<a36> gho_<a36> ghs_<a36> github_pat_<a22>_<a59> glpat-<a20> glrt-<a20> AKIA<u16>
    AIza<a35> GOCSPX-<a28> xoxb-<d12>-<d12>-<a24> xapp-1-<u11>-<d13>-<h64> sk_live_<a24>
    rk_live_<a24> whsec_<a32> sk-proj-<a74>T3BlbkFJ<a74> sk-ant-api03-<a93>AA npm_<a36>
    pypi-AgEIcHlwaS5vcmc<a60> hf_<a34> SG.<a22>.<a43> dop_v1_<h64> shpat_<h32> dapi<h32>
    dckr_pat_<a27> dp.pt.<a43> hvs.<a95> glsa_<a32>_<h8> lin_api_<a40> PMAK-<h24>-<h34>
    rubygems_<h48> pul-<h40> pscale_tkn_<a43> sntryu_<h64> gsk_<a52> pplx-<a48> xai-<a80>
    r8_<a37> sbp_<h40> ntn_<d11><a35> figd_<a40> ATATT3<a186> sq0atp-<a22> tskey-api-<a12>-<a32>
    xkeysib-<h64>-<a16> NRAK-<u27> <d10>:AA<a33> eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJhIn0.<a43>
"""
SETTINGS = [
    "aws_access_key_id = AKIA<u16>\naws_secret_access_key = <a40>",
    "AccountName=shop;AccountKey=<a86>==;",
    "DATADOG_API_KEY=<h32>",
    "twilio_auth: <h32>",
    "mailgun_key: key-<h32>",
    "url: postgres://app:<a18>@db.invalid:5432/shop",
    "url: mongodb+srv://app:<a18>@db.invalid/shop",
    "Authorization: Bearer <a40>",
    "-----BEGIN RSA PRIVATE" + " KEY-----\n<a64>\n<a64>\n<a64>\n-----END RSA PRIVATE KEY-----",
]


def made_up():
    chance = random.Random(1)

    def filled(template):
        return re.sub(
            r"<(\w)(\d+)>",
            lambda m: "".join(chance.choices(ALPHABETS[m[1]], k=int(m[2]))),
            template,
        )

    texts = [
        *(("a.py", f'use("{token}")') for token in TOKENS.split()),
        *(("a.yaml", setting) for setting in SETTINGS),
        *((path, template.replace("§", "<a24>")) for path, template in WAYS),
    ]
    return {f"{number}/{path}": filled(text) + "\n" for number, (path, text) in enumerate(texts)}


def test_no_finding_of_the_scanner_is_exported(tmp_path):
    traffic = Traffic()
    for path, text in made_up().items():
        (file := tmp_path / "files" / path).parent.mkdir(parents=True)
        file.write_bytes(text.encode())
        traffic.open(path, text)
    export(traffic.tape, cassette := tmp_path / "out.jsonl", Machine())

    options = "--no-validate", "--no-update-check", "--confidence=low", "--format=jsonl"
    scan = [require("kingfisher"), "scan", tmp_path / "files", *options]
    said = subprocess.run(scan, env={"HOME": str(tmp_path)}, capture_output=True, text=True).stdout
    reports = [json.loads(line) for line in said.splitlines()]
    findings = {
        each["finding"]["snippet"]: each["rule"]["id"] for each in reports if "finding" in each
    }
    assert len(findings) >= 40
    exported = cassette.read_text()
    assert {
        rule: found for found, rule in findings.items() if json.dumps(found)[1:-1] in exported
    } == {}
