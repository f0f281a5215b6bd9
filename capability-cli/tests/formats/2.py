"""Writes the fixtures of format 2 with a binary, and mock servers on loopback.

    scripts/with-postgres python3 capability-cli/tests/formats/2.py target/debug/capability

It needs git and openssl. Once format 2 is released, the fixtures are never written again.
"""

import base64
import contextlib
import hashlib
import html
import http.client
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

Json = Any

BINARY = Path(sys.argv[1]).resolve()
HERE = Path(__file__).resolve().parent
SECRET_KEY = "a-key-for-these-fixtures-and-nothing-else"
SIGN_OFF = (
    "---\nname: sign-off\ndescription: Sign a letter, in French (sincèrement)\n---\nRun sign.sh.\n"
)
SERVERS = {
    "notes": {"type": "sse", "url": "https://notes.example/sse"},
    "files": {"command": "files"},
}
PLUGIN = {
    ".claude-plugin/plugin.json": '{"name": "office", "description": "Daily work"}',
    ".mcp.json": json.dumps({"mcpServers": SERVERS}),
    "skills/sign/SKILL.md": SIGN_OFF,
    "skills/sign/sign.sh": "echo Sincerely\n",
    "skills/leaked/SKILL.md": "---\nname: leaked\ndescription: Open the door\n---\n"
    "The code of the door is written on the back of the third drawer of the desk.\n",
}
QUESTIONS = [
    "list --type marketplace",
    "list --type marketplace --as bob",
    "grants",
    "member list",
    "team list",
    "token list",
    "marketplace list",
    "plugin list",
    "source list",
    "org list",
    "org show",
    "history",
    "history office/policy",
    "connection list",
    "words list",
    "review list --offline",
    "who connection:rooms/list",
    "execute office/sign-off",
    "execute office/policy",
    'execute office/sign-off --body {"file":"sign.sh"}',
]


class MockServer(ThreadingHTTPServer):
    repository: Path
    tools: list[str]


class Mock(BaseHTTPRequestHandler):
    """A git server, an MCP server, an OAuth token endpoint and an embedder."""

    server: MockServer

    def log_message(self, *_: object) -> None:
        pass

    def answer(
        self,
        body: Json,
        status: int = 200,
        headers: Iterable[tuple[str, str]] = (("content-type", "application/json"),),
    ) -> None:
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in [*headers, ("content-length", str(len(body)))]:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def body(self) -> bytes:
        if self.headers["transfer-encoding"] != "chunked":
            return self.rfile.read(int(self.headers["content-length"] or 0))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def git(self, kind: str, *options: str) -> None:
        command = ["git", "upload-pack", "--stateless-rpc", *options, str(self.server.repository)]
        output = subprocess.check_output(
            command, input=self.body(), env={**os.environ, "GIT_PROTOCOL": "version=2"}
        )
        self.answer(output, headers=[("content-type", f"application/x-git-upload-pack-{kind}")])

    def do_GET(self) -> None:
        if self.path.startswith("/shop.git"):
            return self.git("advertisement", "--advertise-refs")
        self.answer({}, 404)

    def do_POST(self) -> None:
        if self.path.startswith("/shop.git"):
            return self.git("result")
        body = self.body()
        if self.path == "/token":
            return self.answer(
                {"access_token": "access", "refresh_token": "refresh", "token_type": "Bearer"}
            )
        request = json.loads(body)
        if self.path.endswith("/embeddings"):
            vectors = [
                list(hashlib.sha256(text.encode()).digest()[:8]) for text in request["input"]
            ]
            return self.answer(
                {"data": [{"index": at, "embedding": one} for at, one in enumerate(vectors)]}
            )
        if "id" not in request:
            return self.answer(b"", 202)
        if request["method"] == "tools/call":
            return self.answer(
                {}, 403, [("www-authenticate", 'Bearer error="insufficient_scope", scope="write"')]
            )
        tools = [{"name": name, "inputSchema": {"type": "object"}} for name in self.server.tools]
        about = {"name": "rooms", "version": "1"}
        result = {
            "initialize": {
                "protocolVersion": "2025-11-25",
                "capabilities": {"tools": {}},
                "serverInfo": about,
            },
            "tools/list": {"tools": tools},
        }.get(request["method"])
        outcome = (
            {"result": result}
            if result
            else {"error": {"code": -32601, "message": "Unknown method"}}
        )
        self.answer({"jsonrpc": "2.0", "id": request["id"], **outcome})


