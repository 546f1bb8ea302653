def test_the_demo_needs_no_other_server_and_leaves_nothing(ws):
    (ws.bin / "git").unlink()
    done = ws.run("demo", env={"LSPTAPE_DISABLE": "1"})
    assert done.returncode == 0, done.stderr
    for expected in ("shop.py:5:13", "[DIAGNOSTICS]", "demo.jsonl: same", "injected", "resolved"):
        assert expected in done.stdout
    assert {path.name for path in (ws.home / ".lsptape").iterdir()} <= {"rules.json"}
