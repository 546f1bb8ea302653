"""A value given to a telling name is masked however it is written, and code is left alone."""

import pytest

from lsptape.replay.cassette.contents import Contents
from lsptape.replay.cassette.masking import Machine, Masker
from lsptape.replay.cassette.placeholders import is_masked_form
from lsptape.replay.model.events import Check, Received, Seen, Started, Stderr

# By file, the ways to write a value, which stands at `§`.
TEMPLATES = {
    "a.py": [
        'password = "§"',
        "DB_PASSWORD: Final[str] = '§'",
        'password = (\n    "§"\n)',
        'password = """§"""',
        'connect(user="app", password="§")',
        'os.environ.get("DB_PASSWORD", "§")',
        'os.getenv(\n    "DB_PASSWORD",\n    default="§",\n)',
        'os.getenv("DB_PASSWORD") or "§"',
        'password = os.environ.get("PW", "§")',
        'password = os.environ.get("PW") or "§"',
        'os.environ.setdefault("SECRET_KEY", "§")',
        'parser.add_argument("--password", type=str, default="§")',
        'password: SecretStr = Field(default="§")',
        'run(["psql", "--password", "§"])',
        'dsn = "host=db user=app password=§ dbname=shop"',
        'dsn = f"Server={host};Uid=app;Pwd=§;"',
        "# PGPASSWORD=§ psql",
        'DB_PW = f"§"',
        'user, password = name, "§"',
        'password, user = "§", "app"',
        'os.getenv(key="DB_PASSWORD", default="§")',
        'password = given if given else "§"',
        'password = (\n    "a"\n    "§"\n)',
        'API_KEYS = ["a", "§"]',
        'get(url, auth=("app", "§"))',
        "sql = \"CREATE USER app WITH PASSWORD '§'\"",
        "sql = \"CREATE USER app IDENTIFIED BY '§'\"",
    ],
    "a.ts": [
        'const password = process.env.PW ?? "§";',
        'connect(process.env.DB_PASSWORD || "§");',
        "connect(process.env['API_KEY'] ?? `§`);",
        'const auth = { user: "app", pass: "§" };',
        'client.setPassword("§");',
        'config.get<string>("db.password", "§");',
        'DB_PASSWORD: z.string().min(8)\n  .default("§"),',
        'DB_PASSWORD: str({ default: "§" }),',
        'const password = "a" + "§";',
        '<Map apiKey={"§"} />',
        'const url = "mongodb+srv://app:§@cluster/shop";',
    ],
    "a.go": ['var password string = "§"', 'sql.Open("mysql", "app:§@tcp(db:3306)/shop")'],
    "b.go": ['open(cmp.Or(os.Getenv("DB_PASSWORD"), "§"))'],
    "a.tf": ['variable "db_password" {\n  type = string\n  default = "§"\n}'],
    "Makefile": ["PASSWORD ?= §", "PASSWORD:=§"],
    "a.rs": [
        'env::var("DB_PASSWORD").unwrap_or_else(|_| "§".to_string())',
        'const API_KEY: &str = "§";',
        'let secret = String::from("§");',
    ],
    "a.c": ['#define WIFI_PASSWORD "§"', 'const char password[] = "§";'],
    "a.json": [
        '{"db": {"password" : "§"}}',
        '{"name": "DB_PASSWORD", "value": "§"}',
        '{"Default": "Server=db;User Id=sa;Password=§;Encrypt=true"}',
        '{"start": "DB_PASSWORD=§ node ."}',
    ],
    "a.xml": ["<password>§</password>", '<add key="SmtpPassword" value="§" />'],
    "a.yaml": [
        "POSTGRES_PASSWORD: §",
        "db:\r\n  password: § # the old one\r\n  user: app\r\n",
        "environment:\n  - MYSQL_ROOT_PASSWORD=§\n",
        'environment: ["DB_PASSWORD=§"]',
        "db: {password: §, user: app}",
        "password: &shared §",
        "passwords:\r\n  - a # old\r\n  - b\r\n  - §\r\nuser: app",
        "password: >-\n  §\nuser: app",
        "password:\n  §\nuser: app",
        "env:\n  - name: DB_PASSWORD\n    value: §\n",
        "env:\n  - value: §\n    name: DB_PASSWORD\n",
        "password: ${DB_PW:-§}",
        "url: jdbc:postgresql://db/shop?user=app&password=§&ssl=true",
        "client-secret: '§'",
        "# password: §",
    ],
    "a.toml": ['password = "§"'],
    "a.ini": ["[db]\npassword = §\n"],
    "a.properties": ["spring.datasource.password=§", "url=${db.password:§}"],
    "redis.conf": ["requirepass §"],
    "Dockerfile": ["ENV DB_PASSWORD §", "ENV A=1 DB_PASSWORD=§ B=2"],
    "a.sh": [
        "export DB_PASSWORD=§",
        "PGPASSWORD=§ psql -h db",
        "local password=§; run",
        ': "${DB_PASSWORD:=§}"',
        'PASSWORD="${1:-§}"',
        "mysql -u root -p§ shop",
        "login --password § --user app",
        "login --password=§",
        "PASSWORD=$'§'",
        "set -gx DB_PASSWORD §",
        "echo § | docker login -u app --password-stdin",
        "redis-cli -h db -a § ping",
        "curl -u app:§ localhost",
        "docker run -e REDIS_PASS=§ redis",
    ],
    "a.md": ["password: §", "DB_PASSWORD = §"],
}
WAYS = [(path, template) for path, templates in TEMPLATES.items() for template in templates]