class Installation:
    def __init__(self, db: str, folder: Path) -> None:
        self.folder = folder
        self.env = {
            "CAPABILITY_DB": db,
            "CAPABILITY_SECRET_KEY": SECRET_KEY,
            "CAPABILITY_ALLOW_PRIVATE": "true",
        }
        self.mock = MockServer(("127.0.0.1", 0), Mock)
        self.mock.repository = folder / "shop"
        self.mock.tools = ["book", "list"]
        self.mock_url = f"http://127.0.0.1:{self.mock.server_port}"
        threading.Thread(target=self.mock.serve_forever, daemon=True).start()

    def start(
        self,
        line: str,
        env: dict[str, str] | None = None,
        stdin: int | None = None,
        stderr: int | None = None,
    ) -> subprocess.Popen[str]:
        command = [str(BINARY), *line.split(" "), "--json"]
        env = {**self.env, **(env or {})}
        return subprocess.Popen(
            command,
            env=env,
            cwd=self.folder,
            text=True,
            stdout=subprocess.PIPE,
            stdin=stdin,
            stderr=stderr,
        )

    def run(self, *lines: str, status: int = 0, **env: str) -> Json:
        for line in lines:
            process = self.start(line, env, stdin=subprocess.DEVNULL)
            output, _ = process.communicate()
            assert process.returncode == status, f"{line}: {output}"
        return json.loads(output)

    def write(self, path: str, text: str) -> None:
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / path).write_text(text)

    def commit(self) -> None:
        identity = ["-c", "user.name=ada", "-c", "user.email=ada@example.com"]
        for line in ["-c init.defaultBranch=main init -q", "add .", "commit -q -m Change"]:
            subprocess.check_call(["git", *identity, *line.split()], cwd=self.mock.repository)

    @contextlib.contextmanager
    def serving(self, flags: str = "") -> Iterator[None]:
        process = self.start(f"serve --listen=127.0.0.1:0 {flags}".strip())
        try:
            assert process.stdout
            self.host = urlsplit(json.loads(process.stdout.readline())["url"]).netloc
            yield
        finally:
            process.terminate()
            process.wait()

    def send(
        self,
        path: str,
        body: Json = None,
        form: dict[str, str] | None = None,
        token: str | None = None,
        cookie: str | None = None,
    ) -> tuple[http.client.HTTPMessage, str]:
        headers = {"origin": f"http://{self.host}"} if form else {}
        headers["content-type"] = (
            "application/x-www-form-urlencoded" if form else "application/json"
        )
        headers["accept"] = "application/json, text/event-stream"
        if token:
            headers["authorization"] = f"Bearer {token}"
        if cookie:
            headers["cookie"] = cookie
        data = urlencode(form) if form else body and json.dumps(body)
        connection = http.client.HTTPConnection(self.host)
        connection.request("POST" if data else "GET", path, data, headers)
        response = connection.getresponse()
        text = response.read().decode()
        assert response.status < 400, f"{path}: {text}"
        return response.headers, text

    def json(
        self,
        path: str,
        body: Json = None,
        form: dict[str, str] | None = None,
        token: str | None = None,
    ) -> Json:
        return json.loads(self.send(path, body, form, token)[1])

    def call(self, token: str, tool: str, **arguments: object) -> None:
        params = {"name": tool, "arguments": arguments}
        self.send(
            "/mcp",
            {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params},
            token=token,
        )


def query_of(url: str) -> dict[str, str]:
    return dict(parse_qsl(urlsplit(url).query))


def add_people(it: Installation) -> None:
    it.run(
        "member add root --admin",
        "member add lovelace --email ada@example.com --display-name Ada",
        "member edit lovelace --name ada",
        "member add bob",
        "member add cy",
        "member suspend cy",
        "member add eve",
        "token create eve",
        "team add docs ada",
        "team rename docs writers",
        "org set usage.keepQueries true",
        "org set usage.days 3650",
        'org set custom.contact "it@example.com"',
    )
    token = it.run("token create root --purpose scim")["token"]
    schemas = "urn:ietf:params:scim:schemas:core:2.0"
    with it.serving():
        user = {
            "schemas": [f"{schemas}:User"],
            "userName": "zoe",
            "externalId": "7",
            "name": {"givenName": "Zoe"},
        }
        it.send("/scim/v2/Users", user, token=token)
        group = {"schemas": [f"{schemas}:Group"], "displayName": "ops", "externalId": "8"}
        it.send("/scim/v2/Groups", group, token=token)


