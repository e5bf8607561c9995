"""Sending to a real SMTP server and a real webhook."""

import base64
import logging
import subprocess
import sys
import time

import pytest
from apprise.plugins.discord import NotifyDiscord
from apprise.plugins.slack import NotifySlack

from tailspend.notify.outbox import outbox_path, read_outbox
from tests.logs import PLAIN_HEADER, START, assistant, plain_row, usage
from tests.post_office import PASSWORD, TEAM, PostOffice, rows, text

NASTY = "<img src=x>\r\nBcc: spy@example.com\n\n=?utf-8?q?=0AX:_y?= <!channel> @everyone *a*"


def spend(app, name="a.csv", session="s1"):
    return app.drop(name, PLAIN_HEADER, plain_row(0, session, (1_000_000, 0, 0, 0)))


def send(app, *args, exit_code=0):
    return " ".join(app.run("report", "--send", *args, exit_code=exit_code).output.split())


def reread_under_a_nasty_name(app):
    seconds = time.time() - START.timestamp()
    line = assistant("a", usage(read=60_000_000), session=NASTY, cwd=NASTY, seconds=seconds)
    app.drop("t.jsonl", line)


@pytest.mark.usefixtures("_mail_user")
@pytest.mark.parametrize("security", ["starttls", "tls", "none"])
def test_a_report_is_mailed_once_with_its_finding_as_the_subject(app, security):
    spend(app)
    with PostOffice(app, security) as office:
        assert TEAM in send(app)
        assert "Nothing new" in send(app)
    [mail] = office.mails
    assert mail["Subject"] == "tailspend: 1 session cost $3.00"
    assert "1 session cost $3.00" in text(mail)
    assert "1 session cost $3.00" in mail.get_body("html").get_content()


def test_retries_keep_the_message_id_and_only_acceptance_is_delivery(app, office):
    spend(app)
    office.replies = ["451 Try later"] * 4
    assert "451 Try later" in send(app, exit_code=1)
    assert app.json("report")["since"] is None
    spend(app, "b.csv", "s2")
    send(app)
    assert len(office.offered) == 4 + 2
    assert len({mail["Message-ID"] for mail in office.offered[:5]}) == 1
    assert [[row["session_id"] for row in rows(mail)] for mail in office.mails] == [["s1"], ["s2"]]


def test_two_senders_at_once_send_one_mail_and_leave_the_ledger_free(app, office):
    spend(app)
    command = [sys.executable, "-m", "tailspend"]
    statuses = []

    def use_the_ledger():
        done = subprocess.run([*command, "files"], capture_output=True, timeout=25)
        statuses.append(done.returncode)

    office.on_mail = use_the_ledger
    senders = [subprocess.Popen([*command, "report", "--send"]) for _ in range(2)]
    assert [sender.wait(120) for sender in senders] == [0, 0]
    assert len(office.offered) == 1
    assert statuses == [0]


def test_a_refused_recipient_gets_it_later_and_the_others_not_again(app, office):
    spend(app)
    office.configure(to=[TEAM, "Ops <ops@example.com>"])
    office.unknown = {"ops@example.com"}
    assert "refused ops@example.com (550" in send(app, exit_code=1)
    office.unknown = set()
    send(app)
    assert [mail.recipients for mail in office.mails] == [[TEAM], ["ops@example.com"]]
    assert not read_outbox(app.home).letters


def test_a_letter_refused_for_its_content_holds_up_no_other(app, office):
    reread_under_a_nasty_name(app)
    office.replies = ["554 Looks like spam"]
    send(app, exit_code=1)
    assert (len(office.alerts), len(office.reports)) == (0, 1)


def test_a_filtered_report_leaves_the_next_one_whole(app, office):
    spend(app)
    send(app, "--model", "sonnet")
    send(app, app.inbox)
    send(app)
    assert [len(rows(mail)) for mail in office.mails] == [1, 1, 1]


@pytest.mark.usefixtures("_mail_user")
@pytest.mark.parametrize("security", ["starttls", "tls"])
@pytest.mark.parametrize(("name", "ca_file"), [("127.0.0.1", ""), ("other.example", "ca.pem")])
def test_an_untrusted_certificate_gets_no_mail(app, security, name, ca_file):
    spend(app)
    with PostOffice(app, security, name) as office:
        office.configure(ca_file=ca_file)
        assert "is not trusted" in send(app, exit_code=1)
    assert not office.offered


