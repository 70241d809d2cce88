import threading

import pytest

from hook import SECRET, receiver, wait_for
from nrwatch.errors import InputError
from nrwatch.outputs.webhook import CAPACITY, Patience, Webhook

QUICK = Patience(timeout_s=60, waits_s=(0.01, 0.01), closing_s=60)


@pytest.mark.parametrize(
    ("statuses", "sent"), [([503, 429, 204], 1), ([500, 500, 500], 0), ([404], 0), ([302], 0)]
)
def test_only_what_may_pass_is_retried(statuses, sent):
    answers, told = iter(statuses), []
    with receiver(lambda body: next(answers)) as (url, bodies):
        hook = Webhook(url, {"sensor": "a"}, told.append, QUICK)
        hook.send({"type": "alarm"})
        wait_for(lambda: hook.sent + hook.failed)
        hook.close()
    assert bodies == [{"type": "alarm", "sensor": "a", "serial": 1}] * len(statuses)
    assert (hook.sent, hook.failed) == (sent, 1 - sent)
    assert f"HTTP {statuses[0]}" in told[0] and SECRET not in str(told)


def test_an_alarm_overtakes_a_full_queue():
    go, told = threading.Event(), []
    with receiver(lambda body: go.wait() and 200) as (url, bodies):
        hook = Webhook(url, {}, told.append, QUICK)
        hook.send({"type": "start"})
        wait_for(lambda: bodies)
        for kind in ["heartbeat"] * 5 + ["gap"] * CAPACITY + ["alarm"]:
            hook.send({"type": kind})
        go.set()
        hook.close()
    assert [body["type"] for body in bodies] == ["start", "alarm"] + ["gap"] * (CAPACITY - 1)
    assert hook.failed == 2 and "dropped" in told[0]


@pytest.mark.parametrize(("timeout_s", "closing_s"), [(600, 0.05), (0.05, 600)])
def test_a_receiver_that_never_answers_does_not_hold_up_the_end(timeout_s, closing_s):
    go, told = threading.Event(), []
    with receiver(lambda body: go.wait() and 200) as (url, _):
        hook = Webhook(url, {}, told.append, Patience(timeout_s, (), closing_s))
        hook.send({"type": "alarm"})
        hook.send({"type": "incident"})
        hook.close()
        go.set()
    assert (hook.sent, hook.failed) == (0, 2)
    assert "2 of 2" in told[-1] and SECRET not in str(told)


@pytest.mark.parametrize("url", [SECRET, f"ftp://127.0.0.1/{SECRET}", f"http:///{SECRET}", ""])
def test_a_bad_url_is_refused_and_not_repeated(url):
    with pytest.raises(InputError) as refusal:
        Webhook(url, {}, print)
    assert SECRET not in str(refusal.value)