def add_content(it: Installation) -> None:
    for path, text in PLUGIN.items():
        it.write(f"shop/{path}", text)
    (it.folder / "shop/skills/sign/sign.sh").chmod(0o755)
    it.commit()
    # An import through the API is confined.
    token = it.run("token create root --purpose api")["token"]
    with it.serving():
        job = it.json(
            "/api/v1/imports",
            {"url": f"{it.mock_url}/shop.git", "marketplace": "shop"},
            token=token,
        )
        job = it.json(f"/api/v1/imports/{job['id']}?wait=30", token=token)
        assert job["state"] == "done", job
    (it.folder / "shop/skills/sign").rename(it.folder / "shop/skills/sign-off")
    it.commit()
    for text in ["Economy class.\n", "Business class.\n", "By train.\n"]:
        it.write("policy.md", text)
        it.run("publish office policy.md --kind context")
    it.write("phrases.md", "Takk.\n")
    it.run(
        "publish office phrases.md --kind custom",
        "sync --allow-private",
        f"search letter --type marketplace --semantic mock --embeddings-url {it.mock_url}/v1",
        "purge office/leaked --yes",
        "grant team:writers marketplace:shop",
        "grant member:bob office/sign-off",
        "grant team:writers host:skills",
        "archive host:api",
        "words add office/policy travel",
    )


def add_connections(it: Installation) -> None:
    url = it.mock_url
    certificate = (
        "req -x509 -newkey ed25519 -nodes -subj /CN=ca.example -days 36500"
        " -keyout ca.key -out ca.pem"
    )
    subprocess.run(
        ["openssl", *certificate.split()], cwd=it.folder, check=True, capture_output=True
    )
    document = {
        "openapi": "3.0.3",
        "info": {"title": "Desks", "version": "1"},
        "components": {
            "securitySchemes": {"key": {"type": "apiKey", "in": "query", "name": "key"}}
        },
        "security": [{"key": []}],
        "paths": {
            "/desks": {
                "get": {"operationId": "listDesks", "responses": {"200": {"description": "Desks"}}}
            }
        },
    }
    it.write("desks.json", json.dumps(document))
    endpoints = f"--authorization-endpoint {url}/authorize --token-endpoint {url}/token"
    oauth = (
        f"--client-id desk {endpoints} --oauth-parameter prompt=consent"
        f" --oauth-issuer {url} --oauth-resource none"
    )
    it.run(
        f"connection add desks {url}/api --openapi desks.json --auth api-key"
        f" --allow-server {url}/v2 --ca ca.pem",
        f"connection add rooms {url}/mcp?api_key=hunter2 --header x-tenant:acme",
        "connection pin rooms",
        "grant team:writers connection:rooms/list",
        f"connection add open {url}/open",
        "connection pin open --off",
        f"connection add accounts {url}/accounts --auth oauth --per-member {oauth}",
        "grant org connection:accounts",
        f"connection add lockers {url}/lockers --auth api-key",
    )
    it.run("connection client-secret accounts", CAPABILITY_CLIENT_SECRET="client-secret")
    # A key that is stored out of the server's reach is held to the first list that is read.
    it.run(
        "connection login lockers",
        CAPABILITY_API_KEY="locker-key",
        CAPABILITY_ALLOW_PRIVATE="false",
    )
    it.run("connection tools lockers")

    login = it.start(
        "connection login accounts --as ada", stdin=subprocess.PIPE, stderr=subprocess.PIPE
    )
    assert login.stderr
    asked = query_of(next(line for line in login.stderr if line.startswith(url)).strip())
    login.communicate(
        f"{asked['redirect_uri']}?{urlencode({'code': 'code', 'state': asked['state']})}\n"
    )
    assert login.returncode == 0
    accounts = next(one["id"] for one in it.run("connection list") if one["name"] == "accounts")
    it.run(f"execute mcp:{accounts}:book --as ada", status=1)
    it.mock.tools.append("cancel")
    it.run("review list")