@pytest.mark.usefixtures("_mail_user")
def test_a_server_without_starttls_gets_no_mail(app):
    spend(app)
    with PostOffice(app, "none") as office:
        office.security = "starttls"
        office.configure()
        assert "offers no STARTTLS" in send(app, exit_code=1)
    assert not office.offered


def test_a_password_may_hold_any_letter(app, office, monkeypatch):
    spend(app)
    office.password = "pässwörd"
    monkeypatch.setenv("TAILSPEND_SMTP_PASSWORD", office.password)
    send(app)
    assert len(office.mails) == 1


def test_names_stay_text_in_the_headers_and_the_body(app, office):
    reread_under_a_nasty_name(app)
    send(app)
    alert, report = office.mails
    assert "<img src=x>" in alert["Subject"]
    for mail in (alert, report):
        assert mail.recipients == [TEAM]
        assert not {"Bcc", "X"} & set(mail.keys())
        assert mail["Subject"].isprintable()
        html = mail.get_body("html").get_content()
        assert "&lt;img src=x&gt;" in html
        assert "<img" not in html
        assert "\nBcc" not in mail.get_body("plain").get_content()


def test_no_secret_reaches_an_error_a_log_or_the_home(app, office, hook, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    caplog.set_level(logging.CRITICAL, "mail.log")  # the server's own
    spend(app)
    office.password, hook.statuses = "another", [403] * 9
    urls = f"{hook.url}/HOOKSECRET?key=HOOKSECRET nonsense://HOOKSECRET http://[HOOKSECRET"
    monkeypatch.setenv("TAILSPEND_WEBHOOKS", urls)
    said = send(app, exit_code=1)
    assert "refused the login" in said
    assert all(f"Webhook {number} " in said for number in (1, 2, 3))
    seen = said + caplog.text + outbox_path(app.home).read_text(encoding="utf-8")
    for secret in (PASSWORD, base64.b64encode(PASSWORD.encode()).decode(), "HOOKSECRET"):
        assert secret not in seen


def test_a_plain_webhook_gets_json_and_a_redirect_is_no_delivery(app, hook, monkeypatch):
    spend(app)
    monkeypatch.setenv("TAILSPEND_WEBHOOKS", f"{hook.url}/in/abc?sig=a%2Bb%3D&v=1")
    hook.statuses = [302] * 3
    send(app, exit_code=1)
    send(app)
    [(path, body)] = hook.posts
    assert path == "/in/abc?sig=a%2Bb%3D&v=1"
    assert body["title"] == "tailspend: 1 session cost $3.00"
    assert "s1: $3.00" in body["message"]


def test_names_ping_nobody_in_slack_or_discord(app, hook, monkeypatch):
    monkeypatch.setattr(NotifySlack, "webhook_url", f"{hook.url}/slack")
    monkeypatch.setattr(NotifyDiscord, "notify_url", f"{hook.url}/discord")
    urls = (
        "https://hooks.slack.com/services/T000/B000/abc",
        f"https://discord.com/api/webhooks/{'1' * 18}/{'t' * 64}",
    )
    monkeypatch.setenv("TAILSPEND_WEBHOOKS", " ".join(urls))
    reread_under_a_nasty_name(app)
    send(app)
    assert sorted(path.split("/")[1] for path, _ in hook.posts) == ["discord"] * 2 + ["slack"] * 2
    for _, body in hook.posts:
        assert "everyone" in str(body)
        assert "@everyone" not in str(body)
        assert "<!channel" not in str(body)


def test_sending_without_a_destination_says_what_to_set(app):
    assert "[mail]" in send(app, exit_code=1)


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ('[report]\nschedule = "every monday"', "cron schedule"),
        ('[mail]\nhost = "smtp://a.b:25"\nsender = "a@b.c"\nto = "a@b.c"', "`host`"),
        ('[mail]\nhost = "a.b"\nsender = "a@b.c"\nto = "a@b.c, d@e.f"', "as a list"),
    ],
)
def test_a_wrong_setting_is_named(app, settings, named):
    app.configure(settings)
    assert named in app.run("report", exit_code=1).stderr
