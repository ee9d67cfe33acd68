from tests.support.troubles.handlers import declare_all

declare_all()