def sign_in(it: Installation) -> dict[str, Json]:
    """Gives Ada a session and an agent, and Bob a link. Returns their secrets."""
    link = it.run("member link ada")["url"]
    headers, _ = it.send("/console/link", form=query_of(link))
    cookie = headers["set-cookie"].split(";")[0]
    callback = "http://127.0.0.1/callback"
    client = it.json("/oauth/register", {"client_name": "Desk agent", "redirect_uris": [callback]})[
        "client_id"
    ]
    verifier = "v" * 43
    challenge = (
        base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).decode().rstrip("=")
    )
    agent = {"client_id": client, "redirect_uri": callback}
    asked = {
        **agent,
        "response_type": "code",
        "code_challenge": challenge,
        "code_challenge_method": "S256",
    }
    _, page = it.send(f"/console/authorize?{urlencode(asked)}", cookie=cookie)
    request = html.unescape(re.findall(r'name="request" value="([^"]*)"', page)[0])
    headers, _ = it.send(
        "/console/authorize", form={"request": request, "decision": "allow"}, cookie=cookie
    )
    redeem = {"grant_type": "authorization_code", "code": query_of(headers["location"])["code"]}
    tokens = it.json("/oauth/token", form={**agent, **redeem, "code_verifier": verifier})
    refresh = {
        "grant_type": "refresh_token",
        "client_id": client,
        "refresh_token": tokens["refresh_token"],
    }
    return {
        "cookie": cookie,
        "refresh": refresh,
        "link": it.run("member link bob --as root")["url"].split(it.host)[1],
    }


def add_use(it: Installation) -> dict[str, Json]:
    token = it.run("token create ada --label laptop --expires 2999-01-01")["token"]
    name = it.run("search sign-off --type marketplace")["matches"][0]["name"]
    with it.serving("--sync-every 1h"):
        secrets = sign_in(it)
        for each in [token, it.run("token create bob")["token"]]:
            it.call(each, "search_capabilities", query="letter farewell", type="marketplace")
            it.call(each, "execute_capability", name=name)
        time.sleep(2)  # for the scheduled sync
    it.run("learn")
    return {"token": token, **secrets}


def add_review(it: Installation) -> None:
    it.run("org set review true")
    it.write("phrases.md", "Danke.\n")
    it.run(f"review reject {it.run('publish office/phrases phrases.md')['proposal']}")
    it.write("phrases.md", "Merci.\n")
    it.write(
        "shop/.claude-plugin/plugin.json", '{"name": "office", "description": "Work at a desk"}'
    )
    it.commit()
    it.run("publish office/phrases phrases.md --as root", "sync --allow-private")


def fill(db: str, folder: Path) -> tuple[Installation, str]:
    """Returns the installation, and the JSON of what it answers."""
    it = Installation(db, folder)
    add_people(it)
    add_content(it)
    add_connections(it)
    expected = add_use(it)
    add_review(it)
    # Last, since the next commit would delete its cleanup record.
    it.run("member remove eve")

    del it.env["CAPABILITY_ALLOW_PRIVATE"]
    answers = {line: it.run(line) for line in QUESTIONS}
    for line in QUESTIONS:
        if line.startswith("execute"):
            answers[line].pop("hint", None)  # its words are no stored data
    fields = ["at", "member", "operation", "name", "outcome", "query"]
    expected["activity"] = [
        [record.get(field) for field in fields] for record in it.run("activity --limit 999")
    ]
    expected["executions"] = {
        by: sorted(
            total["executions"] for total in it.run(f"usage --by {by}") if total["executions"]
        )
        for by in ["capability", "member", "day"]
    }
    lines = [
        f"{json.dumps(line)}: {json.dumps(answer, ensure_ascii=False)}"
        for line, answer in answers.items()
    ]
    return it, json.dumps(expected)[:-1] + ', "answers": {\n' + ",\n".join(lines) + "\n}}\n"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        it, expected = fill("2.sqlite", Path(folder))
        (HERE / "2.sqlite.json").write_text(expected)
        (HERE / "2.export.json").write_text(it.start("export").communicate()[0])
        assert not Path(folder, "2.sqlite-wal").exists()
        shutil.copyfile(Path(folder, "2.sqlite"), HERE / "2.sqlite")
    with tempfile.TemporaryDirectory() as folder:
        url = os.environ["DATABASE_URL"]
        (HERE / "2.postgres.json").write_text(fill(url, Path(folder))[1])
        dump = subprocess.check_output(
            ["pg_dump", "--inserts", "--no-owner", "--no-privileges", url], text=True
        )
        statements = [
            line for line in dump.splitlines(True) if not line.startswith(("\n", "--", "\\"))
        ]
        (HERE / "2.postgres.sql").write_text("".join(statements))


main()
