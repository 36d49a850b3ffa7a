"""Who may do what, and how much."""

import gzip
import re
import socket
import sqlite3
import ssl
import stat
import subprocess
from pathlib import Path
from urllib.parse import quote

import pytest
from conftest import GENES, PROGRAM, calls, upload_study
from service_client import PASSWORD, Client, add_user, path_of, sign_in, until
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

ADA = {"name": "ada", "password": PASSWORD}
# From the router's own table, so that no route can be added without being tested here.
ROUTES = re.findall(
    r'Route\{"(\w+)", "([^"]+)", \w+\}',
    (Path(__file__).parents[2] / "dmr/service/api/router.cpp").read_text(),
)


def requests_for(job):
    collection = path_of(job).split("/")[1]
    firsts = {"KIND", collection} | ({"UPLOADS"} if job["kind"] != "analysis" else set())
    for method, pattern in ROUTES:
        first, _, rest = pattern.partition("/ID")
        if first in firsts and "/ID" in pattern:
            yield method, path_of(job) + rest.replace("NAME", "dmrs.tsv"), {} if method == "PATCH" else None


def events(lab, **options):
    return connect(f"ws://127.0.0.1:{lab.server.port}/api/v1/events", proxy=None, **options)


def test_every_route_needs_a_session(lab, ada):
    assert len(ROUTES) >= 16
    for method, pattern in ROUTES:
        path = re.sub("KIND|UPLOADS", "samples", pattern).replace("ID", "1")
        for token in ("", "0" * 64):
            assert Client(lab.server.port, token).send(method, "/" + path).status == 401, path


def test_no_route_reaches_another_users_jobs(lab, ada):
    bob = lab.user("bob")
    with events(lab, additional_headers={"Authorization": f"Bearer {bob.token}"}) as heard:
        heard.recv(30)
        study = upload_study(ada)
        hold = lab.hold(ada, study)
        done = ada.wait(ada.call("POST", "/analyses", study))
        running = ada.call("POST", "/analyses", hold.request)
        own = bob.upload(calls(9))
        assert f'"id":{own["id"]},' in heard.recv(30)  # the first that he hears of
    annotation = ada.upload(GENES, "genes.gtf", "annotations")
    for job in (ada.call("GET", "/samples")[0], annotation, done, running):
        for method, path, body in requests_for(job):
            reply = bob.send(method, path, body)
            assert (reply.status, reply.json["error"]) == (404, f"you have no {job['kind']} {job['id']}")
            if method == "GET" and job is not running:
                assert ada.send(method, path).status == 200
    assert [len(bob.call("GET", each)) for each in ("/samples", "/annotations", "/analyses")] == [1, 0, 0]
    other = bob.upload(calls(10))["id"]
    assert bob.send("GET", f"/signal?samples={other},{study['cases'][0]}&contig=1&end=9000").status == 404
    for change in ({"cases": study["cases"]}, {"controls": study["cases"]}, {"annotation": annotation["id"]}):
        assert (
            bob.send("POST", "/analyses", {"cases": [own["id"]], "controls": [other]} | change).status == 404
        )
    hold.release()
    assert ada.wait(running)["state"] == "done"


def test_a_cookie_is_guarded_and_works_only_from_the_services_own_page(lab, ada):
    browser, origin = Client(lab.server.port), f"http://127.0.0.1:{lab.server.port}"
    assert browser.send("POST", "/session", ADA, Origin="http://example.org").status == 403
    cookie, *flags = browser.send("POST", "/session", ADA, Origin=origin).headers["Set-Cookie"].split("; ")
    assert {"HttpOnly", "SameSite=Strict", "Max-Age=43200"} <= set(flags)
    for method, pattern in ROUTES:
        path = "/" + re.sub("KIND|UPLOADS", "samples", pattern).replace("ID", "1")
        for headers in [{}, {"Origin": "null"}, {"Origin": origin + "0"}] if method != "GET" else []:
            assert browser.send(method, path, Cookie=cookie, **headers).status == 403
    with pytest.raises(InvalidStatus, match="403"):
        events(lab, origin="http://example.org", additional_headers={"Cookie": cookie})
    assert browser.send("GET", "/samples", Cookie=cookie, Host="example.org").status == 421
    with events(lab, origin=origin, additional_headers={"Cookie": cookie}) as heard:
        heard.recv(30)
        assert browser.send("DELETE", "/session", Cookie=cookie, Origin=origin).status == 200
        with pytest.raises(ConnectionClosed):
            heard.recv(30)
    assert browser.send("GET", "/samples", Cookie=cookie).status == 401


