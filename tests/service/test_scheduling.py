"""Real daemons, and what happens when they or the scheduler die. The four devices are all the processor."""

import os
import random
import signal
import time
from pathlib import Path

from conftest import PROGRAM, Lab, calls, upload_study
from service_client import Client, add_user, path_of, until


def state(client, job):
    return client.call("GET", path_of(job))["state"]


def counts(client, what):
    return [device[what] for device in client.call("GET", "/status")["devices"]]


def is_alive(process):
    try:
        return ") Z" not in Path(f"/proc/{process}/stat").read_text()
    except OSError:
        return False


def test_a_job_outlives_one_daemon_but_not_two(lab, ada):
    study = upload_study(ada)
    for deaths, end in ((1, "done"), (2, "failed")):
        hold = lab.hold(ada, study)
        job = ada.call("POST", "/analyses", hold.request)
        for _ in range(deaths):
            daemon = hold.reader(lab.server.daemons)
            os.kill(daemon, signal.SIGKILL)
            until(lambda daemon=daemon: not Path(f"/proc/{daemon}").exists())
        hold.release()
        job = ada.wait(job)
        assert (job["state"], job["attempts"]) == (end, 2)
    assert "lost its daemon twice" in job["error"]
    assert "Killed" in job["error"] or "signal 9" in job["error"]
    until(lambda: counts(ada, "daemons") == [2])


def test_jobs_outlive_the_scheduler_and_its_daemons_do_not(lab, ada):
    study = upload_study(ada)
    holds = [lab.hold(ada, study) for _ in range(2)]
    jobs = [ada.call("POST", "/analyses", each) for each in [holds[0].request, holds[1].request, study]]
    daemons = [hold.reader(lab.server.daemons) for hold in holds]
    lab.server.kill()
    for hold in holds:
        hold.release()
    until(lambda: not any(map(is_alive, daemons)))
    ada = Client(lab.serve().port, ada.token)
    assert [(job["state"], job["attempts"]) for job in map(ada.wait, jobs)] == [("done", 2)] * 2 + [
        ("done", 1)
    ]


def test_through_random_kills_every_accepted_job_ends_once(lab, ada):
    rng = random.Random(1)
    study = upload_study(ada)
    expected = ada.send(
        "GET", f"{path_of(ada.wait(ada.call('POST', '/analyses', study)))}/files/dmrs.tsv"
    ).body
    jobs, ends = [], {}
    for turn in range(12):
        jobs += [ada.call("POST", "/analyses", study) for _ in range(12)]
        time.sleep(rng.uniform(0, 0.3))
        for job in ada.call("GET", "/analyses?limit=1000"):
            assert ends.get(job["id"]) in (None, job["ended"])
            ends[job["id"]] = job["ended"]
        if turn % 2:
            lab.server.kill()
            ada = Client(lab.serve().port, ada.token)
        else:
            os.kill(rng.choice(until(lab.server.daemons)), signal.SIGKILL)
    for job in map(ada.wait, jobs):
        assert ends[job["id"]] in (None, job["ended"])
        if job["state"] != "done":
            assert "lost its daemon twice" in job["error"]
        else:
            assert ada.send("GET", f"{path_of(job)}/files/dmrs.tsv").body == expected


def test_cancelling_frees_the_place_and_the_daemon(lab):
    lab.serve("--levels", "1,1,1")
    ada = lab.user("ada")
    study = upload_study(ada)
    hold = lab.hold(ada, study)
    running, waiting, last = (ada.call("POST", "/analyses", each) for each in (hold.request, study, study))
    hold.reader(lab.server.daemons)
    for job in (waiting, running):
        assert ada.call("POST", f"{path_of(job)}/cancel")["state"] == "cancelled"
    hold.release()
    assert ada.wait(last)["state"] == "done"
    assert [state(ada, job) for job in (running, waiting)] == ["cancelled"] * 2
    assert not (lab.data / f"jobs/{running['id']}").exists()
    assert ada.send("POST", f"{path_of(last)}/cancel").status == 409


