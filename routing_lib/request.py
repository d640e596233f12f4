"""The part of a message that asks for something."""


def request_text(message: str) -> str:
    return message
