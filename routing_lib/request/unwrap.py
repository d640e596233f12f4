"""The steps from a whole message to its request, in order."""

import re

from routing_lib.request.auto_replies import is_auto_reply
from routing_lib.request.footers import without_footers
from routing_lib.request.history import own_parts
from routing_lib.request.letters import without_greeting, without_signature
from routing_lib.request.markup import without_html, without_links

_CODE = re.compile(r"```(?:[^`]++|`(?!``))*+```|`[^`\n]++`")
_CODE_NUMBER = re.compile(r"\0(\d+)\0")


def unwrap(message: str, keep_links: bool) -> str:
    code: list[str] = []

    def set_aside(match: re.Match[str]) -> str:
        code.append(match[0])
        return f"\0{len(code) - 1}\0"

    text = message.replace("\r\n", "\n").replace("\r", "\n").replace("\0", " ")
    text = without_html(_CODE.sub(set_aside, text))
    parts = [without_signature(without_footers(without_greeting(part))) for part in own_parts(text)]
    text = "\n\n".join(part for part in parts if part)
    if is_auto_reply(text):
        return ""
    text = _CODE_NUMBER.sub(lambda number: code[int(number[1])], text)
    text = text if keep_links else without_links(text)
    if text.split() == message.split():
        return message
    return re.sub(r"\n{3,}", "\n\n", "\n".join(map(str.rstrip, text.split("\n")))).strip()
