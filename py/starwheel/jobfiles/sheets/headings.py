"""What a column's heading says that it holds, in the words of people and of other payout tools."""

import re
import unicodedata
from typing import Literal

Role = Literal["memo", "currency", "other", "reference", "amount", "address", "name", "given", "family", ""]

#: The first row that matches wins, so "Payment date" is no amount. It also ranks the columns in one role.
_HEADINGS: list[tuple[Role, str]] = [
    ("other", "memo type|token type|amount currency|source currency|receiver type"),
    ("memo", "memos?|destination tag"),
    ("other", "dates?|datum|fecha|data|phone|mobile|tele?f?on[eo]?|verification|iban"),
    ("currency", "(token|asset) (address|contract|id|code|symbol|name)|^(token|asset|symbol|coin|contract)$"),
    ("currency", "^((target|payment|payout) )?(currency|ccy|wahrung|waehrung|devise|moneda|divisa)( code)?$"),
    ("currency", "^(valuta|moeda|waluta|mena|monnaie)$"),
    ("reference", "ref|references?|referenz|referencia|riferimento|referentie|referens|kenmerk|tytul"),
    ("reference", "(payment|payout|transaction|item) id|paymentid|verwendungszweck|concepto|causale|libelle"),
    ("amount", "amounts?|amt|\\w*betrag|montant|importe|monto|importo|montante|bedrag|kwota|belopp|belob"),
    ("amount", "invoice (total|value|sum)"),
    ("other", "issuer|sender|payer|^(from|source)|status|method|hash"),
    ("reference", "invoice|rechnung\\w*|facture|factura|fattura|fatura|factuur\\w*|faktura"),
    ("address", "\\w*address|addr|\\w*adres(se?)?|direccion|indirizzo|endereco|wallet|public key|pubkey"),
    ("reference", "id|(employee|staff|payroll) (no|number)|personalnummer|matricule"),
    ("given", "(first|given) ?name|vorname|prenom|voornaam|imie|fornamn"),
    ("family", "(last|family) ?name|surname|nachname|nom de famille|apellidos?|cognome|achternaam|nazwisko"),
    ("name", "name|fullname|nom|nombre|nome|naam|namn|navn|nimi|nazwa|jmeno"),
    ("amount", "pay|payment|payout|salary|wages?|net|gross|netto|brutto|brut|bonus|value|valor|sum|summ[ae]"),
    ("amount", "total|summe|somme|gehalt|lohn|salaire|salario|sueldo|stipendio|salaris|cantidad|quantia|due"),
    ("other", "period|month|year|rate|hours|fees?|tax|balance"),
    ("name", "employee|payee|recipient|receiver|beneficiary|contractor|vendor|person|who|empfanger"),
    ("name", "mitarbeiter|beneficiaire|destinataire|beneficiario|destinatario|empleado|ontvanger|odbiorca"),
    ("address", "^to$|destination|account|konto|compte|cuenta"),
    ("name", "e ?mail"),
    ("other", "^(no|nr|n|row|line|pos|number)$|notes?|comments?"),
]
_PATTERNS = [(role, re.compile(rf"\b(?:{words})\b")) for role, words in _HEADINGS]
_PLAIN_LETTERS = str.maketrans("łøß", "los")

_TOTAL = re.compile(
    r"\b(?:(?:sub|grand)?total\w{0,2}|sum|summ[ae]|somme|suma|soma|totaal|gesamt\w*|insgesamt|razem|celkem"
    r"|zwischensumme)\b"
)
_SUBTOTAL = re.compile(r"\b(?:sub ?total\w*|zwischensumme|sous total)\b")
_FRACTIONS = re.compile(r"\b(?:stroops?|cents?|wei|thousands?|000s|(?:base|minor|smallest) units?)\b")


def _words(text: str) -> str:
    spaced = re.sub("(?<=[a-z])(?=[A-Z])", " ", text[:100]).lower().translate(_PLAIN_LETTERS)
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", spaced))
    return " ".join(re.findall(r"[^\W_]+", plain))


def role_of(heading: str) -> tuple[Role, int]:
    """With its rank: of two columns in one role, the lower is the likelier."""
    words = _words("no" if heading == "#" else heading)
    found = ((role, rank) for rank, (role, pattern) in enumerate(_PATTERNS) if pattern.search(words))
    return next(found, ("", len(_PATTERNS)))


def says_total(text: str) -> bool:
    return bool(_TOTAL.search(_words(text)))


def says_subtotal(text: str) -> bool:
    return bool(_SUBTOTAL.search(_words(text)))


def says_other_unit(heading: str) -> bool:
    return bool(_FRACTIONS.search(_words(heading)))