def test_sessions_expire_and_end_with_the_password(lab, ada):
    other = sign_in(lab.server.port, "ada")
    assert (
        ada.send("POST", "/password", {"password": "not the password", "new_password": "x" * 12}).status
        == 401
    )
    ada.call("POST", "/password", {"password": PASSWORD, "new_password": "x" * 12})
    assert other.send("GET", "/session").status == 401
    lab.server.kill()
    lab.serve("--session", "1s")
    bob = lab.user("bob")
    until(lambda: bob.send("GET", "/session").status == 401)


def test_guesses_are_throttled_and_nothing_secret_is_stored(lab, ada):
    guesser = Client(lab.server.port)
    replies = [guesser.send("POST", "/tokens", ADA | {"password": "wrong" * 3}) for _ in range(6)]
    assert [reply.status for reply in replies] == [401] * 5 + [429]
    assert guesser.send("POST", "/tokens", ADA | {"name": "nobody"}).body == replies[0].body
    ada.upload(calls(1))
    stored = b"".join(each.read_bytes() for each in lab.data.glob("service.db*"))
    assert b"$argon2id$" in stored
    assert PASSWORD.encode() not in stored
    assert ada.token.encode() not in stored
    assert {stat.S_IMODE(each.stat().st_mode) & 0o77 for each in [lab.data, *lab.data.rglob("*")]} == {0}


def test_names_never_become_paths_or_headers(lab, ada):
    name = '../../x"\r\nSet-Cookie: <i>.cov'
    job = ada.upload(calls(1), name)
    reply = ada.send("GET", f"{path_of(job)}/file")
    assert reply.body == calls(1)
    assert "Set-Cookie" not in reply.headers
    assert quote('../../x"', safe="") in reply.headers["Content-Disposition"]
    assert {each.name for each in (lab.data / "jobs").rglob("*")} == {"1", "upload", "sample", "sample.calls"}
    done = ada.wait(ada.call("POST", "/analyses", upload_study(ada) | {"name": "<script>alert(1)</script>"}))
    report = ada.send("GET", f"{path_of(done)}/files/report.html")
    assert b"alert(1)" in report.body and b"<script" not in report.body
    assert report.headers["Content-Security-Policy"].startswith("sandbox")
    for name in ("regions.db", "..", "..%2F..%2F..%2Fsecret", "../../../secret"):
        assert ada.send("GET", f"{path_of(done)}/files/{name}").status == 404


def start_upload(lab, client, length):
    connection = socket.create_connection(("127.0.0.1", lab.server.port), timeout=30)
    connection.sendall(
        f"POST /api/v1/samples?file=x HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {client.token}\r\n"
        f"Content-Length: {length}\r\n\r\n".encode()
    )
    return connection


def test_sizes_are_refused_before_the_body_is_sent(lab):
    lab.serve("--max-upload", "1M", "--max-text", "2M", "--quota", "1500K")
    ada = lab.user("ada")
    with start_upload(lab, ada, 2**40) as refused:
        assert re.search(rb" 413 .*an upload may have", refused.recv(4096), re.S)
    with start_upload(lab, ada, 1_000_000):
        until(lambda: ada.call("GET", "/samples"))
        with start_upload(lab, ada, 1_000_000) as refused:
            assert re.search(rb" 413 .*your quota", refused.recv(4096), re.S)
    until(lambda: ada.call("GET", "/session")["bytes"] == 0)  # one that broke off leaves nothing
    assert list((lab.data / "jobs").iterdir()) == []
    assert "decompressed" in ada.upload(gzip.compress(b"\n" * 3_000_000))["error"]
    assert ada.send("POST", "/analyses", {"name": "x" * 70_000}).status == 413
    assert (
        ada.send("GET", f"/signal?samples={ada.upload(calls(1))['id']}&contig=1&end=99999&level=0").status
        == 413
    )