def test_users_take_turns(lab):
    lab.serve("--levels", "1,1,1")
    ada, bob = lab.user("ada"), lab.user("bob")
    hers, his = upload_study(ada), upload_study(bob)
    hold = lab.hold(ada, hers)
    ada.call("POST", "/analyses", hold.request)
    hold.reader(lab.server.daemons)
    jobs = [
        (who, who.call("POST", "/analyses", study)) for who, study in [(ada, hers)] * 3 + [(bob, his)] * 2
    ]
    hold.release()
    assert [who for who, _ in sorted(jobs, key=lambda each: each[0].wait(each[1])["started"])] == [
        bob,
        ada,
        bob,
        ada,
        ada,
    ]


def test_a_view_passes_batch_jobs(lab):
    lab.serve("--levels", "3,3,3")
    ada = lab.user("ada")
    study = upload_study(ada)
    until(lambda: counts(ada, "daemons") == [3])
    holds = [lab.hold(ada, study) for _ in range(3)]
    jobs = [ada.call("POST", "/analyses", hold.request) for hold in holds]
    assert (
        len(
            ada.call("GET", f"/signal?samples={study['cases'][0]}&contig=chr1&end=500")["samples"][0][
                "starts"
            ]
        )
        == 20
    )
    assert state(ada, jobs[2]) == "queued"


def test_a_job_is_admitted_only_when_its_memory_fits(lab, ada):
    study = upload_study(ada)
    hold = lab.hold(ada, study)
    needed = ada.wait(ada.call("POST", "/analyses", study))["memory"]
    lab.server.kill()
    ada = Client(lab.serve("--memory", needed * 3 // 2).port, ada.token)
    until(lambda: counts(ada, "daemons") == [2])
    first, second = (ada.call("POST", "/analyses", each) for each in (hold.request, study))
    assert counts(ada, "busy") == [1]
    hold.release()
    assert ada.wait(second)["started"] >= ada.wait(first)["ended"]
    lab.server.kill()
    reply = Client(lab.serve("--memory", needed - 1).port, ada.token).send("POST", "/analyses", study)
    assert (reply.status, "no device has over" in reply.json["error"]) == (413, True)


def test_four_simulated_devices_share_the_jobs_and_their_daemons_follow_the_load(lab):
    lab.serve("--devices", "cpu:0,cpu:1,cpu:2,cpu:3", "--levels", "1,2,3", "--patience", "1s")
    ada = lab.user("ada")
    study = upload_study(ada)
    holds = [lab.hold(ada, study) for _ in range(9)]
    until(lambda: counts(ada, "daemons") == [1] * 4)
    for some, level, each, busy in [
        (holds[:4], "low", 1, 3),
        (holds[4:7], "mid", 2, 7),
        (holds[7:], "high", 3, 9),
    ]:
        for hold in some:
            ada.call("POST", "/analyses", hold.request)
        until(
            lambda each=each, busy=busy: (
                counts(ada, "daemons") == [each] * 4 and sum(counts(ada, "busy")) == busy
            )
        )
        assert ada.call("GET", "/status")["level"] == level
        assert max(counts(ada, "busy")) - min(counts(ada, "busy")) <= 1
    for hold in holds:
        hold.release()
    until(lambda: len(lab.server.daemons()) == 4)
    assert {job["state"] for job in ada.call("GET", "/analyses")} == {"done"}


def test_static_daemons_work_for_each_scheduler_that_has_their_secret(lab):
    add_user(PROGRAM, lab.data, "first")
    daemons = [lab.start("daemon", "--listen", "127.0.0.1:0") for _ in range(2)]
    addresses = ",".join(f"127.0.0.1:{daemon.port}" for daemon in daemons)

    (lab.folder / "other").mkdir()
    other = Lab(lab.folder / "other")
    try:
        other.serve("--daemons", addresses)
        until(lambda: all("did not prove" in daemon.log.read_text() for daemon in daemons))
        assert counts(other.user("eve"), "daemons") == []
    finally:
        other.close()

    lab.serve("--daemons", addresses)
    ada = lab.user("ada")
    until(lambda: counts(ada, "daemons") == [2])
    hold = lab.hold(ada, upload_study(ada))
    job = ada.call("POST", "/analyses", hold.request)
    os.kill(hold.reader(lambda: [daemon.process.pid for daemon in daemons]), signal.SIGKILL)
    until(lambda: counts(ada, "daemons") == [1])
    hold.release()
    assert ada.wait(job)["state"] == "done"
    lab.server.kill()
    assert Client(lab.serve("--daemons", addresses).port, ada.token).upload(calls(7))["state"] == "done"
