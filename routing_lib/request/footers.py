"""Legal and marketing footers, security banners and "Sent from my phone"."""

import re
from itertools import groupby

SENTENCE_END = re.compile(r"(?<=[.?!])(?=\s)(?<!\bNo\.)|(?<=[。？！])")

_DEVICE = re.compile(
    r"""(?: ^\W{0,3} | (?<=[.?!])\ | \ (?=Sent\ from\ my\ ) )
        (?: (?:Sent|Gesendet|Envoyé|Enviado|Inviato|Verzonden|Verstuurd|Skickat|Sendt)
            \ (?:from|via|with|using|von|mit|de|depuis|desde|do|da|vanaf|från|fra)\b
          | Von\ meinem | Get(?=\ Outlook\ for) )
        (?:,?\ [\w-]+){0,3}? \ (?i:\w*phone|ipad|android|galaxy|samsung|mobile|tablet|blackberry
                               |outlook|(?:proton|g)?mail|pixel|huawei|móvil)\b
        (?:\ (?:[A-Z\d]\w*|iOS|for|on|device|smartphone|gesendet|secure|email)){0,4}
        (?:[,.\ -]{1,3}(?i:(?:please\ )?(?:excuse|forgive|pardon|sorry\ for))[\w\ ]{0,40})?
        [.*_]?\ ?(?:<http\S{1,80}>)?\ *$""",
    re.VERBOSE | re.MULTILINE,
)
_MESSAGE = r"(?:e-?mail|message|communication|transmission)"
# One such phrase makes a footer.
_FORMULA = re.compile(
    rf"""\W(?: this\ {_MESSAGE}\b .{{0,80}}
            \b(?:confidential|privileged|intended\ (?:only|solely|for))
      | (?:not\ the|by\ the)\ (?:intended\ recipient|addressee)
      | the\ named\ (?:recipient|addressee)
      | if\ you\ (?:have\ )?received?\ (?:this|it)\b .{{0,30}} (?:in\ error|by\ mistake)
      | (?:consider|think\ of|think\ about)\ the\ environment
      | (?:before(?:\ you)?|don['’]t|do\ not)\ print(?:ing)?\ this\ {_MESSAGE}
      | think\ before\ (?:you\ )?print | all\ rights\ reserved | confidentiality\ not(?:ic)?e
      | registered\ (?:in\ (?:england|scotland|ireland)|office:) | (?:sitz\ der\ gesellschaft)
      | you(?:\ are|['’]re|\ have)?\ receiv\w+\ this\ (?:\w+\ )?because
      | to\ (?:unsubscribe|opt\ out|stop\ receiving)\b .{{0,40}} \b(?:click|reply|visit|follow)
      | (?:(?<=^\ )|(?<=[.!]\ ))click\ here\ to | unsubscribe\ (?:here|\|)
      | (?:manage|update)\ your\ (?:\w+\ )?preferences
      | (?:follow|like|find)\ us\ on | (?:sign\ up\ for|subscribe\ to)\ our\ newsletter
      | (?:scanned|checked)\ for\ (?:the\ presence\ of\ )?(?:viruses|malware) | virus-free\.
      | {_MESSAGE}\ (?:originated|came|was\ sent)\ from\ outside
      | do\ not\ click\ (?:on\ )?(?:any\ )?links
      | from\ an\ external\ (?:sender|source) | authori[sz]ed\ and\ regulated\ by
      | (?:views|opinions)\ (?:expressed|presented) | calls\ may\ be\ (?:recorded|monitored) )""",
    re.VERBOSE,
)
# It takes three of these.
_TERM = re.compile(
    rf"""\W( this\ {_MESSAGE} | diese\ (?:e-mail|nachricht) | ce\ (?:message|courriel|mail)
      | est[ea]\ (?:mensa|correo|e-mail) | quest[oa]\ (?:messaggio|e-?mail)
      | dit\ (?:bericht|e-mail)
      | confiden[tcz]i[ae]l | vertraulich | vertrouwelijk | riservat | privileg | disclaimer
      | addressee | intended\ recipient | destinat[aá] | empfänger | adressat | geadresseerde
      | the\ sender | absender | expéditeur | remitente | mittente | afzender
      | in\ error | irrtümlich | par\ erreur | por\ error | per\ errore | por\ engano
      | any\ attachments | pièces\ jointes | disclos | prohibited | forbidden
      | all\ copies | do\ not\ forward | unlawful | liability | viruses
      | registered\ (?:in|office|number) | company\ (?:no|number) | vat\ (?:no|number|reg)
      | geschäftsführer | amtsgericht | handelsregister
      | unsubscribe | privacy\ (?:policy|notice) | newsletter | (?:in|your)\ browser )""",
    re.VERBOSE,
)
# A footer asks no question, is nobody's own words and reports nothing.
_PERSONAL = re.compile(
    r"""\?(?!\w) | [？\0"“] | ^\W*p\.?s\b | \b(?:i|my|me|ich|mein\w*|je|j|mon|mi|yo|ik|mijn
      | says?|said|shows?|link\ (?:is|does)|we\ (?:need|want|got|received|were|can['’]?t))\b""",
    re.VERBOSE,
)


def without_footers(text: str) -> str:
    kept = "\n\n".join(map(_without_footer, re.split(r"\n[ \t]*\n", _DEVICE.sub("", text))))
    return kept if kept.strip() else text


def _without_footer(paragraph: str) -> str:
    """In a run of impersonal sentences that reads as a footer, drop those with its words."""
    if not _has_cue(_plain(paragraph)):
        return paragraph
    # A line that starts with a capital is a sentence too, or a footer would take the line above.
    sentences = [
        piece
        for whole in SENTENCE_END.split(paragraph)
        for piece in re.split(r"(?=\n[A-Z])|(?<!:)(?= This (?:e-?mail|message))", whole)
    ]
    kept: list[str] = []
    for personal, group in groupby(sentences, lambda s: bool(_PERSONAL.search(_plain(s)))):
        run = list(group)
        whole = _plain(" ".join(run))
        if not personal and (_FORMULA.search(whole) or len(set(_TERM.findall(whole))) > 2):
            run = [sentence for sentence in run if not _has_cue(_plain(sentence))]
        kept += run
    return "".join(kept)


def _has_cue(plain: str) -> bool:
    return bool(_TERM.search(plain) or _FORMULA.search(plain))


def _plain(text: str) -> str:
    """It starts with a space, because patterns find `\\W` sooner than `\\b`."""
    return " ".join(["", *text.lower().split()])