def test_the_queue_and_the_connections_have_limits(lab):
    lab.serve("--max-queue", 1, "--max-connections", 4, "--idle", "3s")
    ada = lab.user("ada")
    hold = lab.hold(ada, upload_study(ada))
    ada.call("POST", "/analyses", hold.request)
    assert ada.send("POST", "/analyses", hold.request).status == 429
    silent = [socket.create_connection(("127.0.0.1", lab.server.port), timeout=30) for _ in range(4)]
    assert Client(lab.server.port, ada.token).send("GET", "/status").status == 503
    for each in silent:
        with each:
            assert each.recv(1) == b""
    until(lambda: Client(lab.server.port, ada.token).send("GET", "/status").status == 200)


def test_tls_serves_and_other_addresses_need_it(lab):
    with pytest.raises(RuntimeError, match="needs --certificate and --key"):
        lab.serve("--listen", "0.0.0.0")
    chain, key = lab.folder / "chain.pem", lab.folder / "key.pem"
    request = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", chain], check=True)
    port = lab.serve("--certificate", chain, "--key", key).port
    add_user(PROGRAM, lab.data, "ada")
    tls = ssl.create_default_context(cafile=chain)
    assert sign_in(port, "ada", tls).upload(calls(1, sites=20_000))["result"]["calls"] == 20_000
    reply = Client(port, tls=tls).send("POST", "/session", ADA, Origin=f"https://127.0.0.1:{port}")
    assert reply.headers["Set-Cookie"].endswith("; Secure")


def test_the_administrator_is_guided(lab):
    (lab.folder / "config").write_text("quota = 5G\n")
    server = lab.serve("--config", lab.folder / "config")
    until(lambda: "oncoscale user add NAME" in server.log.read_text())
    assert "http://127.0.0.1:" in server.log.read_text()
    ada = lab.user("ada")
    assert ada.call("GET", "/session")["limits"]["quota"] == 5 << 30
    with pytest.raises(RuntimeError, match="in use by another"):
        lab.serve()
    ada.upload(calls(1))
    subprocess.run([PROGRAM, "user", "remove", "ada", "--data", lab.data], check=True)
    assert (ada.send("GET", "/session").status, list((lab.data / "jobs").iterdir())) == (401, [])
    server.kill()
    database = sqlite3.connect(lab.data / "service.db")
    assert database.execute("PRAGMA user_version").fetchone() == (1,)
    database.execute("PRAGMA user_version = 99")
    database.close()
    with pytest.raises(RuntimeError, match="from a later Oncoscale"):
        lab.serve()


def test_a_cancelled_upload_is_cut_off(lab, ada):
    data = calls(1)
    slow = Client(lab.server.port).connection
    slow.putrequest("POST", "/api/v1/samples?file=a.cov")
    slow.putheader("Authorization", f"Bearer {ada.token}")
    slow.putheader("Content-Length", str(len(data)))
    slow.endheaders(data[:100])
    upload = until(lambda: next((lab.data / "jobs").glob("*/upload"), None))
    path = f"/samples/{upload.parent.name}"
    ada.call("POST", f"{path}/cancel")
    slow.send(data[100:])
    assert slow.getresponse().status == 409
    assert ada.call("GET", path)["state"] == "cancelled"
    assert not upload.parent.exists()


def test_what_a_job_keeps_is_bounded(ada):
    header = "\t".join(["chrom", "pos", *(f"{'s' * 50}{i}" for i in range(900))])
    matrix = ada.upload(f"{header}\nchr1\t5{chr(9).join(['', *['0.5'] * 900])}\n".encode())
    assert "holds the samples" in matrix["error"] and len(matrix["error"]) < 1100
    study = {group: [ada.upload(calls(group, sites=120_000))["id"]] for group in ("cases", "controls")}
    every_site = {"method": "dhunter", "level": 3, "threshold": 0, "min_coverage": 1}
    assert "candidate regions" in ada.wait(ada.call("POST", "/analyses", study | every_site))["error"]
