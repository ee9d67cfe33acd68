from tests.support.mailing import let_pass, send_through, smtp  # noqa: F401