INNOCENT = {
    "a.py": [
        "connect(password=password, token=access_token_v2 )",
        "def login(password: str, token: Token2 = None): ...",
        'password = getpass("Your password: ")',
        'password = os.environ["DB_PASSWORD"]; secret = os.getenv("SECRET")',
        'fields = ["password", "email"]; pick("password", "email")',
        'url = f"postgres://{user}:{password}@{host}"; dsn = "password=%s" % pw',
        'raise ValueError("Invalid password: try again")',
        'first_pass = "layout"; cache_key = "user-2024-profile"; max_tokens = 4096',
        'PASSWORD_RESET_URL = "https://example.invalid/v2/reset"',
    ],
    "a.ts": [
        'const rules = { password: ["minimum", "symbols"], user: z.string().default("app") };',
        'const type = hidden ? "password" : "text";',
        'if (typeof password === "string") fetch(url, { credentials: "include" });',
        "interface Login { password: string; token: Uint8Array }",
        'const url = "http://localhost:8080/users/@me";',
    ],
    "a.yaml": [
        "password: ${DB_PASSWORD}\ntoken: ${{ secrets.TOKEN }}\nsecret: $SECRET",
        "password:\n  type: string\nsecret:\nuser: app",
        "password: !Ref Password\napi_key: *shared\nsecret: null",
        "secrets: inherit\nid-token: write\npassword_file: /run/secrets/db",
    ],
    "a.sh": ['PASSWORD="$1"; TOKEN=$(cat token); PWD=/srv/app; login --password "$PASSWORD"'],
}


def masked(event):
    return Masker([Started("test", "/srv/shop"), event], Machine()).mask(event)


@pytest.mark.parametrize(("path", "template"), WAYS)
def test_the_value_goes_and_nothing_else(path, template):
    before, after = template.split("§")
    for value in "swordfish", "Wint3r!", "s3cr3t.P4ss+/word", "pässwörd9":
        text = masked(Seen(path, before + value + after)).text
        stand_in = text.removeprefix(before).removesuffix(after)
        assert len(stand_in) == len(value) and is_masked_form(stand_in, "?" * len(value)), text


@pytest.mark.parametrize(
    ("path", "template"), [("a.yaml", "password: §"), ("a.py", 'secret = "§"')]
)
@pytest.mark.parametrize("value", ["correct horse, it's", "abc", "12345", "a#b$c&d=e", "@Start"])
def test_an_odd_value_goes_whole(path, template, value):
    text = masked(Seen(path, template.replace("§", value))).text
    assert is_masked_form(text, template.replace("§", "?" * len(value))), text


@pytest.mark.parametrize(
    ("path", "text"), [(path, text) for path, texts in INNOCENT.items() for text in texts]
)
def test_what_is_no_secret_stays(path, text):
    assert masked(Seen(path, text)).text == text


def test_a_type_in_a_hover_is_no_value_but_a_word_in_a_log_is():
    hover = {"result": "(parameter) password: Credential\ntoken: Uint8Array"}
    assert masked(Received("server", "textDocument/hover", hover)).message == hover
    assert "swordfish" not in masked(Stderr("server", "refused, password: swordfish\n")).text


def test_a_plain_password_is_masked_in_its_files_outline():
    outline = Received("server", "", {"result": [{"detail": "swordfish"}]}, "a.yaml")
    tape = [Started("test", "/srv/shop"), Seen("a.yaml", "password: swordfish"), outline]
    assert "swordfish" not in str(Masker(tape, Machine()).mask(outline))


def test_a_password_that_is_the_name_of_a_package_leaves_its_paths_and_imports_alone():
    settings = Seen("compose.yml", "POSTGRES_PASSWORD: my_project")
    module = Seen("my_project/app.py", "import my_project")
    tape = [
        Started("test", "/srv/shop"),
        settings,
        module,
        Check([module.path, settings.path], call=1),
    ]
    masker = Masker(tape, Machine(), Contents(tape))
    assert masker.mask(module) == module
    assert masker.mask(settings).text == "POSTGRES_PASSWORD: MASKED1xxx"


def test_a_value_with_a_space_goes_whole_from_a_yaml_map_on_one_line():
    text = masked(Seen("a.yaml", "db: {password: two words, user: app}")).text
    assert text == "db: {password: MASKED1xx, user: app}"
