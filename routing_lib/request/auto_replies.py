"""Out-of-office notices and other replies that nobody typed."""

import re

from routing_lib.request.footers import SENTENCE_END
from routing_lib.request.markup import without_links

_LONGEST = 2_000
# What a mail server puts before the subject, or says of itself.
_DECLARED = re.compile(
    r"""\W*(?: (?: auto(?:mat(?:ic|ed))?[ -]?(?:reply|response) | out\ of\ office\ (?:auto)?reply
               | automatische\ antwort | abwesenheitsnotiz | réponse\ automatique
               | resp[ou]e?sta\ automática | risposta\ automatica | automatisch\ antwoord
               | undeliverable )\ ?:
          | delivery\ status\ notification\ \(
          | this\ is\ an\ auto(?:mat(?:ic|ed)|-generated)\ (?:reply|response|acknowledge?ment) )""",
    re.VERBOSE | re.IGNORECASE,
)
_AWAY = re.compile(
    r"""[^a-z] (?: out[ -]of[ -](?:the\ )?office
      | (?:away\ from|not\ in)\ (?:the\ office|my\ desk)
      | (?:am|m|be|currently)\ (?:(?:away|off)\ )?on\ (?:\w+\ )?
            (?:leave|holiday|vacation|sabbatical)
      | (?:away|travell?ing|unavailable|closed)\ (?:until|till|from|for)
      | automatic\ reply | ooo\b
      | (?:we\ have|we've)\ received\ your | no\ longer\ (?:with|works?\ (?:at|for))
      | nicht\ im\ büro | abwesend | außer\ haus | im\ urlaub | suis\ (?:\w+\ )?(?:absent|en\ congé)
      | fuera\ de\ la\ oficina | fuori\ (?:ufficio|sede) | afwezig )""",
    re.VERBOSE,
)
# "For billing matters, contact Sam" may name any topic.
_REFERRAL = re.compile(
    r"""\W*(?: (?:for|if|in|should|pour|en|para|per)\b .{0,60}
              \b(?:urgen|dringend|immediate|assistance|matters|questions|[ei]nquiries|queries
                 | absence|meantime|need) .{0,80}
              \b(?:contact\w*|call|e-?mail|reach|write|wenden|contatt\w+)\b
            | please\ (?:direct|send|forward)\ .{0,40}
              \b(?:questions|queries|[ei]nquiries)\ to\b )""",
    re.VERBOSE,
)
_TROUBLE = re.compile(
    r"\b(?:can't|cannot|won't|not working|fix|broken|wrong)\b|[?\0]", re.IGNORECASE
)
_DATE = re.compile(
    r"\b\d\d?\.? (?:de )?(?:jan|ene|f[eé][bv]|m[aä][riy]"
    r"|a[pvb]r|ju[nli]|a[uog]|sep|o[ck]t|nov|d[eéi][cz])\w*",
    re.IGNORECASE,
)
_AWAY_SUBJECT = re.compile(r"\Aout of (?:the )?office ?:.*\n", re.IGNORECASE)
# A notice says when, and who to ask. Any other word may be a request.
_VOCABULARY = """
    a about absence access after afternoon again all also am an and annual answer answered any
    anything apologies as assistance at attending automatic automated away back be been before being
    between business but by call can case check checked checking closed colleague come company
    conference contact contacting currently day days dear delay delayed desk do during e email
    emails end enquiries expect for forwarded from get getting has have hello here hi holiday
    holidays hours i i'll i'm if immediate in inbox inclusive intermittent is it leave limited ll
    longer mail mailbox manager maternity matter matters may meantime member message messages moment
    monitored month morning my nd necessary next no normal not note now occasionally of off office
    ooo on once only or otherwise our out parental paternity patience period please possible
    presently promptly queries rd reach reaching read reading receive received regards reopen
    reopens replies reply replying request respond responding response responses return returning
    returns sabbatical shall shortly sick slow slower someone soon sorry st team th than thank
    thanks that the then this through ticket till time to today tomorrow touch traveling travelling
    trip unavailable understanding until upon urgent usual vacation very we we'll we've week weeks
    when while will with within without work working works writing you your
    connectivity course training
    ab abwesend am außer beantworten bin bis dank danke derzeit einschließlich erreichbar für ich
    ihre im meiner nach nicht nur vielen vom weitergeleitet werde wieder wird zum zurück
    absent absente actuellement au bureau congé de du dès en je jusqu'au le merci mon pour répondrai
    retour serai suis votre à
    del el estaré estoy fuera gracias hasta la mensaje mi oficina por regreso responderé su
    al fino fuori sede sono ufficio afwezig ben ik met tot
"""
_NOTICE_WORDS = frozenset(_VOCABULARY.split())


def is_auto_reply(text: str) -> bool:
    if len(text) > _LONGEST:
        return False
    text = text.replace("’", "'")
    if _DECLARED.match(text):
        # The first of several lines repeats the subject of the message that is answered.
        return not _TROUBLE.search(without_links(text.partition("\n")[2] or text))
    if not _AWAY.search(f" {text.lower()}"):
        return False
    text = without_links(_AWAY_SUBJECT.sub("", text))
    text = _DATE.sub("", text)
    return not _TROUBLE.search(text) and all(map(_is_notice, SENTENCE_END.split(text)))


def _is_notice(sentence: str) -> bool:
    lower = " ".join(sentence.lower().split())
    if _REFERRAL.match(lower) and not re.search(r"\b(?:i|me)\b", lower):
        return True
    words = re.findall(r"[^\W\d_]+(?:'\w+)?", sentence)
    unknown = [word for word in words if word.lower() not in _NOTICE_WORDS]
    # Days, months, people and firms have capitals, and a notice does not start with one.
    names = all(word.istitle() and word != words[0] for word in unknown)
    return names and len(unknown) * 2 <= len(words) and not (unknown and sentence.istitle())
