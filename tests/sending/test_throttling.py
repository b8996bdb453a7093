import pytest

from pm.sending.throttling import is_throttling


@pytest.mark.parametrize(
    "reply",
    [
        "421 Service not available",
        "421 4.7.0 Try again later, closing connection.",
        "454 Throttling failure: Maximum sending rate exceeded.",
        "454 Throttling failure: Daily message quota exceeded.",
        "451 4.7.500 Server busy. Please try again later",
        "432 4.3.2 Concurrent connections limit exceeded",
        "452 4.3.1 Insufficient system storage",
        "450 4.7.1 Error: too much mail from 192.0.2.1",
        "450 4.2.1 Peak SMTP relay limit exceeded for customer.",
        "451 Ratelimit exceeded",
        "550 5.4.5 Daily user sending limit exceeded.",
        "550 5.7.0 Daily SMTP relay limit exceeded for user.",
        "554 5.7.0 daily quota exceeded",
        "554 5.2.0 STOREDRV.Submission.Exception:SubmissionQuotaExceededException; Failed to process message",
        "550 5.7.233 Your tenant exceeded its daily limit for sending email to external recipients",
        "554 5.7.1 <ann@example.com>: Recipient address rejected: sender quota exceeded",
    ],
)
def test_rate_limits_and_quotas_are_throttling(reply):
    assert is_throttling(reply)


@pytest.mark.parametrize(
    "reply",
    [
        "450 4.2.0 <ann@example.com>: Recipient address rejected: Greylisted",
        "451 4.7.1 Try again later",
        "452 4.2.2 The email account that you tried to reach is over quota.",
        "552 5.2.2 Account quota exceeded",
        "552 Mailbox quota exceeded",
        "450 4.2.1 The user you are trying to contact is receiving mail too quickly.",
        "450 4.7.1 Rate limit for this recipient",
        "550 5.7.1 <throttle@example.com>: Relay access denied",
        "552 5.3.4 Message size limit exceeded",
        "451 4.3.0 later",
        "timed out",
    ],
)
def test_a_refusal_of_one_recipient_or_message_is_not(reply):
    assert not is_throttling(reply)
