"""The part of a message that asks for something."""


def request_text(message: str, *, keep_links: bool = False) -> str:
    """The message without its HTML, quoted history, greeting, signature, footers and links.

    Forwarded messages, postscripts, pasted errors and code stay, and so does anything in doubt.
    An automatic reply asks for nothing, and gives "".
    """
    # Most queries have nothing to remove, and must cost next to nothing. A search for one
    # character is far quicker than a pattern, so each longer search waits for one.
    if not (
        "\n" in message
        or "\r" in message
        or "<" in message
        or "@" in message
        or "|" in message
        or (";" in message and "&" in message)
        or (":" in message and (": " in message or ":/" in message))
        or ("." in message and ("/" in message or "www." in message))
        or (
            (
                ("." in message and ". " in message)
                or ("?" in message and "? " in message)
                or ("!" in message and "! " in message)
            )
            and message[-1] != "?"  # no signature, footer or notice ends with a question
        )
        or ("-" in message and "--" in message)
        or ("," in message and ("egards," in message or "hanks," in message))
        or ("S" in message and "Sent " in message)
        or ("T" in message and " This " in message)
        or "ffice" in message
        or " until " in message
    ):
        return message
    from routing_lib.request.unwrap import unwrap  # its patterns take a while to compile

    return unwrap(message, keep_links)
