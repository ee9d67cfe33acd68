class Wrong(Exception):
    """A run lost, doubled or refused something, so its figures do not count."""


def expect(found: object, wanted: object, what: str) -> None:
    if found != wanted:
        raise Wrong(f"{what}: {found}, and not {wanted}")
